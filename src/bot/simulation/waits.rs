//! The clock bounds every wait, and is spent where games are decided.

use super::*;

/// When each call to a route was sent, in milliseconds.
fn times(sim: &Sim, route: Route) -> Vec<u64> {
    sim.calls(route).iter().map(|call| call.at).collect()
}

/// A game on a quiet line, against an opponent who moves at once and has all the time it needs.
fn quiet_game(sim: &mut Sim, initial_ms: u64, plies: usize) -> String {
    let game = sim.order(json!({"start": {"initial_ms": initial_ms, "lasts_plies": plies}}));
    sim.run(300.0);
    game
}

#[test]
fn when_each_first_post_hangs_the_wait_stays_short_and_is_not_taken_for_lag() {
    let mut sim = Sim::new("");
    sim.engine = Engine::Typical;
    sim.order(json!({"fault": {"on": "move", "effect": "hang", "first_tries": true}}));
    let game = quiet_game(&mut sim, 60_000, 140);
    assert_eq!(sim.game(&game).status, "resign");
    for posts in times(&sim, Route::Move).chunks(2) {
        assert!(posts[1] - posts[0] <= 700, "{posts:?}");
    }
    assert!(sim.records[&game].stats[20].lag_ms.unwrap() < 30);
}

#[test]
fn streams_that_stay_empty_or_hang_for_36_s_cost_no_game_at_one_minute() {
    for (on, effect) in [("game_line", "silence"), ("game_stream", "hang")] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(60_000);
        sim.fault_for(on, json!(effect), 36);
        sim.order(json!({"close": {"game": game}}));
        sim.answers_within(&game, 43.0);
    }
}

#[test]
fn after_a_short_outage_in_a_busy_spell_every_stream_is_back_within_5_s() {
    let mut sim = Sim::stopped("challenge.concurrency = 5", 1);
    // The stand-in would count the calls that the outage loses against its limit.
    sim.server = Standin::new(Setup {
        calls_per_minute: 0,
        ..Setup::default()
    });
    sim.restart();
    let mut games = vec![sim.game_in_progress(600_000)];
    let terms = json!({"increment_ms": 1000, "lasts_plies": 600, "opponent": {"think_ms": 1400}});
    games.extend([(); 4].map(|()| sim.order(json!({"start": terms}))));
    sim.run(65.0);
    sim.order(json!({"outage": 1500}));
    sim.run(1.5 + 5.0);
    assert!(sim.server.is_online());
    for game in &games {
        assert!(sim.game(game).attended, "{game}");
    }
}

#[test]
fn after_165_moves_in_a_minute_a_challenge_is_accepted_and_a_win_claimed_at_once() {
    let mut sim = Sim::new("challenge.concurrency = 3");
    let left = sim.game_in_progress(600_000);
    let quick = sim.order(json!({"start": {"initial_ms": 600_000, "lasts_plies": 330}}));
    sim.run(10.0);
    assert_eq!(sim.game(&quick).plies, 331);
    let next = sim.order(json!({"challenge": {"opponent": {"name": "Next", "style": "manual"}}}));
    sim.in_game(&left, json!({"leave": 0}));
    sim.run(0.5);
    assert_eq!(sim.game(&next).plies, 1);
    assert_eq!(sim.game(&left).status, "timeout");
}

#[test]
fn at_one_minute_it_has_thought_for_15_s_by_move_30() {
    for latency in [100, 200, 300] {
        let mut sim = Sim::new("");
        sim.engine = Engine::Typical;
        sim.order(json!({"latency": latency}));
        let game = quiet_game(&mut sim, 60_000, 59);
        let on_the_clock = sim.records[&game].stats[1..].iter();
        let thought_ms: u64 = on_the_clock.map(|stats| stats.think_ms).sum();
        assert!(thought_ms >= 15_000, "{latency}: {thought_ms}");
        assert!(sim.game(&game).clock_ms < 60_000 - thought_ms);
    }
}

#[test]
fn a_won_game_is_hurried_only_against_a_person() {
    for (opponent, plies) in [("human", 6), ("bot", 5)] {
        let mut sim = Sim::new("");
        (sim.engine, sim.score) = (Engine::Slow, 2000);
        let game = sim.start_manual(json!({
            "opponent": {"is": opponent},
            "white": false,
            "initial_ms": 1_800_000,
            "increment_ms": 30_000,
            "moves": "e2e4 e7e5 g1f3 b8c6 f1c4",
        }));
        sim.run(10.0);
        assert_eq!(sim.game(&game).plies, plies, "{opponent}");
    }
}

#[test]
fn an_arena_games_stream_that_always_gets_400_is_tried_at_most_20_times_in_40_s() {
    for initial_ms in [60_000, 1_800_000] {
        let mut sim = Sim::new("");
        let refusal = json!({"reply": {"status": 400, "body": {"error": "no bots"}}});
        sim.fault("game_stream", refusal, 1000);
        sim.start_manual(json!({"arena": "a", "initial_ms": initial_ms}));
        sim.run(40.0);
        let tries = sim.calls(Route::GameStream).len();
        assert!((5..=20).contains(&tries), "{tries}");
    }
}

#[test]
fn eight_people_who_each_ask_for_a_level_are_all_answered() {
    let mut sim = Sim::new("challenge.concurrency = 8");
    for number in 0..8 {
        let opponent = json!({"name": format!("Guest{number}"), "style": "manual"});
        let game = sim.order(json!({"start": {"opponent": opponent, "initial_ms": 600_000}}));
        sim.run(1.0);
        let before = sim.calls(Route::Chat).len();
        sim.in_game(
            &game,
            json!({"say": {"room": "player", "text": "!level 2"}}),
        );
        sim.run(1.0);
        let lines = sim.fields(Route::Chat, "text").split_off(before);
        assert!(lines.iter().any(|line| line.contains('2')), "{number}");
    }
}

