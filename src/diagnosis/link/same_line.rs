//! Several catch-alls may claim one line, as errors wrap errors: `what failed: why`.

use std::{cell::LazyCell, collections::HashMap};

use super::{DiagnosisInput, Links, Located, Reason};
use crate::{
    diagnosis::{
        gather::cite,
        group::MOST_EVIDENCE,
        unrecognized,
        wording::{gist, is_traceback},
    },
    model::*,
    secret,
    signature::Signature,
};

/// The family whose signatures name a class of error, whichever program has it.
const CLASSES: &str = "generic";
/// How soon after an error its caller logs it again.
const PASSED_UP_WITHIN: u64 = 3;
const LONGEST_TRACEBACK: u64 = 200;

fn is_class(signature: &Signature) -> bool {
    signature.family == CLASSES
}

/// A class folds under the catch-all that knows the program, or else under a surer or an inner class.
/// Of two that know the program, the one that only wraps the other folds.
pub(super) fn reason(cause: &Located, effect: &Located) -> Option<Reason> {
    if is_passed_up(cause, effect) {
        return Some(Reason::MoreExact(cause.meets(effect, Scope::Workload)?));
    }
    let are_catch_alls = [cause, effect].iter().all(|it| {
        it.signature.generic && it.signature.role == Role::Cause && !it.signature.is_comparison()
    });
    if !are_catch_alls || cause.finding.severity < effect.finding.severity {
        return None;
    }
    let (same_line, its_line) = shared_line(cause.finding, effect.finding)?;
    if !is_class(effect.signature) {
        return (is_inner(same_line, its_line) && !is_class(cause.signature))
            .then_some(Reason::Wraps);
    }
    let claim = |it: &Located, line: &Evidence| {
        Some((!is_class(it.signature), it.finding.confidence, line.matched.as_ref()?.end))
    };
    (claim(cause, same_line)? > claim(effect, its_line)?).then_some(Reason::SameLine)
}

/// A program logs an error where it arises, and again with what it means. The class then adds nothing:
/// `no such file or directory` need not be about a file.
fn is_passed_up(cause: &Located, effect: &Located) -> bool {
    let is_repeated = |line: &Evidence| {
        let words = line.matched.clone().and_then(|range| line.text.get(range));
        cause.finding.evidence.iter().any(|later| {
            let distance = later.line.zip(line.line).and_then(|(later, it)| later.checked_sub(it));
            later.source == line.source
                && distance.is_some_and(|it| (1..=PASSED_UP_WITHIN).contains(&it))
                && words.is_some_and(|words| later.text.contains(words))
        })
    };
    is_class(effect.signature)
        && effect.signature.generic
        && !cause.signature.generic
        && cause.signature.role == Role::Cause
        && !effect.finding.evidence.is_empty()
        && effect.finding.evidence.iter().all(is_repeated)
}

/// The line that `effect` rests on, as each of the two cites it.
fn shared_line<'a>(
    cause: &'a Finding,
    effect: &'a Finding,
) -> Option<(&'a Evidence, &'a Evidence)> {
    let its_line = effect.evidence.first()?;
    let same_line = cause.evidence.iter().find(|line| {
        (&line.source, line.line, &line.text) == (&its_line.source, its_line.line, &its_line.text)
    })?;
    Some((same_line, its_line))
}

fn is_inner(inner: &Evidence, outer: &Evidence) -> bool {
    let spans = inner.matched.as_ref().zip(outer.matched.as_ref());
    spans.is_some_and(|(inner, outer)| inner.start >= outer.end)
}

/// Words such as `not found` are in every log, so they explain only a finding that rests on the same line.
pub(super) fn is_stray_guess(cause: &Located, effect: &Located) -> bool {
    if !is_class(cause.signature)
        || cause.finding.confidence > Confidence::Possible
        || cause.signature.is_comparison()
    {
        return false;
    }
    let lines = &effect.finding.evidence;
    let worst = LazyCell::new(|| lines.iter().map(|line| Level::of(&line.text)).max().flatten());
    let is_cited = |line: &Evidence| cause.finding.evidence.iter().any(|it| it.text == line.text);
    let is_worst =
        |line: &Evidence| effect.finding.id != unrecognized::ID || Level::of(&line.text) == *worst;
    !lines.iter().any(|line| is_cited(line) && is_worst(line))
}

