//! Work that spans sessions or hosts: lanes, asks, replies and remote messages.

pub mod arrivals;
pub mod asks;
pub mod lanes;
pub mod pool_feed;
pub mod remote_messages;
pub mod replies;
pub mod takeover;
