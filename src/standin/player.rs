//! The stand-in's other players.

use serde::Deserialize;
use shakmaty::{Bitboard, Move, Position, Role};

use super::Millis;
use crate::rules::{Game, position_after};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PlayerKind {
    Human,
    Bot,
    Ai,
    Anonymous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Style {
    /// Takes material and gives checks, looking one reply ahead.
    Greedy,
    Random,
    /// Moves only on command.
    Manual,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Player {
    pub name: String,
    #[serde(rename = "is")]
    pub kind: PlayerKind,
    pub rating: i32,
    pub style: Style,
    pub think_ms: Millis,
    /// Resigns rather than move once this many plies are played.
    pub resigns_at: Option<usize>,
    /// To a challenge: `accept`, `ignore`, `capped`, `refuse`, or a reason to decline.
    pub answer: String,
    pub plays_three_check: bool,
    /// A bot without one is not among the online bots.
    pub has_bio: bool,
}

impl Default for Player {
    fn default() -> Self {
        Self {
            name: "Guest".into(),
            kind: PlayerKind::Human,
            rating: 1500,
            style: Style::Greedy,
            think_ms: 0,
            resigns_at: None,
            answer: "accept".into(),
            plays_three_check: true,
            has_bio: true,
        }
    }
}

impl Player {
    pub fn id(&self) -> String {
        self.name.to_lowercase()
    }

    pub fn choose_move(&self, game: &Game, rng: &mut fastrand::Rng) -> Option<Move> {
        let moves = game.position().legal_moves();
        if self.style == Style::Random {
            return rng.choice(moves);
        }
        moves.into_iter().max_by_key(|&mv| {
            let next = position_after(game.position(), mv);
            let best_reply = next
                .legal_moves()
                .into_iter()
                .map(|reply| gain(&next, reply))
                .max()
                .unwrap_or(0);
            2 * gain(game.position(), mv) - 2 * best_reply.min(5000)
                + opening_bonus(mv)
                + rng.i32(0..30)
        })
    }
}

/// Enough sense of the opening for a game worth watching.
fn opening_bonus(mv: Move) -> i32 {
    let central = 7 - (2 * mv.to().file() as i32 - 7).abs();
    let develops = mv
        .from()
        .is_some_and(|from| Bitboard::BACKRANKS.contains(from));
    match mv.role() {
        _ if mv.is_castle() => 90,
        Role::King => -150,
        Role::Knight | Role::Bishop if develops => 25 + 5 * central,
        Role::Pawn => 7 * central,
        _ => 0,
    }
}

fn gain(position: &shakmaty::variant::ThreeCheck, mv: Move) -> i32 {
    let next = position_after(position, mv);
    let taken = mv
        .capture()
        .map_or(0, |role| [100, 300, 300, 500, 900, 0][role as usize - 1]);
    taken
        + if next.is_variant_end() {
            10_000
        } else {
            250 * i32::from(next.is_check())
        }
}
