//! Seeded traffic, looked at again and again as a console would.

use std::sync::{Arc, LazyLock};

use fastrand::Rng;

use super::*;
use crate::{
    model::*,
    signature::Catalogue,
    timeline::{Logs, State, Tallies},
};

static CATALOGUE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::load(None).0);

fn at(second: u32) -> Time {
    Time::from_second(1_780_000_000 + i64::from(second)).unwrap()
}

fn request(status: u16, millis: u32) -> String {
    format!("GET /price {status} {millis}ms")
}

struct Console {
    logs: Logs,
    cache: DeviationCache,
    rng: Rng,
    second: u32,
    pod: &'static str,
    /// Lines in ten seconds.
    rate: u32,
}

impl Console {
    fn new(seed: u64, rate: u32) -> Self {
        let (logs, cache) = (Logs::new(None), DeviationCache::default());
        Self { logs, cache, rng: Rng::with_seed(seed), second: 0, pod: "tax-5d8f7c9b4-x7k2p", rate }
    }

    /// Logs for that many seconds, and returns the impacts at every fifth.
    fn run(&mut self, seconds: u32, text: impl Fn(&mut Rng) -> String) -> Vec<Option<Impact>> {
        let (pod, run) = (ObjectRef::pod("shop", self.pod), Run::Current);
        let origin =
            Origin::Container { pod, pod_uid: String::new(), container: "app".into(), run };
        let stream = Arc::new(Stream { origin, file: None });
        let look = |_| {
            let mut lines = Vec::new();
            for second in self.second..self.second + 5 {
                let count = (second + 1) * self.rate / 10 - second * self.rate / 10;
                let line = |_| Line {
                    time: Some(at(second)),
                    text: text(&mut self.rng),
                    ..Line::default()
                };
                lines.extend((0..count).map(line));
            }
            let times = lines[0].time.zip(lines[lines.len() - 1].time);
            self.logs.append(&LogBlock::from_lines(stream.clone(), &lines), times, &[]).unwrap();
            self.second += 5;
            self.impact(None)
        };
        (0..seconds / 5).map(look).collect()
    }

    fn fail(&mut self, seconds: u32, share: f32) -> Vec<Option<Impact>> {
        self.run(seconds, |rng| request(if rng.f32() < share { 500 } else { 200 }, 20))
    }

    fn impact(&mut self, cursor: Option<u32>) -> Option<Impact> {
        let input = DiagnosisInput {
            catalogue: &CATALOGUE,
            state: &State::default(),
            tallies: &Tallies::default(),
            logs: &self.logs,
            now: at(cursor.unwrap_or(self.second)),
            is_rewound: cursor.is_some(),
            is_live: true,
            is_connected: true,
            namespace: None,
        };
        find(input, &mut self.cache).impacts.pop()
    }
}

fn is_quiet(impacts: &[Option<Impact>]) -> bool {
    impacts.iter().all(Option::is_none)
}

#[test]
fn an_outage_is_found_soon_keeps_its_start_and_ends_with_clean_traffic() {
    for (seed, rate) in [(1, 4), (2, 20), (3, 300)] {
        let mut console = Console::new(seed, rate);
        assert!(is_quiet(&console.fail(100, 0.0)));
        let outage = console.fail(200, 1.0);
        let since = outage[4].as_ref().unwrap().since.unwrap();
        assert!((at(100)..=at(103)).contains(&since), "{rate}: {since}");
        for impact in &outage[4..] {
            let Impact { kind, extent, since: start, text, .. } = impact.as_ref().unwrap();
            assert_eq!(
                (*kind, *extent, *start),
                (ImpactKind::FailingRequests, Extent::Total, Some(since))
            );
            assert!(
                text.starts_with("tax fails 100% of requests since ")
                    && text.ends_with("none before"),
                "{text}"
            );
        }
        let after = console.fail(150, 0.02);
        assert!(after[0].is_some() && is_quiet(&after[4..]), "{rate}: {after:?}");

        assert_eq!(console.impact(Some(90)), None);
        let rewound = console.impact(Some(290)).unwrap().since.unwrap();
        assert!(rewound.duration_since(since).as_secs().abs() <= 1, "{rate}: {rewound}");

        let relapse = console.fail(30, 1.0).pop().flatten().unwrap();
        assert!(relapse.since > Some(at(440)), "{rate}: {relapse:?}");
    }
}

#[test]
fn steady_failures_and_blips_are_never_an_impact() {
    for (seed, rate) in (0..12).zip([4, 10, 60].into_iter().cycle()) {
        let mut console = Console::new(seed, rate);
        let seen =
            [console.fail(300, 0.05), console.fail(5, 1.0), console.fail(100, 0.05)].concat();
        assert!(is_quiet(&seen), "{seed}: {:?}", seen.iter().flatten().next());
    }
}

#[test]
fn a_third_of_requests_failing_is_a_partial_impact_that_does_not_flicker() {
    for seed in 0..6 {
        let mut console = Console::new(seed, 30);
        console.fail(120, 0.01);
        let seen = console.fail(200, 0.33);
        assert!(
            seen[8..].iter().all(|it| it.as_ref().is_some_and(|it| it.extent == Extent::Partial)),
            "{seed}: {seen:?}"
        );
    }
}

#[test]
fn a_slowdown_outlives_the_lines_that_showed_better_times() {
    let mut console = Console::new(1, 50);
    console.run(30, |rng| request(200, rng.u32(19..=21)));
    let last =
        console.run(1_500, |rng| request(200, rng.u32(3_990..4_010))).pop().flatten().unwrap();
    assert_eq!((last.kind, last.since), (ImpactKind::SlowRequests, Some(at(30))));
    assert!(
        last.text.starts_with("tax takes 4 s since ") && last.text.contains("it took 20 ms"),
        "{last:?}"
    );
}

#[test]
fn a_periodic_batch_is_a_habit_until_it_overstays() {
    let mut console = Console::new(1, 10);
    let mut round = |seconds| {
        console.run(120, |_| request(200, 20));
        console.run(seconds, |_| request(200, 900))
    };
    round(25);
    round(25);
    assert!(is_quiet(&round(25)));
    assert!(round(90).pop().flatten().is_some());
}

#[test]
fn errors_are_an_impact_only_in_place_of_work() {
    let line =
        |is_error| if is_error { "ERROR ledger is frozen" } else { "INFO job done" }.to_owned();
    let mut console = Console::new(1, 10);
    console.run(100, |_| line(false));
    console.rate = 15;
    assert!(is_quiet(&console.run(100, |rng| line(rng.f32() < 0.33))));
    let impact = console.run(40, |_| line(true)).pop().flatten().unwrap();
    assert_eq!((impact.kind, impact.extent), (ImpactKind::FailingWork, Extent::Total));
}

#[test]
fn a_new_pod_that_fails_too_does_not_end_the_outage() {
    for (share, goes_on) in [(1.0, true), (0.0, false)] {
        let mut console = Console::new(5, 6);
        console.fail(100, 0.0);
        let since = console.fail(60, 1.0).pop().unwrap().unwrap().since;
        console.logs.forget(&ObjectRef::pod("shop", console.pod), "");
        console.pod = "tax-6b9c8d7f5-m3n4q";
        for impact in console.fail(40, share) {
            assert_eq!(impact.map(|it| it.since), goes_on.then_some(since));
        }
    }
}
