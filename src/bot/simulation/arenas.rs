//! Arenas, which pair a bot until it withdraws.

use super::*;

const SETTINGS: &str = "arena.join = [\"a\"]\nchallenge.concurrency = 1";

/// An arena called `a`, with short games unless `setup` says otherwise, and a bot that starts.
fn with_arena(settings: &str, mut setup: Value) -> Sim {
    let mut sim = Sim::stopped(settings, 1);
    setup["id"] = json!("a");
    setup["terms"]["opponent"] = json!({"style": "random", "resigns_at": 4, "think_ms": 2000});
    sim.order(json!({"arena": setup}));
    sim.restart();
    sim
}

fn assert_all_games_won(sim: &Sim) {
    let (running, _, finished) = sim.server.load();
    let won = |record: &&GameRecord| record.info.outcome == Outcome::Win;
    assert_eq!(
        (running, sim.records.values().filter(won).count()),
        (0, finished)
    );
    assert!(finished > 0);
}

#[test]
fn an_arena_is_joined_once_and_keeps_its_slot_to_the_end() {
    let mut sim = with_arena(
        SETTINGS,
        json!({"lasts_ms": 900_000, "pairing_ms": 100_000}),
    );
    // The first move has a deadline in an arena, so a missed start must be noticed in time.
    sim.swallow("event_line", "gameStart", 1);
    sim.run(70.0);
    sim.order(json!({"challenge": {}}));
    sim.run(800.0);
    assert!(sim.calls(Route::Accept).is_empty());
    sim.run(60.0);
    assert_eq!(
        [sim.calls(Route::Join).len(), sim.snapshot().slots_used],
        [1, 0]
    );
    assert_all_games_won(&sim);
}

#[test]
fn unsuitable_arenas_are_left_alone() {
    let mut sim = Sim::stopped("arena.join = [\"closed\", \"atomic\", \"missing\"]", 1);
    sim.order(json!({"arena": {"id": "closed", "bots_allowed": false}}));
    sim.order(json!({"arena": {"id": "atomic", "terms": {"variant": "atomic"}}}));
    sim.restart();
    sim.run(3600.0);
    assert_eq!((sim.server.load().2, sim.snapshot().slots_used), (0, 0));
    assert!(sim.calls(Route::Join).len() <= 30);
}

#[test]
fn stopping_withdraws_at_once_and_plays_a_pairing_that_crossed_with_that() {
    for refusals in [0, 2] {
        let setup = json!({"pairing_ms": 60_000, "crosses_withdrawal": true});
        let mut sim = with_arena(SETTINGS, setup);
        sim.run(10.0);
        sim.fault("withdraw", json!({"status": 404}), refusals);
        sim.swallow("event_line", "gameStart", 1);
        sim.tell(Input::Stop);
        assert_eq!(sim.calls(Route::Withdraw).len(), 1);
        sim.run(30.0);
        assert_eq!(sim.exit, Some(Exit::Done));
        assert!(!sim.arena("a").joined);
        assert_all_games_won(&sim);
    }
}

#[test]
fn an_arena_dropped_from_the_settings_is_left_after_a_crash() {
    let mut sim = with_arena(SETTINGS, json!({"pairing_ms": 60_000}));
    sim.run(10.0);
    assert!(sim.arena("a").joined);
    sim.settings = Arc::new(crate::config::for_test(""));
    sim.restart();
    sim.run(10.0);
    assert!(!sim.arena("a").joined);
    assert_eq!(sim.snapshot().slots_used, 0);
}

#[test]
fn a_refused_join_is_tried_again_soon() {
    let mut sim = with_arena(SETTINGS, json!({"pairing_ms": 600_000}));
    sim.fault("join", json!({"status": 400}), 1);
    sim.run(25.0);
    assert!(sim.arena("a").joined);

    // After a withdrawal, joining is refused for two minutes.
    sim.tell(Input::Stop);
    sim.run(5.0);
    sim.restart();
    sim.run(125.0);
    assert!(sim.arena("a").joined);
}

