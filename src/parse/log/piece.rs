//! What the runtimes' log formats have in common.

use std::borrow::Cow;

use crate::parse::time::Stamp;

/// What a runtime wrote in one record: a line, or a fragment of a long one.
pub struct Piece<'a> {
    pub stamp: Option<Stamp>,
    pub is_stderr: bool,
    pub is_fragment: bool,
    pub bytes: Cow<'a, [u8]>,
}
