//! Both ends of the Unix socket.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, bail};
use serde::Serialize;
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::{UnixListener, UnixStream};
use tokio::sync::Semaphore;
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::{DataFolderLock, Request, Response};
use crate::bot::context::operator_command::Report;

const NAME: &str = "thrice.sock";
/// What every system allows for the path of a socket.
const LONGEST_PATH: usize = 100;
const MAX_CLIENTS: usize = 32;
const MAX_REQUEST_BYTES: u64 = 4096;
const MAX_RESPONSE_BYTES: u64 = 8 << 20;
/// For a client to send its request, and again to take the response.
const TRANSFER_TIME: Duration = Duration::from_secs(5);
const ACCEPT_RETRY: Duration = Duration::from_millis(100);

/// A path to the socket that is short enough to bind or connect to.
struct Address {
    path: PathBuf,
    /// A folder with a long path is reached through this handle, on Linux.
    _folder: Option<File>,
}

impl Address {
    fn in_folder(folder: &Path) -> io::Result<Self> {
        let path = folder.join(NAME);
        if path.as_os_str().len() <= LONGEST_PATH || !cfg!(target_os = "linux") {
            return Ok(Self {
                path,
                _folder: None,
            });
        }
        let folder = File::open(folder)?;
        Ok(Self {
            path: format!("/proc/self/fd/{}/{NAME}", folder.as_raw_fd()).into(),
            _folder: Some(folder),
        })
    }
}

/// Dropping it closes and removes the socket.
pub struct Listener {
    address: Address,
    task: AbortHandle,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.task.abort();
        let _ = fs::remove_file(&self.address.path);
    }
}

/// Answers requests with `respond`, whose future is dropped if the client hangs up. Holding the
/// lock shows that a socket already there was left by a bot that died.
pub fn listen<F>(
    folder: &Path,
    _lock: &DataFolderLock,
    respond: impl Fn(Request) -> F + Clone + Send + 'static,
) -> io::Result<Listener>
where
    F: Future<Output = Response> + Send,
{
    let address = Address::in_folder(folder)?;
    let _ = fs::remove_file(&address.path);
    let listener = UnixListener::bind(&address.path)?;
    fs::set_permissions(&address.path, Permissions::from_mode(0o600))?;
    let places = Arc::new(Semaphore::new(MAX_CLIENTS));
    let accept = async move {
        while let Ok(place) = Arc::clone(&places).acquire_owned().await {
            let Ok((client, _)) = listener.accept().await else {
                tokio::time::sleep(ACCEPT_RETRY).await;
                continue;
            };
            let respond = respond.clone();
            tokio::spawn(async move {
                // A client that fails or runs out of time is no problem of the bot's.
                let _ = serve(client, respond).await;
                drop(place);
            });
        }
    };
    let task = tokio::spawn(accept).abort_handle();
    Ok(Listener { address, task })
}

async fn serve<F>(mut client: UnixStream, respond: impl Fn(Request) -> F) -> io::Result<()>
where
    F: Future<Output = Response>,
{
    // Another user could have connected in the instant before the socket's mode was set.
    let user = client.peer_cred()?.uid();
    if user != 0 && user != rustix::process::geteuid().as_raw() {
        return Ok(());
    }
    let line = timeout(TRANSFER_TIME, read_line(&mut client, MAX_REQUEST_BYTES)).await??;
    let response = match serde_json::from_str(&line) {
        Ok(request) => {
            let response = respond(request);
            tokio::select! {
                biased;
                response = response => response,
                _ = client.read_u8() => return Ok(()),
            }
        }
        Err(_) => Response::Report(Report::Refused(
            "the running bot does not know this command; restart it with this version".to_owned(),
        )),
    };
    timeout(TRANSFER_TIME, write_line(&mut client, &response)).await?
}

/// None if no bot is running with this data folder.
pub async fn ask(folder: &Path, request: &Request) -> anyhow::Result<Option<Response>> {
    let mut bot = match connect(folder).await {
        Ok(bot) => bot,
        Err(error) => match error.kind() {
            ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::ConnectionRefused => {
                return Ok(None);
            }
            _ => bail!(
                "cannot open {}: {error}. Run this as the user that runs the bot",
                folder.join(NAME).display()
            ),
        },
    };
    let exchange = async {
        write_line(&mut bot, request).await?;
        read_line(&mut bot, MAX_RESPONSE_BYTES).await
    };
    let line = exchange.await.unwrap_or_default();
    if line.is_empty() {
        bail!("the bot stopped before it answered");
    }
    serde_json::from_str(&line)
        .context("cannot read the running bot's answer; restart it with this version")
}

async fn connect(folder: &Path) -> io::Result<UnixStream> {
    let address = Address::in_folder(folder)?;
    UnixStream::connect(&address.path).await
}

async fn read_line(source: impl AsyncRead + Unpin, limit: u64) -> io::Result<String> {
    let mut line = String::new();
    BufReader::new(source.take(limit))
        .read_line(&mut line)
        .await?;
    Ok(line)
}

async fn write_line(socket: &mut UnixStream, message: &impl Serialize) -> io::Result<()> {
    let line = serde_json::to_string(message)? + "\n";
    socket.write_all(line.as_bytes()).await
}
