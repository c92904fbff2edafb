//! The files under /var/log/pods: `TIME stdout|stderr F|P TEXT`.

use std::sync::LazyLock;

use memchr::memmem::Finder;

use super::piece::Piece;
use crate::parse::time::Stamp;

/// Whether it is on stderr, whether it is a fragment, and where its text begins.
fn tags(after_time: &[u8]) -> Option<(bool, bool, usize)> {
    let (channel, tags) = after_time.split_at_checked(" stdout ".len())?;
    let is_stderr = channel == b" stderr ";
    let is_tagged = matches!(tags, [b'F' | b'P'] | [b'F' | b'P', b' ' | b':', ..]);
    if !is_tagged || !(is_stderr || channel == b" stdout ") {
        return None;
    }
    let text = tags.iter().position(|&byte| byte == b' ').map_or(tags.len(), |space| space + 1);
    Some((is_stderr, tags[0] == b'P', channel.len() + text))
}

pub fn text_after_time(after_time: &str) -> Option<&str> {
    after_time.get(tags(after_time.as_bytes())?.2..)
}

/// Works on bytes, because the runtime may split a line in the middle of a character.
pub fn piece(record: &[u8]) -> Option<Piece<'_>> {
    let (time, rest) = record.split_at(record.iter().take(40).position(|&byte| byte == b' ')?);
    let (is_stderr, is_fragment, start) = tags(rest)?;
    let (stamp, _) = Stamp::iso(std::str::from_utf8(time).ok()?)?;
    Some(Piece { stamp: Some(stamp), is_stderr, is_fragment, bytes: rest[start..].into() })
}

pub fn has_fragment(block: &[u8]) -> bool {
    static TAG: LazyLock<Finder> = LazyLock::new(|| Finder::new(" P"));
    TAG.find_iter(block).any(|at| tags(&block[at.saturating_sub(" stdout".len())..]).is_some())
}
