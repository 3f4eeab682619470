//! How times appear in the OpenAPI document.

use schemars::JsonSchema;

#[derive(JsonSchema)]
#[schemars(inline, with = "String", extend("format" = "date-time"))]
pub struct DateTime;

#[derive(JsonSchema)]
#[schemars(inline, with = "String", extend("format" = "date"))]
pub struct Day;
