//! Whether a network policy's rules admit one call.

use super::{ClusterIndex, Member, ports, services::Front, words};
use crate::model::*;

/// The one label that the API server gives every namespace.
const NAME_LABEL: &str = "kubernetes.io/metadata.name";
/// The cluster's DNS server listens on one of these. OpenShift's uses the second.
const DNS_PORTS: [u16; 2] = [53, 5353];

/// Ordered so that `max` is "any of them" and `min` is "all of them".
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    Denied,
    Unknown,
    Allowed,
}

impl From<bool> for Verdict {
    fn from(is_allowed: bool) -> Self {
        if is_allowed { Self::Allowed } else { Self::Denied }
    }
}

/// A pod's port, which is what a policy sees. It never sees the Service's.
pub struct PodPort<'a> {
    number: Option<i64>,
    name: Option<&'a str>,
    protocol: &'a str,
}

pub struct Call<'a> {
    /// The policy's.
    pub namespace: &'a str,
    /// The pod at the other end from the policy.
    pub peer: Option<Member<'a>>,
    /// It was made to one of these.
    pub ports: &'a [PodPort<'a>],
}

impl Call<'_> {
    pub fn verdict<'r>(
        &self,
        cluster: &ClusterIndex,
        rules: impl Iterator<Item = &'r PolicyRule> + Clone,
    ) -> Verdict {
        let on = |port| {
            let by_rule = rules.clone().map(|rule| {
                let peer = any(&rule.peers, |peer| self.meets(cluster, peer));
                peer.min(any(&rule.ports, |allowed| covers(allowed, port)))
            });
            by_rule.max().unwrap_or(Verdict::Denied)
        };
        let agreed = |one, other| if one == other { one } else { Verdict::Unknown };
        self.ports.iter().map(on).reduce(agreed).unwrap_or(Verdict::Unknown)
    }

    fn meets(&self, cluster: &ClusterIndex, allowed: &PolicyPeer) -> Verdict {
        let Some(peer) = self.peer else { return Verdict::Unknown };
        let labels = allowed.pod_selector.as_ref().is_none_or(|it| it.matches(peer.labels));
        holds_namespace(cluster, self.namespace, allowed, &peer.object.id.namespace)
            .min(labels.into())
    }
}

/// An empty list allows everything.
fn any<T>(listed: &[T], verdict: impl Fn(&T) -> Verdict) -> Verdict {
    listed.iter().map(verdict).max().unwrap_or(Verdict::Allowed)
}

fn holds_namespace(cluster: &ClusterIndex, own: &str, peer: &PolicyPeer, name: &str) -> Verdict {
    let selector = match peer {
        PolicyPeer { namespace_selector: Some(selector), .. } => selector,
        PolicyPeer { pod_selector: Some(_), .. } => return (own == name).into(),
        // Network plugins differ on whether a block of addresses covers pods.
        _ => return Verdict::Unknown,
    };
    let known = cluster.state.get(&ObjectRef::new(Kind::Namespace, "", name));
    if let Some(namespace) = known.filter(|it| !it.meta.labels.is_empty()) {
        return selector.matches(&namespace.meta.labels).into();
    }
    let keys = selector.match_expressions.iter().map(|it| &it.key);
    if keys.chain(selector.match_labels.keys()).all(|key| key == NAME_LABEL) {
        selector.matches(&Labels::from_iter([(NAME_LABEL.to_owned(), name.to_owned())])).into()
    } else {
        Verdict::Unknown
    }
}

fn covers(allowed: &PolicyPort, port: &PodPort) -> Verdict {
    let is_within = |first: i64, number: i64| {
        (first..=allowed.end_port.map_or(first, i64::from)).contains(&number)
    };
    let number = match &allowed.port {
        None => Some(true),
        Some(Scalar::Number(first)) => port.number.map(|number| is_within(*first, number)),
        Some(name) => port.name.map(|own| own == name.to_string()),
    };
    let protocol = words::protocol(&allowed.protocol) == words::protocol(port.protocol);
    number.map_or(Verdict::Unknown, Verdict::from).min(protocol.into())
}

/// Where the Service's ports lead in this pod.
pub fn ports_behind<'a>(front: &Front<'a>, pod: &Member<'a>) -> Vec<PodPort<'a>> {
    let behind = |port: &'a ServicePort| {
        let mut declared = pod.spec.all_containers().flat_map(|it| &it.ports);
        let declared = declared.find(|it| ports::aims_at(port, it));
        let number = match ports::target(port) {
            Scalar::Number(number) => Some(number),
            _ => declared.map(|it| it.container_port.into()),
        };
        // Older kubectl describes a container's ports without their names.
        let name = declared.map(|it| &*it.name).filter(|it| !it.is_empty());
        let is_whole = pod.object.detail == Detail::Whole;
        PodPort { number, name: name.or(is_whole.then_some("")), protocol: &port.protocol }
    };
    front.spec.ports.iter().map(behind).collect()
}

/// The DNS server may be anywhere but, as a rule, not among the policy's neighbours.
pub fn may_admit_dns(cluster: &ClusterIndex, namespace: &str, rule: &PolicyRule) -> bool {
    let on = |number: u16| {
        let port = PodPort { number: Some(number.into()), name: None, protocol: "UDP" };
        any(&rule.ports, |allowed| covers(allowed, &port)) > Verdict::Denied
    };
    let may_hold_server = |peer: &PolicyPeer| {
        peer.namespace_selector.is_some()
            || holds_namespace(cluster, namespace, peer, "kube-system") > Verdict::Denied
    };
    DNS_PORTS.into_iter().any(on)
        && (rule.peers.is_empty() || rule.peers.iter().any(may_hold_server))
}

pub fn ports_line(ports: &[PodPort]) -> String {
    let each = ports.iter().map(|port| {
        let number = port.number.map_or("<unknown>".into(), |it| it.to_string());
        format!("{number}/{}", words::protocol(port.protocol))
    });
    format!("The pods' ports: {}", each.collect::<Vec<_>>().join(", "))
}

/// `pods app=web on 8080/TCP; anyone on 53/UDP`
pub fn in_words(rules: &[PolicyRule]) -> String {
    let listed = |items: Vec<String>, between, if_empty: &str| {
        if items.is_empty() { if_empty.into() } else { items.join(between) }
    };
    let rule = |rule: &PolicyRule| {
        let peers = listed(rule.peers.iter().map(peer_in_words).collect(), " or ", "anyone");
        let ports = listed(rule.ports.iter().map(port_in_words).collect(), ", ", "any port");
        format!("{peers} on {ports}")
    };
    listed(rules.iter().map(rule).collect(), "; ", "<none>")
}

fn peer_in_words(peer: &PolicyPeer) -> String {
    let those = |kind: &str, selector: &Selector| match *selector == Selector::default() {
        true => format!("all {kind}"),
        false => format!("{kind} {}", words::selector(selector)),
    };
    match (&peer.pod_selector, &peer.namespace_selector) {
        (Some(pods), Some(spaces)) => {
            format!("{} in {}", those("pods", pods), those("namespaces", spaces))
        }
        (Some(pods), None) => format!("{} in its namespace", those("pods", pods)),
        (None, Some(spaces)) => those("namespaces", spaces),
        (None, None) => "a block of addresses".into(),
    }
}

fn port_in_words(PolicyPort { port, end_port, protocol }: &PolicyPort) -> String {
    let first = port.as_ref().map_or("any".into(), Scalar::to_string);
    let last = end_port.map(|it| format!("-{it}")).unwrap_or_default();
    format!("{first}{last}/{}", words::protocol(protocol))
}
