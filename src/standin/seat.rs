//! A person's seat at a game against the bot: what they see, and what Lichess's own board would
//! let them do.

use std::time::Duration;

use anyhow::{Context, ensure};
use serde::{Deserialize, Serialize};
use shakmaty::{ByColor, Color};

use super::player::{Player, Style};
use super::terms::Terms;
use super::{Millis, Standin};
use crate::rules::{Game, parse_move};

/// Lichess's limit.
const MAX_CHAT: usize = 140;

/// A casual game that a person sits down to.
#[derive(Serialize, Deserialize)]
pub struct Seat {
    pub name: String,
    pub is_white: bool,
    /// The initial time and the increment.
    pub clock_ms: Option<(u32, u32)>,
    /// Already played, in UCI notation.
    pub moves: String,
    /// For a game that was interrupted. It is paused until the person's next action.
    pub clocks: Option<StoppedClocks>,
}

#[derive(Serialize, Deserialize)]
pub struct StoppedClocks {
    white_ms: u32,
    black_ms: u32,
    /// The mover's, which a takeback goes back to.
    after_each_move_ms: Vec<u32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
pub enum SeatAction {
    /// In the position after `ply` moves, and in no other.
    Move {
        ply: usize,
        uci: String,
    },
    AskTakeback,
    OfferDraw,
    /// Aborts, until both sides have moved.
    Resign,
    /// Ends the game if the running clock has run out.
    CallFlag,
    Say(String),
    /// Stops the clocks until the next action, because the server stops.
    #[serde(skip)]
    Pause,
    /// Does nothing but end a pause.
    Resume,
}

pub struct SeatView {
    pub chess: Game,
    /// The person's.
    pub color: Color,
    pub clocks: Option<ByColor<Duration>>,
    pub is_clock_running: bool,
    pub is_paused: bool,
    /// As Lichess spells it. None while the game runs.
    pub ending: Option<String>,
    pub winner: Option<Color>,
    /// The person's standing offers.
    pub draw_offered: bool,
    pub takeback_asked: bool,
    /// The players' room: each line's author and text.
    pub chat: Vec<(String, String)>,
}

impl Standin {
    pub fn sit_down(&mut self, id: &str, seat: Seat, now: Duration) -> anyhow::Result<()> {
        self.site.clock = now;
        let terms = Terms {
            opponent: Player {
                name: seat.name,
                style: Style::Manual,
                ..Player::default()
            },
            white: !seat.is_white,
            initial_ms: seat.clock_ms.map(|(initial, _)| initial.into()),
            increment_ms: seat.clock_ms.map_or(0, |(_, increment)| increment.into()),
            moves: seat.moves,
            ..Terms::default()
        };
        let chess = Game::default().continued(&terms.moves)?;
        ensure!(chess.outcome().is_none(), "the game is over there");
        self.site.start_game(id.to_owned(), terms)?;
        if let Some((game, stopped)) = self.site.running.get_mut(id).zip(seat.clocks) {
            game.is_paused = true;
            (game.clocks.white, game.clocks.black) =
                (stopped.white_ms.into(), stopped.black_ms.into());
            for (clock, left) in game
                .clock_history
                .iter_mut()
                .zip(stopped.after_each_move_ms)
            {
                *clock = left.into();
            }
        }
        Ok(())
    }

    /// What it takes to sit down to a running game again, as it stands.
    pub fn seat(&self, id: &str, now: Duration) -> Option<Seat> {
        let game = self.site.running.get(id)?;
        let terms = &game.terms;
        let clock = |side| game.clock(side, now.as_millis() as Millis) as u32;
        Some(Seat {
            name: terms.opponent.name.clone(),
            is_white: !terms.white,
            clock_ms: terms
                .initial_ms
                .map(|initial| (initial as u32, terms.increment_ms as u32)),
            moves: game.move_list.clone(),
            clocks: terms.is_real_time().then(|| StoppedClocks {
                white_ms: clock(Color::White),
                black_ms: clock(Color::Black),
                after_each_move_ms: game.clock_history.iter().map(|&left| left as u32).collect(),
            }),
        })
    }

