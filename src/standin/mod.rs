//! A local Lichess for the demo, the tests and soak runs. It writes its JSON from the API's
//! specification and shares no types with the client, so it cannot share the client's mistakes.
//!
//! [`Standin`] is pure: requests go in and packets come out, at whatever times it is told.
//! `http` puts it on a socket; the simulation drives it directly.

mod api;
mod command;
mod faults;
pub mod http;
mod limits;
mod network;
mod payloads;
mod person;
mod table;
mod world;

#[cfg(any(test, feature = "lab"))]
pub use faults::random_rules;
pub use network::{Connection, Packet, Request, Standin};
pub use world::Setup;

/// Milliseconds since the Unix epoch.
type Millis = u64;
