//! Why thrice lost a game, from what it noted as it played. It takes no search.

use serde::Serialize;

use super::{GameRecord, MoveStats, Outcome};
use crate::engine::Score;
use crate::lichess::Ending;
use crate::rules::{pgn::numbered_san, side_name};

/// The search never spends the whole of such a clock on one move.
const AMPLE_CLOCK_MS: u64 = 5000;
/// Black's best lines in the book score better than this.
const LOST: i32 = -300;
/// A smaller fall in our chances from one move to the next is no turning point.
const CLEAR_FALL: f32 = 0.1;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::EnumIter, strum::Display,
)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum LossCause {
    Chess,
    /// Thinking used up the clock.
    Time,
    /// Lag used up the clock, or thrice was out of the server's reach.
    Network,
}

impl GameRecord {
    /// None unless we lost.
    pub fn loss_cause(&self) -> Option<LossCause> {
        let lag: u64 = self.stats.iter().filter_map(|stats| stats.lag_ms).sum();
        let thinking: u64 = self.stats.iter().map(|stats| stats.think_ms).sum();
        let was_short_of_time = self
            .our_last_clock_ms()
            .is_some_and(|left| left <= AMPLE_CLOCK_MS);
        let cause = match self.info.ending.as_ref()? {
            Ending::OutOfTime if was_short_of_time && thinking >= lag => LossCause::Time,
            Ending::OutOfTime | Ending::Timeout | Ending::NoStart => LossCause::Network,
            _ => LossCause::Chess,
        };
        (self.info.outcome == Outcome::Loss).then_some(cause)
    }

    /// None unless we lost at full strength.
    pub fn why_lost(&self) -> Option<String> {
        let cause = self.loss_cause().filter(|_| self.info.level.is_none())?;
        let side = side_name(self.info.color());
        let game = self.game().ok()?;
        let describe = |stats: &MoveStats| {
            let before = game.up_to(stats.ply);
            let name = numbered_san(before.position(), game.moves()[stats.ply]);
            match stats.depth {
                0 => format!("the book move {name}"),
                depth => format!("{name} (depth {depth}, {} ms)", stats.think_ms),
            }
        };
        let played = self.stats.iter().filter(|stats| stats.ply < game.ply());
        let scored = Vec::from_iter(played.filter_map(|stats| Some((stats, Score(stats.score?)))));
        let opening = match cause {
            LossCause::Chess => format!("Lost as {side}."),
            LossCause::Time => format!("Lost on time, as {side}."),
            LossCause::Network => format!("Lost to the network, as {side}."),
        };
        let Some(&(last_move, last)) = scored.last() else {
            return Some(format!(
                "{opening} thrice has no score of its own for this game."
            ));
        };
        if last.0 > LOST {
            let last_move = describe(last_move);
            return Some(format!(
                "{opening} Its last score was {last}, at {last_move}."
            ));
        }

        let book_moves = scored
            .iter()
            .take_while(|(stats, _)| stats.depth == 0)
            .count();
        let searched = &scored[book_moves..];
        let book_exit = searched.first().map_or(String::new(), |(stats, score)| {
            let verb = if book_moves > 0 {
                "left the book"
            } else {
                "began"
            };
            format!(" It {verb} with {}, at {score}.", describe(stats))
        });
        if searched.iter().all(|(_, score)| score.0 <= LOST) {
            return Some(format!("Lost from the opening, as {side}.{book_exit}"));
        }
        let steps = scored.windows(2).map(|pair| (pair[0], pair[1].1));
        let fall =
            |((_, before), after): ((_, Score), Score)| before.expectation() - after.expectation();
        let steepest = steps.max_by(|&a, &b| fall(a).total_cmp(&fall(b)))?;
        let ((stats, before), after) = steepest;
        let how = if fall(steepest) < CLEAR_FALL {
            "little by little, and most "
        } else {
            ""
        };
        Some(format!(
            "{opening}{book_exit} Its score fell {how}from {before} to {after} after {}.",
            describe(stats)
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::store::GameInfo;

    /// We are Black, play two moves from the book, and then take 1.2 s a move.
    fn lost(ending: Ending, scores: &[i32]) -> GameRecord {
        let stats = |(number, &score)| MoveStats {
            ply: 2 * number + 1,
            score: Some(score),
            depth: if number < 2 { 0 } else { 18 },
            think_ms: if number < 2 { 0 } else { 1200 },
            ..MoveStats::default()
        };
        GameRecord {
            info: GameInfo {
                outcome: Outcome::Loss,
                ending: Some(ending),
                ..GameInfo::default()
            },
            moves: "e2e4 e7e6 b1c3 b8c6 g1f3 a7a6 d2d4 d7d5 e4e5 h7h6 a2a3 g8e7".into(),
            clocks_ms: vec![Some(900); 12],
            stats: scores.iter().enumerate().map(stats).collect(),
            ..GameRecord::default()
        }
    }

    #[test]
    fn a_loss_is_explained_by_the_scores_that_were_stored() {
        let left_the_book = "It left the book with 3...a6 (depth 18, 1200 ms), at";
        for (ending, scores, expected) in [
            (
                Ending::VariantEnd,
                &[-250, -260, -340, -500, -900][..],
                format!("Lost from the opening, as Black. {left_the_book} -3.40."),
            ),
            (
                Ending::VariantEnd,
                &[-250, -200, -100, 50, -620, -900],
                format!(
                    "Lost as Black. {left_the_book} -1.00. Its score fell from 0.50 to -6.20 \
                     after 4...d5 (depth 18, 1200 ms)."
                ),
            ),
            (
                Ending::Resign,
                &[-200, -200, -210, -260, -360, -420],
                format!(
                    "Lost as Black. {left_the_book} -2.10. Its score fell little by little, and \
                     most from -2.60 to -3.60 after 4...d5 (depth 18, 1200 ms)."
                ),
            ),
            (
                Ending::OutOfTime,
                &[-250, -200, 120],
                "Lost on time, as Black. Its last score was 1.20, at 3...a6 (depth 18, 1200 ms)."
                    .into(),
            ),
            (
                Ending::Timeout,
                &[],
                "Lost to the network, as Black. thrice has no score of its own for this game."
                    .into(),
            ),
        ] {
            let mut record = lost(ending, scores);
            assert_eq!(record.why_lost(), Some(expected));
            record.info.level = Some(3);
            assert_eq!(record.why_lost(), None);
        }
    }

    #[test]
    fn a_flag_is_the_networks_if_lag_took_more_than_thinking_or_time_was_in_hand() {
        let mut record = lost(Ending::OutOfTime, &[0, 0, 0]);
        assert_eq!(record.loss_cause(), Some(LossCause::Time));
        record.stats[0].lag_ms = Some(1300);
        assert_eq!(record.loss_cause(), Some(LossCause::Network));
        record.stats[0].lag_ms = None;
        record.clocks_ms.fill(Some(40_000));
        assert_eq!(record.loss_cause(), Some(LossCause::Network));
    }
}
