//! Referees one game between two engines.

use std::fmt;
use std::str::FromStr;
use std::time::{Duration, Instant};

use shakmaty::{ByColor, Color};

use crate::lab::player::{Fault, MoveLimit, Player};
use crate::rules::{Game, parse_move};

/// Lichess calls a game of this length a draw.
const MAX_PLIES: usize = 600;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pace {
    Clock {
        initial: Duration,
        increment: Duration,
    },
    Nodes(u64),
}

impl Pace {
    fn initial(self) -> Duration {
        match self {
            Self::Clock { initial, .. } => initial,
            Self::Nodes(_) => MoveLimit::TIMEOUT,
        }
    }

    /// The initial time and the increment.
    pub fn millis(self) -> [u64; 2] {
        match self {
            Self::Clock { initial, increment } => [initial, increment],
            Self::Nodes(_) => [MoveLimit::TIMEOUT, Duration::ZERO],
        }
        .map(|time| time.as_millis() as u64)
    }
}

/// Reads a clock in seconds, such as `10+0.1`.
impl FromStr for Pace {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let seconds = |text: &str| {
            text.trim()
                .parse()
                .ok()
                .filter(|seconds| (0.0..1e6).contains(seconds))
                .map(Duration::from_secs_f64)
        };
        let (initial, increment) = text.split_once('+').unwrap_or((text, "0"));
        let clock = seconds(initial)
            .filter(|initial| !initial.is_zero())
            .zip(seconds(increment));
        clock
            .map(|(initial, increment)| Self::Clock { initial, increment })
            .ok_or("expected seconds plus an increment, such as 10+0.1")
    }
}

impl fmt::Display for Pace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Clock { initial, increment } => {
                write!(f, "{}+{}", initial.as_secs_f64(), increment.as_secs_f64())
            }
            Self::Nodes(nodes) => write!(f, "{nodes} nodes"),
        }
    }
}

pub struct GameResult {
    pub game: Game,
    pub winner: Option<Color>,
    /// The loser's fault, if it did not lose at chess.
    pub fault: Option<Fault>,
}

pub fn play(opening: &Game, mut players: ByColor<&mut Player>, paces: ByColor<Pace>) -> GameResult {
    let mut game = opening.clone();
    match play_out(&mut game, &mut players, paces) {
        Ok(winner) => GameResult {
            game,
            winner,
            fault: None,
        },
        Err((loser, fault)) => GameResult {
            game,
            winner: Some(!loser),
            fault: Some(fault),
        },
    }
}

fn play_out(
    game: &mut Game,
    players: &mut ByColor<&mut Player>,
    paces: ByColor<Pace>,
) -> Result<Option<Color>, (Color, Fault)> {
    for color in Color::ALL {
        players[color].new_game().map_err(|fault| (color, fault))?;
    }
    let mut clocks = paces.map(Pace::initial);
    let increments_ms = paces.map(|pace| pace.millis()[1]);
    while game.outcome().is_none() && game.ply() < MAX_PLIES {
        let turn = game.turn();
        let player = &mut players[turn];
        let pace = paces[turn];
        let (limits, timeout) = match (&player.limit, pace) {
            (Some(limit), _) => (limit.to_string(), MoveLimit::TIMEOUT),
            (None, Pace::Nodes(nodes)) => (format!("nodes {nodes}"), MoveLimit::TIMEOUT),
            (None, Pace::Clock { .. }) => {
                let limits = format!(
                    "wtime {} btime {} winc {} binc {}",
                    clocks.white.as_millis(),
                    clocks.black.as_millis(),
                    increments_ms.white,
                    increments_ms.black
                );
                (limits, clocks[turn])
            }
        };
        let started = Instant::now();
        let text = player
            .choose_move(game, &limits, timeout)
            .map_err(|fault| (turn, fault))?;
        if let (None, Pace::Clock { increment, .. }) = (&player.limit, pace) {
            clocks[turn] = clocks[turn]
                .checked_sub(started.elapsed())
                .ok_or((turn, Fault::Flag))?
                + increment;
        }
        game.play(parse_move(game.position(), &text).map_err(|_| (turn, Fault::Illegal))?);
    }
    Ok(game.outcome().and_then(|outcome| outcome.winner))
}
