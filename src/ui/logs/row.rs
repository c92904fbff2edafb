//! A log line made ready to draw: tidied, made safe, and matched against the signatures.

use std::{ops::Range, sync::Arc};

use ratatui::text::Span;

use crate::{
    config::Role,
    model::{self, Level, Line, Place, Severity, Time, printable},
    parse::{self, Pretty},
    signature::{Catalogue, Match, Speaker},
    ui::{Look, document::Words},
};

/// Of a longer line the pane shows this much, around the hit or the match. Its own page shows more.
const LONGEST_SHOWN: usize = 6_000;

pub struct Row {
    pub place: Place,
    pub order: Option<Time>,
    pub line: Line,
    pub highlight: Option<Highlight>,
    pub raw: Shown,
    pub tidy: Option<Shown>,
}

/// The signature that best claims a text.
#[derive(Clone, Debug, PartialEq)]
pub struct Highlight {
    pub id: Arc<str>,
    pub label: String,
    pub severity: Severity,
    pub is_cause: bool,
    pub range: Range<usize>,
}

pub struct Shown {
    pub words: Words,
    /// The bytes of the words that the signature matched.
    pub matched: Option<Range<usize>>,
}

impl Highlight {
    pub fn find(
        text: &str,
        speaker: &Speaker,
        catalogue: &Catalogue,
        favoured: Option<&str>,
    ) -> Option<Self> {
        let matches = catalogue.match_line(text, speaker).into_iter().rev();
        let best = matches.max_by_key(|it| Self::worth(it, favoured))?;
        let (id, label) = (best.signature.id.clone(), best.signature.label.clone());
        let (severity, is_cause) =
            (best.signature.severity, best.signature.role == model::Role::Cause);
        Some(Self { id, label, severity, is_cause, range: best.range })
    }

    /// Of a line's matches, the one that is worth the most is shown.
    pub(super) fn worth(found: &Match, favoured: Option<&str>) -> (bool, bool, Severity) {
        let signature = found.signature;
        (favoured == Some(&*signature.id), signature.role == model::Role::Cause, signature.severity)
    }

    /// Only a cause gets a coloured ground, so that it stands out among its symptoms.
    pub fn role(&self) -> Role {
        if self.is_cause { Role::of_match(self.severity) } else { Role::MatchInfo }
    }

    pub fn badge(&self, is_selected: bool, look: &Look) -> Span<'static> {
        let role = if is_selected { Role::of_badge } else { Role::of_severity };
        look.badge(
            role(self.severity),
            &format!("{} {}", Look::severity_shape(self.severity), self.label),
        )
    }
}

impl Row {
    /// `hit` is where the user's search matches the line.
    pub fn new(
        place: Place,
        order: Option<Time>,
        line: Line,
        hit: Option<usize>,
        speaker: &Speaker,
        catalogue: &Catalogue,
        favoured: Option<&str>,
    ) -> Self {
        let highlight = (!line.is_notice)
            .then(|| Highlight::find(&line.text, speaker, catalogue, favoured))
            .flatten();
        let raw = raw(&line, highlight.as_ref().map(|it| it.range.clone()), hit);
        let pretty = (line.text.len() <= LONGEST_SHOWN).then(|| parts(&line)).flatten();
        let tidy = pretty.and_then(|pretty| {
            let words = tidy(&pretty, line.unit.as_deref());
            let Some(highlight) = &highlight else { return Some(Shown { words, matched: None }) };
            // If tidying broke up what matched, the line is shown raw: the evidence matters more.
            let text: String = words.iter().map(|(_, text)| text.as_str()).collect();
            let again = catalogue
                .match_line(&text, speaker)
                .into_iter()
                .find(|it| it.signature.id == highlight.id)?;
            Some(Shown { words, matched: Some(again.range) })
        });
        Self { place, order, line, highlight, raw, tidy }
    }
}

/// Of a journal's plain line, only the time and the host are taken off.
fn parts(line: &Line) -> Option<Pretty> {
    parse::pretty(&line.text).or_else(|| {
        let (head, message) = line.text.split_once(": ")?;
        let is_journal = line.host.is_some() && head.contains(line.unit.as_deref()?);
        let level = Level::of(&line.text);
        is_journal.then(|| Pretty { level, message: message.into(), fields: Vec::new() })
    })
}

fn role_of(level: Option<Level>) -> Role {
    match level {
        Some(Level::Fatal | Level::Error) => Role::Error,
        Some(Level::Warning) => Role::Warning,
        Some(Level::Debug) => Role::Muted,
        Some(Level::Info) | None => Role::Text,
    }
}

fn raw(line: &Line, matched: Option<Range<usize>>, hit: Option<usize>) -> Shown {
    let text = line.text.as_str();
    let latest_start = text.len().saturating_sub(LONGEST_SHOWN);
    let focus = hit.or(matched.as_ref().map(|it| it.start));
    let start = focus.map_or(0, |at| at.saturating_sub(LONGEST_SHOWN / 2).min(latest_start));
    let (start, end) =
        (text.ceil_char_boundary(start), text.floor_char_boundary(start + LONGEST_SHOWN));
    let inside = |offset: usize| text.floor_char_boundary(offset.clamp(start, end));
    let Range { start: from, end: to } =
        matched.clone().map_or(end..end, |it| inside(it.start)..inside(it.end));
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let before = format!("{}{}", cut(start > 0), printable(&text[start..from]));
    let within = printable(&text[from..to]);
    let matched = matched.map(|_| before.len()..before.len() + within.len());
    let role = if line.is_notice { Role::Accent } else { role_of(Level::of(text)) };
    let shown = format!("{before}{within}{}{}", printable(&text[to..end]), cut(end < text.len()));
    Shown { words: vec![(role, shown)], matched }
}

fn tidy(pretty: &Pretty, unit: Option<&str>) -> Words {
    let level = pretty.level.map(|level| match level {
        Level::Debug => (Role::Muted, "DBG "),
        Level::Info => (Role::Muted, "INF "),
        Level::Warning => (Role::Warning, "WRN "),
        Level::Error => (Role::Error, "ERR "),
        Level::Fatal => (Role::Critical, "FTL "),
    });
    let mut words: Words = level.map(|(role, word)| (role, word.into())).into_iter().collect();
    words.extend(unit.map(|unit| (Role::SyntaxKeyword, format!("{unit} "))));
    words.push((Role::Text, pretty.message.clone()));
    for (name, value) in &pretty.fields {
        let is_reason = matches!(name.as_str(), "err" | "error");
        words.push((Role::Muted, format!(" {name}=")));
        words.push((if is_reason { Role::Text } else { Role::Muted }, value.clone()));
    }
    words.into_iter().map(|(role, text)| (role, printable(&text).into_owned())).collect()
}
