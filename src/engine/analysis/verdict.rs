//! Which move decided a game, said in one line.

use shakmaty::Color;

use super::{Judgement, Mark, MoveReview};
use crate::engine::Score;
use crate::rules::side_name;

/// Black has about this much against it at the start.
const PLAYABLE: Score = Score(-300);
const WINNING: Score = Score(550);
/// The percentage of a game that has turned already.
const LOST: i32 = 25;

pub const NO_TURNING_POINT: &str = "No one move stands out.";

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// Short enough for Lichess's chat.
    pub summary: String,
    /// The moves played before the one that the summary names, if it names one.
    pub turning_ply: Option<usize>,
}

/// `moves` are all the game's.
pub(super) fn find(moves: &[MoveReview], loser: Option<Color>) -> Verdict {
    let mut errors: Vec<(&MoveReview, Mark)> = moves
        .iter()
        .filter(|mv| loser.is_none_or(|loser| mv.mover() == loser))
        .filter_map(|mv| Some((mv, mv.mark()?)))
        .collect();
    if errors.iter().any(|(_, mark)| mark.reason.is_concrete()) {
        errors.retain(|(_, mark)| mark.reason.is_concrete());
    }
    let is_serious = |(_, mark): &&(&MoveReview, Mark)| mark.judgement >= Judgement::Mistake;
    let costliest = errors.iter().filter(is_serious);
    let costliest = costliest.max_by_key(|(mv, _)| mv.fall());
    let Some(loser) = loser else {
        return naming(costliest, "cost the most");
    };
    let lasting = errors.iter().filter(|(mv, _)| !is_given_back(mv, moves));
    // A coach names the last quick win that was passed over, or else the first serious error that a
    // person could have seen. The later ones were made in a game that had turned.
    let mut short_misses = lasting
        .clone()
        .filter(|(_, mark)| mark.reason.is_short_win_missed());
    let mut serious = lasting.clone().filter(is_serious);
    let plain = serious
        .clone()
        .find(|(mv, mark)| mark.reason.is_plain() && mv.percent_before() > LOST);
    let turning_point = short_misses.next_back().or(plain).or(serious.next());
    if turning_point.is_some() {
        return naming(turning_point, "was the turning point");
    }
    if let Some(summary) = not_lost(moves, loser) {
        return Verdict {
            summary,
            turning_ply: None,
        };
    }
    match costliest {
        Some(_) => naming(costliest, "cost the most"),
        None => naming(
            lasting.max_by_key(|(mv, _)| mv.fall()),
            "was the turning point",
        ),
    }
}

/// Whether the mover later stood nearly as well as before, or better than the opponent after
/// standing worse. Such an error decided nothing, however large it was.
fn is_given_back(error: &MoveReview, moves: &[MoveReview]) -> bool {
    let side = error.mover();
    let margin = Judgement::Inaccuracy.least_fall().min(error.fall() / 2);
    let mut recovered = error.percent_before() - margin;
    if error.percent_after_for(side) < 50 {
        recovered = recovered.min(51);
    }
    let mut later = moves.iter().filter(|mv| mv.ply >= error.ply);
    later.any(|mv| mv.percent_after_for(side) >= recovered)
}

/// What to tell a loser who resigned or ran out of time in a position that could be played.
fn not_lost(moves: &[MoveReview], loser: Color) -> Option<String> {
    let score = moves.last()?.score_after_for(loser);
    let side = side_name(loser);
    if score >= WINNING {
        Some(format!("{side} was winning at the end."))
    } else if score >= PLAYABLE {
        Some(format!("{side} was not lost at the end."))
    } else {
        None
    }
}

fn naming(error: Option<&(&MoveReview, Mark)>, claim: &str) -> Verdict {
    let summary = error.map(|(_, mark)| mark.reason.sentence(claim));
    Verdict {
        summary: summary.unwrap_or_else(|| NO_TURNING_POINT.to_owned()),
        turning_ply: error.map(|(mv, _)| mv.ply),
    }
}
