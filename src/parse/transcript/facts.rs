//! What a node's configs, certificates and version lines say, as files or pasted.

use std::net::IpAddr;

use jiff::{civil::DateTime, tz::Offset};

use super::command::Command;
use crate::{
    model::{CgroupDriver, Fact, Line},
    parse::{
        certificate::{BEGINNING, embedded_expiry, pem_expiry},
        log::{
            record::is_fence,
            versions::{split_around, took_driver, version},
        },
        names::split_word,
        sink::Sink,
        time::Clock,
    },
};

pub fn read(lines: &[&Line], command: &Command, clock: &Clock, sink: &mut Sink) {
    // These show a container's files, a default, or what someone means to write.
    if command.has_heredoc
        || matches!(command.verb(), Some("exec" | "run"))
        || command.arguments.iter().any(|argument| argument == "default")
    {
        return;
    }
    let shown = command.arguments.last().filter(|_| command.program == "cat").cloned();
    let file = shown.or_else(|| command.program.is_empty().then(|| sink.input.name.clone()));
    let path = file.clone().unwrap_or_else(|| sink.input.name.clone());
    for line in lines {
        let expiry = expiry(line.text.trim(), &path, clock);
        for fact in [
            kubelet_driver(&line.text),
            resolver_file(&line.text),
            version(line),
            took_driver(&line.text),
            expiry,
        ]
        .into_iter()
        .flatten()
        {
            sink.fact(fact, line);
        }
    }
    let whole_file = file.filter(|_| !command.is_filtered);
    let found = [
        runtime_driver(lines)
            .or_else(|| whole_file.as_ref().and_then(|_| default_runtime_driver(lines))),
        whole_file.and_then(|file| nameservers(lines, &file)),
        certificate(lines, path),
        runtime_config(lines),
        crictl_version(lines),
        flannel_ranges(lines),
    ];
    found.into_iter().flatten().for_each(|(fact, line)| sink.fact(fact, line));
}

/// The value of `key: value`, `key = value` or, anywhere in the line, `"key": "value"`.
fn setting<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let (before, after) = split_around(text, key)?;
    let is_json = before.ends_with('"') && after.starts_with("\":");
    let after =
        (is_json || before.trim().is_empty()).then(|| after.trim_start_matches(['"', ' ']))?;
    let value = after.strip_prefix([':', '='])?.trim_start_matches([' ', '"', '\'', '“']);
    value.split([' ', '"', '\'', '”', ',', '}']).next()
}

/// A flag in the kubelet's environment file or on its command line.
fn kubelet_flag<'a>(text: &'a str, flag: &str) -> Option<&'a str> {
    let (before, after) = split_around(text, flag)?;
    let is_kubelet = before.contains("KUBELET_") || before.contains("bin/kubelet ");
    after.split([' ', '"']).next().filter(|_| is_kubelet && !before.trim_start().starts_with('#'))
}

fn driver(name: &str) -> Option<CgroupDriver> {
    match name {
        "systemd" | "true" => Some(CgroupDriver::Systemd),
        "cgroupfs" | "false" => Some(CgroupDriver::Cgroupfs),
        _ => None,
    }
}

fn kubelet_driver(text: &str) -> Option<Fact> {
    let name = setting(text, "cgroupDriver").or_else(|| kubelet_flag(text, "--cgroup-driver="))?;
    driver(name).map(Fact::KubeletCgroupDriver)
}

/// Which runtime a config is for, where its form shows that.
fn runtime_config<'a>(lines: &[&'a Line]) -> Option<(Fact, &'a Line)> {
    let is_containerds = lines.iter().any(|line| line.text.contains("SystemdCgroup"));
    lines.iter().find_map(|line| {
        let text = line.text.trim();
        let version = setting(text, "version").and_then(|number| number.parse::<u8>().ok());
        let is_new_table = text.starts_with("[plugins.") && text.contains("io.containerd.cri.v1.");
        if is_new_table || (is_containerds && version >= Some(3)) {
            return Some((Fact::Containerd2Config, *line));
        }
        setting(text, "cgroup_manager").map(|_| (Fact::CriOConfig, *line))
    })
}

fn crictl_version<'a>(lines: &[&'a Line]) -> Option<(Fact, &'a Line)> {
    let field = |key| lines.iter().find_map(|line| Some((setting(&line.text, key)?, *line)));
    let ((name, _), (version, line)) = (field("RuntimeName")?, field("RuntimeVersion")?);
    Some((Fact::RuntimeVersion(format!("{name}://{}", version.trim_start_matches('v'))), line))
}

fn flannel_ranges<'a>(lines: &[&'a Line]) -> Option<(Fact, &'a Line)> {
    let field = |key| lines.iter().find_map(|line| Some((setting(&line.text, key)?, *line)));
    let ((network, _), (subnet, line)) = (field("FLANNEL_NETWORK")?, field("FLANNEL_SUBNET")?);
    Some((Fact::FlannelRanges { network: network.into(), subnet: subnet.into() }, line))
}

fn resolver_file(text: &str) -> Option<Fact> {
    let path = setting(text, "resolvConf").or_else(|| kubelet_flag(text, "--resolv-conf="))?;
    path.starts_with('/').then(|| Fact::KubeletResolverFile(path.to_owned()))
}

