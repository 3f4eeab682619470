//! The engine, as the tasks for other hosts see it.

use std::sync::Arc;

use dogwatch_api::{Client, Envelope, Receipt};
use dogwatch_config::Paths;
use dogwatch_core::{Event, MessageId};
use dogwatch_remote::Context;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use crate::engine::handle::Handle;
use crate::engine::report::Report;
use crate::engine::request::Request;

pub fn context(paths: Paths, engine: &Handle, api: Client) -> Context {
    Context {
        paths,
        roster: engine.roster.clone(),
        outbox: engine.remote_messages.clone(),
        receipts: engine.receipts.clone(),
        engine: Arc::new(engine.clone()),
        api,
    }
}

impl dogwatch_remote::Engine for Handle {
    fn instance(&self) -> BoxFuture<'_, Result<String, String>> {
        self.request(|reply| Request::Instance { reply })
            .map(|id| id.map_err(|problem| problem.to_string()))
            .boxed()
    }

    fn envelope_for(&self, id: MessageId) -> BoxFuture<'_, Option<(String, Envelope)>> {
        self.request(|reply| Request::EnvelopeFor { message: id, reply })
            .map(|found| found.ok().flatten())
            .boxed()
    }

    fn take_envelope_from_hub(&self, host: String, envelope: Envelope) -> BoxFuture<'_, ()> {
        self.request(|reply| Request::TakeEnvelopeFromHub { host, envelope, reply }).map(drop).boxed()
    }

    fn take_receipt(&self, host: String, receipt: Receipt) -> BoxFuture<'_, ()> {
        self.request(|reply| Request::TakeReceipt { host, receipt, reply }).map(drop).boxed()
    }

    fn note_hosts(&self, events: Vec<Event>) {
        self.report(Report::HostsChanged(events));
    }
}
