//! Follows the server's move list and makes our moves.

use std::time::Duration;

use shakmaty::Move;

use super::lag::{AI_DELAY, Lag};
use super::offers::OffersAndClaims;
use super::scoresheet::Scoresheet;
use super::stream::{ClockPressure, GameStream};
use super::turn::{Delivery, Search, book_move, fallback_move, obvious_move};
use crate::bot::context::Context;
use crate::bot::message::{Action, SearchReport, Serial};
use crate::engine::score::win_in;
use crate::engine::time::{Budget, Clock};
use crate::lichess::wire::GameState;
use crate::lichess::{Id, Reply};
use crate::rules::Game;
use crate::status::Measurement;
use crate::store::MoveStats;
use crate::time::Moment;

/// How late a search may be before its best move so far is played.
const GRACE: Duration = Duration::from_millis(40);
/// First moves are free, but opponents abort a game that does not start.
const FIRST_MOVE: Duration = Duration::from_secs(3);
/// Before the clocks start, what is at stake is an abort, or in an arena a loss.
const FIRST_MOVE_ALLOWANCE: Duration = Duration::from_secs(30);
/// The time for a move when there is no real-time clock.
const UNTIMED_MOVE: Duration = Duration::from_secs(15);

/// The position is ours to move in.
struct Turn {
    began: Moment,
    /// Our clock then, if it was running.
    clock: Option<Duration>,
    /// When to play the search's best move so far, and when to move even if it has none.
    deadline: Moment,
    last_resort: Moment,
    delivery: Option<Delivery>,
}

pub struct Play {
    id: Id,
    pub scoresheet: Scoresheet,
    pub offers: OffersAndClaims,
    pub lag: Lag,
    /// What the search thought of our last searched move.
    pub report: Option<SearchReport>,
    /// Move without the engine, until one move has been made so.
    pub without_search: bool,
    search: Option<Search>,
    turn: Option<Turn>,
    /// No state has been taken on yet.
    fresh: bool,
}

impl Play {
    pub fn new(id: Id, scoresheet: Scoresheet, offers: OffersAndClaims, cx: &Context) -> Self {
        let lag = Lag(cx.outbox.usual_lag
            + if offers.against_ai {
                AI_DELAY
            } else {
                Duration::ZERO
            });
        Self {
            id,
            scoresheet,
            offers,
            lag,
            report: None,
            without_search: false,
            search: None,
            turn: None,
            fresh: true,
        }
    }

    pub fn pressure(&self, now: Moment) -> ClockPressure {
        let thinking = self
            .turn
            .as_ref()
            .is_some_and(|turn| turn.delivery.is_none());
        let mut clock = self.scoresheet.clock(self.scoresheet.us, now);
        if self.scoresheet.ticking().is_none() {
            clock = Some(clock.map_or(FIRST_MOVE_ALLOWANCE, |clock| {
                clock.min(FIRST_MOVE_ALLOWANCE)
            }));
        }
        ClockPressure {
            clock,
            lag: self.lag.0,
            waiting: !thinking,
        }
    }

    /// Takes on the state of a running game. `asked_at` is when its stream was asked for, if it came as a whole game.
    pub fn on_state(
        &mut self,
        state: &GameState,
        game: Game,
        asked_at: Option<Moment>,
        cx: &mut Context,
    ) {
        if self.apply_state(state, game, cx) | std::mem::take(&mut self.fresh) {
            let Scoresheet {
                us,
                ref game,
                ref record,
                ..
            } = self.scoresheet;
            self.offers
                .on_new_position(&self.id, game, us, record.info.opponent_is_bot, cx);
            if game.turn() == us {
                self.begin_turn(state, cx);
            } else {
                self.ponder(cx);
                self.scoresheet.save(cx);
            }
        } else if let Some(asked_at) = asked_at {
            let pressure = self.pressure(cx.now());
            self.delivery()
                .into_iter()
                .for_each(|delivery| delivery.still_owed(asked_at, pressure, cx));
        }
        self.offers.on_offers(
            &self.id,
            state,
            self.scoresheet.us,
            &self.scoresheet.record.stats,
            cx,
        );
    }

