//! Judges a trial's transcript: whether the server behaved as thrice assumes. What its lines and
//! replies hold is judged in `fields.rs`.

use std::time::Duration;

use shakmaty::Color;

use super::transcript::{Exchange, HeardState, Transcript};
use super::{GREETING, LONGEST_KEEP_ALIVE_GAP};
use crate::lichess::account::Account;
use crate::lichess::wire::{self, GameEvent, Unreadable};
use crate::lichess::{Call, CallKind, GameAction, Id, StreamEvent, trial_game};
use crate::rules::{self, Game};
use crate::util::time::Moment;

/// Lichess holds each move against its computer for this long, on our clock.
const AI_HOLD_MS: f64 = 500.0;
/// How far the server's charge for a move may be from the time that we saw pass.
const CHARGE_SLACK_MS: f64 = 1000.0;
/// Two things this close in time may have reached the server in either order.
pub const SAME_TIME: Duration = Duration::from_secs(3);

/// What was found, if the assumption held.
pub type Verdict = Result<String, Doubt>;

pub enum Doubt {
    Failed(String),
    /// The game should have shown it, but did not get that far.
    NotShown(&'static str),
    /// It was not tried, on purpose.
    Skipped(&'static str),
}

impl From<String> for Doubt {
    fn from(found: String) -> Self {
        Self::Failed(found)
    }
}

impl From<Unreadable> for Doubt {
    fn from(unreadable: Unreadable) -> Self {
        Self::Failed(unreadable.to_string())
    }
}

pub struct Evidence<'a> {
    pub transcript: &'a Transcript,
    pub game: &'a Id,
    pub account: &'a Account,
    pub states: Vec<HeardState>,
}

/// One of our moves.
struct Turn<'a> {
    uci: &'a str,
    /// The first time that it was sent.
    sent: &'a Exchange,
    /// The state that it answers, and the one that has it as its last move.
    before: &'a HeardState,
    echo: Option<&'a HeardState>,
}

impl<'a> Evidence<'a> {
    pub fn new(transcript: &'a Transcript, game: &'a Id, account: &'a Account) -> Self {
        Self {
            transcript,
            game,
            account,
            states: transcript.states(),
        }
    }

    pub fn verdicts(&self) -> Vec<(&'static str, Verdict)> {
        vec![
            ("the account", self.account_fields()),
            ("the start of the game", self.start_fields()),
            ("keep-alives", self.keep_alives()),
            ("the game stream's fields", self.game_stream_fields()),
            ("the echo of a move", self.echoes()),
            ("the lag charged", self.lag()),
            ("the list of games", self.game_lists()),
            ("chat", self.chat()),
            ("the ending", self.ending()),
            ("the export", self.export()),
            ("the list of finished games", self.finished_games()),
            ("the event stream", self.event_stream()),
        ]
    }

    /// The first state in which the game is over.
    pub fn last_state(&self) -> Result<&HeardState, Doubt> {
        let last = self
            .states
            .iter()
            .find(|heard| heard.state.ending().is_some());
        last.ok_or(Doubt::NotShown("no state said that the game was over"))
    }

    fn resigned_at(&self) -> Option<Moment> {
        let is_resignation = |call: &Call| matches!(call, Call::Game(_, GameAction::Resign));
        let mut resignations = self.transcript.such(is_resignation);
        Some(resignations.find(|other| !other.was_refused())?.sent_at)
    }

    fn keep_alives(&self) -> Verdict {
        let streams = self.transcript.of_kind(CallKind::GameStream);
        let gap = longest_keep_alive_gap(streams)?;
        Ok(format!("at most {:.1} s apart", gap.as_secs_f64()))
    }

