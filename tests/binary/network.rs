//! Where the token may go: TLS, proxies and redirects.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt, copy_bidirectional};
use tokio::net::{TcpListener, TcpStream};
use tokio_rustls::rustls;

use crate::support::*;

/// Serves each connection on a free loopback port, and counts them.
fn listen<F: Future<Output = std::io::Result<()>> + Send + 'static>(
    serve: impl Fn(TcpStream) -> F + Send + 'static,
) -> (u16, Arc<AtomicUsize>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let (port, count) = (
        listener.local_addr().unwrap().port(),
        Arc::new(AtomicUsize::new(0)),
    );
    let seen = count.clone();
    std::thread::spawn(move || {
        tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()
            .unwrap()
            .block_on(async {
                let listener = TcpListener::from_std(listener).unwrap();
                while let Ok((socket, _)) = listener.accept().await {
                    seen.fetch_add(1, SeqCst);
                    tokio::spawn(serve(socket));
                }
            });
    });
    (port, count)
}

/// Puts TLS in front of the stand-in. Gives the port and the certificate.
#[allow(deprecated)] // As in the client, ring is the provider.
fn tls_front(server: &Standin) -> (u16, String) {
    let made = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    let key = rustls::pki_types::PrivateKeyDer::Pkcs8(made.signing_key.serialize_der().into());
    let config = rustls::ServerConfig::builder()
        .with_no_client_auth()
        .with_single_cert(vec![made.cert.der().clone()], key)
        .unwrap();
    let (acceptor, backend) = (
        tokio_rustls::TlsAcceptor::from(Arc::new(config)),
        server.url.replace("http://", ""),
    );
    let (port, _) = listen(move |socket| {
        let (acceptor, backend) = (acceptor.clone(), backend.clone());
        async move {
            copy_bidirectional(
                &mut acceptor.accept(socket).await?,
                &mut TcpStream::connect(backend).await?,
            )
            .await
            .map(drop)
        }
    });
    (port, made.cert.pem())
}

/// A proxy that tunnels every CONNECT to one port.
fn proxy_to(port: u16) -> (String, Arc<AtomicUsize>) {
    let (proxy, count) = listen(move |mut socket| async move {
        let mut head = Vec::new();
        while !head.ends_with(b"\r\n\r\n") {
            head.push(socket.read_u8().await?);
        }
        assert!(head.starts_with(b"CONNECT localhost:"));
        socket.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        copy_bidirectional(
            &mut socket,
            &mut TcpStream::connect(("127.0.0.1", port)).await?,
        )
        .await
        .map(drop)
    });
    (format!("http://127.0.0.1:{proxy}"), count)
}

#[test]
#[cfg(target_os = "linux")]
fn tls_uses_the_systems_roots_and_honours_proxy_variables() {
    let server = Standin::new();
    let (port, certificate) = tls_front(&server);
    let (proxy, tunnels) = proxy_to(port);
    let home = server
        .home()
        .with("LICHESS_URL", &format!("https://localhost:{port}"))
        .with("SSL_CERT_FILE", "roots.pem");
    home.write("roots.pem", tls_front(&server).1);
    home.thrice(&["check"]).fails_with("certificate");
    assert!(server.calls_to(Route::TokenTest).is_empty());

    home.write("roots.pem", certificate);
    let home = home
        .with("HTTPS_PROXY", &proxy)
        .with("NO_PROXY", "localhost");
    home.thrice(&["check"]).stdout();
    assert_eq!(tunnels.load(SeqCst), 0);
    let home = home.with("NO_PROXY", "");
    let _bot = home.start().online();
    server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 6}}})));
    assert!(tunnels.load(SeqCst) >= 3);
}

#[test]
fn plain_http_goes_only_to_loopback_and_never_through_a_proxy() {
    let server = Standin::new();
    let (proxy, tunnels) = proxy_to(9);
    server
        .home()
        .with("HTTP_PROXY", &proxy)
        .with("ALL_PROXY", &proxy)
        .thrice(&["check"])
        .stdout();
    assert_eq!(tunnels.load(SeqCst), 0);
    // `config` validates the address without ever connecting to it.
    let exposed = Home::empty().with("LICHESS_URL", "http://lichess.invalid");
    exposed.thrice(&["config"]).fails_with("lichess.allow_http");
    exposed
        .with("THRICE_LICHESS__ALLOW_HTTP", "true")
        .thrice(&["config"])
        .stdout();
}

#[test]
fn a_redirect_is_not_followed() {
    let (server, elsewhere) = (Standin::new(), Standin::new());
    for kind in ["token_test", "account"] {
        let headers = [["location", &format!("{}/api/account", elsewhere.url)]];
        let reply = json!({"status": 307, "body": {}, "headers": headers});
        server.fault(kind, json!({"reply": reply}), 1);
        server.home().thrice(&["run"]).fails_with("redirects");
    }
    let calls = elsewhere.summary().calls;
    assert!(calls.is_empty(), "{calls:?}");
}

