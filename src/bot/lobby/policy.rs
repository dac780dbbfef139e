//! Which games the settings allow. Incoming challenges and matchmaking obey the same rules.

use std::time::Duration;

use humantime::format_duration;

use super::pairing::Pace;
use crate::bot::context::Context;
use crate::bot::memory::persistent_state::PersistentState;
use crate::config::settings;
use crate::lichess::wire::Challenge;
use crate::lichess::{DeclineReason, Id, Offer, TimeControl, VARIANT};
use crate::status::reasons::{Decline, Rule, RuleKey};
use crate::util::text::printable;

/// The most lasting reason comes first, so that the challenger does not fix one thing only to be
/// refused for another.
pub fn check_challenge(
    challenge: &Challenge,
    settings: &settings::Challenge,
    state: &PersistentState,
) -> Result<(), Decline> {
    let challenger = &challenge.challenger;
    let section = Section::new(settings, challenger.is_bot());
    check_user(challenger.id.as_ref(), settings, state)?;
    section.check_accepted()?;
    if challenge.variant.key != VARIANT {
        let values = format!("{} is not {VARIANT}", printable(&challenge.variant.key, 32));
        return Err(Decline::new(Rule::Variant, values, DeclineReason::Variant));
    }
    if let Some(rating) = challenger.rating {
        section.check_rating(rating)?;
    }
    if challenge.rematch_of.is_some() && !section.rules.rematches {
        return Err(section.turned_off(RuleKey::Rematches, DeclineReason::Generic));
    }
    if !section.rules.rated && !section.rules.casual {
        section.check_mode(challenge.rated)?;
    }
    let clock = &challenge.time_control;
    match Pace::of(clock.limit, clock.increment) {
        Pace::Live(clock) => section.check_clock(clock)?,
        Pace::Correspondence => section.check_correspondence(challenge.rated)?,
    }
    section.check_mode(challenge.rated)
}

/// For a challenge to a bot that the lobby sends of its own accord.
pub fn check_offer(offer: &Offer, cx: &Context) -> Result<(), Decline> {
    let settings = &cx.settings.challenge;
    check_user(Some(&offer.user), settings, &cx.state)?;
    Section::bots(settings).check_game(offer.rated, offer.clock)
}

/// An anonymous player has no id.
pub fn check_user(
    user: Option<&Id>,
    settings: &settings::Challenge,
    state: &PersistentState,
) -> Result<(), Decline> {
    let decline = |rule, values: String| Err(Decline::new(rule, values, DeclineReason::Generic));
    let allow_list = &settings.allow_list;
    match user {
        Some(user) if state.is_blocked(user) => {
            decline(Rule::Blocked, format!("by `thrice block {user}`"))
        }
        Some(user) if settings.block_list.names(user) => {
            decline(Rule::BlockList, format!("has {user}"))
        }
        Some(user) if !allow_list.is_empty() && !allow_list.names(user) => {
            decline(Rule::AllowList, format!("lacks {user}"))
        }
        None if !allow_list.is_empty() => decline(
            Rule::AllowList,
            "cannot name an anonymous player".to_owned(),
        ),
        _ => Ok(()),
    }
}

/// `[challenge.humans]` or `[challenge.bots]`.
pub struct Section<'a> {
    settings: &'a settings::Challenge,
    rules: &'a settings::Rules,
    bot: bool,
}

impl<'a> Section<'a> {
    pub fn new(settings: &'a settings::Challenge, bot: bool) -> Self {
        Self {
            settings,
            rules: settings.rules(bot),
            bot,
        }
    }

    pub fn bots(settings: &'a settings::Challenge) -> Self {
        Self::new(settings, true)
    }

    fn decline(&self, key: RuleKey, values: String, reason: DeclineReason) -> Decline {
        Decline::new(Rule::of_section(self.bot, key), values, reason)
    }

    fn turned_off(&self, key: RuleKey, reason: DeclineReason) -> Decline {
        self.decline(key, "false".to_owned(), reason)
    }

    /// For a game that we would offer.
    pub fn check_game(&self, rated: bool, clock: TimeControl) -> Result<(), Decline> {
        self.check_accepted()?;
        self.check_mode(rated)?;
        self.check_clock(clock)
    }

