//! The incident report: what happened when, why, the lines that show it, and what was done.

mod document;

use std::{io::Write, path::Path};

use document::Document;
use jiff::SignedDuration;

use super::{
    Options,
    file::{Draft, unwritable},
    redact::Redactor,
};
use crate::{
    engine::{Coverage, Session, View},
    fix::{self, Site, journal::Entry},
    model::*,
};

/// Older entries in the journal are taken to be from another incident.
const FIX_LOOKBACK: SignedDuration = SignedDuration::from_hours(24);
const MOST_OBJECTS: usize = 12;

/// Returns a sentence on what was saved.
pub async fn save(
    session: &Session,
    site: &Site,
    path: &Path,
    options: Options,
) -> Result<String, Problem> {
    let draft = Draft::new(path, options)?;
    let report = report(session, &*session.present().await, site, options);
    draft.handle()?.write_all(report.as_bytes()).map_err(|error| unwritable(path, &error))?;
    draft.publish()?;
    Ok(format!("Saved the report to {} ({}).", path.display(), options.redaction_note()))
}

pub fn report(session: &Session, view: &View, site: &Site, options: Options) -> String {
    let since = view.now.checked_sub(FIX_LOOKBACK).unwrap_or(Time::MIN);
    let (history, cluster) = (site.journal.history(), site.identity());
    let fixes: Vec<&Entry> = history.on(&cluster).filter(|entry| entry.started >= since).collect();
    let findings: Vec<&Finding> = view.findings.iter().filter(|finding| !finding.noise).collect();

    let mut redactor = Redactor::for_view(view, options);
    redactor.learn(&fixes);
    let mut out = Document::new(redactor);
    out.block(&format!("# Incident report: {}", out.text(&session.info().name)));
    summary(&mut out, view, &findings, options);
    timeline(&mut out, &findings, &fixes);
    for (heading, is_cause) in [("## Causes", true), ("## Symptoms", false)] {
        let part: Vec<_> =
            findings.iter().filter(|it| it.explained_by.is_empty() == is_cause).collect();
        out.block(if part.is_empty() { "" } else { heading });
        part.into_iter().for_each(|finding| describe(&mut out, view, finding, &findings));
    }
    fixes_run(&mut out, &fixes);
    let mut skipped = view.coverage.skipped.clone();
    let unreadable =
        |problem: &Problem| Skipped::new("fix journal", SkipCause::Optional, &problem.cause);
    skipped.extend(history.unreadable.iter().map(unreadable));
    coverage(&mut out, view, &skipped);
    out.finish()
}

fn moment(time: Time) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S").to_string()
}

fn summary(out: &mut Document, view: &View, findings: &[&Finding], options: Options) {
    let active: Vec<_> =
        findings.iter().filter(|it| it.is_active() && it.explained_by.is_empty()).collect();
    let verdict = match (active.first(), findings.len()) {
        (Some(first), _) => {
            format!(
                "**{}** ({}). {} in all.",
                out.text(&first.title),
                first.confidence,
                counted(active.len(), "active cause")
            )
        }
        (None, _) if !view.coverage.complete => {
            "No active cause shows in what was read.".to_owned()
        }
        (None, 0) => "Nothing was found.".to_owned(),
        (None, _) => "No cause is active any more.".to_owned(),
    };
    out.block(&verdict);
    if let Some(gaps) = view.coverage.gap_summary() {
        let steps = view.coverage.next_steps().collect::<Vec<_>>().join(" ");
        out.block(&format!("**Incomplete:** klaxon could not read {}. {steps}", out.text(&gaps)));
    }
    let span =
        view.span.map(|(start, end)| format!("Covers {} to {}. ", moment(start), moment(end)));
    out.block(&format!(
        "{}Times are UTC, and `~` marks one that was guessed. Written by klaxon {}, {}.",
        span.unwrap_or_default(),
        env!("CARGO_PKG_VERSION"),
        options.redaction_note(),
    ));
}

fn timeline(out: &mut Document, findings: &[&Finding], fixes: &[&Entry]) {
    let mut rows = Vec::new();
    for finding in findings {
        let title = out.text(&finding.title);
        let is_guessed = finding.evidence.iter().any(|line| line.time_guessed);
        rows.extend(finding.first_seen.map(|time| (time, is_guessed, format!("Began: {title}"))));
        let last = finding
            .last_seen
            .filter(|&last| Some(last) != finding.first_seen || !finding.is_active());
        let end = if finding.is_active() { "Last seen" } else { "Last seen, resolved since" };
        rows.extend(last.map(|time| (time, is_guessed, format!("{end}: {title}"))));
        let changes = finding.changes.iter();
        rows.extend(
            changes
                .map(|change| (change.time, false, format!("Changed: {}", out.text(&change.text)))),
        );
    }
    let ran =
        |entry: &&Entry| format!("Ran: {} ({})", out.text(&entry.title), out.text(&entry.status()));
    rows.extend(fixes.iter().map(|entry| (entry.started, false, ran(entry))));
    rows.sort();
    rows.dedup();
    let row = |(time, is_guessed, what): &(Time, bool, String)| {
        format!("`{}{}` {what}", if *is_guessed { "~" } else { "" }, moment(*time))
    };
    out.block("## Timeline");
    out.block(if rows.is_empty() { "No finding has a time." } else { "" });
    out.list(&rows.iter().map(row).collect::<Vec<_>>());
}

