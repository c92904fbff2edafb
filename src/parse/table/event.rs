//! A row of events, from `kubectl describe`, `kubectl get events` or `kubectl events`, old or new.
//! Rows are known by their shape, because people often leave the header out.

use crate::{
    model::{Event, Kind, ObjectRef},
    parse::{
        names::{is_label, is_name, offset_in, split_word},
        time::{Clock, Stamp, is_age},
    },
};

/// The words before the type, the type, the reason, and the rest.
fn split(line: &str) -> Option<(Vec<&str>, &str, &str, &str)> {
    let is_type = |word: &str| word == "Normal" || word == "Warning";
    let position = line.split_ascii_whitespace().take(11).position(is_type)?;
    let kind = line.split_ascii_whitespace().nth(position)?;
    let (before, after) = line.split_at(offset_in(line, kind));
    let before: Vec<_> = before.split_ascii_whitespace().collect();
    let (reason, rest) = split_word(&after[kind.len()..]);
    let is_reason = reason.starts_with(char::is_alphabetic)
        && reason.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    let has_age = match before[..] {
        [] => is_age(split_word(rest).0),
        [first, ..] => {
            is_age(first)
                || is_label(first) && before.get(1).is_some_and(|second| is_age(second))
                || before.len() == 1
                    && Stamp::iso(first).is_some()
                    && split_word(rest).0.contains('/')
        }
    };
    (is_reason && has_age).then_some((before, kind, reason, rest))
}

pub fn is_event_line(line: &str) -> bool {
    split(line).is_some()
}

/// A row of `kubectl get events` that ends with its object.
pub fn lacks_message(line: &str) -> bool {
    split(line)
        .is_some_and(|(before, _, _, rest)| !before.is_empty() && split_word(rest).1.is_empty())
}

pub fn event(line: &str, namespace: &str, clock: &Clock) -> Option<Event> {
    let (before, kind, reason, rest) = split(line)?;
    let mut event = Event {
        namespace: namespace.to_owned(),
        warning: kind == "Warning",
        reason: reason.to_owned(),
        count: 1,
        ..Event::default()
    };
    let message = if before.is_empty() {
        let rest = take_ages(&mut event, rest, clock);
        take_reporter(&mut event, rest)
    } else {
        listed(&mut event, &before, rest, clock)
    };
    message.trim().clone_into(&mut event.message);
    Some(event)
}

/// `5m` or `5m (x3 over 9m)`
fn take_ages<'a>(event: &mut Event, text: &'a str, clock: &Clock) -> &'a str {
    let (age, rest) = split_word(text);
    event.last = clock.ago(age).or_else(|| Some(clock.read(age)?.time));
    event.first = event.last;
    let series = rest.strip_prefix("(x").and_then(|series| series.split_once(')'));
    let Some((series, rest)) = series else { return rest };
    if let Some((count, first)) = series.split_once(" over ") {
        event.count = count.parse().unwrap_or(1);
        event.first = clock.ago(first);
    }
    rest
}

/// `kubelet` or `kubelet, NODE`. A message begins with a capital where there is no reporter.
fn take_reporter<'a>(event: &mut Event, text: &'a str) -> &'a str {
    let (reporter, rest) = split_word(text);
    if !reporter.starts_with(char::is_lowercase) {
        return text;
    }
    reporter.trim_end_matches(',').clone_into(&mut event.reporter);
    if !reporter.ends_with(',') {
        return rest;
    }
    let (host, rest) = split_word(rest);
    event.node = event.reporter.starts_with("kube").then(|| host.to_owned());
    rest
}

/// Any form in which the age comes before the type.
fn listed<'a>(event: &mut Event, before: &[&str], rest: &'a str, clock: &Clock) -> &'a str {
    let mut before = before;
    if let [namespace, after @ ..] = before
        && !after.is_empty()
        && !is_age(namespace)
    {
        (*namespace).clone_into(&mut event.namespace);
        before = after;
    }
    take_ages(event, &before.join(" "), clock);
    if let [one, other, count, names @ ..] = before
        && is_age(other)
    {
        // Before 1.12: both ages, the count, and then the object or else the reporter.
        let times = [clock.ago(one), clock.ago(other)];
        (event.first, event.last) = (times[0].min(times[1]), times[0].max(times[1]));
        event.count = count.parse().unwrap_or(1);
        event.container = names.iter().find_map(|word| container(word));
        return match names {
            [name, kind, ..] if kind.starts_with(char::is_uppercase) => {
                // The name is the event's own: the object's, a dot, and a serial number.
                let is_serial = |(_, serial): &(&str, &str)| serial.len() == 16;
                set_about(
                    event,
                    kind,
                    name.rsplit_once('.').filter(is_serial).map_or(name, |(name, _)| name),
                );
                take_reporter(event, rest)
            }
            _ => {
                take_reporter(event, names.join(" ").trim_start_matches('{'));
                rest
            }
        };
    }
    let (object, after) = split_word(rest);
    match object.split_once('/') {
        Some((kind, name)) => set_about(event, kind, name),
        None if Kind::parse(object).is_some() => {}
        None => return rest,
    }
    wide_columns(event, after, clock)
}

/// `-o wide` puts the container and the reporter before the message, and three columns after it.
fn wide_columns<'a>(event: &mut Event, text: &'a str, clock: &Clock) -> &'a str {
    let mut words = text.split_ascii_whitespace().rev();
    let last = [words.next(), words.next(), words.next()];
    let [Some(name), Some(count), Some(first)] = last else { return text };
    let Some(count) = count.parse().ok().filter(|_| is_age(first) && name.contains('.')) else {
        return if split_word(text).0 == "kubelet," { take_reporter(event, text) } else { text };
    };
    (event.count, event.first) = (count, clock.ago(first));
    let text = &text[..offset_in(text, first)];
    let (word, rest) = split_word(text);
    event.container = container(word);
    take_reporter(event, if event.container.is_some() { rest } else { text })
}

fn container(field_path: &str) -> Option<String> {
    Some(field_path.strip_prefix("spec.")?.split_once('{')?.1.strip_suffix('}')?.to_owned())
}

fn set_about(event: &mut Event, kind: &str, name: &str) {
    event.about = Kind::parse_any(kind).map(|kind| ObjectRef::new(kind, &event.namespace, name));
    event.about_text = format!("{}/{name}", kind.to_ascii_lowercase());
}

/// The pod or node that the scheduler's or the kubelet's message names.
pub fn object_in_message(event: &Event) -> Option<ObjectRef> {
    let status = event.message.strip_prefix("Node ").and_then(|it| it.split_once(" status is now"));
    if let Some((node, _)) = status {
        return is_name(node).then(|| ObjectRef::node(node));
    }
    let (namespace, name) = match event.message.strip_prefix("Successfully assigned ") {
        Some(rest) => split_word(rest).0.split_once('/')?,
        None => {
            let (name, rest) = event.message.split_once(" in pod ")?.1.split_once('_')?;
            (rest.split_once('(')?.0, name)
        }
    };
    (is_label(namespace) && is_name(name)).then(|| ObjectRef::pod(namespace, name))
}
