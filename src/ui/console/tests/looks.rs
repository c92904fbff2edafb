//! How the screen looks, at each size and in each state.

use ratatui::style::{Color, Modifier};

use super::*;
use crate::config::KeyScope;

#[tokio::test]
async fn opens_on_the_worst_finding_at_each_size() {
    let mut bench = Bench::open((0, 0)).await;
    for size in [(60, 20), (80, 24), (120, 30), (200, 50)] {
        bench.size = size;
        bench.console.panes.opened_on = None;
        bench.sees(CAUSE).await.sees("ledger is sealed by").await;
        insta::assert_snapshot!(format!("{}x{}", size.0, size.1), bench.screen());
    }
}

#[tokio::test]
async fn no_size_down_to_nothing_panics() {
    let mut bench = Bench::open((80, 24)).await;
    for keys in [
        "4",
        "enter",
        "esc 1 j j v",
        "2 w",
        "ctrl-p",
        "esc :sa",
        "esc x",
        "esc ? /k",
        "esc esc 3 + + + + + + + + + [",
    ] {
        bench.press(keys).await;
        for width in [0, 1, 2, 3, 5, 9, 20, 56, 116, 168, 184] {
            for height in [0, 1, 2, 3, 4, 5, 7, 16, 17] {
                bench.size = (width, height);
                assert_eq!(bench.frame().area, Rect::new(0, 0, width, height));
            }
        }
    }
}

#[tokio::test]
async fn wide_characters_and_escapes_break_no_border() {
    let mut bench = Bench::open((80, 24)).await;
    bench.press("1 / web-0 enter").await.sees("red ␛]52;c;b3duZWQ=␇ ␛[2J").await;
    insta::assert_snapshot!("wide-characters", bench.screen());
    for keys in ["2", "w", "w right", "3 f", "enter"] {
        bench.press(keys).await;
        for width in [79, 80, 121] {
            bench.size.0 = width;
            for row in bench.screen().lines().filter(|row| row.starts_with('│')) {
                assert!(
                    row.ends_with(['│', '┃']) && text::width(row) == usize::from(width),
                    "{keys}: {row}"
                );
                assert!(!row.contains(char::is_control), "{row:?}");
            }
        }
    }
}

#[tokio::test]
async fn the_match_is_highlighted_inside_its_line() {
    let mut bench = Bench::open((120, 30)).await;
    let (screen, buffer) = (bench.screen(), bench.frame());
    let ground = |words: &str| {
        let (row, line) =
            screen.lines().enumerate().find(|(_, line)| line.contains("cannot open")).unwrap();
        Some(buffer[(text::width(&line[..line.find(words).unwrap()]) as u16, row as u16)].bg)
    };
    let look = &bench.console.host.look;
    assert_eq!(ground("ledger"), look.style(Role::MatchError).bg);
    assert_eq!(ground("SEALED"), look.style(Role::BadgeError).bg);
    assert_eq!(ground("cannot"), look.style(Role::SelectionUnfocused).bg);
    assert!(screen.contains('◆'), "no mark on the scrollbar:\n{screen}");
}

#[tokio::test]
async fn ascii_mode_draws_nothing_else() {
    let mut bench = Bench::open((80, 24)).await;
    bench.console.appearance.is_ascii = true;
    insta::assert_snapshot!("ascii", bench.screen());
    assert!(bench.press("1 / web-0 enter").await.screen().is_ascii());
}

#[tokio::test]
async fn loading_empty_denied_and_stale_each_look_different() {
    let mut bench = Bench::open((120, 30)).await;
    bench.change_view(|view| {
        *view = View::default();
        view.status.progress = Some((1, 4));
    });
    bench
        .press("1 / zzz esc")
        .await
        .sees("loading 25%")
        .await
        .sees("◌ Loading…")
        .await
        .sees("so far")
        .await;
    bench.change_view(|view| (view.status.caught_up, view.coverage.complete) = (true, true));
    bench.sees("○ No events").await.sees("✔ Nothing found in 0 lines").await;
    bench.change_view(|view| _ = view.status.denied.insert(Kind::Event));
    bench.sees("▲ You may not list events").await;
    let heard = Time::now().checked_sub(Duration::from_secs(3600)).ok();
    bench.change_view(|view| {
        view.status.link = Link::Down { heard, reason: "connection refused".into() }
    });
    bench.sees("m old. Retrying: connection refused").await;
}

#[tokio::test]
async fn stale_lists_are_set_apart() {
    let mut bench = Bench::open((120, 30)).await;
    assert!(!bench.cell("receipts-0").modifier.contains(Modifier::ITALIC));
    let link = Link::Down { heard: Some(Time::now()), reason: "no answer".into() };
    bench.change_view(|view| view.status.link = link);
    bench.sees("Retrying").await;
    assert!(bench.cell("receipts-0").modifier.contains(Modifier::ITALIC | Modifier::DIM));
}

