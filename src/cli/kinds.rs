//! The user's descriptions of custom kinds, and `klaxon kinds`, which tests them.

use std::{path::PathBuf, process::ExitCode, sync::OnceLock};

use super::{Outcome, output};
use crate::{
    config::dirs,
    model::{Problem, counted, printable},
    signature::{Mistake, check_kind_files, load_kind_files},
};

#[derive(clap::Subcommand)]
#[command(after_help = "Example:\n  klaxon kinds check ~/.config/klaxon/kinds")]
pub enum Args {
    /// Test a folder of descriptions, and report mistakes by file and line
    Check {
        /// The folder that holds them. Exits 1 if any has a mistake
        dir: PathBuf,
    },
}

/// Puts the user's descriptions to use, which must come before any source is opened. Returns the
/// files that had to be left out.
pub fn load() -> &'static [Mistake] {
    static MISTAKES: OnceLock<Vec<Mistake>> = OnceLock::new();
    MISTAKES.get_or_init(|| dirs::kinds().map(|it| load_kind_files(&it)).unwrap_or_default())
}

pub fn run(Args::Check { dir }: Args) -> Outcome {
    let report = check_kind_files(&dir);
    if report.files == 0 {
        let cause = format!("There is no .toml file in {}.", dir.display());
        return Err(Problem::new(cause, "Give the folder that holds your descriptions of kinds."));
    }
    let mut text = String::new();
    report.mistakes.iter().for_each(|it| text.extend([&*printable(&it.to_string()), "\n"]));
    let (files, mistakes) =
        (counted(report.files, "file"), counted(report.mistakes.len(), "mistake"));
    output::print(&format!("{text}{files} checked, {mistakes}.\n"))?;
    Ok(ExitCode::from(u8::from(!report.mistakes.is_empty())))
}
