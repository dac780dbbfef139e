//! What the bot remembers across restarts besides its games: how other bots answered its
//! challenges, its notes on opponents, whom the operator blocked, the players' levels and, stored
//! beside those, its use of the rate limits.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::ops::Deref;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bot::memory::levels::PlayerLevels;
use crate::engine::experience::Experience;
use crate::lichess::limits::{DAY, Limiter};
use crate::lichess::{DeclineReason, Id, Offer, TimeControl};
use crate::store::{GameInfo, GameRecord};
use crate::util::time::{CLOCK_TOLERANCE, Moment, Now};

pub const VERSION: u32 = 4;
pub const MAX_BLOCKED: usize = 2000;
/// How long a bot's refusals are remembered once it may be challenged again, and the bot
/// itself once it is no longer seen.
pub const REFUSAL_MEMORY: Duration = DAY.saturating_mul(30);
/// How long a challenger's no-shows are remembered once they may play again.
const NO_SHOW_MEMORY: Duration = DAY;
/// In each map of users. Those seen longest ago are forgotten first.
const MAX_USERS: usize = 2048;

/// The state, and whether it has changed since it was last saved.
#[derive(Default)]
pub struct TrackedState {
    state: PersistentState,
    pub is_unsaved: bool,
}

impl TrackedState {
    /// The only way to change the state, so that every change is saved.
    pub fn edit(&mut self) -> &mut PersistentState {
        self.is_unsaved = true;
        &mut self.state
    }
}

impl Deref for TrackedState {
    type Target = PersistentState;

