//! Finds the messages that their writer spread over several lines.

/// A longer error of klog's is a dump, and easier to read as it is.
const MOST_ERROR_LINES: usize = 10;

/// The indexes of the lines that the next line continues, in what klog writes between `err=<` and `>`.
/// The fields that say what the error is about come after it.
pub fn open_klog_lines(lines: &[&str]) -> Vec<usize> {
    let starts = (0..lines.len()).filter(|&at| lines[at].ends_with(" err=<"));
    let with_rest = |start: usize| {
        let rest = lines[start + 1..].iter().take(MOST_ERROR_LINES + 1);
        let mut indented = rest.take_while(|line| line.starts_with([' ', '\t']));
        Some(start..=start + indented.position(|line| line.starts_with(" >"))?)
    };
    starts.filter_map(with_rest).flatten().collect()
}

/// The same in a message that YAML folded, as `kubectl get -o yaml` does.
pub fn open_lines(lines: &[&str]) -> Vec<usize> {
    let mut open = Vec::new();
    let mut key_column = None;
    for (index, pair) in lines.windows(2).enumerate() {
        key_column = key_column
            .or_else(|| message_column(pair[0]))
            .filter(|&column| indentation(pair[1]) > column && !pair[1].trim().is_empty());
        // A backslash is a mark of its own, which `rejoin` knows.
        if key_column.is_some() && !pair[0].ends_with('\\') {
            open.push(index);
        }
    }
    open
}

/// Where the key starts, if the line is a `message` field whose value begins on it.
fn message_column(line: &str) -> Option<usize> {
    let field = line.trim_start_matches(' ');
    let field = field.strip_prefix("- ").unwrap_or(field);
    let (key, value) = field.split_once(": ")?;
    let is_message = (key == "message" || key.ends_with("Message"))
        && key.starts_with(char::is_lowercase)
        && key.chars().all(char::is_alphabetic);
    // The lines of a block, after `|` or `>`, are lines of their own.
    let is_inline = value.trim().contains(' ') && !value.starts_with(['|', '>']);
    (is_message && is_inline).then_some(line.len() - field.len())
}

fn indentation(line: &str) -> usize {
    line.len() - line.trim_start_matches(' ').len()
}
