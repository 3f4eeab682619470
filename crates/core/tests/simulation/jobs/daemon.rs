//! The daemon's part in jobs: running the coordinator, committing its changes, and reading the branches.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;
use std::sync::Arc;
use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::agent::Seat;
use super::coverage::Reached;
use super::git::MAIN;
use super::mutants;
use super::night::Night;
use super::sessions::Supervised;

const RETRY: Duration = Duration::from_secs(1);

/// All of it is lost with the daemon.
#[derive(Default)]
pub struct Daemon {
    serial: u32,
    pub supervised: BTreeMap<usize, Supervised>,
    pub results: Vec<(TaskId, TaskResult)>,
    /// The tasks whose results it has been given, or will be.
    pub attended: BTreeSet<TaskId>,
    ref_news: Vec<RefNews>,
    session_news: BTreeSet<JobId>,
    outlook: Option<Outlook>,
    watched: BTreeSet<usize>,
    is_due: bool,
    alarm: Option<Timestamp>,
    /// It will die after its next commit of jobs, before it acts on that.
    pub is_doomed: bool,
}

fn through_json<T: Serialize + DeserializeOwned>(row: &T) -> T {
    serde_json::from_str(&serde_json::to_string(row).unwrap()).unwrap()
}

impl Night {
    pub fn start_daemon(&mut self) {
        self.tell(format_args!("the daemon starts"));
        self.daemon = Some(Daemon { serial: self.serial(), ..Daemon::default() });
        self.host.watching_since = self.clock.wall();
        self.note_disturbance();
        let mut jobs = Jobs::default();
        self.jobs.batches().for_each(|batch| jobs.put_batch(Arc::new(through_json(&**batch))));
        self.jobs.all().for_each(|job| jobs.put_job(Arc::new(through_json(&**job))));
        self.check(jobs == self.jobs, "the stored rows lose nothing");
        self.jobs = jobs;
        for at in 0..self.seats.len() {
            let session = &mut self.seats[at].session;
            *session = through_json(&StoredSession::from(&*session)).restore(session.messages().to_vec());
            self.load_session(at);
        }
        self.make_jobs_due();
        self.act_on_jobs();
    }

    pub fn kill_daemon(&mut self, absence: Duration) {
        if self.daemon.take().is_some() {
            self.tell(format_args!("the daemon dies"));
            self.host.last_up = Some(self.clock.wall());
            self.after(absence, Self::start_daemon);
        }
    }

    /// Unless this daemon is gone by then.
    pub fn in_daemon_after(&mut self, span: Duration, work: impl FnOnce(&mut Self) + 'static) {
        let Some(serial) = self.daemon.as_ref().map(|daemon| daemon.serial) else { return };
        self.after(span, move |night| {
            if night.daemon.as_ref().is_some_and(|daemon| daemon.serial == serial) {
                work(night);
            }
        });
    }

    pub fn note_session_news(&mut self, session: &Session) {
        self.daemon.iter_mut().for_each(|daemon| daemon.session_news.extend(session.options.job));
    }

    pub fn make_jobs_due(&mut self) {
        if self.daemon.as_mut().is_some_and(|daemon| !std::mem::replace(&mut daemon.is_due, true)) {
            self.in_daemon_after(Duration::ZERO, Self::advance_jobs);
        }
    }

    fn advance_jobs(&mut self) {
        let Some(daemon) = &mut self.daemon else { return };
        daemon.is_due = false;
        let (results, refs) = (take(&mut daemon.results), take(&mut daemon.ref_news));
        let (outlook, news) = (daemon.outlook.take(), take(&mut daemon.session_news));
        let step = AdvanceJobs { results: &results, refs: &refs, since: outlook.as_ref().zip(Some(&news)) };
        let (Coordinated { changes, result }, facts) = self.coordinate_with_facts(&step);
        let Ok(Advanced { wake_at, outlook }) = result else {
            return self.check(false, "a step of the jobs is never rejected");
        };
        if step.since.is_some() {
            self.check_against_all_jobs(&AdvanceJobs { since: None, ..step }, &facts, &changes, wake_at);
        }
        let has_changes = !changes.is_empty();
        let Some(daemon) = &mut self.daemon else { return };
        if has_changes && take(&mut self.afflictions.fails_a_commit) {
            (daemon.results, daemon.ref_news) = (results, refs);
            self.tell(format_args!("a commit fails"));
            return self.in_daemon_after(RETRY, Self::make_jobs_due);
        }
        let is_new = std::mem::replace(&mut daemon.alarm, wake_at) != wake_at;
        if let Some(time) = wake_at.filter(|_| is_new) {
            self.check(time > self.clock.wall(), "no timer spins");
            self.in_daemon_after(self.clock.until(time), move |night| {
                if night.daemon.as_ref().is_some_and(|daemon| daemon.alarm == Some(time)) {
                    night.make_jobs_due();
                }
            });
        }
        self.commit(changes);
        self.daemon.iter_mut().for_each(|daemon| daemon.outlook.clone_from(&outlook));
        if has_changes {
            self.check_second_step();
        }
    }

