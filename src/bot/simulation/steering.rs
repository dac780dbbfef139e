//! The operator's orders, reloads, the policy on bots, and the reasons that the bot gives.

use super::*;
use crate::lichess::Offer;

fn user(name: &str) -> Id {
    Id::from_typed_name(name).unwrap()
}

impl Sim {
    pub(super) fn give(&mut self, order: OperatorCommand) -> RequestId {
        let request = RequestId(self.rng.u64(..));
        self.tell(Input::Operator(request, order));
        request
    }

    pub(super) fn reload(&mut self, settings: &str) {
        self.settings = Arc::new(crate::config::for_test(settings));
        self.tell(Input::Reload(self.settings.clone()));
    }

    /// A challenge from someone who will sit at the board for a long time.
    fn challenge_from(&mut self, name: &str, kind: &str) -> String {
        let opponent = json!({"name": name, "is": kind, "style": "manual"});
        let terms = json!({"opponent": opponent, "initial_ms": 1_800_000, "moves": "e2e4 e7e5"});
        let id = self.order(json!({"challenge": terms}));
        self.run(1.0);
        id
    }

    fn add_rival(&mut self, name: &str, rating: i32, answer: &str) {
        let rival = json!({
            "name": name, "is": "bot", "rating": rating, "answer": answer, "resigns_at": 4,
        });
        self.order(json!({"person": rival}));
    }

    fn idle_reason(&self) -> String {
        self.snapshot().idle.unwrap().reason
    }

    /// Oldest first.
    fn declines(&self) -> Vec<String> {
        let declines = self.snapshot().declines.into_iter().rev();
        declines
            .map(|decline| format!("{}: {}", decline.rule, decline.values))
            .collect()
    }

    fn challenge_as_operator(&mut self, name: &str) -> RequestId {
        let offer = Offer {
            user: user(name),
            clock: "3+2".parse().unwrap(),
            rated: false,
            white: None,
        };
        let timeout = Duration::from_secs(30);
        self.give(OperatorCommand::Challenge { offer, timeout })
    }
}

#[test]
fn a_pause_finishes_games_and_takes_none_until_it_is_lifted() {
    let settings = "matchmaking.enabled = true\narena.join = [\"a\"]\nchallenge.concurrency = 5";
    let mut sim = Sim::stopped(settings, 1);
    sim.order(json!({"arena": {"id": "a", "pairing_ms": 3_000_000}}));
    sim.add_rival("Silent", 2000, "ignore");
    let game = sim.start_manual(json!({
        "white": false, "initial_ms": 1_800_000, "moves": "e2e4 e7e5 g1f3 b8c6",
    }));
    sim.restart();
    sim.run(5.0);
    let is_in_arena = |sim: &Sim| sim.arena("a").joined;
    assert!(is_in_arena(&sim) && sim.server.load().1 == 1);

    sim.give(OperatorCommand::Pause);
    sim.challenge_from("Late", "human");
    sim.answers_within(&game, 1.0);
    sim.in_game(
        &game,
        json!({"end": {"status": "resign", "bot_wins": true}}),
    );
    sim.run(600.0);
    assert_eq!(sim.fields(Route::Decline, "reason"), ["later"]);
    assert!(!is_in_arena(&sim) && sim.server.load().1 == 0);
    assert_eq!(sim.calls(Route::Challenge).len(), 1);
    assert_eq!((sim.exit, sim.idle_reason().as_str()), (None, "paused"));

    sim.give(OperatorCommand::Resume);
    sim.run(5.0);
    assert!(is_in_arena(&sim));
    assert_eq!(sim.calls(Route::Challenge).len(), 2);
}

#[test]
fn a_block_reaches_the_queue_and_matchmaking_and_outlasts_a_restart() {
    let mut sim = Sim::new("challenge.concurrency = 1");
    let game = sim.challenge_from("Guest", "human");
    sim.challenge_from("Pest", "bot");
    sim.give(OperatorCommand::Block(user("PEST")));
    assert_eq!(sim.declines(), ["blocked: by `thrice block pest`"]);
    sim.in_game(
        &game,
        json!({"end": {"status": "resign", "bot_wins": true}}),
    );
    sim.run(1.0);

    sim.restart();
    sim.add_rival("Pest", 2000, "later");
    sim.reload("matchmaking.enabled = true");
    sim.challenge_from("Pest", "bot");
    sim.run(120.0);
    assert_eq!(sim.fields(Route::Decline, "reason"), ["generic", "generic"]);
    assert!(sim.calls(Route::Challenge).is_empty());
    sim.give(OperatorCommand::Unblock(user("pest")));
    assert_eq!(sim.targets(Route::Challenge), ["pest"]);
}

