//! Arena tournaments.

use serde::Deserialize;
use serde_json::json;

use super::api::{ApiResult, OK_BODY, error, not_found, success};
use super::site::Site;
use super::terms::Terms;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Arena {
    pub id: String,
    terms: Terms,
    bots_allowed: bool,
    #[serde(rename = "games")]
    games_left: u32,
}

impl Site {
    pub fn show_arena(&self, id: &str) -> ApiResult {
        let arena = self.arenas.get(id).ok_or_else(not_found)?;
        success(json!({
            "id": id,
            "variant": arena.terms.variant,
            "isFinished": arena.games_left == 0,
        }))
    }

    pub fn join_arena(&mut self, id: &str) -> ApiResult {
        let arena = self.arenas.get_mut(id).ok_or_else(not_found)?;
        if !arena.bots_allowed || arena.games_left == 0 {
            return Err(error(400, "You cannot join this tournament"));
        }
        let mut games = self.running.values();
        if !games.any(|game| game.terms.arena.as_deref() == Some(id)) {
            arena.games_left -= 1;
            let terms = Terms {
                arena: Some(id.to_owned()),
                ..arena.terms.clone()
            };
            let game_id = self.new_id();
            let _ = self.start_game(game_id, terms);
        }
        success(OK_BODY)
    }
}
