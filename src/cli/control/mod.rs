//! Lets commands such as `thrice pause` reach the running bot, over a socket in its data folder.
//! A connection carries one [`Request`] and one [`Response`], each a line of JSON.

mod lock;
#[cfg_attr(not(unix), path = "no_socket.rs")]
mod socket;

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use lock::{DataFolderLock, LockError};
pub use socket::{Listener, ask, listen};

use crate::bot::context::operator_command::{OperatorCommand, Report};
use crate::status::StatusReport;

const ANSWER_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Request {
    Status,
    Reload,
    #[serde(rename = "order")]
    Operator(OperatorCommand),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    Status(Box<StatusReport>),
    Report(Report),
}

/// As [`ask`], for a request that the bot answers at once.
pub async fn ask_briefly(folder: &Path, request: &Request) -> anyhow::Result<Option<Response>> {
    let answer = tokio::time::timeout(ANSWER_TIMEOUT, ask(folder, request)).await;
    answer.map_err(|_| anyhow::anyhow!("the bot does not answer; is its process suspended?"))?
}
