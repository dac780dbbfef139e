//! The threat inputs: what each side is doing to the other's king and pieces. They are
//! read off the attack map at every evaluation.

use shakmaty::attacks::king_attacks;
use shakmaty::{Bitboard, Color, Role};

use super::inputs::View;
use super::reach::NextMoveAttacks;
use crate::engine::attacks::{AttackMap, Attacks, forward};
use crate::engine::board::{Board, role_index};
use crate::engine::lanes::{Lanes, Simd};

// The groups of one side's inputs. A leading 3 is the checks that the side still needs.
/// 3 × role × safe checks (0-2) × unsafe checks (0-2) × whether one captures.
pub const CHECKS: usize = 0;
/// Checks two moves away: 3 × role × safe ones (0-3) × all of them (0-3) × whether one captures.
pub const LATER_CHECKS: usize = CHECKS + 3 * 5 * 18;
/// 3 × the roles with a check × whether one is safe × roles with a check two moves away (0-3).
pub const ALL_CHECKS: usize = LATER_CHECKS + 3 * 5 * 32;
/// 3 × which squares around the king are attacked.
const RING_ATTACKED: usize = ALL_CHECKS + 3 * 32 * 8;
/// 3 × which of them are attacked more often than they are defended.
const RING_WEAK: usize = RING_ATTACKED + 3 * 512;
/// The roles of the pieces that defend the attacked ones × 3 × the roles that attack them.
const RING_ROLES: usize = RING_WEAK + 3 * 512;
/// 3 × which of them the king's own pieces or the edge close.
const SHELTER: usize = RING_ROLES + 16 * 3 * 32;
/// The king's square on its half of the board × 3 × its flight squares (0-3) × its castling rights.
const FLIGHT: usize = SHELTER + 3 * 512;
/// 3 × has a queen × open diagonal squares to the king (0-5) × open straight ones (0-5).
const LINES: usize = FLIGHT + 32 * 3 * 4 * 4;
/// 3 × pinned or ready to discover a check × role.
const BLOCKERS: usize = LINES + 3 * 2 * 36;
/// An attacked piece: whether it stands away from the king, on a square to check from, or beside
/// the king × role × cheapest attacker × its defence (0-3) × attacked twice.
const VICTIMS: usize = BLOCKERS + 3 * 2 * 6;
/// 3 × role × safe moves (0-11) × squares by the king (0-3) and pieces (0-2) that one could attack.
const ACTIVITY: usize = VICTIMS + 3 * 5 * 6 * 8;
/// The best passed pawn's rank × blocked × whether a pawn could attack a piece, or beside the king.
const PAWNS: usize = ACTIVITY + 3 * 4 * 12 * 12;
/// 3 × queens (0-1) × rooks, bishops and knights (0-2 each).
const MATERIAL: usize = PAWNS + 8 * 8;
/// An attacked piece again: role × its square in its own side's view × whether it is defended.
const VICTIM_SQUARES: usize = MATERIAL + 3 * 54;
pub const PER_SIDE: usize = VICTIM_SQUARES + 5 * 64 * 2;

/// The side to move's inputs come first.
pub const COUNT: usize = 2 * PER_SIDE;

/// A side has at most 30 inputs for victims, 8 for blockers and 23 others. The last four places
/// only take what is written and then not counted.
type Inputs = [u16; 128 + 4];

/// The active inputs of a position.
pub struct Active {
    inputs: Inputs,
    len: usize,
}

impl Active {
    #[inline(always)]
    pub fn new(simd: impl Simd, board: &Board, map: &AttackMap) -> Self {
        let mut this = Self {
            inputs: [0; _],
            len: 0,
        };
        let [black, white] = &NextMoveAttacks::both(simd, board, map);
        // Not a loop, so that each side is compiled knowing its colour.
        this.add(simd, board, map, black, Color::Black);
        this.add(simd, board, map, white, Color::White);
        this
    }

