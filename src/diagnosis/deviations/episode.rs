//! Finds where a series of good and bad lines last turned bad, and whether it still is.
//!
//! A score is the natural logarithm of a likelihood ratio: 9 is odds of 8,000 to 1. Scores count
//! points, since those are what was seen. Shares count the lines that the points stand for.

/// The share of bad lines in an episode and outside it. One pair can't find both large and small ones.
const SHARES: [(f64, f64); 4] = [(0.9, 0.2), (0.45, 0.07), (0.18, 0.03), (0.05, 0.005)];
/// Hundreds of logs are looked at every few seconds, so chance must be ruled out firmly.
pub(super) const SIGNIFICANT: f64 = 9.0;
pub(super) const FEWEST_BAD: usize = 5;
/// An episode is over after this many seconds of good lines.
const QUIET: f64 = 15.0;
/// Bad lines that all come within this many seconds are a blip.
const BLIP: f64 = 10.0;
/// This many seconds of good lines part two episodes.
const BETWEEN: f64 = 20.0;

#[derive(Clone, Copy, Debug)]
pub(super) struct Mark {
    /// Which of the log's points it is.
    pub index: usize,
    pub time: f64,
    pub weight: f64,
    pub is_bad: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Count {
    pub points: usize,
    pub bad_points: usize,
    pub lines: f64,
    pub bad_lines: f64,
}

impl Count {
    pub fn of<'a>(marks: impl IntoIterator<Item = &'a Mark>) -> Self {
        marks.into_iter().fold(Self::default(), |sum, mark| Self {
            points: sum.points + 1,
            bad_points: sum.bad_points + usize::from(mark.is_bad),
            lines: sum.lines + mark.weight,
            bad_lines: sum.bad_lines + if mark.is_bad { mark.weight } else { 0.0 },
        })
    }

    pub fn share(self) -> f64 {
        self.bad_lines / self.lines.max(1.0)
    }

    /// The score for its having more bad lines than a log in which that share is usual.
    pub fn exceeds(self, usual: f64) -> f64 {
        let (bad, good) = (self.bad_points as f64, (self.points - self.bad_points) as f64);
        let own = bad / (bad + good);
        let part = |count: f64, ratio: f64| if count > 0.0 { count * ratio.ln() } else { 0.0 };
        if own > usual {
            part(bad, own / usual) + part(good, (1.0 - own) / (1.0 - usual))
        } else {
            0.0
        }
    }

    /// The score for its having more bad lines than another count.
    pub fn differs_from(self, other: Count) -> f64 {
        let pooled =
            (self.bad_points + other.bad_points) as f64 / (self.points + other.points) as f64;
        let flipped = Count { bad_points: other.points - other.bad_points, ..other };
        self.exceeds(pooled) + flipped.exceeds(1.0 - pooled)
    }
}

/// What a good line and a bad one say for an episode with the first share, against the second.
fn steps((inside, outside): (f64, f64)) -> [f64; 2] {
    [((1.0 - inside) / (1.0 - outside)).ln(), (inside / outside).ln()]
}

fn steps_for(share: f64) -> [f64; 2] {
    steps((share.min(0.95), share / 4.0))
}

/// A run of marks that begins with a bad one, and is not over.
#[derive(Clone, Copy, Debug)]
pub(super) struct Episode {
    pub start: usize,
    /// The last bad mark.
    pub last: usize,
}

