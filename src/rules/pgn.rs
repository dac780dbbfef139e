//! Writes games as PGN.

use std::fmt::Write;
use std::time::Duration;

use shakmaty::san::SanPlus;
use shakmaty::variant::ThreeCheck;
use shakmaty::{Color, Move, Position};

use super::{Game, write_fen};

const LINE_WIDTH: usize = 80;

/// What is known about one move.
#[derive(Clone, Debug, Default)]
pub struct Note {
    /// From White's side: pawns (`0.31`) or moves to a win (`#-2`).
    pub eval: Option<String>,
    /// The mover's clock after the move.
    pub clock: Option<Duration>,
}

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
    let dots = position.turn().fold_wb(".", "...");
    let san = SanPlus::from_move(position.clone(), mv);
    format!("{}{dots}{san}", position.fullmoves())
}

/// One game, ending in a blank line. `Result`, `Variant` and the start position are
/// added to `tags`. `notes` go with the moves in order and may be fewer.
pub fn write(game: &Game, tags: &[(&str, String)], result: &str, notes: &[Note]) -> String {
    let mut text = String::new();
    let mut tag = |name: &str, value: &str| {
        let _ = writeln!(text, "[{name} \"{}\"]", escape(value));
    };
    // The standard's seven-tag roster puts the result straight after the players.
    let roster = tags
        .iter()
        .position(|(name, _)| *name == "Black")
        .map_or(tags.len(), |at| at + 1);
    for (name, value) in tags[..roster].iter() {
        tag(name, value);
    }
    tag("Result", result);
    for (name, value) in tags[roster..].iter() {
        tag(name, value);
    }
    tag("Variant", "Three-check");
    if *game.start() != ThreeCheck::default() {
        tag("SetUp", "1");
        tag("FEN", &write_fen(game.start()));
    }

    let mut line = String::new();
    for word in move_text(game, notes)
        .iter()
        .map(String::as_str)
        .chain([result])
    {
        if !line.is_empty() && line.len() + 1 + word.len() > LINE_WIDTH {
            let _ = write!(text, "\n{}", std::mem::take(&mut line));
        }
        line.push_str(if line.is_empty() { "" } else { " " });
        line.push_str(word);
    }
    let _ = write!(text, "\n{line}\n\n");
    text
}

fn move_text(game: &Game, notes: &[Note]) -> Vec<String> {
    let first_ply = (game.start().fullmoves().get() as usize - 1) * 2
        + usize::from(game.start().turn().is_black());
    let mut words = Vec::new();
    let mut needs_number = true;
    for (index, san) in san_moves(game).into_iter().enumerate() {
        let ply = first_ply + index;
        let number = ply / 2 + 1;
        words.push(match (ply % 2, needs_number) {
            (0, _) => format!("{number}. {san}"),
            (_, true) => format!("{number}... {san}"),
            (_, false) => san,
        });
        let comment = notes.get(index).and_then(comment);
        needs_number = comment.is_some();
        words.extend(comment);
    }
    words
}

fn comment(note: &Note) -> Option<String> {
    let eval = note.eval.as_ref().map(|eval| format!("[%eval {eval}] "));
    let clock = note.clock.map(|clock| {
        let seconds = clock.as_secs();
        format!(
            "[%clk {}:{:02}:{:02}] ",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60
        )
    });
    let body: String = eval.into_iter().chain(clock).collect();
    (!body.is_empty()).then(|| format!("{{ {body}}}"))
}

/// Keeps any text inside its tag.
fn escape(value: &str) -> String {
    value
        .replace('\\', "\\\\")
        .replace('"', "\\\"")
        .replace(char::is_control, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn writes_tags_moves_and_notes() {
        let game = Game::replay(ThreeCheck::default(), "e2e4 f7f6 d1h5").unwrap();
        let notes = [Note {
            eval: Some("0.50".into()),
            clock: Some(Duration::from_secs(3725)),
        }];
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
