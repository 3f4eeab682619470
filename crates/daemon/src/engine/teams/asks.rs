//! Requests that ask a team, here or on another host, or wait for its reply.
//!
//! The core's `coordinator/replies.rs` decides how a reply reaches its caller.

use std::sync::Arc;

use dogwatch_api::NewAsk;
use dogwatch_core::{
    AskRemoteTeam, AskState, AskTeam, CollectReply, MessageId, NewQuestion, OpenAsk, Rejection, StopWaiting,
};

use super::outgoing::{recipient, unused_id};
use crate::engine::Engine;
use crate::engine::caller::Lineage;
use crate::engine::launch_settings::LaunchSettings;
use crate::engine::launch_settings::lanes::LaneEnvironment;
use crate::engine::session_table::SessionTable;
use crate::problem::Problem;

/// The caller of an ask counts as waiting for as long as this is kept.
pub struct Ticket {
    pub ask: OpenAsk,
    _waiting: Arc<()>,
}

impl Ticket {
    fn new(sessions: &mut SessionTable, ask: OpenAsk) -> Self {
        let waiting = Arc::new(());
        if let Some(caller) = ask.caller.as_ref().and_then(|id| sessions.get_mut(id)) {
            caller.add_wait(ask.lane.clone().map(|lane| (lane, ask.id.clone())), &waiting);
        }
        Self { ask, _waiting: waiting }
    }
}

/// `host` is `None` for a team of this host.
pub fn ask(
    engine: &mut Engine,
    lineage: &Lineage,
    team: String,
    host: Option<String>,
    NewAsk { text, key, timeout_ms, claim, env }: NewAsk,
) -> Result<Ticket, Problem> {
    let caller = engine.caller(lineage, &claim)?;
    let session = caller.session.clone();
    let question = NewQuestion { caller, team, text, key, waits: timeout_ms != Some(0) };
    let ask = match host {
        Some(host) => {
            let recipient = recipient(&engine.roster, &host, &question.text).map_err(Rejection::from);
            engine.coordinate(AskRemoteTeam { question, recipient, unused_id: unused_id(&host), host })?
        }
        None => {
            let environment = LaneEnvironment::OfRequest { session, env, attributes: lineage.attributes() };
            engine.coordinate_with(AskTeam(question), LaunchSettings::for_new_lane(environment))?
        }
    };
    Ok(Ticket::new(&mut engine.sessions, ask))
}

pub fn collect(
    engine: &mut Engine,
    lineage: &Lineage,
    id: MessageId,
    waits: bool,
) -> Result<Ticket, Problem> {
    let caller = engine.callers().session_around(lineage).map(|session| session.id.clone());
    let ask = engine.coordinate(CollectReply { id, caller, waits })?;
    Ok(Ticket::new(&mut engine.sessions, ask))
}

/// The ask as it stands, with the text so far if its turn isn't over.
pub fn stop_waiting(engine: &mut Engine, ticket: Ticket) -> Result<AskState, Problem> {
    let mut state = engine.coordinate(StopWaiting(ticket.ask.clone()))?;
    let lane = ticket.ask.lane.filter(|_| state.message.is_in_flight());
    if let Some(text) = lane.and_then(|lane| engine.sessions.get(&lane)?.unsaved_text()) {
        state.message.reply = Some(text.into());
    }
    Ok(state)
}