#[test]
fn a_password_and_a_team_are_sent() {
    let secrets = "arena.passwords = [\"a:open: sesame\"]\narena.teams = [\"a:bots\"]";
    for (extra, joined) in [("", false), (secrets, true)] {
        let setup = json!({"password": "open: sesame", "team": "bots", "pairing_ms": 600_000});
        let mut sim = with_arena(&format!("{SETTINGS}\n{extra}"), setup);
        sim.run(5.0);
        assert_eq!(sim.arena("a").joined, joined);
    }
}

#[test]
fn the_status_has_every_configured_arena_with_its_time_or_its_fault() {
    let mut sim = Sim::stopped("arena.join = [\"later\", \"closed\"]", 1);
    let three_days_ms = 3 * DAY as u64 * 1000;
    sim.order(json!({"arena": {"id": "later", "starts_in_ms": three_days_ms}}));
    sim.order(json!({"arena": {"id": "closed", "bots_allowed": false}}));
    sim.restart();
    sim.run(60.0);
    let arenas = sim.snapshot().arenas;
    let starts_in_ms = arenas[0].starts_at_ms.unwrap() - START.as_millis() as u64;
    assert!(starts_in_ms.abs_diff(three_days_ms) < 2000);
    assert_eq!(arenas[0].text, "not started yet");
    assert!(arenas[1].text.starts_with("does not admit bots"));
    assert!(sim.problems(Problem::Arena)[0].contains("closed does not admit bots"));
    assert!(sim.calls(Route::Join).is_empty());
}

const THREE_DAYS_MS: u64 = 3 * DAY as u64 * 1000;

/// Whether a person who asks now gets a game within a few seconds.
fn plays_a_person(sim: &mut Sim) -> bool {
    let game = sim.order(json!({"challenge": {"opponent": {"resigns_at": 2}}}));
    sim.run(30.0);
    sim.has_game(&game)
}

#[test]
fn an_arena_that_cannot_be_looked_up_holds_no_slot() {
    for failures in [1, 1000] {
        let mut sim = with_arena(SETTINGS, json!({"starts_in_ms": THREE_DAYS_MS}));
        sim.fault("arena", json!({"status": 502}), failures);
        sim.run(2.0);
        assert!(plays_a_person(&mut sim));
        sim.run(600.0);
        assert!(plays_a_person(&mut sim));
    }
}

#[test]
fn joins_that_get_429_hold_no_slot() {
    let mut sim = with_arena(SETTINGS, json!({}));
    sim.fault("join", json!({"status": 429}), 1000);
    for _ in 0..5 {
        sim.run(50.0);
        assert!(plays_a_person(&mut sim));
    }
}

#[test]
fn joins_that_keep_getting_502_let_people_play_between_them() {
    let mut sim = with_arena(SETTINGS, json!({}));
    sim.fault("join", json!({"status": 502}), 1000);
    sim.run(300.0);
    assert!(plays_a_person(&mut sim));
}

#[test]
fn an_arena_that_the_server_has_deleted_is_over() {
    for is_cancelled in [false, true] {
        let lasts_ms = if is_cancelled { THREE_DAYS_MS } else { 100_000 };
        let setup = json!({"lasts_ms": lasts_ms, "pairing_ms": THREE_DAYS_MS});
        let mut sim = with_arena(SETTINGS, setup);
        sim.run(10.0);
        assert_eq!(sim.snapshot().slots_used, 1);
        if is_cancelled {
            sim.order(json!({"delete_arena": "a"}));
        }
        sim.run(130.0);
        assert!(plays_a_person(&mut sim));
        assert_eq!(sim.snapshot().arenas[0].text, "over");
        sim.run(3600.0);
        assert!(sim.calls(Route::Arena).len() < 12 && sim.calls(Route::Join).len() == 1);
    }
}

