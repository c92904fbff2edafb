//! A fix as commands to read and copy, written without asking the cluster.

use serde_json::{Value as Json, json};

use super::{
    fill::{Context, Filler},
    grant::{Account, Grant},
    offer::Revision,
    shell::{self, comment, join, quote},
};
use crate::model::*;

/// The kubectl or shell equivalent of a fix, a line for each step. Unknown values read `<name>`.
pub fn command_text(finding: &Finding, fix: &Fix, values: &Values, context: &Context) -> String {
    let fill = Filler::with_gaps(finding, values, context);
    let node = fill.node().unwrap_or_default();
    shell::script(fix.steps.iter().map(|step| {
        let text = step_text(step, fix, &fill, values).unwrap_or_else(|why| comment(&why.cause));
        (step.is_on_node().then_some(node.as_str()), text)
    }))
}

/// An object as a command names it. Where even its kind is unknown, the whole name is a blank.
struct Target {
    kind: Option<Kind>,
    namespace: String,
    kind_and_name: String,
}

impl Target {
    fn of(template: &Template, fill: &Filler) -> Result<Self, Problem> {
        match fill.target(template) {
            Ok(id) => Ok(Self {
                kind: Some(id.kind),
                kind_and_name: id.kind_and_name(),
                namespace: id.namespace,
            }),
            Err(problem) if template.0.contains('/') => Err(problem),
            Err(_) => Ok(Self {
                kind: None,
                namespace: fill.namespace()?,
                kind_and_name: "<kind>/<name>".into(),
            }),
        }
    }

    fn workload(fill: &Filler) -> Result<Self, Problem> {
        Self::of(&"{workload}".into(), fill)
    }

    fn pod_spec_pointer(&self) -> &'static str {
        pod_spec_pointer(self.kind.unwrap_or(Kind::Deployment))
    }
}

fn kubectl(verb: &str, target: &Target, rest: &[&str]) -> String {
    shell::kubectl_in(&target.namespace, verb, &target.kind_and_name, rest)
}

