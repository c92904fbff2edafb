//! Cuts a long line of evidence down to the part around its match.

use std::{ops::Range, sync::Arc};

use super::{DiagnosisInput, memo::Memo};
use crate::{
    model::{Evidence, Finding},
    secret::{self, Secret},
    signature::Speaker,
};

/// With the marks of the cuts.
const MOST_CHARACTERS: usize = 2_000;
const CUT: &str = "…";

/// The secrets in each long line. Several findings may cite one, in one diagnosis after another.
pub(super) type SecretCache = Memo<String, Arc<[Secret]>>;

pub(super) fn shorten(input: DiagnosisInput, findings: &mut [Finding], cache: &mut SecretCache) {
    cache.next_round();
    findings.iter_mut().for_each(|finding| shorten_lines(input, finding, cache));
}

fn shorten_lines(
    input: DiagnosisInput,
    Finding { id, evidence, .. }: &mut Finding,
    cache: &mut SecretCache,
) {
    for line in evidence.iter_mut().filter(|it| it.text.chars().nth(MOST_CHARACTERS).is_some()) {
        // A line that was cited for an event or by a comparison doesn't say where it matched.
        if line.matched.is_none() {
            let matches = input.catalogue.match_line(&line.text, &Speaker::default());
            let own = matches.iter().find(|it| *it.signature.id == **id).or(matches.first());
            line.matched = own.map(|it| it.range.clone());
        }
        let secrets = cache.get(line.text.clone(), || secret::find(&line.text).into());
        cut(line, &secrets);
    }
}

/// A secret whose key is cut off could no longer be redacted, so it is cut out too.
fn cut(line: &mut Evidence, secrets: &[Secret]) {
    let kept = window(&line.text, line.matched.clone().unwrap_or_default());
    let exposed = secret::exposed(&line.text, secrets, kept.clone());
    let front = if kept.start > 0 { CUT } else { "" };
    let back = if kept.end < line.text.len() { CUT } else { "" };
    let moved = |at: usize| {
        let at = at.clamp(kept.start, kept.end) - kept.start;
        let earlier = exposed.iter().filter(|it| it.range.start < at);
        earlier.fold(front.len() + at, |sum, Secret { range, .. }| {
            sum + CUT.len() - (range.end.min(at) - range.start)
        })
    };
    line.matched = line.matched.take().map(|it| moved(it.start)..moved(it.end));
    line.text = [front, &secret::replace(&line.text[kept], &exposed, CUT), back].concat();
}

/// The match in the middle, or its start if it is too long by itself.
fn window(text: &str, matched: Range<usize>) -> Range<usize> {
    let room = MOST_CHARACTERS - 2 * CUT.chars().count();
    let count = |text: &str| text.chars().take(room).count();
    let spare = room - count(&text[matched.clone()]);
    let before = spare - count(&text[matched.end..]).min(spare / 2);
    let start = text[..matched.start].char_indices().rev().take(before).last();
    let start = start.map_or(matched.start, |(at, _)| at);
    start..text[start..].char_indices().nth(room).map_or(text.len(), |(at, _)| start + at)
}

#[cfg(test)]
mod tests {
    use super::*;

    const MATCH: &str = "connection refused";

    fn excerpt(before: &str, after: &str) -> Evidence {
        let matched = Some(before.len()..before.len() + MATCH.len());
        let mut line =
            Evidence { text: [before, MATCH, after].concat(), matched, ..Evidence::default() };
        let secrets = secret::find(&line.text);
        cut(&mut line, &secrets);
        line
    }

    #[test]
    fn the_match_stays_marked_and_all_the_room_is_used() {
        for (before, after) in [(0, 5000), (5000, 0), (5000, 5000), (30, 1990), (1990, 30)] {
            let Evidence { text, matched, .. } = excerpt(&"错".repeat(before), &"é".repeat(after));
            assert_eq!(&text[matched.unwrap()], MATCH);
            assert!((1999..=2000).contains(&text.chars().count()), "{before} {after}");
            assert_eq!((text.starts_with(CUT), text.ends_with(CUT)), (before > 1000, after > 1000));
        }
    }

    #[test]
    fn wherever_the_cut_falls_no_piece_of_a_secret_escapes_redaction() {
        let forms = ["password=§", r#""token": "§ § §""#, "amqp://app:§@mq", "mysql -u app -p§"];
        for form in forms.map(|form| form.replace('§', "QZ7JQZ7JQZ7J")) {
            for distance in 930..1000 {
                let (gap, far) = (" ".repeat(distance), ". ".repeat(1000));
                let Evidence { text, matched, .. } =
                    excerpt(&format!("{far}{form}{gap}"), &format!("{gap}{form} {far}"));
                assert_eq!(&text[matched.unwrap()], MATCH);
                let redacted = secret::redact(&text);
                assert!(
                    !redacted.contains(['Q', 'Z', '7', 'J']),
                    "{form} at {distance}: {redacted}"
                );
            }
        }
    }
}