    fn turns(&self) -> Vec<Turn<'_>> {
        let mut turns: Vec<Turn> = Vec::new();
        for sent in self.transcript.of_kind(CallKind::Move) {
            let known = self.states.iter().filter(|heard| heard.at <= sent.sent_at);
            let plies = known.map(HeardState::plies).max();
            let first_with = |plies| self.states.iter().find(|heard| heard.plies() == plies);
            if let (Call::Move { uci, .. }, Some(before)) = (&sent.call, plies.and_then(first_with))
                && turns
                    .last()
                    .is_none_or(|last| last.before.plies() < before.plies())
            {
                let echo = first_with(before.plies() + 1).filter(|heard| !heard.is_first_line);
                turns.push(Turn {
                    uci,
                    sent,
                    before,
                    echo,
                });
            }
        }
        turns
    }

    fn echoes(&self) -> Verdict {
        let mut delays = Vec::new();
        let resigned_at = self.resigned_at().unwrap_or(Moment::NEVER);
        for Turn {
            uci,
            sent,
            before,
            echo,
        } in self.turns()
        {
            let Some(echo) = echo else {
                if resigned_at < sent.sent_at + SAME_TIME {
                    continue;
                }
                sent.body()?;
                return Err(format!("{uci} was accepted, but no gameState followed it").into());
            };
            if replay(echo)?.moves() != played(before, uci)?.moves() {
                let reason = format!("we sent {uci}, and `moves` has another move");
                return Err(Unreadable::new(&echo.line, &reason).into());
            }
            delays.push((echo.at - sent.sent_at).as_secs_f64() * 1000.0);
        }
        let count = delays.len();
        let typical = median(delays).ok_or(Doubt::NotShown("no move was played"))?;
        Ok(format!(
            "all {count} came back on the stream, typically in {typical:.0} ms"
        ))
    }

    /// thrice learns its lag from the clocks: what a move cost, less the time spent thinking.
    fn lag(&self) -> Verdict {
        let increment_ms = f64::from(trial_game::CLOCK.increment_seconds) * 1000.0;
        let (mut lags, mut delays) = (Vec::new(), Vec::new());
        for turn in self.turns() {
            // The first move is free, and the last may earn no increment.
            if let Some(echo) = turn.echo.filter(|echo| echo.state.ending().is_none())
                && let (Some(before), Some(after)) = (turn.before.state.wtime, echo.state.wtime)
                && turn.before.plies() >= 2
            {
                let thinking_ms = (turn.sent.sent_at - turn.before.at).as_secs_f64() * 1000.0;
                lags.push(before + increment_ms - after - thinking_ms);
                delays.push((echo.at - turn.sent.sent_at).as_secs_f64() * 1000.0);
            }
        }
        let (Some(lag), Some(delay)) = (median(lags), median(delays)) else {
            return Err(Doubt::NotShown("no move was seen on a running clock"));
        };
        let found = format!("a move cost {lag:.0} ms of our clock beyond the thinking");
        if (-CHARGE_SLACK_MS..=delay + AI_HOLD_MS + CHARGE_SLACK_MS).contains(&lag) {
            Ok(format!(
                "{found}; Lichess adds {AI_HOLD_MS} ms against its computer only"
            ))
        } else {
            Err(format!("{found} by `wtime` and the increment, but took {delay:.0} ms").into())
        }
    }

    fn chat(&self) -> Verdict {
        let sent = self.transcript.of_kind(CallKind::Chat).next();
        sent.ok_or(Doubt::NotShown("the greeting was not sent"))?
            .body()?;
        let lines = self.transcript.lines(CallKind::GameStream);
        let echo = lines.into_iter().find(|(_, line)| line.contains(GREETING));
        let (_, line) = echo.ok_or("our line was accepted, but never came back".to_owned())?;
        match wire::read(line).flawless()? {
            GameEvent::ChatLine(chat)
                if chat.room == "player" && chat.username == self.account.name =>
            {
                Ok("our line came back in the player room".to_owned())
            }
            _ => {
                let reason = "our line came back with another `type`, `room` or `username`";
                Err(Unreadable::new(line, reason).into())
            }
        }
    }

    fn ending(&self) -> Verdict {
        let last = self.last_state()?;
        if last.is_first_line {
            return Err("the open stream never said that the game was over"
                .to_owned()
                .into());
        }
        let game = replay(last)?;
        let (status, winner) = match game.outcome() {
            Some(outcome) => (status_of(outcome.ending), outcome.winner),
            None if game.ply() < 2 => ("aborted", None),
            None if self.resigned_at().is_some() => ("resign", Some(Color::Black)),
            None => ("resign", Some(Color::White)),
        };
        let winner = winner.map_or("", |color| color.fold_wb("white", "black"));
        if (last.state.status.as_str(), last.state.winner.as_str()) != (status, winner) {
            let reason = format!("`status` and `winner` should be {status:?} and {winner:?}");
            return Err(Unreadable::new(&last.line, &reason).into());
        }
        let reopened = self.transcript.of_kind(CallKind::GameStream).last();
        let last_event = reopened.and_then(|stream| stream.events.last());
        if !matches!(last_event, Some((_, StreamEvent::Closed(None)))) {
            return Err("the finished game's stream did not close".to_owned().into());
        }
        let result = match winner {
            "white" => "we won",
            "black" => "we lost",
            _ => "nobody won",
        };
        Ok(format!(
            "{result} ({status}) after {} plies, and the stream closed",
            game.ply()
        ))
    }
}

/// The longest that any of the streams went without a keep-alive, if that is short enough.
pub fn longest_keep_alive_gap<'a>(
    streams: impl Iterator<Item = &'a Exchange>,
) -> Result<Duration, Doubt> {
    let mut longest = None;
    for stream in streams {
        let mut previous = stream.events.first().map_or(stream.sent_at, |(at, _)| *at);
        for (at, _) in stream.lines().filter(|(_, line)| line.is_empty()) {
            longest = longest.max(Some(at - previous));
            previous = at;
        }
    }
    let limit = LONGEST_KEEP_ALIVE_GAP;
    longest.filter(|&gap| gap <= limit).ok_or_else(|| {
        let seconds = limit.as_secs();
        Doubt::Failed(format!(
            "no keep-alive came for {seconds} s, where Lichess sends one every 7 s. If there is a \
             proxy, it may be holding them back"
        ))
    })
}

pub fn replay(heard: &HeardState) -> Result<Game, Unreadable> {
    played(heard, "")
}

fn played(heard: &HeardState, next: &str) -> Result<Game, Unreadable> {
    Game::default()
        .continued(&format!("{} {next}", heard.moves()))
        .map_err(|error| Unreadable::new(&heard.line, &format!("`moves` is no game: {error}")))
}

fn status_of(ending: rules::Ending) -> &'static str {
    match ending {
        rules::Ending::Mate => "mate",
        rules::Ending::ThirdCheck => "variantEnd",
        rules::Ending::Stalemate => "stalemate",
        rules::Ending::BareKings | rules::Ending::FiftyMoves | rules::Ending::Repetition => "draw",
    }
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