    /// Writes a state on the scoresheet, and returns whether the position has changed.
    pub fn apply_state(&mut self, state: &GameState, game: Game, cx: &mut Context) -> bool {
        let (ply, changed) = (
            self.scoresheet.game.ply(),
            game.moves() != self.scoresheet.game.moves(),
        );
        self.scoresheet.update(state, game, cx.now());
        if changed
            && let Some(turn) = self.turn.take()
            && let Some(&played) = self.scoresheet.game.moves().get(ply)
        {
            self.on_our_move_seen(&turn, ply, played, cx);
        }
        changed
    }

    fn on_our_move_seen(&mut self, turn: &Turn, ply: usize, played: Move, cx: &mut Context) {
        if turn
            .delivery
            .as_ref()
            .is_none_or(|delivery| delivery.mv != played)
        {
            tracing::warn!(game = %self.id, "our side made a move that this process did not send: is another instance using the same token?");
        }
        let Some(delivery) = &turn.delivery else {
            return;
        };
        let thought_for = delivery.first_sent - turn.began;
        let sample = match turn
            .clock
            .zip(self.scoresheet.clock(self.scoresheet.us, cx.now()))
        {
            // Time added to our clock makes this negative, and says nothing about lag.
            Some((before, after)) => {
                (before + self.scoresheet.increment + Duration::from_millis(5))
                    .checked_sub(after + thought_for)
                    .map(|lag| lag.saturating_sub(Duration::from_millis(5)))
            }
            None => Some(cx.now() - delivery.first_sent),
        };
        let Some(sample) = sample else { return };
        self.lag.observe(sample);
        if !self.offers.against_ai {
            cx.outbox.usual_lag = self.lag.0;
        }
        cx.outbox.measure(Measurement::Lag(sample));
        if let Some(stats) = self
            .scoresheet
            .record
            .stats
            .last_mut()
            .filter(|stats| stats.ply == ply)
        {
            stats.lag_ms = Some(sample.as_millis() as u64);
        }
    }

    fn budget(&self, cx: &Context) -> Budget {
        let (scoresheet, engine) = (&self.scoresheet, &cx.settings.engine);
        let budget = match scoresheet.clock(scoresheet.us, cx.now()) {
            Some(clock) => Budget::for_clock(Clock {
                remaining: clock - engine.reserve.min(clock / 2),
                increment: scoresheet.increment,
                moves_to_go: None,
                overhead: self.lag.0 + engine.move_overhead,
                moves_played: scoresheet.game.ply() as u32 / 2,
            }),
            None => Budget {
                soft: Some(UNTIMED_MOVE / 2),
                hard: UNTIMED_MOVE,
            },
        };
        let untimed = scoresheet.record.info.initial_seconds.is_none();
        budget.capped(engine.max_move_time).capped(if untimed {
            UNTIMED_MOVE
        } else {
            Duration::MAX
        })
    }

    fn begin_turn(&mut self, state: &GameState, cx: &mut Context) {
        let (game, mut budget) = (&self.scoresheet.game, self.budget(cx));
        if game.ply() < 2 {
            budget = budget.capped(FIRST_MOVE);
        }
        if let Some(expiration) = &state.expiration {
            let left = Duration::from_millis(
                expiration
                    .millis_to_move
                    .saturating_sub(expiration.idle_millis),
            );
            budget = budget.capped(left.saturating_sub(self.lag.0) / 4);
        }
        let timed = self.scoresheet.ticking().is_some()
            && self.scoresheet.record.info.initial_seconds.is_some();
        let clock = self
            .scoresheet
            .clock(self.scoresheet.us, cx.now())
            .filter(|_| timed);
        let deadline = cx.now() + budget.hard + GRACE;
        // A fallback move is likely to lose the game, so it is worth some clock to avoid one.
        let last_resort = deadline
            + self
                .pressure(cx.now())
                .share(30, Duration::ZERO, Duration::from_secs(2));
        self.turn = Some(Turn {
            began: cx.now(),
            clock,
            deadline,
            last_resort,
            delivery: None,
        });

        let instant = obvious_move(game).or_else(|| {
            std::mem::take(&mut self.without_search)
                .then(|| fallback_move(game))
                .flatten()
        });
        if let Some(mv) = instant {
            self.send(mv, None, cx);
        } else if let Some((mv, report)) = book_move(game, cx) {
            self.send(mv, Some(report), cx);
        } else if self
            .search
            .as_ref()
            .is_some_and(|search| search.moves == game.moves() && !search.ended)
        {
            cx.outbox.push(Action::PonderHit(self.id.clone()));
        } else {
            self.search = Some(Search::start(&self.id, game.clone(), budget, false, cx));
        }
    }

