//! Slots, the queue, restarts and stopping.

use super::*;

const ONE_AT_A_TIME: &str = "challenge.concurrency = 1";

/// A challenge from someone who will sit at the board for a long time.
fn challenge(sim: &mut Sim, name: &str, kind: &str) -> String {
    let opponent = json!({"name": name, "is": kind, "style": "manual"});
    let terms = json!({"opponent": opponent, "initial_ms": 1_800_000, "moves": "e2e4 e7e5"});
    sim.order(json!({"challenge": terms}))
}

fn end(sim: &mut Sim, game: &str) {
    sim.in_game(game, json!({"end": {"status": "resign", "bot_wins": true}}));
    sim.run(1.0);
}

fn is_running(sim: &Sim, game: &str) -> bool {
    sim.has_game(game) && sim.game(game).status == "started"
}

#[test]
fn three_challenges_in_one_chunk_take_one_slot_in_turn() {
    let mut sim = Sim::new(ONE_AT_A_TIME);
    let games = ["a", "b", "c"].map(|name| challenge(&mut sim, name, "human"));
    sim.run(5.0);
    for game in &games {
        end(&mut sim, game);
    }
    assert_eq!(
        (
            sim.server.summary().most_at_once,
            sim.calls(Route::Decline).len()
        ),
        (1, 0)
    );
}

#[test]
fn the_queue_is_short_and_puts_humans_first() {
    let mut sim = Sim::new("[challenge]\nconcurrency = 1\nqueue_size = 2");
    let [first, early_bot, late_bot, human] =
        [("a", "human"), ("b", "bot"), ("c", "bot"), ("d", "human")].map(|(name, kind)| {
            let id = challenge(&mut sim, name, kind);
            sim.run(1.0);
            id
        });
    assert_eq!(sim.calls(Route::Decline).len(), 1);
    assert!(sim.calls(Route::Decline)[0].path.contains(&late_bot));
    end(&mut sim, &first);
    assert!(is_running(&sim, &human) && !is_running(&sim, &early_bot));
    sim.run(120.0);
    assert_eq!(sim.fields(Route::Decline, "reason"), ["later", "later"]);
}

#[test]
fn an_accepted_challenge_that_never_starts_gives_its_slot_back() {
    let mut sim = Sim::new(ONE_AT_A_TIME);
    sim.order(json!({"challenge": {"never_starts": true}}));
    sim.run(1.0);
    let next = challenge(&mut sim, "b", "human");
    sim.run(13.0);
    assert!(!is_running(&sim, &next));
    sim.run(3.0);
    assert!(is_running(&sim, &next));
}

#[test]
fn an_accept_whose_reply_is_lost_keeps_its_slot() {
    let mut sim = Sim::new(ONE_AT_A_TIME);
    sim.fault("accept", json!("lose_reply"), 1);
    sim.swallow("event_line", "gameStart", 1);
    let games = ["a", "b"].map(|name| challenge(&mut sim, name, "human"));
    sim.run(30.0);
    assert_eq!(
        (sim.game(&games[0]).plies, is_running(&sim, &games[1])),
        (3, false)
    );
}

#[test]
fn a_404_drops_the_challenge() {
    let mut sim = Sim::new(ONE_AT_A_TIME);
    sim.fault("accept", json!({"status": 404}), 1);
    sim.fault("decline", json!({"status": 404}), 1);
    sim.order(json!({"challenge": {"variant": "standard"}}));
    let games = ["a", "b"].map(|name| challenge(&mut sim, name, "human"));
    sim.run(1.0);
    assert!(is_running(&sim, &games[1]));
    sim.run(60.0);
    assert_eq!(
        [
            sim.calls(Route::Accept).len(),
            sim.calls(Route::Decline).len()
        ],
        [2, 1]
    );
}

#[test]
fn a_429_pauses_only_its_kind_of_call() {
    let mut sim = Sim::new("");
    sim.fault("accept", json!({"status": 429}), 1);
    let game = challenge(&mut sim, "a", "human");
    sim.run(1.0);
    sim.order(json!({"challenge": {"variant": "standard"}}));
    sim.run(58.0);
    assert_eq!(
        [
            sim.calls(Route::Accept).len(),
            sim.calls(Route::Decline).len()
        ],
        [1, 1]
    );
    sim.run(45.0);
    assert!(is_running(&sim, &game));
}

#[test]
fn our_daily_cap_pauses_bots_and_theirs_skips_one_opponent() {
    for (status, takes_other_bots) in [(429, false), (400, true)] {
        let mut sim = Sim::new("challenge.concurrency = 4");
        let body = json!({"error": "cap", "ratelimit": {"key": "bot.vsBot.day", "seconds": 600}});
        sim.fault(
            "accept",
            json!({"reply": {"status": status, "body": body}}),
            1,
        );
        challenge(&mut sim, "a", "bot");
        sim.run(1.0);
        sim.restart();
        let [bot, human] =
            [("b", "bot"), ("c", "human")].map(|(name, kind)| challenge(&mut sim, name, kind));
        sim.run(1.0);
        assert_eq!(
            [is_running(&sim, &bot), is_running(&sim, &human)],
            [takes_other_bots, true]
        );
        sim.run(600.0);
        let later = challenge(&mut sim, "d", "bot");
        sim.run(1.0);
        assert!(is_running(&sim, &later));
    }
}

