//! Matches lines: literals nominate patterns, and only those regexes run.

use std::{cell::LazyCell, collections::HashMap, ops::Range};

use super::{
    Catalogue, Channel, Rule, Signature,
    catalogue::{Part, Target},
    pattern::Haystack,
    remedy,
};
use crate::{
    model::{Line, LogBlock, Origin, Pod, Provenance, Stream, Value, ValueType, Values},
    secret,
};

/// Who said a line, as far as is known. The default is unknown, which every signature accepts.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Speaker {
    pub channel: Option<Channel>,
    /// Pod, container, image and unit, with spaces between them.
    pub names: String,
}

impl Speaker {
    /// `pod` supplies the container's image, if the pod is known.
    pub fn of_stream(stream: &Stream, pod: Option<&Pod>) -> Self {
        let names = match &stream.origin {
            Origin::Text => return Self::default(),
            Origin::Container { pod: id, container, .. } => {
                let containers = pod.into_iter().flat_map(|pod| pod.spec.all_containers());
                let images = containers
                    .filter(|it| container.is_empty() || it.name == *container)
                    .map(|it| &it.image);
                [&id.name, container]
                    .into_iter()
                    .chain(images)
                    .map(String::as_str)
                    .collect::<Vec<_>>()
                    .join(" ")
            }
            Origin::Node { unit, .. } => {
                unit.as_deref().map(unit_name).unwrap_or_default().to_owned()
            }
            Origin::Connection => String::new(),
        };
        // A node's log quotes events and statuses too.
        Self { channel: stream.pod().map(|_| Channel::Log), names }
    }

    /// A journal's line names its own unit.
    pub fn for_line(&self, line: &Line) -> Self {
        match &line.unit {
            Some(unit) if self.channel.is_none() => {
                Self { channel: None, names: unit_name(unit).to_owned() }
            }
            _ => self.clone(),
        }
    }
}

/// Empty for a program that holds many components, and so may say what any of them says.
fn unit_name(unit: &str) -> &str {
    let is_all_in_one = ["k3s", "rke2", "k0s", "hyperkube", "microk8s", "localkube"]
        .iter()
        .any(|it| unit.contains(it));
    if is_all_in_one { "" } else { unit }
}

#[derive(Clone, Debug)]
pub struct Match<'a> {
    pub signature: &'a Signature,
    /// Which of the signature's rules matched.
    pub rule: usize,
    pub range: Range<usize>,
}

/// A line of a block that matched a signature, or that shows recovery from one.
#[derive(Debug)]
pub struct BlockMatch<'a> {
    pub index: u32,
    pub line: Line,
    pub matches: Vec<Match<'a>>,
    pub clears: Vec<&'a Signature>,
}

impl Signature {
    /// Whether only a comparison of objects raises it.
    pub fn is_comparison(&self) -> bool {
        self.check && self.rules.is_empty()
    }

    /// A comparison that stands as the cause only until another is known.
    pub fn is_last_resort(&self) -> bool {
        self.is_comparison() && self.generic
    }

    /// Whether one of its patterns matches the line, whoever logged it.
    pub fn is_shown_by(&self, text: &str) -> bool {
        let haystack = Haystack::new(text);
        self.rules.iter().any(|rule| rule.find(&haystack, &Speaker::default()).is_some())
    }

    pub fn is_cleared_by(&self, text: &str) -> bool {
        let haystack = Haystack::new(text);
        self.clears.iter().any(|pattern| pattern.is_match(&haystack))
    }

    /// The most values that one of its rules can capture.
    pub fn most_values(&self, rule: usize) -> usize {
        let names = self.rules.get(rule).into_iter().flat_map(|rule| rule.regex.group_names());
        names.filter(|name| self.captures.contains_key(*name)).count()
    }

    /// The captures of one rule on a line that it matched. Those that don't fit their type are left out.
    /// So is a secret that was captured without its key, since nothing could tell it in a title.
    pub fn values(&self, rule: usize, text: &str, provenance: Provenance) -> Values {
        let Some(rule) = self.rules.get(rule).filter(|_| !self.captures.is_empty()) else {
            return Values::new();
        };
        let secrets = LazyCell::new(|| {
            secret::find(text).into_iter().filter(|it| it.is_certain).collect::<Vec<_>>()
        });
        let typed = |(name, part): (&str, &str)| {
            let kind = *self.captures.get(name)?;
            let exposed = secret::exposed(text, &secrets, secret::range_of(text, part));
            let part = (exposed.is_empty() || kind == ValueType::Text)
                .then(|| secret::replace(part, &exposed, secret::REDACTED))?;
            Some((name.to_owned(), Value::checked(&part, kind, provenance)?))
        };
        rule.regex.groups(&Haystack::new(text)).into_iter().filter_map(typed).collect()
    }
}

