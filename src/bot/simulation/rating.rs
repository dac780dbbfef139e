//! What keeps the rating from being drained: even colours, and rests for those who do not play.

use super::matchmaking::seeking;
use super::*;

/// A stand-in that knows a bot called Farmer, who answers our challenges so.
fn with_farmer(answer: &str) -> Sim {
    let mut sim = Sim::new("");
    sim.order(json!({"person": farmer("bot", answer)}));
    sim
}

fn farmer(kind: &str, answer: &str) -> Value {
    json!({"name": "Farmer", "is": kind, "answer": answer, "style": "random", "resigns_at": 4})
}

impl Sim {
    /// Farmer asks for a rated game as White, with `changes`. Returns whether it was played.
    fn is_granted(&mut self, changes: Value) -> bool {
        let mut terms = json!({"opponent": farmer("bot", "accept"), "rated": true, "white": false});
        for (key, value) in changes.as_object().unwrap() {
            terms[key] = value.clone();
        }
        let game = self.order(json!({"challenge": terms}));
        self.run(40.0);
        self.has_game(&game)
    }
}

#[test]
fn a_bot_that_always_asks_for_white_gets_as_many_blacks_across_restarts() {
    let mut sim = with_farmer("accept");
    let mut granted = Vec::new();
    for _ in 0..6 {
        granted.push(sim.is_granted(json!({})));
        sim.restart();
    }
    assert_eq!(granted, [true, true, false, true, false, true]);
    assert_eq!(sim.fields(Route::Challenge, "color"), ["white", "white"]);
    assert_eq!(sim.fields(Route::Challenge, "clock.limit"), ["60", "60"]);
    assert!(sim.records.values().all(|record| record.info.rated));
    let lines = sim.fields(Route::Chat, "text");
    assert!(lines.iter().any(|line| line.contains("colours about even")));
}

#[test]
fn a_bot_that_will_not_take_black_is_asked_once_and_gets_no_more_whites() {
    let mut sim = with_farmer("generic");
    let granted = [(); 5].map(|()| sim.is_granted(json!({})));
    assert_eq!(granted, [true, true, false, false, false]);
    assert_eq!(sim.calls(Route::Challenge).len(), 1);
    let decline = &sim.snapshot().declines[0];
    assert_eq!(decline.rule, "colors");
    assert!(decline.values.contains("2 more Whites"));

    assert!(sim.is_granted(json!({"rated": false})));
    let by_chance = [(); 3].map(|()| sim.is_granted(json!({"random_color": true})));
    assert_eq!(by_chance, [true, true, false]);
    // A game as Black that it never plays earns it nothing.
    let absent = json!({"name": "Farmer", "is": "bot", "style": "manual"});
    assert!(sim.is_granted(json!({"white": true, "opponent": absent})));
    assert!(!sim.is_granted(json!({"random_color": true})));
}

#[test]
fn people_choose_their_colour_freely() {
    let mut sim = Sim::new("");
    for _ in 0..4 {
        assert!(sim.is_granted(json!({"opponent": farmer("human", "accept")})));
    }
}

#[test]
fn games_at_once_count_towards_the_colours() {
    let mut sim = Sim::new("[challenge]\nconcurrency = 8\nbots.games_at_once = 0");
    let opponent = json!({"is": "bot", "style": "manual"});
    let terms = json!({"opponent": opponent, "rated": true, "white": false, "initial_ms": 600_000});
    for _ in 0..4 {
        sim.order(json!({"challenge": terms}));
    }
    sim.run(5.0);
    assert_eq!(sim.calls(Route::Accept).len(), 2);
}

/// Ghost asks for a game and never moves, or aborts it at once. Returns whether it was accepted.
fn ghost_is_accepted(sim: &mut Sim, aborts: bool) -> bool {
    let opponent = json!({"name": "Ghost", "is": "bot", "style": "manual"});
    let game = sim.order(json!({"challenge": {"opponent": opponent}}));
    sim.run(1.0);
    let is_accepted = sim.has_game(&game);
    if is_accepted && aborts {
        sim.in_game(&game, json!({"end": {"status": "aborted"}}));
    }
    sim.run(40.0);
    is_accepted
}

#[test]
fn a_challenger_who_keeps_aborting_or_not_moving_is_rested() {
    for aborts in [false, true] {
        let mut sim = Sim::new("");
        let accepted = [(); 9].map(|()| {
            sim.restart();
            ghost_is_accepted(&mut sim, aborts)
        });
        assert_eq!(accepted[..3], [true; 3]);
        assert_eq!(accepted[3..], [false; 6]);
        assert_eq!(sim.snapshot().declines[0].rule, "no_shows");

        // After the rest, one game that is played clears the count.
        sim.run(1800.0);
        let ghost = json!({"name": "Ghost", "is": "bot", "resigns_at": 4});
        assert!(sim.is_granted(json!({"opponent": ghost})));
        assert!(ghost_is_accepted(&mut sim, aborts) && ghost_is_accepted(&mut sim, aborts));
    }
}

#[test]
fn a_challenger_who_tires_of_waiting_for_our_first_move_is_not_blamed() {
    let mut sim = Sim::new("");
    sim.fault("move", json!({"status": 500}), 10_000);
    for _ in 0..5 {
        let game = sim.order(json!({"challenge": {}}));
        sim.run(20.0);
        sim.in_game(&game, json!({"end": {"status": "aborted"}}));
        sim.run(60.0);
    }
    assert_eq!(sim.calls(Route::Accept).len(), 5);
}

#[test]
fn no_rival_is_blamed_for_our_own_outage() {
    for rival in [json!({"answer": "ignore"}), json!({"style": "manual"})] {
        let mut sim = seeking("", &[rival]);
        sim.run(5.0);
        sim.order(json!({"outage": 30_000}));
        // A bot whose game began gets the ten minutes that follow any game.
        sim.run(700.0);
        assert!(sim.calls(Route::Challenge).len() >= 2);
    }
}

#[test]
fn matchmaking_prefers_the_rival_that_can_gain_most_and_still_varies() {
    let mut first_choices = BTreeMap::new();
    for seed in 0..40 {
        let mut sim = Sim::stopped("matchmaking.enabled = true", seed);
        for (name, rating) in [("weak", 1100), ("strong", 2700), ("also", 2600)] {
            sim.order(json!({"person": {"name": name, "is": "bot", "rating": rating}}));
        }
        sim.restart();
        sim.run(0.2);
        let first = sim.targets(Route::Challenge).remove(0);
        *first_choices.entry(first).or_insert(0) += 1;
    }
    assert!(first_choices.get("weak") <= Some(&1), "{first_choices:?}");
    assert!(first_choices["strong"] >= 10 && first_choices["also"] >= 10);
}
