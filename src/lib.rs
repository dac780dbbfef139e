//! thrice plays three-check chess on Lichess. Its interface is the `thrice` command;
//! this library exists only to hold that program.

/// `println!`, except that a closed pipe is no panic, and that the text cannot steer a terminal.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let _ = writeln!(std::io::stdout(), "{}", $crate::text::escaped(&format!($($argument)*)));
    }};
}

mod alerts;
mod analysis;
mod backoff;
mod bot;
mod cli;
mod config;
mod control;
mod engine;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(feature = "lab")]
mod lab;
mod lichess;
mod play;
mod problem;
mod rules;
mod service;
mod standin;
mod status;
mod store;
mod text;
mod time;
mod uci;
mod whole_file;

#[doc(hidden)]
pub use cli::main;
