//! Writes games as PGN.

use std::fmt::{self, Display, Formatter};
use std::time::Duration;

use shakmaty::san::SanPlus;
use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use super::{Annotation, PgnGame};
use crate::rules::{Game, write_fen};
use crate::util::text::printable;

const LINE_WIDTH: usize = 80;

/// `1-0`, `0-1` or `1/2-1/2`.
pub fn result_text(winner: Option<Color>) -> &'static str {
    match winner {
        Some(Color::White) => "1-0",
        Some(Color::Black) => "0-1",
        None => "1/2-1/2",
    }
}

/// The moves in standard algebraic notation.
pub fn san_moves(game: &Game) -> Vec<String> {
    let mut position = game.start().clone();
    let mut moves = Vec::new();
    for &mv in game.moves() {
        moves.push(SanPlus::from_move_and_play_unchecked(&mut position, mv).to_string());
    }
    moves
}

/// A move as prose has it: `14.Nf3` or `14...Nf6`.
pub fn numbered_san(position: &ThreeCheck, mv: Move) -> String {
    numbered_line(position, &[mv])
}

/// A line as prose has it: `14...Nf6 15.e5 Nd5`.
pub fn numbered_line(position: &ThreeCheck, moves: &[Move]) -> String {
    line_words(position, moves).join(" ").replace(". ", ".")
}

/// A line as the words of a variation.
pub fn line_words(start: &ThreeCheck, moves: &[Move]) -> Vec<String> {
    let mut position = start.clone();
    let mut words = Vec::new();
    for &mv in moves {
        let ply = plies_before(&position);
        let san = SanPlus::from_move_and_play_unchecked(&mut position, mv);
        words.push(move_word(ply, san, words.is_empty()));
    }
    words
}

/// By the position's move number, which may count moves from before the game's start.
pub(super) fn plies_before(position: &ThreeCheck) -> u64 {
    u64::from(position.fullmoves().get() - 1) * 2 + u64::from(position.turn().is_black())
}

/// Black's move has its number only where it does not directly follow White's.
pub(super) fn move_word(ply: u64, san: impl Display, needs_number: bool) -> String {
    let number = ply / 2 + 1;
    match (ply % 2, needs_number) {
        (0, _) => format!("{number}. {san}"),
        (_, true) => format!("{number}... {san}"),
        (_, false) => san.to_string(),
    }
}

pub(super) fn comment_word(comment: &str) -> String {
    format!("{{ {} }}", printable(comment, usize::MAX))
}

/// One game, ending in a blank line. `Result`, `Variant` and the start position are
/// added to `tags`. `notes` go with the moves in order and may be fewer.
pub fn write(game: &Game, tags: &[(&str, String)], result: &str, notes: &[Annotation]) -> String {
    let mut annotations = notes.to_vec();
    annotations.resize(game.ply(), Annotation::default());
    let game = PgnGame {
        tags: tags
            .iter()
            .map(|(name, value)| ((*name).to_owned(), value.clone()))
            .collect(),
        game: game.clone(),
        result: result.to_owned(),
        comments: Vec::new(),
        annotations,
    };
    game.to_string()
}

impl Annotation {
    /// `eval` is from White's side: pawns (`0.31`) or moves to a win (`#-2`). `clock` is the
    /// mover's after the move.
    pub fn of(eval: Option<impl Display>, clock: Option<Duration>) -> Self {
        let mut commands = Vec::from_iter(eval.map(|eval| format!("[%eval {eval}]")));
        if let Some(time) = clock.map(|clock| clock.as_secs()) {
            let (hours, minutes, seconds) = (time / 3600, time / 60 % 60, time % 60);
            commands.push(format!("[%clk {hours}:{minutes:02}:{seconds:02}]"));
        }
        Self {
            comments: Vec::from_iter((!commands.is_empty()).then(|| commands.join(" "))),
            ..Self::default()
        }
    }
}

/// The game's PGN, ending in a blank line.
impl Display for PgnGame {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.write_tags(f)?;
        let mut line = String::new();
        for word in self.move_text() {
            if !line.is_empty() && line.len() + 1 + word.len() > LINE_WIDTH {
                write!(f, "\n{}", std::mem::take(&mut line))?;
            }
            line.push_str(if line.is_empty() { "" } else { " " });
            line.push_str(&word);
        }
        write!(f, "\n{line}\n\n")
    }
}

impl PgnGame {
    fn write_tags(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut tag = |name: &str, value: &str| writeln!(f, "[{name} \"{}\"]", escape(value));
        // The standard's seven-tag roster puts the result straight after the players.
        let roster = self
            .tags
            .iter()
            .position(|(name, _)| name == "Black")
            .map_or(self.tags.len(), |at| at + 1);
        for (name, value) in &self.tags[..roster] {
            tag(name, value)?;
        }
        tag("Result", &self.result)?;
        for (name, value) in &self.tags[roster..] {
            tag(name, value)?;
        }
        tag("Variant", "Three-check")?;
        // Positions are equal whatever their move numbers, but FENs are not.
        let fen = write_fen(self.game.start());
        if fen != write_fen(&ThreeCheck::default()) {
            tag("SetUp", "1")?;
            tag("FEN", &fen)?;
        }
        Ok(())
    }

    fn move_text(&self) -> Vec<String> {
        let mut words: Vec<String> = self
            .comments
            .iter()
            .map(|text| comment_word(text))
            .collect();
        let plies = plies_before(self.game.start())..;
        let mut needs_number = true;
        for ((ply, san), annotation) in plies.zip(san_moves(&self.game)).zip(&self.annotations) {
            words.push(move_word(ply, san, needs_number));
            for nag in &annotation.nags {
                words.push(format!("${nag}"));
            }
            for comment in &annotation.comments {
                words.push(comment_word(comment));
            }
            for variation in &annotation.variations {
                words.push("(".to_owned());
                words.extend_from_slice(variation);
                words.push(")".to_owned());
            }
            needs_number = !annotation.comments.is_empty() || !annotation.variations.is_empty();
        }
        words.push(self.result.clone());
        words
    }
}

/// Keeps any text inside its tag.
fn escape(value: &str) -> String {
    printable(value, usize::MAX)
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_tags_moves_and_notes() {
        let game = Game::replay(ThreeCheck::default(), "e2e4 f7f6 d1h5").unwrap();
        let notes = [Annotation::of(
            Some("0.50"),
            Some(Duration::from_secs(3725)),
        )];
        let tags = [
            ("White", "a\"]\n[B \\".to_owned()),
            ("Black", "b".to_owned()),
            ("ECO", "?".to_owned()),
        ];
        assert_eq!(
            write(&game, &tags, "1-0", &notes),
            "[White \"a\\\"] [B \\\\\"]\n[Black \"b\"]\n[Result \"1-0\"]\n[ECO \"?\"]\n\
             [Variant \"Three-check\"]\n\n\
             1. e4 { [%eval 0.50] [%clk 1:02:05] } 1... f6 2. Qh5+ 1-0\n\n"
        );
    }

    #[test]
    fn a_custom_start_is_recorded() {
        let fen = "4k3/8/8/8/8/8/8/R3K3 b - - 2+3 0 7";
        let game = Game::replay(crate::rules::parse_fen(fen).unwrap(), "e8e7 a1a7").unwrap();
        let text = write(&game, &[], "*", &[]);
        assert!(
            text.contains(&format!("[FEN \"{fen}\"]")) && text.contains("7... Ke7 8. Ra7+ *"),
            "{text}"
        );
    }
}
