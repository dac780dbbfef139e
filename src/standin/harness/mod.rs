//! What tests and `thrice lab` add to the stand-in: `command`s that steer it, `faults` with their
//! `effects` on the network, and a `report` of the bot's conduct. None of it is Lichess's.

mod command;
mod effects;
mod faults;
mod opponent_chat;
pub mod random_faults;
pub mod report;

use std::collections::{BTreeMap, HashMap, HashSet};

use super::{Connection, Millis};

#[derive(Default)]
pub struct Harness {
    faults: faults::Faults,
    /// The faults that have hit requests which the site has yet to answer.
    effects: HashMap<Connection, faults::Effect>,
    /// The end of an outage.
    down_until: Millis,
    known_ports: HashSet<u64>,
    forgotten_ports: HashSet<u64>,
    /// Text that is replaced in every form, reply and line, to play a server that has changed.
    rewrites: Vec<(String, String)>,
    /// By user.
    recent_lines: BTreeMap<String, opponent_chat::RecentLines>,
    calls: report::CallLog,
    /// How many calls were refused for being beyond the budget that all share.
    over_budget: u64,
}
