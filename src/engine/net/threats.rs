//! The threat inputs: what each side is doing to the other's king and pieces. They are
//! read off the attack map at every evaluation.

use shakmaty::attacks::king_attacks;
use shakmaty::{Bitboard, Color, Role};

use super::inputs::View;
use crate::engine::attacks::{AttackMap, Attacks, CHECKERS};
use crate::engine::board::{Board, role_index};

// The groups of one side's inputs. A leading 3 is the checks that the side still needs.
/// 3 × role × safe checks (0-2) × unsafe checks (0-2) × whether one captures.
pub const CHECKS: usize = 0;
/// An attacked square beside the king: direction × attacked twice × defended × occupant.
pub const RING: usize = CHECKS + 3 * 5 * 18;
/// 3 × the roles that attack squares beside the king.
pub const RING_ROLES: usize = RING + 9 * 16;
/// 3 × which of the squares around the king its own pieces or the edge close.
const SHELTER: usize = RING_ROLES + 3 * 32;
/// An attacked piece: role × cheapest attacker × defended.
const VICTIMS: usize = SHELTER + 3 * 512;
/// 3 × pinned or ready to discover a check × role.
const BLOCKERS: usize = VICTIMS + 5 * 6 * 2;
/// 3 × has a queen × open diagonal squares to the king (0-5) × open straight ones (0-5).
const LINES: usize = BLOCKERS + 3 * 2 * 6;
/// Role × safe squares (0-19).
const MOBILITY: usize = LINES + 3 * 2 * 36;
/// A piece within three squares of the king: role × offset.
const NEAR: usize = MOBILITY + 4 * 20;
/// 3 × the king's flight squares (0-3) × its castling rights.
const FLIGHT: usize = NEAR + 6 * 49;
pub const PER_SIDE: usize = FLIGHT + 3 * 4 * 4;

/// The side to move's inputs come first.
pub const COUNT: usize = 2 * PER_SIDE;

/// The active inputs of a position.
pub struct Active {
    /// A side has at most 5 checks, 8 ring squares, 15 victims, 8 blockers, 4 mobilities,
    /// 16 near pieces and 4 others.
    inputs: [u16; 128],
    len: usize,
}

impl Active {
    #[inline(always)]
    pub fn new(board: &Board, map: &AttackMap) -> Self {
        let mut active = Self {
            inputs: [0; 128],
            len: 0,
        };
        for (base, color) in [(0, board.turn()), (PER_SIDE, !board.turn())] {
            let needed = usize::from(board.needed(color).clamp(1, 3) - 1);
            let mut side = Side {
                board,
                map,
                color,
                needed,
                base,
                active: &mut active,
            };
            side.checks();
            side.king_ring();
            side.king_lines();
            side.victims();
            side.activity();
        }
        active
    }

    #[inline(always)]
    pub fn inputs(&self) -> &[u16] {
        &self.inputs[..self.len]
    }
}

/// Collects the inputs of one side as the attacker.
struct Side<'a> {
    board: &'a Board,
    map: &'a AttackMap,
    color: Color,
    needed: usize,
    base: usize,
    active: &'a mut Active,
}

impl<'a> Side<'a> {
    /// Writes regardless and then counts or not, which spares a hard-to-predict branch.
    #[inline(always)]
    fn push_if(&mut self, wanted: bool, input: usize) {
        self.active.inputs[self.active.len & 127] = (self.base + input) as u16;
        self.active.len += usize::from(wanted);
    }

    #[inline(always)]
    fn push(&mut self, input: usize) {
        self.push_if(true, input);
    }

    #[inline(always)]
    fn attacks(&self) -> (&'a Attacks, &'a Attacks) {
        (self.map.of(self.color), self.map.of(!self.color))
    }

    /// Squares that the defender covers with something other than the king.
    #[inline(always)]
    fn defended(&self) -> Bitboard {
        let theirs = self.attacks().1;
        theirs.twice | theirs.all & !theirs.by(Role::King)
    }

    #[inline(always)]
    fn checks(&mut self) {
        let (ours, theirs) = self.attacks();
        let safe = !theirs.all | !self.defended() & ours.twice;
        for role in CHECKERS {
            let checks = self.map.direct_checks(self.board, self.color, role);
            let state = (checks & safe).count().min(2) * 6
                + (checks & !safe).count().min(2) * 2
                + usize::from(checks.intersects(self.board.occupied()));
            self.push_if(
                checks.any(),
                CHECKS + (self.needed * 5 + role_index(role)) * 18 + state,
            );
        }
    }

