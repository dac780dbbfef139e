//! A local Lichess for `thrice play`, the demo, the tests and soak runs. It writes its JSON from
//! the API's specification and shares no types with the client, so it cannot share the client's
//! mistakes.
//!
//! [`Standin`] is pure: requests go in and packets come out, at whatever times it is told.
//! `http` puts it on a socket; the simulation drives it directly.
//!
//! A request crosses the `network`, where `faults` may hit it, and `api` answers it from the state
//! in `site`. Tests steer it all with the commands in `command`, and read the `report`.

mod api;
mod arenas;
mod challenges;
mod chat;
mod command;
mod effects;
mod faults;
mod game;
pub mod http;
mod limits;
mod long_games;
mod network;
mod payloads;
mod player;
#[cfg(any(test, feature = "lab"))]
mod random_faults;
mod report;
mod request;
mod seat;
mod site;
mod terms;
#[cfg(test)]
mod tests;

pub use network::{Connection, Packet, Standin};
#[cfg(any(test, feature = "lab"))]
pub use random_faults::{Disturbance, random_rules};
#[cfg(any(test, feature = "lab"))]
pub use report::GameReport;
#[cfg(feature = "lab")]
pub use report::{Report, Stage};
pub use request::Request;
pub use seat::{Seat, SeatAction, SeatView};
pub use site::Setup;
#[cfg(test)]
pub use {
    report::{ArenaReport, CallReport},
    request::Route,
};

/// Milliseconds: a span, or a time since the Unix epoch.
type Millis = u64;
