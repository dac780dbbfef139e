//! One game, from hearing of it to writing down how it ended. Only the server ends a game.

mod chat;
mod lag;
mod offers;
mod opponent;
mod play;
mod scoresheet;
mod stream;
mod turn;

use std::time::Duration;

use shakmaty::Color;

use super::connection::OngoingGames;
use super::context::Context;
use super::message::{Action, SearchReport, Serial};
use crate::lichess::wire::{self, GameEvent, GameFull, GameState, GameSummary};
use crate::lichess::{Call, Ending, GameAction, Id, Reply, StreamEvent, VARIANT};
use crate::status::{LiveGame, Measurement, PositionView};
use crate::store::{Change, GameRecord, Outcome};
use crate::time::Moment;
use chat::Chat;
use offers::OffersAndClaims;
pub use opponent::Opponent;
use play::Play;
use scoresheet::Scoresheet;
use stream::{ClockPressure, GameStream};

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
    OtherVariant,
}

pub struct GameSession {
    pub id: Id,
    pub opponent: Opponent,
    /// Our colour as the event stream gave it, in case the game stream does not.
    color: Option<Color>,
    stream: GameStream,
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

impl GameSession {
    pub fn new(id: Id, color: Option<Color>, opponent: Option<Opponent>) -> Self {
        let (opponent, stream, chat) = (
            opponent.unwrap_or_default(),
            GameStream::default(),
            Chat::default(),
        );
        Self {
            id,
            opponent,
            color,
            stream,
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
        self.stream.owns(serial)
    }

    pub fn holds_slot(&self) -> bool {
        self.is_running()
    }

    fn is_running(&self) -> bool {
        matches!(self.stage, Stage::Running)
    }

    pub fn is_done(&self) -> bool {
        matches!(self.stage, Stage::Done | Stage::OtherVariant)
    }

    pub fn is_other_variant(&self) -> bool {
        matches!(self.stage, Stage::OtherVariant)
    }

    pub fn is_in_arena(&self) -> bool {
        self.is_running() && self.play.as_ref().is_some_and(|play| play.offers.in_arena)
    }

    pub fn count_towards_daily_limits(&self, cx: &mut Context) {
        let now = cx.now();
        if let Some(user) = self
            .opponent
            .id
            .as_ref()
            .filter(|_| self.opponent.bot || cx.settings.challenge.humans.games_per_day > 0)
        {
            cx.state.note_game(&self.id, user, self.opponent.bot, now);
        }
    }

    pub fn on_stream(&mut self, serial: Serial, event: &StreamEvent, cx: &mut Context) {
        match event {
            StreamEvent::Opened => {}
            StreamEvent::Line(Ok(line)) => self.on_line(serial, line, cx),
            StreamEvent::Line(Err(error)) => {
                tracing::warn!(game = %self.id, "skipping part of the game stream: {error}");
                self.stream.request_resync();
            }
            StreamEvent::Closed(failure) => {
                cx.note_outcome(&Call::GameStream(self.id.clone()), failure.as_ref());
                self.stream
                    .closed(serial, failure.as_ref(), self.pressure(cx), cx.now());
            }
        }
    }

    pub fn on_search_report(&mut self, serial: Serial, report: &SearchReport) {
        if let Some(play) = &mut self.play {
            play.on_search_report(serial, report);
        }
    }

    pub fn on_search_ended(&mut self, serial: Serial) {
        if let Some(play) = &mut self.play {
            play.on_search_ended(serial);
        }
    }

    pub fn on_move_reply(&mut self, call: &Call, reply: &Reply, cx: &mut Context) {
        if let (Some(play), Call::Move { game, uci, .. }) = (&mut self.play, call)
            && *game == self.id
        {
            play.on_move_reply(uci, reply, cx);
        }
    }

    /// The event stream says that the game is over.
    pub fn on_game_finish(&mut self, summary: GameSummary, cx: &mut Context) {
        if self.is_running() {
            if let Some(play) = &mut self.play {
                play.stop_search(cx);
            }
            self.stage = Stage::Ending {
                summary,
                since: cx.now(),
                asked: false,
            };
        }
    }

    /// A working stream is believed over the list of running games.
    pub fn on_ongoing_games(&mut self, ongoing: &OngoingGames, cx: &mut Context) {
        if ongoing.find(&self.id).is_some() || self.stream.is_live() {
            self.absences = 0;
        } else {
            self.absences += 1;
        }
        if self.absences >= 3 {
            self.on_game_finish(GameSummary::default(), cx);
        }
    }

    pub fn poll(&mut self, cx: &mut Context) {
        match &mut self.stage {
            Stage::Done | Stage::OtherVariant => return,
            _ if self.stream.is_refused() => {
                tracing::warn!(game = %self.id, "the server refuses this game's stream; leaving the game");
                return self.conclude(None, cx);
            }
            Stage::Running => {
                if let Some(play) = &mut self.play {
                    play.poll(&mut self.stream, cx);
                }
            }
            Stage::Ending { since, asked, .. } => {
                if cx.timers.due_or_schedule(*since + LAST_STATE_MISSED) {
                    return self.conclude(None, cx);
                }
                if cx.timers.due_or_schedule(*since + LAST_STATE_ASKED) && !*asked {
                    *asked = true;
                    self.stream.request_resync();
                }
            }
        }
        self.stream.poll(&self.id, self.pressure(cx), cx);
    }

    /// The game is rebuilt from the server, and its next move is made without a search.
    pub fn recover_from_panic(&mut self, cx: &mut Context) {
        tracing::error!(game = %self.id, "a bug struck this game; rebuilding it from the server");
        if let Some(play) = self.play.take() {
            self.earlier = Some(play.scoresheet.record);
        }
        self.panicked = true;
        self.stream.request_resync();
        cx.outbox.push(Action::StopSearch(self.id.clone()));
        cx.timers.schedule(cx.now() + Duration::from_millis(10));
    }

    fn pressure(&self, cx: &Context) -> ClockPressure {
        self.play.as_ref().map_or(
            ClockPressure {
                clock: Some(UNKNOWN_CLOCK),
                lag: cx.outbox.usual_lag,
                waiting: true,
            },
            |play| play.pressure(cx.now()),
        )
    }

    fn on_line(&mut self, serial: Serial, line: &str, cx: &mut Context) {
        #[cfg(test)]
        assert!(!line.contains("simulated bug"));
        self.stream.heard(serial, cx.now());
        let understood = match (wire::parse(line), &mut self.play) {
            (Some(GameEvent::GameFull(full)), _) => self.on_full(serial, &full, cx),
            (Some(GameEvent::GameState(state)), _) => self.on_state(serial, &state, false, cx),
            (Some(GameEvent::ChatLine(line)), Some(play)) => {
                self.chat
                    .on_line(&self.id, &line, play.report.as_ref(), &mut play.offers, cx);
                Some(())
            }
            (Some(GameEvent::OpponentGone(news)), Some(play)) => {
                play.offers.on_opponent_gone(&news, cx);
                Some(())
            }
            (Some(_), _) => Some(()),
            (None, _) => line.is_empty().then_some(()),
        };
        // It could have been the opponent's move.
        if understood.is_none() {
            tracing::debug!(game = %self.id, "cannot make sense of a line of the game stream");
            self.stream.request_resync();
        }
    }

    fn on_full(&mut self, serial: Serial, full: &GameFull, cx: &mut Context) -> Option<()> {
        if ![VARIANT, ""].contains(&full.variant.key.as_str()) {
            self.leave_other_variant(full, cx);
            return Some(());
        }
        if self.play.is_none() {
            self.begin_play(full, cx)?;
        }
        self.on_state(serial, &full.state, true, cx)
    }

    fn begin_play(&mut self, full: &GameFull, cx: &mut Context) -> Option<()> {
        let player = |color: Color| color.fold_wb(&full.white, &full.black);
        let us = Color::ALL
            .into_iter()
            .find(|&color| cx.account.id.is_user(player(color).id.as_ref()))
            .or(self.color)?;
        let scoresheet = Scoresheet::new(&self.id, us, full, self.earlier.as_ref(), cx)?;
        let (info, theirs) = (&scoresheet.record.info, player(!us));
        let is_new = self.earlier.is_none() && scoresheet.read(&full.state)?.ply() < 2;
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
        self.opponent = Opponent::of(theirs);
        self.count_towards_daily_limits(cx);
        let mut offers = OffersAndClaims::default();
        (offers.in_arena, offers.against_ai) =
            (full.tournament_id.is_some(), theirs.ai_level.is_some());
        self.play
            .insert(Play::new(self.id.clone(), scoresheet, offers, cx))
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
        let game = play.scoresheet.read(state);
        if state.ending().is_some() {
            if let Some(game) = game {
                play.apply_state(state, game, cx);
            }
            self.conclude(Some(state), cx);
            return Some(());
        }
        let game = game?;
        self.stream.delivered(serial, cx);
        // A shorter list is a takeback, or an old message out of its turn. The whole game will tell.
        if !whole && game.ply() < play.scoresheet.game.ply() {
            self.stream.request_resync();
        }
        if running {
            play.on_state(state, game, whole.then(|| self.stream.opened_at()), cx);
        }
        Some(())
    }

    fn leave_other_variant(&mut self, full: &GameFull, cx: &mut Context) {
        if full.state.ending().is_none() {
            tracing::warn!(game = %self.id, "this account has a game that is not three-check; aborting it if that is still allowed");
            cx.outbox.enqueue(
                Call::Game(self.id.clone(), GameAction::Abort),
                cx.now() + LAST_STATE_MISSED * 4,
            );
        }
        self.stream.close(cx);
        cx.outbox.push(Action::ReleaseEngine(self.id.clone()));
        self.stage = Stage::OtherVariant;
    }

    /// Ends the game, with its last state if the stream gave one.
    fn conclude(&mut self, last: Option<&GameState>, cx: &mut Context) {
        let summary = match std::mem::replace(&mut self.stage, Stage::Done) {
            Stage::Ending { summary, .. } => summary,
            _ => GameSummary::default(),
        };
        self.stream.close(cx);
        cx.outbox.push(Action::ReleaseEngine(self.id.clone()));
        cx.outbox
            .dequeue(|call| matches!(call, Call::Game(game, _) if *game == self.id));
        let was_played = self.play.as_ref().is_some_and(|play| play.report.is_some());
        let Some(mut record) = self
            .play
            .take()
            .map(|play| play.scoresheet.record)
            .or(self.earlier.take())
        else {
            return;
        };
        let (status, winner) = last.map_or((&summary.status.name, &summary.winner), |state| {
            (&state.status, &state.winner)
        });
        let ending = Ending::from_status(status);
        scoresheet::conclude(&mut record.info, ending.clone(), winner);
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
        cx.outbox.measure(Measurement::GameOver {
            outcome: info.outcome,
            ending,
        });
        cx.losing_moves.learn(&record);
        cx.outbox.push(Action::Save(Change::Game(Box::new(record))));
    }

    pub fn view(&self, now: Moment) -> Option<LiveGame> {
        let Play {
            scoresheet,
            report,
            lag,
            ..
        } = self.play.as_ref()?;
        let mut position = PositionView::of(&scoresheet.game, |color| scoresheet.clock(color, now));
        position.set_eval(
            report
                .as_ref()
                .map(|report| report.score.for_white(scoresheet.us)),
        );
        Some(LiveGame {
            info: scoresheet.record.info.clone(),
            clock: scoresheet.record.info.clock(),
            position,
            white_ticking: scoresheet.ticking().map(Color::is_white),
            depth: report.as_ref().map(|report| report.depth),
            lag_ms: lag.0.as_millis() as u64,
        })
    }
}
