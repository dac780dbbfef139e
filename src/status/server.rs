//! The HTTP routes. Those under `/page/` serve only the page, and change with it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Connection, PositionView, Status};
use crate::rules::pgn;
use crate::store::{Filter, GameInfo, GameRecord, Location, Reader};
use crate::time::Moment;

const RECENT_GAMES: u32 = 30;
const RATING_POINTS: u32 = 200;

struct Site {
    status: Arc<Status>,
    history: Location,
    unhealthy_after: Duration,
}

type Shared = State<Arc<Site>>;

/// Starts serving, and returns the address taken.
pub fn start(
    address: SocketAddr,
    status: Arc<Status>,
    history: Location,
    unhealthy_after: Duration,
) -> std::io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    let address = listener.local_addr()?;
    let file = |kind: &'static str, text: &'static str| {
        get(async move || ([(header::CONTENT_TYPE, kind)], text))
    };
    let script = |text: &'static str| file("text/javascript; charset=utf-8", text);
    let app = Router::new()
        .route(
            "/",
            file("text/html; charset=utf-8", include_str!("page/index.html")),
        )
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route(
            "/page/style.css",
            file("text/css; charset=utf-8", include_str!("page/style.css")),
        )
        .route(
            "/page/icon.svg",
            file("image/svg+xml", include_str!("page/icon.svg")),
        )
        .route("/page/main.js", script(include_str!("page/main.js")))
        .route("/page/dom.js", script(include_str!("page/dom.js")))
        .route("/page/board.js", script(include_str!("page/board.js")))
        .route("/page/charts.js", script(include_str!("page/charts.js")))
        .route("/page/replay.js", script(include_str!("page/replay.js")))
        .route("/page/live", get(live))
        .route("/page/history", get(history_summary))
        .route("/page/games/{id}", get(replay))
        .route("/page/games/{id}/pgn", get(download))
        .layer(axum::middleware::map_response(harden))
        .with_state(Arc::new(Site {
            status,
            history,
            unhealthy_after,
        }));
    crate::service::spawn("status", listener, async move |listener| {
        axum::serve(listener, app).await
    })?;
    Ok(address)
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; base-uri 'none'; form-action 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}

async fn health(State(site): Shared) -> (StatusCode, String) {
    match site
        .status
        .snapshot()
        .unhealthy_reason(Moment::now(), site.unhealthy_after)
    {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

async fn metrics(State(site): Shared) -> impl IntoResponse {
    let text = site.status.metrics.text(&site.status.snapshot());
    (
        [(
            header::CONTENT_TYPE,
            "application/openmetrics-text; version=1.0.0; charset=utf-8",
        )],
        text,
    )
}

async fn live(State(site): Shared) -> Json<Value> {
    let snapshot = site.status.snapshot();
    let connection = match snapshot.connection {
        Connection::Starting => json!({"state": "starting"}),
        Connection::Up => json!({"state": "up"}),
        Connection::Down { since } => {
            json!({"state": "down", "seconds": (Moment::now() - since).as_secs()})
        }
    };
    let age_ms = (Moment::now() - snapshot.taken_at).as_millis() as u64;
    Json(
        json!({"bot": *snapshot, "connection": connection, "age_ms": age_ms, "problems": site.status.problems.latest(), "version": env!("CARGO_PKG_VERSION")}),
    )
}

/// Runs a query away from the thread that answers `/healthz`. Nothing stored is a 404.
async fn query<T: Send + 'static>(
    site: Arc<Site>,
    read: impl FnOnce(Option<Reader>) -> anyhow::Result<Option<T>> + Send + 'static,
) -> Result<T, (StatusCode, String)> {
    match tokio::task::spawn_blocking(move || read(Reader::open(&site.history)?))
        .await
        .unwrap_or_else(|error| Err(error.into()))
    {
        Ok(found) => found.ok_or((StatusCode::NOT_FOUND, "no such game".to_owned())),
        Err(error) => Err((StatusCode::INTERNAL_SERVER_ERROR, error.to_string())),
    }
}

fn describe(info: &GameInfo) -> Value {
    json!({"info": info, "clock": info.clock(), "result": info.result(), "ending": info.ending_words()})
}

async fn history_summary(State(site): Shared) -> impl IntoResponse {
    let summary = |reader: Option<Reader>| {
        let Some(reader) = reader else {
            return Ok(Some(
                json!({"games": [], "ratings": [], "total": crate::store::Tally::default()}),
            ));
        };
        let games: Vec<Value> = reader
            .latest(&Filter::default(), RECENT_GAMES)?
            .iter()
            .map(describe)
            .collect();
        Ok(Some(
            json!({"games": games, "ratings": reader.ratings(RATING_POINTS)?, "total": reader.scores(&Filter::default())?.total}),
        ))
    };
    query(site, summary).await.map(Json)
}

fn stored_game(reader: Option<Reader>, id: &str) -> anyhow::Result<Option<GameRecord>> {
    reader.map_or(Ok(None), |reader| reader.game(id))
}

async fn replay(State(site): Shared, Path(id): Path<String>) -> impl IntoResponse {
    query(site, move |reader| {
        stored_game(reader, &id)?
            .as_ref()
            .map(replay_data)
            .transpose()
    })
    .await
    .map(Json)
}

fn replay_data(record: &GameRecord) -> anyhow::Result<Value> {
    let (positions, whole) = (PositionView::all_of(record)?, record.game()?);
    Ok(
        json!({"game": describe(&record.info), "positions": positions, "moves": pgn::san_moves(&whole), "stats": record.stats}),
    )
}

async fn download(State(site): Shared, Path(id): Path<String>) -> impl IntoResponse {
    let pgn = query(site, move |reader| {
        stored_game(reader, &id)?
            .as_ref()
            .map(GameRecord::pgn)
            .transpose()
    })
    .await;
    pgn.map(|pgn| {
        (
            [(
                header::CONTENT_TYPE,
                "application/x-chess-pgn; charset=utf-8",
            )],
            pgn,
        )
    })
}
