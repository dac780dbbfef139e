//! The search's own position: bitboards, a mailbox and incremental hashes. It is copied, never
//! unmade.

use std::hint::select_unpredictable;

use shakmaty::attacks::{king_attacks, knight_attacks, pawn_attacks};
use shakmaty::variant::ThreeCheck;
use shakmaty::{Bitboard, CastlingSide, Color, Position, Role, Square};

use super::kogge_stone::sideways;
use super::moves::Move;
use super::sliders::{bishop_attacks, rook_attacks};
use super::zobrist;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Board {
    roles: [Bitboard; 6],
    colors: [Bitboard; 2],
    mailbox: [Option<Role>; 64],
    key: u64,
    /// See [`Self::structure_keys`].
    structure_keys: u64,
    checkers: Bitboard,
    kings: [Square; 2],
    remaining_checks: [u8; 2],
    turn: Color,
    /// See [`castling_bit`].
    castling: u8,
    /// Set only when the capture is legal, which is how Lichess compares positions.
    en_passant: Option<Square>,
    halfmoves: u8,
}

/// The position's state other than its pieces.
#[derive(Clone, Copy, Debug)]
pub struct BoardState {
    pub turn: Color,
    /// Checks each side still needs, indexed by colour.
    pub remaining_checks: [u8; 2],
    pub castling: u8,
}

#[inline]
pub const fn castling_bit(color: Color, side: CastlingSide) -> u8 {
    1 << (color as u8 * 2 + side as u8)
}

/// The castling rights that survive a move from or to each square.
const RIGHTS_KEPT: [u8; 64] = {
    let mut kept = [15; 64];
    kept[Square::H1 as usize] = !castling_bit(Color::White, CastlingSide::KingSide);
    kept[Square::A1 as usize] = !castling_bit(Color::White, CastlingSide::QueenSide);
    kept[Square::H8 as usize] = !castling_bit(Color::Black, CastlingSide::KingSide);
    kept[Square::A8 as usize] = !castling_bit(Color::Black, CastlingSide::QueenSide);
    kept[Square::E1 as usize] = kept[Square::H1 as usize] & kept[Square::A1 as usize];
    kept[Square::E8 as usize] = kept[Square::H8 as usize] & kept[Square::A8 as usize];
    kept
};

impl From<&ThreeCheck> for Board {
    fn from(position: &ThreeCheck) -> Self {
        let mut castling = 0;
        for color in Color::ALL {
            for side in CastlingSide::ALL {
                castling |=
                    u8::from(position.castles().has(color, side)) * castling_bit(color, side);
            }
        }
        let remaining_checks = position.remaining_checks().copied().unwrap_or_default();
        let remaining_checks =
            [remaining_checks.black, remaining_checks.white].map(|count| u32::from(count) as u8);
        let pieces = position
            .board()
            .iter()
            .map(|(square, piece)| (piece.color, piece.role, square));
        let state = BoardState {
            turn: position.turn(),
            remaining_checks,
            castling,
        };
        let mut board = Self::from_pieces(pieces, state);
        board.set_en_passant(position.legal_ep_square());
        board.halfmoves = position.halfmoves().min(u32::from(u8::MAX)) as u8;
        board
    }
}

impl Board {
    /// Builds a board from the pieces of a legal position.
    pub fn from_pieces(
        pieces: impl Iterator<Item = (Color, Role, Square)>,
        state: BoardState,
    ) -> Self {
        let BoardState {
            turn,
            remaining_checks,
            castling,
        } = state;
        let mut key =
            zobrist::castling(castling) ^ if turn.is_white() { 0 } else { zobrist::turn() };
        for color in Color::ALL {
            key ^= zobrist::remaining_checks(color, remaining_checks[color as usize]);
        }
        let mut board = Self {
            roles: [Bitboard::EMPTY; 6],
            colors: [Bitboard::EMPTY; 2],
            mailbox: [None; 64],
            key,
            structure_keys: 0,
            checkers: Bitboard::EMPTY,
            kings: [Square::A1; 2],
            remaining_checks,
            turn,
            castling,
            en_passant: None,
            halfmoves: 0,
        };
        for (color, role, square) in pieces {
            board.add_piece(color, role, square);
        }
        board.checkers = board.find_checkers();
        board
    }

    #[inline]
    pub fn turn(&self) -> Color {
        self.turn
    }

