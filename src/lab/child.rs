//! `thrice run` as a child process, playing on the stand-in.

use std::path::Path;
use std::process::{Child, Stdio};

use crate::standin::Setup;

/// It does not outlive this handle.
pub struct Bot(Child);

impl Drop for Bot {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

impl Bot {
    /// `settings` are environment variables. The log and the history go to `folder`.
    pub fn start(url: &str, folder: &Path, settings: &[(&str, String)]) -> anyhow::Result<Self> {
        // An empty environment and folder keep the user's own token and settings out of it.
        let child = std::process::Command::new(std::env::current_exe()?)
            .arg("run")
            .env_clear()
            .current_dir(folder)
            .env("LICHESS_URL", url)
            .env("LICHESS_BOT_TOKEN", Setup::default().token)
            .env("THRICE_STATUS__LISTEN", "127.0.0.1:0")
            .envs(settings.iter().cloned())
            .stdin(Stdio::null())
            .stderr(std::fs::File::create(folder.join("thrice.log"))?)
            .spawn()?;
        Ok(Self(child))
    }

    pub fn ensure_running(&mut self) -> anyhow::Result<()> {
        self.0
            .try_wait()?
            .map_or(Ok(()), |status| anyhow::bail!("the bot exited ({status})"))
    }

    /// Resident and peak memory in MiB, threads and open files.
    fn usage(&self) -> Option<[f64; 4]> {
        let folder = format!("/proc/{}", self.0.id());
        let status = std::fs::read_to_string(format!("{folder}/status")).ok()?;
        let field = |name: &str| {
            status.lines().find_map(|line| {
                line.strip_prefix(name)?
                    .split_whitespace()
                    .next()?
                    .parse::<f64>()
                    .ok()
            })
        };
        Some([
            field("VmRSS:")? / 1024.0,
            field("VmHWM:")? / 1024.0,
            field("Threads:")?,
            std::fs::read_dir(format!("{folder}/fd")).ok()?.count() as f64,
        ])
    }

    pub fn usage_line(&self, label: &str) -> String {
        let line = |[resident, peak, threads, files]: [f64; 4]| {
            format!("{label:>12} {resident:8.1} {peak:8.1} {threads:8} {files:6}")
        };
        self.usage().map_or(
            format!("{label:>12}  (resources can be read only on Linux)"),
            line,
        )
    }
}
