//! The one loop behind the console, `scan` and `fix`: it feeds the timeline, diagnoses, and fetches
//! what the diagnosis asks for. It runs on a thread of its own and publishes immutable views.

mod coverage;
pub mod crash;
mod intake;
mod pace;
mod requests;
mod session;
mod undated;
mod view;
mod worker;

pub use coverage::Coverage;
pub use session::{Options, Session};
pub use view::{SourceStatus, View};
