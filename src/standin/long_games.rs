//! Lines for games that must last, whatever the bot plays.

use std::collections::HashSet;
use std::sync::LazyLock;

use shakmaty::variant::ThreeCheck;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{EnPassantMode, Move, Position, Rank, Role};

/// One more than a game can have, so that the line never runs out.
const LINE_PLIES: usize = 602;
/// The first plies move pawns, to let the pieces out.
const OPENING_PAWN_PLIES: usize = 4;
/// A pawn moves after this many plies without one, well before the fifty-move rule applies.
const PLIES_BETWEEN_PAWN_MOVES: u32 = 70;

static LINES: LazyLock<Vec<Vec<Move>>> =
    LazyLock::new(|| (0..).filter_map(try_line).take(8).collect());

/// A line from the start position with no capture, no check and no position twice. Each side
/// keeps to its own three ranks, so that an engine finds it about even.
pub fn quiet_line(rng: &mut fastrand::Rng) -> &'static [Move] {
    &LINES[rng.usize(..LINES.len())]
}

/// None if the random walk comes to a dead end.
fn try_line(seed: u64) -> Option<Vec<Move>> {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut position = ThreeCheck::default();
    let mut seen: HashSet<Zobrist64> = HashSet::new();
    let mut line = Vec::new();
    while line.len() < LINE_PLIES {
        seen.insert(position.zobrist_hash(EnPassantMode::Legal));
        let needs_pawn_move =
            line.len() < OPENING_PAWN_PLIES || position.halfmoves() >= PLIES_BETWEEN_PAWN_MOVES;
        let mut moves = position.legal_moves();
        rng.shuffle(&mut moves);
        let mv = moves.into_iter().find(|&mv| {
            let mut next = position.clone();
            next.play_unchecked(mv);
            (mv.role() == Role::Pawn) == needs_pawn_move
                && mv.role() != Role::King
                && position.turn().relative_rank(mv.to().rank()) <= Rank::Third
                && !next.is_check()
                && !seen.contains(&next.zobrist_hash(EnPassantMode::Legal))
        })?;
        position.play_unchecked(mv);
        line.push(mv);
    }
    Some(line)
}

#[cfg(test)]
mod tests {
    use crate::rules::Game;

    #[test]
    fn no_rule_ends_a_line() {
        for line in super::LINES.iter() {
            let mut game = Game::default();
            for &mv in line {
                game.play(mv);
                assert_eq!(game.outcome(), None, "at ply {}", game.ply());
            }
            assert!(game.ply() > 601);
        }
    }
}
