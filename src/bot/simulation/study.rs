//! What an idle bot studies, and when.

use shakmaty::Color;

use super::*;
use crate::bot::message::StoredOpenings;
use crate::engine::board::Board;
use crate::engine::book::{Book, MAX_POSITIONS, Purpose};
use crate::engine::net::Net;
use crate::rules::Game;
use crate::rules::testing::random_game;

const OPENING: &str = "a2a3 h7h6 a1a2 h8h7 b2b3";

/// `entries` are lines of a book, up to the semicolon.
fn book_of(entries: &str) -> Book {
    let mut book = "thrice book 2\n".to_owned();
    for entry in entries.lines() {
        book += &format!("{entry}; 10000000 {:08x}\n", Net::embedded_checksum());
    }
    Book::parse(&book).unwrap()
}

impl Sim {
    fn studying(entries: &str) -> Self {
        let mut sim = Self::new("study.enabled = true");
        let stored = StoredOpenings {
            book: Some(book_of(entries)),
            ..StoredOpenings::default()
        };
        sim.tell(Input::OpeningsRead(Box::new(stored)));
        sim
    }

    /// Ends the search with this score, and returns what it was for and the position's ply.
    fn finish_study(&mut self, score: i32) -> (Purpose, usize) {
        let StudyJob { serial, task } = self.study.take().unwrap();
        self.tell(Input::Studied(serial, Some(task.pretend(score))));
        (task.purpose, task.game.ply())
    }

    /// As Black, after one move of our own.
    fn lose(&mut self, status: &str) {
        let game = self.start_manual(json!({"white": false, "moves": OPENING}));
        self.run(1.0);
        self.in_game(&game, json!({"end": {"status": status, "bot_wins": false}}));
        self.run(1.0);
    }
}

#[test]
fn study_is_off_by_default_and_while_paused_or_stopping() {
    let mut sim = Sim::new("");
    sim.tell(Input::OpeningsRead(Box::default()));
    assert!(sim.study.is_none() && sim.snapshot().study.is_none());

    let mut sim = Sim::studying(": e2e4 50");
    let first = sim.study.clone().unwrap();
    sim.tell(Input::Order(Ticket(1), Order::Pause));
    assert_eq!(sim.study, None);
    // A search that was stopped has no true score.
    sim.tell(Input::Studied(first.serial, Some(first.task.pretend(0))));
    assert_eq!(sim.book_entries, []);
    sim.tell(Input::Order(Ticket(2), Order::Resume));
    assert_eq!(sim.study.as_ref().unwrap().task, first.task);
    sim.game_in_progress(600_000);
    sim.tell(Input::Stop);
    assert_eq!((&sim.study, sim.exit), (&None, None));
}

#[test]
fn no_search_is_chosen_during_a_game() {
    let mut sim = Sim::studying(": e2e4 50");
    let game = sim.game_in_progress(600_000);
    sim.finish_study(0);
    sim.run(100.0);
    assert_eq!(sim.study, None);
    sim.in_game(
        &game,
        json!({"end": {"status": "resign", "bot_wins": true}}),
    );
    sim.run(1.0);
    assert!(sim.study.is_some());
}

#[test]
fn a_lost_game_comes_first_and_what_went_wrong_is_told() {
    let mut sim = Sim::studying(": e2e4 50");
    sim.lose("resign");
    // It was begun before the game.
    assert_eq!(sim.finish_study(0), (Purpose::Gap, 1));
    let lost = Purpose::LostGame(Color::Black);
    assert_eq!(sim.finish_study(900), (lost, 6));
    for ply in (0..6).rev() {
        assert_eq!(sim.finish_study(0), (lost, ply));
    }
    assert_ne!(sim.finish_study(0).0, lost);
    assert_eq!(sim.book_entries.len(), 9);
    let changes = sim.snapshot().study.unwrap().changes;
    let text = &changes.last().unwrap().text;
    assert!(
        text.starts_with("After 1.a3 h6 2.Ra2 Rh7 3.b3: 3..."),
        "{text}"
    );
    assert!(text.ends_with("(White +8.73), from a lost game."), "{text}");
}

#[test]
fn moves_that_keep_changing_places_are_listed_once() {
    let mut sim = Sim::studying(": e2e4 50, d2d4 45");
    for choices in ["d2d4 50, e2e4 -45", "e2e4 50, d2d4 -45"].repeat(3) {
        let book = book_of(&format!(": {choices}"));
        let entry = book.entry(&Board::from(Game::default().position()));
        let serial = sim.study.take().unwrap().serial;
        sim.tell(Input::Studied(serial, entry.cloned()));
    }
    let changes = sim.snapshot().study.unwrap().changes;
    assert_eq!(
        Vec::from_iter(changes.iter().map(|change| &change.text)),
        ["At the start: 1.e4 (White +0.50) replaces 1.d4 (Black +0.45)."]
    );
}

#[test]
fn study_says_why_it_waits() {
    let waiting = |sim: &Sim| sim.snapshot().study.unwrap().waiting.unwrap_or_default();
    assert!(waiting(&Sim::new("study.enabled = true")).contains("being read"));

    let mut sim = Sim::studying(": e2e4 50");
    assert_eq!(waiting(&sim), "");
    let serial = sim.study.take().unwrap().serial;
    sim.tell(Input::Studied(serial, None));
    assert!(waiting(&sim).contains("failed"));
    sim.tell(Input::Order(Ticket(1), Order::Pause));
    assert!(waiting(&sim).contains("paused"));
    sim.tell(Input::Order(Ticket(2), Order::Resume));
    assert_eq!(waiting(&sim), "");
    sim.game_in_progress(600_000);
    assert!(waiting(&sim).contains("a game"));
}

#[test]
fn a_loss_on_time_is_only_a_line_that_was_played() {
    let mut sim = Sim::studying(": e2e4 50");
    sim.lose("outoftime");
    sim.lose("outoftime");
    sim.finish_study(0);
    assert_eq!(sim.finish_study(0), (Purpose::PlayedLine, 1));
}

#[test]
fn a_position_that_recurs_comes_before_the_lost_games() {
    let mut sim = Sim::studying(": e2e4 50");
    sim.lose("resign");
    sim.lose("resign");
    sim.finish_study(0);
    assert_eq!(sim.finish_study(0), (Purpose::PlayedLine, 1));
}

#[test]
fn a_full_book_makes_room_for_a_lost_game() {
    let mut lines = HashMap::new();
    for seed in 0.. {
        let game = random_game(seed, 12);
        let Some(&mv) = game.position().legal_moves().first() else {
            continue;
        };
        let line = game.move_list(shakmaty::CastlingMode::Standard);
        let key = Board::from(game.position()).key();
        lines.insert(key, format!("{line}: {} 0", uci(mv)));
        if lines.len() == MAX_POSITIONS {
            break;
        }
    }
    let mut sim = Sim::studying(&Vec::from_iter(lines.into_values()).join("\n"));
    sim.lose("resign");
    for _ in 0..3 {
        sim.finish_study(0);
    }
    assert_eq!(sim.book_entries.len(), 3);
    assert_eq!(sim.snapshot().book_positions, MAX_POSITIONS);
}