    #[inline(always)]
    fn add<S: Simd>(
        &mut self,
        simd: S,
        board: &Board,
        map: &AttackMap,
        reach: &NextMoveAttacks<S::Lanes>,
        color: Color,
    ) {
        let mut side = Side {
            board,
            map,
            reach,
            color,
            view: View::new(board, !color),
            remaining_checks: board.check_count_index(color),
            base: usize::from(board.turn() != color) * PER_SIDE,
            inputs: &mut self.inputs,
            len: self.len,
            simd,
        };
        side.checks();
        side.king_ring();
        side.activity();
        side.pawns();
        side.material();
        side.king_lines();
        side.victims();
        self.len = side.len;
    }

    #[inline(always)]
    pub fn inputs(&self) -> &[u16] {
        &self.inputs[..self.len]
    }
}

/// Collects the inputs of one side as the attacker.
struct Side<'a, S: Simd> {
    board: &'a Board,
    map: &'a AttackMap,
    reach: &'a NextMoveAttacks<S::Lanes>,
    color: Color,
    /// The defender's.
    view: View,
    remaining_checks: usize,
    base: usize,
    inputs: &'a mut Inputs,
    len: usize,
    simd: S,
}

impl<'a, S: Simd> Side<'a, S> {
    /// Writes regardless and then counts or not, which spares a hard-to-predict branch.
    #[inline(always)]
    fn push_if(&mut self, wanted: bool, input: usize) {
        self.inputs[self.len & 127] = (self.base + input) as u16;
        self.len += usize::from(wanted);
    }

    #[inline(always)]
    fn push(&mut self, input: usize) {
        self.push_if(true, input);
    }

    /// Pushes `first` plus a lane's state for each lane in `wanted`. Each lane's states follow the
    /// last's.
    #[inline(always)]
    fn push_lanes(&mut self, wanted: usize, first: usize, stride: u64, states: S::Lanes) {
        let starts = self
            .simd
            .splat((self.base + first) as u64)
            .plus(self.simd.load([0, stride, 2 * stride, 3 * stride]));
        // The mask spares a bounds check.
        self.inputs[self.len & 127..][..4].copy_from_slice(&starts.plus(states).compact(wanted));
        self.len += wanted.count_ones() as usize;
    }

    #[inline(always)]
    fn attacks(&self) -> (&'a Attacks, &'a Attacks) {
        (self.map.of(self.color), self.map.of(!self.color))
    }

    #[inline(always)]
    fn ring(&self) -> Bitboard {
        king_attacks(self.board.king(!self.color))
    }

    #[inline(always)]
    fn checks(&mut self) {
        let simd = self.simd;
        let board = self.board;
        let color = self.color;
        let (ours, theirs) = self.attacks();
        let enemies = board.side(!color);
        let safe = !theirs.all | !theirs.defended() & ours.twice;
        let safe_later = !theirs.defended() & (!self.ring() | ours.all);
        let first = CHECKS + self.remaining_checks * 5 * 18;
        let first_later = LATER_CHECKS + self.remaining_checks * 5 * 32;

        let by_pawn = self.map.direct_checks(board, color, Role::Pawn);
        let ends = self.reach.pawn_beyond & enemies
            | forward(color, self.reach.pawn_steps) & !board.occupied();
        let later_by_pawn = ends & ours.checks_from(Role::Pawn) & !by_pawn;
        // Rare, so a branch costs less than the sums.
        if (by_pawn | later_by_pawn).any() {
            let state = count(by_pawn & safe, 2) * 6
                + count(by_pawn & !safe, 2) * 2
                + count(by_pawn & enemies, 1);
            self.push_if(by_pawn.any(), first + state);
            let state = count(later_by_pawn & safe_later, 3) * 8
                + count(later_by_pawn, 3) * 2
                + count(later_by_pawn & enemies, 1);
            self.push_if(later_by_pawn.any(), first_later + state);
        }

        let targets = simd
            .load(ours.piece_checks_from())
            .without(simd.splat(board.side(color)));
        let checks = targets.and(simd.load(ours.by_pieces()));
        let safe_checks = checks.and(simd.splat(safe));
        let states = simd
            .count(safe_checks, 2)
            .times(6)
            .plus(simd.count(checks.without(safe_checks), 2).times(2))
            .plus(simd.count(checks.and(simd.splat(enemies)), 1));
        self.push_lanes(checks.nonzero_mask(), first + 18, 18, states);

        let later = targets.and(self.reach.beyond).without(checks);
        let states = simd
            .count(later.and(simd.splat(safe_later)), 3)
            .times(8)
            .plus(simd.count(later, 3).times(2))
            .plus(simd.count(later.and(simd.splat(enemies)), 1));
        self.push_lanes(later.nonzero_mask(), first_later + 32, 32, states);

        let roles = checks.nonzero_mask() << 1 | count(by_pawn, 1);
        let any_safe = usize::from(safe_checks.nonzero_mask() != 0) | count(by_pawn & safe, 1);
        let later_roles = later.nonzero_mask().count_ones() as usize + count(later_by_pawn, 1);
        self.push(
            ALL_CHECKS
                + (self.remaining_checks * 32 + roles) * 8
                + any_safe * 4
                + later_roles.min(3),
        );
    }

