//! Fixes on a real cluster: from the finding to its recovery, and back.

mod changes;
mod console;
mod dns;
mod guards;
mod interruptions;
mod nodes;
mod offers;
mod secrets;
mod undo;
mod workloads;
mod worse;

use std::{
    fs,
    panic::{AssertUnwindSafe, catch_unwind},
    path::PathBuf,
    thread,
};

use serde_json::{Value, json};

use crate::{
    binary::{Home, Ran},
    findings::Scan,
    lab::{BUSYBOX, Lab, wait_until},
};

/// A user of the lab, with a journal of their own, at work in one namespace.
struct Desk<'a> {
    lab: &'a Lab,
    home: Home,
    namespace: &'a str,
}

impl<'a> Desk<'a> {
    fn new(lab: &'a Lab, namespace: &'a str) -> Self {
        if lab.try_kubectl(&["get", "namespace", namespace]).is_none() {
            lab.create_namespace(namespace);
        }
        Self { lab, home: Home::new().with_env("KUBECONFIG", lab.kubeconfig()), namespace }
    }

    fn with_kubectl_on_path(mut self) -> Self {
        let path = format!("{}:{}", Lab::tools().display(), std::env::var("PATH").unwrap());
        self.home = self.home.with_env("PATH", path);
        self
    }

    fn arguments(&self, line: &str) -> Vec<String> {
        shlex::split(&format!("{line} -n {}", self.namespace)).unwrap()
    }

    fn klaxon(&self, line: &str) -> Ran {
        self.home.run(&self.arguments(line).iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// Runs klaxon, which must end with that code and say all of that.
    #[track_caller]
    fn expect(&self, line: &str, code: i32, words: &[&str]) -> String {
        let ran = self.klaxon(line);
        let said = format!("{}{}", ran.stdout, ran.stderr);
        assert!(
            ran.code == Some(code) && words.iter().all(|word| said.contains(word)),
            "klaxon {line} -n {}: wanted {code} and {words:?}, got {:?}:\n{said}",
            self.namespace,
            ran.code
        );
        said
    }

    #[track_caller]
    fn kubectl(&self, line: &str) -> String {
        self.lab.kubectl(&self.arguments(line).iter().map(String::as_str).collect::<Vec<_>>())
    }

    #[track_caller]
    fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get {object} -o json"))).unwrap()
    }

    fn apply(&self, mut manifest: Value) {
        manifest["metadata"]["namespace"] = self.namespace.into();
        self.lab.apply(&manifest.to_string());
    }

    #[track_caller]
    fn wait_for_finding(&self, id: &str) {
        wait_until(&format!("{id} is found in {}", self.namespace), || {
            let scan = Scan::of(&self.home, &["-n", self.namespace]);
            scan.findings.iter().any(|finding| finding.id == id && finding.state == "active")
        });
    }

    /// A container's last words arrive before its status says that it has ended. Until then it counts
    /// as ready, and earns no fix for them.
    fn wait_for_fix(&self, id: &str) {
        wait_until(&format!("{id} has a fix in {}", self.namespace), || {
            let scan = Scan::of(&self.home, &["-n", self.namespace]);
            let mut active = scan.findings.iter().filter(|it| it.id == id && it.state == "active");
            active.any(|finding| finding.fixes.iter().any(|fix| fix.name != "investigate"))
        });
    }

    /// The names of the fixes that scan lists for a finding.
    fn offered(&self, id: &str) -> Vec<String> {
        let scan = Scan::of(&self.home, &["-n", self.namespace]);
        scan.get(id).fixes.iter().map(|fix| fix.name.clone()).collect()
    }

    /// Adds the signature `jammed`, which matches `widget jammed`, with these `[[fix]]` tables.
    fn add_signature(&self, fixes: &str) {
        let head = r#"
            version = 1
            title = "The widget is jammed"
            label = "JAMMED"
            severity = "error"
            effect = "app-error"
            explanation = "It says so."
            checks = ["kubectl -n {namespace} get pod {pod}", "cat /etc/resolv.conf"]
            clears = ["widget turning"]
            examples = ["widget jammed"]
            lookalikes = ["widget turning"]
            [[match]]
            regex = "widget jammed"
        "#;
        self.home.write("config/klaxon/signatures/jammed.toml", format!("{head}\n{fixes}"));
    }

    /// Starts a pod that is jammed for good, beside the ConfigMap `settings`, which it uses.
    fn jam(&self) {
        self.kubectl("create configmap settings --from-literal=gear=low --from-literal=oil=none");
        let mut spec = script("while :; do echo widget jammed; sleep 2; done");
        spec["containers"][0]["envFrom"] = json!([{ "configMapRef": { "name": "settings" } }]);
        self.apply(deployment(spec));
        self.wait_for_finding("jammed");
    }

    fn setting(&self, key: &str) -> String {
        self.get("configmap/settings")["data"][key].as_str().unwrap().to_owned()
    }

    fn journal_files(&self) -> Vec<PathBuf> {
        let files =
            fs::read_dir(self.home.path().join("state/klaxon/journal")).into_iter().flatten();
        files
            .map(|file| file.unwrap().path())
            .filter(|path| path.extension().is_some_and(|it| it == "json"))
            .collect()
    }
}

/// Runs the cases against one lab, a few at a time, and fails if any does.
fn side_by_side(lab: &Lab, cases: &[fn(&Lab)]) {
    let queue = std::sync::Mutex::new(cases.iter());
    let next = || queue.lock().unwrap().next();
    let work = || {
        let passes = |case: &fn(&Lab)| catch_unwind(AssertUnwindSafe(|| case(lab))).is_ok();
        std::iter::from_fn(next).filter(|case| !passes(case)).count()
    };
    let failures: usize = thread::scope(|scope| {
        let workers: Vec<_> = (0..5).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join().unwrap()).sum()
    });
    assert_eq!(failures, 0, "cases failed; their messages are above");
}

