//! A game's chat, with the lines that Lichess drops.

use serde_json::json;

use super::api::{ApiResult, OK_BODY, not_found, reply, success};
use super::player::Player;
use super::site::{Site, Topic};
use super::{Request, payloads};

pub struct ChatLine {
    pub room: String,
    pub author: String,
    pub text: String,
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
            return Err(reply(400, form_error));
        }
        self.game(id).ok_or_else(not_found)?;
        if !has_link(&text) {
            let room = request.field("room").unwrap_or_default();
            self.say(id, &room, &self.account.clone(), &text);
        }
        success(OK_BODY)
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
}
