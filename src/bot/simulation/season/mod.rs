//! Thirty days among bots and people. The real lobby chooses the games, and each result is drawn
//! from the true strengths. `docs/internals/opponents.md` has the figures.

mod field;

use skillratings::Outcomes;

use super::*;
use field::{Field, IMPROVED_STRENGTH, IMPROVER, US};

const DAYS: u32 = 30;
/// In seconds. A bot must make its first move within 30.
const STEP: f64 = 20.0;
const STEPS_A_DAY: u32 = (DAY / STEP) as u32;
/// Every six hours, each bot is online with this chance.
const ONLINE: f64 = 0.7;
/// Among the bots themselves. Three-check games are rare.
const PAIRS_A_DAY: u32 = 20;
const RATED_VISITS: f64 = 0.8;
/// The rarer polls only make the simulation quicker.
const SETTINGS: &str = "matchmaking.enabled = true\nreview = {games = false, chat = false}
    lichess.poll_interval = \"10m\"";

/// Somebody who is asking for games.
struct Visit {
    player: usize,
    rated: bool,
    games_left: u32,
    /// The open challenge or the running game, and the step at which it was asked for.
    game: Option<(String, u32)>,
}

#[derive(Default)]
struct Totals {
    /// Net, to each opponent while they were underrated.
    points_lost: BTreeMap<String, i32>,
    people_turned_away: u32,
    games_with_people: u32,
    games_with_bots: u32,
}

struct Season {
    sim: Sim,
    field: Field,
    /// Who comes when is drawn apart from the results, so that it is the same under any rules.
    calendar: fastrand::Rng,
    chance: fastrand::Rng,
    step: u32,
    is_online: Vec<bool>,
    visits: Vec<Visit>,
    /// The step at which each running game ends.
    running: BTreeMap<String, u32>,
    totals: Totals,
}

impl Season {
    fn play(seed: u64) -> Self {
        let mut calendar = fastrand::Rng::with_seed(seed);
        let field = Field::new(&mut calendar);
        let mut season = Self {
            sim: Sim::stopped(SETTINGS, seed),
            is_online: vec![true; field.0.len()],
            field,
            chance: calendar.fork(),
            calendar,
            step: 0,
            visits: Vec::new(),
            running: BTreeMap::new(),
            totals: Totals::default(),
        };
        while season.step < DAYS * STEPS_A_DAY {
            if season.step.is_multiple_of(STEPS_A_DAY / 4) {
                season.begin_quarter_day();
            }
            if season.step.is_multiple_of(4 * STEPS_A_DAY) {
                season.sim.restart();
            }
            season.follow_games();
            season.follow_visits();
            season.sim.run(STEP);
            season.step += 1;
        }
        season
    }

    fn day(&self) -> f64 {
        f64::from(self.step) / f64::from(STEPS_A_DAY)
    }

    fn describe(&self, place: usize) -> Value {
        let player = &self.field.0[place];
        json!({
            "name": player.name,
            "is": if player.is_bot { "bot" } else { "human" },
            "rating": player.rating.rating.round() as i32,
            "answer": player.answer,
            "style": "manual",
            "has_bio": self.is_online[place],
        })
    }

    fn begin_quarter_day(&mut self) {
        if self.step == DAYS / 2 * STEPS_A_DAY {
            let place = self.field.place_of(IMPROVER);
            let improver = &mut self.field.0[place];
            (improver.strength, improver.is_underrated) = (IMPROVED_STRENGTH, true);
        }
        let bots = US + 1..self.field.0.iter().filter(|player| player.is_bot).count();
        for _ in 0..PAIRS_A_DAY / 4 {
            let [one, other] = [(); 2].map(|()| self.calendar.usize(bots.clone()));
            self.field
                .play_pair(one, other, self.day(), &mut self.calendar);
        }
        for bot in bots {
            self.is_online[bot] = self.calendar.f64() < ONLINE;
            self.sim.order(json!({"person": self.describe(bot)}));
        }
    }

