//! Posts one message, in a form that Discord, Slack and ntfy all show.

use std::time::Duration;

use anyhow::ensure;
use reqwest::header::CONTENT_TYPE;
use serde_json::json;
use url::Url;

use crate::lichess::{install_cryptography, is_loopback, proxy_for};

pub const TIMEOUT: Duration = Duration::from_secs(5);

/// The error does not hold the address, which is a secret.
pub fn post(address: &Url, text: &str) -> anyhow::Result<()> {
    // Discord reads `content` and Slack `text`. Neither is to take any of it for a mention.
    let body = json!({
        "content": text,
        "allowed_mentions": {"parse": []},
        "text": text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;"),
    });
    let request = client(address)?
        .post(address.clone())
        .header(CONTENT_TYPE, "application/json")
        // ntfy takes its message from the body by this template.
        .header("X-Template", "yes")
        .header("X-Message", "{{.content}}")
        .body(body.to_string());
    crate::util::service::block_on(async {
        let response = request.send().await.map_err(reqwest::Error::without_url)?;
        let status = response.status();
        ensure!(status.is_success(), "the webhook answered {status}");
        Ok(())
    })
}

/// Alerts are rare, so no client is kept between them.
fn client(address: &Url) -> anyhow::Result<reqwest::Client> {
    install_cryptography();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("thrice/", env!("CARGO_PKG_VERSION")))
        .redirect(reqwest::redirect::Policy::none())
        .no_proxy()
        .timeout(TIMEOUT);
    if address.scheme() == "http" {
        // No root certificates are needed, and none may be installed.
        builder = builder.tls_certs_only([]);
    }
    if !is_loopback(address)
        && let Some(proxy) = proxy_for(address)?
    {
        builder = builder.proxy(proxy);
    }
    Ok(builder.build()?)
}
