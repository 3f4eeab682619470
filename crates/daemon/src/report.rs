//! How a thread or a task hands its results back, without knowing who takes them.

use std::sync::Arc;

/// Sends reports of one kind. Sending never blocks, and a report is dropped once the daemon is stopping.
pub struct ReportSender<T>(Arc<dyn Fn(T) + Send + Sync>);

impl<T> ReportSender<T> {
    pub fn new(send: impl Fn(T) + Send + Sync + 'static) -> Self {
        Self(Arc::new(send))
    }

    pub fn send(&self, report: T) {
        (self.0)(report);
    }
}

impl<T> Clone for ReportSender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}
