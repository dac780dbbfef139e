//! Records what the bot is told and does, for `thrice report` and `thrice lab replay`.
//!
//! `recorder` describes each step as it happens, in the format of `entry` and `action`. The rest is
//! done on the thread of `writer`: `private` takes out secrets and chat, `journal` leaves out
//! routine steps, and `files` keeps the newest recordings. `excerpt` picks one game out of them.

pub mod action;
pub mod entry;
pub mod excerpt;
pub mod files;
pub(super) mod journal;
pub mod private;
pub mod recorder;
mod writer;

pub use writer::{RecordingWriter, Sink, WRITE_INTERVAL};