    fn check_accepted(&self) -> Result<(), Decline> {
        if self.rules.accept {
            return Ok(());
        }
        let reason = match (self.settings.humans.accept, self.settings.bots.accept) {
            (true, _) => DeclineReason::NoBot,
            (_, true) => DeclineReason::OnlyBot,
            _ => DeclineReason::Generic,
        };
        Err(self.turned_off(RuleKey::Accept, reason))
    }

    pub fn check_rating(&self, rating: i32) -> Result<(), Decline> {
        let (min, max) = (self.rules.min_rating, self.rules.max_rating);
        let decline = |key, values| Err(self.decline(key, values, DeclineReason::Generic));
        if rating < min {
            decline(RuleKey::MinRating, format!("{rating} < {min}"))
        } else if rating > max {
            decline(RuleKey::MaxRating, format!("{rating} > {max}"))
        } else {
            Ok(())
        }
    }

    /// The reason names what we would play instead.
    fn check_mode(&self, rated: bool) -> Result<(), Decline> {
        let key = if rated {
            RuleKey::Rated
        } else {
            RuleKey::Casual
        };
        match (self.rules.rated, self.rules.casual) {
            (false, false) => Err(self.turned_off(key, DeclineReason::Generic)),
            (false, true) if rated => Err(self.turned_off(key, DeclineReason::Casual)),
            (true, false) if !rated => Err(self.turned_off(key, DeclineReason::Rated)),
            _ => Ok(()),
        }
    }

    fn check_correspondence(&self, rated: bool) -> Result<(), Decline> {
        if !self.rules.correspondence {
            Err(self.turned_off(RuleKey::Correspondence, DeclineReason::TimeControl))
        } else if rated && !self.rules.rated_correspondence {
            let reason = if self.rules.casual {
                DeclineReason::Casual
            } else {
                DeclineReason::TimeControl
            };
            Err(self.turned_off(RuleKey::RatedCorrespondence, reason))
        } else {
            Ok(())
        }
    }

    fn check_clock(&self, clock: TimeControl) -> Result<(), Decline> {
        match (self.too_fast(clock), self.too_slow(clock)) {
            (Some(decline), Some(_)) => Err(Decline {
                reason: DeclineReason::TimeControl,
                ..decline
            }),
            (Some(decline), None) | (None, Some(decline)) => Err(decline),
            (None, None) => Ok(()),
        }
    }

    fn too_fast(&self, clock: TimeControl) -> Option<Decline> {
        let reason = DeclineReason::TooFast;
        if clock.is_ultrabullet() {
            let values = format!("Lichess bars bots from {clock}");
            return Some(Decline::new(Rule::Ultrabullet, values, reason));
        }
        let (initial, increment) = times_of(clock);
        let limits = [
            (RuleKey::MinInitial, initial, self.rules.min_initial),
            (RuleKey::MinIncrement, increment, self.rules.min_increment),
        ];
        let (key, time, least) = limits.into_iter().find(|(_, time, least)| time < least)?;
        let values = format!("{} < {}", format_duration(time), format_duration(least));
        Some(self.decline(key, values, reason))
    }

    fn too_slow(&self, clock: TimeControl) -> Option<Decline> {
        let (initial, increment) = times_of(clock);
        let limits = [
            (RuleKey::MaxInitial, initial, self.rules.max_initial),
            (RuleKey::MaxIncrement, increment, self.rules.max_increment),
        ];
        let (key, time, most) = limits.into_iter().find(|(_, time, most)| time > most)?;
        let values = format!("{} > {}", format_duration(time), format_duration(most));
        Some(self.decline(key, values, DeclineReason::TooSlow))
    }
}

