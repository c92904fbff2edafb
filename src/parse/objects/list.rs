//! A list of objects, and what is known of it as a whole.

use super::item::Item;
use crate::{
    model::{Kind, Observation, SkipCause},
    parse::sink::Sink,
};

/// The most that one object may take. The API server stores none over a few megabytes.
pub const MAX_OBJECT_BYTES: usize = 32 << 20;

/// The items of one list. YAML names their kind only after the last of them.
pub struct List {
    kind: Option<String>,
    waiting: Vec<Item>,
    waiting_bytes: usize,
    pub is_intact: bool,
}

impl List {
    /// `kind` is the list's own, if it has come yet.
    pub fn new(kind: Option<&str>, sink: &Sink) -> Self {
        let kind = item_kind(kind).or(sink.input.kind.map(String::from));
        Self { kind, waiting: Vec::new(), waiting_bytes: 0, is_intact: true }
    }

    pub fn push(&mut self, item: Item, sink: &mut Sink) {
        if let Some(kind) = item.own_kind().or_else(|| self.kind.clone()) {
            self.is_intact &= item.report(&kind, sink);
            return;
        }
        self.waiting_bytes += item.json.len();
        self.waiting.push(item);
        if self.waiting_bytes > MAX_OBJECT_BYTES {
            self.kind = self.guess_kind();
            self.report_waiting(sink);
        }
    }

    fn guess_kind(&self) -> Option<String> {
        self.waiting.iter().find_map(Item::kind_by_fields).map(Kind::name).map(str::to_owned)
    }

    fn report_waiting(&mut self, sink: &mut Sink) {
        self.waiting_bytes = 0;
        for item in std::mem::take(&mut self.waiting) {
            self.is_intact &= item.report(self.kind.as_deref().unwrap_or("object"), sink);
        }
    }

    pub fn damaged(&mut self, reason: String, sink: &mut Sink) {
        self.is_intact = false;
        sink.skipped(SkipCause::Damaged, reason);
    }

    pub fn finish(mut self, kind: Option<&str>, sink: &mut Sink) {
        self.kind = item_kind(kind).or(self.kind.take()).or_else(|| self.guess_kind());
        self.report_waiting(sink);
        let is_of_kind =
            |kind: Kind| self.kind.as_deref().is_none_or(|name| name == String::from(kind));
        if let Some(listing) =
            sink.input.complete.clone().filter(|listing| self.is_intact && is_of_kind(listing.kind))
        {
            sink.send(Observation::Listed(listing));
        }
    }
}

/// `Pod` for `PodList`.
fn item_kind(list_kind: Option<&str>) -> Option<String> {
    list_kind?.strip_suffix("List").filter(|kind| !kind.is_empty()).map(str::to_owned)
}
