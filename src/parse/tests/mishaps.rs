//! Pastes that were cut, framed or typed with mistakes.

use super::*;

#[test]
fn the_users_own_shell_is_not_a_log() {
    for (typed, error) in [
        ("k get pods", "zsh:1: command not found: k"),
        ("ada@barn:~$ kubeclt get pods", "-bash: kubeclt: command not found"),
        ("$ kubectl logs press-0 | jq .", "bash: jq: command not found"),
        ("$ sudo crictl ps", "sudo: crictl: command not found"),
        ("kubectl exec press-0 -- sh -c 'curl cellar'", "sh: 1: curl: not found"),
        (r"PS C:\> k get pods", "k : The term 'k' is not recognized as the name of a cmdlet"),
    ] {
        let found = found(format!("```\n{typed}\n```\n\n```\n{error}\n```\n"));
        assert!(!found.texts().contains(&error.to_owned()), "{error}");
        assert!(found.skipped[0].contains("from line 6"), "{:?}", found.skipped);
    }
    let pods = found("$ kubectl logs jq\nbash: jq: command not found\n");
    assert_eq!(pods.texts_of("pod/jq"), ["bash: jq: command not found"]);
}

#[test]
fn a_failure_to_connect_is_dropped_only_if_a_retry_got_the_log() {
    const ERROR: &str = "Unable to connect to the server: EOF";
    let is_kept = |command: &str, answer: &str| {
        let text = format!("$ kubectl {command}\n{ERROR}\n$ kubectl {command}\n{answer}\n");
        found(text).lines().iter().any(|line| line.number == 2)
    };
    assert!(!is_kept("logs press-0", "up"));
    assert!(is_kept("logs press-0", ERROR));
    assert!(is_kept("get pods", "No resources found"));
}

#[test]
fn a_workloads_log_goes_to_its_only_pod() {
    let of_press = |other: &str| {
        let text = format!(
            "$ kubectl -n orchard get pods\nNAME READY STATUS RESTARTS AGE\n\
             press-6f7d8c9b5-tz4wn 0/1 Error 1 5m\n{other} 1/1 Running 0 5m\n\
             $ kubectl -n orchard logs deploy/press\njammed\n"
        );
        found(text).texts_of("pod/orchard/press-6f7d8c9b5-tz4wn")
    };
    assert_eq!(of_press("press-oil-5d78c9869d-x7k2p"), ["jammed"]);
    assert_eq!(of_press("press-6f7d8c9b5-x7k2p"), [""; 0]);
}

#[test]
fn a_table_that_ends_among_the_control_planes_pods_is_not_a_whole_list() {
    let is_listed = |names: &[&str]| {
        let rows = names.iter().map(|name| format!("kube-system {name} 1/1 Running 0 5m\n"));
        let head = "$ kubectl get pods -A\nNAMESPACE NAME READY STATUS RESTARTS AGE\n";
        !found(head.to_owned() + &rows.collect::<String>()).listed.is_empty()
    };
    assert!(!is_listed(&["etcd-barn", "kube-apiserver-barn", "kube-controller-manager-barn"]));
    assert!(is_listed(&["etcd-barn", "kube-apiserver-barn", "kube-proxy-x7k2p"]));
    assert!(is_listed(&["coredns-5d78c9869d-x7k2p"]));
}

#[test]
fn a_description_from_k9s_is_unwrapped_with_or_without_its_title() {
    let rows = [
        "Events:",
        "  Normal   NodeHasDiskPressure   8m   kubelet   Node barn status is now: NodeHasDiskPressure",
        "  Warning  EvictionThresholdMet  6m   kubelet   Attempting to reclaim ephemeral-storage",
    ];
    for width in 56..90 {
        let pieces = rows.iter().flat_map(|row| row.as_bytes().chunks(width));
        let framed: String =
            pieces.map(|it| format!("│ {:width$} │\n", String::from_utf8_lossy(it))).collect();
        for text in
            [format!("┌── Describe(barn) ──┐\n{framed}└──┘\n"), framed.replacen("│ ", "", 1)]
        {
            let events = found(&text).events;
            let messages: Vec<_> = events.iter().map(|event| event.message.as_str()).collect();
            let whole = [
                "Node barn status is now: NodeHasDiskPressure",
                "Attempting to reclaim ephemeral-storage",
            ];
            assert_eq!(messages, whole, "{text}");
            assert_eq!(events[1].about, Some(ObjectRef::node("barn")));
        }
    }
}

#[test]
fn a_described_pod_has_its_own_resources() {
    let found = found(
        "Name:  press-0\nNamespace:  orchard\nNode:  <none>\nStatus:  Pending\nResources:\n  Requests:\n    cpu:  6\n\
         Containers:\n  mill:\n    Image:  mill:1\n    Requests:\n      cpu:  1\n",
    );
    let own = found.get("pod/orchard/press-0").pod().unwrap().spec.resources.clone().unwrap();
    assert_eq!(own.requests["cpu"].to_string(), "6");
}