fn step_text(step: &Step, fix: &Fix, fill: &Filler, values: &Values) -> Result<String, Problem> {
    let filled = |merge: &Option<Json>| merge.as_ref().map(|merge| fill.json(merge)).transpose();
    let target = |template| Target::of(template, fill);
    Ok(match step {
        Step::Patch { target: name, merge, remove } => {
            patch(&target(name)?, filled(merge)?, &fill.texts(remove)?)
        }
        Step::PatchPod { merge, remove } => {
            let target = Target::workload(fill)?;
            let base = target.pod_spec_pointer();
            let remove: Vec<_> =
                fill.texts(remove)?.iter().map(|at| base.to_owned() + at).collect();
            patch(&target, filled(merge)?.map(|merge| nest(base, merge)), &remove)
        }
        Step::PatchContainer { merge, remove } => {
            let (target, merge) = (Target::workload(fill)?, filled(merge)?);
            if !remove.is_empty() {
                let (remove, name) = (fill.texts(remove)?.join(", "), fill.container()?);
                let add = merge.map(|merge| format!(", and add {merge}")).unwrap_or_default();
                return Ok(by_hand(&target, &format!("in container {name}, remove {remove}{add}")));
            }
            let spec = fill.in_container(merge.unwrap_or_default())?;
            patch(&target, Some(nest(target.pod_spec_pointer(), spec)), &[])
        }
        Step::EditText { target: name, key, find, replace, summary } => {
            let edit = match summary {
                Some(summary) => fill.text(summary)?,
                None => format!("replace /{find}/ with \"{}\"", fill.text(replace)?),
            };
            by_hand(&target(name)?, &format!("in {key}, {edit}"))
        }
        Step::Create { manifest } => {
            let mut manifest = fill.json(manifest)?;
            let kind = Kind::of_manifest(&manifest);
            if let Some(meta) = manifest.get_mut("metadata").and_then(Json::as_object_mut)
                && kind.is_some_and(Kind::is_namespaced)
            {
                meta.entry("namespace").or_insert(fill.namespace()?.into());
            }
            create(&manifest)
        }
        Step::Delete { target: name } => kubectl("delete", &target(name)?, &[]),
        Step::Restart { target: name } => {
            let (id, target) = (fill.target(name).ok(), target(name)?);
            match target.kind {
                Some(Kind::Pod)
                    if fill.workload().ok() == id || fill.context.is_workload_unknown =>
                {
                    let get = kubectl("get", &target, &["-o", "yaml"]);
                    format!("{get} | kubectl replace --force -f -")
                }
                Some(Kind::Pod) => kubectl("delete", &target, &[]),
                _ => kubectl("rollout restart", &target, &[]),
            }
        }
        Step::Rollback { target: name } => {
            let undo = |to: &str| {
                Ok::<_, Problem>(kubectl(
                    "rollout undo",
                    &target(name)?,
                    &[&format!("--to-revision={to}")],
                ))
            };
            match &fill.context.revision {
                Some(Revision::Number(number)) => undo(&number.to_string())?,
                Some(Revision::Named(name)) => {
                    format!("{}  # the number of ControllerRevision {name}", undo("<revision>")?)
                }
                None => undo("<revision>")?,
            }
        }
        Step::Scale { target: name, replicas } => {
            let count = fill.json(replicas)?;
            let count = count.as_str().map_or(count.to_string(), str::to_owned);
            kubectl("scale", &target(name)?, &["--replicas", &count])
        }
        Step::Cordon => join(["kubectl", "cordon", &fill.node()?]),
        Step::Uncordon => join(["kubectl", "uncordon", &fill.node()?]),
        Step::Drained => drain(&fill.node()?),
        Step::Grant { verbs, group, resource, namespace } => {
            let named = values.get("user").and_then(|user| Account::of_user(&user.text));
            let account = match named {
                Some(account) => account,
                None => Account {
                    namespace: fill.namespace()?,
                    name: fill.text(&"{serviceaccount}".into())?,
                },
            };
            let (group, resource) = (fill.text(group)?, fill.text(resource)?);
            let namespace = fill.text(namespace).unwrap_or_default();
            Grant::new(account, fill.texts(verbs)?, group, resource, namespace)
                .commands()
                .join("\n")
        }
        Step::Sysctl { key, value } => {
            let (key, value) = (fill.text(key)?, fill.text(value)?);
            let persist = write_file(&sysctl_file(&key), &format!("{key} = {value}\n"));
            let set = join(["sysctl", "-w", &format!("{key}={value}")]);
            if fix.lowers || !is_sysctl_limit(&value) {
                return Ok(format!("{set}\n{persist}"));
            }
            let is_less = format!("[ \"$({})\" -lt {value} ]", join(["sysctl", "-n", &key]));
            format!("if {is_less}; then {set}; {persist}; fi")
        }
        Step::Module { name } => {
            let name = fill.text(name)?;
            let persist = write_file(&module_file(&name), &format!("{name}\n"));
            format!("{}\n{persist}", join(["modprobe", &name]))
        }
        Step::RestartUnit { unit } => restart_unit(&fill.text(unit)?, fill.context.is_windows),
        Step::EditFile { path, find, replace, otherwise, .. } => {
            let escaped = |text: &str| text.replace('@', r"\@").replace('!', r"\!");
            let others = otherwise.iter().map(|it| (&it.find, &it.replace));
            let edits = [(find, replace)].into_iter().chain(others).map(|(find, replace)| {
                Ok(format!("s!{}!{}!g", escaped(find), escaped(&fill.replacement(replace)?)))
            });
            let edit = edits.collect::<Result<Vec<_>, Problem>>()?.join(" or ");
            let path = fill.text(path)?;
            format!("{} && {}", back_up(&path), join(["perl", "-0777", "-pi", "-e", &edit, &path]))
        }
        Step::WriteFile { path, content } => {
            let path = fill.text(path)?;
            format!("{}; {}", back_up(&path), write_file(&path, &fill.text(content)?))
        }
        Step::RemoveFile { path } => {
            let path = fill.text(path)?;
            format!("{} && {}", back_up(&path), join(["rm", &path]))
        }
        Step::NodeRun { argv } | Step::Local { argv } => join(fill.texts(argv)?),
        Step::Powershell { argv } => shell::powershell(&fill.texts(argv)?),
        Step::Manual { text, command } => {
            let command = command.iter().map(|command| command.command(values).text);
            let lines: Vec<_> = [comment(&text.fill(values))].into_iter().chain(command).collect();
            lines.join("\n")
        }
    })
}

