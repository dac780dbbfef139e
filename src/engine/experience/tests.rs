use std::collections::BTreeSet;

use super::*;
use crate::engine::score::win_in;
use crate::engine::{Control, Engine, Limits};

const WIN: Option<f32> = Some(1.0);
const LOSS: Option<f32> = Some(0.0);
/// 22 plies.
const LONG_LINE: &str = "a2a3 a7a6 b2b3 b7b6 c2c3 c7c6 g2g3 g7g6 h2h3 h7h6 a3a4 a6a5 b3b4 b6b5 \
                         c3c4 c6c5 g3g4 g6g5 h3h4 h6h5 a1a2 a8a7";

fn game(moves: &str) -> Game {
    Game::default().continued(moves).unwrap()
}

fn casual(opponent: &str) -> Pairing<'_> {
    let rated = false;
    Pairing { opponent, rated }
}

/// Black's answers to 1.e4.
fn book(answers: &str) -> Book {
    Book::parse(&format!("thrice book 1\ne2e4: {answers}")).unwrap()
}

impl Experience {
    /// As Black between equals, with a score of 0 at every move.
    fn play(&mut self, opponent: &str, moves: &str, result: Option<f32>) {
        self.play_rated_above(0, opponent, moves, result);
    }

    fn play_rated_above(&mut self, lead: i32, opponent: &str, moves: &str, result: Option<f32>) {
        let game = game(moves);
        let newest_first = self.against(opponent).filter_map(|past| past.result);
        let scores = Vec::from_iter(newest_first).into_iter().rev();
        self.add(&FinishedGame {
            opponent,
            color: Color::Black,
            expected_score: crate::lichess::rating::expected_score(lead, scores),
            scores: &(1..game.ply()).step_by(2).map(|ply| (ply, 0)).collect(),
            game: &game,
            result,
        });
    }

    /// All that we would answer 1.e4 with. "search" if it takes one.
    fn answers(&self, opponent: &str, book: &Book) -> Vec<String> {
        let known = self.known_moves(&game("e2e4"), casual(opponent), Some(book));
        let mut rng = fastrand::Rng::with_seed(1);
        let drawn = (0..100).map(|_| {
            match known.without_search(crate::engine::book::Variety::Usual, &mut rng) {
                Some(choice) => choice.mv.to_string(),
                None => "search".to_owned(),
            }
        });
        Vec::from_iter(BTreeSet::from_iter(drawn))
    }

    /// Whether we play the last of `moves` again, if the search finds ...Nf6 with this score.
    fn plays_again(&self, moves: &str, pairing: Pairing, score: i32) -> bool {
        let played = game(moves);
        let before = played.up_to(played.ply() - 1);
        let mv = crate::rules::parse_move(before.position(), "g8f6")
            .unwrap()
            .into();
        let known = self.known_moves(&before, pairing, None);
        known.best_beside(Choice { mv, score }).mv != mv
    }
}

fn first_plies(count: usize) -> String {
    Vec::from_iter(LONG_LINE.split_whitespace().take(count)).join(" ")
}

#[test]
fn a_win_adds_as_much_as_a_loss_takes_away_and_the_clock_decides_nothing() {
    for (result, value) in [(WIN, 114), (LOSS, -114), (Some(0.5), 0), (None, 0)] {
        let mut experience = Experience::default();
        experience.play("Rival", "e2e4 e7e6", result);
        let position = position_id(&Board::from(game("e2e4").position()), 1);
        let results = experience.results(position, "rival");
        assert_eq!(
            Vec::from_iter(results.values().map(Results::bonus)),
            [value]
        );
    }
}

#[test]
fn a_game_thrown_away_late_counts_against_the_late_moves_more_than_the_first() {
    let mut experience = Experience::default();
    experience.play("Rival", LONG_LINE, LOSS);
    let plays_again = |plies| experience.plays_again(&first_plies(plies), casual("Rival"), -50);
    assert!(plays_again(2) && !plays_again(20));
}

