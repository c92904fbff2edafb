//! Text with no word on health is presumed hurt, and what it says later still counts.

use super::*;

#[test]
fn a_later_table_shows_that_a_pod_was_replaced() {
    let scan = |later: &str| {
        let table = |row: &str| {
            format!("$ kubectl get pods -n shop\nNAME  READY  STATUS  RESTARTS  AGE\n{row}\n")
        };
        Scan::of_text(
            &(table("till-5d8f7c6b9d-x2k4q  0/1  CrashLoopBackOff  5  6m") + &table(later)),
        )
    };
    assert!(is_quiet(&scan("till-7c9d4b5f6c-b7n2m  1/1  Running  0  50s")));
    assert!(!is_quiet(&scan("till-7c9d4b5f6c-b7n2m  0/1  CrashLoopBackOff  2  50s")));
    assert!(!is_quiet(&scan("mail-7c9d4b5f6c-b7n2m  1/1  Running  0  50s")));
}

#[test]
fn a_pod_that_was_scheduled_later_has_got_past_the_scheduler() {
    let quiet = |scheduled: &str| {
        is_quiet(&Scan::of_text(&format!(
            "  Warning  FailedScheduling  9m  default-scheduler  0/2 nodes are available: persistentvolumeclaim \"rates\" not found\n  \
             Normal   Scheduled  {scheduled}  default-scheduler  Successfully assigned shop/till-0 to node-a\n"
        )))
    };
    assert_eq!(["2m", "20m"].map(quiet), [true, false]);
}

#[test]
fn the_kubelet_s_line_is_about_the_pod_that_it_names() {
    let quiet = |row: &str| {
        is_quiet(&Scan::of_text(&format!(
            "E0402 11:50:01.000001 7 pod_workers.go:9] \"Error syncing pod, skipping\" err=\"CreateContainerConfigError: secret \"till-keys\" not found\" pod=\"shop/till-0\"\n\
             $ kubectl get pods -n shop\nNAME  READY  STATUS  RESTARTS  AGE\n{row}\n"
        )))
    };
    assert!(quiet("till-0  1/1  Running  0  9m"));
    assert!(!quiet("mail-0  1/1  Running  0  9m"));
}

#[test]
fn of_two_attempts_the_later_fault_comes_first() {
    let faults = [
        "FATAL x509: certificate has expired or is not yet valid",
        "FATAL x509: certificate signed by unknown authority",
    ];
    for [earlier, later] in [faults, [faults[1], faults[0]]] {
        let scan = Scan::of_text(&format!("{} {earlier}\n{} {later}\n", ago(1_200), ago(0)));
        assert!(scan.findings[0].cites(later), "{scan:#?}");
    }
}

#[test]
fn a_controller_s_later_success_counts() {
    let quiet = |age: &str| {
        is_quiet(&Scan::of_text(&format!(
            "LAST SEEN  TYPE     REASON            OBJECT        MESSAGE\n\
             9m         Warning  AllocationFailed  service/till  Failed to allocate IP for \"shop/till\": no available IPs\n\
             {age:<11}Normal   IPAllocated       service/till  Assigned IP [\"192.0.2.7\"]\n"
        )))
    };
    assert_eq!(["2m", "20m"].map(quiet), [true, false]);
}

#[test]
fn where_a_tool_saved_every_log_an_error_that_has_stopped_is_history() {
    let quiet = |programs: &[&str], lines_after| {
        let line = |text: &str| format!("{} stderr F {text}\n", ago(0));
        let text = line("ERROR etcdserver: mvcc: database space exceeded")
            + &line("INFO synced").repeat(lines_after);
        let path = |program| format!("pods/kube-system_{program}-node-a_1/{program}/0.log");
        let paths: Vec<_> = programs.iter().map(path).collect();
        is_quiet(&Scan::of_files(&paths.iter().map(|path| (&**path, &*text)).collect::<Vec<_>>()))
    };
    let all = ["etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler"];
    assert!(quiet(&all, 100));
    assert!(!quiet(&all, 0));
    assert!(!quiet(&all[..1], 100));
}

#[test]
fn a_title_ends_with_the_error_that_no_signature_knows() {
    let title = |line: &str| Scan::of_text(line).findings[0].title.clone();
    assert!(
        title("FATAL the moon is in the wrong phase").ends_with(": the moon is in the wrong phase")
    );
    assert!(
        title(
            "failed to provision volume with StorageClass \"fast\": the moon is in the wrong phase"
        )
        .ends_with("(the moon is in the wrong phase)")
    );
    assert!(!title("FATAL the moon took password=QZ7JQZ7JQZ7J badly").contains("QZ7J"));
}

#[test]
fn a_pod_s_warnings_together_show_that_its_trouble_has_lasted() {
    let quiet = |age: &str| {
        is_quiet(&Scan::of_text(&format!(
            "LAST SEEN  TYPE     REASON              OBJECT      MESSAGE\n\
             9s         Warning  FailedAttachVolume  pod/till-0  Multi-Attach error for volume \"pvc-41\" Volume is already exclusively attached to one node and can't be attached to another\n\
             {age:<11}Warning  FailedMount         pod/till-0  Unable to attach or mount volumes: unmounted volumes=[data]\n"
        )))
    };
    assert_eq!(["12s", "9m"].map(quiet), [true, false]);
}
