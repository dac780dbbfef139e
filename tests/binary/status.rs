use std::io::{Read, Write};
use std::net::TcpStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::people::{stored_review, win_a_queen};
use crate::support::*;

const THREE_DAYS_MS: u64 = 3 * 24 * 3_600_000;

#[test]
fn health_follows_the_event_stream() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_STATUS__UNHEALTHY_AFTER", "500ms")
        .with("THRICE_LICHESS__EVENT_SILENCE", "1500ms");
    let bot = home.start().online();
    let page = bot.page();
    let asker = Home::empty().with(
        "THRICE_STATUS__LISTEN",
        &page.replace("http://127.0.0.1", "0.0.0.0").replace('/', ""),
    );
    let health_becomes = |code: u16| {
        wait_for("health", || {
            (get(&format!("{page}healthz")).0 == code).then_some(())
        });
    };
    health_becomes(200);
    assert_eq!(asker.thrice(&["health"]).stdout(), "ok\n");
    server.orders(&[
        json!({"fault": {"on": "event_stream", "effect": {"status": 503}}}),
        json!({"fault": {"on": "event_line", "effect": "silence"}}),
    ]);
    health_becomes(503);
    asker
        .thrice(&["health"])
        .fails_with("event stream has been down");
    server.order(json!("heal"));
    health_becomes(200);
    drop(bot);
    asker.thrice(&["health"]).fails_with("no bot answers");
}

#[test]
fn metrics_count_what_happened() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    server.fault("move", json!({"status": 429}), 1);
    server.fault("game_stream", json!("cut"), 1);
    server.played_out(
        &server.order(json!({"challenge": {"opponent": {"is": "bot", "resigns_at": 5}}})),
    );
    let text = wait_for("the game to count", || {
        Some(get(&format!("{}metrics", bot.page())).1)
            .filter(|text| text.contains("\"resign\"} 1") && text.contains("remaining 99"))
    });
    for line in [
        "thrice_games_total{result=\"win\",ending=\"resign\"} 1",
        "thrice_rate_limited_total{call=\"move\"} 1",
        "thrice_reconnects_total{stream=\"game_stream\"} 1",
        "thrice_think_seconds_count 3",
        "thrice_lag_seconds_count 3",
        "thrice_nodes_per_second_count",
        "thrice_connected 1",
        "thrice_rating 2000",
        "thrice_games_total{result=\"loss\",ending=\"timeout\"} 0",
        "thrice_games_total{result=\"loss\",ending=\"noStart\"} 0",
        "thrice_declines_total{rule=\"challenge.bots.min_rating\"} 0",
    ] {
        assert!(text.contains(line), "{line}: {text}");
    }
    assert!(
        text.lines()
            .all(|line| line.starts_with("thrice_") || line.starts_with('#'))
    );
}

#[test]
fn a_taken_port_does_not_stop_play() {
    let server = Standin::new();
    let home = server
        .home()
        .with("THRICE_STATUS__LISTEN", &server.url.replace("http://", ""));
    let bot = home.start().online();
    bot.logs("Playing without it");
    server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 4}}})));
}

#[test]
fn the_page_is_read_only_and_serves_stored_games() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let (page, game) = (bot.page(), server.waiting_game("Guest"));
    server.resign(&game);
    wait_for("the rating change", || {
        home.stored_pgn(1).contains("RatingDiff").then_some(())
    });
    assert_eq!(
        get(&format!("{page}page/games/{game}/pgn")),
        (200, home.stored_pgn(1))
    );
    assert_eq!(get(&format!("{page}page/games/nothing")).0, 404);
    assert_eq!(http().post(&page).send("").unwrap().status(), 405);
}

#[test]
fn the_page_is_served_only_under_the_names_that_it_was_meant_for() {
    let server = Standin::new();
    let home = server.home().with("THRICE_STATUS__HOSTS", "bot.example");
    let bot = home.start().online();
    let ask = |host: &str, route: &str| {
        let request = http().get(format!("{}{route}", bot.page()));
        let mut response = request.header("Host", host).call().unwrap();
        let text = response.body_mut().read_to_string().unwrap();
        (response.status().as_u16(), text)
    };
    for route in [
        "",
        "page/live",
        "page/history",
        "page/games",
        "page/main.js",
    ] {
        let (status, text) = ask("rebound.example", route);
        assert!(status == 403 && text.contains("status.hosts"), "{route}");
        for host in ["localhost:8080", "192.0.2.7", "bot.example"] {
            assert_eq!(ask(host, route).0, 200, "{host} {route}");
        }
    }
    for route in ["healthz", "metrics"] {
        wait_for(route, || {
            (ask("rebound.example", route).0 == 200).then_some(())
        });
    }
}