#[test]
fn a_book_move_that_won_is_played_again_and_one_that_lost_gives_way() {
    let book = book("e7e6 0, c7c5 -10, g8f6 -20");
    let mut experience = Experience::default();
    assert_eq!(experience.answers("Rival", &book), ["c7c5", "e7e6", "g8f6"]);
    experience.play("Rival", "e2e4 e7e6", LOSS);
    assert_eq!(experience.answers("Rival", &book), ["c7c5", "g8f6"]);
    experience.play("Rival", "e2e4 g8f6", WIN);
    assert_eq!(experience.answers("Rival", &book), ["g8f6"]);
}

#[test]
fn games_against_others_guide_the_first_game_but_soon_give_way() {
    let book = book("e7e6 0, c7c5 0");
    let mut experience = Experience::default();
    for other in 0..300 {
        experience.play(&other.to_string(), "e2e4 e7e6", WIN);
    }
    assert_eq!(experience.answers("Rival", &book), ["e7e6"]);
    for _ in 0..4 {
        experience.play("Rival", "e2e4 e7e6", LOSS);
    }
    assert_eq!(experience.answers("Rival", &book), ["c7c5"]);
    assert_eq!(experience.answers("Newcomer", &book), ["e7e6"]);
}

#[test]
fn wins_against_far_weaker_players_leave_the_openings_varied() {
    let mut experience = Experience::default();
    for other in 0..300 {
        experience.play_rated_above(800, &other.to_string(), "e2e4 e7e6", WIN);
    }
    let answers = experience.answers("Newcomer", &book("e7e6 0, c7c5 0"));
    assert_eq!(answers, ["c7c5", "e7e6"]);
}

#[test]
fn a_rival_who_wins_every_game_drives_us_to_no_bad_move() {
    let mut experience = Experience::default();
    for _ in 0..200 {
        experience.play("Rival", "e2e4 e7e6", LOSS);
    }
    assert!(experience.plays_again("e2e4 e7e6", casual("Rival"), -300));
}

#[test]
fn the_books_only_move_is_weighed_against_a_search_once_it_has_lost() {
    let (book, mut experience) = (book("e7e6 0"), Experience::default());
    experience.play("Rival", "e2e4 e7e6", LOSS);
    assert_eq!(experience.answers("Rival", &book), ["search"]);
    let known = experience.known_moves(&game("e2e4"), casual("Rival"), Some(&book));
    assert_eq!(known.moves_to_search(&game("e2e4")).len(), 19);
    // The book's deeper search found nothing as good as ...e6, whatever this one says.
    let mv = game("e2e4 g8f6").moves()[1].into();
    assert_eq!(
        known.best_beside(Choice { mv, score: 90 }),
        Choice { mv, score: -50 }
    );
}

#[test]
fn a_searched_move_is_worth_its_score_and_its_results() {
    for (result, score, again) in [
        (LOSS, -110, false),
        (LOSS, -120, true),
        (WIN, 110, true),
        (WIN, 120, false),
        (WIN, win_in(9), false),
    ] {
        let mut experience = Experience::default();
        experience.play("Rival", "e2e4 e7e6", result);
        let played = experience.plays_again("e2e4 e7e6", casual("Rival"), score);
        assert_eq!(played, again, "{result:?} {score}");
    }
}

#[test]
fn a_move_that_the_next_search_refuted_is_worth_no_more_than_that() {
    let mut experience = Experience::default();
    experience.add(&FinishedGame {
        opponent: "Rival",
        color: Color::Black,
        expected_score: 0.5,
        game: &game("e2e4 f7f5 d1h5 g7g6"),
        scores: &[(1, 0), (3, -900)].into(),
        result: LOSS,
    });
    assert!(!experience.plays_again("e2e4 f7f5", casual("Rival"), -800));
}

