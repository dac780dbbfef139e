//! Parses one line from the GUI.

use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, anyhow, bail};
use shakmaty::ByColor;
use shakmaty::variant::ThreeCheck;

use crate::rules::{Game, parse_fen};

#[derive(Debug, PartialEq)]
pub enum Command {
    Uci,
    IsReady,
    NewGame,
    SetOption {
        name: String,
        value: String,
    },
    Position(Box<Game>),
    Go(Go),
    Stop,
    PonderHit,
    Quit,
    /// A blank line, or a command that needs no action.
    Nothing,
}

#[derive(Debug, Default, PartialEq)]
pub struct Go {
    pub time: ByColor<Option<Duration>>,
    pub increment: ByColor<Duration>,
    pub moves_to_go: Option<u32>,
    pub move_time: Option<Duration>,
    pub depth: Option<i32>,
    pub nodes: Option<u64>,
    pub mate: Option<i32>,
    pub perft: Option<u32>,
    pub infinite: bool,
    pub ponder: bool,
    pub search_moves: Vec<String>,
    /// Words that were not understood. The GUI still gets its move.
    pub complaints: Vec<String>,
}

impl FromStr for Command {
    type Err = anyhow::Error;

    fn from_str(line: &str) -> anyhow::Result<Self> {
        let words: Vec<&str> = line.split_whitespace().collect();
        Ok(match words[..] {
            [] | ["debug" | "register", ..] => Self::Nothing,
            ["uci", ..] => Self::Uci,
            ["isready", ..] => Self::IsReady,
            ["ucinewgame", ..] => Self::NewGame,
            ["stop", ..] => Self::Stop,
            ["ponderhit", ..] => Self::PonderHit,
            ["quit", ..] => Self::Quit,
            ["setoption", "name", ref rest @ ..] => {
                let (name, value) = split_at_word(rest, "value");
                Self::SetOption { name, value }
            }
            ["setoption", ..] => bail!("expected `setoption name NAME value VALUE`"),
            ["position", ref rest @ ..] => Self::Position(Box::new(position(rest)?)),
            ["go", ref rest @ ..] => Self::Go(go(rest)),
            [unknown, ..] => bail!(
                "unknown command {unknown:?}; expected uci, isready, setoption, ucinewgame, \
                 position, go, stop, ponderhit or quit"
            ),
        })
    }
}

/// The text before and after the first `word`.
fn split_at_word(words: &[&str], word: &str) -> (String, String) {
    let mut parts = words.splitn(2, |&found| found == word);
    let mut next = || parts.next().unwrap_or_default().join(" ");
    (next(), next())
}

fn position(words: &[&str]) -> anyhow::Result<Game> {
    let (start, moves) = split_at_word(words, "moves");
    let start = match start.strip_prefix("fen ") {
        Some(fen) => parse_fen(fen)?,
        None if start == "startpos" => ThreeCheck::default(),
        None => bail!("expected `position startpos` or `position fen FEN`, then `moves ...`"),
    };
    Ok(Game::replay(start, &moves)?)
}

fn go(words: &[&str]) -> Go {
    let mut go = Go::default();
    let mut words = words.iter().copied().peekable();
    while let Some(word) = words.next() {
        match word {
            "infinite" => go.infinite = true,
            "ponder" => go.ponder = true,
            "searchmoves" => {
                let is_move = |word: &&str| word.parse::<shakmaty::uci::UciMove>().is_ok();
                while let Some(text) = words.next_if(is_move) {
                    go.search_moves.push(text.to_owned());
                }
            }
            _ => {
                let value = words
                    .next_if(|value| value.parse::<i64>().is_ok())
                    .and_then(|value| value.parse().ok());
                if let Err(error) = go.set_limit(word, value) {
                    go.complaints.push(error.to_string());
                }
            }
        }
    }
    go
}

impl Go {
    fn set_limit(&mut self, name: &str, value: Option<i64>) -> anyhow::Result<()> {
        // GUIs send negative clocks when an engine is over its time.
        let number = || {
            value
                .map(|value| value.max(0) as u64)
                .with_context(|| format!("`go {name}` needs a whole number"))
        };
        let small = || number().map(|value| value.min(10_000) as u16);
        let millis = || number().map(Duration::from_millis);
        match name {
            "wtime" => self.time.white = Some(millis()?),
            "btime" => self.time.black = Some(millis()?),
            "winc" => self.increment.white = millis()?,
            "binc" => self.increment.black = millis()?,
            "movetime" => self.move_time = Some(millis()?),
            "movestogo" => self.moves_to_go = Some(small()?.into()).filter(|&moves| moves > 0),
            "depth" => self.depth = Some(small()?.into()),
            "mate" => self.mate = Some(small()?.into()),
            "perft" => self.perft = Some(small()?.min(64).into()),
            "nodes" => self.nodes = Some(number()?),
            _ => return Err(anyhow!("ignoring {name:?}, which is no `go` limit")),
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn go_takes_limits_in_any_order() {
        let Command::Go(go) = "go searchmoves e2e4 d2d4 btime -5  wtime 1000 ponder depth x"
            .parse()
            .unwrap()
        else {
            panic!()
        };
        assert_eq!(
            go.time,
            ByColor {
                white: Some(Duration::from_secs(1)),
                black: Some(Duration::ZERO)
            }
        );
        assert_eq!(
            (
                go.search_moves.len(),
                go.ponder,
                go.depth,
                go.complaints.len()
            ),
            (2, true, None, 2)
        );
    }

    #[test]
    fn option_names_and_values_may_have_spaces() {
        let expected = Command::SetOption {
            name: "Move Overhead".into(),
            value: "a b".into(),
        };
        assert_eq!(
            "setoption name Move Overhead value a b"
                .parse::<Command>()
                .unwrap(),
            expected
        );
    }

    proptest! {
        #[test]
        fn spacing_never_matters(words in prop::collection::vec(
            "go|position|startpos|fen|moves|e2e4|e7e5|setoption|name|value|wtime|depth|\
             searchmoves|-?[0-9]{1,21}|[!-~]{1,5}",
            0..9,
        )) {
            let parse = |gap: &str| {
                words.join(gap).parse::<Command>().map_err(|error| error.to_string())
            };
            prop_assert_eq!(parse(" "), parse(" \t "));
        }
    }
}
