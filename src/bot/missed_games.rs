//! Finds the games that ended while thrice was down or cut off. The event stream does not repeat
//! what it could not deliver, so each time it opens, the server's list of finished games is read.

use std::time::Duration;

use shakmaty::san::SanPlus;
use shakmaty::{CastlingMode, Color};

use super::context::Context;
use super::game::{GameResult, announce};
use super::games::Games;
use super::message::Action;
use super::outbox::Answer;
use crate::lichess::limits::back_off;
use crate::lichess::wire::{ExportedPlayer, FinishedGame};
use crate::lichess::{Call, CallKind, Id};
use crate::rules::Game;
use crate::store::{Change, GameInfo, GameRecord};
use crate::time::Moment;

/// The server sends as few as 20 games a second.
const PAGE_SIZE: u32 = 50;
const MIN_INTERVAL: Duration = Duration::from_secs(20);
const FIRST_RETRY: Duration = Duration::from_secs(5);
const LONGEST_RETRY: Duration = Duration::from_secs(600);
/// The list is by start and has only finished games, so one may yet appear behind the newest.
const OVERLAP_MS: i64 = 10 * 60 * 1000;

/// One reading of the list, a page at a time from its newest game.
#[derive(Default)]
struct Reading {
    /// Where the next page begins.
    until_ms: Option<i64>,
    /// Where the next reading may stop, once this one is complete.
    complete_before_ms: Option<i64>,
}

#[derive(Default)]
pub struct MissedGames {
    was_connected: bool,
    /// A reading is to begin.
    is_due: bool,
    reading: Option<Reading>,
    not_before: Moment,
    failures: u32,
    games_since_reading: u32,
}

impl MissedGames {
    pub fn on_game_over(&mut self, info: &GameInfo, cx: &mut Context) {
        if info.has_known_ending() {
            cx.state.edit_counted_games().add(&info.id, info.started_ms);
        }
        // Only a reading lets the counted games be forgotten.
        self.games_since_reading += 1;
        self.is_due |= self.games_since_reading >= PAGE_SIZE;
    }

    /// `is_connected` says whether the event stream is open.
    pub fn poll(&mut self, is_connected: bool, cx: &mut Context) {
        self.is_due |= is_connected && !self.was_connected;
        self.was_connected = is_connected;
        let now = cx.now();
        let Some(account) = &cx.account else { return };
        let may_ask = is_connected
            && (self.is_due || self.reading.is_some())
            && cx.timers.due_or_schedule(self.not_before)
            && cx.outbox.may_send(CallKind::ExportGame, now);
        if !may_ask {
            return;
        }
        if self.reading.is_none() {
            self.is_due = false;
            self.games_since_reading = 0;
        }
        let since_ms = cx.state.counted_games().complete_before_ms();
        let call = Call::UserGames {
            user: account.id.clone(),
            since_ms,
            until_ms: self.reading.get_or_insert_default().until_ms,
            max: if since_ms.is_some() { PAGE_SIZE } else { 1 },
        };
        cx.outbox.send(call, now);
    }

