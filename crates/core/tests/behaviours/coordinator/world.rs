//! A host with the team `api` and the session `web`, and a daemon that commits what the coordinator decides.

use std::collections::BTreeMap;

use dogwatch_core::*;
use jiff::Timestamp;

use crate::bench::*;
use crate::pool::oblige;

pub const LANE: &str = "web->api";

pub struct World {
    pub benches: Vec<Bench>,
    pub team: Team,
    pub policy: Policy,
    pub outbox: Vec<RemoteMessage>,
    pub notices: Vec<String>,
    /// The kinds of the changes in each commit.
    pub commits: Vec<Vec<String>>,
    pub arguments: ArgumentChange,
    pub conversations: Vec<ConversationId>,
    /// Why no new lane can be prepared.
    pub launch_error: Option<Rejection>,
    pub now: Timestamp,
    pub jobs: Jobs,
    pub job_policy: JobPolicy,
    host: Host,
    arrivals: BTreeMap<RemoteOrigin, Result<MessageId, Option<String>>>,
    takeovers: Vec<String>,
    /// The sessions whose launch settings have been prepared.
    drafts: Vec<Session>,
}

pub fn web() -> Caller {
    let session = Some(SessionId("id".into()));
    let (name, speaks_for) = ("web".to_owned(), vec!["web".to_owned()]);
    let actor = Actor::Agent(Agent { session: session.clone(), name, speaks_for, is_orchestrator: false });
    Caller { from: "web".into(), sender: Sender::Team("web".into()), session, actor }
}

pub fn question(waits: bool) -> NewQuestion {
    NewQuestion { caller: web(), team: "api".into(), text: "Why?".into(), key: None, waits }
}

impl World {
    pub fn new() -> Self {
        let mut caller = Bench::working();
        caller.session.name = "web".into();
        let Spec { agent, cwd, .. } = caller.session.spec.clone();
        Self {
            team: Team { name: "api".into(), agent, directory: cwd, continue_setting: None },
            policy: Policy::default(),
            outbox: Vec::new(),
            notices: Vec::new(),
            commits: Vec::new(),
            arguments: ArgumentChange::default(),
            conversations: Vec::new(),
            launch_error: None,
            now: caller.now,
            jobs: Jobs::default(),
            job_policy: JobPolicy::default(),
            host: Host::default(),
            arrivals: BTreeMap::new(),
            takeovers: Vec::new(),
            drafts: Vec::new(),
            benches: vec![caller],
        }
    }

    pub fn bench(&mut self, name: &str) -> &mut Bench {
        self.benches.iter_mut().find(|bench| bench.session.name == name).unwrap()
    }

    pub fn names(&self) -> Vec<&str> {
        self.sessions().map(|session| session.name.as_str()).collect()
    }

    pub fn last_commit(&self) -> &[String] {
        self.commits.last().unwrap()
    }

    /// The replies that `web` has been given, with their statuses.
    pub fn replies(&mut self) -> Vec<(String, MessageStatus)> {
        let replies = self.bench("web").ledger.iter().filter(|it| matches!(it.sender, Sender::Team(_)));
        replies.map(|reply| (reply.text.to_string(), reply.status)).collect()
    }

    /// Leaves the lane in the turn of the ask.
    pub fn ask(&mut self, waits: bool) -> OpenAsk {
        let ask = self.run(AskTeam(question(waits))).unwrap();
        self.settle(LANE);
        ask
    }

    pub fn control(&mut self, action: LaneAction) -> Result<LaneProgress, Rejection> {
        self.run(ControlLane { caller: web(), team: "api".into(), action })
    }

    pub fn settle(&mut self, name: &str) {
        (0..10).for_each(|_| oblige(self.bench(name)));
    }

    pub fn delete(&mut self, name: &str) -> Result<Session, Rejection> {
        let session = self.bench(name).session.clone();
        let saved = |id: &SessionId| {
            self.drafts.iter().find(|draft| draft.id == *id).cloned().ok_or(Rejection::Removed)
        };
        self.run(DeleteSession { id: session.id.clone(), successor: session.successor().map(saved) })
    }

    pub fn lose_drafts(&mut self) {
        self.drafts.clear();
    }

