//! Reads one game with pgn-reader, and checks its main line against the rules.

use std::ops::ControlFlow;

use pgn_reader::{Nag, Outcome, RawComment, RawTag, Reader, SanPlus, Skip, Visitor};
use shakmaty::san::{San, SanError};
use shakmaty::uci::UciMove;
use shakmaty::variant::ThreeCheck;
use shakmaty::{Move, Position, Role, Square};

use super::scan::{MAX_GAME_BYTES, Problem};
use super::write::{comment_word, move_word, plies_before, result_text};
use super::{Annotation, PgnGame};
use crate::rules::fen::FenError;
use crate::rules::{Ending, Game, parse_epd, write_fen};

const MAX_MOVES: usize = 1000;

/// A place is such as "White's move 14".
#[derive(Debug, thiserror::Error)]
pub enum PgnError {
    #[error("its variant is {0:?}, and thrice knows only three-check")]
    OtherVariant(String),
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

/// Reads the text that a scanner has collected. If `problem` cut it short, the moves that are there
/// say where.
pub(super) fn read(text: &str, problem: Option<Problem>) -> Result<PgnGame, PgnError> {
    if let Some(Problem::TooLarge) = problem {
        return Err(PgnError::TooLarge);
    }
    // With room for the whole text, no tag is too long and no comment is split.
    let room = text.len().min(4 * MAX_GAME_BYTES);
    let mut reader = Reader::build(text.as_bytes())
        .set_supported_tag_line_length(room)
        .set_supported_comment_length(room)
        .finish();
    let game = match reader.read_game(&mut GameVisitor) {
        Ok(game) => game.transpose()?.unwrap_or_default(),
        Err(_) => return Err(PgnError::TooLarge),
    };
    let position = game.game.position();
    let side = position.turn().fold_wb("White", "Black");
    let place = format!("{side}'s move {}", position.fullmoves());
    match problem {
        None => Ok(game),
        Some(Problem::Unreadable(word)) => Err(PgnError::Unreadable { word, place }),
        Some(Problem::OpenComment) => Err(PgnError::OpenComment(place)),
        Some(Problem::OpenVariation) => Err(PgnError::OpenVariation(place)),
        Some(Problem::TooLarge) => Err(PgnError::TooLarge),
    }
}

struct GameVisitor;

type Flow<T = ()> = ControlFlow<Result<PgnGame, PgnError>, T>;

struct Movetext {
    game: PgnGame,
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
    type Tags = Vec<(String, String)>;
    type Movetext = Movetext;
    type Output = Result<PgnGame, PgnError>;

    fn begin_tags(&mut self) -> Flow<Self::Tags> {
        Flow::Continue(Vec::new())
    }

    fn tag(&mut self, tags: &mut Self::Tags, name: &[u8], value: RawTag<'_>) -> Flow {
        let name = String::from_utf8_lossy(name).into_owned();
        tags.push((name, value.decode_utf8_lossy().into_owned()));
        Flow::Continue(())
    }

    fn begin_movetext(&mut self, tags: Self::Tags) -> Flow<Movetext> {
        match game_from_tags(tags) {
            Ok(game) => Flow::Continue(Movetext {
                game,
                variation: Vec::new(),
                variation_plies: Vec::new(),
                needs_number: true,
            }),
            Err(error) => Flow::Break(Err(error)),
        }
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

    fn comment(&mut self, text: &mut Movetext, comment: RawComment<'_>) -> Flow {
        let comment = String::from_utf8_lossy(comment.as_bytes())
            .trim()
            .to_owned();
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
            "variant" if is_three_check(&value) => {}
            "variant" => return Err(PgnError::OtherVariant(value.chars().take(40).collect())),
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

/// An empty tag, or `?`, counts as none.
fn is_three_check(variant: &str) -> bool {
    let letters = variant
        .to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "");
    let name = letters
        .strip_suffix("checkchess")
        .or(letters.strip_suffix("check"));
    letters.is_empty() || matches!(name, Some("three" | "3"))
}

/// Also takes a capture without its `x`, and coordinates such as `g1f3`.
fn find_move(position: &ThreeCheck, san: San) -> Result<Move, SanError> {
    let as_written = san.to_move(position);
    let San::Normal {
        role,
        file,
        rank,
        to,
        promotion,
        ..
    } = san
    else {
        return as_written;
    };
    match (as_written, role, file, rank) {
        (Err(SanError::IllegalSan), Role::Pawn, Some(file), Some(rank)) => {
            let from = Square::from_coords(file, rank);
            let uci = UciMove::Normal {
                from,
                to,
                promotion,
            };
            uci.to_move(position).map_err(|_| SanError::IllegalSan)
        }
        // A bare square, such as `e5`, is never a pawn's capture.
        (Err(SanError::IllegalSan), ..) if role != Role::Pawn || file.is_some() => {
            let capture = San::Normal {
                role,
                file,
                rank,
                capture: true,
                to,
                promotion,
            };
            capture.to_move(position)
        }
        (as_written, ..) => as_written,
    }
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
