//! The words of a line, and the shapes of Kubernetes names.

/// An object's name.
pub fn is_name(word: &str) -> bool {
    let is_edge = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    word.len() <= 253
        && word.starts_with(is_edge)
        && word.ends_with(is_edge)
        && word.chars().all(|c| is_edge(c) || c == '-' || c == '.')
}

/// The name of a namespace or a container.
pub fn is_label(word: &str) -> bool {
    word.len() <= 63 && is_name(word) && !word.contains('.')
}

/// A pod's name as a controller makes it: with a random suffix or an ordinal.
pub fn is_generated(word: &str) -> bool {
    let Some((_, suffix)) = word.rsplit_once('-') else { return false };
    let is_random = suffix.len() == 5 && !suffix.contains(['a', 'e', 'i', 'o', 'u', '.']);
    is_name(word)
        && word.starts_with(char::is_alphabetic)
        && (is_random || suffix.parse::<u8>().is_ok())
}

/// The first word, and the rest without the spaces between.
pub fn split_word(text: &str) -> (&str, &str) {
    let text = text.trim_ascii_start();
    let (word, rest) = text.split_at(text.find([' ', '\t']).unwrap_or(text.len()));
    (word, rest.trim_ascii_start())
}

/// Where `part`, which is a slice of `text`, begins in it.
pub fn offset_in(text: &str, part: &str) -> usize {
    part.as_ptr().addr() - text.as_ptr().addr()
}
