//! What was seen and when, and the state at any moment.

mod activity;
mod detail;
mod edits;
mod history;
mod logs;
mod ownership;
mod spool;
mod state;
mod tally;

pub use activity::Activity;
pub use edits::Edit;
pub use history::History;
pub use logs::{Logs, Mark, StreamSummary};
pub use state::{EVENT_LIFETIME, State};
pub use tally::{Hit, Sample, Tallies, Tally, TallyKey, Threshold, shape};
