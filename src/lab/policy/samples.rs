//! Positions for the policy to learn from, with what each quiet move gains.

use anyhow::Context;

use crate::engine::Engine;
use crate::engine::attacks::AttackMap;
use crate::engine::board::Board;
use crate::engine::level::gumbel_noise;
use crate::engine::moves::Move;
use crate::engine::net::Evaluation;
use crate::lab::opening;
use crate::rules::Game;

/// A temperature is the loss that makes a move e times less likely. A search meets good and bad
/// play, so each game has one of these...
const TEMPERATURES: [f32; 4] = [15.0, 30.0, 50.0, 80.0];
/// ...after some plies at this one, which recur too often to learn from.
const OPENING_TEMPERATURE: f32 = 100.0;
/// A side that leads by more than this errs more, which keeps games open.
const CLEAR_LEAD: i32 = 400;
const DECIDED: i32 = 1800;
const MAX_PLIES: usize = 120;

pub struct Sample {
    pub board: Board,
    pub evaluation: Evaluation,
    /// A piece's moves come together.
    pub gains: Vec<(Move, i32)>,
}

/// Plays a game by drawing each move according to its gain.
pub fn of_one_game(engine: &mut Engine, rng: &mut fastrand::Rng) -> anyhow::Result<Vec<Sample>> {
    let mut game = Game::new(opening::varied_start(rng));
    let opening_plies = rng.usize(2..8);
    let temperature = TEMPERATURES[rng.usize(..TEMPERATURES.len())];
    let mut samples = Vec::new();
    while game.ply() < MAX_PLIES && game.outcome().is_none() && game.winning_move().is_none() {
        let board = Board::from(game.position());
        let mut gains = engine.gains(&game);
        let evaluation = gains.evaluation;
        if !board.in_check() && evaluation.score.abs() > DECIDED {
            break;
        }
        let is_opening = game.ply() < opening_plies;
        let temperature = if is_opening {
            OPENING_TEMPERATURE
        } else {
            temperature + (evaluation.score - CLEAR_LEAD).max(0) as f32 / 6.0
        };
        let mv = draw(&gains.moves, temperature, rng).context("a running game has no move")?;
        game.play(mv.to_uci().to_move(game.position())?);
        if !is_opening && !board.in_check() {
            let map = AttackMap::new(&board);
            let is_quiet = |mv: Move| !board.is_noisy(mv) && !map.gives_check(&board, mv);
            gains.moves.retain(|&(mv, _)| is_quiet(mv));
            samples.push(Sample {
                board,
                evaluation,
                gains: gains.moves,
            });
        }
    }
    Ok(samples)
}

/// Draws in proportion to `exp(gain / temperature)`.
fn draw(moves: &[(Move, i32)], temperature: f32, rng: &mut fastrand::Rng) -> Option<Move> {
    let with_noise =
        |&(mv, gain): &(Move, i32)| (mv, gain as f32 / temperature + gumbel_noise(rng));
    let noisy = moves.iter().map(with_noise);
    noisy.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(mv, _)| mv)
}
