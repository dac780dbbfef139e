//! Serves the stand-in on loopback.

use std::collections::HashMap;
use std::io;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, LazyLock};
use std::time::{Duration, Instant, SystemTime};

use axum::Router;
use axum::body::Body;
use axum::extract::connect_info::Connected;
use axum::extract::{ConnectInfo, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri, header};
use axum::response::{IntoResponse, Response};
use axum::serve::IncomingStream;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio::sync::{Notify, mpsc, watch};

use super::{Connection, Packet, Request, Setup, Standin, Terms};

/// Packets that a client may leave unread before it is cut off.
const MAX_UNREAD: usize = 1024;

/// The time since the Unix epoch. Once read, it does not follow steps of the wall clock.
pub fn now() -> Duration {
    static START: LazyLock<(Duration, Instant)> = LazyLock::new(|| {
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (since_epoch, Instant::now())
    });
    START.0 + START.1.elapsed()
}

/// Stands for the client's port, which the system may give to another socket later.
#[derive(Clone, Copy)]
struct SocketNumber(u64);

impl Connected<IncomingStream<'_, TcpListener>> for SocketNumber {
    /// Called once for each socket that is accepted, so this is also where it is set up.
    fn connect_info(socket: IncomingStream<'_, TcpListener>) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let _ = socket.io().set_nodelay(true);
        Self(NEXT.fetch_add(1, Ordering::Relaxed))
    }
}

struct Shared {
    standin: Standin,
    clients: HashMap<Connection, mpsc::Sender<Packet>>,
}

pub struct Server {
    shared: Mutex<Shared>,
    changed: Notify,
    /// Wakes those who watch the stand-in from other threads.
    watchers: watch::Sender<()>,
    pub url: String,
}

impl Server {
    /// Serves on a free port and a thread of its own, until the process ends.
    pub fn start(setup: Setup) -> io::Result<Arc<Self>> {
        Self::start_with_routes(setup, Router::new())
    }

    /// The same, with `routes` besides Lichess's own.
    pub fn start_with_routes(setup: Setup, routes: Router<Arc<Self>>) -> io::Result<Arc<Self>> {
        let listener = std::net::TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let server = Arc::new(Self {
            shared: Mutex::new(Shared {
                standin: Standin::new(setup),
                clients: HashMap::new(),
            }),
            changed: Notify::new(),
            watchers: watch::Sender::new(()),
            url: format!("http://{}", listener.local_addr()?),
        });
        let app = routes.fallback(lichess).with_state(Arc::clone(&server));
        let timer = Arc::clone(&server);
        crate::util::service::spawn("standin", listener, async move |listener| {
            tokio::spawn(async move { timer.run_timers().await });
            let service = app.into_make_service_with_connect_info::<SocketNumber>();
            axum::serve(listener, service).await
        })?;
        Ok(server)
    }

    /// Works on the stand-in at the present moment, then sends out what came of it.
    pub fn with<T>(&self, work: impl FnOnce(&mut Standin, Duration) -> T) -> T {
        let mut shared = self.shared.lock();
        let result = work(&mut shared.standin, now());
        shared.deliver();
        self.changed.notify_one();
        self.watchers.send_replace(());
        result
    }

    /// Tells of each moment at which the stand-in may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.watchers.subscribe()
    }

    /// Looks at the stand-in without waking its thread.
    pub fn read<T>(&self, look: impl FnOnce(&Standin) -> T) -> T {
        look(&self.shared.lock().standin)
    }

    /// Challenges the bot, and gives the id of the challenge and its game.
    pub fn challenge(&self, terms: Terms) -> String {
        self.with(|standin, now| {
            standin.site.clock = now;
            standin.site.add_challenge(terms, false)
        })
    }

    async fn run_timers(&self) {
        loop {
            let next = self.shared.lock().deliver();
            self.watchers.send_replace(());
            let wait = next.map_or(Duration::from_secs(3600), |next| next.saturating_sub(now()));
            let _ = tokio::time::timeout(wait, self.changed.notified()).await;
        }
    }
}

impl Shared {
    /// Returns when there will next be something to do.
    fn deliver(&mut self) -> Option<Duration> {
        for (connection, packet) in self.standin.advance(now()) {
            let Some(client) = self.clients.get(&connection) else {
                continue;
            };
            if client.try_send(packet).is_err() {
                self.clients.remove(&connection);
            }
        }
        self.standin.next_event()
    }
}

/// Tells the stand-in when the client has gone.
struct Client {
    server: Arc<Server>,
    connection: Connection,
    packets: mpsc::Receiver<Packet>,
}

impl Drop for Client {
    fn drop(&mut self) {
        let mut shared = self.server.shared.lock();
        shared.clients.remove(&self.connection);
        // The bot's absence counts from now, so the stand-in must be up to date.
        shared.deliver();
        shared.standin.hang_up(self.connection);
        self.server.changed.notify_one();
    }
}

async fn lichess(
    State(server): State<Arc<Server>>,
    ConnectInfo(SocketNumber(port)): ConnectInfo<SocketNumber>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
    body: String,
) -> Response {
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let token = header(header::AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    let request = Request {
        post: method == Method::POST,
        path: uri.path().to_owned(),
        query: uri.query().unwrap_or_default().to_owned(),
        body,
        token: token.map(str::to_owned),
        agent: header(header::USER_AGENT).unwrap_or_default().to_owned(),
        accept: header(header::ACCEPT).unwrap_or_default().to_owned(),
        port,
    };
    let (sender, packets) = mpsc::channel(MAX_UNREAD);
    let connection = {
        let mut shared = server.shared.lock();
        let connection = shared.standin.connect(request, now());
        shared.clients.insert(connection, sender);
        connection
    };
    server.with(|_, _| ());
    let mut client = Client {
        server,
        connection,
        packets,
    };
    let opened = match client.packets.recv().await {
        Some(Packet::Reply {
            status,
            headers,
            body,
        }) => {
            let mut headers: HeaderMap = headers
                .iter()
                .filter_map(|(name, value)| Some((name.parse().ok()?, value.parse().ok()?)))
                .collect();
            // Some clients, such as BotLi, read no JSON that is not labelled so.
            let kind = if body.starts_with(['{', '[']) {
                "application/json"
            } else {
                "text/html"
            };
            headers
                .entry(header::CONTENT_TYPE)
                .or_insert(header::HeaderValue::from_static(kind));
            let status = StatusCode::from_u16(status).unwrap_or(StatusCode::BAD_GATEWAY);
            return (status, headers, body).into_response();
        }
        first => first == Some(Packet::Head),
    };
    let chunks = async_stream::stream! {
        let mut client = client;
        while opened && let Some(packet) = client.packets.recv().await {
            match packet {
                Packet::Bytes(bytes) => yield Ok(bytes),
                Packet::End => return,
                _ => break,
            }
        }
        yield Err(io::Error::from(io::ErrorKind::ConnectionReset));
    };
    let headers = [(header::CONTENT_TYPE, "application/x-ndjson")];
    (headers, Body::from_stream(chunks)).into_response()
}
