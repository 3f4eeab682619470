//! What each tool does, as a client of the API.

use std::time::Duration;

use dogwatch_api::{
    Claim, Client, Code, Collection, Exchange, Job, JobQuery, Lane, LaneControl, LaneOrder, LedgerQuery,
    ListQuery, Message, MessageStatus, NewAsk, NewJob, NewJobs, NewNotification, Session, SessionChange,
    State,
};
use dogwatch_config::{THIS_HOST, parse_duration};
use dogwatch_core::split_address;
use serde_json::{Value, json};

use super::tools::{self, Call, Caller, QuickMessage, Team, ToTeam};
use crate::client::connection::Connection;
use crate::client::environment::own_environment;
use crate::commands::ask::{self, known_team, lane_name};
use crate::failure::{Failure, Outcome};
use crate::output::render;

const AT_ONCE: f64 = -1.0;
const USUAL_TIMEOUT_MS: f64 = 30_000.0;
const USUAL_REPORT: u16 = 10;
const USUAL_JOBS: u16 = 50;
/// The limit on each text in a report, in bytes.
const LONGEST_EXCERPT: usize = 4 << 10;

pub struct Handler {
    pub connection: Connection,
    /// From `--as`.
    pub team: Option<String>,
}

impl Handler {
    pub async fn execute(&self, call: Call) -> Outcome<Value> {
        self.connection.live().await?;
        match call {
            Call::Send(sent) | Call::Ask(sent) => {
                let timeout = match sent.timeout {
                    Some(timeout) => timeout,
                    // A reply that came after its turn would be too late for its own caller.
                    None if self.client().caller(&Claim::default()).await?.is_lane => 0.0,
                    None => USUAL_TIMEOUT_MS,
                };
                self.send(sent.contents, timeout).await
            }
            Call::Quick(contents) => self.send(contents, AT_ONCE).await,
            Call::GetReply(earlier) => self.fetch(earlier).await,
            Call::ListTeams(_) => Ok(json!({"teams": self.client().teams().await?})),
            Call::TeamStatus(asked) => self.status(asked).await,
            Call::Wake(Team { team, caller }) => self.control(LaneControl::Wake, &team, &caller, false).await,
            Call::WakeAll(caller) => self.wake_all(&caller).await,
            Call::Sleep(tools::Sleep { address: Team { team, caller }, force }) => {
                self.control(LaneControl::Sleep, &team, &caller, force == Some(true)).await
            }
            Call::Report(asked) => self.report(asked).await,
            Call::Cancel(asked) => self.cancel(asked).await,
            Call::Reboot(ToTeam { to_team, caller }) => {
                self.control(LaneControl::Reboot, &to_team, &caller, false).await
            }
            Call::Delete(ToTeam { to_team, caller }) => {
                let removed = self.order(LaneControl::Remove, &to_team, &caller, false).await?;
                Ok(json!({"team": to_team, "deleted": removed.is_some()}))
            }
            Call::Fork(address) => self.fork(address).await,
            Call::ListSessions(asked) => {
                let sessions = self.client().sessions(&ListQuery { all: asked.all == Some(true) }).await?;
                let inbox = self.client().inbox().await?;
                let entry = |session: &Session| {
                    let mut entry = summary(session);
                    entry["request"] = json!(
                        inbox.iter().find(|item| item.session == session.name && item.request.is_some())
                    );
                    entry
                };
                Ok(json!({"sessions": sessions.iter().map(entry).collect::<Value>()}))
            }
            Call::ListJobs(asked) => {
                let jobs = self.client().jobs(&JobQuery { all: asked.all == Some(true) }).await?;
                let shown = jobs.iter().take(asked.limit.unwrap_or(USUAL_JOBS).into());
                Ok(json!({"total": jobs.len(), "jobs": shown.map(job_summary).collect::<Value>()}))
            }
            Call::ProposeJob(proposal) => self.propose(proposal).await,
            Call::Mark(mark) => self.mark(mark).await,
            Call::Notify(tools::Note { message, caller }) => {
                let note = NewNotification { text: message, claim: self.claim(&caller)? };
                let item = self.connection.persist(async |client| client.notify(&note).await).await?;
                Ok(json!({"id": item.notification, "note": "It is in the user's inbox."}))
            }
        }
    }

