//! A game that is running, promised or asked for, as far as the limits on games are concerned.

use shakmaty::Color;

use crate::bot::game::Opponent;
use crate::lichess::wire::Challenge;
use crate::lichess::{Id, Offer, TimeControl};
use crate::store::GameInfo;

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
    /// The opponent's. None in a casual game, and while it is not known.
    pub rated_color: Option<Color>,
    /// The challenger left the colour to chance.
    pub is_color_drawn: bool,
}

impl Pairing {
    pub fn of_challenge(challenge: &Challenge) -> Self {
        let clock = &challenge.time_control;
        let wish = challenge.color.parse().ok();
        let color = wish.or(challenge.final_color.parse().ok());
        Self {
            opponent: Opponent::of(&challenge.challenger),
            pace: Pace::of(clock.limit, clock.increment),
            rated_color: color.filter(|_| challenge.rated),
            is_color_drawn: wish.is_none(),
        }
    }

    pub fn of_offer(offer: &Offer, bot: bool) -> Self {
        let theirs = offer.white.map(|white| Color::from_white(!white));
        Self {
            opponent: Opponent {
                id: Some(offer.user.clone()),
                bot,
            },
            pace: Pace::Live(offer.clock),
            rated_color: theirs.filter(|_| offer.rated),
            is_color_drawn: false,
        }
    }

    pub fn of_game(info: &GameInfo, opponent: Opponent) -> Self {
        Self {
            opponent,
            pace: Pace::of(info.initial_seconds, info.increment_seconds),
            rated_color: info.rated.then(|| !info.color()),
            is_color_drawn: false,
        }
    }

    pub fn is_with(&self, user: &Id) -> bool {
        user.is_user(self.opponent.id.as_ref())
    }

    pub fn is_live(&self) -> bool {
        self.pace != Pace::Correspondence
    }
}
