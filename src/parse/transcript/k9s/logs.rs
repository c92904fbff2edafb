//! k9s's log view, of one container or of several pods.

use super::{title::Title, wrapping::unwrapped};
use crate::{
    model::Run,
    parse::{
        log::{container, record::Record},
        names::{is_generated, is_label, split_word},
        time::Stamp,
        transcript::layout::{Layout, Part},
    },
};

/// A line is `[TIME] [POD] [CONTAINER] text`, less the names that the title gives.
pub fn read(
    mut lines: Vec<Record>,
    width: Option<usize>,
    title: &Title,
    layout: &mut Layout,
) -> Vec<Record> {
    let is_switches = |line: &Record| line.text.trim_start().starts_with("Autoscroll:");
    let wraps = lines.iter().any(|line| is_switches(line) && line.text.contains("Wrap:On"));
    lines.retain(|line| !is_switches(line));
    if let Some(width) = width.filter(|_| wraps) {
        lines = unwrapped(lines, width, |text| Stamp::leading(text).is_some());
    }
    let (path, named_container) = title.path.split_once(':').unwrap_or((&title.path, ""));
    let (namespace, subject) = path.split_once('/').unwrap_or(("", path));
    let run = if title.is_previous_log() { Run::Previous } else { Run::Current };
    // The top line may be the rest of one that has scrolled away.
    let mostly = |fits: &dyn Fn(&str) -> bool| {
        lines.iter().filter(|line| fits(split_time(&line.text).1)).count() * 2 > lines.len()
    };
    let names_pods = mostly(&|text| is_generated(split_word(text).0));
    let names_containers = named_container.is_empty()
        && mostly(&|text| {
            is_label(split_word(if names_pods { split_word(text).1 } else { text }).0)
        });
    lines.retain_mut(|line| {
        let (time, mut text) = split_time(&line.text);
        let mut take_name = |is_there: bool, fits: fn(&str) -> bool| {
            let (name, rest) = text.split_once(' ').unwrap_or((text, ""));
            (is_there && fits(name)).then(|| text = rest).map(|()| name)
        };
        let pod = take_name(names_pods, is_generated);
        let name = take_name(names_containers, is_label).unwrap_or(named_container);
        if is_from_k9s(split_time(&line.text).1) || is_from_k9s(text) {
            return false;
        }
        if let Some(pod) = pod.or((!names_pods).then_some(subject)) {
            layout.parts.insert(line.number, Part::Log(container(namespace, pod, name, run)));
        }
        line.text = time.map_or_else(|| text.to_owned(), |time| format!("{time} {text}"));
        true
    });
    lines
}

/// The time is padded to the width of its longest form.
fn split_time(line: &str) -> (Option<&str>, &str) {
    match split_word(line) {
        (time, rest) if time.len() >= 20 && Stamp::iso(time).is_some() => (Some(time), rest),
        _ => (None, line),
    }
}

fn is_from_k9s(text: &str) -> bool {
    let lower = text.to_ascii_lowercase();
    lower == "waiting for logs..."
        || ["stream closed: eof for ", "stream closed eof for "]
            .iter()
            .any(|it| lower.starts_with(it))
}
