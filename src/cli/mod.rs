//! The command line.

mod account;
mod analyse;
mod backup;
mod board;
mod book;
mod challenge;
mod check;
mod control;
mod demo;
mod health;
mod history;
mod logging;
mod operator;
mod play;
mod report;
mod rivals;
mod run;
mod signals;
mod steer;
mod table;
mod trial;

use std::ffi::OsString;
use std::io::{IsTerminal, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::bot::context::operator_command::OperatorCommand;
use crate::cli::control::Request;
use crate::config::{Machine, Sources};
use crate::engine::simd::Kernel;
use crate::engine::{bench, ensure_memory};
use crate::lichess::{Id, Token};
use crate::util::service::block_on;

#[derive(Parser)]
#[command(
    version,
    about,
    after_help = "New here? `thrice play` gives you a game, with no token or network."
)]
struct Cli {
    /// A TOML file of settings [env: THRICE_CONFIG] [default: thrice.toml, if there is one]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Play against thrice in your browser; needs no token or network
    Play(play::Args),
    /// Play on Lichess until stopped
    Run,
    /// Watch a game against a built-in stand-in for Lichess; needs no token or network
    Demo,
    /// Verify the settings, the token and the account, without playing
    Check,
    /// Play one short casual game against Lichess's computer, and say what worked
    Trial,
    /// Make the token's account a BOT account, which cannot be undone
    Upgrade {
        /// Do not ask for confirmation
        #[arg(long)]
        yes: bool,
    },
    /// Say what the running bot is doing, and why
    Status {
        #[arg(long)]
        json: bool,
    },
    /// Have the running bot finish its games and take no new one
    Pause,
    /// Have a paused bot take games again
    Resume,
    /// Have the running bot read its settings again, as SIGHUP does
    Reload,
    /// Have the running bot decline a user from now on
    Block {
        #[arg(value_parser = Id::from_typed_name)]
        user: Id,
    },
    /// Undo `thrice block`, and end any wait that the user is sitting out
    Unblock {
        #[arg(value_parser = Id::from_typed_name)]
        user: Id,
    },
    /// Challenge a user to one game or several
    Challenge(challenge::Args),
    /// List stored games and scores, or export them as PGN
    History(history::Args),
    /// List the three-check bots, our results against them, and when each is next challenged
    Rivals {
        #[arg(long)]
        json: bool,
    },
    /// Find the best lines in positions and the mistakes in games; needs no token
    #[command(alias = "analyze")]
    Analyse(analyse::Args),
    /// Move the opening book between machines
    #[command(subcommand)]
    Book(book::Command),
    /// Copy the history to a new file, or to standard output if FILE is -; safe while the bot runs
    Backup { file: PathBuf },
    /// Put a backup in the history's place, and keep what was there; the bot must be stopped
    Restore(backup::RestoreArgs),
    /// Write a file to send with a bug report, or print it if FILE is -; it holds no secret
    Report { file: PathBuf },
    /// Exit with 0 if the running bot is healthy, and 1 if not
    Health,
    /// Print the effective settings as TOML
    Config,
    /// Speak UCI on standard input and output, for chess GUIs
    Uci,
    /// Search fixed positions and print the node count and speed
    Bench {
        #[arg(long, default_value_t = bench::DEFAULT_DEPTH)]
        #[arg(value_parser = clap::value_parser!(u8).range(1..=60))]
        depth: u8,
        /// The node count repeats only on one thread
        #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..=256))]
        threads: u16,
    },
    /// Self-play, training, matches and soak runs
    #[cfg(feature = "lab")]
    #[command(subcommand)]
    Lab(crate::lab::Command),
    /// Serve the stand-in for Lichess and print its address. For thrice's own tests; it may change
    #[cfg(feature = "lab")]
    #[command(hide = true)]
    Standin(crate::standin::Setup),
}

