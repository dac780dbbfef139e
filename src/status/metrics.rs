//! Prometheus metrics. `docs/operating.md` lists them.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::{ConstGauge, Gauge};
use prometheus_client::metrics::histogram::{Histogram, exponential_buckets};
use prometheus_client::registry::Registry;
use shakmaty::Color;
use strum::{IntoEnumIterator, VariantNames};

use super::reasons::{Idle, Rule};
use super::{Connection, Snapshot};
use crate::lichess::{CallKind, Ending};
use crate::store::{GameInfo, LossCause, Outcome};

#[derive(Clone, Debug, PartialEq)]
pub enum Measurement {
    GameOver(Box<GameInfo>),
    RatedLoss(LossCause),
    Move {
        time: Duration,
        nodes_per_second: Option<u64>,
    },
    Lag(Duration),
    Reconnect(CallKind),
    RateLimited(CallKind),
    Decline(Rule),
    StorageFailure,
}

type Labels = Vec<(&'static str, String)>;
type Counters = Family<Labels, Counter>;

pub struct Metrics {
    games: Counters,
    results: Counters,
    rated_losses: Counters,
    reconnects: Counters,
    rate_limited: Counters,
    declines: Counters,
    storage_failures: Counter,
    lag: Histogram,
    think: Histogram,
    speed: Histogram,
}

/// Prometheus sees a series' first increase only if it was there at zero.
fn starting_at_zero(series: impl IntoIterator<Item = Labels>) -> Counters {
    let counters = Counters::default();
    for labels in series {
        counters.get_or_create(&labels).inc_by(0);
    }
    counters
}

impl Default for Metrics {
    fn default() -> Self {
        let outcomes = [Outcome::Win, Outcome::Draw, Outcome::Loss, Outcome::Void];
        let games =
            Ending::iter().flat_map(|ending| outcomes.map(|outcome| game_labels(outcome, &ending)));
        let mut results = Vec::new();
        for (is_person, rated) in [(true, true), (true, false), (false, true), (false, false)] {
            for color in Color::ALL {
                results.extend(
                    outcomes.map(|outcome| result_labels(is_person, color, rated, outcome)),
                );
            }
        }
        let streams = [CallKind::EventStream, CallKind::GameStream];
        Self {
            games: starting_at_zero(games),
            results: starting_at_zero(results),
            rated_losses: starting_at_zero(LossCause::iter().map(|cause| label("cause", cause))),
            reconnects: starting_at_zero(streams.map(|kind| label("stream", kind))),
            rate_limited: starting_at_zero(CallKind::iter().map(|kind| label("call", kind))),
            declines: starting_at_zero(Rule::all().map(|rule| label("rule", rule))),
            storage_failures: Counter::default(),
            lag: Histogram::new(exponential_buckets(0.005, 2.0, 11)),
            think: Histogram::new(exponential_buckets(0.01, 2.0, 14)),
            speed: Histogram::new(exponential_buckets(62_500.0, 2.0, 11)),
        }
    }
}

fn label(name: &'static str, value: impl ToString) -> Labels {
    vec![(name, value.to_string())]
}

fn game_labels(outcome: Outcome, ending: &Ending) -> Labels {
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

fn result_labels(is_person: bool, color: Color, rated: bool, outcome: Outcome) -> Labels {
    let opponent = if is_person { "person" } else { "bot" };
    vec![
        ("opponent", opponent.to_owned()),
        ("color", color.to_string()),
        ("rated", rated.to_string()),
        ("result", outcome.word().to_owned()),
    ]
}

fn count(counters: &Counters, labels: &Labels) {
    counters.get_or_create(labels).inc();
}

impl Metrics {
    pub fn record(&self, measurement: &Measurement) {
        match measurement {
            Measurement::GameOver(game) => {
                let ending = game.ending.as_ref().unwrap_or(&Ending::UnknownFinish);
                count(&self.games, &game_labels(game.outcome, ending));
                let is_person = game.is_against_a_person();
                let labels = result_labels(is_person, game.color(), game.rated, game.outcome);
                count(&self.results, &labels);
            }
            Measurement::RatedLoss(cause) => count(&self.rated_losses, &label("cause", cause)),
            Measurement::Reconnect(kind) => count(&self.reconnects, &label("stream", kind)),
            Measurement::RateLimited(kind) => count(&self.rate_limited, &label("call", kind)),
            Measurement::Decline(rule) => count(&self.declines, &label("rule", rule)),
            Measurement::StorageFailure => {
                self.storage_failures.inc();
            }
            Measurement::Lag(lag) => self.lag.observe(lag.as_secs_f64()),
            Measurement::Move {
                time,
                nodes_per_second,
            } => {
                self.think.observe(time.as_secs_f64());
                if let Some(speed) = nodes_per_second {
                    self.speed.observe(*speed as f64);
                }
            }
        }
    }

    pub fn text(&self, snapshot: &Snapshot, storage_is_failing: bool) -> String {
        let mut registry = Registry::with_prefix("thrice");
        self.register_counts(&mut registry);
        register_gauges(&mut registry, snapshot, storage_is_failing);
        let mut text = String::new();
        let _ = prometheus_client::encoding::text::encode(&mut text, &registry);
        text
    }

    fn register_counts(&self, registry: &mut Registry) {
        for (name, help, counters) in [
            ("games", "Finished games by result and ending", &self.games),
            (
                "results",
                "Finished games by kind of opponent and our colour",
                &self.results,
            ),
            (
                "rated_losses",
                "Rated games lost, by cause",
                &self.rated_losses,
            ),
            ("reconnects", "Streams opened again", &self.reconnects),
            (
                "rate_limited",
                "Replies with status 429, by kind of call",
                &self.rate_limited,
            ),
            ("declines", "Challenges declined, by rule", &self.declines),
        ] {
            registry.register(name, help, counters.clone());
        }
        registry.register(
            "storage_failures",
            "Reports that the database cannot be written, or was removed",
            self.storage_failures.clone(),
        );
        for (name, help, histogram) in [
            (
                "lag_seconds",
                "Clock time charged for a move beyond thinking",
                &self.lag,
            ),
            (
                "think_seconds",
                "Time from a position's arrival to our move",
                &self.think,
            ),
            (
                "nodes_per_second",
                "Speed of each move's search",
                &self.speed,
            ),
        ] {
            registry.register(name, help, histogram.clone());
        }
    }
}

fn register_gauges(registry: &mut Registry, bot: &Snapshot, storage_is_failing: bool) {
    let failing_streams = bot.games.iter().filter(|game| game.stream_failing);
    for (name, help, value) in [
        (
            "connected",
            "Whether the event stream is open",
            usize::from(bot.connection == Connection::Up),
        ),
        ("paused", "Whether the bot is paused", bot.paused.into()),
        (
            "storage_failing",
            "Whether games are held back because the database cannot be written",
            storage_is_failing.into(),
        ),
        (
            "book_positions",
            "Positions in the opening book",
            bot.book_positions,
        ),
        ("games_running", "Games being played", bot.games.len()),
        (
            "game_streams_failing",
            "Running games whose stream is down",
            failing_streams.count(),
        ),
        (
            "challenges_queued",
            "Challenges waiting for a slot",
            bot.queued,
        ),
        (
            "cap_bot_games_remaining",
            "Games against bots left under the daily cap",
            bot.bot_games_left,
        ),
        (
            "cap_challenges_remaining",
            "Challenges left under the daily cap",
            bot.challenges_left,
        ),
    ] {
        registry.register(name, help, ConstGauge::new(value as i64));
    }
    if let Some(rating) = bot.rating {
        let gauge = ConstGauge::new(i64::from(rating));
        registry.register("rating", "Our three-check rating", gauge);
    }
    let idle = Family::<Labels, Gauge>::default();
    for &reason in Idle::VARIANTS {
        let holds = bot.idle.as_ref().is_some_and(|idle| idle.reason == reason);
        idle.get_or_create(&label("reason", reason))
            .set(holds.into());
    }
    registry.register("idle", "Why no game is running", idle);
}
