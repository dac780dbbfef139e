//! A game's moves and how it stands.

use shakmaty::uci::UciMove;
use shakmaty::variant::ThreeCheck;
use shakmaty::zobrist::Zobrist64;
use shakmaty::{ByColor, CastlingMode, Color, EnPassantMode, Move, Position};

#[derive(Debug, thiserror::Error)]
#[error("{text:?} is not a legal move in {fen}")]
pub struct MoveError {
    text: String,
    fen: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    Mate,
    ThirdCheck,
    Stalemate,
    BareKings,
    FiftyMoves,
    Repetition,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outcome {
    pub winner: Option<Color>,
    pub ending: Ending,
}

/// A start position and the legal moves played from it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Game {
    start: ThreeCheck,
    position: ThreeCheck,
    moves: Vec<Move>,
    /// One hash for each position so far, the current one included.
    hashes: Vec<Zobrist64>,
}

impl Default for Game {
    fn default() -> Self {
        Self::new(ThreeCheck::default())
    }
}

impl Game {
    pub fn new(start: ThreeCheck) -> Self {
        Self {
            hashes: vec![start.zobrist_hash(EnPassantMode::Legal)],
            position: start.clone(),
            moves: Vec::new(),
            start,
        }
    }

    /// Replays a space-separated move list from `start`.
    pub fn replay(start: ThreeCheck, moves: &str) -> Result<Self, MoveError> {
        Self::new(start).continued(moves)
    }

    /// Plays on through a space-separated move list.
    pub fn continued(mut self, moves: &str) -> Result<Self, MoveError> {
        for text in moves.split_whitespace() {
            self.play(parse_move(&self.position, text)?);
        }
        Ok(self)
    }

    /// Plays a move that is legal in the current position.
    pub fn play(&mut self, mv: Move) {
        debug_assert!(self.position.is_legal(mv));
        self.position.play_unchecked(mv);
        self.moves.push(mv);
        self.hashes
            .push(self.position.zobrist_hash(EnPassantMode::Legal));
    }

    /// The game after a move that is legal in the current position.
    pub fn after(&self, mv: Move) -> Self {
        let mut next = self.clone();
        next.play(mv);
        next
    }

    /// The game as it stood after `ply` moves.
    pub fn up_to(&self, ply: usize) -> Self {
        let mut game = Self::new(self.start.clone());
        for &mv in self.moves.iter().take(ply) {
            game.play(mv);
        }
        game
    }

    pub fn start(&self) -> &ThreeCheck {
        &self.start
    }

    pub fn position(&self) -> &ThreeCheck {
        &self.position
    }

    pub fn moves(&self) -> &[Move] {
        &self.moves
    }

    pub fn ply(&self) -> usize {
        self.moves.len()
    }

    pub fn turn(&self) -> Color {
        self.position.turn()
    }

    pub fn checks_given(&self) -> ByColor<u32> {
        checks_given(&self.position)
    }

    /// The moves as a space-separated list, with castling spelled as `mode` asks.
    pub fn move_list(&self, mode: CastlingMode) -> String {
        let moves = self.moves.iter().map(|mv| mv.to_uci(mode).to_string());
        Vec::from_iter(moves).join(" ")
    }

    /// A move that wins on the spot, by mate or by the third check.
    pub fn winning_move(&self) -> Option<Move> {
        let winner = |mv| position_after(&self.position, mv).outcome().winner();
        let mut moves = self.position.legal_moves().into_iter();
        moves.find(|&mv| winner(mv) == Some(self.turn()))
    }

    /// The result, in Lichess's order of precedence. Threefold repetition counts,
    /// because Lichess claims it at once in any game with a bot.
    pub fn outcome(&self) -> Option<Outcome> {
        let position = &self.position;
        let winner = position.outcome().winner();
        let is_current = |hash: &&Zobrist64| Some(*hash) == self.hashes.last();
        let ending = if winner.is_some() && is_mate(position) {
            Ending::Mate
        } else if winner.is_some() {
            Ending::ThirdCheck
        } else if position.legal_moves().is_empty() {
            Ending::Stalemate
        } else if position.board().occupied() == position.board().kings() {
            Ending::BareKings
        } else if position.halfmoves() >= 100 {
            Ending::FiftyMoves
        } else if self.hashes.iter().filter(is_current).count() >= 3 {
            Ending::Repetition
        } else {
            return None;
        };
        Some(Outcome { winner, ending })
    }
}

/// Mate by the rules of plain chess, which shakmaty hides once the third check is in.
fn is_mate(position: &ThreeCheck) -> bool {
    let mut setup = position.to_setup(EnPassantMode::Legal);
    setup.remaining_checks = None;
    setup
        .position::<shakmaty::Chess>(CastlingMode::Standard)
        .is_ok_and(|chess| chess.is_checkmate())
}

pub fn side_name(color: Color) -> &'static str {
    color.fold_wb("White", "Black")
}

/// The move must be legal.
pub fn position_after(position: &ThreeCheck, mv: Move) -> ThreeCheck {
    let mut next = position.clone();
    next.play_unchecked(mv);
    next
}

