//! What the status page and the page of `thrice play` share: the board's files, and how they are
//! served.

use std::net::TcpListener;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::{HeaderValue, header};
use axum::middleware::{from_fn_with_state, map_response};
use axum::response::Response;
use axum::routing::get;

pub use super::history::History;
pub use super::hosts::Hosts;
use super::{clients, history, hosts};

/// The names and texts of files in a folder beside the caller.
macro_rules! page_files {
    ($folder:literal: $($name:literal),* $(,)?) => {
        &[$(($name, include_str!(concat!($folder, "/", $name)))),*]
    };
}
pub(crate) use page_files;

/// How long a request may wait for news, within the time that a connection may last.
pub const LONGEST_POLL: Duration = Duration::from_secs(7);

pub type Files = &'static [(&'static str, &'static str)];

const SHARED_FILES: Files = page_files![
    "page":
    "base.css",
    "board.css",
    "board.js",
    "charts.js",
    "dom.js",
    "endings.js",
    "game-list.js",
    "icon.svg",
    "line-panel.js",
    "pieces.js",
    "square-keys.js",
    "squares.js",
    "viewer.js",
    "widgets.js",
];

/// Serves `index.html` at the root, and the other files under `folder`.
pub fn file_routes(folder: &str, files: Files) -> Router {
    let mut routes = Router::new();
    for &(name, text) in files {
        let content_type = match name.rsplit('.').next() {
            Some("html") => "text/html; charset=utf-8",
            Some("css") => "text/css; charset=utf-8",
            Some("svg") => "image/svg+xml",
            _ => "text/javascript; charset=utf-8",
        };
        let path = match name {
            "index.html" => "/".to_owned(),
            _ => format!("{folder}/{name}"),
        };
        routes = routes.route(&path, get(([(header::CONTENT_TYPE, content_type)], text)));
    }
    routes
}

/// A page's own routes with the shared files and the stored games, all only for `hosts`.
pub fn page_routes(own: Router, history: History, hosts: Hosts) -> Router {
    own.merge(file_routes("/page", SHARED_FILES))
        .merge(history::routes(history))
        .route_layer(from_fn_with_state(Arc::new(hosts), hosts::check))
}

/// Serves on a thread of its own until the process ends.
pub fn serve(name: &'static str, listener: TcpListener, routes: Router) -> std::io::Result<()> {
    let routes = routes.layer(map_response(harden));
    crate::util::service::spawn(name, listener, async move |listener| {
        clients::serve(listener, routes).await
    })
}

async fn harden(mut response: Response) -> Response {
    for (name, value) in [
        (
            header::CONTENT_SECURITY_POLICY,
            "default-src 'self'; base-uri 'none'; form-action 'none'",
        ),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        // With `no-referrer`, a browser may also hide the page's origin from its own server.
        (header::REFERRER_POLICY, "same-origin"),
        (header::CACHE_CONTROL, "no-store"),
    ] {
        response
            .headers_mut()
            .insert(name, HeaderValue::from_static(value));
    }
    response
}
