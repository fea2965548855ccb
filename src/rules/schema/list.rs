//! A list that may be written as its only item.

use std::cell::OnceCell;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::{SeqAccessDeserializer, StrDeserializer};
use serde::de::{Error, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct List<T = String>(pub Vec<T>);

impl<T> Default for List<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T> Deref for List<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<'de, T: Deserialize<'de>> Deserialize<'de> for List<T> {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if input.is_human_readable() {
            input.deserialize_any(OneOrMany(PhantomData)).map(Self)
        } else {
            Vec::deserialize(input).map(Self)
        }
    }
}

/// A long list that most commands never read. Once compiled, it is decoded on first use. A damaged
/// one reads as empty, so this suits only a list whose items allow something.
#[derive(Debug, Default)]
pub struct LazyList {
    compiled: Vec<u8>,
    items: OnceCell<List>,
}

impl Deref for LazyList {
    type Target = List;

    fn deref(&self) -> &List {
        self.items.get_or_init(|| postcard::from_bytes(&self.compiled).unwrap_or_default())
    }
}

impl PartialEq for LazyList {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl Serialize for LazyList {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        if out.is_human_readable() {
            return List::serialize(self, out);
        }
        out.serialize_bytes(&postcard::to_vec(&**self).map_err(serde::ser::Error::custom)?)
    }
}

impl<'de> Deserialize<'de> for LazyList {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Ok(if input.is_human_readable() {
            Self { items: List::deserialize(input)?.into(), ..Self::default() }
        } else {
            Self { compiled: <&[u8]>::deserialize(input)?.to_vec(), ..Self::default() }
        })
    }
}

struct OneOrMany<T>(PhantomData<T>);

impl<'de, T: Deserialize<'de>> Visitor<'de> for OneOrMany<T> {
    type Value = Vec<T>;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a string or a list of strings")
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Vec<T>, E> {
        Ok(vec![T::deserialize(StrDeserializer::new(text))?])
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<Vec<T>, A::Error> {
        let items = Vec::deserialize(SeqAccessDeserializer::new(items))?;
        // In a matcher, an empty list would otherwise read as no restriction at all.
        if items.is_empty() { Err(A::Error::custom("the list is empty")) } else { Ok(items) }
    }
}
