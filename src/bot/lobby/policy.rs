//! Which challenges the settings allow.

use std::time::Duration;

use crate::config::settings;
use crate::lichess::wire::Challenge;
use crate::lichess::{DeclineReason, TimeControl, VARIANT};

/// The reason to decline, if there is one. The most lasting reason comes first, so that
/// the challenger does not fix one thing only to be refused for another.
pub fn decline_reason(
    challenge: &Challenge,
    settings: &settings::Challenge,
) -> Option<DeclineReason> {
    let challenger = &challenge.challenger;
    let rules = settings.rules(challenger.is_bot());
    let rating_fits = challenger
        .rating
        .is_none_or(|rating| (rules.min_rating..=rules.max_rating).contains(&rating));
    if !settings.admits(challenger.id.as_ref().map_or("", |id| id.as_str())) {
        Some(DeclineReason::Generic)
    } else if !rules.accept {
        Some(match (settings.humans.accept, settings.bots.accept) {
            (true, _) => DeclineReason::NoBot,
            (_, true) => DeclineReason::OnlyBot,
            _ => DeclineReason::Generic,
        })
    } else if challenge.variant.key != VARIANT {
        Some(DeclineReason::Variant)
    } else if !rating_fits
        || !rules.rated && !rules.casual
        || challenge.rematch_of.is_some() && !rules.rematches
    {
        Some(DeclineReason::Generic)
    } else {
        clock_reason(challenge, rules).or(match challenge.rated {
            true => (!rules.rated).then_some(DeclineReason::Casual),
            false => (!rules.casual).then_some(DeclineReason::Rated),
        })
    }
}

fn clock_reason(challenge: &Challenge, rules: &settings::Rules) -> Option<DeclineReason> {
    let Some(initial_seconds) = challenge.time_control.limit else {
        return (!rules.correspondence).then_some(DeclineReason::TimeControl);
    };
    let clock = TimeControl {
        initial_seconds,
        increment_seconds: challenge.time_control.increment,
    };
    let [initial, increment] = [clock.initial_seconds, clock.increment_seconds]
        .map(|seconds| Duration::from_secs(seconds.into()));
    let too_fast =
        clock.is_ultrabullet() || initial < rules.min_initial || increment < rules.min_increment;
    match (
        too_fast,
        initial > rules.max_initial || increment > rules.max_increment,
    ) {
        (true, true) => Some(DeclineReason::TimeControl),
        (true, false) => Some(DeclineReason::TooFast),
        (false, true) => Some(DeclineReason::TooSlow),
        (false, false) => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    #[test]
    fn each_rule_gives_its_reason() {
        let clock = |limit: u32, increment: u32| json!({"timeControl": {"type": "clock", "limit": limit, "increment": increment}});
        let bot = || json!({"challenger": {"id": "robo", "title": "BOT", "rating": 2000}});
        for (overrides, changes, expected) in [
            ("", json!({}), None),
            ("", bot(), None),
            ("", json!({"challenger": null, "rated": false}), None),
            ("", clock(30, 0), None),
            ("", clock(0, 1), None),
            ("", clock(1800, 30), None),
            ("", clock(15, 0), Some("tooFast")),
            ("", clock(1860, 0), Some("tooSlow")),
            ("", clock(60, 31), Some("tooSlow")),
            ("", json!({"variant": {"key": "standard"}}), Some("variant")),
            (
                "",
                json!({"timeControl": {"type": "correspondence", "daysPerTurn": 1}}),
                Some("timeControl"),
            ),
            (
                "humans.correspondence = true",
                json!({"timeControl": {"type": "unlimited"}}),
                None,
            ),
            (
                "humans.min_increment = 1",
                clock(3600, 0),
                Some("timeControl"),
            ),
            ("humans.rated = false", json!({}), Some("casual")),
            ("humans.rated = false", bot(), None),
            (
                "humans.casual = false",
                json!({"rated": false}),
                Some("rated"),
            ),
            ("bots.accept = false", bot(), Some("noBot")),
            ("humans.accept = false", json!({}), Some("onlyBot")),
            ("humans.min_rating = 1501", json!({}), Some("generic")),
            ("bots.max_rating = 1999", bot(), Some("generic")),
            (
                "humans.rematches = false",
                json!({"rematchOf": "abc"}),
                Some("generic"),
            ),
            ("", json!({"rematchOf": "abc"}), None),
            ("block_list = [\"GUEST\"]", json!({}), Some("generic")),
            ("allow_list = [\"@Guest\"]", json!({}), None),
            ("allow_list = [\"Guest\"]", bot(), Some("generic")),
            (
                "allow_list = [\"Guest\"]",
                json!({"challenger": null}),
                Some("generic"),
            ),
        ] {
            let mut challenge = json!({"challenger": {"id": "guest", "rating": 1500}, "variant": {"key": VARIANT}, "rated": true});
            for fields in [clock(180, 2), changes.clone()] {
                let Value::Object(fields) = fields else {
                    unreachable!()
                };
                challenge.as_object_mut().unwrap().extend(fields);
            }
            let settings = crate::config::for_test(&format!("[challenge]\n{overrides}"));
            let reason = decline_reason(
                &crate::lichess::wire::parse(&challenge.to_string()).unwrap(),
                &settings.challenge,
            );
            assert_eq!(
                reason.map(|reason| reason.to_string()).as_deref(),
                expected,
                "{overrides} {changes}"
            );
        }
    }
}
