//! `!level`, and games below full strength.

use super::*;

const OPENING: &str = "e2e4 e7e5 g1f3 b8c6";

impl Sim {
    /// Returns the bot's answer.
    fn say(&mut self, game: &str, room: &str, text: &str) -> String {
        self.in_game(game, json!({"say": {"room": room, "text": text}}));
        self.run(11.0);
        self.fields("chat", "text").pop().unwrap()
    }

    /// The level that a new game's first move is searched at.
    fn play_one_move(&mut self, mut terms: Value, bot_wins: bool) -> Option<u8> {
        terms["moves"] = json!(OPENING);
        let game = self.start_manual(terms);
        self.run(5.0);
        self.in_game(
            &game,
            json!({"end": {"status": "resign", "bot_wins": bot_wins}}),
        );
        self.run(5.0);
        self.records[&game].info.level
    }
}

#[test]
fn a_level_holds_from_the_next_move_with_no_book_or_pondering() {
    let mut sim = Sim::new("engine.book = true");
    let game = sim.start_manual(json!({"white": false, "initial_ms": 600_000}));
    sim.run(1.0);
    assert!(sim.fields("chat", "text")[0].ends_with("type !level 1 to !level 8."));
    assert!(
        sim.say(&game, "spectator", "!level 1")
            .ends_with("full strength.")
    );
    assert!(sim.say(&game, "player", "!LEVEL2").contains("level 2 of 8"));
    assert!(
        sim.say(&game, "player", "!level 9 please")
            .contains("level 2 of 8. Type")
    );

    sim.engine = Engine::Stuck;
    sim.opponent_moves(&game, "e2e4");
    sim.run(0.05);
    let (id, job) = sim.jobs.clone().into_iter().next().unwrap();
    assert_eq!(job.level.unwrap().0.number(), 2);
    sim.finish_search(&id, job.serial);
    sim.run(0.1);
    assert_eq!(sim.game(&game)["plies"], 1, "it replies at a person's pace");
    sim.run(1.0);
    assert_eq!(sim.game(&game)["plies"], 2);
    assert!(sim.jobs.is_empty());
    assert_eq!(sim.snapshot().games[0].info.level, Some(2));
}

#[test]
fn levels_are_only_for_people_in_casual_games_and_can_be_turned_off() {
    let easy = "levels.default = 1";
    for (settings, kind, rated, level, answer) in [
        (easy, "human", false, Some(4), "level 4"),
        (easy, "human", true, None, "Play casual"),
        (easy, "bot", false, None, "for people"),
        (
            "levels = {default = 1, enabled = false}",
            "human",
            false,
            None,
            "turned off",
        ),
    ] {
        let mut sim = Sim::new(settings);
        let terms = json!({"opponent": {"is": kind}, "rated": rated});
        let game = sim.start_manual(terms.clone());
        sim.run(1.0);
        assert_eq!(
            sim.fields("chat", "text")[0].contains("!level"),
            level.is_some()
        );
        assert!(sim.say(&game, "player", "!level 4").contains(answer));
        assert_eq!(sim.play_one_move(terms, true), level);
    }
    let mut sim = Sim::new(easy);
    for (kind, level) in [("anonymous", Some(1)), ("ai", None)] {
        assert_eq!(
            sim.play_one_move(json!({"opponent": {"is": kind}}), true),
            level
        );
    }
}

#[test]
fn auto_follows_each_players_casual_results_across_restarts() {
    let mut sim = Sim::new("");
    let game = sim.start_manual(json!({}));
    sim.run(1.0);
    sim.say(&game, "player", "!level auto");
    let mut levels = Vec::new();
    for (rated, bot_wins) in [
        (false, false),
        (false, false),
        (true, false),
        (false, true),
        (false, true),
    ] {
        sim.restart();
        levels.push(sim.play_one_move(json!({"rated": rated}), bot_wins));
    }
    assert_eq!(levels, [Some(3), Some(4), None, Some(5), Some(4)]);
    assert_eq!(
        sim.play_one_move(json!({"opponent": {"name": "Other"}}), true),
        None
    );
}

#[test]
fn a_loss_at_a_level_teaches_nothing() {
    for (settings, avoids_a_move) in [("", true), ("levels.default = 1", false)] {
        let mut sim = Sim::new(settings);
        sim.play_one_move(json!({}), false);
        sim.engine = Engine::Stuck;
        sim.start_manual(json!({"moves": OPENING, "rated": true}));
        sim.run(0.2);
        let job = sim.jobs.values().next().unwrap();
        assert_eq!(!job.only.is_empty(), avoids_a_move);
    }
}

#[test]
fn the_pace_of_a_level_never_runs_the_clock_out() {
    let mut sim = Sim::new("levels.default = 1");
    sim.order(json!({"latency": 50}));
    let terms = json!({"initial_ms": 30_000, "lasts_plies": 300, "opponent": {"think_ms": 90}});
    let game = sim.order(json!({"start": terms}));
    sim.run(120.0);
    assert_eq!(sim.game(&game)["status"], "resign", "{}", sim.game(&game));
}

#[test]
fn a_won_position_is_played_briskly() {
    for (score, plies) in [(1500, 6), (300, 5)] {
        let mut sim = Sim::new("");
        sim.engine = Engine::Slow;
        sim.score = score;
        let game = sim.game_in_progress(600_000);
        sim.opponent_moves(&game, "f1c4");
        sim.run(2.0);
        assert_eq!(sim.game(&game)["plies"], plies);
    }
}

#[test]
fn an_unknown_command_gets_the_whole_list_unless_a_bot_typed_it() {
    for (kind, is_answered) in [("human", true), ("bot", false)] {
        let mut sim = Sim::new("");
        let game = sim.start_manual(json!({"opponent": {"is": kind}}));
        sim.run(1.0);
        let last_line = sim.say(&game, "player", "!hint");
        let is_the_list = last_line.contains("!level") && last_line.ends_with("(for spectators)");
        assert_eq!(is_the_list, is_answered, "{last_line}");
    }
}
