//! The names that rotated logs are given, and their order in time.

use std::{cmp::Reverse, sync::LazyLock};

use regex::Regex;

/// Older files sort first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Age {
    /// logrotate and Docker: `syslog.2` is older than `syslog.1`.
    Numbered(Reverse<u32>),
    /// The kubelet's `0.log.20260301-080812`, and logrotate's `messages-20260301`.
    Dated(String),
    Current,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rotation {
    /// The path of the file that is being written.
    pub base: String,
    pub age: Age,
    /// The kubelet's half-written compressed copy of another file.
    pub is_temporary: bool,
}

impl Rotation {
    pub fn of(route: &str) -> Rotation {
        static NAME: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(
                r"(?xs) ^ (?<base> .+? )
                (?: \. (?<number> [0-9]{1,3} ) | [.-] (?<date> 20[0-9]{2} [0-9-]{4,13} ) )?
                (?: \.gz | \.zst )? (?<temporary> \.tmp )? $",
            )
            .expect("a valid pattern")
        });
        let (folder, name) = route.split_at(route.rfind('/').map_or(0, |slash| slash + 1));
        // Nearly all of a bundle's names end like this, and the pattern is slow to say so.
        let is_current = [".log", ".yaml", ".json"].iter().any(|ending| name.ends_with(ending));
        let Some(found) = (!is_current).then(|| NAME.captures(name)).flatten() else {
            return Rotation { base: route.to_owned(), age: Age::Current, is_temporary: false };
        };
        let number = found.name("number").and_then(|number| number.as_str().parse().ok());
        let age = match (number, found.name("date")) {
            (Some(number), _) => Age::Numbered(Reverse(number)),
            (_, Some(date)) => Age::Dated(date.as_str().to_owned()),
            _ => Age::Current,
        };
        let is_temporary = found.name("temporary").is_some() && age != Age::Current;
        Rotation { base: format!("{folder}{}", &found["base"]), age, is_temporary }
    }

    /// A container runtime splits long lines, so one may begin in one file and end in the next.
    pub fn may_split_lines(&self) -> bool {
        let name = self.base.rsplit('/').next().unwrap_or_default();
        name.ends_with("-json.log") || restart_count(name).is_some()
    }
}

/// The kubelet names a run's log after its restart count.
pub fn restart_count(file_name: &str) -> Option<u32> {
    file_name.strip_suffix(".log")?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rotations_share_a_base_and_sort_oldest_first() {
        for names in [
            ["a/0.log.20260301-080000.gz", "a/0.log.20260301-090000", "a/0.log"],
            ["a/c0ffee-json.log.10.gz", "a/c0ffee-json.log.2", "a/c0ffee-json.log"],
            ["messages-20260222.gz", "messages-20260301", "messages"],
        ] {
            let rotations = names.map(Rotation::of);
            assert!(rotations.iter().all(|rotation| rotation.base == names[2]), "{names:?}");
            assert!(rotations.windows(2).all(|pair| pair[0].age < pair[1].age), "{names:?}");
        }
        assert!(Rotation::of("0.log.20260301-080000.tmp").is_temporary);
    }
}
