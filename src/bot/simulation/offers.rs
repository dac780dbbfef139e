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
        assert_eq!(sim.game(&game).status, "started");
        sim.run(2.0);
        assert_eq!(
            (
                sim.game(&game).status.as_str(),
                sim.records[&game].info.outcome
            ),
            ("aborted", Outcome::Void)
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
        assert!(sim.calls(Route::Claim).is_empty());
        if returns {
            sim.in_game(&game, json!("return"));
        }
        sim.run(10.0);
        assert_eq!(
            (
                sim.game(&game).won == Some(true),
                sim.calls(Route::Claim).is_empty()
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
        assert_eq!(sim.targets(Route::Takeback), [answer]);
    }
}

/// Twenty plies in which nothing is taken.
const QUIET_OPENING: &str = "a2a3 a7a6 b2b3 b7b6 c2c3 c7c6 d2d3 d7d6 e2e3 e7e6 g2g3 g7g6 h2h3 h7h6 \
                             a1a2 a8a7 h1h2 h8h7 g1f3 g8f6";

/// A bot with our own rating.
fn equal() -> Value {
    json!({"is": "bot", "rating": 2000})
}

/// A game of `moves` moves that the engine scores alike, with the opponent to move.
fn scored_game_with(mut opponent: Value, settings: &str, score: i32, moves: u32) -> (Sim, String) {
    let mut sim = Sim::new(settings);
    sim.score = score;
    opponent["think_ms"] = json!(1000);
    let script = "g1f3 g8f6 f3g1 f6g8 ".repeat(40);
    let terms = json!({"opponent": opponent, "initial_ms": 600_000, "script": script});
    let game = sim.order(json!({"start": terms}));
    sim.run(1.03 * f64::from(moves) - 0.5);
    (sim, game)
}

fn scored_game(settings: &str, score: i32, moves: u32) -> (Sim, String) {
    scored_game_with(equal(), settings, score, moves)
}

#[test]
fn a_draw_is_accepted_only_where_it_is_worth_more_than_playing_on() {
    let weak_bot = json!({"is": "bot", "rating": 1400});
    let person = json!({"rating": 900});
    for (opponent, settings, score, moves, accepted) in [
        (equal(), "", 0, 15, false),
        (equal(), "", 0, 31, true),
        (equal(), "", 100, 31, false),
        (equal(), "", -200, 12, true),
        (equal(), "", -900, 9, false),
        (equal(), "game.accept_draws = false", -200, 12, false),
        (weak_bot.clone(), "", 0, 31, false),
        (weak_bot, "", -500, 12, false),
        (person, "", -1500, 12, false),
    ] {
        let (mut sim, game) = scored_game_with(opponent, settings, score, moves);
        sim.in_game(&game, json!("offer_draw"));
        sim.run(0.1);
        assert_eq!(
            (
                sim.game(&game).status == "draw",
                sim.calls(Route::Draw).len()
            ),
            (accepted, 1),
            "{score} for {moves}"
        );
    }
}

#[test]
fn a_player_rated_900_gets_no_draw_for_1_e4() {
    let mut sim = Sim::new("engine.book = true");
    let game =
        sim.start_manual(json!({"opponent": {"rating": 900}, "white": false, "rated": true}));
    sim.run(1.0);
    sim.opponent_moves(&game, "e2e4");
    sim.run(1.0);
    assert!(sim.records[&game].stats[0].score < Some(-150));
    sim.in_game(&game, json!("offer_draw"));
    sim.run(1.0);
    assert_eq!(sim.targets(Route::Draw), ["no"]);
}

#[test]
fn draws_are_offered_and_games_resigned_only_when_configured() {
    let offers = |settings| {
        let moves = scored_game(settings, 0, 45).0.calls(Route::Move);
        let offers = moves
            .iter()
            .filter_map(|call| call.form.get("offeringDraw"));
        offers.filter(|offer| *offer == "true").count()
    };
    assert_eq!([offers(""), offers("game.offer_draws = true")], [0, 2]);
    let resignations = |settings| {
        scored_game(settings, -3000, 10)
            .0
            .calls(Route::Resign)
            .len()
    };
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
        let game = sim.start_manual(json!({"opponent": equal(), "moves": QUIET_OPENING}));
        sim.run(1.0);
        sim.score = score_now;
        sim.opponent_moves(&game, "a6a5");
        sim.in_game(&game, json!("offer_draw"));
        sim.run(5.0);
        let (status, plies) = if accepted {
            ("draw", 22)
        } else {
            ("started", 23)
        };
        assert_eq!(sim.game(&game).status, status);
        assert_eq!(sim.game(&game).plies, plies);
    }
}

#[test]
fn a_move_follows_if_accepting_a_draw_does_not_work() {
    let mut sim = Sim::new("");
    sim.score = -400;
    let terms = json!({"opponent": equal(), "white": false, "moves": QUIET_OPENING});
    let game = sim.start_manual(terms);
    sim.run(0.5);
    sim.fault("draw", json!("hang"), 1);
    sim.opponent_moves(&game, "a3a4");
    sim.in_game(&game, json!("offer_draw"));
    sim.run(2.0);
    assert_eq!(sim.calls(Route::Draw).len(), 1);
    assert_eq!(sim.game(&game).plies, 22);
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
        let answers = sim.targets(Route::Takeback);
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
    assert!(sim.calls(Route::Claim).is_empty());
}

#[test]
fn a_game_that_cannot_be_aborted_gives_up_its_slot_and_is_still_played() {
    let mut sim = Sim::new("challenge.concurrency = 1");
    sim.fault("abort", json!({"status": 400}), 1000);
    let idle = sim.start_manual(json!({"white": false}));
    sim.run(90.0);
    assert_eq!(sim.snapshot().slots_used, 0);
    sim.run(3600.0);
    assert!((5..=15).contains(&sim.calls(Route::Abort).len()));
    sim.opponent_moves(&idle, "e2e4");
    sim.run(1.0);
    assert_eq!(sim.game(&idle).plies, 2);
    assert_eq!(sim.snapshot().slots_used, 1);
}