    #[inline]
    pub fn key(&self) -> u64 {
        self.key
    }

    /// Sixteen bits of hash each for the pawns, White's other pieces and Black's.
    #[inline]
    pub fn structure_keys(&self) -> u64 {
        self.structure_keys
    }

    /// How many more checks `color` needs to win.
    #[inline]
    pub fn remaining_checks(&self, color: Color) -> u8 {
        self.remaining_checks[color as usize]
    }

    /// By both sides together.
    #[inline(always)]
    pub fn checks_given(&self) -> i32 {
        6 - i32::from(self.remaining_checks[0] + self.remaining_checks[1])
    }

    /// [`Self::remaining_checks`] as a number below 3, in a game not yet over.
    #[inline(always)]
    pub fn check_count_index(&self, color: Color) -> usize {
        usize::from(self.remaining_checks(color).wrapping_sub(1).min(2))
    }

    /// The pair of check counts as a number below 9, seen from `color`, in a game not yet over.
    #[inline(always)]
    pub fn check_count_bucket(&self, color: Color) -> usize {
        self.check_count_index(color) * 3 + self.check_count_index(!color)
    }

    #[inline]
    pub fn castling(&self) -> u8 {
        self.castling
    }

    #[inline]
    pub fn en_passant(&self) -> Option<Square> {
        self.en_passant
    }

    #[inline]
    pub fn halfmoves(&self) -> u8 {
        self.halfmoves
    }

    #[inline]
    pub fn checkers(&self) -> Bitboard {
        self.checkers
    }

    #[inline]
    pub fn in_check(&self) -> bool {
        self.checkers.any()
    }

    #[inline]
    pub fn king(&self, color: Color) -> Square {
        self.kings[color as usize]
    }

    #[inline]
    pub fn occupied(&self) -> Bitboard {
        self.colors[0] | self.colors[1]
    }

    #[inline]
    pub fn side(&self, color: Color) -> Bitboard {
        self.colors[color as usize]
    }

    #[inline]
    pub fn role(&self, role: Role) -> Bitboard {
        self.roles[role_index(role)]
    }

    #[inline]
    pub fn pieces(&self, color: Color, role: Role) -> Bitboard {
        self.side(color) & self.role(role)
    }

    /// The knights, bishops, rooks and queens of both colours.
    #[inline(always)]
    pub fn piece_lanes(&self) -> [u64; 4] {
        std::array::from_fn(|lane| self.roles[lane + 1].0)
    }

    #[inline]
    pub fn role_at(&self, square: Square) -> Option<Role> {
        self.mailbox[square as usize]
    }

    /// The role on a square that is known to be occupied.
    #[inline]
    pub fn occupant(&self, square: Square) -> Role {
        debug_assert!(self.role_at(square).is_some());
        self.role_at(square).unwrap_or(Role::Pawn)
    }

    #[cfg(feature = "lab")]
    #[inline]
    pub fn each_piece(&self) -> impl Iterator<Item = (Color, Role, Square)> {
        let white = self.side(Color::White);
        let color = move |square| Color::from_white(white.contains(square));
        let piece = move |square| (color(square), self.occupant(square), square);
        self.occupied().into_iter().map(piece)
    }

    #[inline]
    pub fn diagonal_sliders(&self) -> Bitboard {
        self.role(Role::Bishop) | self.role(Role::Queen)
    }

    #[inline]
    pub fn straight_sliders(&self) -> Bitboard {
        self.role(Role::Rook) | self.role(Role::Queen)
    }

    #[inline(always)]
    pub fn captured(&self, mv: Move) -> Option<Role> {
        if mv.is_en_passant() {
            Some(Role::Pawn)
        } else {
            self.role_at(mv.to())
        }
    }

    /// A capture or a promotion.
    #[inline(always)]
    pub fn is_noisy(&self, mv: Move) -> bool {
        self.role_at(mv.to()).is_some() | mv.is_en_passant_or_promotion()
    }

    /// Pieces of both colours that attack `square` through `occupied`.
    #[inline(always)]
    pub fn attackers(&self, square: Square, occupied: Bitboard) -> Bitboard {
        bishop_attacks(square, occupied) & self.diagonal_sliders()
            | rook_attacks(square, occupied) & self.straight_sliders()
            | self.non_slider_attackers(square)
    }

