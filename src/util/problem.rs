//! What can go wrong, as values. The log, the status, the metrics and the alerts all get the
//! same [`Notice`].
//!
//! ```text
//! Problem::Storage.notice("cannot save").publish();
//! Problem::Storage.over("saving works again").publish();
//! ```
//!
//! The bot is pure, so it hands its notices to its outbox, and the runtime publishes them.

use std::fmt::Display;
use std::sync::OnceLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Problem {
    /// The bot cannot sign in, or its event stream is down.
    Connection,
    /// The token has been revoked, or will soon expire.
    Token,
    /// Another process seems to use the same token.
    OtherInstance,
    /// Calls of one kind are failing.
    Call,
    /// The server sent something that thrice cannot understand.
    Unreadable,
    RateLimit,
    /// Lichess allows no more games against bots today.
    BotGamesCap,
    /// A configured arena cannot be joined or left.
    Arena,
    GameStream,
    /// A move does not get through.
    Move,
    /// The search gave no move in time.
    SlowSearch,
    /// The account has a game that is not three-check.
    OtherVariant,
    /// A game's end was not seen.
    UnfinishedGame,
    /// A game was lost on time, by leaving it, or for want of a first move.
    Forfeit,
    /// An opponent has reached `challenge.max_daily_loss`.
    RatingLoss,
    /// Nothing can be saved.
    Storage,
    /// The database was deleted, moved or replaced.
    StorageReplaced,
    /// Something stored cannot be read, or a change to it was dropped.
    History,
    /// What `thrice report` needs cannot be written.
    Recording,
    /// The last reload failed.
    Settings,
    Webhook,
    /// The status page or the operator's commands cannot be served.
    Service,
    /// The machine refused memory, a thread or a socket.
    Resources,
    /// A panic was caught.
    Bug,
}

impl Problem {
    /// Whether it goes on until a notice says that it is over.
    pub fn lasts(self) -> bool {
        matches!(
            self,
            Self::Connection
                | Self::Call
                | Self::RateLimit
                | Self::BotGamesCap
                | Self::GameStream
                | Self::Move
                | Self::Storage
                | Self::Settings
                | Self::Webhook
        )
    }

    /// The others are warnings.
    pub fn is_error(self) -> bool {
        matches!(self, Self::Storage | Self::Resources | Self::Bug)
    }

    /// `text` gives the cause, and what the operator can do.
    pub fn notice(self, text: impl Into<String>) -> Notice {
        Notice {
            problem: self,
            subject: Subject::Bot,
            is_over: false,
            text: text.into(),
        }
    }

    /// The notice that ends a problem that lasts.
    pub fn over(self, text: impl Into<String>) -> Notice {
        Notice {
            is_over: true,
            ..self.notice(text)
        }
    }
}

/// Each subject has a problem of its own, with its own start and end.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Bot,
    Game(String),
    /// Such as an arena, or a kind of call. The notice's text names it.
    Other(String),
}

/// The report of a problem, or of its end.
#[must_use = "a notice does nothing until it is published"]
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub problem: Problem,
    pub subject: Subject,
    pub is_over: bool,
    pub text: String,
}

type Listener = Box<dyn Fn(Notice) + Send + Sync>;

static LISTENER: OnceLock<Listener> = OnceLock::new();

/// Like the log, a process has one listener, which any thread can reach. It must not wait.
pub fn set_listener(listener: impl Fn(Notice) + Send + Sync + 'static) {
    let _ = LISTENER.set(Box::new(listener));
}

impl Notice {
    pub fn in_game(mut self, game: impl Display) -> Self {
        self.subject = Subject::Game(game.to_string());
        self
    }

    pub fn about(mut self, subject: impl Display) -> Self {
        self.subject = Subject::Other(subject.to_string());
        self
    }

    pub fn game(&self) -> Option<&str> {
        match &self.subject {
            Subject::Game(id) => Some(id),
            Subject::Bot | Subject::Other(_) => None,
        }
    }

    /// The text, with the game if there is one.
    pub fn full_text(&self) -> String {
        match self.game() {
            Some(game) => format!("{} (game {game})", self.text),
            None => self.text.clone(),
        }
    }

    /// Writes it to the log, and gives it to the listener.
    pub fn publish(self) {
        let (problem, text) = (self.problem, &self.text);
        let game = self.game().map(tracing::field::display);
        if self.is_over {
            tracing::info!(resolved = %problem, game, "{text}");
        } else if problem.is_error() {
            tracing::event!(tracing::Level::ERROR, %problem, game, "{text}");
        } else {
            tracing::event!(tracing::Level::WARN, %problem, game, "{text}");
        }
        if let Some(listener) = LISTENER.get() {
            listener(self);
        }
    }
}
