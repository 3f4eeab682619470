//! The routes that sum up the past or forecast what comes next.

mod acts;
pub mod digest;
pub mod forecast;
pub mod time_spent;
pub mod timeline;
pub mod usage;
