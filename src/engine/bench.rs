//! A repeatable node count, and the speed.

use std::time::{Duration, Instant};

use super::{Control, Engine, Limits};
use crate::rules::{Game, parse_fen};

pub const DEFAULT_DEPTH: u8 = 13;
pub const HASH_MB: usize = 16;

const POSITIONS: [&str; 12] = [
    "rnbqkbnr/pppppppp/8/8/8/8/PPPPPPPP/RNBQKBNR w KQkq - 3+3 0 1",
    "r1bqkbnr/pppp1ppp/2n1p3/8/4P3/2N2N2/PPPP1PPP/R1BQKB1R b KQkq - 3+3 3 3",
    "r1bqk2r/pp2bppp/2n1pn2/2pp4/3P4/2PBPN2/PP3PPP/RNBQ1RK1 w kq - 3+3 4 7",
    "r2qk2r/ppp2ppp/2nbbn2/3pp3/4P3/2PP1N2/PP1NBPPP/R1BQK2R b KQkq - 3+3 2 7",
    "r1bq1rk1/1p2bppp/p1np1n2/4p3/4P3/1NN1B3/PPP1BPPP/R2Q1RK1 w - - 2+3 2 10",
    "2kr3r/pppq1ppp/2n1bn2/2b1p3/4P3/2NP1N2/PPPBBPPP/R2Q1RK1 w - - 3+2 6 9",
    "r4rk1/pp1n1ppp/2p1pn2/q4b2/2BP4/2N1PN2/PP2QPPP/R4RK1 b - - 2+2 3 12",
    "r1b2rk1/ppq1bppp/2n1p3/3pP3/3P4/P1NB1N2/1P3PPP/R2Q1RK1 b - - 3+2 0 13",
    "3r2k1/pp3ppp/2n1b3/8/8/2N1B3/PP3PPP/4R1K1 w - - 2+2 0 21",
    "6k1/1p3ppp/p1n5/3p4/3P4/P3B3/1P3PPP/6K1 b - - 1+1 0 27",
    "5rk1/5ppp/p7/1p6/8/P5P1/1P3P1P/2R3K1 w - - 3+2 0 30",
    "8/5pk1/6p1/p6p/P6P/6P1/5PK1/8 w - - 2+2 0 40",
];

pub struct Bench {
    pub nodes: u64,
    pub time: Duration,
}

/// Searches fixed positions to `depth`. On one thread the node count is the same on every machine.
pub fn run(depth: u8, threads: usize) -> anyhow::Result<Bench> {
    let mut engine = Engine::new(HASH_MB)?;
    engine.set_threads(threads);
    let limits = Limits {
        depth: Some(depth.into()),
        ..Limits::default()
    };
    let mut bench = Bench {
        nodes: 0,
        time: Duration::ZERO,
    };
    for fen in POSITIONS {
        let game = Game::new(parse_fen(fen)?);
        engine.clear();
        let started = Instant::now();
        bench.nodes += engine
            .search(&game, &limits, &Control::untimed(), &mut |_| ())
            .nodes;
        bench.time += started.elapsed();
    }
    Ok(bench)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::engine::simd::Kernel;

    #[test]
    fn every_kernel_searches_the_same_tree() {
        let limits = Limits {
            depth: Some(7),
            ..Limits::default()
        };
        for fen in POSITIONS {
            let game = Game::new(parse_fen(fen).unwrap());
            let search = |kernel: Kernel| {
                let mut engine = Engine::new(1).unwrap();
                engine.kernel = kernel;
                let mut analysis = engine.search(&game, &limits, &Control::untimed(), &mut |_| ());
                let line = analysis.lines.remove(0);
                (analysis.nodes, line.score, line.moves)
            };
            let expected = search(Kernel::Scalar);
            for kernel in Kernel::available().skip(1) {
                assert_eq!(search(kernel), expected, "{kernel:?} {fen}");
            }
        }
    }
}
