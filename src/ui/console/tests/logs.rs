//! Moving through the logs, and searching them.

use super::*;
use crate::{
    model::{SkipCause, Skipped, UnreadLogs},
    ui::logs::{Highlight, LogScope},
};

#[tokio::test]
async fn every_line_of_every_run_can_be_scrolled_to() {
    let mut bench = Bench::open((80, 24)).await;
    bench.press("2 g").await;
    for second in 0..280 {
        assert_eq!(bench.line(), format!("order {second} placed"));
        bench.press("j").await;
    }
    bench.press("j").await.shows_in_order(&["stopping for the night", "restart 1", "order 300"]);
}

#[tokio::test]
async fn search_keeps_the_context_and_a_filter_does_not() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("2 /r.1?7.p enter").await.shows_in_order(&[
        "order 16 placed",
        "order 17 placed",
        "order 18 placed",
    ]);
    assert_eq!(bench.press("N").await.line(), "order 7 placed");
    assert_eq!(bench.press("N").await.line(), "order 17 placed");
    assert_eq!(bench.press("esc n").await.line(), "the till is shut");
    bench.press("&!order enter").await.lacks("placed").shows_in_order(&[
        "stopping for",
        "slow shelf",
        "till is shut",
    ]);
    bench.press("/zq enter").await;
    assert_eq!(bench.line(), "the till is shut");
}

#[tokio::test]
async fn logs_are_tidied_merged_and_chosen() {
    let mut bench = Bench::open((120, 30)).await;
    bench
        .press("2")
        .await
        .sees("WRN slow shelf aisle=7")
        .await
        .press("r")
        .await
        .sees(r#"{"level":"warn""#)
        .await;
    bench.sees("08:05:25").await.press("t").await.lacks("08:05:25");
    bench.press("1 G m").await.shows_in_order(&[
        "statefulset/web",
        "订单",
        "door open",
        "ship it",
        "door shut",
    ]);
    bench
        .press(":logs space receipts|web-1 enter")
        .await
        .shows_in_order(&["door open", "printer ready"]);
    bench
        .press("v checkout-0")
        .await
        .sees("281 lines")
        .await
        .press("enter")
        .await
        .sees("stopping for the night")
        .await;
}

#[tokio::test]
async fn a_search_that_fails_or_is_cancelled_goes_back_to_where_it_began() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("2 g j /night").await;
    assert_eq!(bench.line(), "stopping for the night");
    bench.press("z enter").await.sees("No line here has `nightz`.").await;
    assert_eq!(bench.line(), "order 1 placed");
    assert_eq!(bench.press("/night esc").await.line(), "order 1 placed");
    assert_eq!(bench.press("/night enter esc").await.line(), "stopping for the night");
    bench.press("? /Marksz enter").await.sees("Wrap long lines").await;
}

#[tokio::test]
async fn keys_during_a_jump_are_answered_at_once_or_act_where_it_lands() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("2").await;
    // Without an update no jump lands, as if it took long.
    let take = |bench: &mut Bench, keys| {
        for key in keys_of(keys) {
            bench.console.take_input(Event::Key(key.into()), Instant::now());
        }
    };
    take(&mut bench, "g j j j k w");
    assert!(bench.console.panes.logs.is_jumping() && bench.screen().contains(" wrap ╮"));
    bench.settle().await;
    assert_eq!(bench.line(), "order 2 placed");

    bench
        .type_ahead("/7.p enter n n N j enter")
        .sees("Log line")
        .await
        .sees("▌ order 18 placed")
        .await;
    bench.press("esc esc").await.type_ahead("G k c").settle().await;
    let errands = bench.console.take_errands();
    assert!(matches!(&errands[..], [Errand::Copy(text)] if text == "the till is shut"));
}

#[tokio::test]
async fn an_empty_log_says_why_it_was_not_read() {
    let mut bench = Bench::open((120, 30)).await;
    let pod = ObjectRef::new(Kind::Pod, "shop", "web-1");
    bench.console.show_logs(Some(LogScope::Container(pod.clone(), "proxy".into())));
    for (unread, concerns) in [
        (UnreadLogs::Container { pod: pod.clone(), container: "proxy".into() }, true),
        (UnreadLogs::Container { pod, container: "app".into() }, false),
        (UnreadLogs::OnNode("node-b".into()), true),
        (UnreadLogs::OnNode("node-a".into()), false),
        (UnreadLogs::InNamespace("shop".into()), true),
    ] {
        let skipped = Skipped::new(unread.to_string(), SkipCause::Denied, "it is locked");
        bench.change_view(|view| view.coverage.skipped = vec![skipped]);
        bench.sees(if concerns { "▲ Not read: it is locked" } else { "○ No lines." }).await;
    }
}

#[tokio::test]
async fn escape_drops_a_key_that_waits_for_its_line() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press("2").await.console.perform(Action::Top);
    bench.type_ahead("c esc").settle().await;
    assert!(bench.console.take_errands().is_empty());
}

#[tokio::test]
async fn of_several_matches_in_a_line_the_selected_findings_is_highlighted() {
    let bench = Bench::open((120, 30)).await;
    let (text, catalogue) =
        ("the ledger is sealed, the ribbon is low", bench.console.session().catalogue());
    let label =
        |favoured| Highlight::find(text, &Default::default(), catalogue, favoured).unwrap().label;
    assert_eq!([label(None), label(Some("sample-ribbon"))], ["SEALED", "RIBBON"]);
}

#[tokio::test]
async fn the_logs_of_a_pod_that_is_deleted_give_way_to_its_workloads_unless_they_are_being_read() {
    for (keys, moves) in [("1 G", true), ("1 G 2", false)] {
        let mut bench = Bench::open((120, 30)).await;
        bench.press(keys).await;
        let id = bench.console.panes.logs.scope().pod().unwrap().clone();
        let gone = crate::model::Observation::Gone { id, at: None };
        // With the pods pane in focus, the logs would follow its selection.
        bench.console.focus = if moves { crate::ui::Pane::Findings } else { bench.console.focus };
        bench.change_view(|view| view.state.apply(&gone));
        bench.settle().await;
        let scope = bench.console.panes.logs.scope();
        assert_eq!(matches!(scope, LogScope::Workload(id) if id.name == "web"), moves, "{scope:?}");
    }
}
