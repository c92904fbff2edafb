//! A failing probe against its container: the wrong port, protocol or path, or too little patience.

use super::{ClusterIndex, Flaw, Inspection, ports, words};
use crate::model::*;

/// How long a container may take to open its port before a refused probe means anything.
const OPENING_SECONDS: i64 = 10;
/// The same when nothing but the declaration says where it listens.
const SLOW_OPENING_SECONDS: i64 = 90;
/// The kubelet's default wait between asking a container to stop and killing it.
const STOPPING_SECONDS: i64 = 30;
const REFUSALS: &[&str] = &["connection refused", "failed to connect service", "actively refused"];
const GARBLINGS: &[&str] =
    &["malformed HTTP", "server preface", "frame too large", "grpc health protocol"];

#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
enum Purpose {
    Startup,
    Liveness,
    Readiness,
}

/// Shown as the probe's field.
#[derive(Clone, Copy, PartialEq, Eq, strum::Display)]
enum Handler {
    #[strum(to_string = "httpGet")]
    Http,
    #[strum(to_string = "tcpSocket")]
    Tcp,
    #[strum(to_string = "grpc")]
    Grpc,
}

/// A probe that calls a port.
#[derive(Clone, Copy)]
struct Call<'a> {
    purpose: Purpose,
    handler: Handler,
    probe: &'a Probe,
    target: &'a ProbeTarget,
    port: &'a Scalar,
}

/// One probe of one container, and what the kubelet has said of it.
struct Case<'a> {
    cluster: &'a ClusterIndex<'a>,
    pod: &'a Object,
    container: &'a Container,
    status: &'a ContainerStatus,
    call: Call<'a>,
    failures: Vec<&'a Event>,
}

pub(super) fn check<'a>(cluster: &'a ClusterIndex<'a>, inspection: &mut Inspection) {
    for &pod in &cluster.troubled {
        let Some(Pod { spec, status, .. }) = pod.pod() else { continue };
        for status in status.all_containers() {
            let Some(container) = spec.container(&status.name) else { continue };
            let cases = calls(container).map(|call| {
                let opening = format!("{} probe ", call.purpose);
                let is_its = |event: &&Event| {
                    event.message.starts_with(&opening)
                        && event.container.as_ref().is_none_or(|it| *it == container.name)
                };
                let failures = cluster.suspects.events(&pod.id).filter(is_its).collect();
                Case { cluster, pod, container, status, call, failures }
            });
            let flaw = cases.filter(Case::is_failing).find_map(|case| {
                case.wrong_protocol()
                    .or_else(|| case.wrong_port())
                    .or_else(|| case.wrong_path())
                    .or_else(|| case.too_early())
            });
            flaw.into_iter().for_each(|flaw| inspection.report(flaw));
        }
    }
}

fn calls(container: &Container) -> impl Iterator<Item = Call<'_>> {
    let probes = [
        (Purpose::Startup, &container.startup_probe),
        (Purpose::Liveness, &container.liveness_probe),
        (Purpose::Readiness, &container.readiness_probe),
    ];
    probes.into_iter().filter_map(|(purpose, probe)| {
        let probe = probe.as_deref()?;
        let targets = [
            (Handler::Http, &probe.http_get),
            (Handler::Tcp, &probe.tcp_socket),
            (Handler::Grpc, &probe.grpc),
        ];
        let (handler, target) =
            targets.into_iter().find_map(|(handler, it)| Some((handler, it.as_ref()?)))?;
        Some(Call { purpose, handler, probe, target, port: target.port.as_ref()? })
    })
}

impl Call<'_> {
    fn period(&self) -> i64 {
        if self.probe.period_seconds == 0 { 10 } else { self.probe.period_seconds.into() }
    }

    fn tries(&self) -> i64 {
        if self.probe.failure_threshold == 0 { 3 } else { self.probe.failure_threshold.into() }
    }

    /// The longest that the container has before the probe gives up on it.
    fn patience(&self) -> i64 {
        i64::from(self.probe.initial_delay_seconds)
            .saturating_add(self.period().saturating_mul(self.tries()))
    }

    fn line(&self) -> String {
        let Call { purpose, port, target, probe, .. } = self;
        let scheme =
            if target.scheme.is_empty() { "http".into() } else { target.scheme.to_lowercase() };
        let action = match self.handler {
            Handler::Http => format!("http-get {scheme}://:{port}{}", target.path),
            Handler::Tcp => format!("tcp-socket :{port}"),
            Handler::Grpc => format!("grpc <pod>:{port}"),
        };
        let (delay, period, tries) = (probe.initial_delay_seconds, self.period(), self.tries());
        format!("{purpose}: {action} delay={delay}s period={period}s #failure={tries}")
    }
}

