//! Finds the tables, describe text, events and manifests among one command's output.

use std::collections::BTreeSet;

use super::{command::Command, manifest, sightings::Sightings};
use crate::{
    model::{Kind, Line, Listing, ObjectRef, Observation, SkipCause, Skipped},
    parse::{
        describe, dump,
        log::record::is_fence,
        objects::{self, Document, Embedded},
        sink::Sink,
        table::{self, Header},
        time::Clock,
    },
};

/// Describe text that is cut by the end of a batch is read again with the next, up to this length.
const MAX_CARRIED_LINES: usize = 5000;

/// One command and the state of reading its output, which may arrive in several batches.
#[derive(Default)]
pub struct Output {
    pub command: Command,
    header: Option<Header>,
    /// Whose events follow.
    described: Option<ObjectRef>,
    /// The kinds whose tables or lists have been seen.
    tabled: Vec<Kind>,
    /// The pods in its tables.
    pods: BTreeSet<ObjectRef>,
    /// A line that is no row has followed a table's header.
    is_interrupted: bool,
    has_gap: bool,
    /// The rows so far have an API server, and stop before the pods that sort after it in every cluster.
    stops_early: bool,
    carried: Vec<Line>,
    /// The last line was a command or a part of what one printed, so the next may well be too.
    is_open: bool,
    lists: dump::Lists,
    dumped: Vec<Listing>,
}

pub struct Context<'a, 'b> {
    pub clock: &'a Clock,
    pub seen: &'a mut Sightings,
    pub sink: &'a mut Sink<'b>,
    /// Set once a row's age has been counted back from the clock's reference.
    pub has_ages: &'a mut bool,
    /// The numbers of the lines that belong to manifests or to described specs, and so to no log.
    pub manifest_lines: &'a mut BTreeSet<u64>,
}

impl Output {
    pub fn new(command: Command) -> Self {
        Self { described: command.described(), command, is_open: true, ..Self::default() }
    }

