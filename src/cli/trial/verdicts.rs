//! Judges the recording of a trial: whether the server behaved as thrice assumes. `wire::read`
//! finds the fields that are missing or misshapen; the rest compares one reply with another.

use std::fmt::Debug;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use shakmaty::{CastlingMode, Color};

use super::game::FinalReplies;
use super::{GREETING, LONGEST_KEEP_ALIVE_GAP};
use crate::bot::recording::action::RecordedAction;
use crate::bot::recording::entry::{Entry, Record, RecordedInput, Step};
use crate::lichess::account::Account;
use crate::lichess::trial_game::{self, AI_LEVEL, CLOCK, SPEED};
use crate::lichess::wire::{
    self, Event, FinishedGame, GameEvent, GameFull, GameState, GameSummary, Playing, StartedGame,
    Unreadable, UserStatus,
};
use crate::lichess::{CallKind, Failure, Id, VARIANT};
use crate::rules::{self, Game, pgn};
use crate::util::problem::Problem;
use crate::util::time::Moment;

/// Lichess holds each move against its computer for this long, on our clock.
const AI_HOLD_MS: f64 = 500.0;
/// How far the server's charge for a move may be from the time that we saw pass.
const CHARGE_SLACK_MS: f64 = 1000.0;
/// A move and a resignation this close in time may have reached the server in either order.
const SAME_TIME: Duration = Duration::from_secs(3);

/// What was found, or what did not hold. An error may also be [`Untested`].
pub type Verdict = anyhow::Result<String>;

#[derive(Debug, thiserror::Error)]
pub enum Untested {
    /// The game should have shown it, but did not get that far.
    #[error("{0}")]
    NotShown(&'static str),
    #[error(
        "the account may be online, and a second stream would cut off a running bot. To try it, \
         stop the bot and close Lichess in your browser"
    )]
    SkippedEventStream,
}

const OUT_OF_TIME: Untested = Untested::NotShown("the time ran out");

pub struct Evidence<'a> {
    pub records: &'a [Record],
    pub final_replies: Option<FinalReplies>,
    pub has_event_stream: bool,
    pub game: &'a Id,
    pub account: &'a Account,
}

/// A state of the game, as one of its streams gave it.
struct State<'a> {
    at: Moment,
    line: &'a str,
    fields: GameState,
    /// It came in a `gameFull`, as a stream opened.
    is_first_line: bool,
}

impl State<'_> {
    fn moves(&self) -> &str {
        self.fields.moves.as_deref().unwrap_or_default()
    }

    fn plies(&self) -> usize {
        self.moves().split_whitespace().count()
    }

    fn replay(&self) -> Result<Game, Unreadable> {
        let game = Game::default().continued(self.moves());
        game.map_err(|error| Unreadable::new(self.line, &format!("`moves` is no game: {error}")))
    }
}

/// One of our moves, with the state that it answers and the one that has it as its last move.
struct Turn<'a> {
    uci: &'a str,
    sent_at: Moment,
    before: State<'a>,
    echo: Option<State<'a>>,
}

