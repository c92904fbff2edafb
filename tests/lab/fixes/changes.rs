//! Incidents that no message explains, from their finding to their fix.

use super::{
    console::{agree, console},
    *,
};
use crate::lab::wait_for;

#[test]
fn stalls_and_changes_are_named_and_fixed() {
    side_by_side(&Lab::start(), &[hung_worker, edited_config_map, edited_cron_job]);
}

fn named(name: &str, spec: Value) -> Value {
    serde_json::from_str(&deployment(spec).to_string().replace("\"web\"", &format!("\"{name}\"")))
        .unwrap()
}

/// The queue is a folder on the node.
fn hung_worker(lab: &Lab) {
    let desk = Desk::new(lab, "stall");
    let with_queue = |text| {
        let mut spec = script(text);
        let folder = json!({ "path": "/var/lib/stall-queue", "type": "DirectoryOrCreate" });
        spec["volumes"] = json!([{ "name": "queue", "hostPath": folder }]);
        spec["containers"][0]["volumeMounts"] = json!([{ "name": "queue", "mountPath": "/queue" }]);
        spec
    };
    let producer = "n=0; while sleep 1; do n=$((n+1)); : >/queue/$n
        echo level=info msg=queued backlog=$(ls /queue | wc -l); done";
    let worker = "while sleep 0.3; do [ -e /tmp/hang ] && sleep 1d
        for job in $(ls /queue); do rm /queue/$job; echo level=info msg=printed job=$job; done; done";
    desk.apply(named("printer", with_queue(worker)));
    desk.kubectl("rollout status deployment/printer --timeout=240s");
    desk.apply(named("counter", with_queue(producer)));
    let terminal = console(&desk, &["-n", "stall"], (160, 44));
    wait_until("it has worked for a while", || {
        desk.kubectl("logs deployment/printer").lines().count() > 40
    });
    lab.kubectl(&["-n", "stall", "exec", "deployment/printer", "--", "touch", "/tmp/hang"]);

    desk.wait_for_finding("queue-stalled");
    terminal.wait_for("printer has logged no work since").press("4gx");
    agree(&terminal, "Run it on");
    agree(&terminal, "Press it again");
    terminal.wait_for("Recovered");
    assert_eq!(Scan::of(&desk.home, &["-n", "stall"]).code, Some(0));
}

fn edited_config_map(lab: &Lab) {
    let desk = Desk::new(lab, "edit");
    desk.kubectl("create configmap settings --from-literal=gear=low");
    let mut spec = script(
        "while sleep 0.3; do [ $gear = low ] && status=200 || status=500
        echo level=info msg=request method=GET path=/basket status=$status; done",
    );
    spec["containers"][0]["envFrom"] = json!([{ "configMapRef": { "name": "settings" } }]);
    desk.apply(deployment(spec));
    desk.kubectl("rollout status deployment/web --timeout=240s");
    let terminal = console(&desk, &["-n", "edit"], (160, 44));
    terminal.wait_for("status=200");
    wait_until("the install is over", || desk.kubectl("logs deployment/web").lines().count() > 50);
    desk.kubectl(r#"patch configmap settings -p '{"data":{"gear":"reverse"}}'"#);
    desk.kubectl("rollout restart deployment/web");

    terminal.wait_for("ConfigMap settings was edited").press("4g");
    terminal.wait_for("Restore the values").press("x");
    agree(&terminal, "Run it on");
    agree(&terminal, "Press it again");
    terminal.wait_for("Recovered");
    assert_eq!(desk.setting("gear"), "low");
}

fn edited_cron_job(lab: &Lab) {
    let desk = Desk::new(lab, "nightly");
    let mut spec = script("[ $FORMAT = csv ]");
    spec["restartPolicy"] = "Never".into();
    spec["containers"][0]["env"] = json!([{ "name": "FORMAT", "value": "csv" }]);
    let job = json!({ "spec": { "backoffLimit": 0, "template": { "spec": spec } } });
    desk.apply(json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "metadata": { "name": "export" },
        "spec": { "schedule": "* * * * *", "jobTemplate": job },
    }));
    wait_until("a run has succeeded", || {
        desk.get("cronjob/export")["status"]["lastSuccessfulTime"].is_string()
    });
    desk.kubectl("set env cronjob/export FORMAT=parquet");

    let finding = wait_for("the edit is blamed", || {
        let scan = Scan::of(&desk.home, &["-n", "nightly"]);
        scan.findings.into_iter().next().filter(|it| it.key == "bad-rollout@cronjob/nightly/export")
    });
    assert!(finding.title.contains("variable FORMAT"), "{finding:#?}");
}
