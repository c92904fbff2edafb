//! Which node a collector ran on, when, and in which time zone.

use std::{collections::HashMap, sync::LazyLock};

use jiff::{
    civil::DateTime,
    tz::{Offset, TimeZone},
};
use regex::Regex;

use super::member::Member;
use crate::model::Time;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Site {
    pub node: Option<String>,
    pub collected: Option<Time>,
    pub zone: Option<TimeZone>,
}

impl Site {
    fn or(self, other: Site) -> Site {
        Site {
            node: self.node.or(other.node),
            collected: self.collected.or(other.collected),
            zone: self.zone.or(other.zone),
        }
    }
}

/// What the bundle's own files say about the folders they are in.
#[derive(Default)]
pub struct Sites(HashMap<String, Site>);

impl Sites {
    pub fn learn(&mut self, member: &Member) {
        let parts: Vec<&str> = member.label.route.split('/').collect();
        let text = || member.content.head(4096);
        let node = |name: Option<&str>| Site { node: name.map(str::to_owned), ..Site::default() };
        let (up, site, overrules) = match parts[..] {
            [.., name, "kubernetes-version.txt" | "serial.log"] => (1, node(Some(name)), true),
            [.., "system", "instance-id.txt"] => {
                let text = text();
                (2, node(Some(text.trim()).filter(|id| is_host(id))), false)
            }
            [.., "kubelet", "kubelet.log"] => (2, node(journal_host(&text())), true),
            [.., service, "journal.log"] if service.contains("microk8s.daemon-") => {
                (2, node(journal_host(&text())), false)
            }
            // Talos names a node's folder after the address that it was reached at.
            [.., name, "service-logs", "machined.log"] => (2, node(Some(name)), false),
            [.., "resources", "nodenames.kubernetes.talos.dev.yaml"] => {
                let text = text();
                let name = text.lines().find_map(|line| line.trim().strip_prefix("nodename: "));
                (2, node(name.filter(|name| is_host(name))), true)
            }
            [.., "systeminfo", "date"] => {
                (2, read_date(&text(), member.label.modified).unwrap_or_default(), true)
            }
            [.., "timestamp"] => {
                (1, Site { collected: last_go_time(&text()), ..Site::default() }, true)
            }
            _ => return,
        };
        let known = self.0.entry(parts[..parts.len() - up].join("/")).or_default();
        *known = if overrules { site.or(known.clone()) } else { known.clone().or(site) };
    }

    /// The nearest folder has the last word, and a file's word counts for more than a name's.
    pub fn of(&self, route: &str) -> Site {
        let folders = route.rmatch_indices('/').map(|(end, _)| &route[..end]);
        folders.fold(Site::default(), |site, folder| {
            let name = folder.rsplit('/').next().unwrap_or_default();
            site.or(self.0.get(folder).cloned().unwrap_or_default()).or(named_site(name))
        })
    }
}

fn pattern(regex: &str) -> Regex {
    Regex::new(regex).expect("a valid pattern")
}

fn is_host(text: &str) -> bool {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.');
    (1..=253).contains(&text.len()) && text.chars().all(is_allowed)
}

/// Reads the names that troubleshoot and the EKS and Rancher collectors give their archives.
fn named_site(name: &str) -> Site {
    static NAMES: LazyLock<[(Regex, &str); 4]> = LazyLock::new(|| {
        [
            (r"^support-bundle-(?<time>[0-9-]{10}T[0-9_]{8})", "%Y-%m-%dT%H_%M_%S"),
            (r"^eks_(?<node>i-[0-9a-f]+)_(?<time>[0-9-]{10}_[0-9]{4})?", "%Y-%m-%d_%H%M"),
            (r"^rancher_(?:rke2_)?(?<node>[A-Za-z0-9.-]+)_[0-9]", ""),
            (r"^(?<node>[A-Za-z0-9.-]+)-(?<time>[0-9-]{10}_[0-9_]{8})", "%Y-%m-%d_%H_%M_%S"),
        ]
        .map(|(regex, format)| (pattern(regex), format))
    });
    let site = NAMES.iter().find_map(|(regex, format)| {
        let found = regex.captures(name)?;
        let time =
            found.name("time").and_then(|time| DateTime::strptime(format, time.as_str()).ok());
        Some(Site {
            node: found.name("node").map(|node| node.as_str().to_ascii_lowercase()),
            collected: time.and_then(|time| Offset::UTC.to_timestamp(time).ok()),
            zone: None,
        })
    });
    site.unwrap_or_default()
}

