//! Carries calls over HTTP.

use std::time::Duration;

use anyhow::Context;
use futures::Stream;
use reqwest::{Response, header};
use rustls::crypto::CryptoProvider;
use rustls_platform_verifier::ConfigVerifierExt;

use super::ndjson::{Framer, Line};
use super::resetting_pool::ResettingPool;
use super::{Call, CallKind, Failure, Reply, ServerUrl, Token};

/// The largest reply read, in bytes. The list of online bots is about 500 KiB.
const MAX_BODY: usize = 8 << 20;
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
/// Connections kept open for later calls, in each pool.
const MAX_IDLE_CONNECTIONS: usize = 16;
const IDLE_TIMEOUT: Duration = Duration::from_secs(50);

#[derive(Clone, Debug, PartialEq)]
pub enum StreamEvent {
    Opened,
    Line(Line),
    /// With no failure, the server ended the stream in good order.
    Closed(Option<Failure>),
}

#[derive(Clone)]
pub struct Client {
    /// Its connections carry only moves, so none is ever taken by a slow call.
    for_moves: MovePool,
    for_calls: reqwest::Client,
    /// It keeps no idle connections, so a stream is never requested on a dead one.
    for_streams: reqwest::Client,
    connector: Connector,
    token: Token,
}

#[derive(Clone)]
enum MovePool {
    Direct(Box<ResettingPool>),
    /// A reset would reach only the proxy, which sends on what it has.
    Proxied(reqwest::Client),
}

/// What it takes to connect, loaded once so that a new pool costs no file access.
#[derive(Clone)]
struct Connector {
    url: ServerUrl,
    user_agent: String,
    tls: rustls::ClientConfig,
    proxy: Option<reqwest::Proxy>,
}

/// Must be called before any HTTP client is built.
pub fn install_cryptography() {
    // ring lacks post-quantum key exchange, but builds in seconds with only a C compiler.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
}

impl Connector {
    fn new(url: ServerUrl) -> anyhow::Result<Self> {
        install_cryptography();
        // Lichess closes an older game stream with the same User-Agent. The random part
        // keeps two copies of thrice from cutting each other off in every game.
        let version = env!("CARGO_PKG_VERSION");
        let user_agent = format!("thrice/{version} ({:08x})", fastrand::u32(..));
        let tls = if url.is_encrypted() {
            rustls::ClientConfig::with_platform_verifier().context(
                "cannot set up HTTPS; install the system's root certificates (ca-certificates) \
                 or set SSL_CERT_FILE",
            )?
        } else {
            // Plain HTTP needs no system roots, and none may be installed.
            let provider = CryptoProvider::get_default().context("no cryptography is installed")?;
            rustls::ClientConfig::builder_with_provider(provider.clone())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(rustls::RootCertStore::empty())
                .with_no_client_auth()
        };
        Ok(Self {
            proxy: url.proxy()?,
            url,
            user_agent,
            tls,
        })
    }

    fn move_pool(&self) -> anyhow::Result<MovePool> {
        if self.proxy.is_some() {
            return Ok(MovePool::Proxied(self.pool(MAX_IDLE_CONNECTIONS)?));
        }
        let pool = ResettingPool::new(self.tls.clone(), MAX_IDLE_CONNECTIONS, IDLE_TIMEOUT);
        Ok(MovePool::Direct(Box::new(pool)))
    }

    fn pool(&self, max_idle: usize) -> anyhow::Result<reqwest::Client> {
        let builder = reqwest::Client::builder()
            .redirect(reqwest::redirect::Policy::none())
            .tls_backend_preconfigured(self.tls.clone())
            .pool_idle_timeout(IDLE_TIMEOUT)
            .pool_max_idle_per_host(max_idle);
        let builder = match &self.proxy {
            Some(proxy) => builder.proxy(proxy.clone()),
            None => builder.no_proxy(),
        };
        builder.build().context("cannot set up an HTTP client")
    }
}

impl Client {
    pub fn new(url: ServerUrl, token: Token) -> anyhow::Result<Self> {
        let connector = Connector::new(url)?;
        Ok(Self {
            for_moves: connector.move_pool()?,
            for_calls: connector.pool(MAX_IDLE_CONNECTIONS)?,
            for_streams: connector.pool(0)?,
            connector,
            token,
        })
    }

    pub fn url(&self) -> &ServerUrl {
        &self.connector.url
    }