    #[inline(always)]
    fn king_ring(&mut self) {
        let (board, them, ours) = (self.board, !self.color, self.attacks().0);
        let (king, view) = (board.king(them), View::new(board, them));
        let (ring, centre, defended) = (king_attacks(king), view.square(king), self.defended());

        for square in ring & ours.all {
            let occupant = usize::from(board.side(them).contains(square))
                * (1 + usize::from(!board.role(Role::Pawn).contains(square)))
                + 3 * usize::from(board.side(self.color).contains(square));
            let state = usize::from(ours.twice.contains(square)) * 8
                + usize::from(defended.contains(square)) * 4
                + occupant;
            self.push(RING + offset(view.square(square), centre, 1) * 16 + state);
        }

        let mut roles = 0;
        for role in CHECKERS {
            roles |= usize::from(ours.by(role).intersects(ring)) << role_index(role);
        }
        self.push_if(roles != 0, RING_ROLES + self.needed * 32 + roles);

        // The view keeps the king off the a-file, so the three rows never wrap into one another.
        let open = ring & !board.side(them);
        let rows = view
            .squares(open)
            .rotate_right((centre as u32 + 64 - 9) % 64);
        let shelter = (rows & 7 | rows >> 5 & 0o70 | rows >> 10 & 0o700) as usize;
        // The middle bit is the king's own square, so it is free to say "on the back rank".
        self.push(SHELTER + self.needed * 512 + (shelter | usize::from(centre < 8) << 4));

        let rights = usize::from(board.castling() >> (them as u8 * 2) & 3);
        self.push(FLIGHT + (self.needed * 4 + (open & !ours.all).count().min(3)) * 4 + rights);

        for square in NEIGHBOURHOOD[king as usize] & board.side(self.color) {
            self.push(
                NEAR + role_index(board.occupant(square)) * 49
                    + offset(view.square(square), centre, 3),
            );
        }
    }

    #[inline(always)]
    fn king_lines(&mut self) {
        let (board, ours) = (self.board, self.attacks().0);
        for square in ours.blockers {
            let discovers = usize::from(board.side(self.color).contains(square));
            self.push(
                BLOCKERS + (self.needed * 2 + discovers) * 6 + role_index(board.occupant(square)),
            );
        }
        let open = |role: Role| {
            let squares = (ours.checks_from(role) & !board.side(!self.color)).count();
            if squares < 3 {
                squares
            } else {
                (squares / 2 + 2).min(5)
            }
        };
        let has_queen = usize::from(board.pieces(self.color, Role::Queen).any());
        self.push(
            LINES + (self.needed * 2 + has_queen) * 36 + open(Role::Bishop) * 6 + open(Role::Rook),
        );
    }

    #[inline(always)]
    fn victims(&mut self) {
        let (board, (ours, theirs)) = (self.board, self.attacks());
        for square in ours.all & board.side(!self.color) & !board.role(Role::King) {
            let mut attackers = 1_u32 << role_index(Role::King);
            for role in CHECKERS {
                attackers |= u32::from(ours.by(role).contains(square)) << role_index(role);
            }
            let pair = role_index(board.occupant(square)) * 6 + attackers.trailing_zeros() as usize;
            self.push(VICTIMS + pair * 2 + usize::from(theirs.all.contains(square)));
        }
    }

    #[inline(always)]
    fn activity(&mut self) {
        let (board, (ours, theirs)) = (self.board, self.attacks());
        let free = !board.side(self.color) & (!theirs.all | ours.twice);
        for role in [Role::Knight, Role::Bishop, Role::Rook, Role::Queen] {
            let squares = (ours.by(role) & free & !theirs.by_less_than(role))
                .count()
                .min(19);
            self.push_if(
                board.pieces(self.color, role).any(),
                MOBILITY + (role_index(role) - 1) * 20 + squares,
            );
        }
    }
}

/// Numbers the squares within `radius` of `centre`, row by row.
#[inline(always)]
fn offset(square: usize, centre: usize, radius: usize) -> usize {
    (square / 8 + radius - centre / 8) * (2 * radius + 1) + square % 8 + radius - centre % 8
}

/// The squares within three king steps of each square.
static NEIGHBOURHOOD: [Bitboard; 64] = {
    let mut near = [Bitboard::EMPTY; 64];
    let mut pair = 0_usize;
    while pair < 64 * 64 {
        let (a, b) = (pair / 64, pair % 64);
        if (a / 8).abs_diff(b / 8) <= 3 && (a % 8).abs_diff(b % 8) <= 3 {
            near[a].0 |= 1 << b;
        }
        pair += 1;
    }
    near
};
