//! Loads the catalogue and matches lines against it.

mod built_in;
mod catalogue;
mod check;
mod definition;
mod draft;
mod file;
mod kind_files;
mod literals;
mod matcher;
mod pattern;
mod precheck;
mod prefilter;
mod remedy;
mod syntax;

pub use catalogue::Catalogue;
pub use check::check_folder;
pub use definition::{Channel, Rule, Signature};
pub use draft::draft;
pub use file::Mistake;
pub use kind_files::{check_kind_files, load_kind_files};
pub use matcher::{BlockMatch, Match, Speaker};
