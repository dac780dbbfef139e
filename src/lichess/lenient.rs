//! Reads JSON that may be odd or huge. A field of an unexpected shape reads as its default and is
//! noted as a flaw, so one odd value never costs a whole event and never goes unnoticed.
//!
//! The readers work on the text itself and build no tree, so the memory used never grows with
//! what is skipped.

use std::borrow::Cow;
use std::fmt;

use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

use super::Id;

/// More than the clock readings of the longest game.
const MAX_ITEMS: usize = 1024;
const MAX_TEXT: usize = 1000;
const MAX_FLAWS: usize = 8;

/// Something that Lichess sends.
pub trait Wire: Sized {
    /// How its JSON looks, such as "a string".
    const SHAPE: &'static str;

    /// None if nothing of `json` can be used.
    fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self>;
}

/// A field that is not as thrice expects it.
pub struct Flaw<'a> {
    /// The path to it, such as `state.wtime`.
    pub field: String,
    pub expected: &'static str,
    /// Its JSON, or none if it is missing or null.
    pub found: Option<&'a str>,
}

/// Whether Lichess always sends a field.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    Always,
    Maybe,
}

/// Declares structs that are read from JSON objects, in which the names are in camel case.
macro_rules! wire {
    ($(
        $(#[$doc:meta])* $name:ident {
            $($(#[$field_doc:meta])* $presence:ident $field:ident: $type:ty,)*
        }
    )*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq)]
        pub struct $name {
            $($(#[$field_doc])* pub $field: $type,)*
        }

        impl Wire for $name {
            const SHAPE: &'static str = "an object";

            fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self> {
                let [$($field),*] = lenient::find_fields(json, [$(stringify!($field)),*])?;
                Some(Self {$(
                    $field: lenient::field(stringify!($field), Presence::$presence, $field, flaws)
                        .unwrap_or_default(),
                )*})
            }
        }
    )*};
}
pub(super) use wire;

/// The JSON of an object's fields, whose names are given in snake case.
pub fn find_fields<'a, const N: usize>(
    json: &'a str,
    names: [&str; N],
) -> Option<[Option<&'a str>; N]> {
    let mut found = [None; N];
    for_each_entry(json, &mut |key, value| {
        if let Some(index) = names
            .iter()
            .position(|name| camel_case(name).eq(key.bytes()))
        {
            found[index] = Some(value);
        }
    })?;
    Some(found)
}

fn camel_case(snake_case: &str) -> impl Iterator<Item = u8> {
    let mut previous = 0;
    snake_case.bytes().filter_map(move |byte| {
        match (std::mem::replace(&mut previous, byte), byte) {
            (_, b'_') => None,
            (b'_', _) => Some(byte.to_ascii_uppercase()),
            _ => Some(byte),
        }
    })
}

/// Reads one field, and notes what is wrong with it or inside it.
pub fn field<'a, T: Wire>(
    name: &str,
    presence: Presence,
    json: Option<&'a str>,
    flaws: &mut Vec<Flaw<'a>>,
) -> Option<T> {
    let found = json.filter(|json| *json != "null");
    let earlier = flaws.len();
    let value = found.and_then(|json| T::from_json(json, flaws));
    let is_expected = found.is_some() || presence == Presence::Always;
    if value.is_none() && is_expected && flaws.len() < MAX_FLAWS {
        flaws.push(Flaw {
            field: String::new(),
            expected: T::SHAPE,
            found,
        });
    }
    for flaw in &mut flaws[earlier..] {
        let name: String = camel_case(name).map(char::from).collect();
        let dot = if flaw.field.is_empty() { "" } else { "." };
        flaw.field = format!("{name}{dot}{}", flaw.field);
    }
    value
}

macro_rules! plain_values {
    ($($type:ty: $shape:literal,)*) => {$(
        impl Wire for $type {
            const SHAPE: &'static str = $shape;

            fn from_json(json: &str, _: &mut Vec<Flaw>) -> Option<Self> {
                serde_json::from_str(json).ok()
            }
        }
    )*};
}

plain_values! {
    bool: "true or false",
    String: "a string",
    Id: "a name or an id",
    f64: "a number",
    i32: "a whole number",
    i64: "a whole number",
    u8: "a whole number from 0 to 255",
    u32: "a whole number from 0 up",
    u64: "a whole number from 0 up",
}

impl<T: Wire> Wire for Option<T> {
    const SHAPE: &'static str = T::SHAPE;

    fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self> {
        if json == "null" {
            Some(None)
        } else {
            T::from_json(json, flaws).map(Some)
        }
    }
}

/// The first items of an array, without those of an unexpected shape.
impl<T: Wire> Wire for Vec<T> {
    const SHAPE: &'static str = "an array";

    fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self> {
        let mut reader = serde_json::Deserializer::from_str(json);
        let items = reader.deserialize_seq(FirstItems).ok()?;
        reader.end().ok()?;
        let read = |(index, item): (usize, &'a str)| {
            field(&index.to_string(), Presence::Always, Some(item), flaws)
        };
        Some(items.into_iter().enumerate().filter_map(read).collect())
    }
}

/// The start of a string, or of the JSON of any other value.
#[derive(Clone, Debug, PartialEq)]
pub struct Text(pub String);

impl Wire for Text {
    const SHAPE: &'static str = "any value";

    fn from_json(json: &str, _: &mut Vec<Flaw>) -> Option<Self> {
        let string: Option<String> = serde_json::from_str(json).ok();
        let text = string.as_deref().unwrap_or(json);
        Some(Self(text.chars().take(MAX_TEXT).collect()))
    }
}

/// The first keys of an object.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Keys(pub Vec<String>);

impl Wire for Keys {
    const SHAPE: &'static str = "an object";

    fn from_json(json: &str, _: &mut Vec<Flaw>) -> Option<Self> {
        let mut keys = Vec::new();
        for_each_entry(json, &mut |key, _| {
            if keys.len() < MAX_ITEMS {
                keys.push(key.to_owned());
            }
        })?;
        Some(Self(keys))
    }
}

/// The first value of an object, whatever its key.
pub struct FirstValue<T>(pub T);

impl<T: Wire> Wire for FirstValue<T> {
    const SHAPE: &'static str = "an object with one entry";

    fn from_json<'a>(json: &'a str, flaws: &mut Vec<Flaw<'a>>) -> Option<Self> {
        let mut first = None;
        for_each_entry(json, &mut |_, value| first = first.or(Some(value)))?;
        T::from_json(first?, flaws).map(Self)
    }
}

/// Shows `visit` each key of an object with the JSON of its value. None if `json` is no object.
fn for_each_entry<'a>(json: &'a str, visit: &mut dyn FnMut(&str, &'a str)) -> Option<()> {
    let mut reader = serde_json::Deserializer::from_str(json);
    reader.deserialize_map(Entries(visit)).ok()?;
    reader.end().ok()
}

struct Entries<'v, 'a>(&'v mut dyn FnMut(&str, &'a str));

/// A key that is copied only if it has an escape in it.
#[derive(Deserialize)]
struct Key<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'a> Visitor<'a> for Entries<'_, 'a> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<(), A::Error> {
        while let Some((Key(key), value)) = object.next_entry::<Key, &RawValue>()? {
            (self.0)(&key, value.get());
        }
        Ok(())
    }
}

struct FirstItems;

impl<'a> Visitor<'a> for FirstItems {
    type Value = Vec<&'a str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(item) = array.next_element::<&RawValue>()? {
            if items.len() < MAX_ITEMS {
                items.push(item.get());
            }
        }
        Ok(items)
    }
}