    fn client(&self) -> &Client {
        &self.connection.client
    }

    /// Lanes on other hosts can only be asked.
    fn here(&self) -> Client {
        self.client().clone().on_host(Some(THIS_HOST.to_owned()))
    }

    fn claim(&self, caller: &Caller) -> Outcome<Claim> {
        let claimed = caller.from_team.as_deref().map(str::trim).filter(|team| !team.is_empty());
        match (self.team.as_deref(), claimed) {
            (Some(ours), Some(other)) if !ours.eq_ignore_ascii_case(other) => Err(Failure::new(format!(
                "this server speaks for {ours} and not for {other}; leave fromTeam out"
            ))),
            (ours, claimed) => Ok(Claim { from: ours.or(claimed).map(str::to_owned), by_agent: true }),
        }
    }

    async fn send(&self, QuickMessage { address, message }: QuickMessage, timeout_ms: f64) -> Outcome<Value> {
        let new = NewAsk { text: message, claim: self.claim(&address.caller)?, ..NewAsk::default() };
        outcome(ask::put(&self.connection, named(&address.to_team)?, new, timeout(timeout_ms)?).await?)
    }

    async fn fetch(&self, earlier: tools::Earlier) -> Outcome<Value> {
        let (id, timeout) = (named(&earlier.id)?, timeout(earlier.timeout.unwrap_or(AT_ONCE))?);
        let collect =
            async |client: &Client, timeout_ms| client.collect(id, &Collection { timeout_ms }).await;
        outcome(ask::await_reply(&self.connection, timeout, collect).await?)
    }

    async fn status(&self, asked: tools::AnyTeam) -> Outcome<Value> {
        let from = self.client().caller(&self.claim(&asked.caller)?).await?.from;
        let teams = match &asked.team {
            Some(team) => vec![known_team(&self.here(), team).await?],
            None => self.here().teams().await?.into_iter().map(|team| team.name).collect(),
        };
        let pool = self.client().pool().await?;
        let status = |team: &String| {
            let lane = pool.lanes.iter().find(|lane| lane.pair.from == from && lane.pair.to == *team);
            json!({"team": team, "awake": lane.and_then(|lane: &Lane| lane.pid).is_some(), "lane": lane})
        };
        let teams: Value = teams.iter().map(status).collect();
        Ok(
            json!({"from": from, "teams": teams, "processes": pool.processes, "max_processes": pool.max_processes}),
        )
    }

    async fn order(
        &self,
        control: LaneControl,
        team: &str,
        caller: &Caller,
        force: bool,
    ) -> Outcome<Option<Session>> {
        let order = LaneOrder { claim: self.claim(caller)?, force, env: own_environment() };
        Ok(self.client().control_lane(named(team)?, control, &order).await?)
    }

    async fn control(
        &self,
        control: LaneControl,
        team: &str,
        caller: &Caller,
        force: bool,
    ) -> Outcome<Value> {
        let lane = self.order(control, team, caller, force).await?;
        let is_awake = lane.as_ref().is_some_and(|lane| lane.pid.is_some());
        match &lane {
            Some(lane)
                if !is_awake
                    && matches!(control, LaneControl::Wake | LaneControl::Reboot)
                    && lane.state != State::Asleep =>
            {
                Err(Failure::new(render::sentence(lane)))
            }
            _ if !is_awake && control == LaneControl::Wake => {
                Err(Failure::new("every lane in the pool is busy; a message would wait its turn"))
            }
            _ => Ok(json!({"team": team, "awake": is_awake, "lane": lane.as_ref().map(summary)})),
        }
    }

    /// No more than the pool holds, or the last would put the first to sleep again.
    async fn wake_all(&self, caller: &Caller) -> Outcome<Value> {
        let from = self.client().caller(&self.claim(caller)?).await?.from;
        let mut teams = Vec::new();
        for team in self.here().teams().await?.into_iter().map(|team| team.name).filter(|team| *team != from)
        {
            let pool = self.client().pool().await?;
            let ours = || pool.lanes.iter().filter(|lane| lane.pair.from == from && lane.pid.is_some());
            let has_room =
                ours().count() < pool.max_processes as usize || ours().any(|lane| lane.pair.to == team);
            let woken = match has_room {
                true => self.control(LaneControl::Wake, &team, caller, false).await,
                false => Err(Failure::new("the pool has no room for more")),
            };
            teams.push(
                woken.unwrap_or_else(
                    |why| json!({"team": team, "awake": false, "error": why.into_sentence()}),
                ),
            );
        }
        Ok(json!({"teams": teams}))
    }

