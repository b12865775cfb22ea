//! The values that a table holds, and the column type of each Rust type.

use annals_model::event::{Key, Millis};
use annals_model::{Id, Title};
use annals_query::prices::Cost;
use serde_json::Value;

use crate::mask::{Maskable, Masker};

/// The most that a `DECIMAL(38, 12)` holds.
const MAX_TRILLIONTHS: u128 = 10_u128.pow(38) - 1;

#[derive(Clone, Copy, Hash)]
pub(super) enum Kind {
    Flag,
    Number,
    Time,
    Dollars,
    Text,
    Texts,
}

#[derive(Default, Hash)]
pub(super) enum Cell {
    #[default]
    Null,
    Flag(bool),
    Number(i64),
    Trillionths(u128),
    /// Our own ids and words, which need no masking.
    Id(u64),
    Word(&'static str),
    Text(String),
    Title(Title),
    /// Masked one by one, and then joined.
    Paragraphs(Vec<String>),
    /// Masked before it becomes text, so that it stays JSON and its keys can tell a secret.
    Json(Value),
    Texts(Vec<String>),
}

/// The texts of a message's blocks. Without any, the cell is null.
#[derive(Default)]
pub(super) struct Paragraphs(Vec<String>);

impl Paragraphs {
    pub(super) fn push(&mut self, text: String) {
        self.0.extend(Some(text).filter(|text| !text.is_empty()));
    }
}

/// A type that a column can have.
pub(super) trait Field {
    const KIND: Kind;

    fn cell(self) -> Cell;
}

macro_rules! fields {
    ($($type:ty as $kind:ident: $convert:expr;)*) => {$(
        impl Field for $type {
            const KIND: Kind = Kind::$kind;

            fn cell(self) -> Cell {
                let convert: fn(Self) -> Cell = $convert;
                convert(self)
            }
        }
    )*};
}

fields! {
    bool as Flag: Cell::Flag;
    i32 as Number: |it| Cell::Number(it.into());
    u64 as Number: |it| Cell::Number(it.try_into().unwrap_or(i64::MAX));
    Millis as Time: |it| Cell::Number(it.timestamp().as_millisecond());
    Cost as Dollars: |it| Cell::Trillionths(it.trillionths().min(MAX_TRILLIONTHS));
    Key as Text: |it| Cell::Id(it.0);
    Id<'c'> as Text: |it| Cell::Id(it.0);
    Id<'m'> as Text: |it| Cell::Id(it.0);
    &'static str as Text: Cell::Word;
    String as Text: Cell::Text;
    Title as Text: Cell::Title;
    Paragraphs as Text: |it| Cell::Paragraphs(it.0);
    Value as Text: Cell::Json;
    Vec<String> as Texts: Cell::Texts;
}

impl<T: Field> Field for Option<T> {
    const KIND: Kind = T::KIND;

    fn cell(self) -> Cell {
        self.map_or(Cell::Null, T::cell)
    }
}

impl Maskable for Cell {
    fn mask_with(&mut self, masker: &Masker) {
        match self {
            Self::Text(text) => text.mask_with(masker),
            Self::Title(title) => title.mask_with(masker),
            Self::Json(value) => value.mask_with(masker),
            Self::Texts(texts) | Self::Paragraphs(texts) => texts.mask_with(masker),
            Self::Null
            | Self::Flag(_)
            | Self::Number(_)
            | Self::Trillionths(_)
            | Self::Id(_)
            | Self::Word(_) => {}
        }
    }
}

impl Cell {
    /// About how much memory it takes.
    pub(super) fn size(&self) -> usize {
        match self {
            Self::Text(text) => size_of::<Self>() + text.len(),
            Self::Json(value) => json_size(value),
            Self::Texts(texts) | Self::Paragraphs(texts) => {
                texts.iter().map(|text| size_of::<String>() + text.len()).sum()
            }
            _ => size_of::<Self>(),
        }
    }

    pub(super) fn into_flag(self) -> Option<bool> {
        if let Self::Flag(flag) = self { Some(flag) } else { None }
    }

    pub(super) fn into_number(self) -> Option<i64> {
        if let Self::Number(number) = self { Some(number) } else { None }
    }

    pub(super) fn into_trillionths(self) -> Option<u128> {
        if let Self::Trillionths(amount) = self { Some(amount) } else { None }
    }

    pub(super) fn into_text(self) -> Option<String> {
        match self {
            Self::Id(id) => Some(Key(id).to_string()),
            Self::Word(word) => Some(word.to_owned()),
            Self::Text(text) => Some(text),
            Self::Title(title) => Some(title.to_string()),
            Self::Paragraphs(texts) => texts.into_iter().reduce(|all, next| all + "\n\n" + &next),
            Self::Json(value) => Some(value.to_string()),
            _ => None,
        }
    }

    pub(super) fn into_texts(self) -> Vec<String> {
        if let Self::Texts(texts) = self { texts } else { Vec::new() }
    }
}

fn json_size(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(json_size).sum(),
            Value::Object(fields) => fields.iter().map(|(key, field)| key.len() + json_size(field)).sum(),
            Value::Null | Value::Bool(_) | Value::Number(_) => 0,
        }
}
