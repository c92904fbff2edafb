//! A signature's regex: made tolerant of quoting and case, and compiled only when a line nominates it.

use std::{
    ops::Range,
    sync::{Mutex, OnceLock, PoisonError},
};

use regex_automata::{
    Input,
    meta::{Cache, Regex},
};
use regex_syntax::hir::{Capture, Class, ClassBytes, Hir, HirKind, Repetition};
use serde::Deserialize;

use super::{precheck::Precheck, syntax};

#[derive(Debug, Deserialize)]
#[serde(from = "String")]
pub struct Pattern {
    pub source: String,
    pub(super) exact_case: bool,
    precheck: OnceLock<Precheck>,
    compiled: OnceLock<Option<Regex>>,
    /// The regex would keep a cache for each thread that ever ran it. Two seldom do so at once.
    #[expect(clippy::vec_box, reason = "a cache is large, and is taken out for each search")]
    caches: Mutex<Vec<Box<Cache>>>,
}

/// A line, and its lower-case twin. Only ASCII is folded, so offsets are the same in both.
pub(super) struct Haystack<'a> {
    pub text: &'a str,
    folded: String,
}

impl<'a> Haystack<'a> {
    pub fn new(text: &'a str) -> Self {
        Self { text, folded: text.to_ascii_lowercase() }
    }
}

impl From<String> for Pattern {
    fn from(source: String) -> Self {
        Self {
            source,
            exact_case: false,
            precheck: OnceLock::new(),
            compiled: OnceLock::new(),
            caches: Mutex::default(),
        }
    }
}

impl Pattern {
    pub(super) fn parse(&self) -> Result<Hir, String> {
        syntax::parse(&self.source)
    }

    fn regex(&self) -> Option<&Regex> {
        let compile = || {
            let config = Regex::config().utf8_empty(false).onepass(false).dfa(false);
            Regex::builder().configure(config).build_from_hir(&self.loosen(self.parse().ok()?)).ok()
        };
        self.compiled.get_or_init(compile).as_ref()
    }

    /// `None` if the regex doesn't compile.
    fn search<T>(&self, search: impl FnOnce(&Regex, &mut Cache) -> T) -> Option<T> {
        let regex = self.regex()?;
        let caches = || self.caches.lock().unwrap_or_else(PoisonError::into_inner);
        let spare = caches().pop();
        let mut cache = spare.unwrap_or_else(|| regex.create_cache().into());
        let found = search(regex, &mut cache);
        let mut caches = caches();
        caches.reserve_exact(1);
        caches.push(cache);
        Some(found)
    }

    pub(super) fn compiles(&self) -> bool {
        self.regex().is_some()
    }

    pub(super) fn group_names(&self) -> impl Iterator<Item = &str> {
        self.regex()
            .into_iter()
            .flat_map(|regex| regex.group_info().all_names().filter_map(|(_, _, name)| name))
    }

