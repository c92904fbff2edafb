//! A running summary of each signature's matches in each log, in bounded memory.

use std::{
    collections::{BTreeMap, VecDeque},
    ops::Range,
    sync::Arc,
};

use crate::model::{Line, Stream, Time};

const MOST_SAMPLES: usize = 6;
const MOST_MILESTONES: usize = 64;
/// After this many matches, new wordings are no longer looked for in each one.
const SAMPLED_MATCHES: u64 = 2_000;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TallyKey {
    pub signature: Arc<str>,
    /// The machine that a journal's lines name.
    pub host: Option<String>,
}

/// How many matches, in how many seconds, make a finding.
#[derive(Clone, Copy, Debug)]
pub struct Threshold {
    pub count: u32,
    pub within: Option<u32>,
}

pub struct Hit<'a> {
    pub signature: &'a Arc<str>,
    pub rule: usize,
    pub threshold: Threshold,
    pub line: &'a Line,
    pub position: u64,
    pub range: Range<usize>,
}

#[derive(Clone, Debug)]
pub struct Sample {
    pub line: Line,
    pub position: u64,
    pub rule: usize,
    pub range: Range<usize>,
    shape: u64,
}

#[derive(Clone, Debug)]
pub struct Tally {
    pub count: u64,
    /// The first match of each wording, in order.
    pub samples: Vec<Sample>,
    pub last: Sample,
    /// The match that reached its rule's threshold. Until there is one, there is no finding.
    armed: Option<Moment>,
    /// The first line since the last match that shows recovery.
    cleared: Option<Moment>,
    recent: VecDeque<Option<Time>>,
    /// The count at some of the matches' times, for rewinding.
    milestones: Vec<(Time, u64)>,
}

#[derive(Clone, Copy, Debug)]
struct Moment(Option<Time>);

#[derive(Default)]
pub struct Tallies(BTreeMap<Arc<Stream>, BTreeMap<TallyKey, Tally>>);

impl Tallies {
    pub fn hit(&mut self, stream: &Arc<Stream>, hit: Hit) {
        let key = TallyKey { signature: hit.signature.clone(), host: hit.line.host.clone() };
        let sample = Sample {
            line: hit.line.clone(),
            position: hit.position,
            rule: hit.rule,
            range: hit.range,
            shape: 0,
        };
        let tally = self.0.entry(stream.clone()).or_default().entry(key).or_insert_with(|| Tally {
            count: 0,
            samples: Vec::new(),
            last: sample.clone(),
            armed: None,
            cleared: None,
            recent: VecDeque::new(),
            milestones: Vec::new(),
        });
        tally.add(sample, hit.threshold);
    }

    /// Notes a line that shows recovery from whatever of that signature came before it.
    pub fn clear(&mut self, stream: &Stream, signature: &Arc<str>, line: &Line) {
        let key = TallyKey { signature: signature.clone(), host: line.host.clone() };
        if let Some(tally) = self.0.get_mut(stream).and_then(|tallies| tallies.get_mut(&key)) {
            // Some pastes are newest first, and there the times say which came later.
            if line
                .time
                .zip(tally.last.line.time)
                .is_none_or(|(clear, hit)| clear.as_second() >= hit.as_second())
            {
                tally.cleared.get_or_insert(Moment(line.time));
            }
        }
    }

    pub fn forget(&mut self, stream: &Stream) {
        self.0.remove(stream);
    }

    /// Those that have reached their threshold, as they stood at a moment or as they stand.
    pub fn at(
        &self,
        moment: Option<Time>,
    ) -> impl Iterator<Item = (&Arc<Stream>, &TallyKey, Tally)> {
        let all = self.0.iter().flat_map(|(stream, tallies)| {
            tallies.iter().map(move |(key, tally)| (stream, key, tally))
        });
        all.filter_map(move |(stream, key, tally)| {
            Some((stream, key, tally.until(moment.unwrap_or(Time::MAX))?))
        })
    }
}

impl Tally {
    fn add(&mut self, mut sample: Sample, threshold: Threshold) {
        let time = sample.line.time;
        self.count += 1;
        self.cleared = None;
        if self.armed.is_none() {
            self.recent.push_back(time);
            if let Some(oldest) = self.recent.len().checked_sub(threshold.count.max(1) as usize) {
                let took = self.recent[oldest]
                    .zip(time)
                    .map(|(first, last)| last.duration_since(first).as_secs().abs());
                let is_quick = took
                    .zip(threshold.within)
                    .is_none_or(|(took, within)| took <= i64::from(within));
                self.armed = is_quick.then_some(Moment(time));
                self.recent.pop_front();
            }
        }
        if let Some(time) = time.filter(|time| {
            self.milestones.last().is_none_or(|(last, _)| time.as_second() > last.as_second())
        }) {
            if self.milestones.len() == MOST_MILESTONES {
                self.milestones = self.milestones.iter().copied().step_by(2).collect();
            }
            self.milestones.push((time, self.count));
        }
        if self.samples.len() < MOST_SAMPLES && self.count <= SAMPLED_MATCHES {
            sample.shape = shape(&sample.line.text);
            if self.samples.iter().all(|other| other.shape != sample.shape) {
                self.samples.push(sample.clone());
            }
        }
        self.last = sample;
    }

