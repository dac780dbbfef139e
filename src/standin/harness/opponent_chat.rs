//! Which of an opponent's lines of chat reach the bot.

use crate::standin::player::PlayerKind;
use crate::standin::{Millis, Standin};

/// A person's last lines are forgotten after this much silence.
const FLOOD_MEMORY: Millis = 60_000;

/// What the flood filter knows of one person.
#[derive(Default)]
pub struct RecentLines {
    last_two: Vec<String>,
    typed_at: Millis,
}

impl RecentLines {
    /// Takes note of a line, and returns whether it gets through.
    fn admit(&mut self, text: &str, now: Millis) -> bool {
        if self.typed_at + FLOOD_MEMORY <= now {
            self.last_two.clear();
        }
        self.typed_at = now;
        let is_similar = |earlier: &String| strsim::levenshtein(earlier, text) <= 1;
        if self.last_two.iter().any(is_similar) {
            return false;
        }
        self.last_two.insert(0, text.to_owned());
        self.last_two.truncate(2);
        true
    }
}

impl Standin {
    /// The opponent types a line. Returns whether it reaches the bot: a person's near repeat does
    /// not, nor a line by an anonymous player, nor one from an arena, which has a chat of its own.
    pub fn opponent_says(&mut self, id: &str, room: &str, text: &str) -> bool {
        let now = self.site.now();
        let Some(game) = self.site.game(id) else {
            return false;
        };
        let author = game.terms.opponent.clone();
        let arrives = match author.kind {
            PlayerKind::Bot => true,
            PlayerKind::Ai | PlayerKind::Anonymous => false,
            PlayerKind::Human if room == "player" && game.terms.arena.is_some() => false,
            PlayerKind::Human => {
                let recent = self.harness.recent_lines.entry(author.id()).or_default();
                recent.admit(text, now)
            }
        };
        if arrives {
            self.site.say(id, room, &author, text);
        }
        arrives
    }
}
