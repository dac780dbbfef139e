//! One game on the stand-in: its moves, clocks and ending.

use std::time::Duration;

use shakmaty::variant::ThreeCheck;
use shakmaty::{ByColor, CastlingMode, Color, Move, Position};

use super::Millis;
use super::chat::ChatLine;
use super::long_games::quiet_line;
use super::player::{PlayerKind, Style};
use super::terms::{Terms, TimeControl};
use crate::rules::{Ending, Game, parse_move};

/// The opponent's flag is noticed only once it has been down for this long.
const FLAG_GRACE: Millis = 2000;
/// How long the bot may be without a game stream before it loses.
const ABSENCE_LIMIT: Millis = 40_000;
/// How long a real-time opponent outside an arena waits for the bot's first move.
const FIRST_MOVE_LIMIT: Millis = 60_000;
/// Lichess holds each of the bot's moves against its AI for this long, on the bot's clock.
const AI_MOVE_HOLD: Millis = 500;
/// The next attempt to move draws the game.
const MAX_PLIES: usize = 601;

/// How the game stood when the bot sent a move, which may arrive much later.
#[derive(Clone, Copy, Default)]
pub struct MoveOrigin {
    ply: usize,
    /// In the position of that moment, or in the latest one that had reached the bot.
    was_legal: bool,
    /// Those two positions were the same.
    was_up_to_date: bool,
    /// It was the bot's last move, whose echo a paused bot may have had but not read.
    was_repeat: bool,
}

#[derive(Default)]
pub struct ServerGame {
    pub id: String,
    pub terms: Terms,
    pub chess: Game,
    /// The moves as the game stream spells them.
    pub move_list: String,
    /// The moves that a game with a `script` or `lasts_plies` follows, from the start position.
    line: Option<Vec<Move>>,
    pub created_at: Millis,
    /// At the start of the game.
    pub bot_rating: i32,
    /// Takes the place of the stand-in's own formula.
    pub given_rating_diff: Option<i32>,
    /// As they stood when the turn began.
    pub clocks: ByColor<Millis>,
    /// The mover's clock after each move.
    pub clock_history: Vec<Millis>,
    pub turn_began: Millis,
    /// The same moment more exactly, to time the bot's replies.
    pub turn_began_exactly: Duration,
    /// No clock runs, until the person at a seat is back.
    pub is_paused: bool,
    pub status: String,
    pub winner: Option<Color>,
    pub draw_offers: ByColor<bool>,
    pub takeback_offered: bool,
    pub chat: Vec<ChatLine>,
    /// When the bot may claim the win against an opponent who has left.
    pub claimable_at: Option<Millis>,
    /// Since when the bot has had no stream of this game.
    pub absent_since: Option<Millis>,
    /// The latest position that a game stream has delivered to the bot.
    pub position_seen_by_bot: ThreeCheck,
    /// The latest move that the bot sent in its turn.
    last_bot_move: String,
    /// If the bot ran out of time or stayed away: its clock at the start of that turn.
    pub forfeited_with_clock: Option<Millis>,
    /// How long the bot took over each move that was the only legal one.
    pub forced_reply_micros: Vec<u64>,
    pub illegal_moves: u32,
    /// Moves that were refused because they came again, too late or out of turn.
    pub stray_moves: u32,
    /// Moves that were sent in one position and played in a later one.
    pub late_moves_played: u32,
}

