//! Measures the round trip to Lichess, which is charged to a bot's clock on every move.

use std::time::{Duration, Instant};

use super::Finding;
use crate::bot::lobby::preview::accepts_clock;
use crate::config::Settings;
use crate::lichess::account::Account;
use crate::lichess::{Call, Client, TimeControl};

/// The first also opens the connection, which moves do not have to.
const SAMPLES: usize = 4;
/// The moves of a long game.
const MOVES: u32 = 80;
/// The fast clocks that people and bots offer, as seconds at the start and seconds a move.
const USUAL_CLOCKS: [(u32, u32); 12] = [
    (30, 0),
    (45, 0),
    (0, 1),
    (60, 0),
    (90, 0),
    (60, 1),
    (120, 0),
    (120, 1),
    (180, 0),
    (180, 2),
    (300, 0),
    (600, 0),
];

pub async fn check(
    client: &Client,
    account: &Account,
    settings: &Settings,
    arena_clocks: Vec<TimeControl>,
) -> Finding {
    let mut times = Vec::new();
    for _ in 0..SAMPLES {
        let started = Instant::now();
        // It takes the connections that moves take.
        if let Err(failure) = client.call(&Call::UserStatus(account.id.clone())).await {
            return Finding::Warning(format!("cannot measure the round trip: {failure}"));
        }
        times.push(started.elapsed());
    }
    let times = &mut times[1..];
    times.sort();
    judge(times[times.len() / 2], settings, arena_clocks)
}

fn judge(round_trip: Duration, settings: &Settings, mut clocks: Vec<TimeControl>) -> Finding {
    let usual = USUAL_CLOCKS.map(|(initial_seconds, increment_seconds)| TimeControl {
        initial_seconds,
        increment_seconds,
    });
    clocks.extend(
        usual
            .into_iter()
            .filter(|&clock| accepts_clock(settings, clock)),
    );
    if settings.matchmaking.enabled {
        clocks.extend(&settings.matchmaking.clocks);
    }
    clocks.retain(|&clock| is_too_slow(round_trip, clock));
    clocks.sort_by_key(|clock| (clock.increment_seconds, clock.initial_seconds));
    clocks.dedup();
    let found = format!(
        "a round trip to Lichess takes {} ms",
        round_trip.as_millis()
    );
    if clocks.is_empty() {
        return Finding::Fine(format!("{found}, which suits every accepted clock"));
    }
    let clocks: Vec<String> = clocks.iter().map(ToString::to_string).collect();
    let enough = (round_trip * MOVES * 2).as_secs() + 1;
    Finding::Warning(format!(
        "{found}, which is too slow for {}: it would take over half of the clock in a long game. \
         Run thrice nearer to Lichess's servers, or set min_initial = \"{enough}s\" in \
         [challenge.humans] and [challenge.bots], and offer no faster clock",
        clocks.join(", ")
    ))
}

fn is_too_slow(round_trip: Duration, clock: TimeControl) -> bool {
    let seconds =
        u64::from(clock.initial_seconds) + u64::from(MOVES) * u64::from(clock.increment_seconds);
    round_trip * MOVES > Duration::from_secs(seconds) / 2
}

#[cfg(test)]
mod tests {
    use super::*;

    fn finding(millis: u64, settings: &str) -> String {
        let settings = crate::config::for_test(settings);
        judge(Duration::from_millis(millis), &settings, Vec::new()).to_string()
    }

    #[test]
    fn only_accepted_clocks_are_named_and_the_advice_ends_the_warning() {
        assert!(finding(187, "").starts_with("ok: "));
        assert!(finding(188, "").contains("too slow for 0.5+0:"));
        let slow = finding(600, "");
        assert!(
            slow.contains("for 0.5+0, 0.75+0, 1+0, 1.5+0, 0+1:"),
            "{slow}"
        );
        assert!(slow.contains("min_initial = \"97s\""), "{slow}");
        let advised =
            "challenge.humans.min_initial = \"97s\"\nchallenge.bots.min_initial = \"97s\"";
        assert!(finding(600, advised).starts_with("ok: "));
    }
}
