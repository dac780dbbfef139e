//! Elo and the sequential probability ratio test, from the results of game pairs.

use std::fmt;

/// Both kinds of error are held to 5%.
const SPRT_BOUND: f64 = 2.944;

/// Results from the first engine's side.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Games by half-points scored: losses, draws, wins.
    games: [u32; 3],
    /// Pairs by half-points scored. Pairs are independent, while their two games are not.
    pairs: [u32; 5],
}

impl Tally {
    pub fn add_pair(&mut self, half_points: [usize; 2]) {
        for &points in half_points.iter() {
            self.games[points] += 1;
        }
        self.pairs[half_points[0] + half_points[1]] += 1;
    }

    /// The number of pairs, their mean score and its variance. `prior` is added to each count.
    fn moments(&self, prior: f64) -> (f64, f64, f64) {
        let counts = self.pairs.map(|count| f64::from(count) + prior);
        let total: f64 = counts.iter().sum();
        let expect = |f: &dyn Fn(f64) -> f64| {
            (0..5)
                .map(|points| counts[points] * f(points as f64 / 4.0))
                .sum::<f64>()
                / total
        };
        let mean = expect(&|score| score);
        (total, mean, expect(&|score| (score - mean).powi(2)))
    }

    /// The Elo difference with the ends of its 95% interval.
    pub fn elo(&self) -> [f64; 3] {
        let (pairs, mean, _) = self.moments(0.0);
        // The prior keeps a few identical pairs from looking certain.
        let margin = 1.96 * (self.moments(0.1).2 / pairs).sqrt();
        [mean, mean - margin, mean + margin]
            .map(|score| 400.0 * (score.clamp(0.0, 1.0) / (1.0 - score.clamp(0.0, 1.0))).log10())
    }

    /// The log-likelihood ratio of the upper Elo bound against the lower, by the normal
    /// approximation.
    pub fn llr(&self, bounds: [f64; 2]) -> f64 {
        let (pairs, mean, variance) = self.moments(0.1);
        let [low, high] = bounds.map(|elo| 1.0 / (1.0 + 10_f64.powf(-elo / 400.0)));
        pairs * (high - low) * (2.0 * mean - low - high) / (2.0 * variance)
    }

    /// Whether the upper bound is accepted, once the test has ended.
    pub fn verdict(&self, bounds: [f64; 2]) -> Option<bool> {
        let llr = self.llr(bounds);
        (llr.abs() >= SPRT_BOUND).then_some(llr > 0.0)
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [losses, draws, wins] = self.games;
        let [elo, low, high] = self.elo();
        write!(
            f,
            "{} games: +{wins} ={draws} -{losses}, Elo {elo:+.0} [{low:+.0}, {high:+.0}]",
            wins + draws + losses
        )
    }
}

/// The inverse of [`sigmoid`].
pub fn logit(chance: f32) -> f32 {
    (chance / (1.0 - chance)).ln()
}

pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + (-x).exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn tally(pairs: &[([usize; 2], u32)]) -> Tally {
        let mut tally = Tally::default();
        for &(pair, count) in pairs.iter() {
            for _ in 0..count {
                tally.add_pair(pair);
            }
        }
        tally
    }

    #[test]
    fn three_quarters_is_191_elo() {
        // Pair scores of 0.5 and 1 have a deviation of 0.25, so the margin is 1.96 × 0.25 / √200.
        assert_eq!(
            tally(&[([2, 2], 100), ([2, 0], 100)]).to_string(),
            "400 games: +300 =0 -100, Elo +191 [+160, +225]"
        );
    }

    #[test]
    fn the_test_ends_only_on_evidence() {
        assert_eq!(tally(&[([2, 2], 2)]).verdict([0.0, 15.0]), None);
        assert_eq!(
            tally(&[([2, 2], 300), ([2, 0], 400), ([0, 0], 200)]).verdict([0.0, 15.0]),
            Some(true)
        );
        assert_eq!(
            tally(&[([2, 2], 200), ([2, 0], 400), ([0, 0], 250)]).verdict([0.0, 15.0]),
            Some(false)
        );
    }
}