#[test]
fn the_status_names_a_coming_arena_the_challenge_link_and_a_game_without_a_stream() {
    let server = Standin::new();
    server.order(json!({"arena": {"id": "spring", "starts_in_ms": THREE_DAYS_MS}}));
    let home = server.home().with("THRICE_ARENA__JOIN", "spring");
    let _bot = home.start().online();
    let text = wait_for("the arena", || {
        Some(home.thrice(&["status"]).stdout()).filter(|text| text.contains("; starts 20"))
    });
    assert!(text.contains("Arenas:\n  spring  "), "{text}");
    let link = format!("{}/?user=Thrice&variant=threeCheck", server.url);
    assert!(text.contains(&link), "{text}");

    server.order(json!({"fault": {"on": "game_stream", "effect": {"status": 503}}}));
    let game = server.order(json!({"start": {"opponent": {"name": "Unseen"}}}));
    let line = format!(
        "{}/{game}  against Unseen, its stream is failing",
        server.url
    );
    wait_for("the game", || {
        let text = home.thrice(&["status"]).stdout();
        text.contains(&line).then_some(())
    });
}

#[test]
fn overlapping_wins_add_up_in_the_rating_graph() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    let start = json!({"start": {
        "opponent": {"style": "manual", "rating": 2000},
        "moves": "e2e4 e7e5",
        "rated": true,
    }});
    let games = server.orders(&[start.clone(), start.clone(), start]);
    for (stored, game) in (1..).zip(games.iter().rev()) {
        server.wait_for_game(game, |game| game.plies == 3);
        server.resign(game);
        home.stored_pgn(stored);
    }
    let read = |route: &str| -> Value {
        serde_json::from_str(&get(&format!("{}page/{route}", bot.page())).1).unwrap()
    };
    wait_for("the rating changes", || {
        (home.stored_pgn(3).matches("RatingDiff").count() == 3).then_some(())
    });
    let listed = read("games");
    assert_eq!(
        listed["games"][0]["info"]["id"], games[0],
        "the last to end is first"
    );
    let change = listed["games"][0]["info"]["rating_change"]
        .as_i64()
        .unwrap();
    assert!(change > 0);
    assert_eq!(read("history")["ratings"][2][1], 2000 + 3 * change);
    wait_for("the server's rating", || {
        (read("live")["bot"]["rating"] == 2000 + 3 * change).then_some(())
    });
}

#[test]
#[cfg(target_os = "linux")]
fn idle_clients_cannot_starve_play_or_the_health_check() {
    use rustix::process::{Pid, Resource, Rlimit, getrlimit, prlimit, setrlimit};

    let server = Standin::new();
    let home = server.home();
    let log = std::fs::File::create(home.path("log")).unwrap();
    let bot = Process(home.command(&["run"]).stderr(log).spawn().unwrap());
    let files = |count| Rlimit {
        current: count,
        maximum: count,
    };
    prlimit(
        Some(Pid::from_child(&bot.0)),
        Resource::Nofile,
        files(Some(1024)),
    )
    .unwrap();
    setrlimit(Resource::Nofile, files(getrlimit(Resource::Nofile).maximum)).unwrap();
    let address = wait_for("the connection", || {
        let log = std::fs::read_to_string(home.path("log")).unwrap();
        let (_, rest) = log.split_once("status page is at http://")?;
        let (address, _) = rest.split_once('/')?;
        log.contains("connected to")
            .then(|| address.parse().unwrap())
    });

    let connect = || {
        let client = TcpStream::connect_timeout(&address, Duration::from_secs(30)).unwrap();
        client
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        client
    };
    let mut idle: Vec<TcpStream> = (0..1100).map(|_| connect()).collect();
    let mut slow = connect();
    slow.write_all(b"GET / HTTP/1.1\r\nHost:").unwrap();
    assert_eq!(get(&format!("http://{address}/healthz")).0, 200);
    // That answer did not have to wait for the others to time out.
    slow.set_nonblocking(true).unwrap();
    assert_eq!(
        slow.peek(&mut [0]).unwrap_err().kind(),
        std::io::ErrorKind::WouldBlock
    );
    let open_files = std::fs::read_dir(format!("/proc/{}/fd", bot.0.id()))
        .unwrap()
        .count();
    assert!(open_files < 128, "{open_files}");
    server.played_out(&server.order(json!({"challenge": {"opponent": {"resigns_at": 4}}})));

    slow.set_nonblocking(false).unwrap();
    for client in [&mut slow, &mut idle[1099]] {
        assert_eq!(client.read(&mut [0]).unwrap(), 0, "it is closed in the end");
    }
}

