//! Why a challenge was declined, and why no game is running. The log, `thrice status`, the page
//! and the metrics all show these same values.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use strum::{EnumIter, IntoEnumIterator, IntoStaticStr};

use crate::lichess::{DeclineReason, Failure, Id};
use crate::store::Points;
use crate::util::time::{Moment, rounded, unix_time};

/// A key of `[challenge.humans]` and `[challenge.bots]`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, EnumIter, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum RuleKey {
    #[default]
    Accept,
    Rated,
    Casual,
    Rematches,
    Correspondence,
    RatedCorrespondence,
    MinInitial,
    MaxInitial,
    MinIncrement,
    MaxIncrement,
    MinRating,
    MaxRating,
    GamesAtOnce,
    GamesPerDay,
}

/// What can stand in the way of a game. One that is a setting is written as its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq, EnumIter, strum::Display)]
#[strum(serialize_all = "snake_case")]
pub enum Rule {
    #[strum(to_string = "challenge.humans.{0}")]
    Humans(RuleKey),
    #[strum(to_string = "challenge.bots.{0}")]
    Bots(RuleKey),
    #[strum(to_string = "challenge.block_list")]
    BlockList,
    #[strum(to_string = "challenge.allow_list")]
    AllowList,
    #[strum(to_string = "challenge.concurrency")]
    Concurrency,
    #[strum(to_string = "challenge.slots_for_humans")]
    SlotsForHumans,
    #[strum(to_string = "challenge.correspondence_games")]
    CorrespondenceGames,
    #[strum(to_string = "challenge.max_daily_loss")]
    MaxDailyLoss,
    #[strum(to_string = "challenge.queue_time")]
    QueueTime,
    #[strum(to_string = "lichess.server_limit")]
    ServerLimit,
    /// The network's round trips would use up the clock.
    RoundTrip,
    /// A bot asks for White, and has had it too often.
    Colors,
    /// The challenger keeps aborting, or not moving.
    NoShows,
    /// The call that accepts the challenge kept failing.
    AcceptFailed,
    /// By `thrice block`.
    Blocked,
    Variant,
    Ultrabullet,
    /// Lichess's daily limit on games between bots, ours or the opponent's.
    BotGamesCap,
    Paused,
    Stopping,
}

impl Rule {
    pub fn of_section(bot: bool, key: RuleKey) -> Self {
        if bot {
            Self::Bots(key)
        } else {
            Self::Humans(key)
        }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        let in_sections = RuleKey::iter().flat_map(|key| [Self::Humans(key), Self::Bots(key)]);
        let others = Self::iter().filter(|rule| !matches!(rule, Self::Humans(_) | Self::Bots(_)));
        in_sections.chain(others)
    }
}

/// A rule that was broken.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{rule}: {values}")]
pub struct Decline {
    pub rule: Rule,
    /// What was compared, such as `900 < 1000`.
    pub values: String,
    /// What the challenger is told.
    pub reason: DeclineReason,
    /// When the rule will allow the game, if time alone sees to that.
    pub until: Option<Moment>,
}

impl Decline {
    pub fn new(rule: Rule, values: impl Into<String>, reason: DeclineReason) -> Self {
        Self {
            rule,
            values: values.into(),
            reason,
            until: None,
        }
    }

    pub fn until(self, until: Moment) -> Self {
        let until = Some(until);
        Self { until, ..self }
    }

    pub fn later(rule: Rule, values: impl Into<String>) -> Self {
        Self::new(rule, values, DeclineReason::Later)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct RecentDecline {
    pub at_ms: u64,
    pub challenger: String,
    pub rule: String,
    pub values: String,
    /// Lichess's code for what the challenger was told.
    pub reason: String,
    /// The same in words.
    pub told: String,
}

/// What Lichess tells a challenger who is declined for this reason.
pub fn in_words(reason: DeclineReason) -> &'static str {
    match reason {
        DeclineReason::Generic => "Not taking this challenge",
        DeclineReason::Later => "Ask again later",
        DeclineReason::TooFast => "The clock is too fast",
        DeclineReason::TooSlow => "The clock is too slow",
        DeclineReason::TimeControl => "Not at this time control",
        DeclineReason::Rated => "Ask for a rated game",
        DeclineReason::Casual => "Ask for a casual game",
        DeclineReason::Standard => "No variants",
        DeclineReason::Variant => "Not this variant",
        DeclineReason::NoBot => "No games with bots",
        DeclineReason::OnlyBot => "Only games with bots",
    }
}

/// A configured arena, as the page and `thrice status` get it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ArenaView {
    pub id: Id,
    /// Where we stand with it, such as "joined".
    pub text: String,
    /// None once it has started, or if that is not known.
    pub starts_at_ms: Option<u64>,
}

