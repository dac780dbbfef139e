//! Grows the book while the bot is idle: first where recent games keep going, then from the games
//! that it lost and the other lines that opponents play, and then in the likeliest gaps.

use std::borrow::Cow;
use std::collections::{HashSet, VecDeque};
use std::time::Duration;

use shakmaty::{Color, Move, Position};

use super::context::Context;
use super::message::{Action, Serial, StoredOpenings, StudyJob};
use crate::engine::Score;
use crate::engine::book::{
    Choice, DECIDED, Effort, Entry, GapSearch, MAX_POSITIONS, PlayedGame, PlayedGames, Purpose,
    Task, next_gap,
};
use crate::engine::net::Net;
use crate::rules::{Game, pgn};
use crate::status::{BookChange, StudyView};
use crate::store::{Change, GameRecord, Outcome};
use crate::time::Moment;

/// The rest of the book's room is kept for lines from real games.
const MAX_POSITIONS_FOR_GAPS: usize = MAX_POSITIONS * 3 / 4;
const MAX_CHANGES: usize = 20;
/// A move of a lost game is reported if another is better by this much.
const MISTAKE: i32 = 100;
/// After a failed search, or with nothing to study.
const RETRY: Duration = Duration::from_secs(60);

struct Running {
    serial: Serial,
    task: Task,
    /// Its line in SAN.
    line: String,
}

/// Why no position is being studied.
#[derive(Clone, Copy, Default, strum::Display)]
enum Wait {
    #[default]
    #[strum(to_string = "the stored games are being read")]
    Starting,
    #[strum(to_string = "the bot is paused or stopping")]
    Closed,
    #[strum(to_string = "a game needs the cores")]
    Playing,
    #[strum(to_string = "its last search failed, and it tries again within a minute")]
    Failed,
    #[strum(to_string = "the book is full")]
    BookFull,
    #[strum(to_string = "there is nothing to study until another game is played")]
    NoTask,
}

#[derive(Default)]
pub struct Study {
    /// None until the history has been read.
    played: Option<PlayedGames>,
    running: Option<Running>,
    /// The runtime holds an engine for study.
    has_engine: bool,
    resume_at: Moment,
    /// Holds while nothing is running.
    wait: Wait,
    searches: u64,
    /// The latest change to each position, newest first, with the moves that lead there.
    changes: VecDeque<(Vec<Move>, BookChange)>,
}

impl Study {
    pub fn on_openings_read(&mut self, stored: StoredOpenings, cx: &mut Context) {
        if let Some(book) = stored.book {
            cx.book = Cow::Owned(book);
        }
        self.played = Some(stored.played);
        self.resume_at = cx.now();
    }

    pub fn on_game_over(&mut self, record: &GameRecord, now: Moment) {
        if let (Some(played), Some(game)) = (&mut self.played, played_game(record)) {
            played.add(&game);
            self.resume_at = now;
        }
    }

    /// None if the search failed.
    pub fn on_studied(&mut self, serial: Serial, entry: Option<Entry>, cx: &mut Context) {
        let Some(running) = self.running.take_if(|running| running.serial == serial) else {
            return;
        };
        let Some(entry) = entry else {
            return self.retry_later(Wait::Failed, cx);
        };
        if !self.make_room_for(&entry, cx) {
            return self.retry_later(Wait::BookFull, cx);
        }
        let before = cx.book.choices_along(&entry.line);
        cx.book.to_mut().insert(entry.clone());
        let after = cx.book.choices_along(&entry.line);
        cx.outbox.push(Action::Save(Change::BookEntry(entry)));
        self.searches += 1;
        if let Some((ply, text)) = describe_change(&running.task, &before, &after) {
            tracing::info!("the book has changed. {text}");
            let at_ms = cx.timers.both_clocks().unix_time.as_millis() as u64;
            let line = running.task.game.moves()[..ply].to_vec();
            self.changes.retain(|(earlier, _)| *earlier != line);
            self.changes.push_front((line, BookChange { at_ms, text }));
            self.changes.truncate(MAX_CHANGES);
        }
    }

    fn retry_later(&mut self, wait: Wait, cx: &mut Context) {
        self.wait = wait;
        self.resume_at = cx.now() + RETRY;
        cx.timers.schedule(self.resume_at);
    }

    /// Gives up an entry if the book is full, and returns whether there is room.
    fn make_room_for(&self, entry: &Entry, cx: &mut Context) -> bool {
        if cx.book.positions() < MAX_POSITIONS || cx.book.entry(&entry.board()).is_some() {
            return true;
        }
        let played = self.played.as_ref();
        let Some(useless) = played.and_then(|played| played.least_useful(&cx.book).cloned()) else {
            return false;
        };
        cx.book.to_mut().remove(&useless.line);
        cx.outbox
            .push(Action::Save(Change::BookEntryRemoved(useless)));
        true
    }

    /// `is_open` unless the bot is paused or stopping. While a game runs, the runtime holds a
    /// search where it is, and no new one is chosen.
    pub fn poll(&mut self, is_open: bool, is_playing: bool, cx: &mut Context) {
        if !is_open || !cx.settings.study.enabled {
            self.running = None;
            self.wait = Wait::Closed;
            self.resume_at = Moment::default();
            if std::mem::take(&mut self.has_engine) {
                cx.outbox.push(Action::StopStudy);
            }
        } else if self.running.is_none() && !is_playing && cx.timers.due_or_schedule(self.resume_at)
        {
            match self.next_task(cx) {
                Some(task) => self.start(task, cx),
                None if self.played.is_none() => self.retry_later(Wait::Starting, cx),
                None => self.retry_later(Wait::NoTask, cx),
            }
        }
    }

