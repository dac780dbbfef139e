//! Where our clock went in a recorded game: what the server charged for each turn, and why.

use super::timeline;
use crate::bot::recording::action::RecordedAction;
use crate::bot::recording::entry::{Entry, Record, RecordedInput, Step};
use crate::lichess::wire::{self, GameEvent, GameFull, GameState};
use crate::lichess::{Ending, Id};
use crate::store::Outcome;

/// Times are in seconds.
#[derive(Default)]
struct Turn {
    /// When the stream showed that it is our move.
    heard_at: Option<f64>,
    first_sent_at: Option<f64>,
    uci: String,
    tries: usize,
}

struct Row {
    label: String,
    tries: usize,
    /// Charged, and its three parts.
    seconds: [f64; 4],
    left: f64,
}

#[derive(Default)]
struct Accounts {
    account: Option<Id>,
    /// None until a stream has given the game.
    we_are_white: Option<bool>,
    /// 0 if we have the first move, and 1 if the second.
    our_parity: usize,
    increment: f64,
    /// The plies before our next move, and our clock as that turn begins.
    next_ply: usize,
    clock: Option<f64>,
    turn: Turn,
    stopped_playing_at: Option<f64>,
    is_over: bool,
    rows: Vec<Row>,
}

impl Accounts {
    fn on_step(&mut self, step: &Step, time: f64) {
        if let Some(shared) = &step.shared {
            self.account.clone_from(&shared.account);
        }
        if let RecordedInput::Line(body) = &step.input {
            match body.text().and_then(|text| wire::read(text).value) {
                Some(GameEvent::GameFull(full)) => {
                    self.on_players(&full);
                    self.on_state(&full.state, time);
                }
                Some(GameEvent::GameState(state)) => self.on_state(&state, time),
                _ => {}
            }
        }
        for act in &step.acts {
            match &act.action {
                RecordedAction::Move { uci, .. } => {
                    self.turn.first_sent_at.get_or_insert(time);
                    self.turn.uci.clone_from(uci);
                    self.turn.tries += 1;
                }
                RecordedAction::ReleaseEngine => self.stopped_playing_at = Some(time),
                RecordedAction::SaveResult {
                    outcome: Outcome::Loss,
                    ending,
                } if Ending::from_status(ending) == Ending::OutOfTime => self.on_flag(time),
                _ => {}
            }
        }
    }

    /// A failing stream never gives the last state, but the clock is known to have run out.
    fn on_flag(&mut self, time: f64) {
        if let Some(before) = self.clock
            && !self.is_over
        {
            self.is_over = true;
            self.end_turn(before, 0.0, false, self.stopped_playing_at.unwrap_or(time));
        }
    }

    fn on_players(&mut self, full: &GameFull) {
        if let Some(account) = &self.account {
            let we_are_white = account.is_user(full.white.id.as_ref());
            let white_begins = !full.initial_fen.contains(" b ");
            self.we_are_white = Some(we_are_white);
            self.our_parity = usize::from(we_are_white != white_begins);
        }
        let increment_ms = full.clock.as_ref().map_or(0, |clock| clock.increment);
        self.increment = increment_ms as f64 / 1000.0;
    }

    fn on_state(&mut self, state: &GameState, time: f64) {
        let ours = |white| if white { state.wtime } else { state.btime };
        let (Some(clock_ms), Some(moves)) = (self.we_are_white.and_then(ours), &state.moves) else {
            return;
        };
        if self.is_over {
            return;
        }
        self.is_over = state.ending().is_some();
        let (left, plies) = (clock_ms / 1000.0, moves.split_whitespace().count());
        let next_ply = plies + (plies + self.our_parity) % 2;
        let has_moved = next_ply > self.next_ply;
        if let Some(before) = self.clock
            && (has_moved || self.is_over && plies == next_ply)
        {
            self.end_turn(before, left, has_moved, time);
        }
        // The first state, our move, or a takeback.
        if self.clock.is_none() || next_ply != self.next_ply {
            (self.next_ply, self.clock) = (next_ply, Some(left));
            self.turn = Turn::default();
        }
        if plies == next_ply {
            self.turn.heard_at.get_or_insert(time);
        }
    }

    fn end_turn(&mut self, before: f64, left: f64, has_moved: bool, time: f64) {
        // No clock runs for each side's first move.
        let gained = if has_moved && self.next_ply >= 2 {
            self.increment
        } else {
            0.0
        };
        let charged = (before + gained - left).max(0.0);
        if !has_moved && charged == 0.0 {
            return;
        }
        let turn = &self.turn;
        let sent_at = turn.first_sent_at.unwrap_or(time);
        let thinking = (sent_at - turn.heard_at.unwrap_or(sent_at)).min(charged);
        let sending = (time - sent_at).min(charged - thinking);
        let what = match (has_moved, turn.tries) {
            (true, _) => turn.uci.clone(),
            (false, 0) => "none sent".to_owned(),
            (false, _) => format!("{} unplayed", turn.uci),
        };
        self.rows.push(Row {
            label: format!("{} {what}", self.next_ply / 2 + 1),
            tries: turn.tries,
            seconds: [charged, charged - thinking - sending, thinking, sending],
            left,
        });
    }
}

pub fn lines(excerpt: &[Record]) -> Vec<String> {
    let mut accounts = Accounts::default();
    for (record, time) in excerpt.iter().zip(timeline::times(excerpt)) {
        if let Entry::Step(step) = &record.entry {
            accounts.on_step(step, time);
        }
    }
    let Some(last) = accounts.rows.last() else {
        return vec!["The recording shows no turn of ours to its end.".to_owned()];
    };
    let rows = &accounts.rows;
    let total = Row {
        label: "in all".to_owned(),
        tries: rows.iter().map(|row| row.tries).sum(),
        seconds: [0, 1, 2, 3].map(|column| rows.iter().map(|row| row.seconds[column]).sum()),
        left: last.left,
    };
    let mut lines = vec![
        "Where our clock went, in seconds:".to_owned(),
        "move                charged   unheard  thinking   sending  tries      left".to_owned(),
    ];
    for row in rows.iter().chain([&total]) {
        let figures = row
            .seconds
            .map(|seconds| format!("{seconds:10.2}"))
            .concat();
        let Row {
            label, tries, left, ..
        } = row;
        lines.push(format!("{label:17}{figures}{tries:7}{left:10.2}"));
    }
    lines
}
