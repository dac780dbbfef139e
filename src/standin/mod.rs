//! A local Lichess for `thrice play`, the demo, the tests and soak runs. It writes its JSON from
//! the API's specification and shares no types with the client, so it cannot share the client's
//! mistakes.
//!
//! [`Standin`] is pure: requests go in and packets come out, at whatever times it is told.
//! `http` puts it on a socket; the simulation drives it directly.
//!
//! A request crosses the `network`, and `api` answers it from the state in `site`. The `harness`
//! adds faults, commands and a report. It and the arenas are built only for tests and `thrice lab`.

mod api;
#[cfg(any(test, feature = "lab"))]
mod arenas;
mod challenges;
mod chat;
mod game;
#[cfg(any(test, feature = "lab"))]
mod harness;
pub mod http;
mod limits;
mod long_games;
mod network;
mod payloads;
mod player;
mod request;
mod seat;
mod site;
mod terms;
#[cfg(test)]
mod tests;

#[cfg(any(test, feature = "lab"))]
pub use harness::{random_faults::*, report::*};
pub use network::{Connection, Packet, Standin};
pub use player::Player;
pub use request::{Request, Route};
pub use seat::{Seat, SeatAction, SeatView};
pub use site::Setup;
pub use terms::Terms;

/// Milliseconds: a span, or a time since the Unix epoch.
type Millis = u64;
