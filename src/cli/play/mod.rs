//! The board of `thrice play`. The person sits at the stand-in, and the real bot meets them there
//! as it would on Lichess.

pub mod command;
mod local;
mod routes;
mod table;
mod view;

pub use local::LocalLichess;
pub use routes::routes;
pub use table::Table;
