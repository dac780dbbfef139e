//! The scoresheet: the game as the server last told it, and our record of it.

use std::time::Duration;

use shakmaty::variant::ThreeCheck;
use shakmaty::{ByColor, CastlingMode, Color};

use crate::bot::context::Context;
use crate::bot::message::Action;
use crate::lichess::wire::{GameFull, GameState};
use crate::lichess::{Ending, Id};
use crate::rules::{Game, parse_fen};
use crate::store::{Change, GameInfo, GameRecord, Outcome};
use crate::time::Moment;

/// Lichess ends a game at about 600 plies.
const MAX_PLIES: usize = 2000;
/// Lichess gives this as the clock of a game that has none.
const UNLIMITED_MS: f64 = 2_147_483_647.0;

pub struct Scoresheet {
    pub us: Color,
    pub game: Game,
    pub record: GameRecord,
    pub increment: Duration,
    /// As they stood at `clocks_at`.
    clocks: ByColor<Option<Duration>>,
    clocks_at: Moment,
}

impl Scoresheet {
    /// None if the start position is not one of three-check. `earlier` is the record from before a restart.
    pub fn new(
        id: &Id,
        us: Color,
        full: &GameFull,
        earlier: Option<&GameRecord>,
        cx: &Context,
    ) -> Option<Self> {
        let initial_fen =
            Some(full.initial_fen.clone()).filter(|fen| !matches!(fen.as_str(), "" | "startpos"));
        let start = initial_fen
            .as_deref()
            .map_or(Ok(ThreeCheck::default()), parse_fen)
            .ok()?;
        let (ours, theirs) = us.fold_wb((&full.white, &full.black), (&full.black, &full.white));
        let seconds = |millis: u64| (millis / 1000).min(u32::MAX.into()) as u32;
        let increment_ms = full
            .clock
            .as_ref()
            .map_or(0, |clock| clock.increment.min(3_600_000));
        let info = GameInfo {
            id: id.to_string(),
            url: format!("{}/{id}", cx.settings.lichess.url),
            started_ms: full
                .created_at
                .unwrap_or(u64::MAX)
                .min(cx.now().unix_millis()) as i64,
            account: cx.account.name.clone(),
            we_are_white: us.is_white(),
            rating: ours.rating,
            opponent: theirs.label(),
            opponent_rating: theirs.rating,
            opponent_is_bot: theirs.is_bot(),
            rated: full.rated,
            initial_seconds: full.clock.as_ref().map(|clock| seconds(clock.initial)),
            increment_seconds: seconds(increment_ms),
            ..GameInfo::default()
        };
        let (clocks_ms, stats) = earlier
            .map(|earlier| (earlier.clocks_ms.clone(), earlier.stats.clone()))
            .unwrap_or_default();
        Some(Self {
            us,
            game: Game::new(start),
            record: GameRecord {
                info,
                initial_fen,
                moves: String::new(),
                clocks_ms,
                stats,
            },
            increment: Duration::from_millis(increment_ms),
            clocks: ByColor::new_with(|_| {
                full.clock
                    .as_ref()
                    .map(|clock| Duration::from_secs(seconds(clock.initial).into()))
            }),
            clocks_at: cx.now(),
        })
    }

    /// The game that a state describes. None if its moves are missing or not legal.
    pub fn read(&self, state: &GameState) -> Option<Game> {
        let moves = state
            .moves
            .as_deref()
            .filter(|moves| moves.len() <= 6 * MAX_PLIES)?;
        match moves
            .strip_prefix(&self.record.moves)
            .filter(|rest| rest.is_empty() || rest.starts_with(' '))
        {
            Some(new) => self.game.clone().continued(new).ok(),
            None => Game::replay(self.game.start().clone(), moves).ok(),
        }
    }

    /// Takes on a state and the game that it describes.
    pub fn update(&mut self, state: &GameState, game: Game, now: Moment) {
        let told = ByColor {
            white: state.wtime,
            black: state.btime,
        };
        self.clocks = ByColor::new_with(|color| match told[color] {
            Some(millis) => (millis < UNLIMITED_MS).then(|| Duration::from_millis(millis as u64)),
            None => self.clock(color, now),
        });
        self.clocks_at = now;
        if game.moves() == self.game.moves() {
            return;
        }
        let record = &mut self.record;
        if !game.moves().starts_with(self.game.moves()) {
            let kept = game
                .moves()
                .iter()
                .zip(self.game.moves())
                .take_while(|(new, old)| new == old)
                .count();
            record.stats.retain(|stats| stats.ply < kept);
            record.clocks_ms.truncate(kept);
        }
        record.clocks_ms.resize(game.ply(), None);
        if let Some(last) = record
            .clocks_ms
            .last_mut()
            .filter(|_| record.info.initial_seconds.is_some())
        {
            *last = self.clocks[!game.turn()].map(|clock| clock.as_millis() as u64);
        }
        record.moves = game.move_list(CastlingMode::Chess960);
        record.info.plies = game.ply() as u32;
        self.game = game;
    }

    /// The side whose clock is running. Each side's first move is free.
    pub fn ticking(&self) -> Option<Color> {
        (self.game.ply() >= 2).then(|| self.game.turn())
    }

    pub fn clock(&self, color: Color, now: Moment) -> Option<Duration> {
        let elapsed = if self.ticking() == Some(color) {
            now - self.clocks_at
        } else {
            Duration::ZERO
        };
        self.clocks[color].map(|clock| clock.saturating_sub(elapsed))
    }

    pub fn save(&self, cx: &mut Context) {
        cx.outbox
            .push(Action::Save(Change::Game(Box::new(self.record.clone()))));
    }
}

/// Records how a game ended, from Lichess's status and winner.
pub fn conclude(info: &mut GameInfo, ending: Ending, winner: &str) {
    info.outcome = match winner.parse::<Color>() {
        Ok(winner) if winner == info.color() => Outcome::Win,
        Ok(_) => Outcome::Loss,
        Err(_) if ending.is_draw_without_winner() => Outcome::Draw,
        Err(_) => Outcome::Void,
    };
    info.ending = Some(ending);
}
