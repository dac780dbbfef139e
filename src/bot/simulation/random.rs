//! Games with random faults, restarts and a faulty engine, in runs of 50.
//! `SIMULATION_SEED=7 cargo test random` replays one run, and `SIMULATION_SEED=0..2000` plays
//! 100,000 games.

use std::collections::VecDeque;
use std::ops::Range;

use super::*;
use crate::rules::Game;
use crate::standin::{Disturbance, random_rules};

const GAMES_A_RUN: usize = 50;

#[derive(Debug, Default)]
struct Totals {
    games: usize,
    faults: u64,
    forfeits: usize,
}

/// `usual`, unless `SIMULATION_SEED` names others.
pub fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("SIMULATION_SEED") else {
        return usual;
    };
    match text.split_once("..") {
        Some((first, end)) => first.parse().unwrap()..end.parse().unwrap(),
        None => text.parse().unwrap()..text.parse::<u64>().unwrap() + 1,
    }
}

#[test]
fn random_games_keep_every_invariant() {
    let mut totals = Totals::default();
    let mut failed = Vec::new();
    for seed in seeds(0..40) {
        match std::panic::catch_unwind(|| run(seed)) {
            Ok(run) => {
                totals.games += run.games;
                totals.faults += run.faults;
                totals.forfeits += run.forfeits;
            }
            Err(_) => {
                println!("seed {seed} failed");
                failed.push(seed);
            }
        }
        if failed.len() == 10 {
            break;
        }
    }
    println!("{totals:?}");
    assert!(
        failed.is_empty(),
        "replay with SIMULATION_SEED set to one of {failed:?}"
    );
}

fn run(seed: u64) -> Totals {
    let mut rng = fastrand::Rng::with_seed(seed);
    let concurrency = rng.u64(1..=6);
    let settings = format!("challenge.concurrency = {concurrency}\nengine.book = true");
    let mut sim = Sim::stopped(&settings, seed);
    sim.engine = Engine::Erratic;
    sim.engine_takes_to_prepare = Duration::from_millis(rng.u64(..2000));
    sim.order(json!({"latency": rng.u64(0..300)}));
    for rule in random_rules() {
        sim.order(rule);
    }
    sim.restart();

    // The games in which the moves sent need not be the moves played.
    let mut unchecked = Vec::new();
    let mut clock_set_at = Duration::ZERO;
    let mut challenges = VecDeque::new();
    while let (_, open, ..GAMES_A_RUN) = sim.server.load() {
        let time_limit = START + Duration::from_secs(6 * 3600);
        assert!(sim.now < time_limit, "the bot has stopped taking games");
        for _ in open..rng.usize(..4) {
            let terms = random_terms(concurrency, &mut rng);
            let id = sim.order(json!({"challenge": terms}));
            if !terms["lasts_plies"].is_null() {
                unchecked.push(id.clone());
            }
            challenges.push_back(id);
        }
        match rng.u16(..400) {
            // Across a step of the clock, a restart rightly forgets the pause after a 429.
            0 if sim.now > clock_set_at + Duration::from_secs(60) => {
                // A restart forgets which move was sent, so it may rightly choose another.
                unchecked.extend(sim.snapshot().games.into_iter().map(|game| game.info.id));
                sim.order(json!({"paused": 0}));
                sim.restart();
            }
            1 => {
                sim.clock_error = (rng.f64() - 0.5) * 120.0 * DAY;
                clock_set_at = sim.now;
            }
            2..4 => sim.pause(rng.f64() * 15.0),
            4..20 => {
                for command in Disturbance::random(&mut rng).draw(&mut rng).0 {
                    sim.order(command);
                }
            }
            20..58 => {
                if let Some(id) = challenges.pop_front() {
                    sim.order(json!({"cancel": id}));
                }
            }
            _ => {}
        }
        sim.run(rng.f64() * 6.0);
    }
    sim.order(json!("heal"));
    for id in challenges {
        sim.order(json!({"cancel": id}));
    }
    sim.run(60.0);
    while sim.server.load().0 > 0 {
        assert!(
            sim.now < START + Duration::from_secs(7 * 3600),
            "a game never ends"
        );
        sim.run(60.0);
    }
    sim.run(400.0);
    check(&sim, concurrency, &unchecked)
}

fn check(sim: &Sim, concurrency: u64, unchecked: &[String]) -> Totals {
    let report = sim.server.summary();
    assert_eq!(sim.exit, None);
    // A restart can forget a slot that was reserved.
    let most_at_once = concurrency + u64::from(sim.starts > 1);
    assert!(
        report.most_at_once as u64 <= most_at_once,
        "too many games at once"
    );
    let snapshot = sim.snapshot();
    assert_eq!(
        [snapshot.slots_used, snapshot.queued, sim.jobs.len()],
        [0; 3],
        "a leak"
    );
    assert!(sim.pending.len() <= 2, "a connection has leaked");
    let games = &report.games;
    for (id, game) in games {
        assert_ne!(game.status, "aborted", "{id}: {game:?}");
        let record = sim
            .records
            .get(id)
            .unwrap_or_else(|| panic!("{id} is not stored: {game:?}"));
        assert_eq!(game.moves, record.moves, "{id}: {game:?}");
        let ending = record.info.ending.as_ref().map(ToString::to_string);
        assert_eq!(
            Some(game.status.as_str()),
            ending.as_deref(),
            "{id}: {game:?}"
        );
        if !unchecked.contains(id) && game.late_moves_played == 0 {
            let sent = sim.sent.get(id).map_or(&[][..], Vec::as_slice);
            let played = our_moves(game);
            // Only the last move may have come too late.
            assert!(
                sent.starts_with(&played) && sent.len() <= played.len() + 1,
                "{id}: not one move a position: {sent:?} in {game:?}"
            );
        }
    }
    Totals {
        games: games.len(),
        faults: report.faults,
        forfeits: games.values().filter(|game| game.forfeit.is_some()).count(),
    }
}

fn our_moves(game: &GameReport) -> Vec<String> {
    let played = Game::default().continued(&game.moves).unwrap();
    let first = usize::from(!game.white);
    played
        .moves()
        .iter()
        .skip(first)
        .step_by(2)
        .map(|&mv| uci(mv))
        .collect()
}

/// More opponents each take longer, or moves alone would use up the server's budget.
fn random_terms(concurrency: u64, rng: &mut fastrand::Rng) -> Value {
    let clocks = [(30_000, 0), (60_000, 0), (60_000, 1000), (180_000, 2000)];
    let (initial_ms, increment_ms) = rng.choice(clocks).unwrap();
    let mut terms = json!({
        "opponent": {
            "name": format!("Guest{}", rng.u8(..20)),
            "is": rng.choice(["human", "human", "bot", "anonymous"]),
            "style": "random",
            "think_ms": rng.u64(200..1000) * concurrency,
        },
        "white": rng.bool(),
        "rated": rng.bool(),
        "initial_ms": initial_ms,
        "increment_ms": increment_ms,
        "never_starts": rng.u8(..30) == 0,
    });
    if rng.u8(..100) == 0 {
        terms["lasts_plies"] = json!(rng.usize(100..=600));
        terms["initial_ms"] = json!(180_000);
        terms["opponent"]["think_ms"] = json!(500);
    } else {
        terms["opponent"]["resigns_at"] = json!(rng.usize(4..40));
    }
    terms
}
