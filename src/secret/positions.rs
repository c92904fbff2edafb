//! Secrets that only their position gives away: in a Secret's data, a row of SQL or a `.pgpass` file.

use super::{
    Secret, head, is_secret_setting,
    looks::{is_placeholder, is_word},
    position, range_of, run,
    value::Value,
};

pub fn find(line: &str, lower: &str, found: &mut Vec<Secret>) {
    let mut add = |secret: &str| {
        if !is_placeholder(secret) {
            found.push(Secret::certain(range_of(line, secret)));
        }
    };
    if line.contains("\"Secret") {
        for key in ["\"data", "\"stringData"] {
            fields(line, key, |rest| table(rest, &mut add));
        }
    }
    // The private parts of a JSON Web Key.
    if line.contains("\"kty") {
        for key in ["\"d", "\"k", "\"p", "\"q", "\"dp", "\"dq", "\"qi"] {
            fields(line, key, |rest| {
                Value::quoted(rest).inspect(|it| add(it.text)).map(|it| it.rest)
            });
        }
    }
    let mut at = 0;
    while let Some(start) = position(&lower[at..], "insert into ") {
        at += start + "insert into ".len();
        at = inserted(&line[at..], &mut add).map_or(at, |rest| range_of(line, rest).start);
    }
    password_file(line).into_iter().for_each(add);
}

/// Hands `read` the value of each JSON field with this key. It returns what it has not read.
fn fields<'a>(mut line: &'a str, key: &str, mut read: impl FnMut(&'a str) -> Option<&'a str>) {
    while let Some((_, after)) = line.split_once(key) {
        let value = after.trim_start_matches('\\').strip_prefix("\":").map(str::trim_start);
        line = value.and_then(&mut read).unwrap_or(after);
    }
}

/// Every value in `{"a":"…","b":"…"}`.
fn table<'a>(text: &'a str, add: &mut impl FnMut(&str)) -> Option<&'a str> {
    let mut rest = text.strip_prefix('{')?;
    while let Some(key) = Value::quoted(rest.trim_start_matches([',', ' '])) {
        let value = key.rest.strip_prefix(':').and_then(|it| Value::quoted(it.trim_start()));
        let Some(value) = value else { return Some(key.rest) };
        add(value.text);
        rest = value.rest;
    }
    Some(rest)
}

/// `users (name, password) VALUES ('a', '…'), ('b', '…')`
fn inserted<'a>(text: &'a str, add: &mut impl FnMut(&str)) -> Option<&'a str> {
    let (columns, after) = head(text).split_once('(')?.1.split_once(')')?;
    let columns: Vec<_> = columns.split(',').map(|it| it.trim_matches([' ', '"', '`'])).collect();
    let mut rest = &text[range_of(text, after.split_once('(')?.1).start..];
    for column in columns.iter().cycle() {
        rest = rest.trim_start();
        let value = Value::quoted(rest);
        value.iter().filter(|it| is_secret_setting(column, it.text)).for_each(|it| add(it.text));
        rest = value.map_or(rest, |it| it.rest);
        rest = &rest[run(head(rest), |c| c != ',' && c != ';').len()..];
        let Some(next) = rest.strip_prefix(',') else { break };
        rest = next.trim_start_matches([' ', '(']);
    }
    Some(rest)
}

/// `host:5432:database:user:…`
fn password_file(line: &str) -> Option<&str> {
    let [host, port, database, user, password] = line.trim().splitn(5, ':').collect::<Vec<_>>()[..]
    else {
        return None;
    };
    let is_name = |it: &str| it == "*" || it.split(['_', '-']).all(is_word);
    let is_port = port == "*" || port.parse::<u16>().is_ok_and(|port| port > 1023);
    (is_port && is_name(database) && is_name(user) && !host.contains(' ')).then_some(password)
}
