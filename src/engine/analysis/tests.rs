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
    assert_eq!(verdict.turning_ply, Some(4));
    let start = "3.a3 was the turning point: it loses the queen, left hanging to 3...Nxg4";
    assert!(verdict.summary.starts_with(start), "{verdict:?}");
    let moves = review.moves();
    assert_eq!(moves.len(), 6);
    assert_eq!(moves[4].mark().unwrap().judgement, Judgement::Blunder);
    assert!(moves[5].mark().is_none());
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
        let start = "4.Nf3 was the turning point: it loses a bishop";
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
    let ply = verdict.turning_ply.unwrap();
    // 7...Nxe5 gives up a knight, and 8...Nf6 allows mate.
    assert!([13, 15].contains(&ply), "{verdict:?}");
    assert!(graph[ply + 1].expectation - graph[ply].expectation > 0.04);
    assert_eq!((graph.len(), graph[0].expectation), (18, 0.5));
    assert_eq!((&graph[17].eval, graph[17].expectation), (&None, 1.0));
    let last_error = review.moves()[15].mistake().unwrap().words;
    assert!(last_error.starts_with("8...Nf6 was a blunder: it allows a win in one, 9.Qxf7#; 8..."));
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
                moves.iter().any(|mv| mv.mark().is_some())
            });
        marked_games += usize::from(*marked);
    }
    assert!(marked_games <= 10, "{marked_games}");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_games_are_predicted_better_than_by_a_coin() {
    let mut losses = Vec::new();
    for game in &human_games() {
        // In a game that did not end on the board, the side to move is taken to have lost.
        let winner = game.outcome().map_or(Some(!game.turn()), |end| end.winner);
        let Some(winner) = winner else { continue };
        for mv in reviewed_with(Effort::nodes(1000), game, None).moves() {
            let expected = mv.percent_before() as f32 / 100.0;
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
        assert_eq!(reviewed(&game, None).verdict().turning_ply, None);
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
            previous: None,
            played: game.moves()[ply],
            best: line(ply, before, "g8f6"),
            reply: line(ply + 1, -after, "b1c3"),
        });
    }
    verdict::find(&moves, loser).summary
}

