//! Whether a game may be played below full strength, and the chat command `!level`.

use crate::bot::context::Context;
use crate::bot::game::chat_commands::Command;
use crate::config::settings::LevelChoice;
use crate::engine::Level;
use crate::lichess::wire::Player;
use crate::lichess::{Ending, Id};
use crate::store::{GameInfo, Outcome};

const USAGE: &str = "Type !level 1 (easiest) to !level 8, !level max, or !level auto to follow \
                     your results";

/// Lichess drops a person's line that nearly repeats their last.
const CHOSEN: &str = "That holds for your casual games. To change it again at once, add a word: \
                      !level 4 please";

/// Whether the opponent may choose a level. Playing weakly in a rated game would be sandbagging.
pub enum LevelAccess {
    NotAPerson,
    Rated,
    /// The opponent cannot see the players' chat, so could neither learn nor change a level.
    Arena,
    /// An anonymous player has no id, and gets the default.
    Open(Option<Id>),
}

impl LevelAccess {
    pub fn of(opponent: &Player, rated: bool, in_arena: bool) -> Self {
        if opponent.is_bot() || opponent.ai_level.is_some() {
            Self::NotAPerson
        } else if in_arena {
            Self::Arena
        } else if rated {
            Self::Rated
        } else {
            Self::Open(opponent.id.clone())
        }
    }

    pub fn is_person(&self) -> bool {
        !matches!(self, Self::NotAPerson)
    }

    /// The level in force now. None is full strength.
    pub fn level(&self, cx: &Context) -> Option<Level> {
        let Self::Open(player) = self else {
            return None;
        };
        cx.state
            .levels
            .level_of(player.as_ref(), &cx.settings.levels)
    }

    pub fn choice(&self, cx: &Context) -> LevelChoice {
        let Self::Open(player) = self else {
            return LevelChoice::Max;
        };
        cx.state
            .levels
            .choice_of(player.as_ref(), &cx.settings.levels)
    }

    fn is_auto(&self, cx: &Context) -> bool {
        self.choice(cx) == LevelChoice::Auto
    }

    /// Whether the opponent can use the command.
    pub fn can_choose(&self, cx: &Context) -> bool {
        matches!(self, Self::Open(Some(_))) && Command::Level(None).is_on(&cx.settings)
    }

    /// A sentence for the greeting.
    pub fn greeting(&self, cx: &Context) -> Option<String> {
        self.can_choose(cx).then(|| match self.level(cx) {
            Some(_) => format!("{} Type !level to change that.", self.describe(cx)),
            None => "For an easier game, type !level 1 to !level 8.".to_owned(),
        })
    }

    pub fn describe(&self, cx: &Context) -> String {
        let strength = match self.level(cx) {
            Some(level) => format!("level {} of 8", level.number()),
            None => "full strength".to_owned(),
        };
        let how = if self.is_auto(cx) { " (auto)" } else { "" };
        format!("I play at {strength}{how}.")
    }

    /// Carries out the opponent's `!level`, and returns the answer.
    pub fn on_command(&self, choice: Option<LevelChoice>, cx: &mut Context) -> String {
        let player = match self {
            _ if !cx.settings.levels.enabled => {
                return "I play at full strength: my levels are turned off.".to_owned();
            }
            Self::Rated => {
                return "I play rated games at full strength. Play casual to choose a level."
                    .to_owned();
            }
            Self::NotAPerson | Self::Arena | Self::Open(None) => {
                return "I play at full strength: levels are for people who challenge me."
                    .to_owned();
            }
            Self::Open(Some(player)) => player,
        };
        let Some(choice) = choice else {
            return format!("{} {USAGE}", self.describe(cx));
        };
        cx.state.edit().levels.choose(player, choice);
        format!("{} {CHOSEN}", self.describe(cx))
    }

    pub fn on_game_over(&self, info: &GameInfo, cx: &mut Context) {
        if let Self::Open(Some(player)) = self
            && self.is_auto(cx)
            && info.outcome != Outcome::Void
        {
            cx.state.edit().levels.step_auto(player, info.outcome);
        }
    }
}

/// What to tell a person who has won this game. `auto` has already taken its step.
pub fn congratulation(game: &GameInfo, cx: &Context) -> Option<String> {
    let (levels, settings) = (&cx.state.levels, &cx.settings);
    let is_signed_in_person = !game.opponent_is_bot && game.opponent_rating.is_some();
    let was_abandoned = game.initial_seconds.is_none() && game.ending == Some(Ending::Resign);
    if game.outcome != Outcome::Loss || !is_signed_in_person || was_abandoned {
        return None;
    }
    let Some(beaten) = game.level else {
        return Some("Well played! You beat me at full strength.".to_owned());
    };
    let player = Id::try_from(game.opponent.clone()).ok();
    let next = if levels.choice_of(player.as_ref(), &settings.levels) == LevelChoice::Auto {
        match levels.level_of(player.as_ref(), &settings.levels) {
            Some(level) => format!(" Next time I play at level {}.", level.number()),
            None => " Next time I play at full strength.".to_owned(),
        }
    } else if Command::Level(None).is_on(settings) {
        let next = LevelChoice::from(Level::new(beaten + 1));
        format!(" In your next game, try !level {}.", String::from(next))
    } else {
        String::new()
    };
    Some(format!("Well played! You beat level {beaten}.{next}"))
}
