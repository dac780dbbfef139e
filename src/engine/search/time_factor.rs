//! What the soft time limit is multiplied by: more while the best move is in doubt, and in sharp
//! positions.

use super::Params;

/// What is known after a completed depth.
#[derive(Clone, Copy)]
pub struct Signs {
    /// The best move's share of the nodes.
    pub node_share: f64,
    /// The depths that it has stayed the best.
    pub stability: i32,
    /// How far the score has lately fallen.
    pub score_drop: i32,
    /// By both sides together.
    pub checks_given: i32,
    /// The net's.
    pub uncertainty: i32,
}

pub fn time_factor(params: &Params, signs: Signs) -> f64 {
    let by_nodes =
        f64::from(params.time_nodes_base) - f64::from(params.time_nodes_slope) * signs.node_share;
    let by_stability = params.time_stability_base
        - params.time_stability_slope * signs.stability.min(params.time_stability_depths);
    let pawns_dropped = f64::from(signs.score_drop) / 100.0;
    let by_drop = (100.0 + pawns_dropped * f64::from(params.time_drop_slope))
        .max(params.time_drop_min.into())
        .min(params.time_drop_max.into());
    let sharpness = params.time_per_check * (signs.checks_given - 1)
        + params.time_per_uncertainty * signs.uncertainty;
    let by_sharpness = 100.0 * (f64::from(sharpness) / 100.0).exp();
    let hundredths = [
        params.time_scale.into(),
        by_nodes,
        by_stability.into(),
        by_drop,
        by_sharpness,
    ];
    hundredths.iter().map(|factor| factor / 100.0).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sign_of_doubt_or_sharpness_gives_more_time() {
        let settled = Signs {
            node_share: 0.9,
            stability: 7,
            score_drop: 0,
            checks_given: 0,
            uncertainty: 0,
        };
        let least = time_factor(&Params::DEFAULT, settled);
        assert!(least > 0.0 && least < 0.5, "{least}");
        let changes: [fn(&mut Signs); 5] = [
            |signs| signs.node_share = 0.5,
            |signs| signs.stability = 0,
            |signs| signs.score_drop = 100,
            |signs| signs.checks_given = 2,
            |signs| signs.uncertainty = 4,
        ];
        for (index, change) in changes.iter().enumerate() {
            let mut signs = settled;
            change(&mut signs);
            let factor = time_factor(&Params::DEFAULT, signs);
            assert!(factor > 1.2 * least, "{index}: {factor}");
        }
    }
}