#[test]
fn the_verdict_names_the_first_plain_error_that_lasted() {
    let (lost_in_2, lost_in_9) = (loss_in(3), loss_in(17));
    let cases: [(&[(i32, i32)], &str); 7] = [
        (
            &[(0, -900), (-900, lost_in_2)],
            "3...a6 was the turning point: it is weaker than 3...Nf6.",
        ),
        // The larger blunder was given back.
        (&[(900, lost_in_2), (100, 100), (100, -900)], "5...c6 was"),
        (&[(-100, -450), (-450, lost_in_9)], "4...b6 was"),
        (&[(-400, -500), (-500, -600)], NO_TURNING_POINT),
        (&[(loss_in(6), loss_in(1))], NO_TURNING_POINT),
        // Lost on time, say.
        (&[(400, -100)], "Black was not lost at the end."),
        (&[(win_in(11), win_in(16))], "Black was winning at the end."),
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
    assert_eq!(summary_of(None, &[(0, -100)]), NO_TURNING_POINT);
}

/// `played` goes on with its answer. All three are lists of moves.
fn move_review(before: &str, played: &str, best: &str, scores: (i32, i32)) -> MoveReview {
    let start = game(before);
    let moves = |line| start.clone().continued(line).unwrap().moves()[start.ply()..].to_vec();
    MoveReview {
        ply: start.ply(),
        position: start.position().clone(),
        previous: start.moves().last().copied(),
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
fn a_hung_piece_is_marked_by_its_size_but_a_sacrifice_is_not() {
    let (queen, bishop) = ("d1g4 f6g4 a2a3", "f1a6 b7a6 a2a3");
    for (played, scores, expected) in [
        (queen, (-400, -1200), Some(Judgement::Blunder)),
        (bishop, (0, -600), Some(Judgement::Mistake)),
        (bishop, (50, 0), None),
    ] {
        let mv = move_review("e2e4 e7e6 b1c3 g8f6", played, "g1f3", scores);
        let judgement = mv.mark().map(|mark| mark.judgement);
        assert_eq!(judgement, expected, "{played} {scores:?}");
    }
}

#[test]
fn a_reason_says_only_what_holds_in_one_line_and_not_in_the_other() {
    // The moves so far, the move played with its answer, the best line, and the reason.
    for (before, played, best, expected) in [
        (
            "e2e4 e7e5",
            "d2d3 f8b4 c2c3",
            "g1f3 b8c6",
            "it gives away Black's first check, 2...Bb4+",
        ),
        // The better move allows that check too.
        (
            "d2d4 e7e6",
            "a2a4 f8b4 c2c3",
            "g1f3 b8c6",
            "it is weaker than 2.Nf3 Nc6",
        ),
        // A piece that is given up for a check was not hung, and was not won.
        (
            "e2e4 e7e5 f1c4 f8c5",
            "a2a3 b8c6 d2d3",
            "g1f3 c5f2 e1f2 b8c6",
            "it is weaker than 3.Nf3 Bxf2+ 4.Kxf2 Nc6",
        ),
        // The knight could have gone, or taken.
        (
            "e2e4 e7e5 g1f3 g8f6 f3e5",
            "a7a6 a2a3",
            "b8c6 f1b5 c6e5 a2a3",
            "it is weaker than 3...Nc6 4.Bb5 Nxe5 5.a3",
        ),
        // The line is not left in the middle of an exchange.
        (
            "e2e4 e7e5",
            "a2a3 a7a6",
            "g1f3 b8c6 d2d4 e5d4 f3d4 a7a6",
            "it is weaker than 2.Nf3 Nc6 3.d4 exd4 4.Nxd4",
        ),
        // An exchange is no loss.
        (
            "e2e4 e7e5 b1c3 f8b4",
            "a2a3 b4c3 d2c3",
            "g1f3",
            "it is weaker than 3.Nf3",
        ),
        (
            "e2e4 e7e5 g1f3 d8g5",
            "a2a3 g5g6",
            "f3g5 h7h6",
            "it missed 3.Nxg5, which wins the queen, left hanging",
        ),
        (
            "e2e4 e7e5 b1c3 f8b4 a2a3 b4c3",
            "g1f3 c3a5",
            "d2c3 b8c6",
            "it missed 4.dxc3, which wins back a bishop",
        ),
        // Both moves take it.
        (
            "e2e4 e7e5 b1c3 f8b4 a2a3 b4c3",
            "b2c3 b8c6",
            "d2c3 b8c6",
            "it is weaker than 4.dxc3 Nc6",
        ),
        (
            "e2e4 e7e5 g1f3 b8c6",
            "f3e5 c6e5 a2a3",
            "b1c3",
            "it loses a knight for a pawn, left hanging to 3...Nxe5",
        ),
        (
            "d2d4 c7c6 c1g5 a7a6",
            "e2e3 d8a5 c2c3 a5g5 a2a3",
            "g5f4 d7d5",
            "it loses a bishop to the fork 3...Qa5+",
        ),
        (
            "e2e4 d7d6 d2d4 b8c6 f1b5",
            "h7h6 d4d5 h6h5 d5c6 h5h4",
            "c8d7 b1c3",
            "it loses a knight to a pin after 4.d5",
        ),
        (
            "e2e4 e7e5 g1f3 g8f6 f3e5 f6e4 d1e2",
            "e4f6 e5c6 f8e7 c6d8 e8d8 a2a3",
            "d8e7 e2e4 d7d6 d2d4 d6e5 d4e5 b8c6",
            "it loses the queen for a knight to the discovered check 5.Nc6+",
        ),
    ] {
        let mv = move_review(before, played, best, (0, 0));
        assert_eq!(reason::Reason::of(&mv).words(), expected);
    }
}

#[test]
fn a_short_win_that_was_passed_over_is_named_even_by_a_search_too_small_to_see_it() {
    let mate_in_one = game("e2e4 e7e5 f1c4 b8c6 d1h5 g8f6 c4f7");
    let check_twice = game_at("4k3/8/8/8/8/8/8/Q3K3 w - - 2+3 0 1").continued("e1e2");
    for (game, expected) in [
        (mate_in_one, "it missed 4.Qxf7#, which wins in one."),
        (check_twice.unwrap(), "which wins in two."),
    ] {
        let moves = reviewed_with(Effort::nodes(1), &game, None).moves();
        let words = moves.last().unwrap().mistake().unwrap().words;
        assert!(words.ends_with(expected), "{words}");
    }
}

#[test]
fn the_turning_point_is_one_that_a_person_could_have_seen() {
    let game = game(
        "b1c3 b8c6 g1f3 d7d6 d2d4 c8d7 e2e4 g8f6 f1c4 d6d5 c3d5 f6d5 e4d5 c6b8 e1g1 f7f5 f3g5 g7g6 \
         d5d6 e7e6 d1e1 f8d6 g5e6 d6h2 g1h1 d7e6 e1e6 e8f8 c1h6",
    );
    let effort = Effort::for_review(&game, REVIEW_KILONODES);
    let review = reviewed_with(effort, &game, Some(Color::Black));
    let verdict = review.verdict();
    let mark = review.moves()[verdict.turning_ply.unwrap()].mark().unwrap();
    assert!(
        mark.reason.is_concrete() && verdict.turning_ply > Some(3),
        "{verdict:?}"
    );
}

#[test]
fn material_and_checks_count_beside_the_score_and_a_forced_win_beats_them_all() {
    let of = |score, fen| percent(Score(score), game_at(fen).position());
    let even = "3qk3/8/8/8/8/8/8/2Q1K3 w - - 3+3";
    let checks_ahead = "3qk3/8/8/8/8/8/8/2Q1K3 w - - 1+3";
    let queen_ahead = "4k3/8/8/8/8/8/8/2Q1K3 w - - 3+3";
    let queen_hangs = "4k3/8/8/6q1/8/8/8/2Q1K3 w - - 3+3";
    assert_eq!(of(0, even), 50);
    assert!((51..of(0, queen_ahead)).contains(&of(0, checks_ahead)));
    assert_eq!(of(0, queen_hangs), of(0, queen_ahead));
    let most = of(20_000, queen_ahead);
    assert!((71..of(win_in(21), even)).contains(&most));
    assert!(most <= of(win_in(121), even));
}
