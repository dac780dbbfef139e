//! What sets each level apart. After a change, measure the levels again, as
//! `docs/internals/levels.md` describes.

/// A move's logit is `prior_weight` times the prior's plus `score_weight` times its score in pawns.
pub struct Settings {
    pub prior_weight: f32,
    pub score_weight: f32,
    /// The full search begins no new depth after this many. None for the shallow search.
    pub full_search_nodes: Option<u64>,
    pub oversights: Oversights,
}

/// The chances that a level overlooks something.
pub struct Oversights {
    /// A check that it could give now.
    pub own_check: f32,
    /// A capture that it could make now.
    pub own_capture: f32,
    /// A check later in a line.
    pub later_check: f32,
    /// A capture later in a line.
    pub later_capture: f32,
    /// All that the prior knows of the opponent's threats, for one move.
    pub threats: f32,
}

impl Oversights {
    const NONE: Self = Self {
        own_check: 0.0,
        own_capture: 0.0,
        later_check: 0.0,
        later_capture: 0.0,
        threats: 0.0,
    };

    const fn later(later_check: f32, later_capture: f32) -> Self {
        Self {
            later_check,
            later_capture,
            ..Self::NONE
        }
    }

    /// Lichess's first two levels avoid their best moves, so an even game takes this much.
    const fn beginner(own_check: f32, own_capture: f32) -> Self {
        Self {
            own_check,
            own_capture,
            threats: 1.0,
            ..Self::later(1.0, 1.0)
        }
    }
}

const fn shallow(prior_weight: f32, score_weight: f32, oversights: Oversights) -> Settings {
    Settings {
        prior_weight,
        score_weight,
        full_search_nodes: None,
        oversights,
    }
}

const fn full(score_weight: f32, nodes: u64) -> Settings {
    Settings {
        prior_weight: 1.0,
        score_weight,
        full_search_nodes: Some(nodes),
        oversights: Oversights::NONE,
    }
}

/// From level 1.
pub const LEVELS: [Settings; 8] = [
    shallow(1.35, 0.0, Oversights::beginner(0.97, 0.8)),
    shallow(1.5, 0.0, Oversights::beginner(0.95, 0.7)),
    shallow(1.5, 0.3, Oversights::later(0.5, 0.25)),
    shallow(2.0, 0.85, Oversights::later(0.34, 0.13)),
    shallow(2.0, 1.35, Oversights::later(0.24, 0.06)),
    full(2.0, 650),
    full(3.5, 5_300),
    full(8.0, 48_000),
];
