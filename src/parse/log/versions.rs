//! The lines in which a kubelet or a runtime gives its version and its cgroup driver.

use crate::{
    model::{Fact, Line},
    parse::sink::Sink,
};

/// Whether a block of a node's log is worth decoding for `versions_in_log`.
pub fn may_be_in(block: &[u8]) -> bool {
    let signs =
        ["kubeletVersion=", "containerRuntime=", "cgroup driver setting", "using cgroupDriver"];
    signs.iter().any(|sign| memchr::memmem::find(block, sign.as_bytes()).is_some())
}

/// What a kubelet logs as it starts.
pub fn versions_in_log(lines: impl Iterator<Item = Line>, sink: &mut Sink) {
    for line in lines {
        if let Some(fact) = version(&line).or_else(|| took_driver(&line.text)) {
            sink.fact(fact, &line);
        }
    }
}

/// `split_once`, which is many times slower than `contains` at saying that there is no such key.
pub fn split_around<'a>(text: &'a str, key: &str) -> Option<(&'a str, &'a str)> {
    text.contains(key).then(|| text.split_once(key))?
}

pub fn took_driver(text: &str) -> Option<Fact> {
    let took = text.contains("Using cgroup driver setting received from the CRI runtime");
    (took || text.contains("Falling back to using cgroupDriver from kubelet config"))
        .then_some(Fact::KubeletTookDriver(took))
}

pub fn version(line: &Line) -> Option<Fact> {
    let text = line.text.trim();
    let field = |key: &str| split_around(text, key)?.1.split('"').next();
    if let Some(version) = field("\"Kubelet version\" kubeletVersion=\"") {
        return Some(Fact::KubeletVersion(version.to_owned()));
    }
    if let Some(runtime) = field("\"Container runtime initialized\" containerRuntime=\"") {
        return Some(Fact::RuntimeVersion(format!("{runtime}://{}", field(" version=\"")?)));
    }
    let is_version =
        |word: &str| word.trim_start_matches('v').starts_with(|c: char| c.is_ascii_digit());
    let mut words = text.split_ascii_whitespace();
    match [words.next()?, words.next()?, words.next().unwrap_or_default()] {
        ["Kubernetes", version, ""] if is_version(version) => {
            Some(Fact::KubeletVersion(version.to_owned()))
        }
        ["crio", "version", version] if is_version(version) => {
            Some(Fact::RuntimeVersion(format!("cri-o://{version}")))
        }
        ["containerd", package, version]
            if package.contains("containerd") && is_version(version) =>
        {
            Some(Fact::RuntimeVersion(format!("containerd://{}", version.trim_start_matches('v'))))
        }
        _ => None,
    }
}
