//! Errors that a command printed, and that the same session shows to be over.

use super::{command::Command, section::Section};
use crate::{
    model::{Level, Line},
    parse::log::record::is_fence,
};

/// How many commands later a retry is looked for.
const MOST_COMMANDS: usize = 200;
/// kubectl's verbs that change something.
const CHANGES: &[&str] =
    &["apply", "create", "delete", "drain", "edit", "expose", "patch", "replace", "run", "scale"];
/// What it prints after an object's name if they did.
const DONE: &[&str] = &[
    "configured",
    "created",
    "deleted",
    "drained",
    "edited",
    "exposed",
    "patched",
    "replaced",
    "scaled",
    "serverside-applied",
    "unchanged",
];
/// kubeadm and Helm stop at the first error that matters, so these undo all that came before them.
const FINISHED: &[&str] = &[
    "[upgrade] SUCCESS!",
    "[upgrade/successful] SUCCESS!",
    "Your Kubernetes control-plane has initialized successfully",
    "This node has joined the cluster",
    "STATUS: deployed",
];
/// A call that fails now and then may be the very thing that is reported.
const COMES_AND_GOES: &[&str] = &["curl: ", "connect", "timeout", "timed out", "deadline", "EOF"];

pub fn mark(sections: &mut [Section]) {
    let endings: Vec<_> = sections.iter().map(success).collect();
    for at in 0..sections.len() {
        let (earlier, later) = sections.split_at_mut(at + 1);
        let Section { command: Some(command), entries } = &mut earlier[at] else { continue };
        let later = &later[..later.len().min(MOST_COMMANDS)];
        let is_retry = |it: &Section| it.command.as_ref().is_some_and(|it| repeats(it, command));
        let retry = later.iter().rposition(is_retry).filter(|&it| endings[at + 1 + it].is_some());
        let was_changed =
            retry.is_some_and(|retry| endings[at + 1..][..retry].iter().any(is_change));
        // Whatever is pasted after a gap may be another program's.
        let mut is_own = true;
        let output = entries.iter_mut().skip(1).map(|it| &mut it.line);
        for line in output.skip_while(|it| is_gap(it)) {
            is_own &= !is_gap(line);
            let is_outlasted =
                matches!(endings[at], Some(Success::Finished(end)) if line.number < end);
            let is_retried = is_own
                && retry.is_some()
                && (command.program != "curl" || is_failure_to_connect(&line.text))
                && (was_changed || !COMES_AND_GOES.iter().any(|it| line.text.contains(it)));
            // A warning never stopped the command, so its success says nothing of that.
            line.is_resolved = (is_outlasted || is_retried) && line.level() != Some(Level::Warning);
        }
    }
}

#[derive(Clone, Copy)]
enum Success {
    /// kubeadm or Helm said so, on this line.
    Finished(u64),
    Changed,
    /// curl printed a server's answer.
    Answered,
}

fn is_change(ending: &Option<Success>) -> bool {
    matches!(ending, Some(Success::Finished(_) | Success::Changed))
}

fn success(section: &Section) -> Option<Success> {
    let command = section.command.as_ref()?;
    let mut output = section.entries.iter().skip(1).map(|it| &it.line).skip_while(|it| is_gap(it));
    match &*command.program {
        "kubeadm" | "helm" => {
            // `helm status` tells of a release that was made before.
            let makes_change =
                |it: &String| ["init", "join", "install", "upgrade"].contains(&&**it);
            command.arguments.iter().find(|it| makes_change(it))?;
            let end = output.find(|line| FINISHED.iter().any(|it| line.text.starts_with(it)))?;
            Some(Success::Finished(end.number))
        }
        "curl" => {
            let answer = output.next()?.text.trim_start();
            (answer.starts_with(['<', '{']) || answer.starts_with("HTTP/"))
                .then_some(Success::Answered)
        }
        _ => {
            command.verb().filter(|verb| CHANGES.contains(verb))?;
            let reports = output.take_while(|it| !is_gap(it)).map(|it| it.text.trim());
            let mut reports = reports.filter(|it| !it.starts_with("Warning: ")).peekable();
            let is_done = |text: &str| {
                let mut after_name = text.split(' ').skip(1).skip_while(|it| it.starts_with('"'));
                after_name.next().is_some_and(|it| DONE.contains(&it))
            };
            (reports.peek().is_some() && reports.all(is_done)).then_some(Success::Changed)
        }
    }
}

/// A new flag, such as `--validate=false` or `-k`, may only get around the fault.
fn repeats(later: &Command, first: &Command) -> bool {
    let address = |it: &Command| it.arguments.iter().find(|it| it.contains("://")).cloned();
    let has_same_target = || match &*first.program {
        "curl" => address(first).is_some() && address(first) == address(later),
        _ => first.arguments == later.arguments && first.namespace == later.namespace,
    };
    // What is typed or piped in may differ each time.
    let is_whole = !first.has_heredoc && !first.flags.iter().any(|it| it == "-");
    first.program == later.program
        && is_whole
        && has_same_target()
        && later.flags.iter().all(|flag| first.flags.contains(flag))
}

/// curl's error 22 is the server's answer, and another answer need not be better.
fn is_failure_to_connect(text: &str) -> bool {
    text.starts_with("curl: (") && !text.starts_with("curl: (22)")
}

fn is_gap(line: &Line) -> bool {
    line.text.trim().is_empty() || is_fence(&line.text)
}
