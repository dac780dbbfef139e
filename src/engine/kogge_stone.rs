//! The attacks of whole sets of pieces, with no branches. A lane holds one direction, and
//! sliders move by Kogge-Stone fills.

use shakmaty::Square;

use super::lanes::{Lanes, Sets, Simd};
use super::sliders::halves;

pub const FILE_A: u64 = 0x0101_0101_0101_0101;
pub const FILE_H: u64 = FILE_A << 7;

/// The shift of one step along each diagonal, the rank and the file.
const STEPS: Sets = [9, 7, 1, 8];
/// Where a step up the board can land, and where a step down can.
const WRAP_MASKS: [Sets; 2] = [
    [!FILE_A, !FILE_H, !FILE_A, !0],
    [!FILE_H, !FILE_A, !FILE_H, !0],
];

/// Attacks in eight directions: four towards h8, and their opposites. A square is attacked at
/// most once from each.
#[derive(Clone, Copy)]
pub struct Rays<L> {
    up: L,
    down: L,
}

impl<L: Lanes> Rays<L> {
    /// The attacks of knights, which must be the same in every lane.
    #[inline(always)]
    fn of_knights<S: Simd<Lanes = L>>(simd: S, knights: L) -> Self {
        const AB: u64 = FILE_A | FILE_A << 1;
        const GH: u64 = FILE_H | FILE_H >> 1;
        let jumps = simd.load([6, 10, 15, 17]);
        Self {
            up: knights
                .shift_up(jumps)
                .and(simd.load([!GH, !AB, !FILE_H, !FILE_A])),
            down: knights
                .shift_down(jumps)
                .and(simd.load([!AB, !GH, !FILE_A, !FILE_H])),
        }
    }

    /// The attacks of one queen.
    #[inline(always)]
    pub fn from_square<S: Simd<Lanes = L>>(simd: S, from: Square, occupied: u64) -> Self {
        let [below, above] = halves(from);
        let below = simd.load(*below);
        let above = simd.load(*above);
        let occupied = simd.splat(occupied);
        // Subtracting one changes the first piece and every square before it.
        let pieces = occupied.and(above);
        let before = pieces.plus(simd.splat(u64::MAX));
        let mut blocked = occupied.and(below).shift_down(shifts(simd, 0));
        for doubling in 0..3 {
            blocked = blocked.or(blocked.shift_down(shifts(simd, doubling)));
        }
        Self {
            up: above.and(before.xor(pieces)),
            down: below.without(blocked),
        }
    }

    #[inline(always)]
    pub fn either_way(self) -> L {
        self.up.or(self.down)
    }

    #[inline(always)]
    fn both_ways(self) -> L {
        self.up.and(self.down)
    }

    /// Squares that these attacks and `other` reach from opposite sides.
    #[inline(always)]
    pub fn opposing(self, other: Self) -> L {
        self.up.and(other.down).or(self.down.and(other.up))
    }
}

/// The attacks of one side's pieces.
#[derive(Clone, Copy)]
pub struct PieceAttacks<L> {
    knights: Rays<L>,
    bishops_and_rooks: Rays<L>,
    queens: Rays<L>,
}

impl<L: Lanes> PieceAttacks<L> {
    #[inline(always)]
    pub fn sliders(self) -> Rays<L> {
        let first = self.bishops_and_rooks;
        let second = self.queens;
        Rays {
            up: first.up.or(second.up),
            down: first.down.or(second.down),
        }
    }
}

/// For each direction, the squares that end a run of 1, 2 and 4 empty ones.
pub struct Propagators<S: Simd> {
    simd: S,
    open: [Rays<S::Lanes>; 3],
}

impl<S: Simd> Propagators<S> {
    #[inline(always)]
    pub fn new(simd: S, empty: u64) -> Self {
        let mut open = [Rays {
            up: simd.splat(empty).and(simd.load(WRAP_MASKS[0])),
            down: simd.splat(empty).and(simd.load(WRAP_MASKS[1])),
        }; 3];
        for doubling in 0..2 {
            let Rays { up, down } = open[doubling];
            let by = shifts(simd, doubling);
            open[doubling + 1] = Rays {
                up: up.and(up.shift_up(by)),
                down: down.and(down.shift_down(by)),
            };
        }
        Self { simd, open }
    }

