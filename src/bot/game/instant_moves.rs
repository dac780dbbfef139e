//! Moves that take no search.

use shakmaty::{Move, Position};

use crate::bot::losing_moves::LosingMoves;
use crate::bot::message::SearchReport;
use crate::engine::Score;
use crate::engine::board::Board;
use crate::engine::book::Book;
use crate::rules::{Game, parse_move};

/// The only move, or one that wins on the spot.
pub fn obvious_move(game: &Game) -> Option<Move> {
    match game.position().legal_moves()[..] {
        [only] => Some(only),
        _ => game.winning_move(),
    }
}

/// A move from the opening book, with the reply that the book expects.
pub fn book_move(
    game: &Game,
    losing_moves: &LosingMoves,
    rng: &mut fastrand::Rng,
) -> Option<(Move, SearchReport)> {
    let book = Book::embedded();
    let board = Board::from(game.position());
    let has_lost = |key, mv| losing_moves.lost_with_book_move(key, mv);
    let choice = book.choose(&board, &has_lost, rng)?;
    let reply = book.choose(&board.after(choice.mv), &|_, _| false, rng);
    let report = SearchReport {
        best: choice.mv.to_string(),
        reply: reply.map(|reply| reply.mv.to_string()),
        score: Score(choice.score),
        depth: 0,
        nodes: 0,
        nodes_per_second: 0,
    };
    Some((parse_move(game.position(), &report.best).ok()?, report))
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
