//! Files, folders, archives and pipes, as they were attached to a ticket.
//!
//! A `Shelf` gathers the members of one folder or archive. `layout` and `site` say what each one's
//! place means, `plan` orders them and drops repeats, and a `Job` hands each to the parsers.
//! `seen` then drops the older copy of any object or event.

mod compression;
mod dates;
mod folder;
mod follow;
mod insights_events;
mod job;
mod layout;
mod limits;
mod member;
mod packing;
mod pipe;
mod plan;
mod probe;
mod read_ahead;
pub mod recording;
mod recording_causes;
mod rotation;
mod seen;
mod seen_events;
mod shape;
mod shelf;
mod sink;
mod site;
mod syslog;
mod tar;
mod two_runs;
mod zip;

use std::{
    fs::File,
    io,
    ops::ControlFlow,
    path::{Path, PathBuf},
    sync::mpsc,
    thread,
    time::{Duration, Instant},
};

use encoding_rs::Encoding;
use folder::Found;
use follow::Followers;
use jiff::tz::TimeZone;
use member::{Label, Member};
use pipe::Pipe;
pub use probe::is_pipe;
use shelf::Shelf;
use sink::Sink;

use super::{Source, SourceKind};
use crate::model::{Observation, Problem};

/// Breaks once the engine is gone.
type Flow<T = ()> = ControlFlow<(), T>;

const STDIN: &str = "-";
const NEW_FILE_POLL: Duration = Duration::from_millis(500);

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Keep reading files, folders and pipes as they grow. `CaughtUp` then comes at their present end.
    pub follow: bool,
    /// For times that name no zone.
    pub timezone: Option<TimeZone>,
    pub encoding: Option<&'static Encoding>,
    /// Leave colour codes and the like in the lines.
    pub verbatim: bool,
    /// Nobody will look at the objects, so the text that they were saved as need not be kept.
    pub drops_originals: bool,
    /// The node whose own logs these are. A file is then taken to be named after its program.
    pub node: Option<String>,
}

/// Returns once the paths are known to be worth reading. The reading goes on behind it.
pub fn open(paths: &[PathBuf], options: Options) -> Result<Source, Problem> {
    probe::check(paths, &options)?;
    let (source, feed) = Source::channel(SourceKind::Bundle, title(paths));
    let (paths, sink) = (paths.to_owned(), Sink::new(feed.observations, options));
    let reading = thread::Builder::new().name("bundle".into()).spawn(move || read(&paths, sink));
    reading.map_err(Problem::no_thread)?;
    Ok(source)
}

fn title(paths: &[PathBuf]) -> String {
    let name = |path: &PathBuf| match path.file_name() {
        _ if path == Path::new(STDIN) => "stdin".to_owned(),
        name => name.unwrap_or(path.as_os_str()).to_string_lossy().into_owned(),
    };
    match paths {
        [only] => name(only),
        [first, rest @ ..] => format!("{} and {} more", name(first), rest.len()),
        [] => String::new(),
    }
}

fn read(paths: &[PathBuf], sink: Sink) -> Flow {
    let (pipes, paths): (Vec<_>, Vec<_>) = paths.iter().partition(|path| is_pipe(path));
    let mut shelf = Shelf::new(sink.clone());
    shelf.followers = sink.options.follow.then(Followers::default);
    let mut members = Vec::new();
    for found in walk(&paths) {
        match found {
            Found::File(member) => members.push(member),
            Found::Link(link) => shelf.add_link(link),
            Found::Unreadable(skipped) => sink.emit(Observation::Skipped(skipped))?,
        }
    }
    sink.expect_bytes(members.iter().map(|member| member.label.size).sum())?;
    shelve(&mut shelf, members)?;
    pipes.into_iter().try_for_each(|path| read_pipe(path, &sink))?;
    sink.caught_up()?;

    let mut pause = NEW_FILE_POLL;
    while sink.options.follow && paths.iter().any(|path| path.is_dir()) && !sink.is_closed() {
        thread::sleep(pause);
        let started = Instant::now();
        let files = walk(&paths).filter_map(|found| match found {
            Found::File(member) => Some(member),
            _ => None,
        });
        let files = files.collect();
        // A huge folder is walked less often, so that watching it stays cheap.
        pause = NEW_FILE_POLL.max(started.elapsed() * 10);
        shelve(&mut shelf, files)?;
    }
    Flow::Continue(())
}

fn walk(paths: &[&PathBuf]) -> impl Iterator<Item = Found> {
    paths.iter().enumerate().flat_map(|(argument, path)| folder::walk(path, argument))
}

fn shelve(shelf: &mut Shelf, mut members: Vec<Member>) -> Flow {
    if let Some(followers) = &mut shelf.followers {
        members = followers.only_new(members);
    }
    members.into_iter().for_each(|member| shelf.add(member));
    shelf.finish()
}

/// Returns at the pipe's end or, if it is being followed, once it falls silent.
fn read_pipe(path: &Path, sink: &Sink) -> Flow {
    let (name, pipe) = match path.to_owned() {
        path if path == Path::new(STDIN) => ("stdin".to_owned(), Pipe::spawn(|| Ok(io::stdin()))),
        path => (path.display().to_string(), Pipe::spawn(|| File::open(path))),
    };
    let (behind, caught_up) = mpsc::channel();
    let reading = pipe.and_then(|mut pipe| {
        let is_live = sink.options.follow && pipe.stays_open();
        let label = Label { name: name.clone(), is_named: true, is_live, ..Label::default() };
        if is_live {
            pipe.hold_until_caught_up(behind.clone());
        }
        let (sink, until_end) = (sink.clone(), (!is_live).then(|| behind.clone()));
        thread::Builder::new().name("bundle".into()).spawn(move || {
            let _ = Shelf::new(sink).read_passing(label, Box::new(pipe));
            drop(until_end);
        })
    });
    drop(behind);
    let _ = caught_up.recv();
    reading.map_or_else(|error| sink.fail(&name, &error), |_| Flow::Continue(()))
}
