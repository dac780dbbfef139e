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
    assert_eq!(listed["secondsLeft"], 71 * 3600);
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
    assert_eq!(
        client.call("GET /api/tournament/a").0,
        404,
        "it had no game"
    );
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

#[test]
fn the_list_of_games_rounds_the_clock_and_castles_onto_the_rook() {
    let mut client = Client::new();
    let moves = "e2e4 e7e6 g1f3 g8f6 f1e2 f8e7 e1g1";
    client.command(json!({"start": {"moves": moves, "white": false}}));
    for (wait, seconds) in [(499, 60), (2, 59)] {
        client.wait(wait);
        let listed = client.call("GET /api/account/playing").1["nowPlaying"][0].take();
        assert_eq!(listed["secondsLeft"], seconds);
        assert_eq!(listed["lastMove"], "e1h1");
    }
}

#[test]
fn a_users_games_are_the_finished_ones_that_began_since_newest_first() {
    let mut client = Client::new();
    let mut games = Vec::new();
    for _ in 0..4 {
        games.push(client.start_game(true, 60_000));
        client.wait(1000);
    }
    client.send_move(&games[2], "g1f3");
    let aborted = client.command(json!({"start": {}}));
    for game in games[..3].iter().chain([&aborted]) {
        client.call(&format!("POST /api/bot/game/{game}/resign"));
    }
    let mut listed = |query: &str| -> Vec<Value> {
        let connection = client.send(&format!("GET /api/games/user/thrice?{query}"));
        let [Packet::Reply { body, .. }] = &client.take(connection)[..] else {
            panic!("no reply");
        };
        body.lines().map(|line| line.parse().unwrap()).collect()
    };
    let since = listed(&format!("since={}", START + 1));
    let ids: Vec<&Value> = since.iter().map(|game| &game["id"]).collect();
    assert_eq!(ids, [&json!(games[2]), &json!(games[1])]);
    assert_eq!(listed(&format!("until={}", START + 1))[0]["id"], games[0]);
    assert!(listed(&format!("until={START}")).is_empty());
    assert!(listed("perfType=threeCheck").is_empty(), "the index lags");
    let newest = listed("max=1&clocks=true");
    assert_eq!(newest.len(), 1);
    assert_eq!(newest[0]["moves"], "e4 e5 Nf3");
    assert_eq!(newest[0]["clocks"], json!([6000, 6000, 5800]));
}

#[test]
fn a_bot_with_no_bio_is_not_listed() {
    let mut client = Client::new();
    client.send("GET /api/stream/event");
    assert_eq!(client.call("GET /api/bot/online").1["id"], "thrice");
    client.standin.site.account.has_bio = false;
    assert_eq!(client.call("GET /api/bot/online").1, Value::Null);
    assert_eq!(client.call("GET /api/account").1["profile"], Value::Null);
}

#[test]
fn an_arena_closed_to_bots_does_not_say_so() {
    let mut client = Client::new();
    client.command(json!({"arena": {"id": "a", "bots_allowed": false}}));
    let arena = client.call("GET /api/tournament/a").1;
    assert_eq!(
        (&arena["id"], arena.get("botsAllowed")),
        (&json!("a"), None)
    );
}

#[test]
fn a_challenge_to_the_ai_starts_a_casual_game_at_once() {
    let mut client = Client::new();
    let events = client.send("GET /api/stream/event");
    assert_eq!(client.call("POST /api/challenge/ai?level=9").0, 400);
    let (status, game) = client.call("POST /api/challenge/ai?level=2&rated=true&clock.limit=60");
    assert_eq!(status, 201);
    let started = client.lines(events)[0]["game"].take();
    assert_eq!(started["gameId"], game["id"]);
    assert_eq!(started["source"], "ai");
    assert_eq!(started["rated"], false);
    assert_eq!(started["opponent"]["ai"], 2);
}

#[test]
fn a_granted_takeback_undoes_the_opponents_move_and_the_reply() {
    let mut client = Client::new();
    let game = client.start_game(false, 60_000);
    let grant = format!("POST /api/bot/game/{game}/takeback/yes");
    for _ in 0..2 {
        client.command(json!({"in": [game, {"move": "g1f3"}]}));
        client.wait(5000);
        client.send_move(&game, "b8c6");
        client.call(&grant);
        assert_eq!(client.game(&game)["plies"], 4);
        client.command(json!({"in": [game, "ask_takeback"]}));
        client.call(&grant);
        assert_eq!(client.game(&game)["moves"], "e2e4 e7e5");
        assert_eq!(client.game(&game)["clock_ms"], 60_000);
    }
}

#[test]
fn a_challenge_to_nobody_is_a_400_and_one_to_oneself_a_404() {
    let mut client = Client::new();
    assert_eq!(client.call("POST /api/challenge/Nobody").0, 400);
    assert_eq!(client.call("POST /api/challenge/thrice").0, 404);
}
