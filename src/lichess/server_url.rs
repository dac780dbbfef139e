//! The server's address.

use url::{Host, Url};

use super::{TimeControl, VARIANT};

/// The clock that the challenge link offers.
pub const LINK_CLOCK: TimeControl = TimeControl {
    initial_seconds: 180,
    increment_seconds: 2,
};

/// An HTTP or HTTPS address with no credentials, query or trailing slash.
#[derive(Clone, Debug, serde::Deserialize)]
#[serde(try_from = "String")]
pub struct ServerUrl(Url);

impl TryFrom<String> for ServerUrl {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let plain = |url: &Url| {
            url.username().is_empty()
                && url.password().is_none()
                && url.query().is_none()
                && url.fragment().is_none()
        };
        let url = Url::parse(&text)
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https") && plain(url));
        url.map(Self).ok_or(
            "expected an address such as \"https://lichess.org\", with no user name, password or \
             query",
        )
    }
}

impl ServerUrl {
    pub fn is_encrypted(&self) -> bool {
        self.0.scheme() == "https"
    }

    pub(super) fn proxy(&self) -> anyhow::Result<Option<reqwest::Proxy>> {
        // A proxy would see the token, which would otherwise stay on this machine.
        if is_loopback(&self.0) && !self.is_encrypted() {
            return Ok(None);
        }
        super::proxy_for(&self.0)
    }

    /// Requests would cross a network in the clear.
    pub fn is_exposed(&self) -> bool {
        !self.is_encrypted() && !is_loopback(&self.0)
    }

    /// The link that fills in a casual three-check challenge to `user`.
    pub fn challenge_link(&self, user: &str) -> String {
        let (minutes, increment) = (
            LINK_CLOCK.initial_seconds / 60,
            LINK_CLOCK.increment_seconds,
        );
        format!(
            "{self}/?user={user}&variant={VARIANT}&time=realTime&minutesPerSide={minutes}\
             &increment={increment}&gameMode=casual#friend"
        )
    }
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

impl std::fmt::Display for ServerUrl {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0.as_str().trim_end_matches('/'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_loopback_may_be_plain() {
        let exposed = |text: &str| {
            ServerUrl::try_from(text.to_owned())
                .map(|url| url.is_exposed())
                .ok()
        };
        for safe in [
            "https://example.org/",
            "http://localhost:9663",
            "http://127.0.0.2",
            "http://[::1]:80",
        ] {
            assert_eq!(exposed(safe), Some(false), "{safe}");
        }
        for open in [
            "http://example.org",
            "http://localhost.example.org",
            "http://127.0.0.1.example.org",
        ] {
            assert_eq!(exposed(open), Some(true), "{open}");
        }
        for bad in [
            "example.org",
            "ftp://localhost",
            "http://localhost@example.org",
        ] {
            assert_eq!(exposed(bad), None, "{bad}");
        }
    }
}