impl Evidence<'_> {
    pub fn verdicts(&self) -> Vec<(&'static str, Verdict)> {
        let keep_alives = keep_alives(self.steps().filter(|step| step.game.is_some()));
        vec![
            ("the account", self.account()),
            ("the start of the game", self.start()),
            ("keep-alives", keep_alives),
            ("the game stream's fields", self.game_stream()),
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

    fn steps(&self) -> impl Iterator<Item = &Step> {
        self.records
            .iter()
            .filter_map(|record| match &record.entry {
                Entry::Step(step) => Some(&**step),
                _ => None,
            })
    }

    /// Without the replies whose text was not recorded.
    fn replies(&self, kind: CallKind) -> impl Iterator<Item = Result<&str, Failure>> {
        self.steps().filter_map(move |step| match &step.input {
            RecordedInput::Reply(of, body) if *of == Some(kind) => body.text().map(Ok),
            RecordedInput::Failed(of, failure) if *of == Some(kind) => Some(Err(failure.clone())),
            _ => None,
        })
    }

    fn game_lines(&self) -> impl Iterator<Item = (Moment, &str)> {
        self.steps().filter_map(|step| match &step.input {
            RecordedInput::Line(body) => Some((step.at.moment(), body.text()?)),
            _ => None,
        })
    }

    fn states(&self) -> impl Iterator<Item = State<'_>> {
        self.game_lines().filter_map(|(at, line)| {
            let (fields, is_first_line) = match wire::read(line).value? {
                GameEvent::GameFull(full) => (full.state, true),
                GameEvent::GameState(state) => (state, false),
                _ => return None,
            };
            Some(State {
                at,
                line,
                fields,
                is_first_line,
            })
        })
    }

    /// The first state in which the game is over.
    fn last_state(&self) -> Result<State<'_>, Untested> {
        let last = self.states().find(|state| state.fields.ending().is_some());
        last.ok_or(Untested::NotShown("no state said that the game was over"))
    }

    /// Resigning is the only action in the game that the trial itself takes.
    fn resigned_at(&self) -> Option<Moment> {
        let mut own = self.steps().filter(|step| step.serial.is_none());
        let resignation = own.find(|step| match &step.input {
            RecordedInput::Reply(Some(CallKind::GameAction), _) => true,
            RecordedInput::Failed(Some(CallKind::GameAction), failure) => !failure.is_bad_request(),
            _ => false,
        });
        Some(resignation?.at.moment())
    }

    /// A move that was sent twice counts from the first time.
    fn turns(&self) -> Vec<Turn<'_>> {
        let first_with = |plies| self.states().find(|state| state.plies() == plies);
        let mut turns = Vec::new();
        for step in self.steps() {
            for act in &step.acts {
                let RecordedAction::Move { uci, .. } = &act.action else {
                    continue;
                };
                let sent_at = step.at.moment();
                let known = self.states().filter(|state| state.at <= sent_at);
                let plies = known.map(|state| state.plies()).max().unwrap_or(0);
                turns.extend(first_with(plies).map(|before| Turn {
                    uci,
                    sent_at,
                    before,
                    echo: first_with(plies + 1).filter(|state| !state.is_first_line),
                }));
            }
        }
        turns.dedup_by_key(|turn| turn.before.plies());
        turns
    }

    /// Signing in comes before the first step, and reports what it cannot read as a problem.
    fn account(&self) -> Verdict {
        for record in self.records {
            match &record.entry {
                Entry::Step(_) => break,
                Entry::Problem { kind, text, .. } if *kind == Problem::Unreadable.to_string() => {
                    bail!("{text}")
                }
                _ => {}
            }
        }
        let status = self.replies(CallKind::UserStatus).next();
        wire::read::<Vec<UserStatus>>(status.ok_or(OUT_OF_TIME)??).flawless()?;
        let name = &self.account.name;
        Ok(format!("{name} is a BOT, and the token may play"))
    }

    fn start(&self) -> Verdict {
        let reply = self.replies(CallKind::Challenge).next();
        let body = reply
            .ok_or(OUT_OF_TIME)?
            .context(trial_game::START.path())?;
        wire::read::<StartedGame>(body).flawless()?;
        Ok(format!("the reply named game {}", self.game))
    }

    fn game_stream(&self) -> Verdict {
        ensure_unbroken(self.steps().filter(|step| step.game.is_some()))?;
        for (_, line) in self.game_lines() {
            if let GameEvent::GameFull(full) = wire::read(line).flawless()? {
                self.check_terms(&full).map_err(quoting(line))?;
            }
        }
        let has_begun = self
            .states()
            .next()
            .is_some_and(|state| state.is_first_line);
        ensure!(has_begun, "the stream did not begin with a gameFull");
        for state in self.states() {
            state.replay()?;
        }
        let count = self.states().count();
        Ok(format!(
            "each that thrice reads was right, in {count} states"
        ))
    }

    fn check_terms(&self, full: &GameFull) -> anyhow::Result<()> {
        expect("variant.key", Some(full.variant.key.as_str()), VARIANT)?;
        expect("white.id", full.white.id.as_ref(), &self.account.id)?;
        expect("black.aiLevel", full.black.ai_level, AI_LEVEL)?;
        let clock = full.clock.as_ref().context("`clock` is missing")?;
        let initial_ms = u64::from(CLOCK.initial_seconds) * 1000;
        expect("clock.initial", Some(clock.initial), initial_ms)
    }

    fn echoes(&self) -> Verdict {
        let mut turns = self.turns();
        let resigned_at = self.resigned_at().unwrap_or(Moment::NEVER);
        turns.pop_if(|last| last.echo.is_none() && resigned_at < last.sent_at + SAME_TIME);
        let mut delays = Vec::new();
        for turn in &turns {
            let uci = turn.uci;
            let Some(echo) = &turn.echo else {
                bail!("{uci} was sent, but no gameState followed it");
            };
            let sent = format!("{} {uci}", turn.before.moves());
            if echo.replay()?.moves() != Game::default().continued(&sent)?.moves() {
                let reason = format!("we sent {uci}, and `moves` has another move");
                bail!(Unreadable::new(echo.line, &reason));
            }
            delays.push(millis_between(turn.sent_at, echo.at));
        }
        let typical = median(delays).ok_or(Untested::NotShown("no move was played"))?;
        let count = turns.len();
        Ok(format!(
            "all {count} came back on the stream, typically in {typical:.0} ms"
        ))
    }

    /// thrice learns its lag from the clocks: what a move cost, less the time spent thinking.
    fn lag(&self) -> Verdict {
        let increment_ms = f64::from(CLOCK.increment_seconds) * 1000.0;
        let (mut lags, mut delays) = (Vec::new(), Vec::new());
        for turn in self.turns() {
            // The first move is free, and the last may earn no increment.
            if let Some(echo) = turn.echo.filter(|echo| echo.fields.ending().is_none())
                && let (Some(before), Some(after)) = (turn.before.fields.wtime, echo.fields.wtime)
                && turn.before.plies() >= 2
            {
                let thinking_ms = millis_between(turn.before.at, turn.sent_at);
                lags.push(before + increment_ms - after - thinking_ms);
                delays.push(millis_between(turn.sent_at, echo.at));
            }
        }
        let (Some(lag), Some(delay)) = (median(lags), median(delays)) else {
            bail!(Untested::NotShown("no move was seen on a running clock"));
        };
        let found = format!("a move cost {lag:.0} ms of our clock beyond the thinking");
        ensure!(
            (-CHARGE_SLACK_MS..=delay + AI_HOLD_MS + CHARGE_SLACK_MS).contains(&lag),
            "{found} by `wtime` and the increment, but took {delay:.0} ms"
        );
        Ok(format!(
            "{found}; Lichess adds {AI_HOLD_MS} ms against its computer only"
        ))
    }

    fn game_lists(&self) -> Verdict {
        let mut has_game = Vec::new();
        for reply in self.replies(CallKind::Playing) {
            let body = reply?;
            let games = wire::read::<Playing>(body).flawless()?.games();
            let listed = games.iter().flatten().find(|it| it.id() == Some(self.game));
            if let Some(game) = listed {
                self.check_listed(game).map_err(quoting(body))?;
            }
            has_game.push(listed.is_some());
        }
        ensure!(
            has_game.first() == Some(&true),
            "it lacked the running game"
        );
        ensure!(has_game.last() == Some(&false), "it kept the finished game");
        Ok("it agreed with the stream, and dropped the finished game".to_owned())
    }

    /// A running bot knows the trial's game by the first four of these fields.
    fn check_listed(&self, game: &GameSummary) -> anyhow::Result<()> {
        expect("color", Some(game.color.as_str()), "white")?;
        expect("speed", Some(game.speed.as_str()), SPEED)?;
        expect("opponent.ai", game.opponent.ai, AI_LEVEL)?;
        if !game.has_moved {
            expect(
                "secondsLeft",
                game.seconds_left,
                CLOCK.initial_seconds.into(),
            )?;
        }
        let fits = |state: State| {
            let played = state.replay().unwrap_or_default();
            let last_move = played.moves().last();
            let uci = last_move.map(|mv| mv.to_uci(CastlingMode::Chess960).to_string());
            let is_our_turn = played.turn().is_white();
            game.last_move == uci.unwrap_or_default().get(..4).unwrap_or_default()
                && (game.is_my_turn == Some(is_our_turn) || state.fields.ending().is_some())
        };
        ensure!(
            self.states().any(fits),
            "`lastMove` and `isMyTurn` fit no position of the stream"
        );
        Ok(())
    }

    fn chat(&self) -> Verdict {
        self.replies(CallKind::Chat).next().transpose()?;
        let mut acts = self.steps().flat_map(|step| &step.acts);
        let was_sent = acts.any(|act| matches!(act.action, RecordedAction::Say(_)));
        ensure!(was_sent, Untested::NotShown("the greeting was not sent"));
        let echo = self.game_lines().find(|(_, line)| line.contains(GREETING));
        let (_, line) = echo.context("our line was sent, but never came back")?;
        let is_as_sent = matches!(
            wire::read(line).flawless()?,
            GameEvent::ChatLine(chat) if chat.room == "player" && chat.username == self.account.name
        );
        let reason = "our line came back with another `type`, `room` or `username`";
        ensure!(is_as_sent, Unreadable::new(line, reason));
        Ok("our line came back in the player room".to_owned())
    }

    fn ending(&self) -> Verdict {
        let last = self.last_state()?;
        ensure!(!last.is_first_line, "the open stream never told of it");
        let game = last.replay()?;
        let (status, winner) = match game.outcome() {
            Some(outcome) => (status_of(outcome.ending), outcome.winner),
            None if game.ply() < 2 => ("aborted", None),
            None if self.resigned_at().is_some() => ("resign", Some(Color::Black)),
            None => ("resign", Some(Color::White)),
        };
        let (winner, result) = match winner {
            Some(Color::White) => ("white", "we won"),
            Some(Color::Black) => ("black", "we lost"),
            None => ("", "nobody won"),
        };
        if last.fields.status != status || last.fields.winner != winner {
            let reason = format!("`status` and `winner` should be {status:?} and {winner:?}");
            bail!(Unreadable::new(last.line, &reason));
        }
        let last_step = self.steps().filter(|step| step.game.is_some()).last();
        let has_closed = last_step.is_some_and(|step| matches!(step.input, RecordedInput::Closed));
        ensure!(has_closed, "the finished game's stream did not close");
        let plies = game.ply();
        Ok(format!(
            "{result} ({status}) after {plies} plies, and the stream closed"
        ))
    }

    fn export(&self) -> Verdict {
        let replies = self.final_replies.as_ref().ok_or(OUT_OF_TIME)?;
        self.finished_game(&replies.export.clone()?)
    }

    fn finished_games(&self) -> Verdict {
        let replies = self.final_replies.as_ref().ok_or(OUT_OF_TIME)?;
        let body = replies.finished_games.clone()?;
        match body.lines().find(|line| line.contains(self.game.as_str())) {
            Some(line) => self.finished_game(line),
            None if self.last_state()?.plies() < 2 => {
                bail!(Untested::NotShown("the game was aborted"))
            }
            None => bail!(Unreadable::new(&body, "the game is not in it")),
        }
    }

    fn finished_game(&self, text: &str) -> Verdict {
        let game: FinishedGame = wire::read(text).flawless()?;
        let last = self.last_state()?;
        // Lichess may mark a third check as a check or as the end of the game.
        let unmarked = |moves: &str| moves.replace(['+', '#'], "");
        let moves = unmarked(&pgn::san_moves(&last.replay()?).join(" "));
        let fields = &last.fields;
        let compare = || {
            let (us, ai) = (&game.players.white.user, &game.players.black);
            expect("players.white.user.id", us.id.as_ref(), &self.account.id)?;
            expect("players.black.aiLevel", ai.ai_level, AI_LEVEL)?;
            expect("status", Some(&game.status), &fields.status)?;
            expect("winner", Some(&game.winner), &fields.winner)?;
            expect("moves", Some(unmarked(&game.moves)), moves)
        };
        compare().map_err(quoting(text))?;
        Ok("it has the stream's players, moves and result".to_owned())
    }

    fn event_stream(&self) -> Verdict {
        ensure!(self.has_event_stream, Untested::SkippedEventStream);
        let steps = || self.steps().filter(|step| step.game.is_none());
        ensure_unbroken(steps())?;
        let (mut has_started, mut has_finished) = (false, false);
        for step in steps() {
            if let RecordedInput::Event(body) = &step.input {
                match wire::read(body.text().unwrap_or_default()).flawless()? {
                    Event::GameStart { game } => has_started |= game.is_trial(),
                    Event::GameFinish { game } => has_finished |= game.id() == Some(self.game),
                    _ => {}
                }
            }
        }
        ensure!(has_started, "it sent no gameStart with the game's terms");
        ensure!(has_finished, "it sent no gameFinish for the game");
        keep_alives(steps())?;
        Ok("it sent gameStart, gameFinish and keep-alives".to_owned())
    }
}

