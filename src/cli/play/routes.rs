//! The routes of the page. They may change with it.

use std::sync::Arc;

use axum::extract::{Path, Query, Request, State};
use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::middleware::{Next, from_fn};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use serde::Deserialize;

use super::table::{NewGame, Table};
use super::view::TableView;
use crate::standin::SeatAction;
use crate::status::web::{self, Files, History, Hosts, page_files};

const FILES: Files = page_files![
    "board":
    "index.html",
    "connection.js",
    "earlier.js",
    "main.js",
    "move-input.js",
    "moves.js",
    "panel.js",
    "play.css",
    "pointer.js",
    "promotion.js",
    "review.js",
    "setup.js",
    "words.js",
];

type Shared = State<Arc<Table>>;
type Answer = Result<Json<TableView>, (StatusCode, String)>;

pub fn routes(table: Arc<Table>, history: History) -> Router {
    let own = Router::new()
        .route("/play/table", get(view))
        .route("/play/start", post(start))
        .route("/play/games/{id}", post(act))
        .with_state(table)
        .merge(web::file_routes("/board", FILES));
    let hosts = Hosts {
        names: Vec::new(),
        advice: "Use the address that `thrice play` printed.",
    };
    web::page_routes(own, history, hosts).layer(from_fn(only_from_own_page))
}

/// A browser names the page behind every request that could change something.
fn is_from_own_page(request: &Request) -> bool {
    let value = |name| request.headers().get(name).map(HeaderValue::as_bytes);
    match value(header::ORIGIN) {
        Some(origin) => {
            value(header::HOST).is_some_and(|host| origin.strip_prefix(b"http://") == Some(host))
        }
        None => matches!(*request.method(), Method::GET | Method::HEAD),
    }
}

async fn only_from_own_page(request: Request, next: Next) -> Response {
    if !is_from_own_page(&request) {
        let refusal = "only thrice's own page may do that";
        return (StatusCode::FORBIDDEN, refusal).into_response();
    }
    let mut response = next.run(request).await;
    // Another site could frame the page, and have its buttons clicked.
    let deny = HeaderValue::from_static("DENY");
    response.headers_mut().insert(header::X_FRAME_OPTIONS, deny);
    response
}

#[derive(Deserialize)]
struct Poll {
    /// The revision that the page has. The answer waits a while for another.
    #[serde(default)]
    seen: String,
}

async fn view(State(table): Shared, Query(poll): Query<Poll>) -> Json<TableView> {
    let _ = tokio::time::timeout(web::LONGEST_POLL, table.until_changed(&poll.seen)).await;
    Json(table.view().await)
}

async fn answer(done: anyhow::Result<()>, table: &Table) -> Answer {
    match done {
        Ok(()) => Ok(Json(table.view().await)),
        Err(error) => Err((StatusCode::CONFLICT, error.to_string())),
    }
}

async fn start(State(table): Shared, Json(wanted): Json<NewGame>) -> Answer {
    answer(table.start(wanted).await, &table).await
}

async fn act(
    State(table): Shared,
    Path(id): Path<String>,
    Json(action): Json<SeatAction>,
) -> Answer {
    answer(table.act(&id, action), &table).await
}