#[test]
fn a_reload_changes_the_rules_and_the_arenas_but_not_a_running_game() {
    let mut sim = Sim::new("challenge.concurrency = 3");
    sim.order(json!({"arena": {"id": "a", "pairing_ms": 3_000_000}}));
    let game = sim.game_in_progress(600_000);
    sim.reload("challenge.humans.min_rating = 1600\narena.join = [\"a\"]");
    sim.challenge_from("Weak", "human");
    assert_eq!(sim.declines(), ["challenge.humans.min_rating: 1500 < 1600"]);
    assert!(sim.arena("a").joined);
    sim.reload("challenge.concurrency = 1");
    sim.answers_within(&game, 1.0);
    assert!(!sim.arena("a").joined);
    assert_eq!(sim.calls(Route::GameStream).len(), 1);
}

#[test]
fn bots_get_one_game_each_and_leave_a_slot_for_people() {
    let mut sim = Sim::new("[challenge]\nconcurrency = 3\nqueue_size = 1\nqueue_time = 10");
    for name in ["a", "a", "b", "c"] {
        sim.challenge_from(name, "bot");
    }
    sim.run(10.0);
    assert_eq!(
        sim.declines(),
        [
            "challenge.slots_for_humans: 2 of 3 in use, and the rest kept for people; \
             the queue is full (challenge.queue_size = 1)",
            "challenge.queue_time: waited 10s for challenge.bots.games_at_once: 1 of 1 running",
        ]
    );
    sim.challenge_from("Person", "human");
    assert_eq!(sim.server.load().0, 3);

    // A person who is playing has the kept slot.
    let mut sim = Sim::new("");
    sim.challenge_from("Person", "human");
    sim.challenge_from("a", "bot");
    assert_eq!(sim.server.load().0, 2);
}

#[test]
fn matchmaking_obeys_the_rules_for_bots_and_a_window_around_our_rating() {
    let settings = "[matchmaking]\nenabled = true\nidle_time = 1\nmax_rating_difference = 200\n\
                    [challenge.bots]\nmin_initial = \"4m\"\nmax_rating = 2100";
    let mut sim = Sim::stopped(settings, 1);
    for (name, rating) in [("Low", 1799), ("Near", 1800), ("High", 2101)] {
        sim.add_rival(name, rating, "later");
    }
    sim.restart();
    sim.run(60.0);
    assert_eq!(sim.targets(Route::Challenge), ["near"]);
    assert_eq!(sim.fields(Route::Challenge, "clock.limit"), ["300"]);

    let idle = sim.snapshot().idle.unwrap();
    assert!(idle.text.contains("(3), 1 resting and 2 ruled out"));
    let rests_for = idle.resting[0].until_ms / 1000 - START.as_secs();
    assert_eq!((idle.resting[0].user.as_str(), rests_for), ("near", 1800));
}

#[test]
fn an_idle_bot_says_why() {
    let on = "matchmaking.enabled = true";
    for (settings, reason) in [
        (String::new(), "matchmaking_off"),
        (on.to_owned(), "nobody_eligible"),
        (
            format!("{on}\nchallenge.bots.rated = false"),
            "matchmaking_barred",
        ),
        (
            format!("{on}\nmatchmaking.games_per_day = 0"),
            "matchmaking_capped",
        ),
    ] {
        let mut sim = Sim::new(&settings);
        assert_eq!(sim.idle_reason(), reason);
        sim.game_in_progress(60_000);
        assert!(sim.snapshot().idle.is_none());
    }
    let mut sim = Sim::new("");
    sim.order(json!({"outage": 5000}));
    sim.run(1.0);
    assert_eq!(sim.idle_reason(), "not_connected");
}

#[test]
fn the_operators_challenge_displaces_matchmakings_and_is_reported_to_its_end() {
    let mut sim = Sim::stopped("matchmaking.enabled = true", 1);
    sim.add_rival("Silent", 2000, "ignore");
    sim.order(json!({"person": {"name": "Friend", "resigns_at": 4, "think_ms": 1000}}));
    sim.restart();
    sim.run(2.0);
    let request = sim.challenge_as_operator("Friend");
    sim.run(2.0);
    let Report::GameStarted { id, .. } = sim.reports[&request].clone() else {
        panic!("{:?}", sim.reports);
    };
    let request = sim.give(OperatorCommand::AwaitGame(id));
    assert!(!sim.reports.contains_key(&request));
    sim.run(10.0);
    assert_eq!(sim.reports[&request], Report::GameOver(Outcome::Win));
    assert_eq!(sim.snapshot().bot_games_left, 100);
}

#[test]
fn a_challenge_whose_command_has_gone_is_cancelled() {
    let mut sim = Sim::new("");
    sim.add_rival("Silent", 2000, "ignore");
    let request = sim.challenge_as_operator("Silent");
    sim.run(1.0);
    assert_eq!(sim.server.load().1, 1);
    sim.tell(Input::RequestAbandoned(request));
    sim.run(1.0);
    assert_eq!((sim.server.load().1, sim.snapshot().slots_used), (0, 0));
}
