//! `klaxon why`.

use super::{incidents::three_tiers, *};

#[test]
fn it_shows_what_an_object_depends_on_and_nothing_else() {
    let home = three_tiers(600).app(out_of_memory("mail", 90)).app(pod("till")).save();
    let why =
        |object: &str| Scan::printed_by(&home.run(&["why", object, "input", "--format", "json"]));
    for object in ["deploy/web", "service/shop/web", &format!("pod/{}", pod_name("web"))] {
        let scan = why(object);
        assert_eq!((scan.code, &*scan.findings[0].key), (Some(1), "oom-killed@deployment/shop/db"));
        assert!(scan.findings.iter().all(|it| !it.key.contains("mail")), "{scan:#?}");
    }
    assert!(why("deploy/db").findings.iter().all(|it| !it.key.contains("web")));
    let well = why("deploy/till");
    assert_eq!((well.code, well.findings.len()), (Some(0), 0));

    let text = home.run(&["why", "deploy/web", "input"]).stdout;
    assert!(text.contains("deployment/web → deployment/api → deployment/db"), "{text}");
}

#[test]
fn an_object_that_is_not_there_does_not_pass_for_a_healthy_one() {
    let home = three_tiers(600).save();
    for (object, cause) in [
        ("deploy/wbe", "found no deploy/wbe"),
        ("web", "KIND/NAME"),
        ("deploy/mall/web", "namespace mall"),
    ] {
        let ran = home.run(&["why", object, "input"]);
        assert!(ran.code == Some(2) && ran.stderr.contains(cause), "{object}: {}", ran.stderr);
    }
}
