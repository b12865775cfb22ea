//! A JSON field that may have any shape, read in one pass.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;

use annals_model::event::Millis;
use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};

/// A field whose objects are `T`s. Another shape than the expected one costs the field, not its record.
#[derive(Default)]
pub(super) enum Loose<'a, T = IgnoredAny> {
    #[default]
    Absent,
    Null,
    Flag(bool),
    Number(i64),
    Fraction(f64),
    Text(Cow<'a, str>),
    Object(Box<T>),
    List(Vec<Self>),
}

impl<'a, T> Loose<'a, T> {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The text, unless it is empty.
    pub(super) fn string(self) -> Option<String> {
        match self {
            Self::Text(text) if !text.is_empty() => Some(text.into_owned()),
            _ => None,
        }
    }

    /// The text, which is empty for any other shape.
    pub(super) fn as_str(&self) -> &str {
        self.text().unwrap_or_default()
    }

    /// The text, unless it is empty.
    pub(super) fn filled(&self) -> Option<&str> {
        self.text().filter(|text| !text.is_empty())
    }

    pub(super) fn owned(&self) -> Option<String> {
        self.filled().map(str::to_owned)
    }

    pub(super) fn into_string(self) -> String {
        self.string().unwrap_or_default()
    }

    pub(super) fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Fraction(number) => Some(*number as i64),
            _ => None,
        }
    }

    /// Some gateways write numbers as text.
    pub(super) fn decimal(&self) -> Option<f64> {
        match self {
            Self::Fraction(number) => Some(*number),
            Self::Text(text) => text.trim().parse().ok().filter(|number: &f64| number.is_finite()),
            _ => self.number().map(|number| number as f64),
        }
    }

    /// A cost. Clients write 0 where they know no price, so that is none.
    pub(super) fn dollars(&self) -> Option<f64> {
        self.decimal().filter(|dollars| *dollars > 0.0)
    }

    pub(super) fn count(&self) -> Option<u64> {
        self.number().or_else(|| self.decimal().map(|number| number as i64))?.try_into().ok()
    }

    /// A count, where none means 0.
    pub(super) fn or_zero(&self) -> u64 {
        self.count().unwrap_or(0)
    }

    /// An RFC 3339 time, or milliseconds since 1970.
    pub(super) fn time(&self) -> Option<Millis> {
        self.text().and_then(Millis::parse).or_else(|| self.number().map(Millis))
    }

    /// Seconds since 1970, or milliseconds where seconds would make no sense.
    pub(super) fn unix_time(&self) -> Option<Millis> {
        self.decimal().map(|it| Millis((if it.abs() < 1e11 { it * 1000.0 } else { it }) as i64))
    }

    pub(super) fn is_true(&self) -> bool {
        matches!(self, Self::Flag(true))
    }

    pub(super) fn is_present(&self) -> bool {
        !matches!(self, Self::Absent | Self::Null)
    }

    pub(super) fn object(self) -> Option<T> {
        if let Self::Object(object) = self { Some(*object) } else { None }
    }

    pub(super) fn as_object(&self) -> Option<&T> {
        if let Self::Object(object) = self { Some(object) } else { None }
    }

    pub(super) fn as_list(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// The objects, where a string is short for one, as in the content of a message.
    pub(super) fn parts(self) -> impl Iterator<Item = T> + use<'a, T>
    where
        T: From<Loose<'a>>,
    {
        self.items().filter_map(|item| match item {
            Self::Text(text) => Some(Loose::Text(text).into()),
            item => item.object(),
        })
    }

    /// The items of a list. Any other value stands for a list of itself.
    pub(super) fn items(self) -> impl Iterator<Item = Self> + use<'a, T> {
        match self {
            Self::List(items) => items.into_iter().chain(None),
            Self::Absent | Self::Null => Vec::new().into_iter().chain(None),
            single => Vec::new().into_iter().chain(Some(single)),
        }
    }

    pub(super) fn objects(self) -> impl Iterator<Item = T> + use<'a, T> {
        self.items().filter_map(Self::object)
    }
}

impl<'de: 'a, 'a, T: Deserialize<'de>> Deserialize<'de> for Loose<'a, T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_any(AnyShape(PhantomData))
    }
}

struct AnyShape<'a, T>(PhantomData<Loose<'a, T>>);

impl<'de: 'a, 'a, T: Deserialize<'de>> Visitor<'de> for AnyShape<'a, T> {
    type Value = Loose<'a, T>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("any JSON value")
    }

    fn visit_unit<E: Error>(self) -> Result<Self::Value, E> {
        Ok(Loose::Null)
    }

    fn visit_bool<E: Error>(self, flag: bool) -> Result<Self::Value, E> {
        Ok(Loose::Flag(flag))
    }

    fn visit_i64<E: Error>(self, number: i64) -> Result<Self::Value, E> {
        Ok(Loose::Number(number))
    }

    fn visit_u64<E: Error>(self, number: u64) -> Result<Self::Value, E> {
        Ok(number.try_into().map_or(Loose::Null, Loose::Number))
    }

    fn visit_f64<E: Error>(self, number: f64) -> Result<Self::Value, E> {
        Ok(Loose::Fraction(number))
    }

    fn visit_borrowed_str<E: Error>(self, text: &'de str) -> Result<Self::Value, E> {
        Ok(Loose::Text(Cow::Borrowed(text)))
    }

    fn visit_str<E: Error>(self, text: &str) -> Result<Self::Value, E> {
        Ok(Loose::Text(Cow::Owned(text.to_owned())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self::Value, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Loose::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, fields: A) -> Result<Self::Value, A::Error> {
        T::deserialize(MapAccessDeserializer::new(fields)).map(|object| Loose::Object(Box::new(object)))
    }
}
