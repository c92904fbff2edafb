//! A real cluster for one test. See `tests/lab/cluster/README.md`.

use std::{
    env, fs,
    io::Write,
    net::TcpListener,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
    thread,
    time::{Duration, Instant},
};

use serde_json::{Value, json};
use tempfile::TempDir;

pub const NODE: &str = "lab-node";
pub const BUSYBOX: &str = "lab.test/busybox:1";

/// Long enough for a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(240);

/// Polls until `look` finds something, and returns that.
#[track_caller]
pub fn wait_for<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + PATIENCE;
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "timed out waiting until {what}");
        thread::sleep(Duration::from_millis(300));
    }
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    wait_for(what, || holds().then_some(()));
}

/// The `rules` of the first or the second role in the manual.
pub fn documented_rules(number: usize) -> String {
    let yaml = include_str!("../../docs/rbac.md").split("```yaml").nth(number).unwrap();
    yaml.split("```").next().unwrap().split_once("rules:").unwrap().1.to_owned()
}

/// A loopback port that nothing listens on.
pub fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Runs a command to its end with this input.
fn run(command: &mut Command, input: &str) -> Output {
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let mut stdin = child.stdin.take().unwrap();
    thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input.as_bytes()));
        child.wait_with_output().unwrap()
    })
}

