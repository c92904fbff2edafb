//! k9s's tables, which differ from kubectl's in their columns, their marks and how they are cut.

use unicode_width::UnicodeWidthStr;

use super::title::Title;
use crate::{
    model::{Kind, SkipCause, counted},
    parse::{
        log::record::Record,
        names::{is_label, is_name, offset_in},
        sink::Sink,
        table,
        time::is_age,
    },
};

/// The sort order after a title, and a change since the last refresh after a value.
const MARKS: [char; 3] = ['↑', '↓', 'Δ'];
/// In the PF column, without and with a port-forward.
const FORWARD_MARKS: [&str; 2] = ["●", "Ⓕ"];
/// Titles that k9s has and kubectl spells otherwise, or that k9s cuts from the left.
const RENAMED: &[(&str, &str)] =
    &[("ROLE", "ROLES"), ("LAST_SCHEDULE", "LAST SCHEDULE"), ("RS", "RESTARTS")];
/// The columns that kubectl's tables have too.
const SHARED: &[&str] = &[
    "NAMESPACE",
    "NAME",
    "READY",
    "STATUS",
    "RESTARTS",
    "ROLES",
    "VERSION",
    "TYPE",
    "CLUSTER-IP",
    "EXTERNAL-IP",
    "INTERNAL-IP",
    "PORTS",
    "DESIRED",
    "CURRENT",
    "UP-TO-DATE",
    "AVAILABLE",
    "COMPLETIONS",
    "SCHEDULE",
    "SUSPEND",
    "ENDPOINTS",
    "VOLUME",
    "CAPACITY",
    "ACCESS MODES",
    "CLAIM",
    "STORAGECLASS",
    "PROVISIONER",
    "CLASS",
    "HOSTS",
    "ADDRESS",
    "DATA",
    "IP",
    "NODE",
];

/// A row's cells under their titles.
struct Cells(Vec<(String, String)>);

impl Cells {
    fn get(&self, title: &str) -> Option<&str> {
        self.0.iter().find(|(known, _)| known == title).map(|(_, cell)| cell.as_str())
    }
}

fn words(line: &str) -> impl Iterator<Item = &str> {
    line.split([' ', '\t', '│', '║']).filter(|word| !word.is_empty())
}

pub fn is_header(line: &str) -> bool {
    let is_title = |word: &str| matches!(word.trim_end_matches(MARKS), "NAME" | "REASON");
    (line.contains(['↑', '↓']) || line.contains(" PF "))
        && !line.contains(char::is_lowercase)
        && words(line).any(is_title)
}

/// A pod's row is known without its header, by the mark before READY.
pub fn is_pod(line: &str) -> bool {
    FORWARD_MARKS.iter().any(|mark| line.contains(mark)) && pod_by_shape(line).is_some()
}

/// With no frame, a table goes on for as long as its lines begin with a name or an age.
pub fn could_be_row(line: &str) -> bool {
    words(line).next().is_some_and(is_name)
        && words(line).any(|it| is_age(it) || FORWARD_MARKS.contains(&it))
}

fn pod_by_shape(line: &str) -> Option<Cells> {
    let words: Vec<_> = words(line).map(|word| word.trim_end_matches(MARKS)).collect();
    let mark = words.iter().position(|word| FORWARD_MARKS.contains(word))?;
    let (namespace, name) = match words[..mark] {
        [name] => (None, name),
        [namespace, name] if is_label(namespace) => (Some(namespace), name),
        _ => return None,
    };
    let [ready, one, other, ref rest @ ..] = words[mark + 1..] else { return None };
    // Old releases put the restarts before the status.
    let (status, restarts) = if one.parse::<u32>().is_ok() { (other, one) } else { (one, other) };
    (is_name(name) && ready.contains('/') && restarts.parse::<u32>().is_ok()).then_some(())?;
    let cells = [
        ("NAMESPACE", namespace),
        ("NAME", Some(name)),
        ("READY", Some(ready)),
        ("STATUS", Some(status)),
        ("RESTARTS", Some(restarts)),
        ("AGE", rest.last().copied()),
    ];
    Some(Cells(
        cells.into_iter().filter_map(|(title, cell)| Some((title.into(), cell?.into()))).collect(),
    ))
}

