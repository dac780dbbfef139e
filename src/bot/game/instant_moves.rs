//! Moves that take no search.

use shakmaty::{Move, Position};

use crate::bot::context::Context;
use crate::bot::message::SearchReport;
use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::{MarkedDown, USUAL_NODES_PER_SECOND};
use crate::engine::time::Budget;
use crate::rules::{Game, parse_move};

/// The only move, or one that wins on the spot.
pub fn obvious_move(game: &Game) -> Option<Move> {
    match game.position().legal_moves()[..] {
        [only] => Some(only),
        _ => game.winning_move(),
    }
}

/// A move from the opening book, with the reply that the book expects. None if the budget buys a
/// deeper search than the book has had.
pub fn book_move(game: &Game, budget: Budget, cx: &mut Context) -> Option<(Move, SearchReport)> {
    let board = Board::from(game.position());
    let usual_speed = USUAL_NODES_PER_SECOND * cx.settings.engine.threads as u64;
    let nodes = budget.nodes_at(cx.search_speed.unwrap_or(usual_speed));
    if !cx.book.has_searched(&board, nodes) {
        return None;
    }
    let marked_down = cx.losing_moves.marked_down();
    let choice = cx.book.choose(&board, &marked_down, &mut cx.rng)?;
    let after = board.after(choice.mv);
    let reply = cx.book.choose(&after, &MarkedDown::new(), &mut cx.rng);
    let report = cx.notes.book_move.insert(SearchReport {
        best: choice.mv.to_string(),
        reply: reply.map(|reply| reply.mv.to_string()),
        score: Score(choice.score),
        depth: 0,
        nodes: 0,
        nodes_per_second: 0,
    });
    (parse_move(game.position(), &report.best).ok()).zip(Some(report.clone()))
}

/// For when the search gives nothing: the biggest capture that does not lose on the spot.
pub fn fallback_move(game: &Game) -> Option<Move> {
    game.position().legal_moves().into_iter().max_by_key(|&mv| {
        let mut next = game.clone();
        next.play(mv);
        (next.winning_move().is_none(), mv.capture())
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::game_at;
    use crate::rules::uci;

    #[test]
    fn the_fallback_does_not_walk_into_the_third_check() {
        // Taking the knight would open the back rank to the rook.
        let game = game_at("r5k1/5ppp/8/3n4/8/8/5PPP/3R2K1 w - - 3+1");
        let mut next = game.clone();
        next.play(fallback_move(&game).unwrap());
        assert_eq!(next.winning_move(), None);
        let game = game_at("r5k1/5ppp/8/3n4/8/7P/5PP1/3R2K1 w - - 3+3");
        assert_eq!(uci(fallback_move(&game).unwrap()), "d1d5");
    }
}
