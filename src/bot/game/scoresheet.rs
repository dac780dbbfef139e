//! The game as the server last told it, and our record of it.

use std::time::Duration;

use shakmaty::variant::ThreeCheck;
use shakmaty::{CastlingMode, Color};

use super::clocks::{Arrival, Clocks};
use crate::bot::context::Context;
use crate::lichess::Id;
use crate::lichess::wire::{GameFull, GameState, Player};
use crate::rules::{Game, parse_fen};
use crate::store::{GameInfo, GameRecord};
use crate::util::time::Moment;

/// Lichess ends a game at about 600 plies.
const MAX_PLIES: usize = 2000;
const MAX_INCREMENT_MS: u64 = 3_600_000;

pub struct Scoresheet {
    pub us: Color,
    pub game: Game,
    pub clocks: Clocks,
    /// False while the latest position is from the list of running games.
    pub has_exact_clocks: bool,
    /// When the side to move loses for making no first move, as in an arena.
    pub first_move_deadline: Option<Moment>,
    pub record: GameRecord,
}

impl Scoresheet {
    /// None if the start position is not one of three-check. `earlier` is the record from before
    /// a restart.
    pub fn new(
        id: &Id,
        us: Color,
        full: &GameFull,
        earlier: Option<&GameRecord>,
        cx: &Context,
    ) -> Option<Self> {
        let (initial_fen, start) = match full.initial_fen.as_str() {
            "" | "startpos" => (None, ThreeCheck::default()),
            fen => (Some(fen.to_owned()), parse_fen(fen).ok()?),
        };
        let info = describe(id, us, full, cx);
        let initial = info
            .initial_seconds
            .map(|seconds| Duration::from_secs(seconds.into()));
        let mut record = GameRecord {
            info,
            initial_fen,
            ..GameRecord::default()
        };
        if let Some(earlier) = earlier {
            record.info.level = earlier.info.level;
            record.info.rating_change = earlier.info.rating_change;
            record.clocks_ms.clone_from(&earlier.clocks_ms);
            record.stats.clone_from(&earlier.stats);
        }
        Some(Self {
            us,
            game: Game::new(start),
            clocks: Clocks::new(initial, Duration::from_millis(increment_ms(full))),
            has_exact_clocks: true,
            first_move_deadline: None,
            record,
        })
    }

    pub fn is_our_move(&self) -> bool {
        self.game.turn() == self.us
    }

    pub fn has_real_time_clock(&self) -> bool {
        self.record.info.initial_seconds.is_some()
    }

    pub fn our_clock(&self, now: Moment) -> Option<Duration> {
        self.clocks.at(self.us, now)
    }

    /// The server has shown their clock at zero, though it has yet to end the game.
    pub fn opponent_has_flagged(&self) -> bool {
        !self.is_our_move() && self.clocks.told(!self.us) == Some(Duration::ZERO)
    }

    /// The game that a state describes. None if its moves are missing or not legal.
    pub fn read(&self, state: &GameState) -> Option<Game> {
        let moves = state.moves.as_deref()?;
        if moves.len() > 6 * MAX_PLIES {
            return None;
        }
        match moves.strip_prefix(&self.record.moves) {
            Some(new) if new.is_empty() || new.starts_with(' ') => {
                self.game.clone().continued(new).ok()
            }
            _ => Game::replay(self.game.start().clone(), moves).ok(),
        }
    }

    /// Copies in the clocks of a state, and the moves of the `game` that was read from it.
    pub fn update(&mut self, state: &GameState, game: Game, arrival: Arrival) {
        self.clocks.update(state, game.ply(), game.turn(), arrival);
        self.first_move_deadline = state.expiration.as_ref().map(|expiration| {
            let left = expiration
                .millis_to_move
                .saturating_sub(expiration.idle_millis);
            self.clocks.as_of + Duration::from_millis(left)
        });
        if game.moves() == self.game.moves() {
            return;
        }
        let has_clock = self.has_real_time_clock() && self.has_exact_clocks;
        let record = &mut self.record;
        let pairs = game.moves().iter().zip(self.game.moves());
        let kept = pairs.take_while(|(new, old)| new == old).count();
        if kept < self.game.ply() {
            record.stats.retain(|stats| stats.ply < kept);
            record.clocks_ms.truncate(kept);
        }
        record.moves = game.move_list(CastlingMode::Chess960);
        record.clocks_ms.resize(game.ply(), None);
        if has_clock && let Some(last) = record.clocks_ms.last_mut() {
            *last = self
                .clocks
                .told(!game.turn())
                .map(|clock| clock.as_millis() as u64);
        }
        record.info.plies = game.ply() as u32;
        self.game = game;
    }
}

fn increment_ms(full: &GameFull) -> u64 {
    full.clock
        .as_ref()
        .map_or(0, |clock| clock.increment.min(MAX_INCREMENT_MS))
}

fn describe(id: &Id, us: Color, full: &GameFull, cx: &Context) -> GameInfo {
    let ours = us.fold_wb(&full.white, &full.black);
    let theirs = us.fold_wb(&full.black, &full.white);
    let seconds = |millis: u64| u32::try_from(millis / 1000).unwrap_or(u32::MAX);
    // The server's date is right even when this machine's clock is not.
    let created = full
        .created_at
        .and_then(|millis| jiff::Timestamp::from_millisecond(millis.try_into().ok()?).ok());
    let today_ms = cx.timers.both_clocks().unix_time.as_millis() as i64;
    GameInfo {
        started_ms: created.map_or(today_ms, jiff::Timestamp::as_millisecond),
        rated: full.rated,
        in_arena: full.tournament_id.is_some(),
        initial_seconds: full.clock.as_ref().map(|clock| seconds(clock.initial)),
        increment_seconds: seconds(increment_ms(full)),
        ..describe_game(id, us, ours, theirs, cx)
    }
}

/// A game's id and players, which its stream and its export give alike.
pub fn describe_game(id: &Id, us: Color, ours: &Player, theirs: &Player, cx: &Context) -> GameInfo {
    let account = cx.account.as_ref();
    GameInfo {
        id: id.to_string(),
        url: format!("{}/{id}", cx.settings.lichess.url),
        account: account.map_or_else(|| ours.label(), |account| account.name.clone()),
        we_are_white: us.is_white(),
        rating: ours.rating,
        opponent: theirs.label(),
        opponent_rating: theirs.rating,
        opponent_is_bot: theirs.is_bot(),
        ..GameInfo::default()
    }
}