#[test]
#[ignore = "needs Chromium and Playwright"]
fn tools_the_page_works_in_a_browser() {
    let server = Standin::new();
    server.order(json!({"person": {"name": "Busy", "is": "bot", "answer": "later"}}));
    server.order(json!({"arena": {"id": "spring", "starts_in_ms": THREE_DAYS_MS}}));
    let home = server
        .home()
        .with("THRICE_ARENA__JOIN", "spring")
        .with("THRICE_MATCHMAKING__ENABLED", "true")
        .with("THRICE_MATCHMAKING__IDLE_TIME", "0s")
        .with("THRICE_CHALLENGE__HUMANS__MIN_RATING", "1000")
        .with("THRICE_LEVELS__DEFAULT", "8")
        .with("THRICE_REVIEW__KILONODES", "200")
        .with("THRICE_REVIEW__CHAT", "true");
    let bot = home.start().online();
    let name = "<img src=x onerror=alert(1)>";
    let finish = |terms: Value, plies: usize, ending: Value| {
        let game = server.order(json!({"start": terms}));
        server.wait_for_game(&game, |game| game.plies == plies);
        bot.logs(&game);
        server.order(json!({"in": [game, {"end": ending}]}));
        game
    };
    let rival = json!({"name": "A_Rival_Of_20_Glyphs", "is": "bot", "style": "manual"});
    let aborted = finish(
        json!({"opponent": rival, "white": false, "moves": "e2e4"}),
        2,
        json!({"status": "aborted"}),
    );
    let mut pawn_moves = Vec::new();
    for (white, black) in [((2, 3), (7, 6)), ((3, 4), (6, 5))] {
        for file in 'a'..='h' {
            pawn_moves.extend([white, black].map(|(from, to)| format!("{file}{from}{file}{to}")));
        }
    }
    let flagged = finish(
        json!({"opponent": rival, "moves": pawn_moves.join(" "), "rated": true}),
        33,
        json!({"status": "outoftime", "bot_wins": false}),
    );
    home.stored_pgn(2);
    let reviewed = win_a_queen(&server);
    stored_review(&bot, &reviewed);
    for white in [true, false] {
        server.played_out(&server.order(
            json!({"challenge": {"opponent": {"name": name}, "white": white, "rated": true}}),
        ));
    }
    home.stored_pgn(5);
    python(
        "fill_history.py",
        &[home.path("data/thrice.db").to_str().unwrap(), "199"],
    );
    // Only a win that was not expected, in a line that nobody else played, gives a preferred line.
    let favourite = json!({"name": "Able", "is": "bot", "style": "manual", "rating": 2500});
    finish(
        json!({"opponent": favourite, "white": false, "moves": "a2a3"}),
        2,
        json!({"status": "resign", "bot_wins": true}),
    );
    home.stored_pgn(200);
    // The script starts from the newest game.
    let backdate = "UPDATE games SET ended_ms = ended_ms - 100000 WHERE opponent = 'Able'";
    let database = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    database.execute_batch(backdate).unwrap();

    let second_server = Standin::new();
    let second_home = second_server.home();
    let second_bot = second_home.start().online();
    let third_server = Standin::new();
    let third_home = third_server.home();
    let third_bot = third_home.start().online();
    let stop_file = home.path("stop");
    let scene = json!({
        "page": bot.page(),
        "server": server.url,
        "name": name,
        "aborted": aborted,
        "flagged": flagged,
        "reviewed": reviewed,
        "stop_file": stop_file,
        "second": {"page": second_bot.page(), "server": second_server.url},
        "third": {"page": third_bot.page(), "server": third_server.url, "process": third_bot.pid()},
    });
    let browser = std::thread::spawn(move || python("check_page.py", &[&scene.to_string()]));
    while !browser.is_finished() && !stop_file.exists() {
        std::thread::sleep(Duration::from_millis(50));
    }
    bot.signal("KILL");
    assert_eq!(browser.join().unwrap().trim(), "ok");
}
