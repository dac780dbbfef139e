//! Records simulated runs as the runtime does.

use super::*;
use crate::bot::recording::entry::{Entry, Record};
use crate::bot::recording::journal::Journal;
use crate::bot::recording::private::Secrets;
use crate::bot::recording::recorder::Recorder;

#[derive(Default)]
pub struct Recording {
    recorder: Recorder,
    journal: Journal,
    settings: String,
    lines: Vec<String>,
}

impl Recording {
    pub fn handle(&mut self, bot: &mut Bot, input: Input, now: Now) -> Vec<Action> {
        let mut entries = Vec::new();
        let actions = self
            .recorder
            .handle(bot, input, now, |entry| entries.push(entry));
        for entry in entries {
            self.add(entry);
        }
        for action in &actions {
            if let Action::Notify(notice) = action {
                self.add(Entry::of_notice(notice));
            }
        }
        actions
    }

    fn add(&mut self, mut entry: Entry) {
        Secrets::default().clean(&mut entry);
        let record = Record { unix_ms: 0, entry };
        self.journal.add(record, || self.settings.clone());
        let kept = self.journal.take_kept();
        self.lines.extend(kept.iter().map(Record::to_line));
    }
}

impl Sim {
    fn recorded(settings: &str, seed: u64) -> Self {
        let mut sim = Self::stopped(settings, seed);
        sim.recording = Some(Recording {
            settings: settings.to_owned(),
            ..Recording::default()
        });
        sim.restart();
        sim.run(1.0);
        sim
    }

    fn recording(&mut self) -> &mut Recording {
        self.recording.as_mut().unwrap()
    }

    fn reasons_to_save(&mut self) -> Vec<String> {
        let games = self.recording().journal.take_games_to_save();
        games.into_values().collect()
    }
}

#[test]
fn an_idle_day_takes_little_of_the_ring() {
    let mut sim = Sim::recorded("", 1);
    sim.run(DAY);
    let bytes: usize = sim.recording().lines.iter().map(String::len).sum();
    println!("{bytes} bytes");
    assert!(bytes < 200 << 10, "{bytes}");
}

#[test]
fn a_game_is_saved_after_a_refused_move_or_a_forfeit_but_not_after_a_refused_copy() {
    let mut sim = Sim::recorded("", 1);
    let game = sim.game_in_progress(60_000);
    sim.fault("move", json!("lose_reply"), 1);
    sim.opponent_moves(&game, "f1c4");
    sim.run(0.025);
    sim.fault("game_line", json!({"delay": 2000}), 1);
    sim.run(3.0);
    assert!(
        sim.recording()
            .lines
            .concat()
            .contains(r#"["move",{"refused""#)
    );
    sim.in_game(
        &game,
        json!({"end": {"status": "resign", "bot_wins": false}}),
    );
    sim.run(2.0);
    assert_eq!(sim.reasons_to_save(), [""; 0]);

    let game = sim.game_in_progress(60_000);
    sim.fault("move", json!({"status": 400}), 1);
    sim.answers_within(&game, 5.0);
    assert_eq!(sim.reasons_to_save(), ["a refused move"]);
    sim.in_game(
        &game,
        json!({"end": {"status": "outoftime", "bot_wins": false}}),
    );
    sim.run(2.0);
    assert_eq!(
        sim.reasons_to_save(),
        ["a refused move, then a forfeit on time"]
    );
}

#[test]
fn a_game_is_saved_after_a_panic_in_it() {
    let mut sim = Sim::recorded("", 1);
    let game = sim.game_in_progress(60_000);
    sim.planted_panics = 1;
    sim.order(json!({"emit": {"game": game, "line": "simulated bug"}}));
    sim.run(1.0);
    assert_eq!(sim.reasons_to_save(), ["a panic"]);
}
