//! Where klaxon keeps the user's files: the XDG folders. None of them need exist.

use std::path::PathBuf;

use etcetera::BaseStrategy;

use crate::model::Problem;

fn base() -> Result<impl BaseStrategy, Problem> {
    etcetera::choose_base_strategy()
        .map_err(|_| Problem::new("Cannot find your home folder.", "Set HOME."))
}

pub fn config() -> Result<PathBuf, Problem> {
    Ok(base()?.config_dir().join("klaxon"))
}

pub fn settings_file() -> Result<PathBuf, Problem> {
    Ok(config()?.join("config.toml"))
}

pub fn signatures() -> Result<PathBuf, Problem> {
    Ok(config()?.join("signatures"))
}

pub fn kinds() -> Result<PathBuf, Problem> {
    Ok(config()?.join("kinds"))
}

pub fn themes() -> Result<PathBuf, Problem> {
    Ok(config()?.join("themes"))
}

pub fn lessons() -> Result<PathBuf, Problem> {
    Ok(config()?.join("lessons"))
}

/// For what klaxon writes itself: the journal and lesson progress.
pub fn state() -> Result<PathBuf, Problem> {
    let base = base()?;
    Ok(base.state_dir().unwrap_or_else(|| base.data_dir()).join("klaxon"))
}
