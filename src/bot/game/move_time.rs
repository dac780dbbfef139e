//! Decides how long to think about a move. The formula for a running clock is in `engine/time.rs`.

use std::time::Duration;

use shakmaty::Position;

use super::lag::Lag;
use super::scoresheet::Scoresheet;
use crate::bot::message::SearchReport;
use crate::config::settings;
use crate::engine::time::{Budget, Clock};
use crate::rules::Game;
use crate::time::Moment;

/// Lichess draws a game after 600 plies, when the next move is tried.
const LONGEST_GAME: u32 = 301;
/// First moves are free, but opponents abort a game that does not start.
const FIRST_MOVE: Duration = Duration::from_secs(3);
/// The time for a move when there is no real-time clock.
const UNTIMED_MOVE: Duration = Duration::from_secs(15);
/// How long a correspondence move waits for free cores before it takes a share of them.
const LONGEST_WAIT_FOR_CORES: Duration = Duration::from_secs(600);

/// A position is won once a search of this depth expects this result. Its moves take no longer than
/// `WON_MOVE`.
const WON_DEPTH: i32 = 8;
const WON_EXPECTATION: f32 = 0.9;
const WON_MOVE: Duration = Duration::from_millis(1500);
/// A level finds its move at once, and shows it after about as long as a person would.
const LEVEL_PAUSE_MS: std::ops::Range<u64> = 600..2000;
/// Moves of the opening come in a third of that.
const OPENING_PLIES: usize = 8;

/// The longest that a search which has reported this is worth, besides its budget.
pub fn limit_after(report: &SearchReport) -> Duration {
    if report.depth >= WON_DEPTH && report.score.expectation() >= WON_EXPECTATION {
        WON_MOVE
    } else {
        Duration::MAX
    }
}

/// How long a move at a level is to take. It is at most half of what a search would aim for.
pub fn pace_of_level(game: &Game, budget: Budget, rng: &mut fastrand::Rng) -> Duration {
    let mut pause = Duration::from_millis(rng.u64(LEVEL_PAUSE_MS));
    if game.ply() < OPENING_PLIES || game.position().is_check() {
        pause /= 3;
    }
    pause.min(budget.soft.unwrap_or_default().min(budget.hard) / 2)
}

/// The time for our move in the scoresheet's position, from `now`.
pub fn budget(sheet: &Scoresheet, lag: &Lag, engine: &settings::Engine, now: Moment) -> Budget {
    let mut budget = Budget {
        soft: Some(UNTIMED_MOVE / 2),
        hard: UNTIMED_MOVE,
    };
    if let Some(clock) = sheet.our_clock(now) {
        // The typical lag is set aside for every move to come, and any spike for this one.
        let spike = lag.recent().saturating_sub(lag.typical());
        let reserve = engine.reserve.min(clock / 2);
        let clock = Clock {
            remaining: clock.saturating_sub(reserve + spike),
            increment: sheet.clocks.increment,
            moves_to_go: None,
            overhead: lag.typical() + engine.move_overhead,
            moves_played: sheet.game.ply() as u32 / 2,
        };
        let by_clock = Budget::for_game_of_at_most(LONGEST_GAME, clock);
        budget = if sheet.has_real_time_clock() {
            by_clock
        } else {
            budget.capped(by_clock.hard)
        };
    }
    if sheet.game.ply() < 2 {
        budget = budget.capped(FIRST_MOVE);
    }
    if let Some(deadline) = sheet.first_move_deadline {
        budget = budget.capped((deadline - lag.recent() - now) / 4);
    }
    budget.capped(engine.max_move_time)
}

/// How long a correspondence search may be kept waiting by live games.
pub fn longest_wait_for_cores(sheet: &Scoresheet, now: Moment) -> Duration {
    let clock = sheet.our_clock(now).unwrap_or(Duration::MAX);
    LONGEST_WAIT_FOR_CORES.min(clock / 4)
}
