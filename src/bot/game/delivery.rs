//! Gets one chosen move to the server. It is sent again only while the same move is still owed,
//! and a slow request is left to finish: whichever lands second is refused.

use std::time::Duration;

use shakmaty::Move;

use super::pressure::ClockPressure;
use crate::bot::context::Context;
use crate::bot::message::{Action, Serial};
use crate::lichess::limits::back_off;
use crate::lichess::{Call, Failure, Id, Reply};
use crate::problem::Problem;
use crate::time::Moment;

const SECOND: Duration = Duration::from_secs(1);

enum State {
    /// To be sent then. After a broken connection, on a new one.
    Due { at: Moment, new_connection: bool },
    /// The latest attempt has had no answer.
    Sent,
    /// The server has answered. That does not prove that the move was played: only its echo on
    /// the stream does, and only the stream can say that it is still owed.
    Answered { at: Moment },
}

pub struct Delivery {
    pub mv: Move,
    game: Id,
    offer_draw: bool,
    state: State,
    first_sent: Option<Moment>,
    last_sent: Moment,
    attempts: u32,
    reported_failing: bool,
    /// The attempts that may still answer, oldest first.
    pending: Vec<Serial>,
}

impl Delivery {
    pub fn new(game: &Id, mv: Move, offer_draw: bool, send_at: Moment) -> Self {
        Self {
            mv,
            game: game.clone(),
            offer_draw,
            state: State::Due {
                at: send_at,
                new_connection: false,
            },
            first_sent: None,
            last_sent: Moment::EARLIEST,
            attempts: 0,
            reported_failing: false,
            pending: Vec::new(),
        }
    }

    pub fn first_sent(&self) -> Option<Moment> {
        self.first_sent
    }

    /// When the stream is to be suspected of hiding the move's echo.
    pub fn echo_overdue_at(&self, pressure: ClockPressure) -> Moment {
        match self.state {
            State::Answered { at } => at + pressure.move_patience(),
            _ => Moment::NEVER,
        }
    }

    pub fn poll(&mut self, pressure: ClockPressure, cx: &mut Context) {
        let (mut due, new_connection) = match self.state {
            State::Due { at, new_connection } => (at, new_connection),
            State::Sent => (self.last_sent + self.patience(pressure), true),
            State::Answered { .. } => return,
        };
        if self.attempts > 0 {
            due = due.max(cx.outbox.move_retry_ready_at());
        }
        if !cx.timers.due_or_schedule(due) {
            return;
        }
        if new_connection {
            cx.outbox.push(Action::DropIdleConnections);
        }
        let now = cx.now();
        let call = Call::Move {
            game: self.game.clone(),
            uci: crate::rules::uci(self.mv),
            offer_draw: self.offer_draw,
        };
        self.pending.push(cx.outbox.send(call, now));
        self.first_sent.get_or_insert(now);
        self.last_sent = now;
        self.attempts += 1;
        self.state = State::Sent;
        cx.timers.schedule(now + self.patience(pressure));
    }

    /// It doubles with each unanswered attempt beyond two, up to a quarter of the clock.
    fn patience(&self, pressure: ClockPressure) -> Duration {
        let first = pressure.move_patience();
        let doubled = first * (1 << self.pending.len().saturating_sub(2).min(10));
        doubled.min(pressure.share(4, SECOND, SECOND * 60).max(first))
    }

    pub fn on_reply(
        &mut self,
        serial: Serial,
        reply: &Reply,
        pressure: ClockPressure,
        cx: &mut Context,
    ) {
        let Some(index) = self.pending.iter().position(|pending| *pending == serial) else {
            return;
        };
        self.pending.remove(index);
        let is_latest = index == self.pending.len();
        let now = cx.now();
        match reply {
            _ if matches!(self.state, State::Answered { .. }) => {}
            Err(failure) if !failure.is_bad_request() => {
                if !self.reported_failing {
                    self.reported_failing = true;
                    cx.notify(
                        Problem::Move
                            .notice(format!(
                                "a move failed: {failure}; trying again while it is owed"
                            ))
                            .in_game(&self.game),
                    );
                }
                if is_latest {
                    self.retry_after(failure, pressure, cx);
                }
            }
            _ => self.state = State::Answered { at: now },
        }
    }

    fn retry_after(&mut self, failure: &Failure, pressure: ClockPressure, cx: &mut Context) {
        let mut wait = self.back_off(pressure, &mut cx.rng);
        if let Failure::RateLimited { retry_after } = failure {
            wait = wait.max(pressure.wait_after_429(*retry_after));
        }
        self.state = State::Due {
            at: cx.now() + wait,
            new_connection: matches!(failure, Failure::Indeterminate(_)),
        };
    }

    /// A stream requested at `requested_at` shows the move still unplayed.
    pub fn on_still_owed(
        &mut self,
        requested_at: Moment,
        pressure: ClockPressure,
        cx: &mut Context,
    ) {
        if let State::Answered { at } = self.state
            && requested_at >= at
        {
            self.state = State::Due {
                at: self.last_sent + self.back_off(pressure, &mut cx.rng),
                new_connection: false,
            };
        }
    }

    fn back_off(&self, pressure: ClockPressure, rng: &mut fastrand::Rng) -> Duration {
        let longest = pressure.share(20, SECOND * 3 / 4, SECOND * 30);
        back_off(SECOND / 10, longest, self.attempts, rng)
    }

    /// The move is no longer owed. A spare attempt that landed late could be legal in a later
    /// position, so those are stopped if they have not left yet.
    pub fn finish(&mut self, cx: &mut Context) {
        if std::mem::take(&mut self.reported_failing) {
            let game = &self.game;
            cx.notify(
                Problem::Move
                    .over("the move is no longer owed")
                    .in_game(game),
            );
        }
        if self.attempts > 1 {
            for serial in self.pending.drain(..) {
                cx.outbox.close(serial);
            }
        }
    }
}
