//! One game on the stand-in: its moves, clocks and ending.

use std::time::Duration;

use shakmaty::{ByColor, CastlingMode, Color, Move, Position};

use super::Millis;
use super::player::{PlayerKind, Style};
use super::terms::Terms;
use crate::rules::{Ending, Game, parse_move};

/// Lichess notices a flag only some time after it falls.
const FLAG_GRACE: Millis = 2000;
/// How long the bot may be without a game stream before it loses.
const ABSENCE_LIMIT: Millis = 40_000;
const FIRST_MOVE_LIMIT: Millis = 60_000;
pub const ARENA_FIRST_MOVE_LIMIT: Millis = 16_000;
/// Lichess holds each of the bot's moves against its AI for this long, on the bot's clock.
const AI_MOVE_HOLD: Millis = 500;
/// What both clocks show in a game without any.
const UNLIMITED: Millis = i32::MAX as Millis;
const MAX_PLIES: usize = 601;

pub struct ServerGame {
    pub id: String,
    pub terms: Terms,
    pub chess: Game,
    /// The moves as the game stream spells them.
    pub move_list: String,
    pub created_at: Millis,
    /// At the start of the game.
    pub bot_rating: i32,
    /// As they stood when the turn began.
    clocks: ByColor<Millis>,
    pub turn_began: Millis,
    /// The same moment more exactly, to time the bot's replies.
    pub turn_began_exactly: Duration,
    pub status: String,
    pub winner: Option<Color>,
    pub draw_offers: ByColor<bool>,
    pub takeback_offered: bool,
    /// When the bot may claim the win against an opponent who has left.
    pub claimable_at: Option<Millis>,
    /// Since when the bot has had no stream of this game.
    pub absent_since: Option<Millis>,
    /// Every move that the bot sent in its turn.
    pub bot_moves: Vec<String>,
    /// How long the bot took over each move that was the only legal one.
    pub forced_reply_micros: Vec<u64>,
    pub illegal_moves: u32,
    /// Moves that came again, or out of turn.
    pub stray_moves: u32,
}

impl ServerGame {
    pub fn new(id: String, terms: Terms, bot_rating: i32, now: Millis) -> anyhow::Result<Self> {
        let clock = match terms.initial_ms {
            None => UNLIMITED,
            Some(0) => terms.increment_ms.max(3000),
            Some(initial) => initial,
        };
        let chess = Game::default().continued(&terms.moves)?;
        Ok(Self {
            id,
            move_list: chess.move_list(CastlingMode::Chess960),
            chess,
            terms,
            created_at: now,
            bot_rating,
            clocks: ByColor::new_with(|_| clock),
            turn_began: now,
            turn_began_exactly: Duration::from_millis(now),
            status: "started".into(),
            winner: None,
            draw_offers: ByColor::default(),
            takeback_offered: false,
            claimable_at: None,
            absent_since: Some(now),
            bot_moves: Vec::new(),
            forced_reply_micros: Vec::new(),
            illegal_moves: 0,
            stray_moves: 0,
        })
    }

    pub fn bot_color(&self) -> Color {
        Color::from_white(self.terms.white)
    }

    pub fn is_bots_turn(&self) -> bool {
        self.chess.turn() == self.bot_color()
    }

    pub fn is_running(&self) -> bool {
        self.status == "started"
    }

    pub fn is_abortable(&self) -> bool {
        self.chess.ply() < 2 && self.terms.arena.is_none()
    }

    pub fn is_claimable(&self, now: Millis) -> bool {
        self.claimable_at.is_some_and(|at| at <= now) && !self.is_bots_turn()
    }

    fn clocks_have_started(&self) -> bool {
        self.terms.initial_ms.is_some() && self.chess.ply() >= 2
    }

    pub fn clock(&self, color: Color, now: Millis) -> Millis {
        if self.is_running() && self.clocks_have_started() && self.chess.turn() == color {
            self.clocks[color].saturating_sub(now - self.turn_began)
        } else {
            self.clocks[color]
        }
    }

    /// What a finished rated game did to the bot's rating.
    pub fn rating_diff(&self) -> Option<i32> {
        if !self.terms.rated || self.is_running() || self.status == "aborted" {
            return None;
        }
        let score = self
            .winner
            .map_or(0.5, |winner| f64::from(winner == self.bot_color()));
        let gap = f64::from(self.terms.opponent.rating - self.bot_rating);
        let expected = 1.0 / (1.0 + 10_f64.powf(gap / 400.0));
        Some((24.0 * (score - expected)).round() as i32)
    }

    pub fn end(&mut self, status: &str, winner: Option<Color>, now: Millis) {
        self.clocks = ByColor::new_with(|color| self.clock(color, now));
        self.status = status.to_owned();
        self.winner = winner;
    }

    /// A flag or a departure loses, except against a bare king.
    pub fn forfeit(&mut self, status: &str, loser: Color, now: Millis) {
        let can_win = !self.has_bare_king(!loser);
        self.end(status, can_win.then_some(!loser), now);
    }

    fn has_bare_king(&self, color: Color) -> bool {
        !self
            .chess
            .position()
            .board()
            .by_color(color)
            .more_than_one()
    }

    pub fn set_moves(&mut self, moves: &str, now: Millis) -> anyhow::Result<()> {
        self.chess = Game::default().continued(moves)?;
        self.move_list = self.chess.move_list(CastlingMode::Chess960);
        self.turn_began = now;
        Ok(())
    }

    fn scripted_move(&self) -> Option<Move> {
        let script = self.terms.script.as_ref()?;
        let text = script.split_whitespace().nth(self.chess.ply())?;
        parse_move(self.chess.position(), text).ok()
    }

