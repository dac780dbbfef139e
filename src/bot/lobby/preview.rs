//! What the lobby would do, for `thrice check` and `thrice rivals`.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::matchmaker::{allowed_clocks, check_daily_caps};
use super::policy::Section;
use super::rivals;
use crate::bot::context::Context;
use crate::config::Settings;
use crate::lichess::{Id, TimeControl};
use crate::status::reasons::FieldRow;
use crate::store::BotRecord;

/// Takes in a reply from `/api/bot/online`. Gives how many of its bots play three-check, and a line
/// for each that matchmaking would leave alone.
pub fn obstacles_to_online_bots(body: &str, cx: &mut Context) -> (usize, Vec<String>) {
    rivals::note_online_bots(body, cx);
    let obstacle = |id: &Id| Some(format!("{id}: {}", rivals::assess(id, cx).err()?.why));
    let obstacles = rivals::online_bots(cx).filter_map(obstacle).collect();
    (rivals::online_bots(cx).count(), obstacles)
}

/// Every bot that has been seen or played, and ourselves, with the highest rating first.
pub fn field(account: String, played: Vec<BotRecord>, cx: &Context) -> Vec<FieldRow> {
    let with_id =
        |record: BotRecord| Some((Id::try_from(record.name.to_lowercase()).ok()?, record));
    let mut records = BTreeMap::from_iter(played.into_iter().filter_map(with_id));
    for (id, seen) in &cx.state.seen_bots {
        let record = records.entry(id.clone()).or_insert_with(|| BotRecord {
            name: id.to_string(),
            ..BotRecord::default()
        });
        record.rating = Some(seen.rating);
    }
    let mut rows = vec![FieldRow {
        name: account,
        is_us: true,
        rating: cx.rating(),
        why: format!("this is us, among {} bots", records.len() + 1),
        ..FieldRow::default()
    }];
    let is_capped = check_daily_caps(0, cx).is_err();
    for (id, record) in records {
        let (next_try, why) = match rivals::assess(&id, cx) {
            Ok(_) if !cx.settings.matchmaking.enabled => (None, "matchmaking is off".to_owned()),
            Ok(_) if is_capped => (None, "the day's games with bots are used up".to_owned()),
            Ok(rival) => (Some(cx.now()), rival.why()),
            Err(wait) => (wait.until, wait.why),
        };
        let challenged = cx.state.challenged_bots.get(&id);
        let answer = challenged.and_then(|bot| bot.last_answer.as_ref());
        rows.push(FieldRow {
            name: record.name,
            rating: record.rating,
            as_white: record.by_color.white,
            as_black: record.by_color.black,
            last_answer: answer.map(|last| last.answer.to_string()),
            next_try_ms: next_try.map(|at| cx.timers.both_clocks().unix_ms_at(at)),
            why,
            ..FieldRow::default()
        });
    }
    rows.sort_by_key(|row| Reverse(row.rating));
    for (rank, row) in (1..).zip(&mut rows) {
        row.rank = rank;
    }
    rows
}

/// Whether a person or a bot can get a game at this clock.
pub fn accepts_clock(settings: &Settings, clock: TimeControl) -> bool {
    [false, true].into_iter().any(|bot| {
        let section = Section::new(&settings.challenge, bot);
        section.check_game(true, clock).is_ok() || section.check_game(false, clock).is_ok()
    })
}

/// Settings that are each valid, but that defeat each other or that Lichess would ignore. Each is a
/// sentence that says what to do.
pub fn contradictions(settings: &Settings) -> Vec<String> {
    let mut found = Vec::new();
    if settings.matchmaking.enabled {
        found.extend(against_matchmaking(settings));
    }
    let (humans, bots) = (&settings.challenge.humans, &settings.challenge.bots);
    for (section, rules) in [("humans", humans), ("bots", bots)] {
        if rules.accept && !rules.rated && !rules.casual {
            found.push(format!(
                "challenge.{section} accepts neither rated nor casual games; turn one on, or set \
                 accept = false"
            ));
        }
    }
    let seeks_games = settings.matchmaking.enabled || !settings.arena.join.is_empty();
    if !humans.accept && !bots.accept && !seeks_games {
        found.push(
            "every challenge is declined; set challenge.humans.accept or challenge.bots.accept"
                .to_owned(),
        );
    }
    for name in settings
        .challenge
        .allow_list
        .shared_with(&settings.challenge.block_list)
    {
        found.push(format!(
            "{name} is in both challenge.allow_list and challenge.block_list; remove one"
        ));
    }
    let chat = &settings.chat;
    for (key, line) in [("greeting", &chat.greeting), ("goodbye", &chat.goodbye)] {
        if line.split_whitespace().any(is_link) {
            found.push(format!(
                "chat.{key} holds a link, so Lichess would drop the line; take the link out"
            ));
        }
    }
    found
}

fn against_matchmaking(settings: &Settings) -> Vec<String> {
    let (matchmaking, bots) = (&settings.matchmaking, &settings.challenge.bots);
    let mut found = Vec::new();
    if let Err(rule) = allowed_clocks(settings) {
        found.push(format!(
            "matchmaking can offer no game because of {rule}; change that, or matchmaking.rated \
             or matchmaking.clocks"
        ));
    } else {
        for &clock in &matchmaking.clocks {
            let section = Section::bots(&settings.challenge);
            if let Err(rule) = section.check_game(matchmaking.rated, clock) {
                found.push(format!(
                    "matchmaking never offers {clock} because of {rule}; change that, or take \
                     the clock out of matchmaking.clocks"
                ));
            }
        }
    }
    if matchmaking.min_rating > bots.max_rating || matchmaking.max_rating < bots.min_rating {
        found.push(
            "no rating is within the limits of both [matchmaking] and [challenge.bots]; widen one"
                .to_owned(),
        );
    }
    if matchmaking.games_per_day == 0 {
        found.push("matchmaking.games_per_day = 0 allows no challenge; raise it".to_owned());
    }
    found
}

/// Whether Lichess's chat would take the word for a link.
fn is_link(word: &str) -> bool {
    let word = word.to_lowercase();
    let has_domain = |part: &str| {
        let mut labels = part.split('.').skip(1);
        labels.any(|label| ["com", "org", "edu"].contains(&label))
    };
    let mut parts = word.split(|c: char| !c.is_alphanumeric() && c != '.');
    word.contains("http://") || word.contains("https://") || parts.any(has_domain)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::config::for_test;

    #[test]
    fn each_contradiction_is_named() {
        for (settings, expected) in [
            ("challenge.bots.rated = false", "challenge.bots.rated"),
            ("challenge.bots.min_initial = 120", "never offers 1+1"),
            (
                "matchmaking.min_rating = 2000\nchallenge.bots.max_rating = 1900",
                "no rating",
            ),
            (
                "challenge.humans = {rated = false, casual = false}",
                "neither",
            ),
            (
                "challenge = {allow_list = [\"Ann\"], block_list = [\"ann\"]}",
                "Ann is in both",
            ),
            ("chat.greeting = \"See example.org/me.\"", "chat.greeting"),
            ("chat.goodbye = \"Bye (https://a.b)\"", "chat.goodbye"),
        ] {
            let found = contradictions(&for_test(&format!(
                "matchmaking.enabled = true\n{settings}"
            )));
            assert!(found.len() == 1 && found[0].contains(expected), "{found:?}");
        }
    }

    #[test]
    fn the_defaults_and_chess_moves_contradict_nothing() {
        let settings = "matchmaking.enabled = true\nchat.greeting = \"Try 14...Nf6. Come on.\"";
        assert!(contradictions(&for_test(settings)).is_empty());
    }
}
