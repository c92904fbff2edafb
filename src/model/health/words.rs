//! What the words in a condition's type, a reason or a phase say. Only whole words count, so
//! `Failover` is no failure.

use std::{collections::HashMap, sync::LazyLock};

/// In rising order of weight: a phrase has the tone of its weightiest word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Tone {
    Good,
    /// Good, and over.
    Done,
    /// Something good is negated, as in `NotReady`.
    Lacking,
    /// Off on purpose.
    Idle,
    Busy,
    Paused,
    Warning,
    Bad,
}

/// What a condition means when it is true.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Polarity {
    Good,
    Bad,
    /// Worth reading when true, and no failure in itself.
    Warns,
    Busy,
    Paused,
}

const TONES: &[(Tone, &str)] = &[
    (
        Tone::Good,
        "ready available healthy synced synchronized reconciled accepted admitted programmed \
         established valid validated resolved installed deployed reachable initialized scheduled \
         bound provisioned launched registered applied released connected approved allowed \
         running active green ok online created enabled",
    ),
    (Tone::Done, "succeeded success successful complete completed finished done"),
    (
        Tone::Idle,
        "stopped halted hibernating disabled inactive idle zero cancelled canceled skipped",
    ),
    (
        Tone::Busy,
        "progressing progress reconciling pending waiting awaiting dependency creating updating \
         upgrading provisioning initializing installing deploying starting restarting stopping \
         scaling rolling issuing syncing applying migrating restoring processing preparing \
         configuring connecting building queued deleting terminating",
    ),
    (Tone::Paused, "paused suspended hibernated"),
    (Tone::Warning, "warning warnings warn yellow limited remaining blocked frequent"),
    (
        Tone::Bad,
        "fail fails failed failure failures failing error errors errored err exception degraded \
         stalled unhealthy unavailable unreachable unrecoverable unschedulable invalid denied \
         rejected refused forbidden unauthorized conflicted missing expired exceeded aborted \
         faulted broken corrupt corrupted crash crashed lost red pressure deadlock readonly \
         problem problems irreconcilable",
    ),
];

/// Widely used conditions whose words don't give their polarity away.
const KNOWN_TYPES: &[(&str, Polarity)] = &[
    ("AbleToScale", Polarity::Good),
    ("LastAsyncOperation", Polarity::Good),
    ("Terminal", Polarity::Bad),
    ("DisruptionTarget", Polarity::Warns),
];

/// Splits at punctuation and at CamelCase humps: `DNS`, `Not`, `Ready` from `DNSNotReady`.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_ascii_alphabetic()).flat_map(|mut rest| {
        std::iter::from_fn(move || {
            let bytes = rest.as_bytes();
            let starts_word = |&at: &usize| {
                bytes[at].is_ascii_uppercase()
                    && (bytes[at - 1].is_ascii_lowercase()
                        || bytes.get(at + 1).is_some_and(u8::is_ascii_lowercase))
            };
            let word;
            (word, rest) = rest.split_at((1..bytes.len()).find(starts_word).unwrap_or(bytes.len()));
            (!word.is_empty()).then_some(word)
        })
    })
}

pub(super) fn is_one_of(word: &str, list: &[&str]) -> bool {
    list.iter().any(|it| it.eq_ignore_ascii_case(word))
}

