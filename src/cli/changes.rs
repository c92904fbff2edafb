//! `klaxon changes`: what changed, newest first.

use std::{path::PathBuf, process::ExitCode, time::Duration};

use super::{COULD_NOT, Global, Outcome, cluster_flags::duration, headless, open, output};
use crate::{
    engine::Options,
    export::{self, changes::Changes},
    model::Problem,
    source::cluster,
};

#[derive(clap::Args)]
#[command(
    after_help = "--since and --since-time limit how far back it goes. For files, --since counts from when they were saved.
Exits 0 if it read all that it was asked to, and 2 if it did not.\n
Examples:
  klaxon changes -n shop --since 2h
  kubectl get all,configmaps -A -o json --show-managed-fields | klaxon changes -"
)]
pub struct Args {
    /// Files, folders, archives or `-`. Without any, the cluster
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// How long a cluster may take, such as `90s`
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = duration)]
    deadline: Duration,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

pub async fn run(args: Args, global: &Global) -> Outcome {
    let (is_cluster, flags) = (args.paths.is_empty(), global.cluster.options());
    let namespace = flags.namespace.clone();
    let source = if is_cluster {
        let patience = Some(args.deadline * 9 / 10);
        open::cluster(cluster::Options { once: true, only_changes: true, patience, ..flags })?
    } else {
        headless::open_paths(global, &args.paths)?
    };
    let session = open::session(source, Options { headless: true })?;
    let view = headless::read(&session, args.deadline, false).await;
    if !is_cluster && view.state.object_count() == 0 && view.coverage.events == 0 {
        let reasons = headless::skipped_lines(&view);
        return Err(Problem::new(
            format!("{} holds no objects or events.{reasons}", session.info().name),
            "Save them with `kubectl get all,configmaps,events -o json --show-managed-fields`.",
        ));
    }
    let options = export::Options { redact: !global.no_redact, ..Default::default() };
    let mut changes = Changes::of(&view, namespace.as_deref(), options);
    let now = changes.latest().filter(|_| !is_cluster).map_or(view.now, |it| it.max(view.now));
    let since =
        global.cluster.since.filter(|it| !it.is_zero()).and_then(|it| now.checked_sub(it).ok());
    if let Some(earliest) = global.cluster.since_time.or(since) {
        changes.keep_since(earliest);
    }
    output::print(&match args.format {
        Format::Text => changes.text(),
        Format::Json => changes.json(),
    })?;
    Ok(if view.coverage.complete { ExitCode::SUCCESS } else { ExitCode::from(COULD_NOT) })
}
