//! Streams that break, stall or mislead, and moves that do not get through.

use super::*;

#[test]
fn a_silent_or_closed_event_stream_is_reopened() {
    for (effect, seconds) in [("silence", 21.0), ("close", 8.0), ("cut", 8.0)] {
        let mut sim = Sim::new("");
        sim.fault("event_line", json!(effect), 1);
        sim.run(seconds);
        assert_eq!(sim.calls(Route::EventStream).len(), 2, "{effect}");
    }
}

#[test]
fn an_accepted_game_is_found_with_neither_its_event_nor_the_list_of_games() {
    for never_starts in [false, true] {
        let mut sim = Sim::new("");
        sim.fault("playing", json!({"status": 429}), 100);
        sim.order(json!({"latency": 400}));
        let game = sim.order(
            json!({"challenge": {"opponent": {"style": "manual"}, "never_starts": never_starts}}),
        );
        sim.run(0.3);
        sim.fault("event_line", json!("swallow"), 100);
        sim.run(30.0);
        assert_eq!(
            (sim.sent.contains_key(&game), sim.snapshot().slots_used),
            (!never_starts, usize::from(!never_starts))
        );
    }
}

#[test]
fn health_fails_until_the_event_stream_is_back() {
    let mut sim = Sim::new("");
    sim.order(json!({"outage": 300_000}));
    sim.run(29.0);
    assert!(sim.is_healthy());
    sim.run(2.0);
    assert!(!sim.is_healthy());
    sim.run(268.0);
    assert!(!sim.is_healthy());
    sim.run(30.0);
    assert!(sim.is_healthy());
}

#[test]
fn streams_that_close_at_once_and_then_429_get_a_jittered_back_off() {
    let mut sim = Sim::stopped("", 1);
    sim.fault("event_stream", json!({"status": 429}), 3);
    sim.fault("event_stream", json!("ignore"), 30);
    sim.restart();
    sim.run(1200.0);
    assert!(!sim.is_healthy());
    sim.run(2400.0);
    assert!(sim.is_healthy());
    let opens: Vec<u64> = sim
        .calls(Route::EventStream)
        .iter()
        .map(|call| call.at)
        .collect();
    assert!(
        opens
            .windows(20)
            .all(|opens| opens[19] - opens[0] > 600_000)
    );
    assert_ne!(opens[20] - opens[19], opens[21] - opens[20]);

    // Only now, after a stable connection, is the next reconnection prompt again.
    for (wait, reopened) in [(1.0, 1), (0.5, 0)] {
        let before = sim.calls(Route::EventStream).len();
        sim.order(json!({"close": {}}));
        sim.run(wait);
        assert_eq!(sim.calls(Route::EventStream).len() - before, reopened);
    }
}

#[test]
fn a_crash_loop_stays_under_the_limit_on_event_streams() {
    let mut sim = Sim::new("");
    for _ in 0..100 {
        sim.restart();
        sim.run(2.0);
    }
    assert_eq!(sim.calls(Route::EventStream).len(), 25);
}

#[test]
fn a_game_that_the_event_stream_hides_is_found() {
    let mut sim = Sim::new("");
    sim.order(json!({"fault": {"on": "event_line", "effect": "swallow", "containing": "type"}}));
    let game = sim.order(json!({"start": {}}));
    sim.run(21.0);
    assert!(sim.game(&game).plies > 1);
    sim.run(5.0);
    assert_eq!(sim.calls(Route::EventStream).len(), 2);
}

#[test]
fn an_event_that_only_trails_the_list_of_games_costs_no_reconnection() {
    let mut sim = Sim::new("");
    sim.run(18.5);
    sim.fault("event_line", json!({"delay": 1500}), 1);
    sim.start_manual(json!({}));
    sim.run(1.0);
    assert_eq!(sim.calls(Route::Move).len(), 1);
    sim.run(30.0);
    assert_eq!(sim.calls(Route::EventStream).len(), 1);
}

#[test]
fn a_move_made_while_the_game_stream_is_broken_is_answered_at_once() {
    for effect in ["cut", "close", "corrupt"] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(60_000);
        sim.fault("game_line", json!(effect), 1);
        sim.answers_within(&game, 0.2);
    }
}

#[test]
fn a_stalled_game_stream_is_reopened_sooner_on_a_short_clock() {
    for (clock_ms, effect, seconds) in [
        (600_000, "silence", 10.5),
        (60_000, "silence", 9.0),
        (5000, "silence", 1.5),
        (60_000, "swallow", 12.5),
    ] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(clock_ms);
        sim.fault("game_line", json!(effect), 1);
        sim.answers_within(&game, seconds);
    }
}

