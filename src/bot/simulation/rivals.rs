//! Whom thrice plays, given its own results. It is rated 2000.

use super::*;

const SEEKING: &str = "matchmaking.enabled = true\nlichess.poll_interval = \"2m\"";
const HOUR: f64 = 3600.0;

fn player(name: &str, kind: &str, rating: i32) -> Value {
    json!({"name": name, "is": kind, "rating": rating, "style": "manual"})
}

fn rival(name: &str, rating: i32, answer: &str) -> Value {
    json!({"person": {
        "name": name, "is": "bot", "rating": rating, "answer": answer, "resigns_at": 4,
    }})
}

impl Sim {
    /// The opponent asks for a game, with the colours alternating. It is rated if it has a
    /// `change`. Returns whether it was played.
    fn plays(&mut self, opponent: &Value, we_win: bool, change: Option<i32>) -> bool {
        let game = self.order(json!({"challenge": {
            "opponent": opponent,
            "rated": change.is_some(),
            "white": self.records.len().is_multiple_of(2),
            "moves": "e2e4 e7e5",
        }}));
        self.run(5.0);
        let is_played = self.has_game(&game);
        if is_played {
            let end = json!({"status": "resign", "bot_wins": we_win, "rating_diff": change});
            self.in_game(&game, json!({"end": end}));
        }
        self.run(30.0);
        is_played
    }

    /// How many of `asked` such games are played.
    fn series(&mut self, asked: usize, opponent: &Value, we_win: bool, change: i32) -> usize {
        let games = (0..asked).map(|_| self.plays(opponent, we_win, Some(change)));
        games.filter(|&is_played| is_played).count()
    }

    fn alerts_about(&self, name: &str) -> usize {
        let notices = self.notices.iter();
        notices.filter(|notice| notice.text.contains(name)).count()
    }

    fn resting(&self) -> Value {
        json!(self.snapshot().idle.unwrap().resting)
    }
}

#[test]
fn whoever_takes_forty_points_gets_casual_games_for_a_day_and_one_alert() {
    for kind in ["human", "bot"] {
        let (mut sim, shark) = (Sim::new(""), player("Shark", kind, 1500));
        assert_eq!(sim.series(8, &shark, false, -11), 4);
        sim.restart();
        assert_eq!(sim.series(1, &shark, false, -11), 0);
        assert_eq!(sim.fields(Route::Decline, "reason"), ["casual"; 5]);
        assert!(sim.plays(&shark, false, None));
        assert!(sim.plays(&player("Other", kind, 1500), true, Some(1)));
        sim.run(DAY - HOUR);
        assert_eq!(sim.series(1, &shark, false, -11), 0);
        assert_eq!(sim.alerts_about("Shark"), 1);
        sim.run(HOUR);
        assert_eq!(sim.series(1, &shark, false, -11), 1);
    }
}

#[test]
fn whoever_comes_back_for_more_or_takes_a_little_each_day_waits_far_longer() {
    for (games_a_day, expected) in [
        (8, [4, 1, 0, 0, 0]),
        (3, [3, 1, 0, 0, 0]),
        (1, [1, 1, 1, 1, 0]),
    ] {
        let mut sim = Sim::new("lichess.poll_interval = \"2m\"");
        let played = [(); 5].map(|()| {
            sim.run(DAY);
            sim.series(games_a_day, &player("Shark", "human", 1500), false, -11)
        });
        assert_eq!(played, expected);
    }
    // A strong player whose rating is honest may go on winning.
    let mut sim = Sim::new("lichess.poll_interval = \"2m\"");
    for _ in 0..5 {
        assert_eq!(
            sim.series(10, &player("Master", "human", 2400), false, -1),
            10
        );
        sim.run(DAY);
    }
}

#[test]
fn the_loss_that_counts_is_net_and_one_setting_changes_it() {
    let ann = player("Ann", "human", 2000);
    let mut sim = Sim::new("");
    for _ in 0..8 {
        assert!(sim.plays(&ann, false, Some(-11)) && sim.plays(&ann, true, Some(10)));
    }
    // A new account's first games swing by hundreds.
    assert!(sim.plays(&ann, false, Some(-170)) && sim.plays(&ann, true, Some(130)));
    for (limit, played) in [(0, 8), (20, 2)] {
        let mut sim = Sim::new(&format!("challenge.max_daily_loss = {limit}"));
        assert_eq!(sim.series(8, &ann, false, -11), played);
    }
}

#[test]
fn losses_count_before_their_rating_changes_have_come() {
    let mut sim = Sim::new("");
    sim.order(json!({"rewrite": ["ratingDiff", "lostDiff"]}));
    assert_eq!(
        sim.series(8, &player("Shark", "human", 1500), false, -11),
        4
    );
    assert_eq!(sim.alerts_about("Shark"), 1);
}

