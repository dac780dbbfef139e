//! Serves HTTP clients within limits, so that they cannot take the files or memory that play needs.

use std::collections::VecDeque;
use std::time::Duration;

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinHandle;

const MAX_CLIENTS: usize = 64;
/// A connection carries one request, so this one limit ends idle clients, slow senders and slow
/// readers alike.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_REQUEST_BYTES: usize = 64 << 10;
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// At the limit, a new client displaces the oldest. Making it wait instead would let idle clients
/// keep out the health check.
pub async fn serve(listener: TcpListener, routes: Router) -> ! {
    let mut clients: VecDeque<JoinHandle<()>> = VecDeque::new();
    loop {
        let Ok((socket, _)) = listener.accept().await else {
            tokio::time::sleep(ACCEPT_RETRY).await;
            continue;
        };
        clients.retain(|client| !client.is_finished());
        if clients.len() == MAX_CLIENTS
            && let Some(oldest) = clients.pop_front()
        {
            oldest.abort();
            // Its socket is closed only once the task has ended.
            let _ = oldest.await;
        }
        clients.push_back(tokio::spawn(answer(socket, routes.clone())));
        // In a flood, those who have sent a request get their answer before they are the oldest.
        tokio::task::yield_now().await;
    }
}

async fn answer(socket: TcpStream, routes: Router) {
    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(MAX_REQUEST_BYTES)
        .serve_connection(TokioIo::new(socket), TowerToHyperService::new(routes));
    // A client that fails or runs out of time is no problem of the bot's.
    let _ = tokio::time::timeout(TIME_LIMIT, connection).await;
}
