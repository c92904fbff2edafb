//! `minikube logs`: sections under `==> NAME <==`, each from a container, a unit or a command.

mod inventory;

use inventory::Inventory;

use super::{
    command::Command,
    layout::{Layout, Part},
};
use crate::{
    model::{Object, Origin, SkipCause},
    parse::{
        log::record::{Record, is_fence},
        names::is_name,
        sink::Sink,
        time::{Clock, Stamp},
    },
};

/// Up to 1.19 every line has this before it, and up to 1.32 a heading and the line after it.
const BULLET: &str = "* ";
/// Before 1.4, a container's heading had no id.
const OLD_CONTAINERS: &[&str] = &[
    "coredns",
    "kube-addon-manager",
    "kube-apiserver",
    "kube-controller-manager",
    "kube-proxy",
    "kube-scheduler",
    "kubernetes-dashboard",
    "storage-provisioner",
];

#[derive(Clone, PartialEq)]
enum Section {
    Audit,
    /// What minikube itself logged on the user's machine.
    LastStart,
    Unit(&'static str),
    Container {
        name: String,
        id: String,
    },
    ContainerStatus,
    DescribeNodes,
    /// Uptime and versions, or minikube's last words on a start that failed.
    Text,
}

impl Section {
    /// `tail` prints such headings too, so only minikube's own names count.
    fn named(name: &str) -> Option<Self> {
        Some(match name {
            "Audit" => Self::Audit,
            "Last Start" => Self::LastStart,
            "kubelet" => Self::Unit("kubelet"),
            "Docker" => Self::Unit("docker"),
            "containerd" => Self::Unit("containerd"),
            "CRI-O" => Self::Unit("crio"),
            "dmesg" => Self::Unit("kernel"),
            "container status" => Self::ContainerStatus,
            "describe nodes" => Self::DescribeNodes,
            "kernel" => Self::Text,
            _ if OLD_CONTAINERS.contains(&name) => {
                Self::Container { name: name.into(), id: String::new() }
            }
            _ => {
                let (name, id) = name.strip_suffix(']')?.split_once(" [")?;
                let id = id.trim_matches('"');
                (inventory::is_id(id) && is_name(&name.replace('_', "-"))).then_some(())?;
                Self::Container { name: name.into(), id: id.into() }
            }
        })
    }
}

/// The name in a heading, and whether a bullet stands before it.
fn heading(text: &str) -> Option<(&str, bool)> {
    let text = text.trim();
    let bare = text.strip_prefix(BULLET);
    Some((bare.unwrap_or(text).strip_prefix("==> ")?.strip_suffix(" <==")?, bare.is_some()))
}

/// Whoever pasted the output has gone on to something else.
fn ends_output(text: &str) -> bool {
    let has_prompt = || text.split("kubectl").next().is_some_and(|it| it.contains(['$', '#', '>']));
    is_fence(text) || Command::parse(text).is_some_and(|it| it.verb().is_some()) && has_prompt()
}

#[derive(Default)]
pub struct Minikube {
    section: Option<Section>,
    has_bullets: bool,
    inventory: Inventory,
    /// When minikube last started. It may be the only date in the output that has a year.
    pub started: Option<Stamp>,
}

impl Minikube {
    pub fn is_in_section(&self) -> bool {
        self.section.is_some()
    }

    /// Notes whose each line is, and gives back all but minikube's record of its own work.
    pub fn sort(
        &mut self,
        records: Vec<Record>,
        layout: &mut Layout,
        sink: &mut Sink,
    ) -> Vec<Record> {
        let mut kept = Vec::with_capacity(records.len());
        // A log may come before the table that says whose it is.
        let mut logs: Vec<(Section, Vec<u64>)> = Vec::new();
        for mut record in records {
            if self.turn_at(&record, layout, sink) || self.section.is_none() {
                kept.push(record);
                continue;
            }
            if self.has_bullets && (record.text.starts_with(BULLET) || record.text == "*") {
                record.text.drain(..BULLET.len().min(record.text.len()));
            }
            // When a start fails, its last message may be all that there is to go on.
            if self.section == Some(Section::LastStart) && record.text.contains(" Exiting due to ")
            {
                self.section = Some(Section::Text);
            }
            if let Some(date) = record.text.strip_prefix("Log file created at: ") {
                self.started = Stamp::leading(date).map(|(stamp, _)| stamp);
            }
            match &self.section {
                Some(Section::Audit | Section::LastStart) => continue,
                Some(Section::ContainerStatus) => self.inventory.note_container(&record.text),
                Some(Section::DescribeNodes) => self.inventory.note_description(&record.text),
                Some(Section::Text) | None => {}
                Some(_) if record.text.trim().is_empty() => {}
                Some(section) => match logs.last_mut().filter(|(last, _)| last == section) {
                    Some((_, numbers)) => numbers.push(record.number),
                    None => logs.push((section.clone(), vec![record.number])),
                },
            }
            kept.push(record);
        }
        for (section, numbers) in logs {
            let origin = match section {
                Section::Container { name, id } => self.inventory.origin(&name, &id),
                Section::Unit(unit) => {
                    Origin::Node { node: self.inventory.node(), unit: Some(unit.into()) }
                }
                _ => continue,
            };
            layout.parts.extend(numbers.into_iter().map(|it| (it, Part::Log(origin.clone()))));
        }
        kept
    }

    /// Whether a section begins or ends at this line.
    fn turn_at(&mut self, record: &Record, layout: &mut Layout, sink: &mut Sink) -> bool {
        let Some((name, has_bullet)) = heading(&record.text) else {
            return self.section.take_if(|_| ends_output(&record.text)).is_some();
        };
        (self.section, self.has_bullets) = (Section::named(name), has_bullet);
        let command = match &self.section {
            None => return true,
            Some(Section::DescribeNodes) => Command::kubectl(&["describe", "nodes"]),
            Some(Section::Audit | Section::LastStart) => {
                let reason =
                    "its Audit and Last Start sections are about minikube, not the cluster";
                sink.skipped(SkipCause::Irrelevant, reason.into());
                Command::default()
            }
            Some(_) => Command::default(),
        };
        layout.heading(record.number, command);
        true
    }

    /// The pods that the tables name, if these have said anything new.
    pub fn take_pods(&mut self, clock: &Clock) -> Vec<Object> {
        self.inventory.take_pods(clock)
    }
}
