//! Takes a bundle's date from the ends of its logs, for those of its files that give none.

use super::{
    job::Job,
    plan::{Group, Planner},
    shape::Shape,
    sink::Sink,
};
use crate::{
    model::{LineTime, Time},
    parse::Settings,
};

/// The logs of one collection end at about the same time, so some of them will do.
const MOST_SAMPLED: usize = 128;
const SAMPLED_BYTES: u64 = 8 << 10;

/// Call it once the objects have been read.
pub fn learn(groups: &[Group], planner: &Planner, sink: &Sink) {
    // A heartbeat gives the year. Only a table's ages need the time to the second.
    if sink.latest.lock().has_heartbeat() && groups.iter().all(|it| it.shape == Shape::Other) {
        return;
    }
    let read: Vec<_> = groups.iter().filter(|group| group.role.is_read()).collect();
    let sampled = read.iter().step_by(read.len().div_ceil(MOST_SAMPLED).max(1));
    let ends: Vec<_> = sampled.filter_map(|&it| End::of(planner.job_for(it.clone()))).collect();
    let note = |lines: Vec<LineTime>| {
        lines.iter().for_each(|line| sink.latest.lock().note_line(line.time, line.is_guessed));
    };

    let has_dated_objects = sink.latest.lock().get().is_some();
    note(ends.iter().filter_map(|end| end.last_line(&end.job.settings(sink), true)).collect());
    let Some(dated) = sink.latest.lock().get() else { return };
    let without_year = ends.iter().filter_map(|end| {
        let settings = end.job.settings(sink);
        let line = end.last_line(&settings, false)?;
        // One old file with full dates, such as a package manager's log, must not set the year of
        // a log that ends on the day of its file.
        let alone = end.last_line(&Settings { latest: Default::default(), ..settings }, false)?;
        let fits_file = end.job.label.modified.is_some_and(|it| is_close(it, alone.time));
        Some(if fits_file && !has_dated_objects && !is_close(dated, line.time) {
            alone
        } else {
            line
        })
    });
    note(without_year.collect());
}

fn is_close(one: Time, other: Time) -> bool {
    one.duration_since(other).as_hours().abs() < 48
}

struct End {
    job: Job,
    text: String,
}

impl End {
    fn of(job: Job) -> Option<End> {
        Some(End { text: job.parts.last()?.content.tail(SAMPLED_BYTES), job })
    }

    fn last_line(&self, settings: &Settings, has_year: bool) -> Option<LineTime> {
        settings.line_times(&self.text).into_iter().rfind(|it| it.has_year == has_year)
    }
}
