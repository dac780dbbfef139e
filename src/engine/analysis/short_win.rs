//! Wins in one and two, found by trying every move. The engine prunes, and so can miss one.

use shakmaty::Position;

use super::Line;
use crate::engine::Score;
use crate::engine::score::{loss_in, win_in};
use crate::rules::Game;

/// The line of a win in one or two for the side to move, or of its loss in one.
pub fn line(game: &Game) -> Option<Line> {
    win_in_one(game)
        .or_else(|| loss_in_one(game))
        .or_else(|| win_in_two(game))
}

fn win_in_one(game: &Game) -> Option<Line> {
    Some(Line {
        score: Score(win_in(1)),
        moves: vec![game.winning_move()?],
    })
}

fn loss_in_one(game: &Game) -> Option<Line> {
    let mut moves = Vec::new();
    for defence in game.position().legal_moves() {
        let next = game.after(defence);
        let win = next.winning_move().filter(|_| next.outcome().is_none())?;
        moves = vec![defence, win];
    }
    let score = Score(loss_in(2));
    (!moves.is_empty()).then_some(Line { score, moves })
}

fn win_in_two(game: &Game) -> Option<Line> {
    game.position().legal_moves().into_iter().find_map(|mv| {
        let next = game.after(mv);
        let rest = loss_in_one(&next).filter(|_| next.outcome().is_none())?;
        Some(Line {
            score: Score(win_in(3)),
            moves: [vec![mv], rest.moves].concat(),
        })
    })
}
