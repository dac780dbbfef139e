use shakmaty::{Color, Position};

use super::turning_point::{find, not_lost};
use super::*;
use crate::engine::score::win_in;
use crate::engine::{Control, Engine, Score};
use crate::rules::testing::game_at;
use crate::rules::{Game, parse_move, uci};

fn game(moves: &str) -> Game {
    Game::default().continued(moves).unwrap()
}

fn reviewed(game: &Game, loser: Option<Color>) -> Review {
    let mut engine = Engine::new(1).unwrap();
    let mut review = Review::new(game, loser, Effort::nodes(3000));
    while !review.is_done() {
        review.step(&mut engine, &Control::untimed());
    }
    review
}

#[test]
fn a_review_finds_a_hung_queen_and_confirms_it() {
    let game = game("e2e4 e7e6 d1g4 g8f6 a2a3 f6g4");
    let review = reviewed(&game, Some(Color::White));
    let point = review.turning_point().unwrap();
    assert_eq!((point.ply, uci(point.played).as_str()), (4, "a2a3"));
    assert!(point.expected_before > 0.3 && point.expected_after < 0.1);
    assert!(point.summary.starts_with("3.a3 lost it; 3.Q"), "{point:?}");
    assert_eq!(review.summary(), Some(point.summary));
    let moves = review.moves();
    assert_eq!(moves.len(), 6);
    assert_eq!(moves[4].judgement(), Some(Judgement::Blunder));
    assert_eq!(moves[5].judgement(), None);
    // Seven positions, and two of them again at six times the effort.
    assert!(review.nodes() >= (7 + 2 * 6) * 3000, "{}", review.nodes());
}

#[test]
fn a_stopped_search_is_thrown_away_and_made_again() {
    fn can_move_between_threads(_: &impl Send) {}
    let mut engine = Engine::new(1).unwrap();
    let mut review = Review::new(&game("e2e4 e7e6"), None, Effort::nodes(3000));
    can_move_between_threads(&review);
    let stopped = Control::untimed();
    stopped.stop();
    review.step(&mut engine, &stopped);
    assert_eq!((review.progress(), review.nodes()), ((0, 3), 0));
    assert_eq!(review.summary(), None);
    review.step(&mut engine, &Control::untimed());
    assert_eq!((review.progress(), review.nodes()), ((1, 3), 3000));
}

#[test]
fn a_proven_win_and_a_dead_draw_end_the_search_early() {
    let mut engine = Engine::new(1).unwrap();
    for (fen, score) in [
        ("4k3/8/8/8/8/8/8/R3K3 w - - 1+3 0 1", Score(win_in(1))),
        ("4k3/8/8/8/8/8/4p3/4K3 w - - 3+3 0 1", Score(0)),
    ] {
        let effort = Effort::nodes(1_000_000);
        let found = search(&mut engine, &game_at(fen), 1, effort, &effort.control()).unwrap();
        assert_eq!(found.lines[0].score, score);
        assert!(found.nodes < 1_000_000, "{fen}");
    }
}

#[test]
fn a_game_without_moves_has_no_turning_point() {
    let over = game_at("k7/8/1Q6/8/8/8/8/K7 b - - 3+3 0 1");
    for game in [Game::default(), over] {
        assert_eq!(reviewed(&game, None).summary(), None);
    }
}

fn score(percent: u8) -> Score {
    let expected = f32::from(percent) / 100.0;
    Score((400.0 * (expected / (1.0 - expected)).ln()).round() as i32)
}

/// The summary of a game in which Black pushes the a-, b- and c-pawns, with these expected scores
/// before and after each, and White makes no error. The engine's choice is always ...Nf6.
fn summary_of(loser: Option<Color>, percents: &[(u8, u8)]) -> Option<String> {
    let game = game("h2h3 a7a6 g2g3 b7b6 f2f3 c7c6");
    let mut moves = Vec::new();
    for (index, &(before, after)) in percents.iter().enumerate() {
        let ply = 2 * index + 1;
        let position = game.up_to(ply).position().clone();
        moves.push(MoveReview {
            ply,
            played: game.moves()[ply],
            best: Line {
                score: score(before),
                moves: vec![parse_move(&position, "g8f6").unwrap()],
            },
            score_after: score(after),
            position,
        });
    }
    let final_score = moves.last()?.score_after.for_white(Color::Black);
    find(&moves, final_score, loser, |_| true).map(|point| point.summary)
}

#[test]
fn the_summary_claims_only_what_the_scores_show() {
    let cases: [(&[(u8, u8)], &str); 7] = [
        (&[(35, 34), (34, 5)], "2...b6 lost it; 2...Nf6 held."),
        (&[(90, 5)], "1...a6 lost it; 1...Nf6 was winning."),
        (&[(25, 5)], "1...a6 lost it; 1...Nf6 was better."),
        (
            &[(45, 25), (25, 15), (15, 5)],
            "1...a6 was the turning point; 1...Nf6 held.",
        ),
        (
            &[(24, 22), (22, 18), (18, 16)],
            "2...b6 was a slip; 2...Nf6 was better.",
        ),
        // The larger blunder was given back.
        (&[(90, 2), (40, 10)], "2...b6 lost it; 2...Nf6 held."),
        // Lost on time, say.
        (&[(70, 45)], "1...a6 cost the most; 1...Nf6 was better."),
    ];
    for (percents, expected) in cases {
        let summary = summary_of(Some(Color::Black), percents);
        assert_eq!(summary.as_deref(), Some(expected));
    }
    assert_eq!(summary_of(Some(Color::Black), &[(10, 9), (9, 8)]), None);
}

#[test]
fn a_draw_turns_on_the_costliest_move() {
    assert_eq!(
        summary_of(None, &[(50, 40), (90, 50)]).as_deref(),
        Some("2...b6 cost the most; 2...Nf6 was winning.")
    );
    assert_eq!(summary_of(None, &[(50, 48)]), None);
}

#[test]
fn a_loser_who_was_not_lost_is_told_so() {
    let game = game("e2e4");
    let position = game.position();
    let text = |score: Score, loser: Color| {
        let moves = vec![parse_move(position, "e7e6").unwrap()];
        not_lost(position, &Line { score, moves }, loser)
    };
    assert_eq!(position.turn(), Color::Black);
    assert_eq!(
        text(score(35), Color::Black).as_deref(),
        Some("Black was not lost at the end: 1...e6 held.")
    );
    assert_eq!(
        text(score(10), Color::White).as_deref(),
        Some("White was winning at the end.")
    );
    assert_eq!(text(score(25), Color::Black), None);
    assert_eq!(text(score(75), Color::White), None);
}
