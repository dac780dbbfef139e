//! Says what thrice could not understand in a line or a reply.

use serde::de::IgnoredAny;

use super::lenient::{Flaw, Keys, Wire};
use super::ndjson::TooLong;
use super::redact;
use crate::util::problem::{Notice, Problem};
use crate::util::text::printable;

/// The characters shown of a line, and of one value in it.
const MAX_TEXT: usize = 600;
const MAX_VALUE: usize = 80;

/// A line or reply that is not as thrice expects it. Both parts are short and on one line, and
/// hold no token and nobody's chat.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}, in: {text}")]
pub struct Unreadable {
    pub text: String,
    pub reason: String,
}

impl Unreadable {
    /// For text of the right shape that still makes no sense, such as a list of illegal moves.
    pub fn new(text: &str, reason: &str) -> Self {
        let text = if text.trim().is_empty() {
            "(no text)".to_owned()
        } else if may_be_chat(text) {
            let Keys(fields) = Keys::from_json(text, &mut Vec::new()).unwrap_or_default();
            format!("(a chat line, not shown; its fields: {fields:?})")
        } else {
            text.to_owned()
        };
        Self {
            text: excerpt(&text, MAX_TEXT),
            reason: excerpt(reason, MAX_TEXT),
        }
    }

    /// `what` is such as "a line of the event stream".
    pub fn notice(&self, what: &str) -> Notice {
        let advice = "Please send thrice's maintainers the file from `thrice report FILE`";
        let Self { text, reason } = self;
        let text = format!("cannot understand {what}: {reason}. {advice}. Lichess sent: {text}");
        Problem::Unreadable.notice(text).about(what)
    }
}

impl From<TooLong> for Unreadable {
    fn from(error: TooLong) -> Self {
        Self::new("(a line that was skipped)", &error.to_string())
    }
}

/// What came of reading a line or a reply. Where only some fields are wrong there is both a value,
/// with their defaults, and the complaint.
#[must_use]
pub struct Reading<T> {
    pub value: Option<T>,
    pub unreadable: Option<Unreadable>,
}

impl<T> Reading<T> {
    /// The value, only if all of the text was understood.
    pub fn flawless(self) -> Result<T, Unreadable> {
        match self.unreadable {
            Some(unreadable) => Err(unreadable),
            None => Ok(self.value.expect("a reading has a value or a complaint")),
        }
    }
}

/// Reads a line or a reply. An unknown field or kind of event is no cause for complaint.
pub fn read<T: Wire>(text: &str) -> Reading<T> {
    let mut flaws = Vec::new();
    let value = T::from_json(text, &mut flaws);
    let reason = if !flaws.is_empty() {
        let is_private = may_be_chat(text);
        let each: Vec<String> = flaws
            .iter()
            .map(|flaw| describe(flaw, is_private))
            .collect();
        Some(each.join("; "))
    } else if value.is_none() {
        Some(match serde_json::from_str::<IgnoredAny>(text) {
            Ok(_) => format!("it is not {}", T::SHAPE),
            Err(error) => format!("it is not JSON ({error})"),
        })
    } else {
        None
    };
    Reading {
        value,
        unreadable: reason.map(|reason| Unreadable::new(text, &reason)),
    }
}

fn describe(flaw: &Flaw, is_private: bool) -> String {
    let (field, expected) = (&flaw.field, flaw.expected);
    match flaw.found {
        None => format!("`{field}` is missing"),
        Some(_) if is_private => format!("`{field}` is not {expected}"),
        Some(json) => format!("`{field}` is {}, not {expected}", excerpt(json, MAX_VALUE)),
    }
}

/// Either sign is enough, as a line that was cut short may have only one.
pub fn may_be_chat(text: &str) -> bool {
    text.contains("chatLine") || text.contains(r#""text":"#)
}

fn excerpt(text: &str, limit: usize) -> String {
    let text = redact(text);
    let more = if text.chars().nth(limit).is_some() {
        "…"
    } else {
        ""
    };
    printable(&text, limit) + more
}
