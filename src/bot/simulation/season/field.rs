//! The season's other players: their true strengths, their habits and their Glicko-2 ratings.

use skillratings::Outcomes;
use skillratings::glicko2::{Glicko2Config, Glicko2Rating, glicko2};

/// Strengths are in Elo points at equal colours, and thrice has this one.
const OUR_STRENGTH: f64 = 0.0;
/// Between equal engines White wins nine games in ten.
const WHITES_ADVANTAGE: f64 = 400.0;
const DRAW_RATE: f64 = 0.02;
/// Lichess's parameters.
const LEAST_DEVIATION: f64 = 45.0;
const VOLATILITY: f64 = 0.06;
const PERIODS_A_DAY: f64 = 0.21436;
const TAU: f64 = 0.75;
const GLICKO_SCALE: f64 = 173.7178;

/// thrice's place among the players.
pub const US: usize = 0;
/// From the middle of the season, this bot is far stronger than before.
pub const IMPROVER: &str = "improver";
pub const IMPROVED_STRENGTH: f64 = 300.0;

#[derive(Clone)]
pub struct Player {
    pub name: String,
    pub is_bot: bool,
    pub strength: f64,
    pub is_underrated: bool,
    /// To our challenges.
    pub answer: &'static str,
    pub visits_a_day: f64,
    /// A visit has up to so many games, and ends at the first decline.
    pub most_games_a_visit: u32,
    pub always_asks_for_white: bool,
    pub rating: Glicko2Rating,
    last_played_day: f64,
}

impl Player {
    fn new(name: &str, is_bot: bool, strength: f64) -> Self {
        Self {
            name: name.to_owned(),
            is_bot,
            strength,
            is_underrated: false,
            answer: "accept",
            visits_a_day: 0.0,
            most_games_a_visit: 2,
            always_asks_for_white: false,
            rating: Glicko2Rating {
                rating: 1500.0,
                deviation: 200.0,
                volatility: VOLATILITY,
            },
            last_played_day: 0.0,
        }
    }

    /// Lichess widens a deviation with time, where the crate does so with each game. This takes
    /// off beforehand what the crate will add.
    fn rating_for_game(&self, day: f64) -> Glicko2Rating {
        let step = (self.rating.volatility * GLICKO_SCALE).powi(2);
        let periods = (day - self.last_played_day) * PERIODS_A_DAY;
        Glicko2Rating {
            deviation: (self.rating.deviation.powi(2) + step * (periods - 1.0)).sqrt(),
            ..self.rating
        }
    }
}

pub struct Field(pub Vec<Player>);

impl Field {
    /// Twenty bots, 150 honest people, and two people with engines.
    pub fn new(rng: &mut fastrand::Rng) -> Self {
        let mut players = vec![Player::new("thrice", true, OUR_STRENGTH)];
        for (name, strength, answer, visits_a_day) in [
            ("strongest", 350.0, "accept", 0.0),
            ("strong", 150.0, "accept", 1.0),
            ("equal", 0.0, "accept", 0.0),
            ("white1", -50.0, "accept", 2.0),
            ("white2", -300.0, "accept", 2.0),
            ("middle1", -200.0, "accept", 0.0),
            ("middle2", -450.0, "accept", 1.0),
            ("middle3", -600.0, "accept", 0.0),
            ("weak1", -1000.0, "accept", 6.0),
            ("weak2", -1200.0, "accept", 6.0),
            ("weak3", -850.0, "accept", 0.0),
            ("busy", 100.0, "later", 0.0),
            ("aloof", -100.0, "generic", 0.0),
            ("slow", -400.0, "tooFast", 0.0),
            ("friendly", -700.0, "casual", 0.0),
            ("silent", -500.0, "ignore", 0.0),
            ("underrated1", -800.0, "accept", 0.0),
            ("underrated2", -650.0, "accept", 1.0),
            ("underrated3", -900.0, "accept", 3.0),
            (IMPROVER, -550.0, "accept", 1.0),
        ] {
            players.push(Player {
                answer,
                visits_a_day,
                always_asks_for_white: name.starts_with("white"),
                ..Player::new(name, true, strength + 100.0 * (rng.f64() - 0.5))
            });
        }
        let mut field = Self(players);
        field.settle_ratings(rng);
        // These have a new engine under the old one's rating.
        for bot in &mut field.0 {
            if bot.name.starts_with("underrated") {
                bot.strength = 100.0 + 400.0 * rng.f64();
                bot.is_underrated = true;
            }
        }
        field.add_people(rng);
        field
    }

    /// The bots play among themselves until their ratings are honest. Ours is then 2000.
    fn settle_ratings(&mut self, rng: &mut fastrand::Rng) {
        for _ in 0..20_000 {
            let (one, other) = (rng.usize(..self.0.len()), rng.usize(..self.0.len()));
            self.play_pair(one, other, 0.0, rng);
        }
        let shift = 2000.0 - self.0[US].rating.rating;
        for bot in &mut self.0 {
            bot.rating.rating += shift;
        }
    }

    fn add_people(&mut self, rng: &mut fastrand::Rng) {
        for number in 0..152 {
            let has_engine = number < 2;
            let rating = 900.0 + 1000.0 * rng.f64();
            let mut person = Player::new(&format!("person{number}"), false, rating - 2000.0);
            (person.rating.rating, person.rating.deviation) = (rating, 80.0);
            (person.visits_a_day, person.most_games_a_visit) = (0.1, 4);
            if has_engine {
                (person.rating.rating, person.strength) = (1500.0, 500.0);
                (person.visits_a_day, person.most_games_a_visit) = (0.3, 16);
                person.is_underrated = true;
            }
            self.0.push(person);
        }
    }

    pub fn place_of(&self, name: &str) -> usize {
        self.0.iter().position(|it| it.name == name).unwrap()
    }

    pub fn play_pair(&mut self, one: usize, other: usize, day: f64, rng: &mut fastrand::Rng) {
        if one != other {
            for is_white in [true, false] {
                let result = self.draw_result(one, other, is_white, rng);
                self.rate(one, other, result, day);
            }
        }
    }

    /// For `one`.
    pub fn draw_result(
        &self,
        one: usize,
        other: usize,
        is_white: bool,
        rng: &mut fastrand::Rng,
    ) -> Outcomes {
        let (one, other) = (&self.0[one], &self.0[other]);
        let mut lead = one.strength - other.strength;
        if other.is_bot || other.is_underrated {
            lead += WHITES_ADVANTAGE * if is_white { 1.0 } else { -1.0 };
        }
        if rng.f64() < DRAW_RATE {
            Outcomes::DRAW
        } else if rng.f64() < 1.0 / (1.0 + 10_f64.powf(-lead / 400.0)) {
            Outcomes::WIN
        } else {
            Outcomes::LOSS
        }
    }

    /// Gives the change in the rating of `one`, as Lichess would show it.
    pub fn rate(&mut self, one: usize, other: usize, result: Outcomes, day: f64) -> i32 {
        let before = [one, other].map(|player| self.0[player].rating_for_game(day));
        let config = Glicko2Config {
            tau: TAU,
            ..Glicko2Config::new()
        };
        let after = glicko2(&before[0], &before[1], &result, &config);
        for (player, mut rating) in [(one, after.0), (other, after.1)] {
            rating.deviation = rating.deviation.max(LEAST_DEVIATION);
            (self.0[player].rating, self.0[player].last_played_day) = (rating, day);
        }
        after.0.rating.round() as i32 - before[0].rating.round() as i32
    }
}