impl<'a> Case<'a> {
    fn started(&self) -> Option<Time> {
        self.status.state.running.as_ref()?.started_at
    }

    /// Between two kills a container looks well, until it has outlived the probe's patience.
    fn is_failing(&self) -> bool {
        let is_running = self.status.state.running.is_some();
        if self.call.purpose == Purpose::Readiness {
            return is_running && !self.status.ready;
        }
        let Some(exit) = self.status.last_exit() else {
            return self.call.purpose == Purpose::Startup
                && is_running
                && self.status.started == Some(false);
        };
        let longest = self.call.patience().saturating_add(STOPPING_SECONDS + self.call.period());
        let shortest = self.call.patience() - self.call.period() - 1;
        let kill =
            format!("{} failed {} probe", self.container.name, self.call.purpose).to_lowercase();
        let is_reported =
            self.cluster.suspects.events(&self.pod.id).any(|it| it.message.contains(&kill));
        let is_on_time =
            exit.lifetime().is_some_and(|it| (shortest..=longest).contains(&it.as_secs()));
        let was_killed = is_reported || (is_on_time && matches!(exit.exit_code, 0 | 137 | 143));
        was_killed && exit.reason != "OOMKilled" && !self.cluster.is_past(longest, self.started())
    }

    fn failure(&self, phrases: &[&str]) -> Option<&'a Event> {
        self.failures
            .iter()
            .copied()
            .find(|event| phrases.iter().any(|it| event.message.contains(it)))
    }

    fn siblings(&self) -> impl Iterator<Item = Call<'a>> + use<'a> {
        let own = self.call.purpose;
        calls(self.container).filter(move |it| it.purpose != own)
    }

    fn flaw(
        &self,
        id: &'static str,
        lines: impl IntoIterator<Item = String>,
        event: Option<&Event>,
    ) -> Flaw {
        let lines = [self.call.line()].into_iter().chain(lines);
        let mut evidence: Vec<_> = lines.map(|line| Evidence::about(&self.pod.id, line)).collect();
        evidence.extend(event.map(|event| words::event(&self.pod.id, event)));
        let purpose = self.call.purpose.to_string().to_lowercase();
        Flaw {
            id,
            object: Some(self.pod.id.clone()),
            container: Some(self.container.name.clone()),
            values: vec![
                ("probe", format!("{purpose}Probe")),
                ("purpose", purpose),
                ("handler", self.call.handler.to_string()),
                ("probed", self.call.port.to_string()),
            ],
            evidence,
            since: event.and_then(|it| it.first),
            ..Flaw::default()
        }
    }

    fn wrong_port(&self) -> Option<Flaw> {
        let (container, probed) = (self.container, self.call.port.to_string());
        let is_named = probed.parse::<u16>().is_err();
        // Containers share their pod's ports, but not the names of them.
        let all = self.pod.pod()?.spec.all_containers();
        let mut sharers = all.filter(|it| !is_named || it.name == container.name);
        if sharers.any(|it| {
            it.ports.iter().any(|port| ports::is_port(self.call.port, port))
                || (!is_named && ports::mention(it, &probed).is_some())
        }) {
            return None;
        }
        let refusal = self.failure(REFUSALS);
        let has_answered = self.failure(&["statuscode", "awaiting headers"]).is_some();
        if !is_named && (has_answered || (refusal.is_none() && !self.failures.is_empty())) {
            return None;
        }
        let sibling = self.siblings().find(|it| it.port != self.call.port);
        let is_probed =
            |port: &ContainerPort| sibling.is_some_and(|it| ports::is_port(it.port, port));
        let declared = container.ports.iter().filter(|it| words::protocol(&it.protocol) == "TCP");
        let declared = declared.min_by_key(|it| (!is_probed(it), ports::is_side_port(&it.name)));
        let listening = declared
            .map(|it| it.container_port.to_string())
            .or(sibling.map(|it| it.port.to_string()))?;
        let mention = ports::mention(container, &listening);
        let is_shown = is_named || sibling.is_some() || mention.is_some();

        let opening = if is_shown { OPENING_SECONDS } else { SLOW_OPENING_SECONDS };
        let opening = opening + i64::from(self.call.probe.initial_delay_seconds);
        let was_killed =
            self.call.purpose != Purpose::Readiness && self.status.last_exit().is_some();
        // A container that waits for something else hasn't opened any port yet.
        let may_be_waiting = !is_shown && self.cluster.suspects.has_cause(&self.pod.id);
        let is_unfounded = refusal.is_none() && !is_shown;
        if may_be_waiting
            || is_unfounded
            || (!was_killed && self.cluster.is_within(opening, self.started()))
        {
            return None;
        }
        let lines = [Some(words::container_ports(container)), sibling.map(|it| it.line()), mention];
        let mut flaw = self.flaw("probe-port-mismatch", lines.into_iter().flatten(), refusal);
        flaw.values.push(("listening", listening));
        flaw.confidence =
            (is_named || (is_shown && refusal.is_some())).then_some(Confidence::Confirmed);
        Some(flaw)
    }

    fn wrong_protocol(&self) -> Option<Flaw> {
        let spoken = match self.call.handler {
            Handler::Http => "HTTP",
            Handler::Grpc => "gRPC",
            Handler::Tcp => return None,
        };
        let is_other = |it: &Call| {
            it.port == self.call.port && ![Handler::Tcp, self.call.handler].contains(&it.handler)
        };
        let sibling = self.siblings().find(is_other);
        // `\x15\x03` opens a TLS alert: the protocol may be right, and only the scheme wrong.
        let garbling = self.failure(GARBLINGS).filter(|it| !it.message.contains(r"\x15\x03"));
        let event = garbling.or(sibling.and(self.failure(&[
            "EOF",
            "connection reset",
            "statuscode: 415",
            "failed to connect service",
        ])))?;
        let mut flaw =
            self.flaw("probe-protocol-mismatch", sibling.map(|it| it.line()), Some(event));
        flaw.values.push(("spoken", spoken.into()));
        let declared = self.container.ports.iter().find(|it| ports::is_port(self.call.port, it));
        flaw.values.push((
            "port",
            declared.map_or(self.call.port.to_string(), |it| it.container_port.to_string()),
        ));
        Some(flaw)
    }

    fn wrong_path(&self) -> Option<Flaw> {
        let event = self.failure(&["statuscode: 404"])?;
        let is_other =
            |it: &Call| it.handler == Handler::Http && it.target.path != self.call.target.path;
        let sibling = self.siblings().find(is_other);
        let mut flaw = self.flaw("probe-path-not-found", sibling.map(|it| it.line()), Some(event));
        flaw.values.push(("path", self.call.target.path.clone()));
        flaw.values.extend(sibling.map(|it| ("other_path", it.target.path.clone())));
        Some(flaw)
    }

    fn too_early(&self) -> Option<Flaw> {
        let is_guarded =
            self.container.startup_probe.is_some() && self.call.purpose == Purpose::Liveness;
        let patience = self.call.patience();
        if self.call.purpose == Purpose::Readiness
            || is_guarded
            || patience > 60
            || self.cluster.suspects.has_cause(&self.pod.id)
        {
            return None;
        }
        let event = self.failure(REFUSALS)?;
        let lived = self.status.last_exit()?.lifetime()?.as_secs();
        // One that ran for long had started, and stopped answering later. One slow start is no pattern.
        let was_once = self.status.ready && self.status.restart_count < 2;
        if was_once || lived > patience + STOPPING_SECONDS + self.call.period() {
            return None;
        }
        let line = format!(
            "Restart Count: {}; the last run ended after {lived}s",
            self.status.restart_count
        );
        let mut flaw = self.flaw("probe-too-early", [line], Some(event));
        flaw.values.push(("patience", patience.to_string()));
        flaw.confidence = (patience > 30).then_some(Confidence::Possible);
        Some(flaw)
    }
}
