//! The index of the engine: what it does for each request and each report.

use super::Engine;
use super::handle::Queued;
use super::report::Report;
use super::request::Request;
use super::sessions::removal;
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
            DescribeCaller { lineage, claim, reply } => reply.send(self.describe_caller(&lineage, &claim)),

            Create { actor, new, reply } => reply.send(self.create(*new, &actor)),
            PlanLaunch { actor, new, reply } => reply.send(self.plan_launch(*new, &actor)),
            WorktreeUsers { worktree, reply } => reply.send(Ok(self.sessions.users_of(&worktree))),
            Fork { actor, name, fork, reply } => reply.send(self.fork(&name, fork, &actor)),
            Command { actor, name, command, reply } => {
                reply.send(self.command_named(&actor, &name, *command))
            }
            Change { actor, name, change, reply } => reply.send(self.change(&actor, &name, change)),
            SetAuto { actor, on, reply } => reply.send(self.set_auto(&actor, on)),
            Discover { reply } => {
                self.discovery.forget_home_search();
                self.discover();
                reply.send(Ok(()));
            }
            Adopt { actor, name, reply } => reply.send(self.adopt(&actor, &name)),
            Wake { actor, name, reply } => reply.send(self.wake_session(&actor, &name)),
            Attachment { session, reply } => reply.send(Ok(self.attachment(&session))),
            Secrets { session, reply } => {
                reply.send(self.sessions.require(&session).map(Supervised::secrets))
            }
            Remove { actor, name, order, reply } => reply.send(self.order_removal(&actor, &name, order)),
            PlanRemoval { name, force, reply } => reply.send(removal::plan(&self.sessions, &name, force)),

            Send { actor, name, message, reply } => {
                reply.send(self.send(&name, message.text, message.key, &actor))
            }
            Unsend { actor, message, reply } => reply.send(self.unsend(&actor, message)),
            UnsavedText { session, reply } => reply.send(Ok(self.unsaved_text(&session))),
            Answer { actor, name, answer, reply } => reply.send(self.answer(&actor, &name, answer)),
            Notify { lineage, note, reply } => reply.send(self.notify(&lineage, note)),
            Dismiss { note, reply } => reply.send(self.dismiss(&note)),

            Ask { lineage, team, ask, reply } => reply.send(self.ask(&lineage, &team, ask)),
            Collect { lineage, ask, waits, reply } => reply.send(self.collect(&lineage, ask, waits)),
            StopWaiting { ticket, reply } => reply.send(self.stop_waiting(ticket)),
            FindLane { lane, reply } => reply.send(self.lane_of(&lane.lineage, &lane.team, &lane.order)),
            LaneActor { lane, reply } => reply.send(self.lane_actor(&lane.lineage, &lane.order)),
            WakeLane { lane, reply } => reply.send(self.wake_lane(&lane.lineage, &lane.team, lane.order)),
            RenewLane { lane, reply } => reply.send(self.renew_lane(&lane.lineage, &lane.team, lane.order)),
            ForkLane { actor, lane, reply } => reply.send(self.fork_lane(&actor, &lane)),
            SubscribeToPool { reply } => reply.send(Ok(self.subscribe_to_pool())),

            SendRemote { lineage, name, host, message, reply } => {
                reply.send(self.send_abroad(&lineage, &name, &host, message))
            }
            AskRemote { lineage, team, host, ask, reply } => {
                reply.send(self.ask_abroad(&lineage, &team, &host, ask))
            }
            CollectRemote { lineage, ask, waits, reply } => {
                reply.send(self.collect_remote(&lineage, &ask, waits))
            }
            StopWaitingForRemote { ask, waiter, reply } => {
                reply.send(self.stop_waiting_for_remote(&ask, waiter))
            }
            UnsendRemote { lineage, message, reply } => {
                reply.send(self.unsend_remote(&self.callers().actor(&lineage), &message))
            }
            HandOverRefusal { lineage, message, reply } => {
                reply.send(self.hand_over_refusal(&lineage, &message))
            }
            ForgetHost { host, reply } => {
                self.note_hosts(Vec::new());
                reply.send(self.give_up_messages_to(&host));
            }
            EnvelopeFor { message, reply } => reply.send(self.envelope_for(&message)),

            Instance { reply } => reply.send(self.instance()),
            TakeDelivery { delivery, reply } => reply.send(self.take_delivery(delivery)),
            TakeEnvelopeFromHub { host, envelope, reply } => {
                reply.send(self.take_envelope_from_hub(host, envelope))
            }
            TakeReceipt { host, receipt, reply } => {
                self.take_receipt(&host, receipt);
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
            Report::Removal(report) => self.take_removal_report(report),
            Report::HostsChanged(events) => self.note_hosts(events),
            Report::RemoveWorktree(id) => self.remove_worktree(&id),
            Report::Forget(id) => self.finish_removal(&id),
            Report::HandBack { lane, ask } => {
                if let Err(error) = self.hand_back(&lane, &ask) {
                    tracing::error!(%error, %ask, "can't deliver a reply yet");
                }
            }
        }
    }
}