#[test]
fn a_first_move_that_the_stream_hid_is_answered_rather_than_aborted() {
    let mut sim = Sim::new("");
    sim.swallow("game_line", "e2e4", 1);
    let game =
        sim.start_manual(json!({"white": false, "initial_ms": 600_000, "opponent": {"is": "bot"}}));
    sim.run(1.0);
    sim.opponent_moves(&game, "e2e4");
    sim.run(10.0);
    assert_eq!(sim.game(&game).plies, 2);
}

#[test]
fn a_healthy_game_stream_is_left_alone() {
    let mut sim = Sim::new("");
    sim.game_in_progress(600_000);
    sim.run(55.0);
    assert_eq!(sim.calls(Route::GameStream).len(), 1);
}

#[test]
fn a_game_stream_that_cannot_be_opened_is_tried_until_it_can() {
    for effect in [
        json!("hang"),
        json!("ignore"),
        json!({"status": 429}),
        json!({"status": 503}),
        json!({"status": 404}),
    ] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(60_000);
        sim.run(7.0);
        // An attempt that hangs cannot be told from one that is slow.
        let seconds = if effect == "hang" { 9.0 } else { 3.2 };
        sim.fault("game_stream", effect, 2);
        sim.order(json!({"close": {"game": game}}));
        sim.answers_within(&game, seconds);
    }
}

#[test]
fn a_move_is_retried_while_it_is_owed() {
    for effect in [
        json!({"status": 429}),
        json!({"status": 502}),
        json!({"status": 400}),
        json!("hang"),
        json!("cut"),
        json!("ignore"),
    ] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(60_000);
        sim.fault("move", effect.clone(), 3);
        sim.answers_within(&game, 9.0);
        sim.run(20.0);
        assert_eq!(
            (sim.calls(Route::Move).len(), sim.sent[&game].len()),
            (4, 1),
            "{effect}"
        );
    }
}

#[test]
fn a_move_whose_reply_is_lost_is_not_sent_again() {
    for effect in ["lose_reply", "hold_reply"] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(60_000);
        sim.fault("move", json!(effect), 1);
        sim.answers_within(&game, 20.0);
        assert_eq!(sim.calls(Route::Move).len(), 1);
    }
}

#[test]
fn retry_after_is_honoured_as_far_as_the_clock_allows() {
    for (clock_ms, seconds) in [(600_000, 20), (20_000, 4)] {
        let mut sim = Sim::new("");
        let game = sim.game_in_progress(clock_ms);
        sim.fault(
            "move",
            json!({"reply": {"status": 429, "body": {}, "headers": [["retry-after", "20"]]}}),
            1,
        );
        sim.answers_within(&game, 21.0);
        let times: Vec<u64> = sim.calls(Route::Move).iter().map(|call| call.at).collect();
        assert_eq!(
            (times[1] - times[0] - 50) / 1000,
            seconds - u64::from(seconds == 20)
        );
    }
}

#[test]
fn moves_do_not_wait_for_chat_or_challenge_calls() {
    for effect in [
        json!("hang"),
        json!({"status": 429}),
        json!({"status": 500}),
    ] {
        let mut sim = Sim::new("");
        for kind in ["chat", "accept", "decline", "playing", "status"] {
            sim.fault(kind, effect.clone(), 100);
        }
        let game = sim.game_in_progress(60_000);
        sim.order(json!({"challenge": {}}));
        sim.order(json!({"challenge": {"variant": "atomic"}}));
        sim.in_game(&game, json!({"say": {"room": "player", "text": "!help"}}));
        sim.run(1.0);
        assert_eq!(sim.calls(Route::Chat).len(), 1);
        sim.answers_within(&game, 0.05);
    }
}

#[test]
fn junk_duplicates_and_pieces_change_nothing() {
    for effect in ["junk", "duplicate", "split"] {
        let mut sim = Sim::new("");
        sim.fault("event_line", json!(effect), 1000);
        sim.fault("game_line", json!(effect), 1000);
        let opponent = json!({"is": "anonymous", "resigns_at": 8, "style": "random"});
        let game = sim.order(json!({"challenge": {"opponent": opponent}}));
        sim.run(30.0);
        assert_eq!(
            (
                sim.records[&game].info.outcome,
                sim.records[&game].info.opponent.as_str()
            ),
            (Outcome::Win, "Anonymous"),
            "{effect}"
        );
        assert_eq!(
            (sim.calls(Route::Accept).len(), sim.calls(Route::Move).len()),
            (1, 5),
            "{effect}"
        );
    }
}

#[test]
fn one_stray_401_is_survived_and_a_revoked_token_is_not() {
    let mut sim = Sim::new("");
    sim.fault("playing", json!({"status": 401}), 1);
    sim.run(60.0);
    assert_eq!((sim.exit, sim.calls(Route::TokenTest).len()), (None, 1));
    sim.order(json!("revoke"));
    sim.run(21.0);
    assert_eq!(sim.exit, Some(Exit::TokenRevoked));
}
