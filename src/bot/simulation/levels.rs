//! `!level`, and games below full strength.

use super::*;

const OPENING: &str = "e2e4 e7e5 g1f3 b8c6";

impl Sim {
    /// Returns the bot's answer.
    fn say(&mut self, game: &str, room: &str, text: &str) -> String {
        self.in_game(game, json!({"say": {"room": room, "text": text}}));
        self.run(11.0);
        self.said(room).pop().unwrap()
    }

    /// The bot's lines in a room.
    fn said(&self, room: &str) -> Vec<String> {
        let lines = self
            .fields(Route::Chat, "room")
            .into_iter()
            .zip(self.fields(Route::Chat, "text"));
        lines
            .filter(|line| line.0 == room)
            .map(|line| line.1)
            .collect()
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
    assert!(sim.fields(Route::Chat, "text")[0].ends_with("type !level 1 to !level 8."));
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
    assert_eq!(sim.game(&game).plies, 1, "it replies at a person's pace");
    sim.run(1.0);
    assert_eq!(sim.game(&game).plies, 2);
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
            sim.fields(Route::Chat, "text")[0].contains("!level"),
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
        assert_eq!(
            !job.known.moves_to_search(&job.game).is_empty(),
            avoids_a_move
        );
    }
}

#[test]
fn the_pace_of_a_level_never_runs_the_clock_out() {
    let mut sim = Sim::new("levels.default = 1");
    sim.order(json!({"latency": 50}));
    let terms = json!({"initial_ms": 30_000, "lasts_plies": 300, "opponent": {"think_ms": 90}});
    let game = sim.order(json!({"start": terms}));
    sim.run(120.0);
    assert_eq!(sim.game(&game).status, "resign", "{:?}", sim.game(&game));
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
        assert_eq!(sim.game(&game).plies, plies);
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

#[test]
fn a_takeback_is_refused_with_a_word_and_always_granted_at_a_level() {
    let mut sim = Sim::new("");
    let moves = "g1f3 g8f6 b1c3 b8c6 a2a3 a7a6 h2h3 h7h6 b2b3 b7b6 g2g3 g7g6 a3a4 a6a5";
    let game = sim.start_manual(json!({"moves": moves, "initial_ms": 600_000}));
    let ask = |sim: &mut Sim| {
        sim.run(3.0);
        sim.in_game(&game, json!("ask_takeback"));
        sim.run(3.0);
    };
    ask(&mut sim);
    ask(&mut sim);
    assert_eq!(sim.said("player").len(), 1);
    assert!(sim.said("player")[0].starts_with("I grant takebacks at a level"));
    sim.say(&game, "player", "!level 2");
    for _ in 0..4 {
        ask(&mut sim);
    }
    let answers = sim.targets(Route::Takeback);
    assert_eq!(answers, ["no", "no", "yes", "yes", "yes", "yes"]);
}

#[test]
fn a_winner_is_congratulated_and_told_the_next_level() {
    for (default, kind, bot_wins, last_line) in [
        ("3", "human", false, "In your next game, try !level 4."),
        ("8", "human", false, "try !level max."),
        ("auto", "human", false, "Next time I play at level 4."),
        ("max", "human", false, "You beat me at full strength."),
        ("3", "human", true, "Thanks for the game!"),
        ("3", "bot", false, "Thanks for the game!"),
    ] {
        let mut sim = Sim::new(&format!("levels.default = \"{default}\""));
        sim.play_one_move(json!({"opponent": {"is": kind}}), bot_wins);
        let said = sim.said("player");
        assert!(said.last().unwrap().ends_with(last_line), "{said:?}");
    }
}

#[test]
fn spectators_are_told_once_what_they_can_ask() {
    for (settings, lines) in [("", 1), ("chat.commands = false", 0)] {
        let mut sim = Sim::new(settings);
        let opponent = json!({"style": "random", "think_ms": 2000, "resigns_at": 12});
        sim.order(json!({"start": {"opponent": opponent}}));
        sim.run(7.0);
        sim.restart();
        sim.run(30.0);
        let said = sim.said("spectator");
        assert_eq!(said.len(), lines);
        assert!(said.iter().all(|line| line.contains("!eval")));
    }
}

#[test]
fn a_casual_arena_game_is_at_full_strength_with_no_player_chat() {
    let mut sim = Sim::new("levels.default = 1");
    let opponent = json!({"style": "random", "resigns_at": 6});
    let game = sim.order(json!({"start": {"opponent": opponent, "arena": "a"}}));
    sim.run(20.0);
    let info = &sim.records[&game].info;
    assert_eq!((info.outcome, info.level), (Outcome::Win, None));
    assert_eq!(sim.said("player"), [""; 0]);
    let review = sim.review.as_ref().map(|job| job.priority);
    assert_ne!(review, Some(SearchPriority::ChatReview));
}

#[test]
fn a_live_board_has_the_level_in_force_and_no_evaluation_that_was_taken_back() {
    let mut sim = Sim::new("levels.default = \"2\"");
    let game = sim.start_manual(json!({"white": false, "moves": "e2e4 e7e5"}));
    sim.run(1.0);
    sim.in_game(&game, json!({"move": "g1f3"}));
    sim.run(5.0);
    sim.in_game(
        &game,
        json!({"say": {"room": "player", "text": "!level 5"}}),
    );
    sim.run(1.0);
    let live = sim.snapshot().games.remove(0);
    assert_eq!(
        (live.info.level, String::from(live.level)),
        (Some(2), "5".to_owned())
    );
    assert!(live.position.eval.is_some());
    sim.in_game(&game, json!("ask_takeback"));
    sim.run(2.0);
    let position = sim.snapshot().games.remove(0).position;
    assert_eq!((position.ply, position.eval), (2, None));
}
