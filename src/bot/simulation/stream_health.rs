//! A game's stream is healthy when it has kept working. Until then the list of running games shows
//! the opponent's moves.

use super::*;
use crate::standin::{Disturbance, random_rules};

impl Sim {
    /// Every game stream gives the game, and is then hit by `effect`.
    fn break_streams_after_the_game(&mut self, effect: &str) {
        let rule = json!({"on": "game_line", "containing": "gameFull", "effect": {"then": effect}});
        self.order(json!({"fault": rule}));
    }

    fn empty_all_streams(&mut self) {
        self.order(json!({"fault": {"on": "game_line", "effect": "silence"}}));
        self.order(json!({"outage": 1}));
    }
}

#[test]
fn streams_that_fail_right_after_the_game_are_backed_off_and_the_move_is_in_time() {
    for effect in ["corrupt", "cut", "close"] {
        let mut sim = Sim::new("");
        sim.break_streams_after_the_game(effect);
        let game = sim.game_in_progress(60_000);
        sim.run(20.0);
        let opens = sim.calls(Route::GameStream).len();
        assert!(opens <= 15, "{effect}: {opens}");
        sim.answers_within(&game, 2.5);
    }
}

#[test]
fn the_warning_stays_until_a_stream_has_kept_working() {
    for effect in ["corrupt", "cut", "close", "silence"] {
        let mut sim = Sim::new("");
        sim.break_streams_after_the_game(effect);
        sim.game_in_progress(600_000);
        sim.run(20.0);
        for _ in 0..400 {
            assert!(sim.snapshot().games[0].stream_failing, "{effect}");
            sim.run(0.25);
        }
        assert_eq!(sim.problems(Problem::GameStream).len(), 1);
        sim.order(json!("heal"));
        sim.run(60.0);
        assert!(!sim.snapshot().games[0].stream_failing, "{effect}");
        assert!(sim.notices.last().unwrap().is_over);
    }
}

#[test]
fn one_break_or_a_slow_answer_raises_no_warning() {
    let mut sim = Sim::new("");
    sim.fault("game_stream", json!({"slow": 3500}), 2);
    let game = sim.game_in_progress(600_000);
    sim.run(30.0);
    sim.order(json!({"close": {"game": game}}));
    sim.run(30.0);
    assert_eq!(sim.problems(Problem::GameStream), [""; 0]);
}

#[test]
fn a_whole_game_is_played_from_the_list_while_every_stream_stays_empty() {
    let mut sim = Sim::new("");
    sim.engine = Engine::Typical;
    let terms = json!({"opponent": {"think_ms": 700}, "lasts_plies": 70, "rated": true});
    let game = sim.order(json!({"start": terms}));
    sim.run(3.0);
    sim.empty_all_streams();
    sim.run(200.0);
    let (report, record) = (sim.game(&game), &sim.records[&game]);
    assert_eq!((report.won, &report.moves), (Some(true), &record.moves));
    assert_eq!((record.info.outcome, sim.games_counted), (Outcome::Win, 1));
    assert_eq!(sim.server.summary().over_budget, 0);
}

#[test]
fn the_list_shows_castling_and_which_piece_a_pawn_became() {
    let moves = "e2e4 a7a6 g1f3 a6a5 f1e2 a5a4 h2h4 h7h6";
    let promoting = "h2h4 g7g5 h4g5 g8f6 g5g6 f6e4 g6g7 e4d6";
    for (moves, next) in [(moves, "e1h1"), (promoting, "g7h8n"), (promoting, "g7h8q")] {
        let mut sim = Sim::new("");
        let game = sim.start_manual(json!({"white": false, "moves": moves}));
        sim.run(1.0);
        sim.empty_all_streams();
        sim.opponent_moves(&game, next);
        sim.run(5.0);
        let report = sim.game(&game);
        assert_eq!(
            (report.plies, &report.moves),
            (10, &sim.records[&game].moves)
        );
    }
}

/// Four games that make 100 moves a minute between them, as in the soak, and three at 1+0.
#[test]
fn playing_from_the_list_keeps_within_the_servers_limit() {
    for seed in random::seeds(0..24) {
        let mut sim = Sim::stopped("challenge.concurrency = 4", seed);
        let (games, initial_ms, increment_ms, think_ms) = match seed % 4 {
            0 => (3, 60_000, 0, 700),
            _ => (4, 180_000, 3000, 2400),
        };
        if games == 3 {
            sim.engine = Engine::Typical;
        }
        sim.restart();
        for _ in 0..games {
            sim.order(json!({"start": {
                "opponent": {"think_ms": think_ms},
                "initial_ms": initial_ms,
                "increment_ms": increment_ms,
                "lasts_plies": if games == 3 { 60 } else { 200 },
            }}));
        }
        sim.run(10.0);
        for rule in random_rules() {
            sim.order(rule);
        }
        sim.run(if games == 3 { 0.0 } else { 60.0 });
        let kind = [Disturbance::EmptyStreams, Disturbance::BrokenStreams][seed as usize / 4 % 2];
        for command in kind.draw(&mut fastrand::Rng::with_seed(seed)).0 {
            sim.order(command);
        }
        sim.run(150.0);
        let most_calls = sim.server.summary().most_calls;
        assert!(most_calls <= 180, "seed {seed}: {most_calls}");
    }
}

#[test]
fn a_long_clock_does_not_stretch_the_back_off_until_the_game_can_be_claimed() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(280_000);
    sim.fault_for("game_stream", json!({"status": 429}), 20);
    sim.order(json!({"close": {"game": game}}));
    sim.run(60.0);
    let mut times = sim.calls(Route::GameStream).into_iter().map(|call| call.at);
    let (last, before) = (times.next_back().unwrap(), times.next_back().unwrap());
    assert!(last - before < 10_000, "{}", last - before);
}
