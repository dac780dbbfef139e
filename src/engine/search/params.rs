//! The search's margins and weights, by name. Scores are in hundredths of a pawn, and
//! reductions in 1024ths of a ply.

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
    aspiration_window = 24,
    /// Reverse futility margins a ply, as the opponent needs three, two or one checks.
    futile_above_3 = 110,
    futile_above_2 = 150,
    futile_above_1 = 200,
    futile_above_depth = 8,
    /// Sixteenths of the correction's size that the margin grows by.
    futile_above_doubt = 12,
    /// A reduced node loses another ply if the move to it threw away this much.
    hindsight_margin = 150,
    razor_base = 400,
    razor_per_ply = 350,
    null_base = 4,
    null_eval_per_ply = 300,
    null_margin = 0,
    probcut_margin = 320,
    singular_depth = 6,
    /// Sixteenths of a point for each ply of depth.
    singular_margin = 34,
    double_extension_margin = 40,
    triple_extension_margin = 120,
    /// Extend checks that win their exchange (1), second checks (2), or both (3).
    check_extension = 3,
    late_move_base = 7,
    futility_base = 190,
    futility_per_ply = 125,
    history_prune_per_ply = 7000,
    see_quiet_per_ply = 105,
    see_noisy_per_ply = 160,
    /// A check that loses more than this a ply, beyond its worth, is pruned.
    see_check_per_ply = 800,
    /// The worth in material of a first and of a second check.
    first_check_worth = 280,
    second_check_worth = 1000,
    reduction_base = 950,
    reduction_scale = 430,
    reduction_cut_node = 1800,
    reduction_not_improving = 600,
    reduction_pv = 1000,
    reduction_noisy = 1400,
    reduction_check = 1000,
    reduction_noisy_hash_move = 700,
    /// For each point of the correction's size, and for each check given so far.
    reduction_doubt = 7,
    reduction_danger = 200,
    /// The history that is worth one ply.
    history_per_ply = 9000,
    history_bonus_per_ply = 220,
    history_bonus_most = 1900,
    /// For each point that a quiet move changes the evaluation by.
    history_per_swing = 5,
    /// Sixty-fourths.
    correction_weight = 52,
    quiescence_futility = 250,
    /// Captures without check that a quiescence node tries.
    quiescence_captures = 2,
    /// A leaf that faces the last check is searched for a parry, unless it is this far below alpha.
    parry_margin = 200,
    /// Quiescence plies with quiet checks, when three checks are needed and when two are.
    quiet_check_plies_3 = 2,
    quiet_check_plies_2 = 5,
    /// Hundredths of the time budget's aim.
    time_scale = 100,
}

impl Params {
    /// The worth in material of the next check, for a side that needs `remaining_checks` more.
    #[inline]
    pub(super) fn check_value(&self, remaining_checks: u8) -> i32 {
        if remaining_checks == 3 {
            self.first_check_worth
        } else {
            self.second_check_worth
        }
    }
}
