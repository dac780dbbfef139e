//! Taking no more games than the server's limit on calls can carry, and calls whose outcome is
//! unknown.

use super::matchmaking::seeking;
use super::*;

const EIGHT_SLOTS: &str = "challenge.concurrency = 8";

impl Sim {
    /// From a person who replies almost at once, for 45 moves.
    fn quick_challenge(&mut self, name: usize, initial_ms: u64) -> String {
        let opponent = json!({"name": format!("Guest{name}"), "think_ms": 200});
        let terms = json!({"opponent": opponent, "initial_ms": initial_ms, "lasts_plies": 90});
        self.order(json!({"challenge": terms}))
    }

    /// Games at 1+0 in which nothing happens for a minute.
    fn start_bullet_games(&mut self, count: usize) -> Vec<String> {
        (0..count).map(|_| self.game_in_progress(60_000)).collect()
    }

    fn idle_text(&self) -> String {
        self.snapshot().idle.unwrap().text
    }
}

#[test]
fn of_eight_bullet_challenges_it_takes_those_that_the_limit_can_carry() {
    let mut sim = Sim::new(EIGHT_SLOTS);
    sim.engine = Engine::Slow;
    for name in 0..8 {
        sim.quick_challenge(name, 60_000);
    }
    sim.run(1.0);
    let snapshot = sim.snapshot();
    assert_eq!([snapshot.slots_used, snapshot.queued], [3, 4]);
    assert_eq!(snapshot.declines[0].rule, "lichess.server_limit");
    assert_eq!(sim.fields(Route::Decline, "reason"), ["later"]);
    sim.run(600.0);
    let won = |record: &GameRecord| record.info.outcome == Outcome::Win;
    assert!(sim.records.len() >= 6 && sim.records.values().all(won));
    let most_calls = sim.server.summary().most_calls;
    assert!(most_calls <= 180, "{most_calls}");
}

#[test]
fn a_run_of_short_games_keeps_within_the_limit() {
    let mut sim = Sim::new(EIGHT_SLOTS);
    for name in 0..100 {
        let opponent = json!({"name": format!("Guest{name}"), "think_ms": 800});
        sim.order(json!({"challenge": {"opponent": opponent, "lasts_plies": 40}}));
        sim.run(4.0);
    }
    assert!(sim.records.len() >= 25, "{}", sim.records.len());
    let most_calls = sim.server.summary().most_calls;
    assert!(most_calls <= 180, "{most_calls}");
}

#[test]
fn eight_slow_games_fit_even_while_their_streams_are_slow_to_answer() {
    let mut sim = Sim::new(&format!("{EIGHT_SLOTS}\nchallenge.queue_size = 0"));
    sim.fault("game_stream", json!({"slow": 1000}), 8);
    for name in 0..8 {
        sim.quick_challenge(name, 300_000);
    }
    sim.run(10.0);
    assert_eq!(sim.server.load().0, 8);
}

#[test]
fn one_game_fits_in_any_limit() {
    let mut sim = Sim::new("lichess.server_limit = 10");
    sim.quick_challenge(0, 30_000);
    sim.quick_challenge(1, 30_000);
    sim.run(1.0);
    assert_eq!(sim.server.load().0, 1);
}

#[test]
fn matchmaking_offers_only_clocks_that_fit() {
    for (clocks, offered) in [("\"1+0\"", vec![]), ("\"1+0\", \"10+0\"", vec!["600"])] {
        let settings = format!("{EIGHT_SLOTS}\nmatchmaking.clocks = [{clocks}]");
        let mut sim = seeking(&settings, &[json!({"name": "Rival", "answer": "later"})]);
        for _ in 0..3 {
            sim.start_manual(json!({"white": false}));
        }
        sim.run(30.0);
        assert_eq!(sim.fields(Route::Challenge, "clock.limit"), offered);
    }
}

