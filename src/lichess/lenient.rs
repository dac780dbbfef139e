//! Readers for JSON that may be odd or huge. They work on the text itself and build no tree, so
//! the memory used never grows with what is skipped.

use std::fmt;
use std::marker::PhantomData;

use serde::de::{DeserializeOwned, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

const MAX_ITEMS: usize = 256;
const MAX_TEXT: usize = 1000;

/// Reads a value of an unexpected type as the default.
pub fn lenient<'de, D: Deserializer<'de>, T: DeserializeOwned + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    let json = <&RawValue>::deserialize(deserializer)?;
    Ok(serde_json::from_str(json.get()).unwrap_or_default())
}

/// The start of a string, or of the JSON of any other value.
#[derive(Clone, Debug, PartialEq)]
pub struct Text(pub String);

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = <&RawValue>::deserialize(deserializer)?.get();
        let string: Option<String> = serde_json::from_str(json).ok();
        let text = string.as_deref().unwrap_or(json);
        Ok(Self(text.chars().take(MAX_TEXT).collect()))
    }
}

/// The first items of an array, without those of an unexpected type.
#[derive(Clone, Debug, PartialEq)]
pub struct FirstItems<T>(pub Vec<T>);

impl<'de, T: DeserializeOwned> Deserialize<'de> for FirstItems<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(FirstItemsVisitor(PhantomData))
    }
}

struct FirstItemsVisitor<T>(PhantomData<T>);

impl<'de, T: DeserializeOwned> Visitor<'de> for FirstItemsVisitor<T> {
    type Value = FirstItems<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut items = Vec::new();
        while let Some(json) = array.next_element::<&RawValue>()? {
            if items.len() < MAX_ITEMS
                && let Ok(item) = serde_json::from_str(json.get())
            {
                items.push(item);
            }
        }
        Ok(FirstItems(items))
    }
}

/// The first value of an object, whatever its key.
pub struct FirstValue<T>(pub T);

impl<'de, T: Deserialize<'de>> Deserialize<'de> for FirstValue<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(FirstValueVisitor(PhantomData))
    }
}

struct FirstValueVisitor<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for FirstValueVisitor<T> {
    type Value = FirstValue<T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let first = object.next_entry::<IgnoredAny, T>()?;
        let (_, value) = first.ok_or_else(|| A::Error::custom("the object is empty"))?;
        while object.next_entry::<IgnoredAny, IgnoredAny>()?.is_some() {}
        Ok(FirstValue(value))
    }
}
