//! Which of the account's finished games have been stored and announced. It outlasts a restart,
//! so that each game counts once. All times are starts of games, by the server's clock.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Reached only if the server's list of finished games stays out of reach.
const MAX_GAMES: usize = 1000;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CountedGames {
    /// No game that began before this is missing. None until the server has first been asked.
    complete_before_ms: Option<i64>,
    /// The later ones, by id.
    started_ms: BTreeMap<String, i64>,
}

impl CountedGames {
    pub fn complete_before_ms(&self) -> Option<i64> {
        self.complete_before_ms
    }

    /// Older games are forgotten, as nobody asks for them again.
    pub fn contains(&self, id: &str) -> bool {
        self.started_ms.contains_key(id)
    }

    pub fn add(&mut self, id: &str, started_ms: i64) {
        self.started_ms.insert(id.to_owned(), started_ms);
        if self.started_ms.len() > MAX_GAMES
            && let Some(&oldest) = self.started_ms.values().min()
        {
            self.set_complete_before(oldest.saturating_add(1));
        }
    }

    /// The time never moves back.
    pub fn set_complete_before(&mut self, time_ms: i64) {
        self.complete_before_ms = self.complete_before_ms.max(Some(time_ms));
        self.started_ms.retain(|_, started| *started >= time_ms);
    }

    /// Takes in an earlier run's, which could not be read at the start.
    pub fn add_earlier(&mut self, earlier: Self) {
        self.complete_before_ms = earlier.complete_before_ms.or(self.complete_before_ms);
        self.started_ms.extend(earlier.started_ms);
    }
}