/// Each title, and the column where it begins.
fn titles(header: &str) -> Vec<(String, usize)> {
    let mut titles: Vec<(String, usize)> = Vec::new();
    for word in words(header) {
        let (start, word) =
            (header[..offset_in(header, word)].width(), word.trim_end_matches(MARKS));
        let is_second_word = |first: &str| {
            ["LAST", "FIRST"].contains(&first) || table::is_two_word_title(first, word)
        };
        match titles.last_mut().filter(|(first, _)| is_second_word(first)) {
            Some((first, _)) => first.extend([" ", word]),
            None => titles.push((word.into(), start)),
        }
    }
    for (title, _) in &mut titles {
        if let Some((_, renamed)) = RENAMED.iter().find(|(own, _)| own == title) {
            *title = (*renamed).into();
        }
    }
    // The screen's edge cuts a right-aligned title from the left.
    if let Some((last, _)) =
        titles.last_mut().filter(|(it, _)| it.len() > 1 && "RESTARTS".ends_with(it.as_str()))
    {
        *last = "RESTARTS".into();
    }
    titles
}

/// Whichever side a cell is aligned to, it ends after its title begins, and before the next does.
fn split(line: &str, titles: &[(String, usize)], is_aligned: bool, width: Option<usize>) -> Cells {
    let mut cells: Vec<_> =
        titles.iter().map(|(title, _)| (title.clone(), String::new())).collect();
    let (mut end, mut offset, mut last) = (0, 0, 0);
    for (index, word) in words(line).enumerate() {
        let after = offset_in(line, word) + word.len();
        (end, offset) = (end + line[offset..after].width(), after);
        let by_place = || titles.partition_point(|(_, start)| *start < end).saturating_sub(1);
        last = if is_aligned { by_place() } else { index.min(titles.len().saturating_sub(1)) };
        if let Some((_, cell)) = cells.get_mut(last) {
            cell.extend([if cell.is_empty() { "" } else { " " }, word.trim_end_matches(MARKS)]);
        }
    }
    let at_edge = (is_aligned && Some(end) == width).then_some(last);
    for (index, (title, cell)) in cells.iter_mut().enumerate() {
        // Half a name would be another name. Numbers stand at the right anyway.
        let may_be_cut = at_edge == Some(index) && cell.parse::<u32>().is_err() && !is_age(cell);
        if (may_be_cut || cell.ends_with('…')) && title != "MESSAGE" {
            cell.clear();
        }
    }
    Cells(cells)
}

/// The same lines as `kubectl get` would print them. A header has the number of the row under it.
pub fn as_kubectl(
    mut lines: Vec<Record>,
    width: Option<usize>,
    title: Option<&Title>,
    sink: &mut Sink,
) -> Vec<Record> {
    let has_header = lines.first().is_some_and(|line| !line.text.contains(char::is_lowercase));
    let header = has_header.then(|| lines.remove(0));
    let titles = header.as_ref().map(|header| titles(&header.text)).unwrap_or_default();
    let is_aligned = header.as_ref().is_some_and(|header| header.text.trim().contains("  "));
    let has = |wanted: &str| titles.iter().any(|(title, _)| title == wanted);
    let kind = title.map(Title::kind);
    if kind == Some(None) {
        return header.into_iter().chain(lines).collect();
    }
    let is_events = has("REASON") && has("OBJECT");
    if is_events && !has("MESSAGE") {
        let reason = "the k9s screen cuts off the messages of its events";
        sink.skipped(SkipCause::NotCollected, reason.into());
    }
    let (mut printed, mut last_header, mut unread) = (Vec::new(), String::new(), Vec::new());
    for line in lines {
        let cells = match header {
            Some(_) => Some(split(&line.text, &titles, is_aligned, width)),
            None => pod_by_shape(&line.text),
        };
        let table = cells.and_then(|cells| match is_events {
            true => Some((String::new(), event(&cells, &line.text, is_aligned))),
            false => row(&cells, kind.flatten()),
        });
        let Some((header, text)) = table else {
            unread.push(line.number);
            printed.push(line);
            continue;
        };
        if header != last_header {
            printed.push(Record { number: line.number, text: header.clone() });
            last_header = header;
        }
        printed.push(Record { text, ..line });
    }
    if let Some(first) = unread.first() {
        let rows = counted(unread.len(), "row");
        let reason =
            format!("the k9s screen cuts off the name or status of {rows}, from line {first}");
        sink.skipped(SkipCause::ReadAsText, reason);
    }
    printed
}

