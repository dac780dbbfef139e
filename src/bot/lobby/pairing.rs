//! A game that is running, promised or asked for, as far as the limits on games are concerned.

use shakmaty::Color;

use crate::bot::game::Opponent;
use crate::lichess::wire::Challenge;
use crate::lichess::{Id, Offer, TimeControl};
use crate::store::GameInfo;

/// The calls of a game of 40 moves, with its accept, its stream and its chat.
const CALLS_A_GAME: u64 = 46;
/// While somebody is at the board of an untimed game, a move of ours is expected every 4 s.
const UNTIMED_CALLS_A_MINUTE: usize = 15;
/// What a game counts as until its clock is known.
pub const UNKNOWN_CLOCK: TimeControl = TimeControl {
    initial_seconds: 60,
    increment_seconds: 0,
};

/// Live and correspondence games each have slots of their own.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Live(TimeControl),
    Correspondence,
}

impl Pace {
    fn of(initial_seconds: Option<u32>, increment_seconds: u32) -> Self {
        match initial_seconds {
            Some(initial_seconds) => Self::Live(TimeControl {
                initial_seconds,
                increment_seconds,
            }),
            None => Self::Correspondence,
        }
    }

    /// Against an opponent who replies at once, the whole game passes on our own clock.
    fn calls_a_minute(self) -> usize {
        match self {
            Self::Live(clock) => {
                (CALLS_A_GAME * 60).div_ceil(clock.estimated_seconds().max(1)) as usize
            }
            Self::Correspondence => UNTIMED_CALLS_A_MINUTE,
        }
    }

    pub fn clock(self) -> Option<TimeControl> {
        match self {
            Self::Live(clock) => Some(clock),
            Self::Correspondence => None,
        }
    }
}

#[derive(Clone)]
pub struct Pairing {
    pub opponent: Opponent,
    pub pace: Pace,
    /// The opponent's colour in a rated game, until the ledger counts it.
    pub uncounted_color: Option<Color>,
    /// The challenger left the colour to chance.
    pub is_color_drawn: bool,
    pub is_in_ledger: bool,
    /// False for an untimed game that nobody is attending.
    pub is_at_board: bool,
    /// In the last minute.
    pub calls_made: usize,
}

impl Pairing {
    /// A casual game that has not begun.
    pub fn new(opponent: Opponent, pace: Pace) -> Self {
        Self {
            opponent,
            pace,
            uncounted_color: None,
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
            uncounted_color: color.filter(|_| challenge.rated),
            is_color_drawn: wish.is_none(),
            ..Self::new(Opponent::of(&challenge.challenger), pace)
        }
    }

    pub fn of_offer(offer: &Offer, bot: bool) -> Self {
        let theirs = offer.white.map(|white| Color::from_white(!white));
        let id = Some(offer.user.clone());
        Self {
            uncounted_color: theirs.filter(|_| offer.rated),
            ..Self::new(Opponent { id, bot }, Pace::Live(offer.clock))
        }
    }

    pub fn of_game(info: &GameInfo, opponent: Opponent) -> Self {
        let pace = Pace::of(info.initial_seconds, info.increment_seconds);
        Self {
            uncounted_color: (info.rated && info.plies < 2).then(|| !info.color()),
            is_in_ledger: true,
            ..Self::new(opponent, pace)
        }
    }

    /// What its clock suggests, or more if it has lately been faster.
    pub fn calls_a_minute(&self) -> usize {
        let expected = if self.is_at_board {
            self.pace.calls_a_minute()
        } else {
            0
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
