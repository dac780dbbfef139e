//! One game on the stand-in: its moves, clocks and ending.

use serde::Deserialize;
use shakmaty::{ByColor, Color, Move, Position};

use super::Millis;
use super::person::{Person, Species, Style};
use crate::rules::{Ending, Game, parse_move};

/// Lichess notices a flag only some time after it falls.
const FLAG_GRACE: Millis = 2000;
/// How long the bot may be without a game stream before it loses.
const ABSENCE_LIMIT: Millis = 40_000;
const FIRST_MOVE_LIMIT: Millis = 60_000;
pub const ARENA_FIRST_MOVE_LIMIT: Millis = 16_000;

/// The terms of a game, or of a challenge to one.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Terms {
    pub opponent: Person,
    /// Whether the bot plays White.
    pub white: bool,
    /// None for no clock.
    pub initial_ms: Option<Millis>,
    pub increment_ms: Millis,
    pub rated: bool,
    pub variant: String,
    /// Moves already played when the game begins.
    pub moves: String,
    /// The line that the game follows, whichever legal moves the bot sends. At its end the opponent resigns.
    pub script: Option<String>,
    pub arena: Option<String>,
    pub rematch_of: Option<String>,
    /// Accepting the challenge succeeds, but no game starts.
    pub never_starts: bool,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            opponent: Person::default(),
            white: true,
            initial_ms: Some(60_000),
            increment_ms: 0,
            rated: false,
            variant: "threeCheck".into(),
            moves: String::new(),
            script: None,
            arena: None,
            rematch_of: None,
            never_starts: false,
        }
    }
}

pub struct Table {
    pub id: String,
    pub terms: Terms,
    pub game: Game,
    pub created_at: Millis,
    /// The bot's rating at the start.
    pub rating: i32,
    clocks: ByColor<i64>,
    pub turn_began: Millis,
    pub status: String,
    pub winner: Option<Color>,
    pub draw_offers: ByColor<bool>,
    pub takeback_offered: bool,
    /// When the bot may claim the win against an opponent who has left.
    pub claimable_at: Option<Millis>,
    /// Since when the bot has had no stream of this game.
    pub unattended_since: Option<Millis>,
    /// Every move that the bot sent in its turn, and whether it was the only legal one.
    pub sent: Vec<(String, bool)>,
    /// For each of those, microseconds from the start of the turn.
    pub reply_micros: Vec<u64>,
    pub turn_began_micros: u64,
    pub illegal_moves: u32,
    /// Moves that came again, or out of turn.
    pub stray_moves: u32,
}

/// A game as a spectator sees it.
#[cfg(feature = "lab")]
pub struct View {
    pub game: Game,
    pub clocks: ByColor<Millis>,
    pub status: String,
    pub winner: Option<Color>,
}

impl Table {
    pub fn new(id: String, terms: Terms, rating: i32, now: Millis) -> anyhow::Result<Self> {
        // A game with no initial time starts with its increment, and at least three seconds.
        let clock = terms.initial_ms.map_or(i32::MAX.into(), |initial| if initial == 0 { terms.increment_ms.max(3000) } else { initial } as i64);
        Ok(Self {
            id,
            game: Game::default().continued(&terms.moves)?,
            terms,
            created_at: now,
            rating,
            clocks: ByColor {
                white: clock,
                black: clock,
            },
            turn_began: now,
            status: "started".into(),
            winner: None,
            draw_offers: ByColor::default(),
            takeback_offered: false,
            claimable_at: None,
            unattended_since: Some(now),
            sent: Vec::new(),
            reply_micros: Vec::new(),
            turn_began_micros: now * 1000,
            illegal_moves: 0,
            stray_moves: 0,
        })
    }

    pub fn bot(&self) -> Color {
        Color::from_white(self.terms.white)
    }

    pub fn is_running(&self) -> bool {
        self.status == "started"
    }

    pub fn is_abortable(&self) -> bool {
        self.game.ply() < 2 && self.terms.arena.is_none()
    }

    fn is_timed(&self) -> bool {
        self.terms.initial_ms.is_some() && self.game.ply() >= 2
    }

    pub fn clock(&self, color: Color, now: Millis) -> i64 {
        let ticking = self.is_running() && self.is_timed() && self.game.turn() == color;
        (self.clocks[color]
            - if ticking {
                (now - self.turn_began) as i64
            } else {
                0
            })
        .max(0)
    }

    #[cfg(feature = "lab")]
    pub fn view(&self, now: Millis) -> View {
        View {
            game: self.game.clone(),
            clocks: ByColor::new_with(|color| self.clock(color, now) as Millis),
            status: self.status.clone(),
            winner: self.winner,
        }
    }

    pub fn rating_change(&self) -> Option<i32> {
        let score = self
            .winner
            .map_or(0.5, |winner| f64::from(winner == self.bot()));
        let expected =
            1.0 / (1.0 + 10_f64.powf(f64::from(self.terms.opponent.rating - self.rating) / 400.0));
        (self.terms.rated && !self.is_running() && self.status != "aborted")
            .then(|| (24.0 * (score - expected)).round() as i32)
    }

    pub fn end(&mut self, status: &str, winner: Option<Color>, now: Millis) {
        self.clocks = ByColor::new_with(|color| self.clock(color, now));
        (self.status, self.winner) = (status.to_owned(), winner);
    }

