//! From the core's types to the wire's.

use std::sync::Arc;

use dogwatch_api as api;
use dogwatch_config::{self as config, Config};
use dogwatch_core::{
    Cost, EarlierAgent, Goal, Message, Mode, Owner, Sender, Session, Source, State, Usage, WorkOwner,
    WorkStatus,
};
use dogwatch_store::StoredEvent;

use super::Api;

impl Api {
    pub(super) fn view(&self, session: &Session) -> api::Session {
        let (run, status) = (&session.run, &session.status);
        let pid = |process: &Option<dogwatch_core::ProcessId>| {
            process.as_ref().filter(|_| !run.is_over()).map(|id| id.pid)
        };
        let (tracking, pull) = (session.tracking(), session.tracking().pull.as_ref());
        let holder_is_gone = status.reason == Some(dogwatch_core::Reason::HolderGone);
        api::Session {
            name: session.name.clone(),
            id: session.id.to_string(),
            agent: session.spec.agent.clone(),
            model: session.model().map(str::to_owned),
            mode: session.spec.mode.into(),
            origin: session.origin().into(),
            host: self.roster().config().fleet.shown_name(),
            cwd: session.spec.cwd.clone(),
            conversation: session.conversation().map(ToString::to_string),
            run: run.number.0,
            pid: pid(&run.agent),
            holder_pid: pid(&run.holder).filter(|_| !holder_is_gone),
            pane: session
                .pane()
                .filter(|_| session.goal() == Goal::Recover || !run.is_over())
                .map(|pane| pane.label.clone()),
            lane: crate::pool::pair(session),
            state: status.state.into(),
            reason: status.reason.map(Into::into),
            detail: session.detail(),
            tool: session.running_tool().map(str::to_owned),
            last_words: session.last_words().map(str::to_owned),
            context: session
                .context_tokens()
                .map(|tokens| api::Context { tokens, window: session.context_window() }),
            since: status.since,
            until: status.until,
            needs_person: session.needs_person(),
            owed_work: session.owed_work().map(Into::into),
            owner: session.work_owner().map(Into::into),
            attention: session.attention().into(),
            answerable: session.pending_request().is_some_and(|it| it.ask.answerable)
                && !session.is_only_watched(),
            only_watched: session.is_only_watched(),
            adoptable: session.is_only_watched() && !run.is_over() && session.why_not_adoptable().is_none(),
            health: session.health().into(),
            health_reason: session.degraded().map(|cause| cause.reason.into()),
            health_detail: session.degraded().map(|cause| cause.detail.clone()),
            task: session.task().into(),
            task_note: session.marking().and_then(|marking| marking.note.clone()),
            task_may_reopen: session.task_may_reopen(),
            worktree: tracking.worktree.clone(),
            branch: tracking.branch.clone(),
            pull_request: tracking.status().into(),
            pull_request_number: pull.map(|pull| pull.number),
            pull_request_url: pull.map(|pull| pull.url.clone()),
            pull_request_error: tracking.outage.clone(),
            queued: session.queued(),
            usage: usage(session.usage(), session.has_partial_cost()),
            auto: session.auto(),
            account: session.account.clone(),
            priority: session.options.priority,
            until_done: session.options.until_done,
            orchestrator: self.roster().config().is_orchestrator(session),
            started_by: session.family.starter().map(str::to_owned),
            earlier_agents: session.earlier_agents().iter().map(earlier_agent).collect(),
            for_job: session.options.job.is_some(),
            stop_at: session.stop_at(),
            settings: session.options.settings.clone(),
            caps: api::Caps {
                max_tokens: session.caps().tokens,
                max_cost_usd: session.caps().cost.map(Cost::dollars),
                max_memory: session.caps().memory,
            },
            stale: self.is_stale(),
            via: api::Via::Local,
            seen_at: None,
        }
    }

    pub(super) fn is_stale(&self) -> bool {
        self.engine_status().is_none_or(|engine_status| engine_status.outage.is_some())
    }

    /// From the file itself where that is good, since a daemon may not have read it yet.
    pub(super) fn newest_config(&self) -> Arc<Config> {
        config::load(&self.paths.config).map_or_else(|_| self.config(), |loaded| loaded.config.into())
    }

    /// The config in force. Without a daemon, that is the copy which the last one kept.
    pub(super) fn config(&self) -> Arc<Config> {
        match &self.engine {
            Some(engine) => engine.roster.config(),
            None => config::load(&self.paths.last_good_config()).unwrap_or_default().config.into(),
        }
    }
}

fn earlier_agent(earlier: &EarlierAgent) -> api::EarlierAgent {
    let EarlierAgent { agent, model, conversation, until, by_fallback, .. } = earlier.clone();
    api::EarlierAgent { agent, model, conversation: conversation.map(|id| id.0), until, by_fallback }
}

pub fn usage(Usage { input_tokens, output_tokens, cost }: Usage, is_partial: bool) -> api::Usage {
    let (cost_usd, cost_is_partial) = (cost.map(Cost::dollars), is_partial && cost.is_some());
    api::Usage { input_tokens, output_tokens, cost_usd, cost_is_partial }
}

