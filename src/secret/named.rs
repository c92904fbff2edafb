//! Values that their names give away: `password=…`, `"apiKey": "…"`, `--token …`, `<secret>…`.

use std::sync::LazyLock;

use regex::Regex;

use super::{
    Secret, any_of, head, lists,
    looks::{is_common_word, is_name, is_path, is_placeholder, is_random, is_word},
    names::{FOREIGN, Name, STEMS, is_name_part},
    range_of, run, run_back, tail,
    value::{Context, QUOTES, Value, unwrapped},
};

/// These stand before the credential in an `Authorization` header.
const SCHEMES: &str =
    "bearer basic token negotiate ntlm apikey api-key key bot splunk ssws geniekey";
/// Settings that take their value after a space, as a flag does.
const DIRECTIVES: &str = "requirepass masterauth rootpw bindpw auth-pass auth_pass";

static STEM: LazyLock<Regex> = LazyLock::new(|| {
    let foreign = FOREIGN.iter().flat_map(|(_, names)| names.split(',')).flat_map(|name| {
        let (first, rest) = name.split_at(name.ceil_char_boundary(1));
        [name.to_owned(), first.to_uppercase() + rest, name.to_uppercase()]
    });
    let mut stems: Vec<_> = foreign.map(|name| name.to_ascii_lowercase()).collect();
    stems.dedup();
    any_of(stems.iter().map(String::as_str).chain(STEMS.split_ascii_whitespace()))
});

/// What stands between a name and its value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Joint {
    /// `=`, or whatever else only an assignment has.
    Assignment,
    /// A colon and a space, which an error message has too.
    Colon,
    /// The space after a flag.
    Flag,
    /// A space, or a few words of a sentence.
    Words,
}

#[derive(Clone, Copy)]
pub struct Setting<'a> {
    /// The end of the text before the name.
    pub before: &'a str,
    pub name: &'a str,
    pub kind: Name,
}

/// Whether a value that is known to belong to this name, as a variable's does, is a secret.
pub fn is_secret_setting(name: &str, value: &str) -> bool {
    let name = tail(name);
    let lower = name.to_ascii_lowercase();
    let Some(stem) = STEM.find(&lower) else { return false };
    Name::of(name).or_else(|| foreign_kind(stem.as_str())).is_some_and(|kind| {
        let value = Value { text: head(value), is_quoted: true, rest: "" };
        Setting { before: "", name, kind }.holds_secret(Joint::Assignment, value)
    })
}

fn foreign_kind(stem: &str) -> Option<Name> {
    let stem = Some(stem).filter(|stem| !stem.is_ascii())?.to_lowercase();
    FOREIGN.iter().find(|(_, names)| names.split(',').any(|it| it == stem)).map(|&(kind, _)| kind)
}

pub fn find(line: &str, lower: &str, found: &mut Vec<Secret>) {
    let mut at = 0;
    while let Some(stem) = STEM.find_at(lower, at) {
        let (mut name, mut kind) = (stem.range(), foreign_kind(stem.as_str()));
        if kind.is_none() {
            name.start -= run_back(&line[at..name.start], is_name_part).len();
            let mut previous = ' ';
            let rest = &line[name.end..];
            // A row of dots leads to the value.
            let is_end =
                |c| std::mem::replace(&mut previous, c) == '.' && c == '.' || !is_name_part(c);
            name.end += rest.find(is_end).unwrap_or(rest.len());
            // The dash of `->` and the dot of a sentence are not part of the name.
            name.end -= run_back(&line[stem.end()..name.end], |c| c == '-' || c == '.').len();
            kind = Name::of(tail(&line[name.clone()]));
        }
        let (before, after) = (tail(&line[..name.start]), &line[name.end..]);
        at = name.end;
        let name = tail(&line[name]);
        // These are everyday words, and secrets only in a URL's query or a Digest header.
        let is_grant = lists("code appid", name) && before.ends_with(['?', '&'])
            || name == "response" && before.contains("nonce=");
        let Some(kind) = kind.or(is_grant.then_some(Name::Weak)) else { continue };
        let setting = Setting { before, name, kind };
        let secret = (setting.element(after).or_else(|| setting.later_value(after)))
            .or_else(|| setting.login(after).or_else(|| setting.secret(after)))
            .or_else(|| setting.earlier_value());
        if let Some((value, is_certain)) = secret {
            let range = range_of(line, value);
            at = at.max(range.end);
            found.push(Secret { range, is_certain });
        }
    }
}