impl Episode {
    pub fn latest(marks: &[Mark]) -> Option<Self> {
        let found = SHARES.iter().filter_map(|&shares| Self::at(marks, steps(shares)));
        let score = |it: &Self| {
            Count::of(&marks[it.start..=it.last]).differs_from(Count::of(&marks[..it.start]))
        };
        // Without a clear turn, the log has been this way for as far back as any share finds.
        let ranked =
            found.map(|it| (Some(score(&it)).filter(|&it| it >= SIGNIFICANT).unwrap_or(0.0), it));
        ranked.max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.start.cmp(&a.1.start))).map(|it| it.1)
    }

    fn at(marks: &[Mark], steps: [f64; 2]) -> Option<Self> {
        let end = marks.last()?.time;
        let (mut score, mut best, mut start) = (0.0, 0.0, None::<usize>);
        for (at, mark) in marks.iter().enumerate().rev() {
            score += steps[usize::from(mark.is_bad)];
            if end - mark.time < QUIET {
                score = score.max(0.0);
            }
            if score > best {
                (best, start) = (score, Some(at));
            }
            let since_best = start.map_or(end, |start| marks[start].time) - mark.time;
            if score < best - SIGNIFICANT && since_best >= BETWEEN {
                break;
            }
        }
        let start = start?;
        let peak = start + peak(&marks[start..], steps).0;
        let count = Count::of(&marks[start..=peak]);
        let (peak, fall) = self::peak(&marks[start..], steps_for(count.share()));
        let is_over = fall >= SIGNIFICANT / 2.0 && end - marks[start + peak].time >= QUIET;
        let last = marks.iter().rposition(|it| it.is_bad)?;
        (!is_over && Count::of(&marks[start..]).bad_points >= FEWEST_BAD)
            .then_some(Self { start, last })
    }

    pub fn count(self, marks: &[Mark]) -> Count {
        Count::of(&marks[self.start..=self.last])
    }

    pub fn seconds(self, marks: &[Mark]) -> f64 {
        marks[self.last].time - marks[self.start].time
    }

    /// What is left of it without its worst few seconds, or `None` for a blip. Everyday failures
    /// before and after a blip must not make it look long.
    pub fn sustained(self, marks: &[Mark]) -> Option<Count> {
        let share = self.count(marks).share();
        let marks = &marks[self.start..=self.last];
        let bad: Vec<_> = marks.iter().filter(|it| it.is_bad).collect();
        let (mut from, mut lines, mut worst) = (0, 0.0, (0.0, 0.0));
        for mark in &bad {
            lines += mark.weight;
            while mark.time - bad[from].time > BLIP {
                lines -= bad[from].weight;
                from += 1;
            }
            if lines > worst.0 {
                worst = (lines, bad[from].time);
            }
        }
        let rest =
            Count::of(marks.iter().filter(|it| !(0.0..=BLIP).contains(&(it.time - worst.1))));
        let fewest = if rest.bad_points == rest.points { 2 } else { 3 };
        (rest.bad_points >= fewest && 2.0 * rest.share() >= share).then_some(rest)
    }

    /// Whether bursts like it have come and gone before, as those of a periodic batch do.
    pub fn is_habit(self, marks: &[Mark]) -> bool {
        let (before, share) = (&marks[..self.start], self.count(marks).share());
        let steps = steps_for(share);
        let (mut bursts, mut at) = (Vec::new(), 0);
        while let Some(skipped) = before[at..].iter().position(|it| it.is_bad) {
            let (first, mut score, mut best) = (at + skipped, 0.0, (0.0, 0.0));
            at = first;
            while let Some(mark) =
                before.get(at).filter(|_| score >= (best.0 - SIGNIFICANT).max(0.0))
            {
                score += steps[usize::from(mark.is_bad)];
                if score > best.0 {
                    best = (score, mark.time - before[first].time);
                }
                at += 1;
            }
            bursts.extend((best.0 >= SIGNIFICANT / 2.0).then_some(best.1));
        }
        let span = marks[self.start].time - marks[0].time;
        bursts.len() >= 2
            && bursts.iter().sum::<f64>() < span / 3.0
            && bursts.iter().any(|&length| 2.0 * length >= self.seconds(marks))
    }
}

/// Where the running score is highest, and how far it has fallen since.
fn peak(marks: &[Mark], steps: [f64; 2]) -> (usize, f64) {
    let (mut score, mut best) = (0.0, (0, 0.0));
    for (at, mark) in marks.iter().enumerate() {
        score += steps[usize::from(mark.is_bad)];
        if score > best.1 {
            best = (at, score);
        }
    }
    (best.0, best.1 - score)
}
