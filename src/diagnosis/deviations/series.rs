//! One log's points, with what they can be compared to.

use super::{
    episode::{Count, Episode, Mark},
    measure::{self, Measure},
};
use crate::{model::Extent, timeline::Point};

/// A log that holds nothing but the episode may be only seconds long. It needs this many bad lines.
const FEWEST_IF_ALL: usize = 20;
/// An episode that begins this soon after its container has come with it. In seconds.
const STARTING: f64 = 30.0;
/// A log's own past is enough by itself from this many lines and seconds on.
const AMPLE_PAST: (usize, f64) = (30, 60.0);
const FEWEST_IN_BASELINE: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Source {
    /// The log itself, before the episode.
    OwnPast,
    /// An earlier run or pod of the workload.
    Predecessor,
    Sibling,
}

#[derive(Clone, Copy)]
pub(super) struct Baseline<'a> {
    pub source: Source,
    pub points: &'a [Point],
}

pub(super) struct Series<'a> {
    pub points: &'a [Point],
    pub is_dated: bool,
    /// When the container started, if that is known.
    pub started: Option<f64>,
    /// It is a pod that a rollout made within the last hour.
    pub is_rolled_out: bool,
    /// Someone pasted it, and so it need not be long to mean something.
    pub is_pasted: bool,
    /// It is known to have no further points up to this time.
    pub read_until: f64,
    pub now: f64,
    /// The best first.
    pub others: Vec<Baseline<'a>>,
}

/// An episode that is going on, and may be a deviation.
pub(super) struct Candidate<'a> {
    pub measure: Measure,
    pub count: Count,
    /// The same without its worst few seconds.
    pub sustained: Count,
    /// From its first bad line to its last.
    pub seconds: f64,
    pub during: &'a [Point],
    pub before: &'a [Point],
    /// It began as its container started.
    pub is_from_start: bool,
    pub baselines: Vec<Baseline<'a>>,
}

/// An episode that is out of the ordinary.
#[derive(Clone, Copy)]
pub(super) struct Deviation<'a> {
    pub measure: Measure,
    pub during: &'a [Point],
    pub before: &'a [Point],
    /// What it differs from. `None` if it is bad by any standard.
    pub baseline: Option<Baseline<'a>>,
    /// `None` for an error that shows no harm.
    pub extent: Option<Extent>,
}

impl Deviation<'_> {
    pub fn since(&self) -> f64 {
        self.during[0].time
    }
}

impl<'a> Series<'a> {
    pub fn candidate(&self, measure: Measure) -> Option<Candidate<'a>> {
        let marks = measure.marks(self.points);
        let episode = Episode::latest(&marks)?;
        let (count, seconds) = (episode.count(&marks), episode.seconds(&marks));
        let (before, during) = self.points.split_at(marks[episode.start].index);
        let is_from_start =
            self.is_dated && self.started.is_some_and(|it| during[0].time - it < STARTING);
        let is_all = episode.start == 0 && !is_from_start && count.bad_points >= FEWEST_IF_ALL;
        let sustained = if is_all || self.is_pasted { count } else { episode.sustained(&marks)? };
        if self.has_stopped(&marks, episode) || episode.is_habit(&marks) {
            return None;
        }
        let own = Baseline { source: Source::OwnPast, points: before };
        let is_ample = episode.start >= AMPLE_PAST.0 && measure::span(before) >= AMPLE_PAST.1;
        let others = self.others.iter().filter(|_| !is_ample).map(|other| match other.source {
            Source::Sibling => *other,
            // An old pod that was stopped after the episode began may have had a part in it.
            _ if self.is_dated => {
                let later = measure::since(other.points, during[0].time).len();
                Baseline { points: &other.points[..other.points.len() - later], ..*other }
            }
            _ => *other,
        });
        let is_enough = |it: &Baseline| {
            it.points
                .iter()
                .filter_map(|it| measure.is_bad(it))
                .nth(FEWEST_IN_BASELINE - 1)
                .is_some()
        };
        let baselines = [own].into_iter().chain(others).filter(is_enough).collect();
        Some(Candidate {
            measure,
            count,
            sustained,
            seconds,
            during,
            before,
            is_from_start,
            baselines,
        })
    }

    /// Whether the next bad line is long overdue, though no good ones have come in its place.
    fn has_stopped(&self, marks: &[Mark], episode: Episode) -> bool {
        const PATIENCE: f64 = 20.0;
        const LONGEST_GAP: f64 = 60.0;
        let gap = episode.seconds(marks) / episode.count(marks).bad_lines;
        let last = self.points.last().map_or(0.0, |it| it.time);
        let end = if self.is_dated { last.max(self.read_until) } else { last };
        // A log that was saved early, in the middle of an episode, ends on its bad lines.
        let is_old = self.is_dated && self.now - last > LONGEST_GAP * 5.0;
        let ended_well = last - marks[episode.last].time > PATIENCE / 2.0;
        gap > LONGEST_GAP
            || (is_old && ended_well)
            || end - marks[episode.last].time > PATIENCE + 6.0 * gap
    }
}

impl<'a> Candidate<'a> {
    /// The first baseline that has a quarter of its share of bad lines at most, and not by chance.
    pub fn unlike(&self, score: f64, suits: impl Fn(&Baseline) -> bool) -> Option<Baseline<'a>> {
        self.baselines.iter().copied().find(|baseline| {
            let usual = Count::of(&self.measure.marks(baseline.points));
            4.0 * usual.share() <= self.count.share()
                && self.count.differs_from(usual) >= score
                && suits(baseline)
        })
    }

    pub fn deviation(
        &self,
        baseline: Option<Baseline<'a>>,
        extent: Option<Extent>,
    ) -> Deviation<'a> {
        Deviation {
            measure: self.measure,
            during: self.during,
            before: self.before,
            baseline,
            extent,
        }
    }
}
