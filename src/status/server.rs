//! The HTTP routes. Those under `/page/` serve only the page, and change with it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::history::{Answer, History};
use super::reasons::FieldRow;
use super::web::{self, Files, Hosts, page_files};
use super::{Connection, Status};
use crate::config::{Settings, settings};
use crate::store::{Location, Reader};
use crate::util::problem::Problem;
use crate::util::time::Moment;

const FILES: Files = page_files![
    "page":
    "index.html",
    "boards.js",
    "games.js",
    "main.js",
    "reasons.js",
    "replay.js",
    "scores.js",
    "status.css",
];

struct Site {
    status: Arc<Status>,
    unhealthy_after: Duration,
    history: History,
    read_field: ReadField,
}

/// The rules behind `thrice rivals` belong to the bot, so the server is handed them.
pub type ReadField = fn(&Reader, Arc<Settings>) -> anyhow::Result<Vec<FieldRow>>;

type Shared = State<Arc<Site>>;

/// Starts serving, and returns the address taken.
pub fn start(
    address: SocketAddr,
    status: Arc<Status>,
    history: Location,
    read_field: ReadField,
    settings: &settings::Status,
) -> std::io::Result<SocketAddr> {
    let listener = TcpListener::bind(address)?;
    let address = listener.local_addr()?;
    let history = History::new(history, Arc::clone(&status));
    let site = Arc::new(Site {
        status,
        unhealthy_after: settings.unhealthy_after,
        history: history.clone(),
        read_field,
    });
    let hosts = Hosts {
        names: settings.hosts.clone(),
        advice: "Use the IP address, or add the name to the setting status.hosts.",
    };
    let page = Router::new()
        .route("/page/live", get(live))
        .route("/page/stopped", get(stopped))
        .route("/page/rivals", get(rivals))
        .with_state(Arc::clone(&site))
        .merge(web::file_routes("/page", FILES));
    // Monitors use names that the operator cannot know, such as a container's.
    let routes = Router::new()
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .with_state(site)
        .merge(web::page_routes(page, history, hosts));
    web::serve("status", listener, routes)?;
    Ok(address)
}

async fn health(State(site): Shared) -> (StatusCode, String) {
    let snapshot = site.status.snapshot();
    match snapshot.unhealthy_reason(Moment::now(), site.unhealthy_after) {
        None => (StatusCode::OK, "ok\n".to_owned()),
        Some(reason) => (StatusCode::SERVICE_UNAVAILABLE, format!("{reason}\n")),
    }
}

async fn metrics(State(site): Shared) -> impl IntoResponse {
    let status = &site.status;
    let storage_is_failing = status.problems.is_ongoing(Problem::Storage);
    let text = status.metrics.text(&status.snapshot(), storage_is_failing);
    let content_type = "application/openmetrics-text; version=1.0.0; charset=utf-8";
    ([(header::CONTENT_TYPE, content_type)], text)
}

async fn rivals(State(site): Shared) -> Answer<Json<Value>> {
    let (settings, read_field) = (site.status.snapshot().settings.clone(), site.read_field);
    let read = move |reader: &Reader| settings.map_or(Ok(Vec::new()), |it| read_field(reader, it));
    let rows = site.history.clone().query(read).await?.unwrap_or_default();
    let rows = Vec::from_iter(rows.iter().map(|row| json!([row.is_us, row.cells()])));
    Ok(Json(json!({"header": FieldRow::HEADER, "rows": rows})))
}

/// Answers as soon as the bot stops, which is how a page tells that from a crash.
async fn stopped(State(site): Shared) -> Json<bool> {
    let mut has_stopped = site.status.has_stopped.subscribe();
    let stop = has_stopped.wait_for(|&has_stopped| has_stopped);
    Json(tokio::time::timeout(web::LONGEST_POLL, stop).await.is_ok())
}

async fn live(State(site): Shared) -> Json<Value> {
    *site.status.page_visited_at.lock() = Some(Moment::now());
    let snapshot = site.status.snapshot();
    let connection = match snapshot.connection {
        Connection::Starting => json!({"state": "starting"}),
        Connection::Up => json!({"state": "up"}),
        Connection::Down { since } => {
            json!({"state": "down", "seconds": (Moment::now() - since).as_secs()})
        }
    };
    let age_ms = (Moment::now() - snapshot.taken_at).as_millis() as u64;
    Json(json!({
        "bot": *snapshot,
        "connection": connection,
        "age_ms": age_ms,
        "problems": site.status.problems.latest(),
        "version": env!("CARGO_PKG_VERSION"),
    }))
}
