//! Picks one game's part out of a recording.

use super::action::RecordedAction;
use super::entry::{Entry, Record, RecordedInput, Step};
use crate::lichess::{CallKind, Id};

pub struct GameExcerpt {
    game: Id,
    /// The bot has the game, and its clock runs. Whatever else happens then may bear on it.
    is_live: bool,
    settings: Option<Record>,
    pub records: Vec<Record>,
}

impl GameExcerpt {
    pub fn new(game: Id) -> Self {
        Self {
            game,
            is_live: false,
            settings: None,
            records: Vec::new(),
        }
    }

    /// Takes the recording's next record.
    pub fn add(&mut self, mut record: Record) {
        let is_wanted = match &mut record.entry {
            Entry::Settings(_) if !self.is_live => {
                self.settings = Some(record);
                return;
            }
            Entry::Joined(joined) if joined.game == self.game => {
                self.records.extend(self.settings.take());
                self.is_live = !joined.is_correspondence;
                true
            }
            Entry::Left(game) if *game == self.game => {
                self.is_live = false;
                true
            }
            Entry::Saved { game, .. } => *game == self.game,
            Entry::Problem {
                game: Some(game), ..
            } => *game == self.game,
            Entry::Started(_) | Entry::Stopped(_) => std::mem::take(&mut self.is_live),
            Entry::Step(step) => {
                self.narrow(step);
                self.bears_on_the_game(step)
            }
            Entry::Joined(_) | Entry::Left(_) => false,
            Entry::Settings(_) | Entry::Problem { .. } | Entry::Panic(_) | Entry::Gap => {
                self.is_live
            }
        };
        if is_wanted {
            self.records.push(record);
        }
    }

    /// To this game, another's input only tells the time.
    fn narrow(&self, step: &mut Step) {
        let is_ours = step.game.as_ref() == Some(&self.game);
        let is_heard = match &step.input {
            RecordedInput::Event(body) => {
                (body.text()).is_none_or(|text| text.contains(self.game.as_str()))
            }
            RecordedInput::Reply(kind, _) | RecordedInput::Failed(kind, _) => {
                *kind == Some(CallKind::Playing)
            }
            RecordedInput::Reload | RecordedInput::Told(_) => true,
            _ => false,
        };
        if !(is_ours || is_heard && self.is_live) {
            (step.game, step.serial, step.input) = (None, None, RecordedInput::Tick);
        }
        step.acts.retain(|act| match &act.game {
            Some(game) => *game == self.game,
            None => self.is_live && act.action == RecordedAction::ListGames,
        });
    }

    fn bears_on_the_game(&self, step: &Step) -> bool {
        let is_felt = step.late_ms.is_some() || step.shared.is_some();
        !matches!(step.input, RecordedInput::Tick)
            || !step.acts.is_empty()
            || self.is_live && is_felt
    }
}
