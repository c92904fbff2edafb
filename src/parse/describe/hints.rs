//! What is known of a description from outside it.

use crate::model::{Kind, ObjectRef};

/// What the command and the lines around say.
pub struct Hints<'a> {
    pub kind: Option<Kind>,
    pub is_unknown_kind: bool,
    pub named: Option<&'a ObjectRef>,
    pub namespace: &'a str,
    /// A `FailedScheduling` event follows.
    pub is_unschedulable: bool,
}
