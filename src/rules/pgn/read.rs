//! Reads one game with pgn-reader, and checks its main line against the rules.

use std::ops::ControlFlow;

use pgn_reader::{Nag, Outcome, RawComment, RawTag, Reader, SanPlus, Skip, Visitor};
use shakmaty::Position;
use shakmaty::san::SanError;

use super::spelling::find_move;
use super::write::{comment_word, move_word, plies_before, result_text};
use super::{Annotation, PgnGame};
use crate::rules::fen::{FenError, ensure_three_check};
use crate::rules::{Ending, Game, parse_epd, side_name, write_fen};

const MAX_MOVES: usize = 1000;

/// A place is such as "White's move 14".
#[derive(Debug, thiserror::Error)]
pub enum PgnError {
    #[error("{0}")]
    OtherVariant(String),
    #[error(
        "it has no Variant tag, unlike a game before it, so it is taken for standard chess; if it \
         is three-check, add [Variant \"Three-check\"]"
    )]
    Untagged,
    #[error("its FEN tag {0}")]
    Fen(FenError),
    #[error("{mv} is not a legal move in {fen}")]
    Illegal { mv: String, fen: String },
    #[error("{mv} could be either of two pieces in {fen}; add the file or rank that it left")]
    Ambiguous { mv: String, fen: String },
    #[error("{0} comes after the third check, which ended the game; is it standard chess?")]
    AfterThirdCheck(String),
    #[error("cannot read {word:?} at {place}; write moves in English SAN, and text in {{braces}}")]
    Unreadable { word: String, place: String },
    #[error("the comment before {0} has no closing }}")]
    OpenComment(String),
    #[error("the variation before {0} has no closing )")]
    OpenVariation(String),
    #[error("it is over the limit for one game, which is {MAX_MOVES} moves and 1 MiB")]
    TooLarge,
}

/// One game, as a scanner has collected it. It stops at the first problem.
#[derive(Default)]
pub struct GameText {
    pub(super) tags: Vec<(String, String)>,
    /// On one line, with every move in plain SAN.
    movetext: String,
    pub(super) problem: Option<Problem>,
}

#[derive(Debug)]
pub(super) enum Problem {
    TooLarge,
    Unreadable(String),
    OpenComment,
    OpenVariation,
}

impl GameText {
    pub(super) fn push_tag(&mut self, name: &str, value: RawTag<'_>) {
        if self.problem.is_none() {
            let value = value.decode_utf8_lossy().into_owned();
            self.tags.push((name.to_owned(), value));
        }
    }

    pub(super) fn push(&mut self, movetext: &str) {
        if self.problem.is_none() {
            self.movetext.push_str(movetext);
        }
    }

    pub(super) fn cannot_read(&mut self, text: &str) {
        let quoted = text.chars().take(40).collect();
        self.problem.get_or_insert(Problem::Unreadable(quoted));
    }

    /// An empty tag, or `?`, names none.
    pub fn names_variant(&self) -> bool {
        self.tags.iter().any(|(name, value)| {
            name.eq_ignore_ascii_case("variant") && value.contains(char::is_alphanumeric)
        })
    }

    /// If a problem cut the text short, the moves that are there say where.
    pub fn read(self) -> Result<PgnGame, PgnError> {
        if let Some(Problem::TooLarge) = self.problem {
            return Err(PgnError::TooLarge);
        }
        let mut visitor = GameVisitor(game_from_tags(self.tags)?);
        // With the star there is a game even without moves, and the brace closes an open comment.
        let movetext = format!("* {} }}", self.movetext);
        let game = match Reader::new(movetext.as_bytes()).read_game(&mut visitor) {
            Ok(game) => game.transpose()?.unwrap_or_default(),
            Err(_) => return Err(PgnError::TooLarge),
        };
        let position = game.game.position();
        let side = side_name(position.turn());
        let place = format!("{side}'s move {}", position.fullmoves());
        match self.problem {
            None => Ok(game),
            Some(Problem::Unreadable(word)) => Err(PgnError::Unreadable { word, place }),
            Some(Problem::OpenComment) => Err(PgnError::OpenComment(place)),
            Some(Problem::OpenVariation) => Err(PgnError::OpenVariation(place)),
            Some(Problem::TooLarge) => Err(PgnError::TooLarge),
        }
    }
}

/// Holds the game as its tags describe it.
struct GameVisitor(PgnGame);

type Flow<T = ()> = ControlFlow<Result<PgnGame, PgnError>, T>;

#[derive(Default)]
struct Movetext {
    game: PgnGame,
    /// A long comment comes in parts.
    comment: Vec<u8>,
    /// The words so far of the variation being read, and of those within it. Variations are kept
    /// as they are written, and not checked.
    variation: Vec<String>,
    /// For each open variation, the ply of its next move.
    variation_plies: Vec<u64>,
    needs_number: bool,
}

impl Movetext {
    fn in_variation(&self) -> bool {
        !self.variation_plies.is_empty()
    }
}

impl Visitor for GameVisitor {
    type Tags = ();
    type Movetext = Movetext;
    type Output = Result<PgnGame, PgnError>;

