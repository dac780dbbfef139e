//! A recorded game in words, one line for each thing that happened.

use crate::bot::recording::entry::{Body, Entry, Record, RecordedInput, Step};
use crate::lichess::Id;
use crate::lichess::wire::{self, Event, GameEvent, GameState, Playing};
use crate::util::text::printable;

/// A timer that is this late shows a process that was held up.
const LATE_MS: u64 = 50;
const MAX_QUOTED: usize = 300;

pub fn lines(game: &Id, excerpt: &[Record]) -> Vec<String> {
    let mut lines = vec![format!("Game {game}, in seconds:")];
    for (record, time) in excerpt.iter().zip(times(excerpt)) {
        let words = match &record.entry {
            Entry::Joined(joined) => Some(format!(
                "thrice {} takes the game on, at {}",
                joined.version,
                record.date()
            )),
            Entry::Step(step) => describe_step(step),
            Entry::Gap => Some("(a gap in the recording)".to_owned()),
            entry => entry.problem_in_words(),
        };
        lines.extend(words.map(|words| format!("{time:9.3}  {words}")));
    }
    lines
}

/// For each record, the seconds since the first step or taking on of the game. Each process has a
/// monotonic clock of its own, so the dates bridge a restart.
pub fn times(excerpt: &[Record]) -> Vec<f64> {
    let mut first_ms = None;
    let mut origin = None;
    let mut times = Vec::new();
    for record in excerpt {
        let moment = match &record.entry {
            Entry::Joined(joined) => joined.at.moment(),
            Entry::Step(step) => step.at.moment(),
            _ => {
                times.push(times.last().copied().unwrap_or_default());
                continue;
            }
        };
        if let Entry::Joined(_) = record.entry {
            origin = None;
        }
        let since_first_ms = record.unix_ms - *first_ms.get_or_insert(record.unix_ms);
        let (start, start_ms) = *origin.get_or_insert((moment, since_first_ms));
        times.push(start_ms as f64 / 1000.0 + (moment - start).as_secs_f64());
    }
    times
}

fn number(serial: Option<u64>) -> String {
    serial.map_or(String::new(), |serial| format!(" #{serial}"))
}

/// None for a step that shows nothing.
fn describe_step(step: &Step) -> Option<String> {
    let mut notes = String::new();
    if let Some(late_ms) = step.late_ms.filter(|&late_ms| late_ms >= LATE_MS) {
        notes += &format!(" [THE BOT WOKE {late_ms} ms LATE]");
    }
    if let Some(took_ms) = step.took_ms.filter(|&took_ms| took_ms >= LATE_MS) {
        notes += &format!(" [HANDLED ONLY AFTER {took_ms} ms]");
    }
    for (index, act) in step.acts.iter().enumerate() {
        let separator = if index == 0 { " ->" } else { ";" };
        notes += &format!("{separator} {}{}", act.action, number(act.serial));
    }
    let is_routine = matches!(
        step.input,
        RecordedInput::Tick | RecordedInput::SearchReport(_) | RecordedInput::SearchEnded
    );
    (!is_routine || !notes.is_empty()).then(|| describe_input(step) + &notes)
}

fn describe_input(step: &Step) -> String {
    let from = number(step.serial);
    match &step.input {
        RecordedInput::Tick | RecordedInput::Background => "time passes".to_owned(),
        RecordedInput::Opened => format!("stream{from} opens"),
        RecordedInput::KeepAlive => format!("stream{from}: keep-alive"),
        RecordedInput::Line(body) => format!("stream{from}: {}", describe_line(body)),
        RecordedInput::TooLong => format!("stream{from}: a line that is too long"),
        RecordedInput::Closed => format!("stream{from} is closed by the server"),
        RecordedInput::Broken(failure) => format!("stream{from} fails: {failure}"),
        RecordedInput::Event(body) => match body.text().and_then(|text| wire::read(text).value) {
            Some(Event::GameStart { .. }) => "event: the game has started".to_owned(),
            Some(Event::GameFinish { .. }) => "event: the game is over".to_owned(),
            _ => format!("event: {}", quote(body)),
        },
        RecordedInput::Reply(_, body) if step.game.is_none() => {
            format!("list{from}: {}", describe_list(body))
        }
        RecordedInput::Reply(..) => format!("call{from}: ok"),
        RecordedInput::Failed(_, failure) => format!("call{from} fails: {failure}"),
        RecordedInput::EngineReady => "the engine is ready".to_owned(),
        RecordedInput::SearchReport(found) => {
            format!("search{from}: {} at depth {}", found.best, found.depth)
        }
        RecordedInput::SearchEnded => format!("search{from} ends"),
        RecordedInput::Reload => "the settings are reloaded".to_owned(),
        RecordedInput::Told(words) => words.clone(),
    }
}

fn describe_line(body: &Body) -> String {
    let event = body
        .text()
        .and_then(|text| wire::read(text).flawless().ok());
    match event {
        Some(GameEvent::GameFull(full)) => {
            let (white, black) = (full.white.label(), full.black.label());
            format!("{white} against {black}, {}", describe_state(&full.state))
        }
        Some(GameEvent::GameState(state)) => describe_state(&state),
        Some(GameEvent::ChatLine(line)) => format!("chat from {}: {}", line.username, line.text),
        _ => quote(body),
    }
}

fn describe_state(state: &GameState) -> String {
    let moves = state.moves.as_deref().unwrap_or_default();
    let mut parts = vec![match moves.split_whitespace().enumerate().last() {
        Some((before, last)) => format!("ply {} {last}", before + 1),
        None => "no moves".to_owned(),
    }];
    let [white, black] = [state.wtime, state.btime].map(|ms| ms.unwrap_or_default() / 1000.0);
    parts.push(format!("clocks {white:.2} and {black:.2}"));
    if state.wdraw || state.bdraw {
        parts.push("a draw is offered".to_owned());
    }
    if state.wtakeback || state.btakeback {
        parts.push("a takeback is offered".to_owned());
    }
    if state.status != "started" {
        parts.push(state.status.clone());
    }
    if !state.winner.is_empty() {
        parts.push(format!("{} wins", state.winner));
    }
    parts.join(", ")
}

fn describe_list(body: &Body) -> String {
    let Some(games) = body
        .text()
        .and_then(|text| wire::read(text).value)
        .and_then(Playing::games)
    else {
        return quote(body);
    };
    let entries = games.iter().map(|game| {
        let turn = match game.is_my_turn {
            Some(true) => "our move",
            Some(false) => "their move",
            None => "whose move is not said",
        };
        let id = game.id().map_or("?", Id::as_str);
        format!("{id} {turn}")
    });
    format!("[{}]", Vec::from_iter(entries).join(", "))
}

fn quote(body: &Body) -> String {
    printable(body.text().unwrap_or("(too long to record)"), MAX_QUOTED)
}
