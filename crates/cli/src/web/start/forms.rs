//! The page's two forms, as they were typed, and the requests that they mean. An empty field is one that is left out.

use dogwatch_api::{BatchChange, Caps, Code, NewJob, NewJobs, NewSession, Problem};
use dogwatch_config::amount;
use jiff::Timestamp;
use serde::Deserialize;

use super::directory;
use crate::backlog::{self, Backlog};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SessionForm {
    directory: String,
    agent: String,
    text: String,
    name: String,
    /// A switch that is left out is as the profile has it.
    headless: Option<bool>,
    caps: TypedCaps,
    worktree: Option<bool>,
    until_done: Option<bool>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct JobsForm {
    directory: String,
    agent: String,
    text: String,
    name: String,
    headless: bool,
    caps: TypedCaps,
    /// The text is one job, even if it has a checklist in it.
    as_one: bool,
    check: String,
    review: String,
    /// Prerequisites of each job.
    after: Vec<String>,
    hold: bool,
    batch: String,
    batch_limits: TypedLimits,
    /// The page works these out, since its time zone may not be the server's.
    at: Option<Timestamp>,
    stop_at: Option<Timestamp>,
    dry_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TypedCaps {
    tokens: String,
    cost: String,
    memory: String,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TypedLimits {
    tokens: String,
    cost: String,
    parallel: String,
}

impl SessionForm {
    /// Without what its host adds: the environment, the umask and the niceness.
    pub fn read(self) -> Result<NewSession, Problem> {
        Ok(NewSession {
            cwd: directory::read(&self.directory).map_err(invalid)?,
            agent: given(&self.agent).ok_or_else(|| invalid("choose an agent"))?,
            message: given(&self.text),
            name: given(&self.name),
            headless: self.headless,
            caps: self.caps.read()?,
            worktree: self.worktree,
            until_done: self.until_done,
            ..NewSession::default()
        })
    }
}

impl JobsForm {
    /// With notices of what it leaves out.
    pub fn read(self) -> Result<(NewJobs, Vec<String>), Problem> {
        let cwd = directory::read(&self.directory).map_err(invalid)?;
        let checklist = if self.as_one { Ok(None) } else { backlog::from_checklist(&self.text) };
        let checklist = checklist.map_err(|why| invalid(format!("the checklist can't be read: {why}")))?;
        let import = checklist.is_some();
        let Backlog { mut jobs, mut notices } = checklist.unwrap_or_else(|| Backlog {
            jobs: vec![NewJob { text: self.text.trim().to_owned(), ..NewJob::default() }],
            notices: Vec::new(),
        });
        match (&mut jobs[..], given(&self.name)) {
            (_, None) => {}
            ([only], name) => only.name = name,
            (_, Some(name)) => {
                notices.push(format!("the name {name} is left out, since there are several jobs"))
            }
        }
        jobs.iter_mut().for_each(|job| job.after.extend(self.after.iter().cloned()));
        let new = NewJobs {
            jobs,
            cwd,
            import,
            dry_run: self.dry_run,
            agents: given(&self.agent).into_iter().collect(),
            headless: self.headless,
            caps: self.caps.read()?,
            check: given(&self.check),
            review: given(&self.review),
            batch: given(&self.batch),
            hold: self.hold,
            at: self.at,
            for_batch: BatchChange { stop_at: self.stop_at, ..self.batch_limits.read()? },
            ..NewJobs::default()
        };
        Ok((new, notices))
    }
}

impl TypedCaps {
    fn read(&self) -> Result<Caps, Problem> {
        Ok(Caps {
            max_tokens: number("the cap on tokens", &self.tokens, amount::tokens)?,
            max_cost_usd: number("the cap on cost", &self.cost, amount::dollars)?,
            max_memory: number("the cap on memory", &self.memory, amount::bytes)?,
        })
    }
}

impl TypedLimits {
    fn read(&self) -> Result<BatchChange, Problem> {
        let count = |typed: &str| typed.parse().map_err(|_| "write a whole number".to_owned());
        Ok(BatchChange {
            batch_tokens: number("the batch's budget of tokens", &self.tokens, amount::tokens)?,
            batch_cost_usd: number("the batch's budget of cost", &self.cost, amount::dollars)?,
            parallel: number("the number of jobs at once", &self.parallel, count)?,
            stop_at: None,
        })
    }
}

fn number<T>(what: &str, typed: &str, read: fn(&str) -> Result<T, String>) -> Result<Option<T>, Problem> {
    let amount = given(typed).map(|typed| read(&typed)).transpose();
    amount.map_err(|why| invalid(format!("{what} can't be read: {why}")))
}

fn given(typed: &str) -> Option<String> {
    Some(typed.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn invalid(why: impl ToString) -> Problem {
    Problem::new(Code::Invalid, why)
}