/// Why no game is running.
#[derive(Clone, Debug, PartialEq, IntoStaticStr, strum::VariantNames, thiserror::Error)]
#[strum(serialize_all = "snake_case")]
pub enum Idle {
    #[error("stopping")]
    Stopping,
    #[error("paused; `thrice resume` takes games again")]
    Paused,
    #[error("not connected to Lichess")]
    NotConnected,
    /// A challenge has been accepted.
    #[error("a game is about to start")]
    GameStarting,
    /// A challenge is in the queue, and the limits on calls hold it back.
    #[error("waiting until a challenge may be accepted")]
    AcceptWaiting,
    #[error("joining the arena")]
    JoiningArena,
    #[error("waiting for the arena to pair us")]
    AwaitingArena,
    #[error("leaving the arena, which may still pair us")]
    LeavingArena,
    #[error("waiting for {0} to answer our challenge")]
    Challenging(Id),
    #[error("accepting a challenge failed: {0}; trying again")]
    AcceptFailed(Failure),
    #[error("sending a challenge to {0} failed: {1}")]
    ChallengeFailed(Id, Failure),
    #[error("cancelling our challenge to {0} failed: {1}")]
    CancelFailed(Id, Failure),
    #[error("asking which bots are online failed: {0}")]
    ListingFailed(Failure),
    #[error("waiting for a challenge; matchmaking is off (matchmaking.enabled)")]
    MatchmakingOff,
    /// `[challenge.bots]` or a slow network rules out every game that matchmaking could offer.
    #[error("matchmaking is barred by {0}")]
    MatchmakingBarred(Decline),
    /// `matchmaking.games_per_day`, which is given.
    #[error("capped: {0} games with bots in 24 hours (matchmaking.games_per_day)")]
    MatchmakingCapped(usize),
    #[error("capped: Lichess allows no more games with bots today; people can still play")]
    BotGamesCapped,
    /// Another challenge now would break Lichess's limits on challenges.
    #[error("capped: at Lichess's limit on challenges for now")]
    ChallengesLimited,
    /// Calls that can wait are being held back.
    #[error(
        "waiting for room in the calls a minute (lichess.calls_per_minute and lichess.server_limit)"
    )]
    BudgetSpent,
    #[error("no slot is free for matchmaking")]
    NoFreeSlot,
    #[error("waiting to send a challenge (matchmaking.idle_time)")]
    BetweenChallenges,
    #[error("asking Lichess which bots are online")]
    ListingBots,
    #[error("nobody is eligible: {}", why_nobody(*online, resting.len()))]
    NobodyEligible {
        /// The online bots that play three-check.
        online: usize,
        resting: Vec<RestingBot>,
    },
}

fn why_nobody(online: usize, resting: usize) -> String {
    if online == 0 {
        return "no online bot plays three-check".to_owned();
    }
    format!(
        "of the online three-check bots ({online}), {resting} resting and {} ruled out by the \
         settings; `thrice rivals` says why",
        online - resting
    )
}

/// A bot that matchmaking leaves alone for a while.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RestingBot {
    pub user: Id,
    pub until_ms: u64,
    pub why: String,
}

/// A row of `thrice rivals`. Its JSON is documented, so keys may be added but never changed.
#[derive(Default, Serialize)]
pub struct FieldRow {
    pub rank: usize,
    pub name: String,
    pub is_us: bool,
    pub rating: Option<i32>,
    pub as_white: Points,
    pub as_black: Points,
    pub last_answer: Option<String>,
    /// None if time alone will not bring that about.
    pub next_try_ms: Option<u64>,
    pub why: String,
}

impl FieldRow {
    pub const HEADER: [&str; 8] = [
        "Rank",
        "Bot",
        "Rating",
        "As White",
        "As Black",
        "Last answer",
        "Next try",
        "Why",
    ];

    pub fn cells(&self) -> [String; 8] {
        let points = |Points { games, points }| match games {
            0 => String::new(),
            _ => format!("{points:+} in {games}"),
        };
        let next_try = self.next_try_ms.map(|at| {
            let wait = Duration::from_millis(at).saturating_sub(unix_time());
            match wait.as_secs().div_ceil(60) {
                0 => "now".to_owned(),
                minutes => format!("in {}", rounded(Duration::from_mins(minutes))),
            }
        });
        [
            self.rank.to_string(),
            self.name.clone(),
            self.rating
                .map_or(String::new(), |rating| rating.to_string()),
            points(self.as_white),
            points(self.as_black),
            self.last_answer.clone().unwrap_or_default(),
            next_try.unwrap_or_default(),
            self.why.clone(),
        ]
    }
}

/// An [`Idle`] as the page and `thrice status` get it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct IdleView {
    pub reason: String,
    pub text: String,
    /// The soonest to be free first.
    pub resting: Vec<RestingBot>,
}

impl Idle {
    pub fn word(&self) -> &'static str {
        self.into()
    }

    /// Whether it can go on for hours, which makes it worth a line in the log.
    pub fn lasts(&self) -> bool {
        matches!(
            self,
            Self::MatchmakingBarred(_)
                | Self::MatchmakingCapped(_)
                | Self::BotGamesCapped
                | Self::NobodyEligible { .. }
        )
    }

    /// `queue` has the names of the challengers who wait.
    pub fn view(self, queue: &[String]) -> IdleView {
        let mut text = self.to_string();
        if !queue.is_empty() {
            text += &format!("; in the queue: {}", queue.join(", "));
        }
        IdleView {
            reason: self.word().to_owned(),
            text,
            resting: match self {
                Self::NobodyEligible { resting, .. } => resting,
                _ => Vec::new(),
            },
        }
    }
}
