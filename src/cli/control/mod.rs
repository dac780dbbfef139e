//! Lets commands such as `thrice pause` reach the running bot, over a socket in its data folder.
//! A connection carries one [`Request`] and one [`Response`], each a line of JSON.

mod lock;
#[cfg_attr(not(unix), path = "no_socket.rs")]
mod socket;

use serde::{Deserialize, Serialize};

pub use lock::{DataFolderLock, LockError};
pub use socket::{Listener, ask, listen};

use crate::bot::context::operator_command::{OperatorCommand, Report};
use crate::status::StatusReport;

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
