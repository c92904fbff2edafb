//! Turns written times into instants, and says when that took a guess.

mod month;
mod stamp;

use jiff::{SignedDuration, civil, tz::TimeZone};
pub use stamp::{Cursor, Stamp};

use super::input::Settings;
use crate::model::{LatestTime, Time};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    pub time: Time,
    pub guessed: bool,
}

/// How many days after a known time a date without a year may lie. The rest of the year lies before.
mod days_ahead {
    /// Clocks and zones differ, so a line may seem to be from tomorrow.
    pub const OF_COLLECTION: i64 = 2;
    /// Logs may have been fetched some days after the objects.
    pub const OF_HEARTBEAT: i64 = 14;
    pub const OF_SAME_TEXT: i64 = 182;
    /// An object may have been unchanged for months.
    pub const OF_LAST_CHANGE: i64 = 270;
    /// The status may be of a later run than the log.
    pub const OF_RUN_START: i64 = 335;
}

#[derive(Clone, Debug)]
pub struct Clock {
    zone: Option<TimeZone>,
    /// Ages count back from here.
    reference: Time,
    basis: Basis,
    /// The file's own date. It may be that of a copy, but nothing in the file is later.
    written: Time,
    /// A date without a year is the last such day up to this one.
    horizon: civil::Date,
    /// The text's own dates can't tell the year better.
    is_year_settled: bool,
}

/// What the reference is, the least telling first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Basis {
    FileDate,
    /// The latest time in the bundle. It may have been collected any time later.
    LastChange,
    Heartbeat,
    Collector,
}

impl Clock {
    pub fn new(settings: &Settings) -> Self {
        let written = settings.reference.unwrap_or_else(Time::now);
        let latest = settings.latest.lock();
        let (reference, basis, days) = match latest.get() {
            _ if settings.reference_is_exact => {
                (written, Basis::Collector, days_ahead::OF_COLLECTION)
            }
            Some(time) if latest.has_heartbeat() => {
                (time, Basis::Heartbeat, days_ahead::OF_HEARTBEAT)
            }
            Some(time) => (time, Basis::LastChange, days_ahead::OF_LAST_CHANGE),
            None => (written, Basis::FileDate, days_ahead::OF_COLLECTION),
        };
        let started = settings.run_started.filter(|_| basis == Basis::LastChange);
        let horizon = started.map_or(day_after(reference, days), |started| {
            let collected = day_after(reference, days_ahead::OF_COLLECTION);
            day_after(started, days_ahead::OF_RUN_START).max(collected)
        });
        Self {
            zone: settings.timezone.clone(),
            reference,
            basis,
            written,
            horizon: not_after_file(horizon, reference, written),
            is_year_settled: basis >= Basis::Heartbeat || started.is_some(),
        }
    }

    /// Takes missing years from a full date in the same text.
    pub fn take_year_from(&mut self, own: Time) {
        if self.is_year_settled {
            return;
        }
        // It may be from a log's first lines, and the bundle's date may be that of its last.
        let is_of_same_year = self.basis == Basis::LastChange
            && (0..365 * 24).contains(&self.reference.duration_since(own).as_hours());
        let dated = if is_of_same_year { self.reference } else { own };
        self.horizon =
            not_after_file(day_after(dated, days_ahead::OF_SAME_TEXT), dated, self.written);
    }

    /// Counts ages from the latest of the text's own times, if the bundle knows no better.
    pub fn count_ages_from(&mut self, times: impl Iterator<Item = Time>) {
        match (latest_past(times), self.basis) {
            (Some(own), Basis::FileDate) => self.reference = own,
            (Some(own), Basis::LastChange) => self.reference = self.reference.max(own),
            _ => {}
        }
    }

    pub fn reference(&self) -> Time {
        self.reference
    }

    pub fn resolve(&self, stamp: Stamp) -> Option<Moment> {
        let in_year = |year| civil::Date::new(year, stamp.month, stamp.day).ok();
        let date = match stamp.year {
            Some(year) => in_year(year)?,
            None => (0..8)
                .filter_map(|back| in_year(self.horizon.year() - back))
                .find(|date| *date <= self.horizon)?,
        };
        let local = date.to_datetime(stamp.time);
        let time = match (stamp.offset, &self.zone) {
            (Some(offset), _) => offset.to_timestamp(local),
            (None, Some(zone)) => zone.to_timestamp(local),
            (None, None) => jiff::tz::Offset::UTC.to_timestamp(local),
        };
        let knows_zone = stamp.offset.is_some() || self.zone.is_some();
        let knows_year = stamp.year.is_some() || self.basis == Basis::Collector;
        Some(Moment { time: time.ok()?, guessed: !(knows_zone && knows_year) })
    }

    /// The time that a value begins with.
    pub fn read(&self, text: &str) -> Option<Moment> {
        self.resolve(Stamp::leading(text)?.0)
    }

