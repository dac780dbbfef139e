//! Judges each game that the bot loses on time: could a prompt client have saved it?

use std::collections::VecDeque;
use std::ops::Range;

use serde::Serialize;

use super::Millis;
use super::game::ServerGame;

/// Far more than fall within the longest game.
const MAX_DISTURBANCES_KEPT: usize = 20_000;
/// A forfeit is avoidable if the network had been sound for the sum of these.
const TIME_TO_NOTICE: Millis = 3000;
const ROUND_TRIPS_TO_RECOVER: Millis = 4;
const TIME_PER_RUNNING_GAME: Millis = 1500;

/// The games that a disturbance bears on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Scope {
    AllGames,
    Game(String),
    /// Those whose stream the bot has not opened yet, so that it may not know of them.
    UnopenedGames,
}

/// From a fault until what it delayed was delivered. A loss is an instant: `start == end`.
struct Disturbance {
    scope: Scope,
    start: Millis,
    end: Millis,
    /// It lasts as long as a fault rule, which `heal` can remove.
    is_rule: bool,
}

impl Disturbance {
    fn bears_on(&self, game: &ServerGame) -> bool {
        match &self.scope {
            Scope::AllGames => true,
            Scope::Game(id) => *id == game.id,
            Scope::UnopenedGames => game.first_opened_at.is_none_or(|at| self.start <= at),
        }
    }

    fn overlaps(&self, span: &Range<Millis>) -> bool {
        self.start <= span.end && span.start <= self.end
    }
}

#[derive(Debug, Serialize)]
pub struct Forfeit {
    /// The bot's clock at the start of its last turn.
    clock_ms: Millis,
    /// How long the network had been undisturbed, within that turn, when the flag fell.
    sound_ms: Millis,
    /// The longest undisturbed stretch of that turn.
    longest_sound_ms: Millis,
    /// Totals over all the bot's turns in the game.
    disturbed_ms: Millis,
    disturbances: usize,
    /// When the flag fell, this one included.
    games_running: usize,
    avoidable: bool,
}

/// How disturbances divide one turn.
#[derive(Default)]
struct TurnFigures {
    disturbed_ms: Millis,
    longest_sound_ms: Millis,
    final_sound_ms: Millis,
}

/// `disturbances` are in the order of their starts.
fn measure(turn: &Range<Millis>, disturbances: &[&Disturbance]) -> TurnFigures {
    let mut figures = TurnFigures::default();
    let mut sound_since = turn.start;
    for disturbance in disturbances.iter().filter(|each| each.overlaps(turn)) {
        let start = disturbance.start.max(sound_since);
        let end = disturbance.end.clamp(start, turn.end);
        figures.longest_sound_ms = figures.longest_sound_ms.max(start - sound_since);
        figures.disturbed_ms += end - start;
        sound_since = end;
    }
    figures.final_sound_ms = turn.end - sound_since;
    figures.longest_sound_ms = figures.longest_sound_ms.max(figures.final_sound_ms);
    figures
}

/// The latest disturbances of the network, in the order of their starts.
#[derive(Default)]
pub struct DisturbanceLog(VecDeque<Disturbance>);

impl DisturbanceLog {
    pub fn add(&mut self, scope: Scope, start: Millis, end: Millis) {
        self.push(Disturbance {
            scope,
            start,
            end,
            is_rule: false,
        });
    }

    /// A fault rule that refuses every request for a while.
    pub fn add_refusal_run(&mut self, start: Millis, end: Millis) {
        self.push(Disturbance {
            scope: Scope::AllGames,
            start,
            end,
            is_rule: true,
        });
    }

    pub fn end_refusal_runs(&mut self, now: Millis) {
        for disturbance in &mut self.0 {
            if disturbance.is_rule {
                disturbance.end = disturbance.end.min(now);
            }
        }
    }

    fn push(&mut self, disturbance: Disturbance) {
        if self.0.len() == MAX_DISTURBANCES_KEPT {
            self.0.pop_front();
        }
        self.0.push_back(disturbance);
    }

    /// Judges a game that the bot has forfeited `now`.
    pub fn judge(
        &self,
        game: &ServerGame,
        games_running: usize,
        round_trip: Millis,
        now: Millis,
    ) -> Forfeit {
        let whole_game = game.created_at..now;
        let in_game: Vec<&Disturbance> = self
            .0
            .iter()
            .filter(|each| each.overlaps(&whole_game) && each.bears_on(game))
            .collect();
        let last_turn = game.turn_began..now;
        let turns = || game.bot_turns.iter().chain([&last_turn]);
        let last = measure(&last_turn, &in_game);
        let time_needed = TIME_TO_NOTICE
            + ROUND_TRIPS_TO_RECOVER * round_trip
            + TIME_PER_RUNNING_GAME * games_running as Millis;
        Forfeit {
            clock_ms: game.forfeited_with_clock.unwrap_or_default(),
            sound_ms: last.final_sound_ms,
            longest_sound_ms: last.longest_sound_ms,
            disturbed_ms: turns()
                .map(|turn| measure(turn, &in_game).disturbed_ms)
                .sum(),
            disturbances: in_game
                .iter()
                .filter(|each| turns().any(|turn| each.overlaps(turn)))
                .count(),
            games_running,
            avoidable: last.final_sound_ms >= time_needed || in_game.is_empty(),
        }
    }
}