/// Each runtime of containerd has the setting. The default runtime's counts.
fn runtime_driver<'a>(lines: &[&'a Line]) -> Option<(Fact, &'a Line)> {
    let default = lines.iter().find_map(|line| setting(&line.text, "default_runtime_name"));
    let default = default.unwrap_or("runc");
    let mut is_default_runtime = true;
    let mut found = None;
    for line in lines {
        let text = line.text.trim();
        if text.starts_with('[') && text.contains(".runtimes.") {
            is_default_runtime =
                text.split(['.', ']']).any(|part| part.trim_matches(['"', '\'']) == default);
        }
        let own = setting(text, "SystemdCgroup").filter(|_| is_default_runtime);
        if let Some(driver) = own.or_else(|| setting(text, "cgroup_manager")).and_then(driver) {
            found = Some((Fact::RuntimeCgroupDriver(driver), *line));
        }
    }
    found
}

/// containerd uses cgroupfs unless told otherwise, which only its whole config can show.
fn default_runtime_driver<'a>(lines: &[&'a Line]) -> Option<(Fact, &'a Line)> {
    let version = lines.iter().find(|line| line.text.trim_start().starts_with("version"))?;
    lines.iter().find(|line| line.text.contains("io.containerd."))?;
    let texts = lines.iter().map(|line| line.text.as_str()).filter(|text| !is_fence(text));
    let config: toml::Table = texts.collect::<Vec<_>>().join("\n").parse().ok()?;
    let listed =
        |key| config.get(key).and_then(toml::Value::as_array).map_or(&[][..], Vec::as_slice);
    let is_whole = config.get("version")?.is_integer()
        && listed("imports").is_empty()
        && !listed("disabled_plugins")
            .iter()
            .filter_map(toml::Value::as_str)
            .any(|name| name.ends_with("cri"))
        && !lines.iter().any(|line| setting(&line.text, "systemd_cgroup") == Some("true"));
    is_whole.then_some((Fact::RuntimeCgroupDriver(CgroupDriver::Cgroupfs), version))
}

fn nameservers<'a>(lines: &[&'a Line], file: &str) -> Option<(Fact, &'a Line)> {
    let address = |line: &Line| {
        let (keyword, rest) = split_word(&line.text);
        let address = split_word(rest).0;
        (keyword == "nameserver" && address.split('%').next()?.parse::<IpAddr>().is_ok())
            .then(|| address.to_owned())
    };
    let first = lines.iter().find(|line| address(line).is_some())?;
    let belongs = |line: &&Line| {
        let keyword = split_word(&line.text).0;
        keyword.starts_with(['#', ';'])
            || ["", "nameserver", "search", "options", "domain"].contains(&keyword)
    };
    let path = match file {
        _ if file.ends_with("resolve/resolv.conf") || file.ends_with("systemd-resolved") => {
            "/run/systemd/resolve/resolv.conf"
        }
        _ if file.ends_with("stub-resolv.conf") => "/run/systemd/resolve/stub-resolv.conf",
        _ if file.ends_with("resolv.conf") || lines.iter().all(belongs) => "/etc/resolv.conf",
        _ => return None,
    };
    let addresses = lines.iter().filter_map(|line| address(line)).collect();
    Some((Fact::Nameservers { path: path.to_owned(), addresses }, first))
}

/// The date as openssl prints it, or a row of `kubeadm certs check-expiration`.
fn expiry(text: &str, path: &str, clock: &Clock) -> Option<Fact> {
    let utc = |format: &str, words: &[&str]| {
        Offset::UTC.to_timestamp(DateTime::strptime(format, words.join(" ")).ok()?).ok()
    };
    if let Some(date) = ["notAfter=", "Not After :"].iter().find_map(|key| text.strip_prefix(key)) {
        let words: Vec<_> = date.split_whitespace().take(4).collect();
        let not_after =
            utc("%b %d %H:%M:%S %Y", &words).or_else(|| Some(clock.read(date.trim())?.time))?;
        return Some(Fact::Certificate { path: path.to_owned(), not_after });
    }
    let (row, _) = split_around(text, " UTC ").filter(|(row, _)| row.len() < 100)?;
    let words: Vec<_> = row.split_whitespace().collect();
    let (name, date) = words.split_first()?;
    Some(Fact::Certificate { path: (*name).to_owned(), not_after: utc("%b %d, %Y %H:%M", date)? })
}

/// The first certificate, in PEM or in a kubeconfig.
fn certificate<'a>(lines: &[&'a Line], path: String) -> Option<(Fact, &'a Line)> {
    let embedded = |line: &'a Line| setting(&line.text, "client-certificate-data");
    let begins = |line: &Line| line.text.trim() == BEGINNING;
    let line = *lines.iter().find(|line| begins(line) || embedded(line).is_some())?;
    let not_after = match embedded(line) {
        Some(data) => embedded_expiry(data)?,
        // A list of trusted roots always holds some that have expired.
        None if lines.iter().filter(|line| begins(line)).count() > 5 => return None,
        None => pem_expiry(lines.iter().map(|line| line.text.as_str()))?,
    };
    Some((Fact::Certificate { path, not_after }, line))
}
