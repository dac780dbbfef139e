use serde_json::Value;

use super::*;

/// Reads text that must give no cause for complaint.
fn clean<T: Wire>(text: &str) -> T {
    read(text).flawless().unwrap()
}

fn complaint<T: Wire>(text: &str) -> Unreadable {
    read::<T>(text).unreadable.expect(text)
}

fn id(text: &str) -> Option<Id> {
    text.to_owned().try_into().ok()
}

#[test]
fn odd_fields_read_as_defaults_and_are_named() {
    let line = r#"{"type":"challenge","challenge":{"id":"abc","challenger":null,"destUser":{},
        "rated":"yes","variant":7,"color":null,"timeControl":{"limit":-1},"new":[1]}}"#;
    let challenge = Challenge {
        id: id("abc"),
        ..Challenge::default()
    };
    assert_eq!(read(line).value, Some(Event::Challenge { challenge }));
    assert_eq!(
        complaint::<Event>(line).reason,
        "`challenge.variant` is 7, not an object; \
         `challenge.rated` is \"yes\", not true or false; \
         `challenge.timeControl.limit` is -1, not a whole number from 0 up; \
         `challenge.color` is missing"
    );
}

#[test]
fn an_unknown_field_or_kind_of_event_is_no_complaint() {
    let new = r#"{"type":"somethingNew","x":1}"#;
    assert_eq!(clean::<Event>(new), Event::Unknown);
    assert_eq!(clean::<GameEvent>(new), GameEvent::Unknown);
    let gone = clean::<OpponentGone>(r#"{"gone":true,"n\u0065w":{},"claimWinInSeconds":null}"#);
    assert!(gone.gone);
}

#[test]
fn junk_gives_its_text_and_the_reason() {
    for (junk, reason) in [
        (r#"{"no":"type"}"#, "`type` is missing"),
        (r#"{"type":"challenge"}"#, "`challenge` is missing"),
        ("[]", "it is not an object"),
        ("<html>502</html>", "it is not JSON (expected value"),
        (r#"{"type":"x"} {}"#, "it is not JSON (trailing"),
    ] {
        assert_eq!(read::<Event>(junk).value, None);
        let unreadable = complaint::<Event>(junk);
        assert_eq!(unreadable.text, junk);
        assert!(unreadable.reason.starts_with(reason), "{unreadable}");
    }
}

#[test]
fn a_complaint_is_one_short_line_with_no_token_or_chat() {
    let long = format!("lip_0123456789abcdefghij\n\u{1b}{}", "é".repeat(5000));
    let Unreadable { text, .. } = complaint::<Event>(&long);
    assert!(
        text.starts_with("[token]  éé") && text.ends_with('…'),
        "{text}"
    );
    assert_eq!(text.chars().count(), 601);
    for chat in [
        r#"{"type":"chatLine","room":"player","username":"a","message":"private"}"#,
        r#"{"type":"chatLine","room":"player","username":"a","text":["private"]}"#,
        r#"{"room":"player","text":"private"#,
    ] {
        let said = complaint::<GameEvent>(chat).to_string();
        assert!(said.contains("chat") && !said.contains("private"), "{said}");
    }
}

#[test]
fn an_id_cannot_leave_its_place_in_a_path() {
    let game = read::<GameSummary>(r#"{"gameId":"../../account"}"#).value;
    assert_eq!(game.unwrap().id(), None);
}

#[test]
fn deep_nesting_is_skipped_without_recursion() {
    let nested = format!(
        r#"{{"type":"chatLine","room":"player","text":{}{}}}"#,
        "[".repeat(200_000),
        "]".repeat(200_000)
    );
    let line = ChatLine {
        room: "player".into(),
        ..ChatLine::default()
    };
    assert_eq!(read(&nested).value, Some(GameEvent::ChatLine(line)));
}

#[test]
fn only_the_start_of_a_huge_list_is_kept() {
    let reply = format!(
        r#"{{"nowPlaying":[7,{{"gameId":"a"}}{}]}}"#,
        ",{}".repeat(100_000)
    );
    let games = read::<Playing>(&reply).value.unwrap().games().unwrap();
    assert_eq!(games.len(), 1023);
    assert_eq!(games[0].game_id, id("a"));
    let reason = complaint::<Playing>(&reply).reason;
    assert!(reason.starts_with("`nowPlaying.0` is 7, not an object; `nowPlaying.1.color` is"));
    assert_eq!(reason.split(';').count(), 8);
}

#[test]
fn an_arena_admits_bots_only_if_it_says_so() {
    assert!(!clean::<Arena>(r#"{"variant":"threeCheck"}"#).admits_bots());
    assert!(clean::<Arena>(r#"{"variant":"threeCheck","botsAllowed":true}"#).admits_bots());
}

#[test]
fn an_exported_game_has_what_the_history_needs() {
    let game: FinishedGame = clean(
        r#"{"id":"a","rated":true,"variant":"threeCheck","speed":"blitz","createdAt":5,
        "lastMoveAt":9,"status":"outoftime","source":"friend","winner":"black","moves":"e4 e5",
        "players":{"white":{"user":{"name":"Bo","title":"BOT","id":"bo"},"rating":1500,
        "ratingDiff":-6},"black":{"aiLevel":2}},"clocks":[18003,18003],
        "clock":{"initial":180,"increment":2,"totalTime":260}}"#,
    );
    assert_eq!(Ending::of_game(&game.status, true), Some(Ending::OutOfTime));
    assert_eq!(game.clocks, [18003, 18003]);
    let white = game.players.white.to_player();
    assert_eq!((white.is_bot(), white.rating), (true, Some(1500)));
    assert_eq!(game.players.black.to_player().label(), "Lichess AI level 2");
}

#[test]
#[ignore = "needs ../shared"]
fn shared_every_example_payload_parses() {
    let mut seen = 0;
    for entry in std::fs::read_dir("../shared/lichess-examples").unwrap() {
        let path = entry.unwrap().path();
        let (name, text) = (
            path.file_name().unwrap().to_str().unwrap(),
            std::fs::read_to_string(&path).unwrap(),
        );
        let Some(name) = name.strip_suffix(".json") else {
            continue;
        };
        let whole = |challenge: Challenge| {
            challenge.id.is_some()
                && challenge.challenger.rating.is_some()
                && challenge.variant.key == "standard"
        };
        let value: Value = serde_json::from_str(&text).unwrap();
        let understood = match name {
            _ if name.starts_with("stream-") => match clean(&text) {
                Event::GameStart { game } => {
                    game.id().is_some() && Ending::of_game(&game.status.name, false).is_none()
                }
                Event::GameFinish { game } => {
                    game.id().is_some() && Ending::of_game(&game.status.name, false).is_some()
                }
                Event::Challenge { challenge } | Event::ChallengeCanceled { challenge } => {
                    whole(challenge)
                }
                Event::ChallengeDeclined { challenge } => challenge.decline_reason_key == "generic",
                Event::Unknown => false,
            },
            _ if name.ends_with("Event") => match clean(&text) {
                GameEvent::GameFull(full) => {
                    full.clock.unwrap().initial == 900_000 && full.state.moves.unwrap() == "d2d3"
                }
                GameEvent::GameState(state) => state.wtime == Some(7_598_040.0),
                GameEvent::ChatLine(line) => line.room == "player",
                GameEvent::OpponentGone(gone) => gone.claim_win_in_seconds == Some(8),
                GameEvent::Unknown => false,
            },
            "account-getMyProfile" | "users-getUserPublicData" => {
                clean::<User>(&text).perfs.three_check.unwrap().games > 0
            }
            "bot-getOnlineBots" => clean::<User>(&text).title == "BOT",
            "account-playing" => {
                clean::<Playing>(&text).games().unwrap()[0].seconds_left == Some(1_209_600)
            }
            "challenges-createChallenge"
            | "challenges-showOneChallenge"
            | "schema-ChallengeJson" => whole(clean(&text)),
            "challenges-listYourChallenges" => whole(clean(&value["in"][0].to_string())),
            "challenges-challengeAi" => clean::<StartedGame>(&text).id.is_some(),
            "oauth-testMultipleOauthTokens" => {
                let info = |token: &str| clean::<Option<TokenInfo>>(&value[token].to_string());
                info("lip_badToken").is_none()
                    && info("lip_jose").unwrap().scopes.contains("bot:play")
            }
            "users-getRealTimeUsersStatus" => clean::<Vec<UserStatus>>(&text).len() == 2,
            "schema-Error" | "schema-NotFound" => clean::<ErrorBody>(&text).error.is_some(),
            // thrice does not ask for this.
            "schema-PlayerGameChat" => true,
            _ => value["ok"] == true,
        };
        assert!(understood, "{name}");
        seen += 1;
    }
    assert!(seen >= 29);
}