#[track_caller]
fn stdout_of(command: &mut Command, input: &str) -> String {
    let output = run(command, input);
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

/// Ends every process of the cluster when dropped.
pub struct Lab {
    folder: TempDir,
    port: u16,
}

impl Lab {
    /// Returns once CoreDNS is ready.
    pub fn start() -> Lab {
        let folder = tempfile::Builder::new().prefix("klaxon-lab-").tempdir().unwrap();
        let lab = Lab { folder, port: Self::unused_port() };
        stdout_of(lab.script().arg("up"), "");
        lab
    }

    /// Below the range that the kernel hands out, so no connection takes it during an `api-cut`.
    fn unused_port() -> u16 {
        loop {
            let port = 20_000 + free_port() % 12_000;
            if TcpListener::bind(("127.0.0.1", port)).is_ok() {
                return port;
            }
        }
    }

    fn script(&self) -> Command {
        let mut command =
            Command::new(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/lab/cluster/lab"));
        command.env("LAB_DIR", self.state()).env("LAB_PORT", self.port.to_string());
        command
    }

    /// The lab's own folder. The daemons' logs are under `log`.
    pub fn state(&self) -> PathBuf {
        self.folder.path().join("lab")
    }

    /// A folder for the test's own files, removed with the lab.
    pub fn scratch(&self) -> &Path {
        self.folder.path()
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    /// The administrator's.
    pub fn kubeconfig(&self) -> PathBuf {
        self.state().join("kubeconfig")
    }

    /// The folder that holds `kubectl`.
    pub fn tools() -> PathBuf {
        let cache = || match env::var_os("XDG_CACHE_HOME") {
            Some(cache) => PathBuf::from(cache),
            None => env::home_dir().unwrap().join(".cache"),
        };
        env::var_os("LAB_TOOLS")
            .map_or_else(|| cache().join("klaxon-lab"), PathBuf::from)
            .join("bin")
    }

    /// kubectl as the administrator, for a test that wants to run it its own way.
    pub fn kubectl_command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(Self::tools().join("kubectl"));
        command.env("KUBECONFIG", self.kubeconfig());
        command.env("KUBECACHEDIR", self.scratch().join("kubectl-cache")).args(args);
        command
    }

    /// What kubectl prints. It must succeed.
    #[track_caller]
    pub fn kubectl(&self, args: &[&str]) -> String {
        stdout_of(&mut self.kubectl_command(args), "")
    }

    /// What kubectl prints, if it succeeds.
    pub fn try_kubectl(&self, args: &[&str]) -> Option<String> {
        let output = run(&mut self.kubectl_command(args), "");
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
    }

    /// Applies YAML or JSON.
    #[track_caller]
    pub fn apply(&self, manifest: &str) {
        stdout_of(&mut self.kubectl_command(&["apply", "-f", "-"]), manifest);
    }

    /// Returns once pods can be created in it.
    pub fn create_namespace(&self, name: &str) {
        self.kubectl(&["create", "namespace", name]);
        wait_until("the namespace has its service account", || {
            self.try_kubectl(&["-n", name, "get", "serviceaccount", "default"]).is_some()
        });
    }

    /// Starts a pod whose one container, `app`, runs a shell script.
    pub fn run_pod(&self, namespace: &str, name: &str, script: &str) {
        let container = json!({ "name": "app", "image": BUSYBOX, "command": ["sh", "-c", script] });
        let pod = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": { "namespace": namespace, "name": name, "labels": { "app": name } },
            "spec": { "terminationGracePeriodSeconds": 1, "containers": [container] },
        });
        self.apply(&pod.to_string());
    }

    #[track_caller]
    pub fn fault(&self, name: &str) {
        if name == "workloads" {
            self.create_namespace("shop");
        }
        stdout_of(self.script().args(["fault", name]), "");
    }

    /// Returns once `lab-node-2` and `lab-node-3` are Ready.
    #[track_caller]
    pub fn join_nodes(&self) {
        stdout_of(self.script().arg("nodes"), "");
    }

    #[track_caller]
    pub fn node_fault(&self, name: &str, node: &str) {
        stdout_of(self.script().args(["fault", name, node]), "");
    }

    /// What a command prints on the node. It must succeed.
    #[track_caller]
    pub fn node(&self, argv: &[&str]) -> String {
        stdout_of(&mut self.node_command(argv), "")
    }

    pub fn node_command(&self, argv: &[&str]) -> Command {
        let mut command = self.script();
        command.arg("node").args(argv);
        command
    }

    /// For `ssh -F`: with it every host name leads to an sshd inside the lab, as root.
    pub fn ssh_config(&self) -> PathBuf {
        stdout_of(self.script().arg("ssh-config"), "").trim().into()
    }

    /// Writes a kubeconfig for this lab, with one context that has this name and this `user` entry.
    pub fn kubeconfig_with(&self, name: &str, namespace: &str, user: Value) -> PathBuf {
        let admin = self.kubectl(&["config", "view", "--raw", "-o", "json"]);
        let admin: Value = serde_json::from_str(&admin).unwrap();
        let context = json!({ "cluster": name, "user": name, "namespace": namespace });
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": name,
            "clusters": [{ "name": name, "cluster": admin["clusters"][0]["cluster"] }],
            "users": [{ "name": name, "user": user }],
            "contexts": [{ "name": name, "context": context }],
        });
        let path = self.scratch().join(format!("{name}.kubeconfig"));
        fs::write(&path, config.to_string()).unwrap();
        path
    }

    /// The token of a new service account that may do only what the RBAC `rules` (YAML) allow: in
    /// one namespace, or with `None` everywhere.
    pub fn restricted_token(&self, name: &str, namespace: Option<&str>, rules: &str) -> String {
        let role = if namespace.is_some() { "Role" } else { "ClusterRole" };
        let home = namespace.unwrap_or("default");
        let group = "rbac.authorization.k8s.io";
        let object = |kind: &str, version: &str| json!({ "apiVersion": version, "kind": kind, "metadata": { "name": name, "namespace": home } });
        let mut grant = object(role, &format!("{group}/v1"));
        grant["rules"] = serde_saphyr::from_str(rules).unwrap();
        let mut binding = object(&format!("{role}Binding"), &format!("{group}/v1"));
        binding["roleRef"] = json!({ "apiGroup": group, "kind": role, "name": name });
        binding["subjects"] =
            json!([{ "kind": "ServiceAccount", "name": name, "namespace": home }]);
        let items = [object("ServiceAccount", "v1"), grant, binding];
        self.apply(&json!({ "apiVersion": "v1", "kind": "List", "items": items }).to_string());
        self.kubectl(&["-n", home, "create", "token", name]).trim().to_owned()
    }

    /// A kubeconfig for the user of `restricted_token`. Its context has the user's name.
    pub fn restricted_user(&self, name: &str, namespace: Option<&str>, rules: &str) -> PathBuf {
        let token = self.restricted_token(name, namespace, rules);
        self.kubeconfig_with(name, namespace.unwrap_or("default"), json!({ "token": token }))
    }
}

impl Drop for Lab {
    fn drop(&mut self) {
        let output = run(self.script().arg("down"), "");
        if !output.status.success() {
            eprintln!("lab down: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