    pub fn act(&mut self, id: &str, action: SeatAction, now: Duration) -> anyhow::Result<()> {
        self.site.clock = now;
        let now = self.site.now();
        let game = self.site.running.get_mut(id).context("the game is over")?;
        let (bot, turn) = (game.bot_color(), game.chess.turn());
        if std::mem::take(&mut game.is_paused) {
            game.turn_began = now;
        }
        match action {
            SeatAction::Pause => {
                game.clocks[turn] = game.clock(turn, now);
                game.is_paused = true;
            }
            SeatAction::Resume => {}
            SeatAction::Move { ply, uci } => {
                let is_their_turn = turn != bot && ply == game.chess.ply();
                ensure!(is_their_turn, "the position has changed");
                game.play(parse_move(game.chess.position(), &uci)?, now);
            }
            SeatAction::AskTakeback => {
                let has_moved = game.chess.ply() >= bot.fold_wb(2, 1);
                ensure!(has_moved, "there is no move to take back");
                game.takeback_offered = true;
            }
            SeatAction::OfferDraw => {
                ensure!(!game.is_abortable(), "both sides must have moved");
                game.draw_offers[!bot] = true;
            }
            SeatAction::Resign if !game.is_abortable() => game.end("resign", Some(bot), now),
            SeatAction::Resign => game.end("aborted", None, now),
            SeatAction::CallFlag => {
                ensure!(game.clock(turn, now) == 0, "there is still time");
                game.forfeit("outoftime", turn, now);
            }
            SeatAction::Say(text) => {
                let is_a_line = (1..=MAX_CHAT).contains(&text.chars().count());
                ensure!(is_a_line, "a line has 1 to {MAX_CHAT} characters");
                let person = game.terms.opponent.clone();
                self.site.say(id, "player", &person, &text);
                return Ok(());
            }
        }
        self.site.publish_state(id);
        Ok(())
    }

    pub fn seat_view(&self, id: &str, now: Duration) -> Option<SeatView> {
        let game = self.site.game(id)?;
        let color = !game.bot_color();
        let clock = |side| Duration::from_millis(game.clock(side, now.as_millis() as Millis));
        let is_timed = game.terms.is_real_time();
        let chat = game.chat.iter().filter(|line| line.room == "player");
        Some(SeatView {
            chess: game.chess.clone(),
            color,
            clocks: is_timed.then(|| ByColor::new_with(clock)),
            is_clock_running: is_timed && game.is_running() && game.clocks_have_started(),
            is_paused: game.is_paused && game.is_running(),
            ending: (!game.is_running()).then(|| game.status.clone()),
            winner: game.winner,
            draw_offered: game.draw_offers[color],
            takeback_asked: game.takeback_offered,
            chat: chat
                .map(|line| (line.author.clone(), line.text.clone()))
                .collect(),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::standin::Setup;

    #[test]
    fn a_flag_can_be_called_as_soon_as_it_falls_and_no_sooner() {
        let at = Duration::from_millis;
        let mut standin = Standin::new(Setup::default());
        let seat = Seat {
            name: "Guest".to_owned(),
            is_white: true,
            clock_ms: Some((60_000, 1000)),
            moves: "e2e4 e7e5".to_owned(),
            clocks: None,
        };
        standin.sit_down("game", seat, at(0)).unwrap();
        assert!(
            standin
                .act("game", SeatAction::CallFlag, at(59_999))
                .is_err()
        );
        standin
            .act("game", SeatAction::CallFlag, at(60_000))
            .unwrap();
        let view = standin.seat_view("game", at(70_000)).unwrap();
        assert_eq!(view.ending.as_deref(), Some("outoftime"));
        assert_eq!(view.winner, Some(Color::Black));
        assert_eq!(view.clocks.unwrap().white, at(0));
    }
}
