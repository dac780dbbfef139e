//! Referees one game between two engines.

use std::time::Instant;

use shakmaty::{ByColor, Color};

use crate::lab::pace::Pace;
use crate::lab::player::{Fault, Player};
use crate::rules::Game;

/// Lichess calls a game of this length a draw.
pub const MAX_PLIES: usize = 600;

pub struct GameResult {
    pub game: Game,
    /// That of the first player, whose score is reported.
    pub color: Color,
    pub winner: Option<Color>,
    /// The side at fault, if the game was not decided at chess.
    pub fault: Option<(Color, Fault)>,
}

impl GameResult {
    /// Of a game that was played to its end on the board.
    pub fn on_the_board(game: Game, color: Color) -> Self {
        Self {
            winner: game.outcome().and_then(|outcome| outcome.winner),
            game,
            color,
            fault: None,
        }
    }

    /// The first player's.
    pub fn half_points(&self) -> usize {
        self.winner
            .map_or(1, |winner| 2 * usize::from(winner == self.color))
    }

    /// With 0 if the first player made it, and 1 if the second.
    pub fn fault_by_player(&self) -> Option<(usize, Fault)> {
        let (side, fault) = self.fault?;
        Some((usize::from(side != self.color), fault))
    }
}

/// The first player has `color`. A player that makes a fault loses, and is restarted.
pub fn play(
    opening: &Game,
    players: &mut [Player; 2],
    paces: [&Pace; 2],
    color: Color,
) -> anyhow::Result<GameResult> {
    let mut game = opening.clone();
    let index = ByColor::new_with(|side| usize::from(side != color));
    let fault = play_out(&mut game, players, paces, index).err();
    let mut result = GameResult::on_the_board(game, color);
    if let Some((loser, _)) = fault {
        result.winner = Some(!loser);
        result.fault = fault;
        players[index[loser]].restart()?;
    }
    Ok(result)
}

/// `index` says which of the players and paces each colour has.
fn play_out(
    game: &mut Game,
    players: &mut [Player; 2],
    paces: [&Pace; 2],
    index: ByColor<usize>,
) -> Result<(), (Color, Fault)> {
    for color in Color::ALL {
        let player = &mut players[index[color]];
        player.new_game().map_err(|fault| (color, fault))?;
    }
    let mut clocks = index.map(|index| paces[index].clock);
    while game.outcome().is_none() && game.ply() < MAX_PLIES {
        let turn = game.turn();
        let limit = paces[index[turn]].move_limit.as_ref();
        let started = Instant::now();
        let mv = players[index[turn]].choose_move(game, limit, clocks);
        let mv = mv.map_err(|fault| (turn, fault))?;
        if limit.is_none() {
            let left = clocks[turn].time.checked_sub(started.elapsed());
            clocks[turn].time = left.ok_or((turn, Fault::Flag))? + clocks[turn].increment;
        }
        game.play(mv);
    }
    Ok(())
}
