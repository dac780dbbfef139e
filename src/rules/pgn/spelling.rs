//! Moves as people spell them, where that is not SAN.

use pgn_reader::SanPlus;
use shakmaty::san::{San, SanError};
use shakmaty::uci::UciMove;
use shakmaty::variant::ThreeCheck;
use shakmaty::{Move, Role, Square};

/// Reads SAN, and also `0-0`, `♘f3`, `Ng1-f3`, `Nf6++`, `e8Q` and `e7e8q`.
pub(super) fn plain_san(word: &str) -> Option<SanPlus> {
    let bare = word.trim_end_matches(['+', '#']);
    let suffix = word[bare.len()..].get(..1).unwrap_or_default();
    let mut text = String::new();
    for character in bare.chars() {
        match character {
            '♔' | '♚' => text.push('K'),
            '♕' | '♛' => text.push('Q'),
            '♖' | '♜' => text.push('R'),
            '♗' | '♝' => text.push('B'),
            '♘' | '♞' => text.push('N'),
            '♙' | '♟' => {}
            '0' | 'o' if !text.ends_with('Z') => text.push('O'),
            '-' if !text.ends_with(['O', '-']) && !text.is_empty() => {}
            _ => text.push(character),
        }
    }
    let unpromoted = text.strip_suffix(|c: char| "QRBNqrbn".contains(c));
    if let Some(square) = unpromoted.filter(|square| square.ends_with(['1', '8'])) {
        text.insert(square.len(), '=');
    }
    text.push_str(suffix);
    text.parse().ok()
}

/// Also takes a capture without its `x`, and coordinates such as `g1f3`.
pub(super) fn find_move(position: &ThreeCheck, san: San) -> Result<Move, SanError> {
    let as_written = san.to_move(position);
    let San::Normal {
        role,
        file,
        rank,
        to,
        promotion,
        ..
    } = san
    else {
        return as_written;
    };
    match (as_written, role, file, rank) {
        (Err(SanError::IllegalSan), Role::Pawn, Some(file), Some(rank)) => {
            let from = Square::from_coords(file, rank);
            let uci = UciMove::Normal {
                from,
                to,
                promotion,
            };
            uci.to_move(position).map_err(|_| SanError::IllegalSan)
        }
        // A bare square, such as `e5`, is never a pawn's capture.
        (Err(SanError::IllegalSan), ..) if role != Role::Pawn || file.is_some() => {
            let capture = San::Normal {
                role,
                file,
                rank,
                capture: true,
                to,
                promotion,
            };
            capture.to_move(position)
        }
        (as_written, ..) => as_written,
    }
}
