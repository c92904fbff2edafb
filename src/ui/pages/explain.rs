//! What a finding means, what shows it, and how to confirm and fix it.

use std::sync::Arc;

use super::Page;
use crate::{
    config::{Action, Role},
    fix,
    model::{Evidence, Finding, Severity, counted},
    ui::{Host, clock, document::Document, panes, syntax::Language},
};

const OBJECTS_LISTED: usize = 12;
const LONGEST_EVIDENCE: usize = 2_000;

/// It keeps up with the finding, and stays as it last was if the finding goes.
pub fn explain(finding: &Finding) -> Page {
    let (mut latest, mut seen) = (finding.clone(), None::<Arc<[Finding]>>);
    let refresh = move |host: &Host| {
        let findings = &host.view.findings;
        if seen.replace(findings.clone()).is_some_and(|seen| Arc::ptr_eq(&seen, findings)) {
            return None;
        }
        if let Some(fresh) = findings.iter().find(|it| it.key == latest.key) {
            latest = fresh.clone();
        }
        Some(in_full(&latest, host))
    };
    Page::live(&finding.id, refresh).about(finding)
}

/// For the side of the findings pane.
pub fn preview(finding: &Finding, all: &[Finding]) -> Document {
    let mut document = Document::default();
    document.prose(&finding.explanation);
    if let Some(check) = finding.checks.first() {
        document.gap().hanging(
            vec![(Role::Muted, "Confirm  ".into()), (Role::SyntaxKeyword, check.text.clone())],
            9,
        );
    }
    let symptoms =
        all.iter().filter(|other| other.explained_by.iter().any(|link| link.key == finding.key));
    for (index, symptom) in symptoms.take(OBJECTS_LISTED).enumerate() {
        let name = if index == 0 { "Explains " } else { "         " };
        document.hanging(vec![(Role::Muted, name.into()), (Role::Text, symptom.title.clone())], 9);
    }
    document
}

pub fn evidence(finding: &Finding) -> Document {
    let mut document = Document::default();
    let mut source = None;
    for item in &finding.evidence {
        let origin = (&item.source, &item.event_namespace);
        if source.replace(origin) != Some(origin) {
            let guess = if item.time_guessed { " (guessed)" } else { "" };
            let line = item.line.map(|number| format!(", line {number}")).unwrap_or_default();
            let time = item
                .time
                .map(|time| format!(", {}{guess}", clock::time_of_day(time)))
                .unwrap_or_default();
            document
                .text(Role::Muted, &format!("{}{line}{}{time}", item.source, item.origin_note()));
        }
        quote(&mut document, item, finding.severity);
    }
    document
}

fn quote(document: &mut Document, item: &Evidence, severity: Severity) {
    let text = item.text.as_str();
    let matched =
        item.matched.clone().filter(|range| text.get(range.clone()).is_some()).unwrap_or(0..0);
    let start = text.ceil_char_boundary(matched.start.saturating_sub(LONGEST_EVIDENCE / 2));
    let end = text.floor_char_boundary(matched.end + LONGEST_EVIDENCE);
    let cut = |is_cut| if is_cut { "…" } else { "" };
    let mut words = vec![
        (Role::Text, format!("{}{}", cut(start > 0), &text[start..matched.start])),
        (Role::of_match(severity), text[matched.clone()].to_owned()),
        (Role::Text, format!("{}{}", &text[matched.end..end], cut(end < text.len()))),
    ];
    words.retain(|(_, text)| !text.is_empty());
    document.quote(Role::of_severity(severity), words);
}

fn in_full(finding: &Finding, host: &Host) -> Document {
    let (mut page, now) = (Document::default(), host.view.now);
    let (role, mark) = panes::state_mark(finding);
    let mut facts = panes::facts(finding, now);
    facts.extend((finding.count > 1).then(|| format!("seen {}", counted(finding.count, "time"))));
    page.hanging(vec![(role, format!("{mark} ")), (Role::Strong, finding.title.clone())], 2);
    page.hanging(
        vec![
            (role, format!("  {}", finding.severity)),
            (Role::Muted, format!(" · {}", facts.join(" · "))),
        ],
        2,
    );
    page.gap().prose(&finding.explanation);
    let hurt = finding.impact.iter().take(OBJECTS_LISTED).map(|it| it.text.clone());
    let unlisted = finding.impact.len().saturating_sub(OBJECTS_LISTED);
    let more = (unlisted > 0).then(|| format!("and {unlisted} more"));
    let chain = finding.chain_text().map(|chain| format!("The chain: {chain}"));
    list(&mut page, "What it hurts", hurt.chain(more).chain(chain));

    let mut shown = finding.clone();
    let more = shown.evidence.split_off(shown.evidence.len().min(2));
    if !shown.evidence.is_empty() {
        page.heading("Evidence").append(evidence(&shown));
    }
    if !finding.checks.is_empty() {
        page.heading(&format!("Confirm it ({} runs these)", host.keys.label(Action::Check)));
        finding.checks.iter().for_each(|check| _ = page.code(&check.text, Language::Shell, 2));
    }
    if let Some(settle) = &finding.settle {
        page.heading("What would settle it").prose(settle);
    }
    let fixes = fix::offered(finding, &host.view.state);
    if !fixes.is_empty() {
        page.heading(&format!("Fix ({} opens it)", host.keys.label(Action::Fix)));
    }
    for (index, offered) in fixes.into_iter().enumerate() {
        page.bullet(format!("{} ({})", offered.title(), offered.label()));
        if index == 0 {
            page.code(&offered.command_text(), Language::Shell, 2);
        }
    }

    let title_of = |key: &str| {
        host.view
            .findings
            .iter()
            .find(|it| it.key == key)
            .map_or(key.to_owned(), |it| it.title.clone())
    };
    let causes =
        finding.explained_by.iter().map(|link| format!("{}: {}", title_of(&link.key), link.reason));
    list(&mut page, "It is a symptom of", causes);
    let links = host
        .view
        .findings
        .iter()
        .flat_map(|other| other.explained_by.iter().map(move |link| (other, link)));
    let symptoms = links.filter(|(_, link)| link.key == finding.key);
    list(
        &mut page,
        "It explains",
        symptoms.map(|(other, link)| format!("{}: {}", other.title, link.reason)),
    );
    let changes = finding
        .changes
        .iter()
        .map(|change| format!("{}  {}", clock::moment(change.time, now), change.text));
    list(&mut page, "What changed just before", changes);
    let why = if finding.is_active() { "Why it ranks here" } else { "Why it counts as resolved" };
    list(&mut page, why, finding.reasons.iter().cloned());
    let unlisted = finding.objects.len().saturating_sub(OBJECTS_LISTED);
    let objects = finding.objects.iter().take(OBJECTS_LISTED).map(ToString::to_string);
    list(
        &mut page,
        "Affected",
        objects.chain((unlisted > 0).then(|| format!("and {unlisted} more"))),
    );
    if !more.is_empty() {
        shown.evidence = more;
        page.heading("More evidence").append(evidence(&shown));
    }
    page
}

fn list(page: &mut Document, heading: &str, items: impl Iterator<Item = String>) {
    for (index, item) in items.enumerate() {
        if index == 0 {
            page.heading(heading);
        }
        page.bullet(item);
    }
}
