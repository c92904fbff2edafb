//! Reads a node's configuration again and again, and reports what has changed.

use std::{
    collections::BTreeMap,
    fs, io,
    ops::ControlFlow,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use tokio::sync::mpsc::Sender;

use super::{Machine, certificates};
use crate::{
    model::{Evidence, Fact, NodeFact, Observation, SkipCause, Skipped, Status, Time},
    parse,
};

const PERIOD: Duration = Duration::from_secs(1);
/// Programs are asked their versions only once in so many rounds.
const ROUNDS_PER_VERSION: usize = 60;

pub const KUBEADM_CONFIG: &str = "/var/lib/kubelet/config.yaml";
pub const KUBEADM_FLAGS: &str = "/var/lib/kubelet/kubeadm-flags.env";
/// `kubeadm init` and `join` write all three.
const KUBEADM_FILES: [&str; 3] = [KUBEADM_CONFIG, "/etc/kubernetes/kubelet.conf", KUBEADM_FLAGS];
/// Distributions that set a node up without kubeadm, where those files are rightly missing.
const OTHER_INSTALLERS: &[&str] = &[
    "/var/lib/rancher/k3s",
    "/var/lib/rancher/rke2",
    "/var/lib/k0s",
    "/var/snap/microk8s",
    "/var/lib/kubelet/kubeconfig",
    "/etc/eks",
];
const RESOLVER_FILES: [&str; 2] = ["/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"];

pub fn watch(machine: &Machine, sender: &Sender<Observation>) {
    let mut before = Survey::new(machine);
    for round in 0.. {
        let mut now = Survey::new(machine);
        now.look(round % ROUNDS_PER_VERSION == 0);
        let caught_up = (round == 0).then_some(Observation::Status(Status::CaughtUp));
        let mut news = now.since(&before).into_iter().chain(caught_up);
        if !news.all(|observation| sender.blocking_send(observation).is_ok()) || sender.is_closed()
        {
            return;
        }
        before.facts.append(&mut now.facts);
        before.unreadable = now.unreadable;
        thread::sleep(PERIOD);
    }
}

pub struct Survey<'a> {
    pub machine: &'a Machine,
    /// By key, so that a later file overrules an earlier one.
    facts: BTreeMap<String, NodeFact>,
    pub unreadable: BTreeMap<String, String>,
}

impl<'a> Survey<'a> {
    fn new(machine: &'a Machine) -> Self {
        Self { machine, facts: BTreeMap::new(), unreadable: BTreeMap::new() }
    }

    fn since(&self, before: &Survey) -> Vec<Observation> {
        let facts = self.facts.iter().filter(|&(key, fact)| before.facts.get(key) != Some(fact));
        let skipped =
            self.unreadable.iter().filter(|(source, _)| !before.unreadable.contains_key(*source));
        let recovered =
            before.unreadable.keys().filter(|source| !self.unreadable.contains_key(*source));
        // These files are to a node what the other kinds are to a cluster's pods and logs.
        let skip = |(source, reason)| Skipped::new(source, SkipCause::Optional, reason);
        (facts.map(|(_, fact)| Observation::NodeFact(fact.clone().into())))
            .chain(skipped.map(skip).map(Observation::Skipped))
            .chain(recovered.map(|source| Observation::Recovered { source: source.clone() }))
            .collect()
    }

    fn look(&mut self, with_versions: bool) {
        self.kubeadm_files();
        let kubelet_settings = self.kubelet_config();
        self.runtime_config(&kubelet_settings);
        self.resolver_files();
        self.certificates();
        if with_versions {
            self.version("kubelet", Fact::KubeletVersion);
            self.version("containerd", |version| {
                Fact::RuntimeVersion(format!("containerd://{}", version.trim_start_matches('v')))
            });
        }
    }

    fn note(&mut self, fact: Fact, cited: Evidence) {
        let fact = NodeFact { node: Some(self.machine.name.clone()), fact, cited };
        self.facts.insert(fact.key(), fact);
    }

    pub fn state(&mut self, fact: Fact, source: &str, text: String) {
        self.note(fact, Evidence { source: source.to_owned(), text, ..Evidence::default() });
    }