    /// The attacks from `pieces`, whose lanes hold knights, bishops, rooks and queens.
    #[inline(always)]
    pub fn attacks(&self, pieces: S::Lanes) -> PieceAttacks<S::Lanes> {
        PieceAttacks {
            knights: Rays::of_knights(self.simd, pieces.permute([0; 4])),
            bishops_and_rooks: self.slide(pieces.permute([1, 1, 2, 2])),
            queens: self.slide(pieces.permute([3; 4])),
        }
    }

    #[inline(always)]
    fn slide(&self, from: S::Lanes) -> Rays<S::Lanes> {
        let simd = self.simd;
        let mut up = from;
        let mut down = from;
        for (doubling, open) in self.open.iter().enumerate() {
            up = up.or(open.up.and(up.shift_up(shifts(simd, doubling))));
            down = down.or(open.down.and(down.shift_down(shifts(simd, doubling))));
        }
        Rays {
            up: up.shift_up(shifts(simd, 0)).and(simd.load(WRAP_MASKS[0])),
            down: down
                .shift_down(shifts(simd, 0))
                .and(simd.load(WRAP_MASKS[1])),
        }
    }
}

#[inline(always)]
fn shifts<S: Simd>(simd: S, doubling: usize) -> S::Lanes {
    simd.load(STEPS.map(|step| step << doubling))
}

/// Joins neighbouring lanes. For sliders that gives the diagonal attacks of `first` and of
/// `second`, and then their straight ones.
#[inline(always)]
pub fn paired<L: Lanes>(first: L, second: L) -> L {
    first.evens(second).or(first.odds(second))
}

/// Joins the two halves, and has the result in both.
#[inline(always)]
pub fn folded<L: Lanes>(lanes: L) -> L {
    lanes.or(lanes.swapped())
}

/// Turns two sides' [`paired`] attacks into each side's by knights, bishops, rooks and queens.
#[inline(always)]
pub fn unpaired<L: Lanes>(knights: L, bishops_and_rooks: L, queens: L) -> [L; 2] {
    let knights_and_rooks = knights.spliced(bishops_and_rooks);
    let bishops_and_queens = bishops_and_rooks.spliced(folded(queens));
    [
        knights_and_rooks.evens(bishops_and_queens),
        knights_and_rooks.odds(bishops_and_queens),
    ]
}

/// Each side's attacks by knights, bishops, rooks and queens.
#[inline(always)]
pub fn by_role<L: Lanes>([first, second]: [PieceAttacks<L>; 2]) -> [L; 2] {
    unpaired(
        folded(paired(
            first.knights.either_way(),
            second.knights.either_way(),
        )),
        paired(
            first.bishops_and_rooks.either_way(),
            second.bishops_and_rooks.either_way(),
        ),
        paired(first.queens.either_way(), second.queens.either_way()),
    )
}

/// The squares attacked at all, and those attacked twice.
#[derive(Clone, Copy)]
pub struct AttackCounts<L> {
    pub once: L,
    pub twice: L,
}

impl<L: Lanes> AttackCounts<L> {
    #[inline(always)]
    pub fn of(attacks: PieceAttacks<L>) -> Self {
        let sliders = attacks.sliders();
        let knights = attacks.knights;
        let twice = sliders.both_ways().or(knights.both_ways());
        Self {
            once: sliders.either_way(),
            twice,
        }
        .add(knights.either_way())
    }

    #[inline(always)]
    pub fn add(self, attacks: L) -> Self {
        Self {
            once: self.once.or(attacks),
            twice: self.twice.or(self.once.and(attacks)),
        }
    }

    /// As [`paired`].
    #[inline(always)]
    pub fn paired(self, other: Self) -> Self {
        let twice = paired(self.twice, other.twice);
        Self {
            once: self.once.evens(other.once),
            twice,
        }
        .add(self.once.odds(other.once))
    }

    /// As [`folded`].
    #[inline(always)]
    pub fn folded(self) -> Self {
        Self {
            twice: folded(self.twice),
            ..self
        }
        .add(self.once.swapped())
    }
}

/// The squares one file to either side.
#[inline(always)]
pub fn sideways(squares: u64) -> u64 {
    squares << 1 & !FILE_A | squares >> 1 & !FILE_H
}
