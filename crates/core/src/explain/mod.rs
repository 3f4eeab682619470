//! What a person is told about sessions. All of it is derived from their state, and none of it changes that.

mod advice;
mod attention;
mod detail;
mod forecast;
mod incident;
mod next;

pub use attention::Attention;
pub use forecast::{Account, Intention, PlanReason, accounts, plan};
pub use incident::{Incident, IncidentKind, News};
pub use next::Next;
