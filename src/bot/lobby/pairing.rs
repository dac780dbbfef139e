//! A game that is running, promised or asked for, as far as the limits on games are concerned.

use std::collections::BTreeMap;

use shakmaty::Color;

use crate::bot::game::Opponent;
use crate::lichess::wire::Challenge;
use crate::lichess::{Id, Offer, TimeControl};
use crate::store::GameInfo;
use crate::util::time::Moment;

/// The calls of a game of 40 moves, with its accept, its stream and its chat.
const CALLS_A_GAME: u64 = 46;
/// While somebody is at the board of an untimed game, a move of ours is expected every 4 s.
const UNTIMED_CALLS_A_MINUTE: usize = 15;
/// What a game counts as until its clock is known.
pub const UNKNOWN_CLOCK: TimeControl = TimeControl {
    initial_seconds: 60,
    increment_seconds: 0,
};

/// A game that came from a challenge, or may be about to.
pub struct Agreement {
    pub pairing: Pairing,
    pub asker: Asker,
}

/// Who sent the challenge.
pub enum Asker {
    Opponent,
    /// We did, of our own accord.
    Lobby(Offer),
    Operator,
}

/// The slots kept for games that may be about to start, by game, each with when it expires.
pub type Reservations = BTreeMap<Id, (Agreement, Moment)>;

/// Live and correspondence games each have slots of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Live(TimeControl),
    Correspondence,
}

impl Pace {
    pub fn of(initial_seconds: Option<u32>, increment_seconds: u32) -> Self {
        match initial_seconds {
            Some(initial_seconds) => Self::Live(TimeControl {
                initial_seconds,
                increment_seconds,
            }),
            None => Self::Correspondence,
        }
    }
}

#[derive(Clone)]
pub struct Pairing {
    pub opponent: Opponent,
    pub pace: Pace,
    /// Known only of a challenge or an offer.
    pub rated: bool,
    /// What the game adds to the ledger's `extra_whites` of the opponent: 1 for a rated White and
    /// -1 for a rated Black that the ledger has yet to count, and otherwise 0.
    pub extra_whites: i32,
    /// The challenger left the colour to chance.
    pub is_color_drawn: bool,
    pub is_in_ledger: bool,
    /// False for an untimed game that nobody is attending.
    pub is_at_board: bool,
    /// In the last minute.
    pub calls_made: usize,
}

fn extra_whites(color: Option<Color>, counts: bool) -> i32 {
    color.map_or(0, |color| color.fold_wb(1, -1)) * i32::from(counts)
}

impl Pairing {
    /// A casual game that has not begun.
    pub fn new(opponent: Opponent, pace: Pace) -> Self {
        Self {
            opponent,
            pace,
            rated: false,
            extra_whites: 0,
            is_color_drawn: false,
            is_in_ledger: false,
            is_at_board: true,
            calls_made: 0,
        }
    }

    pub fn of_challenge(challenge: &Challenge) -> Self {
        let clock = &challenge.time_control;
        let wish = challenge.color.parse().ok();
        let color = wish.or(challenge.final_color.parse().ok());
        let pace = Pace::of(clock.limit, clock.increment);
        Self {
            extra_whites: extra_whites(color, challenge.rated),
            rated: challenge.rated,
            is_color_drawn: wish.is_none(),
            ..Self::new(Opponent::of(&challenge.challenger), pace)
        }
    }

    pub fn of_offer(offer: &Offer, bot: bool) -> Self {
        let theirs = offer.white.map(|white| Color::from_white(!white));
        let id = Some(offer.user.clone());
        Self {
            extra_whites: extra_whites(theirs, offer.rated),
            rated: offer.rated,
            ..Self::new(Opponent { id, bot }, Pace::Live(offer.clock))
        }
    }

    pub fn of_game(info: &GameInfo, opponent: Opponent) -> Self {
        let pace = Pace::of(info.initial_seconds, info.increment_seconds);
        Self {
            extra_whites: extra_whites(Some(!info.color()), info.rated && info.plies < 2),
            is_in_ledger: true,
            ..Self::new(opponent, pace)
        }
    }

    /// What its clock suggests, or more if it has lately been faster.
    pub fn calls_a_minute(&self) -> usize {
        let expected = match self.pace {
            _ if !self.is_at_board => 0,
            // Against an opponent who replies at once, the whole game passes on our own clock.
            Pace::Live(clock) => {
                (CALLS_A_GAME * 60).div_ceil(clock.estimated_seconds().max(1)) as usize
            }
            Pace::Correspondence => UNTIMED_CALLS_A_MINUTE,
        };
        expected.max(self.calls_made)
    }

    pub fn is_with(&self, user: &Id) -> bool {
        user.is_user(self.opponent.id.as_ref())
    }

    pub fn is_live(&self) -> bool {
        self.pace != Pace::Correspondence
    }
}
