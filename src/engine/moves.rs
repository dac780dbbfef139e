//! A move in sixteen bits.

use std::fmt;

use shakmaty::uci::UciMove;
use shakmaty::{Role, Square};

/// Bits 0-5 hold the origin, 6-11 the destination and 12-15 the kind. A castling move
/// goes to the king's destination. Self-play shards store this encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Move(pub u16);

const CASTLE: u16 = 1;
const EN_PASSANT: u16 = 2;
/// Promotions to knight, bishop, rook and queen are kinds 4 to 7.
const PROMOTION: u16 = 4;
const PROMOTION_ROLES: [Role; 4] = [Role::Knight, Role::Bishop, Role::Rook, Role::Queen];

impl Move {
    pub const NONE: Self = Self(0);

    #[inline]
    pub fn new(from: Square, to: Square) -> Self {
        Self(from as u16 | (to as u16) << 6)
    }

    #[inline]
    pub fn castle(from: Square, to: Square) -> Self {
        Self(Self::new(from, to).0 | CASTLE << 12)
    }

    #[inline]
    pub fn en_passant(from: Square, to: Square) -> Self {
        Self(Self::new(from, to).0 | EN_PASSANT << 12)
    }

    #[inline]
    pub fn promote(from: Square, to: Square, role: Role) -> Self {
        Self(Self::new(from, to).0 | (PROMOTION + role as u16 - Role::Knight as u16) << 12)
    }

    #[inline]
    pub fn from(self) -> Square {
        Square::new(u32::from(self.0 & 63))
    }

    #[inline]
    pub fn to(self) -> Square {
        Square::new(u32::from(self.0 >> 6 & 63))
    }

    #[inline]
    pub fn is_some(self) -> bool {
        self != Self::NONE
    }

    /// Neither castling, en passant nor a promotion.
    #[inline]
    pub fn is_plain(self) -> bool {
        self.0 >> 12 == 0
    }

    #[inline]
    pub fn is_castle(self) -> bool {
        self.0 >> 12 == CASTLE
    }

    #[inline]
    pub fn is_en_passant(self) -> bool {
        self.0 >> 12 == EN_PASSANT
    }

    #[inline]
    pub fn is_en_passant_or_promotion(self) -> bool {
        self.0 >> 12 >= EN_PASSANT
    }

    #[inline]
    pub fn promotion(self) -> Option<Role> {
        (self.0 >> 12 >= PROMOTION).then(|| PROMOTION_ROLES[usize::from(self.0 >> 12 & 3)])
    }

    /// Where the rook of a castling move starts and ends.
    #[inline]
    pub fn rook_path(self) -> (Square, Square) {
        match self.to() {
            Square::G1 => (Square::H1, Square::F1),
            Square::C1 => (Square::A1, Square::D1),
            Square::G8 => (Square::H8, Square::F8),
            _ => (Square::A8, Square::D8),
        }
    }

    /// Where the pawn taken by an en passant move stands.
    #[inline]
    pub fn en_passant_victim(self) -> Square {
        Square::from_coords(self.to().file(), self.from().rank())
    }

    pub fn to_uci(self) -> UciMove {
        UciMove::Normal {
            from: self.from(),
            to: self.to(),
            promotion: self.promotion(),
        }
    }
}

impl From<shakmaty::Move> for Move {
    fn from(mv: shakmaty::Move) -> Self {
        match UciMove::from_standard(mv) {
            UciMove::Normal {
                from,
                to,
                promotion: Some(role),
            } => Self::promote(from, to, role),
            UciMove::Normal { from, to, .. } if mv.is_castle() => Self::castle(from, to),
            UciMove::Normal { from, to, .. } if mv.is_en_passant() => Self::en_passant(from, to),
            UciMove::Normal { from, to, .. } => Self::new(from, to),
            UciMove::Put { .. } | UciMove::Null => Self::NONE,
        }
    }
}

impl fmt::Display for Move {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.to_uci().fmt(f)
    }
}

/// No position with legal material has more than 218 moves.
pub const MAX_MOVES: usize = 256;

pub type MoveList = arrayvec::ArrayVec<Move, MAX_MOVES>;
