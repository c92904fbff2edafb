//! Which values of variables, ConfigMap entries and annotations the diagnosis uses. A recording
//! keeps only these, so a check that reads another must be added here.

use super::{commands, environment, variables::Variable};
use crate::{
    model::{HELM_RELEASE_NAME, HELM_RELEASE_NAMESPACE},
    secret::{is_secret_setting, range_of},
};

/// Of other annotations, only the key is looked at, and whether the value has changed.
pub const ANNOTATIONS: &[&str] = &[
    "argocd.argoproj.io/tracking-id",
    "deployment.kubernetes.io/revision",
    "deployment.kubernetes.io/revision-history",
    "ingressclass.kubernetes.io/is-default-class",
    "kubectl.kubernetes.io/restartedAt",
    "rollout.argoproj.io/revision",
    "rollout.argoproj.io/revision-history",
    "storageclass.kubernetes.io/is-default-class",
    HELM_RELEASE_NAME,
    HELM_RELEASE_NAMESPACE,
];

/// A smaller number is a count, unless its name says that it is a port.
const LOWEST_UNNAMED_PORT: u16 = 80;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Spec,
    /// Only addresses are read from these.
    ConfigMap,
}

/// The value with `stand_in` for all but its addresses, ports and `$(NAME)` references.
pub fn of_variable(name: &str, value: &str, source: Source, stand_in: &str) -> String {
    if is_secret_setting(name, value) && !value.contains("://") {
        return stand_in.to_owned();
    }
    let is_port = |port: u16| {
        name.to_ascii_uppercase().contains("PORT")
            || source == Source::Spec && port >= LOWEST_UNNAMED_PORT
    };
    if value.is_empty() || value.parse().is_ok_and(is_port) {
        return value.to_owned();
    }
    let mut rest = stand_in.to_owned();
    if source == Source::Spec {
        rest.extend(commands::references(value).map(|name| format!("$({name})")));
    }
    if environment::holds_address(&Variable { name: name.into(), value, entry: None }) {
        let items: Vec<_> = value.split(',').map(|item| address(item.trim(), &rest)).collect();
        if items.iter().any(Option::is_some) {
            let items = items.iter().map(|item| item.as_deref().unwrap_or(&rest));
            return items.collect::<Vec<_>>().join(",");
        }
    }
    if source == Source::Spec {
        rest.extend(own_ports(name, value).map(|port| format!(" port={port}")));
    }
    rest
}

/// `postgres://…@db:5432/…`
fn address(item: &str, stand_in: &str) -> Option<String> {
    let (host, port) = environment::host_and_port(item)?;
    let (before, after) = (&item[..range_of(item, host).start], &item[range_of(item, host).end..]);
    let scheme = before.split_once("://").map(|(start, _)| {
        let scheme = start.rsplit(|c: char| !c.is_ascii_alphanumeric() && c != '+').next();
        format!("{}://", scheme.unwrap_or_default())
    });
    let login = if before.contains('@') { format!("{stand_in}@") } else { String::new() };
    let port = port.map(|port| format!(":{port}")).unwrap_or_default();
    let path = match after.trim_start_matches(|c: char| c == ':' || c.is_ascii_digit()) {
        path @ ("" | "/") => path.to_owned(),
        _ => format!("/{stand_in}"),
    };
    Some([&scheme.unwrap_or_default(), &login, host, &port, &path].concat())
}

/// `0.0.0.0:8080` and `-Dserver.port=8080` say where a program listens. `cache:6379` does not.
fn own_ports(name: &str, value: &str) -> impl Iterator<Item = u16> {
    let host = value.rsplit_once(':').map_or("", |(host, _)| host);
    let is_own = !host.ends_with(char::is_alphabetic) || name.contains("LISTEN");
    let is_list = name.to_ascii_uppercase().contains("PORT");
    value.split(|c: char| !c.is_ascii_alphanumeric()).filter(move |_| is_own).filter_map(
        move |number| {
            let port = number.parse().ok()?;
            let before = &value[..range_of(value, number).start];
            let label =
                before.strip_suffix(['=', ' ']).and_then(|it| it.get(it.len().checked_sub(4)?..));
            (is_list
                || before.ends_with(':')
                || label.is_some_and(|it| it.eq_ignore_ascii_case("port")))
            .then_some(port)
        },
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_addresses_ports_and_references_are_left() {
        for (name, value, left) in [
            ("GREETING", "open sesame", "?"),
            ("DB_HOST", "db.shop", "db.shop"),
            ("DB_PORT", "5432", "5432"),
            ("WORKERS", "4", "?"),
            ("DOOR_PIN", "4821", "?"),
            ("DB", "postgres://app:sesame@db:5432/shop?sslkey=x", "postgres://?@db:5432/?"),
            ("DB", "postgres://$(USER):sesame@db", "postgres://?$(USER)@db"),
            ("KAFKA_BROKERS", "a:9092, b:9092", "a:9092,b:9092"),
            ("JAVA_OPTS", "-Xmx512m -Dserver.port=8081", "? port=8081"),
            ("LISTEN", "0.0.0.0:9000", "? port=9000"),
            ("IMAGE", "a.test/b@sha256:79ab", "?"),
            ("LOGIN", "admin:4821", "?"),
        ] {
            assert_eq!(of_variable(name, value, Source::Spec, "?"), left);
        }
    }
}
