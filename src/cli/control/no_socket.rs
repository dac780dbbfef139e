//! Takes the place of `socket.rs` on systems without Unix sockets, where a bot cannot be steered.

use std::io;
use std::path::Path;

use super::{DataFolderLock, Request, Response};

pub struct Listener;

pub fn listen<F>(_: &Path, _: &DataFolderLock, _: impl Fn(Request) -> F) -> io::Result<Listener> {
    Err(io::ErrorKind::Unsupported.into())
}

pub async fn ask(_: &Path, _: &Request) -> anyhow::Result<Option<Response>> {
    Ok(None)
}
