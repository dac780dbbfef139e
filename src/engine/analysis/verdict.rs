//! Which move decided a game, said in one line.

use shakmaty::{Color, Move};

use super::{Judgement, MoveReview};
use crate::engine::Score;

/// Black has about this much against it at the start.
const PLAYABLE: Score = Score(-300);
const WINNING: Score = Score(550);
/// From here on, only the loss of a piece stands out.
const LOST: Score = Score(-1000);
/// A piece that is hung in a game already decided hardly shows on the graph.
const LEAST_LOSS: f32 = 0.02;

pub const NO_TURNING_POINT: &str = "No one move stands out.";

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    /// Short enough for Lichess's chat.
    pub summary: String,
    /// The move that the summary names, if any.
    pub turning_point: Option<TurningPoint>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TurningPoint {
    /// Moves played before it.
    pub ply: usize,
    pub better: Move,
}

/// `moves` are all the game's. Only the plies that are eligible can be the turning point.
pub(super) fn find(
    moves: &[MoveReview],
    loser: Option<Color>,
    is_eligible: impl Fn(usize) -> bool,
) -> Verdict {
    let errors = moves
        .iter()
        .filter(|mv| mv.judgement().is_some() && mv.loss() >= LEAST_LOSS && is_eligible(mv.ply));
    let Some(loser) = loser else {
        let mistakes = errors.filter(|mv| mv.judgement() >= Some(Judgement::Mistake));
        let costliest = mistakes.max_by(|a, b| a.loss().total_cmp(&b.loss()));
        return naming(costliest, "cost the most");
    };
    let lasting: Vec<&MoveReview> = errors
        .filter(|mv| mv.mover() == loser && !is_given_back(mv, moves))
        .collect();
    // A coach names the first plain error. The later ones were made in a game that had turned.
    let plain = lasting.iter().find(|mv| is_plain(mv));
    let turning_point = plain.or(lasting.first()).copied();
    if !turning_point.is_some_and(MoveReview::loses_a_piece)
        && let Some(summary) = not_lost(moves, loser)
    {
        return Verdict {
            summary,
            turning_point: None,
        };
    }
    naming(turning_point, "was the turning point")
}

/// Whether the mover later stood better than the opponent, or nearly as well as before. Such an
/// error decided nothing, however large it was.
fn is_given_back(error: &MoveReview, moves: &[MoveReview]) -> bool {
    let margin = Judgement::Inaccuracy.least_loss().min(error.loss() / 2.0);
    let recovered = (error.expected_before() - margin).min(0.5);
    let mut from_then_on = moves.iter().filter(|mv| mv.ply >= error.ply);
    from_then_on.any(|mv| mv.expected_after_for(error.mover()) > recovered)
}

fn is_plain(error: &MoveReview) -> bool {
    error.loses_a_piece()
        || error.judgement() >= Some(Judgement::Mistake) && error.best.score > LOST
}

/// What to tell a loser who resigned or ran out of time in a position that could be played.
fn not_lost(moves: &[MoveReview], loser: Color) -> Option<String> {
    let score = moves.last()?.score_after_for(loser);
    let side = loser.fold_wb("White", "Black");
    if score >= WINNING {
        Some(format!("{side} was winning at the end."))
    } else if score >= PLAYABLE {
        Some(format!("{side} was not lost at the end."))
    } else {
        None
    }
}

fn naming(mv: Option<&MoveReview>, claim: &str) -> Verdict {
    let summary = mv.and_then(|mv| mv.sentence(claim));
    Verdict {
        summary: summary.unwrap_or_else(|| NO_TURNING_POINT.to_owned()),
        turning_point: mv.and_then(|mv| {
            let better = mv.better()?;
            Some(TurningPoint {
                ply: mv.ply,
                better,
            })
        }),
    }
}
