//! What a node's own files say: whether it ever joined, its certificates' dates, its resolver, and its pod range.

use std::{collections::BTreeMap, net::IpAddr};

use ipnet::IpNet;
use jiff::SignedDuration;

use super::{Flaw, Inspection};
use crate::model::*;

const CONFIG: &str = "/var/lib/kubelet/config.yaml";
/// `kubeadm init` and `join` write these too.
const JOIN_FILES: [&str; 2] =
    ["/etc/kubernetes/kubelet.conf", "/var/lib/kubelet/kubeadm-flags.env"];
const EXPIRY_NOTICE: SignedDuration = SignedDuration::from_hours(30 * 24);
/// The kubelet renews its own while about a fifth of their life is left, which may be only days.
const KUBELET_EXPIRY_NOTICE: SignedDuration = SignedDuration::from_hours(24);

pub(super) fn check(inspection: &mut Inspection) {
    let mut by_node = BTreeMap::<_, Vec<_>>::new();
    for fact in inspection.state.facts() {
        by_node.entry(&fact.node).or_default().push(fact);
    }
    for (node, facts) in by_node {
        let now = inspection.now;
        let dates = facts.iter().filter_map(|fact| certificate(fact, now));
        let ranges = facts.iter().filter_map(|fact| flannel_ranges(fact));
        let flaws = membership(&facts).into_iter().chain(dates).chain(resolver(&facts));
        for flaw in flaws.chain(ranges) {
            inspection.report(Flaw { node: node.clone(), ..flaw });
        }
    }
}

fn file<'a>(facts: &[&'a NodeFact], wanted: &str) -> Option<(bool, &'a Evidence)> {
    facts.iter().find_map(|it| match &it.fact {
        Fact::File { path, exists } if path == wanted => Some((*exists, &it.cited)),
        _ => None,
    })
}

fn membership(facts: &[&NodeFact]) -> Option<Flaw> {
    let (_, config) = file(facts, CONFIG).filter(|(exists, _)| !exists)?;
    let others = JOIN_FILES.map(|path| file(facts, path));
    // Its kubelet may be set up by other means, with its config elsewhere.
    let has_other_config = facts.iter().any(|it| {
        matches!(it.fact, Fact::KubeletCgroupDriver(_))
            && it.cited.source != CONFIG
            // A drop-in only adds to a config.
            && !it.cited.source.ends_with(".conf")
            && it.cited.source.contains("kubelet")
            && it.cited.source.contains("config")
    });
    let id = match others {
        _ if has_other_config => return None,
        [Some((true, _)), _] | [_, Some((true, _))] => "kubelet-config-lost",
        [Some((false, _)), Some((false, _))] => "node-never-joined",
        _ => return None,
    };
    let others = others.into_iter().flatten().map(|(_, cited)| cited);
    Some(Flaw {
        id,
        evidence: [config].into_iter().chain(others).cloned().collect(),
        ..Flaw::default()
    })
}

fn certificate(fact: &NodeFact, now: Time) -> Option<Flaw> {
    let Fact::Certificate { path, not_after } = &fact.fact else { return None };
    let left = not_after.duration_since(now);
    let is_kubelets = path.starts_with("/var/lib/kubelet/");
    if left > if is_kubelets { KUBELET_EXPIRY_NOTICE } else { EXPIRY_NOTICE } {
        return None;
    }
    // The kubelet's self-signed serving certificate is never renewed, and seldom checked.
    let is_unchecked = path.ends_with("/pki/kubelet.crt");
    Some(Flaw {
        id: if left.is_negative() {
            "node-certificate-expired"
        } else {
            "node-certificate-expiring"
        },
        values: vec![("path", path.clone()), ("date", not_after.strftime("%F").to_string())],
        evidence: vec![fact.cited.clone()],
        severity: is_unchecked.then_some(Severity::Warning),
        withheld_fixes: vec![if is_kubelets { "renew-kubeadm" } else { "renew-kubelet" }],
        ..Flaw::default()
    })
}