    /// The caller's lane to the team, with at least that part of its ledger.
    async fn ledger(
        &self,
        Team { team, caller }: &Team,
        part: LedgerQuery,
    ) -> Outcome<Option<(Session, Vec<Message>)>> {
        let name = lane_name(&self.connection, &self.claim(caller)?, team).await?;
        match self.client().session(&name).await {
            Err(dogwatch_api::Error::Refused(problem)) if problem.is(Code::NotFound) => Ok(None),
            lane => Ok(Some((lane?, self.client().messages(&name, &part).await?))),
        }
    }

    async fn report(&self, asked: tools::Report) -> Outcome<Value> {
        let limit = asked.limit.unwrap_or(USUAL_REPORT);
        // At least one message is fetched, since the newest one's `place` is the total.
        let part = LedgerQuery { last: Some(limit.max(1).into()), id: None };
        let (lane, messages) = self.ledger(&asked.address, part).await?.unzip();
        let messages = messages.unwrap_or_default();
        let total = messages.last().and_then(|newest| newest.place).unwrap_or(messages.len());
        let shown = &messages[messages.len().saturating_sub(limit.into())..];
        let entry = |Message { id, from, status, text, reply, detail, .. }: &Message| {
            let (text, reply) = (excerpt(text), reply.as_deref().map(excerpt));
            json!({"id": id, "from": from, "status": status, "detail": detail, "message": text, "reply": reply})
        };
        let entries: Value = shown.iter().map(entry).collect();
        Ok(json!({"lane": lane.as_ref().map(summary), "total": total, "messages": entries}))
    }

    async fn cancel(&self, tools::Cancel { address, id }: tools::Cancel) -> Outcome<Value> {
        if let Some(id) = id.as_deref().map(str::trim).filter(|id| split_address(id).is_some()) {
            return Ok(json!({"id": id, "status": self.client().unsend(named(id)?).await?.status}));
        }
        if let Some(id) = id {
            let part = LedgerQuery { id: Some(id.trim().to_owned()), last: None };
            let mut messages =
                self.ledger(&address, part).await?.into_iter().flat_map(|(_, messages)| messages);
            let missing = || Failure::new(format!("your lane to {} has no message {id:?}", address.team));
            match messages.find(|message| message.id == id.trim()).ok_or_else(missing)? {
                queued if queued.status == MessageStatus::Queued => {
                    return Ok(json!({"id": id, "status": self.client().unsend(&queued.id).await?.status}));
                }
                over if !over.is_on_its_way() => return Ok(json!({"id": id, "status": over.status})),
                _ => {}
            }
        }
        self.control(LaneControl::Interrupt, &address.team, &address.caller, false).await
    }

    async fn fork(&self, ToTeam { to_team, caller }: ToTeam) -> Outcome<Value> {
        let fork = self.order(LaneControl::Fork, &to_team, &caller, false).await?;
        let fork =
            fork.ok_or_else(|| Failure::new(format!("you have no conversation with {to_team} to copy")))?;
        Ok(
            json!({"session": summary(&fork), "note": format!("A person can run `dogwatch attach {}`.", fork.name)}),
        )
    }

    async fn propose(&self, tools::Proposal { text, name, after }: tools::Proposal) -> Outcome<Value> {
        let own = match self.client().caller(&Claim::default()).await?.session {
            Some(id) => Some(self.client().session(&id).await?),
            None => None,
        };
        let new = NewJobs {
            jobs: vec![NewJob { text, name, after: after.unwrap_or_default(), ..NewJob::default() }],
            cwd: own.map_or_else(std::env::current_dir, |session| Ok(session.cwd))?,
            env: own_environment(),
            // The daemon takes an agent that it doesn't know for a person.
            hold: true,
            ..NewJobs::default()
        };
        let added = self.client().add_jobs(&new).await?.added;
        Ok(json!({"job": added.first().map(job_summary), "note": "It is held until a person releases it."}))
    }