/// The spec of a pod whose one container, `app`, runs a shell script.
fn script(script: &str) -> Value {
    let container = json!({ "name": "app", "image": BUSYBOX, "command": ["sh", "-c", script] });
    json!({ "terminationGracePeriodSeconds": 1, "containers": [container] })
}

/// The spec of a pod that serves HTTP on port 8080.
fn server() -> Value {
    let mut spec = script("echo ok > /tmp/index.html; exec httpd -f -p 8080 -h /tmp");
    spec["containers"][0]["ports"] = json!([{ "containerPort": 8080 }]);
    spec
}

fn pod(spec: Value) -> Value {
    json!({ "apiVersion": "v1", "kind": "Pod", "metadata": { "name": "web", "labels": { "app": "web" } }, "spec": spec })
}

fn deployment(spec: Value) -> Value {
    let labels = json!({ "app": "web" });
    json!({
        "apiVersion": "apps/v1", "kind": "Deployment", "metadata": { "name": "web" },
        "spec": { "selector": { "matchLabels": labels }, "template": { "metadata": { "labels": labels }, "spec": spec } },
    })
}

fn node_pods(lab: &Lab) -> String {
    lab.kubectl(&[
        "-n",
        "kube-system",
        "get",
        "pods",
        "-l",
        "app.kubernetes.io/managed-by=klaxon",
        "-o",
        "name",
    ])
}

#[track_caller]
fn wait_for_dns(lab: &Lab) {
    lab.kubectl(&[
        "-n",
        "kube-system",
        "rollout",
        "status",
        "deployment/coredns",
        "--timeout=240s",
    ]);
    lab.run_pod("default", "asker", "sleep 1d");
    for name in ["kubernetes.default.svc.cluster.local", "outside.test."] {
        wait_until(&format!("a pod resolves {name}"), || {
            lab.try_kubectl(&["exec", "asker", "--", "nslookup", name]).is_some()
        });
    }
}