/// The initial time and the increment.
fn times_of(clock: TimeControl) -> (Duration, Duration) {
    (
        Duration::from_secs(clock.initial_seconds.into()),
        Duration::from_secs(clock.increment_seconds.into()),
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::{Value, json};

    fn clock(limit: u32, increment: u32) -> Value {
        json!({"timeControl": {"type": "clock", "limit": limit, "increment": increment}})
    }

    fn bot() -> Value {
        json!({"challenger": {"id": "robo", "title": "BOT", "rating": 2000}})
    }

    /// What becomes of a rated 3+2 challenge from Guest, with `changes`, under `[challenge]`.
    fn verdict(overrides: &str, changes: Value) -> String {
        let mut challenge = json!({
            "challenger": {"id": "guest", "rating": 1500},
            "variant": {"key": VARIANT},
            "rated": true,
        });
        for fields in [clock(180, 2), changes] {
            let fields = fields.as_object().unwrap().clone();
            challenge.as_object_mut().unwrap().extend(fields);
        }
        let challenge = crate::lichess::wire::read(&challenge.to_string())
            .value
            .unwrap();
        let settings = crate::config::for_test(&format!("[challenge]\n{overrides}"));
        match check_challenge(&challenge, &settings.challenge, &PersistentState::default()) {
            Ok(()) => "accepted".to_owned(),
            Err(decline) => format!("{}, {decline}", decline.reason),
        }
    }

    #[test]
    fn what_the_settings_allow_is_accepted() {
        for (overrides, changes) in [
            ("", json!({})),
            ("", bot()),
            ("", json!({"challenger": null, "rated": false})),
            ("", clock(30, 0)),
            ("", clock(0, 1)),
            ("", clock(1800, 30)),
            ("", json!({"rematchOf": "abc"})),
            ("humans.rated = false", bot()),
            ("allow_list = [\"@Guest\"]", json!({})),
            (
                "",
                json!({"timeControl": {"type": "unlimited"}, "rated": false}),
            ),
            (
                "humans.rated_correspondence = true",
                json!({"timeControl": {"type": "correspondence", "daysPerTurn": 1}}),
            ),
        ] {
            assert_eq!(verdict(overrides, changes), "accepted", "{overrides}");
        }
    }

    #[test]
    fn each_rule_gives_its_reason_and_its_values() {
        let none = || json!({});
        for (overrides, changes, expected) in [
            (
                "",
                clock(15, 0),
                "tooFast, ultrabullet: Lichess bars bots from 0.25+0",
            ),
            (
                "",
                clock(1860, 0),
                "tooSlow, challenge.humans.max_initial: 31m > 30m",
            ),
            (
                "",
                clock(60, 31),
                "tooSlow, challenge.humans.max_increment: 31s > 30s",
            ),
            (
                "humans.min_initial = 300",
                none(),
                "tooFast, challenge.humans.min_initial: 3m < 5m",
            ),
            (
                "",
                json!({"variant": {"key": "standard"}}),
                "variant, variant: standard is not threeCheck",
            ),
            (
                "",
                json!({"timeControl": {"type": "correspondence", "daysPerTurn": 1}}),
                "casual, challenge.humans.rated_correspondence: false",
            ),
            (
                "humans.correspondence = false",
                json!({"timeControl": {"type": "unlimited"}, "rated": false}),
                "timeControl, challenge.humans.correspondence: false",
            ),
            (
                "humans.min_increment = 1",
                clock(3600, 0),
                "timeControl, challenge.humans.min_increment: 0s < 1s",
            ),
            (
                "humans.rated = false",
                none(),
                "casual, challenge.humans.rated: false",
            ),
            (
                "humans.casual = false",
                json!({"rated": false}),
                "rated, challenge.humans.casual: false",
            ),
            (
                "humans = {rated = false, casual = false}",
                clock(15, 0),
                "generic, challenge.humans.rated: false",
            ),
            (
                "bots.accept = false",
                bot(),
                "noBot, challenge.bots.accept: false",
            ),
            (
                "humans.accept = false",
                none(),
                "onlyBot, challenge.humans.accept: false",
            ),
            (
                "humans.min_rating = 1501",
                none(),
                "generic, challenge.humans.min_rating: 1500 < 1501",
            ),
            (
                "bots.max_rating = 1999",
                bot(),
                "generic, challenge.bots.max_rating: 2000 > 1999",
            ),
            (
                "humans.rematches = false",
                json!({"rematchOf": "abc"}),
                "generic, challenge.humans.rematches: false",
            ),
            (
                "block_list = [\"GUEST\"]",
                none(),
                "generic, challenge.block_list: has guest",
            ),
            (
                "allow_list = [\"Guest\"]",
                bot(),
                "generic, challenge.allow_list: lacks robo",
            ),
            (
                "allow_list = [\"Guest\"]",
                json!({"challenger": null}),
                "generic, challenge.allow_list: cannot name an anonymous player",
            ),
        ] {
            assert_eq!(verdict(overrides, changes), expected);
        }
    }
}
