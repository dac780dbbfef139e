//! thrice plays three-check chess on Lichess. Its interface is the `thrice` command;
//! this library exists only to hold that program.

/// `println!`, except that a closed pipe is no panic, and that the text cannot steer a terminal.
macro_rules! say {
    ($($argument:tt)*) => {{
        use std::io::Write as _;
        let line = format!($($argument)*);
        let _ = writeln!(std::io::stdout(), "{}", $crate::util::text::escaped(&line));
    }};
}

mod bot;
mod cli;
mod config;
mod engine;
#[cfg(any(fuzzing, test))]
#[doc(hidden)]
pub mod fuzz;
#[cfg(feature = "lab")]
mod lab;
mod lichess;
mod rules;
mod standin;
mod status;
mod store;
mod util;

#[doc(hidden)]
pub use cli::main;