    fn check_against_all_jobs(
        &mut self,
        step: &AdvanceJobs,
        facts: &Facts,
        changes: &[Change],
        wake_at: Option<Timestamp>,
    ) {
        let whole = coordinate(self, facts, step, self.clock.wall());
        let is_same = whole.as_ref().is_ok_and(|whole| {
            let needed = whole.result.as_ref().ok().and_then(|it| it.wake_at);
            whole.changes == changes && needed.is_none_or(|needed| wake_at.is_some_and(|at| at <= needed))
        });
        if !is_same {
            self.tell(format_args!("the step gives {changes:?}, and one over all jobs {whole:?}"));
        }
        self.check(is_same, "leaving out the jobs at rest changes no decision");
    }

    pub fn check_second_step(&mut self) {
        let facts =
            Facts { refreshed: self.sessions().map(|it| it.id.clone()).collect(), ..Facts::default() };
        let second = coordinate(self, &facts, &AdvanceJobs::default(), self.clock.wall());
        let is_idle = second.as_ref().is_ok_and(|second| second.changes.is_empty());
        if !is_idle {
            self.tell(format_args!("a second step gives {second:?}"));
        }
        self.check(is_idle, "a second step with no input changes nothing");
    }

    /// A request of the person's. `note` records it for the judge, if it is granted.
    pub fn ask<O: Operation>(&mut self, operation: O, note: impl FnOnce(&mut Self, &O::Output)) {
        if self.daemon.is_none() {
            return;
        }
        let Coordinated { changes, result } = self.coordinate(&operation);
        match &result {
            Ok(output) => {
                self.evidence.resting.clear();
                note(self, output);
            }
            Err(why) => {
                self.tell(format_args!("  refused: {why}"));
                self.check(changes.is_empty(), "a request that is refused changes nothing");
            }
        }
        self.commit(changes);
        self.make_jobs_due();
    }

    pub fn delete_session(&mut self, id: SessionId) {
        let changes = self.coordinate(&DeleteSession { id, successor: None }).changes;
        self.commit(changes);
    }

    fn coordinate<O: Operation>(&mut self, operation: &O) -> Coordinated<O::Output> {
        self.coordinate_with_facts(operation).0
    }

    fn coordinate_with_facts<O: Operation>(&mut self, operation: &O) -> (Coordinated<O::Output>, Facts) {
        let mut facts = Facts::default();
        loop {
            let is_first_time = match coordinate(self, &facts, operation, self.clock.wall()) {
                Ok(coordinated) => return (coordinated, facts),
                Err(Lookup::Refresh(id)) => {
                    self.refresh(self.seat_of(&id).expect("only a session that exists is refreshed"));
                    facts.refreshed.insert(id)
                }
                Err(Lookup::JobSession(launch)) => {
                    let is_new = facts.job_sessions.iter().all(|(earlier, _)| *earlier != launch);
                    let session = self.draft(&launch);
                    facts.job_sessions.push((launch, session));
                    is_new
                }
                Err(other) => panic!("no job needs {other:?}"),
            };
            assert!(is_first_time, "a lookup that is asked for twice would spin");
        }
    }

