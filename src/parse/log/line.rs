//! What one line of text says of itself: its time, and in a journal its host and unit.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::{cri, journal};
use crate::{
    model::{Line, LineFormat, LineTime, without_colour},
    parse::{
        input::Settings,
        names::{offset_in, split_word},
        time::{Clock, Moment, Stamp},
    },
};

#[derive(Clone, Debug)]
pub struct TextFormat {
    pub clock: Clock,
    /// A container's line may look like a journal's, but it is still that container's.
    pub reads_journal: bool,
}

impl LineFormat for TextFormat {
    fn decode(&self, record: &[u8], number: u64) -> Line {
        match std::str::from_utf8(record) {
            Ok(text) => self.line(text, number),
            Err(_) => self.line(&String::from_utf8_lossy(record), number),
        }
    }
}

impl TextFormat {
    pub fn line(&self, record: &str, number: u64) -> Line {
        let parts = Parts::of(record);
        let moment = parts.stamp.and_then(|stamp| self.clock.resolve(stamp));
        let speaker = parts.speaker.filter(|_| self.reads_journal);
        Line {
            number,
            time: moment.map(|moment| moment.time),
            time_guessed: moment.is_some_and(|moment| moment.guessed),
            text: parts.text.to_owned(),
            host: speaker.and_then(|speaker| speaker.host).map(str::to_owned),
            unit: speaker.map(|speaker| speaker.unit.to_owned()),
            ..Line::default()
        }
    }
}

impl Settings {
    /// The time of each line that has one, as these settings would have it read.
    pub fn line_times(&self, text: &str) -> Vec<LineTime> {
        let clock = Clock::new(self);
        let time = |line| {
            let stamp = Parts::of(&without_colour(line)).stamp?;
            let Moment { time, guessed } = clock.resolve(stamp)?;
            Some(LineTime { time, is_guessed: guessed, has_year: stamp.year.is_some() })
        };
        text.lines().filter_map(time).collect()
    }
}

pub struct Parts<'a> {
    pub stamp: Option<Stamp>,
    /// The line less its envelope.
    pub text: &'a str,
    pub speaker: Option<journal::Speaker<'a>>,
}

impl<'a> Parts<'a> {
    pub fn of(record: &'a str) -> Self {
        let body = record.trim_ascii_start();
        let Some((mut stamp, rest)) = Stamp::leading(body) else {
            if let Some((stamp, speaker)) = talos_kernel(body) {
                return Self { stamp: Some(stamp), text: record, speaker: Some(speaker) };
            }
            let speaker = journal::kernel(body);
            return Self { stamp: inner_stamp(body), text: record, speaker };
        };
        let written = &body[..body.len() - rest.len()];
        let speaker = journal::speaker(written, rest);
        if let Some(text) = cri::text_after_time(rest)
            .or_else(|| after_kubectl_timestamp(written, rest).filter(|_| speaker.is_none()))
        {
            return Self { stamp: Some(stamp), text, speaker: None };
        }
        if let Some(speaker) = speaker.filter(|_| stamp.year.is_none()) {
            stamp = sharpened(stamp, speaker.message);
        }
        Self { stamp: Some(stamp), text: record, speaker }
    }
}

/// `kern:  notice: [2025-03-04T05:06:07.25Z]: message`. `talosctl dmesg` puts the node before it.
fn talos_kernel(line: &str) -> Option<(Stamp, journal::Speaker<'_>)> {
    const LONGEST_PREFIX: usize = 96;
    let bracket = memchr::memchr(b'[', &line.as_bytes()[..line.len().min(LONGEST_PREFIX)])?;
    let mut fields = line[..bracket].strip_suffix(": ")?.rsplitn(3, ": ").map(str::trim).skip(1);
    let (facility, host) = (fields.next()?, fields.next());
    let (stamp, rest) = Stamp::iso(&line[bracket + 1..])?;
    let message = rest.strip_prefix("]:")?.trim_start();
    let is_kernel_log = ["kern", "user", "daemon"].contains(&facility);
    is_kernel_log.then_some((stamp, journal::Speaker { host, unit: "kernel", message }))
}

