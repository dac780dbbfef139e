//! Ten thousand games with random faults. `SIMULATION_SEED=N cargo test random` replays one run.

use super::*;
use crate::rules::Game;
use crate::standin::random_rules;

const GAMES_A_RUN: usize = 50;

#[test]
fn ten_thousand_games_keep_every_invariant() {
    let seeds = std::env::var("SIMULATION_SEED").map_or(0..200, |seed| {
        seed.parse().map(|seed: u64| seed..seed + 1).unwrap()
    });
    let failed: Vec<u64> = seeds
        .filter(|&seed| std::panic::catch_unwind(|| run(seed)).is_err())
        .take(5)
        .collect();
    assert!(
        failed.is_empty(),
        "replay with SIMULATION_SEED set to one of {failed:?}"
    );
}

fn run(seed: u64) {
    let mut rng = fastrand::Rng::with_seed(seed);
    let concurrency = rng.usize(1..=6);
    let mut sim = Sim::stopped(
        &format!("challenge.concurrency = {concurrency}\nengine.book = true"),
        seed,
    );
    sim.engine = Engine::Erratic;
    sim.order(json!({"latency": rng.u64(0..300)}));
    random_rules()
        .into_iter()
        .for_each(|rule| drop(sim.order(rule)));
    sim.restart();

    // A restart forgets which move was sent, so it may rightly choose another.
    let (mut interrupted, mut challenges) = (Vec::new(), std::collections::VecDeque::new());
    while let (_, open, ..GAMES_A_RUN) = sim.server.load() {
        assert!(
            sim.now < START + Duration::from_secs(6 * 3600),
            "the bot has stopped taking games"
        );
        for _ in open..rng.usize(..4) {
            challenges.push_back(sim.order(json!({"challenge": random_terms(&mut rng)})));
        }
        match rng.u16(..400) {
            0 => {
                interrupted.extend(sim.snapshot().games.into_iter().map(|game| game.info.id));
                sim.restart();
            }
            1 => drop(sim.order(json!({"outage": rng.u64(..1500)}))),
            2..40 => challenges
                .pop_front()
                .into_iter()
                .for_each(|id| drop(sim.order(json!({"cancel": id})))),
            _ => {}
        }
        sim.run(rng.f64() * 6.0);
    }
    sim.order(json!("heal"));
    challenges
        .into_iter()
        .for_each(|id| drop(sim.order(json!({"cancel": id}))));
    sim.run(900.0);

    let report = sim.server.report();
    assert!(
        report["most_at_once"].as_u64().unwrap() <= concurrency as u64,
        "too many games at once"
    );
    assert_eq!(
        (
            sim.snapshot().slots_used,
            sim.snapshot().queued,
            sim.jobs.len(),
            sim.pending.len().min(3)
        ),
        (0, 0, 0, sim.pending.len()),
        "a leak"
    );
    for (id, game) in report["games"].as_object().unwrap() {
        assert!(
            ["mate", "variantEnd", "resign", "draw", "stalemate"]
                .iter()
                .any(|status| game["status"] == *status)
                || game["won"] == true,
            "{id}: {game}"
        );
        let played = Game::default()
            .continued(game["moves"].as_str().unwrap())
            .unwrap();
        let ours: Vec<String> = played
            .moves()
            .iter()
            .skip(usize::from(game["white"] == false))
            .step_by(2)
            .map(|&mv| uci(mv))
            .collect();
        assert!(
            interrupted.contains(id) || sim.sent.get(id).unwrap_or(&Vec::new()) == &ours,
            "{id}: not one move a position: {:?} in {game}",
            sim.sent[id]
        );
        assert_ne!(
            sim.records[id].info.outcome,
            Outcome::Playing,
            "{id} is not finished in the history"
        );
    }
}

fn random_terms(rng: &mut fastrand::Rng) -> Value {
    let (initial_ms, increment_ms) = rng
        .choice([(30_000, 0), (60_000, 0), (60_000, 1000), (180_000, 2000)])
        .unwrap();
    let opponent = json!({
        "name": format!("Guest{}", rng.u8(..20)), "is": rng.choice(["human", "human", "bot", "anonymous"]), "style": "random",
        "think_ms": rng.u64(..1000), "resigns_at": rng.usize(4..40),
    });
    json!({"opponent": opponent, "white": rng.bool(), "initial_ms": initial_ms, "increment_ms": increment_ms, "never_starts": rng.u8(..30) == 0})
}