#[test]
fn a_bot_that_beat_us_is_left_for_a_while_unless_its_rating_says_that_it_would() {
    for (rating, change, is_left) in [(1600, -9, true), (2400, -1, false)] {
        let mut sim = Sim::new("");
        assert_eq!(
            sim.series(4, &player("Winner", "bot", rating), false, change),
            4
        );
        sim.order(rival("Winner", rating, "later"));
        sim.reload(SEEKING);
        sim.restart();
        sim.run(120.0);
        assert_eq!(sim.calls(Route::Challenge).is_empty(), is_left);
        if is_left {
            let why = sim.resting()[0]["why"].to_string();
            assert!(why.contains("would cost"), "{why}");
            sim.run(1.5 * DAY);
            assert!(sim.calls(Route::Challenge).is_empty());
            sim.run(13.0 * DAY);
            assert!(sim.server.summary().call_counts[&Route::Challenge] > 0);
        }
    }
}

#[test]
fn matchmaking_tries_the_unknown_first_and_then_the_rival_that_gains_most() {
    let mut sim = Sim::new("");
    for (name, rating, we_win) in [("Overrated", 2100, true), ("Honest", 2500, false)] {
        assert_eq!(sim.series(4, &player(name, "bot", rating), we_win, 0), 4);
    }
    sim.series(4, &player("Weak", "bot", 1100), true, 0);
    for (name, rating) in [
        ("Weak", 1100),
        ("Honest", 2500),
        ("Overrated", 2100),
        ("New", 900),
    ] {
        sim.order(rival(name, rating, "generic"));
    }
    sim.reload(SEEKING);
    sim.restart();
    sim.run(600.0);
    assert_eq!(sim.targets(Route::Challenge)[..2], ["new", "overrated"]);
    assert_eq!(sim.calls(Route::Challenge).len(), 4);
}

#[test]
fn a_bot_gets_a_fifth_of_the_day_and_less_of_what_is_left_if_it_gains_nothing() {
    let mut sim = Sim::new("");
    let weak = |name| player(name, "bot", 1100);
    let shares = ["A", "B", "C"].map(|name| sim.series(25, &weak(name), true, 0));
    assert_eq!(shares, [20, 16, 13]);
    assert_eq!(
        sim.series(25, &player("Overrated", "bot", 2300), true, 9),
        20
    );
}

#[test]
fn a_beginner_who_gains_us_nothing_is_always_welcome() {
    let beginner = player("Beginner", "human", 800);
    assert_eq!(Sim::new("").series(30, &beginner, true, 0), 30);
}

#[test]
fn on_one_core_a_person_plays_beside_a_bots_long_game() {
    let machine = crate::config::Machine {
        cores: 1,
        memory_mb: 256,
    };
    let [.., (key, games)] = machine.automatic(&crate::config::for_test("engine.threads = 0"));
    let mut sim = Sim::new(&format!("{key} = {games}"));
    for name in ["Sitter", "Second"] {
        sim.order(json!({"challenge": {
            "opponent": player(name, "bot", 1500), "moves": "e2e4 e7e5",
            "initial_ms": 1_800_000, "increment_ms": 30_000,
        }}));
    }
    sim.run(5.0);
    assert!(sim.plays(&player("Ann", "human", 1500), true, None));
    assert_eq!(sim.calls(Route::Accept).len(), 2);
}

#[test]
fn new_settings_end_the_waits_that_they_make_pointless_and_no_others() {
    for (answer, change, asked_for) in [
        ("tooFast", r#"clocks = ["3+0", "10+0"]"#, Some("600")),
        ("tooFast", r#"clocks = ["3+0", "1+0"]"#, None),
        ("tooSlow", r#"clocks = ["3+0", "1+0"]"#, Some("60")),
        ("casual", "clocks = [\"3+0\"]\nrated = false", Some("180")),
        ("generic", r#"clocks = ["3+0", "10+0"]"#, None),
    ] {
        let settings = |rest: &str| format!("[matchmaking]\nenabled = true\n{rest}");
        let mut sim = Sim::new(&settings(r#"clocks = ["3+0"]"#));
        sim.order(rival("Picky", 2000, answer));
        sim.run(400.0);
        sim.reload(&settings(change));
        sim.run(120.0);
        let clocks = sim.fields(Route::Challenge, "clock.limit");
        assert_eq!(
            clocks.get(1).map(String::as_str),
            asked_for,
            "{answer} {change}"
        );
    }
}

#[test]
fn each_resting_rival_has_its_reason_and_unblock_ends_its_wait() {
    let mut sim = Sim::new("");
    sim.series(4, &player("Shark", "bot", 1500), false, -11);
    let answers = [("Aloof", "variant"), ("Mute", "ignore"), ("Shark", "later")];
    for (name, answer) in answers.into_iter().chain([("Keen", "accept")]) {
        sim.order(rival(name, 1500, answer));
    }
    sim.reload(SEEKING);
    sim.restart();
    sim.run(450.0);
    let resting = sim.resting();
    for (index, (user, why)) in [
        ("keen", "10 minutes"),
        ("mute", "did not answer"),
        ("shark", "would cost"),
        ("aloof", "declined: variant"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(resting[index]["user"], user);
        assert!(resting[index]["why"].to_string().contains(why), "{resting}");
    }
    for name in ["Aloof", "Shark"] {
        sim.give(OperatorCommand::Unblock(Id::from_typed_name(name).unwrap()));
        sim.restart();
        sim.run(5.0);
        assert_eq!(
            sim.targets(Route::Challenge).pop(),
            Some(name.to_lowercase())
        );
    }
}