    fn input<'a>(&self, haystack: &'a Haystack) -> Input<'a> {
        Input::new(if self.exact_case { haystack.text } else { haystack.folded.as_str() })
    }

    fn may_match(&self, haystack: &Haystack) -> bool {
        let build = || self.parse().map_or(Precheck::ALWAYS, |hir| Precheck::of(&hir));
        self.precheck.get_or_init(build).admits(&haystack.folded)
    }

    pub(super) fn is_match(&self, haystack: &Haystack) -> bool {
        let input = self.input(haystack).earliest(true);
        self.may_match(haystack)
            && self.search(|regex, cache| regex.search_half_with(cache, &input)).flatten().is_some()
    }

    pub(super) fn find(&self, haystack: &Haystack) -> Option<Range<usize>> {
        self.may_match(haystack).then_some(())?;
        let found =
            self.search(|regex, cache| regex.search_with(cache, &self.input(haystack)))??;
        Some(
            haystack.text.floor_char_boundary(found.start())
                ..haystack.text.ceil_char_boundary(found.end()),
        )
    }

    /// The named groups, in the line's own case and without the quoting that closed them.
    pub(super) fn groups<'a>(&'a self, haystack: &Haystack<'a>) -> Vec<(&'a str, &'a str)> {
        let Some(regex) = self.regex() else { return Vec::new() };
        let mut captures = regex.create_captures();
        let input = self.input(haystack);
        self.search(|regex, cache| regex.search_captures_with(cache, &input, &mut captures));
        let group = |name| {
            let text = haystack.text.get(captures.get_group_by_name(name)?.range())?;
            Some((name, text.split(['“', '”']).next()?.trim_end_matches('\\')))
        };
        self.group_names().filter_map(group).collect()
    }

    fn loosen(&self, hir: Hir) -> Hir {
        let all = |parts: Vec<Hir>| parts.into_iter().map(|part| self.loosen(part)).collect();
        match hir.into_kind() {
            HirKind::Literal(literal) => {
                Hir::concat(literal.0.iter().map(|&byte| self.loosen_byte(byte)).collect())
            }
            HirKind::Class(class) if self.exact_case => Hir::class(class),
            HirKind::Class(Class::Bytes(mut class)) => {
                // `[^n]` holds `N`, so it is what a negated class leaves out that must be folded.
                let is_negated = class.iter().any(|range| range.end() == u8::MAX);
                let negate = |class: &mut ClassBytes| is_negated.then(|| class.negate());
                negate(&mut class);
                class.case_fold_simple();
                negate(&mut class);
                Hir::class(Class::Bytes(class))
            }
            HirKind::Class(class) => Hir::class(class),
            HirKind::Repetition(it) => {
                Hir::repetition(Repetition { sub: Box::new(self.loosen(*it.sub)), ..it })
            }
            HirKind::Capture(it) => {
                Hir::capture(Capture { sub: Box::new(self.loosen(*it.sub)), ..it })
            }
            HirKind::Concat(parts) => Hir::concat(all(parts)),
            HirKind::Alternation(parts) => Hir::alternation(all(parts)),
            HirKind::Look(look) => Hir::look(look),
            HirKind::Empty => Hir::empty(),
        }
    }

    fn loosen_byte(&self, byte: u8) -> Hir {
        let any_of = |forms: &[&str]| {
            Hir::alternation(forms.iter().map(|form| Hir::literal(form.as_bytes())).collect())
        };
        let repeat = |min, sub| {
            Hir::repetition(Repetition { min, max: None, greedy: true, sub: Box::new(sub) })
        };
        let escaped =
            |forms: &[&str]| Hir::concat(vec![repeat(0, Hir::literal(*b"\\")), any_of(forms)]);
        match byte {
            b'"' => repeat(1, escaped(&["\"", "“", "”"])),
            b'\'' => repeat(1, escaped(&["'", "‘", "’", "u0027"])),
            b'<' => escaped(&["<", "u003c"]),
            b'>' => escaped(&[">", "u003e"]),
            b'&' => escaped(&["&", "u0026"]),
            _ if self.exact_case => Hir::literal([byte]),
            _ => Hir::literal([byte.to_ascii_lowercase()]),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn quotes_match_however_they_are_nested() {
        let pattern = Pattern::from(r#"Secret "(?P<secret>[^"]+)" can't"#.to_owned());
        for text in [
            r#"secret "Db" can't"#,
            r#"err="SECRET \\\"Db\\\" can't""#,
            "secret “Db” can’t",
            r#"secret ""Db"" can't"#,
            r#"message: 'secret "Db" can''t'"#,
        ] {
            assert_eq!(pattern.groups(&Haystack::new(text)), [("secret", "Db")], "{text}");
        }
    }

    #[test]
    fn the_precheck_passes_every_example_that_a_pattern_matches() {
        let (catalogue, _) = crate::signature::Catalogue::load(None);
        let mut matched = 0;
        for signature in catalogue.signatures() {
            let rules = signature.rules.iter().flat_map(|it| it.unless.iter().chain([&it.regex]));
            let lines = signature.examples.iter().chain(&signature.lookalikes);
            let quoted = |it: &String| it.to_uppercase().replace('"', "\\\"").replace('\'', "’");
            let lines: Vec<_> = lines.flat_map(|it| [it.clone(), quoted(it)]).collect();
            for pattern in rules.chain(&signature.clears) {
                for haystack in lines.iter().map(|line| Haystack::new(line)) {
                    let input = pattern.input(&haystack);
                    if pattern
                        .search(|regex, cache| regex.search_with(cache, &input))
                        .unwrap()
                        .is_some()
                    {
                        matched += 1;
                        assert!(
                            pattern.may_match(&haystack),
                            "{}: {}",
                            pattern.source,
                            haystack.text
                        );
                    }
                }
            }
        }
        assert!(matched > 1000);
    }

    #[test]
    fn classes_ignore_case_whether_or_not_they_are_negated() {
        let matches =
            |regex: &str| Pattern::from(regex.to_owned()).is_match(&Haystack::new("Node"));
        assert_eq!(
            ["[A-Z]ode", "[a-z]ode", "[^n]ode", "[^N]ode"].map(matches),
            [true, true, false, false]
        );
    }
}
