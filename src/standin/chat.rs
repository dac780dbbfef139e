//! A game's chat, with the lines that Lichess drops.

use serde_json::{Value, json};

use super::api::{ApiResult, OK_BODY, not_found, reply, success};
use super::player::{Player, PlayerKind};
use super::site::{Site, Topic};
use super::{Millis, Request, payloads};

/// A person's last lines are forgotten after this much silence.
const FLOOD_MEMORY: Millis = 60_000;

pub struct ChatLine {
    pub room: String,
    pub author: String,
    pub text: String,
}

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

fn has_link(text: &str) -> bool {
    let text = text.to_lowercase();
    let is_address = |word: &str| {
        let mut parts = word.split('.').skip(1);
        parts.any(|part| matches!(part, "com" | "org" | "edu"))
    };
    let mut words = text.split(|c: char| !c.is_alphanumeric() && c != '.');
    text.contains("http://") || text.contains("https://") || words.any(is_address)
}

impl Site {
    pub fn bot_says(&mut self, id: &str, request: &Request) -> ApiResult {
        let text = request.field("text").unwrap_or_default();
        if text.is_empty() || text.encode_utf16().count() > 140 {
            let length = text.chars().count();
            self.limits
                .note_violation(format!("a chat line of {length} characters"));
            let form_error = json!({"error": {"text": ["Maximum length is 140"]}});
            return Err(reply(400, &form_error));
        }
        self.game(id).ok_or_else(not_found)?;
        if !has_link(&text) {
            let room = request.field("room").unwrap_or_default();
            self.say(id, &room, &self.account.clone(), &text);
        }
        success(OK_BODY)
    }

    /// The opponent types a line. Returns whether it reaches the bot: a person's near repeat does
    /// not, nor a line by an anonymous player, nor one from an arena, which has a chat of its own.
    pub fn opponent_says(&mut self, id: &str, room: &str, text: &str) -> bool {
        let now = self.now();
        let Some(game) = self.game(id) else {
            return false;
        };
        let author = game.terms.opponent.clone();
        let arrives = match author.kind {
            PlayerKind::Bot => true,
            PlayerKind::Ai | PlayerKind::Anonymous => false,
            PlayerKind::Human if room == "player" && game.terms.arena.is_some() => false,
            PlayerKind::Human => {
                let recent = self.recent_lines.entry(author.id()).or_default();
                recent.admit(text, now)
            }
        };
        if arrives {
            self.say(id, room, &author, text);
        }
        arrives
    }

    /// Delivers a line and keeps it, also after the game.
    pub fn say(&mut self, id: &str, room: &str, author: &Player, text: &str) {
        let line = payloads::chat_line(room, author, text);
        self.publish(&Topic::Game(id.to_owned()), &line);
        if let Some(game) = self.game_mut(id) {
            game.chat.push(ChatLine {
                room: room.to_owned(),
                author: author.name.clone(),
                text: text.to_owned(),
            });
        }
    }

    pub fn player_room(&self, id: &str) -> ApiResult {
        let game = self.game(id).ok_or_else(not_found)?;
        let lines = game.chat.iter().filter(|line| line.room == "player");
        let lines = lines.map(|line| json!({"user": line.author, "text": line.text}));
        success(lines.collect::<Value>())
    }
}