    pub fn run<O: Operation>(&mut self, operation: O) -> Result<O::Output, Rejection> {
        self.host.summaries = self.sessions().map(|it| (it.id.clone(), it.summary())).collect();
        let mut facts = Facts::default();
        loop {
            match coordinate(self, &facts, &operation, self.now) {
                Err(lookup) => self.look_up(lookup, &mut facts),
                Ok(Coordinated { changes, result }) => {
                    let kinds: Vec<String> = changes.into_iter().map(|change| self.apply(change)).collect();
                    self.commits.extend(Some(kinds).filter(|kinds| !kinds.is_empty()));
                    return result;
                }
            }
        }
    }

    fn look_up(&mut self, lookup: Lookup, facts: &mut Facts) {
        let is_first_time = match lookup {
            Lookup::Refresh(id) => facts.refreshed.insert(id),
            Lookup::Arguments { .. } => facts.arguments.replace(Ok(self.arguments)).is_none(),
            Lookup::Takeover { team, .. } => {
                let takeover = choose_takeover(&team, None, self.conversations.clone()).unwrap();
                facts.takeover.replace(Ok(takeover)).is_none()
            }
            Lookup::JobSession(launch) => {
                let id = SessionId(format!(
                    "{:08}{}",
                    self.commits.len() * 100 + facts.job_sessions.len(),
                    launch.name
                ));
                let spec =
                    Spec { agent: launch.agent.clone(), mode: Mode::Headless, cwd: launch.worktree.clone() };
                let mut session = Session::new(id, launch.name.clone(), spec, self.now);
                session.account = Some(launch.agent.clone());
                let is_new = facts.job_sessions.iter().all(|(earlier, _)| *earlier != launch);
                facts.job_sessions.push((launch, self.launch_error.clone().map_or(Ok(session), Err)));
                is_new
            }
            Lookup::NewLane { pair, .. } => {
                let id = SessionId(format!("lane{}", self.commits.len()));
                let spec = Spec { mode: Mode::Headless, ..Bench::unborn().session.spec };
                let mut lane = Session::new(id, pair.to_string(), spec, self.now);
                lane.lane = Some(Lane::new(pair));
                self.drafts.push(lane.clone());
                facts.new_lane.replace(self.launch_error.clone().map_or(Ok(lane), Err)).is_none()
            }
        };
        assert!(is_first_time, "a lookup that is asked for twice would spin");
    }

    fn apply(&mut self, change: Change) -> String {
        match change {
            Change::Step(decision) => {
                let Session { id, name, .. } = decision.session.clone();
                for message in &decision.messages {
                    self.arrivals
                        .extend(message.remote_origin.clone().map(|it| (it, Ok(message.id.clone()))));
                }
                if self.session(&id).is_none() {
                    assert!(!self.names().contains(&name.as_str()), "{name} is taken");
                    self.benches.push(Bench {
                        session: decision.session.clone(),
                        now: self.now,
                        ..Bench::unborn()
                    });
                }
                self.benches
                    .iter_mut()
                    .find(|bench| bench.session.id == id)
                    .unwrap()
                    .commit(*decision, false);
                return format!("step {name}");
            }
            Change::Delete(session) => {
                self.benches.retain(|bench| bench.session.id != session.id);
                "delete"
            }
            Change::LaunchSettings(_) => "settings",
            Change::Outgoing { message, .. } => {
                self.outbox.retain(|old| old.message.id != message.message.id);
                self.outbox.push(*message);
                self.outbox.sort_by_key(|it| it.message.number);
                "outgoing"
            }
            Change::TurnedAway { origin, refusal } => {
                self.arrivals.insert(origin, Err(refusal));
                "turned away"
            }
            Change::TookOver { setting, .. } => {
                self.takeovers.push(setting);
                "took over"
            }
            Change::Schedule(_) => "schedule",
            Change::Batch(batch) => {
                self.jobs.put_batch(batch);
                "batch"
            }
            Change::Job { job, .. } => {
                let kind = format!("job {}", job.name);
                self.jobs.put_job(job);
                return kind;
            }
            Change::Notice(notice) => {
                self.notices.push(notice);
                "notice"
            }
        }
        .to_owned()
    }