fn resolver(facts: &[&NodeFact]) -> Option<Flaw> {
    let named = facts.iter().find_map(|it| match &it.fact {
        Fact::KubeletResolverFile(path) => Some((path.as_str(), Some(&it.cited))),
        _ => None,
    });
    let default =
        || file(facts, CONFIG).filter(|(exists, _)| *exists).map(|_| ("/etc/resolv.conf", None));
    let (wanted, setting) = named.or_else(default)?;
    facts.iter().find_map(|it| {
        let Fact::Nameservers { path, addresses } = &it.fact else { return None };
        let is_loopback =
            |address: &&String| address.parse().is_ok_and(|it: IpAddr| it.is_loopback());
        let address = addresses.iter().find(is_loopback).filter(|_| path == wanted)?;
        Some(Flaw {
            id: "node-resolver-loopback",
            values: vec![("path", path.clone()), ("nameserver", address.clone())],
            evidence: [&it.cited].into_iter().chain(setting).cloned().collect(),
            ..Flaw::default()
        })
    })
}

/// Flannel routes only its network. Old releases start even if the node's range is outside it.
fn flannel_ranges(fact: &NodeFact) -> Option<Flaw> {
    let Fact::FlannelRanges { network, subnet } = &fact.fact else { return None };
    let (whole, own) = (network.parse::<IpNet>().ok()?, subnet.parse::<IpNet>().ok()?);
    let beside = Evidence {
        text: format!("FLANNEL_NETWORK={network}"),
        source: fact.cited.source.clone(),
        ..Evidence::default()
    };
    (!whole.contains(&own)).then(|| Flaw {
        id: "flannel-cidr-mismatch",
        evidence: vec![fact.cited.clone(), beside],
        ..Flaw::default()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fact(fact: Fact) -> NodeFact {
        NodeFact { node: None, fact, cited: Evidence::default() }
    }

    fn present(path: &str, exists: bool) -> NodeFact {
        fact(Fact::File { path: path.into(), exists })
    }

    #[test]
    fn the_other_kubeadm_files_tell_a_new_node_from_a_damaged_one() {
        let verdict = |found: &[bool]| {
            let paths = [CONFIG].into_iter().chain(JOIN_FILES);
            let facts: Vec<_> =
                paths.zip(found).map(|(path, &exists)| present(path, exists)).collect();
            membership(&facts.iter().collect::<Vec<_>>()).map(|flaw| flaw.id)
        };
        assert_eq!(verdict(&[false, false, false]), Some("node-never-joined"));
        assert_eq!(verdict(&[false, true, false]), Some("kubelet-config-lost"));
        assert_eq!(verdict(&[true, true, true]), None);
        assert_eq!(verdict(&[false]), None, "files that nobody looked for aren't missing");
    }

    #[test]
    fn a_certificate_is_judged_by_the_days_it_has_left() {
        let verdict = |path: &str, days: i64| {
            let not_after = Time::UNIX_EPOCH + SignedDuration::from_hours(24 * days);
            certificate(&fact(Fact::Certificate { path: path.into(), not_after }), Time::UNIX_EPOCH)
                .map(|flaw| flaw.id)
        };
        let server = "/etc/kubernetes/pki/apiserver.crt";
        assert_eq!(verdict(server, -1), Some("node-certificate-expired"));
        assert_eq!(verdict(server, 9), Some("node-certificate-expiring"));
        assert_eq!(verdict(server, 200), None);
        assert_eq!(verdict("/var/lib/kubelet/pki/kubelet-client-current.pem", 9), None);
    }

    #[test]
    fn a_loopback_nameserver_counts_only_in_the_file_that_the_kubelet_uses() {
        let stub = fact(Fact::Nameservers {
            path: "/etc/resolv.conf".into(),
            addresses: vec!["127.0.0.53".into()],
        });
        let elsewhere = fact(Fact::KubeletResolverFile("/run/systemd/resolve/resolv.conf".into()));
        let config = present(CONFIG, true);
        assert!(resolver(&[&stub, &config]).is_some());
        assert!(resolver(&[&stub, &config, &elsewhere]).is_none());
        assert!(resolver(&[&stub]).is_none());
    }
}
