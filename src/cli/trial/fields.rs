//! Judges the fields of what the server sent in a trial. Besides having the right shape, each that
//! the game settles must have the right value, which also shows up those that may be missing.

use std::fmt::Debug;

use shakmaty::CastlingMode;

use super::transcript::{Exchange, HeardState};
use super::verdicts::{Doubt, Evidence, SAME_TIME, Verdict, longest_keep_alive_gap, replay};
use crate::lichess::trial_game::{AI_LEVEL, CLOCK, SPEED};
use crate::lichess::wire::{
    self, Event, FinishedGame, GameEvent, GameFull, GameSummary, Player, Playing, StartedGame,
    Unreadable, User, UserStatus,
};
use crate::lichess::{Call, CallKind, StreamEvent, VARIANT};
use crate::rules::pgn::san_moves;
use crate::util::time::Moment;

/// Any date in milliseconds since the Unix epoch is later than this, and none in seconds.
const EARLIEST_DATE_MS: u64 = 1_000_000_000_000;

/// The fields of one line or reply that have the wrong value.
#[derive(Default)]
struct Differences(Vec<String>);

impl Differences {
    fn expect<T: PartialEq + Debug>(&mut self, field: &str, found: Option<T>, expected: T) {
        match found {
            Some(found) if found == expected => {}
            Some(found) => self
                .0
                .push(format!("`{field}` is {found:?}, not {expected:?}")),
            None => self.0.push(format!("`{field}` is missing")),
        }
    }

    /// A missing string reads as empty.
    fn expect_text(&mut self, field: &str, found: &str, expected: &str) {
        let is_missing = found.is_empty() && !expected.is_empty();
        self.expect(field, (!is_missing).then_some(found), expected);
    }

    fn expect_that(&mut self, field: &str, holds: bool, expected: &str) {
        if !holds {
            self.0
                .push(format!("`{field}` is missing, or is not {expected}"));
        }
    }

    fn expect_date(&mut self, field: &str, found: Option<u64>) {
        self.expect_that(
            field,
            found > Some(EARLIEST_DATE_MS),
            "a date in milliseconds",
        );
    }

    fn none_in(self, text: &str) -> Result<(), Unreadable> {
        if self.0.is_empty() {
            Ok(())
        } else {
            Err(Unreadable::new(text, &self.0.join("; ")))
        }
    }
}

