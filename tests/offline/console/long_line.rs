//! One line of megabytes, with what matters deep inside it.

use super::{SIZE, home};
use crate::{incident::CAUSE, pty::Terminal};

#[test]
fn the_match_and_the_search_hit_are_shown_wherever_in_the_line_they_are() {
    let home = home();
    let filler = "and so on ".repeat(70_000);
    home.write(
        "long.log",
        format!("before\nopening {filler}marzipan {filler}\n{filler}the ledger is sealed {filler}\nafter\n"),
    );
    let console = Terminal::open(&home, &["replay", "long.log"], SIZE);
    console.wait_for(CAUSE).wait_for("so on the ledger is sealed and");
    console.press("2/marzip\r").wait_for("so on marzipan and");
    console.press("\r").wait_for("bytes of this line are not shown").wait_for("opening and so on");
}