impl Rule {
    pub(super) fn find(&self, haystack: &Haystack, speaker: &Speaker) -> Option<Range<usize>> {
        if speaker.channel.is_some_and(|channel| !self.on.is_empty() && !self.on.contains(&channel))
        {
            return None;
        }
        let range = self.regex.find(haystack)?;
        let is_ruled_out = self.unless.as_ref().is_some_and(|unless| unless.is_match(haystack));
        let is_someone_else = !speaker.names.is_empty()
            && self
                .from
                .as_ref()
                .is_some_and(|from| !from.is_match(&Haystack::new(&speaker.names)));
        (!is_ruled_out && !is_someone_else).then_some(range)
    }
}

impl Catalogue {
    /// The signatures that claim a line, after those that give way have done so.
    pub fn match_line(&self, text: &str, speaker: &Speaker) -> Vec<Match<'_>> {
        let mut tags = Vec::new();
        self.prefilter.find(text.as_bytes(), |_, tag| tags.push(tag));
        self.confirm(text, speaker, &mut tags).0
    }

    /// Only the lines that a literal nominates are found and decoded.
    pub fn match_block(&self, block: &LogBlock, speaker: &Speaker) -> Vec<BlockMatch<'_>> {
        let bytes = &block.bytes[..];
        let nominations = self.nominations(bytes);
        let (mut found, mut tags) = (Vec::<BlockMatch>::new(), Vec::new());
        let (mut counted_to, mut index) = (0, 0);
        let mut rest = &nominations[..];
        while let Some(&(offset, _)) = rest.first() {
            let start = memchr::memrchr(b'\n', &bytes[..offset]).map_or(0, |newline| newline + 1);
            let end = memchr::memchr(b'\n', &bytes[offset..])
                .map_or(bytes.len(), |newline| offset + newline);
            let on_line;
            (on_line, rest) = rest.split_at(rest.partition_point(|&(offset, _)| offset <= end));
            index += memchr::memchr_iter(b'\n', &bytes[counted_to..start]).count() as u32;
            counted_to = start;

            // A long line is matched a part at a time, and a signature counts once for all of them.
            let is_long = end - start > LogBlock::LONG_RECORD_BYTES;
            let part =
                |offset| if is_long { (offset - start) / LogBlock::CONTEXT_BYTES } else { 0 };
            let first_of_line = found.len();
            for in_part in on_line.chunk_by(|a, b| part(a.0) == part(b.0)) {
                let is_new = |&tag: &usize| {
                    let id = &self.signatures()[self.targets[tag].signature].id;
                    let mut earlier = found[first_of_line..].iter().flat_map(|it| &it.matches);
                    earlier.all(|it| it.signature.id != *id)
                };
                tags.clear();
                tags.extend(in_part.iter().map(|&(_, tag)| tag).filter(is_new));
                let focus = in_part[0].0 - start..in_part[in_part.len() - 1].0 - start;
                let line = block.decode_around(&bytes[start..end], index, focus);
                if line.is_notice {
                    break;
                }
                let (matches, clears) =
                    self.confirm(&line.text, &speaker.for_line(&line), &mut tags);
                if !matches.is_empty() || !clears.is_empty() {
                    found.push(BlockMatch { index, line, matches, clears });
                }
            }
            if let parts @ [_, _, ..] = &mut found[first_of_line..] {
                settle_between(parts);
            }
        }
        found
    }

    /// The offset and the tag of the literals in a block, in order.
    fn nominations(&self, bytes: &[u8]) -> Vec<(usize, usize)> {
        /// Well within the context that is matched on each side of a literal.
        const NEAR: usize = LogBlock::CONTEXT_BYTES / 4;
        let (mut nominations, mut last_offsets) = (Vec::new(), HashMap::new());
        // A line of megabytes may repeat one word a million times.
        let has_long_line = bytes.len() > 2 * LogBlock::TARGET_BYTES;
        self.prefilter.find(bytes, |offset, tag| {
            if has_long_line {
                let is_near = |&last: &usize| {
                    let between = &bytes[last.min(offset)..last.max(offset)];
                    between.len() < NEAR && memchr::memchr(b'\n', between).is_none()
                };
                if last_offsets.get(&tag).is_some_and(is_near) {
                    return;
                }
                last_offsets.insert(tag, offset);
            }
            nominations.push((offset, tag));
        });
        // They come as a few runs that are nearly in order, which the stable sort makes use of.
        nominations.sort_by_key(|&(offset, _)| offset);
        nominations
    }

    fn confirm(
        &self,
        text: &str,
        speaker: &Speaker,
        tags: &mut Vec<usize>,
    ) -> (Vec<Match<'_>>, Vec<&Signature>) {
        let (mut matches, mut clears) = (Vec::<Match>::new(), Vec::new());
        if tags.is_empty() {
            return (matches, clears);
        }
        tags.sort_unstable();
        tags.dedup();
        let haystack = Haystack::new(text);
        for &tag in tags.iter() {
            let Target { signature, part } = self.targets[tag];
            let signature = &self.signatures()[signature];
            match part {
                // A signature's tags are consecutive, and its first rule to match speaks for it.
                _ if matches.last().is_some_and(|found| found.signature.id == signature.id) => {}
                Part::Rule(rule) => matches.extend(
                    signature.rules[rule].find(&haystack, speaker).map(|range| Match {
                        signature,
                        rule,
                        range,
                    }),
                ),
                Part::Clear(clear) => {
                    clears.extend(signature.clears[clear].is_match(&haystack).then_some(signature))
                }
            }
        }
        matches.retain(|it| it.signature.noise || !remedy::is_announced(text, it.range.end));
        if matches.len() > 1 {
            let claimants: Vec<_> = matches.iter().map(|found| found.signature).collect();
            matches
                .retain(|found| !claimants.iter().any(|other| gives_way(found.signature, other)));
        }
        (matches, clears)
    }
}

