use shakmaty::Position;

use crate::engine::{Analysis, Control, Engine, Limits, Score};
use crate::rules::testing::{game_at, random_game};
use crate::rules::{Game, parse_move};

fn analyse(game: &Game, limits: Limits) -> Analysis {
    Engine::new(1)
        .unwrap()
        .search(game, &limits, &Control::untimed(), &mut |_| ())
}

fn best(game: &Game, depth: i32) -> (String, Score) {
    let line = analyse(
        game,
        Limits {
            depth: Some(depth),
            ..Limits::default()
        },
    )
    .lines
    .remove(0);
    (line.moves[0].to_string(), line.score)
}

#[test]
fn takes_the_third_check_whatever_it_costs() {
    let (mv, score) = best(
        &game_at("rnbqkbnr/pppppppp/8/7Q/4P3/8/PPPP1PPP/RNB1KBNR w KQkq - 1+3"),
        1,
    );
    assert_eq!((mv.as_str(), score.mate()), ("h5f7", Some(1)));
}

#[test]
fn gives_up_material_for_two_checks_in_a_row() {
    let (mv, score) = best(
        &game_at("rnbqkb1r/ppppnppp/8/4p3/2B1P3/8/PPPP1PPP/RNBQK1NR w KQkq - 2+3"),
        4,
    );
    assert_eq!((mv.as_str(), score.mate()), ("c4f7", Some(2)));
}

#[test]
fn a_node_limit_is_met_exactly() {
    for nodes in (1..20_000).step_by(397) {
        let limits = Limits {
            nodes: Some(nodes),
            ..Limits::default()
        };
        assert_eq!(analyse(&Game::default(), limits).nodes, nodes);
    }
}

#[test]
fn knows_the_draws() {
    assert_eq!(
        best(&game_at("4k3/8/8/8/8/8/4n3/4K3 w - - 3+1"), 6),
        ("e1e2".to_owned(), Score(0))
    );
    assert_eq!(
        best(&game_at("k7/8/8/8/8/8/r7/6K1 w - - 3+1 99 90"), 6).1,
        Score(0)
    );
    assert_eq!(
        best(&game_at("k7/8/1K6/8/8/8/8/7R w - - 3+3 99 90"), 4)
            .1
            .mate(),
        Some(1)
    );
}

#[test]
fn a_lone_knight_is_no_draw() {
    assert!(best(&game_at("4k3/8/8/8/3N4/8/8/4K3 w - - 1+3"), 10).1 > Score(0));
}

#[test]
fn the_losing_side_takes_a_threefold_but_not_a_twofold() {
    let start = game_at("qr4k1/5ppp/8/8/8/8/5PPP/6NK b - - 3+3")
        .start()
        .clone();
    let after = |moves: &str| best(&Game::replay(start.clone(), moves).unwrap(), 5);
    assert!(after("g8h8 g1f3 h8g8").1 < Score(-300));
    assert_eq!(
        after("g8h8 g1f3 h8g8 f3g1 g8h8 g1f3 h8g8"),
        ("f3g1".to_owned(), Score(0))
    );
}

#[test]
fn several_lines_are_distinct_and_sorted() {
    let analysis = analyse(
        &Game::default(),
        Limits {
            depth: Some(5),
            extra_lines: 3,
            ..Limits::default()
        },
    );
    let firsts: std::collections::HashSet<u16> =
        analysis.lines.iter().map(|line| line.moves[0].0).collect();
    assert_eq!(firsts.len(), 4);
    assert!(analysis.lines.is_sorted_by(|a, b| a.score >= b.score));
}

#[test]
fn every_line_is_legal_on_any_number_of_threads() {
    let mut engine = Engine::new(1).unwrap();
    for seed in 0..120 {
        engine.set_threads(1 + seed as usize % 3);
        let mut game = random_game(seed, 90);
        let limits = Limits {
            nodes: Some(1 + seed * 40),
            ..Limits::default()
        };
        let analysis = engine.search(&game, &limits, &Control::untimed(), &mut |_| ());
        assert_eq!(
            analysis.lines.is_empty(),
            game.position().legal_moves().is_empty()
        );
        for mv in analysis.lines.iter().flat_map(|line| &line.moves) {
            game.play(parse_move(game.position(), &mv.to_string()).unwrap());
        }
    }
}

#[test]
fn a_search_stopped_before_it_starts_still_has_a_move() {
    let control = Control::untimed();
    control.stop();
    assert_eq!(
        Engine::new(1)
            .unwrap()
            .search(&Game::default(), &Limits::default(), &control, &mut |_| ())
            .lines
            .len(),
        1
    );
}

#[test]
fn a_search_that_starts_late_still_looks_at_the_position() {
    let control = Control::new(
        std::time::Instant::now(),
        Some(crate::engine::time::TimeLimit::exactly(
            std::time::Duration::ZERO,
        )),
    );
    assert!(
        Engine::new(1)
            .unwrap()
            .search(&Game::default(), &Limits::default(), &control, &mut |_| ())
            .depth
            >= 2
    );
}

fn to_depth(depth: i32) -> Limits {
    Limits {
        depth: Some(depth),
        ..Limits::default()
    }
}

fn count_nodes(engine: &mut Engine, game: &Game, depth: i32) -> u64 {
    let limits = to_depth(depth);
    let control = Control::untimed();
    engine.search(game, &limits, &control, &mut |_| ()).nodes
}

#[cfg(target_os = "linux")]
#[test]
fn a_search_after_prefaulting_takes_almost_no_page_faults() {
    let minor_faults = || -> u64 {
        let stat = std::fs::read_to_string("/proc/thread-self/stat").unwrap();
        let (_, fields) = stat.rsplit_once(") ").unwrap();
        fields.split(' ').nth(7).unwrap().parse().unwrap()
    };
    // This brings in the code and the stack.
    count_nodes(&mut Engine::new(1).unwrap(), &Game::default(), 7);
    let faults = |prefault: bool| {
        let mut engine = Engine::new(128).unwrap();
        if prefault {
            engine.prefault();
        }
        let before = minor_faults();
        count_nodes(&mut engine, &Game::default(), 7);
        minor_faults() - before
    };
    // Even in huge pages, the table takes 64.
    let counts = [faults(false), faults(true)];
    assert!(counts[0] >= 60 && counts[1] < 30, "{counts:?}");
}

#[test]
fn prefaulting_forgets_nothing() {
    let second_search = |prefault: bool| {
        let mut engine = Engine::new(1).unwrap();
        count_nodes(&mut engine, &Game::default(), 7);
        if prefault {
            engine.prefault();
        }
        count_nodes(&mut engine, &Game::default(), 8)
    };
    assert_eq!(second_search(true), second_search(false));
}