#[test]
fn an_arena_is_joined_only_when_its_games_fit_and_keeps_their_share() {
    let mut sim = Sim::stopped(&format!("{EIGHT_SLOTS}\narena.join = [\"a\"]"), 1);
    let terms = json!({"initial_ms": 30_000});
    sim.order(json!({"arena": {"id": "a", "terms": terms, "pairing_ms": 600_000}}));
    let games = sim.start_bullet_games(2);
    sim.restart();
    sim.run(10.0);
    assert!(sim.calls(Route::Join).is_empty());
    let end = json!({"end": {"status": "resign", "bot_wins": true}});
    sim.in_game(&games[0], end);
    sim.run(2.0);
    assert_eq!(sim.calls(Route::Join).len(), 1);
    sim.quick_challenge(0, 60_000);
    sim.run(2.0);
    assert_eq!(sim.snapshot().queued, 1);
}

#[test]
fn a_challenge_that_gets_a_502_frees_its_slot_in_seconds_and_says_what_failed() {
    let mut sim = seeking("", &[json!({"name": "Rival"})]);
    sim.fault("challenge", json!({"status": 502}), 1);
    let failed = "sending a challenge to rival failed: server error (502)";
    sim.run(1.0);
    assert_eq!((sim.snapshot().slots_used, &*sim.idle_text()), (1, failed));
    sim.run(5.0);
    assert_eq!((sim.snapshot().slots_used, &*sim.idle_text()), (0, failed));
    sim.run(61.0);
    assert_eq!(sim.server.load().0, 1, "the rival is not blamed");
}

#[test]
fn a_challenge_that_turns_up_after_its_slot_was_freed_is_cancelled() {
    let mut sim = seeking("", &[json!({"answer": "ignore"})]);
    sim.fault("challenge", json!({"delay": 20_000}), 1);
    sim.run(19.0);
    assert_eq!(sim.snapshot().slots_used, 0);
    sim.run(3.0);
    assert_eq!(
        (sim.calls(Route::Cancel).len(), sim.server.load().1),
        (1, 0)
    );
}

#[test]
fn a_cancel_that_fails_frees_the_slot_and_is_still_tried() {
    let mut sim = seeking("", &[json!({"answer": "ignore"})]);
    sim.fault_for("cancel", json!({"status": 502}), 40);
    sim.run(22.0);
    assert!(sim.idle_text().starts_with("cancelling our challenge"));
    sim.run(4.0);
    assert_eq!((sim.snapshot().slots_used, sim.server.load().1), (0, 1));
    sim.run(40.0);
    assert_eq!(sim.server.load().1, 0);
}

#[test]
fn an_accept_that_keeps_failing_says_so_and_frees_its_slot() {
    let mut sim = Sim::new("");
    sim.fault("accept", json!({"status": 500}), 100);
    sim.quick_challenge(0, 60_000);
    sim.run(2.0);
    assert_eq!(
        sim.idle_text(),
        "accepting a challenge failed: server error (500); trying again; in the queue: Guest0"
    );
    sim.run(25.0);
    let snapshot = sim.snapshot();
    assert_eq!(snapshot.slots_used, 0);
    assert_eq!(snapshot.declines[0].rule, "accept_failed");
}

#[test]
fn a_list_of_bots_that_fails_is_the_reason_for_being_idle() {
    let mut sim = seeking("", &[json!({})]);
    sim.fault("online_bots", json!({"status": 500}), 1);
    sim.run(30.0);
    assert_eq!(
        sim.idle_text(),
        "asking which bots are online failed: server error (500)"
    );
    sim.run(35.0);
    assert_eq!(sim.calls(Route::Challenge).len(), 1);
}

#[test]
fn a_spent_budget_is_said_to_be_our_own() {
    let mut sim = seeking("", &[]);
    sim.run(1.0);
    for _ in 0..60 {
        sim.order(json!({"challenge": {"variant": "standard"}}));
    }
    sim.run(10.0);
    assert!(sim.idle_text().contains("lichess.calls_per_minute"));
}
