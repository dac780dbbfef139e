//! The settings' values that are checked as they are read.

use std::net::SocketAddr;
use std::str::FromStr;

use serde::{Deserialize, Deserializer, Serialize};
use url::Url;

use crate::engine::Level;
use crate::lichess::{Id, Password};
use crate::util::text::excerpt;

/// Users, in any letter case.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Vec<String>")]
pub struct UserList(Vec<Id>);

impl TryFrom<Vec<String>> for UserList {
    type Error = String;

    /// Anything but a name would match nobody, and so silently let a user in or keep them out.
    fn try_from(entries: Vec<String>) -> Result<Self, String> {
        let names = entries.iter().flat_map(|entry| names_in(entry));
        let users = names.map(Id::from_typed_name);
        users.collect::<Result<_, _>>().map(Self)
    }
}

/// People put several names in one entry of a list.
pub fn names_in(entry: &str) -> impl Iterator<Item = &str> {
    let is_separator = |c: char| c.is_whitespace() || ",;\"'".contains(c);
    entry.split(is_separator).filter(|name| !name.is_empty())
}

impl UserList {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The names that `other` has too.
    pub fn shared_with<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = &'a Id> {
        self.0.iter().filter(|name| other.names(name))
    }

    pub fn names(&self, user: &Id) -> bool {
        self.0.iter().any(|name| name.is_user(Some(user)))
    }
}

/// How strongly to play a person.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum LevelChoice {
    Fixed(Level),
    /// The level follows their results.
    Auto,
    Max,
}

impl FromStr for LevelChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.to_lowercase().as_str() {
            "auto" => Ok(Self::Auto),
            "max" => Ok(Self::Max),
            number => {
                let level = number.parse().ok().and_then(Level::new);
                level.map(Self::Fixed).ok_or_else(|| {
                    format!("{} is not a level; give 1 to 8, auto or max", excerpt(text))
                })
            }
        }
    }
}

impl TryFrom<String> for LevelChoice {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

/// None is full strength.
impl From<Option<Level>> for LevelChoice {
    fn from(level: Option<Level>) -> Self {
        level.map_or(Self::Max, Self::Fixed)
    }
}

impl From<LevelChoice> for String {
    fn from(choice: LevelChoice) -> Self {
        match choice {
            LevelChoice::Fixed(level) => level.number().to_string(),
            LevelChoice::Auto => "auto".to_owned(),
            LevelChoice::Max => "max".to_owned(),
        }
    }
}

/// An address to post alerts to, or none. Whoever knows it can post there too.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub struct Webhook(Option<Url>);

impl TryFrom<String> for Webhook {
    type Error = &'static str;

    /// The error does not quote the text, which is a secret.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        match Url::parse(&text) {
            _ if text.is_empty() => Ok(Self(None)),
            Ok(url) if matches!(url.scheme(), "http" | "https") => Ok(Self(Some(url))),
            _ => Err("is not a web address; copy the whole of it, from https:// on"),
        }
    }
}

impl Webhook {
    pub fn url(&self) -> Option<&Url> {
        self.0.as_ref()
    }
}

impl std::fmt::Debug for Webhook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Webhook").finish_non_exhaustive()
    }
}

/// What stands before the id in the address of an arena, and of a team.
pub(super) const ARENA_PATH: &str = "/tournament/";
const TEAM_PATH: &str = "/team/";

/// An id by itself, or the one that follows `path` in an address.
fn id_in(text: &str, path: &str) -> Result<Id, String> {
    let id = match text.split_once(path) {
        Some((_, rest)) => rest.split(['/', '?', '#']).next().unwrap_or_default(),
        None => text,
    };
    id.trim().to_owned().try_into()
}

pub fn arena_ids<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<Id>, D::Error> {
    let entries = Vec::<String>::deserialize(deserializer)?;
    let ids = entries.iter().map(|entry| id_in(entry, ARENA_PATH));
    ids.collect::<Result<_, _>>()
        .map_err(serde::de::Error::custom)
}

/// Splits at the first colon that is not part of the arena's address.
fn split_after_arena(text: &str) -> Option<(Id, &str)> {
    let start = text.find(ARENA_PATH).unwrap_or(0);
    let (arena, rest) = text[start..].split_once(':')?;
    Some((id_in(arena, ARENA_PATH).ok()?, rest.trim()))
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ArenaPassword {
    pub arena: Id,
    pub password: Password,
}

impl TryFrom<String> for ArenaPassword {
    type Error = &'static str;

    /// The error does not quote the text, which is a secret.
    fn try_from(text: String) -> Result<Self, Self::Error> {
        const EXPECTED: &str = "write each as \"id:password\", with the id in the arena's address";
        let (arena, password) = split_after_arena(&text).ok_or(EXPECTED)?;
        let password = Password::new(password);
        Ok(Self { arena, password })
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct ArenaTeam {
    pub arena: Id,
    pub team: Id,
}

impl TryFrom<String> for ArenaTeam {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (arena, team) = split_after_arena(&text)
            .ok_or("write each as \"id:team\", with the ids in the two addresses")?;
        let team = id_in(team, TEAM_PATH)?;
        Ok(Self { arena, team })
    }
}

/// An address to serve on, or none.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Listen(pub Option<SocketAddr>);

impl TryFrom<String> for Listen {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let address = (!text.is_empty())
            .then(|| text.replace("localhost", "127.0.0.1").parse())
            .transpose();
        address.map(Self).map_err(|_| {
            let text = excerpt(&text);
            format!("{text} is not an address and port, such as \"127.0.0.1:8080\"")
        })
    }
}

/// An enum of words, whose error suggests the nearest.
macro_rules! choice {
    ($name:ident { $($variant:ident = $word:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        #[serde(try_from = "String")]
        pub enum $name { $($variant),* }

        impl TryFrom<String> for $name {
            type Error = String;

            fn try_from(text: String) -> Result<Self, String> {
                match text.to_lowercase().as_str() {
                    $($word => Ok(Self::$variant),)*
                    _ => Err(super::values::not_among(&text, &[$($word),*])),
                }
            }
        }
    };
}

choice!(LogLevel { Error = "error", Warn = "warn", Info = "info", Debug = "debug" });
choice!(LogFormat { Text = "text", Json = "json" });
