//! What the keys do.

use super::*;

#[tokio::test]
async fn selecting_a_finding_a_pod_or_an_event_moves_the_other_panes() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("j").await.sees("2 Logs  receipts-0").await;
    assert_eq!(bench.line(), "the ribbon is low");
    assert_eq!(bench.console.panes.pods.selected().unwrap().name, "receipts-0");
    bench.press("1 g").await.sees("Stalled ×4").await.lacks("Greeted");
    assert!(bench.console.panes.findings.selected().unwrap().title.ends_with(CAUSE));
    bench.press("3 a G").await.sees("2 Logs  web-0").await;
}

#[tokio::test]
async fn after_a_key_the_selection_stays_when_the_ranking_changes() {
    let mut bench = Bench::open((120, 30)).await;
    let turn = |view: &mut View| view.findings = view.findings.iter().rev().cloned().collect();
    bench.change_view(turn);
    bench.sees("2 Logs  receipts-0").await.press("4").await.change_view(turn);
    bench.settle().await;
    bench.shows_in_order(&["2 Logs  receipts-0", CAUSE, LESSER_CAUSE]);
    assert!(bench.console.panes.findings.selected().unwrap().title.ends_with(LESSER_CAUSE));
}

#[tokio::test]
async fn enter_explains_with_evidence_checks_and_links() {
    let mut bench = Bench::open((120, 50)).await;
    bench.press("enter").await.shows_in_order(&[
        CAUSE,
        "waits for an operator",
        "Evidence",
        "pod/shop/checkout-0/app",
        "kubectl -n shop logs checkout-0",
        "Call the operator",
        "It explains",
        SYMPTOM,
    ]);
    bench.press("esc z j enter").await.shows_in_order(&[SYMPTOM, "It is a symptom of", CAUSE]);
}

#[tokio::test]
async fn an_acknowledged_or_chronic_finding_folds_and_can_be_reached() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("j a").await.sees("▸ 1 acknowledged").await.lacks(LESSER_CAUSE);
    bench
        .press("G enter")
        .await
        .sees(LESSER_CAUSE)
        .await
        .press("j a")
        .await
        .lacks("1 acknowledged");
    bench.change_view(|view| {
        let mut findings = view.findings.to_vec();
        findings.iter_mut().for_each(|it| it.chronic = it.title.ends_with(LESSER_CAUSE));
        view.findings = findings.into();
    });
    bench.sees("1 chronic").await;
}

#[tokio::test]
async fn pods_filter_sort_group_and_describe() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("1 f").await.shows_in_order(&[
        "checkout-0",
        "0/1",
        "CrashLoopBackOff",
        "1 (10s ago)",
        "5m40s",
        "node-a",
        "web-1",
    ]);
    bench.press("o O").await.shows_in_order(&["web-1", "web-0", "receipts-0", "checkout-0"]);
    bench.press("v").await.shows_in_order(&[
        "statefulset/web",
        "2 pods",
        "web-1",
        "statefulset/checkout",
        "1/1 broken",
    ]);
    bench.press("v").await.shows_in_order(&[
        "node/node-b Ready,PIDPressure",
        "web-1",
        "node/node-a Ready",
    ]);
    bench.press("v /app=web enter").await.sees("2 of 4").await.lacks("checkout-0");
    bench.press("esc G d").await.sees("Terminated: Error, exit code 1").await;
    bench.press("esc y").await.sees("name: checkout-0").await;
}

#[tokio::test]
async fn one_cursor_rewinds_logs_events_and_findings() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("@08:02:30 enter").await.sees("REWOUND 08:02:30").await.sees(LESSER_CAUSE).await;
    bench.lacks(CAUSE).lacks("Stalled ×4");
    assert_eq!(bench.line(), "order 150 placed");
    bench.press("[").await.sees("REWOUND 08:02:25").await;
    bench.press("{").await.sees("REWOUND 08:02:00").await;
    bench.press("}").await.sees(CAUSE).await;
    bench.press("{ > > > > space").await.sees("REPLAY").await.sees("Stalled ×4").await;
}

#[tokio::test]
async fn the_palette_and_the_catalogue_are_searched_by_typing() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("ctrl-p wrap enter").await.sees(" wrap ╮").await;
    bench
        .press("S sample-ribbon enter")
        .await
        .sees("It matches")
        .await
        .sees("the ribbon is low, and waits")
        .await;
    bench.press("esc esc :nonsense enter").await.sees("`nonsense` is not a command").await;
    bench.press(":theme space nord enter").await;
    assert_eq!(bench.console.host.look.name, "nord");
}

#[tokio::test]
async fn panes_grow_shrink_and_zoom() {
    let mut bench = Bench::open((120, 30)).await;
    let (usual, _) = bench.press("1").await.position("2 Logs");
    assert!(bench.press("+").await.position("2 Logs").0 > usual);
    assert!(bench.press("- -").await.position("2 Logs").0 < usual);
    bench.press("f").await.sees("1 Pods").await.lacks("2 Logs").lacks("4 Findings");
    bench.press("esc").await.sees("2 Logs").await;
    bench.press("4 f").await.shows_in_order(&[LESSER_CAUSE, CAUSE, "waits for an operator"]);
}

#[tokio::test]
async fn a_click_sorts_by_a_column_and_chooses_from_a_list() {
    let mut bench = Bench::open((120, 30)).await;
    bench.click("NAME").await.sees("↓name").await;
    bench.click("NAME").await.shows_in_order(&["↑name", "web-1", "web-0", "receipts-0"]);
    bench.click("RST").await.sees("↓restarts").await;
    bench.press(":theme enter").await.click("gruvbox").await;
    assert_eq!(bench.console.host.look.name, "gruvbox");
}

#[tokio::test]
async fn events_sort_and_the_commands_of_k9s_lead_to_the_lists() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press(":ev enter f").await.shows_in_order(&["3 Events  all", "Stalled", "Greeted"]);
    bench.press("o o o").await.shows_in_order(&["↓reason", "Greeted", "Stalled"]);
    bench.press("O").await.shows_in_order(&["↑reason", "Stalled", "Greeted"]);
    bench.press(":no enter").await.sees("node/node-b Ready").await;
    bench.press(":deploy enter").await.sees("statefulset/web").await;
    bench.press(":po enter").await.lacks("statefulset/web");
}