    /// A flag or a departure loses, except against a bare king.
    pub fn forfeit(&mut self, status: &str, loser: Color, now: Millis) {
        let can_win = self
            .game
            .position()
            .board()
            .by_color(!loser)
            .more_than_one();
        self.end(status, can_win.then_some(!loser), now);
    }

    fn scripted_move(&self) -> Option<Move> {
        parse_move(
            self.game.position(),
            self.terms
                .script
                .as_ref()?
                .split_whitespace()
                .nth(self.game.ply())?,
        )
        .ok()
    }

    /// A move that lands after the flag is not played.
    pub fn play(&mut self, mv: Move, now: Millis) {
        let mover = self.game.turn();
        if self.is_timed() {
            let held = if mover == self.bot() && self.terms.opponent.is == Species::Ai {
                500
            } else {
                0
            };
            let left = self.clock(mover, now + held);
            if left == 0 {
                return self.forfeit("outoftime", mover, now + held);
            }
            self.clocks[mover] = left + self.terms.increment_ms as i64;
        }
        self.game.play(self.scripted_move().unwrap_or(mv));
        (
            self.turn_began,
            self.takeback_offered,
            self.draw_offers[!mover],
        ) = (now, false, false);
        if let Some(outcome) = self
            .game
            .outcome()
            .filter(|outcome| self.terms.script.is_none() || outcome.winner.is_some())
        {
            let status = match outcome.ending {
                Ending::Mate => "mate",
                Ending::ThirdCheck => "variantEnd",
                Ending::Stalemate => "stalemate",
                Ending::BareKings | Ending::FiftyMoves | Ending::Repetition => "draw",
            };
            self.end(status, outcome.winner, now);
        } else if self.game.ply() > 600 {
            self.end("draw", None, now);
        }
    }

    /// Takes a move from the bot, or says why not.
    pub fn receive(&mut self, text: &str, now: std::time::Duration) -> Result<(), &'static str> {
        let position = self.game.position();
        let parsed =
            parse_move(position, text).or_else(|_| parse_move(position, &format!("{text}q")));
        let in_turn = self.is_running() && self.game.turn() == self.bot();
        let Some(mv) = parsed.ok().filter(|_| in_turn) else {
            let is_stray = !in_turn || self.sent.iter().any(|(sent, _)| sent == text);
            *if is_stray {
                &mut self.stray_moves
            } else {
                &mut self.illegal_moves
            } += 1;
            return Err(if in_turn {
                "Illegal move"
            } else {
                "Not your turn, or game already over"
            });
        };
        self.sent
            .push((text.to_owned(), position.legal_moves().len() == 1));
        self.reply_micros
            .push((now.as_micros() as u64).saturating_sub(self.turn_began_micros));
        self.play(mv, now.as_millis() as Millis);
        Ok(())
    }

    fn opponent_moves_at(&self) -> Option<Millis> {
        let opponent = &self.terms.opponent;
        (self.game.turn() != self.bot()
            && opponent.style != Style::Manual
            && self.claimable_at.is_none())
        .then_some(self.turn_began + opponent.think_ms)
    }

    fn flags_at(&self) -> Option<Millis> {
        self.is_timed()
            .then(|| self.turn_began + self.clocks[self.game.turn()] as Millis + FLAG_GRACE)
    }

    fn no_show_at(&self) -> Option<Millis> {
        let limit = if self.terms.arena.is_some() {
            ARENA_FIRST_MOVE_LIMIT
        } else {
            FIRST_MOVE_LIMIT
        };
        (self.game.ply() < 2 && (self.game.turn() == self.bot() || self.terms.arena.is_some()))
            .then_some(self.turn_began + limit)
    }

    fn deserted_at(&self) -> Option<Millis> {
        self.unattended_since
            .filter(|_| self.is_timed() && self.game.turn() == self.bot())
            .map(|since| since + ABSENCE_LIMIT)
    }

    pub fn next_event(&self) -> Option<Millis> {
        [
            self.opponent_moves_at(),
            self.flags_at(),
            self.no_show_at(),
            self.deserted_at(),
        ]
        .into_iter()
        .flatten()
        .min()
    }

    /// Does whatever is due, and returns whether anything was.
    pub fn tick(&mut self, now: Millis, rng: &mut fastrand::Rng) -> bool {
        let (due, turn) = (
            |at: Option<Millis>| at.is_some_and(|at| at <= now),
            self.game.turn(),
        );
        if due(self.opponent_moves_at()) {
            let gives_up = self
                .terms
                .opponent
                .resigns_at
                .is_some_and(|ply| self.game.ply() >= ply);
            let mv = if self.terms.script.is_some() {
                self.scripted_move()
            } else {
                self.terms.opponent.choose(&self.game, rng)
            };
            match mv.filter(|_| !gives_up) {
                Some(mv) => self.play(mv, now),
                None => self.end("resign", Some(self.bot()), now),
            }
        } else if due(self.flags_at()) {
            self.forfeit("outoftime", turn, now);
        } else if due(self.no_show_at()) {
            self.end("noStart", Some(!turn), now);
        } else if due(self.deserted_at()) {
            self.forfeit("timeout", turn, now);
        } else {
            return false;
        }
        true
    }
}
