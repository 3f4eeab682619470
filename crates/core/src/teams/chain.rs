//! Asks that could never be served, or that have come too far.

use std::collections::BTreeSet;

pub const DEEPEST_CHAIN: usize = 5;

/// Each reads as the rest of a sentence that starts with the chain.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
pub enum ChainError {
    #[error("goes round in a circle; put what that team should know in your reply instead")]
    Cycle,
    #[error("leads from a team to itself")]
    Itself,
    #[error("is more than {DEEPEST_CHAIN} asks deep")]
    TooDeep,
    #[error("needs another lane, and all {0} of pool.max_processes are waiting for replies")]
    NoSlot(usize),
    #[error("needs a lane, and pool.max_processes is 0")]
    NoPool,
    #[error("would wait for a lane that is itself waiting, through others, for this one")]
    Deadlock,
}

/// The pool as an ask finds it. Lanes go by their keys.
#[derive(Clone, Debug, Default)]
pub struct Traffic {
    pub max_processes: usize,
    pub in_pool: BTreeSet<String>,
    /// Each lane that waits for a reply, and the lane that is to give it. The new ask is among them.
    pub waits: Vec<(String, String)>,
}

/// `chain` is the teams that an ask has come through, the one that makes it last.
pub fn check_chain(chain: &[String], to: &str) -> Result<(), ChainError> {
    match chain.len() {
        _ if chain.last().is_some_and(|team| team == to) => Err(ChainError::Itself),
        _ if chain.iter().any(|team| team == to) => Err(ChainError::Cycle),
        ..=DEEPEST_CHAIN => Ok(()),
        _ => Err(ChainError::TooDeep),
    }
}

impl Traffic {
    /// Whether the lane will come to a new message, supposing that every turn ends once it has its replies.
    pub fn check(&self, lane: &str) -> Result<(), ChainError> {
        let involved = self.waits.iter().flat_map(|(waiter, awaited)| [waiter.as_str(), awaited]);
        let mut stuck: BTreeSet<&str> = involved.chain([lane]).collect();
        loop {
            let has_room = stuck.iter().filter(|it| self.in_pool.contains(**it)).count() < self.max_processes;
            let can_finish = |it: &&str| {
                let waits =
                    self.waits.iter().any(|(waiter, awaited)| waiter == it && stuck.contains(&**awaited));
                !waits && (has_room || self.in_pool.contains(*it))
            };
            match stuck.iter().copied().find(can_finish) {
                Some(freed) if freed == lane => return Ok(()),
                Some(freed) => stuck.remove(freed),
                None if self.max_processes == 0 => return Err(ChainError::NoPool),
                None if has_room || self.in_pool.contains(lane) => return Err(ChainError::Deadlock),
                None => return Err(ChainError::NoSlot(self.max_processes)),
            };
        }
    }
}