pub fn message(message: &Message) -> api::Message {
    api::Message {
        id: message.id.to_string(),
        key: message.key.clone(),
        from: match &message.remote_origin {
            Some(remote_origin) => format!("{}@{}", message.sender, remote_origin.host),
            None => message.sender.to_string(),
        },
        status: message.status.into(),
        detail: message.detail.clone(),
        text: message.own_text().to_owned(),
        attachments: message.attachments.iter().map(attached_file).collect(),
        command: message.is_command,
        reply: message.reply.as_deref().map(str::to_owned),
        queued_at: message.queued_at,
        changed_at: message.changed_at,
        chain: message.chain.clone(),
        place: None,
    }
}

fn attached_file(
    dogwatch_core::AttachedFile { id, name, size, .. }: &dogwatch_core::AttachedFile,
) -> api::AttachedFile {
    api::AttachedFile { id: id.clone(), name: name.clone(), size: *size }
}

/// Gives the newest messages of a ledger of `total` their places.
pub fn end_of_ledger(newest: impl ExactSizeIterator<Item = api::Message>, total: usize) -> Vec<api::Message> {
    let first = total.saturating_sub(newest.len()) + 1;
    newest.zip(first..).map(|(message, place)| api::Message { place: Some(place), ..message }).collect()
}

pub fn event(event: StoredEvent) -> api::Event {
    let StoredEvent { seq, at, session, run, summary, fields } = event;
    api::Event { seq, at, session, run, fields, summary }
}

pub fn evidence(session: &Session) -> Vec<api::Evidence> {
    let run = &session.run;
    let row = |source: &str, says: String, since| api::Evidence { source: source.to_owned(), says, since };
    let mut rows = Vec::new();
    if let (Some(agent), Some(holder)) = (&run.agent, &run.holder) {
        rows.push(row("process", format!("agent {}, holder {}", agent.pid, holder.pid), None));
    }
    if let Some(external) = &run.external {
        let process =
            run.agent.as_ref().map_or("none is known".to_owned(), |agent| format!("agent {}", agent.pid));
        let starter = match external.owner {
            Owner::Person => "by hand",
            Owner::Dogwatch => "by dogwatch",
            Owner::Vendor | Owner::Server => "by the agent's own daemon",
            Owner::Program => "by another program",
            Owner::Remote => "on another machine or in a container",
        };
        let pane = session.pane().map(|pane| format!(", in pane {}", pane.label)).unwrap_or_default();
        rows.push(row("process", format!("{process}, started {starter}{pane}"), None));
    }
    rows.extend(
        run.checked_in().filter(|_| !run.was_found()).map(|at| row("check-in", "done".to_owned(), Some(at))),
    );
    let claims =
        run.evidence().claims.iter().filter(|(source, _)| !run.is_over() && **source != Source::History);
    rows.extend(
        claims.map(|(source, claim)| row(source.as_str(), claim.activity.to_string(), Some(claim.at))),
    );
    if session.spec.mode == Mode::Terminal
        && session.status.state == State::Idle
        && (run.holder.is_some() || session.pane().is_some())
    {
        rows.push(row("prompt box", run.prompt_box().to_string(), None));
    }
    rows.extend(run.doubt().map(|doubt| row("probe", doubt.cause.detail.clone(), Some(doubt.since))));
    let was_cut =
        run.is_over() && session.next_message().is_some_and(|next| next.sender == Sender::Reorientation);
    rows.push(row(
        "history",
        if was_cut { "its turn was cut".to_owned() } else { session.turn().to_string() },
        None,
    ));
    rows.extend(run.watch().map(|watch| row("progress", "last seen".to_owned(), Some(watch.moved_at))));
    if let Some((work, owner)) = session.owed_work().zip(session.work_owner()) {
        let owner = match owner {
            WorkOwner::Agent => "the agent is on it",
            WorkOwner::Dogwatch => "dogwatch acts next",
            WorkOwner::Person => "a person has been called",
        };
        rows.push(row("owed", format!("a {work}; {owner}"), session.stall().map(|stall| stall.since)));
    }
    rows.extend(session.tool_loop().map(|streak| {
        row("tools", format!("{} identical calls in a row, the first", streak.count), Some(streak.since))
    }));
    let limit = session.limit();
    rows.extend(
        limit.map(|limit| row("provider", format!("refused: {}", limit.cause.detail), Some(limit.hit_at))),
    );
    let note = session.marking().filter(|_| session.task() != WorkStatus::InProgress);
    rows.extend(note.map(|marking| row("task", format!("marked {}", session.task()), Some(marking.at))));
    let pull = session.tracking().pull.as_ref();
    rows.extend(
        pull.map(|pull| row("forge", format!("#{} is {}", pull.number, pull.status), Some(pull.since))),
    );
    rows.extend(session.tracking().outage.clone().map(|outage| row("forge", outage, None)));
    rows
}

/// Those that are down come before those that run, and those that were stopped after.
pub fn place(session: &Session) -> u8 {
    match session.status.state {
        State::Dead | State::Failed => 0,
        State::Stopped => 2,
        State::Starting
        | State::Working
        | State::Idle
        | State::Alive
        | State::NeedsInput
        | State::Limited
        | State::Wedged
        | State::Detecting
        | State::Asleep => 1,
    }
}

pub fn speaker(speaker: dogwatch_agents::Speaker) -> api::Speaker {
    use dogwatch_agents::Speaker;
    match speaker {
        Speaker::User => api::Speaker::User,
        Speaker::Agent => api::Speaker::Agent,
        Speaker::Tool => api::Speaker::Tool,
        Speaker::ToolResult => api::Speaker::ToolResult,
        Speaker::Note => api::Speaker::Note,
    }
}