impl ServerGame {
    pub fn new(
        id: String,
        terms: Terms,
        bot_rating: i32,
        now: Millis,
        rng: &mut fastrand::Rng,
    ) -> anyhow::Result<Self> {
        terms.validate()?;
        let chess = Game::default().continued(&terms.moves)?;
        let line = match &terms.script {
            Some(script) => Some(Game::default().continued(script)?.moves().to_vec()),
            None => terms.lasts_plies.map(|_| quiet_line(rng).to_vec()),
        };
        Ok(Self {
            id,
            move_list: chess.move_list(CastlingMode::Chess960),
            line,
            position_seen_by_bot: chess.position().clone(),
            clocks: ByColor::new_with(|_| terms.starting_time()),
            clock_history: vec![terms.starting_time(); chess.ply()],
            chess,
            terms,
            created_at: now,
            bot_rating,
            turn_began: now,
            turn_began_exactly: Duration::from_millis(now),
            status: "started".into(),
            absent_since: Some(now),
            ..Self::default()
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
        self.claimable_at.is_some_and(|at| at <= now)
            && !self.is_bots_turn()
            && self.terms.is_real_time()
            && self.chess.ply() >= 2
    }

    pub fn clocks_have_started(&self) -> bool {
        match self.terms.time_control() {
            TimeControl::Clock { .. } => self.chess.ply() >= 2 && !self.is_paused,
            TimeControl::Correspondence { .. } => true,
            TimeControl::Unlimited => false,
        }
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
        self.given_rating_diff
            .or(Some((24.0 * (score - expected)).round() as i32))
    }

    pub fn end(&mut self, status: &str, winner: Option<Color>, now: Millis) {
        self.clocks = ByColor::new_with(|color| self.clock(color, now));
        self.status = status.to_owned();
        self.winner = winner;
    }

    /// A flag, a departure or a missed first move loses, except against a bare king. An opponent
    /// who flags while the bot's draw offer stands gets the draw.
    pub fn forfeit(&mut self, status: &str, loser: Color, now: Millis) {
        let bot = self.bot_color();
        if loser == bot {
            self.forfeited_with_clock = Some(self.clocks[bot]);
        }
        let takes_offer = status == "outoftime" && loser != bot && self.draw_offers[bot];
        let is_draw = takes_offer || self.has_bare_king(!loser);
        self.end(status, (!is_draw).then_some(!loser), now);
    }

    /// The bot offers a draw, or accepts the opponent's offer.
    pub fn offer_draw(&mut self, now: Millis) {
        let bot = self.bot_color();
        if self.draw_offers[!bot] {
            self.end("draw", None, now);
        } else if self.has_bare_king(!bot) {
            self.end("insufficientMaterialClaim", None, now);
        } else {
            self.draw_offers[bot] = true;
        }
    }

    fn has_bare_king(&self, color: Color) -> bool {
        self.chess.position().board().by_color(color).count() == 1
    }

    pub fn set_moves(&mut self, chess: Game, now: Millis) {
        self.chess = chess;
        self.move_list = self.chess.move_list(CastlingMode::Chess960);
        self.clock_history
            .resize(self.chess.ply(), self.terms.starting_time());
        self.line = None;
        self.turn_began = now;
    }

    /// Undoes the opponent's last move, and the bot's reply if there was one. Each clock goes back
    /// to where that side's move before left it.
    pub fn take_back(&mut self, now: Millis) {
        self.takeback_offered = false;
        let undone = if self.is_bots_turn() { 1 } else { 2 };
        let Some(kept) = self.chess.ply().checked_sub(undone) else {
            return;
        };
        self.set_moves(self.chess.up_to(kept), now);
        self.clocks = ByColor::new_with(|_| self.terms.starting_time());
        for (ply, &left) in self.clock_history.iter().enumerate() {
            self.clocks[Color::from_white(ply % 2 == 0)] = left;
        }
        self.draw_offers = ByColor::default();
        self.last_bot_move.clear();
    }

    fn scripted_move(&self) -> Option<Move> {
        let mv = *self.line.as_ref()?.get(self.chess.ply())?;
        self.chess.position().is_legal(mv).then_some(mv)
    }

    /// A move that lands after the flag is not played.
    pub fn play(&mut self, mv: Move, now: Millis) {
        if self.chess.ply() >= MAX_PLIES {
            return self.end("draw", None, now);
        }
        let mover = self.chess.turn();
        if self.clocks_have_started() {
            let is_held = self.is_bots_turn() && self.terms.opponent.kind == PlayerKind::Ai;
            let lands_at = if is_held { now + AI_MOVE_HOLD } else { now };
            let left = self.clock(mover, lands_at);
            if left == 0 {
                return self.forfeit("outoftime", mover, lands_at);
            }
            // In correspondence every move has the full time.
            if self.terms.is_real_time() {
                self.clocks[mover] = left + self.terms.increment_ms;
            }
        }
        if !self.is_bots_turn() {
            // An opponent who moves is back, though no line says so.
            self.claimable_at = None;
        }
        let mv = self.scripted_move().unwrap_or(mv);
        self.chess.play(mv);
        self.clock_history.push(self.clocks[mover]);
        if !self.move_list.is_empty() {
            self.move_list.push(' ');
        }
        self.move_list += &mv.to_uci(CastlingMode::Chess960).to_string();
        self.turn_began = now;
        self.takeback_offered = false;
        self.draw_offers[!mover] = false;
        // A script may pass through drawn positions.
        if let Some(outcome) = self.chess.outcome()
            && (self.line.is_none() || outcome.winner.is_some())
        {
            let status = match outcome.ending {
                Ending::Mate => "mate",
                Ending::ThirdCheck => "variantEnd",
                Ending::Stalemate => "stalemate",
                Ending::BareKings | Ending::FiftyMoves | Ending::Repetition => "draw",
            };
            self.end(status, outcome.winner, now);
        }
    }

    pub fn origin_of(&self, text: &str) -> MoveOrigin {
        let is_legal_in = |position: &ThreeCheck| {
            position.turn() == self.bot_color() && parse_bot_move(position, text).is_some()
        };
        let position = self.chess.position();
        MoveOrigin {
            ply: self.chess.ply(),
            was_legal: is_legal_in(position) || is_legal_in(&self.position_seen_by_bot),
            was_up_to_date: self.position_seen_by_bot == *position,
            was_repeat: text == self.last_bot_move,
        }
    }

    /// Takes a move from the bot, or says why not.
    pub fn receive_move(
        &mut self,
        text: &str,
        origin: MoveOrigin,
        now: Duration,
    ) -> Result<(), &'static str> {
        if !self.is_running() || !self.is_bots_turn() {
            self.stray_moves += 1;
            return Err("Not your turn, or game already over");
        }
        let is_late = origin.ply != self.chess.ply();
        let is_repeat = text == self.last_bot_move;
        // A move that was played cannot be legal again at once. One that a script replaced can,
        // so a retry of it is told from a fresh choice by what the bot had seen.
        let is_retry = is_repeat && (is_late || !origin.was_up_to_date);
        let Some(mv) = parse_bot_move(self.chess.position(), text).filter(|_| !is_retry) else {
            if is_repeat || origin.was_repeat || origin.was_legal {
                self.stray_moves += 1;
            } else {
                self.illegal_moves += 1;
            }
            return Err("Illegal move");
        };
        text.clone_into(&mut self.last_bot_move);
        if is_late {
            self.late_moves_played += 1;
        }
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

    fn clock_runs_out_at(&self) -> Option<Millis> {
        let at = self.turn_began + self.clocks[self.chess.turn()];
        self.clocks_have_started().then_some(at)
    }

    /// A real-time opponent's flag waits for `check_flag`.
    fn flag_falls_at(&self) -> Option<Millis> {
        self.clock_runs_out_at()
            .filter(|_| self.is_bots_turn() || !self.terms.is_real_time())
    }

    /// What a game stream's timer does. Returns whether the game has ended.
    pub fn check_flag(&mut self, now: Millis) -> bool {
        let has_fallen = self
            .clock_runs_out_at()
            .is_some_and(|at| at + FLAG_GRACE <= now);
        if has_fallen {
            self.forfeit("outoftime", self.chess.turn(), now);
        }
        has_fallen
    }

    fn first_move_deadline(&self) -> Option<Millis> {
        if self.chess.ply() >= 2 || !self.terms.is_real_time() {
            return None;
        }
        let limit = self
            .terms
            .first_move_limit()
            .or(self.is_bots_turn().then_some(FIRST_MOVE_LIMIT))?;
        Some(self.turn_began + limit)
    }

    /// When the opponent claims the win against a bot that has no stream of the game.
    fn absence_deadline(&self) -> Option<Millis> {
        let since = self.absent_since?;
        let can_claim = self.terms.is_real_time() && self.chess.ply() >= 2 && self.is_bots_turn();
        can_claim.then_some(since + ABSENCE_LIMIT)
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
            self.forfeit("noStart", turn, now);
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
        let choice = if self.line.is_some() {
            self.scripted_move()
        } else {
            opponent.choose_move(&self.chess, rng)
        };
        let resigns_at = self.terms.lasts_plies.or(opponent.resigns_at);
        let resigns = resigns_at.is_some_and(|ply| self.chess.ply() >= ply);
        match choice {
            Some(mv) if !resigns => self.play(mv, now),
            _ => self.end("resign", Some(self.bot_color()), now),
        }
    }
}

/// A missing promotion letter means a queen.
fn parse_bot_move(position: &ThreeCheck, text: &str) -> Option<Move> {
    parse_move(position, text)
        .or_else(|_| parse_move(position, &format!("{text}q")))
        .ok()
}
