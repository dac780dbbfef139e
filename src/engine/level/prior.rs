//! The move prior: how much a move appeals to a person at first sight, as a sum of the weights of
//! its features. The chance that a person plays it is proportional to `exp` of that sum.

use shakmaty::attacks::attacks;
use shakmaty::{Bitboard, File, Rank, Role, Square};

use crate::engine::attacks::{AttackMap, CHECKERS};
use crate::engine::board::Board;
use crate::engine::moves::Move;
use crate::engine::see;
use crate::engine::simd::Scalar;
use crate::rules::Game;

/// Losing this much in an exchange is losing a piece: a knight for a pawn is, and a rook for a
/// knight is not.
const PIECE_LOSS: i32 = 250;

macro_rules! features {
    ($($(#[$doc:meta])* $name:ident = $weight:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Feature {
            $($(#[$doc])* $name,)*
        }

        impl Feature {
            #[cfg(feature = "lab")]
            pub const ALL: &[Self] = &[$(Self::$name,)*];

            fn weight(self) -> f32 {
                match self {
                    $(Self::$name => $weight,)*
                }
            }
        }
    };
}

// The weights are what `thrice lab prior` prints. `docs/internals/levels.md` names the games.
features! {
    KnightMove = -0.07,
    BishopMove = -0.63,
    RookMove = -0.72,
    QueenMove = -0.83,
    KingMove = 0.24,
    Castles = 1.14,
    GivesUpCastling = -0.99,
    PromotesToQueen = 0.00,
    Underpromotes = 0.00,

    Captures = 1.37,
    CapturesPiece = 0.05,
    CapturesQueen = -0.65,
    CapturesLastMoved = 0.94,
    CapturesBesideKing = 0.68,
    WinsMaterial = 0.97,
    WinsPiece = 1.04,
    LosesMaterial = -1.20,
    LosesPiece = -1.20,
    LosesQueen = -1.97,

    Checks = 3.89,
    ChecksSafely = -0.62,
    ChecksAgain = 0.96,
    /// The moved piece can check next move, from a square that only the king may guard.
    ThreatensSafeCheck = 1.18,
    /// The same from a guarded square.
    ThreatensGuardedCheck = 0.59,
    /// The opponent had a check, and now has fewer squares to give one from.
    StopsCheck = 1.48,
    StopsLastCheck = -0.17,
    AllowsCheck = -1.07,
    AllowsLastCheck = -2.09,

    /// The moved piece attacks one that is undefended or worth more.
    ThreatensPiece = 0.93,
    ThreatensQueen = 0.08,
    AttacksLastMoved = 0.24,
    AttacksBesideKing = 0.19,
    /// Less of the mover's material is open to capture than before.
    SavesPawn = 0.47,
    SavesPiece = 1.34,
    SavesQueen = 2.52,
    /// More of it is.
    ExposesPiece = -1.04,
    MovesAttackedPiece = 1.09,

    DevelopsKnight = 1.03,
    DevelopsBishop = 1.21,
    Retreats = -0.03,
    ReturnsToBackRank = -1.08,
    KnightToEdge = -1.15,
    NearsCentre = 0.34,
    NearsEnemyKing = 0.24,
    RookToOpenFile = 1.45,
    MovesSamePieceAgain = 0.35,
    TakesMoveBack = -0.73,

    PushesKingPawn = 0.01,
    PushesQueenPawn = 0.71,
    PushesFPawn = -0.49,
    PushesTwoSquares = -0.47,
    PushesBesideOwnKing = 0.21,
    PushesAdvancedPawn = 0.56,
    FirstMoveOfKingPawn = 2.51,
}

impl Feature {
    fn is_about_threats(self) -> bool {
        use Feature::*;
        matches!(
            self,
            StopsCheck
                | StopsLastCheck
                | AllowsCheck
                | AllowsLastCheck
                | SavesPawn
                | SavesPiece
                | SavesQueen
                | ExposesPiece
                | MovesAttackedPiece
        )
    }
}

/// What the features of all the moves in a position share.
pub struct Prior {
    board: Board,
    map: AttackMap,
    /// Where the opponent's last move ended.
    last_moved: Option<Square>,
    our_last_move: Option<Move>,
}

/// A move, and the position after it.
struct Trial {
    mv: Move,
    role: Role,
    after: Board,
    map_after: AttackMap,
}

impl Prior {
    pub fn new(game: &Game) -> Self {
        let board = Board::from(game.position());
        let mut earlier = game.moves().iter().rev().map(|&mv| mv.into());
        Self {
            board,
            map: AttackMap::new(&board),
            last_moved: earlier.next().map(Move::to),
            our_last_move: earlier.next(),
        }
    }

    /// Without `sees_threats` it ignores what the opponent could do next.
    pub fn logit(&self, mv: Move, sees_threats: bool) -> f32 {
        let features = self.features(mv).into_iter();
        let seen = features.filter(|feature| sees_threats || !feature.is_about_threats());
        seen.map(Feature::weight).sum()
    }

    /// The move puts a piece where it is simply taken, for a pawn or less.
    pub fn loses_piece(&self, mv: Move) -> bool {
        !self.wins_at_least(mv, -PIECE_LOSS)
    }

    pub fn captures_last_moved(&self, mv: Move) -> bool {
        self.last_moved == Some(mv.to())
    }

    /// The features that a legal move has.
    pub fn features(&self, mv: Move) -> Vec<Feature> {
        let after = self.board.after(mv);
        let trial = Trial {
            mv,
            role: self.board.occupant(mv.from()),
            after,
            map_after: AttackMap::new(&after),
        };
        let groups: [&[(Feature, bool)]; 6] = [
            &self.kind_features(&trial),
            &self.material_features(mv),
            &self.check_features(&trial),
            &self.threat_features(&trial),
            &self.placement_features(&trial),
            &self.pawn_features(&trial),
        ];
        let all = groups.into_iter().flatten();
        all.filter(|(_, present)| *present)
            .map(|(feature, _)| *feature)
            .collect()
    }

    fn wins_at_least(&self, mv: Move, material: i32) -> bool {
        see::at_least(Scalar, &self.board, &self.map, mv, material)
    }

    fn kind_features(&self, trial: &Trial) -> [(Feature, bool); 9] {
        use Feature::*;
        let Trial { mv, role, .. } = *trial;
        let loses_rights = trial.after.castling() != self.board.castling();
        let to_queen = mv.promotion().map(|role| role == Role::Queen);
        [
            (KnightMove, role == Role::Knight),
            (BishopMove, role == Role::Bishop),
            (RookMove, role == Role::Rook),
            (QueenMove, role == Role::Queen),
            (KingMove, role == Role::King),
            (Castles, mv.is_castle()),
            (GivesUpCastling, loses_rights && !mv.is_castle()),
            (PromotesToQueen, to_queen == Some(true)),
            (Underpromotes, to_queen == Some(false)),
        ]
    }

    fn material_features(&self, mv: Move) -> [(Feature, bool); 10] {
        use Feature::*;
        let victim = self.board.captured(mv);
        let beside_king = self.map.of(!self.board.turn()).by(Role::King);
        let takes_beside_king = victim.is_some() && beside_king.contains(mv.to());
        [
            (Captures, victim.is_some()),
            (CapturesPiece, victim.is_some_and(|role| role != Role::Pawn)),
            (CapturesQueen, victim == Some(Role::Queen)),
            (CapturesLastMoved, self.captures_last_moved(mv)),
            (CapturesBesideKing, takes_beside_king),
            (WinsMaterial, self.wins_at_least(mv, 50)),
            (WinsPiece, self.wins_at_least(mv, PIECE_LOSS)),
            (LosesMaterial, !self.wins_at_least(mv, -50)),
            (LosesPiece, self.loses_piece(mv)),
            (LosesQueen, !self.wins_at_least(mv, -600)),
        ]
    }

    fn check_features(&self, trial: &Trial) -> [(Feature, bool); 9] {
        use Feature::*;
        let us = self.board.turn();
        let Trial { mv, role, .. } = *trial;
        let checks = trial.after.in_check();
        let next_checks = trial.attacks() & trial.map_after.direct_checks(&trial.after, us, role);
        let threatens = !checks && next_checks.any();
        let safely = !next_checks.is_subset(trial.map_after.of(!us).defended());
        let theirs_before = self.map.all_direct_checks(&self.board, !us).count();
        let theirs_after = trial.map_after.all_direct_checks(&trial.after, !us).count();
        let faces_last = !checks && self.board.remaining_checks(!us) == 1;
        [
            (Checks, checks),
            (ChecksSafely, checks && self.wins_at_least(mv, -50)),
            (ChecksAgain, checks && self.board.remaining_checks(us) < 3),
            (ThreatensSafeCheck, threatens && safely),
            (ThreatensGuardedCheck, threatens && !safely),
            (StopsCheck, theirs_after < theirs_before),
            (StopsLastCheck, faces_last && theirs_after < theirs_before),
            (AllowsCheck, theirs_after > theirs_before),
            (AllowsLastCheck, faces_last && theirs_after > 0),
        ]
    }

    fn threat_features(&self, trial: &Trial) -> [(Feature, bool); 9] {
        use Feature::*;
        let us = self.board.turn();
        let Trial { mv, after, .. } = trial;
        let safe = self.wins_at_least(*mv, -50);
        let attacked = trial.attacks();
        let threatened = attacked & open_to_capture(after, &trial.map_after, !us);
        let threatens = |victims: Bitboard| safe && threatened.intersects(victims);
        let attacks_last_moved = self.last_moved.is_some_and(|to| attacked.contains(to));
        let beside_king = trial.map_after.of(!us).by(Role::King);

        let open_before = open_to_capture(&self.board, &self.map, us);
        // The exchange on the move's own square has features of its own.
        let open_after = open_to_capture(after, &trial.map_after, us).without(mv.to());
        let count = |board: &Board, open: Bitboard, roles: &[Role]| -> usize {
            let of_role = |&role: &Role| (open & board.role(role)).count();
            roles.iter().map(of_role).sum()
        };
        let saves = |roles: &[Role]| {
            safe && count(after, open_after, roles) < count(&self.board, open_before, roles)
        };
        let newly_open = open_after & !open_before & !after.role(Role::Pawn);
        [
            (ThreatensPiece, threatens(!after.role(Role::Pawn))),
            (ThreatensQueen, threatens(after.role(Role::Queen))),
            (AttacksLastMoved, attacks_last_moved),
            (AttacksBesideKing, attacked.intersects(beside_king)),
            (SavesPawn, saves(&[Role::Pawn])),
            (SavesPiece, saves(&[Role::Knight, Role::Bishop, Role::Rook])),
            (SavesQueen, saves(&[Role::Queen])),
            (ExposesPiece, newly_open.any()),
            (MovesAttackedPiece, open_before.contains(mv.from())),
        ]
    }

    fn placement_features(&self, trial: &Trial) -> [(Feature, bool); 10] {
        use Feature::*;
        let us = self.board.turn();
        let Trial { mv, role, .. } = *trial;
        let (from, to) = (mv.from(), mv.to());
        let rank = |square: Square| us.relative_rank(square.rank());
        let quiet_piece = role != Role::Pawn && role != Role::King && !self.board.is_noisy(mv);
        let develops = rank(from) == Rank::First;
        let returns = !develops && rank(to) == Rank::First;
        let on_edge = matches!(to.file(), File::A | File::H);
        let from_centre = |square: Square| {
            let centre = Bitboard::CENTER.into_iter();
            centre.map(|centre| centre.distance(square)).min()
        };
        let nears_centre = from_centre(to) < from_centre(from);
        let king = self.board.king(!us);
        let nears_king = king.distance(to) < king.distance(from);
        let our_pawns = self.board.pieces(us, Role::Pawn);
        let to_open_file = to.file() != from.file() && our_pawns.is_disjoint(to.file());
        let moved_last = self.our_last_move.is_some_and(|last| last.to() == from);
        let takes_back = self.our_last_move == Some(Move::new(to, from));
        [
            (DevelopsKnight, role == Role::Knight && develops),
            (DevelopsBishop, role == Role::Bishop && develops),
            (Retreats, quiet_piece && rank(to) < rank(from)),
            (ReturnsToBackRank, quiet_piece && returns),
            (KnightToEdge, role == Role::Knight && on_edge),
            (NearsCentre, quiet_piece && nears_centre),
            (NearsEnemyKing, quiet_piece && nears_king),
            (RookToOpenFile, role == Role::Rook && to_open_file),
            (MovesSamePieceAgain, moved_last),
            (TakesMoveBack, takes_back),
        ]
    }

    fn pawn_features(&self, trial: &Trial) -> [(Feature, bool); 7] {
        use Feature::*;
        let us = self.board.turn();
        let (from, to) = (trial.mv.from(), trial.mv.to());
        let pushes = trial.role == Role::Pawn && from.file() == to.file();
        let on_file = |file: File| pushes && from.file() == file;
        let rank = us.relative_rank(from.rank());
        let beside_king = self.board.king(us).distance(from) == 1;
        [
            (PushesKingPawn, on_file(File::E)),
            (PushesQueenPawn, on_file(File::D)),
            (PushesFPawn, on_file(File::F)),
            (PushesTwoSquares, pushes && from.distance(to) == 2),
            (PushesBesideOwnKing, pushes && beside_king),
            (PushesAdvancedPawn, pushes && rank >= Rank::Fourth),
            (
                FirstMoveOfKingPawn,
                on_file(File::E) && rank == Rank::Second,
            ),
        ]
    }
}

impl Trial {
    /// The squares that the moved piece attacks from where it lands.
    fn attacks(&self) -> Bitboard {
        let to = self.mv.to();
        let piece = self.after.occupant(to).of(!self.after.turn());
        attacks(to, piece, self.after.occupied())
    }
}

/// The pieces of `color` that are attacked and undefended, or attacked by something cheaper.
fn open_to_capture(board: &Board, map: &AttackMap, color: shakmaty::Color) -> Bitboard {
    let attackers = map.of(!color);
    let undefended = attackers.all & !map.of(color).all;
    let mut open = Bitboard::EMPTY;
    for role in CHECKERS {
        open |= board.pieces(color, role) & (undefended | attackers.by_cheaper_than(role));
    }
    open
}
