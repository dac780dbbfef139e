//! Which level a person plays against: their own choice, or failing that the operator's.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};

use crate::config::settings::{self, LevelChoice};
use crate::engine::Level;
use crate::lichess::Id;
use crate::store::Outcome;

/// So many players are remembered: the latest to choose a level or to play at `auto`.
const MAX_PLAYERS: usize = 2000;
const FIRST_AUTO_STEP: u8 = 3;
/// The step above level 8.
const FULL_STRENGTH_STEP: u8 = 9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Player {
    id: Id,
    /// None until they choose.
    choice: Option<LevelChoice>,
    /// The level that `auto` gives them next.
    auto_step: u8,
}

/// Ordered by when each entry last changed, oldest first.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PlayerLevels(VecDeque<Player>);

impl PlayerLevels {
    /// An anonymous player has no id.
    fn find(&self, id: Option<&Id>) -> Option<&Player> {
        self.0.iter().rfind(|player| player.id.is_user(id))
    }

    pub fn choice_of(&self, id: Option<&Id>, settings: &settings::Levels) -> LevelChoice {
        if !settings.enabled {
            return LevelChoice::Max;
        }
        let own = self.find(id).and_then(|player| player.choice);
        own.unwrap_or(settings.default)
    }

    /// None is full strength.
    pub fn level_of(&self, id: Option<&Id>, settings: &settings::Levels) -> Option<Level> {
        match self.choice_of(id, settings) {
            LevelChoice::Max => None,
            LevelChoice::Fixed(level) => Some(level),
            LevelChoice::Auto => Level::new(
                self.find(id)
                    .map_or(FIRST_AUTO_STEP, |player| player.auto_step),
            ),
        }
    }

    /// `auto` carries on from the last level that the player chose by number.
    pub fn choose(&mut self, id: &Id, choice: LevelChoice) {
        let player = self.move_to_back(id);
        player.choice = Some(choice);
        if let LevelChoice::Fixed(level) = choice {
            player.auto_step = level.number();
        }
    }

    /// One level up when the player wins and one down when they lose, which settles where they
    /// score half. `ours` is the bot's outcome.
    pub fn step_auto(&mut self, id: &Id, ours: Outcome) {
        let player = self.move_to_back(id);
        let step = match ours {
            Outcome::Loss => player.auto_step.saturating_add(1),
            Outcome::Win => player.auto_step.saturating_sub(1),
            _ => player.auto_step,
        };
        player.auto_step = step.clamp(Level::MIN.number(), FULL_STRENGTH_STEP);
    }

    /// Adds the players of a later run, whose choices win.
    pub fn add_later(&mut self, later: Self) {
        for player in later.0 {
            let is_known = self.find(Some(&player.id)).is_some();
            if player.choice.is_some() || !is_known {
                let id = player.id.clone();
                *self.move_to_back(&id) = player;
            }
        }
    }

    /// Makes the player's entry the latest, or a new one.
    fn move_to_back(&mut self, id: &Id) -> &mut Player {
        let index = self.0.iter().position(|player| player.id.is_user(Some(id)));
        let known = index.and_then(|index| self.0.remove(index));
        self.0.drain(..self.0.len().saturating_sub(MAX_PLAYERS - 1));
        self.0.push_back_mut(known.unwrap_or_else(|| Player {
            id: id.clone(),
            choice: None,
            auto_step: FIRST_AUTO_STEP,
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn user(number: usize) -> Id {
        format!("user{number}").try_into().unwrap()
    }

    #[test]
    fn auto_goes_from_level_1_to_full_strength_and_no_further() {
        let settings = crate::config::for_test("levels.default = \"auto\"").levels;
        let mut levels = PlayerLevels::default();
        let mut after = |ours: Outcome, games: u32| {
            for _ in 0..games {
                levels.step_auto(&user(0), ours);
            }
            levels
                .level_of(Some(&user(0)), &settings)
                .map(Level::number)
        };
        assert_eq!(after(Outcome::Draw, 1), Some(3));
        assert_eq!(after(Outcome::Win, 5), Some(1));
        assert_eq!(after(Outcome::Loss, 20), None);
        assert_eq!(after(Outcome::Win, 1), Some(8));
    }

    #[test]
    fn the_player_who_chose_longest_ago_is_forgotten_first() {
        let settings = crate::config::for_test("").levels;
        let mut levels = PlayerLevels::default();
        for number in (0..MAX_PLAYERS).chain([0, MAX_PLAYERS]) {
            levels.choose(&user(number), LevelChoice::Fixed(Level::MIN));
        }
        let is_known = |number| levels.level_of(Some(&user(number)), &settings).is_some();
        assert_eq!([0, 1, 2].map(is_known), [true, false, true]);
        assert_eq!(levels.0.len(), MAX_PLAYERS);
    }
}
