//! What the soft time limit is multiplied by: more while the best move is in doubt.

use super::Params;

/// `node_share` is the best move's, `stability` the depths that it has stayed the best, and
/// `score_drop` how far the score has lately fallen.
pub fn time_factor(params: &Params, node_share: f64, stability: i32, score_drop: i32) -> f64 {
    let by_nodes =
        f64::from(params.time_nodes_base) - f64::from(params.time_nodes_slope) * node_share;
    let by_stability = params.time_stability_base
        - params.time_stability_slope * stability.min(params.time_stability_depths);
    let by_drop = (100.0 + f64::from(score_drop) / 100.0 * f64::from(params.time_drop_slope))
        .max(params.time_drop_min.into())
        .min(params.time_drop_max.into());
    let scale = f64::from(params.time_scale);
    let hundredths = [scale, by_nodes, by_stability.into(), by_drop];
    hundredths.iter().map(|factor| factor / 100.0).product()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_sign_of_doubt_gives_more_time() {
        let least = time_factor(&Params::DEFAULT, 0.9, 7, 0);
        assert!(least > 0.0 && least < 0.6, "{least}");
        for (node_share, stability, score_drop) in [(0.5, 7, 0), (0.9, 0, 0), (0.9, 7, 100)] {
            let factor = time_factor(&Params::DEFAULT, node_share, stability, score_drop);
            assert!(factor > 1.2 * least, "{node_share} {stability}: {factor}");
        }
    }
}