    fn messages(&self) -> impl Iterator<Item = (&SessionId, &Message)> {
        self.benches.iter().flat_map(|bench| bench.ledger.iter().map(|message| (&bench.session.id, message)))
    }
}

impl HostView for World {
    fn host(&self) -> &Host {
        &self.host
    }

    fn sessions(&self) -> Box<dyn Iterator<Item = &Session> + '_> {
        Box::new(self.benches.iter().map(|bench| &bench.session))
    }

    fn session(&self, id: &SessionId) -> Option<&Session> {
        self.sessions().find(|session| session.id == *id)
    }

    fn session_named(&self, name: &str) -> Result<&Session, Rejection> {
        let missing = || Rejection::Reported(RejectionKind::NotFound, format!("no {name}"));
        self.sessions().find(|session| session.name == name).ok_or_else(missing)
    }

    fn message(&self, id: &MessageId) -> Result<Option<(SessionId, Message)>, Rejection> {
        Ok(self.messages().find(|(_, it)| it.id == *id).map(|(session, it)| (session.clone(), it.clone())))
    }

    fn message_with_key(&self, session: &SessionId, key: &str) -> Result<Option<Message>, Rejection> {
        let found = self.messages().find(|(id, it)| *id == session && it.key.as_deref() == Some(key));
        Ok(found.map(|(_, message)| message.clone()))
    }

    fn awaited_asks(&self, _: &SessionId) -> Vec<(SessionId, MessageId)> {
        Vec::new()
    }

    fn check_resumable(&self, _: &Session) -> Result<(), Rejection> {
        Ok(())
    }

    fn way_around_vendor_daemon(&self, _: &Session) -> Option<&str> {
        None
    }

    fn policy(&self, _: &Session) -> Policy {
        self.policy.clone()
    }

    fn is_auto_off(&self) -> bool {
        false
    }

    fn max_processes(&self) -> usize {
        self.policy.max_processes as usize
    }

    fn team(&self, typed: &str) -> Result<Team, Rejection> {
        let missing = || Rejection::Reported(RejectionKind::NotFound, format!("no {typed}"));
        Some(self.team.clone()).filter(|team| team.name == typed).ok_or_else(missing)
    }

    fn has_taken_over(&self, _: &str, setting: &str) -> Result<bool, Rejection> {
        Ok(self.takeovers.iter().any(|it| it == setting))
    }

    fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    fn job_policy(&self) -> JobPolicy {
        self.job_policy
    }

    fn host_name(&self) -> String {
        "here".into()
    }

    fn instance(&self) -> Result<String, Rejection> {
        Ok("instance".into())
    }

    fn accepts_from_hub(&self, kind: RemoteMessageKind) -> bool {
        kind == RemoteMessageKind::Ask
    }

    fn outbox(&self) -> Box<dyn Iterator<Item = &RemoteMessage> + '_> {
        Box::new(self.outbox.iter().filter(|it| it.is_open()))
    }

    fn remote_message(&self, id: &MessageId) -> Result<Option<RemoteMessage>, Rejection> {
        Ok(self.outbox.iter().find(|it| it.message.id == *id).cloned())
    }

    fn remote_messages_with_key(&self, address: &str, key: &str) -> Result<Vec<RemoteMessage>, Rejection> {
        let has_key = |it: &&RemoteMessage| it.address() == address && it.message.key.as_deref() == Some(key);
        Ok(self.outbox.iter().filter(has_key).cloned().collect())
    }

    fn next_remote_number(&self) -> Result<u64, Rejection> {
        Ok(self.outbox.len() as u64 + 1)
    }

    fn arrival(&self, origin: &RemoteOrigin) -> Result<Option<Arrival>, Rejection> {
        Ok(match self.arrivals.get(origin) {
            None => None,
            Some(Ok(id)) => {
                Some(self.message(id)?.map_or(Arrival::Forgotten, |(_, it)| Arrival::Taken(it.into())))
            }
            Some(Err(refusal)) => Some(refusal.clone().map_or(Arrival::Recalled, Arrival::Refused)),
        })
    }
}
