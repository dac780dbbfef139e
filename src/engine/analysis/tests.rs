use shakmaty::Color;

use super::*;
use crate::engine::score::{loss_in, win_in};
use crate::engine::{Control, Engine, Score};
use crate::rules::testing::game_at;
use crate::rules::{Game, parse_move};

fn game(moves: &str) -> Game {
    Game::default().continued(moves).unwrap()
}

fn reviewed_with(effort: Effort, game: &Game, loser: Option<Color>) -> Review {
    let mut engine = Engine::new(Review::HASH_MB).unwrap();
    let mut review = Review::new(game, loser, effort);
    while !review.is_done() {
        review.step(&mut engine, &Control::untimed());
    }
    review
}

fn reviewed(game: &Game, loser: Option<Color>) -> Review {
    reviewed_with(Effort::nodes(3000), game, loser)
}

#[test]
fn a_review_finds_a_hung_queen_and_confirms_it() {
    let review = reviewed(&game("e2e4 e7e6 d1g4 g8f6 a2a3 f6g4"), Some(Color::White));
    let verdict = review.verdict();
    assert_eq!(verdict.turning_point.unwrap().ply, 4);
    let start = "3.a3 was the turning point: 3...Nxg4 takes the queen; 3.Q";
    assert!(verdict.summary.starts_with(start), "{verdict:?}");
    let moves = review.moves();
    assert_eq!(moves.len(), 6);
    assert_eq!(moves[4].judgement(), Some(Judgement::Blunder));
    assert_eq!(moves[5].judgement(), None);
    // Seven positions, and two of them again at six times the effort.
    assert!(review.nodes() >= (7 + 2 * 6) * 3000, "{}", review.nodes());
}

#[test]
fn the_turning_point_is_where_the_piece_was_hung() {
    let game = game("e2e4 c7c6 f1c4 d7d5 e4d5 b7b5 g1f3 b5c4 b1c3 g8f6 d1e2");
    let resigned_at_once = game.up_to(8);
    for (game, effort) in [
        (&game, Effort::nodes(20_000)),
        (&game, Effort::nodes(5000)),
        (&resigned_at_once, Effort::nodes(5000)),
    ] {
        let summary = reviewed_with(effort, game, Some(Color::White))
            .verdict()
            .summary;
        let start = "4.Nf3 was the turning point: 4...bxc4 takes the bishop; 4.B";
        assert!(summary.starts_with(start), "{effort:?}: {summary}");
    }
}

#[test]
fn the_bot_and_the_command_review_with_one_effort() {
    let settings = crate::config::for_test("");
    assert_eq!(settings.review.kilonodes, REVIEW_KILONODES);
}

#[test]
fn the_graph_falls_at_the_turning_point() {
    let game = game(
        "b1c3 b8c6 g1f3 g8f6 e2e4 e7e6 e4e5 f6g8 d2d4 f8e7 d4d5 e6d5 d1d5 c6e5 f3e5 g8f6 d5f7",
    );
    let review = reviewed_with(Effort::nodes(20_000), &game, Some(Color::Black));
    let (verdict, graph) = (review.verdict(), review.graph());
    let ply = verdict.turning_point.unwrap().ply;
    // 7...Nxe5 gives up a knight, and 8...Nf6 allows mate.
    assert!([13, 15].contains(&ply), "{verdict:?}");
    assert!(graph[ply + 1].expectation - graph[ply].expectation > 0.04);
    assert_eq!((graph.len(), graph[0].expectation), (18, 0.5));
    assert_eq!((&graph[17].eval, graph[17].expectation), (&None, 1.0));
    let last_error = review.moves()[15].mistake().unwrap().words;
    assert!(last_error.starts_with("8...Nf6 was a blunder: it allows 9.Qxf7#; 8..."));
}