    async fn mark(&self, tools::Mark { status, note, session }: tools::Mark) -> Outcome<Value> {
        let own = self.client().caller(&Claim::default()).await?.session;
        let named = match session.filter(|name| !name.trim().is_empty()) {
            Some(name) => Some(self.client().session(name.trim()).await?.id),
            None => None,
        };
        let id = match (own, named) {
            (Some(own), Some(other)) if own != other => {
                return Err(Failure::new("a session marks only its own task"));
            }
            (own, named) => {
                own.or(named).ok_or_else(|| Failure::new("this call is from no session; name one"))?
            }
        };
        let change = SessionChange { task: Some(status.as_str().into()), note, ..SessionChange::default() };
        let session = self.client().change(&id, &change).await?;
        Ok(json!({"session": session.name, "task": session.task}))
    }
}

/// The name becomes part of a path, so an empty one would reach another route.
fn named(name: &str) -> Outcome<&str> {
    const LONGEST: usize = 256;
    let name = Some(name.trim()).filter(|name| (1..=LONGEST).contains(&name.len()));
    name.ok_or_else(|| Failure::new(format!("a team's name or a message's id has 1 to {LONGEST} bytes")))
}

/// `None` waits for ever.
fn timeout(millis: f64) -> Outcome<Option<Duration>> {
    match millis {
        AT_ONCE => Ok(Some(Duration::ZERO)),
        0.0 => Ok(None),
        _ => parse_duration(&format!("{}ms", millis.ceil()))
            .ok()
            .filter(|_| millis > 0.0)
            .map(Some)
            .ok_or_else(|| {
                Failure::new(format!("the timeout {millis} is not -1, 0, or up to 3650 days in milliseconds"))
            }),
    }
}

fn outcome(Exchange { message, lane, will_be_delivered }: Exchange) -> Outcome<Value> {
    let Message { id, status, reply, detail, .. } = &message;
    let lane_name = lane.as_ref().map(|lane| &lane.name);
    if *status == MessageStatus::Answered && !will_be_delivered {
        return Ok(
            json!({"id": id, "status": status, "lane": lane_name, "reply": reply.as_deref().unwrap_or_default()}),
        );
    }
    if !message.is_on_its_way() && !will_be_delivered {
        let detail = detail.as_deref().unwrap_or("no reason was given");
        let place = lane_name.map(|name| format!(" on {name}")).unwrap_or_default();
        return Err(Failure::new(format!("message {id}{place} is {status}: {detail}")));
    }
    let how = match will_be_delivered {
        true => {
            "The reply will come to you as a message once you are idle, unless you fetch it with get_reply."
        }
        false => "Fetch the reply with get_reply.",
    };
    let note = format!(
        "{}. Don't send it again. {how}",
        ask::progress(&message, lane.as_ref()).trim_end_matches('.')
    );
    Ok(json!({"id": id, "status": status, "lane": lane_name, "text_so_far": reply, "note": note}))
}

fn summary(session: &Session) -> Value {
    let Session { name, agent, cwd, state, reason, since, health, task, queued, pid, conversation, .. } =
        session;
    json!({
        "name": name, "agent": agent, "cwd": cwd, "state": state, "reason": reason, "since": since,
        "health": health, "task": task, "queued": queued, "pid": pid, "conversation": conversation,
        "host": session.host, "stale": session.stale,
    })
}

fn job_summary(job: &Job) -> Value {
    let Job {
        name, title, batch, state, reason, detail, after, repository, branch, check, flags, stale, ..
    } = job;
    json!({
        "name": name, "title": title, "batch": batch, "state": state, "reason": reason, "detail": excerpt(detail),
        "after": after, "repository": repository, "branch": branch, "check": check.result, "flags": flags,
        "stale": stale,
    })
}

fn excerpt(text: &str) -> String {
    match text.split_at(text.floor_char_boundary(LONGEST_EXCERPT)) {
        (whole, "") => whole.to_owned(),
        (start, _) => format!("{start}…"),
    }
}
