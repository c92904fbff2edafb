//! Docker's json-file logs: `{"log":"TEXT\n","stream":"stdout","time":"TIME"}`.

use serde::Deserialize;

use super::piece::Piece;
use crate::parse::time::Stamp;

#[derive(Deserialize)]
struct Record<'a> {
    log: String,
    stream: &'a str,
    time: &'a str,
}

pub fn piece(record: &[u8]) -> Option<Piece<'static>> {
    if !record.starts_with(b"{\"") || !record.ends_with(b"}") {
        return None;
    }
    let text = String::from_utf8_lossy(record);
    let Record { mut log, stream, time } = serde_json::from_str(&text).ok()?;
    let is_fragment = !log.ends_with('\n');
    log.truncate(log.trim_end_matches(['\r', '\n']).len());
    Some(Piece {
        stamp: Stamp::iso(time).map(|(stamp, _)| stamp),
        is_stderr: stream == "stderr",
        is_fragment,
        bytes: log.into_bytes().into(),
    })
}