fn expect<T: PartialEq + Debug>(field: &str, found: Option<T>, expected: T) -> anyhow::Result<()> {
    let found = found.with_context(|| format!("`{field}` is missing"))?;
    ensure!(
        found == expected,
        "`{field}` is {found:?}, not {expected:?}"
    );
    Ok(())
}

/// Adds the line or reply at fault to an error.
fn quoting(text: &str) -> impl Fn(anyhow::Error) -> Unreadable {
    move |error| Unreadable::new(text, &error.to_string())
}

fn ensure_unbroken<'a>(steps: impl Iterator<Item = &'a Step>) -> anyhow::Result<()> {
    for step in steps {
        match &step.input {
            RecordedInput::Broken(failure) => bail!("the stream failed: {failure}"),
            RecordedInput::TooLong => bail!("a line was too long to read"),
            _ => {}
        }
    }
    Ok(())
}

/// `steps` are those of one kind of stream.
fn keep_alives<'a>(steps: impl Iterator<Item = &'a Step>) -> Verdict {
    let (mut previous, mut longest) = (Moment::EARLIEST, None);
    for step in steps {
        match step.input {
            RecordedInput::Opened => {}
            RecordedInput::KeepAlive => longest = longest.max(Some(step.at.moment() - previous)),
            _ => continue,
        }
        previous = step.at.moment();
    }
    match longest.filter(|&gap| gap <= LONGEST_KEEP_ALIVE_GAP) {
        Some(gap) => Ok(format!("at most {:.1} s apart", gap.as_secs_f64())),
        None => Err(anyhow!(
            "no keep-alive came for {} s, where Lichess sends one every 7 s. If there is a proxy, \
             it may be holding them back",
            LONGEST_KEEP_ALIVE_GAP.as_secs()
        )),
    }
}

fn status_of(ending: rules::Ending) -> &'static str {
    match ending {
        rules::Ending::Mate => "mate",
        rules::Ending::ThirdCheck => "variantEnd",
        rules::Ending::Stalemate => "stalemate",
        rules::Ending::BareKings | rules::Ending::FiftyMoves | rules::Ending::Repetition => "draw",
    }
}

fn millis_between(start: Moment, end: Moment) -> f64 {
    (end - start).as_secs_f64() * 1000.0
}

fn median(mut values: Vec<f64>) -> Option<f64> {
    values.sort_by(f64::total_cmp);
    values.get(values.len() / 2).copied()
}