    #[inline(always)]
    fn king_ring(&mut self) {
        let board = self.board;
        let them = !self.color;
        let (ours, theirs) = self.attacks();
        let king = board.king(them);
        let view = self.view;
        let ring = self.ring();
        let attacked = ring & ours.all;
        let weak = attacked & (!theirs.defended() | ours.twice & !theirs.by(Role::Pawn));
        let open = ring & !board.side(them);
        let pieces = self.simd.load(ours.by_pieces()).and(self.simd.splat(ring));
        let roles = pieces.nonzero_mask() << 1 | count(ours.by(Role::Pawn) & ring, 1);
        let defenders = self
            .simd
            .load(theirs.by_pieces())
            .and(self.simd.splat(attacked))
            .nonzero_mask();
        let checks = self.remaining_checks;
        self.push_if(
            attacked.any(),
            RING_ATTACKED + checks * 512 + view.pattern(attacked, king),
        );
        self.push_if(
            weak.any(),
            RING_WEAK + checks * 512 + view.pattern(weak, king),
        );
        self.push_if(
            roles != 0,
            RING_ROLES + (defenders * 3 + checks) * 32 + roles,
        );
        self.push(SHELTER + checks * 512 + view.pattern(open, king));
        let square = view.square(king) / 8 * 4 + view.square(king) % 4;
        let rights = usize::from(board.castling() >> (them as u8 * 2) & 3);
        self.push(FLIGHT + ((square * 3 + checks) * 4 + count(open & !ours.all, 3)) * 4 + rights);
    }

    #[inline(always)]
    fn king_lines(&mut self) {
        const BANDS: [u8; 8] = [0, 1, 2, 3, 4, 4, 5, 5];
        let board = self.board;
        let ours = self.attacks().0;
        let open = |role: Role| {
            usize::from(BANDS[count(ours.checks_from(role) & !board.side(!self.color), 7)])
        };
        let queens = count(board.pieces(self.color, Role::Queen), 1);
        self.push(
            LINES
                + (self.remaining_checks * 2 + queens) * 36
                + open(Role::Bishop) * 6
                + open(Role::Rook),
        );
        for square in ours.blockers {
            let discovers = usize::from(board.side(self.color).contains(square));
            self.push(
                BLOCKERS
                    + (self.remaining_checks * 2 + discovers) * 6
                    + role_index(board.occupant(square)),
            );
        }
    }

