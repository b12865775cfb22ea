//! Reads single arguments.

use anyhow::{Result, anyhow};
use serde::de::DeserializeOwned;

/// Models often pass an empty string for an argument that they do not mean to set.
pub(super) fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.trim().is_empty())
}

/// The variant that the argument `name` spells.
pub(super) fn choice<T: DeserializeOwned>(name: &str, text: Option<&str>) -> Result<Option<T>> {
    text.map(|text| serde_json::from_value(text.into()).map_err(|error| anyhow!("`{name}`: {error}")))
        .transpose()
}