impl Evidence<'_> {
    /// The reply to the last such call.
    fn last_body(&self, is_wanted: impl Fn(&Call) -> bool) -> Result<&str, Doubt> {
        let last = self.transcript.such(is_wanted).last();
        Ok(last.ok_or(Doubt::NotShown("the time ran out"))?.body()?)
    }

    fn expect_us(&self, wrong: &mut Differences, path: &str, us: &Player) {
        let id = us.id.as_ref().map_or("", |id| id.as_str());
        wrong.expect_text(&format!("{path}.id"), id, self.account.id.as_str());
        wrong.expect_text(&format!("{path}.name"), &us.name, &self.account.name);
        wrong.expect_text(&format!("{path}.title"), &us.title, "BOT");
    }

    pub fn account_fields(&self) -> Verdict {
        wire::read::<User>(self.last_body(|call| *call == Call::Account)?).flawless()?;
        let status = self.transcript.of_kind(CallKind::UserStatus).next();
        let status = status.ok_or(Doubt::NotShown("the time ran out"))?.body()?;
        wire::read::<Vec<UserStatus>>(status).flawless()?;
        Ok(format!(
            "{} is a BOT, and the token may play",
            self.account.name
        ))
    }

    pub fn start_fields(&self) -> Verdict {
        let body = self.last_body(|call| matches!(call, Call::ChallengeAi { .. }))?;
        wire::read::<StartedGame>(body).flawless()?;
        Ok(format!("the reply named game {}", self.game))
    }

    pub fn game_stream_fields(&self) -> Verdict {
        let mut has_begun = false;
        for stream in self.transcript.of_kind(CallKind::GameStream) {
            ensure_sound(stream)?;
            let lines = stream.lines().filter(|(_, line)| !line.is_empty());
            for (index, (_, line)) in lines.enumerate() {
                match wire::read(line).flawless()? {
                    GameEvent::GameFull(full) => self.judge_full(&full).none_in(line)?,
                    _ if index > 0 => {}
                    _ => {
                        return Err(Unreadable::new(
                            line,
                            "the first line's `type` is not gameFull",
                        )
                        .into());
                    }
                }
                has_begun = true;
            }
        }
        if !has_begun {
            return Err("the stream sent no gameFull".to_owned().into());
        }
        for heard in &self.states {
            replay(heard)?;
        }
        Ok(format!(
            "each that thrice reads was right, in {} states",
            self.states.len()
        ))
    }

    fn judge_full(&self, full: &GameFull) -> Differences {
        let mut wrong = Differences::default();
        wrong.expect_text("variant.key", &full.variant.key, VARIANT);
        wrong.expect_text("speed", &full.speed, SPEED);
        wrong.expect("rated", Some(full.rated), false);
        wrong.expect_date("createdAt", full.created_at);
        wrong.expect_text("initialFen", &full.initial_fen, "startpos");
        self.expect_us(&mut wrong, "white", &full.white);
        wrong.expect_that("white.rating", full.white.rating.is_some(), "a rating");
        wrong.expect("black.aiLevel", full.black.ai_level, AI_LEVEL);
        let initial_ms = CLOCK.initial_seconds * 1000;
        let increment_ms = CLOCK.increment_seconds * 1000;
        let clock = full.clock.as_ref();
        wrong.expect(
            "clock.initial",
            clock.map(|clock| clock.initial),
            initial_ms.into(),
        );
        wrong.expect(
            "clock.increment",
            clock.map(|clock| clock.increment),
            increment_ms.into(),
        );
        if full.state.moves.as_deref() == Some("") && full.state.ending().is_none() {
            wrong.expect_text("state.status", &full.state.status, "started");
            wrong.expect("state.wtime", full.state.wtime, initial_ms.into());
            wrong.expect("state.btime", full.state.btime, initial_ms.into());
        }
        wrong
    }

    pub fn game_lists(&self) -> Verdict {
        let ended_at = self.last_state().map_or(Moment::NEVER, |last| last.at);
        let mut showings = 0;
        let mut is_listed = false;
        for list in self.transcript.of_kind(CallKind::Playing) {
            // The bot hangs up on its last call.
            let Some((answered_at, _)) = list.reply else {
                continue;
            };
            let body = list.body()?;
            let games = wire::read::<Playing>(body)
                .flawless()?
                .games()
                .unwrap_or_default();
            let listed = games.iter().find(|game| game.id() == Some(self.game));
            is_listed = listed.is_some();
            match listed {
                Some(game) => {
                    self.judge_listed(game, list.sent_at, answered_at)
                        .none_in(body)?;
                    showings += 1;
                }
                None if answered_at + SAME_TIME < ended_at && ended_at < Moment::NEVER => {
                    return Err(Unreadable::new(body, "the running game is not in it").into());
                }
                None => {}
            }
        }
        if showings == 0 {
            Err("it never had the game".to_owned().into())
        } else if is_listed {
            Err("it still has the finished game".to_owned().into())
        } else {
            Ok("it agreed with the stream, and dropped the finished game".to_owned())
        }
    }

    /// The list must show a position that the game had at about the time of the call.
    fn judge_listed(
        &self,
        game: &GameSummary,
        sent_at: Moment,
        answered_at: Moment,
    ) -> Differences {
        let outdated = self
            .states
            .iter()
            .rfind(|heard| heard.at + SAME_TIME < sent_at);
        let fewest_plies = outdated.map_or(0, HeardState::plies);
        let fits = |heard: &&HeardState| {
            heard.plies() >= fewest_plies && last_move_as_listed(heard) == game.last_move
        };
        let each = self
            .states
            .iter()
            .filter(fits)
            .map(|heard| compare_listed(game, heard, answered_at));
        each.min_by_key(|wrong| wrong.0.len()).unwrap_or_else(|| {
            let mut wrong = judge_terms(game);
            wrong.expect_that("lastMove", false, "the two squares of the last move");
            wrong
        })
    }

    pub fn export(&self) -> Verdict {
        self.judge_finished(self.last_body(|call| matches!(call, Call::ExportGame(_)))?)
    }

    pub fn finished_games(&self) -> Verdict {
        let body = self.last_body(|call| matches!(call, Call::UserGames { .. }))?;
        match body.lines().find(|line| line.contains(self.game.as_str())) {
            Some(line) => self.judge_finished(line),
            None if self.last_state()?.plies() < 2 => Err(Doubt::NotShown("the game was aborted")),
            None => Err(Unreadable::new(body, "the game is not in it").into()),
        }
    }

    fn judge_finished(&self, text: &str) -> Verdict {
        let game: FinishedGame = wire::read(text).flawless()?;
        let last = self.last_state()?;
        let mut wrong = Differences::default();
        let id = game.id.as_ref().map_or("", |id| id.as_str());
        wrong.expect_text("id", id, self.game.as_str());
        wrong.expect_text("variant", &game.variant, VARIANT);
        wrong.expect_text("speed", &game.speed, SPEED);
        wrong.expect("rated", Some(game.rated), false);
        wrong.expect_date("createdAt", game.created_at);
        wrong.expect_date("lastMoveAt", game.last_move_at);
        wrong.expect_text("status", &game.status, &last.state.status);
        wrong.expect_text("winner", &game.winner, &last.state.winner);
        let (us, ai) = (&game.players.white, &game.players.black);
        self.expect_us(&mut wrong, "players.white.user", &us.user);
        wrong.expect_that("players.white.rating", us.rating.is_some(), "a rating");
        wrong.expect("players.black.aiLevel", ai.ai_level, AI_LEVEL);
        let clock = game.clock.as_ref();
        wrong.expect(
            "clock.initial",
            clock.map(|clock| clock.initial),
            CLOCK.initial_seconds,
        );
        wrong.expect(
            "clock.increment",
            clock.map(|clock| clock.increment),
            CLOCK.increment_seconds,
        );
        if let Some(seconds) = game.clocks.first().map(|centiseconds| centiseconds / 100) {
            let is_full = seconds.abs_diff(CLOCK.initial_seconds.into()) <= 1;
            wrong.expect_that("clocks", is_full, "in hundredths of a second");
        } else {
            wrong.expect_that("clocks", last.plies() < 2, "a clock for each move");
        }
        // Lichess may mark a third check as a check or as the end of the game.
        let unmarked = |moves: &str| moves.replace(['+', '#'], "");
        let moves = san_moves(&replay(last)?).join(" ");
        wrong.expect_text("moves", &unmarked(&game.moves), &unmarked(&moves));
        wrong.none_in(text)?;
        Ok("it has the stream's players, moves and result".to_owned())
    }

    pub fn event_stream(&self) -> Verdict {
        let Some(stream) = self.transcript.of_kind(CallKind::EventStream).next() else {
            return Err(Doubt::Skipped(
                "the account may be online, and a second stream would cut off a running bot. To \
                 try it, stop the bot and close Lichess in your browser",
            ));
        };
        ensure_sound(stream)?;
        let (mut has_started, mut has_finished) = (false, false);
        for (_, line) in self.transcript.lines(CallKind::EventStream) {
            match wire::read(line).flawless()? {
                Event::GameStart { game } if game.id() == Some(self.game) => {
                    judge_terms(&game).none_in(line)?;
                    has_started = true;
                }
                Event::GameFinish { game } if game.id() == Some(self.game) => {
                    let last = &self.last_state()?.state;
                    let mut wrong = judge_terms(&game);
                    wrong.expect_text("status.name", &game.status.name, &last.status);
                    wrong.expect_text("winner", &game.winner, &last.winner);
                    wrong.none_in(line)?;
                    has_finished = true;
                }
                _ => {}
            }
        }
        for (kind, has_come) in [("gameStart", has_started), ("gameFinish", has_finished)] {
            if !has_come {
                return Err(format!("it sent no {kind} for the game").into());
            }
        }
        longest_keep_alive_gap(std::iter::once(stream))?;
        Ok("it sent gameStart, gameFinish and keep-alives".to_owned())
    }
}

