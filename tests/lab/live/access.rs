//! Users who may see only a part, and flags that ask for only a part.

use super::{Background, Scan, home_with};
use crate::lab::{Lab, documented_rules, wait_until};

const PODS: &str = "{apiGroups: [''], resources: [pods], verbs: [list, watch]}";
const LOGS: &str = "{apiGroups: [''], resources: [pods/log], verbs: [get]}";
const CRASH_LINE: &str = "can't connect to remote host";

pub fn check(lab: &Lab) {
    a_user_of_one_namespace_gets_it_and_is_told_the_rest(lab);
    a_user_without_logs_is_told_so_once(lab);
    a_user_without_pods_is_not_told_that_all_is_well(lab);
    the_documented_role_is_enough(lab);
    impersonation_takes_on_the_other_users_limits(lab);
    a_selector_narrows_pods_and_their_events(lab);
    a_mistyped_namespace_is_not_a_healthy_one(lab);
    a_user_who_may_not_watch_still_sees_new_pods(lab);
}

fn a_user_of_one_namespace_gets_it_and_is_told_the_rest(lab: &Lab) {
    let user = lab.restricted_user("shopper", Some("shop"), &format!("[{PODS}, {LOGS}]"));
    let scan = Scan::run(&home_with(&user), &[]);
    assert_eq!(scan.coverage.pods, 9, "{scan:#?}");
    assert!(scan.cites(CRASH_LINE), "{scan:#?}");
    assert!(scan.skipped("pods").unwrap().contains("in shop only"));
    for kind in ["nodes", "events", "services"] {
        assert!(scan.skipped(kind).unwrap().contains("forbidden"), "{kind}: {scan:#?}");
    }
}

fn a_user_without_logs_is_told_so_once(lab: &Lab) {
    let user = lab.restricted_user("no-logs", None, &format!("[{PODS}]"));
    let scan = Scan::run(&home_with(&user), &["-n", "shop"]);
    assert!(scan.skipped("logs in namespace/shop").unwrap().contains("pods/log"), "{scan:#?}");
    assert_eq!(scan.skipped("pod/shop/crashes/app"), None);
    assert!(scan.cites("db-login") && !scan.cites(CRASH_LINE), "{scan:#?}");
}

fn a_user_without_pods_is_not_told_that_all_is_well(lab: &Lab) {
    let user = lab.restricted_user("no-pods", None, &format!("[{LOGS}]"));
    let ran = home_with(&user).run(&["scan"]);
    assert_eq!(ran.code, Some(2), "{ran:#?}");
    assert!(ran.stdout.contains("cannot list resource \"pods\""), "{ran:#?}");
}

fn the_documented_role_is_enough(lab: &Lab) {
    let rules = documented_rules(1) + &documented_rules(2);
    let scan = Scan::run(&home_with(&lab.restricted_user("reader", None, &rules)), &[]);
    let is_optional = |source: &str| {
        ["secret/", "node/", "Helm releases"].iter().any(|it| source.starts_with(it))
    };
    let denied = scan.coverage.skipped.iter().filter(|entry| entry.reason.contains("forbidden"));
    let denied: Vec<_> = denied.filter(|entry| !is_optional(&entry.source)).collect();
    assert!(denied.is_empty() && scan.cites(CRASH_LINE), "{denied:#?}");
}

fn impersonation_takes_on_the_other_users_limits(lab: &Lab) {
    let admin = home_with(&lab.kubeconfig());
    let scan = Scan::run(&admin, &["--as", "system:serviceaccount:shop:shopper", "-n", "shop"]);
    assert!(
        scan.coverage.pods == 9 && scan.skipped("nodes").unwrap().contains("shopper"),
        "{scan:#?}"
    );
    let scan = Scan::run(&admin, &["--as", "visitor", "--as-group", "system:masters"]);
    assert!(scan.coverage.pods > 9 && scan.skipped("nodes").is_none(), "{scan:#?}");
}

fn a_selector_narrows_pods_and_their_events(lab: &Lab) {
    let admin = home_with(&lab.kubeconfig());
    lab.kubectl(&["-n", "shop", "label", "pod", "no-secret", "team=orders"]);
    let scan = Scan::run(&admin, &["-l", "team=orders"]);
    assert_eq!(scan.coverage.pods, 1);
    // With CoreDNS's pods left out, its Service must not seem to have none.
    for finding in scan.findings.iter().filter(|finding| finding.severity != "info") {
        assert!(finding.objects.concat().contains("no-secret"), "{finding:#?}");
    }
    assert!(scan.cites("Warning Failed"), "{scan:#?}");

    let ran = admin.run(&["scan", "-l", "team in orders"]);
    assert!(ran.code == Some(2) && ran.stdout.contains("unable to parse requirement"), "{ran:#?}");
}

fn a_mistyped_namespace_is_not_a_healthy_one(lab: &Lab) {
    let ran = home_with(&lab.kubeconfig()).run(&["scan", "-n", "shpo"]);
    assert!(ran.code == Some(2) && ran.stdout.contains("\"shpo\" not found"), "{ran:#?}");
}

fn a_user_who_may_not_watch_still_sees_new_pods(lab: &Lab) {
    lab.create_namespace("listed");
    let rules = format!("[{}, {LOGS}]", PODS.replace(", watch", ""));
    let home = home_with(&lab.restricted_user("lister", Some("listed"), &rules));
    let logs = Background::start(home.command(&["logs", "-f", "--raw"]), home.path(), "logs");
    wait_until("the first list is in", || logs.stderr().contains("in listed only"));
    lab.run_pod("listed", "late", "echo hello; sleep 1d");
    wait_until("the new pod's line comes", || logs.stdout() == "hello\n");
}