    /// Those that are pawns, knights or kings.
    #[inline(always)]
    pub fn non_slider_attackers(&self, square: Square) -> Bitboard {
        knight_attacks(square) & self.role(Role::Knight)
            | king_attacks(square) & self.role(Role::King)
            | pawn_attacks(Color::White, square) & self.pieces(Color::Black, Role::Pawn)
            | pawn_attacks(Color::Black, square) & self.pieces(Color::White, Role::Pawn)
    }

    /// The pawns of the side to move that may legally capture en passant on `target`.
    pub fn en_passant_capturers(&self, target: Square) -> Bitboard {
        let candidates = pawn_attacks(!self.turn, target) & self.pieces(self.turn, Role::Pawn);
        let leaves_king_safe = |&from: &Square| {
            let victim = Move::en_passant(from, target).en_passant_victim();
            let occupied = self.occupied() ^ from ^ target ^ victim;
            (self.attackers(self.king(self.turn), occupied) & self.side(!self.turn).without(victim))
                .is_empty()
        };
        candidates.into_iter().filter(leaves_king_safe).collect()
    }

    /// The position after a legal move.
    pub fn after(&self, mv: Move) -> Self {
        let mut next = *self;
        next.play(mv, None);
        next
    }

    /// Makes a legal move, quicker if the pieces that will give check are known.
    #[inline(always)]
    pub fn play(&mut self, mv: Move, checkers: Option<Bitboard>) {
        debug_assert!(self.side(self.turn).contains(mv.from()));
        debug_assert!(!(self.side(self.turn) | self.role(Role::King)).contains(mv.to()));
        self.move_pieces(mv);
        let checkers = match checkers {
            Some(checkers) => checkers,
            None => self.find_checkers(),
        };
        self.count_check(checkers);
        self.debug_assert_consistent();
    }

    /// The bitboards agree with each other and with what is cached, and the last move was legal.
    /// The hashes are too slow to recompute here, so `oracle_tests` checks them.
    fn debug_assert_consistent(&self) {
        if !cfg!(debug_assertions) {
            return;
        }
        let mut pieces = Bitboard::EMPTY;
        for role in self.roles {
            assert!(pieces.is_disjoint(role), "two roles on one square");
            pieces |= role;
        }
        assert_eq!(pieces, self.colors[0] ^ self.colors[1]);
        assert!(self.role(Role::Pawn).is_disjoint(Bitboard::BACKRANKS));
        for color in Color::ALL {
            assert_eq!(self.pieces(color, Role::King), self.king(color).into());
            assert!(self.remaining_checks(color) <= 3);
        }
        assert_eq!(self.checkers, self.find_checkers());
        let attackers = self.attackers(self.king(!self.turn), pieces);
        assert!(
            attackers.is_disjoint(self.side(self.turn)),
            "the mover is left in check"
        );
    }

    /// The hash after a move, unless that promotes or changes the castling or en passant rights.
    #[inline(always)]
    pub fn approximate_key_after(&self, mv: Move, checks: bool) -> u64 {
        let us = self.turn;
        let role = self.occupant(mv.from());
        let remaining_checks = self.remaining_checks(us);
        self.key
            ^ zobrist::turn()
            ^ zobrist::piece(us, role, mv.from())
            ^ zobrist::piece(us, role, mv.to())
            ^ zobrist::occupant(!us, self.role_at(mv.to()), mv.to())
            ^ zobrist::remaining_checks(us, remaining_checks)
            ^ zobrist::remaining_checks(us, remaining_checks.wrapping_sub(checks.into()))
    }

    /// A null move is only meaningful out of check.
    #[inline(always)]
    pub fn play_null_move(&mut self) {
        debug_assert!(!self.in_check());
        self.switch_turn();
        // No repetition reaches back across a null move.
        self.halfmoves = 0;
    }