    fn deref(&self) -> &PersistentState {
        &self.state
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PersistentState {
    /// Until when Lichess itself refuses us games against bots.
    pub bots_paused_until: Moment,
    #[serde(rename = "rivals")]
    pub challenged_bots: BTreeMap<Id, ChallengedBot>,
    /// The bots that play three-check, by their name in lower case.
    pub seen_bots: BTreeMap<Id, SeenBot>,
    /// Ours, for the commands that do not sign in.
    pub rating: Option<i32>,
    pub opponents: OpponentNotes,
    /// Our challenge that may still be open, so that a restart can cancel it.
    pub open_challenge: Option<Id>,
    /// The second game of a colour pair.
    pub return_game: Option<Offer>,
    /// An arena that goes on pairing us until we withdraw.
    pub joined_arena: Option<Id>,
    /// By `thrice block`, in lower case.
    pub blocked: BTreeSet<Id>,
    pub levels: PlayerLevels,
    #[serde(rename = "counted_games")]
    pub finished_games: FinishedGamesRead,
}

/// How far the server's list of finished games has been read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FinishedGamesRead {
    /// No game that began before this is missing from the history. None until the first reading.
    pub complete_before_ms: Option<i64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChallengedBot {
    pub wait_until: Moment,
    /// Challenges in a row that led to no game.
    pub refusals: u32,
    pub refused_clocks: Vec<TimeControl>,
    pub last_answer: Option<LastAnswer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastAnswer {
    pub answer: BotAnswer,
    pub offer: Offer,
    /// `matchmaking.clocks` at the time.
    pub clocks: Vec<TimeControl>,
}

/// What came of a challenge of ours.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
pub enum BotAnswer {
    #[strum(to_string = "accepted")]
    Accepted,
    #[strum(to_string = "declined: {0}")]
    Declined(DeclineReason),
    #[strum(to_string = "did not answer")]
    Unanswered,
    #[strum(to_string = "accepted and did not play")]
    NoShow,
    #[strum(to_string = "could not be challenged")]
    RefusedByLichess,
    /// For this long.
    #[strum(to_string = "had reached its daily cap")]
    Capped(Duration),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct SeenBot {
    pub rating: i32,
    pub at: Moment,
    /// In the last list of online bots.
    pub is_online: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpponentNotes {
    /// The challengers who aborted or never moved, by their name in lower case.
    pub no_shows: BTreeMap<Id, NoShows>,
    /// When `thrice unblock` named each user. Earlier games no longer make them wait.
    pub pardons: BTreeMap<Id, Moment>,
    /// When each correspondence game last had a move, by its id.
    pub last_moves: BTreeMap<Id, LastMove>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NoShows {
    pub in_a_row: u32,
    pub rest_until: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastMove {
    pub plies: u32,
    pub at: Moment,
}

/// The JSON in the database.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    version: u32,
    /// Relates the moments here, which are on the clock of the process that saved them, to the
    /// date. Version 1 lacks it, as its moments are dates.
    saved_at: Option<Now>,
    limiter: Limiter,
    #[serde(flatten)]
    state: PersistentState,
}

/// What running games need, which is read without waiting to sign in.
#[derive(Debug, Default)]
pub struct StartupState {
    pub experience: Experience,
    /// The stored games whose last state had not come when the bot last stopped.
    pub unfinished: Vec<GameRecord>,
}

/// What an account's earlier runs left.
#[derive(Debug, Default)]
pub struct Remembered {
    pub state: PersistentState,
    pub limiter: Limiter,
    /// The account's latest games, for the ledger.
    pub games: Vec<GameInfo>,
    /// Only if reading it failed when the bot started.
    pub startup: Option<StartupState>,
}

#[derive(Debug, thiserror::Error)]
pub enum UnreadableState {
    #[error(
        "its remembered state has version {0}, from a newer thrice; upgrade thrice, or restore a \
         backup that this version made"
    )]
    Newer(u32),
    #[error(transparent)]
    Damaged(#[from] serde_json::Error),
}

/// Read before the rest, whose shape a newer version may have changed.
#[derive(Deserialize)]
struct Versioned {
    version: NonZeroU32,
}

impl Remembered {
    pub fn from_json(json: &str, now: Now) -> Result<Self, UnreadableState> {
        let Versioned { version } = serde_json::from_str(json)?;
        if version.get() > VERSION {
            return Err(UnreadableState::Newer(version.get()));
        }
        let stored: Stored = serde_json::from_str(json)?;
        let (mut limiter, mut state) = (stored.limiter, stored.state);
        // Version 1 was saved no earlier than the last call that it records.
        let saved_at = stored.saved_at.unwrap_or_else(|| {
            let today = Moment::EARLIEST + now.unix_time;
            let moment = limiter.last_sent().unwrap_or(today);
            let unix_time = moment - Moment::EARLIEST;
            Now { moment, unix_time }
        });
        // If the save seems to lie in the future, its age is unknown. Taking it for old enough
        // that every wait is over blocks nothing.
        let age = if saved_at.unix_time > now.unix_time + CLOCK_TOLERANCE {
            REFUSAL_MEMORY
        } else {
            now.unix_time.saturating_sub(saved_at.unix_time)
        };
        let convert =
            |at: Moment| now.moment + (at - saved_at.moment) - (saved_at.moment - at) - age;

        limiter.restore(convert, now.moment);
        state.bots_paused_until = convert(state.bots_paused_until).min(now.moment + DAY);
        for bot in state.challenged_bots.values_mut() {
            bot.wait_until = convert(bot.wait_until);
        }
        for bot in state.seen_bots.values_mut() {
            bot.at = convert(bot.at);
        }
        for no_shows in state.opponents.no_shows.values_mut() {
            no_shows.rest_until = convert(no_shows.rest_until);
        }
        for at in state.opponents.pardons.values_mut() {
            *at = convert(*at);
        }
        for last_move in state.opponents.last_moves.values_mut() {
            last_move.at = convert(last_move.at);
        }
        Ok(Self {
            state,
            limiter,
            ..Self::default()
        })
    }
}

impl PersistentState {
    pub fn to_json(&self, limiter: &Limiter, now: Now) -> String {
        let stored = Stored {
            version: VERSION,
            saved_at: Some(now),
            limiter: limiter.clone(),
            state: self.clone(),
        };
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Takes in an earlier run's state. Where the two disagree, this run's holds.
    pub fn add_earlier(&mut self, earlier: Self) {
        let since = std::mem::replace(self, earlier);
        self.bots_paused_until = self.bots_paused_until.max(since.bots_paused_until);
        self.challenged_bots.extend(since.challenged_bots);
        self.seen_bots.extend(since.seen_bots);
        self.opponents.no_shows.extend(since.opponents.no_shows);
        self.opponents.pardons.extend(since.opponents.pardons);
        self.rating = since.rating.or(self.rating);
        // The lobby's next poll corrects the entry of any game that has had a move since.
        for (game, last_move) in since.opponents.last_moves {
            self.opponents.last_moves.entry(game).or_insert(last_move);
        }
        self.open_challenge = since.open_challenge.or(self.open_challenge.take());
        self.return_game = since.return_game.or(self.return_game.take());
        self.joined_arena = since.joined_arena.or(self.joined_arena.take());
        self.blocked.extend(since.blocked);
        self.levels.add_later(since.levels);
        // This run has read the list of finished games only as far back as its own start.
        if self.finished_games.complete_before_ms.is_none() {
            self.finished_games = since.finished_games;
        }
    }

    /// Forgets the users whose entries have expired, and any beyond `MAX_USERS`.
    pub fn prune(&mut self, now: Moment) {
        prune(&mut self.challenged_bots, now, |bot| {
            bot.wait_until + REFUSAL_MEMORY
        });
        prune(&mut self.seen_bots, now, |bot| bot.at + REFUSAL_MEMORY);
        prune(&mut self.opponents.pardons, now, |&at| at + REFUSAL_MEMORY);
        prune(&mut self.opponents.no_shows, now, |user| {
            user.rest_until + NO_SHOW_MEMORY
        });
    }

    /// The bot's entry, made if there is none.
    pub fn challenged_bot(&mut self, user: &Id) -> &mut ChallengedBot {
        self.challenged_bots.entry(user.clone()).or_default()
    }

    pub fn pardoned_at(&self, user: &str) -> Moment {
        let pardon = self.opponents.pardons.get(user);
        pardon.copied().unwrap_or(Moment::EARLIEST)
    }

    pub fn is_blocked(&self, user: &Id) -> bool {
        self.blocked.contains(&user.to_lowercase())
    }
}

fn prune<T>(users: &mut BTreeMap<Id, T>, now: Moment, expiry: impl Fn(&T) -> Moment) {
    users.retain(|_, entry| expiry(entry) > now);
    while users.len() > MAX_USERS
        && let Some((earliest, _)) = users.iter().min_by_key(|(_, entry)| expiry(entry))
    {
        users.remove(&earliest.clone());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lichess::CallKind;

    pub const VERSION_1: &str = r#"{
        "version": 1,
        "limiter": {"challenge": {
            "sent": [{"secs": 90, "nanos": 0}], "paused_until": {"secs": 150, "nanos": 0}
        }},
        "games": [{"id": "g", "opponent": "b", "bot": true, "at": {"secs": 95, "nanos": 0}}],
        "bots_paused_until": {"secs": 0, "nanos": 0},
        "rivals": {"b": {
            "wait_until": {"secs": 500, "nanos": 0}, "refusals": 2, "refused_clocks": ["1+1"]
        }},
        "open_challenge": "c",
        "return_game": {"user": "b", "clock": "3+2", "rated": true, "white": false}
    }"#;

    /// The monotonic clock reads `moment` seconds when the system's reads `unix_time`.
    fn clocks(moment: u64, unix_time: u64) -> Now {
        Now {
            moment: Moment::after_epoch(DAY * 100 + Duration::from_secs(moment)),
            unix_time: Duration::from_secs(unix_time),
        }
    }

    fn assert_holds_the_example(json: &str, now: Now, seconds_since_100: u64) {
        let Remembered { state, limiter, .. } = Remembered::from_json(json, now).unwrap();
        let seconds_until = |moment: Moment| (moment - now.moment).as_secs() + seconds_since_100;
        let rival = Id::try_from("b".to_owned()).unwrap();
        let bot = &state.challenged_bots[&rival];
        assert_eq!(limiter.challenges_left(now.moment), 169);
        assert_eq!(seconds_until(limiter.ready_at(CallKind::Challenge)), 50);
        assert_eq!(seconds_until(bot.wait_until), 400);
        assert_eq!(bot.refusals, 2);
        assert_eq!(bot.refused_clocks, ["1+1".parse().unwrap()]);
        assert_eq!(state.open_challenge.unwrap().as_str(), "c");
        assert_eq!(state.return_game.unwrap().user, rival);
    }

    #[test]
    fn version_1_opens_whole_and_again_once_saved_as_the_current_version() {
        let now = clocks(7000, 100);
        assert_holds_the_example(VERSION_1, now, 0);
        let remembered = Remembered::from_json(VERSION_1, now).unwrap();
        let json = remembered.state.to_json(&remembered.limiter, now);
        assert!(json.starts_with(r#"{"version":4,"#));
        assert_holds_the_example(&json, clocks(5, 130), 30);
    }

    #[test]
    fn version_2_keeps_its_blocks_and_levels_beside_those_made_since() {
        let version_2 = r#"{
            "version": 2,
            "saved_at": {"moment": {"secs": 9, "nanos": 0}, "unix_time": {"secs": 99, "nanos": 0}},
            "limiter": {}, "games": [], "bots_paused_until": {"secs": 0, "nanos": 0}, "rivals": {},
            "open_challenge": null, "return_game": null, "joined_arena": null, "blocked": ["pest"],
            "levels": [
                {"id": "ann", "choice": "2", "auto_step": 2},
                {"id": "bob", "choice": "4", "auto_step": 4}
            ]
        }"#;
        let user = |name: &str| Id::from_typed_name(name).unwrap();
        let earlier = Remembered::from_json(version_2, clocks(0, 100)).unwrap();
        let mut state = PersistentState::default();
        state.levels.choose(&user("bob"), "7".parse().unwrap());
        state.add_earlier(earlier.state);
        let settings = crate::config::for_test("").levels;
        let level = |name| {
            state
                .levels
                .level_of(Some(&user(name)), &settings)
                .unwrap()
                .number()
        };
        assert_eq!(["ann", "bob"].map(level), [2, 7]);
        assert!(state.is_blocked(&user("Pest")));
    }

    #[test]
    fn a_newer_version_is_refused() {
        let result = Remembered::from_json(r#"{"games":7,"version":999}"#, clocks(0, 100));
        assert!(matches!(result, Err(UnreadableState::Newer(999))));
    }

    #[test]
    fn what_was_saved_in_the_future_blocks_nothing() {
        let now = clocks(0, 10);
        let Remembered { state, limiter, .. } = Remembered::from_json(VERSION_1, now).unwrap();
        assert!(limiter.ready_at(CallKind::Challenge) <= now.moment);
        assert!(
            state
                .challenged_bots
                .values()
                .all(|bot| bot.wait_until <= now.moment)
        );
    }
}
