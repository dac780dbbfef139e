//! `thrice standin`: serves the stand-in by itself, for tests. `POST /standin` takes a list of
//! commands, and `GET /standin` gives the report.

use std::sync::Arc;

use axum::extract::State;
use axum::http::StatusCode;
use axum::{Json, Router, routing};
use serde_json::Value;

use crate::standin::Setup;
use crate::standin::http::Server;

pub fn run(setup: Setup) -> anyhow::Result<()> {
    let routes = Router::new().route("/standin", routing::get(report).post(commands));
    say!("{}", Server::start_with_routes(setup, routes)?.url);
    loop {
        std::thread::park();
    }
}

async fn report(State(server): State<Arc<Server>>) -> Json<Value> {
    Json(server.with(|standin, _| standin.report()))
}

/// The commands take effect together, so their lines reach a stream in one chunk.
async fn commands(
    State(server): State<Arc<Server>>,
    body: String,
) -> Result<Json<Vec<Value>>, (StatusCode, String)> {
    let results: anyhow::Result<_> = server.with(|standin, now| {
        let commands: Vec<Value> = serde_json::from_str(&body)?;
        let run = |command| standin.command(command, now);
        commands.into_iter().map(run).collect()
    });
    let refusal = |error: anyhow::Error| (StatusCode::BAD_REQUEST, error.to_string());
    results.map(Json).map_err(refusal)
}
