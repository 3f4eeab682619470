//! What `/usage` returns.

use jiff::civil::Date;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::Usage;
use crate::schema::Day;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DailyUsage {
    /// In the daemon's time zone.
    #[schemars(with = "Day")]
    pub day: Date,
    pub session: String,
    #[serde(flatten)]
    pub usage: Usage,
}
