//! The only way to reach the engine from another thread.

use std::sync::{Arc, mpsc};
use std::time::Duration;

use dogwatch_core::Jobs;
use dogwatch_remote::roster::Roster;
use dogwatch_remote::{Receipts, RemoteOutbox};
use tokio::sync::watch;

use super::report::Report;
use super::request::{Reply, Request};
use crate::outage::Outage;
use crate::problem::Problem;
use crate::report::ReportSender;

/// Requests and reports share one queue, so the engine takes them in the order in which they were sent.
pub(super) enum Queued {
    Request(Box<Request>),
    Report(Box<Report>),
    Stop,
}

/// What the API shows of the engine. It is sent again after every commit, so that waiting requests reread the store.
#[derive(Clone, Debug, Default)]
pub struct EngineStatus {
    pub config_error: Option<String>,
    pub outage: Option<Arc<Outage>>,
    /// As last committed.
    pub jobs: Arc<Jobs>,
}

#[derive(Clone)]
pub struct Handle {
    pub(super) queue: mpsc::Sender<Queued>,
    pub(super) runtime: tokio::runtime::Handle,
    pub status: watch::Receiver<EngineStatus>,
    pub roster: Arc<Roster>,
    pub remote_messages: watch::Receiver<RemoteOutbox>,
    pub receipts: watch::Sender<Receipts>,
}

impl Handle {
    /// `build` puts the reply channel into the request, as in `|reply| Request::Ping { reply }`.
    pub async fn request<T>(&self, build: impl FnOnce(Reply<T>) -> Request) -> Result<T, Problem> {
        let (reply, result) = Reply::channel();
        let _ = self.queue.send(Queued::Request(Box::new(build(reply))));
        result.await.unwrap_or_else(|_| Err(Problem::Unavailable("the daemon is stopping".to_owned())))
    }

    pub fn report(&self, report: Report) {
        let _ = self.queue.send(Queued::Report(Box::new(report)));
    }

    pub fn report_after(&self, delay: Duration, report: Report) {
        let handle = self.clone();
        self.runtime.spawn(async move {
            tokio::time::sleep(delay).await;
            handle.report(report);
        });
    }

    /// For a part that knows only its own kind of report.
    pub fn sender<T: 'static>(&self, wrap: fn(T) -> Report) -> ReportSender<T> {
        let handle = self.clone();
        ReportSender::new(move |report| handle.report(wrap(report)))
    }

    pub fn stop(&self) {
        let _ = self.queue.send(Queued::Stop);
    }
}
