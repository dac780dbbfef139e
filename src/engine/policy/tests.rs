use shakmaty::attacks::{attacks, king_attacks};
use shakmaty::{Bitboard, Color, Square};

use super::*;
use crate::engine::Engine;
use crate::engine::attacks::CHECKERS;
use crate::engine::movegen::MoveGenerator;
use crate::engine::simd::Scalar;
use crate::rules::testing::random_game;
use crate::rules::{Game, parse_fen};

fn quiet_moves(board: &Board) -> Vec<Move> {
    let mut moves = Vec::new();
    MoveGenerator::new(board, &AttackMap::new(board)).quiet_others(|_, mv| moves.push(mv));
    moves
}

fn gain(board: &Board, evaluation: Evaluation, mv: Move) -> i32 {
    let map = AttackMap::new(board);
    let predictor = Predictor::new(Scalar, Policy::embedded(), board, &map, evaluation);
    predictor.gain(board.occupant(mv.from()), mv)
}

#[test]
fn the_fills_agree_with_attacks_square_by_square() {
    for seed in 0..200 {
        let board = Board::from(random_game(seed, 40).position());
        let (us, map) = (board.turn(), AttackMap::new(&board));
        let found = squares::for_each_role(Scalar, &board, &map);
        for role in CHECKERS {
            let attacking = |targets: Bitboard| {
                let hits = |&from: &Square| {
                    attacks(from, role.of(us), board.occupied()).intersects(targets)
                };
                Bitboard::from_iter(Square::ALL.into_iter().filter(hits)).0
            };
            let found = found[role_index(role)];
            let enemies = board.side(!us) & !board.role(Role::King);
            assert_eq!(found.attack[2], attacking(enemies));
            assert_eq!(found.attack[3], attacking(king_attacks(board.king(!us))));
            let their_checks = map.all_direct_checks(&board, !us);
            assert_eq!(found.defence[0], attacking(their_checks));
        }
    }
}

#[test]
fn threatening_a_guarded_check_counts_only_if_it_is_the_last() {
    for (counts, expected) in [("3+3", false), ("1+3", true)] {
        let fen = format!("r3k3/8/8/8/8/2N5/8/4K3 w - - {counts}");
        let guarded = fen.replace("r3k3/8", "2r1k3/4p3");
        let finds_d5 = |fen: &str| {
            let board = Board::from(&parse_fen(fen).unwrap());
            let knight = squares::for_each_role(Scalar, &board, &AttackMap::new(&board))[1];
            Bitboard(knight.attack[0]).contains(Square::D5)
        };
        assert_eq!((finds_d5(&fen), finds_d5(&guarded)), (true, expected));
    }
}

#[test]
fn swapping_the_colours_changes_nothing() {
    use shakmaty::{CastlingMode, EnPassantMode, Position, variant::ThreeCheck};
    for seed in 0..100 {
        let position = random_game(seed, 40).position().clone();
        let setup = position.to_setup(EnPassantMode::Legal).into_mirrored();
        let mirrored: ThreeCheck = setup.position(CastlingMode::Standard).unwrap();
        let gains = |position: &ThreeCheck| {
            let board = Board::from(position);
            let gain = |mv| gain(&board, Evaluation::default(), mv);
            let mut gains = Vec::from_iter(quiet_moves(&board).into_iter().map(gain));
            gains.sort_unstable();
            gains
        };
        assert_eq!(gains(&position), gains(&mirrored));
    }
}

/// Fails if the inputs change and the policy is not trained again.
#[test]
fn the_embedded_policy_mostly_knows_the_better_of_two_quiet_moves() {
    let mut engine = Engine::new(1).unwrap();
    let (mut right, mut pairs) = (0, 0);
    for seed in 0..300 {
        let game: Game = random_game(seed, 16);
        let board = Board::from(game.position());
        let has_last_check = Color::ALL.iter().any(|&c| board.remaining_checks(c) < 2);
        if board.in_check() || has_last_check {
            continue;
        }
        let mut searched = engine.gains(&game);
        let quiets = quiet_moves(&board);
        searched.moves.retain(|(mv, _)| quiets.contains(mv));
        let predict = |&(mv, actual)| (gain(&board, searched.evaluation, mv), actual);
        let gains = Vec::from_iter(searched.moves.iter().map(predict));
        for (a, b) in gains.iter().flat_map(|a| gains.iter().map(move |b| (a, b))) {
            if a.1 >= b.1 + 100 {
                pairs += 1;
                right += u32::from(a.0 > b.0);
            }
        }
    }
    assert!(
        pairs > 10_000 && right * 100 > pairs * 80,
        "{right} of {pairs}"
    );
}
