//! A quick test of a line, before a regex runs on it.
//!
//! One literal nominates a pattern, and a common one such as `dial tcp` nominates dozens. Looking
//! for each pattern's other literals rules most of them out, so that they are not even compiled.

use std::cmp::Reverse;

use memchr::memmem::Finder;
use regex_syntax::hir::{Hir, HirKind};

use super::syntax::is_loosened;

/// A shorter text is in nearly every line.
const SHORTEST: usize = 4;
/// Each costs a pass over the line.
const MOST_IN_A_ROW: usize = 3;

/// It passes every line that the regex matches.
#[derive(Debug)]
pub(super) enum Precheck {
    Contains(Box<Finder<'static>>),
    All(Vec<Precheck>),
    Any(Vec<Precheck>),
}

impl Precheck {
    pub const ALWAYS: Self = Self::All(Vec::new());

    pub fn of(hir: &Hir) -> Self {
        match hir.kind() {
            HirKind::Literal(literal) => {
                let pieces = literal.0.split(|&byte| is_loosened(byte));
                Self::all(pieces.filter(|piece| piece.len() >= SHORTEST).map(|piece| {
                    Self::Contains(Finder::new(&piece.to_ascii_lowercase()).into_owned().into())
                }))
            }
            HirKind::Capture(capture) => Self::of(&capture.sub),
            HirKind::Repetition(it) if it.min > 0 => Self::of(&it.sub),
            HirKind::Concat(parts) => Self::all(parts.iter().map(Self::of)),
            HirKind::Alternation(branches) => {
                let branches: Vec<_> = branches.iter().map(Self::of).collect();
                if branches.iter().any(Self::is_always) {
                    Self::ALWAYS
                } else {
                    Self::Any(branches)
                }
            }
            _ => Self::ALWAYS,
        }
    }

    fn all(parts: impl Iterator<Item = Self>) -> Self {
        let flat = |part| if let Self::All(parts) = part { parts } else { vec![part] };
        let mut parts: Vec<_> = parts.flat_map(flat).collect();
        parts.sort_by_key(|part| (part.cost(), Reverse(part.length())));
        parts.truncate(MOST_IN_A_ROW);
        Self::All(parts)
    }

    fn is_always(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }

    /// The least number of searches that can rule a line out.
    fn cost(&self) -> usize {
        match self {
            Self::Any(branches) => branches.iter().map(Self::cost).sum(),
            Self::All(parts) => parts.first().map_or(0, Self::cost),
            Self::Contains(_) => 1,
        }
    }

    fn length(&self) -> usize {
        if let Self::Contains(finder) = self { finder.needle().len() } else { 0 }
    }

    /// `line` is in lower case.
    pub fn admits(&self, line: &str) -> bool {
        match self {
            Self::Contains(finder) => finder.find(line.as_bytes()).is_some(),
            Self::All(parts) => parts.iter().all(|part| part.admits(line)),
            Self::Any(branches) => branches.iter().any(|branch| branch.admits(line)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{super::syntax, *};

    #[test]
    fn a_line_needs_the_literals_of_one_branch() {
        let regex = r#"(?:Dial TCP|refused by) \S+:5432(?: again)?|pool "\w+" is empty"#;
        let precheck = Precheck::of(&syntax::parse(regex).unwrap());
        let lines =
            ["dial tcp db:5432", "pool “a” is empty", "dial tcp db:443", "db:5432 is empty"];
        assert_eq!(lines.map(|line| precheck.admits(line)), [true, true, false, false]);
        assert!(Precheck::of(&syntax::parse(r"known|\d+").unwrap()).admits("7"));
    }
}
