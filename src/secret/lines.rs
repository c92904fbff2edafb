//! Runs the finders on each line, and follows a secret from one line to the next.

use super::{
    Known, Secret, commands,
    decode::Decoded,
    head, is_secret_setting, lists,
    looks::{is_base64, is_random},
    merged, named,
    names::{Name, is_name_part},
    position, positions, range_of, run, run_back, tokens, urls,
};

/// How many layers of escapes or of base64 are undone.
const DEEPEST: u8 = 3;

/// Reads one text, such as a log, a piece at a time.
#[derive(Clone, Default)]
pub struct Scanner {
    expected: Expected,
    depth: u8,
}

/// What the lines so far say about the next.
#[derive(Clone, Default)]
enum Expected {
    #[default]
    Nothing,
    /// The body of a private key.
    Key,
    /// The body of a certificate, which looks the same and is public.
    Certificate,
    /// The lines of a YAML block that are indented deeper than this.
    Block(usize),
    /// The `value:` after a `name:`.
    Field(String),
    /// A value alone on its line, after a flag, a tag or a key with nothing behind it.
    Value(String),
}

impl Scanner {
    /// The secrets in the next line or lines, in order and not overlapping.
    pub fn scan(&mut self, text: &str, known: &Known) -> Vec<Secret> {
        let mut found = self.lines(text);
        let mut repeated = Known::default();
        for secret in found.iter().filter(|secret| secret.is_certain) {
            repeated.learn_unmistakable(&text[secret.range.clone()]);
        }
        repeated.find(text, &mut found);
        known.find(text, &mut found);
        merged(found)
    }

    fn lines(&mut self, text: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        for line in text.lines() {
            let start = range_of(text, line).start;
            found.extend(self.line(line).into_iter().map(|secret| secret.moved(start)));
        }
        merged(found)
    }

    fn line(&mut self, line: &str) -> Vec<Secret> {
        let mut found = Vec::new();
        found.extend(self.follow(line).map(|value| Secret::certain(range_of(line, value))));
        self.private_keys(line, &mut found);
        let lower = line.to_ascii_lowercase();
        named::find(line, &lower, &mut found);
        commands::find(line, &lower, &mut found);
        positions::find(line, &lower, &mut found);
        urls::find(line, &mut found);
        let inner = |text: &str| match self.depth {
            DEEPEST => Vec::new(),
            depth => Scanner { depth: depth + 1, ..Scanner::default() }.lines(text),
        };
        tokens::find(line, |text| !inner(text).is_empty(), &mut found);
        if let Some(decoded) = Decoded::of(line) {
            let in_line = |it: Secret| Secret { range: decoded.original(it.range), ..it };
            found.extend(inner(&decoded.text).into_iter().map(in_line));
        }
        found
    }

