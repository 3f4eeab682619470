//! The engine's parts, as the coordinator reads them.

use dogwatch_config::{Config, Paths};
use dogwatch_core::{
    Arrival, Host, HostView, JobPolicy, Jobs, Message, MessageId, Policy, Rejection, RemoteMessage,
    RemoteMessageKind, RemoteOrigin, Session, SessionId, Team,
};
use dogwatch_remote::RemoteOutbox;
use dogwatch_store::Reader;
use tokio::sync::watch;

use crate::engine::Engine;
use crate::engine::launch_settings::lanes::continue_setting;
use crate::engine::session_table::SessionTable;
use crate::problem::Problem;
use crate::workspace::worktrees::check_not_cleaned_up;

pub struct View<'a> {
    paths: &'a Paths,
    config: &'a Config,
    store: &'a Reader,
    host: &'a Host,
    sessions: &'a SessionTable,
    jobs: &'a Jobs,
    outbox: watch::Ref<'a, RemoteOutbox>,
}

impl<'a> View<'a> {
    pub fn of(Engine { paths, config, store, host, sessions, jobs, outbox, .. }: &'a Engine) -> Self {
        Self {
            paths,
            config,
            store: store.read(),
            host: host.for_core(),
            sessions,
            jobs: &jobs.table,
            outbox: outbox.open(),
        }
    }
}

impl HostView for View<'_> {
    fn host(&self) -> &Host {
        self.host
    }

    fn sessions(&self) -> Box<dyn Iterator<Item = &Session> + '_> {
        Box::new(self.sessions.sessions())
    }

    fn session(&self, id: &SessionId) -> Option<&Session> {
        self.sessions.get(id).map(|supervised| &supervised.session)
    }

    fn session_named(&self, name: &str) -> Result<&Session, Rejection> {
        Ok(&self.sessions.named(name)?.session)
    }

    fn message(&self, id: &MessageId) -> Result<Option<(SessionId, Message)>, Rejection> {
        self.store.message(id).map_err(reported)
    }

    fn message_with_key(&self, session: &SessionId, key: &str) -> Result<Option<Message>, Rejection> {
        self.store.message_with_key(session, key).map_err(reported)
    }

    fn awaited_asks(&self, session: &SessionId) -> Vec<(SessionId, MessageId)> {
        let waits = self.sessions.get(session).into_iter().flat_map(|supervised| supervised.waits());
        waits.filter_map(|wait| wait.on.clone()).collect()
    }

    fn check_resumable(&self, session: &Session) -> Result<(), Rejection> {
        check_not_cleaned_up(session).map_err(reported)
    }

    fn way_around_vendor_daemon(&self, session: &Session) -> Option<&str> {
        self.sessions.get(&session.id)?.driver.finder()?.way_to_bypass_daemon()
    }

    fn policy(&self, session: &Session) -> Policy {
        self.sessions.get(&session.id).map_or_else(|| self.config.policy_of(session), |it| it.policy.clone())
    }

    fn is_auto_off(&self) -> bool {
        self.paths.auto_off().exists()
    }

    fn max_processes(&self) -> usize {
        self.config.pool.max_processes as usize
    }

    fn team(&self, typed: &str) -> Result<Team, Rejection> {
        let (name, team) = self.config.team(typed).map_err(reported)?;
        let (agent, directory) = (team.agent_name().to_owned(), team.path.resolved());
        Ok(Team { name: name.to_owned(), agent, directory, continue_setting: continue_setting(team) })
    }

    fn has_taken_over(&self, team: &str, setting: &str) -> Result<bool, Rejection> {
        self.store.has_taken_over(team, setting).map_err(reported)
    }

    fn jobs(&self) -> &Jobs {
        self.jobs
    }

    fn job_policy(&self) -> JobPolicy {
        self.config.job_policy()
    }

    fn host_name(&self) -> String {
        self.config.fleet.own_name()
    }

    fn instance(&self) -> Result<String, Rejection> {
        self.store.instance().map_err(reported)
    }

    fn accepts_from_hub(&self, kind: RemoteMessageKind) -> bool {
        self.config.fleet.accepts(kind)
    }

    fn outbox(&self) -> Box<dyn Iterator<Item = &RemoteMessage> + '_> {
        Box::new(self.outbox.values())
    }

    fn remote_message(&self, id: &MessageId) -> Result<Option<RemoteMessage>, Rejection> {
        self.store.remote(id).map_err(reported)
    }

    fn remote_messages_with_key(&self, address: &str, key: &str) -> Result<Vec<RemoteMessage>, Rejection> {
        self.store.remote_messages_with_key(address, key).map_err(reported)
    }

    fn next_remote_number(&self) -> Result<u64, Rejection> {
        self.store.next_remote_number().map_err(reported)
    }

    fn arrival(&self, origin: &RemoteOrigin) -> Result<Option<Arrival>, Rejection> {
        self.store.arrival(origin).map_err(reported)
    }
}

fn reported(error: impl Into<Problem>) -> Rejection {
    error.into().into()
}