    /// When something of this age, such as `3m38s`, happened.
    pub fn ago(&self, age: &str) -> Option<Time> {
        self.reference.checked_sub(duration(age)?).ok()
    }
}

/// The latest of these that is no date to come.
pub fn latest_past(times: impl Iterator<Item = Time>) -> Option<Time> {
    let mut latest = LatestTime::default();
    times.for_each(|time| latest.note_line(time, false));
    latest.get()
}

/// A file's date is wrong, and no limit, if it is before a time that is `known` to be past.
fn not_after_file(horizon: civil::Date, known: Time, written: Time) -> civil::Date {
    let limit = day_after(written, days_ahead::OF_COLLECTION);
    if day_after(known, 0) <= limit { horizon.min(limit) } else { horizon }
}

fn day_after(time: Time, days: i64) -> civil::Date {
    let later = time.checked_add(SignedDuration::from_hours(days * 24)).unwrap_or(time);
    jiff::tz::Offset::UTC.to_datetime(later).date()
}

/// An age as kubectl prints it.
pub fn duration(mut age: &str) -> Option<SignedDuration> {
    let mut seconds = None;
    while !age.is_empty() {
        let (count, rest) = age.split_at(age.find(|c: char| !c.is_ascii_digit())?);
        let unit = match rest.as_bytes()[0] {
            b's' => 1,
            b'm' => 60,
            b'h' => 3600,
            b'd' => 86_400,
            b'y' => 365 * 86_400,
            _ => return None,
        };
        let part = i64::from(count.parse::<u32>().ok()?) * unit;
        seconds = Some(part.checked_add(seconds.unwrap_or(0))?);
        age = &rest[1..];
    }
    seconds.map(SignedDuration::from_secs)
}

/// Whether a table's cell is an age, known or not.
pub fn is_age(word: &str) -> bool {
    matches!(word, "<unknown>" | "<invalid>") || duration(word).is_some()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn clock(zone: Option<i8>) -> Clock {
        Clock::new(&Settings {
            timezone: zone.map(|hours| TimeZone::fixed(jiff::tz::offset(hours))),
            reference: "2026-01-10T00:00:00Z".parse().ok(),
            ..Settings::default()
        })
    }

    fn read(clock: &Clock, text: &str) -> String {
        let moment = clock.read(text).unwrap_or_else(|| panic!("no time in {text}"));
        format!("{}{}", moment.time, if moment.guessed { "?" } else { "" })
    }

    #[test]
    fn reads_each_way_of_writing_a_time() {
        for (text, time) in [
            ("2025-03-04T05:06:07.25Z x", "2025-03-04T05:06:07.25Z"),
            ("2025-03-04T05:06:07+0300 x", "2025-03-04T02:06:07Z"),
            ("2025-03-04 05:06:07,5 -05:00", "2025-03-04T10:06:07.5Z"),
            ("2025/3/4 5:06:07 x", "2025-03-04T05:06:07Z?"),
            ("Tue 2025-03-04 05:06:07 UTC x", "2025-03-04T05:06:07Z"),
            ("Tue, 04 Mar 2025 05:06:07 +0100", "2025-03-04T04:06:07Z"),
            ("Tue Mar  4 05:06:07 2025", "2025-03-04T05:06:07Z?"),
            ("Tue Mar  4 05:06:07 UTC 2025", "2025-03-04T05:06:07Z"),
            ("E0109 05:06:07.000001 1 a.go:1]", "2026-01-09T05:06:07.000001Z?"),
            ("Dec 31 23:59:59 host", "2025-12-31T23:59:59Z?"),
            ("Feb 29 01:00:00 host", "2024-02-29T01:00:00Z?"),
            ("1741064767.500000 host", "2025-03-04T05:06:07.5Z"),
        ] {
            assert_eq!(read(&clock(None), text), time);
        }
    }

    #[test]
    fn reads_months_in_other_languages() {
        for month in ["Okt", "oct.", "окт", "10月", "10월", "paź", "Eki", "ott", "out", "říj"]
        {
            let time = read(&clock(None), &format!("{month} 22 20:12:58 host"));
            assert_eq!(time, "2025-10-22T20:12:58Z?", "{month}");
        }
    }

    #[test]
    fn a_given_zone_settles_a_time_that_has_a_year() {
        assert_eq!(read(&clock(Some(8)), "2025/3/4 13:06:07"), "2025-03-04T05:06:07Z");
        assert_eq!(read(&clock(Some(8)), "Mar 04 13:06:07"), "2025-03-04T05:06:07Z?");
    }

    #[test]
    fn ages_count_back_from_the_reference() {
        assert_eq!(clock(None).ago("1d2h").unwrap().to_string(), "2026-01-08T22:00:00Z");
        assert!(["", "5", "m", "5x", "100Mi"].iter().all(|text| duration(text).is_none()));
    }
}
