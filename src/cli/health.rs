//! `thrice health`: asks the running bot's `/healthz`.

use std::io::{Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream};
use std::time::Duration;

use anyhow::{Context, ensure};

use crate::config::Settings;

const TIMEOUT: Duration = Duration::from_secs(3);

pub fn run(settings: &Settings) -> anyhow::Result<()> {
    let mut address = settings
        .status
        .listen
        .0
        .context("status.listen is empty, so there is no health check to ask")?;
    if address.ip().is_unspecified() {
        address.set_ip(if address.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    let reply = ask(address).with_context(|| {
        format!("no bot answers at {address}; is `thrice run` running with the same status.listen?")
    })?;
    let (head, body) = reply.split_once("\r\n\r\n").unwrap_or_default();
    ensure!(
        head.split_whitespace().nth(1) == Some("200"),
        "unhealthy: {}",
        crate::util::text::printable(body.trim(), 200)
    );
    say!("ok");
    Ok(())
}

/// A plain socket, as this must work with no proxy, no certificates and next to no memory.
fn ask(address: SocketAddr) -> std::io::Result<String> {
    let mut socket = TcpStream::connect_timeout(&address, TIMEOUT)?;
    socket.set_read_timeout(Some(TIMEOUT))?;
    socket.write_all(format!("GET /healthz HTTP/1.0\r\nHost: {address}\r\n\r\n").as_bytes())?;
    let mut reply = String::new();
    socket.take(4096).read_to_string(&mut reply)?;
    Ok(reply)
}
