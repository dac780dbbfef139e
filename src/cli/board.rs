//! A board for the terminal.

use std::io::IsTerminal;

use shakmaty::{Board, File, Piece, Rank, Role, Square};

/// Whether standard output is a terminal that understands escape sequences.
pub fn output_takes_escapes() -> bool {
    std::io::stdout().is_terminal() && std::env::var("TERM").is_ok_and(|term| term != "dumb")
}

/// The lines of a diagram from White's side, in colour where standard output can show it.
pub fn draw(board: &Board) -> Vec<String> {
    let mut lines = Vec::new();
    let ranks = Rank::ALL.into_iter().rev();
    if output_takes_escapes() && std::env::var_os("NO_COLOR").is_none() {
        for rank in ranks {
            let squares = File::ALL
                .map(|file| Square::from_coords(file, rank))
                .map(|square| coloured_square(square, board.piece_at(square)));
            lines.push(format!("{rank} {}", squares.concat()));
        }
        lines.push("   a  b  c  d  e  f  g  h".to_owned());
    } else {
        // shakmaty's debug form of a board is a diagram in letters.
        for (rank, row) in ranks.zip(format!("{board:?}").lines()) {
            lines.push(format!("{rank}  {row}"));
        }
        lines.push("   a b c d e f g h".to_owned());
    }
    lines
}

/// In the terminal's palette of 256 colours.
fn coloured_square(square: Square, piece: Option<Piece>) -> String {
    let background = if square.is_light() { 180 } else { 137 };
    let foreground = piece.map_or(16, |piece| piece.color.fold_wb(231, 16));
    let glyph = match piece.map(|piece| piece.role) {
        Some(Role::King) => '♚',
        Some(Role::Queen) => '♛',
        Some(Role::Rook) => '♜',
        Some(Role::Bishop) => '♝',
        Some(Role::Knight) => '♞',
        Some(Role::Pawn) => '♟',
        None => ' ',
    };
    format!("\x1b[38;5;{foreground};48;5;{background}m {glyph} \x1b[0m")
}