    /// A move that lands after the flag is not played.
    pub fn play(&mut self, mv: Move, now: Millis) {
        let mover = self.chess.turn();
        if self.clocks_have_started() {
            let is_held = self.is_bots_turn() && self.terms.opponent.kind == PlayerKind::Ai;
            let lands_at = if is_held { now + AI_MOVE_HOLD } else { now };
            let left = self.clock(mover, lands_at);
            if left == 0 {
                return self.forfeit("outoftime", mover, lands_at);
            }
            self.clocks[mover] = left + self.terms.increment_ms;
        }
        let mv = self.scripted_move().unwrap_or(mv);
        self.chess.play(mv);
        if !self.move_list.is_empty() {
            self.move_list.push(' ');
        }
        self.move_list += &mv.to_uci(CastlingMode::Chess960).to_string();
        self.turn_began = now;
        self.takeback_offered = false;
        self.draw_offers[!mover] = false;
        self.end_if_decided(now);
    }

    /// A script may pass through drawn positions.
    fn end_if_decided(&mut self, now: Millis) {
        if let Some(outcome) = self.chess.outcome()
            && (self.terms.script.is_none() || outcome.winner.is_some())
        {
            let status = match outcome.ending {
                Ending::Mate => "mate",
                Ending::ThirdCheck => "variantEnd",
                Ending::Stalemate => "stalemate",
                Ending::BareKings | Ending::FiftyMoves | Ending::Repetition => "draw",
            };
            self.end(status, outcome.winner, now);
        } else if self.chess.ply() >= MAX_PLIES {
            self.end("draw", None, now);
        }
    }

    /// Takes a move from the bot, or says why not.
    pub fn receive_move(&mut self, text: &str, now: Duration) -> Result<(), &'static str> {
        if !self.is_running() || !self.is_bots_turn() {
            self.stray_moves += 1;
            return Err("Not your turn, or game already over");
        }
        let Some(mv) = parse_bot_move(&self.chess, text) else {
            if self.bot_moves.iter().any(|earlier| earlier == text) {
                self.stray_moves += 1;
            } else {
                self.illegal_moves += 1;
            }
            return Err("Illegal move");
        };
        self.bot_moves.push(text.to_owned());
        if self.chess.position().legal_moves().len() == 1 {
            let reply_time = now.saturating_sub(self.turn_began_exactly);
            self.forced_reply_micros.push(reply_time.as_micros() as u64);
        }
        self.play(mv, now.as_millis() as Millis);
        Ok(())
    }

    fn opponent_moves_at(&self) -> Option<Millis> {
        let opponent = &self.terms.opponent;
        let will_move = opponent.style != Style::Manual && self.claimable_at.is_none();
        (will_move && !self.is_bots_turn()).then_some(self.turn_began + opponent.think_ms)
    }

    fn flag_falls_at(&self) -> Option<Millis> {
        let zero_at = self.turn_began + self.clocks[self.chess.turn()];
        self.clocks_have_started().then_some(zero_at + FLAG_GRACE)
    }

    fn first_move_deadline(&self) -> Option<Millis> {
        if self.chess.ply() >= 2 {
            None
        } else if self.terms.arena.is_some() {
            Some(self.turn_began + ARENA_FIRST_MOVE_LIMIT)
        } else {
            self.is_bots_turn()
                .then_some(self.turn_began + FIRST_MOVE_LIMIT)
        }
    }

    /// When the opponent claims the win against a bot that has no stream of the game.
    fn absence_deadline(&self) -> Option<Millis> {
        let since = self.absent_since?;
        (self.clocks_have_started() && self.is_bots_turn()).then_some(since + ABSENCE_LIMIT)
    }

    pub fn next_event(&self) -> Option<Millis> {
        let times = [
            self.opponent_moves_at(),
            self.flag_falls_at(),
            self.first_move_deadline(),
            self.absence_deadline(),
        ];
        times.into_iter().flatten().min()
    }

    /// Does whatever is due, and returns whether anything was.
    pub fn tick(&mut self, now: Millis, rng: &mut fastrand::Rng) -> bool {
        let is_due = |at: Option<Millis>| at.is_some_and(|at| at <= now);
        let turn = self.chess.turn();
        if is_due(self.opponent_moves_at()) {
            self.move_or_resign(now, rng);
        } else if is_due(self.flag_falls_at()) {
            self.forfeit("outoftime", turn, now);
        } else if is_due(self.first_move_deadline()) {
            self.end("noStart", Some(!turn), now);
        } else if is_due(self.absence_deadline()) {
            self.forfeit("timeout", turn, now);
        } else {
            return false;
        }
        true
    }

    /// The opponent takes its turn.
    fn move_or_resign(&mut self, now: Millis, rng: &mut fastrand::Rng) {
        let opponent = &self.terms.opponent;
        let choice = if self.terms.script.is_some() {
            self.scripted_move()
        } else {
            opponent.choose_move(&self.chess, rng)
        };
        let resigns = opponent
            .resigns_at
            .is_some_and(|ply| self.chess.ply() >= ply);
        match choice {
            Some(mv) if !resigns => self.play(mv, now),
            _ => self.end("resign", Some(self.bot_color()), now),
        }
    }
}

/// A missing promotion letter means a queen.
fn parse_bot_move(chess: &Game, text: &str) -> Option<Move> {
    parse_move(chess.position(), text)
        .or_else(|_| parse_move(chess.position(), &format!("{text}q")))
        .ok()
}
