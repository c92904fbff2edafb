//! Fixes by keys alone, in a pseudo-terminal.

use std::time::Duration;

use super::{guards::SHIFT_GEAR, *};
use crate::pty::{ENTER, ESC, TAB, Terminal};

const LOOP: &str = "CoreDNS forwards queries to itself";
const RBAC: &str = "RBAC forbids coredns to list endpointslices";
const ACCEPT: &str = "\x13";

pub(super) fn console(desk: &Desk, arguments: &[&str], size: (u16, u16)) -> Terminal {
    Terminal::open(&desk.home, arguments, size).with_patience(Duration::from_secs(240))
}

/// Presses the run key as a person does: once the question is there to read.
pub(super) fn agree(terminal: &Terminal, question: &str) {
    terminal.wait_for(question);
    thread::sleep(Duration::from_millis(200));
    terminal.press("y");
}

fn close(terminal: &Terminal, title: &str) {
    terminal.press(ESC).wait_until_gone(title);
}

#[test]
fn keys_alone_take_coredns_from_two_faults_to_answering() {
    let lab = Lab::start();
    lab.fault("coredns-rbac");
    lab.fault("coredns-loop");
    let desk = Desk::new(&lab, "kube-system");
    desk.home.write(
        "config/klaxon/config.toml",
        format!("version = 1\n[node]\nimage = \"{BUSYBOX}\"\n"),
    );
    let terminal = console(&desk, &[], (160, 44));

    terminal.wait_until("both causes show, the loop first", |screen| {
        screen.rfind(LOOP).zip(screen.rfind(RBAC)).is_some_and(|(first, second)| first < second)
    });
    terminal.wait_for_screen("the loop's line is highlighted", |screen| {
        let look = |text| {
            crate::pty::position(screen, text)
                .and_then(|(row, column)| screen.cell(row, column))
                .map(|cell| (cell.fgcolor(), cell.bgcolor()))
        };
        look("plugin/loop: Loop")
            .zip(look("[FATAL] plugin/loop"))
            .is_some_and(|(matched, rest)| matched != rest)
    });

    terminal.press("x").wait_for("Upstream resolver:").press(ENTER);
    agree(&terminal, "Start a privileged pod");
    terminal.wait_for("forward . 10.200.0.1");
    agree(&terminal, "Run it on");
    terminal.wait_for("Cleared, but the workload is still blocked");
    close(&terminal, "Fix 1 of");

    terminal.press("4g").wait_for("Grant the missing permission").press("x");
    agree(&terminal, "Run it on");
    terminal.wait_for("Type coredns").press("coredns").wait_for("> coredns");
    thread::sleep(Duration::from_millis(200));
    terminal.press(ENTER).wait_for("Recovered");
    close(&terminal, "Fix 1 of");

    wait_for_dns(&lab);
    terminal.wait_until("both findings are resolved", |screen| {
        [LOOP, RBAC].iter().all(|title| {
            screen.lines().any(|line| line.contains(title) && line.contains("resolved"))
        })
    });
    assert_eq!(node_pods(&lab), "");
}

#[test]
fn the_dialog_confirms_edits_and_checks() {
    let cases = [
        only_a_deliberate_key_confirms,
        a_patch_and_a_command_can_be_edited,
        checks_show_their_output,
    ];
    side_by_side(&Lab::start(), &cases);
}

fn jammed<'a>(lab: &'a Lab, namespace: &'a str, fixes: &str) -> Desk<'a> {
    let desk = Desk::new(lab, namespace);
    desk.add_signature(fixes);
    desk.jam();
    desk
}

