//! Decides which finished game is reviewed next: first those whose losers wait for a line in the
//! chat, then one that is open on a page, then the other new ones, and then the history's, newest
//! first.

use std::collections::VecDeque;
use std::time::Duration;

use crate::bot::context::Context;
use crate::bot::context::message::{Action, ReviewJob, SearchPriority, Serial};
use crate::bot::game::say;
use crate::lichess::{Id, Room};
use crate::store::{Change, GameRecord, GameReview, ListPosition};
use crate::util::time::Moment;

/// After this, the player has left the game's page.
const CHAT_LIFETIME: Duration = Duration::from_secs(120);
/// Games beyond these are found in the history after the next start.
const MAX_WAITING: usize = 64;
/// The history is left alone until running games have been resumed.
const BACKLOG_DELAY: Duration = Duration::from_secs(5);

struct Waiting {
    record: GameRecord,
    /// Until when its summary is worth saying in the game's chat.
    tell_until: Option<Moment>,
}

#[derive(Default)]
pub struct Reviews {
    waiting: VecDeque<Waiting>,
    running: Option<(Serial, Waiting)>,
    /// The game that was started last. A page asks for it again until its review is stored.
    latest: Option<String>,
    /// When to read more unreviewed games from the history, and the game before which to look.
    /// None while they are being read, and once there are no more.
    backlog: Option<(Moment, Option<ListPosition>)>,
}

impl Reviews {
    pub fn start_backlog(&mut self, now: Moment) {
        self.backlog = Some((now + BACKLOG_DELAY, None));
    }

    /// `person_lost` says that a person has just lost it to this process, and can be told why.
    pub fn on_game_over(&mut self, record: GameRecord, person_lost: bool, cx: &mut Context) {
        let settings = &cx.settings.review;
        let tell = person_lost && settings.chat;
        if !record.info.is_reviewable() || !tell && !settings.games {
            return;
        }
        let game = Waiting {
            record,
            tell_until: tell.then(|| cx.now() + CHAT_LIFETIME),
        };
        if tell {
            self.interrupt_unless_for_chat(cx);
            self.insert_after_those_for_chat(game);
        } else {
            self.waiting.push_back(game);
        }
        self.waiting.truncate(MAX_WAITING);
    }

    pub fn on_wanted(&mut self, record: GameRecord) {
        let id = &record.info.id;
        self.waiting
            .retain(|game| game.record.info.id != *id || game.tell_until.is_some());
        let is_waiting = self.waiting.iter().any(|game| game.record.info.id == *id);
        if !is_waiting && self.latest.as_ref() != Some(id) {
            let tell_until = None;
            self.insert_after_those_for_chat(Waiting { record, tell_until });
            self.waiting.truncate(MAX_WAITING);
        }
    }

    fn insert_after_those_for_chat(&mut self, game: Waiting) {
        let place = self
            .waiting
            .partition_point(|other| other.tell_until.is_some());
        self.waiting.insert(place, game);
    }

    fn interrupt_unless_for_chat(&mut self, cx: &mut Context) {
        if let Some((_, game)) = self.running.take_if(|(_, game)| game.tell_until.is_none()) {
            cx.outbox.push(Action::StopReview);
            self.waiting.push_back(game);
        }
    }

    /// The next games of the history that have no review, newest first.
    pub fn on_unreviewed(&mut self, records: Vec<GameRecord>, now: Moment) {
        let oldest = records.last().map(|record| ListPosition::of(&record.info));
        self.backlog = oldest.map(|oldest| (now, Some(oldest)));
        for record in records {
            self.waiting.push_back(Waiting {
                record,
                tell_until: None,
            });
        }
    }

    /// None if the review failed.
    pub fn on_reviewed(&mut self, serial: Serial, review: Option<GameReview>, cx: &mut Context) {
        let Some((_, game)) = self.running.take_if(|(running, _)| *running == serial) else {
            return;
        };
        cx.outbox.push(Action::StopReview);
        let Some(review) = review else { return };
        let id = game.record.info.id;
        if game.tell_until.is_some_and(|until| cx.now() < until)
            && let Ok(id) = Id::try_from(id.clone())
        {
            say(&id, Room::Player, &review.summary, cx);
        }
        cx.outbox
            .push(Action::Save(Change::Review { game: id, review }));
    }

    pub fn poll(&mut self, cx: &mut Context) {
        if !cx.settings.review.games {
            self.interrupt_unless_for_chat(cx);
            self.waiting.retain(|game| game.tell_until.is_some());
        }
        while self.running.is_none()
            && let Some(next) = self.waiting.pop_front()
        {
            self.start(next, cx);
        }
        if self.running.is_none()
            && cx.settings.review.games
            && let Some((due, position)) = &self.backlog
            && cx.timers.due_or_schedule(*due)
        {
            cx.outbox.push(Action::FindUnreviewed(position.clone()));
            self.backlog = None;
        }
    }

    /// A game whose moves are damaged is passed over.
    fn start(&mut self, next: Waiting, cx: &mut Context) {
        let Ok(game) = next.record.game() else { return };
        let job = ReviewJob {
            serial: cx.outbox.new_serial(),
            game,
            loser: next.record.info.loser(),
            kilonodes: cx.settings.review.kilonodes,
            priority: match next.tell_until {
                Some(_) => SearchPriority::ChatReview,
                None => SearchPriority::IdleReview,
            },
        };
        self.latest = Some(next.record.info.id.clone());
        self.running = Some((job.serial, next));
        cx.outbox.push(Action::StartReview(Box::new(job)));
    }
}
