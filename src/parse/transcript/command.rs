//! The commands in a pasted session, which say what the lines after them are.

use crate::{
    model::{Kind, ObjectRef},
    parse::{
        names::{is_label, is_name, offset_in, split_word},
        time::Stamp,
    },
};

/// Programs that are known for a command even without a prompt.
const PROGRAMS: &[&str] = &[
    "cat",
    "cmctl",
    "crictl",
    "ctr",
    "curl",
    "dmesg",
    "docker",
    "helm",
    "journalctl",
    "kubeadm",
    "openssl",
    "stern",
    "systemctl",
    "tail",
];
const KUBECTL: &[&str] = &["kubectl", "kubectl.exe", "microk8s.kubectl", "oc", "k", "kc"];
const VERBS: &[&str] = &[
    "annotate",
    "apply",
    "auth",
    "cluster-info",
    "config",
    "cordon",
    "create",
    "debug",
    "delete",
    "describe",
    "drain",
    "edit",
    "events",
    "exec",
    "expose",
    "get",
    "label",
    "log",
    "logs",
    "patch",
    "port-forward",
    "rollout",
    "run",
    "scale",
    "set",
    "taint",
    "top",
    "uncordon",
    "version",
    "wait",
];
const WRAPPERS: &[&str] = &["sudo", "watch", "time", "microk8s", "k3s", "k0s", "minikube"];
const FLAGS_WITH_VALUE: &[&str] = &[
    "-n",
    "--namespace",
    "-c",
    "--container",
    "-l",
    "--selector",
    "--field-selector",
    "-o",
    "--output",
    "--context",
    "--kubeconfig",
    "--tail",
    "--since",
    "--since-time",
    "--sort-by",
    "-L",
    "--as",
    "--cluster",
    "--user",
    "-s",
    "--server",
    "-v",
    "--request-timeout",
    "--for",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Command {
    /// `kubectl` for any of its aliases; empty after a bare prompt.
    pub program: String,
    /// Everything but the flags.
    pub arguments: Vec<String>,
    /// As they were typed.
    pub flags: Vec<String>,
    pub namespace: Option<String>,
    pub all_namespaces: bool,
    pub container: Option<String>,
    pub previous: bool,
    /// A selector, a pipe or the like left some of the output out.
    pub is_filtered: bool,
    /// The lines that follow are typed in, not printed.
    pub has_heredoc: bool,
}

impl Command {
    pub fn kubectl(arguments: &[&str]) -> Self {
        let arguments = arguments.iter().map(|&argument| argument.to_owned()).collect();
        Self { program: "kubectl".into(), arguments, ..Self::default() }
    }

    pub fn parse(line: &str) -> Option<Self> {
        let line = line.trim();
        if line.len() > 1000 || line.starts_with('{') || Stamp::leading(line).is_some() {
            return None;
        }
        let prompted = after_prompt(line).and_then(|(typed, is_certain)| {
            let command = Self::from_words(typed);
            (is_certain || command.is_known()).then_some(command)
        });
        // What looks like a prompt's end may be the `$` of a variable, or a redirection.
        prompted.or_else(|| {
            let quoted = line.split('`').nth(1).filter(|_| line.ends_with([':', '`', '：']));
            let typed = quoted.unwrap_or(line);
            let program = program_name(split_word(typed).0);
            let is_candidate = [PROGRAMS, KUBECTL, WRAPPERS].iter().any(|l| l.contains(&program));
            is_candidate.then(|| Self::from_words(typed)).filter(Self::is_known)
        })
    }

    fn is_known(&self) -> bool {
        let is_kubectl = self.verb().is_some_and(|verb| VERBS.contains(&verb));
        is_kubectl || PROGRAMS.contains(&self.program.as_str())
    }

    fn from_words(typed: &str) -> Self {
        let typed = &typed.replace(" 2>&1", "").replace(" 2>/dev/null", "");
        let end = typed.find(['|', ';', '&', '<', '>', '#']).unwrap_or(typed.len());
        let words = typed[..end].split_whitespace().map(|word| word.trim_matches(['"', '\'', '`']));
        let mut words = words.skip_while(|word| WRAPPERS.contains(word) || word.contains('='));
        let program = program_name(words.next().unwrap_or_default());
        let mut command = Self {
            program: if KUBECTL.contains(&program) { "kubectl" } else { program }.to_owned(),
            is_filtered: end < typed.len(),
            has_heredoc: typed.contains("<<"),
            ..Self::default()
        };
        while let Some(word) = words.next() {
            // Blogs turn two hyphens into a dash.
            let word =
                word.replacen(['–', '—'], if word.chars().count() > 2 { "--" } else { "-" }, 1);
            if !word.starts_with('-') {
                command.arguments.push(word);
                continue;
            }
            command.flags.push(word.clone());
            let (flag, value) = match word.split_once('=').filter(|_| !word.starts_with("-l")) {
                Some((flag, value)) => (flag, Some(value)),
                None if FLAGS_WITH_VALUE.contains(&word.as_str()) => (word.as_str(), words.next()),
                None => match word.split_at_checked(2) {
                    Some((flag, value)) if FLAGS_WITH_VALUE.contains(&flag) => (flag, Some(value)),
                    _ => (word.as_str(), None),
                },
            };
            command.take_flag(flag, value);
        }
        command
    }

    fn take_flag(&mut self, flag: &str, value: Option<&str>) {
        let label = value.filter(|value| is_label(value)).map(str::to_owned);
        match flag {
            "-n" | "--namespace" => self.namespace = label,
            "-c" | "--container" => self.container = label,
            "-A" | "--all-namespaces" => self.all_namespaces = value != Some("false"),
            "-p" | "--previous" | "-pf" | "-fp" => self.previous = value != Some("false"),
            "-l" | "--selector" | "--field-selector" | "-f" | "--filename" => {
                self.is_filtered = true
            }
            _ => {}
        }
    }

    pub fn verb(&self) -> Option<&str> {
        self.arguments.first().filter(|_| self.program == "kubectl").map(String::as_str)
    }

    /// The kinds that a `get` or a `describe` asks for.
    pub fn kinds(&self) -> Vec<Kind> {
        let asked =
            self.arguments.get(1).filter(|_| matches!(self.verb(), Some("get" | "describe")));
        let words = asked.into_iter().flat_map(|asked| asked.split(','));
        words.filter_map(|word| Kind::parse_described(word.split('/').next()?)).collect()
    }

    /// It is a `get` or a `describe` of a kind that klaxon doesn't know, whose table may look like another's.
    pub fn asks_for_unknown_kind(&self) -> bool {
        matches!(self.verb(), Some("get" | "describe"))
            && self
                .arguments
                .get(1)
                .is_some_and(|asked| !asked.split(',').any(|kind| kind == "all"))
            && self.kinds().is_empty()
    }

    /// The one object that a `describe` names.
    pub fn described(&self) -> Option<ObjectRef> {
        let name = match self.arguments.get(1..).filter(|_| self.verb() == Some("describe"))? {
            [both] => both.split_once('/')?.1,
            [_, name] => name,
            _ => return None,
        };
        let namespace = self.namespace.as_deref().unwrap_or_default();
        is_name(name).then_some(ObjectRef::new(*self.kinds().first()?, namespace, name))
    }

    /// It asks for every object of its kinds.
    pub fn lists_all(&self) -> bool {
        self.verb() == Some("get")
            && !self.is_filtered
            && matches!(&self.arguments[1..], [kinds] if !kinds.contains('/'))
    }
}

fn program_name(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or(word)
}

/// What was typed, and whether what is before it can only be a prompt.
fn after_prompt(line: &str) -> Option<(&str, bool)> {
    if let Some((_, rest)) = line.split_once(['➜', '❯']).filter(|(before, _)| before.len() < 60)
    {
        // These themes put the folder and the branch after the arrow.
        let is_program = |word: &&str| KUBECTL.contains(word) || PROGRAMS.contains(word);
        let program = rest.split_whitespace().find(is_program);
        let start = program.map_or(0, |word| offset_in(rest, word));
        return Some((&rest[start..], true));
    }
    let end = line.find(['$', '#', '%', '>', 'λ']).filter(|end| *end < 120)?;
    let (before, rest) = line.split_at(end);
    let typed = rest.get(rest.chars().next()?.len_utf8()..)?;
    let words = before.split_whitespace().count();
    let is_spaced = typed.is_empty() || typed.starts_with(' ');
    let names_user = before.contains('@') && words <= 3 && !before.contains(['<', '"', '=']);
    let is_windows = before.starts_with("PS ") || before.get(1..3) == Some(":\\");
    let is_certain = is_windows && rest.starts_with('>')
        || is_spaced
            && (names_user && !rest.starts_with('>') || words == 0 && rest.starts_with('$'));
    (is_certain || words <= 4).then_some((typed, is_certain))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_the_command_behind_any_prompt() {
        for prompt in [
            "",
            "$ ",
            "# ",
            "% ",
            "> ",
            "[root@cp-1 ~]# ",
            "ada@cp-1:~/k8s$ sudo ",
            "➜  infra git:(main) ",
            r"PS C:\Users\ada> ",
            "cp-1:~ # ",
            "(venv) ada@mac infra % ",
            "$ KUBECONFIG=a ./",
        ] {
            let command =
                Command::parse(&format!("{prompt}kubectl -norchard logs -p press-0 -c mill"))
                    .unwrap_or_else(|| panic!("missed {prompt}"));
            assert_eq!(command.arguments, ["logs", "press-0"], "{prompt}");
            assert_eq!(command.namespace.as_deref(), Some("orchard"));
            assert_eq!(command.container.as_deref(), Some("mill"));
            assert!(command.previous);
        }
    }

    #[test]
    fn a_variable_is_no_prompt() {
        let command = Command::parse(r#"kubectl --kubeconfig "$HOME/farm" -n orchard get pods"#);
        assert_eq!(command.unwrap().namespace.as_deref(), Some("orchard"));
    }

    #[test]
    fn prose_and_log_lines_are_not_commands() {
        for line in [
            "kubectl is not on the path",
            "# A heading",
            "> quoted words",
            "disk is 93% full",
            "at Mill$Wheel.turn(Mill.java:3)",
            "k logs",
            "Exit code: 1 # why",
            "time to go",
        ] {
            let is_logs = line == "k logs";
            assert_eq!(Command::parse(line).is_some(), is_logs, "{line}");
        }
    }

    #[test]
    fn only_an_unfiltered_get_lists_everything() {
        let lists = |line| Command::parse(line).unwrap().lists_all();
        assert!(lists("kubectl get po,svc -A -o wide"));
        assert!(
            ![
                "kubectl get po -lapp=a",
                "kubectl get po a",
                "kubectl get po/a",
                "kubectl get po|grep a"
            ]
            .into_iter()
            .any(lists)
        );
    }
}
