//! What the bot remembers across restarts: recent games, how other bots answered its
//! challenges and, stored beside those, its use of the rate limits.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::lichess::limits::{DAY, Limiter};
use crate::lichess::{BOT_GAMES_PER_DAY, Id, Offer, TimeControl};
use crate::time::Moment;

const VERSION: u32 = 1;
const MAX_GAMES: usize = 4096;
const MAX_CHALLENGED_BOTS: usize = 2048;
/// How long a bot's refusals are remembered once it may be challenged again.
const REFUSAL_MEMORY: Duration = DAY.saturating_mul(30);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct PersistentState {
    /// The games begun in the last day that count towards a limit, oldest first.
    games: VecDeque<StartedGame>,
    /// Until when Lichess itself refuses us games against bots.
    bots_paused_until: Moment,
    #[serde(rename = "rivals")]
    challenged_bots: BTreeMap<Id, ChallengedBot>,
    /// Our challenge that may still be open, so that a restart can cancel it.
    open_challenge: Option<Id>,
    /// The second game of a colour pair.
    return_game: Option<Offer>,
    #[serde(skip)]
    unsaved: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct StartedGame {
    id: Id,
    opponent: Id,
    bot: bool,
    at: Moment,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ChallengedBot {
    pub wait_until: Moment,
    /// Challenges in a row that led to no game.
    pub refusals: u32,
    pub refused_clocks: Vec<TimeControl>,
}

/// The JSON in the database.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Stored {
    version: u32,
    limiter: Limiter,
    #[serde(flatten)]
    state: PersistentState,
}

impl PersistentState {
    pub fn from_json(json: &str, now: Moment) -> anyhow::Result<(Self, Limiter)> {
        let Stored {
            version,
            mut limiter,
            mut state,
        } = serde_json::from_str(json)?;
        anyhow::ensure!(
            version == VERSION,
            "they have version {version}, and this thrice reads version {VERSION}"
        );
        limiter.clamp_to(now);
        state.bots_paused_until = state.bots_paused_until.min(now + DAY);
        for game in &mut state.games {
            game.at = game.at.min(now);
        }
        Ok((state, limiter))
    }

    pub fn to_json(&self, limiter: &Limiter) -> String {
        let stored = Stored {
            version: VERSION,
            limiter: limiter.clone(),
            state: self.clone(),
        };
        serde_json::to_string(&stored).unwrap_or_default()
    }

    /// Whether the state needs saving. It then counts as saved.
    pub fn take_unsaved(&mut self) -> bool {
        std::mem::take(&mut self.unsaved)
    }

    /// Forgets what is too old or too much.
    pub fn prune(&mut self, now: Moment) {
        self.games.retain(|game| game.at + DAY > now);
        self.games
            .drain(..self.games.len().saturating_sub(MAX_GAMES));
        let bots = &mut self.challenged_bots;
        bots.retain(|_, bot| bot.wait_until + REFUSAL_MEMORY > now);
        while bots.len() > MAX_CHALLENGED_BOTS
            && let Some((soonest, _)) = bots.iter().min_by_key(|(_, bot)| bot.wait_until)
        {
            bots.remove(&soonest.clone());
        }
    }

    /// Counts a game once, however often it is announced.
    pub fn note_game(&mut self, id: &Id, opponent: &Id, bot: bool, now: Moment) {
        if !self.games.iter().any(|game| game.id == *id) {
            self.games.push_back(StartedGame {
                id: id.clone(),
                opponent: opponent.clone(),
                bot,
                at: now,
            });
            self.unsaved = true;
        }
    }

    fn games_today(&self, now: Moment) -> impl Iterator<Item = &StartedGame> {
        self.games.iter().filter(move |game| game.at + DAY > now)
    }

    pub fn games_today_with(&self, opponent: &Id, now: Moment) -> usize {
        self.games_today(now)
            .filter(|game| opponent.is_user(Some(&game.opponent)))
            .count()
    }

    pub fn bot_games_today(&self, now: Moment) -> usize {
        self.games_today(now).filter(|game| game.bot).count()
    }

    /// How many more games against bots Lichess allows now.
    pub fn bot_games_left(&self, now: Moment) -> usize {
        if now < self.bots_paused_until {
            0
        } else {
            BOT_GAMES_PER_DAY.saturating_sub(self.bot_games_today(now))
        }
    }

    pub fn pause_bot_games_until(&mut self, moment: Moment) {
        self.bots_paused_until = moment;
        self.unsaved = true;
    }

    pub fn challenged_bot(&self, user: &Id) -> Option<&ChallengedBot> {
        self.challenged_bots.get(user)
    }

    /// The bot's entry, made if there is none. Changes to it are saved.
    pub fn edit_challenged_bot(&mut self, user: &Id) -> &mut ChallengedBot {
        self.unsaved = true;
        self.challenged_bots.entry(user.clone()).or_default()
    }

    pub fn open_challenge(&self) -> Option<&Id> {
        self.open_challenge.as_ref()
    }

    pub fn set_open_challenge(&mut self, id: Option<Id>) {
        self.open_challenge = id;
        self.unsaved = true;
    }

    pub fn return_game(&self) -> Option<&Offer> {
        self.return_game.as_ref()
    }

    pub fn set_return_game(&mut self, offer: Option<Offer>) {
        self.return_game = offer;
        self.unsaved = true;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lichess::CallKind;

    const VERSION_1: &str = r#"{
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

    fn at(seconds: u64) -> Moment {
        Moment::after_epoch(Duration::from_secs(seconds))
    }

    #[test]
    fn version_1_still_opens() {
        let (state, limiter) = PersistentState::from_json(VERSION_1, at(100)).unwrap();
        assert_eq!(state.bot_games_left(at(100)), 99);
        assert_eq!(limiter.ready_at(CallKind::Challenge), at(150));
        let compact: String = VERSION_1.split_whitespace().collect();
        assert_eq!(state.to_json(&limiter), compact);
        assert!(PersistentState::from_json(r#"{"version":2}"#, at(100)).is_err());
    }
}