pub fn main() -> ExitCode {
    let error = match Cli::try_parse_from(arguments()).map(run) {
        Ok(Ok(())) => return ExitCode::SUCCESS,
        // The reader of a pipe, such as `head`, has had enough.
        Ok(Err(error))
            if error
                .downcast_ref::<std::io::Error>()
                .is_some_and(|error| error.kind() == std::io::ErrorKind::BrokenPipe) =>
        {
            return ExitCode::SUCCESS;
        }
        Ok(Err(error)) => (format!("error: {error:#}"), ExitCode::FAILURE),
        Err(usage) if usage.use_stderr() => (usage.to_string(), ExitCode::from(2)),
        Err(help) => help.exit(),
    };
    let (message, code) = error;
    let message = crate::util::text::escaped(&without_tokens(message.trim_end()));
    let _ = writeln!(std::io::stderr(), "{message}");
    code
}

/// Chess GUIs and lichess-bot start an engine with no arguments, and talk to it through a pipe.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if arguments.len() == 1 && input_is_piped() {
        arguments.push("uci".into());
    }
    arguments
}

/// A service or container that was given no command reads `/dev/null`, and should get the usage.
fn input_is_piped() -> bool {
    #[cfg(unix)]
    if let Ok(input) = std::fs::metadata("/dev/stdin") {
        return !std::os::unix::fs::FileTypeExt::is_char_device(&input.file_type());
    }
    !std::io::stdin().is_terminal()
}

/// Text that may quote the user's input, with any token taken out of it.
fn without_tokens(text: &str) -> String {
    let token: Option<Token> = Sources::read().and_then(|sources| sources.token()).ok();
    crate::lichess::redact(&token.map_or_else(|| text.to_owned(), |token| token.scrub(text)))
}

fn run(cli: Cli) -> anyhow::Result<()> {
    let config = || Sources::read()?.config(cli.config.as_deref());
    let settings = || config().map(|config| config.settings);
    let data_dir = || settings().map(|settings| settings.storage.data_dir);
    let token = || Sources::read()?.token();
    let steer = |request| block_on(steer::command(request, cli.config.as_deref()));
    match cli.command {
        Command::Run => block_on(run::run(cli.config.clone())),
        Command::Status { json } => block_on(steer::status(json, cli.config.as_deref())),
        Command::Pause => steer(Request::Operator(OperatorCommand::Pause)),
        Command::Resume => steer(Request::Operator(OperatorCommand::Resume)),
        Command::Reload => steer(Request::Reload),
        Command::Block { user } => steer(Request::Operator(OperatorCommand::Block(user))),
        Command::Unblock { user } => steer(Request::Operator(OperatorCommand::Unblock(user))),
        Command::Demo => block_on(demo::run(settings()?)),
        Command::Check => block_on(check::run(&settings()?, token()?)),
        Command::Trial => block_on(trial::run(settings()?, token()?)),
        Command::Play(args) => block_on(play::run(args, settings()?)),
        Command::Upgrade { yes } => block_on(account::upgrade(&settings()?, token()?, yes)),
        Command::Challenge(args) => block_on(challenge::run(args, settings()?, Sources::read()?)),
        Command::History(args) => history::run(&args, &settings()?),
        Command::Rivals { json } => rivals::run(json, settings()?),
        Command::Analyse(args) => analyse::run(&args, settings),
        Command::Book(command) => block_on(book::run(command, settings()?)),
        Command::Backup { file } => block_on(backup::back_up(&file, &data_dir()?)),
        Command::Restore(args) => backup::restore(args, &data_dir()?),
        Command::Report { file } => block_on(report::run(&file, cli.config.as_deref())),
        Command::Health => health::run(&settings()?),
        Command::Config => {
            say!("{}", without_tokens(config()?.to_toml().trim_end()));
            Ok(())
        }
        Command::Uci => crate::engine::uci::run(Machine::detect().memory_mb),
        Command::Bench { depth, threads } => {
            let memory_mb = Machine::detect().memory_mb;
            ensure_memory(threads.into(), bench::HASH_MB, memory_mb, "--threads")?;
            let bench::Bench { nodes, time } = bench::run(depth, threads.into())?;
            say!(
                "{nodes} nodes {:.0} nps ({})",
                nodes as f64 / time.as_secs_f64(),
                Kernel::detect().name()
            );
            Ok(())
        }
        #[cfg(feature = "lab")]
        Command::Lab(command) => crate::lab::run(command),
        #[cfg(feature = "lab")]
        Command::Standin(setup) => crate::lab::standin::run(setup),
    }
}
