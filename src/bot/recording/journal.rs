//! Decides which records are worth their room in the ring, and which games are worth saving.

use std::collections::BTreeMap;

use serde_json::value::RawValue;

use super::action::RecordedAction;
use super::entry::{Body, Entry, Record, RecordedInput, Step};
use crate::lichess::wire::{self, CORRESPONDENCE, GameSummary};
use crate::lichess::{CallKind, Ending, Failure, Id};
use crate::store::Outcome;
use crate::util::problem::Problem;

const NO_GAMES: &str = r#"{"nowPlaying":[]}"#;
const PANIC: &str = "a panic";

#[derive(Default)]
struct Game {
    is_correspondence: bool,
    /// The last move that was sent, and whether it was sent before.
    last_move: Option<String>,
    is_resent: bool,
    /// Why its part is saved.
    trouble: Option<String>,
}

#[derive(Default)]
pub struct Journal {
    games: BTreeMap<Id, Game>,
    /// Each search's latest report since the last other record. The next makes it worthless.
    reports: Vec<Record>,
    kept: Vec<Record>,
    to_save: BTreeMap<Id, String>,
}

impl Journal {
    /// `settings` gives the text of those in force. Each game gets a copy, as the ring may have
    /// dropped the last.
    pub fn add(&mut self, mut record: Record, settings: impl Fn() -> String) {
        let mut needs_settings = false;
        match &mut record.entry {
            Entry::Step(step) => {
                drop_correspondence_games(step);
                self.watch_for_trouble(step);
                if self.is_idle() && is_routine(step) {
                    return;
                }
                if let Some(search) = mere_report(step) {
                    self.reports.retain(|earlier| match &earlier.entry {
                        Entry::Step(earlier) => earlier.serial != Some(search),
                        _ => true,
                    });
                    return self.reports.push(record);
                }
                needs_settings = matches!(step.input, RecordedInput::Reload);
            }
            Entry::Joined(joined) => {
                let game = Game {
                    is_correspondence: joined.is_correspondence,
                    ..Game::default()
                };
                self.games.insert(joined.game.clone(), game);
                needs_settings = true;
            }
            Entry::Left(id) => {
                if let Some(why) = self.games.remove(id).and_then(|game| game.trouble) {
                    self.to_save.insert(id.clone(), why);
                }
            }
            Entry::Problem {
                kind,
                game: Some(game),
                ..
            } if *kind == Problem::Bug.to_string() => self.note_trouble(game, PANIC),
            Entry::Started(_) => needs_settings = true,
            _ => {}
        }
        self.kept.append(&mut self.reports);
        if needs_settings {
            self.kept.push(Record {
                unix_ms: record.unix_ms,
                entry: Entry::Settings(settings()),
            });
        }
        self.kept.push(record);
    }

    /// Nothing more will be added. A game that has had trouble is saved as far as it got.
    pub fn close(&mut self, after_panic: bool) {
        self.kept.append(&mut self.reports);
        for (id, game) in std::mem::take(&mut self.games) {
            let was_cut_short = after_panic && !game.is_correspondence;
            if let Some(why) = game.trouble.or(was_cut_short.then(|| PANIC.to_owned())) {
                self.to_save.insert(id, why);
            }
        }
    }

    pub fn take_kept(&mut self) -> Vec<Record> {
        std::mem::take(&mut self.kept)
    }

    /// Each with the reason. A game comes up when its trouble begins, and again when it is over.
    pub fn take_games_to_save(&mut self) -> BTreeMap<Id, String> {
        std::mem::take(&mut self.to_save)
    }

    fn is_idle(&self) -> bool {
        self.games.values().all(|game| game.is_correspondence)
    }

    fn watch_for_trouble(&mut self, step: &Step) {
        // Of two copies of a move, one is rightly refused.
        if let RecordedInput::Failed(Some(CallKind::Move), Failure::Refused { .. }) = step.input
            && let Some(id) = &step.game
            && self.games.get(id).is_some_and(|game| !game.is_resent)
        {
            self.note_trouble(id, "a refused move");
        }
        for act in &step.acts {
            let Some(id) = &act.game else { continue };
            match (&act.action, self.games.get_mut(id)) {
                (RecordedAction::Move { uci, .. }, Some(game)) => {
                    game.is_resent = game.last_move.as_ref() == Some(uci);
                    game.last_move = Some(uci.clone());
                }
                (RecordedAction::SaveResult { outcome, ending }, _) => {
                    let ending = Ending::from_status(ending);
                    if ending == Ending::UnknownFinish {
                        self.note_trouble(id, "an end that was not seen");
                    } else if *outcome == Outcome::Loss
                        && let Some(cause) = ending.forfeit_cause()
                    {
                        self.note_trouble(id, &format!("a forfeit {cause}"));
                    }
                }
                _ => {}
            }
        }
    }

    fn note_trouble(&mut self, id: &Id, what: &str) {
        let Some(game) = self.games.get_mut(id) else {
            return;
        };
        let why = match &game.trouble {
            None => what.to_owned(),
            Some(earlier) if earlier.contains(what) => return,
            Some(earlier) => format!("{earlier}, then {what}"),
        };
        game.trouble = Some(why.clone());
        self.to_save.insert(id.clone(), why);
    }
}

/// What an idle bot hears and does all day.
fn is_routine(step: &Step) -> bool {
    let is_no_news = match &step.input {
        RecordedInput::Tick | RecordedInput::KeepAlive | RecordedInput::Background => true,
        RecordedInput::Reply(Some(CallKind::Playing), body) => body.text() == Some(NO_GAMES),
        _ => false,
    };
    is_no_news
        && step
            .acts
            .iter()
            .all(|act| act.action == RecordedAction::ListGames)
}

/// The search's serial number, if the step is a report that led to nothing.
fn mere_report(step: &Step) -> Option<u64> {
    let is_report = matches!(step.input, RecordedInput::SearchReport(_));
    let has_more = !step.acts.is_empty() || step.late_ms.is_some() || step.shared.is_some();
    step.serial.filter(|_| is_report && !has_more)
}

/// Every list has them all, and a game with a short clock asks for a list each second.
fn drop_correspondence_games(step: &mut Step) {
    #[derive(serde::Serialize, serde::Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Playing<'a> {
        #[serde(borrow)]
        now_playing: Vec<&'a RawValue>,
    }

    if let RecordedInput::Reply(Some(CallKind::Playing), body) = &mut step.input
        && let Some(text) = body.text()
        && let Ok(mut list) = serde_json::from_str::<Playing>(text)
    {
        list.now_playing.retain(|game| {
            wire::read::<GameSummary>(game.get())
                .value
                .is_none_or(|game| game.speed != CORRESPONDENCE)
        });
        *body = Body::of(serde_json::to_string(&list).unwrap_or_default());
    }
}
