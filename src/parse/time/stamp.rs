//! The ways in which programs write a time. These run for every line shown, so none uses a regex.

use jiff::{civil, tz::Offset};

use super::month;
use crate::model::Time;

/// A time as it was written, perhaps without its year or zone.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stamp {
    pub year: Option<i16>,
    /// 0 if its name is in an unknown language.
    pub month: i8,
    pub day: i8,
    pub time: civil::Time,
    pub offset: Option<Offset>,
}

impl Stamp {
    /// The time that `text` begins with, and what follows it.
    pub fn leading(text: &str) -> Option<(Stamp, &str)> {
        let forms: &[fn(&mut Cursor) -> Option<Stamp>] = match text.as_bytes().first()? {
            b'0'..=b'9' => &[iso, epoch, syslog, day_first],
            _ => &[klog, syslog, after_weekday],
        };
        forms.iter().find_map(|form| read(text, *form))
    }

    pub fn iso(text: &str) -> Option<(Stamp, &str)> {
        read(text, iso)
    }

    pub fn klog(text: &str) -> Option<(Stamp, &str)> {
        read(text, klog)
    }

    pub fn common_log(text: &str) -> Option<Stamp> {
        read(text, common_log).map(|(stamp, _)| stamp)
    }

    /// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by their number of digits.
    pub fn from_epoch(number: &str) -> Option<Stamp> {
        let mut cursor = Cursor(number);
        let whole = cursor.digits(10, 19)?;
        let scale = 10_i128.pow(19 - whole.len() as u32);
        let fraction = i128::from(cursor.fraction()) * scale / 1_000_000_000;
        let nanos = whole.parse::<i128>().ok()? * scale + fraction;
        Time::from_nanosecond(nanos).ok().filter(|_| whole.len() % 3 == 1).map(Stamp::from)
    }
}

impl From<Time> for Stamp {
    fn from(time: Time) -> Self {
        let utc = Offset::UTC.to_datetime(time);
        let (year, offset) = (Some(utc.year()), Some(Offset::UTC));
        Self { year, month: utc.month(), day: utc.day(), time: utc.time(), offset }
    }
}

fn read(text: &str, form: fn(&mut Cursor) -> Option<Stamp>) -> Option<(Stamp, &str)> {
    let mut cursor = Cursor(text);
    form(&mut cursor).map(|stamp| (stamp, cursor.0))
}

/// `2025-03-04T05:06:07.25Z`, `2025/3/4 5:06:07`
fn iso(text: &mut Cursor) -> Option<Stamp> {
    let year = Some(text.number(4, 4)? as i16);
    let month = text.one_of(b"-/.")?.number(1, 2)? as i8;
    let day = text.one_of(b"-/.")?.number(1, 2)? as i8;
    let time = text.one_of(b"T _")?.time_of_day()?;
    Some(Stamp { year, month, day, time, offset: text.offset() })
}

/// `E0304 05:06:07.000001`
fn klog(text: &mut Cursor) -> Option<Stamp> {
    let date = text.one_of(b"IWEF")?.number(4, 4)?;
    let time = text.spaces()?.time_of_day()?;
    let (month, day) = ((date / 100) as i8, (date % 100) as i8);
    Some(Stamp { year: None, month, day, time, offset: None })
}

/// `1741064767.500000`
fn epoch(text: &mut Cursor) -> Option<Stamp> {
    let start = text.0;
    text.digits(10, 10)?;
    text.one_of(b".")?.digits(3, 9)?;
    Stamp::from_epoch(start)
}

/// `Mar  4 05:06:07`
fn syslog(text: &mut Cursor) -> Option<Stamp> {
    let name = text.short_word()?;
    let day = text.number(1, 2)? as i8;
    let time = text.spaces()?.time_of_day()?;
    Some(Stamp { year: None, month: month::number(name).unwrap_or(0), day, time, offset: None })
}

/// `04 Mar 2025 05:06:07 +0100`
fn day_first(text: &mut Cursor) -> Option<Stamp> {
    let day = text.number(1, 2)? as i8;
    let name = text.spaces()?.short_word()?;
    let year = Some(text.number(4, 4)? as i16);
    let time = text.spaces()?.time_of_day()?;
    Some(Stamp { year, month: month::number(name)?, day, time, offset: text.offset() })
}

