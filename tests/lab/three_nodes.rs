//! The lab's own nodes work.

use serde_json::json;

use crate::lab::{BUSYBOX, Lab, wait_until};

#[test]
fn a_pod_on_another_node_answers_until_that_node_stops() {
    let lab = Lab::start();
    lab.join_nodes();
    for (name, node) in [("client", "lab-node-2"), ("server", "lab-node-3")] {
        let script = "hostname >/tmp/index.html; exec httpd -f -h /tmp";
        let container = json!({ "name": "app", "image": BUSYBOX, "command": ["sh", "-c", script] });
        let pod = json!({
            "apiVersion": "v1", "kind": "Pod",
            "metadata": { "name": name, "labels": { "app": name } },
            "spec": { "nodeSelector": { "kubernetes.io/hostname": node }, "containers": [container] },
        });
        lab.apply(&pod.to_string());
    }
    lab.kubectl(&["expose", "pod", "server", "--port", "80"]);
    let fetch = ["exec", "client", "--", "timeout", "3", "wget", "-qO-", "http://server"];
    let answers = || lab.try_kubectl(&fetch).as_deref() == Some("server\n");
    wait_until("the server answers by its Service's name", answers);

    lab.node_fault("traffic-cut", "lab-node-3");
    assert!(!answers());
    lab.fault("traffic-heal");
    wait_until("the server answers again", answers);

    lab.node_fault("node-stop", "lab-node-3");
    assert!(!answers());
    let ready = "jsonpath={.items[*].status.conditions[?(@.type=='Ready')].status}";
    wait_until("only that node is not Ready", || {
        lab.kubectl(&["get", "nodes", "-o", ready]) == "True True Unknown"
    });
}