    #[inline(always)]
    fn move_pieces(&mut self, mv: Move) {
        let us = self.turn;
        let from = mv.from();
        let to = mv.to();
        let role = self.occupant(from);
        let victim = self.role_at(to);
        let path = Bitboard::from(from) ^ to;
        let capture_mask = self.side(!us) & to;
        let captured = victim.unwrap_or(Role::Pawn);
        self.roles[role_index(captured)] ^= capture_mask;
        self.colors[!us as usize] ^= capture_mask;
        self.roles[role_index(role)] ^= path;
        self.colors[us as usize] ^= path;
        self.mailbox[from as usize] = None;
        self.mailbox[to as usize] = Some(role);
        self.kings[us as usize] = select_unpredictable(role == Role::King, to, self.king(us));
        let moved_key = zobrist::piece(us, role, from) ^ zobrist::piece(us, role, to);
        let captured_key = zobrist::occupant(!us, victim, to);
        self.key ^= moved_key ^ captured_key;
        self.structure_keys ^=
            structure_part(us, role, moved_key) ^ structure_part(!us, captured, captured_key);
        self.halfmoves = select_unpredictable(
            (role == Role::Pawn) | capture_mask.any(),
            0,
            self.halfmoves.saturating_add(1),
        );
        if !mv.is_plain() {
            self.finish_special(mv);
        }

        let castling = self.castling & RIGHTS_KEPT[from as usize] & RIGHTS_KEPT[to as usize];
        self.key ^= zobrist::castling(self.castling) ^ zobrist::castling(castling);
        self.castling = castling;

        self.switch_turn();
        let beside = Bitboard(sideways(Bitboard::from(to).0)) & self.pieces(!us, Role::Pawn);
        let double_push = role == Role::Pawn && from as u8 ^ to as u8 == 16;
        if (beside.0 & u64::from(double_push).wrapping_neg()) != 0 {
            std::hint::cold_path();
            let target = Square::new((from as u32 + to as u32) / 2);
            self.set_en_passant(self.en_passant_capturers(target).any().then_some(target));
        }
    }

    /// What is left of castling, en passant or a promotion once the piece has moved.
    #[inline(always)]
    fn finish_special(&mut self, mv: Move) {
        std::hint::cold_path();
        let us = self.turn;
        if let Some(role) = mv.promotion() {
            self.remove_piece(us, Role::Pawn, mv.to());
            self.add_piece(us, role, mv.to());
        } else if mv.is_castle() {
            let (rook_from, rook_to) = mv.rook_path();
            self.remove_piece(us, Role::Rook, rook_from);
            self.add_piece(us, Role::Rook, rook_to);
        } else {
            self.remove_piece(!us, Role::Pawn, mv.en_passant_victim());
        }
    }

    #[inline(always)]
    fn find_checkers(&self) -> Bitboard {
        self.attackers(self.king(self.turn), self.occupied()) & self.side(!self.turn)
    }

    #[inline(always)]
    fn count_check(&mut self, checkers: Bitboard) {
        let us = !self.turn;
        let remaining_checks = self.remaining_checks(us);
        self.checkers = checkers;
        self.remaining_checks[us as usize] = remaining_checks.saturating_sub(checkers.any().into());
        self.key ^= zobrist::remaining_checks(us, remaining_checks)
            ^ zobrist::remaining_checks(us, self.remaining_checks(us));
    }

    #[inline]
    fn switch_turn(&mut self) {
        if self.en_passant.is_some() {
            self.set_en_passant(None);
        }
        self.turn = !self.turn;
        self.key ^= zobrist::turn();
    }

    #[inline]
    fn set_en_passant(&mut self, target: Option<Square>) {
        self.key ^= zobrist::en_passant(self.en_passant) ^ zobrist::en_passant(target);
        self.en_passant = target;
    }

    #[inline]
    fn add_piece(&mut self, color: Color, role: Role, square: Square) {
        self.toggle(color, role, square);
        self.mailbox[square as usize] = Some(role);
        if role == Role::King {
            self.kings[color as usize] = square;
        }
    }

    #[inline]
    fn remove_piece(&mut self, color: Color, role: Role, square: Square) {
        debug_assert!(self.pieces(color, role).contains(square));
        self.toggle(color, role, square);
        self.mailbox[square as usize] = None;
    }

    #[inline]
    fn toggle(&mut self, color: Color, role: Role, square: Square) {
        self.roles[role_index(role)] ^= square;
        self.colors[color as usize] ^= square;
        let key = zobrist::piece(color, role, square);
        self.key ^= key;
        self.structure_keys ^= structure_part(color, role, key);
    }
}

/// What the `key` of a piece adds to [`Board::structure_keys`].
#[inline(always)]
fn structure_part(color: Color, role: Role, key: u64) -> u64 {
    u64::from(key as u16) << select_unpredictable(role == Role::Pawn, 0, color.fold_wb(16, 32))
}

/// Pawn is 0 and king is 5.
#[inline]
pub const fn role_index(role: Role) -> usize {
    role as usize - 1
}
