//! The kinds of problem that are followed from their start to their end, or that raise an alert.
//!
//! A part of the bot reports one in the log, and the status page and the alerts read it there:
//!
//! ```text
//! tracing::warn!(problem = %Problem::Storage, "cannot save");
//! tracing::info!(resolved = %Problem::Storage, "saving works again");
//! ```
//!
//! With a `game` field, each game has a problem of its own.

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display, strum::EnumString)]
#[strum(serialize_all = "snake_case")]
pub enum Problem {
    /// The bot cannot sign in, or its event stream is down.
    Connection,
    GameStream,
    /// A move does not get through.
    Move,
    RateLimit,
    /// Lichess allows no more games against bots today.
    BotGamesCap,
    Storage,
    /// The database was deleted, moved or replaced.
    StorageReplaced,
    /// The last reload failed.
    Settings,
    Webhook,
    /// A game was lost on time, by leaving it, or for want of a first move.
    Forfeit,
}

impl Problem {
    /// Whether it goes on until it is reported as resolved.
    pub fn lasts(self) -> bool {
        !matches!(self, Self::Forfeit | Self::StorageReplaced)
    }
}
