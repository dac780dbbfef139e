//! One game, from hearing of it to writing down how it ended. Only the server ends a game.

mod chat;
mod conduct;
mod feed;
mod lag;
mod play;
mod sheet;
mod turn;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use shakmaty::Color;

use super::context::Context;
use super::message::{Action, Serial, Thought};
use super::slots::Opponent;
use crate::lichess::wire::{self, GameEvent, GameFull, GameState, GameSummary};
use crate::lichess::{Call, Ending, GameAction, Id, Reply, StreamEvent, VARIANT};
use crate::status::{LiveGame, Measurement, PositionView};
use crate::store::{Change, GameRecord, Outcome};
use crate::time::Moment;
use chat::Chat;
use conduct::Conduct;
use feed::{Feed, Stakes};
use play::Play;
use sheet::Sheet;

/// After hearing elsewhere that a game is over, how long to wait for its last state before
/// asking for it, and how long before doing without.
const LAST_STATE_ASKED: Duration = Duration::from_millis(500);
const LAST_STATE_MISSED: Duration = Duration::from_secs(5);
/// The clock assumed until the real one is known.
const UNKNOWN_CLOCK: Duration = Duration::from_secs(20);

enum Stage {
    Running,
    /// Over, by word of something other than its own stream.
    Ending {
        summary: GameSummary,
        since: Moment,
        asked: bool,
    },
    Done,
    /// Not three-check, so not ours to play.
    Foreign,
}

pub struct Seat {
    pub id: Id,
    pub opponent: Opponent,
    /// Our colour as the event stream gave it, in case the game stream does not.
    color: Option<Color>,
    feed: Feed,
    chat: Chat,
    /// None until the stream has delivered the game.
    play: Option<Play>,
    /// The record from before a restart or a panic.
    earlier: Option<GameRecord>,
    panicked: bool,
    stage: Stage,
    /// Lists of running games in a row that left this one out.
    absences: u32,
}

impl Seat {
    pub fn new(id: Id, color: Option<Color>, opponent: Option<Opponent>) -> Self {
        let (opponent, feed, chat) = (
            opponent.unwrap_or_default(),
            Feed::default(),
            Chat::default(),
        );
        Self {
            id,
            opponent,
            color,
            feed,
            chat,
            play: None,
            earlier: None,
            panicked: false,
            stage: Stage::Running,
            absences: 0,
        }
    }

    pub fn resume(id: Id, record: GameRecord) -> Self {
        let color = record.info.color();
        Self {
            earlier: Some(record),
            ..Self::new(id, Some(color), None)
        }
    }

    pub fn owns(&self, serial: Serial) -> bool {
        self.feed.owns(serial)
    }

