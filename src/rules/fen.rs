//! Both three-check FEN dialects: `- 2+3 0 4` (checks needed) and `- 0 4 +1+0` (checks given).

use shakmaty::fen::Fen;
use shakmaty::variant::ThreeCheck;
use shakmaty::{CastlingMode, EnPassantMode, Position, PositionError};

use super::game::checks_given;

#[derive(Debug, thiserror::Error)]
#[error("{fen:?} is not a three-check position: {reason}")]
pub struct FenError {
    fen: String,
    reason: String,
}

impl FenError {
    fn new(fen: &str, reason: impl ToString) -> Self {
        Self {
            fen: fen.chars().take(120).collect(),
            reason: reason.to_string(),
        }
    }
}

/// Reads either dialect. A FEN without counters has no checks given yet.
/// Castling rights and en passant squares that the board rules out are dropped.
pub fn parse_fen(text: &str) -> Result<ThreeCheck, FenError> {
    let fields: Vec<&str> = text.split_whitespace().collect();
    if let Some(reason) = fields.iter().copied().find_map(foreign_to_three_check) {
        return Err(FenError::new(text, reason));
    }
    let fen = fields.join(" ").parse::<Fen>();
    fen.map_err(|error| FenError::new(text, error))?
        .into_position(CastlingMode::Standard)
        .or_else(PositionError::ignore_invalid_castling_rights)
        .or_else(PositionError::ignore_invalid_ep_square)
        .map_err(|error| FenError::new(text, error))
}

/// What is wrong with a field, where shakmaty would blame something else.
fn foreign_to_three_check(field: &str) -> Option<String> {
    let is_over_three = |count: &str| count.parse::<u8>().is_ok_and(|count| count > 3);
    if let Some(c) = field.chars().find(|c| !c.is_ascii()) {
        Some(format!("it has the character {c:?}; write it in ASCII"))
    } else if field.contains('+') && field.split('+').any(is_over_three) {
        Some(format!("{field:?} counts more than three checks"))
    } else if field.contains('/') && field.ends_with(']') {
        Some("it has pieces in hand, as in crazyhouse".to_owned())
    } else {
        None
    }
}

/// For the variant that a PGN or EPD names. An empty name, or `?`, counts as none.
pub(super) fn ensure_three_check(variant: &str) -> Result<(), String> {
    let letters = variant
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "");
    let name = letters
        .strip_suffix("checkchess")
        .or(letters.strip_suffix("check"));
    if letters.is_empty() || matches!(name, Some("three" | "3")) {
        return Ok(());
    }
    let variant = crate::util::text::printable(variant, 40);
    Err(format!(
        "its variant is {variant:?}, and thrice knows only three-check"
    ))
}

/// Reads a FEN in either dialect or a line of EPD, and gives the EPD's `id` too.
pub fn parse_epd(line: &str) -> Result<(ThreeCheck, Option<String>), FenError> {
    let (head, tail) = line.split_once(';').unwrap_or((line, ""));
    // After the four fields come counters, and then operations, which start with a letter.
    let words: Vec<&str> = head.split_whitespace().collect();
    let field_count = (4..words.len())
        .find(|&index| words[index].starts_with(char::is_alphabetic))
        .unwrap_or(words.len());
    let (fields, first_operation) = words.split_at(field_count);
    let operations = format!("{};{tail}", first_operation.join(" "));
    let operand = |opcode: &str| {
        let mut pairs = operations
            .split(';')
            .filter_map(|operation| operation.trim().split_once(char::is_whitespace));
        let (_, operand) = pairs.find(|(name, _)| name.eq_ignore_ascii_case(opcode))?;
        Some(operand.trim().trim_matches('"'))
    };
    ensure_three_check(operand("variant").unwrap_or_default())
        .map_err(|error| FenError::new(line, error))?;

    let mut fields = fields.to_vec();
    let has_move_counters = fields.iter().skip(4).any(|field| !field.contains('+'));
    if fields.len() >= 4 && !has_move_counters {
        fields.push(operand("hmvc").unwrap_or("0"));
        fields.push(operand("fmvn").unwrap_or("1"));
    }
    let position = parse_fen(&fields.join(" "))?;
    Ok((position, operand("id").map(str::to_owned)))
}

/// Whether the text is meant as a FEN, right or wrong.
pub fn looks_like_fen(text: &str) -> bool {
    let board = text.split_whitespace().next().unwrap_or_default();
    let is_rank =
        |rank: &&str| !rank.is_empty() && rank.chars().all(|c| "pnbrqkPNBRQK12345678".contains(c));
    board.split('/').filter(is_rank).count() >= 4
}

/// The dialect that engines read, with the checks each side still needs.
pub fn write_fen(position: &ThreeCheck) -> String {
    Fen::from_position(position, EnPassantMode::Legal).to_string()
}

/// The dialect that Lichess writes, with the checks each side has given.
pub fn lichess_fen(position: &ThreeCheck) -> String {
    let mut setup = position.to_setup(EnPassantMode::Legal);
    setup.remaining_checks = None;
    let fen = Fen::try_from_setup(setup).unwrap_or_else(|lossy| lossy.ignore());
    let given = checks_given(position);
    format!("{fen} +{}+{}", given.white, given.black)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::random_game;
    use proptest::prelude::*;

    const BOARD: &str = "rnbqkbnr/ppp2ppp/8/3pp3/4P3/8/PPPP1PPP/RNBQK1NR w KQkq -";

    #[test]
    fn both_dialects_are_one_position() {
        let given = parse_fen(&format!("{BOARD} 0 4 +1+0")).unwrap();
        let needed = parse_fen(&format!("{BOARD} 2+3 0 4")).unwrap();
        assert_eq!(given, needed);
        assert_eq!(write_fen(&given), format!("{BOARD} 2+3 0 4"));
        assert_eq!(lichess_fen(&needed), format!("{BOARD} 0 4 +1+0"));
    }

    #[test]
    fn no_counters_means_three_each() {
        let position = parse_fen(&format!("{BOARD}\t3  4\r")).unwrap();
        assert_eq!(write_fen(&position), format!("{BOARD} 3+3 3 4"));
    }

    #[test]
    fn an_error_quotes_the_input() {
        let error = parse_fen("8/8/8/8/8/8/8/8 w - - 0 1").unwrap_err();
        assert!(error.to_string().contains("8/8/8/8/8/8/8/8"), "{error}");
    }

    proptest! {
        #[test]
        fn both_dialects_round_trip(seed: u64) {
            let game = random_game(seed, 80);
            let position = game.position();
            // Compared as text: after a third check by a double push, shakmaty's positions differ
            // by an en passant that cannot be played.
            for fen in [write_fen(position), lichess_fen(position)] {
                prop_assert_eq!(write_fen(&parse_fen(&fen).unwrap()), write_fen(position));
            }
        }

        #[test]
        fn a_damaged_fen_is_refused_or_stable(
            seed: u64,
            at: prop::sample::Index,
            junk in "\\PC{0,3}",
        ) {
            let mut fen = write_fen(random_game(seed, 40).position());
            let at = at.index(fen.len());
            fen.replace_range(at..=at, &junk);
            if let Ok(position) = parse_fen(&fen) {
                let fen = write_fen(&position);
                prop_assert_eq!(write_fen(&parse_fen(&fen).unwrap()), fen);
            }
        }
    }
}
