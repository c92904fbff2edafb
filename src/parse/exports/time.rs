//! The times that log stores write.

use jiff::civil::DateTime;
use serde_json::Value;

use crate::parse::time::Stamp;

pub fn of_value(value: &Value) -> Option<Stamp> {
    match value {
        Value::Number(number) => Stamp::from_epoch(&number.to_string()),
        Value::String(text) => of_text(text.trim().trim_matches('"')),
        _ => None,
    }
}

fn of_text(text: &str) -> Option<Stamp> {
    if text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return Stamp::from_epoch(text);
    }
    // What follows could change the time, as `PM` or the name of a zone does.
    let whole = Stamp::leading(text).filter(|(_, rest)| matches!(*rest, "" | " UTC"));
    whole.map(|(stamp, _)| stamp).or_else(|| kibana(text))
}

/// `Mar 4, 2025 @ 05:06:07.250`, and before Kibana 7 `March 4th 2025, 05:06:07.250`
fn kibana(text: &str) -> Option<Stamp> {
    let formats = ["st", "nd", "rd", "th"].map(|suffix| format!("%B %d{suffix} %Y, %H:%M:%S%.f"));
    let written = DateTime::strptime("%b %d, %Y @ %H:%M:%S%.f", text)
        .ok()
        .or_else(|| formats.iter().find_map(|format| DateTime::strptime(format, text).ok()))?;
    Some(Stamp {
        year: Some(written.year()),
        month: written.month(),
        day: written.day(),
        time: written.time(),
        offset: None,
    })
}
