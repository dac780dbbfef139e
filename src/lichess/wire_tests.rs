use std::collections::HashMap;

use serde_json::Value;

use super::*;

#[test]
fn odd_fields_read_as_defaults() {
    let line = r#"{"type":"challenge","challenge":{"id":"abc","challenger":null,"destUser":{},
        "rated":"yes","variant":7,"new":[1]}}"#;
    let challenge = Challenge {
        id: Some(Id("abc".into())),
        ..Challenge::default()
    };
    assert_eq!(parse(line), Some(Event::Challenge { challenge }));
    assert_eq!(
        parse(r#"{"type":"somethingNew","x":1}"#),
        Some(Event::Unknown)
    );
    assert_eq!(parse::<Event>(r#"{"no":"type"}"#), None);
}

#[test]
fn an_id_cannot_leave_its_place_in_a_path() {
    assert_eq!(
        parse::<GameSummary>(r#"{"gameId":"../../account"}"#)
            .unwrap()
            .id(),
        None
    );
}

#[test]
fn deep_nesting_is_skipped_without_recursion() {
    let nested = |depth: usize| {
        format!(
            r#"{{"type":"chatLine","room":"player","text":{}{}}}"#,
            "[".repeat(depth),
            "]".repeat(depth)
        )
    };
    let line = ChatLine {
        room: "player".into(),
        ..ChatLine::default()
    };
    assert_eq!(parse(&nested(200_000)), Some(GameEvent::ChatLine(line)));
}

#[test]
fn only_the_start_of_a_huge_list_is_kept() {
    let reply = format!(
        r#"{{"nowPlaying":[7,{{"gameId":"a"}}{}]}}"#,
        ",{}".repeat(100_000)
    );
    let games = parse::<Playing>(&reply).unwrap().games().unwrap();
    assert_eq!(games.len(), 256);
    assert_eq!(games[0].id(), Some(&Id("a".into())));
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
        let value: Value = parse(&text).unwrap();
        let understood = match name {
            _ if name.starts_with("stream-") => match parse(&text).unwrap() {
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
            _ if name.ends_with("Event") => match parse(&text).unwrap() {
                GameEvent::GameFull(full) => {
                    full.clock.unwrap().initial == 900_000 && full.state.moves.unwrap() == "d2d3"
                }
                GameEvent::GameState(state) => state.wtime == Some(7_598_040.0),
                GameEvent::ChatLine(line) => line.room == "player",
                GameEvent::OpponentGone(gone) => gone.claim_win_in_seconds == Some(8),
                GameEvent::Unknown => false,
            },
            "account-getMyProfile" | "users-getUserPublicData" => {
                parse::<User>(&text)
                    .unwrap()
                    .perfs
                    .three_check
                    .unwrap()
                    .games
                    > 0
            }
            "bot-getOnlineBots" => parse::<User>(&text).unwrap().title == "BOT",
            "account-playing" => {
                parse::<Playing>(&text).unwrap().games().unwrap()[0].seconds_left == Some(1_209_600)
            }
            "challenges-createChallenge"
            | "challenges-showOneChallenge"
            | "schema-ChallengeJson" => whole(parse(&text).unwrap()),
            "challenges-listYourChallenges" => whole(parse(&value["in"][0].to_string()).unwrap()),
            "challenges-challengeAi" => parse::<GameSummary>(&text).unwrap().id().is_some(),
            "oauth-testMultipleOauthTokens" => {
                let tokens: HashMap<String, Option<TokenInfo>> = parse(&text).unwrap();
                tokens["lip_badToken"].is_none()
                    && tokens["lip_jose"]
                        .as_ref()
                        .unwrap()
                        .scopes
                        .contains("bot:play")
            }
            "users-getRealTimeUsersStatus" => parse::<Vec<UserStatus>>(&text).unwrap().len() == 2,
            "schema-Error" | "schema-NotFound" => {
                parse::<ErrorBody>(&text).unwrap().error.is_some()
            }
            "schema-PlayerGameChat" => {
                parse::<Vec<ChatLine>>(&text).unwrap()[0].text == "Takeback sent"
            }
            _ => value["ok"] == true,
        };
        assert!(understood, "{name}");
        seen += 1;
    }
    assert!(seen >= 29);
}
