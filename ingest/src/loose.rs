//! JSON fields that read as empty when they have another shape, in one pass over the text.
//!
//! Clients change their records without notice, and one odd field must not cost the rest. Unlike
//! [`crate::json::lenient`], these scan nothing twice, so they suit fields of any size.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::value::MapAccessDeserializer;
use serde::de::{IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

pub(crate) type Text<'a> = Loose<Cow<'a, str>>;
pub(crate) type Flag = Loose<bool>;
pub(crate) type Number = Loose<Option<i64>>;
pub(crate) type Object<T> = Loose<Option<Box<T>>>;
pub(crate) type List<T> = Loose<Vec<T>>;
/// A string, an object, or a list of either, as the content of a message may be.
pub(crate) type Parts<T> = Loose<OneOrMany<T>>;

#[derive(Debug, Default)]
pub(crate) struct Loose<T>(pub T);

impl<T> Deref for Loose<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl Text<'_> {
    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }

    /// The text, unless it is empty.
    pub(crate) fn get(&self) -> Option<&str> {
        Some(self.as_str()).filter(|text| !text.is_empty())
    }

    pub(crate) fn owned(&self) -> Option<String> {
        self.get().map(str::to_owned)
    }

    pub(crate) fn into_string(self) -> String {
        self.0.into_owned()
    }
}

impl Number {
    /// The number as an amount: zero where it is missing or negative.
    pub(crate) fn count(&self) -> u64 {
        self.0.map_or(0, |number| number.max(0).unsigned_abs())
    }
}

impl<T> Object<T> {
    pub(crate) fn get(&self) -> Option<&T> {
        self.0.as_deref()
    }
}

impl<T> Parts<T> {
    pub(crate) fn into_vec(self) -> Vec<T> {
        self.0.0
    }
}

#[derive(Debug)]
pub(crate) struct OneOrMany<T>(Vec<T>);

impl<T> Default for OneOrMany<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

/// What a type makes of each kind of JSON value. Those that it does not expect give its default.
pub(crate) trait Shape<'de>: Default {
    fn text(_: Cow<'de, str>) -> Self {
        Self::default()
    }

    fn flag(_: bool) -> Self {
        Self::default()
    }

    fn number(_: i64) -> Self {
        Self::default()
    }

    fn list<A: SeqAccess<'de>>(list: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_seq(list).map(|_| Self::default())
    }

    fn object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        IgnoredAny.visit_map(object).map(|_| Self::default())
    }
}

impl<'de: 'a, 'a> Shape<'de> for Cow<'a, str> {
    fn text(text: Cow<'de, str>) -> Self {
        text
    }
}

impl Shape<'_> for bool {
    fn flag(flag: bool) -> Self {
        flag
    }
}

impl Shape<'_> for Option<i64> {
    fn number(number: i64) -> Self {
        Some(number)
    }
}

impl<'de, T: Deserialize<'de>> Shape<'de> for Option<Box<T>> {
    fn object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(object)).map(Some)
    }
}

impl<'de, T: Deserialize<'de>> Shape<'de> for Vec<T> {
    fn list<A: SeqAccess<'de>>(mut list: A) -> Result<Self, A::Error> {
        std::iter::from_fn(|| list.next_element().transpose()).collect()
    }
}

impl<'de, T: Deserialize<'de> + From<Text<'de>>> Shape<'de> for OneOrMany<T> {
    fn text(text: Cow<'de, str>) -> Self {
        Self(vec![Loose(text).into()])
    }

    fn list<A: SeqAccess<'de>>(mut list: A) -> Result<Self, A::Error> {
        let mut all = list.next_element::<Parts<T>>()?.map(Parts::into_vec).unwrap_or_default();
        while let Some(more) = list.next_element::<Parts<T>>()? {
            all.extend(more.into_vec());
        }
        Ok(Self(all))
    }

    fn object<A: MapAccess<'de>>(object: A) -> Result<Self, A::Error> {
        Ok(Self(vec![T::deserialize(MapAccessDeserializer::new(object))?]))
    }
}

impl<'de, T: Shape<'de>> Deserialize<'de> for Loose<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyValue(PhantomData)).map(Self)
    }
}

struct AnyValue<T>(PhantomData<T>);

impl<'de, T: Shape<'de>> Visitor<'de> for AnyValue<T> {
    type Value = T;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E>(self) -> Result<T, E> {
        Ok(T::default())
    }

    fn visit_bool<E>(self, flag: bool) -> Result<T, E> {
        Ok(T::flag(flag))
    }

    fn visit_i64<E>(self, number: i64) -> Result<T, E> {
        Ok(T::number(number))
    }

    fn visit_u64<E>(self, number: u64) -> Result<T, E> {
        Ok(T::number(number.try_into().unwrap_or(i64::MAX)))
    }

    fn visit_f64<E>(self, number: f64) -> Result<T, E> {
        Ok(T::number(number as i64))
    }

    fn visit_borrowed_str<E>(self, text: &'de str) -> Result<T, E> {
        Ok(T::text(Cow::Borrowed(text)))
    }

    fn visit_str<E>(self, text: &str) -> Result<T, E> {
        Ok(T::text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<T, A::Error> {
        T::list(list)
    }

    fn visit_map<A: MapAccess<'de>>(self, object: A) -> Result<T, A::Error> {
        T::object(object)
    }
}
