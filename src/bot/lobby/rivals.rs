//! Whether matchmaking may challenge a bot now, and which it prefers. `thrice status`, `check` and
//! `rivals` get their reasons from here too.

use std::time::Duration;

use super::admission::check_opponent;
use super::matchmaker::allowed_clocks;
use super::opponent_back_off::clocks_to_offer;
use super::policy::{self, Section};
use crate::bot::context::Context;
use crate::bot::context::rating_risk::wait_for;
use crate::bot::memory::persistent_state::SeenBot;
use crate::lichess::limits::DAY;
use crate::lichess::wire::User;
use crate::lichess::{Id, TimeControl};
use crate::status::reasons::Decline;
use crate::util::time::Moment;

const MAX_ONLINE_BOTS: usize = 1024;
/// A bot that has had no game for this long goes first, as it may have changed.
const RETRY_AFTER: Duration = DAY.saturating_mul(7);

/// A bot that may be challenged now.
pub struct Rival {
    pub id: Id,
    /// Those that it has not refused.
    pub clocks: Vec<TimeControl>,
    rating: i32,
    last_game: Moment,
    is_due: bool,
    /// Of a pair of games.
    expected_points: f32,
}

impl Rival {
    pub fn why(&self) -> String {
        let points = self.expected_points;
        if self.is_due {
            "it has had no game this week, so it goes first".to_owned()
        } else {
            format!("a pair of games should bring {points:+.1} points")
        }
    }
}

/// Why a bot is left alone.
pub struct Wait {
    /// None if time alone does not end it.
    pub until: Option<Moment>,
    pub why: String,
}

impl Wait {
    pub fn new(until: Option<Moment>, why: impl Into<String>) -> Self {
        let why = why.into();
        Self { until, why }
    }
}

impl From<Decline> for Wait {
    fn from(decline: Decline) -> Self {
        Self::new(decline.until, decline.to_string())
    }
}

/// Takes in a reply from `/api/bot/online`.
pub fn note_online_bots(body: &str, cx: &mut Context) {
    for bot in cx.state.edit().seen_bots.values_mut() {
        bot.is_online = false;
    }
    let lines = body.lines().filter(|line| !line.is_empty());
    for line in lines.take(MAX_ONLINE_BOTS) {
        if let Some(user) = cx.read::<User>("an online bot", line)
            && let Some(perf) = user.perfs.three_check.filter(|perf| perf.games > 0)
            && let Some(id) = user.id.filter(|id| !cx.is_own_account(Some(id)))
        {
            note_seen(&id, perf.rating, cx).is_online = true;
        }
    }
}

pub fn note_seen<'a>(bot: &Id, rating: i32, cx: &'a mut Context) -> &'a mut SeenBot {
    let (now, state) = (cx.now(), cx.state.edit());
    let seen = state.seen_bots.entry(bot.to_lowercase()).or_default();
    (seen.rating, seen.at) = (rating, now);
    seen
}

pub fn online_bots(cx: &Context) -> impl Iterator<Item = &Id> {
    let seen = cx.state.seen_bots.iter();
    seen.filter(|(_, bot)| bot.is_online).map(|(id, _)| id)
}

/// Of several waits, the longest is given.
pub fn assess(id: &Id, cx: &Context) -> Result<Rival, Wait> {
    policy::check_user(Some(id), &cx.settings.challenge, &cx.state)?;
    let seen = cx.state.seen_bots.get(id);
    seen.map_or(Ok(()), |seen| check_rating(seen.rating, cx))?;
    let mut clocks = allowed_clocks(&cx.settings)?;
    let (name, rated) = (id.as_str(), cx.settings.matchmaking.rated);
    let points = if rated { cx.expected_points(name) } else { 0.0 };
    let last_game = cx.ledger.games_with(name).last();
    let last_game = last_game.map_or(Moment::EARLIEST, |game| game.started_at);

    let mut waits = Vec::from_iter(check_opponent(id, true, rated, 0, cx).err().map(Wait::from));
    match clocks_to_offer(id, &clocks, cx) {
        Ok(not_refused) => clocks = not_refused,
        Err(wait) => waits.push(wait),
    }
    let until = last_game + wait_for(points);
    if until > cx.now() && last_game >= cx.state.pardoned_at(name) {
        let why = format!("by our results, a pair would cost {:.0} points", -points);
        waits.push(Wait::new(Some(until), why));
    }
    if let Some(wait) = waits.into_iter().max_by_key(|wait| wait.until) {
        return Err(wait);
    }
    let Some(seen) = seen.filter(|seen| seen.is_online) else {
        return Err(Wait::new(None, "it is not online"));
    };
    Ok(Rival {
        id: id.clone(),
        clocks,
        rating: seen.rating,
        last_game,
        is_due: last_game + RETRY_AFTER <= cx.now(),
        expected_points: points,
    })
}

/// Until we have a three-check rating, none is too far from ours.
fn check_rating(rating: i32, cx: &Context) -> Result<(), Wait> {
    Section::bots(&cx.settings.challenge).check_rating(rating)?;
    let settings = &cx.settings.matchmaking;
    let difference = cx.rating().map_or(0, |ours| ours.abs_diff(rating));
    let key = if rating < settings.min_rating {
        "min_rating"
    } else if rating > settings.max_rating {
        "max_rating"
    } else if (1..difference).contains(&settings.max_rating_difference) {
        "max_rating_difference"
    } else {
        return Ok(());
    };
    let why = format!("matchmaking.{key} rules out {rating}");
    Err(Wait::new(None, why))
}

/// One that is due, or else the one that gains most. Among equals it is the one that has waited
/// longest, and then one of the highest rated.
pub fn choose<'a>(rivals: &'a [Rival], cx: &mut Context) -> Option<&'a Rival> {
    let mut rivals = Vec::from_iter(rivals);
    cx.rng.shuffle(&mut rivals);
    rivals.into_iter().max_by_key(|rival| {
        let half_points = (2.0 * rival.expected_points).round() as i32;
        let waited = cx.now() - rival.last_game;
        (rival.is_due, half_points, waited, rival.rating / 200)
    })
}
