//! The page's routes that read the history.

use std::sync::Arc;

use axum::extract::{Path, Query, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde::Deserialize;
use serde_json::{Value, json};
use shakmaty::Color;
use tokio::sync::Semaphore;

use super::{Replay, Status};
use crate::engine::analysis::Mistake;
use crate::lichess::limits::DAY;
use crate::store::{Filter, GameInfo, GameRecord, Location, Outcome, Period, Reader};
use crate::util::time::unix_time;

const PAGE_SIZE: u32 = 30;
const SCORE_ROWS: u32 = 10;
const RATING_STEPS: usize = 200;
const QUERIES_AT_ONCE: usize = 2;

pub type Answer<T> = Result<T, (StatusCode, String)>;

#[derive(Clone)]
pub struct History {
    location: Location,
    /// A request waits here, where it ends with its client, and not in the threads' own queue.
    turns: Arc<Semaphore>,
    status: Arc<Status>,
}

pub fn routes(history: History) -> Router {
    Router::new()
        .route("/page/history", get(summary))
        .route("/page/scores", get(scores))
        .route("/page/week", get(week))
        .route("/page/games", get(list))
        .route("/page/games/{id}", get(replay))
        .route("/page/games/{id}/pgn", get(download))
        .with_state(history)
}

impl History {
    pub fn new(location: Location, status: Arc<Status>) -> Self {
        let turns = Arc::new(Semaphore::new(QUERIES_AT_ONCE));
        Self {
            location,
            turns,
            status,
        }
    }

    /// Runs a query away from the thread that answers `/healthz`. None if nothing is stored.
    pub async fn query<T: Send + 'static>(
        self,
        read: impl FnOnce(&Reader) -> anyhow::Result<T> + Send + 'static,
    ) -> Answer<Option<T>> {
        let turn = self.turns.acquire_owned().await.map_err(server_error)?;
        let work = move || {
            let _turn = turn;
            Reader::open(&self.location)?.as_ref().map(read).transpose()
        };
        let result = tokio::task::spawn_blocking(work).await;
        result.map_err(server_error)?.map_err(server_error)
    }

    async fn game(self, id: String) -> Answer<GameRecord> {
        let record = self.query(move |reader| reader.game(&id)).await?;
        record
            .flatten()
            .ok_or((StatusCode::NOT_FOUND, "no such game".to_owned()))
    }
}

fn server_error(error: impl ToString) -> (StatusCode, String) {
    (StatusCode::INTERNAL_SERVER_ERROR, error.to_string())
}

fn describe(info: &GameInfo) -> Value {
    json!({
        "info": info,
        "clock": info.clock(),
        "ending": info.ending_words(),
    })
}

#[derive(Deserialize)]
struct Scope {
    /// The whole name of the one opponent whose games are scored.
    opponent: Option<String>,
}

async fn summary(
    State(history): State<History>,
    Query(scope): Query<Scope>,
) -> Answer<Json<Value>> {
    let filter = Filter {
        opponent: scope.opponent,
        ..Filter::default()
    };
    let read = move |reader: &Reader| Ok((reader.ratings(RATING_STEPS)?, reader.scores(&filter)?));
    let (ratings, scores) = history.query(read).await?.unwrap_or_default();
    Ok(Json(json!({
        "ratings": ratings,
        "total": scores.total,
        "by_level": scores.by_level,
    })))
}

async fn scores(State(history): State<History>) -> Answer<Json<Value>> {
    let read = |reader: &Reader| reader.summary(&Filter::default(), SCORE_ROWS);
    let summary = history.query(read).await?.unwrap_or_default();
    Ok(Json(json!({
        "by_color": summary.by_color(),
        "by_opponent": summary.by_opponent,
        "by_opening": summary.by_opening,
        "preferred": summary.preferred,
    })))
}

async fn week(State(history): State<History>) -> Answer<Json<Value>> {
    let since_ms = unix_time().saturating_sub(DAY * 7).as_millis() as i64;
    let period = history.query(move |reader| reader.period(since_ms)).await?;
    Ok(Json(json!(
        period.as_ref().map_or(Vec::new(), Period::rows)
    )))
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    White,
    Black,
}

