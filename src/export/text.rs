//! `scan`'s plain text: each cause in full, with its symptoms under it, and the rest a line each.

use super::{Options, Redactor};
use crate::{
    engine::{Coverage, View},
    fix,
    model::*,
};

const WIDTH: usize = 100;
const INDENT: &str = "           ";
const IMPACTS_SHOWN: usize = 5;
const EVIDENCE_SHOWN: usize = 3;

pub fn report(view: &View, options: Options) -> String {
    let mut out = Lines { text: String::new(), redactor: Redactor::for_view(view, options) };
    let is_root = |finding: &&Finding| {
        finding.is_active() && !finding.noise && finding.explained_by.is_empty()
    };
    let roots: Vec<_> = view.findings.iter().filter(is_root).collect();
    if !view.findings.iter().any(Finding::is_alarm) {
        let only = if roots.is_empty() { "" } else { " It shows only these:" };
        out.push(&match view.coverage.gap_summary() {
            None if roots.is_empty() => "Nothing found.\n".into(),
            None => "No errors found, only these:\n".into(),
            Some(gaps) => {
                let gaps = printable(&gaps);
                format!("INCOMPLETE: klaxon could not read {gaps}.\nWhat it did read shows no error.{only}\n")
            }
        });
    }
    for finding in roots {
        describe(&mut out, view, finding);
    }
    for finding in view.findings.iter().filter(|finding| finding.noise || !finding.is_active()) {
        out.push(&format!(
            "{:<9}  {}",
            if finding.noise { "harmless" } else { "resolved" },
            headline(finding)
        ));
    }
    coverage(&mut out, &view.coverage);
    out.text
}

/// Everything in a report has passed through here, so it is redacted, and no log can write to the terminal.
struct Lines {
    text: String,
    redactor: Redactor,
}

impl Lines {
    fn push(&mut self, text: &str) {
        let text = self.redactor.text(text);
        text.split('\n').for_each(|line| self.text.extend([printable(line).trim_end(), "\n"]));
    }

    fn field(&mut self, label: &str, text: &str) {
        self.push(&format!("  {label:<9}{}", text.replace('\n', &format!("\n{INDENT}"))));
    }

    fn prose(&mut self, label: &str, text: &str) {
        // Wrapping could put a secret on another line than its key.
        self.field(label, &textwrap::fill(&self.redactor.text(text), WIDTH - INDENT.len()));
    }
}

fn headline(finding: &Finding) -> String {
    let place = finding.objects.first().map(|object| format!(", {object}")).unwrap_or_default();
    format!("{} ({}{place})", finding.title, finding.id)
}

fn describe(out: &mut Lines, view: &View, finding: &Finding) {
    out.push(&format!("{:<9}  {}", finding.severity.to_string().to_uppercase(), finding.title));
    let pods = finding.pods().count();
    let facts = [
        Some(finding.id.clone()),
        Some(finding.confidence.to_string()),
        finding.objects.first().map(ObjectRef::to_string),
        (pods > 1).then(|| counted(pods, "pod")),
        finding.first_seen.map(|time| format!("since {}", time.strftime("%Y-%m-%d %H:%M:%S UTC"))),
        finding.chronic.then(|| "chronic".into()),
    ];
    out.field("", &facts.into_iter().flatten().collect::<Vec<_>>().join(", "));
    for (index, impact) in finding.impact.iter().take(IMPACTS_SHOWN).enumerate() {
        out.prose(if index == 0 { "hurts" } else { "" }, &impact.text);
    }
    if finding.impact.len() > IMPACTS_SHOWN {
        out.field("", &format!("and {} more", finding.impact.len() - IMPACTS_SHOWN));
    }
    finding.chain_text().iter().for_each(|chain| out.prose("chain", chain));
    out.prose("why", &finding.explanation);
    finding.changes.iter().for_each(|change| out.prose("changed", &change.text));
    // An unknown failure has nothing to show but its lines.
    let shown = if finding.id == "unrecognized-error" { usize::MAX } else { EVIDENCE_SHOWN };
    for (index, line) in finding.evidence.iter().take(shown).enumerate() {
        let number = line.line.map(|number| format!(":{number}")).unwrap_or_default();
        // Some secrets are told only at the start of a line.
        let text = out.redactor.text(&line.text);
        out.field(
            if index == 0 { "evidence" } else { "" },
            &printable(&format!("{}{number}{}: {text}", line.source, line.origin_note())),
        );
    }
    finding.settle.iter().for_each(|settle| out.prose("settle", settle));
    finding.checks.iter().take(2).for_each(|check| out.field("check", &check.text));
    if let Some(first) = fix::offered(finding, &view.state).first() {
        out.field("fix", &format!("{} ({})", first.title(), first.risk()));
        out.field("", &first.command_text());
    }
    symptoms(out, view, finding, 0);
    out.push("");
}

fn symptoms(out: &mut Lines, view: &View, cause: &Finding, depth: usize) {
    let is_its =
        |finding: &&Finding| finding.explained_by.first().is_some_and(|link| link.key == cause.key);
    for symptom in view.findings.iter().filter(is_its) {
        out.field("explains", &format!("{}{}", "  ".repeat(depth), headline(symptom)));
        symptoms(out, view, symptom, depth + 1);
    }
}

fn coverage(out: &mut Lines, coverage: &Coverage) {
    let Coverage { lines, pods, events, skipped, .. } = coverage;
    out.push(&format!(
        "Read {}, {} and {}.",
        counted(*lines, "line"),
        counted(*pods, "pod"),
        counted(*events, "event")
    ));
    // The gaps come last, where the next step follows them.
    let harmless = skipped.iter().filter(|it| !it.is_gap());
    for Skipped { source, reason, .. } in harmless.chain(coverage.gaps()) {
        out.push(&printable(&format!("Not read: {source}: {reason}")));
    }
    coverage.next_steps().for_each(|step| out.push(&format!("Next: {step}")));
}
