//! Decides how long to think about a move. The formula for a running clock is in `engine/time.rs`.

use std::time::Duration;

use shakmaty::Position;

use super::lag::Lag;
use super::scoresheet::Scoresheet;
use crate::bot::context::message::SearchReport;
use crate::config::settings;
use crate::engine::time::{Clock, TimeLimit};
use crate::rules::Game;
use crate::util::time::Moment;

/// Between engines, 99 games in 100 are over by this move.
pub const MOVES_IN_A_LONG_GAME: u32 = 70;
/// Time is set aside for the lag of as many moves as would use up half the initial clock, but for
/// no fewer than `MOVES_IN_A_LONG_GAME` and no more than this.
const MOST_MOVES_PLANNED: u32 = 150;
/// The most time for a first move, as opponents abort a game that does not start, and for a move
/// that a person is waiting for with no clock running.
pub const PROMPT_MOVE: Duration = Duration::from_secs(3);
/// The time for a move when there is no real-time clock.
const UNTIMED_MOVE: Duration = Duration::from_secs(15);
/// How long a correspondence move waits for free cores before it takes a share of them.
const LONGEST_WAIT_FOR_CORES: Duration = Duration::from_secs(600);

/// A search of this depth is good enough to play from.
pub const TRUSTED_DEPTH: i32 = 8;
/// A position is won once such a search expects this result. A person then waits no longer than
/// `WON_MOVE` for a move.
const WON_EXPECTATION: f32 = 0.9;
pub const WON_MOVE: Duration = Duration::from_millis(1500);
/// A level finds its move at once, and shows it after about as long as a person would.
const LEVEL_PAUSE_MS: std::ops::Range<u64> = 600..2000;
/// Moves of the opening come in a third of that.
const OPENING_PLIES: usize = 8;

pub fn is_won(report: &SearchReport) -> bool {
    report.depth >= TRUSTED_DEPTH && report.score.expectation() >= WON_EXPECTATION
}

/// How long a move at a level is to take. It is at most half of what a search would aim for.
pub fn pace_of_level(game: &Game, time_limit: TimeLimit, rng: &mut fastrand::Rng) -> Duration {
    let mut pause = Duration::from_millis(rng.u64(LEVEL_PAUSE_MS));
    if game.ply() < OPENING_PLIES || game.position().is_check() {
        pause /= 3;
    }
    pause.min(time_limit.aim() / 2)
}

/// The time for our move in the scoresheet's position, from `now`.
pub fn time_limit(
    sheet: &Scoresheet,
    lag: &Lag,
    engine: &settings::Engine,
    now: Moment,
) -> TimeLimit {
    let mut time_limit = TimeLimit {
        soft: Some(UNTIMED_MOVE / 2),
        hard: UNTIMED_MOVE,
    };
    if let Some(clock) = sheet.our_clock(now) {
        let reserve = engine.reserve.min(clock / 2);
        let clock = Clock {
            remaining: clock.saturating_sub(reserve),
            increment: sheet.clocks.increment,
            moves_to_go: None,
            overhead: lag.with_retries + engine.move_overhead,
            moves_played: sheet.game.ply() as u32 / 2,
        };
        let initial = f64::from(sheet.record.info.initial_seconds.unwrap_or_default());
        let paid_for = (initial / 2.0 / clock.overhead.as_secs_f64()) as u32;
        let planned = paid_for.clamp(MOVES_IN_A_LONG_GAME, MOST_MOVES_PLANNED);
        let by_clock = TimeLimit::for_planned_moves(planned, clock);
        time_limit = if sheet.has_real_time_clock() {
            by_clock
        } else {
            time_limit.capped(by_clock.hard)
        };
    }
    if sheet.game.ply() < 2 {
        time_limit = time_limit.capped(PROMPT_MOVE);
    }
    if let Some(deadline) = sheet.first_move_deadline {
        time_limit = time_limit.capped((deadline - lag.typical - now) / 4);
    }
    time_limit.cut_off_at(engine.max_move_time)
}

/// How long a correspondence search may be kept waiting by live games.
pub fn longest_wait_for_cores(sheet: &Scoresheet, now: Moment) -> Duration {
    let clock = sheet.our_clock(now).unwrap_or(Duration::MAX);
    LONGEST_WAIT_FOR_CORES.min(clock / 4)
}
