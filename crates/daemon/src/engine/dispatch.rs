//! The index of the engine: what it does for each request and each report.

use dogwatch_core::{AbandonHost, DeliverReply, WithdrawMessage};

use super::handle::Queued;
use super::report::Report;
use super::request::Request;
use super::sessions::{answers, change, commands, create, fork, handoff, removal};
use super::teams::{asks, incoming, lanes, outgoing};
use super::{Engine, jobs, notes};
use crate::runner::report::RunReport;
use crate::runner::supervised::Supervised;
use crate::workspace::pulls::{self, ForgeReport};

impl Engine {
    pub(super) fn dispatch(&mut self, queued: Queued) {
        match queued {
            Queued::Request(request) => self.serve(*request),
            Queued::Report(report) => self.take_report(*report),
            Queued::Stop => self.stopping = true,
        }
    }

    fn serve(&mut self, request: Request) {
        use Request::*;
        match request {
            Ping { reply } => reply.send(Ok(())),
            Authorize { lineage, power, session, reply } => {
                reply.send(self.callers().authorize(&lineage, power, session.as_deref()))
            }
            DescribeCaller { lineage, claim, reply } => {
                self.reload_config();
                reply.send(self.callers().describe(&lineage, &claim));
            }

            FillFromProfile { new, reply } => reply.send(create::fill_from_profile(self, *new)),
            Create { actor, new, reply } => reply.send(create::create(self, *new, &actor)),
            PlanLaunch { actor, new, reply } => reply.send(create::plan_launch(self, *new, &actor)),
            WorktreeUsers { worktree, reply } => reply.send(Ok(self.sessions.users_of(&worktree))),
            Fork { actor, name, fork, reply } => reply.send(fork::fork(self, &name, fork, &actor)),
            HandOff { actor, name, new, reply } => reply.send(handoff::hand_off(self, &actor, &name, *new)),
            PlanHandoff { actor, name, new, reply } => reply.send(handoff::plan(self, &actor, &name, *new)),
            Command { actor, name, command, reply } => {
                reply.send(self.command_named(&actor, &name, *command))
            }
            Change { actor, name, change, reply } => reply.send(change::change(self, &actor, &name, change)),
            SetAuto { actor, on, reply } => reply.send(change::set_auto(self, &actor, on)),
            Discover { reply } => {
                self.discovery.forget_home_search();
                self.discover();
                reply.send(Ok(()));
            }
            Adopt { actor, name, reply } => reply.send(commands::adopt(self, &actor, &name)),
            Wake { actor, name, reply } => reply.send(commands::wake(self, &actor, &name)),
            Attachment { session, reply } => reply.send(Ok(commands::attachment(self, &session))),
            Secrets { session, reply } => {
                reply.send(self.sessions.require(&session).map(Supervised::secrets))
            }
            Remove { actor, name, order, reply } => reply.send(removal::order(self, &actor, &name, order)),
            PlanRemoval { name, force, reply } => reply.send(removal::plan(&self.sessions, &name, force)),

            Send { actor, name, message, reply } => reply.send(commands::send(self, actor, name, message)),
            Unsend { actor, message, reply } => {
                reply.send(self.coordinate(WithdrawMessage { actor, id: message }))
            }
            UnsavedText { session, reply } => {
                reply.send(Ok(self.sessions.get(&session).and_then(Supervised::unsaved_text)))
            }
            FollowPartialReply { session, reply } => {
                reply.send(self.sessions.require_mut(&session).map(Supervised::follow_partial_reply))
            }
            Answer { actor, name, answer, reply } => reply.send(answers::answer(self, &actor, &name, answer)),
            Notify { lineage, note, reply } => reply.send(notes::notify(self, &lineage, note)),
            Dismiss { note, reply } => reply.send(notes::dismiss(self, &note)),

            Ask { lineage, team, host, ask, reply } => reply.send(asks::ask(self, &lineage, team, host, ask)),
            Collect { lineage, ask, waits, reply } => reply.send(asks::collect(self, &lineage, ask, waits)),
            StopWaiting { ticket, reply } => reply.send(asks::stop_waiting(self, ticket)),
            ControlLane { lane, action, reply } => reply.send(lanes::control(self, lane, action)),
            ForkLane { lane, reply } => reply.send(lanes::fork(self, lane)),
            SubscribeToPool { reply } => reply.send(Ok(self.pool_feed.subscribe(self.pool()))),

            PlanJobs { actor, new, reply } => reply.send(jobs::launches::plan(self, &actor, *new)),
            AddJobs { jobs, reply } => reply.send(jobs::apply(self, *jobs)),
            OrderJobs { order, reply } => reply.send(jobs::apply(self, order)),
            ReviseJob { revision, reply } => reply.send(jobs::apply(self, revision)),
            PruneJob { id, reply } => reply.send(jobs::apply(self, dogwatch_core::PruneJob(id))),
            AcceptJobs { acceptance, reply } => reply.send(jobs::apply(self, acceptance)),

            SendRemote { lineage, name, host, message, reply } => {
                reply.send(outgoing::send(self, &lineage, &name, host, message))
            }
            UnsendRemote { lineage, message, reply } => {
                let actor = self.callers().actor(&lineage);
                reply.send(self.coordinate(WithdrawMessage { actor, id: message }))
            }
            NoteRefusalTold { lineage, message, reply } => {
                reply.send(outgoing::note_refusal_told(self, &lineage, message))
            }
            ForgetHost { host, reply } => {
                self.note_hosts(Vec::new());
                reply.send(self.coordinate(AbandonHost(host)));
            }
            EnvelopeFor { message, reply } => reply.send(outgoing::envelope_for(self, message)),

            Instance { reply } => reply.send(self.store.read().instance().map_err(Into::into)),
            TakeDelivery { delivery, reply } => reply.send(incoming::take_over_ssh(self, delivery)),
            TakeEnvelopeFromHub { host, envelope, reply } => {
                reply.send(incoming::take_from_hub(self, host, envelope))
            }
            TakeReceipt { host, receipt, reply } => {
                outgoing::take_receipt(self, &host, receipt);
                reply.send(Ok(()));
            }

            ReloadConfig { reply } => {
                self.reload_config();
                reply.send(Ok(()));
            }
        }
    }