    /// Stores and announces the games that were missed, and gives them.
    pub fn on_answer(
        &mut self,
        answer: &Answer,
        games: &Games,
        cx: &mut Context,
    ) -> Vec<GameRecord> {
        let (
            Call::UserGames {
                since_ms, until_ms, ..
            },
            Some(reading),
        ) = (&answer.call, &mut self.reading)
        else {
            return Vec::new();
        };
        // A slow answer can come after that to the same question asked again.
        if (*since_ms, *until_ms)
            != (
                cx.state.counted_games().complete_before_ms(),
                reading.until_ms,
            )
        {
            return Vec::new();
        }
        let Ok(body) = &answer.reply else {
            self.failures += 1;
            let wait = back_off(FIRST_RETRY, LONGEST_RETRY, self.failures, &mut cx.rng);
            self.not_before = cx.now() + wait;
            return Vec::new();
        };
        self.failures = 0;
        let lines = body.lines().filter(|line| !line.trim().is_empty());
        let page: Vec<FinishedGame> = lines
            .filter_map(|line| cx.read("a line of the list of finished games", line))
            .collect();
        let newest_ms = page.iter().filter_map(started_ms).max();

        // What the account played before thrice first ran is not thrice's history.
        if since_ms.is_none() {
            self.end_reading(Some(newest_ms.map_or(0, |ms| ms.saturating_add(1))), cx);
            return Vec::new();
        }

        let mut complete_before_ms = reading
            .complete_before_ms
            .or(newest_ms.map(|ms| ms - OVERLAP_MS));
        let mut missed = Vec::new();
        for game in page.iter().rev() {
            let Some((id, record)) = read_record(game, cx) else {
                continue;
            };
            if games.has_session(&id) {
                // Its session counts it. If that learns nothing, the next reading does.
                complete_before_ms = complete_before_ms.min(Some(record.info.started_ms));
                save_rating_change(&record.info, cx);
            } else if cx.state.counted_games().contains(id.as_str()) {
                save_rating_change(&record.info, cx);
            } else {
                missed.extend(count(&id, game, record, cx));
            }
        }

        // Pages overlap by a millisecond, in which several games may have begun.
        let oldest_ms = page.iter().filter_map(started_ms).min();
        if page.len() >= PAGE_SIZE as usize && oldest_ms != *until_ms {
            *reading = Reading {
                until_ms: oldest_ms,
                complete_before_ms,
            };
        } else {
            self.end_reading(complete_before_ms, cx);
        }
        missed
    }

    fn end_reading(&mut self, complete_before_ms: Option<i64>, cx: &mut Context) {
        if let Some(time) = complete_before_ms {
            cx.state.edit_counted_games().set_complete_before(time);
        }
        self.reading = None;
        self.not_before = cx.now() + MIN_INTERVAL;
    }
}

fn save_rating_change(info: &GameInfo, cx: &mut Context) {
    if let Some(change) = info.rating_change {
        let game = info.id.clone();
        cx.outbox
            .push(Action::Save(Change::Rating { game, change }));
    }
}

/// Stores and announces a game. None if it has not ended.
fn count(
    id: &Id,
    game: &FinishedGame,
    mut record: GameRecord,
    cx: &mut Context,
) -> Option<GameRecord> {
    GameResult::new(game.ending()?, game.winner.parse().ok()).save(&mut record, cx);
    announce(id, &record, false, cx);
    let counted = cx.state.edit_counted_games();
    counted.add(id.as_str(), record.info.started_ms);
    Some(record)
}

fn started_ms(game: &FinishedGame) -> Option<i64> {
    game.created_at?.try_into().ok()
}

/// The game without its result. None if it is not ours, or is that of `thrice trial`.
fn read_record(game: &FinishedGame, cx: &Context) -> Option<(Id, GameRecord)> {
    let id = game.id.clone()?;
    let (white, black) = (&game.players.white, &game.players.black);
    let is_ours = |player: &ExportedPlayer| cx.is_own_account(player.user.id.as_ref());
    let us = Color::ALL
        .into_iter()
        .find(|color| is_ours(color.fold_wb(white, black)))?;
    let (ours, theirs) = (us.fold_wb(white, black), us.fold_wb(black, white));
    if game.is_trial() {
        return None;
    }
    let opponent = theirs.to_player();
    let played = replay(&game.moves);
    let info = GameInfo {
        id: id.to_string(),
        url: format!("{}/{id}", cx.settings.lichess.url),
        started_ms: started_ms(game)?,
        ended_ms: game.last_move_at.and_then(|ms| ms.try_into().ok()),
        account: cx.account_name().to_owned(),
        we_are_white: us.is_white(),
        rating: ours.rating,
        rating_change: ours.rating_diff,
        opponent: opponent.label(),
        opponent_rating: opponent.rating,
        opponent_is_bot: opponent.is_bot(),
        rated: game.rated,
        initial_seconds: game.clock.as_ref().map(|clock| clock.initial),
        increment_seconds: game.clock.as_ref().map_or(0, |clock| clock.increment),
        plies: played.ply() as u32,
        ..GameInfo::default()
    };
    let clock_ms = |ply| {
        game.clocks
            .get(ply)
            .map(|hundredths: &u64| hundredths.saturating_mul(10))
    };
    let record = GameRecord {
        info,
        moves: played.move_list(CastlingMode::Chess960),
        clocks_ms: (0..played.ply()).map(clock_ms).collect(),
        ..GameRecord::default()
    };
    Some((id, record))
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