#[test]
fn a_game_that_the_list_still_shows_after_its_end_is_counted_once() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(60_000);
    let stale = json!({"nowPlaying": [{"gameId": game, "color": "black", "speed": "bullet"}]});
    sim.fault_for(
        "playing",
        json!({"reply": {"status": 200, "body": stale}}),
        100,
    );
    sim.in_game(
        &game,
        json!({"end": {"status": "outoftime", "bot_wins": false}}),
    );
    sim.run(100.0);
    assert_eq!(sim.problems(Problem::Forfeit).len(), 1);
}

#[test]
fn a_game_whose_stream_fails_is_shown_with_its_opponent_until_lichess_forgets_it() {
    let mut sim = Sim::new("");
    sim.fault("game_stream", json!({"status": 404}), 1000);
    let game = sim.start_manual(json!({"opponent": {"name": "Ann"}, "white": false}));
    sim.run(11.0);
    let card = sim.snapshot().joining.remove(0);
    assert_eq!(
        (card.opponent.as_deref(), card.stream_failing),
        (Some("Ann"), true)
    );
    assert!(card.url.ends_with(&game));

    sim.fault(
        "playing",
        json!({"reply": {"status": 200, "body": {"nowPlaying": []}}}),
        1000,
    );
    sim.run(60.0);
    let last = sim
        .notices
        .iter()
        .rfind(|notice| notice.problem == Problem::GameStream);
    assert!(last.unwrap().is_over && sim.snapshot().joining.is_empty());
}

#[test]
fn a_line_that_cannot_be_understood_is_a_problem_with_its_text_but_a_new_kind_is_not() {
    let mut sim = Sim::new("");
    let game = sim.game_in_progress(60_000);
    for on in [None, Some(&game)] {
        sim.order(json!({"emit": {"game": on, "line": {"type": "somethingNew"}}}));
    }
    sim.run(1.0);
    assert_eq!(sim.problems(Problem::Unreadable), [""; 0]);
    let state =
        json!({"type": "gameState", "moves": "e2e5", "wtime": 1, "btime": 1, "status": "started"});
    sim.order(json!({"emit": {"game": game, "line": state}}));
    sim.order(json!({"emit": {"line": "<html>junk"}}));
    sim.run(1.0);
    let problems = sim.problems(Problem::Unreadable);
    assert!(
        problems[0].contains("not legal") && problems[0].contains("e2e5"),
        "{problems:?}"
    );
    assert!(problems[1].contains("<html>junk"), "{problems:?}");
}

#[test]
fn a_failing_kind_of_call_is_a_problem_until_it_works() {
    let mut sim = Sim::new("");
    sim.fault("accept", json!({"status": 500}), 1);
    sim.order(json!({"challenge": {}}));
    sim.run(20.0);
    let of_calls = sim
        .notices
        .iter()
        .filter(|notice| notice.problem == Problem::Call);
    let of_calls: Vec<&Notice> = of_calls.collect();
    assert!(of_calls[0].text.contains("accept") && of_calls[0].text.contains("500"));
    assert!(of_calls[1].is_over);
}

#[test]
fn the_bot_counts_as_connected_as_soon_as_its_event_stream_stays_open() {
    let mut sim = Sim::new("");
    sim.fault("event_stream", json!({"status": 502}), 3);
    sim.order(json!({"close": {}}));
    sim.run(0.1);
    while !sim.server.is_online() {
        sim.run(0.1);
    }
    sim.run(0.6);
    assert_eq!(sim.snapshot().connection, crate::status::Connection::Up);
}

#[test]
fn a_person_at_the_board_of_a_game_of_days_is_answered_as_in_a_live_game() {
    let mut sim = Sim::new("");
    sim.engine = Engine::Slow;
    let game = sim.start_manual(json!({"days_per_turn": 3, "white": false}));
    for (mv, plies) in [("a2a3", 2), ("h2h3", 4), ("b2b3", 6)] {
        sim.run(61.0);
        sim.opponent_moves(&game, mv);
        sim.run(3.2);
        assert_eq!(sim.game(&game).plies, plies);
    }
    assert_eq!(sim.calls(Route::GameStream).len(), 1);
    sim.run(301.0);
    assert!(!sim.game(&game).attended);
}

#[test]
fn a_list_that_trails_the_opponents_castling_reopens_no_stream() {
    let mut sim = Sim::new("");
    let moves = "e2e4 e7e6 g1f3 g8f6 f1e2 f8e7 e1h1";
    let game = sim.start_manual(json!({"white": false, "moves": moves}));
    let listed = json!({"gameId": game, "isMyTurn": true, "lastMove": "e1h1", "secondsLeft": 60});
    sim.fault(
        "playing",
        json!({"reply": {"status": 200, "body": {"nowPlaying": [listed]}}}),
        1,
    );
    sim.run(8.0);
    assert_eq!(
        [
            sim.calls(Route::Playing).len(),
            sim.calls(Route::GameStream).len()
        ],
        [2, 1]
    );
}

#[test]
fn a_game_is_not_aborted_while_its_stream_may_hide_the_first_move() {
    let mut sim = Sim::new("");
    let game = sim.start_manual(json!({"white": false, "opponent": {"is": "bot"}}));
    sim.run(1.0);
    sim.fault_for("game_line", json!("silence"), 45);
    sim.opponent_moves(&game, "e2e4");
    sim.run(50.0);
    assert_eq!(sim.game(&game).plies, 2);
    assert!(sim.calls(Route::Abort).is_empty());
}
