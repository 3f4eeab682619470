//! The page's two forms, as they were typed, and the requests that they mean. An empty field is one that is left out.

use dogwatch_api::{Caps, Code, NewJob, NewJobs, NewSession, Problem};
use dogwatch_config::amount;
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
    headless: bool,
    caps: TypedCaps,
    worktree: bool,
    until_done: bool,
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
    dry_run: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TypedCaps {
    tokens: String,
    cost: String,
    memory: String,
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
            ..NewJobs::default()
        };
        Ok((new, notices))
    }
}

impl TypedCaps {
    fn read(&self) -> Result<Caps, Problem> {
        fn cap<T>(
            what: &str,
            typed: &str,
            read: fn(&str) -> Result<T, String>,
        ) -> Result<Option<T>, Problem> {
            let amount = given(typed).map(|typed| read(&typed)).transpose();
            amount.map_err(|why| invalid(format!("the cap on {what} can't be read: {why}")))
        }
        Ok(Caps {
            max_tokens: cap("tokens", &self.tokens, amount::tokens)?,
            max_cost_usd: cap("cost", &self.cost, amount::dollars)?,
            max_memory: cap("memory", &self.memory, amount::bytes)?,
        })
    }
}

fn given(typed: &str) -> Option<String> {
    Some(typed.trim()).filter(|text| !text.is_empty()).map(str::to_owned)
}

fn invalid(why: impl ToString) -> Problem {
    Problem::new(Code::Invalid, why)
}
