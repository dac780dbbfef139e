//! What the site does on a sound network.

use super::*;
use crate::rules::{Game, uci};

#[test]
fn the_opponents_flag_waits_for_the_streams_timer_which_a_reopen_restarts() {
    let mut client = Client::new();
    let game = client.start_game(false, 1000);
    for _ in 0..5 {
        client.open(&game);
        client.wait(6999);
    }
    assert_eq!(client.game(&game)["status"], "started");
    client.wait(1);
    assert_eq!(client.game(&game)["status"], "outoftime");
    assert_eq!(client.game(&game)["forfeit"], Value::Null);
}

#[test]
fn a_bot_that_returns_sends_no_word_of_it() {
    let mut client = Client::new();
    let game = client.start_game(false, 60_000);
    let stream = client.open(&game);
    client.command(json!({"in": [game, {"leave": 0}]}));
    assert_eq!(client.lines(stream)[1]["gone"], true);
    client.command(json!({"in": [game, "return"]}));
    assert_eq!(client.take(stream), []);
    assert_eq!(
        client
            .call(&format!("POST /api/bot/game/{game}/claim-victory"))
            .0,
        400
    );
}

#[test]
fn a_browser_tab_is_online_and_a_revoked_token_tests_null() {
    let mut client = Client::new();
    assert_eq!(
        client.call("GET /api/users/status").1[0]["online"],
        Value::Null
    );
    client.command(json!({"browser_tab": true}));
    assert_eq!(client.call("GET /api/users/status").1[0]["online"], true);
    client.command(json!("revoke"));
    assert_eq!(
        client.call("POST /api/token/test").1,
        json!({"standin-token": null})
    );
}

#[test]
fn a_correspondence_game_waits_for_days_and_shows_its_moves_only_in_the_list() {
    let mut client = Client::new();
    let terms = json!({"days_per_turn": 3, "white": false, "opponent": {"style": "manual"}});
    let game = client.command(json!({"start": terms}));
    let events = client.send("GET /api/stream/event");
    client.take(events);
    client.command(json!({"in": [game, {"move": "e2e4"}]}));
    client.wait(3_600_500);
    assert!(client.lines(events).iter().all(Value::is_null));
    let listed = client.call("GET /api/account/playing").1["nowPlaying"][0].take();
    assert_eq!(listed["isMyTurn"], true);
    assert_eq!(listed["lastMove"], "e2e4");
    assert_eq!(listed["speed"], "correspondence");
    assert_eq!(listed["secondsLeft"], 71 * 3600 - 1);
    client.standin.hang_up(events);
    client.wait(71 * 3_600_000);
    assert_eq!(client.game(&game)["status"], "outoftime");
}

#[test]
fn a_rated_game_changes_the_rating_and_can_be_exported() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    client.call(&format!("POST /api/bot/game/{game}/resign"));
    let export = client.call(&format!("GET /game/export/{game}")).1;
    assert_eq!(export["status"], "resign");
    assert_eq!(export["winner"], "black");
    assert_eq!(export["moves"], "e4 e5");
    assert_eq!(export["players"]["white"]["rating"], 2000);
    assert_eq!(export["players"]["white"]["ratingDiff"], -23);
    assert_eq!(
        client.call("GET /api/account").1["perfs"]["threeCheck"]["rating"],
        1977
    );
}

#[test]
fn a_long_game_lasts_whatever_the_bot_plays() {
    let mut client = Client::new();
    client.standin.site.setup.calls_per_minute = 0;
    let game = client.command(json!({"start": {"lasts_plies": 600, "white": false}}));
    client.open(&game);
    for _ in 0..300 {
        client.wait(100);
        let position = client.standin.site.running[&game].chess.position();
        let first = shakmaty::Position::legal_moves(position)[0];
        client.send_move(&game, &uci(first));
    }
    let report = client.game(&game);
    assert_eq!(report["status"], "resign");
    assert_eq!(report["clock_ms"], 60_000 - 299 * 100);
    let moves = report["moves"].as_str().unwrap();
    assert_eq!(Game::default().continued(moves).unwrap().ply(), 600);
}

#[test]
fn the_move_after_601_plies_draws() {
    let line = crate::standin::long_games::quiet_line(&mut fastrand::Rng::with_seed(1));
    let line: Vec<String> = line.iter().map(|&mv| uci(mv)).collect();
    let mut client = Client::new();
    let terms = json!({"moves": line[..600].join(" "), "opponent": {"think_ms": 100}});
    let game = client.command(json!({"start": terms}));
    client.send_move(&game, &line[600]);
    assert_eq!(client.game(&game)["status"], "started");
    client.wait(100);
    assert_eq!(client.game(&game)["status"], "draw");
    assert_eq!(client.game(&game)["plies"], 601);
}

#[test]
fn an_arena_pairs_the_bot_until_it_withdraws() {
    let mut client = Client::new();
    client.command(json!({"arena": {"id": "a", "password": "p", "team": "t"}}));
    assert_eq!(client.call("POST /api/tournament/a/join?team=t").0, 400);
    assert_eq!(client.call("POST /api/tournament/a/join?password=p").0, 400);
    let join = "POST /api/tournament/a/join?password=p&team=t";
    assert_eq!(client.call(join).0, 200);
    // Each game comes after 1 s and is lost 16 s later. The third is too near to be stopped.
    client.wait(2 * 17_000 + 900);
    assert_eq!(client.standin.report()["arenas"]["a"]["joined"], true);
    client.call("POST /api/tournament/a/withdraw");
    client.wait(119_000);
    let report = client.standin.report();
    assert_eq!(report["arenas"]["a"]["joined"], false);
    assert_eq!(report["arenas"]["a"]["games"], 3);
    assert_eq!(report["games"]["g0000003"]["status"], "noStart");
    assert_eq!(client.call(join).0, 400);
    client.wait(1000);
    assert_eq!(client.call(join).0, 200);
}

#[test]
fn arenas_end_and_first_joins_are_limited() {
    let mut client = Client::new();
    for (id, status) in [("a", 200), ("b", 200), ("c", 200), ("d", 200), ("e", 400)] {
        client.command(json!({"arena": {"id": id, "lasts_ms": 500}}));
        assert_eq!(
            client.call(&format!("POST /api/tournament/{id}/join")).0,
            status
        );
    }
    client.wait(2000);
    assert_eq!(client.call("GET /api/tournament/a").1["isFinished"], true);
    assert_eq!(client.standin.load(), (0, 0, 0));
}

#[test]
fn all_calls_share_one_budget() {
    let mut client = Client::new();
    for _ in 0..90 {
        assert_eq!(client.call("GET /api/account/playing").0, 200);
        assert_eq!(client.call("POST /api/bot/game/none/move/e2e4").0, 404);
    }
    client.wait(59_999);
    assert_eq!(client.call("POST /api/bot/game/none/move/e2e4").0, 429);
    client.wait(1);
    assert_eq!(client.call("GET /api/account/playing").0, 200);
    let report = client.standin.report();
    assert_eq!(report["over_budget"], 1);
    assert_eq!(report["most_calls"], 181);
    assert_eq!(report["most_side_calls"], 90);
}
