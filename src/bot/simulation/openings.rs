//! The book, and what past games teach.

use std::collections::BTreeSet;

use super::*;
use crate::engine::board::Board;
use crate::engine::book::Book;
use crate::rules::Game;

const FIRST_MOVES: [&str; 10] = [
    "e2e4", "b1c3", "g1f3", "e2e3", "d2d4", "c2c4", "g1h3", "b2b3", "a2a3", "g2g3",
];

const BOOK: &str = "engine = {book = true, max_move_time = \"100ms\"}";

/// A game in which we are Black, and have had time to answer `moves`.
fn answer(sim: &mut Sim, moves: &str) -> String {
    let game = sim.start_manual(json!({"white": false, "moves": moves}));
    sim.run(1.0);
    game
}

fn finish(sim: &mut Sim, game: &str, status: &str, bot_wins: bool) {
    sim.in_game(
        game,
        json!({"end": {"status": status, "bot_wins": bot_wins}}),
    );
    sim.run(3.0);
}

#[test]
fn the_book_answers_the_usual_first_moves_without_a_search_unless_it_is_off() {
    for (settings, nodes) in [(BOOK, 0), ("engine.book = false", 1)] {
        let mut sim = Sim::new(settings);
        for mv in FIRST_MOVES {
            let game = answer(&mut sim, mv);
            finish(&mut sim, &game, "resign", true);
            assert_eq!(sim.records[&game].stats[0].nodes, nodes, "{mv}");
        }
    }
}

#[test]
fn a_clock_that_buys_a_deeper_search_than_the_books_gets_one() {
    for (initial_ms, nodes) in [(60_000, 0), (1_800_000, 1)] {
        let mut sim = Sim::new("engine.book = true");
        let book = Book::parse("thrice book 2\ne2e4 e7e6 b1c3: b8c6 0; 20000000 0").unwrap();
        sim.tell(Input::BookRead(Box::new(book)));
        let terms = json!({"white": false, "moves": "e2e4 e7e6 b1c3", "initial_ms": initial_ms});
        let game = sim.start_manual(terms);
        sim.run(1.0);
        assert_eq!(sim.records[&game].stats[0].nodes, nodes);
    }
}

#[test]
fn a_book_move_that_lost_gives_way_to_its_equal() {
    let (book, mut rng) = (Book::embedded(), fastrand::Rng::with_seed(1));
    let mut replies = |moves: &str| {
        let board = Board::from(Game::default().continued(moves).unwrap().position());
        (0..40)
            .map(|_| book.choose(&board, &mut rng).unwrap().mv.0)
            .collect::<BTreeSet<_>>()
            .len()
    };
    let first = FIRST_MOVES
        .into_iter()
        .find(|first| replies(first) > 1)
        .unwrap();
    let mut sim = Sim::new(BOOK);
    let lost = answer(&mut sim, first);
    finish(&mut sim, &lost, "variantEnd", false);
    for _ in 0..20 {
        let game = answer(&mut sim, first);
        finish(&mut sim, &game, "resign", true);
        assert_ne!(sim.sent[&game], sim.sent[&lost]);
    }
}

/// Whether the search that answers `terms` leaves out `mv`. The game is then aborted.
fn leaves_out(sim: &mut Sim, terms: &Value, mv: &str) -> bool {
    sim.engine = Engine::Stuck;
    let game = sim.start_manual(terms.clone());
    sim.run(0.2);
    let job = sim.jobs.values().next().unwrap();
    let searched = job.known.moves_to_search(&job.game);
    finish(sim, &game, "aborted", false);
    !searched.is_empty() && searched.iter().all(|searched| searched.to_string() != mv)
}

#[test]
fn a_search_looks_for_a_better_move_than_one_that_lost_even_after_a_restart() {
    let terms = json!({"white": false, "moves": "a2a3 h7h6 a1a2 h8h7 a2a1"});
    for (status, avoided) in [("variantEnd", true), ("outoftime", false)] {
        let mut sim = Sim::new("");
        let lost = sim.start_manual(terms.clone());
        sim.run(1.0);
        finish(&mut sim, &lost, status, false);
        let mv = sim.sent[&lost][0].clone();
        assert_eq!(leaves_out(&mut sim, &terms, &mv), avoided);
        sim.restart();
        sim.run(70.0);
        assert_eq!(leaves_out(&mut sim, &terms, &mv), avoided);
    }
}

#[test]
fn only_a_rated_game_against_the_same_opponent_leaves_a_win_at_the_twentieth_ply() {
    let moves = "a2a3 a7a6 b2b3 b7b6 c2c3 c7c6 g2g3 g7g6 h2h3 h7h6 a3a4 a6a5 b3b4 b6b5 c3c4 c6c5 \
                 g3g4 g6g5 h3h4";
    let terms = |name, rated| json!({"white": false, "moves": moves, "rated": rated, "opponent": {"name": name}});
    let mut sim = Sim::new("");
    let won = sim.start_manual(terms("Rival", true));
    sim.run(1.0);
    finish(&mut sim, &won, "resign", true);
    let mv = sim.sent[&won][0].clone();
    assert!(leaves_out(&mut sim, &terms("Rival", true), &mv));
    assert!(!leaves_out(&mut sim, &terms("Rival", false), &mv));
    assert!(!leaves_out(&mut sim, &terms("Other", true), &mv));
}

#[test]
fn a_worse_book_move_is_played_only_against_somebody_far_weaker() {
    for (rating, expected) in [(1900, 1), (900, 2)] {
        let mut sim = Sim::new(BOOK);
        let book = "thrice book 2\ne2e4: e7e6 -300, b8c6 -335; 20000000 0";
        sim.tell(Input::BookRead(Box::new(Book::parse(book).unwrap())));
        let mut replies = BTreeSet::new();
        for _ in 0..30 {
            let opponent = json!({"rating": rating});
            let game =
                sim.start_manual(json!({"white": false, "moves": "e2e4", "opponent": opponent}));
            sim.run(1.0);
            sim.in_game(&game, json!({"end": {"status": "aborted"}}));
            sim.run(3.0);
            replies.insert(sim.sent[&game].clone());
        }
        assert_eq!(replies.len(), expected, "{replies:?}");
    }
}
