//! Asks the server about finished games that their streams did not see to the end.
//!
//! The event stream does not repeat what it could not deliver, so each time it opens, the list of
//! the account's finished games is read. A game that thrice played, but whose result, last moves or
//! change of rating did not come, is exported by itself, as the list leaves out aborted games.

use std::time::Duration;

use shakmaty::san::SanPlus;
use shakmaty::{CastlingMode, Color};

use crate::bot::context::Context;
use crate::bot::context::outbox::Answer;
use crate::bot::game::sessions::Games;
use crate::bot::game::{GameResult, describe_game, save_rating_change, save_result};
use crate::lichess::wire::{ExportedPlayer, FinishedGame};
use crate::lichess::{Call, CallKind, Id, VARIANT};
use crate::rules::Game;
use crate::store::ledger::Known;
use crate::store::{GameInfo, GameRecord};
use crate::util::backoff::{Backoff, Waits, seconds};
use crate::util::time::Moment;

/// The server sends as few as 20 games a second.
const PAGE_SIZE: u32 = 50;
const BETWEEN_READINGS: Duration = Duration::from_secs(20);
const RETRY: Waits = seconds(5, 600);
/// The list is sorted by start, so a game that was still running can later appear among older ones.
const OVERLAP_MS: i64 = 10 * 60 * 1000;
/// How long an export is put off, as what is missing may still come on the event stream.
const EVENT_DELAY: Duration = Duration::from_secs(10);
/// With their back-off, these take about an hour.
const MAX_EXPORT_ATTEMPTS: u32 = 12;

/// One reading of the list, a page at a time from its newest game.
#[derive(Clone, Copy, Default)]
struct Reading {
    /// None on the first run, which only asks when the account's newest game began.
    since_ms: Option<i64>,
    /// Where the next page begins.
    until_ms: Option<i64>,
    newest_ms: Option<i64>,
}

impl Reading {
    fn next_page(&self, user: &Id) -> Call {
        Call::UserGames {
            user: user.clone(),
            since_ms: self.since_ms,
            until_ms: self.until_ms,
            max: self.since_ms.map_or(1, |_| PAGE_SIZE),
        }
    }
}

#[derive(Default)]
pub struct FinishedGames {
    was_connected: bool,
    is_reading_due: bool,
    reading: Option<Reading>,
    backoff: Backoff,
    games_since_reading: u32,
    to_export: Vec<(Id, Backoff)>,
}

impl FinishedGames {
    /// Starts over, as the history may turn out to lack older games.
    pub fn read_again(&mut self) {
        (self.is_reading_due, self.reading) = (true, None);
    }

    /// `info` is what has been stored of the game, if anything.
    pub fn on_game_over(&mut self, id: &Id, info: Option<&GameInfo>, now: Moment) {
        let is_complete = |info: &GameInfo| {
            Known::of(info) == Known::ResultAndMoves && !info.awaits_rating_change()
        };
        if !info.is_some_and(is_complete) {
            self.to_export
                .push((id.clone(), Backoff::due_at(now + EVENT_DELAY)));
        }
        // Reading the list now and then leaves little for the next start to read.
        self.games_since_reading += 1;
        self.is_reading_due |= self.games_since_reading >= PAGE_SIZE;
    }

    pub fn on_rating_change(&mut self, id: &Id, change: i32, cx: &mut Context) {
        let game = id.to_string();
        if cx.ledger.known(&game) == Known::ResultAndMoves {
            self.to_export.retain(|(other, _)| other != id);
        }
        save_rating_change(game, change, cx);
    }

    /// `is_connected` says whether the event stream is open.
    pub fn poll(&mut self, is_connected: bool, cx: &mut Context) {
        self.is_reading_due |= is_connected && !self.was_connected;
        self.was_connected = is_connected;
        let now = cx.now();
        let Some(account) = &cx.account else { return };
        if is_connected
            && (self.is_reading_due || self.reading.is_some())
            && cx.timers.due_or_schedule(self.backoff.retry_at)
            && cx.may_send(CallKind::ExportGame)
        {
            if self.reading.is_none() {
                (self.is_reading_due, self.games_since_reading) = (false, 0);
            }
            let complete_before_ms = cx.state.finished_games.complete_before_ms;
            let reading = self.reading.get_or_insert(Reading {
                since_ms: complete_before_ms.max(cx.ledger.remembers_since_ms()),
                ..Reading::default()
            });
            cx.outbox.send(reading.next_page(&account.id), now);
        }
        self.to_export
            .retain(|(_, backoff)| backoff.failures <= MAX_EXPORT_ATTEMPTS);
        for (id, backoff) in &mut self.to_export {
            if cx.send_when_due(backoff.retry_at, Call::ExportGame(id.clone())) {
                backoff.on_failure(RETRY, now, &mut cx.rng);
            }
        }
    }

    /// Stores what the history lacks of the games in an answer. Returns those that it stored.
    pub fn on_answer(
        &mut self,
        answer: &Answer,
        games: &Games,
        cx: &mut Context,
    ) -> Vec<GameRecord> {
        let finished = match (&answer.call, &answer.reply) {
            (Call::UserGames { user, .. }, _) => self.on_page(user, answer, cx),
            (_, Ok(body)) => Vec::from_iter(cx.read("a finished game", body)),
            (_, Err(_)) => Vec::new(),
        };
        let mut stored = Vec::new();
        for game in finished.iter().rev() {
            stored.extend(self.store(game, games, cx));
        }
        stored
    }

