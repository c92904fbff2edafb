//! `klaxon scan`: the diagnosis without a screen.

use std::{path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use super::{COULD_NOT, Global, Outcome, cluster_flags::duration, headless, open, output};
use crate::{
    config::dirs,
    engine::{Options, View},
    export,
    fix::Site,
    model::{Finding, Problem},
    source::{SourceKind, cluster},
};

#[derive(clap::Args)]
#[command(
    after_help = "Exits 1 if something active is an error. Otherwise it exits 0 if it read all that it was asked to, and 2 if it did not.\n
Examples:
  klaxon scan -n shop
  klaxon scan support-bundle.tar.gz --format markdown > incident.md
  journalctl -u kubelet | klaxon scan -"
)]
pub struct Args {
    /// Files, folders, archives or `-`. Without any, the cluster
    paths: Vec<PathBuf>,
    #[arg(long, value_enum, default_value = "text")]
    format: Format,
    /// Scan this machine as a node, with no API server
    #[arg(long, conflicts_with = "paths")]
    node: bool,
    /// How long a cluster or a node may take, such as `90s`
    #[arg(long, default_value = "30s", value_name = "DURATION", value_parser = duration)]
    deadline: Duration,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    /// An incident report
    Markdown,
}

pub async fn run(args: Args, global: &Global) -> Outcome {
    report(args, global, |_| Ok(())).await
}

/// `narrow` may change the view before it is printed.
pub async fn report(
    args: Args,
    global: &Global,
    narrow: impl FnOnce(&mut Arc<View>) -> Result<(), Problem>,
) -> Outcome {
    let source = if args.node {
        open::node(global)?
    } else if args.paths.is_empty() {
        // The rest of the time is for what the diagnosis then asks for.
        let patience = Some(args.deadline * 2 / 3);
        open::cluster(cluster::Options { once: true, patience, ..global.cluster.options() })?
    } else {
        headless::open_paths(global, &args.paths)?
    };
    open::mention_half_done(&source).await;
    let session = open::session(source, Options { headless: true })?;
    let is_bundle = session.info().kind == SourceKind::Bundle;
    let mut view = headless::read(&session, args.deadline, true).await;
    if is_bundle && has_read_nothing(&view) && !view.coverage.has_crashed() {
        let reasons = headless::skipped_lines(&view);
        let cause = format!("Nothing in {} could be read.{reasons}", session.info().name);
        return Err(Problem::new(cause, "Give logs, kubectl output, or a bundle that holds them."));
    }
    narrow(&mut view)?;
    let options = export::Options { redact: !global.no_redact, ..Default::default() };
    output::print(&match args.format {
        Format::Text => export::text::report(&view, options),
        Format::Json => export::json::report(&view, options),
        Format::Markdown => {
            let site = Site::new(session.info(), session.api(), &dirs::state()?);
            site.identify_if_reachable().await?;
            export::markdown::report(&session, &view, &site, options)
        }
    })?;
    let code = match (view.findings.iter().any(Finding::is_alarm), view.coverage.complete) {
        (true, _) => ExitCode::FAILURE,
        (false, true) => ExitCode::SUCCESS,
        (false, false) => ExitCode::from(COULD_NOT),
    };
    // The process is about to end, which frees a large bundle faster than dropping it would.
    if is_bundle {
        std::mem::forget((session, view));
    }
    Ok(code)
}

fn has_read_nothing(view: &View) -> bool {
    let has_objects = view.state.object_count() > 0;
    view.coverage.lines == 0
        && view.coverage.events == 0
        && !has_objects
        && view.state.facts().next().is_none()
}