    /// Searches the position after the reply that our last search expected.
    fn ponder(&mut self, cx: &mut Context) {
        let game = &self.scoresheet.game;
        let expected = self.report.as_ref().filter(|report| {
            cx.settings.engine.ponder
                && game.ply() >= 2
                && game
                    .moves()
                    .last()
                    .is_some_and(|&mv| crate::rules::uci(mv) == report.best)
        });
        match expected
            .and_then(|report| game.clone().continued(report.reply.as_deref()?).ok())
            .filter(|next| next.outcome().is_none())
        {
            Some(next) => {
                self.search = Some(Search::start(&self.id, next, self.budget(cx), true, cx))
            }
            None => self.stop_search(cx),
        }
    }

    pub fn on_search_report(&mut self, serial: Serial, report: &SearchReport) {
        if let Some(search) = self
            .search
            .as_mut()
            .filter(|search| search.serial == serial)
        {
            search.report = Some(report.clone());
        }
    }

    pub fn on_search_ended(&mut self, serial: Serial) {
        if let Some(search) = self
            .search
            .as_mut()
            .filter(|search| search.serial == serial)
        {
            search.ended = true;
        }
    }

    pub fn on_move_reply(&mut self, uci: &str, reply: &Reply, cx: &mut Context) {
        let pressure = self.pressure(cx.now());
        self.delivery()
            .into_iter()
            .for_each(|delivery| delivery.replied(uci, reply, pressure, cx));
    }

    pub fn poll(&mut self, stream: &mut GameStream, cx: &mut Context) {
        if let (
            Some(Turn {
                delivery: None,
                deadline,
                last_resort,
                ..
            }),
            Some(search),
        ) = (&self.turn, &self.search)
            && (search.ended
                || cx.timers.due_or_schedule(if search.report.is_some() {
                    *deadline
                } else {
                    *last_resort
                }))
        {
            match search.best(&self.scoresheet.game) {
                Some((mv, report)) => self.send(mv, Some(report), cx),
                None => fallback_move(&self.scoresheet.game).into_iter().for_each(|mv| {
                    tracing::warn!(game = %self.id, "the search gave no move in time; playing a fallback move");
                    self.send(mv, None, cx);
                }),
            }
        }
        let pressure = self.pressure(cx.now());
        self.delivery()
            .into_iter()
            .for_each(|delivery| delivery.poll(stream, pressure, cx));
        self.offers
            .poll(&self.id, &self.scoresheet.game, self.scoresheet.us, cx);
    }

    fn send(&mut self, mv: Move, report: Option<SearchReport>, cx: &mut Context) {
        self.stop_search(cx);
        let Some(turn) = &mut self.turn else { return };
        let (game, stats, time) = (
            &self.scoresheet.game,
            &mut self.scoresheet.record.stats,
            cx.now() - turn.began,
        );
        let (depth, nodes) = report
            .as_ref()
            .map_or((0, 0), |report| (report.depth, report.nodes));
        let score = report
            .as_ref()
            .map(|report| report.score.0)
            .or_else(|| (game.winning_move() == Some(mv)).then_some(win_in(1)));
        stats.retain(|stats| stats.ply < game.ply());
        stats.push(MoveStats {
            ply: game.ply(),
            score,
            depth,
            nodes,
            think_ms: time.as_millis() as u64,
            lag_ms: None,
        });
        let offer_draw = self.offers.on_our_move(&self.id, game, stats, cx);
        turn.delivery = Some(Delivery::new(&self.id, mv, offer_draw, cx.now()));
        cx.outbox.measure(Measurement::Move {
            time,
            nodes_per_second: report
                .as_ref()
                .map(|report| report.nodes_per_second)
                .filter(|&speed| speed > 0),
        });
        self.report = report.or(self.report.take());
    }

    pub fn stop_search(&mut self, cx: &mut Context) {
        if self.search.take().is_some() {
            cx.outbox.push(Action::StopSearch(self.id.clone()));
        }
    }

    fn delivery(&mut self) -> Option<&mut Delivery> {
        self.turn.as_mut()?.delivery.as_mut()
    }
}
