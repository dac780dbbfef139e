//! The proxy that the environment names. reqwest would read the variables too, but it connects
//! directly if it cannot make sense of one.

use anyhow::Context;
use hyper_util::client::proxy::matcher::Matcher;
use url::Url;

/// None if `url` is to be reached directly.
pub fn proxy_for(url: &Url) -> anyhow::Result<Option<reqwest::Proxy>> {
    let by_scheme = format!("{}_PROXY", url.scheme().to_uppercase());
    let Some((name, value)) = variable(&by_scheme).or_else(|| variable("ALL_PROXY")) else {
        return Ok(None);
    };
    let destination = url.origin().ascii_serialization().parse()?;
    let exceptions = variable("NO_PROXY").unwrap_or_default().1;
    let would_be_used = |proxy: &str| {
        let matcher = Matcher::builder().all(proxy).no(&exceptions).build();
        matcher.intercept(&destination).is_some()
    };
    if !would_be_used("any-proxy") {
        return Ok(None);
    }
    let address = match value.split_once("://") {
        None => format!("http://{value}"),
        // Desktops name no version.
        Some(("socks", rest)) => format!("socks5h://{rest}"),
        Some(_) => value,
    };
    let address = Url::parse(&address).ok();
    let usable = address.filter(|address| would_be_used(address.as_str()));
    // The value is not shown, as it may hold a password.
    let address = usable.with_context(|| {
        format!(
            "{name} is not a proxy that thrice can use; write it as http://HOST:PORT, or with \
             https, socks4, socks4a, socks5 or socks5h in place of http"
        )
    })?;
    Ok(Some(reqwest::Proxy::all(address)?))
}

/// The name, in upper or lower case, and its value. An empty variable counts as unset.
fn variable(name: &str) -> Option<(String, String)> {
    let names = [name.to_owned(), name.to_lowercase()];
    names.into_iter().find_map(|name| {
        let value = std::env::var_os(&name)?.to_string_lossy().trim().to_owned();
        (!value.is_empty()).then_some((name, value))
    })
}
