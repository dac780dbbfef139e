//! Moves that are found without a search or the book.

use shakmaty::{Move, Position};

use crate::rules::Game;

/// The only move, or one that wins on the spot.
pub fn obvious_move(game: &Game) -> Option<Move> {
    match game.position().legal_moves()[..] {
        [only] => Some(only),
        _ => game.winning_move(),
    }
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
