//! thrice beside the plain client in `reference`, on the same seeds, under each kind of fault.
//! Each seed is a run of 50 games for each client, and `SIMULATION_SEED=0..2000` plays 100,000.

use super::*;
use crate::standin::{Disturbance, random_rules};

const GAMES_A_RUN: usize = 50;
/// With 12 kinds compared, chance alone passes this less than once in 50 runs.
const STANDARD_DEVIATIONS: f64 = 3.0;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Trouble {
    /// About one request in eight and one line in five goes wrong.
    SingleFaults,
    /// For about a tenth of the time.
    Every(Disturbance),
    /// The process stops for up to 15 s.
    Pauses,
    /// Eight bullet challenges at once, for a bot with eight slots.
    BusySpells,
}

#[derive(Clone, Copy, Debug, Default)]
struct Score {
    games: usize,
    forfeits: usize,
    moves: usize,
    thought: Duration,
    most_at_once: usize,
}

impl Score {
    fn add(&mut self, other: Self) {
        self.games += other.games;
        self.forfeits += other.forfeits;
        self.moves += other.moves;
        self.thought += other.thought;
        self.most_at_once = self.most_at_once.max(other.most_at_once);
    }

    fn seconds_a_move(self) -> f64 {
        self.thought.as_secs_f64() / self.moves as f64
    }
}

impl std::fmt::Display for Score {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let (games, forfeits, thought) = (self.games, self.forfeits, self.seconds_a_move());
        write!(f, "{forfeits:6} of {games:6}, {thought:.2} s a move")
    }
}

#[test]
fn thrice_forfeits_less_than_a_plain_client_and_thinks_as_long() {
    let disturbances = <Disturbance as strum::VariantArray>::VARIANTS.iter();
    let mut troubles = vec![Trouble::SingleFaults, Trouble::Pauses, Trouble::BusySpells];
    troubles.extend(disturbances.copied().map(Trouble::Every));
    let mut scores = vec![[Score::default(); 2]; troubles.len()];
    for seed in random::seeds(0..228) {
        let kind = seed as usize % troubles.len();
        let trouble = troubles[kind];
        let theirs = std::thread::spawn(move || run(trouble, seed, Some(Reference::default())));
        scores[kind][0].add(run(trouble, seed, None));
        scores[kind][1].add(theirs.join().unwrap());
    }

    let [mut all_ours, mut all_theirs] = [Score::default(); 2];
    let mut worse = Vec::new();
    for (trouble, [ours, theirs]) in troubles.into_iter().zip(scores) {
        println!("thrice {ours}; reference {theirs}: {trouble:?}");
        assert!(theirs.most_at_once <= ours.most_at_once, "{trouble:?}");
        let chance = STANDARD_DEVIATIONS * ((ours.forfeits + theirs.forfeits) as f64).sqrt();
        if ours.forfeits as f64 > theirs.forfeits as f64 + chance {
            worse.push(trouble);
        }
        all_ours.add(ours);
        all_theirs.add(theirs);
    }
    println!("thrice {all_ours}; reference {all_theirs}: in all");
    assert_eq!(worse, []);
    assert!(all_ours.forfeits * 10 < all_theirs.forfeits);
    assert!(all_ours.seconds_a_move() > 0.8 * all_theirs.seconds_a_move());
}

/// The challenges and the trouble come from generators of their own, so both clients get the same.
fn run(trouble: Trouble, seed: u64, reference: Option<Reference>) -> Score {
    let mut rng = fastrand::Rng::with_seed(seed);
    let mut terms_rng = rng.fork();
    let at_once = if trouble == Trouble::BusySpells {
        8
    } else {
        rng.usize(1..=2)
    };
    let mut sim = Sim::stopped(&format!("challenge.concurrency = {at_once}"), seed);
    sim.engine = Engine::Typical;
    sim.order(json!({"latency": rng.u64(0..300)}));
    if trouble == Trouble::SingleFaults {
        for rule in random_rules() {
            sim.order(rule);
        }
    }
    match reference {
        Some(reference) => sim.reference = Some(reference),
        None => sim.restart(),
    }

    let mut next_trouble = sim.now;
    let mut challenges: Vec<(String, Duration)> = Vec::new();
    while let (running, open, ..GAMES_A_RUN) = sim.server.load() {
        assert!(
            sim.now < START + Duration::from_secs(12 * 3600),
            "no game is taken"
        );
        // Like a person, a challenger gives up on a challenge that was lost on the way.
        for (id, _) in challenges
            .extract_if(.., |(_, gives_up_at)| *gives_up_at <= sim.now)
            .collect::<Vec<_>>()
        {
            sim.order(json!({"cancel": id}));
        }
        if running + open == 0 {
            for _ in 0..at_once {
                let id = sim.order(json!({"challenge": terms(trouble, &mut terms_rng)}));
                challenges.push((id, sim.now + Duration::from_secs(20)));
            }
        }
        if next_trouble <= sim.now {
            let span = disturb(&mut sim, trouble, &mut rng);
            next_trouble += span * 10 + Duration::from_millis(rng.u64(..60_000));
        }
        sim.run(3.0);
    }
    let report = sim.server.summary();
    let games = report.games;
    Score {
        most_at_once: report.most_at_once,
        games: games
            .values()
            .filter(|game| game.status != "started")
            .count(),
        forfeits: games.values().filter(|game| game.forfeit.is_some()).count(),
        moves: games.values().map(|game| game.plies / 2).sum(),
        thought: sim.thought.values().sum(),
    }
}

/// Returns how long the disturbance lasts.
fn disturb(sim: &mut Sim, trouble: Trouble, rng: &mut fastrand::Rng) -> Duration {
    match trouble {
        Trouble::Every(disturbance) => {
            let (commands, span_ms) = disturbance.draw(rng);
            for command in commands {
                sim.order(command);
            }
            Duration::from_millis(span_ms)
        }
        Trouble::Pauses => {
            let seconds = rng.f64() * 15.0;
            sim.pause(seconds);
            Duration::from_secs_f64(seconds)
        }
        Trouble::SingleFaults | Trouble::BusySpells => Duration::ZERO,
    }
}

/// Half of all games between engines are over by move 33, and nine in ten by move 48.
fn terms(trouble: Trouble, rng: &mut fastrand::Rng) -> Value {
    let clocks = [(60_000, 0), (60_000, 1000), (180_000, 0), (180_000, 2000)];
    let bullet_only = if trouble == Trouble::BusySpells {
        2
    } else {
        clocks.len()
    };
    let (initial_ms, increment_ms) = clocks[rng.usize(..bullet_only)];
    json!({
        "opponent": {"name": format!("Guest{}", rng.u32(..)), "think_ms": rng.u64(300..1100)},
        "white": rng.bool(),
        "initial_ms": initial_ms,
        "increment_ms": increment_ms,
        "lasts_plies": rng.usize(30..100),
    })
}
