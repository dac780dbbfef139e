//! Challenging other bots.

use super::*;

pub(super) fn seeking(settings: &str, rivals: &[Value]) -> Sim {
    let mut sim = Sim::stopped(&format!("matchmaking.enabled = true\n{settings}"), 1);
    for rival in rivals {
        let mut person = json!({"is": "bot", "style": "random", "resigns_at": 4, "think_ms": 2000});
        person
            .as_object_mut()
            .unwrap()
            .extend(rival.as_object().unwrap().clone());
        sim.order(json!({"person": person}));
    }
    sim.restart();
    sim
}

#[test]
fn only_suitable_bots_are_challenged_and_in_colour_pairs() {
    let rivals = [
        json!({"name": "Good"}),
        json!({"name": "Weak", "rating": 900}),
        json!({"name": "Plain", "plays_three_check": false}),
        json!({"name": "Blocked"}),
    ];
    let mut sim = seeking(
        "matchmaking.min_rating = 1000\nchallenge.block_list = [\"BLOCKED\"]",
        &rivals,
    );
    sim.run(30.0);
    sim.restart();
    sim.run(300.0);
    assert_eq!(sim.targets(Route::Challenge), ["good", "good"]);
    let colors = sim.fields(Route::Challenge, "color");
    assert_ne!(colors[0], colors[1]);
    assert_eq!(
        (
            sim.records.len(),
            sim.calls(Route::Decline).len(),
            sim.calls(Route::Accept).len()
        ),
        (2, 0, 0)
    );
}

#[test]
fn an_unanswered_challenge_is_cancelled_even_after_a_restart_or_a_lost_reply() {
    for trouble in ["none", "restart", "lose_reply"] {
        let mut sim = seeking("", &[json!({"answer": "ignore"})]);
        sim.fault(
            "challenge",
            json!("lose_reply"),
            u32::from(trouble == "lose_reply"),
        );
        sim.run(10.0);
        assert_eq!(sim.server.load().1, 1);
        if trouble == "restart" {
            sim.restart();
        }
        sim.run(11.0);
        assert_eq!(sim.calls(Route::Cancel).len(), 1, "{trouble}");
        sim.run(100.0);
        assert_eq!(
            (sim.server.load().1, sim.snapshot().slots_used),
            (0, 0),
            "{trouble}"
        );
    }
}

#[test]
fn a_game_that_starts_although_we_cancelled_is_played() {
    let mut sim = seeking("", &[json!({"answer": "ignore"})]);
    sim.fault("cancel", json!("ignore"), 1);
    sim.run(30.0);
    let id = sim.server.summary().challenges.remove(0);
    sim.order(json!({"accept": id}));
    sim.run(30.0);
    assert_eq!(
        (
            sim.calls(Route::Cancel).len(),
            sim.records[&id].info.outcome
        ),
        (1, Outcome::Win)
    );
}

#[test]
fn the_reason_for_a_decline_sets_the_wait() {
    for (answer, challenges_in_a_day) in [
        ("later", 6),
        ("generic", 3),
        ("tooFast", 1),
        ("variant", 1),
        ("noBot", 1),
        ("casual", 1),
        ("refuse", 3),
        ("capped", 12),
    ] {
        let mut sim = seeking(
            "matchmaking.clocks = [\"1+1\"]\nlichess.poll_interval = \"2m\"",
            &[json!({"answer": answer})],
        );
        for _ in 0..4 {
            sim.run(DAY / 4.0 - 10.0);
            sim.restart();
        }
        assert_eq!(
            sim.server.summary().call_counts[&Route::Challenge],
            challenges_in_a_day,
            "{answer}"
        );
    }
}

#[test]
fn a_human_displaces_our_open_challenge_and_a_slot_is_left_free() {
    let mut sim = seeking("challenge.concurrency = 1", &[json!({"answer": "ignore"})]);
    sim.run(2.0);
    let game = sim.order(json!({"challenge": {}}));
    sim.run(1.0);
    assert!(sim.game(&game).plies > 0);

    let slow = |name: &str| json!({"name": name, "resigns_at": 100});
    let mut sim = seeking(
        "challenge.concurrency = 3\nmatchmaking.idle_time = 1",
        &[slow("a"), slow("b"), slow("c"), slow("d")],
    );
    sim.run(1800.0);
    assert_eq!(sim.server.summary().most_at_once, 2);
}

#[test]
fn a_week_of_matchmaking_with_restarts_breaks_no_cap() {
    let answers = [
        "accept", "accept", "later", "ignore", "generic", "tooSlow", "capped", "refuse", "later",
        "later",
    ];
    let rivals: Vec<Value> = (0..120)
        .map(|number| json!({"name": format!("Rival{number}"), "answer": answers[number % 10]}))
        .collect();
    let mut sim = seeking(
        "matchmaking.idle_time = 1\nmatchmaking.games_per_day = 100\nchallenge.concurrency = 3",
        &rivals,
    );
    for hour in 0..7 * 24 {
        // Incoming games count towards the same cap.
        let name = format!("Visitor{hour}");
        let visitor = json!({"is": "bot", "name": name, "resigns_at": 4, "style": "random"});
        for _ in 0..3 {
            sim.order(json!({"challenge": {"opponent": visitor}}));
        }
        sim.run(3600.0);
        if hour % 5 == 0 {
            sim.restart();
        }
    }
    // The stand-in counts the violations, which every simulation checks.
    assert!(
        (650..=720).contains(&sim.records.len()),
        "{} games",
        sim.records.len()
    );
    assert!(sim.server.summary().call_counts[&Route::Challenge] > 700);
}

#[test]
fn a_bot_that_accepts_and_never_moves_is_left_alone() {
    let mut sim = seeking("matchmaking.idle_time = 1", &[json!({"style": "manual"})]);
    sim.run(5.0 * 3600.0);
    assert_eq!(
        [
            sim.calls(Route::Challenge).len(),
            sim.calls(Route::Abort).len()
        ],
        [1, 1]
    );
    // Six hours, and then twelve.
    sim.run(12.0 * 3600.0);
    assert_eq!(sim.server.summary().call_counts[&Route::Challenge], 2);
}