#[test]
fn ordinary_first_moves_get_no_mark_but_an_early_blunder_does() {
    for (moves, marked) in [
        ("e2e3 e7e6", vec![]),
        ("d2d4 e7e6", vec![]),
        ("e2e4 e7e6 f1a6 b7a6", vec![2]),
        ("f2f3 e7e5 g2g4 d8h4", vec![2]),
    ] {
        let review = reviewed_with(Effort::nodes(20_000), &game(moves), None);
        let mistakes = review.moves().into_iter().filter_map(|mv| mv.mistake());
        let plies: Vec<_> = mistakes.map(|mistake| mistake.ply).collect();
        assert_eq!(plies, marked, "{moves}");
    }
}

fn human_games() -> Vec<Game> {
    let text = std::fs::read_to_string("../shared/data/human-games.uci").unwrap();
    text.lines().map(game).collect()
}

#[test]
#[ignore = "needs ../shared"]
fn shared_games_are_seldom_marked_in_their_first_two_plies() {
    let mut is_marked = std::collections::HashMap::new();
    let mut marked_games = 0;
    for opening in human_games().iter().map(|game| game.up_to(2)) {
        let marked = is_marked
            .entry(opening.moves().to_vec())
            .or_insert_with(|| {
                let moves = reviewed_with(Effort::nodes(10_000), &opening, None).moves();
                moves.iter().any(|mv| mv.judgement().is_some())
            });
        marked_games += usize::from(*marked);
    }
    assert!(marked_games <= 10, "{marked_games}");
}

/// The constants were fitted to the first fifty games.
#[test]
#[ignore = "needs ../shared"]
fn shared_games_that_were_held_out_are_predicted_better_than_by_a_coin() {
    let mut losses = Vec::new();
    for game in &human_games()[50..] {
        // In a game that did not end on the board, the side to move is taken to have lost.
        let winner = game.outcome().map_or(Some(!game.turn()), |end| end.winner);
        let Some(winner) = winner else { continue };
        for mv in reviewed_with(Effort::nodes(1000), game, None).moves() {
            let expected = mv.expected_before();
            let of_winner = [1.0 - expected, expected][usize::from(mv.mover() == winner)];
            losses.push(-of_winner.ln());
        }
    }
    let log_loss = losses.iter().sum::<f32>() / losses.len() as f32;
    assert!(log_loss < 0.65, "{log_loss}");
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
        assert_eq!(reviewed(&game, None).verdict().turning_point, None);
    }
}

/// The verdict on a game in which Black pushes the a-, b- and c-pawns, with these scores before
/// and after each. The engine's choice is always ...Nf6, and White's answer Nc3.
fn summary_of(loser: Option<Color>, scores: &[(i32, i32)]) -> String {
    let game = game("h2h3 h7h6 g2g3 g7g6 e2e3 a7a6 d2d3 b7b6 f2f3 c7c6");
    let line = |ply, score, mv| Line {
        score: Score(score),
        moves: vec![parse_move(game.up_to(ply).position(), mv).unwrap()],
    };
    let mut moves = Vec::new();
    for (index, &(before, after)) in scores.iter().enumerate() {
        let ply = 2 * index + 5;
        moves.push(MoveReview {
            ply,
            position: game.up_to(ply).position().clone(),
            played: game.moves()[ply],
            best: line(ply, before, "g8f6"),
            reply: line(ply + 1, -after, "b1c3"),
        });
    }
    verdict::find(&moves, loser, |_| true).summary
}

#[test]
fn the_verdict_names_the_first_plain_error_that_lasted() {
    let (lost_in_2, lost_in_9) = (loss_in(3), loss_in(17));
    let cases: [(&[(i32, i32)], &str); 9] = [
        (
            &[(0, -700), (-700, lost_in_2)],
            "3...a6 was the turning point: it allows 4.Nc3; 3...Nf6 was better.",
        ),
        (
            &[(win_in(3), lost_in_2)],
            "3...a6 was the turning point: 4.Nc3 forces a win in 2 moves; 3...Nf6 won by force.",
        ),
        // The larger blunder was given back.
        (&[(900, lost_in_2), (100, 100), (100, -600)], "5...c6 was"),
        // An inaccuracy yields to a mistake, but not to one in a game that was lost already.
        (&[(-100, -450), (-450, lost_in_9)], "4...b6 was"),
        (&[(-100, -450), (-1500, lost_in_9)], "3...a6 was"),
        (&[(-400, -500), (-500, -600)], NO_TURNING_POINT),
        (&[(loss_in(6), loss_in(1))], NO_TURNING_POINT),
        // Lost on time, say.
        (&[(400, -100)], "Black was not lost at the end."),
        (&[(win_in(1), win_in(8))], "Black was winning at the end."),
    ];
    for (scores, expected) in cases {
        let summary = summary_of(Some(Color::Black), scores);
        assert!(summary.starts_with(expected), "{scores:?}: {summary}");
    }
}

