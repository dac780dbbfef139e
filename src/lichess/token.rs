//! The API token and arena passwords, and keeping them out of output.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};

const HIDDEN: &str = "[token]";
/// Lichess's personal tokens are this prefix and 20 more characters.
const PREFIX: &str = "lip_";
/// Anything shorter is no real token, and replacing it would mangle ordinary words.
const SHORTEST: usize = 10;

#[derive(Clone, Debug)]
pub struct Token(Arc<SecretString>);

impl Token {
    pub fn new(text: &str) -> Self {
        Self(Arc::new(text.into()))
    }

    pub(super) fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// `text` without this token.
    pub fn scrub(&self, text: &str) -> String {
        if self.expose().len() < SHORTEST {
            text.to_owned()
        } else {
            text.replace(self.expose(), HIDDEN)
        }
    }
}

impl PartialEq for Token {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

/// An arena's entry code.
#[derive(Clone, Debug)]
pub struct Password(Arc<SecretString>);

impl Password {
    pub fn new(text: &str) -> Self {
        Self(Arc::new(text.into()))
    }

    pub(super) fn expose(&self) -> &str {
        self.0.expose_secret()
    }

    /// `text` without this password.
    pub fn scrub(&self, text: &str) -> String {
        match self.expose() {
            "" => text.to_owned(),
            password => text.replace(password, "[password]"),
        }
    }
}

impl PartialEq for Password {
    fn eq(&self, other: &Self) -> bool {
        self.expose() == other.expose()
    }
}

/// `text` without anything shaped like a Lichess token, for one that was pasted in the wrong place.
pub fn redact(text: &str) -> String {
    let mut parts = text.split(PREFIX);
    let mut clean = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let rest = part.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
        clean.extend(if part.len() - rest.len() >= 16 {
            [HIDDEN, rest]
        } else {
            [PREFIX, part]
        });
    }
    clean
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_are_hidden_and_names_are_not() {
        assert_eq!(
            redact("\"lip_0123456789abcdefghij\" philip_k"),
            "\"[token]\" philip_k"
        );
        let token = Token::new("some-other-secret");
        assert_eq!(token.scrub("a some-other-secret b"), "a [token] b");
        assert!(!format!("{token:?}").contains("other"));
    }
}