    pub fn is_cleared(&self) -> bool {
        self.cleared.is_some()
    }

    /// A line without a time is taken to have been there all along.
    fn until(&self, moment: Time) -> Option<Tally> {
        let has_happened = |time: Option<Time>| time <= Some(moment);
        self.armed.filter(|armed| has_happened(armed.0))?;
        let mut then = self.clone();
        then.cleared.take_if(|cleared| !has_happened(cleared.0));
        if !has_happened(self.last.line.time) {
            then.samples.retain(|sample| has_happened(sample.line.time));
            then.milestones.retain(|&(time, _)| time <= moment);
            then.last = then.samples.last()?.clone();
            then.count = then.milestones.last().map_or(1, |&(_, count)| count);
        }
        Some(then)
    }

    pub fn first_time(&self) -> Option<Time> {
        self.samples.iter().chain([&self.last]).filter_map(|sample| sample.line.time).min()
    }

    pub fn last_time(&self) -> Option<Time> {
        self.last.line.time.max(self.milestones.last().map(|&(time, _)| time))
    }
}

/// The same for lines that differ only in their numbers, ids and times.
pub fn shape(text: &str) -> u64 {
    // FNV-1a, in one pass: most matched lines come through here.
    let add = |hash: u64, c: char| (hash ^ u64::from(c)).wrapping_mul(0x100_0000_01b3);
    let mut hash = 0xcbf2_9ce4_8422_2325;
    let (mut with_word, mut has_digit) = (hash, false);
    for c in text.chars().chain([' ']) {
        if c.is_alphanumeric() {
            with_word = add(with_word, c);
            has_digit |= c.is_ascii_digit();
            continue;
        }
        if with_word != hash && !has_digit {
            hash = add(with_word, ' ');
        }
        (with_word, has_digit) = (hash, false);
    }
    hash
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::Origin;

    fn tallies(seconds: &[i64], threshold: Threshold) -> Tallies {
        let (mut tallies, stream) =
            (Tallies::default(), Arc::new(Stream { origin: Origin::Text, file: None }));
        for (&second, position) in seconds.iter().zip(0..) {
            let line = Line {
                time: Time::from_second(second).ok(),
                text: format!("try {second} failed"),
                ..Line::default()
            };
            tallies.hit(
                &stream,
                Hit {
                    signature: &"a".into(),
                    rule: 0,
                    threshold,
                    line: &line,
                    position,
                    range: 0..1,
                },
            );
        }
        tallies
    }

    #[test]
    fn two_lines_have_one_shape_if_their_words_without_digits_are_the_same() {
        let words = |text: &str| -> Vec<String> {
            let words = text.split(|c: char| !c.is_alphanumeric()).map(str::to_owned);
            words.filter(|it| !it.is_empty() && !it.contains(['0', '7'])).collect()
        };
        let mut rng = fastrand::Rng::with_seed(1);
        let mut line = || -> String {
            (0..rng.usize(..6)).map(|_| ['a', 'é', '0', '7', ' ', '-'][rng.usize(..6)]).collect()
        };
        for _ in 0..5_000 {
            let (one, other) = (line(), line());
            assert_eq!(shape(&one) == shape(&other), words(&one) == words(&other), "{one}|{other}");
        }
    }

    #[test]
    fn a_count_must_be_reached_inside_its_window() {
        let three_a_minute = Threshold { count: 3, within: Some(60) };
        assert_eq!(tallies(&[0, 50, 100, 150], three_a_minute).at(None).count(), 0);
        assert_eq!(tallies(&[0, 100, 110, 120], three_a_minute).at(None).count(), 1);
    }

    #[test]
    fn rewinding_gives_the_count_as_it_was() {
        let tallies = tallies(&[10, 20, 30], Threshold { count: 1, within: None });
        let count = |second| {
            tallies.at(Time::from_second(second).ok()).map(|(_, _, tally)| tally.count).sum::<u64>()
        };
        assert_eq!([5, 10, 25, 30].map(count), [0, 1, 2, 3]);
    }
}