#[test]
fn limits_for_each_opponent_hold() {
    let mut sim = Sim::new("[challenge.humans]\ngames_at_once = 1\ngames_per_day = 2");
    let games = [(); 2].map(|()| challenge(&mut sim, "Keen", "human"));
    sim.run(1.0);
    assert_eq!(sim.server.load().0, 1);
    for game in &games {
        end(&mut sim, game);
    }
    sim.restart();
    challenge(&mut sim, "KEEN", "human");
    sim.run(1.0);
    assert_eq!(sim.fields(Route::Decline, "reason"), ["later"]);
}

#[test]
fn a_game_that_ends_on_one_stream_or_neither_frees_its_slot_once() {
    for deaf in [
        &["event_line"][..],
        &["game_line"],
        &["event_line", "game_line"],
    ] {
        let mut sim = Sim::new(ONE_AT_A_TIME);
        let games = ["a", "b", "c"].map(|name| challenge(&mut sim, name, "human"));
        sim.run(1.0);
        for on in deaf {
            let rule =
                json!({"on": on, "effect": "swallow", "containing": "resign", "for_ms": 30_000});
            sim.order(json!({"fault": rule}));
        }
        end(&mut sim, &games[0]);
        assert_eq!(is_running(&sim, &games[1]), deaf.len() == 1);
        sim.run(60.0);
        assert_eq!(
            games.each_ref().map(|game| is_running(&sim, game)),
            [false, true, false]
        );
        assert_eq!(sim.records[&games[0]].info.outcome, Outcome::Win);
    }
}

#[test]
fn running_games_are_resumed_once_each_shortest_clock_first() {
    let mut sim = Sim::stopped(ONE_AT_A_TIME, 1);
    let games = [600_000, 30_000, 180_000]
        .map(|clock| sim.start_manual(json!({"initial_ms": clock, "moves": "e2e4 e7e5"})));
    challenge(&mut sim, "a", "human");
    sim.fault("event_line", json!("duplicate"), 1);
    sim.restart();
    sim.run(1.0);
    let opened = sim.targets(Route::GameStream);
    assert_eq!(opened, [&*games[1], &games[2], &games[0]]);
    assert_eq!(
        [sim.calls(Route::Move).len(), sim.calls(Route::Accept).len()],
        [3, 0]
    );
}

#[test]
fn a_game_that_ends_while_the_bot_is_down_still_reaches_the_history() {
    let mut sim = Sim::new("");
    let game = challenge(&mut sim, "a", "human");
    sim.run(1.0);
    sim.kill();
    end(&mut sim, &game);
    sim.restart();
    sim.run(1.0);
    assert_eq!(
        (
            sim.records[&game].info.outcome,
            sim.records[&game].stats.len()
        ),
        (Outcome::Win, 1)
    );
}

#[test]
fn stopping_finishes_games_declines_the_rest_and_never_resigns() {
    for game_ends in [true, false] {
        let mut sim = Sim::new(&format!("shutdown.drain_limit = \"15m\"\n{ONE_AT_A_TIME}"));
        let games = ["a", "b"].map(|name| challenge(&mut sim, name, "human"));
        sim.run(1.0);
        sim.tell(Input::Stop);
        challenge(&mut sim, "c", "human");
        sim.run(890.0);
        assert_eq!(
            (sim.exit, sim.fields(Route::Decline, "reason").len()),
            (None, 2)
        );
        if game_ends {
            end(&mut sim, &games[0]);
        } else {
            sim.run(11.0);
        }
        assert_eq!(
            (sim.exit, sim.calls(Route::Resign).len()),
            (Some(Exit::Done), 0)
        );
    }
}

#[test]
fn a_flood_of_challenges_is_bounded() {
    let mut sim = Sim::new(ONE_AT_A_TIME);
    for number in 0..2000 {
        challenge(&mut sim, &format!("user{number}"), "human");
    }
    sim.run(100.0);
    assert_eq!(
        (sim.snapshot().queued, sim.calls(Route::Accept).len()),
        (4, 1)
    );
    assert!((60..=70).contains(&sim.calls(Route::Decline).len()));
}

#[test]
fn a_game_is_joined_once_although_its_accept_is_repeated_after_it_began() {
    let mut sim = Sim::new(
        "game.abort_human_after = 0\n[challenge]\nconcurrency = 4\nhumans.games_at_once = 0",
    );
    sim.fault("accept", json!("lose_reply"), 1);
    sim.swallow("event_line", "gameStart", 1);
    sim.fault_for("playing", json!({"status": 500}), 600);
    let opponent = json!({"style": "manual"});
    sim.order(json!({"challenge": {"initial_ms": 600_000, "opponent": opponent}}));
    sim.run(0.2);
    sim.fault("accept", json!({"status": 429}), 1);
    let mut most_games = 0;
    for _ in 0..200 {
        sim.run(1.0);
        most_games = most_games.max(sim.bot.as_ref().unwrap().games.sessions().count());
    }
    assert_eq!(most_games, 1);
}