    /// `None` for a file that isn't there, and with a note for one that may not be read.
    pub fn checked<T>(&mut self, path: &str, outcome: io::Result<T>) -> Option<T> {
        if let Some(error) =
            outcome.as_ref().err().filter(|error| error.kind() != io::ErrorKind::NotFound)
        {
            let advice = if error.kind() == io::ErrorKind::PermissionDenied {
                "; run klaxon with sudo"
            } else {
                ""
            };
            self.unreadable.insert(path.to_owned(), format!("it cannot be read: {error}{advice}"));
        }
        outcome.ok()
    }

    pub fn read(&mut self, path: &str) -> Option<String> {
        let bytes = self.checked(path, fs::read(self.machine.path(path)))?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn kubeadm_files(&mut self) {
        let machine = self.machine;
        if OTHER_INSTALLERS.iter().any(|path| machine.has(path)) && !machine.has(KUBEADM_FLAGS) {
            return;
        }
        for path in KUBEADM_FILES {
            if let Some(exists) = self.checked(path, machine.path(path).try_exists()) {
                let text = format!("{path} {}", if exists { "exists" } else { "does not exist" });
                self.state(Fact::File { path: path.to_owned(), exists }, path, text);
            }
        }
    }

    pub fn parse(&mut self, path: &str, text: &str) {
        let mut keep = |observation| {
            if let Observation::NodeFact(found) = observation {
                let NodeFact { fact, cited, .. } = *found;
                self.note(fact, Evidence { time: None, time_guessed: false, ..cited });
            }
            ControlFlow::Continue(())
        };
        match parse::read(parse::Input::named(path), text.as_bytes(), &mut keep) {
            Ok(()) | Err(parse::Error::Empty) => {}
            Err(error) => drop(self.unreadable.insert(path.to_owned(), error.to_string())),
        }
    }

    fn resolver_files(&mut self) {
        let kubelets = self.facts.values().find_map(|known| match &known.fact {
            Fact::KubeletResolverFile(path) if !path.is_empty() => Some(path.clone()),
            _ => None,
        });
        for path in RESOLVER_FILES.into_iter().chain(kubelets.as_deref()) {
            let Some(text) = self.read(path) else { continue };
            let address = |line: &str| match line.split_whitespace().collect::<Vec<_>>()[..] {
                ["nameserver", address, ..] => Some(address.to_owned()),
                _ => None,
            };
            let first = text.lines().zip(1..).find(|(line, _)| address(line).is_some());
            let cited = Evidence {
                source: path.to_owned(),
                line: first.map(|(_, number)| number),
                text: first.map_or("it names no nameserver", |(line, _)| line).to_owned(),
                ..Evidence::default()
            };
            let addresses = text.lines().filter_map(address).collect();
            self.note(Fact::Nameservers { path: path.to_owned(), addresses }, cited);
        }
    }

    fn certificates(&mut self) {
        let mut paths: Vec<String> =
            certificates::FILES.iter().map(|&path| path.to_owned()).collect();
        for folder in certificates::FOLDERS {
            let entries = self.checked(folder, fs::read_dir(self.machine.path(folder)));
            let names = entries
                .into_iter()
                .flatten()
                .flatten()
                .filter_map(|entry| entry.file_name().into_string().ok());
            paths.extend(
                names.filter(|name| name.ends_with(".crt")).map(|name| format!("{folder}/{name}")),
            );
        }
        for path in paths {
            let Some(text) = self.read(&path) else { continue };
            match certificates::expiry(&text) {
                Some(not_after) => self.certificate(&path, not_after),
                None if path.ends_with(".conf") => {}
                None => drop(
                    self.unreadable.insert(path, "it holds no certificate that can be read".into()),
                ),
            }
        }
    }

    fn certificate(&mut self, path: &str, not_after: Time) {
        let text = format!("{path} is valid until {not_after}");
        self.state(Fact::Certificate { path: path.to_owned(), not_after }, path, text);
    }

    fn version(&mut self, program: &str, fact: fn(String) -> Fact) {
        let Some(path) = self.machine.program(program) else { return };
        let source = format!("{program} --version");
        let output = self
            .checked(&source, Command::new(path).arg("--version").stdin(Stdio::null()).output());
        let said = output
            .map(|output| String::from_utf8_lossy(&output.stdout).trim().to_owned())
            .unwrap_or_default();
        let is_version = |word: &&str| {
            word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit())
                && word.contains('.')
        };
        if let Some(version) = said.split_whitespace().find(is_version) {
            self.state(fact(version.to_owned()), &source, said.clone());
        }
    }
}
