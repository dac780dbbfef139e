//! The way in for the fuzzer in `tests/fuzz`. It exists in no ordinary build.

use shakmaty::Position;

use crate::config::environment::Variables;
use crate::config::layers::Layers;
use crate::engine::uci::command::Command;
use crate::engine::{Control, Engine, Limits, board::Board, book::Book, movegen, net::Net};
use crate::lichess::ndjson::Framer;
use crate::lichess::{Failure, TimeControl, redact, wire};
use crate::rules::input::{Content, Entries, Entry};
use crate::rules::{Game, lichess_fen, parse_fen, pgn, write_fen};

/// Feeds the bytes after the first to the parser that the first names.
pub fn parse(input: &[u8]) {
    let Some((parser, bytes)) = input.split_first() else {
        return;
    };
    let text = crate::util::text::decode(bytes);
    match parser {
        b'u' => {
            if let Ok(Command::Position(game)) = text.parse() {
                play(&game);
            }
        }
        b'f' => {
            if let Ok(position) = parse_fen(&text) {
                play(&Game::new(position));
            }
        }
        b'p' => {
            for entry in Entries::new(bytes).flatten() {
                match entry.content {
                    Content::Position(Ok(position)) => play(&Game::new(position.position)),
                    Content::Game(Ok(game)) => {
                        play(&game.game);
                        read_back(&game);
                    }
                    _ => {}
                }
            }
        }
        b's' => {
            let mut framer = Framer::default();
            for chunk in bytes.chunks(7) {
                for line in framer.push(chunk).flatten() {
                    let _ = wire::read::<wire::Event>(&line);
                    let _ = wire::read::<wire::GameEvent>(&line);
                    Failure::from_response(429, Some(&line), &line);
                }
            }
        }
        b'e' => {
            let mut layers = Layers::default();
            if let Ok(variables) = Variables::parse(&text)
                && layers.add_variables(&variables).is_ok()
            {
                let _ = layers.settings();
            }
        }
        b't' => {
            let mut layers = Layers::default();
            if layers.add_file("fuzz", &text).is_ok() {
                let _ = layers.settings();
            }
        }
        _ => {
            let _ = Net::decode(bytes);
            let _ = Book::parse(&text);
            redact(&text);
            if let Ok(clock) = text.parse::<TimeControl>() {
                assert_eq!(clock.to_string().parse(), Ok(clock));
            }
        }
    }
}

/// Whatever game gets through must be written as PGN that holds the same game.
fn read_back(game: &pgn::PgnGame) {
    let text = game.to_string();
    let entries: Vec<_> = Entries::new(text.as_bytes()).flatten().collect();
    let [
        Entry {
            content: Content::Game(Ok(again)),
            ..
        },
    ] = &entries[..]
    else {
        panic!("{text} reads as {entries:?}");
    };
    assert_eq!((&again.game, &again.result), (&game.game, &game.result));
}

/// Whatever position gets through must be one that everything else can handle.
fn play(game: &Game) {
    let position = game.position();
    for fen in [write_fen(position), lichess_fen(position)] {
        assert_eq!(
            parse_fen(&fen).ok().as_ref().map(write_fen),
            Some(write_fen(position))
        );
    }
    assert_eq!(
        movegen::legal_moves(&Board::from(position)).len(),
        position.legal_moves().len()
    );
    pgn::write(
        game,
        &[],
        pgn::result_text(game.outcome().and_then(|outcome| outcome.winner)),
        &[],
    );
    if let Ok(mut engine) = Engine::new(1) {
        engine.search(
            game,
            &Limits {
                nodes: Some(100),
                ..Limits::default()
            },
            &Control::untimed(),
            &mut |_| (),
        );
    }
}

#[test]
fn the_seeds_and_past_findings_pass() {
    let seeds: Vec<_> = std::fs::read_dir("tests/seeds")
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    assert!(seeds.len() >= 6);
    for seed in seeds.iter() {
        parse(&std::fs::read(seed).unwrap());
    }
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn damaged_pgn_is_refused_or_reads_back(
        edits in proptest::collection::vec(
            (0..10_000usize, 0..4usize, "[(){}\\[\\]\";$*!?.\n\\\\ 0-2a-fNO%é-]{0,3}"),
            1..6,
        ),
    ) {
        let mut seed = std::fs::read("tests/seeds/pgn").unwrap();
        for (at, length, junk) in edits {
            let at = 1 + at % (seed.len() - 4);
            seed.splice(at..at + length, junk.bytes());
        }
        parse(&seed);
    }
}
