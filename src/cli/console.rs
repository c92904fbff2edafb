//! `klaxon`: the console on the current context, or a start screen if there is none.

use std::path::PathBuf;

use clap::Parser;

use super::{Arguments, Global, Outcome, open};
use crate::{
    engine::{self, Session},
    model::Problem,
    source::{Source, cluster},
    ui::{
        self, Ending,
        menu::{Answer, Entry, Menu},
    },
};

pub async fn run(global: &Global) -> Outcome {
    ui::require_terminal()?;
    let mut options = global.cluster.options();
    if !cluster::is_configured(&options) {
        return start_screen(global).await;
    }
    // A shell or a switch of namespace must stay here, even if the current context is changed later.
    options.context = cluster::contexts(&options)?.current;
    let source = cluster::open(options.clone())?;
    let cluster = Some(options);
    Ok(show(source, global, ui::Options { cluster, ..Default::default() }).await?.into())
}

/// The console on any source, with the user's flags and signatures.
pub async fn show(
    source: Source,
    global: &Global,
    mut options: ui::Options,
) -> Result<Ending, Problem> {
    let (catalogue, mistakes) = open::catalogue();
    let left_out = |mistake| {
        Problem::new(format!("Signature left out: {mistake}."), "Try `klaxon signatures check`.")
    };
    options.problems.extend(mistakes.into_iter().map(left_out));
    options.problems.extend(super::kinds::load().iter().map(|mistake| {
        Problem::new(format!("Description left out: {mistake}."), "Try `klaxon kinds check`.")
    }));
    (options.readonly, options.theme) = (global.readonly, global.theme.clone());
    ui::run(Session::start(source, catalogue, engine::Options::default())?, options).await
}

async fn start_screen(global: &Global) -> Outcome {
    let entry =
        |name: &str, note: &str| Entry { name: name.into(), note: note.into(), question: None };
    let mut problem = None;
    loop {
        let menu = Menu {
            title: "klaxon".into(),
            introduction:
                "No kubeconfig was found, so there is no cluster to open. To open one, set \
                           `KUBECONFIG` or pass `--kubeconfig`. These need none:"
                    .into(),
            entries: vec![
                entry("Demo", "Find and fix a built-in incident"),
                entry("Lessons", "Learn to troubleshoot, step by step"),
                Entry {
                    question: Some("Path:".into()),
                    ..entry("Open a file", "Replay a log, a folder or a support bundle")
                },
            ],
            selected: if problem.is_some() { 2 } else { 0 },
            problem: problem.take(),
        };
        let command = match menu.show(global.theme.clone()).await? {
            Answer::Left(ending) => return Ok(ending.into()),
            Answer::Chosen { index: 0, .. } => "demo",
            Answer::Chosen { index: 1, .. } => "learn",
            Answer::Chosen { typed, .. } => {
                // A terminal puts quotes around a file that is dragged onto it.
                let path: PathBuf = ui::expand_home(typed.trim_matches(['\'', '"']));
                match open::paths(global, &[path], false) {
                    Ok(source) => {
                        return Ok(show(source, global, Default::default()).await?.into());
                    }
                    Err(refusal) => problem = Some(refusal),
                }
                continue;
            }
        };
        return Box::pin(super::run(Arguments::parse_from(
            std::env::args_os().chain([command.into()]),
        )))
        .await;
    }
}
