//! Stand-ins for the types that have no schema of their own in the OpenAPI document.

use schemars::JsonSchema;

use crate::enums::EventKind;

#[derive(JsonSchema)]
#[schemars(inline, with = "String", extend("format" = "date-time"))]
pub struct DateTime;

#[derive(JsonSchema)]
#[schemars(inline, with = "String", extend("format" = "date"))]
pub struct Day;

#[derive(JsonSchema)]
#[schemars(extend("additionalProperties" = true))]
#[expect(dead_code, reason = "only its schema is used")]
pub struct EventFields {
    kind: EventKind,
}
