//! A stored game, position by position.

use std::time::Duration;

use serde::Serialize;
use shakmaty::{ByColor, Color};

use super::PositionView;
use crate::engine::Score;
use crate::lichess::Ending;
use crate::rules::{Game, pgn};
use crate::store::{GameInfo, GameRecord};

#[derive(Serialize)]
pub struct Replay {
    /// From the start, each with the latest clocks and evaluation.
    pub positions: Vec<PositionView>,
    /// In standard algebraic notation.
    pub moves: Vec<String>,
}

impl Replay {
    /// The end of a game, from the position after `ply` moves, without clocks or evaluations.
    pub fn from_ply(whole: &Game, ply: usize) -> Self {
        let mut game = whole.up_to(ply);
        let mut positions = vec![PositionView::of(&game, |_| None)];
        for &mv in &whole.moves()[game.ply()..] {
            game.play(mv);
            positions.push(PositionView::of(&game, |_| None));
        }
        let moves = pgn::san_moves(whole).into_iter().skip(ply).collect();
        Self { positions, moves }
    }

    pub fn of(record: &GameRecord) -> anyhow::Result<Self> {
        let whole = record.game()?;
        let mut game = Game::new(whole.start().clone());
        let initial_seconds = record.info.initial_seconds.map(u64::from);
        let mut clocks = ByColor::new_with(|_| initial_seconds.map(Duration::from_secs));
        let mut positions = vec![PositionView::of(&game, |color| clocks[color])];
        let mut latest_eval: Option<Score> = None;
        for (ply, &mv) in whole.moves().iter().enumerate() {
            if let Some(&Some(millis)) = record.clocks_ms.get(ply) {
                clocks[game.turn()] = Some(Duration::from_millis(millis));
            }
            game.play(mv);
            let eval = record.eval_after(ply);
            latest_eval = eval.or(latest_eval);
            let mut position = PositionView::of(&game, |color| clocks[color]);
            position.set_eval(latest_eval, &game);
            // A count of moves to mate holds only for the position that was searched.
            if eval.is_none() && latest_eval.and_then(Score::mate).is_some() {
                position.eval = None;
            }
            positions.push(position);
        }
        if let Some(flagged) = flagged_side(&record.info, game.turn())
            && let Some(last) = positions.last_mut()
        {
            last.clocks_ms[flagged.fold_wb(0, 1)] = Some(0);
        }
        Ok(Self {
            positions,
            moves: pgn::san_moves(&whole),
        })
    }
}

fn flagged_side(info: &GameInfo, to_move: Color) -> Option<Color> {
    let side = info.loser().unwrap_or(to_move);
    (info.ending == Some(Ending::OutOfTime)).then_some(side)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::score::loss_in;
    use crate::store::{MoveStats, Outcome};

    fn lost_as_white(moves: &str, ending: Ending) -> GameRecord {
        let stats = |ply, score| MoveStats {
            ply,
            score: Some(score),
            ..MoveStats::default()
        };
        GameRecord {
            info: GameInfo {
                we_are_white: true,
                initial_seconds: Some(60),
                outcome: Outcome::Loss,
                ending: Some(ending),
                ..GameInfo::default()
            },
            moves: moves.into(),
            stats: vec![stats(0, -80), stats(2, loss_in(2))],
            ..GameRecord::default()
        }
    }

    #[test]
    fn a_mate_count_is_shown_only_where_the_pgn_has_it() {
        let record = lost_as_white("f2f3 e7e5 g2g4 d8h4", Ending::Mate);
        let positions = Replay::of(&record).unwrap().positions;
        let evals: Vec<_> = positions
            .iter()
            .map(|position| position.eval.as_deref())
            .collect();
        assert_eq!(
            evals,
            [None, Some("-0.80"), Some("-0.80"), Some("#-1"), None]
        );
        assert!(record.pgn().unwrap().contains("2. g4 { [%eval #-1] }"));
    }

    #[test]
    fn a_flagged_clock_ends_at_zero() {
        let replay = Replay::of(&lost_as_white("f2f3 e7e5", Ending::OutOfTime)).unwrap();
        assert_eq!(replay.positions[1].clocks_ms, [Some(60_000); 2]);
        assert_eq!(replay.positions[2].clocks_ms, [Some(0), Some(60_000)]);
    }
}
