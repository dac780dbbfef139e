//! Which move decided a game, and how to say so without claiming too much.

use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use super::{Judgement, Line, MoveReview};
use crate::engine::Score;
use crate::rules::pgn::numbered_san;

/// An expected score of at most this is lost.
const LOST: f32 = 0.2;
/// From this up a position holds. It is below a half because Black starts with about a third.
const HOLDS: f32 = 0.3;
const WINNING: f32 = 1.0 - LOST;
/// A smaller loss is within the noise of two searches.
const LEAST_LOSS: f32 = 0.03;

#[derive(Clone, Debug, PartialEq)]
pub struct TurningPoint {
    /// Moves played before it.
    pub ply: usize,
    /// For UCI notation, see [`crate::rules::uci`].
    pub played: Move,
    pub better: Move,
    /// With the move number: `14...Nf6`.
    pub played_san: String,
    pub better_san: String,
    /// The mover's expected score, from 0 to 1, with the better move and with the one played.
    pub expected_before: f32,
    pub expected_after: f32,
    /// "14...Nf6 lost it; 14...Qe7 held."
    pub summary: String,
}

/// `moves` are all the game's, and `final_score` is White's after them. Only the plies that are
/// eligible can be chosen.
pub(super) fn find(
    moves: &[MoveReview],
    final_score: Score,
    loser: Option<Color>,
    is_eligible: impl Fn(usize) -> bool,
) -> Option<TurningPoint> {
    let costliest = |from_ply: usize, least_loss: f32| {
        moves
            .iter()
            .filter(|mv| mv.ply >= from_ply && is_eligible(mv.ply))
            .filter(|mv| loser.is_none_or(|loser| mv.mover() == loser))
            .filter(|mv| mv.loss() >= least_loss)
            .max_by(|a, b| a.loss().total_cmp(&b.loss()))
    };

    // A blunder that the opponent gave back decided nothing, however large it was. So the search
    // starts from the last position that the loser could hold.
    if let Some(loser) = loser
        && expected_for(loser, final_score) < HOLDS
    {
        let last_hold = moves
            .iter()
            .rfind(|mv| mv.mover() == loser && mv.expected_before() >= HOLDS)
            .map_or(0, |mv| mv.ply);
        if let Some(mv) = costliest(last_hold, LEAST_LOSS) {
            let lost_it = mv.expected_before() > LOST
                && mv.expected_after() <= LOST
                && mv.judgement().is_some();
            let verdict = if lost_it {
                "lost it"
            } else if mv.judgement().is_some() {
                "was the turning point"
            } else {
                "was a slip"
            };
            return describe(mv, verdict);
        }
    }

    let mv = costliest(0, Judgement::Inaccuracy.least_loss())?;
    describe(mv, "cost the most")
}

fn describe(mv: &MoveReview, verdict: &str) -> Option<TurningPoint> {
    let better = mv.better()?;
    let played_san = numbered_san(&mv.position, mv.played);
    let better_san = numbered_san(&mv.position, better);
    let promise = match promise(mv.best.score) {
        // "Held" would suggest that the move played did not.
        Some("held") if mv.expected_after() >= HOLDS => "was better",
        Some("was winning") if mv.expected_after() >= WINNING => "was better",
        Some(promise) => promise,
        None => "was better",
    };
    Some(TurningPoint {
        ply: mv.ply,
        played: mv.played,
        better,
        expected_before: mv.expected_before(),
        expected_after: mv.expected_after(),
        summary: format!("{played_san} {verdict}; {better_san} {promise}."),
        played_san,
        better_san,
    })
}

/// What can truly be said of a move with this score, if it at least holds.
fn promise(score: Score) -> Option<&'static str> {
    match score.mate() {
        Some(1) => Some("won at once"),
        Some(2..) => Some("won by force"),
        _ if score.expectation() >= WINNING => Some("was winning"),
        _ if score.expectation() >= HOLDS => Some("held"),
        _ => None,
    }
}

/// What to tell a loser who resigned or ran out of time in a position that held. `best` is the
/// best line in that position.
pub(super) fn not_lost(position: &ThreeCheck, best: &Line, loser: Color) -> Option<String> {
    let side = loser.fold_wb("White", "Black");
    let best_move = *best.moves.first()?;
    if position.turn() == loser {
        let promise = promise(best.score)?;
        let san = numbered_san(position, best_move);
        return Some(format!("{side} was not lost at the end: {san} {promise}."));
    }
    let expected = 1.0 - best.score.expectation();
    if expected >= WINNING {
        Some(format!("{side} was winning at the end."))
    } else if expected >= HOLDS {
        Some(format!("{side} was not lost at the end."))
    } else {
        None
    }
}

fn expected_for(color: Color, for_white: Score) -> f32 {
    color.fold_wb(for_white.expectation(), 1.0 - for_white.expectation())
}