fn only_a_deliberate_key_confirms(lab: &Lab) {
    let desk = jammed(lab, "keys", &SHIFT_GEAR.replace("safe", "disruptive"));
    let readonly = console(&desk, &["-n", "keys", "--readonly"], (80, 24));
    readonly.wait_for("The widget is jammed").press("x").wait_for("read-only here").press("y");
    close(&readonly, "read-only here");

    let terminal = console(&desk, &["-n", "keys"], (80, 24));
    terminal.wait_for("The widget is jammed").press("x").wait_for("Run it on");
    terminal.paste("y").wait_for("Pasted text can't confirm");
    terminal.press(&"y".repeat(40)).wait_for("A held or pasted key can't confirm");
    agree(&terminal, "Run it on");
    terminal.wait_for("Press it again");
    assert_eq!(desk.setting("gear"), "low");
    agree(&terminal, "Press it again");
    terminal.wait_for("Verifying");
    assert_eq!(desk.setting("gear"), "high");

    terminal.press("u").wait_for("Undo: Shift the gear");
    agree(&terminal, "Run it on");
    agree(&terminal, "Press it again");
    terminal.wait_for("Undone");
    assert_eq!(desk.setting("gear"), "low");
}

fn a_patch_and_a_command_can_be_edited(lab: &Lab) {
    const DOWN: &str = "\x1b[B";
    const END: &str = "\x1b[F";
    let desk = jammed(lab, "edits", SHIFT_GEAR).with_kubectl_on_path();
    let own = desk.home.write("own.kubeconfig", fs::read(lab.kubeconfig()).unwrap());
    let terminal =
        console(&desk, &["-n", "edits", "--kubeconfig", own.to_str().unwrap()], (80, 24));
    terminal.wait_for("The widget is jammed").press("x").wait_for("Run it on");
    terminal.press("e").wait_for("Edit the patch").press(&format!("{DOWN}{DOWN}{END}er{ACCEPT}"));
    terminal.wait_for("+ higher");
    agree(&terminal, "Run it on");
    agree(&terminal, "Press it again");
    terminal.wait_for("Verifying");
    assert_eq!(desk.setting("gear"), "higher");
    close(&terminal, "Verifying");

    // The edited command must reach the cluster on screen, whatever the kubeconfig says by then.
    fs::write(&own, "apiVersion: v1\nkind: Config\n").unwrap();
    terminal.press("x").wait_for("Run it on").press("E").wait_for("Edit the command");
    terminal.paste("kubectl -n edits label configmap/settings typed=$((6*7)) # ").press(ACCEPT);
    terminal.wait_for("not undoable");
    agree(&terminal, "Run it on");
    terminal.wait_for("Type web").paste("web").wait_for("Pasted text can't confirm");
    terminal.press("web").wait_for("> web");
    thread::sleep(Duration::from_millis(200));
    terminal.press(ENTER).wait_for("configmap/settings labeled");
    assert_eq!(desk.get("configmap/settings")["metadata"]["labels"]["typed"], "42");
}

fn checks_show_their_output(lab: &Lab) {
    let slow = "[[fix]]\nname = 'slow'\ntitle = 'Wait'\nrisk = 'safe'\nsteps = [{ do = 'local', argv = ['/bin/sh', '-c', 'echo step $((1+1)); /bin/sleep 600'] }]";
    let desk = jammed(lab, "checks", slow);
    desk.home.write(
        "config/klaxon/config.toml",
        format!("version = 1\n[node]\nimage = \"{BUSYBOX}\"\n"),
    );
    let desk = Desk { home: desk.home.with_env("PATH", "/nowhere"), ..desk };
    let terminal = console(&desk, &["-n", "checks"], (80, 24));
    terminal
        .wait_for("The widget is jammed")
        .press("4r")
        .wait_for("in place of kubectl")
        .wait_for("pod/checks/web-");
    terminal.press(TAB);
    agree(&terminal, "Start a privileged pod");
    terminal.wait_for("nameserver 10.200.0.1");
    close(&terminal, "Check 2 of 2");

    terminal.press("x");
    agree(&terminal, "Run it on");
    terminal.wait_for("Type web").press("web").wait_for("> web");
    thread::sleep(Duration::from_millis(200));
    terminal
        .press(ENTER)
        .wait_for("step 2")
        .press(ESC)
        .wait_for("Cancelled")
        .wait_for("may have run");
}
