//! The real binary, with no cluster.

#[path = "../support/binary.rs"]
pub mod binary;
#[path = "../support/findings.rs"]
pub mod findings;
#[path = "../fuzz/mod.rs"]
mod fuzz;
#[path = "../support/incident.rs"]
pub mod incident;
#[path = "../support/pty.rs"]
pub mod pty;
#[path = "../support/server.rs"]
pub mod server;

mod all_clear;
mod catalogue;
mod causes;
mod changes;
mod checks;
mod console;
#[cfg(unix)]
mod corpus;
mod deviations;
mod fixes;
mod impacts;
mod incidents;
mod install;
mod layers;
#[cfg(unix)]
mod learn;
mod offers;
mod pasted;
mod redaction;
mod resources;

mod bundle;
mod cluster;
mod custom_kinds;
mod load;
#[cfg(unix)]
mod logins;
mod saved;
mod silence;
mod twins;