    fn follow_games(&mut self) {
        let bot = self.sim.bot.as_ref().unwrap();
        for game in bot.games.views(self.sim.moment(), &bot.cx) {
            let info = game.info;
            let place = self.field.place_of(&info.opponent);
            let Some(&ends_at) = self.running.get(&info.id) else {
                let first_move = if info.we_are_white { "a7a6" } else { "a2a3" };
                self.sim.opponent_moves(&info.id, first_move);
                let clocks = json!({"bot_ms": 900_000, "opponent_ms": 900_000});
                self.sim.in_game(&info.id, json!({"set_clocks": clocks}));
                // Two to eight minutes.
                self.running
                    .insert(info.id, self.step + self.chance.u32(6..=24));
                continue;
            };
            if self.step < ends_at {
                continue;
            }
            self.running.remove(&info.id);
            let result = self
                .field
                .draw_result(US, place, info.we_are_white, &mut self.chance);
            let change = info
                .rated
                .then(|| self.field.rate(US, place, result, self.day()));
            let end = match result {
                Outcomes::DRAW => json!({"status": "draw", "rating_diff": change}),
                _ => json!({
                    "status": "resign", "bot_wins": result == Outcomes::WIN, "rating_diff": change,
                }),
            };
            self.sim.in_game(&info.id, json!({"end": end}));
            let player = &self.field.0[place];
            if let Some(change) = change.filter(|_| player.is_underrated) {
                *self.totals.points_lost.entry(info.opponent).or_default() -= change;
            }
            self.totals.games_with_people += u32::from(!player.is_bot);
            if player.is_bot {
                self.totals.games_with_bots += 1;
                self.sim.order(json!({"person": self.describe(place)}));
            }
        }
    }

    fn follow_visits(&mut self) {
        for (place, player) in self.field.0.iter().enumerate() {
            if self.calendar.f64() < player.visits_a_day / f64::from(STEPS_A_DAY) {
                let visit = Visit {
                    player: place,
                    rated: self.calendar.f64() < RATED_VISITS,
                    games_left: self.calendar.u32(1..=player.most_games_a_visit),
                    game: None,
                };
                if self.is_online[place] && self.visits.iter().all(|other| other.player != place) {
                    self.visits.push(visit);
                }
            }
        }
        for mut visit in std::mem::take(&mut self.visits) {
            if self.goes_on(&mut visit) {
                self.visits.push(visit);
            }
        }
    }

    fn goes_on(&mut self, visit: &mut Visit) -> bool {
        let player = &self.field.0[visit.player];
        if let Some((game, asked_at)) = &visit.game {
            match self.sim.records.get(game).map(|record| record.info.outcome) {
                Some(Outcome::Playing) => return true,
                Some(_) => {}
                // A challenge waits in the queue for two minutes at most.
                None if self.step < asked_at + 8 || self.running.contains_key(game) => return true,
                None => {
                    let is_honest_person = !player.is_bot && !player.is_underrated;
                    self.totals.people_turned_away += u32::from(is_honest_person);
                    return false;
                }
            }
        }
        if visit.games_left == 0 {
            return false;
        }
        visit.games_left -= 1;
        let terms = json!({
            "opponent": self.describe(visit.player),
            "rated": visit.rated,
            "white": !player.always_asks_for_white && self.chance.bool(),
            "random_color": !player.always_asks_for_white,
            "initial_ms": 180_000,
            "increment_ms": 2000,
        });
        visit.game = Some((self.sim.order(json!({"challenge": terms})), self.step));
        true
    }
}

/// `SEASON_SEEDS=101..121` plays those seasons, and `--nocapture` shows a line for each.
#[test]
fn a_season() {
    let seeds = std::env::var("SEASON_SEEDS").unwrap_or("1..2".into());
    let (first, end) = seeds.split_once("..").unwrap();
    for seed in first.parse().unwrap()..end.parse().unwrap() {
        let Season {
            sim, field, totals, ..
        } = Season::play(seed);
        let alerts = sim.problems(Problem::RatingLoss);
        let is_honest = |alert: &&&str| {
            !totals
                .points_lost
                .contains_key(alert.split(' ').next().unwrap())
        };
        let false_alerts = alerts.iter().filter(is_honest).count();
        println!(
            "seed {seed} lost {} rating {:.0} turned_away {} people_games {} bot_games {} \
             alerts {} false_alerts {false_alerts} {:?}",
            totals.points_lost.values().sum::<i32>(),
            field.0[US].rating.rating,
            totals.people_turned_away,
            totals.games_with_people,
            totals.games_with_bots,
            alerts.len(),
            totals.points_lost,
        );
        // With no regard to its own results, thrice lost over 1,000 points in every season.
        assert!(totals.points_lost.values().sum::<i32>() < 700);
        assert!(totals.games_with_bots > 30 * DAYS && totals.games_with_people > 10 * DAYS);
    }
}
