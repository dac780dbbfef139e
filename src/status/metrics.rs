//! Prometheus metrics. `docs/status.md` lists them.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;

use super::{Connection, Snapshot};
use crate::lichess::{CallKind, Ending};
use crate::store::Outcome;

#[derive(Clone, Debug, PartialEq)]
pub enum Measurement {
    GameOver {
        outcome: Outcome,
        ending: Ending,
    },
    Move {
        time: Duration,
        nodes_per_second: Option<u64>,
    },
    Lag(Duration),
    Reconnect(CallKind),
    RateLimited(CallKind),
}

type Counters = Family<Vec<(&'static str, String)>, Counter>;

pub struct Metrics {
    games: Counters,
    reconnects: Counters,
    rate_limited: Counters,
    lag: Histogram,
    think: Histogram,
    speed: Histogram,
}

impl Default for Metrics {
    fn default() -> Self {
        let metrics = Self {
            games: Counters::default(),
            reconnects: Counters::default(),
            rate_limited: Counters::default(),
            lag: Histogram::new(exponential_buckets(0.005, 2.0, 11)),
            think: Histogram::new(exponential_buckets(0.01, 2.0, 14)),
            speed: Histogram::new(exponential_buckets(62_500.0, 2.0, 11)),
        };
        // A series that exists from the start shows its first increase.
        for kind in [CallKind::EventStream, CallKind::GameStream] {
            drop(
                metrics
                    .reconnects
                    .get_or_create(&vec![("stream", kind.to_string())]),
            );
        }
        for kind in [CallKind::Move, CallKind::Challenge] {
            drop(
                metrics
                    .rate_limited
                    .get_or_create(&vec![("call", kind.to_string())]),
            );
        }
        for outcome in [Outcome::Win, Outcome::Loss] {
            for ending in [Ending::VariantEnd, Ending::OutOfTime] {
                drop(metrics.games.get_or_create(&game_labels(outcome, &ending)));
            }
        }
        metrics
    }
}

fn game_labels(outcome: Outcome, ending: &Ending) -> Vec<(&'static str, String)> {
    // Only documented statuses, so that the labels stay few.
    let ending = match ending {
        Ending::Other(_) => &Ending::UnknownFinish,
        documented => documented,
    };
    vec![
        ("result", outcome.word().to_owned()),
        ("ending", ending.to_string()),
    ]
}

impl Metrics {
    pub fn record(&self, measurement: &Measurement) {
        let count = |family: &Counters, labels: Vec<(&'static str, String)>| {
            family.get_or_create(&labels).inc();
        };
        match measurement {
            Measurement::GameOver { outcome, ending } => {
                count(&self.games, game_labels(*outcome, ending))
            }
            Measurement::Reconnect(kind) => {
                count(&self.reconnects, vec![("stream", kind.to_string())])
            }
            Measurement::RateLimited(kind) => {
                count(&self.rate_limited, vec![("call", kind.to_string())])
            }
            Measurement::Lag(lag) => self.lag.observe(lag.as_secs_f64()),
            Measurement::Move {
                time,
                nodes_per_second,
            } => {
                self.think.observe(time.as_secs_f64());
                nodes_per_second
                    .iter()
                    .for_each(|&speed| self.speed.observe(speed as f64));
            }
        }
    }

    pub fn text(&self, snapshot: &Snapshot) -> String {
        let mut registry = Registry::with_prefix("thrice");
        registry.register(
            "games",
            "Finished games by result and ending",
            self.games.clone(),
        );
        registry.register(
            "reconnects",
            "Streams opened again",
            self.reconnects.clone(),
        );
        registry.register(
            "rate_limited",
            "Replies with status 429, by kind of call",
            self.rate_limited.clone(),
        );
        registry.register(
            "lag_seconds",
            "Clock time charged for a move beyond thinking",
            self.lag.clone(),
        );
        registry.register(
            "think_seconds",
            "Time from a position's arrival to our move",
            self.think.clone(),
        );
        registry.register(
            "nodes_per_second",
            "Speed of each move's search",
            self.speed.clone(),
        );
        for (name, help, value) in [
            (
                "connected",
                "Whether the event stream is open",
                usize::from(snapshot.connection == Connection::Up),
            ),
            ("games_running", "Games being played", snapshot.games.len()),
            (
                "challenges_queued",
                "Challenges waiting for a slot",
                snapshot.queued,
            ),
            (
                "cap_bot_games_remaining",
                "Games against bots left under the daily cap",
                snapshot.bot_games_left,
            ),
            (
                "cap_challenges_remaining",
                "Challenges left under the daily cap",
                snapshot.challenges_left,
            ),
        ] {
            registry.register(name, help, ConstGauge::new(value as i64));
        }
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }
}