impl<'a> Setting<'a> {
    /// The secret in `after`, which is the rest of the line, and whether it is certainly one.
    fn secret(self, after: &'a str) -> Option<(&'a str, bool)> {
        let (joint, rest) = self.joint(head(after))?;
        let rest = &after[range_of(after, rest).start..];
        match joint {
            Joint::Words => self.in_sentence(rest),
            _ => self.value(joint, rest),
        }
    }

    /// A user and then a password: `auth=("app", "…")`, `"AUTH" "app" "…"`, `credentials: app / …`.
    fn login(self, after: &'a str) -> Option<(&'a str, bool)> {
        let name = self.name.to_ascii_lowercase();
        if !["auth", "credential", "credentials", "creds"].iter().any(|it| name.ends_with(it)) {
            return None;
        }
        let rest = head(after).strip_prefix("\" ").filter(|_| self.name == "AUTH");
        let call = head(after).trim_start_matches(['=', ' ']).strip_prefix('(');
        if let Some(user) = rest.or(call).and_then(Value::quoted) {
            let password = Value::quoted(user.rest.trim_start_matches([',', ' ']))?;
            return Some((password.text, true));
        }
        let (words, rest) = head(after).split_once(" / ")?;
        let password = Value::read(rest, Context::Plain).text;
        (words.split(' ').count() <= 3 && !is_common_word(password)).then_some((password, false))
    }

    pub fn joint(self, after: &'a str) -> Option<(Joint, &'a str)> {
        let closed = after.trim_start_matches(['\\', '"', '\'', '`', ']', '*']);
        let spaced = closed.trim_start_matches([' ', '\t']);
        let is_flag = self.name.starts_with('-') || lists(DIRECTIVES, self.name);
        let marks = ["=>", "->", ":=", "=", ":", "是:", "为:", "是", "为", "為", "は", "는"];
        if let Some(rest) = marks.iter().find_map(|mark| spaced.strip_prefix(mark)) {
            let (is_colon, value) = (spaced.starts_with(':'), rest.trim_start_matches([' ', '\t']));
            let is_spaced = value.len() < rest.len();
            // A path, an image, an ARN or a user's name, such as `system:bootstrap-token:abc`.
            let is_inside_name = is_colon && closed.len() == after.len() && {
                self.before.ends_with('/') && self.name.is_ascii()
                    || self.before.ends_with(':') && self.kind != Name::Password
            };
            // In `password= user=app`, what follows the space is the next field.
            let is_empty = closed.starts_with("= ");
            return match () {
                _ if rest.starts_with([':', '=']) => None,
                _ if is_inside_name || is_empty => is_spaced.then_some((Joint::Words, value)),
                _ if is_colon && is_spaced => Some((Joint::Colon, value)),
                _ => Some((Joint::Assignment, value)),
            };
        }
        if spaced.starts_with("....") {
            return Some((Joint::Assignment, spaced.trim_start_matches(['.', ' '])));
        }
        // PHP's `s:8:"password";s:6:"…"`.
        if let Some((_, value)) = spaced.strip_prefix(";s:").and_then(|it| it.split_once(':')) {
            return Some((Joint::Assignment, value));
        }
        let is_string = |text: &str| text.trim_start_matches(['\\', ' ', '<']).starts_with(QUOTES);
        let opener = self.before.trim_end_matches(['\\', '"', '\'']);
        match spaced.chars().next()? {
            // `setPassword("…")`, `("password", "…")` and `["--password", "…"]`.
            '(' if is_string(&spaced[1..]) => Some((Joint::Assignment, &spaced[1..])),
            ',' if is_string(&spaced[1..]) && (is_flag || opener.ends_with(['(', '{'])) => {
                Some((Joint::Flag, spaced[1..].trim_start()))
            }
            // A row of a table.
            '|' if opener.trim_end().ends_with('|') => {
                Some((Joint::Colon, spaced[1..].trim_start()))
            }
            // `/reset-password/…`
            '/' if self.before.ends_with('/')
                && self.kind != Name::Weak
                && self.kind != Name::Vague =>
            {
                let next = run(&spaced[1..], |c| c.is_ascii_alphanumeric() || "-_".contains(c));
                is_random(next, 12).then_some((Joint::Assignment, &spaced[1..]))
            }
            _ if spaced.len() < closed.len() => {
                Some((if is_flag { Joint::Flag } else { Joint::Words }, spaced))
            }
            // Chinese and Japanese put no space before the value.
            next => (!self.name.is_ascii() && next.is_ascii_alphanumeric())
                .then_some((Joint::Words, after)),
        }
    }

