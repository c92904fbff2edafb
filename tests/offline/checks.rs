//! Each check across objects, on its fault and on an innocent lookalike. Both are edits to the
//! sound cluster in `checks/cluster.yaml`, whose head explains the cases' format.

mod links;
mod namespace_flag;

use std::{collections::BTreeMap, fs};

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value, json};

use crate::{findings::Scan, redaction};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/offline/checks");
const LISTED: &[&str] = &[
    "Pod",
    "Node",
    "Service",
    "Ingress",
    "IngressClass",
    "NetworkPolicy",
    "PersistentVolumeClaim",
    "PersistentVolume",
    "StorageClass",
    "ConfigMap",
    "Secret",
    "ServiceAccount",
    "Namespace",
];

/// Objects by `Kind/namespace/name`, or edits to them.
type Objects = Map<String, Value>;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    finds: String,
    cites: String,
    fault: Objects,
    lookalike: Objects,
    log: Option<String>,
}

fn read<T: DeserializeOwned>(name: &str) -> T {
    serde_saphyr::from_str(&fs::read_to_string(format!("{FOLDER}/{name}.yaml")).unwrap()).unwrap()
}

fn edit(objects: &mut Objects, edits: &Objects) {
    for (id, edits) in edits {
        let Some(edits) = edits.as_object() else {
            objects.remove(id).unwrap();
            continue;
        };
        let model = edits.get("like").map(|other| match other.as_str() {
            Some(other) => objects[other].clone(),
            None => {
                let mut made = Objects::new();
                edit(&mut made, &Objects::from_iter([(id.clone(), other.clone())]));
                made[id].take()
            }
        });
        let object = objects.entry(id).or_insert(model.unwrap_or(json!({})));
        for (path, value) in edits.iter().filter(|(path, _)| *path != "like") {
            let field =
                path.split('.').fold(&mut *object, |it, step| match step.parse::<usize>() {
                    Ok(index) => &mut it[index],
                    Err(_) => &mut it[step],
                });
            *field = value.clone();
        }
    }
}

fn scan(objects: &Objects, log: Option<&str>) -> Scan {
    Scan::of_text(&transcript(objects, log))
}

/// The objects as a terminal showed them, so that the lists are known to be whole.
fn transcript(objects: &Objects, log: Option<&str>) -> String {
    let mut kinds: BTreeMap<_, _> = LISTED.iter().map(|&kind| (kind, Vec::new())).collect();
    for (id, object) in objects {
        let [kind, namespace, name] = id.split('/').collect::<Vec<_>>()[..] else { panic!("{id}") };
        let mut object = object.clone();
        object["kind"] = kind.into();
        object["apiVersion"] =
            kubeklaxon::for_tests::Kind::parse(kind).unwrap().api_version().unwrap().into();
        object["metadata"]["namespace"] = namespace.into();
        object["metadata"]["name"] = name.into();
        object["metadata"]["uid"] = id.as_str().into();
        kinds.entry(kind).or_default().push(object);
    }
    let mut text = String::new();
    for (kind, items) in kinds {
        let list = json!({ "apiVersion": "v1", "items": items, "kind": "List" });
        text += &format!("$ kubectl get {} -A -o json\n{list:#}\n", kind.to_lowercase());
    }
    if let Some(line) = log {
        text += "$ kubectl -n shop logs client\n";
        text += &format!("2026-04-02T11:59:58Z {line}\n").repeat(4);
    }
    text
}

fn cluster() -> Objects {
    let mut objects = Objects::new();
    edit(&mut objects, &read("cluster"));
    objects
}

/// The sound cluster after these edits, written as YAML.
fn cluster_with(edits: &str) -> Objects {
    let mut objects = cluster();
    edit(&mut objects, &serde_saphyr::from_str(edits).unwrap());
    objects
}

fn summary(scan: &Scan) -> Vec<String> {
    scan.findings.iter().map(|it| format!("{} {} {}", it.severity, it.role, it.key)).collect()
}

fn run(file: &str) {
    let mut mistakes = Vec::new();
    for Case { finds, cites, fault, lookalike, log } in read::<Vec<Case>>(file) {
        let mut objects = cluster();
        edit(&mut objects, &fault);
        let faulty = scan(&objects, log.as_deref());
        // A pod that is down comes before a warning that it leads to.
        let is_bare = |it: &String| it.contains(" workload-down@") && finds.starts_with("warning");
        let first = summary(&faulty).iter().take_while(|it| is_bare(it)).count();
        let is_first = summary(&faulty).get(first) == Some(&finds);
        if !is_first || !faulty.findings[first].cites(&cites) || faulty.causes().len() > 1 {
            let evidence = faulty.findings.first().map(|it| &it.evidence);
            mistakes.push(format!("not {finds}: {:?} {evidence:?}", summary(&faulty)));
        }
        // A recording leaves out every value that `used_values` doesn't list for some check.
        let replayed = summary(&redaction::replayed(&transcript(&objects, log.as_deref())));
        if replayed != summary(&faulty) {
            mistakes.push(format!("a recording of {finds}: {replayed:?}"));
        }
        edit(&mut objects, &lookalike);
        let innocent = summary(&scan(&objects, log.as_deref()));
        if innocent.iter().any(|it| it.split('@').next() == finds.split('@').next()) {
            mistakes.push(format!("the lookalike of {finds}: {innocent:?}"));
        }
    }
    assert!(mistakes.is_empty(), "{}", mistakes.join("\n"));
}