    /// Nothing read so far gives a meaning to the lines that come next.
    pub fn is_idle(&self) -> bool {
        self.command.verb().is_none() && self.header.is_none() && self.carried.is_empty()
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Takes in a document that the command printed.
    pub fn note(&mut self, document: Document) {
        if matches!(&document, Document::List(list) if list.is_whole) {
            self.tabled.extend(self.command.kinds());
        }
        self.dumped.extend(self.lists.note(document));
    }

    pub fn read(&mut self, lines: &[&Line], context: &mut Context) {
        if self.command.has_heredoc {
            return;
        }
        let carried = std::mem::take(&mut self.carried);
        let lines: Vec<&Line> = carried.iter().chain(lines.iter().copied()).collect();
        let texts: Vec<&str> = lines.iter().map(|line| unquoted(&line.text)).collect();
        let mut index = 0;
        while index < lines.len() {
            let (lines, texts) = (&lines[index..], &texts[index..]);
            let count = self
                .manifest(lines, texts, context)
                .or_else(|| self.description(lines, texts, index == 0, context))
                .or_else(|| self.events(lines, texts, context));
            self.is_open |= count.is_some();
            index += count.unwrap_or_else(|| {
                if let Some(name) = deleted_pod(texts[0]) {
                    let pod = ObjectRef::pod(self.namespace(context.sink), name);
                    context.seen.note_deleted(&pod, lines[0].number);
                }
                self.table_line(texts[0], context);
                1
            });
        }
    }

    fn namespace<'a>(&'a self, sink: &'a Sink) -> &'a str {
        self.command.namespace.as_ref().or(sink.input.namespace.as_ref()).map_or("", String::as_str)
    }

    fn kind(&self, sink: &Sink) -> Option<Kind> {
        match self.command.kinds()[..] {
            [kind] => Some(kind),
            _ => sink.input.kind.filter(|_| self.command.program.is_empty()),
        }
    }

    fn manifest(
        &mut self,
        lines: &[&Line],
        texts: &[&str],
        context: &mut Context,
    ) -> Option<usize> {
        let Embedded { line_count, document, found } =
            objects::embedded(texts, lines[0].number, context.sink.input)?;
        let (mut has_objects, mut is_schema, mut is_all_read) = (false, false, true);
        for observation in found {
            has_objects |=
                matches!(observation, Observation::Object { .. } | Observation::Event(_));
            match observation {
                Observation::Object { object, .. } => context.seen.add((*object).clone()),
                Observation::Event(_) => context.sink.send(observation),
                Observation::Skipped(skipped) => {
                    is_all_read = false;
                    is_schema |= skipped.cause == SkipCause::Irrelevant;
                    // People paste only the part that matters, and what it says is still matched.
                    let cause =
                        if skipped.is_gap() { SkipCause::ReadAsText } else { skipped.cause };
                    context.sink.send(Observation::Skipped(Skipped { cause, ..skipped }));
                }
                // The lines themselves are in the text's own stream.
                _ => {}
            }
        }
        let is_read = is_schema
            || is_all_read && (has_objects || matches!(document, Some(Document::List(_))));
        let declared = manifest::declared_lines(&texts[..line_count]);
        let left_out =
            lines.iter().zip(declared).filter(|(_, is_declared)| is_read || *is_declared);
        context.manifest_lines.extend(left_out.map(|(line, _)| line.number));
        document.into_iter().for_each(|document| self.note(document));
        Some(line_count)
    }

    fn description(
        &mut self,
        lines: &[&Line],
        texts: &[&str],
        is_first: bool,
        context: &mut Context,
    ) -> Option<usize> {
        let named = self.command.described().filter(|_| is_first);
        let count = describe::length(texts, named.is_some())?;
        let hints = describe::Hints {
            kind: self.kind(context.sink),
            is_unknown_kind: self.command.asks_for_unknown_kind(),
            named: named.as_ref(),
            namespace: self.namespace(context.sink),
            is_unschedulable: texts[count..]
                .iter()
                .take(40)
                .take_while(|text| !text.starts_with("Name:"))
                .any(|text| text.contains("FailedScheduling")),
        };
        let description = describe::read(&texts[..count], &hints, context.clock);
        let declared = describe::declared_lines(&texts[..count]);
        context.manifest_lines.extend(declared.into_iter().map(|at| lines[at].number));
        self.described = description.id;
        self.header = None;
        description.objects.into_iter().for_each(|object| context.seen.add(object));
        if count == texts.len() && count < MAX_CARRIED_LINES {
            self.carried = lines.iter().map(|&line| line.clone()).collect();
        }
        Some(count)
    }

    fn events(&mut self, lines: &[&Line], texts: &[&str], context: &mut Context) -> Option<usize> {
        let (mut events, mut count) = (Vec::new(), 0);
        for (line, text) in lines.iter().zip(texts) {
            match table::event(text, self.namespace(context.sink), context.clock) {
                Some(event) => events.push((event, line)),
                None if !events.is_empty() && text.trim().is_empty() => {}
                None => break,
            }
            count += 1;
        }
        let about = self
            .described
            .clone()
            .or_else(|| events.iter().find_map(|(event, _)| table::object_in_message(event)));
        for (mut event, line) in events {
            if event.about_text.is_empty()
                && let Some(about) = &about
            {
                event.about_text = about.kind_and_name();
                event.namespace.clone_from(&about.namespace);
                event.about = Some(about.clone());
            }
            event.key = format!("{}:{}", context.sink.input.name, line.number);
            let dated =
                Line { time: event.last, time_guessed: event.last.is_some(), ..(*line).clone() };
            event.cited = Some(context.sink.cite(&dated));
            *context.has_ages |= event.last.is_some();
            context.seen.add_event(event);
        }
        (count > 0).then_some(count)
    }

    fn table_line(&mut self, text: &str, context: &mut Context) {
        let is_known = !self.command.asks_for_unknown_kind() && self.command.verb() != Some("top");
        let kind = || self.kind(context.sink);
        if let Some(header) = Header::parse(text) {
            let header =
                if is_known { header.of_kind(kind()) } else { Some(header.of_stated_kinds()) };
            self.tabled.extend(header.as_ref().and_then(Header::kind));
            (self.header, self.is_interrupted, self.is_open) = (header, false, true);
            return;
        }
        if text.starts_with("No resources found") {
            self.tabled.extend(self.command.kinds().into_iter().chain(context.sink.input.kind));
            return;
        }
        if text.trim().is_empty() || is_fence(text) {
            return;
        }
        let namespace = self.namespace(context.sink);
        let under_header =
            self.header.as_ref().and_then(|header| header.row(text, namespace, context.clock));
        let object = under_header.or_else(|| {
            table::row_without_header(text, kind(), namespace, context.clock).filter(|_| is_known)
        });
        self.is_open = object.is_some();
        match object {
            Some(object) => {
                self.has_gap |= self.is_interrupted;
                if object.id.kind == Kind::Pod {
                    self.note_place(&object.id);
                    self.pods.insert(object.id.clone());
                }
                if !table::is_placeholder(&object) {
                    *context.has_ages = true;
                    context.seen.add(object);
                }
            }
            None => {
                self.is_interrupted = self.header.is_some();
                self.has_gap |= self.is_interrupted && may_hide_rows(text);
            }
        }
    }

    /// kubectl sorts by namespace and name, so a table that was cut shows it by where it ends.
    fn note_place(&mut self, pod: &ObjectRef) {
        if pod.namespace != "kube-system" {
            self.stops_early = false;
        } else if pod.name.starts_with("kube-apiserver-") {
            self.stops_early = true;
        } else if pod.name.as_str() >= "kube-proxy" {
            self.stops_early = false;
        }
    }

    /// The complete lists that the output proves, once it has ended.
    pub fn listings(&self, sink: &Sink) -> Vec<Listing> {
        [self.dumped.clone(), self.asked_listings(sink)].concat()
    }

    /// All the pods that its namespaces had, if it has ended and shows that.
    pub fn all_pods(&self) -> Option<&BTreeSet<ObjectRef>> {
        (self.command.lists_all() && !self.has_gap && !self.stops_early).then_some(&self.pods)
    }

    fn asked_listings(&self, sink: &Sink) -> Vec<Listing> {
        let is_whole = |kind: &Kind| {
            let is_cut = self.has_gap || *kind == Kind::Pod && self.stops_early;
            !is_cut && self.tabled.contains(kind)
        };
        if self.command.program.is_empty() {
            let vouched = sink.input.complete.iter();
            return vouched
                .filter(|listing| is_whole(&listing.kind) && !self.is_interrupted)
                .cloned()
                .collect();
        }
        let Command { namespace, all_namespaces, .. } = &self.command;
        let listing = |kind: Kind| {
            let is_everywhere = *all_namespaces || !kind.is_namespaced();
            let namespace = namespace.clone().filter(|_| !is_everywhere);
            // Without -n, nothing says which namespace was listed.
            (is_everywhere || namespace.is_some()).then_some(Listing { kind, namespace })
        };
        let kinds = self.command.kinds().into_iter().filter(is_whole);
        kinds.filter(|_| self.command.lists_all()).filter_map(listing).collect()
    }
}

/// `pod "web-0" deleted`
fn deleted_pod(text: &str) -> Option<&str> {
    let (name, rest) = text.trim_start().strip_prefix("pod \"")?.split_once("\" ")?;
    rest.trim_start_matches("force ").starts_with("deleted").then_some(name)
}

/// An ellipsis, a pager's prompt, or a row that could not be read.
fn may_hide_rows(text: &str) -> bool {
    let lower = text.to_lowercase();
    ["..", "…", "snip", "omitted", "truncated", "--more--", "省略", "   "]
        .iter()
        .any(|mark| lower.contains(mark))
        || text.split_whitespace().any(crate::parse::time::is_age)
}

/// The line less a Markdown quotation mark.
fn unquoted(text: &str) -> &str {
    text.strip_prefix("> ")
        .or(text.strip_prefix('>').filter(|rest| rest.is_empty()))
        .unwrap_or(text)
}
