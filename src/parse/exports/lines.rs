//! Exports with a record on each line: JSON lines, and the text that tools print.

use serde_json::Value;

use super::{
    fields::Object,
    output::{Output, Records, Sample},
    record::{MAX_RECORD_BYTES, Record},
    source::{Source, loki_labels},
    time,
};
use crate::{
    model::{LogBlock, without_colour},
    parse::{
        buffer::{Buffer, records},
        encoding,
        names::split_word,
        time::Stamp,
    },
};

enum Parsed {
    /// A record in JSON, which is all on its line.
    Whole(Record),
    /// A record in text. Its message may go on in the next lines.
    Open(Record),
    /// What the tool says about its query.
    Note,
    /// JSON that is no record.
    Json,
    Text,
}

#[derive(Default)]
struct Parser {
    /// Grafana and logcli leave out of each line the labels that all lines share.
    common: Source,
    /// Without Grafana's notes above them, a time and a tab are how many programs begin a line.
    has_notes: bool,
}

impl Parser {
    fn parse(&mut self, line: &str) -> Parsed {
        if line.starts_with('{') {
            return match serde_json::from_str::<Object>(line.trim_end().trim_end_matches(',')) {
                Ok(object) => Record::of_json(&object).map_or(Parsed::Json, Parsed::Whole),
                Err(_) => Parsed::Text,
            };
        }
        // logcli colours the time and the labels.
        let plain = without_colour(line);
        let dated = Stamp::iso(&plain);
        if self.take_note(dated.map_or(&*plain, |(_, rest)| rest.trim_start()), dated.is_some()) {
            return Parsed::Note;
        }
        let Some((time, rest)) = dated else {
            let whole = || fluent_bit(line).map(Parsed::Whole);
            return self.grafana(line).map(Parsed::Open).or_else(whole).unwrap_or(Parsed::Text);
        };
        if let Some(text) = rest.strip_prefix('\t').filter(|_| self.has_notes) {
            return Parsed::Open(Record::of_message(text, self.common.clone(), Some(time)));
        }
        // Java's loggers print an empty context as `{}`, but after a time without a zone.
        let labelled = rest.strip_prefix(' ').filter(|_| time.offset.is_some());
        if let Some((labels, text)) = labelled.and_then(loki_labels) {
            let source = Source::of_labels(&labels.into()).or(&self.common);
            return Parsed::Open(Record::of_message(text.trim_start(), source, Some(time)));
        }
        tagged(rest, time).unwrap_or(Parsed::Text)
    }

    fn take_note(&mut self, text: &str, is_dated: bool) -> bool {
        if let Some(labels) = text.strip_prefix("Common labels: ").filter(|it| it.starts_with('{'))
        {
            self.common = Source::of_labels(&labels.into());
            self.has_notes |= !is_dated;
            return true;
        }
        let is_grafanas = !is_dated
            && (["Total bytes processed: \"", "Line limit: "]
                .iter()
                .any(|it| text.starts_with(it))
                || text.starts_with([':', '"']) && text.ends_with('"') && text.contains(" lines "));
        self.has_notes |= is_grafanas;
        is_grafanas || text.starts_with("http") && split_word(text).0.contains("/loki/api/v1/")
    }

    /// `EPOCH<tab>TIME<tab>MESSAGE`
    fn grafana(&self, line: &str) -> Option<Record> {
        let (epoch, rest) = line.split_once('\t')?;
        let time = time::of_value(&epoch.into()).filter(|_| epoch.parse::<u64>().is_ok())?;
        let text = Stamp::iso(rest)?.1.strip_prefix('\t')?;
        Some(Record::of_message(text, self.common.clone(), Some(time)))
    }
}

/// What follows the time in Fluentd's `TIME TAG JSON`, in `aws logs tail`'s `TIME STREAM MESSAGE`,
/// and in CloudWatch's `TIME MESSAGE` on S3.
fn tagged(rest: &str, time: Stamp) -> Option<Parsed> {
    let rest = rest.strip_prefix([' ', '\t'])?;
    let (tag, text) = if rest.starts_with('{') { ("", rest) } else { split_word(rest) };
    let source = Source::of_path(tag);
    match (json_record(text, source.as_ref(), Some(time)), source) {
        (Some(record), _) => Some(Parsed::Whole(record)),
        (None, source) => Some(Parsed::Open(Record::of_message(text, source?, Some(time)))),
    }
}

/// `TAG: [EPOCH, JSON]`
fn fluent_bit(line: &str) -> Option<Record> {
    let (tag, rest) = split_word(line);
    let (epoch, json) = rest.strip_prefix('[')?.strip_suffix(']')?.split_once(", ")?;
    let source = Source::of_path(tag.strip_suffix(':')?);
    json_record(json, source.as_ref(), Stamp::from_epoch(epoch))
}

/// A tag that names a pod shows that the JSON is a collector's, even if it has only `log`.
fn json_record(json: &str, tag: Option<&Source>, time: Option<Stamp>) -> Option<Record> {
    let object: Object = serde_json::from_str(json.starts_with('{').then_some(json)?).ok()?;
    let has_line = tag.is_some() && object.get("log").is_some_and(Value::is_string);
    let record = Record::of_json(&object).or_else(|| has_line.then(|| Record::of_row(&object)))?;
    Some(Record {
        source: record.source.or(tag.unwrap_or(&Source::default())),
        time: record.time.or(time),
        bad_time: record.bad_time.filter(|_| time.is_none()),
        ..record
    })
}

/// It is if it begins with a record, or has mostly records, or is all JSON with some among it.
pub fn is_export(head: &[u8]) -> bool {
    let (mut parser, mut found, mut json, mut text) = (Parser::default(), 0, 0, 0);
    let head = &head[..head.len().min(LogBlock::TARGET_BYTES)];
    for line in records(head).filter(|line| !line.trim_ascii().is_empty()).take(Sample::SIZE) {
        let line = String::from_utf8_lossy(line);
        match parser.parse(&line) {
            Parsed::Whole(_) | Parsed::Open(_) if text == 0 => return true,
            Parsed::Whole(_) | Parsed::Open(_) => found += 1,
            Parsed::Json => json += 1,
            Parsed::Note => {}
            // A pasted session has more in it than the export.
            Parsed::Text if line.contains("kubectl ") => return false,
            Parsed::Text => text += 1,
        }
    }
    found > 0 && found >= json + text
}

pub fn read(buffer: &mut Buffer, output: &mut Output) {
    let (mut parser, mut open) = (Parser::default(), None::<(Record, u64)>);
    let close = |open: &mut Option<(Record, u64)>, output: &mut Output| {
        open.take().into_iter().for_each(|(record, number)| output.push(record, number));
    };
    while !output.stopped()
        && let Some(chunk) = buffer.take_lines(LogBlock::TARGET_BYTES)
    {
        for (line, number) in encoding::to_text(&chunk.bytes).lines().zip(chunk.first_number..) {
            let parsed = if line.trim_end() == "```" { Parsed::Note } else { parser.parse(line) };
            if let (Parsed::Json | Parsed::Text, Some((record, _))) = (&parsed, &mut open)
                && record.text.len() < MAX_RECORD_BYTES
            {
                record.text.extend(["\n", line]);
                continue;
            }
            close(&mut open, output);
            match parsed {
                Parsed::Whole(record) => output.push(record, number),
                Parsed::Open(record) => open = Some((record, number)),
                Parsed::Json | Parsed::Text => output.push_other(line, number),
                Parsed::Note => {}
            }
        }
        if output.sink.input.follow {
            close(&mut open, output);
            output.flush();
        }
    }
    close(&mut open, output);
}