pub fn checks_given(position: &ThreeCheck) -> ByColor<u32> {
    let needed = position.remaining_checks().copied().unwrap_or_default();
    needed.map(|needed| 3 - u32::from(needed))
}

/// Reads a move in UCI notation. Castling may be `e1g1` or `e1h1`.
pub fn parse_move(position: &ThreeCheck, text: &str) -> Result<Move, MoveError> {
    let parsed = text
        .parse::<UciMove>()
        .ok()
        .and_then(|mv| mv.to_move(position).ok());
    parsed.ok_or_else(|| MoveError {
        text: text.chars().take(20).collect(),
        fen: super::write_fen(position),
    })
}

/// Writes a move in UCI notation, with castling as `e1g1`.
pub fn uci(mv: Move) -> String {
    mv.to_uci(CastlingMode::Standard).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rules::testing::{game_at, random_game};
    use proptest::prelude::*;

    fn after(fen: &str, moves: &str) -> Game {
        Game::replay(game_at(fen).start, moves).unwrap()
    }

    fn ending(fen: &str, moves: &str) -> Option<Ending> {
        after(fen, moves).outcome().map(|outcome| outcome.ending)
    }

    #[test]
    fn castling_has_two_spellings() {
        let replay = |last| {
            Game::replay(
                ThreeCheck::default(),
                &format!("e2e4 e7e6 g1f3 g8f6 f1e2 f8e7 {last}"),
            )
            .unwrap()
        };
        let game = replay("e1h1 e8h8");
        assert_eq!(game, replay("e1g1 e8g8"));
        assert!(game.moves()[6].is_castle() && game.moves()[7].is_castle());
    }

    #[test]
    fn a_first_check_is_no_win() {
        let fen = "r1bqkb1r/ppp1pppp/2n2n2/3p4/Q7/2P2N2/PP1PPPPP/RNB1KB1R w KQkq - 3 4";
        assert_eq!(game_at(fen).winning_move(), None);
        assert_eq!(ending(fen, "a4c6"), None);
        assert_eq!(
            after(fen, "a4c6").checks_given(),
            ByColor { white: 1, black: 0 }
        );
    }

    #[test]
    fn a_double_check_counts_once() {
        let game = after("4k3/8/8/8/4N3/8/8/K3R3 w - - 3+3 0 1", "e4f6");
        assert_eq!(game.checks_given().white, 1);
    }

    #[test]
    fn endings_follow_lichess() {
        assert_eq!(ending("4k3/8/8/8/8/8/8/4KN2 w - - 3+3 0 1", ""), None);
        assert_eq!(
            ending("4k3/8/8/8/8/8/4n3/4K3 w - - 3+3 0 1", "e1e2"),
            Some(Ending::BareKings)
        );
        assert_eq!(
            ending("4k3/8/8/8/8/8/8/R3K3 w - - 1+3 99 80", "a1a8"),
            Some(Ending::ThirdCheck)
        );
        assert_eq!(
            ending("4k3/8/8/8/8/8/8/R3K3 w - - 2+3 99 80", "a1a8"),
            Some(Ending::FiftyMoves)
        );
        assert_eq!(
            ending("4k3/8/4K3/8/8/8/8/R7 w - - 1+3 0 1", "a1a8"),
            Some(Ending::Mate)
        );
        assert_eq!(
            ending("k7/8/8/1Q6/8/8/8/K7 w - - 3+3 0 1", "b5b6"),
            Some(Ending::Stalemate)
        );
        let shuffle = "a1a2 e8e7 a2a1 e7e8 ".repeat(2);
        assert_eq!(
            ending("4k3/8/8/8/8/8/8/R3K3 w - - 3+3 0 1", &shuffle),
            Some(Ending::Repetition)
        );
    }

    #[test]
    fn check_counts_tell_repeated_boards_apart() {
        let shuffle = "a1a8 e8e7 a8a1 e7e8 ".repeat(2);
        assert_eq!(ending("4k3/8/8/8/8/8/8/R3K3 w - - 3+3 0 1", &shuffle), None);
    }

    #[test]
    fn a_check_must_be_answered_even_with_a_win_in_hand() {
        assert_eq!(
            game_at("4k3/8/8/8/8/8/R7/4K2r w - - 1+2 0 1").winning_move(),
            None
        );
    }

    proptest! {
        #[test]
        fn move_lists_round_trip(seed: u64) {
            let game = random_game(seed, 120);
            for mode in [CastlingMode::Standard, CastlingMode::Chess960] {
                let replayed = Game::default().continued(&game.move_list(mode)).unwrap();
                prop_assert_eq!(&replayed, &game);
            }
        }

        #[test]
        fn any_text_is_a_legal_move_or_an_error(
            seed: u64,
            text in "[a-h][1-8][a-h][1-8][qrbnkp]?|\\PC{0,6}",
        ) {
            let game = random_game(seed, 60);
            if let Ok(mv) = parse_move(game.position(), &text) {
                prop_assert!(game.position().is_legal(mv));
            }
        }
    }
}
