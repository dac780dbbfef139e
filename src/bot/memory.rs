//! What the bot remembers across restarts: its use of the rate limits, recent games, and
//! how other bots answered its challenges.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::lichess::limits::{DAY, Limiter};
use crate::lichess::{BOT_GAMES_PER_DAY, Id, Offer, TimeControl};
use crate::time::Moment;

const VERSION: u32 = 1;
const MAX_GAMES: usize = 4096;
const MAX_RIVALS: usize = 2048;
/// How long a rival's tastes are kept once it may be challenged again.
const RIVAL_MEMORY: Duration = DAY.saturating_mul(30);

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Memory {
    version: u32,
    pub limiter: Limiter,
    /// The games begun in the last day that count towards a limit, oldest first.
    games: VecDeque<Started>,
    /// Until when Lichess itself refuses us games against bots.
    pub bots_paused_until: Moment,
    pub rivals: BTreeMap<Id, Rival>,
    /// Our challenge that may still be open, so that a restart can cancel it.
    pub open_challenge: Option<Id>,
    /// The second game of a colour pair.
    pub return_game: Option<Offer>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Started {
    id: Id,
    opponent: Id,
    bot: bool,
    at: Moment,
}

/// A bot that we have challenged.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Rival {
    pub wait_until: Moment,
    /// Challenges in a row that led to no game.
    pub refusals: u32,
    pub refused_clocks: Vec<TimeControl>,
}

impl Memory {
    pub fn from_json(json: &str, now: Moment) -> anyhow::Result<Self> {
        let mut memory: Self = serde_json::from_str(json)?;
        anyhow::ensure!(
            memory.version == VERSION,
            "they have version {}, and this thrice reads version {VERSION}",
            memory.version
        );
        memory.limiter.clamp_to(now);
        memory.bots_paused_until = memory.bots_paused_until.min(now + DAY);
        memory
            .games
            .iter_mut()
            .for_each(|game| game.at = game.at.min(now));
        Ok(memory)
    }

    /// Forgets what is too old or too much, and returns the rest.
    pub fn pruned_json(&mut self, now: Moment) -> String {
        self.version = VERSION;
        self.games.retain(|game| game.at + DAY > now);
        self.games
            .drain(..self.games.len().saturating_sub(MAX_GAMES));
        self.rivals
            .retain(|_, rival| rival.wait_until + RIVAL_MEMORY > now);
        while self.rivals.len() > MAX_RIVALS
            && let Some(soonest) = self
                .rivals
                .iter()
                .min_by_key(|(_, rival)| rival.wait_until)
                .map(|(id, _)| id.clone())
        {
            self.rivals.remove(&soonest);
        }
        serde_json::to_string(self).unwrap_or_default()
    }

    /// Counts a game once, however often it is announced.
    pub fn note_game(&mut self, id: &Id, opponent: &Id, bot: bool, now: Moment) {
        if !self.games.iter().any(|game| game.id == *id) {
            self.games.push_back(Started {
                id: id.clone(),
                opponent: opponent.clone(),
                bot,
                at: now,
            });
        }
    }

    fn today(&self, now: Moment) -> impl Iterator<Item = &Started> {
        self.games.iter().filter(move |game| game.at + DAY > now)
    }

    pub fn games_today_with(&self, opponent: &Id, now: Moment) -> usize {
        self.today(now)
            .filter(|game| opponent.is_user(Some(&game.opponent)))
            .count()
    }

    pub fn bot_games_today(&self, now: Moment) -> usize {
        self.today(now).filter(|game| game.bot).count()
    }

    /// How many more games against bots Lichess allows now.
    pub fn bot_games_left(&self, now: Moment) -> usize {
        if now < self.bots_paused_until {
            0
        } else {
            BOT_GAMES_PER_DAY.saturating_sub(self.bot_games_today(now))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::lichess::CallKind;

    #[test]
    fn version_1_still_opens() {
        let json = r#"{"version":1,"limiter":{"challenge":{"sent":[{"secs":90,"nanos":0}],"paused_until":{"secs":150,"nanos":0}}},
            "games":[{"id":"g","opponent":"b","bot":true,"at":{"secs":95,"nanos":0}}],"bots_paused_until":{"secs":0,"nanos":0},
            "rivals":{"b":{"wait_until":{"secs":500,"nanos":0},"refusals":2,"refused_clocks":["1+1"]}},"open_challenge":"c",
            "return_game":{"user":"b","clock":"3+2","rated":true,"white":false}}"#;
        let now = Moment::after_epoch(Duration::from_secs(100));
        let mut memory = Memory::from_json(json, now).unwrap();
        assert_eq!(
            (
                memory.bot_games_left(now),
                memory.limiter.ready_at(CallKind::Challenge).unix_millis()
            ),
            (99, 150_000)
        );
        assert_eq!(
            memory.pruned_json(now),
            json.split_whitespace().collect::<String>()
        );
        assert!(Memory::from_json(r#"{"version":2}"#, now).is_err());
    }
}