#[test]
fn a_draw_turns_on_the_costliest_move() {
    let summary = summary_of(None, &[(0, -500), (1500, 0)]);
    assert!(summary.starts_with("4...b6 cost the most"), "{summary}");
    for no_mistake in [(0, -100), (win_in(1), win_in(8))] {
        assert_eq!(summary_of(None, &[no_mistake]), NO_TURNING_POINT);
    }
}

/// `played` goes on with its answer. All three are lists of moves.
fn move_review(before: &str, played: &str, best: &str, scores: (i32, i32)) -> MoveReview {
    let start = game(before);
    let moves = |line| start.clone().continued(line).unwrap().moves()[start.ply()..].to_vec();
    MoveReview {
        ply: start.ply(),
        position: start.position().clone(),
        played: moves(played)[0],
        best: Line {
            score: Score(scores.0),
            moves: moves(best),
        },
        reply: Line {
            score: Score(-scores.1),
            moves: moves(played)[1..].to_vec(),
        },
    }
}

#[test]
fn a_hung_piece_is_marked_however_the_game_stood_but_a_sacrifice_is_not() {
    let (queen, bishop) = ("d1g4 f6g4 a2a3", "f1a6 b7a6 a2a3");
    for (played, scores, expected) in [
        (queen, (-400, -1200), Some(Judgement::Blunder)),
        (queen, (-2000, -3000), Some(Judgement::Blunder)),
        (bishop, (2500, 2000), Some(Judgement::Mistake)),
        (bishop, (100, 0), None),
    ] {
        let mv = move_review("e2e4 e7e6 b1c3 g8f6", played, "g1f3", scores);
        assert_eq!(mv.judgement(), expected, "{played} {scores:?}");
    }
}

#[test]
fn a_reason_says_only_what_the_lines_show() {
    // The moves so far, the move played with its answer, the best line, and the sentence's end.
    for (before, played, best, expected) in [
        (
            "e2e4 e7e5",
            "d2d3 f8b4 c2c3",
            "g1f3 b8c6",
            "it allows the check 2...Bb4+; 2.Nf3 was better.",
        ),
        // A piece that is given up for a check was not hung.
        (
            "e2e4 e7e5 f1c4 g8f6",
            "a2a3 b8c6 c4f7 e8f7 h2h3",
            "d2d3",
            "3...Nc6 wins material; 3.d3 was better.",
        ),
        // An exchange is no loss.
        (
            "e2e4 e7e5 b1c3 f8b4",
            "a2a3 b4c3 d2c3",
            "g1f3",
            "it allows 3...Bxc3; 3.Nf3 was better.",
        ),
        (
            "e2e4 e7e5 g1f3 d8g5",
            "a2a3 g5g6",
            "f3g5 h7h6",
            "it allows 3...Qg6; 3.Nxg5 won the queen.",
        ),
        (
            "e2e4 e7e5 f1c4 g8f6",
            "b1c3 d7d5 a2a3 d5c4 h2h3",
            "d2d3",
            "3...d5 wins the bishop; 3.d3 was better.",
        ),
    ] {
        let mv = move_review(before, played, best, (0, 0));
        let sentence = mv.sentence("erred").unwrap();
        assert!(sentence.ends_with(expected), "{sentence}");
    }
}
