//! A list of objects, and what is known of it as a whole.

use super::{
    item::{Item, Unread},
    kind::{self, SelfLink},
};
use crate::{
    model::{Kind, Observation, SkipCause, counted},
    parse::sink::Sink,
};

/// The most that one object may take. The API server stores none over a few megabytes.
pub const MAX_OBJECT_BYTES: usize = 32 << 20;

/// What a document turned out to be.
#[derive(Clone, Debug, PartialEq)]
pub enum Document {
    Object,
    List(Contents),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Contents {
    /// Set if the list itself names it, as a server's does and kubectl's `List` does not.
    pub kind: Option<Kind>,
    /// The one that the list names, or that all its items are in.
    pub namespace: Option<String>,
    /// Every item was read, and no page is missing.
    pub is_whole: bool,
}

/// What a list says of itself, before its items or after them.
#[derive(Clone, Default)]
pub struct ListHead {
    pub kind: Option<String>,
    pub api_version: Option<String>,
    pub self_link: String,
    pub has_next_page: bool,
}

impl ListHead {
    /// It comes from Kubernetes, whatever its first item looks like.
    pub fn is_certain(&self) -> bool {
        self.item_kind().is_some()
            || self.kind.as_deref() == Some("List")
            || self.kind.is_none() && self.api_version.as_deref() == Some("v1")
    }

    /// `Pod` for `PodList`.
    fn item_kind(&self) -> Option<Kind> {
        let name = self.kind.as_deref().and_then(|kind| kind.strip_suffix("List"));
        let version = self.api_version.as_deref().unwrap_or_default();
        name.and_then(|name| Kind::from_api(version, name))
            .or_else(|| SelfLink::parse(&self.self_link)?.kind())
    }
}

/// The items of one list. YAML names their kind only after the last of them.
pub struct List {
    kind: Option<Kind>,
    waiting: Vec<Item>,
    waiting_bytes: usize,
    /// The first two that differ.
    namespaces: Vec<String>,
    /// How many items are of no kind that can be told, and the line of the first.
    unknown: Option<(usize, u64)>,
    is_intact: bool,
}

impl List {
    pub fn new(head: &ListHead) -> Self {
        Self {
            kind: head.item_kind(),
            waiting: Vec::new(),
            waiting_bytes: 0,
            namespaces: Vec::new(),
            unknown: None,
            is_intact: true,
        }
    }

    pub fn push(&mut self, item: Result<Item, Unread>, number: u64, sink: &mut Sink) {
        let item = match item {
            Ok(item) => item,
            Err(Unread::Invalid(error)) => {
                return self
                    .damaged(format!("the object at line {number} is not valid {error}"), sink);
            }
            Err(Unread::Nameless) => {
                return self
                    .damaged(format!("the item at line {number} has no metadata.name"), sink);
            }
        };
        if self.namespaces.len() < 2 && !self.namespaces.iter().any(|it| it == item.namespace()) {
            self.namespaces.push(item.namespace().into());
        }
        if let Some(kind) = item.kind_given(self.kind, sink.input.kind) {
            self.is_intact &= item.report(kind, sink);
            return;
        }
        self.waiting_bytes += item.size();
        self.waiting.push(item);
        if self.waiting_bytes > MAX_OBJECT_BYTES {
            self.report_waiting(sink);
        }
    }

    fn report_waiting(&mut self, sink: &mut Sink) {
        self.waiting_bytes = 0;
        let waiting = std::mem::take(&mut self.waiting);
        let own =
            |item: &Item| item.kind_given(self.kind, None).or_else(|| kind::by_fields(item.json()));
        let kinds: Vec<_> = waiting.iter().map(own).collect();
        // A list that leaves the kind out is nearly always of one kind, so the others tell an item's.
        let mut told = kinds.iter().flatten();
        let shared = told.next().copied().filter(|first| told.all(|kind| kind == first));
        for (item, kind) in waiting.iter().zip(&kinds) {
            match kind.or(shared.filter(|_| !item.states_kind())) {
                Some(kind) => self.is_intact &= item.report(kind, sink),
                None => self.unknown.get_or_insert((0, item.number)).0 += 1,
            }
        }
    }

    pub fn damaged(&mut self, reason: String, sink: &mut Sink) {
        self.is_intact = false;
        sink.skipped(SkipCause::Damaged, reason);
    }

    pub fn finish(mut self, head: &ListHead, sink: &mut Sink) -> Document {
        self.kind = head.item_kind();
        self.report_waiting(sink);
        if let Some((count, first)) = self.unknown {
            report_unknown(count, first, sink);
        }
        if head.has_next_page {
            let reason = "its list of objects is one page of a longer one";
            sink.skipped(SkipCause::NotCollected, reason.into());
        }
        let is_whole =
            self.is_intact && self.unknown.is_none() && !head.has_next_page && !sink.stopped();
        let vouched = sink.input.complete.clone();
        if let Some(listing) =
            vouched.filter(|it| is_whole && self.kind.is_none_or(|kind| kind == it.kind))
        {
            sink.send(Observation::Listed(listing));
        }
        let named = SelfLink::parse(&head.self_link).and_then(|link| link.namespace);
        let shared = self.namespaces.pop().filter(|_| self.namespaces.is_empty());
        let namespace = named.map(str::to_owned).or(shared).filter(|it| !it.is_empty());
        Document::List(Contents { kind: self.kind, namespace, is_whole })
    }
}

pub fn report_unknown(count: usize, first_line: u64, sink: &mut Sink) {
    let objects = counted(count, "object");
    let reason = format!("the kind of {objects} can't be told, from line {first_line}");
    sink.skipped(SkipCause::UnknownKind, reason);
}
