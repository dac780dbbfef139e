//! Feeds one game's recorded inputs to today's brain, and finds where it first acts otherwise.
//!
//! The brain plays that game alone. What came from outside the game is taken from the recording:
//! the time, the searches, the book's moves, the lists of running games, the random numbers and the
//! lag learned in other games. Chat is not compared.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use super::act::{Act, Deed, Serials};
use super::entry::{Earlier, Entry, Heard, Joined, Record, Shared, Step, Suggestion};
use crate::bot::account::Account;
use crate::bot::brain::Brain;
use crate::bot::connection::OngoingGames;
use crate::bot::context::Context;
use crate::bot::game::{GameSession, Opponent};
use crate::bot::message::{Action, Input, SearchReport, Serial};
use crate::bot::persistent_state::PersistentState;
use crate::bot::timers::Timers;
use crate::config::Settings;
use crate::config::layers::Layers;
use crate::config::settings::LevelChoice;
use crate::engine::book::{self, Book, Effort};
use crate::engine::experience::Experience;
use crate::engine::{Level, Score};
use crate::lichess::ndjson::TooLong;
use crate::lichess::wire::{self, Event, GameEvent, Playing};
use crate::lichess::{Call, CallKind, Ending, Id, StreamEvent};
use crate::store::{GameInfo, GameRecord};
use crate::time::{Moment, Now};

const CORRESPONDENCE: &str = "it is a correspondence game, and those take turns with each other";
const NO_START: &str = "the ring no longer had its start";
const TEXT_LEFT_OUT: &str = "a line or a list was too long to be recorded";

#[derive(Debug, PartialEq)]
pub enum Verdict {
    Same {
        actions: usize,
    },
    /// `index` is the step's place among the records.
    Differs {
        index: usize,
        recorded: Vec<Act>,
        today: Vec<Act>,
    },
    /// The actions before that were the same.
    CannotGoOn {
        actions: usize,
        why: String,
    },
}

/// `part` is one game's.
pub fn replay(part: &[Record]) -> Verdict {
    let mut actions = 0;
    let cannot = |actions, why: &str| Verdict::CannotGoOn {
        actions,
        why: why.to_owned(),
    };
    let mut settings = None;
    let mut session: Option<Session> = None;
    for (index, record) in part.iter().enumerate() {
        match (&record.entry, &mut session, &settings) {
            (Entry::Settings(text), ..) => match read_settings(text) {
                Ok(read) => settings = Some(Arc::new(read)),
                Err(error) => return cannot(actions, &format!("{error:#}")),
            },
            (Entry::Joined(joined), ..) if joined.is_correspondence => {
                return cannot(actions, CORRESPONDENCE);
            }
            (Entry::Joined(joined), _, Some(settings)) => {
                session = Some(Session::new(joined, Arc::clone(settings)));
            }
            (Entry::Step(step), Some(session), Some(settings)) => {
                let today = match session.play(step, settings) {
                    Ok(today) => today,
                    Err(why) => return cannot(actions, why),
                };
                let recorded: Vec<Act> = step.acts.iter().filter(is_compared).cloned().collect();
                if !session.agrees(&recorded, &today) {
                    return Verdict::Differs {
                        index,
                        today: session.renumbered(today),
                        recorded,
                    };
                }
                actions += recorded.len();
            }
            (Entry::Gap, ..) => return cannot(actions, "the recording has a gap"),
            _ => {}
        }
    }
    match session {
        Some(_) => Verdict::Same { actions },
        None => cannot(0, NO_START),
    }
}

fn read_settings(text: &str) -> anyhow::Result<Settings> {
    let mut layers = Layers::default();
    layers.add_file("the recorded settings", text)?;
    layers.settings()
}

fn is_compared(act: &&Act) -> bool {
    act.game.is_some() && !matches!(act.does, Deed::Say(_))
}

/// A game from the moment that one process took it on.
struct Session {
    game: Id,
    brain: Brain,
    has_begun: bool,
    shared: Shared,
    serials: Serials,
    /// Today's serial number for each recorded one.
    numbers: BTreeMap<u64, u64>,
    recorded_requests: BTreeSet<String>,
    todays_requests: BTreeSet<String>,
}

impl Session {
    fn new(joined: &Joined, settings: Arc<Settings>) -> Self {
        let rng = fastrand::Rng::with_seed(0);
        let cx = Context::new(settings, Experience::default(), rng, at(joined.at.moment()));
        let stored = joined.earlier.iter();
        let unfinished = stored.map(|earlier| stored_game(&joined.game, earlier));
        Self {
            game: joined.game.clone(),
            brain: Brain::new(cx, unfinished.collect()),
            has_begun: joined.earlier.is_some(),
            shared: Shared::default(),
            serials: Serials::default(),
            numbers: BTreeMap::new(),
            recorded_requests: BTreeSet::new(),
            todays_requests: BTreeSet::new(),
        }
    }

