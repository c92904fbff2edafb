//! The real binary against the lab. Run with `cargo test --test lab`.

#[path = "../support/binary.rs"]
pub mod binary;
#[path = "../support/findings.rs"]
pub mod findings;
#[path = "../support/lab.rs"]
pub mod lab;
#[path = "../support/pty.rs"]
pub mod pty;
#[path = "../support/server.rs"]
pub mod server;

mod all_clear;
mod built_in_kinds;
mod changes;
mod checks;
mod console;
mod custom_kinds;
mod diagnosis;

mod fixes;
mod live;
mod on_node;
mod replay;
mod three_nodes;