#[test]
fn moves_travel_on_a_connection_opened_beforehand() {
    let server = Standin::new();
    let home = server.home();
    let _bot = home.start().online();
    let game = server
        .order(json!({"start": {"white": false, "opponent": {"think_ms": 300, "resigns_at": 6}}}));
    server.played_out(&game);
    let warmed = server.calls_to(Route::Status)[0].port;
    assert!(
        server
            .calls_to(Route::Move)
            .iter()
            .all(|call| call.port == warmed)
    );
}

#[test]
fn a_move_that_lost_the_race_to_its_retry_has_its_connection_reset() {
    let server = Standin::new();
    let backend = server.url.replace("http://", "");
    let (lost, reset) = (Arc::new(AtomicUsize::new(0)), Arc::new(AtomicUsize::new(0)));
    let counters = (lost, Arc::clone(&reset));
    // A relay that loses the first move, and watches how its connection ends.
    let (port, _) = listen(move |mut client| {
        let (backend, (lost, reset)) = (backend.clone(), counters.clone());
        async move {
            let (mut from_server, mut to_server) = TcpStream::connect(backend).await?.into_split();
            let (mut request, mut reply) = ([0; 4096], [0; 4096]);
            loop {
                tokio::select! {
                    size = from_server.read(&mut reply) => match size? {
                        0 => return Ok(()),
                        size => client.write_all(&reply[..size]).await?,
                    },
                    size = client.read(&mut request) => {
                        let request = &request[..size?];
                        let is_move = String::from_utf8_lossy(request).contains("/move/");
                        if request.is_empty() {
                            return Ok(());
                        } else if is_move && lost.fetch_add(1, SeqCst) == 0 {
                            break;
                        }
                        to_server.write_all(request).await?;
                    }
                }
            }
            // An orderly close leaves no error on the socket.
            while client.take_error()?.is_none() {
                tokio::time::sleep(std::time::Duration::from_millis(10)).await;
            }
            reset.fetch_add(1, SeqCst);
            Ok(())
        }
    });
    let home = server
        .home()
        .with("LICHESS_URL", &format!("http://127.0.0.1:{port}"));
    let _bot = home.start().online();
    server.waiting_game("Guest");
    wait_for("the reset", || (reset.load(SeqCst) == 1).then_some(()));
}

/// A SOCKS 5 proxy that connects every client to one port.
#[cfg(target_os = "linux")]
fn socks_proxy_to(port: u16) -> (u16, Arc<AtomicUsize>) {
    listen(move |mut socket| async move {
        socket.read_exact(&mut [0; 3]).await?;
        socket.write_all(&[5, 0]).await?;
        let mut head = [0; 5];
        socket.read_exact(&mut head).await?;
        let mut name_and_port = vec![0; usize::from(head[4]) + 2];
        socket.read_exact(&mut name_and_port).await?;
        assert!(name_and_port.starts_with(b"localhost"));
        socket.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
        let mut server = TcpStream::connect(("127.0.0.1", port)).await?;
        copy_bidirectional(&mut socket, &mut server).await.map(drop)
    })
}

#[test]
#[cfg(target_os = "linux")]
fn a_proxy_that_is_named_is_used_or_refused() {
    let server = Standin::new();
    let (port, certificate) = tls_front(&server);
    let check = |variables: &[(&str, &str)]| {
        let mut home = server
            .home()
            .with("LICHESS_URL", &format!("https://localhost:{port}"))
            .with("SSL_CERT_FILE", "roots.pem");
        home.write("roots.pem", &certificate);
        for (name, value) in variables {
            home = home.with(name, value);
        }
        home.thrice(&["check"])
    };
    let (socks, socks_count) = socks_proxy_to(port);
    let (http, http_count) = proxy_to(port);
    let socks = format!("socks://127.0.0.1:{socks}/");
    let unusable = http.replace("http://", "ftp://me:hunter2@");
    for (variables, count) in [
        (&[("ALL_PROXY", &*socks)][..], &socks_count),
        (
            &[("all_proxy", &socks.replace("socks", " SOCKS5H"))],
            &socks_count,
        ),
        (&[("HTTPS_PROXY", ""), ("https_proxy", &http)], &http_count),
        (
            &[("HTTPS_PROXY", &http), ("REQUEST_METHOD", "GET")],
            &http_count,
        ),
        (
            &[("HTTPS_PROXY", &http[7..]), ("ALL_PROXY", &unusable)],
            &http_count,
        ),
    ] {
        check(variables).stdout();
        assert!(count.swap(0, SeqCst) > 0, "{variables:?}");
    }
    check(&[("ALL_PROXY", &unusable), ("no_proxy", "localhost")]).stdout();

    let calls = server.calls_to(Route::TokenTest).len();
    for address in [&unusable, &format!("\"{http}\""), "127.0.0.1 9"] {
        for name in ["HTTPS_PROXY", "all_proxy"] {
            let output = check(&[(name, address)]);
            assert!(!output.err.contains("hunter2"), "{}", output.err);
            output.fails_with(&format!("{name} is not"));
        }
    }
    assert_eq!(server.calls_to(Route::TokenTest).len(), calls);
}
