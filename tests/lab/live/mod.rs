//! The cluster source: outages, logs that can be believed, logins and limited access.

mod access;
mod api;
mod certificates;
mod logins;
mod logs;
mod oidc;
mod outages;
mod throttling;
mod unreachable;

use std::{
    fs::{self, File},
    path::{Path, PathBuf},
    process::{Child, Command},
    thread,
};

use crate::{
    binary::{Home, PROGRAM, Ran},
    findings::Scan,
    lab::{Lab, wait_until},
};

const SCAN: [&str; 5] = ["scan", "--format", "json", "--deadline", "120s"];
const WIDE: (u16, u16) = (220, 60);

/// None of these break the cluster, so they can share one.
#[test]
fn users_of_every_kind_get_what_they_may_see() {
    let lab = Lab::start();
    lab.fault("workloads");
    wait_until("a pod has crashed", || {
        lab.try_kubectl(&["-n", "shop", "logs", "crashes"])
            .is_some_and(|log| log.contains("refused"))
    });
    let parts: [fn(&Lab); 6] = [
        access::check,
        api::check,
        certificates::check,
        logins::check,
        oidc::check,
        unreachable::check,
    ];
    let lab = &lab;
    thread::scope(|scope| parts.into_iter().for_each(|part| _ = scope.spawn(move || part(lab))));
}

fn home_with(kubeconfig: &Path) -> Home {
    Home::new().with_env("KUBECONFIG", kubeconfig)
}

impl Scan {
    #[track_caller]
    fn run(home: &Home, flags: &[&str]) -> Self {
        Self::printed_by(&home.run(&[&SCAN, flags].concat()))
    }

    /// Runs on the lab's node, where addresses and names lead nowhere but to the lab.
    #[track_caller]
    fn on_node(lab: &Lab, home: &Home, flags: &[&str]) -> Self {
        let variables = home.environment().iter();
        let variables =
            variables.map(|(name, value)| format!("{}={}", name.display(), value.display()));
        let mut command = lab.node_command(&["env", "-i"]);
        let output = command.args(variables).arg(PROGRAM).args(SCAN).args(flags).output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        let (stdout, stderr) = (text(&output.stdout), text(&output.stderr));
        Self::printed_by(&Ran { code: output.status.code(), stdout, stderr })
    }

    #[track_caller]
    fn assert_connected(&self) {
        assert!(self.coverage.pods > 0 && self.skipped("cluster").is_none(), "{self:#?}");
    }

    /// The failure to connect is the first finding, and is worded so.
    #[track_caller]
    fn assert_fails_as(&self, id: &str, words: &str) {
        let first = self.findings.first().map(|finding| finding.id.as_str());
        assert_eq!((self.code, first), (Some(1), Some(id)), "{self:#?}");
        assert!(self.cites(words), "{self:#?}");
    }
}

/// A program that runs beside the test, with its output in files.
struct Background {
    child: Child,
    stdout: PathBuf,
    stderr: PathBuf,
}

impl Background {
    fn start(mut command: Command, folder: &Path, name: &str) -> Self {
        let [stdout, stderr] = ["out", "err"].map(|end| folder.join(format!("{name}.{end}")));
        command.stdin(std::process::Stdio::null());
        command.stdout(File::create(&stdout).unwrap()).stderr(File::create(&stderr).unwrap());
        Self { child: command.spawn().unwrap(), stdout, stderr }
    }

    /// Whole lines only.
    fn stdout(&self) -> String {
        let mut text = String::from_utf8_lossy(&fs::read(&self.stdout).unwrap()).into_owned();
        text.truncate(text.rfind('\n').map_or(0, |end| end + 1));
        text
    }

    fn stderr(&self) -> String {
        fs::read_to_string(&self.stderr).unwrap()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let (status, said) = (self.child.try_wait(), fs::read_to_string(&self.stderr));
            eprintln!("{}: {status:?}: {said:?}", self.stderr.display());
        }
        self.child.kill().ok();
        self.child.wait().ok();
    }
}

/// kubectl on the node, which a cut or a stall doesn't reach.
fn kubectl_inside(lab: &Lab, args: &[&str]) -> Option<String> {
    let kubeconfig = format!("--kubeconfig={}", lab.state().join("admin.conf").display());
    let cache = format!("--cache-dir={}", lab.scratch().join("inner-cache").display());
    let output = lab.node_command(&["kubectl", &kubeconfig, &cache]).args(args).output().unwrap();
    output.status.success().then(|| String::from_utf8_lossy(&output.stdout).into_owned())
}