    /// Whether it takes up a slot.
    pub fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::Foreign)
    }

    pub fn is_foreign(&self) -> bool {
        matches!(self.stage, Stage::Foreign)
    }

    pub fn is_in_arena(&self) -> bool {
        self.is_running() && self.play.as_ref().is_some_and(|play| play.conduct.in_arena)
    }

    pub fn count_towards_limits(&self, cx: &mut Context) {
        let now = cx.now;
        if let Some(user) = self
            .opponent
            .id
            .as_ref()
            .filter(|_| self.opponent.bot || cx.settings.challenge.humans.games_per_day > 0)
        {
            cx.remember()
                .note_game(&self.id, user, self.opponent.bot, now);
        }
    }

    pub fn on_stream(&mut self, serial: Serial, event: &StreamEvent, cx: &mut Context) {
        self.guarded(cx, |seat, cx| match event {
            StreamEvent::Opened => {}
            StreamEvent::Line(Ok(line)) => seat.on_line(serial, line, cx),
            StreamEvent::Line(Err(error)) => {
                tracing::warn!(game = %seat.id, "skipping part of the game stream: {error}");
                seat.feed.doubt();
            }
            StreamEvent::Closed(failure) => {
                cx.note_outcome(&Call::GameStream(seat.id.clone()), failure.as_ref());
                seat.feed
                    .closed(serial, failure.as_ref(), seat.stakes(cx), cx.now);
            }
        });
    }

    pub fn on_thought(&mut self, serial: Serial, thought: &Thought) {
        self.play
            .iter_mut()
            .for_each(|play| play.on_thought(serial, thought));
    }

    pub fn on_search_ended(&mut self, serial: Serial) {
        self.play
            .iter_mut()
            .for_each(|play| play.on_search_ended(serial));
    }

    pub fn on_move_reply(&mut self, uci: &str, reply: &Reply, cx: &mut Context) {
        self.guarded(cx, |seat, cx| {
            seat.play
                .iter_mut()
                .for_each(|play| play.on_move_reply(uci, reply, cx))
        });
    }

    /// The event stream says that the game is over.
    pub fn on_finish(&mut self, summary: GameSummary, cx: &mut Context) {
        if self.is_running() {
            self.play.iter_mut().for_each(|play| play.stop_search(cx));
            self.stage = Stage::Ending {
                summary,
                since: cx.now,
                asked: false,
            };
        }
    }

    /// A working stream is believed over the list of running games.
    pub fn on_count(&mut self, listed: bool, cx: &mut Context) {
        self.absences = if listed || self.feed.is_live() {
            0
        } else {
            self.absences + 1
        };
        if self.absences >= 3 {
            self.on_finish(GameSummary::default(), cx);
        }
    }

    pub fn poll(&mut self, cx: &mut Context) {
        self.guarded(cx, |seat, cx| {
            match &mut seat.stage {
                Stage::Done | Stage::Foreign => return,
                _ if seat.feed.is_refused() => {
                    tracing::warn!(game = %seat.id, "the server refuses this game's stream; leaving the game");
                    return seat.conclude(None, cx);
                }
                Stage::Running => seat.play.iter_mut().for_each(|play| play.poll(&mut seat.feed, cx)),
                Stage::Ending { since, .. } if cx.reached(*since + LAST_STATE_MISSED) => return seat.conclude(None, cx),
                Stage::Ending { since, asked, .. } => {
                    if cx.reached(*since + LAST_STATE_ASKED) && !std::mem::replace(asked, true) {
                        seat.feed.doubt();
                    }
                }
            }
            seat.feed.poll(&seat.id, seat.stakes(cx), cx);
        });
    }

    /// After a panic the game is rebuilt from the server, and its next move is made without a search.
    fn guarded(&mut self, cx: &mut Context, work: impl FnOnce(&mut Self, &mut Context)) {
        if catch_unwind(AssertUnwindSafe(|| work(self, cx))).is_err() {
            tracing::error!(game = %self.id, "a bug struck this game; rebuilding it from the server");
            self.earlier = self
                .play
                .take()
                .map(|play| play.sheet.record)
                .or(self.earlier.take());
            self.panicked = true;
            self.feed.doubt();
            cx.act(Action::StopThinking(self.id.clone()));
            cx.reached(cx.now + Duration::from_millis(10));
        }
    }

    fn stakes(&self, cx: &Context) -> Stakes {
        self.play.as_ref().map_or(
            Stakes {
                clock: Some(UNKNOWN_CLOCK),
                lag: cx.usual_lag,
                waiting: true,
            },
            |play| play.stakes(cx.now),
        )
    }

    fn on_line(&mut self, serial: Serial, line: &str, cx: &mut Context) {
        #[cfg(test)]
        assert!(!line.contains("simulated bug"));
        self.feed.heard(serial, cx.now);
        let understood = match (wire::parse(line), &mut self.play) {
            (Some(GameEvent::GameFull(full)), _) => self.on_full(serial, &full, cx),
            (Some(GameEvent::GameState(state)), _) => self.on_state(serial, &state, false, cx),
            (Some(GameEvent::ChatLine(line)), Some(play)) => {
                self.chat.on_line(
                    &self.id,
                    &line,
                    play.thought.as_ref(),
                    &mut play.conduct,
                    cx,
                );
                Some(())
            }
            (Some(GameEvent::OpponentGone(news)), Some(play)) => {
                play.conduct.on_opponent_gone(&news, cx);
                Some(())
            }
            (Some(_), _) => Some(()),
            (None, _) => line.is_empty().then_some(()),
        };
        // It could have been the opponent's move.
        if understood.is_none() {
            tracing::debug!(game = %self.id, "cannot make sense of a line of the game stream");
            self.feed.doubt();
        }
    }

    fn on_full(&mut self, serial: Serial, full: &GameFull, cx: &mut Context) -> Option<()> {
        if ![VARIANT, ""].contains(&full.variant.key.as_str()) {
            self.leave_foreign(full, cx);
            return Some(());
        }
        if self.play.is_none() {
            self.sit_down(full, cx)?;
        }
        self.on_state(serial, &full.state, true, cx)
    }

    fn sit_down(&mut self, full: &GameFull, cx: &mut Context) -> Option<()> {
        let player = |color: Color| color.fold_wb(&full.white, &full.black);
        let us = Color::ALL
            .into_iter()
            .find(|&color| cx.account.id.is_user(player(color).id.as_ref()))
            .or(self.color)?;
        let sheet = Sheet::new(&self.id, us, full, self.earlier.as_ref(), cx)?;
        let (info, theirs) = (&sheet.record.info, player(!us));
        let is_new = self.earlier.is_none() && sheet.read(&full.state)?.ply() < 2;
        if full.state.ending().is_none() {
            let verb = if is_new { "started" } else { "resumed" };
            tracing::info!(game = %self.id, opponent = info.opponent, color = %us, clock = %info.clock(), "game {verb}");
            if is_new {
                chat::announce(
                    &self.id,
                    &cx.settings.clone().chat.greeting,
                    &info.opponent,
                    cx,
                );
            }
        }
        self.opponent = Opponent {
            id: theirs.id.clone(),
            bot: theirs.is_bot(),
        };
        self.count_towards_limits(cx);
        let mut conduct = Conduct::default();
        (conduct.in_arena, conduct.against_ai) =
            (full.tournament_id.is_some(), theirs.ai_level.is_some());
        self.play
            .insert(Play::new(self.id.clone(), sheet, conduct, cx))
            .without_search = self.panicked;
        Some(())
    }

    fn on_state(
        &mut self,
        serial: Serial,
        state: &GameState,
        whole: bool,
        cx: &mut Context,
    ) -> Option<()> {
        let running = self.is_running();
        let play = self.play.as_mut()?;
        let game = play.sheet.read(state);
        if state.ending().is_some() {
            game.map(|game| play.take_on(state, game, cx));
            self.conclude(Some(state), cx);
            return Some(());
        }
        let game = game?;
        self.feed.delivered(serial, cx);
        // A shorter list is a takeback, or an old message out of its turn. The whole game will tell.
        if !whole && game.ply() < play.sheet.game.ply() {
            self.feed.doubt();
        }
        if running {
            play.on_state(state, game, whole.then(|| self.feed.opened_at()), cx);
        }
        Some(())
    }

    fn leave_foreign(&mut self, full: &GameFull, cx: &mut Context) {
        if full.state.ending().is_none() {
            tracing::warn!(game = %self.id, "this account has a game that is not three-check; aborting it if that is still allowed");
            cx.post(
                Call::Game(self.id.clone(), GameAction::Abort),
                LAST_STATE_MISSED * 4,
            );
        }
        self.feed.close(cx);
        cx.act(Action::Dismiss(self.id.clone()));
        self.stage = Stage::Foreign;
    }

    /// Ends the game, with its last state if the stream gave one.
    fn conclude(&mut self, last: Option<&GameState>, cx: &mut Context) {
        let summary = match std::mem::replace(&mut self.stage, Stage::Done) {
            Stage::Ending { summary, .. } => summary,
            _ => GameSummary::default(),
        };
        self.feed.close(cx);
        cx.act(Action::Dismiss(self.id.clone()));
        cx.withdraw(|call| matches!(call, Call::Game(game, _) if *game == self.id));
        let was_played = self
            .play
            .as_ref()
            .is_some_and(|play| play.thought.is_some());
        let Some(mut record) = self
            .play
            .take()
            .map(|play| play.sheet.record)
            .or(self.earlier.take())
        else {
            return;
        };
        let (status, winner) = last.map_or((&summary.status.name, &summary.winner), |state| {
            (&state.status, &state.winner)
        });
        let ending = Ending::from_status(status);
        sheet::conclude(&mut record.info, ending.clone(), winner);
        record.info.rating_change = summary.rating_diff;
        record
            .stats
            .retain(|stats| stats.ply < record.info.plies as usize);

        let info = &record.info;
        tracing::info!(
            game = %self.id, opponent = info.opponent, color = %info.color(), clock = %info.clock(), result = %info.result(),
            outcome = %info.outcome.word(), %ending, moves = info.plies.div_ceil(2), url = %info.url, "game over"
        );
        if was_played && info.outcome != Outcome::Void {
            chat::announce(
                &self.id,
                &cx.settings.clone().chat.goodbye,
                &info.opponent,
                cx,
            );
        }
        cx.measure(Measurement::GameOver {
            outcome: info.outcome,
            ending,
        });
        cx.lessons.learn(&record);
        cx.act(Action::Save(Change::Game(Box::new(record))));
    }

    pub fn view(&self, now: Moment) -> Option<LiveGame> {
        let Play {
            sheet,
            thought,
            lag,
            ..
        } = self.play.as_ref()?;
        let mut position = PositionView::of(&sheet.game, |color| sheet.clock(color, now));
        position.set_eval(
            thought
                .as_ref()
                .map(|thought| thought.score.for_white(sheet.us)),
        );
        Some(LiveGame {
            info: sheet.record.info.clone(),
            clock: sheet.record.info.clock(),
            position,
            white_ticking: sheet.ticking().map(Color::is_white),
            depth: thought.as_ref().map(|thought| thought.depth),
            lag_ms: lag.0.as_millis() as u64,
        })
    }
}
