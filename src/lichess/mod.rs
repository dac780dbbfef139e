//! The Lichess Bot API: wire types, calls, streams and rate limits. It knows no chess.

pub mod account;
mod call;
mod client;
mod ending;
mod failure;
mod id;
mod lenient;
pub mod limits;
pub mod ndjson;
mod proxy;
pub mod rating;
mod recent_calls;
mod resetting_pool;
mod server_url;
mod time_control;
mod token;
pub mod trial_game;
mod unreadable;
pub mod wire;

pub use call::{Call, CallKind, DeclineReason, GameAction, Offer, Room};
pub use client::{Client, StreamEvent, install_cryptography};
pub use ending::Ending;
pub use failure::{Failure, Reply};
pub use id::Id;
pub use proxy::proxy_for;
pub use recent_calls::RecentCalls;
pub use server_url::{LINK_CLOCK, ServerUrl, is_loopback};
pub use time_control::TimeControl;
pub use token::{Password, Token, redact};

pub const VARIANT: &str = "threeCheck";
/// How the name that we give Lichess's computer starts. Its level follows.
pub const AI_NAME: &str = "Lichess AI level";
/// The name that we give every player without an account.
pub const ANONYMOUS: &str = "Anonymous";
pub const MAX_CHAT: usize = 140;
pub const BOT_GAMES_PER_DAY: usize = 100;
/// What Lichess gives a new account.
pub const FIRST_RATING: i32 = 1500;
pub const TOKEN_PAGE: &str = "https://lichess.org/account/oauth/token/create?scopes[]=bot:play";
