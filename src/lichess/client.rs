//! Carries calls over HTTP.

use std::time::Duration;

use anyhow::Context;
use futures::Stream;
use reqwest::{Response, header};

use super::ndjson::{Framer, Line};
use super::{Call, CallKind, Failure, Reply, ServerUrl, Token};

/// The largest reply read, in bytes. The list of online bots is about 500 KiB.
const MAX_BODY: usize = 8 << 20;

#[derive(Clone, Debug, PartialEq)]
pub enum StreamEvent {
    Opened,
    Line(Line),
    /// With no failure, the server ended the stream in good order.
    Closed(Option<Failure>),
}

#[derive(Clone)]
pub struct Client {
    /// Its connections carry only moves, so none is ever taken by a stream or a slow call.
    for_moves: reqwest::Client,
    for_the_rest: reqwest::Client,
    url: ServerUrl,
    token: Token,
}

impl Client {
    pub fn new(url: ServerUrl, token: Token) -> anyhow::Result<Self> {
        // ring lacks post-quantum key exchange, but builds in seconds with only a C compiler.
        #[allow(deprecated)]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // Lichess closes an older game stream with the same User-Agent. The random part
        // keeps two copies of thrice from cutting each other off in every game.
        let agent = format!(
            "thrice/{} ({:08x})",
            env!("CARGO_PKG_VERSION"),
            fastrand::u32(..)
        );
        let build = || {
            let mut builder = reqwest::Client::builder()
                .user_agent(&agent)
                .redirect(reqwest::redirect::Policy::none())
                .connect_timeout(Duration::from_secs(8))
                .pool_idle_timeout(Duration::from_secs(50))
                .pool_max_idle_per_host(16);
            if !url.is_encrypted() {
                // No system roots are needed, and none may be installed.
                builder = builder.tls_certs_only([]);
                if url.is_loopback() {
                    // A proxy would see the token.
                    builder = builder.no_proxy();
                }
            }
            builder.build().context("cannot set up HTTPS; install the system's root certificates (ca-certificates) or set SSL_CERT_FILE")
        };
        Ok(Self {
            for_moves: build()?,
            for_the_rest: build()?,
            url,
            token,
        })
    }

    pub fn url(&self) -> &ServerUrl {
        &self.url
    }

    pub async fn call(&self, call: &Call) -> Reply {
        let reply = async { self.body(self.send(call).await?).await };
        let silence =
            || Failure::Indeterminate(format!("no reply in {} s", call.timeout().as_secs()));
        tokio::time::timeout(call.timeout(), reply)
            .await
            .map_err(|_| silence())?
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

    async fn send(&self, call: &Call) -> Result<Response, Failure> {
        let http = if matches!(call.kind(), CallKind::Move | CallKind::UserStatus) {
            &self.for_moves
        } else {
            &self.for_the_rest
        };
        let url = format!("{}{}", self.url, call.path());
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
            None => http.get(url).bearer_auth(self.token.expose()),
        };
        let response = request
            .send()
            .await
            .map_err(|error| self.indeterminate(error))?;
        if response.status().is_success() {
            return Ok(response);
        }
        let (status, retry_after) = (
            response.status().as_u16(),
            response.headers().get(header::RETRY_AFTER).cloned(),
        );
        let body = self.body(response).await.unwrap_or_default();
        Err(Failure::from_response(
            status,
            retry_after.as_ref().and_then(|value| value.to_str().ok()),
            &body,
        ))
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

    fn indeterminate(&self, error: reqwest::Error) -> Failure {
        let causes = format!("{:#}", anyhow::Error::from(error.without_url()));
        Failure::Indeterminate(crate::text::printable(&self.token.scrub(&causes), 300))
    }
}