fn event(cells: &Cells, line: &str, is_aligned: bool) -> String {
    if !is_aligned {
        return line.into();
    }
    let cell = |title| cells.get(title).filter(|cell| !cell.is_empty());
    let series = cell("COUNT").filter(|count| *count != "1").zip(cell("FIRST SEEN"));
    let series = series.map(|(count, first)| format!("(x{count} over {first})"));
    let [before, after] =
        [&["NAMESPACE", "LAST SEEN"][..], &["TYPE", "REASON", "OBJECT", "MESSAGE"]]
            .map(|titles| titles.iter().filter_map(|title| cell(title)).collect::<Vec<_>>());
    [before, series.as_deref().into_iter().collect(), after].concat().join("   ")
}

/// A header and a row under it. `None` if too much of the row is off the screen.
fn row(cells: &Cells, kind: Option<Kind>) -> Option<(String, String)> {
    let has = |title| cells.get(title).is_some();
    let is_pod = kind == Some(Kind::Pod) || has("PF");
    let needed: &[&str] = if is_pod { &["NAME", "READY", "STATUS"] } else { &["NAME"] };
    needed.iter().all(|title| cells.get(title).is_some_and(|it| !it.is_empty())).then_some(())?;
    let mut columns: Vec<(&str, String)> = Vec::new();
    for (title, cell) in cells.0.iter().filter(|(title, _)| SHARED.contains(&title.as_str())) {
        columns.push(match title.as_str() {
            "PORTS" if has("CLUSTER-IP") => ("PORT(S)", service_ports(cell)),
            // A favourite has a plus. `all` is k9s's own row, and no namespace.
            "NAME" if kind == Some(Kind::Namespace) => {
                let name = cell.trim_end_matches(['+', '(', '*', ')']);
                (title, if name == "all" { "(all)" } else { name }.into())
            }
            // Further ports follow an address, each after a comma.
            "ENDPOINTS" if !cell.is_empty() => {
                let is_address = |item: &&str| item.parse::<u16>().is_err();
                (title, cell.split([',', ' ']).filter(is_address).collect::<Vec<_>>().join(","))
            }
            title => (title, if cell == "n/a" { "<none>" } else { cell }.into()),
        });
    }
    if is_pod && !has("RESTARTS") {
        columns.push(("RESTARTS", "0".into()));
    }
    if let Some(ago) = cells.get("LAST RESTART").filter(|it| is_age(it) && !it.starts_with('<'))
        && let Some((_, restarts)) = columns.iter_mut().find(|(title, _)| *title == "RESTARTS")
    {
        *restarts = format!("{restarts} ({ago} ago)");
    }
    // This title is what tells a DaemonSet's table from a Deployment's.
    if has("DESIRED") && has("UP-TO-DATE") {
        columns.push(("NODE SELECTOR", "<none>".into()));
    }
    columns.push(("AGE", cells.get("AGE").filter(|it| is_age(it)).unwrap_or("<unknown>").into()));
    let (mut header, mut row) = (String::new(), String::new());
    for (title, cell) in &columns {
        // Steps of 16 let most rows share one header.
        let width = (title.len().max(cell.len()) + 3).next_multiple_of(16);
        header += &format!("{title:width$}");
        row += &format!("{cell:width$}");
    }
    Some((header.trim_end().into(), row.trim_end().into()))
}

/// `80:30080/TCP,53/UDP` for `http:80►30080 53►0╱UDP`.
fn service_ports(cell: &str) -> String {
    let port = |text: &str| {
        let (numbers, protocol) = text.split_once('╱').unwrap_or((text, "TCP"));
        Some(match numbers.rsplit(':').next()?.split_once('►')? {
            (port, "0") => format!("{port}/{protocol}"),
            (port, node_port) => format!("{port}:{node_port}/{protocol}"),
        })
    };
    cell.split(' ').filter_map(port).collect::<Vec<_>>().join(",")
}
