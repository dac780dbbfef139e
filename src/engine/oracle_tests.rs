//! Holds the fast board against shakmaty in seeded random games.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use shakmaty::Position;
use shakmaty::variant::ThreeCheck;

use super::attacks::AttackMap;
use super::board::Board;
use super::movegen::{MoveGenerator, legal_moves, perft};
use super::moves::Move;
use super::simd::Scalar;
use crate::rules::{parse_fen, write_fen};

/// Rich in castling, en passant, promotion and discovered checks.
const STARTS: [&str; 6] = [
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq -",
    "r3k2r/pp1q1ppp/2n2n2/1BbppbB1/3PP3/2N2N2/PPPQ1PPP/R3K2R w KQkq -",
    "5k2/pppp4/8/r3P2K/1P1p4/8/2P1PPP1/B7 b - -",
    "1n2k1n1/P1P4P/5P2/8/8/5p2/p1p4p/1N2K1N1 w - -",
    "5k2/8/8/8/8/8/8/R3K2R b KQ -",
    "8/2p1p3/8/RB1P3k/K3p1br/8/3P1P2/8 w - -",
];

fn compare(position: &ThreeCheck, board: &Board, rng: &mut fastrand::Rng) {
    let fen = write_fen(position);
    // Equality covers the hashes, the check counts and the checkers.
    assert_eq!(*board, Board::from(position), "{fen}");
    assert_eq!(board.checkers(), position.checkers(), "{fen}");

    let mut expected: Vec<u16> = position
        .legal_moves()
        .into_iter()
        .map(|mv| Into::<Move>::into(mv).0)
        .collect();
    let mut found: Vec<u16> = legal_moves(board).iter().map(|mv| mv.0).collect();
    expected.sort_unstable();
    found.sort_unstable();
    assert_eq!(found, expected, "{fen}");
    let lost = board.remaining_checks(!board.turn()) == 0 || found.is_empty() && board.in_check();
    assert_eq!(
        lost,
        position.outcome().winner() == Some(!position.turn()),
        "{fen}"
    );
    if position.is_variant_end() {
        return;
    }

    let map = AttackMap::new(board);
    let generator = MoveGenerator::new(board, &map);
    let mut any_check = false;
    for mv in position.legal_moves() {
        let checks = position.clone().play(mv).unwrap().is_check();
        assert_eq!(map.gives_check(board, mv.into()), checks, "{fen} {mv}");
        assert!(generator.is_legal(mv.into()), "{fen} {mv}");
        let child = board.after(mv.into());
        let mut quickly = *board;
        quickly.play(mv.into(), map.checkers_after(board, mv.into()));
        assert_eq!(quickly, child, "{fen} {mv}");
        if mv.promotion().is_none()
            && (child.castling(), child.en_passant(), board.en_passant())
                == (board.castling(), None, None)
        {
            assert_eq!(
                board.approximate_key_after(mv.into(), checks),
                child.key(),
                "{fen} {mv}"
            );
        }
        any_check |= checks;
    }
    assert_eq!(generator.any_check(Scalar).is_some(), any_check, "{fen}");
    generator.noisy(|mv| assert!(board.is_noisy(mv)));
    generator.quiet_checks(|mv| assert!(!board.is_noisy(mv) && board.after(mv).in_check()));
    generator.quiet_others(|role, mv| {
        assert_eq!(role, board.occupant(mv.from()));
        assert!(!board.is_noisy(mv) && !board.after(mv).in_check());
    });
    for _ in 0..100 {
        let bits = rng.u16(..) >> rng.choice([0, 4]).unwrap();
        assert_eq!(
            generator.is_legal(Move(bits)),
            expected.contains(&bits),
            "{fen} {bits}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 1500,
        rng_seed: RngSeed::Fixed(3),
        ..ProptestConfig::default()
    })]

    #[test]
    fn board_agrees_with_shakmaty(seed: u64, start in prop::sample::select(&STARTS[..])) {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut position = parse_fen(start).unwrap();
        let mut board = Board::from(&position);
        for _ in 0..150 {
            compare(&position, &board, &mut rng);
            let Some(mv) = rng.choice(position.legal_moves()) else { break };
            position.play_unchecked(mv);
            board = board.after(mv.into());
        }
    }
}

#[test]
fn the_hash_tells_all_check_counts_apart() {
    let key = |(white, black)| {
        Board::from(&parse_fen(&format!("{} {white}+{black}", STARTS[0])).unwrap()).key()
    };
    let keys: std::collections::HashSet<u64> = (1..=3)
        .flat_map(|w| (1..=3).map(move |b| (w, b)))
        .map(key)
        .collect();
    assert_eq!(keys.len(), 9);
}

#[test]
fn perft_agrees_with_shakmaty() {
    for fen in STARTS {
        let position = parse_fen(&format!("{fen} 2+1")).unwrap();
        assert_eq!(
            perft(&Board::from(&position), 3, &super::Control::untimed()),
            Some(shakmaty::perft(&position, 3)),
            "{fen}"
        );
    }
}
