//! `thrice history --summary`, and the same on the page and in the metrics.

use serde_json::{Value, json};

use crate::support::*;

fn summary(home: &Home, flags: &[&str]) -> Value {
    let arguments = [&["history", "--summary", "--json"], flags].concat();
    serde_json::from_str(&home.thrice(&arguments).stdout()).unwrap()
}

#[test]
fn the_week_is_the_same_in_the_terminal_on_the_page_and_in_the_metrics() {
    let server = Standin::new();
    let home = server.home();
    let bot = home.start().online();
    for (name, kind, white, status, bot_wins) in [
        ("Ann", "human", true, "resign", true),
        ("Ann", "human", false, "resign", true),
        ("Bob", "human", true, "outoftime", false),
        ("Robo", "bot", false, "variantEnd", false),
        ("Cy", "human", true, "aborted", false),
    ] {
        let opponent = json!({"name": name, "is": kind, "style": "manual"});
        let moves = if white { "e2e4 e7e5" } else { "e2e4" };
        let terms = json!({"opponent": opponent, "white": white, "rated": true, "moves": moves});
        let game = server.order(json!({"start": terms}));
        server.wait_for_game(&game, |game| game.moves.len() > moves.len());
        let winner = (status != "aborted").then_some(bot_wins);
        server.order(json!({"in": [game, {"end": {"status": status, "bot_wins": winner}}]}));
    }
    for terms in [
        json!({"variant": "atomic"}),
        json!({"variant": "standard"}),
        json!({"initial_ms": 15_000}),
    ] {
        server.order(json!({"challenge": terms}));
    }
    let pgn = wait_for("the rating changes", || {
        Some(home.stored_pgn(5)).filter(|pgn| pgn.matches("RatingDiff").count() == 4)
    });
    let changes = pgn.split("RatingDiff \"").skip(1);
    let change: i32 = changes
        .map(|tag| tag.split('"').next().unwrap().parse::<i32>().unwrap())
        .sum();
    let declines = json!([{"rule": "variant", "count": 2}, {"rule": "ultrabullet", "count": 1}]);
    let week = wait_for("the declines", || {
        Some(summary(&home, &["--since", "7d"])).filter(|week| week["declines"] == declines)
    });
    assert_eq!(week["rating_change"], change);
    let tally = |wins, losses| json!({"wins": wins, "draws": 0, "losses": losses});
    assert_eq!(
        [&week["against_people"], &week["against_bots"]],
        [
            &json!({"white": tally(1, 1), "black": tally(1, 0)}),
            &json!({"white": tally(0, 0), "black": tally(0, 1)})
        ]
    );
    let people = |came_back| json!({"came": 2, "played_again": 1, "came_back": came_back});
    assert_eq!(week["people"], people(0));
    // Bob's game was lost on time with most of a minute on our clock.
    assert_eq!(
        week["rated_losses"],
        json!({"chess": 1, "time": 0, "network": 1})
    );

    let text = home.thrice(&["history", "--summary"]).stdout();
    assert!(text.lines().count() <= 24 && text.lines().all(|line| line.len() <= 80));
    assert!(text.contains("network: Bob") && text.contains("chess: Robo"));
    let page = get(&format!("{}page/week", bot.page())).1;
    let rows: Vec<(String, String)> = serde_json::from_str(&page).unwrap();
    assert_eq!(rows.len(), text.lines().count());
    for ((label, value), line) in rows.iter().zip(text.lines()) {
        assert!(line.starts_with(label) && line.ends_with(value), "{line}");
    }
    let metrics = get(&format!("{}metrics", bot.page())).1;
    for series in [
        r#"results_total{opponent="person",color="white",rated="true",result="win"} 1"#,
        r#"results_total{opponent="bot",color="black",rated="true",result="loss"} 1"#,
        r#"results_total{opponent="bot",color="black",rated="false",result="draw"} 0"#,
        r#"rated_losses_total{cause="network"} 1"#,
        r#"rated_losses_total{cause="time"} 0"#,
    ] {
        assert!(metrics.contains(series), "{series}");
    }
    assert!(!metrics.contains("Robo"));

    drop(bot);
    let two_weeks_back = "UPDATE games SET ended_ms = ended_ms - 14 * 86400000
            WHERE opponent = 'Robo' OR opponent = 'Ann' AND we_are_white;
        UPDATE declines SET at_ms = at_ms - 14 * 86400000 WHERE rule = 'variant'";
    let database = rusqlite::Connection::open(home.path("data/thrice.db")).unwrap();
    database.execute_batch(two_weeks_back).unwrap();
    let week = summary(&home, &["--since", "7d"]);
    assert_eq!(week["people"], people(1));
    assert_eq!(week["rated_losses"]["chess"], 0);
    assert_eq!(week["declines"], json!([declines[1]]));
    assert_eq!(summary(&home, &[])["declines"], declines);
}

#[test]
fn an_older_history_has_a_summary_and_so_has_none() {
    let home = Home::empty();
    assert_eq!(summary(&home, &[])["rating_change"], 0);
    home.write("data/thrice.db", include_bytes!("../fixtures/history-1.db"));
    assert_eq!(summary(&home, &[])["latest_losses"][0]["cause"], "chess");
}