#[test]
fn a_sound_cluster_full_of_oddities_has_nothing_above_advice() {
    let scan = scan(&cluster(), None);
    assert!(scan.findings.iter().all(|it| it.severity == "info"), "{:?}", summary(&scan));
    assert_eq!(scan.code, Some(0));
}

#[test]
fn traffic() {
    run("traffic");
}

#[test]
fn workloads() {
    run("workloads");
}

#[test]
fn placement() {
    run("placement");
}

#[test]
fn storage() {
    run("storage");
}

#[test]
fn infrastructure() {
    run("infrastructure");
}

#[test]
fn controllers() {
    run("controllers");
}

#[test]
fn extensions() {
    run("extensions");
}

#[test]
fn thousands_of_pods_left_to_one_scheduler_are_one_finding() {
    let mut objects = cluster();
    let pod = json!({ "spec": { "schedulerName": "nobody", "containers": [{ "name": "app" }] }, "status": { "phase": "Pending" } });
    objects.extend((0..2000).map(|number| (format!("Pod/shop/idle-{number}"), pod.clone())));
    let scan = scan(&objects, None);
    assert_eq!(scan.alarms().count(), 1);
    assert!(scan.get("scheduler-not-found").cites("2000 pods"));
}

#[test]
fn a_service_is_not_blamed_for_pods_that_were_never_shown() {
    let table = "\
NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE   SELECTOR
till   ClusterIP   10.96.4.4    <none>        80/TCP    9d    app=till
";
    assert_eq!(summary(&Scan::of_text(table)), [""; 0]);
}

#[test]
fn a_described_policy_is_compared_with_described_pods() {
    let text = |rule: &str| {
        format!(
            "\
$ kubectl -n shop describe networkpolicy seal
Name:         seal
Namespace:    shop
Labels:       <none>
Spec:
  PodSelector:     app=till
  Allowing ingress traffic:
    {rule}
  Not affecting egress traffic
  Policy Types: Ingress
$ kubectl -n shop get pods --show-labels
NAME   READY   STATUS    RESTARTS   AGE   LABELS
till   1/1     Running   0          9d    app=till
$ kubectl -n shop get services -o wide
NAME   TYPE        CLUSTER-IP   EXTERNAL-IP   PORT(S)   AGE   SELECTOR
till   ClusterIP   10.96.4.4    <none>        80/TCP    9d    app=till
"
        )
    };
    let sealed =
        Scan::of_text(&text("<none> (Selected pods are isolated for ingress connectivity)"));
    assert!(sealed.get("network-policy-denies-all").cites("PodSelector: app=till"));
    assert_eq!(summary(&Scan::of_text(&text("To Port: 80/TCP"))), [""; 0]);
}

#[test]
fn a_described_policys_rules_are_read_one_by_one() {
    let scan = |second_rule: &str| {
        Scan::of_text(&format!(
            "\
$ kubectl -n shop describe networkpolicy out
Name:         out
Namespace:    shop
Labels:       <none>
Spec:
  PodSelector:     app in (till,web)
  Not affecting ingress traffic
  Allowing egress traffic:
    To Port Range: 8000-8999/TCP
    To:
      NamespaceSelector: team=pay
      PodSelector: app=bank
    To:
      IPBlock:
        CIDR: 192.0.2.0/24
        Except: 
    ----------
    {second_rule}
    To: <any> (traffic not restricted by destination)
  Policy Types: Egress
$ kubectl -n shop describe pod till
Name:         till
Namespace:    shop
Labels:       app=till
Status:       Running
Containers:
  till:
    Image:          registry.example/till:4
    State:          Running
    Ready:          False
    Restart Count:  0
$ kubectl -n shop logs till
dial tcp: lookup bank on 10.96.0.10:53: read udp 10.244.0.7:40112->10.96.0.10:53: i/o timeout
"
        ))
    };
    assert!(scan("To Port: 53/TCP").get("network-policy-blocks-dns").cites(
        "pods app=bank in namespaces team=pay or a block of addresses on 8000-8999/TCP; \
         anyone on 53/TCP"
    ));
    for open in ["To Port: 53/UDP", "To Port: <any> (traffic allowed to all ports)"] {
        assert!(!summary(&scan(open)).concat().contains("network-policy"), "{open}");
    }
}

#[test]
fn tables_show_an_autoscaler_at_its_maximum_and_a_failed_release() {
    let scan = Scan::of_text(
        "\
$ kubectl -n shop get hpa
NAME    REFERENCE          TARGETS                         MINPODS   MAXPODS   REPLICAS   AGE
web     Deployment/web     cpu: 20%/60%, memory: 97%/70%   2         6         6          9d
fixed   Deployment/fixed   cpu: 140%/60%                   3         3         3          9d
calm    Deployment/calm    cpu: <unknown>/60%              1         2         2          9d
$ kubectl -n shop get secrets --show-labels
NAME                         TYPE                 DATA   AGE   LABELS
sh.helm.release.v1.till.v4   helm.sh/release.v1   1      9m    name=till,owner=helm,status=failed,version=4
",
    );
    assert_eq!(
        summary(&scan),
        [
            "error symptom helm-release-failed@secret/shop/sh.helm.release.v1.till.v4",
            "warning cause hpa-at-maximum@horizontalpodautoscaler/shop/web",
        ]
    );
    assert!(scan.cites("memory: 97%/70%"));
}