    pub fn value(self, joint: Joint, rest: &'a str) -> Option<(&'a str, bool)> {
        let (is_list, rest) = (rest.starts_with('['), unwrapped(rest));
        let context = match self.before.trim_end().chars().next_back() {
            Some('?' | '&') => Context::Query,
            Some(';') => Context::ConnectionString,
            _ => Context::Plain,
        };
        // Only a value that is taken is read to its end.
        let glimpse = Value::read(head(rest), context);
        let start = &rest[range_of(rest, glimpse.text).start..];
        if self.kind == Name::Cookie && run(glimpse.text, |c| c != ' ').contains('=') {
            return Some((cookies(start), true));
        }
        if let Some((scheme, _)) = head(start).split_once(' ')
            && lists(SCHEMES, scheme)
            && (self.kind == Name::Weak || scheme.starts_with(char::is_uppercase))
        {
            let credential = &start[scheme.len() + 1..];
            let word = Value::read(head(credential), context).text;
            let is_secret = !is_placeholder(word) && !is_common_word(word);
            return is_secret.then(|| (Value::read(credential, context).text, !is_word(word)));
        }
        if !self.holds_secret(joint, glimpse) {
            return None;
        }
        let value = Value::read(rest, context);
        let is_certain = is_random(glimpse.text, 6) && self.kind != Name::Weak
            || self.kind == Name::Password && (joint != Joint::Colon || value.is_quoted)
            || self.kind == Name::Token && joint == Joint::Assignment && !is_name(glimpse.text);
        let secret = match value.is_quoted {
            true if is_list => with_other_items(value, rest),
            true => value.text,
            false => self.with_other_words(joint, value, rest),
        };
        Some((secret, is_certain))
    }