/// As in the scores, the games at a level are apart from those at full strength.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum ResultChoice {
    Win,
    Draw,
    Loss,
    LevelWin,
    LevelDraw,
    LevelLoss,
    Void,
}

impl ResultChoice {
    fn filter(self) -> Filter {
        let outcome = match self {
            Self::Win | Self::LevelWin => Outcome::Win,
            Self::Draw | Self::LevelDraw => Outcome::Draw,
            Self::Loss | Self::LevelLoss => Outcome::Loss,
            Self::Void => Outcome::Void,
        };
        Filter {
            outcome: Some(outcome),
            scored_only: matches!(self, Self::Win | Self::Draw | Self::Loss),
            levels_only: matches!(self, Self::LevelWin | Self::LevelDraw | Self::LevelLoss),
            ..Filter::default()
        }
    }
}

#[derive(Deserialize)]
struct Selection {
    result: Option<ResultChoice>,
    /// Any part of the name.
    opponent: Option<String>,
    color: Option<Side>,
    /// From 1.
    #[serde(default)]
    page: u32,
}

async fn list(
    State(history): State<History>,
    Query(selection): Query<Selection>,
) -> Answer<Json<Value>> {
    let filter = Filter {
        opponent_part: selection.opponent,
        color: selection.color.map(|side| match side {
            Side::White => Color::White,
            Side::Black => Color::Black,
        }),
        ..selection
            .result
            .map(ResultChoice::filter)
            .unwrap_or_default()
    };
    let skip = selection.page.saturating_sub(1).saturating_mul(PAGE_SIZE);
    let read = move |reader: &Reader| {
        Ok((
            reader.page(&filter, skip, PAGE_SIZE)?,
            reader.count(&filter)?,
        ))
    };
    let (games, matching) = history.query(read).await?.unwrap_or_default();
    Ok(Json(json!({
        "games": games.iter().map(describe).collect::<Vec<_>>(),
        "skip": skip,
        "matching": matching,
        "page_size": PAGE_SIZE,
    })))
}

/// Also asks the bot for the game's review, if it lacks one.
async fn replay(State(history): State<History>, Path(id): Path<String>) -> Answer<Json<Value>> {
    let status = Arc::clone(&history.status);
    let record = history.clone().game(id.clone()).await?;
    let review = history.query(move |reader| reader.review(&id)).await?;
    let review = review.flatten();
    let lacks_review = review.as_ref().is_none_or(|review| review.is_outdated);
    let needs_review = lacks_review && record.info.is_reviewable();
    let is_being_reviewed = needs_review && status.ask_for_review(&record);

    let Replay { positions, moves } = Replay::of(&record).map_err(server_error)?;
    let game = record.game().map_err(server_error)?;
    let lines_of = |mistake: &Mistake| {
        let line = |moves: &String| {
            let line = game.up_to(mistake.ply).continued(moves).ok()?;
            (!moves.is_empty()).then(|| Replay::from_ply(&line, mistake.ply))
        };
        json!({"played": line(&mistake.played_line), "better": line(&mistake.better_line)})
    };
    let mistakes = review.iter().flat_map(|review| &review.mistakes);
    Ok(Json(json!({
        "game": describe(&record.info),
        "positions": positions,
        "moves": moves,
        "stats": record.stats,
        "needs_review": needs_review,
        "is_being_reviewed": is_being_reviewed,
        "review": review,
        "lines": Vec::from_iter(mistakes.map(lines_of)),
        "why_lost": record.why_lost(),
    })))
}

async fn download(
    State(history): State<History>,
    Path(id): Path<String>,
) -> Answer<impl IntoResponse> {
    let pgn = history.game(id).await?.pgn().map_err(server_error)?;
    Ok((
        [(
            header::CONTENT_TYPE,
            "application/x-chess-pgn; charset=utf-8",
        )],
        pgn,
    ))
}
