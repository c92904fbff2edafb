//! A change of a workload that looks well, and that no error names.

use serde_json::{Value, json};

use super::estate::{Pods::*, *};

fn causes(estate: Estate) -> Vec<String> {
    let scan = estate.scan();
    scan.alarms().filter(|it| it.explained_by.is_empty()).map(|it| it.key.clone()).collect()
}

fn request(status: u16, client: &str) -> String {
    json!({ "msg": "request", "client": client, "status": status, "duration_ms": 20 }).to_string()
}

/// `tax` has failed for 100 seconds. `rates` was released `age` seconds ago, and answers `offset`
/// tenths of a second from each of those requests.
fn released(tax: &Value, age: i64, offset: i64) -> Estate {
    let [old, new] = ["rates:1", "rates:2"].map(|it| template("rates", json!({ "image": it })));
    let status = |at| if at < 1_000 { 500 } else { 200 };
    Estate::new()
        .deployment("tax", &[(tax, INSTALLED, Ready)])
        .deployment("rates", &[(&old, INSTALLED, Gone), (&new, age, Ready)])
        .and(service("rates"))
        .log("tax-r1-a", 400, |at| (at % 7 == 0).then(|| request(status(at), "")))
        .log("rates-r2-a", age, |at| (at % 7 == offset).then(|| request(200, "")))
}

const RATES: &str = "bad-rollout@deployment/shop/rates";
const TAX: &str = "requests-failing@deployment/shop/tax";

#[test]
fn a_release_that_breaks_only_its_caller() {
    let calling =
        template("tax", json!({ "env": [{ "name": "RATES", "value": "http://rates:8080" }] }));
    assert_eq!(causes(released(&calling, 108, 3)), [RATES]);
    assert_eq!(causes(released(&calling, 380, 3)), [TAX]);
}

#[test]
fn a_call_that_no_setting_names_shows_in_the_times_of_the_requests() {
    let plain = template("tax", json!({}));
    assert_eq!(causes(released(&plain, 108, 0)), [RATES]);
    assert_eq!(causes(released(&plain, 108, 3)), [TAX]);
}

#[test]
fn a_caller_s_edit_is_blamed_for_refusals_and_not_for_failures() {
    let estate = |status, client: &'static str| {
        let routes = patched(config_map("routes", json!({ "prefix": "/" })), "prefix", 110);
        let line = |at| request(if at < 1_000 { status } else { 200 }, client);
        Estate::new()
            .and(routes)
            .deployment("edge", &[(&mounting("edge", "routes"), INSTALLED, Ready)])
            .change("edge-r1-a", "Pod", |it| with(it, json!({ "status": { "podIP": "10.8.0.4" } })))
            .deployment("tax", &[(&template("tax", json!({})), INSTALLED, Ready)])
            .log("tax-r1-a", 400, |at| (at % 7 == 0).then(|| line(at)))
    };
    assert_eq!(causes(estate(404, "10.8.0.4")), ["config-changed@configmap/shop/routes"]);
    assert_eq!(causes(estate(404, "10.8.0.9")), [TAX]);
    assert_eq!(causes(estate(500, "10.8.0.4")), [TAX]);
}
