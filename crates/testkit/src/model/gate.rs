use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// Holds a [gated reply](crate::Reply::gated) open, so that an agent is busy for as long as a test needs.
#[derive(Clone, Debug, Default)]
pub struct Gate(Arc<AtomicBool>);

impl Gate {
    pub fn new() -> Self {
        Self::default()
    }

    /// Lets the waiting replies finish, and all later ones too.
    pub fn open(&self) {
        self.0.store(true, Ordering::SeqCst);
    }

    pub fn is_open(&self) -> bool {
        self.0.load(Ordering::SeqCst)
    }
}
