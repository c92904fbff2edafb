//! Reports and recordings.

pub mod changes;
mod fields;
mod file;
pub mod json;
pub mod markdown;
pub mod recording;
mod redact;
pub mod text;

pub use file::Options;
pub use redact::Redactor;
