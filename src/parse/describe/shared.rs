//! Conditions and taints, which the descriptions of several kinds have.

use super::fields::{Field, Fields};
use crate::{
    model::{Condition, Taint},
    parse::{
        names::split_word,
        time::{Clock, Stamp},
    },
};

/// A table of conditions, or for a kind that kubectl has no layout for, a list of them.
pub fn conditions(fields: Fields, clock: &Clock) -> Vec<Condition> {
    let rest = fields.after("Conditions");
    if rest.0.first().is_some_and(Field::is_heading) {
        // The keys come in alphabetical order, so `Type` ends each condition.
        let groups = rest.0.split_inclusive(|field| field.key == "Type").map(Fields);
        let condition = |group: Fields| Condition {
            kind: group.get("Type").into(),
            status: group.get("Status").into(),
            reason: group.get("Reason").into(),
            message: group.list("Message").collect::<Vec<_>>().join(" "),
            last_transition_time: clock
                .read(group.get("Last Transition Time"))
                .map(|moment| moment.time),
            ..Condition::default()
        };
        return groups.map(condition).filter(|condition| is_status(&condition.status)).collect();
    }
    let rows = rest.0.iter().map(|field| condition_row(field.text, clock));
    rows.take(16).skip_while(Option::is_none).map_while(|row| row).collect()
}

fn is_status(word: &str) -> bool {
    ["True", "False", "Unknown"].contains(&word)
}

/// `TYPE STATUS [TIME TIME] [REASON [MESSAGE]]`
fn condition_row(text: &str, clock: &Clock) -> Option<Condition> {
    let (kind, rest) = split_word(text);
    let (status, mut rest) = split_word(rest);
    let [last_heartbeat_time, last_transition_time] = [(); 2].map(|()| {
        let (stamp, after) = Stamp::leading(rest)?;
        rest = after.trim_start();
        clock.resolve(stamp).map(|moment| moment.time).filter(|time| time.as_second() > 0)
    });
    let (reason, message) = split_word(rest);
    is_status(status).then(|| Condition {
        kind: kind.into(),
        status: status.into(),
        reason: reason.into(),
        message: message.into(),
        last_transition_time,
        last_heartbeat_time,
        ..Condition::default()
    })
}

/// `key=value:Effect`, a taint or the start of a toleration.
pub fn taint(text: &str) -> Taint {
    let (pair, effect) = text.split_once(':').unwrap_or((text, ""));
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    Taint { key: key.into(), value: value.into(), effect: effect.into() }
}
