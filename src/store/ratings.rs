//! Our rating over time. The server gives the rating at a game's start and the change at its end,
//! and their sum is wrong if other games ended in between.

pub struct RatedGame {
    pub started_ms: i64,
    pub ended_ms: i64,
    pub rating_at_start: i32,
    pub change: i32,
}

/// A time and our rating from then on.
pub type Point = (i64, i32);

/// One point for each of `games`, which are in the order of their ends.
pub fn series(games: &[RatedGame]) -> Vec<Point> {
    let mut points: Vec<Point> = Vec::new();
    for (index, game) in games.iter().enumerate() {
        let ended_before = points.partition_point(|&(time, _)| time <= game.started_ms);
        let since_start = &points[ended_before.saturating_sub(1)..];
        // Starts are by the server's clock and ends by ours, so any of these ratings may be the one
        // that the game began with. If none is, a change was missed, and the server's figure wins.
        let agrees = since_start
            .iter()
            .any(|&(_, rating)| rating == game.rating_at_start);
        let before_end = match points.last() {
            Some(&(_, rating)) if agrees => rating,
            _ => {
                let overlapped = games[ended_before..index].iter().map(|game| game.change);
                overlapped.fold(game.rating_at_start, i32::saturating_add)
            }
        };
        points.push((game.ended_ms, before_end.saturating_add(game.change)));
    }
    points
}

/// At most `steps` + 1 evenly spread points, among them the first and the last.
pub fn thin(points: Vec<Point>, steps: usize) -> Vec<Point> {
    if points.len() <= steps + 1 {
        return points;
    }
    (0..=steps)
        .map(|step| points[step * (points.len() - 1) / steps])
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each game is its start, end, rating at the start, and change.
    fn ratings(games: &[(i64, i64, i32, i32)]) -> Vec<i32> {
        let game = |&(started_ms, ended_ms, rating_at_start, change)| RatedGame {
            started_ms,
            ended_ms,
            rating_at_start,
            change,
        };
        let games: Vec<RatedGame> = games.iter().map(game).collect();
        series(&games).iter().map(|&(_, rating)| rating).collect()
    }

    #[test]
    fn overlapping_games_add_up() {
        let together = [(3, 10, 2069, 13), (1, 11, 2069, 13), (2, 12, 2069, 13)];
        assert_eq!(ratings(&together), [2082, 2095, 2108]);
        let staggered = [(1, 10, 2069, 13), (2, 20, 2069, -5), (15, 30, 2082, 13)];
        assert_eq!(ratings(&staggered), [2082, 2077, 2090]);
    }

    #[test]
    fn an_end_that_we_saw_late_is_not_counted_twice() {
        assert_eq!(
            ratings(&[(1, 12, 2069, 13), (10, 20, 2082, 13)]),
            [2082, 2095]
        );
    }

    #[test]
    fn a_missed_change_is_made_up_once() {
        let games = [(1, 10, 2069, 0), (11, 20, 2082, 13), (12, 21, 2082, 13)];
        assert_eq!(ratings(&games), [2069, 2095, 2108]);
    }

    #[test]
    fn a_long_series_is_thinned_but_keeps_its_ends() {
        let points = thin((0..300).map(|time| (time, 2000)).collect(), 20);
        assert_eq!((points.len(), points[0].0, points[20].0), (21, 0, 299));
    }
}