#[test]
fn a_404_from_a_proxy_does_not_end_an_arena_for_good() {
    let mut sim = with_arena(SETTINGS, json!({"pairing_ms": 600_000}));
    sim.run(10.0);
    sim.fault("arena", json!({"status": 404}), 1);
    sim.run(200.0);
    assert_eq!(sim.snapshot().arenas[0].text, "joined");
}

#[test]
fn an_arena_that_its_owner_moves_is_followed() {
    let setup = json!({"starts_in_ms": THREE_DAYS_MS, "lasts_ms": 600_000});
    let mut sim = with_arena(SETTINGS, setup);
    sim.run(3600.0);
    sim.order(json!({"move_arena": ["a", 300_000]}));
    sim.run(290.0);
    assert!(sim.arena("a").joined);
    sim.order(json!({"move_arena": ["a", 3_600_000]}));
    sim.run(130.0);
    assert!(plays_a_person(&mut sim));
    sim.run(4200.0);
    assert!(sim.arena("a").games > 10);
    assert_all_games_won(&sim);
}

#[test]
fn look_ups_neither_use_up_the_joins_nor_hold_one_back() {
    let others = Vec::from_iter((0..30).map(|number| format!("later{number}")));
    let settings = format!(
        "arena.join = {}",
        json!([&others[..], &["a".into()]].concat())
    );
    let mut sim = with_arena(&settings, json!({"starts_in_ms": 400_000}));
    for id in others {
        sim.order(json!({"arena": {"id": id, "starts_in_ms": THREE_DAYS_MS}}));
    }
    sim.run(100.0);
    sim.fault("arena", json!("hang"), 1000);
    sim.run(290.0);
    assert!(sim.arena("a").joined);
}

#[test]
fn the_pause_after_a_look_ups_429_outlasts_a_restart() {
    let mut sim = with_arena(SETTINGS, json!({"starts_in_ms": THREE_DAYS_MS}));
    sim.run(10.0);
    sim.fault("arena", json!({"status": 429}), 1);
    sim.run(115.0);
    sim.restart();
    sim.run(30.0);
    assert_eq!(sim.calls(Route::Arena).len(), 2);
}

#[test]
fn an_arena_and_a_team_can_be_given_by_their_addresses() {
    let settings = r#"[arena]
        join = ["https://lichess.org/tournament/a#"]
        passwords = ["http://127.0.0.1:9/tournament/a:open: sesame"]
        teams = ["lichess.org/tournament/a/:https://lichess.org/team/bots?page=2"]"#;
    let setup = json!({"password": "open: sesame", "team": "bots", "pairing_ms": 600_000});
    let mut sim = with_arena(settings, setup);
    sim.run(5.0);
    assert!(sim.arena("a").joined);
}

#[test]
fn the_status_says_how_an_arena_really_stands_and_who_is_waiting() {
    let said = |sim: &Sim| {
        let snapshot = sim.snapshot();
        let idle = snapshot.idle.map_or("playing".into(), |idle| idle.text);
        format!("{} | {idle}", snapshot.arenas[0].text)
    };
    let mut sim = with_arena(SETTINGS, json!({"pairing_ms": 3_000_000}));
    sim.run(5.0);
    sim.order(json!({"challenge": {"opponent": {"name": "Ann"}}}));
    sim.run(1.0);
    assert_eq!(
        said(&sim),
        "joined | waiting for the arena to pair us; in the queue: Ann"
    );
    sim.give(OperatorCommand::Pause);
    sim.run(1.0);
    assert!(said(&sim).starts_with("not joined (paused: until `thrice resume`)"));
    sim.give(OperatorCommand::Resume);
    assert_eq!(
        said(&sim),
        "being left | leaving the arena, which may still pair us"
    );

    let mut sim = Sim::new("challenge.concurrency = 1");
    sim.order(json!({"arena": {"id": "a"}}));
    sim.game_in_progress(600_000);
    sim.reload(SETTINGS);
    sim.run(5.0);
    assert_eq!(
        said(&sim),
        "not joined (challenge.concurrency: 1 of 1 in use) | playing"
    );
}
