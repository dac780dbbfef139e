//! The random faults of the simulation and the soak.

use serde_json::{Value, json};

use crate::standin::Millis;

const ROUTES: [&str; 8] = [
    "move",
    "game_stream",
    "playing",
    "event_stream",
    "accept",
    "chat",
    "token_test",
    "export",
];

/// Commands for a network on which about one request in eight and one line in five goes wrong.
pub fn random_rules() -> Vec<Value> {
    fn rule(on: &str, effect: Value, chance: f64) -> Value {
        json!({"fault": {"on": on, "effect": effect, "chance": chance}})
    }
    let mut rules = vec![
        rule("any", json!({"status": 502}), 0.02),
        rule("any", json!({"delay": 400}), 0.03),
        rule("any", json!({"slow": 2000}), 0.003),
        rule("any", json!({"slow": 6000}), 0.0006),
        rule("any", json!({"slow": 15_000}), 0.0002),
        rule("any", json!({"status": 429}), 0.001),
        rule("move", json!({"status": 429}), 0.01),
        rule("move", json!("ignore"), 0.005),
        rule("game_stream", json!({"status": 429}), 0.01),
        rule("game_stream", json!("ignore"), 0.02),
        rule("event_stream", json!("ignore"), 0.05),
        rule("chat", json!("hang"), 0.02),
    ];
    rules.extend(["cut", "lose_reply"].map(|effect| rule("any", json!(effect), 0.02)));
    rules.extend(["hang", "hold_reply"].map(|effect| rule("any", json!(effect), 0.005)));
    for (on, fatal) in [("game_line", 0.005), ("event_line", 0.001)] {
        rules.extend(
            [
                ("split", 0.08),
                ("duplicate", 0.03),
                ("junk", 0.02),
                ("nulls", 0.02),
            ]
            .map(|(effect, chance)| rule(on, json!(effect), chance)),
        );
        rules.push(rule(on, json!({"delay": 150}), 0.03));
        rules.extend(
            ["cut", "close", "silence", "swallow", "corrupt"]
                .map(|effect| rule(on, json!(effect), fatal)),
        );
    }
    rules
}

/// A kind of trouble that lasts for a while.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::VariantArray)]
pub enum Disturbance {
    Outage,
    LatencySpike,
    /// Nothing reaches the client, and then it all does.
    Hold,
    /// A router forgets every open connection.
    Forget,
    /// A proxy answers 401, 403, 404 or 429.
    Refusals,
    SlowAnswers,
    /// Each request hangs unless it is a retry.
    FirstTriesHang,
    /// Connections break, and new game streams send their headers and nothing more.
    EmptyStreams,
    /// Connections break, and new game streams give the game and then fail.
    BrokenStreams,
}

impl Disturbance {
    pub fn random(rng: &mut fastrand::Rng) -> Self {
        let all = <Self as strum::VariantArray>::VARIANTS;
        all[rng.usize(..all.len())]
    }

    /// The commands for one such disturbance, and how long it lasts.
    pub fn draw(self, rng: &mut fastrand::Rng) -> (Vec<Value>, Millis) {
        let span = rng.u64(match self {
            Self::Outage => 100..=8000,
            Self::LatencySpike => 1000..=10_000,
            Self::Hold | Self::SlowAnswers => 500..=15_000,
            Self::Forget => 0..=0,
            Self::Refusals => 500..=6000,
            Self::FirstTriesHang | Self::EmptyStreams | Self::BrokenStreams => 5000..=60_000,
        });
        let route = match rng.u8(..3) {
            0 => "any",
            _ => ROUTES[rng.usize(..ROUTES.len())],
        };
        let rule = |effect| json!({"fault": {"on": route, "effect": effect, "for_ms": span}});
        let commands = match self {
            Self::Outage => vec![json!({"outage": span})],
            Self::LatencySpike => {
                vec![json!({"spike": {"latency": rng.u64(500..=5000), "for_ms": span}})]
            }
            Self::Hold => vec![json!({"hold": span})],
            Self::Forget => vec![json!("forget")],
            Self::Refusals => vec![rule(json!({"status": rng.choice([401, 403, 404, 429])}))],
            Self::SlowAnswers => {
                let name = if rng.bool() { "slow" } else { "delay" };
                vec![rule(json!({name: rng.u64(500..=15_000)}))]
            }
            Self::FirstTriesHang => {
                let on = if rng.bool() { "any" } else { "move" };
                let rule = json!({"on": on, "effect": "hang", "first_tries": true, "for_ms": span});
                vec![json!({"fault": rule})]
            }
            Self::EmptyStreams => {
                let rule = json!({"on": "game_line", "effect": "silence", "for_ms": span});
                vec![json!({"fault": rule}), json!({"outage": 1})]
            }
            Self::BrokenStreams => {
                let effect = json!({"then": rng.choice(["corrupt", "cut", "close", "silence"])});
                let mut rule = json!({"on": "game_line", "effect": effect, "for_ms": span});
                rule["containing"] = json!("gameFull");
                vec![json!({"fault": rule}), json!({"outage": 1})]
            }
        };
        (commands, span)
    }
}
