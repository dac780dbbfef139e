//! The search's margins and weights, by name. Scores are in hundredths of a pawn, and
//! reductions in 1024ths of a ply. `thrice lab spsa` and UCI accept these names, so they stay.

use crate::engine::board::Board;

/// One ply, in the unit of reductions.
pub const ONE_PLY: i32 = 1024;

macro_rules! params {
    ($($(#[$doc:meta])* $name:ident = $value:expr,)*) => {
        #[derive(Clone, Debug)]
        pub struct Params {
            $($(#[$doc])* pub(super) $name: i32,)*
        }

        impl Params {
            pub const DEFAULT: Self = Self { $($name: $value,)* };
        }

        #[cfg(feature = "lab")]
        impl Params {
            /// The parameter called `name`, so that a match can try another value.
            pub fn by_name(&mut self, name: &str) -> Option<&mut i32> {
                match name {
                    $(stringify!($name) => Some(&mut self.$name),)*
                    _ => None,
                }
            }
        }
    };
}

params! {
    // Aspiration windows.
    aspiration_depth = 4,
    aspiration_window = 33,
    /// Sixty-fourths of the last score that the first window is wider by.
    aspiration_per_score = 4,
    /// Sixteenths that the window grows by after each failure.
    aspiration_growth = 8,
    /// Each fail high takes a ply off the depth, up to this many.
    aspiration_max_reduction = 3,

    /// The table gives no cutoffs from this halfmove clock on, as the hash ignores the clock.
    hash_cutoff_halfmoves = 90,

    // Hindsight: the evaluation after a reduced move corrects its reduction.
    /// A node gets a ply back if it was reduced by this many and the move to it gained.
    hindsight_extension_plies = 3,
    /// A reduced node of this depth loses another ply if the move to it lost this much.
    hindsight_depth = 2,
    hindsight_margin = 224,

    // Reverse futility pruning.
    /// Margins a ply, as the opponent needs three, two or one checks.
    futile_above_3 = 89,
    futile_above_2 = 87,
    futile_above_1 = 200,
    futile_above_depth = 8,
    /// Sixteenths of the correction's size that the margin grows by.
    futile_above_doubt = 3,
    /// Added to the margin a ply for each step of the net's uncertainty.
    futile_above_uncertainty = 9,

    // Razoring.
    razor_depth = 3,
    razor_base = 602,
    razor_per_ply = 443,

    // Null move pruning. Its reduction is in whole plies.
    null_depth = 3,
    null_margin = 139,
    null_base = 4,
    /// Sixteenths of the depth.
    null_per_depth = 4,
    /// The lead over beta that adds a ply, and the most plies that it adds.
    null_eval_per_ply = 227,
    null_eval_max_plies = 3,

    // ProbCut.
    probcut_depth = 5,
    probcut_margin = 339,
    /// In whole plies.
    probcut_reduction = 3,
    /// A lower bound in the table from a search that deep cuts off if it is this far above beta.
    probcut_hash_margin = 450,

    /// Internal iterative reductions start at this depth.
    iir_depth = 3,

    // Extensions.
    singular_depth = 5,
    /// How much shallower than the node the table's entry may be.
    singular_entry_plies = 3,
    /// Sixteenths of a point for each ply of depth.
    singular_margin = 51,
    double_extension_margin = 36,
    triple_extension_margin = 120,
    /// The plies taken from a hash move that is not singular, where a cutoff is expected.
    negative_extension = 2,

    // Late move, futility, history and SEE pruning.
    late_move_base = 8,
    futility_depth = 8,
    futility_base = 172,
    futility_per_ply = 125,
    /// For each step of the net's uncertainty.
    futility_uncertainty = 20,
    /// Added to the margin of a move that threatens a check.
    futility_check_threat = 250,
    history_prune_per_ply = 7000,
    see_quiet_per_ply = 105,
    see_noisy_per_ply = 203,
    /// 1024ths of a capture's history that it may lose besides.
    see_noisy_history = 16,
    /// A check that loses more than this a ply, beyond its value, is pruned.
    see_check_per_ply = 1080,
    /// The value in material of a first and of a second check.
    first_check_worth = 290,
    second_check_worth = 1440,

    // Late move reductions.
    reduction_depth = 2,
    /// Sixteenths taken off a quiet move's for each point of the evaluation's lead over alpha.
    reduction_lead = 29,
    /// For each step of the net's uncertainty.
    reduction_uncertainty = 88,
    /// For an answer to a check.
    reduction_evasion = 313,
    reduction_base = 831,
    reduction_scale = 469,
    reduction_cut_node = 1561,
    reduction_not_improving = 994,
    reduction_pv = 1365,
    reduction_noisy = 1529,
    reduction_check = 1661,
    reduction_noisy_hash_move = 700,
    /// Taken off where the table's entry is at least as deep as the node.
    reduction_deep_entry = 600,
    /// For each point of the correction's size, and for each check given so far.
    reduction_doubt = 7,
    reduction_danger = 139,
    /// Added once the next ply has had more than this many cutoffs.
    reduction_cutoffs = 800,
    reduction_cutoff_count = 3,
    /// The history that is worth one ply.
    history_per_ply = 9000,
    /// The first root moves are not reduced. The others are reduced this much less, and
    /// captures, promotions and checks less again.
    root_unreduced_moves = 3,
    reduction_root = 2232,
    reduction_root_forcing = 1024,
    /// A reduced move that beats the best score by this much is searched again a ply deeper,
    /// and one that beats it by less than the last, a ply shallower.
    deeper_base = 87,
    deeper_per_ply = 6,
    shallower_margin = 15,

    // Move ordering, in points of history.
    /// For each point of material that a capture or promotion gains.
    order_material = 16,
    /// Against a quiet check on an attacked square.
    order_attacked_check = 8000,
    /// For a move away from a cheaper piece's attack, and against a move into one.
    order_escape = 10_000,
    order_check_threat = 6000,
    order_killer = 8000,
    /// For a move that threatens a check, when it is pruned or reduced by its history.
    check_threat_history = 5000,
    /// The material that a good capture may lose: a bishop for a knight is no loss.
    good_capture_margin = 30,

    // History updates.
    history_bonus_per_ply = 490,
    history_bonus_offset = 80,
    history_bonus_most = 1900,
    /// For a quiet move whose entry in the table gives a cutoff.
    history_hash_per_ply = 120,
    history_hash_most = 1500,
    /// For each point that a quiet move changes the evaluation by, and the limits of that.
    history_per_swing = 7,
    history_swing_max_penalty = 600,
    history_swing_max_bonus = 800,
    /// Sixty-fourths.
    correction_weight = 53,

    // Quiescence.
    quiescence_futility = 617,
    /// Sixteenths of a capture's gain that count against futility.
    quiescence_gain_weight = 32,
    /// Captures without check that a quiescence node tries.
    quiescence_captures = 2,
    /// A leaf that faces the last check gets a one-ply search, unless it is this far below alpha.
    parry_margin = 213,
    /// Quiescence plies with quiet checks, when three checks are needed and when two are.
    quiet_check_plies_3 = 2,
    quiet_check_plies_2 = 5,

    // Time management. The soft limit is multiplied by four factors, all in hundredths.
    time_scale = 100,
    /// The second falls with the best move's share of the nodes.
    time_nodes_base = 200,
    time_nodes_slope = 150,
    /// The third falls with each depth that the best move has lasted, up to some depths.
    time_stability_base = 135,
    time_stability_slope = 8,
    time_stability_depths = 7,
    /// The fourth rises from 100 by this for each pawn that the score has dropped.
    time_drop_slope = 50,
    time_drop_min = 85,
    time_drop_max = 150,
    /// A forced result ends a search on the clock once the depth is this far beyond its length.
    proven_extra_plies = 4,
}

impl Params {
    /// Only the lab changes them. Elsewhere they are constants, which the compiler folds in.
    #[inline(always)]
    pub(super) fn in_force(&self) -> &Self {
        if cfg!(feature = "lab") {
            self
        } else {
            &Self::DEFAULT
        }
    }

    /// The value in material of the next check by the side to move.
    #[inline(always)]
    pub(super) fn check_value(&self, board: &Board) -> i32 {
        if board.remaining_checks(board.turn()) == 3 {
            self.first_check_worth
        } else {
            self.second_check_worth
        }
    }
}
