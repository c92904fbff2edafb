//! One YAML document as JSON text.
//!
//! A must-gather is tens of megabytes of YAML, and a general parser would take most of a scan's time
//! over it. Nearly all of it was written by Go's emitter, which uses a small part of the language.
//! `block` converts that part a line at a time. It declines a document that has anything else, or
//! any fault, so the library alone decides what is an error. A property test holds the two equal.

mod block;
mod general;
mod lines;
mod scalar;
#[cfg(test)]
mod tests;

use general::parse;

pub fn to_json(yaml: &[u8]) -> Result<Vec<u8>, String> {
    let yaml = std::str::from_utf8(yaml).map_or_else(|_| String::from_utf8_lossy(yaml), Into::into);
    match block::to_json(&yaml) {
        Some(json) => Ok(json),
        None => Ok(parse(&yaml)?.to_string().into_bytes()),
    }
}
