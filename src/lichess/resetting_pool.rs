//! Connections that are reset when they are dropped, not closed in good order. After an orderly
//! close the kernel goes on sending what was lost, so a move that was given up on could still
//! arrive some turns later. reqwest has no option for this.

use std::time::Duration;

use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use reqwest::{Body, Request, Response};

#[derive(Clone)]
pub struct ResettingPool(Client<HttpsConnector<HttpConnector>, Body>);

impl ResettingPool {
    pub fn new(tls: rustls::ClientConfig, max_idle: usize, idle_timeout: Duration) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        tcp.set_linger(Some(Duration::ZERO));
        let connector = HttpsConnectorBuilder::new()
            .with_tls_config(tls)
            .https_or_http()
            .enable_http1()
            .wrap_connector(tcp);
        let client = Client::builder(TokioExecutor::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(idle_timeout)
            .pool_max_idle_per_host(max_idle)
            .build(connector);
        Self(client)
    }

    pub async fn send(&self, request: Request) -> anyhow::Result<Response> {
        let response = self.0.request(request.try_into()?).await?;
        Ok(response.map(Body::wrap).into())
    }
}