fn describe(out: &mut Document, view: &View, finding: &Finding, all: &[&Finding]) {
    out.block(&format!("### {}", out.text(&finding.title)));
    let Finding { id, severity, confidence, state, count, objects, .. } = finding;
    let mut facts = vec![format!(
        "{}: {severity}, {confidence}, {state}, seen {}",
        out.code(id),
        counted(*count, "time")
    )];
    if !objects.is_empty() {
        let mut names: Vec<_> =
            objects.iter().take(MOST_OBJECTS).map(|it| out.code(&it.to_string())).collect();
        names.extend(
            (objects.len() > MOST_OBJECTS)
                .then(|| format!("and {} more", objects.len() - MOST_OBJECTS)),
        );
        facts.push(format!("Affects {}", names.join(", ")));
    }
    let hurt = finding.impact.iter().take(MOST_OBJECTS);
    facts.extend(hurt.map(|it| format!("Impact: {}", out.text(&it.text))));
    facts.extend(finding.chain_text().map(|chain| format!("Chain: {}", out.code(&chain))));
    let causes =
        all.iter().filter(|cause| finding.explained_by.iter().any(|link| link.key == cause.key));
    facts.extend(causes.map(|cause| format!("Explained by: {}", out.text(&cause.title))));
    facts.extend(finding.settle.iter().map(|settle| format!("To be sure: {}", out.text(settle))));
    facts.extend(finding.reasons.iter().map(|reason| out.text(reason)));
    out.list(&facts);
    finding.explanation.split("\n\n").for_each(|paragraph| out.block(&out.text(paragraph)));

    for lines in finding.evidence.chunk_by(|one, next| {
        (&one.source, &one.event_namespace) == (&next.source, &next.event_namespace)
    }) {
        let numbers: Vec<_> =
            lines.iter().filter_map(|line| Some(line.line?.to_string())).collect();
        let place = match numbers.len() {
            0 => String::new(),
            count => format!(", line{} {}", if count == 1 { "" } else { "s" }, numbers.join(", ")),
        };
        let origin = out.text(&lines[0].origin_note());
        let origin = if origin.is_empty() { origin } else { format!(" {origin}") };
        out.block(&format!("Evidence from {}{place}{origin}:", out.code(&lines[0].source)));
        out.fenced(
            "text",
            &lines.iter().map(|line| line.text.as_str()).collect::<Vec<_>>().join("\n"),
        );
    }
    if !finding.is_active() || !finding.explained_by.is_empty() {
        return;
    }
    if !finding.checks.is_empty() {
        out.block("To confirm it:");
        out.fenced(
            "sh",
            &finding.checks.iter().map(|check| check.text.as_str()).collect::<Vec<_>>().join("\n"),
        );
    }
    if let Some(first) = fix::offered(finding, &view.state).first() {
        out.block(&format!("Suggested fix ({}): {}", first.risk(), out.text(&first.title())));
        out.fenced("sh", &first.command_text());
    }
}

fn fixes_run(out: &mut Document, fixes: &[&Entry]) {
    out.block("## Fixes that were run");
    out.block(if fixes.is_empty() { "None through klaxon." } else { "" });
    for entry in fixes {
        out.block(&format!("### {}", out.text(&entry.title)));
        out.block(&format!(
            "`{}`, {}: {}",
            moment(entry.started),
            entry.risk,
            out.text(&entry.status())
        ));
        for record in &entry.steps {
            let problem =
                record.problem.as_ref().map(|problem| format!(": {problem}")).unwrap_or_default();
            out.block(&out.text(&format!("{} ({}{problem})", record.step.title, record.state)));
            if !record.step.command.is_empty() {
                out.fenced("sh", &record.step.command);
            }
        }
    }
}

fn coverage(out: &mut Document, view: &View, skipped: &[Skipped]) {
    let Coverage { lines, pods, events, .. } = view.coverage;
    out.block("## What was read");
    out.block(&format!(
        "{}, {} and {}.",
        counted(lines, "line"),
        counted(pods, "pod"),
        counted(events, "event")
    ));
    let noise = view.findings.iter().filter(|finding| finding.noise);
    let harmless = noise.map(|finding| format!("Harmless: {}", out.text(&finding.title)));
    let unread = skipped
        .iter()
        .map(|it| format!("Not read: {}: {}", out.code(&it.source), out.text(&it.reason)));
    out.list(&harmless.chain(unread).collect::<Vec<_>>());
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::{
        engine,
        signature::Catalogue,
        source::{Source, SourceKind},
    };

    #[tokio::test]
    async fn the_report_lists_the_recent_fixes_of_its_own_cluster() {
        let (source, _feed) = Source::channel(SourceKind::Simulation, "staging");
        let catalogue = Arc::new(Catalogue::load(None).0);
        let session = Session::start(source, catalogue, engine::Options::default()).unwrap();
        let (site, view) =
            (Site::new(session.info(), None, Path::new("")), session.present().await);
        let sample: Entry =
            serde_json::from_str(include_str!("../../../tests/formats/journal-v1.json")).unwrap();
        let recent = Entry { started: view.now, cluster: site.identity(), ..sample.clone() };
        let named = |title: &str| Entry { id: title.into(), title: title.into(), ..recent.clone() };
        let old = Entry { started: view.now - FIX_LOOKBACK * 2, ..named("Long ago") };
        let elsewhere = Entry { cluster: sample.cluster, ..named("Elsewhere") };
        for entry in [&recent, &old, &elsewhere] {
            site.journal.save(entry).unwrap();
        }
        let report = report(&session, &view, &site, Options::default());
        for part in [
            "Ran: Shift the gear (half done)",
            "## Fixes that were run\n\n### Shift the gear",
            "Patch configmap/shop/settings (done)\n\n```sh\nkubectl -n shop patch configmap/settings",
            "(may have run",
        ] {
            assert!(report.contains(part), "no {part} in {report}");
        }
        assert!(!report.contains("Long ago") && !report.contains("Elsewhere"), "{report}");
    }
}
