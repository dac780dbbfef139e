//! Legal move generation, in the stages that the search asks for.

use shakmaty::attacks::{between, king_attacks, knight_attacks, pawn_attacks, ray};
use shakmaty::{Bitboard, CastlingSide, Rank, Role, Square};

use super::Control;
use super::attacks::{AttackMap, forward, pawn_pushes};
use super::board::{Board, castling_bit};
use super::moves::{Move, MoveList};
use super::simd::{InstructionSet, out_of_line};
use super::sliders::{bishop_attacks, rook_attacks};

const PROMOTIONS: [Role; 4] = [Role::Queen, Role::Knight, Role::Rook, Role::Bishop];

/// Generates the legal moves of a position. The three stages together give each move once.
/// It does not know that the game is over after a third check.
#[derive(Clone, Copy)]
pub struct MoveGenerator<'a> {
    board: &'a Board,
    map: &'a AttackMap,
    /// Where a piece other than the king must land to answer a check, if there is one.
    check_mask: Bitboard,
    pinned: Bitboard,
}

impl<'a> MoveGenerator<'a> {
    #[inline(always)]
    pub fn new(board: &'a Board, map: &'a AttackMap) -> Self {
        let us = board.turn();
        let check_mask = match board.checkers().first() {
            None => Bitboard::FULL,
            Some(_) if board.checkers().more_than_one() => Bitboard::EMPTY,
            Some(checker) => between(board.king(us), checker) | checker,
        };
        Self {
            board,
            map,
            check_mask,
            pinned: map.of(!us).blockers & board.side(us),
        }
    }

    pub fn all(&self) -> MoveList {
        let mut moves = MoveList::new();
        self.noisy(|mv| moves.push(mv));
        self.quiet_checks(|mv| moves.push(mv));
        self.quiet_others(|_, mv| moves.push(mv));
        moves
    }

    /// Captures and promotions.
    #[inline(always)]
    pub fn noisy(&self, mut emit: impl FnMut(Move)) {
        let board = self.board;
        let us = self.board.turn();
        let ours = self.map.of(us);
        let enemies = board.side(!us);
        let pawns = board.pieces(us, Role::Pawn);
        let promoting = pawns & us.relative_rank(Rank::Seventh);
        for from in promoting {
            for to in self.destinations(Role::Pawn, from) {
                for role in PROMOTIONS {
                    emit(Move::promote(from, to, role));
                }
            }
        }
        // There are fewer victims than pieces to go through.
        let king = board.king(us);
        let capturers = board.side(us) ^ promoting ^ king;
        for to in ours.defended() & enemies & self.check_mask {
            for from in board.attackers(to, board.occupied()) & capturers {
                if self.pin_mask(from).contains(to) {
                    emit(Move::new(from, to));
                }
            }
        }
        for to in self.king_steps(king) & enemies {
            emit(Move::new(king, to));
        }
        if let Some(target) = board.en_passant() {
            for from in board.en_passant_capturers(target) {
                emit(Move::en_passant(from, target));
            }
        }
    }

    /// Checks that neither capture nor promote. [`AttackMap::may_check`] is a quick way to rule
    /// them out.
    #[inline(always)]
    pub fn quiet_checks(&self, mut emit: impl FnMut(Move)) {
        let board = self.board;
        let us = self.board.turn();
        let ours = self.map.of(us);
        let empty = !board.occupied();
        let may_check = |role: Role| {
            ours.blockers.intersects(board.pieces(us, role))
                || self.map.direct_checks(board, us, role).intersects(empty)
        };
        let checking =
            |role: Role, from: Square| self.map.checking_targets(board, role, from) & empty;
        if may_check(Role::Pawn) {
            self.pushes(checking, &mut emit);
        }
        self.piece_moves(may_check, checking, &mut |_, mv| emit(mv));
        self.castles(true, &mut emit);
    }

    /// Moves that neither capture, promote nor check, each with the role that makes it.
    #[inline(always)]
    pub fn quiet_others(&self, mut emit: impl FnMut(Role, Move)) {
        let empty = !self.board.occupied();
        let non_checking =
            |role: Role, from: Square| !self.map.checking_targets(self.board, role, from) & empty;
        self.pushes(
            non_checking,
            #[inline(always)]
            |mv| emit(Role::Pawn, mv),
        );
        self.piece_moves(|_| true, non_checking, &mut emit);
        self.castles(
            false,
            #[inline(always)]
            |mv| emit(Role::King, mv),
        );
    }

    /// Any legal move that gives check.
    #[inline(always)]
    pub fn any_check(&self, simd: impl InstructionSet) -> Option<Move> {
        if self.map.may_check(self.board) {
            out_of_line!(simd, self.find_check())
        } else {
            None
        }
    }

    #[inline(always)]
    fn find_check(&self) -> Option<Move> {
        let mut found = None;
        self.quiet_checks(|mv| found = Some(mv));
        if found.is_none() {
            self.noisy(|mv| {
                if self.map.gives_check(self.board, mv) {
                    found = Some(mv);
                }
            });
        }
        found
    }

    /// Whether sixteen arbitrary bits, such as a hash table may hold, are a legal move.
    #[inline]
    pub fn is_legal(&self, mv: Move) -> bool {
        let board = self.board;
        let us = self.board.turn();
        let from = mv.from();
        if !board.side(us).contains(from) {
            return false;
        }
        if !mv.is_plain() {
            let mut found = false;
            let mut compare = |legal: Move| found |= legal == mv;
            if mv.is_castle() {
                self.castles(true, &mut compare);
                self.castles(false, &mut compare);
            } else {
                self.noisy(compare);
            }
            return found;
        }
        let role = board.occupant(from);
        let must_promote = role == Role::Pawn && Bitboard::BACKRANKS.contains(mv.to());
        !must_promote && self.destinations(role, from).contains(mv.to())
    }