fn journal_host(text: &str) -> Option<&str> {
    static LINE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^\S+ +[0-9]+ [0-9:]{8} (\S+) [^ \[]+\[[0-9]+\]: "));
    Some(LINE.captures(text)?.get(1)?.as_str()).filter(|host| is_host(host))
}

/// must-gather writes when it began and when it ended: `2026-03-01 08:08:13.5 +0000 UTC m=+0.1`.
fn last_go_time(text: &str) -> Option<Time> {
    text.lines().rev().find_map(|line| {
        let mut words = line.split(' ');
        format!("{}T{}{}", words.next()?, words.next()?, words.next()?).parse().ok()
    })
}

/// Reads the output of `date`. A zone's short name may mean several, so the file's own time decides.
fn read_date(text: &str, written: Option<Time>) -> Option<Site> {
    let words: Vec<&str> = text.split_whitespace().collect();
    let [_, ref clock @ .., zone, year] = words[..] else { return None };
    let local = format!("{} {year}", clock.join(" "));
    let formats = ["%b %e %H:%M:%S %Y", "%b %e %I:%M:%S %p %Y"];
    let local = formats.iter().find_map(|format| DateTime::strptime(format, &local).ok())?;
    let as_utc = Offset::UTC.to_timestamp(local).ok()?;
    let minutes = match zone {
        "UTC" | "GMT" => Some(0),
        "CET" => Some(60),
        "CEST" | "EET" => Some(120),
        "EEST" | "MSK" => Some(180),
        "JST" | "KST" => Some(540),
        "EDT" => Some(-240),
        "EST" => Some(-300),
        "MDT" => Some(-360),
        "PDT" | "MST" => Some(-420),
        _ => match zone.parse::<i16>().map(i64::from) {
            Ok(hours) if zone.len() == 3 => Some(hours * 60),
            Ok(digits) => Some(digits / 100 * 60 + digits % 100),
            Err(_) => written.and_then(|written| {
                let ahead = as_utc.as_second() - written.as_second();
                let quarters = (ahead + 450).div_euclid(900);
                ((ahead - quarters * 900).abs() < 5 && quarters.abs() <= 56)
                    .then_some(quarters * 15)
            }),
        },
    };
    let offset = minutes.and_then(|minutes| Offset::from_seconds(minutes as i32 * 60).ok());
    Some(Site {
        node: None,
        collected: offset.unwrap_or(Offset::UTC).to_timestamp(local).ok(),
        zone: offset.map(TimeZone::fixed),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_give_the_moment_whatever_the_zone_is_called() {
        let moment: Time = "2026-03-01T08:15:00Z".parse().unwrap();
        for text in [
            "Sun Mar  1 08:15:00 UTC 2026\n",
            "Sun Mar  1 09:15:00 AM CET 2026",
            "Sun Mar  1 05:15:00 -03 2026",
            "Sun Mar  1 14:00:00 +0545 2026",
            "Sun Mar  1 16:15:00 CST 2026",
            "Sun Mar  1 02:15:00 CST 2026",
        ] {
            assert_eq!(read_date(text, Some(moment)).unwrap().collected, Some(moment), "{text}");
        }
        assert_eq!(read_date("Sun Mar  1 16:15:00 CST 2026", None).unwrap().zone, None);
        assert_eq!(last_go_time("2026-03-01 09:15:00 +0100 CET m=+0.1\n"), Some(moment));
    }
}
