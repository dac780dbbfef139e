//! What the page is told. It includes each legal move with the position that follows, so the page
//! shows a move at once and needs no rules of its own.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::time::Duration;

use serde::Serialize;
use shakmaty::san::San;
use shakmaty::{Color, Move, Position};

use super::table::Terms;
use crate::rules::{Game, uci};
use crate::standin::SeatView;
use crate::status::{PositionView, Replay};

#[derive(Serialize)]
pub struct TableView {
    /// Changes with everything but the running clock.
    pub revision: String,
    /// Puts in order the answers that overtake each other.
    taken_at_micros: u64,
    game: Option<GameView>,
}

#[derive(Serialize)]
pub struct GameView {
    #[serde(flatten)]
    terms: Terms,
    person_is_white: bool,
    #[serde(flatten)]
    replay: Replay,
    /// Empty unless it is the person's turn.
    legal_moves: Vec<LegalMove>,
    /// White's, then Black's.
    clocks_ms: [Option<u64>; 2],
    /// None while neither clock runs.
    white_ticking: Option<bool>,
    /// The game was interrupted, and its clocks wait for the page.
    is_paused: bool,
    /// Lichess's status. None while the game runs.
    ending: Option<String>,
    /// None while it runs, and if nobody won.
    person_won: Option<bool>,
    draw_offered: bool,
    takeback_asked: bool,
    chat: Vec<(String, String)>,
}

#[derive(Serialize)]
struct LegalMove {
    uci: String,
    san: String,
    position: PositionView,
}

impl TableView {
    pub fn of(game: Option<GameView>, now: Duration) -> Self {
        let mut hasher = DefaultHasher::new();
        if let Some(game) = &game {
            (
                &game.terms.id,
                &game.replay.moves,
                &game.ending,
                game.is_paused,
            )
                .hash(&mut hasher);
            String::from(game.terms.level).hash(&mut hasher);
            (game.draw_offered, game.takeback_asked, &game.chat).hash(&mut hasher);
        }
        Self {
            revision: format!("{:x}", hasher.finish()),
            taken_at_micros: now.as_micros() as u64,
            game,
        }
    }
}

impl GameView {
    pub fn of(terms: Terms, seat: SeatView) -> Self {
        let chess = &seat.chess;
        let mut legal_moves = Vec::new();
        if seat.ending.is_none() && chess.turn() == seat.color {
            let moves = chess.position().legal_moves();
            legal_moves.extend(moves.into_iter().map(|mv| LegalMove::of(chess, mv)));
        }
        let clock = |side| seat.clocks.map(|clocks| clocks[side].as_millis() as u64);
        Self {
            terms,
            person_is_white: seat.color.is_white(),
            replay: Replay::from_ply(chess, 0),
            legal_moves,
            clocks_ms: [Color::White, Color::Black].map(clock),
            white_ticking: seat.is_clock_running.then(|| chess.turn().is_white()),
            is_paused: seat.is_paused,
            ending: seat.ending,
            person_won: seat.winner.map(|winner| winner == seat.color),
            draw_offered: seat.draw_offered,
            takeback_asked: seat.takeback_asked,
            chat: seat.chat,
        }
    }
}

impl LegalMove {
    fn of(game: &Game, mv: Move) -> Self {
        let next = game.after(mv);
        let suffix = if next.position().is_check() { "+" } else { "" };
        Self {
            uci: uci(mv),
            san: format!("{}{suffix}", San::from_move(game.position(), mv)),
            position: PositionView::of(&next, |_| None),
        }
    }
}
