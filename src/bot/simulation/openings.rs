//! The book, and what losses teach.

use std::collections::BTreeSet;

use super::*;
use crate::engine::board::Board;
use crate::engine::book::{Book, MarkedDown};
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
        let stored = crate::bot::message::StoredOpenings {
            book: Some(book),
            ..Default::default()
        };
        sim.tell(Input::OpeningsRead(Box::new(stored)));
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
            .map(|_| {
                book.choose(&board, &MarkedDown::new(), &mut rng)
                    .unwrap()
                    .mv
                    .0
            })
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

#[test]
fn the_move_that_lost_a_game_is_not_searched_again_even_after_a_restart() {
    const LINE: &str = "a2a3 h7h6 a1a2 h8h7 a2a1";
    for (status, avoided) in [("variantEnd", true), ("outoftime", false)] {
        let mut sim = Sim::new("");
        sim.score = 50;
        let lost = answer(&mut sim, LINE);
        sim.score = -900;
        sim.opponent_moves(&lost, "b2b3");
        sim.run(1.0);
        finish(&mut sim, &lost, status, false);
        assert_eq!(sim.sent[&lost].len(), 2);
        let (worst_move, legal) = (
            sim.sent[&lost][0].clone(),
            Game::default()
                .continued(LINE)
                .unwrap()
                .position()
                .legal_moves()
                .len(),
        );
        sim.engine = Engine::Stuck;
        for _ in 0..2 {
            let game = answer(&mut sim, LINE);
            let only: Vec<String> = sim
                .jobs
                .values()
                .next()
                .unwrap()
                .only
                .iter()
                .map(ToString::to_string)
                .collect();
            assert_eq!(
                (only.len(), only.contains(&worst_move)),
                (if avoided { legal - 1 } else { 0 }, false)
            );
            finish(&mut sim, &game, "resign", true);
            sim.restart();
            sim.run(70.0);
        }
    }
}