    fn draft(&mut self, launch: &JobLaunch) -> Result<Session, Rejection> {
        if take(&mut self.afflictions.refuses_a_launch) {
            let job = self.place_of(launch.job);
            self.plans[job].troubles.insert(JobReason::LaunchFailed);
            return Err(Rejection::Reported(RejectionKind::Invalid, "the agent isn't installed".to_owned()));
        }
        let spec = Spec { agent: launch.agent.clone(), mode: Mode::Headless, cwd: launch.worktree.clone() };
        let id = SessionId(format!("{:08}", self.serial()));
        let mut session = Session::new(id, launch.name.clone(), spec, self.clock.wall());
        session.account = Some(launch.agent.clone());
        Ok(session)
    }

    fn seat_of(&self, id: &SessionId) -> Option<usize> {
        self.seats.iter().position(|seat| seat.session.id == *id)
    }

    fn commit(&mut self, mut changes: Vec<Change>) {
        if changes.is_empty() {
            return;
        }
        let dies = self.daemon.as_ref().is_some_and(|daemon| daemon.is_doomed);
        mutants::tamper_with_commit(&mut changes, dies);
        if changes.iter().any(|change| matches!(change, Change::Job { .. } | Change::Batch(_))) {
            self.daemon.iter_mut().for_each(|daemon| daemon.outlook = None);
        }
        let (before, mut decisions, mut starts) = (self.jobs.clone(), Vec::new(), Vec::new());
        for change in changes {
            match change {
                Change::Step(decision) => {
                    let at =
                        self.seat_of(&decision.session.id).unwrap_or_else(|| self.seat(&decision.session));
                    let is_prompt =
                        |it: &&Message| it.sender == Sender::Job && !self.messages.contains_key(&it.id);
                    starts.extend(
                        decision.messages.iter().filter(is_prompt).map(|it| (at, Some(it.text.clone()))),
                    );
                    if self.seats[at].session.is_left_down() && !decision.session.is_left_down() {
                        starts.push((at, None));
                    }
                    self.commit_session(at, &decision);
                    decisions.push((at, *decision));
                }
                Change::Delete(session) => {
                    self.seats.iter_mut().for_each(|seat| seat.is_removed |= seat.session.id == session.id);
                    self.coverage.insert(Reached::SessionRemoved);
                    self.note_session_news(&session);
                    self.share_summary(session.id, None);
                }
                Change::Batch(batch) => self.jobs.put_batch(batch),
                Change::Job { job, .. } => {
                    let Job { name, stage, status, met, .. } = &*job;
                    let (commit, met) =
                        (job.commit(), Vec::from_iter(met.iter().map(|&id| self.place_of(id))));
                    self.tell(format_args!(
                        "{name} {stage:?} {commit:?} met {met:?}: {} {:?}",
                        status.state, status.reason
                    ));
                    self.jobs.put_job(job);
                }
                Change::LaunchSettings(_) => {}
                other => panic!("no job makes {other:?}"),
            }
        }
        starts.into_iter().for_each(|(at, prompt)| self.check_start(at, prompt.as_deref()));
        self.check_evidence(&before);
        if dies {
            self.coverage.insert(Reached::DeathBetweenCommitAndAct);
            let absence = self.dice.seconds(0..30);
            return self.kill_daemon(absence);
        }
        decisions.into_iter().for_each(|(at, decision)| self.carry_out(at, decision));
        self.act_on_jobs();
    }

    fn seat(&mut self, session: &Session) -> usize {
        let job = self.place_of(session.options.job.expect("every session is a job's"));
        let reviews = self.evidence.copies.get(&session.spec.cwd).cloned();
        let seat = Seat::new(session.clone(), job, reviews);
        self.check_new_session(&seat);
        self.seats.push(seat);
        self.seats.len() - 1
    }

    fn act_on_jobs(&mut self) {
        self.sync_tasks();
        let watched =
            BTreeSet::from_iter((0..self.plans.len()).filter(|&job| self.job(job).has_watched_branch()));
        let Some(daemon) = &mut self.daemon else { return };
        let earlier = std::mem::replace(&mut daemon.watched, watched.clone());
        self.read_refs(watched.difference(&earlier).copied().collect());
    }

    pub fn note_branch_moved(&mut self, branch: &str) {
        let watched = self.daemon.iter().flat_map(|daemon| &daemon.watched).copied();
        self.read_refs(watched.filter(|&job| branch == MAIN || branch == self.job(job).branch()).collect());
    }

