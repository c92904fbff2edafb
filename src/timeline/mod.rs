//! What was seen and when, and the state at any moment.

mod activity;
mod detail;
mod digest;
mod edits;
mod history;
mod logs;
mod ownership;
mod pulse;
mod spool;
mod state;
mod tally;

pub use activity::Activity;
pub use digest::{Digest, Point, Tone, seconds};
pub use edits::Edit;
pub use history::History;
pub use logs::{Logs, Mark, StreamSummary};
pub use pulse::{Pulses, Tail};
pub use state::{EVENT_LIFETIME, State};
pub use tally::{Hit, Sample, Tallies, Tally, TallyKey, Threshold, shape};
