//! Names and ids.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The id of a game, challenge or arena, or a user name. It is safe in a path and in a log.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub struct Id(String);

impl TryFrom<String> for Id {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let (length, shown) = (text.len(), || crate::util::text::excerpt(&text));
        if !text
            .bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte))
        {
            return Err(format!(
                "{} is not a Lichess name or id, which has only letters, digits, - and _",
                shown()
            ));
        }
        if !(1..=64).contains(&length) {
            return Err(format!(
                "{} has {length} characters, and a Lichess name or id has 1 to 64",
                shown()
            ));
        }
        Ok(Self(text))
    }
}

impl Id {
    /// A user name as a person types it, perhaps with an `@`.
    pub fn from_typed_name(text: &str) -> Result<Self, String> {
        let name = text.trim().trim_start_matches('@');
        if let Some((_, in_profile)) = name.split_once("/@/") {
            let end = in_profile.find(['/', '?', '#']).unwrap_or(in_profile.len());
            let name = crate::util::text::printable(&in_profile[..end], 64);
            return Err(format!(
                "that is the address of a profile; give only the name, {name:?}"
            ));
        }
        name.to_owned().try_into()
    }

    pub fn to_lowercase(&self) -> Self {
        Self(self.0.to_ascii_lowercase())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// User ids are names in lower case, but not every field holds the lower-case form.
    pub fn is_user(&self, other: Option<&Self>) -> bool {
        other.is_some_and(|other| self.0.eq_ignore_ascii_case(&other.0))
    }
}

/// So that a map of ids can be asked with a `&str`.
impl std::borrow::Borrow<str> for Id {
    fn borrow(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
