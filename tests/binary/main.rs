//! Drives the real `thrice` binary, against its stand-in server on loopback.
//! Tests named `shared_*` need `../shared`, and `tools_*` other programs; `.ci/run` runs both.

mod alerts;
mod analyse;
mod book;
#[cfg(all(feature = "lab", target_os = "linux"))]
mod children;
mod faults;
mod finding_games;
mod first_day;
mod history;
#[cfg(feature = "lab")]
mod lab;
mod layout;
#[cfg(unix)]
mod moving;
mod network;
mod people;
mod play;
mod playing;
mod report;
mod rivals;
mod settings;
mod signals;
mod slow_network;
mod status;
mod steering;
#[cfg(unix)]
mod storage;
mod summary;
mod support;
mod uci;