    /// The part of this line that an earlier one marked as secret.
    fn follow<'a>(&mut self, line: &'a str) -> Option<&'a str> {
        let text = line.trim();
        let indent = line.len() - line.trim_start_matches([' ', '\t']).len();
        // A log may put its own prefix before each line of a key.
        let last_word = run_back(text.trim_end_matches(['"', ',']), is_base64);
        let is_own_word =
            text.len() == last_word.len() || last_word.len() >= 20 || last_word.ends_with('=');
        let value = match std::mem::take(&mut self.expected) {
            Expected::Key
                if is_own_word || text.contains("Proc-Type:") || text.contains("DEK-Info:") =>
            {
                self.expected = Expected::Key;
                return Some(last_word);
            }
            Expected::Certificate if is_own_word => {
                self.expected = Expected::Certificate;
                return None;
            }
            Expected::Block(depth) if indent > depth || text.is_empty() => {
                self.expected = Expected::Block(depth);
                return Some(text);
            }
            // A form's field has a blank line between its name and its value.
            Expected::Value(name) if text.is_empty() => {
                self.expected = Expected::Value(name);
                return None;
            }
            Expected::Field(name) => field(text, "value").map(|value| (name, value)),
            Expected::Value(name) => lone_value(text).map(|value| (name, value)),
            _ => None,
        };
        if let Some((name, value)) = value {
            if is_block_mark(value) {
                self.expected =
                    if is_strong(&name) { Expected::Block(indent) } else { Expected::Nothing };
                return None;
            }
            return is_secret_setting(&name, value).then_some(value);
        }
        self.expected = expectation(text, indent);
        // Evidence may quote one line of a key, without the line that began it.
        let is_key_line = [64, 70].contains(&last_word.len())
            && text.rsplit(' ').next() == Some(last_word)
            && last_word.contains(char::is_uppercase)
            && last_word.contains(char::is_lowercase);
        (is_key_line && is_random(last_word, 0)).then_some(last_word)
    }

    fn private_keys(&mut self, line: &str, found: &mut Vec<Secret>) {
        let mut at = 0;
        while let Some(begin) = position(&line[at..], "-----BEGIN ") {
            at += begin + "-----BEGIN ".len();
            let label = run(head(&line[at..]), |c| c != '-');
            if !label.contains("PRIVATE KEY") {
                if label.contains("CERTIFICATE") || label.contains("PUBLIC") {
                    self.expected = Expected::Certificate;
                }
                continue;
            }
            at += label.len();
            at += run(&line[at..], |c| c == '-').len();
            let end = line[at..].find("-----END");
            let body = &line[at..end.map_or(line.len(), |end| at + end)];
            // An error may quote the first line alone.
            if body.split(|c| !is_base64(c)).any(|word| word.len() >= 20)
                || end.is_some() && body.contains("MI")
            {
                found.push(Secret::certain(range_of(line, body)));
            }
            at += body.len();
            self.expected = if end.is_none() { Expected::Key } else { Expected::Nothing };
        }
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_matches([' ', '\t', ',', '\\']).trim_matches(['"', '\''])
}

/// The value in `label: value`, `"label": "value",` or `<label>value</label>`.
fn field<'a>(text: &'a str, labels: &str) -> Option<&'a str> {
    let (label, value) = text.split_once([':', '>', '='])?;
    let value = if label.starts_with('<') { run(value, |c| c != '<') } else { value };
    lists(labels, unquoted(label.trim_start_matches(['-', '+', ' ', '<', '{'])))
        .then(|| unquoted(value))
}

fn lone_value(text: &str) -> Option<&str> {
    let is_item = text.starts_with("- ") || text.starts_with(['"', '\'']);
    let value = unquoted(text.strip_prefix("- ").unwrap_or(text));
    let is_other = value.starts_with(['-', '<', '{', '}', ']'])
        || value.ends_with(':')
        || value.contains(": ");
    (!is_other && (is_item || !value.contains(' '))).then_some(value)
}

fn is_block_mark(value: &str) -> bool {
    value.len() <= 3 && value.starts_with(['|', '>'])
}

fn is_strong(name: &str) -> bool {
    matches!(Name::of(name), Some(Name::Password | Name::Token))
}

fn expectation(text: &str, indent: usize) -> Expected {
    if text.len() > super::LOOK {
        return Expected::Nothing;
    }
    if let Some(name) = field(text, "name key").filter(|name| Name::of(name).is_some()) {
        return Expected::Field(name.to_owned());
    }
    let marks = run_back(text, |c| !c.is_ascii_alphanumeric());
    let start = &text[..text.len() - marks.len()];
    let name = run_back(start, is_name_part);
    let before = &start[..start.len() - name.len()];
    let is_open = match unquoted(marks).trim_start_matches('"') {
        "" if before.ends_with("form-data; name=\"") => true,
        "" => {
            name.starts_with("--")
                && (marks.ends_with('\\') || unquoted(before.trim_start_matches('-')).is_empty())
        }
        ":" | "=" | ": [" | "：" => true,
        ">" => before.ends_with('<'),
        marks => {
            let is_block = marks.strip_prefix(": ").is_some_and(is_block_mark) && is_strong(name);
            return if is_block { Expected::Block(indent) } else { Expected::Nothing };
        }
    };
    if is_open && is_strong(name) { Expected::Value(name.to_owned()) } else { Expected::Nothing }
}
