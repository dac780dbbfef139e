//! The bots that `thrice lab` starts end with it.

use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};

use crate::support::*;

/// The parent of a process that has not ended.
fn parent_if_alive(pid: i32) -> Option<i32> {
    let stat = std::fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    let mut fields = stat.rsplit(')').next()?.split_whitespace();
    let state = fields.next()?;
    let parent = fields.next()?.parse().ok()?;
    (state != "Z").then_some(parent)
}

/// The children of `parent` that are running `thrice run`.
fn bots_of(parent: i32) -> Vec<i32> {
    let entries = std::fs::read_dir("/proc").unwrap();
    entries
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse().ok())
        .filter(|&pid| parent_if_alive(pid) == Some(parent))
        .filter(|pid| {
            std::fs::read(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|line| line.ends_with(b"\0run\0"))
        })
        .collect()
}

#[test]
fn a_killed_soak_or_match_leaves_no_bot_behind() {
    let engine = format!("'{BINARY}' uci");
    let soak = ["lab", "soak", "--bots", "2"];
    let spar = ["lab", "spar", &engine, "--clock", "60+0"];
    for (arguments, count, signal) in [
        (&soak[..], 2, Signal::TERM),
        (&soak[..], 2, Signal::KILL),
        (&spar[..], 1, Signal::KILL),
    ] {
        let home = Home::empty();
        let mut command = home.command(arguments);
        command.env("TMPDIR", home.path("")).stdout(Stdio::null());
        let lab = Process(command.spawn().unwrap());
        let bots = wait_for("the bots to start", || {
            Some(bots_of(lab.0.id() as i32)).filter(|bots| bots.len() == count)
        });
        // A soak may be killed while it has a bot paused.
        kill_process(Pid::from_raw(bots[0]).unwrap(), Signal::STOP).unwrap();
        kill_process(Pid::from_child(&lab.0), signal).unwrap();
        wait_for("the bots to end", || {
            bots.iter()
                .all(|&pid| parent_if_alive(pid).is_none())
                .then_some(())
        });
    }
}
