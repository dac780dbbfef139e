//! Who attacks what. Computed once a node, and shared by move generation, move ordering and the net.

use shakmaty::attacks::{king_attacks, knight_attacks, pawn_attacks, ray};
use shakmaty::{Bitboard, Color, Piece, Rank, Role, Square};

use super::board::{Board, role_index};
use super::lanes::{Lanes, Sets, Simd};
use super::moves::Move;
use super::simd::{Kernel, compiled_for};
use super::slides::{FILE_A, FILE_H, Rays};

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

/// What the sliders do. Black's bishops and rooks have the first lane, its queens the second, and White's the others.
struct Sliders {
    diagonal: Sets,
    straight: Sets,
    twice: Sets,
    diagonal_checks: Sets,
    straight_checks: Sets,
    blockers: Sets,
}

impl Sliders {
    #[inline(always)]
    fn new(simd: impl Simd, board: &Board) -> Self {
        let (black, white, empty) = (
            board.side(Color::Black).0,
            board.side(Color::White).0,
            !board.occupied().0,
        );
        let (bishops, rooks, queens) = (
            board.role(Role::Bishop).0,
            board.role(Role::Rook).0,
            board.role(Role::Queen).0,
        );
        let sides = simd.load([black, black, white, white]);
        let (diagonal, straight) = (
            simd.load([bishops, queens, bishops, queens]),
            simd.load([rooks, queens, rooks, queens]),
        );
        let attacks = Rays::new(simd, diagonal.and(sides), straight.and(sides), empty);
        let targets = simd.splat(board.role(Role::King)).without(sides);
        let checks = Rays::new(simd, targets, targets, empty);
        Self {
            diagonal: attacks.diagonal().store(),
            straight: attacks.straight().store(),
            twice: attacks.twice().store(),
            diagonal_checks: checks.diagonal().store(),
            straight_checks: checks.straight().store(),
            blockers: attacks.meeting(&checks).without(simd.splat(empty)).store(),
        }
    }
}

impl Attacks {
    #[inline(always)]
    fn new(board: &Board, color: Color, sliders: &Sliders) -> Self {
        let (target, lane) = (board.king(!color), 2 * color as usize);

        let pawns = board.pieces(color, Role::Pawn).0;
        let west = forward(color, Bitboard((pawns & !FILE_A) >> 1));
        let east = forward(color, Bitboard((pawns & !FILE_H) << 1));
        let (diagonal, straight) = (
            Bitboard(sliders.diagonal_checks[lane]),
            Bitboard(sliders.straight_checks[lane]),
        );
        let mut this = Self {
            by_role: [Bitboard::EMPTY; 6],
            all: west | east,
            twice: west & east | Bitboard(sliders.twice[lane] | sliders.twice[lane + 1]),
            checks_from: [
                pawn_attacks(!color, target),
                knight_attacks(target),
                diagonal,
                straight,
                diagonal | straight,
                Bitboard::EMPTY,
            ],
            blockers: Bitboard(sliders.blockers[lane] | sliders.blockers[lane + 1]),
        };
        this.by_role[role_index(Role::Pawn)] = west | east;
        this.add(Role::King, king_attacks(board.king(color)));
        for from in board.pieces(color, Role::Knight) {
            this.add(Role::Knight, knight_attacks(from));
        }
        this.add(Role::Bishop, Bitboard(sliders.diagonal[lane]));
        this.add(Role::Rook, Bitboard(sliders.straight[lane]));
        this.add(
            Role::Queen,
            Bitboard(sliders.diagonal[lane + 1] | sliders.straight[lane + 1]),
        );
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

    /// [`Self::by`] for knights, bishops, rooks and queens.
    #[inline(always)]
    pub fn by_pieces(&self) -> Sets {
        std::array::from_fn(|lane| self.by_role[lane + 1].0)
    }

    /// [`Self::checks_from`] for the same.
    #[inline(always)]
    pub fn piece_checks_from(&self) -> Sets {
        std::array::from_fn(|lane| self.checks_from[lane + 1].0)
    }

    #[inline(always)]
    pub fn by_sliders(&self) -> Bitboard {
        self.by(Role::Bishop) | self.by(Role::Rook) | self.by(Role::Queen)
    }

    /// Squares attacked by something other than the king.
    #[inline(always)]
    pub fn defended(&self) -> Bitboard {
        self.twice | self.all & !self.by(Role::King)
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
    #[inline(always)]
    pub fn new(board: &Board) -> Self {
        compiled_for!(Kernel::detect(), |simd| {
            let sliders = Sliders::new(simd, board);
            Self([
                Attacks::new(board, Color::Black, &sliders),
                Attacks::new(board, Color::White, &sliders),
            ])
        })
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

    /// [`Self::direct_checks`] for every role.
    #[inline(always)]
    pub fn all_direct_checks(&self, board: &Board, color: Color) -> Bitboard {
        let mut all = Bitboard::EMPTY;
        for role in CHECKERS {
            all |= self.direct_checks(board, color, role);
        }
        all
    }

    /// Whether the side to move, though not in check, faces the last one next move.
    #[inline(always)]
    pub fn must_parry(&self, board: &Board) -> bool {
        let them = !board.turn();
        board.needed(them) == 1 && !board.in_check() && self.all_direct_checks(board, them).any()
    }

    /// False only if the side to move has no check.
    #[inline(always)]
    pub fn may_check(&self, board: &Board) -> bool {
        let us = board.turn();
        let direct = self.all_direct_checks(board, us);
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
    Bitboard(squares.0 << (8 * color as u32) >> (8 * !color as u32))
}

/// Where `pawns` can go by one step, and by two.
#[inline(always)]
pub fn pawn_pushes(board: &Board, color: Color, pawns: Bitboard) -> (Bitboard, Bitboard) {
    let single = forward(color, pawns) & !board.occupied();
    let double = forward(color, single & color.relative_rank(Rank::Third)) & !board.occupied();
    (single, double)
}
