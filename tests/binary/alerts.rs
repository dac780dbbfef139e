use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::Path;
use std::process::Command;
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::*;

const SECRET: &str = "hook-s3cret";

struct Webhook {
    url: String,
    bodies: Receiver<Value>,
}

impl Webhook {
    /// It answers every post with `status`.
    fn new(status: u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/{SECRET}", listener.local_addr().unwrap());
        let (sender, bodies) = channel();
        std::thread::spawn(move || {
            for client in listener.incoming() {
                let mut client = BufReader::new(client.unwrap());
                let lines = client.by_ref().lines().map(Result::unwrap);
                let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
                assert_eq!(head[0], format!("POST /{SECRET} HTTP/1.1"));
                assert!(!head.concat().contains(TOKEN));
                assert!(head.contains(&"x-message: {{.content}}".to_owned()));
                let mut values = serde_json::Deserializer::from_reader(&mut client).into_iter();
                let _ = sender.send(values.next().unwrap().unwrap());
                let reply = format!("HTTP/1.1 {status} X\r\ncontent-length: 0\r\n\r\n");
                client.get_mut().write_all(reply.as_bytes()).unwrap();
            }
        });
        Self { url, bodies }
    }

    #[track_caller]
    fn next_body(&self) -> Value {
        self.bodies.recv_timeout(Duration::from_secs(60)).unwrap()
    }

    #[track_caller]
    fn next_says(&self, text: &str) {
        let body = self.next_body();
        assert!(body["content"].as_str().unwrap().contains(text), "{body}");
    }
}

fn forfeit(server: &Standin, opponent: &str) -> String {
    let game = server.waiting_game(opponent);
    server.order(json!({"in": [game, {"end": {"status": "timeout", "bot_wins": false}}]}));
    game
}

#[test]
fn a_line_that_cannot_be_understood_is_posted_and_stays_text() {
    let (server, webhook) = (Standin::new(), Webhook::new(204));
    let home = server.home().with("THRICE_ALERTS__WEBHOOK", &webhook.url);
    let _bot = home.start().online();
    server.order(json!({"emit": {"line": "<!here>"}}));
    let body = webhook.next_body();
    for (field, line) in [("content", "<!here>"), ("text", "&lt;!here&gt;")] {
        let text = body[field].as_str().unwrap();
        assert!(
            text.contains("cannot understand") && text.ends_with(line),
            "{text}"
        );
    }
}

#[test]
fn a_forfeit_and_a_long_outage_are_posted() {
    let (server, webhook) = (Standin::new(), Webhook::new(204));
    let home = server
        .home()
        .with("THRICE_ALERTS__WEBHOOK", &webhook.url)
        .with("THRICE_ALERTS__OUTAGE_AFTER", "1s");
    let bot = home.start().online();
    let game = forfeit(&server, "Guest");
    let url = &server.url;
    assert_eq!(
        webhook.next_body()["content"],
        format!("thrice (Thrice): forfeited to Guest by being away from the game: {url}/{game}")
    );
    assert!(bot.logs("forfeited").contains("WARN"));

    server.orders(&[
        json!({"fault": {"on": "event_stream", "effect": {"status": 503}}}),
        json!({"close": {}}),
    ]);
    webhook.next_says("not connected for 1s");
    server.order(json!("heal"));
    webhook.next_says("connected again");
}

#[test]
fn a_storage_failure_is_posted_and_a_fatal_exit_once_however_often_it_repeats() {
    let (server, webhook) = (Standin::new(), Webhook::new(200));
    let home = server.home().with("THRICE_ALERTS__WEBHOOK", &webhook.url);
    home.write(
        "data/thrice.db",
        "This is no database, but is long enough to be read as one.",
    );
    let mut bot = home.start().online();
    webhook.next_says("cannot use the history database");
    let metrics = get(&format!("{}metrics", bot.page())).1;
    assert!(metrics.contains("thrice_storage_failing 1"));
    assert!(metrics.contains("thrice_storage_failures_total 1"));

    server.orders(&[json!("revoke"), json!({"close": {}})]);
    assert_eq!(bot.exit_code(), Some(1));
    home.thrice(&["run"]).fails_with("revoked");
    let posts: String = webhook
        .bodies
        .try_iter()
        .map(|body| body["content"].to_string())
        .collect();
    assert_eq!(
        posts.matches("exited: the token is invalid").count(),
        1,
        "{posts}"
    );
}

#[test]
#[cfg(unix)]
fn a_webhook_that_hangs_or_fails_stops_no_game_and_is_never_shown() {
    let server = Standin::new();
    let never_answers = TcpListener::bind("127.0.0.1:0").unwrap();
    let home = server.home();
    let use_webhook = |url: &str| home.write("thrice.toml", format!("alerts.webhook = {url:?}"));
    use_webhook(&format!(
        "http://{}/{SECRET}",
        never_answers.local_addr().unwrap()
    ));
    let bot = home.start().online();
    forfeit(&server, "Guest");
    let _held_open = never_answers.accept().unwrap();
    server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 4}}})));
    bot.logs("cannot post an alert");

    // The alert is kept for a webhook that works.
    let webhook = Webhook::new(200);
    use_webhook(&webhook.url);
    let mut outputs = vec![home.thrice(&["reload"]).stdout()];
    webhook.next_says("forfeited");
    outputs.push(home.thrice(&["config"]).stdout());
    use_webhook(&format!("example.org/{SECRET}"));
    outputs.push(home.thrice(&["reload"]).err);
    outputs.push(home.thrice(&["status", "--json"]).stdout());
    outputs.push(bot.log());
    for output in outputs {
        assert!(
            output.contains("webhook") && !output.contains(SECRET),
            "{output}"
        );
    }
}

#[test]
#[ignore = "needs promtool"]
fn tools_the_alert_rules_fire_and_name_only_metrics_that_exist() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let output = Command::new("promtool")
        .args(["test", "rules"])
        .arg(root.join("tests/tools/alerts_test.yml"))
        .output()
        .unwrap();
    assert!(output.status.success(), "{output:?}");

    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let metrics = get(&format!("{}metrics", bot.page())).1;
    let rules = std::fs::read_to_string(root.join("config/alerts.yml")).unwrap();
    let words = rules.split(|c: char| !c.is_ascii_lowercase() && c != '_');
    for name in words.filter(|word| word.starts_with("thrice_")) {
        assert!(metrics.contains(&format!("\n{name}")), "{name}");
    }
}

#[test]
fn a_trial_posts_its_verdict_and_says_whether_that_worked() {
    for (status, breaks_chat, posted, said) in [
        (204, false, "trial: All held", "ok: alerts"),
        (204, true, "trial: Not all held: chat", "ok: alerts"),
        (
            404,
            false,
            "All held",
            "FAILED: alerts: the webhook answered",
        ),
    ] {
        let (server, webhook) = (Standin::new(), Webhook::new(status));
        server.order(json!({"person": {"is": "ai", "think_ms": 100, "resigns_at": 7}}));
        server.fault("chat", json!("ignore"), u32::from(breaks_chat));
        let home = server.home().with("THRICE_ALERTS__WEBHOOK", &webhook.url);
        let Output { ok, out, err } = home.thrice(&["trial"]);
        assert!(out.contains(said), "{out}");
        assert!(!out.contains(SECRET) && !err.contains(SECRET));
        assert_eq!(ok, status == 204 && !breaks_chat);
        webhook.next_says(posted);
    }
}