/// Lets the signatures that claim different parts of one line give way to each other.
fn settle_between(parts: &mut [BlockMatch]) {
    let claimants: Vec<_> =
        parts.iter().flat_map(|it| &it.matches).map(|it| it.signature).collect();
    for part in parts {
        part.matches.retain(|it| !claimants.iter().any(|other| gives_way(it.signature, other)));
    }
}

fn gives_way(signature: &Signature, other: &Signature) -> bool {
    let names = |winner: &Signature, loser: &Signature| {
        winner.supersedes.iter().any(|id| **id == *loser.id)
    };
    // A specific symptom says less about why than a generic cause does, so the two stand together.
    let is_outdone =
        signature.generic && !other.generic && (other.role <= signature.role || other.noise);
    !names(signature, other) && (names(other, signature) || is_outdone)
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use proptest::{prelude::*, sample::select, test_runner::RngSeed};

    use super::*;

    fn summary(matches: &[Match]) -> Vec<(Arc<str>, usize, Range<usize>)> {
        matches
            .iter()
            .map(|found| (found.signature.id.clone(), found.rule, found.range.clone()))
            .collect()
    }

    #[test]
    fn a_long_line_matched_in_parts_gives_the_signatures_of_the_whole() {
        let (catalogue, _) = Catalogue::load(None);
        let known: Vec<_> = catalogue.signatures().iter().flat_map(|it| &it.examples).collect();
        let (mut rng, speaker, mut matched) = (fastrand::Rng::with_seed(1), Speaker::default(), 0);
        for _ in 0..40 {
            let (example, before) = (known[rng.usize(..known.len())], rng.usize(..60_000));
            let (gap, end) =
                (". ".repeat(rng.usize(60_000..400_000)), ". ".repeat(rng.usize(..2) * 20_000));
            let text = format!("{}{example} {gap}{example}{end}", &gap[..2 * before]);
            let whole = catalogue.match_line(&text, &speaker);
            let stream = Arc::new(Stream { origin: Origin::Text, file: None });
            let block = LogBlock::from_lines(stream, [&Line { text, ..Line::default() }]);
            let parts = catalogue.match_block(&block, &speaker);
            assert!(parts.iter().all(|part| part.line.omitted_bytes > 0));
            let ids = |matches: Vec<Match>| {
                let mut ids: Vec<_> = matches.iter().map(|it| it.signature.id.clone()).collect();
                ids.sort();
                ids
            };
            matched += whole.len();
            let in_parts = parts.into_iter().flat_map(|part| part.matches).collect();
            assert_eq!(ids(in_parts), ids(whole), "{example}");
        }
        assert!(matched > 30);
    }

    #[test]
    fn nominating_finds_exactly_what_trying_every_pattern_finds() {
        let (catalogue, _) = Catalogue::load(None);
        let known = catalogue
            .signatures()
            .iter()
            .flat_map(|it| it.examples.iter().chain(&it.lookalikes).cloned());
        let line = ("[ -~é错]{0,9}", select(known.collect::<Vec<_>>()), 0..6_u8, any::<usize>())
            .prop_map(|(prefix, text, damage, cut)| match damage {
                0 => prefix + &text.to_uppercase(),
                1 => prefix + &text.replace('"', "\\\"").replace('\'', "’").replace('>', "\\u003e"),
                2 => prefix + &text[..text.floor_char_boundary(cut % (text.len() + 1))],
                3 => text[text.floor_char_boundary(cut % (text.len() + 1))..].to_owned(),
                _ => prefix + &text,
            });
        let config = ProptestConfig {
            cases: 60,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Default::default()
        };
        proptest!(config, |(texts in prop::collection::vec(line, 1..30))| {
            let lines: Vec<_> = texts.into_iter().map(|text| Line { text, ..Line::default() }).collect();
            let block = LogBlock::from_lines(Arc::new(Stream { origin: Origin::Text, file: None }), &lines);
            let in_block = catalogue.match_block(&block, &Speaker::default());
            for (line, index) in block.lines().zip(0..) {
                let mut every_tag = (0..catalogue.targets.len()).collect();
                let (matches, clears) = catalogue.confirm(&line.text, &Speaker::default(), &mut every_tag);
                let found = in_block.iter().find(|found| found.index == index);
                prop_assert_eq!(found.map_or(Vec::new(), |found| summary(&found.matches)), summary(&matches));
                prop_assert_eq!(found.map_or(0, |found| found.clears.len()), clears.len());
                prop_assert_eq!(summary(&catalogue.match_line(&line.text, &Speaker::default())), summary(&matches));
            }
        });
    }
}