fn tone_of_word(word: &str) -> Option<Tone> {
    static BY_WORD: LazyLock<HashMap<&str, Tone>> = LazyLock::new(|| {
        let each = |&(tone, list): &(Tone, &'static str)| list.split(' ').map(move |it| (it, tone));
        TONES.iter().flat_map(each).collect()
    });
    BY_WORD.get(word.to_ascii_lowercase().as_str()).copied()
}

/// The tone of each word that has one, after negation.
fn tones(text: &str) -> impl Iterator<Item = Tone> {
    let (mut follows_negation, mut has_negation) = (false, false);
    words(text).filter_map(move |word| {
        let is_negation = is_one_of(word, &["no", "not", "non"]);
        let is_negated = std::mem::replace(&mut follows_negation, is_negation);
        has_negation |= is_negation;
        match tone_of_word(word) {
            None if is_negated && is_one_of(word, &["found", "permitted"]) => Some(Tone::Bad),
            None if is_negated && is_one_of(word, &["required", "needed", "applicable"]) => {
                Some(Tone::Idle)
            }
            // `NotAllPodsReady` lacks something, but `NoSuchKeyError` is still an error.
            Some(Tone::Good | Tone::Done) if has_negation => Some(Tone::Lacking),
            Some(_) if is_negated => Some(Tone::Good),
            tone => tone,
        }
    })
}

/// Of a reason or a phase.
pub(super) fn tone(text: &str) -> Option<Tone> {
    tones(text).max()
}

/// Whether a field is named like a state, and holds a word for a failure.
pub(in crate::model) fn is_failed_state(key: &str, value: &str) -> bool {
    const LONGEST_STATE: usize = 64;
    words(key).last().is_some_and(|it| is_one_of(it, &["health", "phase", "state", "status"]))
        && value.len() <= LONGEST_STATE
        && tone(value) == Some(Tone::Bad)
}

/// Whether a state's path names nothing but the object itself, as `status.jobStatus` of a RayJob.
pub(in crate::model) fn is_about_the_whole(path: &str, kind: &str) -> bool {
    const GENERAL: &[&str] = &[
        "current",
        "health",
        "lifecycle",
        "operational",
        "overall",
        "phase",
        "provisioning",
        "reconcile",
        "state",
        "status",
        "update",
    ];
    words(path)
        .all(|word| is_one_of(word, GENERAL) || words(kind).any(|it| it.eq_ignore_ascii_case(word)))
}

/// Whether a failure's own words say that some of it works.
pub(super) fn is_partial(state: &str) -> bool {
    words(state).any(|word| is_one_of(word, &["degraded", "partial", "partially"]))
}

/// Whether a phase, or a condition's type, says that the whole object is switched off.
pub(super) fn is_off(state: &str) -> bool {
    is_one_of(state, &["Disabled", "Halted", "Hibernating", "PoweredOff", "Shutdown", "Stopped"])
}

/// Whether a reason says no more than that something is not ready. One of unknown words may say more.
pub(super) fn is_only_a_lack(reason: &str) -> bool {
    let says_unavailable = |word: &&str| word.eq_ignore_ascii_case("unavailable");
    let rest: Vec<_> = words(reason).filter(|word| !says_unavailable(word)).collect();
    match tone(&rest.join(" ")) {
        Some(tone) => tone <= Tone::Lacking,
        None => words(reason).any(|word| says_unavailable(&word)),
    }
}

pub(in crate::model) fn is_about_the_past(key: &str) -> bool {
    words(key).any(|word| is_one_of(word, &["history", "last", "previous"]))
}

/// A condition's type without its domain, as in `example.com/Ready`.
pub(super) fn bare_type(condition: &str) -> &str {
    condition.rsplit(['/', '.']).next().unwrap_or(condition)
}

/// The last telling word decides, as in English: `FailureDomainsReady` is about being ready.
pub(super) fn polarity(condition: &str) -> Option<Polarity> {
    let name = bare_type(condition);
    if let Some(&(_, known)) = KNOWN_TYPES.iter().find(|(it, _)| *it == name) {
        return Some(known);
    }
    // `NoDiskPressure` denies the whole of a fault, and `NoSuchKeyError` names one.
    let denies = words(name).next() == Some("No") && words(name).nth(1) != Some("Such");
    let ends_in_tone = words(name).last().and_then(tone_of_word).is_some();
    match if ends_in_tone { tones(name).last() } else { tone(name) }? {
        Tone::Good | Tone::Done => Some(Polarity::Good),
        Tone::Bad | Tone::Warning if denies && ends_in_tone => Some(Polarity::Good),
        Tone::Bad | Tone::Lacking => Some(Polarity::Bad),
        Tone::Warning => Some(Polarity::Warns),
        Tone::Busy => Some(Polarity::Busy),
        Tone::Paused => Some(Polarity::Paused),
        Tone::Idle => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn polarity_comes_from_whole_words() {
        for (expected, types) in [
            (
                Some(Polarity::Good),
                "Ready ResolvedRefs NoWarnings FailoverReady FailureDomainsReady DNSReady \
                 ScalingActive AbleToScale DisruptionAllowed PodScheduled example.com/ready \
                 NoDiskPressure",
            ),
            (
                Some(Polarity::Bad),
                "Degraded Stalled NotReady ErrorOccurred ReplicaFailure FailureTarget DiskPressure \
                 NetworkUnavailable KernelDeadlock ReadonlyFilesystem InvalidSpec NoSuchKeyError \
                 NoPodsReady ACK.Terminal Irreconcilable",
            ),
            (
                Some(Polarity::Warns),
                "ScalingLimited DisruptionTarget NamespaceContentRemaining FrequentKubeletRestart",
            ),
            (Some(Polarity::Busy), "Progressing Reconciling RollingOut InProgress"),
            (Some(Polarity::Paused), "Paused ReconciliationPaused Suspended"),
            (None, "Failover Drifted Upgradeable EtcdIsVoter Terror Disabled"),
        ] {
            types.split(' ').for_each(|name| assert_eq!(polarity(name), expected, "{name}"));
        }
    }

    #[test]
    fn a_negation_turns_the_words_that_it_reaches() {
        for (expected, phrases) in [
            (Tone::Bad, "BackendNotFound NoSuchKeyError HEALTH_ERR UpdateFailed CrashLoopBackOff"),
            (Tone::Lacking, "NotReady NotAllPodsReady NoEndpointsAvailable"),
            (Tone::Good, "NoErrors NotPaused NotScalingUp"),
            (Tone::Busy, "DependencyNotReady WaitingForInfrastructureReady"),
        ] {
            phrases.split(' ').for_each(|it| assert_eq!(tone(it), Some(expected), "{it}"));
        }
    }
}