    /// The reading and its report each take a while, so the news can be out of date.
    fn read_refs(&mut self, jobs: Vec<usize>) {
        if jobs.is_empty() {
            return;
        }
        let jobs = Vec::from_iter(jobs.into_iter().map(|job| self.job(job)));
        let (to_read, to_report) = (self.dice.millis(1..3000), self.dice.millis(1..3000));
        self.in_daemon_after(to_read, move |night| {
            let news = Vec::from_iter(jobs.iter().filter_map(|job| {
                let (git, commit) = (&night.git, job.commit()?.clone());
                match git.branches[&job.branch()] == commit {
                    true => {
                        git.holds(&git.branches[MAIN], &commit).then_some(RefNews::Merged(job.id, commit))
                    }
                    false => Some(RefNews::Moved(job.id, commit)),
                }
            }));
            if !news.is_empty() {
                night.in_daemon_after(to_report, move |night| {
                    night.tell(format_args!("the refs tell {news:?}"));
                    night.evidence.resting.clear();
                    night.daemon.iter_mut().for_each(|daemon| daemon.ref_news.extend(news.clone()));
                    night.make_jobs_due();
                });
            }
        });
    }
}

fn not_modelled<T>() -> T {
    panic!("jobs read nothing of teams or other hosts")
}

impl HostView for Night {
    fn host(&self) -> &Host {
        &self.host
    }

    fn sessions(&self) -> Box<dyn Iterator<Item = &Session> + '_> {
        Box::new(self.seats.iter().filter(|seat| !seat.is_removed).map(|seat| &seat.session))
    }

    fn session(&self, id: &SessionId) -> Option<&Session> {
        self.seat_of(id).map(|at| &self.seats[at]).filter(|seat| !seat.is_removed).map(|seat| &seat.session)
    }

    fn message(&self, id: &MessageId) -> Result<Option<(SessionId, Message)>, Rejection> {
        Ok(self.messages.get(id).filter(|(session, _)| self.session(session).is_some()).cloned())
    }

    fn policy(&self, _: &Session) -> Policy {
        self.policy.clone()
    }

    fn jobs(&self) -> &Jobs {
        &self.jobs
    }

    fn job_policy(&self) -> JobPolicy {
        mutants::policy(self.job_policy)
    }

    fn is_auto_off(&self) -> bool {
        false
    }

    fn way_around_vendor_daemon(&self, _: &Session) -> Option<&str> {
        None
    }

    fn check_resumable(&self, _: &Session) -> Result<(), Rejection> {
        Ok(())
    }

    fn session_named(&self, _: &str) -> Result<&Session, Rejection> {
        not_modelled()
    }

    fn message_with_key(&self, _: &SessionId, _: &str) -> Result<Option<Message>, Rejection> {
        not_modelled()
    }

    fn awaited_asks(&self, _: &SessionId) -> Vec<(SessionId, MessageId)> {
        not_modelled()
    }

    fn max_processes(&self) -> usize {
        not_modelled()
    }

    fn team(&self, _: &str) -> Result<Team, Rejection> {
        not_modelled()
    }

    fn has_taken_over(&self, _: &str, _: &str) -> Result<bool, Rejection> {
        not_modelled()
    }

    fn host_name(&self) -> String {
        not_modelled()
    }

    fn instance(&self) -> Result<String, Rejection> {
        not_modelled()
    }

    fn accepts_from_hub(&self, _: RemoteMessageKind) -> bool {
        not_modelled()
    }

    fn outbox(&self) -> Box<dyn Iterator<Item = &RemoteMessage> + '_> {
        Box::new(std::iter::empty())
    }

    fn remote_message(&self, _: &MessageId) -> Result<Option<RemoteMessage>, Rejection> {
        not_modelled()
    }

    fn remote_messages_with_key(&self, _: &str, _: &str) -> Result<Vec<RemoteMessage>, Rejection> {
        not_modelled()
    }

    fn next_remote_number(&self) -> Result<u64, Rejection> {
        not_modelled()
    }

    fn arrival(&self, _: &RemoteOrigin) -> Result<Option<Arrival>, Rejection> {
        not_modelled()
    }
}