/// The fields by which a running bot knows the trial's game.
fn judge_terms(game: &GameSummary) -> Differences {
    let mut wrong = Differences::default();
    wrong.expect_text("color", &game.color, "white");
    wrong.expect_text("speed", &game.speed, SPEED);
    wrong.expect("opponent.ai", game.opponent.ai, AI_LEVEL);
    wrong
}

fn compare_listed(game: &GameSummary, heard: &HeardState, answered_at: Moment) -> Differences {
    let mut wrong = judge_terms(game);
    if heard.state.ending().is_none() {
        wrong.expect("isMyTurn", game.is_my_turn, heard.plies().is_multiple_of(2));
        wrong.expect("hasMoved", Some(game.has_moved), heard.plies() > 0);
        let most = heard.state.wtime.unwrap_or_default() / 1000.0 + 1.0;
        let least = most - (answered_at - heard.at + SAME_TIME).as_secs_f64();
        let fits = |seconds: u64| (least..=most).contains(&(seconds as f64));
        wrong.expect_that(
            "secondsLeft",
            game.seconds_left.is_some_and(fits),
            "our clock",
        );
    }
    wrong
}

fn last_move_as_listed(heard: &HeardState) -> String {
    let last = replay(heard)
        .ok()
        .and_then(|game| game.moves().last().copied());
    let uci = last.map_or(String::new(), |mv| {
        mv.to_uci(CastlingMode::Chess960).to_string()
    });
    uci.chars().take(4).collect()
}

/// Fails if a stream was refused or broken, or had a line that was too long.
fn ensure_sound(stream: &Exchange) -> Result<(), String> {
    let path = stream.call.path();
    for (_, event) in &stream.events {
        match event {
            StreamEvent::Closed(Some(failure)) => return Err(format!("{path}: {failure}")),
            StreamEvent::Line(Err(too_long)) => return Err(format!("{path}: {too_long}")),
            _ => {}
        }
    }
    Ok(())
}
