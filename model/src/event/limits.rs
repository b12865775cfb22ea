//! How much of a plan is used, as its server told the client.

use serde::{Deserialize, Serialize};

use super::Millis;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Limits {
    pub plan: Option<String>,
    /// What is limited, such as one model, unless it is the plan as a whole.
    pub name: Option<String>,
    /// Never empty.
    pub windows: Vec<Window>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub minutes: Option<u64>,
    pub used_percent: f64,
    pub resets_at: Option<Millis>,
}