fn patch(target: &Target, merge: Option<Json>, remove: &[String]) -> String {
    // Only built-in kinds take a strategic merge patch, which merges lists by name.
    let is_custom = target.kind.is_some_and(|kind| !kind.is_built_in());
    let replaces_list = if is_custom { has_list } else { has_unnamed_list };
    if target.kind == Some(Kind::Pod) || merge.as_ref().is_some_and(replaces_list) {
        // kubectl would replace such a list whole, and most of a pod can't be patched at all.
        let removals = remove.iter().map(|pointer| format!("remove {pointer}"));
        let edits: Vec<_> = removals.chain(merge.map(|merge| format!("add {merge}"))).collect();
        return by_hand(target, &edits.join(", "));
    }
    let removals: Json = remove.iter().map(|at| json!({ "op": "remove", "path": at })).collect();
    let removal = (!remove.is_empty())
        .then(|| kubectl("patch", target, &["--type", "json", "-p", &removals.to_string()]));
    let flags: &[&str] = if is_custom { &["--type", "merge", "-p"] } else { &["-p"] };
    let merge = merge.map(|it| kubectl("patch", target, &[flags, &[&it.to_string()]].concat()));
    removal.into_iter().chain(merge).collect::<Vec<_>>().join("\n")
}

fn has_list(json: &Json) -> bool {
    json.is_array() || json.as_object().is_some_and(|table| table.values().any(has_list))
}

fn has_unnamed_list(json: &Json) -> bool {
    match json {
        Json::Array(items) => items
            .iter()
            .any(|item| item.get("name").or(item.get("port")).is_none() || has_unnamed_list(item)),
        Json::Object(table) => table.values().any(has_unnamed_list),
        _ => false,
    }
}

fn by_hand(target: &Target, what: &str) -> String {
    format!("{}  # {}", kubectl("edit", target, &[]), one_line(what))
}

/// `inner`, under the keys of a JSON pointer.
pub fn nest(pointer: &str, inner: Json) -> Json {
    pointer
        .rsplit('/')
        .filter(|key| !key.is_empty())
        .fold(inner, |inner, key| json!({ key: inner }))
}

/// Not beside the file: the kubelet and the runtime load whatever lies in their config folders.
pub fn back_up(path: &str) -> String {
    join(["cp", "-p", path, "/var/tmp/"])
}

pub fn write_file(path: &str, content: &str) -> String {
    format!("{} > {}", join(["printf", "%s\\n"].into_iter().chain(content.lines())), quote(path))
}

pub fn create(manifest: &Json) -> String {
    format!("printf %s {} | kubectl create -f -", quote(&manifest.to_string()))
}

pub fn drain(node: &str) -> String {
    join(["kubectl", "drain", node, "--ignore-daemonsets"])
}

pub fn restart_unit(unit: &str, is_windows: bool) -> String {
    match is_windows {
        true => shell::powershell(&["Restart-Service", "-Name", unit].map(String::from)),
        false => join(["systemctl", "restart", unit]),
    }
}

/// 0 and 1 turn something off or on. A greater number is taken for a limit.
pub fn is_sysctl_limit(value: &str) -> bool {
    value.parse::<u128>().is_ok_and(|number| number > 1)
}

pub fn sysctl_file(key: &str) -> String {
    format!("/etc/sysctl.d/99-klaxon-{}.conf", key.replace('/', "."))
}

pub fn module_file(name: &str) -> String {
    format!("/etc/modules-load.d/klaxon-{name}.conf")
}

/// Where an object of this kind keeps the spec of its pods.
pub fn pod_spec_pointer(kind: Kind) -> &'static str {
    match kind {
        Kind::Pod => "/spec",
        Kind::CronJob => "/spec/jobTemplate/spec/template/spec",
        _ => "/spec/template/spec",
    }
}