    /// Gives what today's brain does in the game, or why the step cannot be played.
    fn play(&mut self, step: &Step, settings: &Arc<Settings>) -> Result<Vec<Act>, &'static str> {
        let now = step.at.moment();
        self.restore_context(step, settings);
        let is_announced = self.pass_on_news(step)?;
        if !std::mem::replace(&mut self.has_begun, true) && !is_announced {
            let promised = GameSession::promised(self.game.clone(), Opponent::default(), now);
            self.brain.games.add(promised);
        }
        let actions = self.brain.handle(self.input(step)?, at(now));
        if self
            .brain
            .games
            .sessions()
            .any(GameSession::is_correspondence)
        {
            return Err(CORRESPONDENCE);
        }
        let mut acts = Vec::new();
        for action in &actions {
            acts.extend(self.serials.note(action).filter(|act| is_compared(&act)));
            // Only a move's answer reaches the game. No other call is to hold up the next.
            if let Action::Call(serial, call) = action
                && !matches!(call, Call::Move { .. })
            {
                self.serials.end(*serial);
                self.brain.cx.outbox.close(*serial);
                self.brain.cx.outbox.dequeue(|queued| queued == call);
            }
        }
        Ok(acts)
    }

    fn restore_context(&mut self, step: &Step, settings: &Arc<Settings>) {
        let (cx, now) = (&mut self.brain.cx, step.at.moment());
        if let Some(shared) = &step.shared {
            self.shared = shared.clone();
        }
        cx.timers = Timers::at(at(now));
        cx.account = self.shared.account.clone().map(|id| Account {
            name: id.to_string(),
            id,
            is_bot: true,
            rating: None,
        });
        let times = &mut cx.outbox.response_times;
        times.usual_lag = Duration::from_nanos(self.shared.usual_lag_ns);
        let list_took = Duration::from_nanos(self.shared.list_took_ns);
        times.note(CallKind::Playing, now - list_took, now);
        if let Some(seed) = step.seed {
            cx.rng.seed(seed);
        }
        cx.book = Cow::Owned(book_of(step).unwrap_or_default());
        // With no player's choice remembered, the default level is this opponent's.
        cx.state = PersistentState::default();
        cx.settings = Arc::clone(settings);
        if matches!(step.heard, Heard::Line(_)) {
            let level = step.level.and_then(Level::new);
            Arc::make_mut(&mut cx.settings).levels.default =
                level.map_or(LevelChoice::Max, LevelChoice::Fixed);
        }
    }

    /// Passes on what the event stream or a list of running games says of the game. Returns whether
    /// it is named there.
    fn pass_on_news(&mut self, step: &Step) -> Result<bool, &'static str> {
        match (&step.heard, step.list) {
            (Heard::Event(body), _) => {
                let event = wire::read(body.text().ok_or(TEXT_LEFT_OUT)?).value;
                let event = event.filter(|event| match event {
                    Event::GameStart { game } | Event::GameFinish { game } => {
                        game.id() == Some(&self.game)
                    }
                    _ => false,
                });
                let is_named = event.is_some();
                if let Some(event) = event {
                    self.brain.on_event(event);
                }
                Ok(is_named)
            }
            (Heard::Reply(_, body), Some(list)) => {
                let playing = wire::read(body.text().ok_or(TEXT_LEFT_OUT)?).value;
                let mut games = playing.and_then(Playing::games).unwrap_or_default();
                games.retain(|game| game.id() == Some(&self.game));
                let is_named = !games.is_empty();
                self.brain.on_ongoing_games(&OngoingGames {
                    games,
                    requested_at: list.requested_at.moment(),
                    after_failure: list.after_failure,
                });
                Ok(is_named)
            }
            _ => Ok(false),
        }
    }

    fn input(&self, step: &Step) -> Result<Input, &'static str> {
        if matches!(step.heard, Heard::EngineReady) {
            return Ok(Input::EngineReady(self.game.clone()));
        }
        let Some(&number) = step.serial.and_then(|serial| self.numbers.get(&serial)) else {
            return Ok(Input::Tick);
        };
        let serial = Serial(number);
        let on_stream = |event| Input::Stream(serial, event);
        Ok(match &step.heard {
            Heard::Opened => on_stream(StreamEvent::Opened),
            Heard::KeepAlive => on_stream(StreamEvent::Line(Ok(String::new()))),
            Heard::Line(body) => {
                let text = body.text().ok_or(TEXT_LEFT_OUT)?;
                on_stream(StreamEvent::Line(Ok(text.to_owned())))
            }
            Heard::TooLong => on_stream(StreamEvent::Line(Err(TooLong))),
            Heard::Closed => on_stream(StreamEvent::Closed(None)),
            Heard::Broken(failure) => on_stream(StreamEvent::Closed(Some(failure.clone()))),
            Heard::Reply(..) => Input::Reply(serial, Ok(String::new())),
            Heard::Failed(_, failure) => Input::Reply(serial, Err(failure.clone())),
            Heard::SearchReport(found) => Input::SearchReport(serial, report_of(found)),
            Heard::SearchEnded => Input::SearchEnded(serial),
            _ => Input::Tick,
        })
    }

    /// Also pairs the serial numbers of what the two have begun.
    fn agrees(&mut self, recorded: &[Act], today: &[Act]) -> bool {
        let (recorded_requests, recorded) = split_off_requests(recorded);
        let (todays_requests, today) = split_off_requests(today);
        // A request may have waited behind another game's, or been sent again after a failure.
        self.recorded_requests.extend(recorded_requests);
        self.todays_requests.extend(todays_requests.clone());
        let requests_agree = self.recorded_requests.is_subset(&self.todays_requests)
            && (self.shared.requests_wait || todays_requests.is_subset(&self.recorded_requests));

        let mut agrees = requests_agree && recorded.len() == today.len();
        for (recorded, today) in recorded.iter().zip(today) {
            agrees &= recorded.does == today.does;
            if agrees && let (Some(then), Some(now)) = (recorded.serial, today.serial) {
                agrees = *self.numbers.entry(then).or_insert(now) == now;
            }
        }
        agrees
    }

    /// With the recording's serial numbers, where it has them.
    fn renumbered(&self, mut today: Vec<Act>) -> Vec<Act> {
        for act in &mut today {
            let pair = self
                .numbers
                .iter()
                .find(|(_, now)| Some(**now) == act.serial);
            act.serial = pair.map(|(then, _)| *then);
        }
        today
    }
}

