//! Which Node a machine's own name or address stands for.

use std::net::IpAddr;

use super::Object;

/// `None` if no Node fits, or if several fit equally well.
pub fn node_of_host<'a>(
    host: &str,
    nodes: impl IntoIterator<Item = &'a Object>,
) -> Option<&'a Object> {
    let fits = nodes.into_iter().filter_map(|node| Some((fit(host, node)?, node)));
    let fits: Vec<_> = fits.collect();
    let best = fits.iter().map(|&(fit, _)| fit).max()?;
    let mut best = fits.into_iter().filter(|&(fit, _)| fit == best);
    best.next().filter(|_| best.next().is_none()).map(|(_, node)| node)
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// One name has a domain, and the other has none.
    Short,
    /// One of its addresses, or its `kubernetes.io/hostname` label.
    Alias,
    Name,
}

fn fit(host: &str, node: &Object) -> Option<Fit> {
    let addresses = node.node().into_iter().flat_map(|node| &node.status.addresses);
    let label = node.meta.labels.get("kubernetes.io/hostname");
    let mut aliases = addresses.map(|it| &it.address).chain(label);
    let is_short = |name: &String| is_short_for(host, name) || is_short_for(name, host);
    // The kubelet puts the host's name in lower case.
    if node.id.name.eq_ignore_ascii_case(host) {
        Some(Fit::Name)
    } else if aliases.clone().any(|alias| alias.eq_ignore_ascii_case(host)) {
        Some(Fit::Alias)
    } else {
        (is_short(&node.id.name) || aliases.any(is_short)).then_some(Fit::Short)
    }
}

fn is_short_for(short: &str, long: &str) -> bool {
    long.split_once('.').is_some_and(|(first, _)| first.eq_ignore_ascii_case(short))
        && long.parse::<IpAddr>().is_err()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::model::Kind;

    #[test]
    fn a_host_is_the_one_node_that_fits_it_best() {
        let node = |(name, address): (&str, &str)| {
            let status = json!({ "addresses": [{ "address": address }] });
            Object::from_json(
                Kind::Node,
                &json!({ "metadata": { "name": name }, "status": status }),
            )
            .unwrap()
        };
        let nodes = [
            ("a.east.test", "10.0.0.1"),
            ("b", "10.0.0.2"),
            ("c.east.test", "10.0.0.3"),
            ("c.west.test", "10.0.0.4"),
            ("i-0abc", "d.east.test"),
            ("e", "10.0.0.5"),
            ("e.east.test", "10.0.0.6"),
        ]
        .map(node);
        for (host, name) in [
            ("a", Some("a.east.test")),
            ("B.lan", Some("b")),
            ("10.0.0.4", Some("c.west.test")),
            ("d", Some("i-0abc")),
            ("e", Some("e")),
            ("c", None),
            ("a.west.test", None),
            ("10", None),
        ] {
            assert_eq!(node_of_host(host, &nodes).map(|it| it.id.name.as_str()), name, "{host}");
        }
    }
}
