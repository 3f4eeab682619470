//! Requests about teams and other hosts. The core's coordinator decides each, and these gather its facts.

pub mod asks;
pub mod incoming;
pub mod lanes;
pub mod outbox;
pub mod outgoing;
pub mod pool_feed;
