//! Scriptable faults: each rule has an effect on the requests or lines that it matches.

use std::collections::HashSet;

use serde::Deserialize;
use serde_json::Value;

use crate::standin::{Millis, Route};

/// What a rule is `on`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Target {
    /// The requests of every route.
    Any,
    /// The lines of the event stream, keep-alives included.
    EventLine,
    /// The lines of the other streams.
    GameLine,
    /// The requests of one route, by its name: `move`.
    #[serde(untagged)]
    Route(Route),
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    /// An HTML page with this status. The request has no effect.
    Status(u16),
    /// This JSON reply. The request has no effect.
    Reply {
        status: u16,
        body: Value,
        #[serde(default)]
        headers: Vec<(String, String)>,
    },
    /// No answer, ever.
    Hang,
    /// The request takes effect, but the connection breaks before the reply.
    LoseReply,
    /// The request takes effect, and the reply never comes.
    HoldReply,
    /// 200, with no effect. A stream ends at once.
    Ignore,
    /// The request or the line is this many milliseconds late. Later lines arrive with it, in one
    /// chunk.
    Delay(Millis),
    /// The request takes effect on arrival. Its answer, or a stream's head and first line, comes
    /// this many milliseconds later, and says what was true on arrival.
    Slow(Millis),
    /// The connection breaks. On a line: in the middle of it.
    Cut,

    /// The stream ends in good order, before the line.
    Close,
    /// Nothing more arrives, not even keep-alives.
    Silence,
    /// The line is lost.
    Swallow,
    /// The line arrives in pieces.
    Split,
    /// The line arrives twice.
    Duplicate,
    /// Malformed and unknown lines come first.
    Junk,
    /// Only half of the line arrives.
    Corrupt,
    /// A field at random is null or missing.
    Nulls,
    /// The line arrives, and then this hits a copy of it: `{"then": "corrupt"}`.
    Then(Box<Effect>),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Rule {
    on: Target,
    effect: Effect,
    /// Only requests whose path, or lines whose text, has this in it.
    #[serde(default)]
    containing: String,
    /// The rule ends after this many faults, or this long.
    times: Option<u32>,
    for_ms: Option<Millis>,
    /// From 0 to 1. Without it, the rule hits all that it matches.
    chance: Option<f64>,
    /// Spares the next request to each path that it has hit.
    #[serde(default)]
    first_tries: bool,
    #[serde(skip)]
    paths_hit: HashSet<String>,
}

impl Rule {
    fn matches(&self, target: Target, text: &str) -> bool {
        let is_request = matches!(target, Target::Route(_));
        (self.on == target || self.on == Target::Any && is_request)
            && text.contains(&self.containing)
    }
}

#[derive(Default)]
pub struct Faults {
    /// Each with its end.
    pub rules: Vec<(Rule, Millis)>,
    pub injected: u64,
}

impl Faults {
    pub fn add(&mut self, rule: Rule, now: Millis) {
        let until = rule
            .for_ms
            .map_or(Millis::MAX, |span| now.saturating_add(span));
        // The newest rule wins.
        self.rules.insert(0, (rule, until));
    }

    /// The fault, if any, that hits a request with this path or a line with this text.
    pub fn draw(
        &mut self,
        target: Target,
        text: &str,
        now: Millis,
        rng: &mut fastrand::Rng,
    ) -> Option<Effect> {
        self.rules
            .retain(|(rule, until)| now < *until && rule.times != Some(0));
        for (rule, _) in &mut self.rules {
            if rule.matches(target, text) && rule.chance.is_none_or(|chance| rng.f64() < chance) {
                if rule.paths_hit.remove(text) {
                    continue;
                }
                if rule.first_tries {
                    rule.paths_hit.insert(text.to_owned());
                }
                rule.times = rule.times.map(|times| times - 1);
                self.injected += 1;
                return Some(rule.effect.clone());
            }
        }
        None
    }
}

pub const JUNK: &str = r#"{"type":"somethingNew","x":[1,2]}
{"no":"type"}
<html>502</html>
[]
{"type":"challenge"}
"#;

/// A challenge keeps its players and a game its players and result, as no client could do right
/// without them.
const VITAL_FIELDS: [&str; 5] = ["challenger", "destUser", "white", "black", "winner"];

/// `line` with one field, at any depth, made null or removed.
pub fn without_a_field(line: &str, rng: &mut fastrand::Rng) -> String {
    let Ok(mut value) = serde_json::from_str::<Value>(line) else {
        return line.to_owned();
    };
    let mut object = value.as_object_mut();
    while let Some(fields) = object {
        let keys = fields
            .keys()
            .filter(|key| !VITAL_FIELDS.contains(&key.as_str()));
        let Some(key) = rng.choice(keys.cloned().collect::<Vec<String>>()) else {
            break;
        };
        if fields[&key].is_object() && rng.u8(..4) > 0 {
            object = fields[&key].as_object_mut();
            continue;
        }
        if rng.bool() {
            fields.remove(&key);
        } else {
            fields.insert(key, Value::Null);
        }
        break;
    }
    value.to_string()
}
