//! What a rated game is expected to do to our rating. Matchmaking, the limits on opponents and the
//! learning from games all read this one estimate.

/// About what a wholly unexpected result does to a settled rating on Lichess.
const POINTS_AT_STAKE: f32 = 11.5;
/// The two ratings count for as much as this many games.
const WEIGHT_OF_RATINGS: f32 = 3.0;
/// What the ratings and the earlier games still count for after each further game.
const FADE: f32 = 0.85;

/// The score that Lichess expects of a player who is rated `lead` above the other.
fn score_by_ratings(lead: i32) -> f32 {
    1.0 / (1.0 + 10_f32.powf(lead as f32 / -400.0))
}

/// The score that we expect against one opponent with one colour. It starts from the ratings, and
/// follows our `scores` in such games, which are given oldest first.
pub fn expected_score(lead: i32, scores: impl IntoIterator<Item = f32>) -> f32 {
    let (mut sum, mut weight) = (
        WEIGHT_OF_RATINGS * score_by_ratings(lead),
        WEIGHT_OF_RATINGS,
    );
    for score in scores {
        (sum, weight) = (FADE * sum + score, FADE * weight + 1.0);
    }
    sum / weight
}

/// What a score, real or expected, does to our rating.
pub fn points_for(score: f32, lead: i32) -> f32 {
    POINTS_AT_STAKE * (score - score_by_ratings(lead))
}
