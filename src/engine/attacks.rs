//! Who attacks what. Computed once a node, and shared by move generation, move ordering and the net.

use shakmaty::attacks::{
    between, bishop_attacks, king_attacks, knight_attacks, pawn_attacks, ray, rook_attacks,
};
use shakmaty::{Bitboard, Color, Piece, Rank, Role, Square};

use super::board::{Board, role_index};
use super::moves::Move;

const FILE_A: u64 = 0x0101_0101_0101_0101;
const FILE_H: u64 = FILE_A << 7;

/// Every role that can give check.
pub const CHECKERS: [Role; 5] = [
    Role::Pawn,
    Role::Knight,
    Role::Bishop,
    Role::Rook,
    Role::Queen,
];

/// One side's attacks.
#[derive(Clone, Copy, Debug, Default)]
pub struct Attacks {
    by_role: [Bitboard; 6],
    pub all: Bitboard,
    pub twice: Bitboard,
    /// For each role, the squares from which it would check the enemy king.
    checks_from: [Bitboard; 6],
    /// Pieces of either colour that stand alone between one of this side's sliders and the enemy king.
    pub blockers: Bitboard,
}

impl Attacks {
    #[inline(always)]
    fn new(board: &Board, color: Color) -> Self {
        let (occupied, target) = (board.occupied(), board.king(!color));
        let pawns = board.pieces(color, Role::Pawn).0;
        let west = forward(color, Bitboard((pawns & !FILE_A) >> 1));
        let east = forward(color, Bitboard((pawns & !FILE_H) << 1));
        let (diagonal, straight) = (
            bishop_attacks(target, occupied),
            rook_attacks(target, occupied),
        );
        let mut this = Self {
            by_role: [Bitboard::EMPTY; 6],
            all: west | east,
            twice: west & east,
            checks_from: [
                pawn_attacks(!color, target),
                knight_attacks(target),
                diagonal,
                straight,
                diagonal | straight,
                Bitboard::EMPTY,
            ],
            blockers: Bitboard::EMPTY,
        };
        this.by_role[role_index(Role::Pawn)] = west | east;
        this.add(Role::King, king_attacks(board.king(color)));
        for from in board.pieces(color, Role::Knight) {
            this.add(Role::Knight, knight_attacks(from));
        }
        for from in board.pieces(color, Role::Bishop) {
            this.add(Role::Bishop, bishop_attacks(from, occupied));
        }
        for from in board.pieces(color, Role::Rook) {
            this.add(Role::Rook, rook_attacks(from, occupied));
        }
        for from in board.pieces(color, Role::Queen) {
            this.add(
                Role::Queen,
                bishop_attacks(from, occupied) | rook_attacks(from, occupied),
            );
        }
        for sniper in board.sliders_to(target, Bitboard::EMPTY) & board.side(color) {
            let screen = between(sniper, target) & occupied;
            if !screen.more_than_one() {
                this.blockers |= screen;
            }
        }
        this
    }

    #[inline(always)]
    fn add(&mut self, role: Role, attacks: Bitboard) {
        self.by_role[role_index(role)] |= attacks;
        self.twice |= self.all & attacks;
        self.all |= attacks;
    }

    #[inline]
    pub fn by(&self, role: Role) -> Bitboard {
        self.by_role[role_index(role)]
    }

    #[inline]
    pub fn checks_from(&self, role: Role) -> Bitboard {
        self.checks_from[role_index(role)]
    }

    /// Squares attacked by something worth less than `role`.
    #[inline]
    pub fn by_less_than(&self, role: Role) -> Bitboard {
        let minors = || self.by(Role::Pawn) | self.by(Role::Knight) | self.by(Role::Bishop);
        match role {
            Role::Pawn | Role::King => Bitboard::EMPTY,
            Role::Knight | Role::Bishop => self.by(Role::Pawn),
            Role::Rook => minors(),
            Role::Queen => minors() | self.by(Role::Rook),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct AttackMap([Attacks; 2]);

impl AttackMap {
    #[inline]
    pub fn new(board: &Board) -> Self {
        Self([
            Attacks::new(board, Color::Black),
            Attacks::new(board, Color::White),
        ])
    }

    #[inline]
    pub fn of(&self, color: Color) -> &Attacks {
        &self.0[color as usize]
    }

    /// Squares that a `role` of `color` can move to and check from, pins aside.
    #[inline(always)]
    pub fn direct_checks(&self, board: &Board, color: Color, role: Role) -> Bitboard {
        let attacks = self.of(color);
        let reach = if role == Role::Pawn {
            let (single, double) = pawn_pushes(board, color, board.pieces(color, Role::Pawn));
            single | double | attacks.by(role) & board.side(!color)
        } else {
            attacks.by(role) & !board.side(color)
        };
        reach & attacks.checks_from(role)
    }

    /// False only if the side to move has no check.
    #[inline(always)]
    pub fn may_check(&self, board: &Board) -> bool {
        let us = board.turn();
        let direct = CHECKERS.into_iter().fold(Bitboard::EMPTY, |all, role| {
            all | self.direct_checks(board, us, role)
        });
        let discovering = self.of(us).blockers & board.side(us);
        let promoting = board.pieces(us, Role::Pawn) & us.relative_rank(Rank::Seventh);
        // Castling checks from a square on our back rank.
        let castling = self.of(us).checks_from(Role::Rook) & us.backrank();
        (direct | discovering | promoting | castling).any() || board.en_passant().is_some()
    }

    /// The destinations on which a plain move of the `role` on `from` gives check.
    #[inline]
    pub fn checking_targets(&self, board: &Board, role: Role, from: Square) -> Bitboard {
        let ours = self.of(board.turn());
        if ours.blockers.contains(from) {
            ours.checks_from(role) | !ray(from, board.king(!board.turn()))
        } else {
            ours.checks_from(role)
        }
    }

    /// Whether a legal move gives check. Exact for every kind of move.
    #[inline(always)]
    pub fn gives_check(&self, board: &Board, mv: Move) -> bool {
        if mv.is_plain() {
            self.checking_targets(board, board.occupant(mv.from()), mv.from())
                .contains(mv.to())
        } else {
            self.special_gives_check(board, mv)
        }
    }

    #[inline(never)]
    fn special_gives_check(&self, board: &Board, mv: Move) -> bool {
        let (us, from, to) = (board.turn(), mv.from(), mv.to());
        if let Some(role) = mv.promotion() {
            let reach =
                shakmaty::attacks::attacks(to, Piece { color: us, role }, board.occupied() ^ from);
            reach.contains(board.king(!us))
                || self.checking_targets(board, Role::King, from).contains(to)
        } else {
            board.after(mv).in_check()
        }
    }
}

/// The squares one rank ahead, as `color` sees it.
#[inline(always)]
pub fn forward(color: Color, squares: Bitboard) -> Bitboard {
    Bitboard(if color.is_white() {
        squares.0 << 8
    } else {
        squares.0 >> 8
    })
}

/// Where `pawns` can go by one step, and by two.
#[inline(always)]
pub fn pawn_pushes(board: &Board, color: Color, pawns: Bitboard) -> (Bitboard, Bitboard) {
    let single = forward(color, pawns) & !board.occupied();
    let double = forward(color, single & color.relative_rank(Rank::Third)) & !board.occupied();
    (single, double)
}
