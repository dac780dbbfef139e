//! Games with random faults, restarts and a faulty engine, in runs of 50. Some runs also have
//! crowds of people at untimed games, or an arena that its owner keeps changing.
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
    let (has_crowds, has_arena) = (seed % 4 == 1, seed % 4 == 2);
    let arenas = if has_arena { "[\"a\"]" } else { "[]" };
    let settings =
        format!("challenge.concurrency = {concurrency}\nengine.book = true\narena.join = {arenas}");
    let mut sim = Sim::stopped(&settings, seed);
    sim.engine = Engine::Erratic;
    sim.engine_takes_to_prepare = Duration::from_millis(rng.u64(..2000));
    sim.order(json!({"latency": rng.u64(0..300)}));
    for rule in random_rules() {
        sim.order(rule);
    }
    if has_arena {
        let mut terms = random_terms(concurrency, &mut rng);
        terms["lasts_plies"] = Value::Null;
        terms["opponent"]["resigns_at"] = json!(20);
        sim.order(json!({"arena": {"id": "a", "terms": terms, "starts_in_ms": 100_000}}));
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
            0 | 58 | 59 if sim.now > clock_set_at + Duration::from_secs(60) => {
                // A restart forgets which move was sent, so it may rightly choose another.
                unchecked.extend(sim.snapshot().games.into_iter().map(|game| game.info.id));
                sim.order(json!({"paused": 0}));
                restart_slowly(&mut sim, &mut rng);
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
            60..68 if has_crowds => {
                for _ in 0..5 {
                    let mut terms = random_terms(3, &mut rng);
                    (terms["initial_ms"], terms["rated"]) = (Value::Null, json!(false));
                    terms["lasts_plies"] = Value::Null;
                    terms["opponent"]["resigns_at"] = json!(rng.usize(4..80));
                    challenges.push_back(sim.order(json!({"challenge": terms})));
                }
            }
            60..64 if has_arena => {
                sim.order(json!({"move_arena": ["a", rng.u64(..400_000)]}));
            }
            _ => {}
        }
        sim.run(rng.f64() * 6.0);
    }
    sim.order(json!("heal"));
    sim.order(json!({"delete_arena": "a"}));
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
    // An arena can pair us while its look-ups or joins fail, and no slot is held for it.
    check(&sim, concurrency + u64::from(has_arena), &unchecked)
}

/// The bot may be down for a while, signing in may be slow, and the history may be locked then.
fn restart_slowly(sim: &mut Sim, rng: &mut fastrand::Rng) {
    // Until the history has been read, a pause after a 429 cannot be known.
    if sim.remembered().limiter.next_release(sim.moment()) != Moment::NEVER {
        return sim.restart();
    }
    let mut perhaps_wait = |sim: &mut Sim| sim.run((rng.f64() * 20.0 - 10.0).max(0.0));
    sim.kill();
    perhaps_wait(sim);
    sim.restart_without_signing_in();
    sim.tell(Input::Tick);
    perhaps_wait(sim);
    sim.sign_in_without_the_history();
    perhaps_wait(sim);
    sim.read_the_history();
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
    assert_eq!(sim.games_counted, games.len(), "each game counts once");
    let alerts = sim.problems(Problem::Forfeit);
    for (id, game) in games {
        let is_forfeit = game.forfeit.is_some() && game.won == Some(false);
        let alerted = alerts.iter().filter(|text| text.ends_with(id)).count();
        assert_eq!(alerted, usize::from(is_forfeit), "{id}: {game:?}");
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
