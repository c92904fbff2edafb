//! `klaxon scan`: the diagnosis without a screen.

use std::{path::PathBuf, process::ExitCode, sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use super::{COULD_NOT, Global, Outcome, cluster_flags::duration, open, output};
use crate::{
    config::dirs,
    engine::{Coverage, Options, Session, View},
    export,
    fix::Site,
    model::{Finding, Kind, Pod, Problem, SkipCause, Skipped, counted},
    source::{SourceKind, bundle, cluster},
};

/// A scan shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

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
        let options = bundle::Options { drops_originals: true, ..global.bundle.options(false) };
        open::paths_with(global, &args.paths, options)?
    };
    open::mention_half_done(&source).await;
    let session = open::session(source, Options { headless: true })?;
    let is_bundle = session.info().kind == SourceKind::Bundle;
    let mut view = with_progress(&session, (!is_bundle).then_some(args.deadline)).await;
    if !view.settled && !view.coverage.has_crashed() {
        let reason = format!("the scan reached its deadline of {:?}", args.deadline);
        for source in unread(&session, &view) {
            let gap = Skipped::new(source, SkipCause::Unfinished, &reason);
            Arc::make_mut(&mut view).coverage.add(gap);
        }
    }
    if is_bundle && has_read_nothing(&view) && !view.coverage.has_crashed() {
        let reasons =
            view.coverage.skipped.iter().map(|it| format!("\n  {}: {}", it.source, it.reason));
        let cause = format!(
            "Nothing in {} could be read.{}",
            session.info().name,
            reasons.collect::<String>()
        );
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

/// The bar is drawn on standard error, and only if that is a terminal.
pub(super) async fn with_progress(session: &Session, deadline: Option<Duration>) -> Arc<View> {
    let style =
        ProgressStyle::with_template("reading {bar:30} {bytes} of {total_bytes}, {eta} left");
    let bar =
        ProgressBar::no_length().with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    let draw = async {
        tokio::time::sleep(PROGRESS_DELAY).await;
        let mut views = session.views();
        while views.changed().await.is_ok() {
            if let Some((done, total)) = session.view().status.progress {
                bar.set_length(total);
                bar.set_position(done);
            }
        }
        session.view()
    };
    let view = tokio::select! { view = session.settled(deadline) => view, view = draw => view };
    bar.finish_and_clear();
    view
}

/// What the deadline cut short.
fn unread(session: &Session, view: &View) -> Vec<String> {
    let has_run = |pod: &Pod| pod.status.phase != "Pending";
    let pods = view.state.of_kind(Kind::Pod).filter(|it| it.pod().is_some_and(has_run));
    let pods = pods.filter(|pod| session.logs().streams_of(&pod.id).is_empty()).count();
    let logs = (pods > 0 && !view.status.caught_up)
        .then(|| format!("the logs of {}", counted(pods, "pod")));
    logs.into_iter().chain([Coverage::STILL_READING.into()]).collect()
}

fn has_read_nothing(view: &View) -> bool {
    let has_objects = view.state.object_count() > 0;
    view.coverage.lines == 0
        && view.coverage.events == 0
        && !has_objects
        && view.state.facts().next().is_none()
}
