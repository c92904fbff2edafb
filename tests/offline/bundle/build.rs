//! Makes the files and archives that the tests open.

use std::io::{Cursor, Write};

use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::binary::Home;

pub const LOOP: &str = r#"[FATAL] plugin/loop: Loop (127.0.0.1:41234 -> :53) detected for zone ".", see https://coredns.io/plugins/loop#troubleshooting. Query: "HINFO 11.22.""#;
pub const NO_CONFIG: &str = r#"E0301 08:00:01.000000 71 run.go:74] "command failed" err="failed to load kubelet config file, path: /var/lib/kubelet/config.yaml, error: failed to load Kubelet config file /var/lib/kubelet/config.yaml, error failed to read kubelet config file \"/var/lib/kubelet/config.yaml\", error: open /var/lib/kubelet/config.yaml: no such file or directory""#;
pub const CONTAINER_ID: &str = "0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b2c3d4e5f0a1b";

/// Files by path, in the order in which an archive will hold them.
#[derive(Clone, Debug, Default)]
pub struct Files(pub Vec<(String, Vec<u8>)>);

impl Files {
    pub fn with(mut self, path: &str, content: impl AsRef<[u8]>) -> Self {
        self.0.push((path.to_owned(), content.as_ref().to_vec()));
        self
    }

    pub fn write(&self, home: &Home, folder: &str) {
        self.0
            .iter()
            .for_each(|(path, content)| drop(home.write(&format!("{folder}/{path}"), content)));
    }

    pub fn tar(&self) -> Vec<u8> {
        self.tar_builder().into_inner().unwrap()
    }

    pub fn tar_builder(&self) -> tar::Builder<Vec<u8>> {
        let mut builder = tar::Builder::new(Vec::new());
        for (path, content) in &self.0 {
            let mut header = tar::Header::new_gnu();
            header.set_size(content.len() as u64);
            builder.append_data(&mut header, path, &content[..]).unwrap();
        }
        builder
    }

    pub fn zip(&self) -> Vec<u8> {
        let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, content) in &self.0 {
            writer.start_file(path, SimpleFileOptions::default()).unwrap();
            writer.write_all(content).unwrap();
        }
        writer.finish().unwrap().into_inner()
    }
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

pub fn zstd(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    zstd::encode_all(bytes.as_ref(), 1).unwrap()
}

pub fn xz(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    liblzma::encode_all(bytes.as_ref(), 0).unwrap()
}

pub fn bzip2(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = bzip2::write::BzEncoder::new(Vec::new(), bzip2::Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// A record of the runtime's log, so many seconds into the incident. `tag` is `F`, or `P` for a fragment.
pub fn cri(second: u32, tag: &str, text: &str) -> String {
    format!("2026-03-01T08:{:02}:{:02}.123456789Z stdout {tag} {text}\n", second / 60, second % 60)
}

pub fn journal(second: u32, host: &str, unit: &str, text: &str) -> String {
    format!("Mar 01 08:00:{second:02} {host} {unit}[71]: {text}\n")
}

/// Lines that hardly compress, so that a cut in an archive falls inside them.
pub fn filler(count: u64) -> String {
    (1..=count)
        .map(|line| format!("request {:x} served\n", line.wrapping_mul(0x9e37_79b9_7f4a_7c15)))
        .collect()
}

pub fn crashing_pod(namespace: &str, name: &str, container: &str) -> Value {
    json!({
        "apiVersion": "v1", "kind": "Pod",
        "metadata": { "namespace": namespace, "name": name, "creationTimestamp": "2026-03-01T07:00:00Z" },
        "spec": { "nodeName": "worker-a", "containers": [{ "name": container, "image": "registry.test/coredns:1" }] },
        "status": { "phase": "Running", "containerStatuses": [{
            "name": container, "ready": false, "restartCount": 4,
            "state": { "waiting": { "reason": "CrashLoopBackOff", "message": "back-off 40s restarting failed container" } },
            "lastState": { "terminated": { "exitCode": 1, "reason": "Error", "finishedAt": "2026-03-01T08:00:05Z" } },
        }] },
    })
}

pub fn list(kind: &str, items: &[Value]) -> String {
    format!("{:#}\n", json!({ "kind": format!("{kind}List"), "apiVersion": "v1", "items": items }))
}
