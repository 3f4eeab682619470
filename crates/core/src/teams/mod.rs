//! Teams, their callers, and the chains that asks make between them. The coordinator decides with these.

mod caller;
mod chain;
mod team;

pub use caller::Caller;
pub use chain::{ChainError, DEEPEST_CHAIN, Traffic, check_chain};
pub use team::{NoSuchConversation, Takeover, Team, choose_takeover};
