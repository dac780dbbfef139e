//! `thrice run` as a child process, playing on a stand-in of its own.

use std::path::Path;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, bail};
use tokio::runtime::Builder;

use crate::standin::http::Server;
use crate::standin::{Setup, Standin};

const START_TIMEOUT: Duration = Duration::from_secs(60);
/// How often a wait checks that the process is still there.
const POLL_INTERVAL: Duration = Duration::from_secs(1);

/// The process outlives neither this handle nor, on Unix, our own process, however that ends.
pub struct Bot {
    child: Child,
    pub server: Arc<Server>,
}

impl Drop for Bot {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Gives `work` a temporary folder for its bots, which is kept only if it fails.
pub fn with_folder(work: impl FnOnce(&Path) -> anyhow::Result<()>) -> anyhow::Result<()> {
    let folder = tempfile::Builder::new().prefix("thrice-lab-").tempdir()?;
    work(folder.path()).with_context(|| {
        let folder = folder.keep();
        format!("the run failed; its logs are in {}", folder.display())
    })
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
    /// Returns once the bot is online. `settings` are environment variables. The log and the
    /// history go to `folder`.
    pub fn start(setup: Setup, folder: &Path, settings: &[(&str, String)]) -> anyhow::Result<Self> {
        let server = Server::start(setup.clone())?;
        // An empty environment and folder keep the user's own token and settings out of it.
        let mut command = run_command(&std::env::current_exe()?);
        command
            .env_clear()
            .current_dir(folder)
            .env("LICHESS_URL", &server.url)
            .env("LICHESS_BOT_TOKEN", setup.token)
            .env("THRICE_STATUS__LISTEN", "127.0.0.1:0")
            // Reviews would take processor time from the other processes of the run.
            .env("THRICE_REVIEW__CHAT", "false")
            .env("THRICE_REVIEW__GAMES", "false")
            .envs(settings.iter().cloned())
            .stdin(std::process::Stdio::piped())
            .stderr(std::fs::File::create(folder.join("thrice.log"))?);
        if setup.calls_per_minute == 0 {
            // A server with no limit on calls gets a bot with none.
            command.env("THRICE_LICHESS__CALLS_PER_MINUTE", "6000");
            command.env("THRICE_LICHESS__SERVER_LIMIT", "60000");
        }
        let child = command.spawn()?;
        let mut bot = Self { child, server };
        bot.wait_for(START_TIMEOUT, |standin| standin.is_online().then_some(()))
            .context("the bot did not come online")?;
        Ok(bot)
    }

    pub fn ensure_running(&mut self) -> anyhow::Result<()> {
        match self.child.try_wait()? {
            Some(status) => bail!("the bot exited ({status})"),
            None => Ok(()),
        }
    }

    /// Looks at the stand-in whenever it changes, until `look` finds something.
    pub fn wait_for<T>(
        &mut self,
        timeout: Duration,
        look: impl Fn(&Standin) -> Option<T>,
    ) -> anyhow::Result<T> {
        let started = Instant::now();
        let mut changes = self.server.changes();
        let runtime = Builder::new_current_thread().enable_time().build()?;
        while started.elapsed() < timeout {
            self.ensure_running()?;
            if let Some(found) = self.server.read(&look) {
                return Ok(found);
            }
            let change = async { tokio::time::timeout(POLL_INTERVAL, changes.changed()).await };
            let _ = runtime.block_on(change);
        }
        bail!("nothing happened for {} s", timeout.as_secs())
    }

    /// Stops the process where it is, or lets it go on.
    #[cfg(unix)]
    pub fn set_paused(&self, paused: bool) -> std::io::Result<()> {
        use rustix::process::{Pid, Signal, kill_process};
        let signal = if paused { Signal::STOP } else { Signal::CONT };
        Ok(kill_process(Pid::from_child(&self.child), signal)?)
    }

    #[cfg(not(unix))]
    pub fn set_paused(&self, _: bool) -> std::io::Result<()> {
        Err(std::io::ErrorKind::Unsupported.into())
    }

    /// Resident KiB now and at the peak, threads, and open files. None except on Linux.
    pub fn usage(&self) -> Option<[u64; 4]> {
        let folder = format!("/proc/{}", self.child.id());
        let status = std::fs::read_to_string(format!("{folder}/status")).ok()?;
        let field = |name: &str| -> Option<u64> {
            let value = status.lines().find_map(|line| line.strip_prefix(name))?;
            value.split_whitespace().next()?.parse().ok()
        };
        let files = std::fs::read_dir(format!("{folder}/fd")).ok()?.count() as u64;
        Some([
            field("VmRSS:")?,
            field("VmHWM:")?,
            field("Threads:")?,
            files,
        ])
    }
}