    fn next_task(&self, cx: &Context) -> Option<Task> {
        let played = self.played.as_ref()?;
        let effort = Effort {
            nodes: cx.settings.study.kilonodes * 1000,
            net: Net::embedded_checksum(),
        };
        let from_games = played
            .next_recurring_position(&cx.book, effort)
            .or_else(|| played.next_lost_position(&cx.book, effort))
            .or_else(|| played.next_played_position(&cx.book, effort));
        from_games.or_else(|| {
            let search = GapSearch {
                effort,
                may_add: cx.book.positions() < MAX_POSITIONS_FOR_GAPS,
                played: &played.positions(),
                in_progress: &HashSet::new(),
            };
            next_gap(&cx.book, &search)
        })
    }

    fn start(&mut self, task: Task, cx: &mut Context) {
        let serial = cx.outbox.new_serial();
        let job = StudyJob {
            serial,
            task: task.clone(),
        };
        cx.outbox.push(Action::Study(Box::new(job)));
        self.has_engine = true;
        self.running = Some(Running {
            serial,
            line: pgn::numbered_line(task.game.start(), task.game.moves()),
            task,
        });
    }

    /// None if study is off.
    pub fn view(&self, is_playing: bool, cx: &Context) -> Option<StudyView> {
        let running = self.running.as_ref().filter(|_| !is_playing);
        let wait = if is_playing { Wait::Playing } else { self.wait };
        let changes = self.changes.iter().map(|(_, change)| change.clone());
        cx.settings.study.enabled.then(|| StudyView {
            purpose: running.map(|running| running.task.purpose.to_string()),
            line: running.map(|running| running.line.clone()),
            waiting: running.is_none().then(|| wait.to_string()),
            searches: self.searches,
            changes: changes.collect(),
        })
    }
}

/// None for a game that teaches the book nothing.
pub fn played_game(record: &GameRecord) -> Option<PlayedGame> {
    let info = &record.info;
    if info.level.is_some() || record.initial_fen.is_some() || !info.is_reviewable() {
        return None;
    }
    let game = record.game().ok()?;
    let over_the_board = info.ending.as_ref()?.is_over_the_board();
    let lost_as = (info.outcome == Outcome::Loss && over_the_board).then(|| info.color());
    let mut plies = game.ply();
    let is_lost = |score: Option<i32>| score.is_some_and(|score| score <= -DECIDED);
    if lost_as.is_some()
        && let Some(lost) = record.stats.iter().find(|stats| is_lost(stats.score))
    {
        plies = plies.min(lost.ply);
    }
    Some(PlayedGame {
        moves: game.moves()[..plies].iter().map(|&mv| mv.into()).collect(),
        lost_as,
    })
}

/// The first position on the task's line whose best move has changed, or else the move that lost
/// a game: its ply, and the words. `before` and `after` hold each position's choices, best first.
fn describe_change(
    task: &Task,
    before: &[Vec<Choice>],
    after: &[Vec<Choice>],
) -> Option<(usize, String)> {
    for (ply, (before, after)) in before.iter().zip(after).enumerate() {
        let (Some(old), Some(new)) = (before.first(), after.first()) else {
            continue;
        };
        if old.mv != new.mv {
            let game = task.game.up_to(ply);
            let old = after.iter().find(|now| now.mv == old.mv).unwrap_or(old);
            let [new, old] = [new, old].map(|choice| with_score(&game, choice));
            let text = format!("{}: {} replaces {}.", place(&game), new?, old?);
            return Some((ply, text));
        }
    }
    let is_new = before.last()?.is_empty();
    let [best, .., played] = &after.last()?[..] else {
        return None;
    };
    let is_ours = task.purpose == Purpose::LostGame(task.game.position().turn());
    if !is_new || !is_ours || best.score - played.score < MISTAKE {
        return None;
    }
    let [best, played] = [best, played].map(|choice| with_score(&task.game, choice));
    let text = format!(
        "{}: {} improves on {}, from a lost game.",
        place(&task.game),
        best?,
        played?
    );
    Some((task.game.ply(), text))
}

fn place(game: &Game) -> String {
    match game.moves() {
        [] => "At the start".to_owned(),
        moves => format!("After {}", pgn::numbered_line(game.start(), moves)),
    }
}

/// Such as `2...Nc6 (White +2.10)`, which names the side that is ahead.
fn with_score(game: &Game, choice: &Choice) -> Option<String> {
    let mv = choice.mv.to_uci().to_move(game.position()).ok()?;
    let leader: Color = game.turn() ^ (choice.score < 0);
    let (name, lead) = (leader.fold_wb("White", "Black"), Score(choice.score.abs()));
    let score = match lead.mate() {
        Some(moves) => format!("{name} wins in {moves}"),
        None if choice.score == 0 => "equal".to_owned(),
        None => format!("{name} +{lead}"),
    };
    let san = pgn::numbered_san(game.position(), mv);
    Some(format!("{san} ({score})"))
}
