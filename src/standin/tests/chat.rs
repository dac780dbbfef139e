//! Which lines of chat arrive.

use super::*;

fn opponent_says(client: &mut Client, game: &str, text: &str) -> bool {
    let stream = client.open(game);
    client.take(stream);
    let arrives = client.standin.opponent_says(game, "player", text);
    client.wait(0);
    assert_eq!(client.lines(stream).len(), usize::from(arrives), "{text}");
    arrives
}

#[test]
fn a_persons_line_is_dropped_within_one_edit_of_their_last_two() {
    let mut client = Client::new();
    let game = client.command(json!({"start": {"initial_ms": null}}));
    for (wait, text, arrives) in [
        (0, "!level 3", true),
        (0, "!level 4", false),
        (0, "!level 4 please", true),
        (0, "!level3", false),
        (0, "hello", true),
        (0, "!level 3", true),
        (59_000, "!level 3", false),
        (59_000, "!level 3", false),
        (60_000, "!level 3", true),
    ] {
        client.wait(wait);
        assert_eq!(opponent_says(&mut client, &game, text), arrives, "{text}");
    }
}

#[test]
fn a_bot_may_repeat_itself_and_a_person_in_an_arena_has_no_player_room() {
    let mut client = Client::new();
    let game = client.command(json!({"start": {"opponent": {"is": "bot"}}}));
    assert!(opponent_says(&mut client, &game, "gg") && opponent_says(&mut client, &game, "gg"));
    let game = client.command(json!({"start": {"arena": "a"}}));
    assert!(!opponent_says(&mut client, &game, "!level 2"));
}

#[test]
fn the_bots_line_with_a_link_is_dropped_with_a_200() {
    let mut client = Client::new();
    let game = client.start_game(true, 60_000);
    for text in ["see+example.org.", "http://a", "14...Nf6"] {
        let say = format!("POST /api/bot/game/{game}/chat?room=player&text={text}");
        assert_eq!(client.call(&say).0, 200);
    }
    let chat = client.standin.seat_view(&game, client.now).unwrap().chat;
    assert_eq!(chat, [("Thrice".to_owned(), "14...Nf6".to_owned())]);
}
