//! Gets one chosen move to the server. It is sent again and again until the stream shows a new
//! position: a 200 does not prove that it was played, and a second copy is refused. A slow attempt
//! is left to finish beside the next, as a hedged request.

use shakmaty::Move;

use super::listed::poll_interval;
use super::monitor::StreamMonitor;
use super::timeouts::{Timeouts, Wait};
use crate::bot::context::Context;
use crate::bot::context::message::{Action, Serial};
use crate::bot::context::outbox::Answer;
use crate::lichess::{Call, Failure, Id};
use crate::util::problem::Problem;
use crate::util::time::Moment;

const MAX_UNANSWERED: usize = 4;

pub struct Delivery {
    pub mv: Move,
    game: Id,
    offer_draw: bool,
    send_at: Moment,
    /// When each attempt was sent.
    attempts: Vec<Moment>,
    /// Oldest first.
    unanswered: Vec<Serial>,
    /// When the latest attempt that got a 200 was sent.
    accepted: Option<Moment>,
    has_failed: bool,
}

impl Delivery {
    pub fn new(game: &Id, mv: Move, offer_draw: bool, send_at: Moment) -> Self {
        Self {
            mv,
            game: game.clone(),
            offer_draw,
            send_at,
            attempts: Vec::new(),
            unanswered: Vec::new(),
            accepted: None,
            has_failed: false,
        }
    }

    pub fn first_sent(&self) -> Option<Moment> {
        self.attempts.first().copied()
    }

    /// When the attempt that was played was sent. If no reply has told, it is taken to be the last.
    pub fn played_attempt_sent(&self) -> Option<Moment> {
        self.accepted.or(self.attempts.last().copied())
    }

    pub fn poll(&mut self, timeouts: Timeouts, cx: &mut Context) {
        if !cx.timers.due_or_schedule(self.send_at) {
            return;
        }
        if !self.unanswered.is_empty() {
            cx.outbox.push(Action::DropIdleConnections);
        }
        // The oldest is the likeliest to be merely slow, so it is kept.
        if self.unanswered.len() == MAX_UNANSWERED {
            cx.outbox.close(self.unanswered.remove(1));
        }
        let now = cx.now();
        let call = Call::Move {
            game: self.game.clone(),
            uci: crate::rules::uci(self.mv),
            offer_draw: self.offer_draw,
        };
        self.unanswered.push(cx.outbox.send(call, now));
        self.send_at = now + timeouts.wait(Wait::RoundTrip, self.attempts.len() as u32);
        self.attempts.push(now);
        cx.timers.schedule(self.send_at);
    }

    pub fn on_answer(
        &mut self,
        answer: &Answer,
        monitor: &mut StreamMonitor,
        timeouts: Timeouts,
        cx: &mut Context,
    ) {
        if !self.unanswered.contains(&answer.serial) {
            return;
        }
        self.unanswered.retain(|serial| *serial != answer.serial);
        let (now, attempts) = (cx.now(), self.attempts.len() as u32);
        match &answer.reply {
            Err(failure) if !failure.is_bad_request() => {
                if self.attempts.last() == Some(&answer.sent_at) {
                    self.send_at = now + timeouts.wait(Wait::after(failure), attempts - 1);
                }
                if matches!(failure, Failure::Indeterminate(_)) {
                    cx.outbox.push(Action::DropIdleConnections);
                }
                if !std::mem::replace(&mut self.has_failed, true) {
                    let text = format!("a move failed: {failure}; trying again while it is owed");
                    cx.notify(Problem::Move.notice(text).in_game(&self.game));
                }
            }
            // The server has the move. If the stream does not show it soon, the stream is at fault.
            reply => {
                if reply.is_ok() {
                    self.accepted = Some(answer.sent_at);
                }
                monitor.mark_stale(now + timeouts.wait(Wait::RoundTrip, 0));
                self.send_at = now + timeouts.wait(Wait::RoundTrip, attempts);
                // Without a stream, the next list of running games shows that it was played.
                if monitor.list_shows_moves && monitor.is_unreliable(now) {
                    self.send_at = self.send_at + poll_interval(timeouts, cx);
                }
            }
        }
    }

    /// Our turn is over. A spare attempt that landed late could be legal in a later
    /// position, so its connection is reset.
    pub fn finish(&mut self, cx: &mut Context) {
        if std::mem::take(&mut self.has_failed) {
            let notice = Problem::Move.over("the move is no longer owed");
            cx.notify(notice.in_game(&self.game));
        }
        if self.attempts.len() > 1 {
            for serial in self.unanswered.drain(..) {
                cx.outbox.close(serial);
            }
        }
    }
}
