//! `thrice report`: one text file with all that thrice's maintainers need to find a fault.

use std::io::{self, ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, bail};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

use crate::bot::recording::WRITE_INTERVAL;
use crate::bot::recording::entry::{Entry, Record};
use crate::bot::recording::files::{self, Recordings, Series};
use crate::bot::recording::private::Secrets;
use crate::cli::control::{self, Request, Response};
use crate::config::{Config, Machine, Sources};
use crate::engine::net::Net;
use crate::engine::simd::Kernel;
use crate::util::text::{escaped, printable};

/// It ends with the format's version.
const HEADER: &str = "thrice report 1";
const MAX_FILE_BYTES: u64 = 16 << 20;

/// Whatever cannot be had is named in the report, which is needed most when things are broken.
pub async fn run(file: &Path, config_flag: Option<&Path>) -> anyhow::Result<()> {
    let config = Sources::read().and_then(|sources| sources.config(config_flag));
    let settings = config.as_ref().ok().map(|config| &config.settings);
    let token = Sources::read().and_then(|sources| sources.token()).ok();
    let secrets = Secrets::new(token, settings);
    let data_dir = Sources::data_dir(&config, config_flag);
    let answer = control::ask_briefly(&data_dir, &Request::Status).await;
    if matches!(answer, Ok(Some(_))) {
        // A running bot writes its recording in batches. Wait for the one with its last moments.
        tokio::time::sleep(WRITE_INTERVAL * 2).await;
    }
    let recordings = Recordings::in_data_folder(&data_dir);
    let or_why = |text: io::Result<String>| match text {
        Ok(text) if text.is_empty() => "None.".to_owned(),
        Ok(text) => text,
        Err(error) => format!("Cannot be read: {error}"),
    };
    let ring = texts(&recordings.ring);
    let has_ring = ring.as_ref().is_ok_and(|ring| !ring.is_empty());
    let trial = text_if_there(&data_dir.join(super::trial::FILE));
    let sections = [
        ("Version", version()),
        ("Machine", machine()),
        ("Settings", describe_settings(&config, &recordings.ring)),
        ("The running bot", running_bot(answer, &secrets)),
        ("Problems", or_why(problems(&recordings.problems))),
        ("The last trial that failed", or_why(Ok(trial))),
        ("Saved games", or_why(texts(&recordings.games))),
        ("The ring", or_why(ring)),
    ];
    let mut report = format!("{HEADER}\n");
    for (title, text) in sections {
        let text = escaped(&secrets.hide(text.trim_end()));
        report += &format!("\n== {title}\n{text}\n");
    }

    if file == Path::new("-") {
        return Ok(io::stdout().write_all(report.as_bytes())?);
    }
    let name = file.display();
    match files::create_private(file, &report) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{name} already exists; give the name of a new file")
        }
        result => result.with_context(|| format!("cannot write {name}"))?,
    }
    say!(
        "Wrote {name} ({} KiB). It holds no token, webhook address, password or other people's \
         chat.",
        report.len().div_ceil(1024)
    );
    if !has_ring {
        say!(
            "It has no recording, as none could be read in {}. If the bot has run, use its working \
             folder or THRICE_DATA_DIR, as the user that runs it.",
            data_dir.display()
        );
    }
    Ok(())
}

fn version() -> String {
    let build = if cfg!(debug_assertions) {
        "debug"
    } else {
        "release"
    };
    format!(
        "thrice {}, a {build} build with net {:08x}\nThis report was written at {:.0}",
        env!("CARGO_PKG_VERSION"),
        Net::embedded_checksum(),
        jiff::Timestamp::now()
    )
}

fn machine() -> String {
    let Machine { cores, memory_mb } = Machine::detect();
    let processors = RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing());
    let system = System::new_with_specifics(processors).ok();
    let processor = system.as_ref().and_then(|system| system.cpus().first());
    let processor = processor.map_or("unknown", |cpu| cpu.brand());
    format!(
        "System: {}, kernel {}\nProcessor: {processor} ({}, {})\n\
         Available: {cores} cores, {memory_mb} MiB\nLoad over 5 minutes: {:.1}",
        System::long_os_version().unwrap_or(std::env::consts::OS.to_owned()),
        System::kernel_version().unwrap_or_default(),
        std::env::consts::ARCH,
        Kernel::detect().name(),
        System::load_average().map_or(f64::NAN, |load| load.five)
    )
}

/// The bot may have had other settings than this command sees.
fn describe_settings(config: &anyhow::Result<Config>, ring: &Series) -> String {
    let now = match config {
        Ok(config) => config.to_toml(),
        Err(error) => format!("They cannot be read: {error:#}\n"),
    };
    let mut last_used = None;
    let _ = ring.read(|record| {
        if let Entry::Settings(text) = record.entry {
            last_used = Some(text);
        }
    });
    match last_used {
        Some(used) if used != now => {
            format!("{now}\n== The settings that the bot last had\n{used}")
        }
        _ => now,
    }
}

/// What `thrice status --json` says.
fn running_bot(answer: anyhow::Result<Option<Response>>, secrets: &Secrets) -> String {
    let mut status = match answer {
        Ok(Some(Response::Status(status))) => status,
        Ok(Some(_)) => return "It gives no status.".to_owned(),
        Ok(None) => return "None.".to_owned(),
        Err(error) => return format!("It cannot be asked: {error:#}"),
    };
    for problem in &mut status.problems {
        problem.text = secrets.hide_in_words(&problem.text);
    }
    for arena in &mut status.arenas {
        arena.text = secrets.hide_in_words(&arena.text);
    }
    serde_json::to_string_pretty(&status).unwrap_or_default()
}

fn problems(series: &Series) -> io::Result<String> {
    let mut text = String::new();
    series.read(|record: Record| {
        if let Some(words) = record.entry.problem_in_words() {
            text += &format!("{}  {}\n", record.date(), printable(&words, 2000));
        }
    })?;
    Ok(text)
}

/// The files as they are, so that those of another version are passed on whole.
fn texts(series: &Series) -> io::Result<String> {
    let files = series.files()?;
    Ok(files.iter().map(|path| text_if_there(path)).collect())
}

fn text_if_there(path: &Path) -> String {
    match crate::util::text::read_file(path, MAX_FILE_BYTES) {
        Ok(text) => format!("{}\n", text.trim_end()),
        Err(error) if error.kind() == ErrorKind::NotFound => String::new(),
        Err(error) => format!("{} cannot be read: {error}\n", path.display()),
    }
}
