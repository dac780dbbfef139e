//! Keeps secrets and chat out of a recording. They are taken out before anything is written.

use serde_json::{Value, json};

use super::entry::{Body, Entry, RecordedInput};
use crate::bot::game::chat_commands::Command;
use crate::config::Settings;
use crate::lichess::wire::{self, ChatLine, GameEvent};
use crate::lichess::{Failure, Password, Token, redact};

const HIDDEN: &str = "(not recorded)";

#[derive(Default)]
pub struct Secrets {
    token: Option<Token>,
    webhook: Option<String>,
    passwords: Vec<Password>,
}

impl Secrets {
    pub fn new(token: Option<Token>, settings: Option<&Settings>) -> Self {
        let webhook = settings.and_then(|settings| settings.alerts.webhook.url());
        let passwords = settings.into_iter().flat_map(|it| &it.arena.passwords);
        Self {
            token,
            webhook: webhook.map(ToString::to_string),
            passwords: passwords.map(|entry| entry.password.clone()).collect(),
        }
    }

    /// For any text. A password could be an ordinary word, and is left to [`Self::hide_in_words`].
    pub fn hide(&self, text: &str) -> String {
        let mut text = redact(text);
        if let Some(token) = &self.token {
            text = token.scrub(&text);
        }
        match &self.webhook {
            Some(webhook) => text.replace(webhook, "[webhook]"),
            None => text,
        }
    }

    /// For messages, which may quote what the server was sent.
    pub fn hide_in_words(&self, text: &str) -> String {
        let scrub = |text: String, password: &Password| password.scrub(&text);
        self.passwords.iter().fold(self.hide(text), scrub)
    }

    pub fn clean(&self, entry: &mut Entry) {
        match entry {
            Entry::Problem { text, .. } | Entry::Stopped(Some(text)) => {
                *text = self.hide_in_words(text);
            }
            Entry::Step(step) => match &mut step.input {
                RecordedInput::Event(body) | RecordedInput::Line(body) => {
                    if let Some(text) = body.text() {
                        *body = Body::of(without_chat(text));
                    }
                }
                RecordedInput::Broken(Failure::Refused { message, .. })
                | RecordedInput::Failed(_, Failure::Refused { message, .. }) => {
                    *message = self.hide_in_words(message);
                }
                _ => {}
            },
            _ => {}
        }
    }
}

/// A line that has the same effect on a game's play.
fn without_chat(line: &str) -> String {
    if let Some(GameEvent::ChatLine(chat)) = wire::read(line).value {
        let ChatLine { room, username, .. } = &chat;
        let text = command_in(&chat.text);
        return json!({"type": "chatLine", "room": room, "username": username, "text": text})
            .to_string();
    }
    if !wire::may_be_chat(line) {
        return line.to_owned();
    }
    match serde_json::from_str(line) {
        Ok(mut object @ Value::Object(_)) => {
            hide_texts(&mut object);
            object.to_string()
        }
        _ => format!("a damaged chat line {HIDDEN}"),
    }
}

/// The command that was understood, in thrice's own words.
fn command_in(text: &str) -> String {
    let name = match Command::from_person(text) {
        None => return HIDDEN.to_owned(),
        Some(Command::Unknown) => return "!unknown".to_owned(),
        Some(Command::Level(Some(choice))) => format!("level {}", String::from(choice)),
        Some(Command::Level(None)) => "level".to_owned(),
        Some(command) => format!("{command:?}").to_lowercase(),
    };
    // A bot's command counts only at the start of its line.
    match Command::from_bot(text) {
        Some(_) => format!("!{name}"),
        None => format!("{HIDDEN} !{name}"),
    }
}

fn hide_texts(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            for (name, value) in fields {
                if name == "text" {
                    *value = HIDDEN.into();
                }
                hide_texts(value);
            }
        }
        Value::Array(items) => {
            for item in items {
                hide_texts(item);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_keeps_its_meaning_and_loses_its_words() {
        for text in [
            "!wait Ann",
            "Ann says !wait",
            "!lvl three Ann",
            "help",
            "!Ann",
            "Ann",
        ] {
            let kept = command_in(text);
            assert!(!kept.contains("Ann"), "{kept}");
            assert_eq!(Command::from_person(&kept), Command::from_person(text));
            assert_eq!(Command::from_bot(&kept), Command::from_bot(text));
        }
    }

    #[test]
    fn chat_is_hidden_in_whatever_shape_it_comes() {
        for line in [
            r#"{"type":"chatLine","room":"player","username":"a","text":"psst","html":"psst"}"#,
            r#"{"type":"chatLine","room":"player","message":"psst"}"#,
            r#"{"type":"chatLine","room":"player","username":"a","text":"psst and ha"#,
            r#"{"type":"whisper","lines":[{"text":"psst"}]}"#,
        ] {
            assert!(!without_chat(line).contains("psst"), "{line}");
        }
        let state = r#"{"type":"gameState", "moves":"e2e4"}"#;
        assert_eq!(without_chat(state), state);
    }
}
