//! Layouts that are one text: `minikube logs`, a k9s screen, and a transcript of any size.

use super::*;

const MINIKUBE: &str = sample!("minikube.txt");

fn streams(found: &Found) -> Vec<String> {
    let lines =
        |block: &LogBlock| block.lines().map(|line| line.text).collect::<Vec<_>>().join("|");
    let describe = |block: &LogBlock| match &block.stream.origin {
        Origin::Container { run, .. } => {
            Some(format!("{} {run:?}: {}", block.stream, lines(block)))
        }
        Origin::Node { node, unit } => Some(format!("{}/{}", node.as_ref()?, unit.as_ref()?)),
        _ => None,
    };
    found.blocks.iter().filter_map(describe).collect()
}

#[test]
fn each_section_of_minikube_logs_goes_to_its_container_or_unit() {
    let bulleted = |is_bulleted: fn(&str, &str) -> bool| -> String {
        let pairs = MINIKUBE.lines().zip([""].into_iter().chain(MINIKUBE.lines()));
        pairs
            .map(|(line, above)| {
                format!("{}{line}\n", if is_bulleted(line, above) { "* " } else { "" })
            })
            .collect()
    };
    for text in [
        MINIKUBE.to_owned(),
        bulleted(|_, _| true),
        bulleted(|line, above| line.starts_with("==>") || above.starts_with("==>")),
        format!("Here are the logs:\n```\n{MINIKUBE}```\nThanks\n").replace('\n', "\r\n"),
    ] {
        let found = found(&text);
        assert_eq!(
            streams(&found),
            [
                "pod/kube-system/coredns-5d78c9869d-x7k2p/coredns Numbered(1): kubectl get pods|first run",
                "pod/kube-system/coredns-5d78c9869d-x7k2p/coredns Numbered(2): second run",
                "barn/containerd",
                "barn/kernel",
                "barn/kubelet"
            ]
        );
        assert_eq!(found.objects.len(), 4, "{:?}", found.ids());
        assert_eq!(found.row("pod/kube-system/coredns-5d78c9869d-x7k2p"), "1/1 Running 2");
        assert_eq!(found.row("pod/orchard/press-0"), "0/1 NotReady 3");
        assert_eq!(found.row("pod/orchard/cellar-0"), "0/1 Pending 0");
        assert_eq!(found.events[0].about_text, "node/barn");
        assert_eq!(found.facts, [Fact::KubeletVersion("v1.31.0".into())]);
        let all = found.texts().concat();
        assert!(!all.contains("refused") && !all.contains("podman") && !all.contains("get nodes"));
        assert!(found.skipped[0].contains("Last Start"));
    }
}

#[test]
fn minikube_logs_name_their_pods_as_well_as_they_can() {
    let docker = "==> container status <==\nCONTAINER ID IMAGE COMMAND CREATED STATUS PORTS NAMES\naaaaaaaaaaaa 0123 \"etcd --a\" 2 minutes ago Exited (1) 5 seconds ago k8s_etcd_etcd-barn_kube-system_1f_4\n==> etcd [aaaaaaaaaaaa] <==\nlocked\n";
    assert_eq!(streams(&found(docker)), ["pod/kube-system/etcd-barn/etcd Numbered(4): locked"]);
    assert_eq!(
        streams(&found("==> kube-proxy <==\nlocked\n")),
        ["pod/kube-system/kube-proxy/kube-proxy Current: locked"]
    );
    // `tail` prints the same headings.
    assert_eq!(found("==> a.log <==\nlocked\n").texts_of("in").len(), 2);
}

#[test]
fn minikubes_lines_get_the_year_of_its_last_start() {
    let found = found(
        "==> Last Start <==\nLog file created at: 2019/03/04 10:00:00\n==> kube-proxy <==\nE0304 10:02:30.000000 1 main.go:9] locked\n",
    );
    let times: Vec<_> = found.lines().iter().filter_map(|line| line.time).collect();
    assert_eq!(times, ["2019-03-04T10:02:30Z".parse::<Time>().unwrap()]);
}

#[test]
fn the_last_words_of_a_failed_start_are_kept() {
    let found = found(
        "==> Last Start <==\nprobing\nW0109 09:00:01.000000 7 out.go:1] X Exiting due to GUEST_START: no room\nstderr: full\n",
    );
    assert_eq!(found.texts().len(), 3);
    assert_eq!(found.texts()[2], "stderr: full");
}

