use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};

use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;

/// Not in Lichess's own shape, so that hiding it cannot rely on that.
pub const TOKEN: &str = "s3cret-test-token";
pub const BINARY: &str = env!("CARGO_BIN_EXE_thrice");

/// The limit is there to end a hung test, not to measure speed.
#[track_caller]
pub fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = check() {
            return found;
        }
        assert!(
            started.elapsed() < Duration::from_secs(180),
            "gave up waiting for {what}"
        );
        std::thread::sleep(Duration::from_millis(25));
    }
}

pub fn http() -> ureq::Agent {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .build()
        .into()
}

pub fn get(url: &str) -> (u16, String) {
    let mut response = http().get(url).call().unwrap();
    (
        response.status().as_u16(),
        response.body_mut().read_to_string().unwrap(),
    )
}

pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Output {
    pub ok: bool,
    pub out: String,
    pub err: String,
}

impl Output {
    #[track_caller]
    pub fn stdout(self) -> String {
        assert!(self.ok, "{}{}", self.out, self.err);
        self.out
    }

    #[track_caller]
    pub fn fails_with(self, advice: &str) {
        assert!(
            !self.ok && self.err.contains(advice),
            "{}{}",
            self.out,
            self.err
        );
    }
}

/// A working folder and an environment that can reach nothing but loopback.
pub struct Home {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

impl Home {
    pub fn empty() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
        .with("LICHESS_URL", "http://127.0.0.1:9")
        .with("THRICE_STATUS__LISTEN", "127.0.0.1:0")
        .with("THRICE_REVIEW__KILONODES", "200")
    }

    /// It sets nothing but the server's address and the token.
    pub fn with_defaults(server: &Standin) -> Self {
        let mut home = Self::empty();
        home.variables.clear();
        home.with("LICHESS_URL", &server.url)
            .with("LICHESS_BOT_TOKEN", TOKEN)
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), bytes).unwrap();
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(BINARY);
        command
            .args(arguments)
            .env_clear()
            .envs(self.variables.clone())
            .current_dir(self.folder.path());
        command
    }

    pub fn thrice(&self, arguments: &[&str]) -> Output {
        self.piped(arguments, b"")
    }

    pub fn piped(&self, arguments: &[&str], input: &[u8]) -> Output {
        Self::run(self.command(arguments), input)
    }

    /// With 256 MiB of address space.
    #[cfg(target_os = "linux")]
    pub fn in_little_memory(&self, arguments: &[&str], input: &[u8]) -> Output {
        let mut command = Command::new("/bin/sh");
        command
            .args(["-c", r#"ulimit -v 262144 && exec "$0" "$@""#, BINARY])
            .args(arguments)
            .env_clear()
            .envs(self.variables.clone())
            .current_dir(self.folder.path());
        Self::run(command, input)
    }

    /// Every run also checks that there was no panic and that the token was not shown.
    fn run(mut command: Command, input: &[u8]) -> Output {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let _ = child.stdin.take().unwrap().write_all(input);
        let output = child.wait_with_output().unwrap();
        let [out, err] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_clean(&format!("{out}{err}"));
        Output {
            ok: output.status.success(),
            out,
            err,
        }
    }

    pub fn start(&self) -> Bot {
        let (log, path) = tempfile::NamedTempFile::new_in(self.folder.path())
            .unwrap()
            .keep()
            .unwrap();
        Bot {
            process: Process(
                self.command(&["run"])
                    .stdout(log.try_clone().unwrap())
                    .stderr(log)
                    .spawn()
                    .unwrap(),
            ),
            log: path,
        }
    }

    #[track_caller]
    pub fn status(&self) -> Status {
        serde_json::from_str(&self.thrice(&["status", "--json"]).stdout()).unwrap()
    }

    pub fn stored_pgn(&self, games: usize) -> String {
        wait_for("the history", || {
            Some(self.thrice(&["history", "--pgn"]).out)
                .filter(|pgn| pgn.matches("[Event ").count() == games)
        })
    }
}

fn assert_clean(output: &str) {
    assert!(
        !output.contains(TOKEN) && !output.contains("panicked"),
        "{output}"
    );
}

pub struct Bot {
    process: Process,
    log: PathBuf,
}

impl Bot {
    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap_or_default()
    }

    /// The first log line with `text` in it.
    #[track_caller]
    pub fn logs(&self, text: &str) -> String {
        wait_for(text, || {
            self.log()
                .lines()
                .find(|line| line.contains(text))
                .map(str::to_owned)
        })
    }

    pub fn online(self) -> Self {
        self.logs("connected to");
        self
    }

    /// With a trailing slash.
    pub fn page(&self) -> String {
        self.logs("status page is at")
            .split(' ')
            .next_back()
            .unwrap()
            .to_owned()
    }

    pub fn pid(&self) -> u32 {
        self.process.0.id()
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("sh")
                .args(["-c", &format!("kill -{name} {}", self.process.0.id())])
                .status()
                .unwrap()
                .success()
        );
    }

    #[cfg(target_os = "linux")]
    pub fn peak_memory_mib(&self) -> u64 {
        let status =
            std::fs::read_to_string(format!("/proc/{}/status", self.process.0.id())).unwrap();
        let line = status
            .lines()
            .find(|line| line.starts_with("VmHWM"))
            .unwrap();
        line.split_whitespace()
            .nth(1)
            .unwrap()
            .parse::<u64>()
            .unwrap()
            / 1024
    }

    pub fn exit_status(&mut self) -> Option<ExitStatus> {
        self.process.0.try_wait().unwrap()
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        wait_for("the exit", || self.exit_status()).code()
    }
}