    /// Later calls open new connections. Those under way keep theirs.
    pub fn drop_idle_connections(&mut self) -> anyhow::Result<()> {
        self.for_moves = self.connector.move_pool()?;
        self.for_calls = self.connector.pool(MAX_IDLE_CONNECTIONS)?;
        Ok(())
    }

    pub async fn call(&self, call: &Call) -> Reply {
        self.call_within(call, DEFAULT_TIMEOUT).await
    }

    pub async fn call_within(&self, call: &Call, timeout: Duration) -> Reply {
        let reply = async { self.body(self.send(call).await?).await };
        tokio::time::timeout(timeout, reply)
            .await
            .unwrap_or_else(|_| Err(Failure::no_reply_in(timeout)))
    }

    /// Everything that happens on a stream, ending with `Closed`. It has no timeout.
    pub fn stream(&self, call: &Call) -> impl Stream<Item = StreamEvent> {
        async_stream::stream! {
            let mut response = match self.send(call).await {
                Ok(response) => response,
                Err(failure) => return yield StreamEvent::Closed(Some(failure)),
            };
            yield StreamEvent::Opened;
            let scrubbed = |line: Line| StreamEvent::Line(line.map(|text| self.token.scrub(&text)));
            let mut framer = Framer::default();
            loop {
                match response.chunk().await {
                    Ok(Some(chunk)) => for line in framer.push(&chunk) {
                        yield scrubbed(line);
                    },
                    Ok(None) => break,
                    Err(error) => return yield StreamEvent::Closed(Some(self.indeterminate(error))),
                }
            }
            if let Some(line) = framer.finish() {
                yield scrubbed(line);
            }
            yield StreamEvent::Closed(None);
        }
    }

    fn request(&self, call: &Call) -> reqwest::Result<reqwest::Request> {
        let http = &self.for_calls;
        let url = format!("{}{}", self.url(), call.path());
        let request = match call.form() {
            _ if *call == Call::TestToken => http
                .post(url)
                .header(header::CONTENT_TYPE, "text/plain")
                .body(self.token.expose().to_owned()),
            Some(form) if form.is_empty() => http
                .post(url)
                .bearer_auth(self.token.expose())
                .header(header::CONTENT_LENGTH, 0),
            Some(form) => http.post(url).bearer_auth(self.token.expose()).form(&form),
            None => http
                .get(url)
                .bearer_auth(self.token.expose())
                .header(header::ACCEPT, call.accept()),
        };
        let request = request.header(header::USER_AGENT, &self.connector.user_agent);
        request.build()
    }

    async fn send_on_its_pool(&self, call: &Call) -> anyhow::Result<Response> {
        let request = self.request(call).map_err(reqwest::Error::without_url)?;
        let pool = match call.kind() {
            CallKind::Move | CallKind::UserStatus => match &self.for_moves {
                MovePool::Direct(pool) => return pool.send(request).await,
                MovePool::Proxied(pool) => pool,
            },
            CallKind::EventStream | CallKind::GameStream => &self.for_streams,
            _ => &self.for_calls,
        };
        let response = pool.execute(request).await;
        Ok(response.map_err(reqwest::Error::without_url)?)
    }

    async fn send(&self, call: &Call) -> Result<Response, Failure> {
        let response = self.send_on_its_pool(call).await;
        let response = response.map_err(|error| self.indeterminate(error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let status = response.status().as_u16();
        let retry_after = response.headers().get(header::RETRY_AFTER).cloned();
        let retry_after = retry_after.as_ref().and_then(|value| value.to_str().ok());
        let body = self.body(response).await.unwrap_or_default();
        Err(Failure::from_response(status, retry_after, &body))
    }

    async fn body(&self, mut response: Response) -> Reply {
        let mut body = Vec::new();
        while let Some(chunk) = response
            .chunk()
            .await
            .map_err(|error| self.indeterminate(error))?
        {
            if body.len() + chunk.len() > MAX_BODY {
                return Err(Failure::Indeterminate(format!(
                    "the reply is larger than the limit of {} MiB",
                    MAX_BODY >> 20
                )));
            }
            body.extend_from_slice(&chunk);
        }
        Ok(self.token.scrub(&String::from_utf8_lossy(&body)))
    }

    fn indeterminate(&self, error: impl Into<anyhow::Error>) -> Failure {
        let causes = format!("{:#}", error.into());
        Failure::Indeterminate(crate::util::text::printable(
            &self.token.scrub(&causes),
            300,
        ))
    }
}