fn split_off_requests(acts: &[Act]) -> (BTreeSet<String>, Vec<&Act>) {
    let (mut requests, mut others) = (BTreeSet::new(), Vec::new());
    for act in acts {
        match &act.does {
            Deed::Request(what) => requests.extend([what.clone()]),
            _ => others.push(act),
        }
    }
    (requests, others)
}

/// No decision depends on the date.
fn at(moment: Moment) -> Now {
    Now {
        moment,
        unix_time: Duration::ZERO,
    }
}

/// A book that has just the move that was recorded, and the reply that was expected.
fn book_of(step: &Step) -> Option<Book> {
    let (Some(found), Heard::Line(body)) = (&step.book, &step.heard) else {
        return None;
    };
    let line = match wire::read(body.text()?).value? {
        GameEvent::GameFull(full) => full.state.moves?,
        GameEvent::GameState(state) => state.moves?,
        _ => return None,
    };
    let effort = Effort {
        nodes: u64::MAX,
        net: 0,
    };
    let entry = |line: &str, mv: &str, score: i32| {
        book::Entry::parse(line, &format!("{mv} {score}"), effort).ok()
    };
    let mut book = Book::default();
    book.insert(entry(&line, &found.best, found.score)?);
    if let Some(reply) = &found.reply {
        let line = format!("{line} {}", found.best);
        book.insert(entry(&line, reply, found.score.saturating_neg())?);
    }
    Some(book)
}

fn report_of(found: &Suggestion) -> SearchReport {
    SearchReport {
        best: found.best.clone(),
        reply: found.reply.clone(),
        score: Score(found.score),
        depth: found.depth,
        nodes: found.nodes,
        nodes_per_second: found.nps,
    }
}

fn stored_game(game: &Id, earlier: &Earlier) -> GameRecord {
    GameRecord {
        info: GameInfo {
            id: game.to_string(),
            we_are_white: earlier.we_are_white,
            initial_seconds: earlier.initial_seconds,
            outcome: earlier.outcome,
            ending: earlier.ending.as_deref().map(Ending::from_status),
            ..GameInfo::default()
        },
        clocks_ms: earlier.clocks_ms.clone(),
        stats: earlier.stats.clone(),
        ..GameRecord::default()
    }
}
