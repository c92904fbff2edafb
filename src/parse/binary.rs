//! Tells binary data from text.

const SAMPLE_BYTES: usize = 8192;

/// A run of zeros counts as one control character: a crash leaves such holes in real logs.
pub fn is_binary(head: &[u8]) -> bool {
    let start = head.iter().position(|&byte| byte != 0).unwrap_or(head.len());
    let sample = &head[start..head.len().min(start + SAMPLE_BYTES)];
    let repeats = memchr::memchr_iter(0, sample).filter(|&at| sample[at - 1] == 0).count();
    let controls = sample.iter().filter(|byte| matches!(byte, 0..=6 | 14..=26 | 28..=31)).count();
    sample.is_empty() || (controls - repeats) * 25 > sample.len() - repeats
}
