//! The machines: their Node objects, their units and their files.

use std::ops::ControlFlow;

use serde_json::{Value as Json, json};

use super::{
    incident::Machine,
    process::Process,
    store::{is_ready, normal, text, with_times},
    world::{World, later},
};
use crate::{model::*, parse};

/// As in the unit that kubeadm's packages install.
const RESTART_MILLIS: i64 = 10_000;

#[derive(Default)]
pub(super) struct Unit {
    pub process: Option<Process>,
    next_try: Time,
    restarts: u32,
    lines: u64,
}

impl World {
    /// A unit runs on each node where one of its runs applies.
    pub(super) fn run_units(&mut self) {
        let incident = self.incident.clone();
        for (index, program) in incident.programs.iter().enumerate() {
            let Some(name) = &program.unit else { continue };
            for Machine { name: node, .. } in &incident.nodes {
                let key = (node.clone(), name.clone());
                let mut unit = self.units.remove(&key).unwrap_or_default();
                if unit.process.is_none() && unit.next_try <= self.now {
                    let origin =
                        Origin::Node { node: Some(node.clone()), unit: Some(name.clone()) };
                    let mut process = Process::start(self, index, node, origin);
                    (process.restarts, process.lines) = (unit.restarts, unit.lines);
                    unit.process = process.behaviour(&incident).is_some().then_some(process);
                }
                if let Some(process) = &mut unit.process {
                    let ended = process.go_on(self, &incident);
                    unit.lines = process.lines;
                    if let Some((_, finished)) = ended {
                        (unit.process, unit.restarts) = (None, unit.restarts + 1);
                        unit.next_try = later(finished, RESTART_MILLIS);
                    }
                }
                self.units.insert(key, unit);
            }
        }
    }

    pub(super) fn restart_unit(&mut self, node: &str, name: &str) {
        let key = (node.to_owned(), name.to_owned());
        if let Some(unit) = self.units.get_mut(&key) {
            (unit.process, unit.next_try) = (None, self.now);
        }
        if name == "kubelet" {
            self.pods.values_mut().for_each(|pod| pod.forgive(node, self.now));
        }
        self.restarted.insert(key);
    }

    pub(super) fn report_nodes(&mut self) {
        let incident = self.incident.clone();
        for machine in &incident.nodes {
            let (id, here) = (ObjectRef::node(&machine.name), World::on(&machine.name));
            if self.store.get(&id).is_none() && machine.joined.holds(self, here) {
                self.store.create(&id, manifest(machine), None, self.now);
            }
            let Some(node) = self.store.get(&id) else { continue };
            let fault = incident.not_ready.iter().find(|fault| fault.when.holds(self, here));
            let (status, reason, message) = match fault.map(|fault| fault.message.as_deref()) {
                None => ("True", "KubeletReady", "kubelet is posting ready status"),
                Some(Some(message)) => ("False", "KubeletNotReady", message),
                Some(None) => {
                    ("Unknown", "NodeStatusUnknown", "Kubelet stopped posting node status.")
                }
            };
            let earlier = text(&node["status"]["conditions"][0]["message"]);
            if earlier == message {
                continue;
            }
            let has_turned = !earlier.is_empty() && is_ready(node) != fault.is_none();
            let ready =
                json!({ "type": "Ready", "status": status, "reason": reason, "message": message });
            self.store.set(&id, "/status/conditions", with_times(vec![ready], node, self.now));
            if has_turned {
                let reason = if fault.is_none() { "NodeReady" } else { "NodeNotReady" };
                let message = format!("Node {} status is now: {reason}", id.name);
                self.store.record(&id, normal("kubelet", reason, message), self.now);
            }
        }
    }

    /// Reads the node's files as those of a bundle are read.
    pub(super) fn report_facts(&mut self, node: &str) {
        let outbox = &mut self.store.outbox;
        for (path, content) in self.files.get(node).into_iter().flatten() {
            let input = parse::Input { node: Some(node.to_owned()), ..parse::Input::named(path) };
            // A file that is no known configuration simply holds no facts.
            let _ = parse::read(input, content.as_bytes(), &mut |observation| {
                outbox
                    .extend(Some(observation).filter(|it| matches!(it, Observation::NodeFact(_))));
                ControlFlow::Continue(())
            });
        }
        let machines = self.incident.nodes.iter().filter(|machine| machine.name == node);
        outbox.extend(machines.map(|Machine { version, .. }| {
            Observation::NodeFact(Box::new(NodeFact {
                node: Some(node.to_owned()),
                fact: Fact::KubeletVersion(version.clone()),
                cited: Evidence::about(
                    &ObjectRef::node(node),
                    format!("kubeletVersion: {version}"),
                ),
            }))
        }));
    }
}

fn manifest(machine: &Machine) -> Json {
    const CONTROL_PLANE: &str = "node-role.kubernetes.io/control-plane";
    let (system, image) = match machine.windows {
        true => ("windows", "Windows Server 2022 Datacenter"),
        false => ("linux", "Ubuntu 22.04.5 LTS"),
    };
    let mut labels = machine.labels.clone();
    labels.insert("kubernetes.io/hostname".into(), machine.name.clone());
    labels.insert("kubernetes.io/os".into(), system.into());
    let mut spec = json!({});
    if machine.control_plane {
        labels.insert(CONTROL_PLANE.into(), String::new());
        spec["taints"] = json!([{ "key": CONTROL_PLANE, "effect": "NoSchedule" }]);
    }
    json!({
        "metadata": { "labels": labels },
        "spec": spec,
        "status": {
            "allocatable": { "cpu": machine.cpu, "memory": machine.memory, "pods": "110" },
            "addresses": [
                { "type": "InternalIP", "address": machine.address },
                { "type": "Hostname", "address": machine.name },
            ],
            "nodeInfo": {
                "kubeletVersion": machine.version, "containerRuntimeVersion": machine.runtime,
                "operatingSystem": system, "osImage": image, "architecture": "amd64",
            },
        },
    })
}
