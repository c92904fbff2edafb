//! Opens a source, and starts the engine on it.

use std::{
    io::{self, IsTerminal},
    path::PathBuf,
    sync::Arc,
};

use super::{Global, kinds, output::warn};
use crate::{
    config::dirs,
    engine::{Options, Session},
    fix::{self, Site},
    model::Problem,
    signature::{Catalogue, Mistake},
    source::{self, Source},
};

/// For a command without a screen, whose terminal a credential plugin may use. A console calls
/// `source::cluster::open` itself.
pub fn cluster(options: source::cluster::Options) -> Result<Source, Problem> {
    if io::stdin().is_terminal() && io::stderr().is_terminal() {
        source::cluster::login(&options)?;
    }
    super::allocator::give_back_large_blocks();
    source::cluster::open(options)
}

pub fn paths(global: &Global, paths: &[PathBuf], follow: bool) -> Result<Source, Problem> {
    paths_with(global, paths, global.bundle.options(follow))
}

pub fn paths_with(
    global: &Global,
    paths: &[PathBuf],
    options: source::bundle::Options,
) -> Result<Source, Problem> {
    let mut source = source::bundle::open(paths, options)?;
    source.info.namespace = global.cluster.options().namespace;
    Ok(source)
}

pub fn node(global: &Global) -> Result<Source, Problem> {
    source::node::open(source::node::Machine::this(), global.bundle.options(true))
}

/// For a command without a screen: says on standard error which fixes are half done there.
pub async fn mention_half_done(source: &Source) {
    let Ok(state_dir) = dirs::state() else { return };
    let site = Site::new(&source.info, source.api.clone(), &state_dir);
    fix::half_done(&site).await.iter().for_each(|notice| warn(notice));
}

/// The built-in signatures and the user's, and the user's files that had to be left out.
pub fn catalogue() -> (Arc<Catalogue>, Vec<Mistake>) {
    let (catalogue, mistakes) = Catalogue::load(dirs::signatures().ok().as_deref());
    (Arc::new(catalogue), mistakes)
}

/// For a command without a screen: mistakes go to standard error.
pub fn catalogue_or_warn() -> Arc<Catalogue> {
    let (catalogue, mistakes) = catalogue();
    for mistake in mistakes {
        warn(&format!("signature left out: {mistake}"));
    }
    for mistake in kinds::load() {
        warn(&format!("description left out: {mistake}"));
    }
    catalogue
}

pub fn session(source: Source, options: Options) -> Result<Session, Problem> {
    Session::start(source, catalogue_or_warn(), options)
}