/// A title that says only what failed gains the error inside: `… (permission denied)`.
/// A specific symptom tells more than a class does, so it is preferred.
pub fn name_inner_errors(input: DiagnosisInput, findings: &mut [Finding], links: &Links) {
    let signature = |finding: &Finding| input.catalogue.get(&finding.id);
    let (mut symptoms, mut classes, mut lines) = (HashMap::new(), HashMap::new(), HashMap::new());
    for (finding, causes) in findings.iter().zip(&links.0) {
        let is_specific = signature(finding).is_some_and(|it| !it.generic);
        for (at, reason) in causes {
            let cause = &findings[*at];
            if let Some(words) = finding.values.get("error").filter(|_| {
                signature(cause).is_some_and(|it| it.generic || it.is_comparison())
                    && finding.id == unrecognized::ID
            }) {
                lines.entry(*at).or_insert_with(|| words.text.clone());
            }
            let is_wrapper = finding.confidence > Confidence::Possible
                && signature(cause).is_some_and(|it| it.generic && !is_class(it));
            let is_wrapped =
                || shared_line(cause, finding).is_some_and(|(outer, line)| is_inner(line, outer));
            let is_named =
                signature(finding).is_some_and(|it| it.role == Role::Cause && !it.is_comparison());
            let names = match reason {
                Reason::Changed(_) if is_named && is_specific => &mut symptoms,
                Reason::Changed(_) if is_named => &mut classes,
                Reason::SameLine if is_wrapper => &mut classes,
                _ if is_wrapper && is_specific && is_wrapped() => &mut symptoms,
                _ => continue,
            };
            names.entry(*at).or_insert_with(|| {
                let path = finding.values.get("path").map(|it| format!(": {}", it.text));
                finding.id.replace('-', " ") + &path.unwrap_or_default()
            });
        }
    }
    for (at, finding) in findings.iter_mut().enumerate() {
        let is_wrapper = signature(finding)
            .is_some_and(|it| it.generic && !is_class(it) && it.role == Role::Cause);
        let is_root_wrapper = is_wrapper && finding.is_alarm() && finding.explained_by.is_empty();
        let thrown = is_root_wrapper.then(|| cite_thrown(input, finding)).flatten();
        let own = || thrown.or_else(|| inner_error(finding).filter(|_| is_root_wrapper));
        let inner = symptoms.remove(&at).or(classes.remove(&at)).or_else(own).or(lines.remove(&at));
        finding.title.extend(inner.map(|inner| format!(" ({inner})")));
    }
}

/// Python says what was thrown only after the frames. This adds that line to the evidence, and gives its words.
fn cite_thrown(input: DiagnosisInput, finding: &mut Finding) -> Option<String> {
    let opens_traceback = |line: &Evidence| {
        line.matched.as_ref().and_then(|it| line.text.get(it.start..)).is_some_and(is_traceback)
    };
    let mut cited = finding.evidence.iter().filter(|it| it.matched.is_some());
    if !cited.clone().all(opens_traceback) {
        return None;
    }
    let Place { stream, position } = cited.next_back()?.place.clone()?;
    let end = input.end_of(&input.logs.summary(&stream)?).min(position + LONGEST_TRACEBACK);
    let later = input.lines(&stream, (position + 1).min(end)..end);
    let frames = later.iter().take_while(|line| line.text.starts_with(' ')).count();
    let line = later.get(frames).filter(|it| frames > 0 && LineFacts::names_exception(&it.text))?;
    finding.evidence.truncate(MOST_EVIDENCE - 1);
    finding.evidence.push(cite(&stream, position + 1 + frames as u64, line, None));
    Some(gist(&line.text))
}

/// The end of a line of the form `what failed: why`.
fn inner_error(finding: &Finding) -> Option<String> {
    let line = finding.evidence.first()?;
    // The line is cut only once its secrets are gone, since their keys may be in the part that goes.
    let is_clean = secret::redact(&line.text) == line.text;
    let rest = line.text.get(line.matched.as_ref().filter(|_| is_clean)?.end..)?;
    let (start, _) = rest.rmatch_indices(": ").take(2).last()?;
    let inner = gist(rest[start + 2..].trim_matches(['"', '\\', ' ', '}', ':']));
    (inner.contains(' ') && !finding.title.contains(&inner)).then_some(inner)
}
