//! The HTTP routes. Those under `/page/` serve only the page, and change with it.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::{Connection, Status, clients, history};
use crate::problem::Problem;
use crate::store::Location;
use crate::time::Moment;

const HTML: &str = "text/html; charset=utf-8";
const CSS: &str = "text/css; charset=utf-8";
const SCRIPT: &str = "text/javascript; charset=utf-8";

/// The page's files: path, content type and text.
const FILES: &[(&str, &str, &str)] = &[
    ("/", HTML, include_str!("page/index.html")),
    ("/page/style.css", CSS, include_str!("page/style.css")),
    (
        "/page/icon.svg",
        "image/svg+xml",
        include_str!("page/icon.svg"),
    ),
    ("/page/board.js", SCRIPT, include_str!("page/board.js")),
    ("/page/boards.js", SCRIPT, include_str!("page/boards.js")),
    ("/page/charts.js", SCRIPT, include_str!("page/charts.js")),
    ("/page/dom.js", SCRIPT, include_str!("page/dom.js")),
    ("/page/games.js", SCRIPT, include_str!("page/games.js")),
    ("/page/main.js", SCRIPT, include_str!("page/main.js")),
    ("/page/replay.js", SCRIPT, include_str!("page/replay.js")),
    ("/page/reasons.js", SCRIPT, include_str!("page/reasons.js")),
    ("/page/study.js", SCRIPT, include_str!("page/study.js")),
    ("/page/widgets.js", SCRIPT, include_str!("page/widgets.js")),
];

struct Site {
    status: Arc<Status>,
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
    let mut routes = Router::new()
        .route("/healthz", get(health))
        .route("/metrics", get(metrics))
        .route("/page/live", get(live))
        .with_state(Arc::new(Site {
            status,
            unhealthy_after,
        }))
        .merge(history::routes(history));
    for &(path, content_type, text) in FILES {
        let file = ([(header::CONTENT_TYPE, content_type)], text);
        routes = routes.route(path, get(file));
    }
    let routes = routes.layer(axum::middleware::map_response(harden));
    crate::service::spawn("status", listener, async move |listener| {
        clients::serve(listener, routes).await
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
    let status = &site.status;
    let storage_is_failing = status.problems.is_ongoing(Problem::Storage);
    let text = status.metrics.text(&status.snapshot(), storage_is_failing);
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
    Json(json!({
        "bot": *snapshot,
        "connection": connection,
        "age_ms": age_ms,
        "problems": site.status.problems.latest(),
        "version": env!("CARGO_PKG_VERSION"),
    }))
}
