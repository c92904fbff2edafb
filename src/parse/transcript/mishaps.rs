//! What went wrong at the user's own keyboard, and says nothing about the cluster.

use std::sync::LazyLock;

use regex::Regex;

use super::{attribute::is_kubectl_error, section::Section};
use crate::{model::Line, parse::log::record::is_fence};

/// How a shell says that it has no such program. A script's shell adds the script and the line.
static NOT_FOUND: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"zsh(?::\d+)?: command not found: (\S+)",
        r"(?:-?(?:ba|a|k)?sh|sudo): (?:\d+: )?(\S+): (?:command )?not found",
        r"(\S+): command not found",
        r"Command '(\S+)' not found",
        r"fish: Unknown command:? (\S+)",
        r"'(\S+)' is not recognized as an internal or external command",
        r"\S+ ?: The term '(\S+)' is not recognized",
    ];
    Regex::new(&format!("^(?:{})", forms.join("|"))).expect("a constant pattern")
});

/// The numbers of the lines that tell of such mishaps.
pub fn lines(sections: &[Section]) -> Vec<u64> {
    let mishap = |(index, section): (usize, &Section)| {
        let (typed, answer) = exchange(section)?;
        let is_mishap = lacks_program(&typed.text, &answer.text)
            || answer.text.contains("connect")
                && is_kubectl_error(answer.text.trim())
                && was_retried(section, &sections[index + 1..]);
        is_mishap.then_some(answer.number)
    };
    sections.iter().enumerate().filter_map(mishap).collect()
}

/// A command's line, and the first line of its output.
fn exchange(section: &Section) -> Option<(&Line, &Line)> {
    section.command.as_ref()?;
    let mut lines = section.entries.iter().map(|entry| &entry.line);
    let typed = lines.next()?;
    Some((typed, lines.find(|line| !line.text.trim().is_empty() && !is_fence(&line.text))?))
}

/// Whether the answer is that a program which the user typed is missing.
fn lacks_program(typed: &str, answer: &str) -> bool {
    let found = NOT_FOUND.captures(answer.trim());
    let Some(program) = found.and_then(|it| it.iter().skip(1).flatten().next()) else {
        return false;
    };
    // After `logs`, the word is a pod's name, and the answer is that pod's own.
    typed.split('|').any(|part| {
        let words = part.split_whitespace().take_while(|word| *word != "logs");
        words.map(|word| word.trim_matches(['"', '\'', '`'])).any(|word| word == program.as_str())
    })
}

/// Whether the user was after a log or a description, and the next command, the same, got it.
/// A `get` that fails now and then may be the very thing that is reported.
fn was_retried(failed: &Section, later: &[Section]) -> bool {
    let verb = failed.command.as_ref().and_then(|command| command.verb());
    let Some(((first, _), (second, answer))) =
        exchange(failed).zip(later.first().and_then(exchange))
    else {
        return false;
    };
    matches!(verb, Some("logs" | "describe"))
        && first.text.trim() == second.text.trim()
        && !is_kubectl_error(answer.text.trim())
}
