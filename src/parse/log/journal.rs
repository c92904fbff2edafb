//! journalctl's short, ISO and JSON forms, syslog files and dmesg.

use serde::Deserialize;

use crate::{
    model::{Level, Line, Time},
    parse::{names::split_word, time::Stamp},
};

#[derive(Clone, Copy)]
pub struct Speaker<'a> {
    pub host: Option<&'a str>,
    pub unit: &'a str,
    pub message: &'a str,
}

/// Reads `host unit[pid]: message` after the time. The host or the pid may be missing.
pub fn speaker<'a>(time: &str, rest: &'a str) -> Option<Speaker<'a>> {
    // Programs write such times too, so after one only a pid shows that this is a journal.
    let needs_pid = time.ends_with('Z') || time.as_bytes().get(10) == Some(&b' ');
    let (first, rest) = split_word(rest.strip_prefix([' ', '\t'])?);
    if let Some(unit) = unit(first, true) {
        return Some(Speaker { host: None, unit, message: rest });
    }
    let (second, message) = split_word(rest);
    let unit = unit(second, needs_pid)?;
    let is_host = first.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte))
        && Level::from_word(first).is_none();
    let is_klog = time.as_bytes().get(1).is_some_and(u8::is_ascii_digit)
        && time.starts_with(['I', 'W', 'E', 'F']);
    (is_host && !is_klog).then_some(Speaker { host: Some(first), unit, message })
}

fn unit(tag: &str, needs_pid: bool) -> Option<&str> {
    let tag = tag.strip_suffix(':')?;
    let name = match tag.strip_suffix(']').and_then(|tag| tag.rsplit_once('[')) {
        Some((name, pid)) => pid.parse::<u32>().ok().map(|_| name)?,
        None if needs_pid && tag != "kernel" => return None,
        None => tag,
    };
    let name = name.rsplit('/').next()?.trim_matches(['(', ')']);
    name.starts_with(|c: char| c.is_ascii_alphanumeric()).then_some(name)
}

/// dmesg: `[  12.345678] message`, or with `-T` `[Tue Mar  4 05:06:07 2025] message`.
pub fn kernel(line: &str) -> Option<Speaker<'_>> {
    let line = match line.as_bytes() {
        [b'<', b'0'..=b'7', b'>', ..] => &line[3..],
        _ => line,
    };
    let (time, message) = line.strip_prefix('[')?.split_once(']')?;
    let is_uptime = time.trim_start().split_once('.').is_some_and(|(seconds, micros)| {
        seconds.parse::<u32>().is_ok() && micros.len() == 6 && micros.parse::<u32>().is_ok()
    });
    if is_uptime {
        // The journal's monotonic form goes on with a host and a unit.
        let of_journal = speaker("Z", message).filter(|speaker| speaker.host.is_some());
        return of_journal.or(Some(Speaker { host: None, unit: "kernel", message }));
    }
    let is_date = time.starts_with(char::is_alphabetic)
        && !time.contains('.')
        && !message.starts_with(" [")
        && Stamp::leading(time).is_some_and(|(stamp, _)| stamp.year.is_some());
    is_date.then_some(Speaker { host: None, unit: "kernel", message })
}

/// The journal writes a field that isn't text as bytes, and a repeated one as a list.
#[derive(Deserialize)]
#[serde(untagged)]
enum Field {
    Text(String),
    Bytes(Vec<u8>),
    Several(Vec<Option<Field>>),
}

impl Field {
    fn text(self) -> String {
        match self {
            Field::Text(text) => text,
            Field::Bytes(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
            Field::Several(fields) => {
                fields.into_iter().flatten().map(Field::text).collect::<Vec<_>>().join(" ")
            }
        }
    }
}

#[derive(Deserialize)]
struct Entry {
    #[serde(rename = "__REALTIME_TIMESTAMP")]
    microseconds: String,
    #[serde(rename = "MESSAGE")]
    message: Option<Field>,
    #[serde(rename = "_HOSTNAME")]
    host: Option<Field>,
    #[serde(rename = "SYSLOG_IDENTIFIER")]
    identifier: Option<Field>,
    #[serde(rename = "_COMM")]
    command: Option<Field>,
    #[serde(rename = "PRIORITY")]
    priority: Option<Field>,
}

/// An entry of `journalctl -o json` or `-o json-pretty`.
pub fn json_entry(record: &[u8], number: u64) -> Option<Line> {
    memchr::memmem::find(record, b"\"__REALTIME_TIMESTAMP\"")?;
    let entry: Entry = serde_json::from_slice(record).ok()?;
    let level = entry.priority.and_then(|priority| Level::from_priority(&priority.text()));
    let left_out = || "(journalctl left this message out; --all includes it)".to_owned();
    Some(Line {
        number,
        time: entry
            .microseconds
            .parse()
            .ok()
            .and_then(|micros| Time::from_microsecond(micros).ok()),
        is_notice: entry.message.is_none(),
        text: entry.message.map_or_else(left_out, Field::text),
        host: entry.host.map(Field::text),
        unit: entry.identifier.or(entry.command).map(Field::text),
        level,
        ..Line::default()
    })
}
