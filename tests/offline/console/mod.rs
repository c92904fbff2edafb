//! The console in a pseudo-terminal: what a test screen cannot show.

mod habits;
mod long_line;
mod looks;
mod terminal;

use crate::{
    binary::Home,
    incident::{self, CAUSE},
    pty::Terminal,
};

const SIZE: (u16, u16) = (120, 30);

/// A home that holds the sample incident as `shop`.
fn home() -> Home {
    let home = Home::new();
    incident::write_signatures(&home.path().join("config/klaxon/signatures"));
    incident::write_bundle(&home.path().join("shop"));
    home
}

/// Returns once all of it is read and the cause is in view.
fn replay(home: &Home, flags: &[&str]) -> Terminal {
    let console = Terminal::open(home, &[&["replay", "shop"], flags].concat(), SIZE);
    console.wait_until("the cause", |screen| {
        screen.contains(CAUSE) && screen.contains("SEALED") && !screen.contains("loading")
    });
    console
}
