//! Who attacks what. Computed once a node, and shared by move generation, move ordering and the
//! net.

use shakmaty::attacks::{king_attacks, knight_attacks, pawn_attacks, ray};
use shakmaty::{Bitboard, Color, Piece, Rank, Role, Square};

use super::board::{Board, role_index};
use super::kogge_stone::{
    AttackCounts, FILE_A, FILE_H, Propagators, Rays, by_role, folded, paired, unpaired,
};
use super::lanes::{Lanes, Sets, Simd};
use super::moves::Move;
use super::simd::{Kernel, compiled_for, out_of_line};

/// Every role that can give check.
pub const CHECKERS: [Role; 5] = [
    Role::Pawn,
    Role::Knight,
    Role::Bishop,
    Role::Rook,
    Role::Queen,
];

/// One side's attacks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attacks {
    by_role: [Bitboard; 6],
    pub all: Bitboard,
    pub twice: Bitboard,
    /// For each role, the squares from which it would check the enemy king.
    checks_from: [Bitboard; 6],
    /// Pieces of either colour that stand alone between one of this side's sliders and the enemy
    /// king.
    pub blockers: Bitboard,
}

impl Attacks {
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
    pub fn by_cheaper_than(&self, role: Role) -> Bitboard {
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
    pub fn new(board: &Board) -> Self {
        compiled_for!(Kernel::detect(), |simd| Self::with(simd, board))
    }

    #[inline(always)]
    pub fn with(simd: impl Simd, board: &Board) -> Self {
        out_of_line!(simd, Self::compute(simd, board))
    }

    /// Once directions are joined, Black has the even lanes and White the odd ones.
    #[inline(always)]
    fn compute(simd: impl Simd, board: &Board) -> Self {
        let occupied = board.occupied().0;
        let propagators = Propagators::new(simd, !board.occupied().0);
        let (black_king, white_king) = (board.king(Color::Black), board.king(Color::White));
        let both = |black: Bitboard, white: Bitboard| [black.0, white.0, black.0, white.0];

        let piece_lanes = simd.load(board.piece_lanes());
        let black = propagators.attacks(piece_lanes.and(simd.splat(board.side(Color::Black))));
        let white = propagators.attacks(piece_lanes.and(simd.splat(board.side(Color::White))));
        let pieces = by_role([black, white]);
        let pawns = simd
            .load(both(board.side(Color::Black), board.side(Color::White)))
            .and(simd.splat(board.role(Role::Pawn)))
            .and(simd.load([!FILE_A, !FILE_A, !FILE_H, !FILE_H]))
            .shift_up(simd.load([0, 7, 0, 9]))
            .shift_down(simd.load([9, 0, 7, 0]));
        let kings = both(king_attacks(black_king), king_attacks(white_king));
        let counts = AttackCounts::of(black)
            .paired(AttackCounts::of(white))
            .add(pawns)
            .folded()
            .add(simd.load(kings));

        let to_white = Rays::from_square(simd, white_king, occupied);
        let to_black = Rays::from_square(simd, black_king, occupied);
        let lines = paired(to_white.either_way(), to_black.either_way());
        let jumps = both(knight_attacks(white_king), knight_attacks(black_king));
        let checks = unpaired(simd.load(jumps), lines, lines);
        let between = paired(
            black.sliders().opposing(to_white),
            white.sliders().opposing(to_black),
        );
        let blockers = folded(between).and(simd.splat(occupied)).store();

        let pawns = folded(pawns).store();
        let all = counts.once.store();
        let twice = counts.twice.store();
        let side = |color: Color| {
            let lane = color as usize;
            let roles = |pawn: u64, [knight, bishop, rook, queen]: Sets, king: u64| {
                [pawn, knight, bishop, rook, queen, king].map(Bitboard)
            };
            Attacks {
                by_role: roles(pawns[lane], pieces[lane].store(), kings[lane]),
                all: Bitboard(all[lane]),
                twice: Bitboard(twice[lane]),
                checks_from: roles(
                    pawn_attacks(!color, board.king(!color)).0,
                    checks[lane].store(),
                    0,
                ),
                blockers: Bitboard(blockers[lane]),
            }
        };
        Self([side(Color::Black), side(Color::White)])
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
    pub fn faces_last_check(&self, board: &Board) -> bool {
        let them = !board.turn();
        board.remaining_checks(them) == 1
            && !board.in_check()
            && self.all_direct_checks(board, them).any()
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

    /// The pieces that give check after a legal move, unless it is special or may discover one.
    #[inline(always)]
    pub fn checkers_after(&self, board: &Board, mv: Move) -> Option<Bitboard> {
        let ours = self.of(board.turn());
        (mv.is_plain() & !ours.blockers.contains(mv.from()))
            .then(|| ours.checks_from(board.occupant(mv.from())) & mv.to())
    }

    #[inline(never)]
    fn special_gives_check(&self, board: &Board, mv: Move) -> bool {
        let us = board.turn();
        let from = mv.from();
        let to = mv.to();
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::random_game;
    use shakmaty::attacks::{attacks, between};

    #[test]
    fn every_kernel_agrees_with_attacks_piece_by_piece() {
        for (kernel, seed) in
            Kernel::available().flat_map(|kernel| (0..600).map(move |seed| (kernel, seed)))
        {
            let board = Board::from(random_game(seed, 120).position());
            let map = compiled_for!(kernel, |simd| AttackMap::with(simd, &board));
            let occupied = board.occupied();
            for color in Color::ALL {
                let mut expected = Attacks::default();
                let king = board.king(!color);
                for from in board.side(color) {
                    let piece = board.occupant(from).of(color);
                    let reach = attacks(from, piece, occupied);
                    expected.by_role[role_index(piece.role)] |= reach;
                    expected.twice |= expected.all & reach;
                    expected.all |= reach;
                    let screens = between(from, king) & occupied;
                    if attacks(from, piece, Bitboard::EMPTY).contains(king) && screens.count() == 1
                    {
                        expected.blockers |= screens;
                    }
                }
                for role in CHECKERS {
                    expected.checks_from[role_index(role)] =
                        attacks(king, role.of(!color), occupied);
                }
                assert_eq!(*map.of(color), expected, "{kernel:?} {seed}");
            }
        }
    }
}
