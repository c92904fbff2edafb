//! Arguments to one function for each command.

mod allocator;
mod bundle_flags;
mod changes;
mod cluster_flags;
mod console;
mod demo;
mod fix;
mod headless;
mod history;
mod interruption;
mod kinds;
mod learn;
mod logs;
mod manual;
mod node;
mod open;
mod output;
mod record;
mod replay;
mod scan;
mod signatures;
mod transaction;
mod undo;
mod why;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};

use crate::{engine::crash, model::Problem};

/// The exit code of a command that could not do its job.
const COULD_NOT: u8 = 2;

/// On a large machine, more would only cost memory and start-up time.
const MOST_THREADS: usize = 4;

const EXAMPLES: &str = "Examples:
  klaxon                          the console, on the current context
  klaxon --context prod -n shop   the same, on one namespace of another
  klaxon demo                     a built-in incident; needs no cluster
  klaxon replay bundle.tar.gz     the console, on saved logs
  klaxon scan --format json       the diagnosis, for a script
  klaxon fix coredns-loop         preview a fix, run it and verify it";

type Outcome = Result<ExitCode, Problem>;

/// A terminal incident console for Kubernetes: names the cause, shows the evidence, runs the fix.
#[derive(Parser)]
#[command(name = "klaxon", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Option<Command>,
}

/// Flags that may stand before or after any command.
#[derive(clap::Args)]
#[command(next_help_heading = "For any command")]
struct Global {
    /// Refuse every fix, undo and shell
    #[arg(long, global = true)]
    readonly: bool,
    /// Keep tokens, passwords and keys in what is printed or recorded
    #[arg(long, global = true)]
    no_redact: bool,
    /// The colour theme
    #[arg(long, global = true, value_name = "NAME")]
    theme: Option<String>,
    #[command(flatten)]
    bundle: bundle_flags::BundleFlags,
    #[command(flatten)]
    cluster: cluster_flags::ClusterFlags,
}

#[derive(Subcommand)]
enum Command {
    /// Open the console on a built-in incident, with no cluster
    Demo(demo::Args),
    /// Learn to troubleshoot, in the console, on a simulated cluster
    Learn(learn::Args),
    /// Open the console on logs, folders, archives or standard input
    Replay(replay::Args),
    /// Open the console on this machine as a node, with no API server
    #[command(after_help = "Example:\n  sudo klaxon node")]
    Node,
    /// Diagnose a cluster, a node or saved files, without a screen
    Scan(scan::Args),
    /// List what changed in a cluster or in saved files, newest first
    Changes(changes::Args),
    /// Print the findings on one object and on what it depends on
    Why(why::Args),
    /// Preview, run and verify a finding's fix
    Fix(fix::Args),
    /// Take back the last fix on this cluster
    Undo(undo::Args),
    /// List the fixes that were run
    History(history::Args),
    /// Print the logs of a cluster or of files, merged by time, with known failures marked
    Logs(logs::Args),
    /// Save a cluster's pods, events and logs, to replay or to share
    Record(record::Args),
    /// Browse the catalogue, or test your own signatures
    #[command(subcommand)]
    Signatures(signatures::Args),
    /// Test your own descriptions of custom kinds
    #[command(subcommand)]
    Kinds(kinds::Args),
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  klaxon completions bash > ~/.local/share/bash-completion/completions/klaxon"
    )]
    Completions {
        /// The shell that will load it
        shell: clap_complete::Shell,
    },
    /// Print the man page
    #[command(after_help = "Example:\n  klaxon man > ~/.local/share/man/man1/klaxon.1")]
    Man,
}

async fn run(arguments: Arguments) -> Outcome {
    let Arguments { global, command } = arguments;
    if !matches!(command, Some(Command::Kinds(_))) {
        kinds::load();
    }
    match command {
        None => console::run(&global).await,
        Some(Command::Node) => node::run(&global).await,
        Some(Command::Demo(args)) => demo::run(args, &global).await,
        Some(Command::Learn(args)) => learn::run(args, &global).await,
        Some(Command::Replay(args)) => replay::run(args, &global).await,
        Some(Command::Why(args)) => why::run(args, &global).await,
        Some(Command::Scan(args)) => scan::run(args, &global).await,
        Some(Command::Changes(args)) => changes::run(args, &global).await,
        Some(Command::Fix(args)) => fix::run(args, &global).await,
        Some(Command::Undo(args)) => undo::run(args, &global).await,
        Some(Command::History(args)) => history::run(&args),
        Some(Command::Logs(args)) => logs::run(args, &global).await,
        Some(Command::Record(args)) => record::run(args, &global).await,
        Some(Command::Signatures(args)) => signatures::run(args),
        Some(Command::Kinds(args)) => kinds::run(args),
        Some(Command::Completions { shell }) => manual::completions(shell),
        Some(Command::Man) => manual::man(),
    }
}

/// Linked as `kubectl-klaxon`, the program is a kubectl plugin, and its usage says so.
fn parse_arguments() -> Arguments {
    let program = std::env::args_os().next().map(std::path::PathBuf::from).unwrap_or_default();
    let is_plugin = program.file_stem().is_some_and(|name| name == "kubectl-klaxon");
    let command =
        Arguments::command().bin_name(if is_plugin { "kubectl klaxon" } else { "klaxon" });
    Arguments::from_arg_matches(&command.get_matches()).unwrap_or_else(|error| error.exit())
}

pub fn main() -> ExitCode {
    let arguments = parse_arguments();
    crash::watch();
    output::set_redacting(!arguments.global.no_redact);
    let threads =
        std::thread::available_parallelism().map_or(1, |cores| cores.get().min(MOST_THREADS));
    allocator::limit_arenas(threads);
    // If this fails, so does the runtime below, which says why.
    let _ = rayon::ThreadPoolBuilder::new().num_threads(threads).build_global();
    let outcome = tokio::runtime::Builder::new_multi_thread()
        .worker_threads(threads)
        .enable_all()
        .build()
        .map_err(|error| {
            Problem::new(
                format!("Cannot start threads: {error}."),
                "Check `ulimit -u` and `ulimit -n`.",
            )
        })
        .and_then(|runtime| {
            let outcome = runtime.block_on(run(arguments));
            crate::source::cluster::finish_refreshing();
            // A reader blocked on a pipe or a credential plugin must not hold up the exit.
            runtime.shutdown_background();
            outcome
        })
        .and_then(|code| match crash::first() {
            Some(_) if code == ExitCode::SUCCESS => Err(crash::problem()),
            _ => Ok(code),
        });
    outcome.unwrap_or_else(|problem| {
        output::remark(&format!("klaxon: {problem}"));
        ExitCode::from(COULD_NOT)
    })
}