    fn take_report(&mut self, report: Report) {
        match report {
            Report::Run(RunReport { session, run, event }) => {
                if let Some(supervised) =
                    self.sessions.get_mut(&session).filter(|it| it.session.run.number == run)
                {
                    supervised.take_event(event);
                    self.schedule.mark_due(session);
                }
            }
            Report::FilesChanged(changes) => self.take_file_changes(changes),
            Report::ConfigEdited => self.reload_config(),
            Report::Alarm => {}
            Report::UsageCounted(usage) => self.take_counted_usage(usage),
            Report::Notified(attempt) => {
                self.announcer.note_attempt(attempt, &mut self.store);
                self.wake_readers();
            }
            Report::Forge(ForgeReport { session, news }) => {
                let news = pulls::with_work_of_others(&session, news, self.sessions.sessions());
                if let Some(supervised) = self.sessions.get_mut(&session) {
                    pulls::queue(supervised, news);
                    self.schedule.mark_due(session);
                }
            }
            Report::Removal(report) => removal::take_report(self, report),
            Report::Task(report) => self.jobs.take_result(report),
            Report::RefsRead(news) => jobs::refs::take_news(self, news),
            Report::ScheduledJob(prepared) => jobs::schedules::fire(self, *prepared),
            Report::HostsChanged(events) => self.note_hosts(events),
            Report::RemoveWorktree(id) => removal::remove_worktree(self, &id),
            Report::Brief(id) => handoff::start_brief(self, id),
            Report::Briefed { session, handoff, brief } => handoff::take_brief(self, session, handoff, brief),
            Report::OfferFallback(id, way) => handoff::offer_fallback(self, &id, way),
            Report::Forget(id) => removal::finish(self, &id),
            Report::HandBack { lane, ask } => {
                if let Err(error) = self.coordinate(DeliverReply { lane, ask: ask.clone() }) {
                    tracing::error!(%error, %ask, "can't deliver a reply yet");
                }
            }
        }
    }
}
