//! Games with days a move.

use super::*;

const SETTINGS: &str = "[challenge]\nconcurrency = 1\ncorrespondence_games = 2";

/// Somebody new, who moves only on command.
fn person(sim: &mut Sim) -> Value {
    json!({"name": format!("Guest{}", sim.rng.u32(..)), "style": "manual"})
}

fn challenge(sim: &mut Sim) -> String {
    let terms = json!({"days_per_turn": 3, "opponent": person(sim)});
    let game = sim.order(json!({"challenge": terms}));
    sim.run(2.0);
    game
}

#[test]
fn a_waiting_game_has_no_slot_stream_search_or_abort_and_does_not_delay_an_exit() {
    let mut sim = Sim::new(SETTINGS);
    let game = challenge(&mut sim);
    assert_eq!(sim.game(&game).plies, 1);
    sim.run(3600.0);
    assert!(!sim.game(&game).attended);
    assert_eq!(
        [
            sim.calls(Route::GameStream).len(),
            sim.calls(Route::Abort).len()
        ],
        [1, 0]
    );
    assert_eq!([sim.snapshot().slots_used, sim.jobs.len()], [0, 0]);
    sim.tell(Input::Stop);
    assert_eq!(sim.exit, Some(Exit::Done));
}

#[test]
fn moves_are_answered_across_restarts_and_the_end_is_recorded() {
    let mut sim = Sim::new(SETTINGS);
    let game = challenge(&mut sim);
    for (mv, plies) in [("a7a6", 3), ("h7h6", 5)] {
        sim.run(600.0);
        sim.opponent_moves(&game, mv);
        sim.run(21.0);
        assert_eq!(sim.game(&game).plies, plies);
        assert!(sim.jobs.is_empty());
        sim.restart();
    }
    sim.run(5.0);
    sim.swallow("event_line", "gameFinish", 1);
    sim.in_game(
        &game,
        json!({"end": {"status": "resign", "bot_wins": true}}),
    );
    sim.run(21.0);
    assert_eq!(sim.records[&game].info.outcome, Outcome::Win);
    assert_eq!(sim.records[&game].stats.len(), 3);
}

#[test]
fn correspondence_has_a_limit_of_its_own() {
    let mut sim = Sim::new(SETTINGS);
    sim.game_in_progress(600_000);
    for _ in 0..3 {
        challenge(&mut sim);
        sim.run(5.0);
    }
    assert_eq!(sim.calls(Route::Accept).len(), 2);
    assert_eq!(sim.fields(Route::Decline, "reason"), ["later"]);
}

#[test]
fn a_move_yields_the_cores_but_is_never_late() {
    let mut sim = Sim::new("game.at_board_for = 0");
    // As a search is while live games have every core.
    sim.engine = Engine::Stuck;
    let game = challenge(&mut sim);
    sim.run(590.0);
    let priorities: Vec<SearchPriority> = sim.jobs.values().map(|job| job.priority).collect();
    assert_eq!(priorities, [SearchPriority::Untimed]);
    sim.engine = Engine::Quick;
    sim.run(10.0);
    assert_eq!(sim.records[&game].stats[0].depth, 9);
}

/// Lichess's challenge form as it starts, from a person who never moves.
fn untimed_challenge(sim: &mut Sim) -> String {
    let terms = json!({"initial_ms": null, "opponent": person(sim)});
    let game = sim.order(json!({"challenge": terms}));
    sim.run(30.0);
    game
}

#[test]
fn a_few_untimed_games_are_taken_and_an_abandoned_one_gives_up_its_place() {
    let mut sim = Sim::new("lichess.poll_interval = \"10m\"");
    let games = [(); 6].map(|()| untimed_challenge(&mut sim));
    assert_eq!(sim.server.load().0, 5);
    sim.run(DAY / 2.0);
    sim.opponent_moves(&games[0], "a7a6");
    sim.restart();
    sim.run(DAY / 2.0);
    for _ in 0..5 {
        untimed_challenge(&mut sim);
    }
    assert_eq!(sim.server.load().0, 9, "only the first still has its place");
    sim.opponent_moves(&games[1], "a7a6");
    sim.run(620.0);
    assert_eq!(sim.game(&games[1]).plies, 3);
}

#[test]
fn abandoned_games_never_outgrow_the_list_of_running_games() {
    let mut sim = Sim::new("challenge.abandoned_after = 10");
    let games = [(); 43].map(|()| untimed_challenge(&mut sim));
    sim.run(200.0);
    assert_eq!(
        [sim.calls(Route::Accept).len(), sim.server.load().0],
        [43, 40]
    );
    let is_over = |game: &String| sim.game(game).status != "started";
    assert!(games[..3].iter().all(is_over));
}

#[test]
fn only_the_opponents_acts_show_that_they_are_at_the_board() {
    let mut sim = Sim::new("game.at_board_for = 60");
    let game = challenge(&mut sim);
    sim.opponent_moves(&game, "a7a6");
    sim.fault_for("move", json!({"status": 502}), 20);
    sim.run(55.0);
    assert_eq!(sim.game(&game).plies, 3);
    sim.in_game(
        &game,
        json!({"say": {"room": "spectator", "text": "hello"}}),
    );
    sim.run(4.0);
    assert!(sim.game(&game).attended);
    sim.run(4.0);
    assert!(!sim.game(&game).attended);

    // A move that only the list of running games has shown is theirs too.
    sim.opponent_moves(&game, "h7h6");
    sim.run(30.0);
    assert!(sim.game(&game).attended);
}