#[test]
fn a_real_search_leaves_a_move_that_lost_unless_all_others_are_worse() {
    let search = |experience: &Experience, moves: &str| {
        let (game, mut engine) = (game(moves), Engine::new(1).unwrap());
        let limits = Limits {
            depth: Some(5),
            ..Limits::default()
        };
        let known = experience.known_moves(&game, casual("Rival"), None);
        let mut reported = Move::NONE;
        let mut report = |so_far: &crate::engine::Analysis| reported = so_far.lines[0].moves[0];
        let analysis = known.search(&mut engine, &game, limits, &Control::untimed(), &mut report);
        assert_eq!(analysis.lines[0].moves[0], reported);
        (reported, analysis.lines[0].score.0)
    };
    // In the second line the queen must be taken.
    for (moves, again) in [("a2a3", false), ("e2e4 g8f6 d1g4", true)] {
        let mut experience = Experience::default();
        let (mv, score) = search(&experience, moves);
        experience.add(&FinishedGame {
            opponent: "Rival",
            color: Color::Black,
            expected_score: 0.5,
            game: &game(&format!("{moves} {mv}")),
            scores: &[(game(moves).ply(), score)].into(),
            result: LOSS,
        });
        assert_eq!(search(&experience, moves).0 == mv, again, "{moves}");
    }
}

#[test]
fn a_rated_game_leaves_the_pairs_last_two_within_twenty_plies_where_that_is_cheap() {
    let rated = |opponent| Pairing {
        opponent,
        rated: true,
    };
    let mut experience = Experience::default();
    experience.play("Rival", LONG_LINE, WIN);
    experience.play("Other", "e2e4 e7e6", WIN);
    experience.play("Rival", "e2e4 e7e6", None);
    for (plies, score, again) in [
        (14, 0, true),
        (16, -30, false),
        (16, -50, true),
        (20, -390, false),
        (20, -410, true),
        (22, 0, true),
    ] {
        let line = first_plies(plies);
        assert_eq!(
            experience.plays_again(&line, rated("Rival"), score),
            again,
            "{plies} {score}"
        );
        assert!(experience.plays_again(&line, casual("Rival"), score));
        assert!(experience.plays_again(&line, rated("Other"), score));
    }
    experience.play("Rival", "e2e4 e7e6", None);
    assert!(experience.plays_again(&first_plies(20), rated("Rival"), 0));

    experience.play("Rival", LONG_LINE, WIN);
    experience.play("Rival", LONG_LINE, WIN);
    assert!(!experience.plays_again(&first_plies(2), rated("Rival"), -100));
}

#[test]
fn a_transposition_is_found_and_old_games_are_forgotten() {
    let mut experience = Experience::default();
    experience.play("Rival", "e2e4 e7e6 b1c3 b8c6", WIN);
    let plays_again = |e: &Experience| e.plays_again("b1c3 e7e6 e2e4 b8c6", casual("Rival"), 0);
    for _ in 1..MAX_GAMES {
        experience.play("Other", "d2d4 d7d5", WIN);
    }
    assert!(plays_again(&experience));
    experience.play("Other", "d2d4 d7d5", WIN);
    assert!(!plays_again(&experience));
}

#[test]
fn the_preferred_line_has_our_best_moves_and_their_usual_ones() {
    let mut experience = Experience::default();
    experience.play("Rival", "e2e4 e7e6 d2d4 d7d5", LOSS);
    assert_eq!(experience.preferred_line("Rival", Color::Black), game(""));
    experience.play("Rival", "e2e4 c7c5 b1c3 b8c6 g1f3", WIN);
    experience.play("Rival", "d2d4 d7d5", WIN);
    let line = |color| experience.preferred_line("rival", color);
    assert_eq!(line(Color::Black), game("e2e4 c7c5 b1c3 b8c6"));
    assert_eq!(line(Color::White), game(""));
}

#[test]
fn a_line_is_preferred_only_where_it_differs_from_the_usual_choice() {
    let mut experience = Experience::default();
    for other in 0..200 {
        let line = "e2e4 e7e6 d2d4 d7d5";
        experience.play_rated_above(500, &other.to_string(), line, WIN);
    }
    for _ in 0..3 {
        experience.play("Rival", "e2e4 e7e6", LOSS);
        experience.play("Rival", "e2e4 c7c5", WIN);
    }
    let line = |opponent| experience.preferred_line(opponent, Color::Black);
    assert_eq!([line("7"), line("Rival")], [game(""), game("e2e4 c7c5")]);
}
