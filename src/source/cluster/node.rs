//! What the API server's proxy to a kubelet can tell of its node.

use std::{collections::HashMap, ops::ControlFlow};

use serde::Deserialize;
use tokio::sync::Mutex;

use super::{
    call::{Call, escaped},
    connection::{Connection, Error},
    resource::object_path,
};
use crate::{model::*, parse};

const JOURNAL_LINES: u32 = 2000;
const FILE_BYTES: u32 = 512 << 10;
/// Enough of a log's end to find it again in a later answer.
const ENDING_BYTES: usize = 2048;

fn proxied(node: &str, path: &str) -> Call {
    Call::get(format!("{}/proxy/{path}", object_path(&ObjectRef::node(node))))
}

#[derive(Deserialize)]
struct Configz {
    kubeletconfig: KubeletConfig,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct KubeletConfig {
    cgroup_driver: Option<CgroupDriver>,
    resolv_conf: Option<String>,
}

fn observed(node: &str, source: &str, text: String, fact: Fact) -> Observation {
    let cited = Evidence { source: format!("node/{node}{source}"), text, ..Evidence::default() };
    Observation::NodeFact(NodeFact { node: Some(node.into()), fact, cited }.into())
}

/// The versions that a node reports. They need no access to its kubelet.
pub async fn versions(connection: &Connection, node: &str) -> Vec<Observation> {
    let json = connection.fetch(Call::get(object_path(&ObjectRef::node(node)))).await;
    // Whatever hides a node is reported by the watch of nodes.
    let object = json.ok().and_then(|json| Object::from_slice(Kind::Node, &json).ok());
    let Some(info) = object.as_ref().and_then(Object::node).map(|node| &node.status.node_info)
    else {
        return Vec::new();
    };
    let reported = |field: &str, version: &String, fact: fn(String) -> Fact| {
        let text = format!("{field}: {version}");
        (!version.is_empty()).then(|| observed(node, "", text, fact(version.clone())))
    };
    let kubelet = reported("kubeletVersion", &info.kubelet_version, Fact::KubeletVersion);
    let runtime = &info.container_runtime_version;
    kubelet
        .into_iter()
        .chain(reported("containerRuntimeVersion", runtime, Fact::RuntimeVersion))
        .collect()
}

/// The settings that the kubelet is running with.
pub async fn settings(connection: &Connection, node: &str) -> Result<Vec<Observation>, String> {
    let json =
        connection.fetch(proxied(node, "configz")).await.map_err(|error| error.to_string())?;
    let Configz { kubeletconfig: config } =
        serde_json::from_slice(&json).map_err(|error| Error::garbled(error).to_string())?;
    let driver = config
        .cgroup_driver
        .map(|driver| (format!("cgroupDriver: {driver}"), Fact::KubeletCgroupDriver(driver)));
    let resolver = config.resolv_conf.filter(|path| !path.is_empty());
    let resolver =
        resolver.map(|path| (format!("resolvConf: {path}"), Fact::KubeletResolverFile(path)));
    let facts = driver.into_iter().chain(resolver);
    Ok(facts.map(|(text, fact)| observed(node, "/configz", text, fact)).collect())
}

/// How far each unit's log has been reported, so that asking again repeats nothing.
#[derive(Default)]
pub struct Logs(Mutex<HashMap<(String, String), Reported>>);

#[derive(Default)]
struct Reported {
    lines: u64,
    ending: Vec<u8>,
}

impl Logs {
    pub async fn read(
        &self,
        connection: &Connection,
        node: &str,
        unit: &str,
    ) -> Result<Vec<Observation>, String> {
        let text = fetch_log(connection, node, unit).await?;
        let mut all = self.0.lock().await;
        let reported = all.entry((node.into(), unit.into())).or_default();
        let known = memchr::memmem::rfind(&text, &reported.ending).filter(|_| reported.lines > 0);
        let new = &text[known.map_or(0, |start| start + reported.ending.len())..];
        let input = parse::Input {
            origin: Some(Origin::Node { node: Some(node.into()), unit: Some(unit.into()) }),
            node: Some(node.into()),
            first_number: reported.lines + 1,
            ..parse::Input::named(format!("node/{node}/{unit}"))
        };
        let mut observations = Vec::new();
        let outcome = parse::read(input, new, &mut |observation| {
            observations.push(observation);
            ControlFlow::Continue(())
        });
        match outcome {
            Ok(()) | Err(parse::Error::Empty) => {}
            Err(error) => return Err(error.to_string()),
        }
        if let (None, 1.., Some(Observation::Log(first))) =
            (known, reported.lines, observations.first())
        {
            let text =
                "Possible gap: the node's log moved on further than one read reaches.".into();
            let notice =
                Line { number: reported.lines + 1, text, is_notice: true, ..Line::default() };
            let block = LogBlock::from_lines(first.stream.clone(), [&notice]);
            observations.insert(0, Observation::Log(block));
        }
        reported.lines += memchr::memchr_iter(b'\n', new).count() as u64;
        reported.ending = text[text.len().saturating_sub(ENDING_BYTES)..].to_vec();
        Ok(observations)
    }
}

/// A kubelet that can't answer a query says so, or lists /var/log, with status 200.
fn is_journal(text: &[u8]) -> bool {
    let start = String::from_utf8_lossy(&text[..text.len().min(200)]);
    let non_answers = [
        "<",
        "options present and query resolved to log files",
        "log not found for",
        "error: journal output not available",
        "-- No entries --",
    ];
    let start = start.trim_start();
    !start.is_empty() && !non_answers.iter().any(|words| start.starts_with(words))
}

/// The end of a unit's log, in whole lines: from the journal, or else from its file in /var/log.
async fn fetch_log(connection: &Connection, node: &str, unit: &str) -> Result<Vec<u8>, String> {
    let query = proxied(node, "logs/").with("query", unit).with("tailLines", JOURNAL_LINES);
    match connection.fetch(query).await {
        Ok(text) if is_journal(&text) => return Ok(text),
        Err(error) if !matches!(error.code(), Some(400 | 404 | 405 | 406)) => {
            return Err(error.to_string());
        }
        _ => {}
    }
    let file = proxied(node, &format!("logs/{}.log", escaped(unit)));
    let end = file.header("range", format!("bytes=-{FILE_BYTES}")).uncompressed();
    let text = match connection.fetch(end).await {
        Ok(text) => text,
        Err(error) if matches!(error.code(), Some(404 | 405)) => {
            return Err(format!(
                "the kubelet serves neither the journal (see its enableSystemLogQuery setting) nor \
                 /var/log/{unit}.log; run `klaxon node` on the node"
            ));
        }
        Err(error) => return Err(error.to_string()),
    };
    let after_break = |position: Option<usize>| position.map_or(0, |position| position + 1);
    let is_cut = text.len() == FILE_BYTES as usize;
    let start = after_break(memchr::memchr(b'\n', &text).filter(|_| is_cut));
    Ok(text[start..after_break(memchr::memrchr(b'\n', &text))].to_vec())
}