    #[inline(always)]
    fn victims(&mut self) {
        /// By the attacking pieces' roles, then a pawn's attack, the defence and a second attack.
        const STATES: [u8; 256] = {
            let mut states = [0; 256];
            let mut bits = 0;
            while bits < 256 {
                let cheapest = (bits >> 3 | 1_usize << role_index(Role::King)).trailing_zeros();
                states[bits] = cheapest as u8 * 8 + bits as u8 % 8;
                bits += 1;
            }
            states
        };
        let simd = self.simd;
        let board = self.board;
        let (ours, theirs) = self.attacks();
        let guarded = theirs.by(Role::Pawn);
        let pieces = simd.load(ours.by_pieces());
        let others = simd.load([
            ours.twice.0,
            (theirs.all ^ theirs.twice | guarded).0,
            (theirs.twice | guarded).0,
            ours.by(Role::Pawn).0,
        ]);
        let ring = self.ring();
        let near = ours.checks_from(Role::Queen) | ours.checks_from(Role::Knight);
        for square in ours.all & board.side(!self.color) & !board.role(Role::King) {
            let to_top = simd.splat(63 - square as u64);
            let bits =
                pieces.shift_up(to_top).sign_mask() << 4 | others.shift_up(to_top).sign_mask();
            let role = role_index(board.occupant(square));
            // Every square beside the king is also one to check from.
            let place = usize::from(near.contains(square)) + usize::from(ring.contains(square));
            self.push(VICTIMS + (place * 5 + role) * 48 + usize::from(STATES[bits]));
            let defended = usize::from(theirs.all.contains(square));
            self.push(VICTIM_SQUARES + (role * 64 + self.view.square(square)) * 2 + defended);
        }
    }

    #[inline(always)]
    fn activity(&mut self) {
        const BANDS: [u8; 65] = {
            let mut bands = [11; 65];
            bands
                .split_at_mut(15)
                .0
                .copy_from_slice(&[0, 1, 2, 3, 4, 5, 6, 7, 8, 8, 9, 9, 10, 10, 10]);
            bands
        };
        let simd = self.simd;
        let board = self.board;
        let theirs = self.attacks().1;
        let beyond = self.reach.beyond;
        let pieces = board.side(!self.color) & !board.role(Role::Pawn) & !board.role(Role::King);
        let majors = board.straight_sliders().0;
        let queens = board.role(Role::Queen).0;
        let targets = simd
            .load([majors, majors, queens, 0])
            .or(simd.splat(!theirs.all))
            .and(simd.splat(pieces));
        let next_attacks = simd
            .count(beyond.and(simd.splat(self.ring())), 3)
            .times(3)
            .plus(simd.count(beyond.and(targets), 2));
        let moves = self
            .reach
            .steps
            .store()
            .map(|steps| BANDS[steps.count_ones() as usize].into());
        let present = simd
            .load(board.piece_lanes())
            .and(simd.splat(board.side(self.color)))
            .nonzero_mask();
        self.push_lanes(
            present,
            ACTIVITY + self.remaining_checks * 4 * 12 * 12,
            12 * 12,
            simd.load(moves).times(12).plus(next_attacks),
        );
    }

    #[inline(always)]
    fn pawns(&mut self) {
        let board = self.board;
        let them = !self.color;
        let theirs = self.attacks().1;
        let relative = |squares: Bitboard| self.color.fold_wb(squares.0, squares.0.swap_bytes());
        let mut stopped = relative(board.pieces(them, Role::Pawn) | theirs.by(Role::Pawn));
        for ranks in [1, 2, 4] {
            stopped |= stopped >> (8 * ranks);
        }
        let passed = relative(board.pieces(self.color, Role::Pawn)) & !stopped;
        let best = (passed | 1).ilog2();
        let blocked = usize::from((passed & relative(board.occupied()) >> 8) >> best != 0);
        let beyond = self.reach.pawn_beyond;
        let pieces = board.side(them) & !board.role(Role::Pawn) & !board.role(Role::King);
        self.push(
            PAWNS
                + best as usize / 8 * 8
                + blocked * 4
                + count(beyond & pieces, 1) * 2
                + count(beyond & self.ring(), 1),
        );
    }

    #[inline(always)]
    fn material(&mut self) {
        let has = |role: Role, most: usize| count(self.board.pieces(self.color, role), most);
        let material = has(Role::Queen, 1) * 27
            + has(Role::Rook, 2) * 9
            + has(Role::Bishop, 2) * 3
            + has(Role::Knight, 2);
        self.push(MATERIAL + self.remaining_checks * 54 + material);
    }
}

#[inline(always)]
fn count(squares: Bitboard, most: usize) -> usize {
    if most == 1 {
        usize::from(squares.any())
    } else {
        squares.count().min(most)
    }
}