    /// Moves on to the next page, and gives this one's games.
    fn on_page(&mut self, user: &Id, answer: &Answer, cx: &mut Context) -> Vec<FinishedGame> {
        // A slow answer can come after the answer to the same question asked again.
        let Some(mut reading) = self.reading.filter(|it| it.next_page(user) == answer.call) else {
            return Vec::new();
        };
        let Ok(body) = &answer.reply else {
            self.backoff.on_failure(RETRY, cx.now(), &mut cx.rng);
            return Vec::new();
        };
        self.reading = None;
        let lines = body.lines().filter(|line| !line.trim().is_empty());
        let is_full = lines.clone().count() >= PAGE_SIZE as usize;
        let page: Vec<FinishedGame> = lines
            .filter_map(|line| cx.read("a line of the list of finished games", line))
            .collect();
        let starts = page.iter().filter_map(started_ms);
        reading.newest_ms = reading.newest_ms.max(starts.clone().max());
        self.backoff = Backoff::due_at(cx.now() + BETWEEN_READINGS);

        // What the account played before thrice first ran is not thrice's history.
        let Some(since_ms) = reading.since_ms else {
            let after_newest = reading.newest_ms.map_or(0, |ms| ms.saturating_add(1));
            cx.state.edit().finished_games.complete_before_ms = Some(after_newest);
            return Vec::new();
        };
        // Pages overlap by a millisecond, in which several games may have begun.
        let until_ms = starts.min().map(|oldest| oldest.saturating_add(1));
        if is_full && until_ms.is_some() && until_ms != reading.until_ms {
            self.reading = Some(Reading {
                until_ms,
                ..reading
            });
            self.backoff = Backoff::default();
        } else if let Some(newest_ms) = reading.newest_ms {
            cx.state.edit().finished_games.complete_before_ms =
                Some(since_ms.max(newest_ms - OVERLAP_MS));
        }
        page
    }

    /// Stores a game and returns it, unless the history has all of it or its session will store it.
    fn store(
        &mut self,
        game: &FinishedGame,
        games: &Games,
        cx: &mut Context,
    ) -> Option<GameRecord> {
        let id = game.id.as_ref()?;
        let result = GameResult::new(&game.status, &game.winner)?;
        self.to_export.retain(|(other, _)| other != id);
        let mut record = read_record(id, game, cx)?;
        if games.has_session(id) || cx.ledger.known(id.as_str()) == Known::ResultAndMoves {
            self.on_rating_change(id, record.info.rating_change?, cx);
            return None;
        }
        cx.enter_past_game(&record.info);
        result.write_on(&mut record.info);
        save_result(&record, cx);
        Some(record)
    }
}

fn started_ms(game: &FinishedGame) -> Option<i64> {
    game.created_at?.try_into().ok()
}

/// The game without its result. None if it is not ours, not three-check, or that of `thrice trial`.
fn read_record(id: &Id, game: &FinishedGame, cx: &Context) -> Option<GameRecord> {
    let (white, black) = (&game.players.white, &game.players.black);
    let is_ours = |player: &ExportedPlayer| cx.is_own_account(player.user.id.as_ref());
    let us = Color::ALL
        .into_iter()
        .find(|color| is_ours(color.fold_wb(white, black)))?;
    let (ours, theirs) = (us.fold_wb(white, black), us.fold_wb(black, white));
    if game.variant != VARIANT || game.is_trial() {
        return None;
    }

    let played = replay(&game.moves);
    let info = GameInfo {
        started_ms: started_ms(game)?,
        ended_ms: game.last_move_at.and_then(|ms| ms.try_into().ok()),
        rating_change: ours.rating_diff,
        rated: game.rated,
        in_arena: game.source == "arena",
        initial_seconds: game.clock.as_ref().map(|clock| clock.initial),
        increment_seconds: game.clock.as_ref().map_or(0, |clock| clock.increment),
        plies: played.ply() as u32,
        level: cx.ledger.get(id.as_str()).and_then(|entry| entry.level),
        ..describe_game(id, us, &ours.to_player(), &theirs.to_player(), cx)
    };
    // The export gives the clocks in hundredths of a second.
    let clock_ms = |ply: usize| Some(game.clocks.get(ply)?.saturating_mul(10));
    Some(GameRecord {
        info,
        moves: played.move_list(CastlingMode::Chess960),
        clocks_ms: (0..played.ply()).map(clock_ms).collect(),
        ..GameRecord::default()
    })
}

/// Plays moves in SAN for as long as they are legal. The result is worth having without them.
fn replay(moves: &str) -> Game {
    let mut game = Game::default();
    for text in moves.split_whitespace() {
        let san = text.parse::<SanPlus>().ok();
        match san.and_then(|san| san.san.to_move(game.position()).ok()) {
            Some(mv) => game.play(mv),
            None => break,
        }
    }
    game
}
