//! A line of pasted text, as the format readers get it.

/// A line before anything is known of it.
pub struct Record {
    pub number: u64,
    pub text: String,
}

pub fn is_fence(text: &str) -> bool {
    let text = text.trim_start();
    text.starts_with("```") || text.starts_with("~~~")
}
