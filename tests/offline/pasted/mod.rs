//! Text that someone pasted. Each rule stands beside a text that it must leave alone.

mod best_account;
mod later_success;

use crate::findings::Scan;

fn is_quiet(text: &str) -> bool {
    Scan::of_text(text).alarms().next().is_none()
}

fn first(text: &str) -> String {
    Scan::of_text(text).findings[0].id.clone()
}

fn pods(row: &str) -> String {
    format!("$ kubectl get pods\nNAME  READY  STATUS  RESTARTS  AGE\n{row}\n")
}
