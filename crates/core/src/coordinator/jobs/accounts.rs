//! Which accounts can't take a job just now.

use std::collections::{BTreeMap, BTreeSet};

use super::step::Step;
use crate::jobs::JobAgent;
use crate::model::{Reason, State};
use crate::session::limits::AllowanceUse;

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Accounts {
    limited: BTreeSet<String>,
    in_reserve: BTreeSet<String>,
    /// Agents and profiles whose model has a limit of its own, or whose account isn't known.
    limited_agents: BTreeSet<String>,
}

impl Accounts {
    /// By all sessions of the host, since a person's own share the allowance.
    pub fn read(step: &mut Step) -> Self {
        let (mut accounts, view) = (Self::default(), step.transaction.view);
        let mut weeks: BTreeMap<&str, Vec<Option<AllowanceUse>>> = BTreeMap::new();
        for session in view.sessions() {
            if let Some(account) = session.account.as_deref().filter(|_| step.policy.reserve > 0) {
                weeks.entry(account).or_default().push(session.allowance().week);
            }
            let is_refused = session.holding_limit().is_some_and(|limit| !step.reached(limit.retry_at));
            if !is_refused && (session.status.state != State::Limited || session.options.job.is_none()) {
                continue;
            }
            let is_of_model = session.limit().is_some_and(|limit| limit.cause.reason == Reason::ModelLimit);
            match (&session.account, session.options.job.and_then(|id| step.jobs.get(id))) {
                (Some(account), _) if !is_of_model => _ = accounts.limited.insert(account.clone()),
                (_, Some(job)) => {
                    let own = job.session.iter().chain(&job.reviewer).find(|it| it.id == session.id);
                    accounts.limited_agents.extend(own.map(|it| it.agent.clone()));
                }
                (_, None) => {}
            }
        }
        for (account, shares) in weeks {
            let is_reserved = AllowanceUse::current(shares, step.now).is_some_and(|week| {
                week.used_percent.saturating_add(step.policy.reserve) >= 100 && !step.reached(week.resets_at)
            });
            accounts.in_reserve.extend(is_reserved.then(|| account.to_owned()));
        }
        accounts
    }

    pub fn is_limited(&self, agent: &JobAgent) -> bool {
        self.limited_agents.contains(&agent.name)
            || agent.account.as_ref().is_some_and(|it| self.limited.contains(it))
    }

    pub fn is_free(&self, agent: &JobAgent) -> bool {
        !self.is_limited(agent) && agent.account.as_ref().is_none_or(|it| !self.in_reserve.contains(it))
    }
}