    fn begin_tags(&mut self) -> Flow {
        Flow::Continue(())
    }

    fn begin_movetext(&mut self, (): ()) -> Flow<Movetext> {
        Flow::Continue(Movetext {
            game: std::mem::take(&mut self.0),
            ..Movetext::default()
        })
    }

    fn san(&mut self, text: &mut Movetext, san: SanPlus) -> Flow {
        if let Some(ply) = text.variation_plies.last_mut() {
            text.variation.push(move_word(*ply, san, text.needs_number));
            text.needs_number = false;
            *ply += 1;
            return Flow::Continue(());
        }
        if text.game.game.ply() >= 2 * MAX_MOVES {
            return Flow::Break(Err(PgnError::TooLarge));
        }
        match find_move(text.game.game.position(), san.san) {
            Ok(mv) => {
                text.game.game.play(mv);
                text.game.annotations.push(Annotation::default());
                Flow::Continue(())
            }
            Err(error) => Flow::Break(Err(move_error(&text.game.game, san, &error))),
        }
    }

    fn nag(&mut self, text: &mut Movetext, nag: Nag) -> Flow {
        if text.in_variation() {
            text.variation.push(nag.to_string());
        } else if let Some(annotation) = text.game.annotations.last_mut() {
            annotation.nags.push(nag.0);
        }
        Flow::Continue(())
    }

    fn partial_comment(&mut self, text: &mut Movetext, part: RawComment<'_>) -> Flow {
        text.comment.extend(part.as_bytes());
        Flow::Continue(())
    }

    fn comment(&mut self, text: &mut Movetext, last_part: RawComment<'_>) -> Flow {
        let mut bytes = std::mem::take(&mut text.comment);
        bytes.extend(last_part.as_bytes());
        let comment = String::from_utf8_lossy(&bytes).trim().to_owned();
        if comment.is_empty() {
            return Flow::Continue(());
        }
        if text.in_variation() {
            text.variation.push(comment_word(&comment));
            text.needs_number = true;
        } else if let Some(annotation) = text.game.annotations.last_mut() {
            annotation.comments.push(comment);
        } else {
            text.game.comments.push(comment);
        }
        Flow::Continue(())
    }

    fn begin_variation(&mut self, text: &mut Movetext) -> Flow<Skip> {
        let next_ply = match text.variation_plies.last() {
            Some(&ply) => {
                text.variation.push("(".to_owned());
                ply
            }
            None => plies_before(text.game.game.position()),
        };
        // A variation replaces the move before it.
        text.variation_plies.push(next_ply.saturating_sub(1));
        text.needs_number = true;
        Flow::Continue(Skip(false))
    }

    fn end_variation(&mut self, text: &mut Movetext) -> Flow {
        text.variation_plies.pop();
        text.needs_number = true;
        if text.in_variation() {
            text.variation.push(")".to_owned());
            return Flow::Continue(());
        }
        let words = std::mem::take(&mut text.variation);
        if let Some(annotation) = text.game.annotations.last_mut()
            && !words.is_empty()
        {
            annotation.variations.push(words);
        }
        Flow::Continue(())
    }

    fn outcome(&mut self, text: &mut Movetext, outcome: Outcome) -> Flow {
        if let Outcome::Known(known) = outcome {
            text.game.result = result_text(known.winner()).to_owned();
        }
        Flow::Continue(())
    }

    fn end_game(&mut self, text: Movetext) -> Self::Output {
        let mut game = text.game;
        let winner = game.game.outcome().and_then(|outcome| outcome.winner);
        if game.result == "*" && winner.is_some() {
            game.result = result_text(winner).to_owned();
        }
        Ok(game)
    }
}

fn game_from_tags(tags: Vec<(String, String)>) -> Result<PgnGame, PgnError> {
    let mut game = PgnGame {
        result: "*".to_owned(),
        ..PgnGame::default()
    };
    let mut fen = String::new();
    for (name, value) in tags {
        match name.to_ascii_lowercase().as_str() {
            "variant" => ensure_three_check(&value).map_err(PgnError::OtherVariant)?,
            "fen" => fen = value,
            "setup" => {}
            "result" => {
                if let Ok(Outcome::Known(known)) = value.trim().parse() {
                    game.result = result_text(known.winner()).to_owned();
                }
            }
            _ => game.tags.push((name, value)),
        }
    }
    if !fen.trim().is_empty() {
        let (start, _) = parse_epd(&fen).map_err(PgnError::Fen)?;
        game.game = Game::new(start);
    }
    Ok(game)
}

fn move_error(game: &Game, san: SanPlus, error: &SanError) -> PgnError {
    let mv = move_word(plies_before(game.position()), san, true).replace(' ', "");
    let fen = write_fen(game.position());
    let ending = game.outcome().map(|outcome| outcome.ending);
    if ending == Some(Ending::ThirdCheck) {
        PgnError::AfterThirdCheck(mv)
    } else if *error == SanError::AmbiguousSan {
        PgnError::Ambiguous { mv, fen }
    } else {
        PgnError::Illegal { mv, fen }
    }
}