/// As k9s draws a view, with lines cut at the frame.
fn screen(title: &str, width: usize, lines: &[&str]) -> String {
    let inside =
        |line: &&str| format!("│ {:width$} │\n", line.chars().take(width).collect::<String>());
    let top = " Context: orchard    <l> Logs\n K9s Rev: v0.50.0    <d> Describe\n MEM:     n/a\n";
    let body: String = lines.iter().chain(&[""]).map(inside).collect();
    format!("{top}┌──── {title} ────┐\n{body}└────────┘\n  <pod>\n")
}

const PODS: &[&str] = &[
    "NAME↑     PF READY STATUS             RESTARTS CPU IP          NODE      AGE",
    "cellar-0  ●  0/1   Pending                   0 n/a n/a         n/a       4m2s",
    "press-0   Ⓕ  1/2Δ  CrashLoopBackOffΔ       12↑   3 192.0.2.14  barn-two  2d",
];

#[test]
fn a_k9s_table_gives_its_pods_however_it_was_copied() {
    let whole = screen("pods(orchard)[2]", 80, PODS);
    let old = [
        "NAME↑     PF READY RESTARTS STATUS            AGE",
        "press-0   ●  1/2         12 CrashLoopBackOff  2d",
    ];
    let framed: Vec<_> = whole.lines().filter(|line| line.starts_with('│')).collect();
    for (text, id) in [
        (whole.clone(), "pod/orchard/press-0"),
        (flattened(&whole), "pod/orchard/press-0"),
        (screen("Pods(orchard)[1]", 60, &old).replace('│', "║"), "pod/orchard/press-0"),
        (screen("pods(orchard/press)[2] </app=press>", 67, PODS), "pod/orchard/press-0"),
        (framed.join("\n").replacen("│ ", "", 1), "pod/press-0"),
        (framed[1..].join("\n"), "pod/press-0"),
        (PODS.join("\n"), "pod/press-0"),
    ] {
        let found = found(&text);
        assert_eq!(found.row(id), "1/2 CrashLoopBackOff 12", "{text}");
        assert!(found.listed.is_empty() && found.skipped.is_empty(), "{text}");
        assert!(!found.texts().concat().contains("K9s Rev"));
    }
    let node = |width| {
        let found = found(screen("pods(orchard)[2]", width, PODS));
        found.get("pod/orchard/press-0").pod().unwrap().spec.node_name.clone()
    };
    assert_eq!([node(80), node(67)], ["barn-two", ""]);
    let narrow = found(screen("pods(orchard)[2]", 28, PODS));
    assert_eq!(narrow.ids(), ["pod/orchard/cellar-0"]);
    assert!(narrow.skipped[0].contains("1 row, from line 7"), "{:?}", narrow.skipped);
}

#[test]
fn other_k9s_views_give_their_objects_and_events() {
    let found = found([
        screen("daemonsets(all)[1]", 70, &["NAMESPACE↑  NAME   DESIRED  CURRENT  READY  UP-TO-DATE  AVAILABLE AGE", "orchard     fence        3        3      2           3          2 4d"]),
        screen("services(orchard)[1]", 70, &["NAME↑  TYPE      CLUSTER-IP  EXTERNAL-IP  PORTS                   AGE", "gate   NodePort  192.0.2.1                web:80►30080 53►0╱UDP   4d"]),
        screen("nodes(all)[1]", 60, &["NAME↑  STATUS    ROLE    TAINTS  VERSION   PODS AGE", "barn   NotReady  <none>  1       v1.31.0      9 4d"]),
        screen("widgets(orchard)[1]", 60, &["NAME↑  READY  STATUS   RESTARTS AGE", "tls    0/1    Failed          0 4d"]),
        screen("events(all)[1]", 110, &[
            "NAMESPACE  LAST SEEN↓  TYPE     REASON  OBJECT       SOURCE         MESSAGE        FIRST SEEN  COUNT",
            "orchard    5s          Warning  Failed  pod/press-0  kubelet, barn  out of apples  9m          7",
        ]),
    ].concat());
    assert_eq!(found.ids(), ["daemonset/orchard/fence", "node/barn", "service/orchard/gate"]);
    assert_eq!(found.get("daemonset/orchard/fence").workload().unwrap().status.ready_replicas, 2);
    let ports = &found.get("service/orchard/gate").service().unwrap().spec.ports;
    assert_eq!((ports[0].node_port, &*ports[1].protocol), (30080, "UDP"));
    let event = &found.events[0];
    assert_eq!((event.text(), event.count), ("Warning Failed: out of apples".into(), 7));
    assert_eq!(event.about, Some(ObjectRef::pod("orchard", "press-0")));
}