#[tokio::test]
async fn severity_shows_without_colour() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press(":theme space monochrome enter").await;
    for words in ["✖ checkout-0", "▲ Stalled", "✖ SEALED", "✖ checkout: The", "▲ receipts: The"]
    {
        assert_eq!(bench.cell(words).fg, Color::Reset);
    }
    bench.press("j").await.sees("▲ RIBBON ▲").await;
}

#[tokio::test]
async fn a_row_in_reverse_video_is_of_one_colour() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press(":theme space ansi enter").await;
    assert_eq!(bench.cell("✖ checkout: The").fg, bench.cell(CAUSE).fg);
    assert_ne!(bench.cell("▲ receipts: The").fg, bench.cell(LESSER_CAUSE).fg);
}

#[tokio::test]
async fn yaml_takes_the_colours_of_the_theme() {
    let mut bench = Bench::open((120, 30)).await;
    bench.press(":theme space gruvbox enter 1 y").await;
    while Some(bench.cell("apiVersion").fg) != bench.style(Role::SyntaxKey).fg {
        let changed = tokio::time::timeout(Duration::from_secs(60), bench.console.changed());
        changed.await.expect("the keys were never coloured");
        bench.settle().await;
    }
}

#[tokio::test]
async fn a_wide_screen_shows_all_of_the_help_at_once() {
    let mut bench = Bench::open((200, 50)).await;
    let screen = bench.press("?").await.screen();
    assert!(screen.contains("In Findings") && screen.contains("zone was guessed"), "{screen}");
    let mut actions =
        Action::ALL.iter().filter(|it| it.is_command() && it.scopes() != [KeyScope::Coach]);
    assert!(actions.all(|it| screen.contains(text::head(it.help(), 24))), "{screen}");
}

#[tokio::test]
async fn many_pods_get_a_column_of_their_own() {
    let mut bench = Bench::open((200, 50)).await;
    assert!(bench.position("3 Events").1 > bench.position("1 Pods").1);
    bench.change_view(|view| view.coverage.pods = 40);
    bench.press("1 /web enter").await;
    assert_eq!(bench.position("3 Events").1, bench.position("1 Pods").1);
}

#[tokio::test]
async fn the_header_counts_unexplained_symptoms_apart_from_causes() {
    let mut bench = Bench::open((120, 30)).await;
    bench.sees("1 cause · 311 lines").await.change_view(|view| {
        let mut findings = view.findings.to_vec();
        findings.iter_mut().for_each(|it| it.explained_by.clear());
        view.findings = findings.into();
    });
    bench.sees("1 cause · 1 unexplained symptom").await;
}

#[tokio::test]
async fn the_last_of_many_events_is_highlighted_too() {
    let mut bench = Bench::open((120, 30)).await;
    bench.change_view(|view| {
        let warnings =
            (0..600).map(|number| (true, "Stalled", format!("aisle {number} is waiting")));
        let last = (false, "BackOff", "Back-off restarting failed container".to_owned());
        for (warning, reason, message) in warnings.chain([last]) {
            let (key, reason) = (message.clone(), reason.into());
            let event = model::Event { key, warning, reason, message, ..Default::default() };
            view.state.apply(&Observation::Event(event.into()));
        }
    });
    bench.press(":events enter G").await;
    let last = bench.console.panes.events.selected().unwrap();
    assert!(last.event.reason == "BackOff" && last.highlight.is_some());
}

struct Watcher(Rc<RefCell<Vec<(Action, Pane)>>>);

impl SidePanel for Watcher {
    fn performed(&mut self, action: Action, seen: &Seen, _: &mut Host) {
        self.0.borrow_mut().push((action, seen.focus));
    }

    fn update(&mut self, _: &Seen, _: &mut Host) -> PanelState {
        if self.0.borrow().len() < 3 { PanelState::Open } else { PanelState::Closed }
    }

    fn pointer(&self) -> Option<Pointer> {
        Some(Pointer { pane: Pane::Pods, text: Some("web-1".into()) })
    }

    fn may_be_replaced(&self) -> bool {
        false
    }

    fn hides_findings(&self) -> bool {
        true
    }

    fn hints(&self) -> Vec<Hint> {
        vec![Action::CoachHint.into()]
    }

    fn height(&self) -> u16 {
        1
    }

    fn draw(&mut self, frame: &mut Frame, area: Rect, _: &Host) {
        frame.render_widget("watching", area);
    }
}

#[tokio::test]
async fn a_side_panel_sees_actions_points_and_hides_the_findings() {
    let (mut bench, seen) = (Bench::open((120, 30)).await, Rc::default());
    bench.console.panel = Some(Box::new(Watcher(Rc::clone(&seen))));
    bench.press("2 H").await.sees("watching").await.sees("H hint").await.sees("▶").await;
    bench.lacks(CAUSE).lacks("SEALED").lacks("◆");
    assert_eq!(*seen.borrow(), [(Action::FocusLogs, Pane::Logs), (Action::CoachHint, Pane::Logs)]);
    bench.press("4").await.sees(CAUSE).await.lacks("watching");
}
