//! Draws, takebacks, resigning, and opponents who do not play.

use super::*;

#[test]
fn a_no_show_is_aborted_after_30_s_for_a_bot_and_60_for_a_human() {
    for (kind, white, seconds) in [
        ("bot", false, 30.0),
        ("bot", true, 30.0),
        ("human", false, 60.0),
    ] {
        let mut sim = Sim::new("");
        let game = sim.start_manual(json!({"white": white, "opponent": {"is": kind}}));
        sim.run(seconds - 1.0);
        assert_eq!(sim.game(&game)["status"], "started");
        sim.run(2.0);
        assert_eq!(
            (
                sim.game(&game)["status"].clone(),
                sim.records[&game].info.outcome
            ),
            (json!("aborted"), Outcome::Void)
        );
    }
}

#[test]
fn the_win_is_claimed_unless_the_opponent_returns() {
    for returns in [false, true] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(600_000);
        sim.fault("claim", json!("ignore"), 1);
        sim.in_game(&game, json!({"leave": 8000}));
        sim.run(7.0);
        assert!(sim.calls("claim").is_empty());
        if returns {
            sim.in_game(&game, json!("return"));
        }
        sim.run(10.0);
        assert_eq!(
            (
                sim.game(&game)["won"] == true,
                sim.calls("claim").is_empty()
            ),
            (!returns, returns)
        );
    }
}

#[test]
fn takebacks_are_declined_unless_configured() {
    for (settings, answer) in [("", "no"), ("game.accept_takebacks = true", "yes")] {
        let mut sim = Sim::new(settings);
        let game = sim.game_in_progress(60_000);
        sim.in_game(&game, json!("ask_takeback"));
        sim.run(5.0);
        assert_eq!(sim.targets("takeback"), [answer]);
    }
}

/// A game of `moves` moves that the engine scores alike, with the opponent to move.
fn scored_game(settings: &str, score: i32, moves: u32) -> (Sim, String) {
    let mut sim = Sim::new(settings);
    sim.score = score;
    let script = "g1f3 g8f6 f3g1 f6g8 ".repeat(40);
    let terms = json!({"opponent": {"think_ms": 1000}, "initial_ms": 600_000, "script": script});
    let game = sim.order(json!({"start": terms}));
    sim.run(1.03 * f64::from(moves) - 0.5);
    (sim, game)
}

#[test]
fn a_draw_is_accepted_only_when_worse_or_long_level() {
    for (settings, score, moves, accepted) in [
        ("", 0, 5, false),
        ("", 0, 31, true),
        ("", 100, 31, false),
        ("", -200, 3, true),
        ("game.accept_draws = false", -200, 3, false),
    ] {
        let (mut sim, game) = scored_game(settings, score, moves);
        sim.in_game(&game, json!("offer_draw"));
        sim.run(0.1);
        assert_eq!(
            (sim.game(&game)["status"] == "draw", sim.calls("draw").len()),
            (accepted, 1),
            "{score} for {moves}"
        );
    }
}

#[test]
fn draws_are_offered_and_games_resigned_only_when_configured() {
    let offers = |settings| {
        scored_game(settings, 0, 45)
            .0
            .fields("move", "offeringDraw")
            .iter()
            .filter(|offer| *offer == "true")
            .count()
    };
    assert_eq!([offers(""), offers("game.offer_draws = true")], [0, 2]);
    let resignations = |settings| scored_game(settings, -3000, 10).0.calls("resign").len();
    assert_eq!(
        [resignations(""), resignations("game.resign = true")],
        [0, 1]
    );
}

#[test]
fn a_draw_offer_is_judged_on_the_position_in_which_it_stands() {
    for (score_before, score_now, accepted) in [(-400, 600, false), (600, -400, true)] {
        let mut sim = Sim::new("engine.ponder = false");
        sim.score = score_before;
        let game = sim.start_manual(json!({"moves": "e2e4 e7e6 g1f3 b8c6 f3g5 d8g5"}));
        sim.run(1.0);
        sim.score = score_now;
        sim.opponent_moves(&game, "g5d5");
        sim.in_game(&game, json!("offer_draw"));
        sim.run(5.0);
        let (status, plies) = if accepted {
            ("draw", 8)
        } else {
            ("started", 9)
        };
        assert_eq!(sim.game(&game)["status"], status);
        assert_eq!(sim.game(&game)["plies"], plies);
    }
}

#[test]
fn a_move_follows_if_accepting_a_draw_does_not_work() {
    let mut sim = Sim::new("");
    sim.score = -400;
    let game = sim.game_in_progress(60_000);
    sim.fault("draw", json!("hang"), 1);
    sim.opponent_moves(&game, "f1c4");
    sim.in_game(&game, json!("offer_draw"));
    sim.run(2.0);
    assert_eq!(sim.calls("draw").len(), 1);
    assert_eq!(sim.game(&game)["plies"], 6);
}

#[test]
fn takebacks_are_for_people_in_casual_games_three_a_game() {
    for (settings, kind, rated, granted) in [
        ("", "human", false, 3),
        ("", "human", true, 0),
        ("", "bot", false, 0),
        ("takebacks_for_bots = true", "bot", true, 0),
        ("takebacks_for_bots = true", "bot", false, 3),
        (
            "takebacks_when_rated = true\ntakebacks_per_game = 5",
            "human",
            true,
            5,
        ),
    ] {
        let mut sim = Sim::new(&format!("[game]\naccept_takebacks = true\n{settings}"));
        let moves = "g1f3 g8f6 b1c3 b8c6 a2a3 a7a6 h2h3 h7h6 b2b3 b7b6 g2g3 g7g6 a3a4 a6a5";
        let game =
            sim.start_manual(json!({"opponent": {"is": kind}, "rated": rated, "moves": moves}));
        for _ in 0..6 {
            sim.run(2.0);
            sim.in_game(&game, json!("ask_takeback"));
        }
        sim.run(2.0);
        let answers = sim.targets("takeback");
        assert_eq!(answers.len(), 6);
        let yes = answers.iter().filter(|answer| *answer == "yes").count();
        assert_eq!(yes, granted, "{settings} {kind} {rated}");
    }
}

#[test]
fn an_opponent_who_moves_is_back() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(600_000);
    sim.in_game(&game, json!({"leave": 8000}));
    sim.run(2.0);
    sim.answers_within(&game, 60.0);
    assert!(sim.calls("claim").is_empty());
}

#[test]
fn a_game_that_cannot_be_aborted_gives_up_its_slot_and_is_still_played() {
    let mut sim = Sim::new("challenge.concurrency = 1");
    sim.fault("abort", json!({"status": 400}), 1000);
    let idle = sim.start_manual(json!({"white": false}));
    sim.run(90.0);
    assert_eq!(sim.snapshot().slots_used, 0);
    sim.run(3600.0);
    assert!((5..=15).contains(&sim.calls("abort").len()));
    sim.opponent_moves(&idle, "e2e4");
    sim.run(1.0);
    assert_eq!(sim.game(&idle)["plies"], 2);
    assert_eq!(sim.snapshot().slots_used, 1);
}
