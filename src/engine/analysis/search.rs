//! One search of one position, which either counts in full or not at all.

use std::time::{Duration, Instant};

use shakmaty::variant::ThreeCheck;
use shakmaty::{Move, Position};

use crate::engine::time::TimeLimit;
use crate::engine::{Analysis, Control, Engine, Limits, Score};
use crate::rules::Game;

/// The default of `review.kilonodes`: about three seconds of one core.
pub const REVIEW_KILONODES: u64 = 4200;
/// Reached only in dead draws, where the nodes left would add nothing.
const MAX_DEPTH: i32 = 60;
/// A forced win is taken as proven once the search is this much deeper than the win is long.
const PROOF_MARGIN: i32 = 4;

/// What one position gets. The search ends at the first limit that it reaches.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Effort {
    pub nodes: Option<u64>,
    /// Holds only under [`Self::control`].
    pub time: Option<Duration>,
}

impl Effort {
    pub fn nodes(nodes: u64) -> Self {
        Self {
            nodes: Some(nodes),
            time: None,
        }
    }

    /// Shares the nodes among the game's positions. A short game does not use them all.
    pub fn for_review(game: &Game, kilonodes: u64) -> Self {
        const FEWEST_SHARES: u64 = 42;
        let shares = (game.ply() as u64 + 1).max(FEWEST_SHARES);
        Self::nodes((kilonodes * 1000).div_ceil(shares))
    }

    pub(super) fn times(self, factor: u32) -> Self {
        Self {
            nodes: self.nodes.map(|nodes| nodes.saturating_mul(factor.into())),
            time: self.time.map(|time| time.saturating_mul(factor)),
        }
    }

    /// A control for one search that starts now.
    pub fn control(self) -> Control {
        Control::new(Instant::now(), self.time.map(TimeLimit::exactly))
    }

    fn is_spent_by(self, analysis: &Analysis) -> bool {
        self.nodes.is_some_and(|nodes| analysis.nodes >= nodes)
            || self.time.is_some_and(|time| analysis.time >= time)
    }
}

/// Best play from a position.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// For the side to move.
    pub score: Score,
    /// Empty only when the game is over.
    pub moves: Vec<Move>,
}

#[derive(Clone, Debug, Default)]
pub struct BestLines {
    /// Best first. None if there is no legal move.
    pub lines: Vec<Line>,
    pub depth: i32,
    pub nodes: u64,
}

/// The best `line_count` lines in the game's current position, or None if the search was stopped
/// through `control`. A control serves for one search only.
pub fn search(
    engine: &mut Engine,
    game: &Game,
    line_count: usize,
    effort: Effort,
    control: &Control,
) -> Option<BestLines> {
    let limits = Limits {
        nodes: effort.nodes,
        depth: Some(MAX_DEPTH),
        extra_lines: line_count.saturating_sub(1),
        ..Limits::default()
    };
    let mut completed: Option<Analysis> = None;
    let last = engine.search(game, &limits, control, &mut |analysis| {
        if completed.as_ref().is_some_and(is_settled) {
            return;
        }
        if is_settled(analysis) {
            control.stop();
        }
        completed = Some(analysis.clone());
    });
    let nodes = last.nodes;
    // The engine stops the control itself when it returns, so the control cannot say afterwards
    // whether someone else did.
    let analysis = match completed {
        Some(completed) if is_settled(&completed) => completed,
        _ if !effort.is_spent_by(&last) && !last.lines.is_empty() => return None,
        Some(completed) if !is_whole_line(&last) => completed,
        _ => last,
    };
    let mut lines = Vec::new();
    for line in &analysis.lines {
        lines.push(Line {
            score: line.score,
            moves: legal_line(game.position(), &line.moves),
        });
    }
    Some(BestLines {
        lines,
        depth: analysis.depth,
        nodes,
    })
}

/// A search that ends in the middle of a depth can leave a bare move with only a bound on its
/// score.
fn is_whole_line(analysis: &Analysis) -> bool {
    matches!(&analysis.lines[..], [line] if line.moves.len() > 1)
}

/// Whether a longer search would change nothing.
fn is_settled(analysis: &Analysis) -> bool {
    let is_proven = |score: Score| {
        score
            .mate()
            .is_some_and(|moves| analysis.depth >= 2 * moves.abs() + PROOF_MARGIN)
    };
    analysis.depth >= MAX_DEPTH || analysis.lines.iter().all(|line| is_proven(line.score))
}

/// The engine's moves as the rules have them.
fn legal_line(start: &ThreeCheck, moves: &[crate::engine::moves::Move]) -> Vec<Move> {
    let mut position = start.clone();
    let mut line = Vec::new();
    for mv in moves {
        let Ok(mv) = mv.to_uci().to_move(&position) else {
            break;
        };
        position.play_unchecked(mv);
        line.push(mv);
    }
    line
}
