//! Reads a source to its end without a screen, for `scan`, `why` and `changes`.

use std::{path::PathBuf, sync::Arc, time::Duration};

use indicatif::{ProgressBar, ProgressStyle};

use super::{Global, open};
use crate::{
    engine::{Coverage, Session, View},
    model::{Kind, Pod, Problem, SkipCause, Skipped, counted},
    source::{Source, SourceKind, bundle},
};

/// A scan shorter than this shows no progress bar.
const PROGRESS_DELAY: Duration = Duration::from_millis(300);

pub fn open_paths(global: &Global, paths: &[PathBuf]) -> Result<Source, Problem> {
    let options = bundle::Options { drops_originals: true, ..global.bundle.options(false) };
    open::paths_with(global, paths, options)
}

/// What the deadline cuts short is listed as unread. Files have no deadline.
pub async fn read(session: &Session, deadline: Duration, wants_logs: bool) -> Arc<View> {
    let is_bundle = session.info().kind == SourceKind::Bundle;
    let mut view = with_progress(session, (!is_bundle).then_some(deadline)).await;
    if !view.settled && !view.coverage.has_crashed() {
        let reason = format!("the scan reached its deadline of {deadline:?}");
        let logs = wants_logs.then(|| unread_logs(session, &view)).flatten();
        for source in logs.into_iter().chain([Coverage::STILL_READING.into()]) {
            let gap = Skipped::new(source, SkipCause::Unfinished, &reason);
            Arc::make_mut(&mut view).coverage.add(gap);
        }
    }
    view
}

/// Each thing that was skipped and why, on a line of its own.
pub fn skipped_lines(view: &View) -> String {
    view.coverage.skipped.iter().map(|it| format!("\n  {}: {}", it.source, it.reason)).collect()
}

/// The bar is drawn on standard error, and only if that is a terminal.
async fn with_progress(session: &Session, deadline: Option<Duration>) -> Arc<View> {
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

fn unread_logs(session: &Session, view: &View) -> Option<String> {
    let has_run = |pod: &Pod| pod.status.phase != "Pending";
    let pods = view.state.of_kind(Kind::Pod).filter(|it| it.pod().is_some_and(has_run));
    let pods = pods.filter(|pod| session.logs().streams_of(&pod.id).is_empty()).count();
    (pods > 0 && !view.status.caught_up).then(|| format!("the logs of {}", counted(pods, "pod")))
}