/// `04/Mar/2025:05:06:07 +0100`, and Werkzeug's `04/Mar/2025 05:06:07`
fn common_log(text: &mut Cursor) -> Option<Stamp> {
    let day = text.number(2, 2)? as i8;
    let (name, rest) = text.one_of(b"/")?.0.split_at_checked(3)?;
    text.0 = rest;
    let year = Some(text.one_of(b"/")?.number(4, 4)? as i16);
    let time = text.one_of(b": ")?.time_of_day()?;
    Some(Stamp { year, month: month::number(name)?, day, time, offset: text.offset() })
}

/// `Tue 2025-03-04 05:06:07 UTC`, `Tue, 04 Mar 2025 05:06:07`, `Tue Mar  4 05:06:07 2025`
fn after_weekday(text: &mut Cursor) -> Option<Stamp> {
    text.short_word().filter(|day| day.chars().count() <= 5)?;
    let (stamp, rest) = [iso, day_first, ctime].iter().find_map(|form| read(text.0, *form))?;
    text.0 = rest;
    Some(stamp)
}

fn ctime(text: &mut Cursor) -> Option<Stamp> {
    let stamp = syslog(text)?;
    let offset = text.offset();
    Some(Stamp { year: Some(text.spaces()?.number(4, 4)? as i16), offset, ..stamp })
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Steps over one of these ASCII characters.
    pub fn one_of(&mut self, choices: &[u8]) -> Option<&mut Self> {
        self.0.as_bytes().first().filter(|byte| choices.contains(byte))?;
        self.0 = &self.0[1..];
        Some(self)
    }

    pub fn spaces(&mut self) -> Option<&mut Self> {
        self.one_of(b" \t")?;
        self.0 = self.0.trim_ascii_start();
        Some(self)
    }

    fn digits(&mut self, least: usize, most: usize) -> Option<&'a str> {
        let count = self.0.bytes().take(most + 1).take_while(u8::is_ascii_digit).count();
        let (digits, rest) = (least..=most).contains(&count).then(|| self.0.split_at(count))?;
        self.0 = rest;
        Some(digits)
    }

    /// A number of at most nine digits.
    pub fn number(&mut self, least: usize, most: usize) -> Option<u32> {
        Some(
            self.digits(least, most)?
                .bytes()
                .fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0')),
        )
    }

    /// The name of a month or a day, and the spaces after it.
    fn short_word(&mut self) -> Option<&'a str> {
        let length = self.0.bytes().take(16).position(|byte| byte == b' ')?;
        let (word, rest) = self.0.split_at(length);
        self.0 = rest.trim_ascii_start();
        word.starts_with(char::is_alphanumeric).then_some(word)
    }

    /// In nanoseconds.
    fn fraction(&mut self) -> i32 {
        let mut ahead = *self;
        let Some(nanos) = ahead.one_of(b".,").and_then(|ahead| ahead.number(1, 9)) else {
            return 0;
        };
        let digits = self.0.len() - ahead.0.len() - 1;
        *self = ahead;
        nanos as i32 * 10_i32.pow(9 - digits as u32)
    }

    pub fn time_of_day(&mut self) -> Option<civil::Time> {
        let hour = self.number(1, 2)? as i8;
        let minute = self.one_of(b":")?.number(2, 2)? as i8;
        let second = self.one_of(b":")?.number(2, 2)? as i8;
        civil::Time::new(hour, minute, second.min(59), self.fraction()).ok()
    }

    fn offset(&mut self) -> Option<Offset> {
        if let Some(rest) = ["Z", " UTC", " GMT"].iter().find_map(|utc| self.0.strip_prefix(utc)) {
            self.0 = rest;
            return Some(Offset::UTC);
        }
        let mut ahead = Cursor(self.0.strip_prefix(' ').unwrap_or(self.0));
        let sign = if ahead.0.starts_with('-') { -1 } else { 1 };
        let (hours, minutes) = match ahead.one_of(b"+-")?.number(4, 4) {
            Some(both) => (both / 100, both % 100),
            None => (ahead.number(2, 2)?, ahead.one_of(b":")?.number(2, 2)?),
        };
        let offset = Offset::from_seconds(sign * (hours * 3600 + minutes * 60) as i32).ok()?;
        *self = ahead;
        Some(offset)
    }
}