#[test]
fn screens_of_the_real_k9s_are_read() {
    let found = found(sample!("lab-k9s.txt"));
    let count = |kind| found.objects.values().filter(|it| it.id.kind == kind).count();
    let kinds = [
        Kind::Pod,
        Kind::Service,
        Kind::Endpoints,
        Kind::Deployment,
        Kind::ReplicaSet,
        Kind::Node,
        Kind::Namespace,
    ];
    assert_eq!((kinds.map(count), &found.skipped), ([11, 2, 2, 1, 1, 1, 5], &vec![]));
    assert_eq!(found.row("pod/shop/crashes"), "0/1 CrashLoopBackOff 2");
    assert!(found.events.iter().any(|it| it.warning && it.about_text == "pod/too-big"));
    let log = found.texts_of("pod/kube-system/coredns-6d85c4f97b-cmtrt/coredns");
    let wrapped = "Running configuration MD5 = 06d4f2e0d467cbbbba4288250ea8231a";
    assert_eq!(log.iter().filter(|line| line.ends_with(wrapped)).count(), 2);
    assert!(!found.texts().concat().contains("stream closed"));
}

#[test]
fn events_whose_messages_are_off_the_screen_are_listed() {
    let lines = ["LAST SEEN↓  TYPE     REASON  OBJECT", "5s          Warning  Failed  pod/press-0"];
    let found = found(screen("events(orchard)[1]", 50, &lines));
    assert_eq!(found.events.len(), 1);
    assert_eq!(found.skipped, ["the k9s screen cuts off the messages of its events"]);
}

#[test]
fn the_k9s_log_view_gives_each_line_to_its_container() {
    let logs = |title, lines: &[&str]| streams(&found(screen(title, 30, lines)));
    assert_eq!(
        logs(
            "Previous Logs(orchard/press-0:mill)[tail]",
            &[
                " Autoscroll:On   Wrap:On",
                "the wheel has stopped and nobo",
                "dy knows why",
                "stream closed: EOF for a (b)"
            ]
        ),
        ["pod/orchard/press-0/mill Previous: the wheel has stopped and nobody knows why"]
    );
    assert_eq!(
        logs("Logs(orchard/press)[1m]", &["press-0 mill one", "press-1 sieve two"]),
        ["pod/orchard/press-0/mill Current: one", "pod/orchard/press-1/sieve Current: two"]
    );
    let dated = found(screen(
        "Logs(orchard/press-0)[tail]",
        60,
        &["2026-01-09T09:00:00.000000001Z mill one"],
    ));
    assert_eq!(dated.texts_of("pod/orchard/press-0/mill"), ["one"]);
}

#[test]
fn a_transcript_too_long_to_hold_keeps_its_tables_lists_and_logs() {
    let line =
        format!("2026-01-09T09:00:00Z ran kubectl apply {}\n", "and all is well ".repeat(60));
    let log = |bytes: usize| line.repeat(bytes / line.len());
    let item = |index| {
        format!(
            "- apiVersion: v1\n  kind: Service\n  metadata:\n    name: s{index}\n    namespace: orchard\n    annotations:\n      note: {}\n",
            "x".repeat(900)
        )
    };
    let text = [
        log(9 << 20),
        "$ kubectl get pods -n orchard\nNAME      READY   STATUS    RESTARTS   AGE\n".into(),
        (0..9000)
            .map(|index| format!("p-{index:<5}   1/1     Running   0          5m\n"))
            .collect(),
        "$ kubectl logs -n orchard p-1 -c mill\n".into(),
        log(1 << 20),
        "$ kubectl get svc -n orchard -o yaml\napiVersion: v1\nitems:\n".into(),
        (0..700).map(item).collect(),
        "kind: List\n$ cat notes\n".into(),
        log(1 << 20),
    ];
    let found = found(text.concat());
    assert_eq!((found.objects.len(), &found.skipped), (9700, &vec![]));
    assert_eq!(
        found.listed.iter().map(|it| it.kind).collect::<Vec<_>>(),
        [Kind::Pod, Kind::Service]
    );
    let count = |stream: &str| -> usize {
        let blocks = found.blocks.iter().filter(|block| block.stream.to_string() == stream);
        blocks.map(|block| block.line_count as usize).sum()
    };
    let lines = |index: usize| text[index].lines().count();
    assert_eq!(count("pod/orchard/p-1/mill"), lines(4));
    assert_eq!(count("in"), lines(0) + lines(2) + lines(8) + 5);
    assert!(found.blocks.iter().all(|block| block.bytes.len() < 2 * LogBlock::TARGET_BYTES));
}
