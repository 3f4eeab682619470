//! What a person is told about sessions. All of it is derived from their state, and none of it changes that.

mod advice;
mod attention;
mod batch_incident;
mod detail;
mod forecast;
mod incident;
mod job;
mod next;

pub use attention::Attention;
pub use forecast::{Account, PlanReason, PlannedResume, accounts, plan};
pub use incident::{Incident, IncidentDetail, IncidentKind};
pub use next::Next;
