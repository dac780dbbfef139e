//! `thrice run` as a child process, playing on the stand-in.

use std::path::Path;
use std::process::{Child, Command};

use crate::standin::Setup;

/// The settings for runs that measure something other than the limits on calls.
pub fn unlimited_calls() -> [(&'static str, String); 2] {
    [
        ("THRICE_LICHESS__CALLS_PER_MINUTE", "6000".into()),
        ("THRICE_LICHESS__SERVER_LIMIT", "60000".into()),
    ]
}

/// It outlives neither this handle nor, on Unix, this process, however that ends.
pub struct Bot(Child);

impl Drop for Bot {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// What a process holds.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub resident_mib: f64,
    pub peak_mib: f64,
    pub threads: u64,
    pub files: usize,
}

/// A process that is killed cannot clean up, but its pipes close. So a shell leaves a subshell
/// waiting on a pipe from us, and then becomes the bot. When the pipe closes, the subshell kills
/// their process group, which holds only the two of them.
#[cfg(unix)]
fn run_command(thrice: &Path) -> Command {
    use std::os::unix::process::CommandExt;
    const SCRIPT: &str = r#"
        exec 3<&0 </dev/null
        (read -r line <&3; kill -s KILL 0) &
        exec "$0" run 3<&-
    "#;
    let mut command = Command::new("/bin/sh");
    command.args(["-c", SCRIPT]).arg(thrice).process_group(0);
    command
}

#[cfg(not(unix))]
fn run_command(thrice: &Path) -> Command {
    let mut command = Command::new(thrice);
    command.arg("run");
    command
}

impl Bot {
    /// `settings` are environment variables. The log and the history go to `folder`.
    pub fn start(url: &str, folder: &Path, settings: &[(&str, String)]) -> anyhow::Result<Self> {
        // An empty environment and folder keep the user's own token and settings out of it.
        let child = run_command(&std::env::current_exe()?)
            .env_clear()
            .current_dir(folder)
            .env("LICHESS_URL", url)
            .env("LICHESS_BOT_TOKEN", Setup::default().token)
            .env("THRICE_STATUS__LISTEN", "127.0.0.1:0")
            // Reviews would take processor time from the other processes of the run.
            .env("THRICE_REVIEW__CHAT", "false")
            .env("THRICE_REVIEW__GAMES", "false")
            .envs(settings.iter().cloned())
            .stdin(std::process::Stdio::piped())
            .stderr(std::fs::File::create(folder.join("thrice.log"))?)
            .spawn()?;
        Ok(Self(child))
    }

    pub fn ensure_running(&mut self) -> anyhow::Result<()> {
        match self.0.try_wait()? {
            Some(status) => anyhow::bail!("the bot exited ({status})"),
            None => Ok(()),
        }
    }

    /// Stops the process where it is, or lets it go on.
    #[cfg(unix)]
    pub fn set_paused(&self, paused: bool) -> std::io::Result<()> {
        use rustix::process::{Pid, Signal, kill_process};
        let signal = if paused { Signal::STOP } else { Signal::CONT };
        Ok(kill_process(Pid::from_child(&self.0), signal)?)
    }

    #[cfg(not(unix))]
    pub fn set_paused(&self, _: bool) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// None except on Linux.
    pub fn usage(&self) -> Option<Usage> {
        let folder = format!("/proc/{}", self.0.id());
        let status = std::fs::read_to_string(format!("{folder}/status")).ok()?;
        let field = |name: &str| -> Option<u64> {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse().ok()
        };
        Some(Usage {
            resident_mib: field("VmRSS:")? as f64 / 1024.0,
            peak_mib: field("VmHWM:")? as f64 / 1024.0,
            threads: field("Threads:")?,
            files: std::fs::read_dir(format!("{folder}/fd")).ok()?.count(),
        })
    }
}
