//! Records what the brain is told and does, for `thrice report` and `thrice lab replay`.
//!
//! `tap` describes each step as it happens, in the format of `entry` and `act`. The rest is done
//! on the thread of `recorder`: `private` takes out secrets and chat, `journal` leaves out routine,
//! and `files` keeps the ring. `part` picks one game out of that.

pub mod act;
pub mod entry;
pub mod files;
pub(super) mod journal;
pub mod part;
pub mod private;
mod recorder;
pub(super) mod tap;

pub use recorder::{Recorder, Sink, WRITE_INTERVAL};