/// What is the same in a line of the journal, whichever form it was exported or forwarded in.
#[derive(Hash)]
pub struct JournalRecord<'a> {
    /// As it is written, to the second: the short forms have no year and no zone.
    month_day_second: (i8, i8, i64),
    host: &'a str,
    unit: &'a str,
    message: &'a str,
}

impl<'a> JournalRecord<'a> {
    pub fn of(line: &'a Line) -> Option<Self> {
        let (host, unit) = (line.host.as_deref()?, line.unit.as_deref()?);
        let (stamp, message) = match Parts::of(&line.text) {
            Parts { stamp: Some(stamp), speaker: Some(speaker), .. } => (stamp, speaker.message),
            // The JSON forms keep all but the message apart.
            _ => (line.time?.into(), line.text.as_str()),
        };
        let second = stamp.time.duration_since(jiff::civil::Time::MIN).as_secs();
        Some(Self {
            month_day_second: (stamp.month, stamp.day, second),
            host: host.split('.').next()?,
            unit,
            message: message.trim(),
        })
    }
}

/// `--timestamps` always writes nine digits of a second, which programs themselves seldom do.
fn after_kubectl_timestamp<'a>(written: &str, rest: &'a str) -> Option<&'a str> {
    let bytes = written.as_bytes();
    let is_kubectl = matches!(bytes.len(), 30 | 35) && bytes[10] == b'T' && bytes[19] == b'.';
    rest.strip_prefix(' ').filter(|_| is_kubectl && !bytes[29].is_ascii_digit())
}

/// A journal's short form lacks what the message often has: a year and a zone, or a numeric month.
fn sharpened(outer: Stamp, message: &str) -> Stamp {
    let inner = Stamp::klog(message).map(|(stamp, _)| stamp).or_else(|| inner_stamp(message));
    match inner {
        Some(inner) if inner.day == outer.day && outer.month == 0 => {
            Stamp { month: inner.month, ..outer }
        }
        // The zone isn't taken: the lines around this one lack it, and must stay in order with it.
        Some(inner) if inner.month == outer.month => Stamp { year: inner.year, ..outer },
        _ => outer,
    }
}

/// A time that is not the line's first word: in a field, in brackets, or after the level.
fn inner_stamp(text: &str) -> Option<Stamp> {
    static JSON_KEYS: LazyLock<[Finder; 6]> = LazyLock::new(|| {
        ["\"ts\":", "\"time\":", "timestamp\":", "\"@t\":", "\"$date\":", "\"Timestamp\":"]
            .map(Finder::new)
    });
    let value = |text: &str| {
        let text = text.trim_start_matches([' ', '"']);
        Stamp::iso(text).map(|(stamp, _)| stamp).or_else(|| Stamp::from_epoch(text))
    };
    // glog says this before each line of a program that never parses its flags.
    if let Some(line) = text.strip_prefix("ERROR: logging before flag.Parse: ") {
        return Stamp::klog(line).map(|(stamp, _)| stamp);
    }
    if text.starts_with('{') {
        let after = |key: &Finder| text.get(key.find(text.as_bytes())? + key.needle().len()..);
        return JSON_KEYS.iter().find_map(|key| value(after(key)?));
    }
    // An access log has the client's address and name first.
    let bracket = memchr::memchr(b'[', &text.as_bytes()[..text.len().min(80)]);
    if let Some(stamp) = bracket.and_then(|at| Stamp::common_log(&text[at + 1..])) {
        return Some(stamp);
    }
    text.split_ascii_whitespace().take(3).enumerate().find_map(|(index, word)| {
        let onward = &text[offset_in(text, word)..];
        let keys = ["time=", "ts=", "t=", "timestamp="];
        match keys.iter().find_map(|key| onward.strip_prefix(key)) {
            Some(field) => value(field),
            None if index > 1 => None,
            None => {
                let follows_marker = index == 1
                    && (text.starts_with('[') || !split_word(text).0.contains(char::is_lowercase));
                let start = onward.strip_prefix('[').or(follows_marker.then_some(onward))?;
                let stamp = if index == 0 { Stamp::leading(start) } else { Stamp::iso(start) };
                stamp.map(|(stamp, _)| stamp)
            }
        }
    })
}
