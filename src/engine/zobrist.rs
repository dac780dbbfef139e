//! Random keys for the incremental hash.

use shakmaty::{Color, Role, Square};

const PIECES: usize = 0;
const CASTLING: usize = PIECES + 2 * 7 * 64;
const EN_PASSANT: usize = CASTLING + 16;
const CHECKS: usize = EN_PASSANT + 8;
const TURN: usize = CHECKS + 2 * 4;

/// The SplitMix64 sequence.
static KEYS: [u64; TURN + 1] = {
    let mut keys = [0; TURN + 1];
    let mut index = 0;
    while index < keys.len() {
        let mut z = (index as u64 + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
        // Role 0 is an empty square.
        let empty = index < CASTLING && (index / 64).is_multiple_of(7);
        keys[index] = if empty { 0 } else { z ^ z >> 31 };
        index += 1;
    }
    keys
};

#[inline]
pub fn piece(color: Color, role: Role, square: Square) -> u64 {
    occupant(color, Some(role), square)
}

/// Zero for an empty square.
#[inline]
pub fn occupant(color: Color, role: Option<Role>, square: Square) -> u64 {
    KEYS[PIECES
        + (color as usize * 7 + role.map_or(0, |role| role as usize)) * 64
        + square as usize]
}

#[inline]
pub fn castling(rights: u8) -> u64 {
    KEYS[CASTLING + usize::from(rights & 15)]
}

#[inline]
pub fn en_passant(square: Option<Square>) -> u64 {
    square.map_or(0, |square| KEYS[EN_PASSANT + square.file() as usize])
}

#[inline]
pub fn remaining_checks(color: Color, remaining_checks: u8) -> u64 {
    KEYS[CHECKS + color as usize * 4 + usize::from(remaining_checks & 3)]
}

#[inline]
pub fn turn() -> u64 {
    KEYS[TURN]
}
