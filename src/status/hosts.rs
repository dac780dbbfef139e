//! Refuses a request that names a host that the server was not meant for. Otherwise any web site
//! could point a name of its own at this address, and have a visitor's browser read the answers.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

pub struct Hosts {
    /// Besides loopback's names and IP addresses.
    pub names: Vec<String>,
    /// What a refused reader should do.
    pub advice: &'static str,
}

impl Hosts {
    /// `host` is the value of the header, with any port.
    fn allow(&self, host: &str) -> bool {
        let Ok(authority) = host.parse::<Authority>() else {
            return false;
        };
        let name = authority.host().trim_end_matches('.').to_ascii_lowercase();
        let is_listed = |listed: &String| listed.trim_end_matches('.').eq_ignore_ascii_case(&name);
        name == "localhost"
            || name.ends_with(".localhost")
            || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
            || self.names.iter().any(is_listed)
    }
}

pub async fn check(State(hosts): State<Arc<Hosts>>, request: Request, next: Next) -> Response {
    let host = request.headers().get(header::HOST);
    let host = host.and_then(|host| host.to_str().ok());
    if host.is_some_and(|host| hosts.allow(host)) {
        return next.run(request).await;
    }
    let refusal = format!(
        "This page is not served under that name. {}\n",
        hosts.advice
    );
    (StatusCode::FORBIDDEN, refusal).into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_names_addresses_and_listed_names_are_allowed() {
        let hosts = Hosts {
            names: vec!["Bot.example".to_owned()],
            advice: "",
        };
        let allowed = "localhost LOCALHOST:8080 localhost.:80 bot.localhost 127.0.0.1:8080 \
                       192.0.2.7 [::1] [2001:db8::1]:8080 bot.example bot.EXAMPLE.:443";
        for host in allowed.split(' ') {
            assert!(hosts.allow(host), "{host}");
        }
        let refused = "rebound.example localhost.example notlocalhost 127.0.0.1.example \
                       a.bot.example bot.example.org localhost@rebound.example :80 ";
        for host in refused.split(' ') {
            assert!(!hosts.allow(host), "{host}");
        }
    }
}