impl Drop for Bot {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.log());
        } else {
            assert_clean(&self.log());
        }
    }
}

pub struct Standin {
    _process: Process,
    pub url: String,
}

impl Standin {
    pub fn new() -> Self {
        Self::with(&[])
    }

    pub fn with(flags: &[&str]) -> Self {
        // The tests play far faster than Lichess would allow.
        let fast = ["--keep-alive-ms", "300", "--calls-per-minute", "0"];
        Self::start(&[&fast, flags].concat())
    }

    /// With Lichess's own keep-alives and limit on calls.
    pub fn at_real_pace() -> Self {
        Self::start(&[])
    }

    fn start(flags: &[&str]) -> Self {
        let mut child = Command::new(BINARY)
            .args(["standin", "--token", TOKEN])
            .args(flags)
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let url = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .unwrap()
            .unwrap();
        Self {
            _process: Process(child),
            url,
        }
    }

    /// A home from which the bot plays here, quickly.
    pub fn home(&self) -> Home {
        let home = Home::empty()
            .with("LICHESS_URL", &self.url)
            .with("LICHESS_BOT_TOKEN", TOKEN)
            .with("THRICE_LICHESS__CALLS_PER_MINUTE", "6000")
            .with("THRICE_REVIEW__CHAT", "false")
            .with("THRICE_REVIEW__GAMES", "false")
            .with("THRICE_LOG__LEVEL", "debug");
        home.with("THRICE_ENGINE__MAX_MOVE_TIME", "20ms")
            .with("THRICE_ENGINE__HASH_MB", "8")
            .with("THRICE_ENGINE__THREADS", "1")
            .with("THRICE_CHALLENGE__CONCURRENCY", "4")
    }

    /// Carries out the commands together, and gives the ids that they made.
    pub fn orders(&self, commands: &[Value]) -> Vec<String> {
        let reply = http()
            .post(format!("{}/standin", self.url))
            .send(json!(commands).to_string())
            .unwrap()
            .body_mut()
            .read_to_string()
            .unwrap();
        let results: Vec<Value> = serde_json::from_str(&reply).expect(&reply);
        results
            .iter()
            .map(|id| id.as_str().unwrap_or_default().to_owned())
            .collect()
    }

    pub fn order(&self, command: Value) -> String {
        self.orders(&[command]).remove(0)
    }

    pub fn fault(&self, on: &str, effect: Value, times: u32) {
        self.order(json!({"fault": {"on": on, "effect": effect, "times": times}}));
    }

    pub fn summary(&self) -> Summary {
        serde_json::from_str(&get(&format!("{}/standin", self.url)).1).unwrap()
    }

    pub fn calls_to(&self, route: Route) -> Vec<Call> {
        let calls = self.summary().calls.into_iter();
        calls.filter(|call| call.kind == route).collect()
    }

    #[track_caller]
    pub fn wait_for_calls(&self, route: Route, count: usize) -> Vec<Call> {
        wait_for(&format!("{count} calls to {route:?}"), || {
            Some(self.calls_to(route)).filter(|calls| calls.len() >= count)
        })
    }

    #[track_caller]
    pub fn wait_for_game(&self, id: &str, such: impl Fn(&Game) -> bool) -> Game {
        wait_for(id, || self.summary().games.remove(id).filter(&such))
    }

