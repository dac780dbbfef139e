//! Records simulated runs as the runtime does, and replays their games.

use super::*;
use crate::bot::recording::act::Deed;
use crate::bot::recording::entry::{Entry, Record};
use crate::bot::recording::journal::Journal;
use crate::bot::recording::part::Part;
use crate::bot::recording::private::Secrets;
use crate::bot::recording::replay::{Verdict, replay};
use crate::bot::recording::tap::Tap;
use crate::standin::{Disturbance, random_rules};

#[derive(Default)]
pub struct Recording {
    tap: Tap,
    journal: Journal,
    settings: String,
    lines: Vec<String>,
}

impl Recording {
    pub fn handle(&mut self, brain: &mut Brain, input: Input, now: Now) -> Vec<Action> {
        let mut entries = Vec::new();
        let actions = self
            .tap
            .handle(brain, input, now, |entry| entries.push(entry));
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

    fn records(&self) -> Vec<Record> {
        let read = |line: &String| Record::from_line(line).expect(line);
        self.lines.iter().map(read).collect()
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

    fn restart_recorded(&mut self) {
        self.order(json!({"paused": 0}));
        let recording = self.recording();
        recording.journal.close(false);
        recording.tap = Tap::default();
        recording.add(Entry::Started(String::new()));
        self.restart();
    }

    fn reasons_to_save(&mut self) -> Vec<String> {
        let games = self.recording().journal.take_games_to_save();
        games.into_values().collect()
    }
}

/// The ring is taken to have dropped all that came before the game.
fn part_of(game: &str, records: &[Record]) -> Vec<Record> {
    let id = Id::try_from(game.to_owned()).unwrap();
    let is_start = |record: &Record| matches!(&record.entry, Entry::Joined(it) if it.game == id);
    let start = records.iter().position(is_start).unwrap();
    let mut part = Part::new(id);
    for record in &records[start - 1..] {
        part.add(record.clone());
    }
    part.records
}

fn play_with_faults(seed: u64) -> Sim {
    let mut rng = fastrand::Rng::with_seed(seed);
    let settings = "challenge.concurrency = 4\nengine.book = true\nlevels.default = \"auto\"";
    let mut sim = Sim::recorded(settings, seed);
    sim.engine = Engine::Erratic;
    sim.engine_takes_to_prepare = Duration::from_millis(rng.u64(..2000));
    sim.order(json!({"latency": rng.u64(0..300)}));
    for rule in random_rules() {
        sim.order(rule);
    }
    while let (_, open, ..25) = sim.server.load() {
        assert!(sim.now < START + Duration::from_secs(6 * 3600));
        if open < 2 {
            sim.order(json!({"challenge": {
                "opponent": {
                    "name": format!("Guest{}", rng.u8(..8)),
                    "is": rng.choice(["human", "human", "bot"]),
                    "style": rng.choice(["random", "random", "random", "manual"]),
                    "think_ms": rng.u64(800..4000),
                    "resigns_at": rng.usize(4..40),
                },
                "white": rng.bool(),
                "rated": rng.bool(),
                "increment_ms": rng.u64(..2) * 1000,
            }}));
        }
        let meddling = [
            json!("offer_draw"),
            json!("ask_takeback"),
            json!({"leave": 5000}),
            json!({"say": {"room": "player", "text": "one moment !wait"}}),
            json!({"say": {"room": "player", "text": format!("!level {}", rng.u8(1..=8))}}),
        ];
        match rng.u8(..100) {
            0 => sim.restart_recorded(),
            1 => sim.pause(rng.f64() * 15.0),
            2..8 => {
                for command in Disturbance::random(&mut rng).draw(&mut rng).0 {
                    sim.order(command);
                }
            }
            8..30 => {
                for game in sim.snapshot().games {
                    let command = json!({"in": [game.info.id, rng.choice(&meddling)]});
                    // It may have just ended.
                    let _ = sim.server.command(command, sim.now);
                }
            }
            _ => {}
        }
        sim.run(rng.f64() * 6.0);
    }
    sim
}

#[test]
fn each_of_many_games_at_once_replays_by_itself_with_no_difference() {
    let (mut games, mut compared) = (0, 0);
    for seed in random::seeds(0..4) {
        let mut sim = play_with_faults(seed);
        let records = sim.recording().records();
        for game in sim.records.keys() {
            let part = part_of(game, &records);
            match replay(&part) {
                Verdict::Same { actions } => (games, compared) = (games + 1, compared + actions),
                verdict => {
                    let end = match verdict {
                        Verdict::Differs { index, .. } => index + 1,
                        _ => part.len(),
                    };
                    let lines: Vec<String> = part[..end].iter().map(Record::to_line).collect();
                    let last = lines[end.saturating_sub(12)..].join("\n");
                    panic!("{last}\nseed {seed}, game {game}: {verdict:?}");
                }
            }
        }
    }
    println!("{games} games, {compared} actions");
    assert!(compared > 20 * games && games >= 20);
}

#[test]
fn a_replay_names_the_first_step_at_which_another_build_differed() {
    let mut sim = Sim::recorded("", 1);
    let game = sim.game_in_progress(60_000);
    sim.answers_within(&game, 1.0);
    let mut part = part_of(&game, &sim.recording().records());
    assert!(matches!(replay(&part), Verdict::Same { .. }));

    // That build never sent the move.
    let mut sent_at = None;
    for (index, record) in part.iter_mut().enumerate() {
        if let Entry::Step(step) = &mut record.entry
            && let Some(place) =
                (step.acts.iter()).position(|act| matches!(act.does, Deed::Move { .. }))
        {
            sent_at = Some((index, step.acts.remove(place).does));
        }
    }
    let Verdict::Differs { index, today, .. } = replay(&part) else {
        panic!("no difference");
    };
    assert_eq!(Some((index, today.last().unwrap().does.clone())), sent_at);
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