    /// Where the `role` on `from` may legally go, castling and en passant aside.
    #[inline(always)]
    fn destinations(&self, role: Role, from: Square) -> Bitboard {
        let board = self.board;
        let us = self.board.turn();
        let occupied = board.occupied();
        let reach = match role {
            Role::King => return self.king_steps(from),
            Role::Pawn => {
                let (single, double) = pawn_pushes(board, us, from.into());
                single | double | pawn_attacks(us, from) & board.side(!us)
            }
            Role::Knight => knight_attacks(from),
            Role::Rook => rook_attacks(from, occupied),
            Role::Bishop | Role::Queen => {
                // The map has the attacks of a lone queen or bishop on its colour, which spares a
                // large table.
                let same_color_squares =
                    Bitboard(u64::from(from.is_light()).wrapping_neg()) ^ Bitboard::DARK_SQUARES;
                let mask = if role == Role::Queen {
                    Bitboard::FULL
                } else {
                    same_color_squares
                };
                if (board.pieces(us, role) & mask).more_than_one() {
                    std::hint::cold_path();
                    let straight = if role == Role::Queen {
                        rook_attacks(from, occupied)
                    } else {
                        Bitboard::EMPTY
                    };
                    bishop_attacks(from, occupied) | straight
                } else {
                    self.map.of(us).by(role) & mask
                }
            }
        };
        reach & !board.side(us) & self.check_mask & self.pin_mask(from)
    }

    #[inline(always)]
    fn pin_mask(&self, from: Square) -> Bitboard {
        if self.pinned.contains(from) {
            ray(from, self.board.king(self.board.turn()))
        } else {
            Bitboard::FULL
        }
    }

    #[inline(always)]
    fn king_steps(&self, king: Square) -> Bitboard {
        let board = self.board;
        let us = self.board.turn();
        let mut steps = king_attacks(king) & !board.side(us) & !self.map.of(!us).all;
        // The attack map stops at the king, but a slider's line goes on behind it.
        for slider in board.checkers() & (board.diagonal_sliders() | board.straight_sliders()) {
            steps &= !ray(slider, king) | slider;
        }
        steps
    }

    #[inline(always)]
    fn piece_moves(
        &self,
        wanted: impl Fn(Role) -> bool,
        targets: impl Fn(Role, Square) -> Bitboard,
        emit: &mut impl FnMut(Role, Move),
    ) {
        // Spelled out role by role, so that each is compiled without a dispatch on the role.
        macro_rules! moves_of {
            ($($role:expr),*) => {$(
                if wanted($role) {
                    for from in self.board.pieces(self.board.turn(), $role) {
                        for to in self.destinations($role, from) & targets($role, from) {
                            emit($role, Move::new(from, to));
                        }
                    }
                }
            )*};
        }
        moves_of!(
            Role::Knight,
            Role::Bishop,
            Role::Rook,
            Role::Queen,
            Role::King
        );
    }

    /// Pawn pushes short of promotion.
    #[inline(always)]
    fn pushes(&self, targets: impl Fn(Role, Square) -> Bitboard, mut emit: impl FnMut(Move)) {
        let board = self.board;
        let us = self.board.turn();
        let (single, double) = pawn_pushes(board, us, board.pieces(us, Role::Pawn));
        let single = single & !Bitboard::BACKRANKS & self.check_mask;
        let double = double & self.check_mask;
        for (origins, ends) in [
            (forward(!us, single), single),
            (forward(!us, forward(!us, double)), double),
        ] {
            for (from, to) in origins.into_iter().zip(ends) {
                if (self.pin_mask(from) & targets(Role::Pawn, from)).contains(to) {
                    emit(Move::new(from, to));
                }
            }
        }
    }

    #[inline(always)]
    fn castles(&self, checking: bool, mut emit: impl FnMut(Move)) {
        let board = self.board;
        let us = self.board.turn();
        for side in CastlingSide::ALL {
            if board.castling() & castling_bit(us, side) == 0 {
                continue;
            }
            let king = board.king(us);
            let to = side.king_to(us);
            let mv = Move::castle(king, to);
            if between(king, mv.rook_path().0).is_disjoint(board.occupied())
                && (between(king, to) | king | to).is_disjoint(self.map.of(!us).all)
                && self.map.gives_check(board, mv) == checking
            {
                emit(mv);
            }
        }
    }
}

/// The legal moves, of which there are none after a third check.
pub fn legal_moves(board: &Board) -> MoveList {
    if board.remaining_checks(board.turn()) == 0 || board.remaining_checks(!board.turn()) == 0 {
        return MoveList::new();
    }
    MoveGenerator::new(board, &AttackMap::new(board)).all()
}

/// Counts the move sequences of `depth` plies. None if it is stopped.
pub fn perft(board: &Board, depth: u32, control: &Control) -> Option<u64> {
    match depth {
        _ if control.is_stopped() => None,
        0 => Some(1),
        1 => Some(legal_moves(board).len() as u64),
        _ => legal_moves(board)
            .into_iter()
            .map(|mv| perft(&board.after(mv), depth - 1, control))
            .sum(),
    }
}