    /// Waits for the end of a game, which must be decided on the board.
    #[track_caller]
    pub fn played_out(&self, id: &str) -> Game {
        let game = self.wait_for_game(id, |game| game.status != "started");
        assert!(
            ["variantEnd", "mate", "resign", "draw"].contains(&game.status.as_str())
                && game.illegal_moves == 0,
            "{game:?}"
        );
        game
    }

    /// Starts a game that then waits for the opponent to be told to move, after our second move.
    pub fn waiting_game(&self, name: &str) -> String {
        let opponent = json!({"name": name, "style": "manual"});
        let terms = json!({"opponent": opponent, "moves": "e2e4 e7e5", "rated": true});
        let game = self.order(json!({"start": terms}));
        self.wait_for_game(&game, |game| game.plies == 3);
        game
    }

    pub fn resign(&self, game: &str) {
        self.order(json!({"in": [game, {"end": {"status": "resign", "bot_wins": true}}]}));
    }
}

// The reports below have only the fields that tests read. A field that the JSON lacks is an error.
// That is why each `Option` names its deserializer: serde would otherwise take it to be `None`.

/// The stand-in's `GET /standin`.
#[derive(Debug, Deserialize)]
pub struct Summary {
    pub games: BTreeMap<String, Game>,
    /// Those that are open.
    pub challenges: Vec<String>,
    pub arenas: BTreeMap<String, Arena>,
    /// Oldest first.
    pub calls: Vec<Call>,
    pub call_counts: BTreeMap<Route, u64>,
    /// Calls that were refused for being beyond the limit.
    pub over_budget: u64,
    /// Limits that the bot broke.
    pub violations: Vec<String>,
    /// Of games with a real-time clock.
    pub most_at_once: usize,
}

/// From the bot's side.
#[derive(Debug, Deserialize)]
pub struct Game {
    pub status: String,
    #[serde(deserialize_with = "Option::deserialize")]
    pub won: Option<bool>,
    pub moves: String,
    pub plies: usize,
    pub clock_ms: u64,
    /// The bot has the game's stream open.
    pub attended: bool,
    pub illegal_moves: u32,
}

#[derive(Debug, Deserialize)]
pub struct Arena {
    pub joined: bool,
}

#[derive(Debug, Deserialize)]
pub struct Call {
    /// In milliseconds since the Unix epoch.
    pub at: u64,
    pub kind: Route,
    pub path: String,
    pub form: BTreeMap<String, String>,
    /// Tells the bot's sockets apart.
    pub port: u64,
}

/// As in `src/standin/request.rs`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Route {
    TokenTest,
    Account,
    Upgrade,
    Playing,
    EventStream,
    OnlineBots,
    Status,
    GameStream,
    Move,
    Chat,
    Abort,
    Resign,
    Claim,
    Draw,
    Takeback,
    Accept,
    Decline,
    Cancel,
    Challenge,
    ChallengeAi,
    Arena,
    Join,
    Withdraw,
    Export,
    UserGames,
    Unknown,
}

/// The bot's `thrice status --json`.
#[derive(Debug, Deserialize)]
pub struct Status {
    #[serde(deserialize_with = "Option::deserialize")]
    pub account: Option<String>,
    pub connected: bool,
    pub paused: bool,
    pub games: Vec<RunningGame>,
    #[serde(deserialize_with = "Option::deserialize")]
    pub idle: Option<Idle>,
    pub blocked: Vec<String>,
    pub problems: Vec<Problem>,
    pub book_positions: usize,
}

#[derive(Debug, Deserialize)]
pub struct RunningGame {
    pub id: String,
    pub stream_failing: bool,
}

#[derive(Debug, Deserialize)]
pub struct Idle {
    pub reason: String,
}

#[derive(Debug, Deserialize)]
pub struct Problem {
    pub ongoing: bool,
    #[serde(deserialize_with = "Option::deserialize")]
    pub over_at_ms: Option<u64>,
}

pub fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../shared")
        .join(name)
}

/// Runs one of the scripts in `tests/tools` and gives its output.
pub fn python(script: &str, arguments: &[&str]) -> String {
    let script = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/tools")
        .join(script);
    let output = Command::new(std::env::var("PYTHON").unwrap_or("python3".into()))
        .arg(script)
        .args(arguments)
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8(output.stdout).unwrap()
}
