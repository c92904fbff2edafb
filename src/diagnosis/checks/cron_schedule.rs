//! When a CronJob is due, as the CronJob controller reckons it.

use chrono::{DateTime, NaiveDateTime};
use croner::{Cron, parser::CronParser};
use jiff::{
    SignedDuration,
    tz::{AmbiguousOffset, Offset, TimeZone},
};

use crate::model::Time;

pub struct Schedule {
    rule: Rule,
    /// `None` means the controller's own zone, which no object shows.
    zone: Option<TimeZone>,
}

enum Rule {
    Cron(Box<Cron>),
    Every(SignedDuration),
}

impl Schedule {
    /// `None` if the controller could not read it either, or the zone is not known here.
    pub fn parse(text: &str, time_zone: Option<&str>) -> Option<Self> {
        let (zone, text) = match text.strip_prefix("CRON_TZ=").or(text.strip_prefix("TZ=")) {
            Some(rest) => rest.split_once(' ').map(|(zone, text)| (Some(zone), text.trim()))?,
            None => (time_zone, text),
        };
        let rule = match text.strip_prefix("@every ") {
            Some(length) => Rule::Every(length.parse().ok().filter(SignedDuration::is_positive)?),
            None => Rule::Cron(Box::new(cron(text)?)),
        };
        Some(Self { rule, zone: zone.map(TimeZone::get).transpose().ok()? })
    }

    /// The first runs that were due after `start` and by `end`, at most `most` of them.
    /// `has_run` says that `start` was the time of a run.
    pub fn due(&self, start: Time, has_run: bool, end: Time, most: usize) -> Vec<Time> {
        let in_zone = |zone: &TimeZone| -> Vec<Time> {
            let runs = std::iter::successors(self.next(start, zone), |&run| self.next(run, zone));
            runs.take(most).take_while(|&run| run <= end).collect()
        };
        let usual = in_zone(self.zone.as_ref().unwrap_or(&TimeZone::UTC));
        if self.zone.is_some() || usual.is_empty() || (has_run && self.fits(start, &TimeZone::UTC))
        {
            return usual;
        }
        // A run counts only if it was due in every zone that the controller could be in.
        let offsets =
            (-24..=28).filter_map(|half_hours| Offset::from_seconds(half_hours * 1800).ok());
        let mut zones: Vec<_> = offsets.map(TimeZone::fixed).collect();
        if has_run && zones.iter().any(|zone| self.fits(start, zone)) {
            zones.retain(|zone| self.fits(start, zone));
        }
        // Among equals the first is taken, so the times that are shown are UTC's if they can be.
        zones.sort_by_key(|zone| zone.to_offset(start).seconds().abs());
        zones.iter().map(in_zone).min_by_key(Vec::len).unwrap_or(usual)
    }

    fn fits(&self, run: Time, zone: &TimeZone) -> bool {
        match &self.rule {
            Rule::Every(_) => true,
            Rule::Cron(cron) => {
                wall_clock(run, zone).is_some_and(|it| cron.is_time_matching(&it).unwrap_or(false))
            }
        }
    }

    fn next(&self, after: Time, zone: &TimeZone) -> Option<Time> {
        let cron = match &self.rule {
            Rule::Every(length) => return after.checked_add(*length).ok(),
            Rule::Cron(cron) => cron,
        };
        let mut wall = wall_clock(after, zone)?;
        loop {
            wall = cron.find_next_occurrence(&wall, false).ok()?;
            let civil =
                Offset::UTC.to_datetime(Time::from_second(wall.and_utc().timestamp()).ok()?);
            let time = zone.to_ambiguous_timestamp(civil);
            // The controller skips a time that the change to summer time leaves out.
            if !matches!(time.offset(), AmbiguousOffset::Gap { .. }) {
                return time.later().ok();
            }
        }
    }
}

fn cron(text: &str) -> Option<Cron> {
    // A day field that is `*` leaves the choice to the other one, and the controller reads these as `*`.
    let plain = |field| if ["?", "*/1"].contains(&field) { "*" } else { field };
    let fields: Vec<&str> = text.split_whitespace().map(plain).collect();
    let parser = CronParser::builder().sloppy_ranges(true).build();
    parser.parse(&fields.join(" ")).ok().filter(|_| matches!(fields.len(), 1 | 5))
}

/// croner takes chrono's times, or those of another major version of jiff.
fn wall_clock(time: Time, zone: &TimeZone) -> Option<NaiveDateTime> {
    let seconds = time.as_second() + i64::from(zone.to_offset(time).seconds());
    Some(DateTime::from_timestamp(seconds, 0)?.naive_utc())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn time(text: &str) -> Time {
        format!("2026-{text}:00Z").parse().unwrap()
    }

    fn first_due(schedule: &str, zone: Option<&str>, last: &str) -> Option<Time> {
        let schedule = Schedule::parse(schedule, zone).unwrap();
        schedule.due(time(last), true, time("12-31T00:00"), 1).pop()
    }

    #[test]
    fn each_form_that_the_controller_takes_gives_its_next_run() {
        for (schedule, zone, last, next) in [
            ("*/15 * * * *", None, "04-02T10:45", "04-02T11:00"),
            ("5/20 * * * *", None, "04-02T10:25", "04-02T10:45"),
            ("@hourly", None, "04-02T10:00", "04-02T11:00"),
            ("@midnight", None, "04-02T00:00", "04-03T00:00"),
            ("@weekly", None, "04-05T00:00", "04-12T00:00"),
            ("@every 1h30m", None, "04-02T10:07", "04-02T11:37"),
            ("0 6 ? * mon-fri", None, "04-03T06:00", "04-06T06:00"),
            ("0 6 */1 * 1", None, "04-06T06:00", "04-13T06:00"),
            // With both days given, either one will do.
            ("0 6 8 * 1", None, "04-06T06:00", "04-08T06:00"),
            ("0 9 * * *", Some("Asia/Tokyo"), "04-02T00:00", "04-03T00:00"),
            ("CRON_TZ=Asia/Tokyo 0 9 * * *", Some("Etc/UTC"), "04-02T00:00", "04-03T00:00"),
            // Berlin has no 02:30 on 29 March.
            ("30 2 * * *", Some("Europe/Berlin"), "03-28T01:30", "03-30T00:30"),
        ] {
            assert_eq!(first_due(schedule, zone, last), Some(time(next)), "{schedule}");
        }
        assert_eq!(first_due("0 0 31 2 *", None, "01-01T00:00"), None);
    }

    #[test]
    fn the_last_run_shows_the_controllers_zone() {
        assert_eq!(first_due("0 3 * * *", None, "04-01T19:00"), Some(time("04-02T19:00")));
    }

    #[test]
    fn a_first_run_is_due_once_it_is_due_in_every_zone() {
        let schedule = Schedule::parse("0 3 * * *", None).unwrap();
        let due = |now| schedule.due(time("04-02T01:10"), false, time(now), 1);
        assert_eq!(due("04-02T12:00"), []);
        assert_eq!(due("04-03T02:00"), [time("04-02T03:00")]);
    }

    #[test]
    fn what_the_controller_refuses_is_no_schedule() {
        for text in ["", "0 0 3 * * *", "@reboot", "@every 0s", "61 * * * *", "TZ=Mars/Base @daily"]
        {
            assert!(Schedule::parse(text, None).is_none(), "{text}");
        }
    }
}