    /// A password without quotes may still have spaces in it. `value` is at the start of `rest`.
    fn with_other_words(self, joint: Joint, value: Value<'a>, rest: &'a str) -> &'a str {
        let is_own_line = self.before.trim_start_matches([' ', '\t', '-', '+']).is_empty();
        let more = match self.before.chars().next_back() {
            _ if self.kind != Name::Password || joint == Joint::Flag => "",
            // `export 'PASSWORD=two words'`
            Some('\'') => head(value.rest).split_once('\'').map_or("", |(more, _)| more),
            _ if is_own_line => run(head(value.rest), |c| c != '#'),
            _ => "",
        };
        let is_sentence = more.split_whitespace().next().is_some_and(is_common_word);
        let is_password =
            !is_sentence && !more.contains(['=', ':', '"', ',']) && more.split(' ').count() <= 8;
        &rest[..value.text.len() + if is_password { more.trim_end().len() } else { 0 }]
    }

    fn holds_secret(self, joint: Joint, Value { text, is_quoted, rest }: Value) -> bool {
        let is_structure = !is_quoted
            && (text.starts_with(['|', '>']) && rest.len() + text.len() < 3
                || text.starts_with("&{")
                || text.starts_with("map[")
                || text.starts_with('{') && !text.contains('}') && text.contains([':', '"', '='])
                || text == "{");
        let is_next_flag = joint == Joint::Flag && text.starts_with('-');
        if is_placeholder(text) || is_structure || is_next_flag || is_path(text) {
            return false;
        }
        // One word, as a sentence would have it, and not `API_KEY`.
        let is_bare =
            self.name.trim_start_matches('-').chars().skip(1).all(|c| c.is_ascii_lowercase());
        let is_count = text.len() < 6
            && text.starts_with(|c: char| c.is_ascii_digit())
            && text.trim_end_matches(['s', 'm', 'h']).parse::<f32>().is_ok()
            && !self.name.to_ascii_lowercase().ends_with("pin");
        let is_fitting = match self.kind {
            Name::Password => true,
            Name::Weak | Name::Cookie => {
                let is_query = self.before.ends_with(['?', '&']);
                return is_random(text, if is_bare && !is_query { 12 } else { 8 });
            }
            _ if is_count || text.contains("://") => false,
            Name::Token => true,
            Name::Vague => {
                (!is_name(text) || text.contains(':'))
                    && !is_common_word(text)
                    && !text.contains(' ')
            }
        };
        if !is_fitting
            || joint == Joint::Assignment
            || is_quoted
            || is_random(text, 6) && !text.starts_with("oauth")
        {
            return is_fitting;
        }
        // What is left may be the next word of a sentence, or the next link in a chain of errors.
        let next = rest.strip_prefix(' ').map(|rest| run(rest, |c| c != ' '));
        let goes_on = next.is_some_and(|next| {
            !next.is_empty() && !next.contains('=') && !next.starts_with(['#', '-'])
        });
        let is_link = rest.starts_with(": ");
        let is_prose = goes_on
            && joint == Joint::Colon
            && self.kind != Name::Password
            && (is_bare || is_word(text) && self.name.contains('-'));
        let is_alone = self.before.trim().is_empty() && rest.is_empty();
        !(is_link || is_prose || is_common_word(text) && !is_alone)
    }

    /// `password 'x'`, `the token is x`, `API key provided: x`, `password for admin: x`.
    fn in_sentence(self, mut rest: &'a str) -> Option<(&'a str, bool)> {
        let (is_password, mut is_next) = (self.kind == Name::Password, true);
        let is_netrc = self.before.trim_end().rsplit(' ').nth(1) == Some("login");
        let is_credential = lists("bearer", self.name) || self.name == "AUTH";
        for position in 0..6 {
            let Value { text, is_quoted, .. } = Value::read(head(rest), Context::Plain);
            let is_chosen = is_quoted
                || is_netrc && !is_common_word(text)
                || text.len() >= 6
                    && !is_word(text)
                    && !is_name(text)
                    && !text.contains(['=', '/', '(']);
            let is_secret = match self.kind {
                _ if !is_next || is_placeholder(text) || text.starts_with('(') => false,
                // Go prints the next field of a struct as `podName:…`.
                _ if text.split_once(':').is_some_and(|(field, _)| is_word(field))
                    && !is_quoted =>
                {
                    false
                }
                Name::Password => is_chosen && !is_path(text) && !text.starts_with([' ', '-']),
                _ if text.trim_end_matches('=').contains('=') => false,
                _ if is_credential => is_random(text, 6) || text.len() >= 20 && !is_path(text),
                Name::Weak => is_random(text, 12) && self.name.to_ascii_lowercase().contains("key"),
                _ => is_random(text, 12),
            };
            if is_secret {
                let is_certain = is_password && is_random(text, 6)
                    || is_credential
                    || is_random(text, 20) && self.kind == Name::Token;
                return Some((Value::read(rest, Context::Plain).text, is_certain));
            }
            let (word, _) = head(rest).split_once(' ')?;
            is_next = lists("is was to as = ist est es", word) || word.ends_with(':');
            // The clause has ended, or it is about a failure and quotes something else.
            if word.ends_with([',', '.', ';'])
                || word.starts_with('(')
                || position > 0 && word.contains('=') && word.len() > 1
                || lists("failed error denied invalid", word.trim_end_matches(':'))
            {
                return None;
            }
            rest = &rest[word.len() + 1..];
        }
        None
    }
}

/// From a list's `first` item, which is at the start of `list`, to its last.
fn with_other_items<'a>(first: Value<'a>, list: &'a str) -> &'a str {
    let mut last = first;
    while let Some(next) = last.rest.strip_prefix(',').and_then(|it| Value::quoted(it.trim_start()))
    {
        last = next;
    }
    &list[range_of(list, first.text).start..range_of(list, last.text).end]
}

/// `a=1; b=2`, up to the last pair.
fn cookies(text: &str) -> &str {
    let mut end = 0;
    loop {
        end += run(&text[end..], |c| !c.is_whitespace() && !"\"'\\]".contains(c)).len();
        let next = head(&text[end..]).strip_prefix(' ').map(|next| run(next, |c| c != ' '));
        if !text[..end].ends_with(';') || !next.is_some_and(|next| next.contains('=')) {
            return &text[..end];
        }
        end += 1;
    }
}
