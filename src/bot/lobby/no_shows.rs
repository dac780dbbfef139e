//! Whose fault it is when a game ends before both sides have moved, and the rest for a challenger
//! who keeps causing that. A bot that we challenged is rested by `opponent_back_off`.

use std::time::Duration;

use crate::bot::context::Context;
use crate::lichess::Id;
use crate::status::reasons::{Decline, Rule};
use crate::store::GameInfo;
use crate::util::backoff::{Waits, doubled, seconds};

/// An opponent who aborts this soon has not been kept waiting for our first move.
const HASTY_ABORT: Duration = Duration::from_secs(10);
/// So many no-shows in a row cost nothing. Each further one doubles the time that we decline for.
const FORGIVEN: u32 = 2;
const REST: Waits = seconds(30 * 60, 24 * 3600);

/// How a game that came from a challenge began.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    BothMoved,
    /// The opponent aborted it, or never moved.
    NoShow,
    /// It came to nothing, and the fault may be ours or the server's.
    Excused,
}

impl Start {
    /// For a game that `lasted` so long. `had_outage` says that our connection failed meanwhile.
    pub fn of(info: Option<&GameInfo>, lasted: Duration, had_outage: bool) -> Self {
        let Some(info) = info else {
            return Self::Excused;
        };
        let was_our_move = info.we_are_white == (info.plies == 0);
        if info.plies >= 2 {
            Self::BothMoved
        } else if had_outage || was_our_move && lasted > HASTY_ABORT {
            Self::Excused
        } else {
            Self::NoShow
        }
    }
}

pub fn note_challengers_start(user: &Id, start: Start, cx: &mut Context) {
    let (now, user) = (cx.now(), user.to_lowercase());
    match start {
        Start::BothMoved if cx.state.opponents.no_shows.contains_key(&user) => {
            cx.state.edit().opponents.no_shows.remove(&user);
        }
        Start::BothMoved | Start::Excused => {}
        Start::NoShow => {
            let no_shows = cx.state.edit().opponents.no_shows.entry(user).or_default();
            no_shows.in_a_row = no_shows.in_a_row.saturating_add(1);
            let rest = match no_shows.in_a_row.checked_sub(FORGIVEN + 1) {
                Some(doublings) => doubled(REST, doublings),
                None => Duration::ZERO,
            };
            no_shows.rest_until = now + rest;
        }
    }
}

/// Declines a user who is sitting out for no-shows.
pub fn check_rested(user: &Id, cx: &Context) -> Result<(), Decline> {
    let now = cx.now();
    match cx.state.opponents.no_shows.get(user) {
        Some(no_shows) if no_shows.rest_until > now => {
            let values = format!(
                "aborted or did not move in {} games running; resting for another {} min",
                no_shows.in_a_row,
                (no_shows.rest_until - now).as_secs().div_ceil(60)
            );
            Err(Decline::later(Rule::NoShows, values).until(no_shows.rest_until))
        }
        _ => Ok(()),
    }
}
