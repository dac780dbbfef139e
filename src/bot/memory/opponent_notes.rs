//! What the lobby remembers of opponents across restarts: the challengers who did not play,
//! and when each correspondence game last had a move.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::lichess::Id;
use crate::lichess::limits::DAY;
use crate::util::time::Moment;

/// Of each kind. Those seen longest ago are forgotten first.
const MAX_USERS: usize = 2048;
/// How long no-shows count once any rest is over.
const NO_SHOW_MEMORY: Duration = DAY;

/// Users are in lower case.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct OpponentNotes {
    no_shows: BTreeMap<Id, NoShows>,
    /// By game.
    last_moves: BTreeMap<Id, LastMove>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NoShows {
    pub in_a_row: u32,
    pub rest_until: Moment,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LastMove {
    pub plies: u32,
    pub at: Moment,
}

impl OpponentNotes {
    pub fn no_shows(&self, user: &Id) -> Option<&NoShows> {
        self.no_shows.get(&user.to_lowercase())
    }

    /// The user's entry, made if there is none.
    pub fn edit_no_shows(&mut self, user: &Id) -> &mut NoShows {
        self.no_shows.entry(user.to_lowercase()).or_default()
    }

    pub fn forget_no_shows(&mut self, user: &Id) {
        self.no_shows.remove(&user.to_lowercase());
    }

    pub fn last_moves(&self) -> &BTreeMap<Id, LastMove> {
        &self.last_moves
    }

    pub fn set_last_moves(&mut self, last_moves: BTreeMap<Id, LastMove>) {
        self.last_moves = last_moves;
    }

    /// Adds what an earlier run stored.
    pub fn add_earlier(&mut self, earlier: Self) {
        for (user, no_shows) in earlier.no_shows {
            self.no_shows.entry(user).or_insert(no_shows);
        }
        // One whose game has moved on since is dated afresh.
        self.last_moves.extend(earlier.last_moves);
    }

    /// Moves what an earlier process stored onto this one's clock.
    pub fn restore(&mut self, convert: impl Fn(Moment) -> Moment) {
        for no_shows in self.no_shows.values_mut() {
            no_shows.rest_until = convert(no_shows.rest_until);
        }
        for last_move in self.last_moves.values_mut() {
            last_move.at = convert(last_move.at);
        }
    }

    /// Forgets what is too old or too much.
    pub fn prune(&mut self, now: Moment) {
        self.no_shows
            .retain(|_, no_shows| no_shows.rest_until + NO_SHOW_MEMORY > now);
        keep_latest(&mut self.no_shows, |no_shows| no_shows.rest_until);
    }
}

/// Drops the entries with the earliest moments until `MAX_USERS` are left.
pub fn keep_latest<T>(users: &mut BTreeMap<Id, T>, moment: impl Fn(&T) -> Moment) {
    while users.len() > MAX_USERS
        && let Some((earliest, _)) = users.iter().min_by_key(|(_, entry)| moment(entry))
    {
        users.remove(&earliest.clone());
    }
}
