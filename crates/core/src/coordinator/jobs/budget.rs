//! Budgets belong to jobs and batches. A session only gets caps that stop it where those would.

use crate::coordinator::caps::{CapsChange, UsageReporting};
use crate::coordinator::rejection::{Rejection, RejectionKind};
use crate::jobs::{BatchId, JobRefusal, Jobs};
use crate::model::{Caps, Cost, Usage};

pub(super) fn is_spent(caps: Caps, used: Usage) -> bool {
    caps.tokens.is_some_and(|cap| used.tokens() >= cap) || caps.cost.is_some_and(|cap| used.cost >= Some(cap))
}

/// "it has used 1200 tokens, and its budget is 1000"
pub(super) fn describe(caps: Caps, used: Usage) -> String {
    match (caps.tokens.filter(|&cap| used.tokens() >= cap), caps.cost) {
        (Some(cap), _) => format!("it has used {} tokens, and its budget is {cap}", used.tokens()),
        (None, cap) => {
            format!(
                "it has cost {}, and its budget is {}",
                used.cost.unwrap_or_default(),
                cap.unwrap_or_default()
            )
        }
    }
}

/// For a session that has used `own`, under budgets of which so much is used.
pub(super) fn caps_for_session(own: Usage, budgets: [(Caps, Usage); 2]) -> Caps {
    let cost = |usage: Usage| usage.cost.unwrap_or_default().0;
    let tokens_left =
        budgets.iter().filter_map(|(caps, used)| Some(caps.tokens?.saturating_sub(used.tokens())));
    let cost_left = budgets.iter().filter_map(|(caps, used)| Some(caps.cost?.0.saturating_sub(cost(*used))));
    Caps {
        tokens: tokens_left.min().map(|left| own.tokens().saturating_add(left)),
        cost: cost_left.min().map(|left| Cost(cost(own).saturating_add(left))),
        memory: budgets.iter().find_map(|(caps, _)| caps.memory),
    }
}

/// `None` leaves a cap as it is, and zero lifts it.
pub(super) fn changed(caps: Caps, change: CapsChange) -> Result<Caps, Rejection> {
    let reports = UsageReporting { agent: "", tokens: true, cost: true, cost_when_headless: true };
    change
        .applied_to(caps, reports)
        .map_err(|why| Rejection::Reported(RejectionKind::Invalid, why.to_string()))
}

/// A budget that is never reached would be a false comfort.
pub(super) fn check_enforceable(jobs: &Jobs, batch: BatchId) -> Result<(), JobRefusal> {
    let shared = jobs.batch(batch).options.caps;
    for job in jobs.of(batch).filter(|job| !job.is_closed()) {
        let (own, mut agents) = (job.options.caps, job.options.agents.iter().chain(&job.options.reviewer));
        agents.try_for_each(|agent| {
            let unreported =
                |what, hint| Err(JobRefusal::Unreported { what, agent: agent.name.clone(), hint });
            match (own.tokens.or(shared.tokens), own.cost.or(shared.cost)) {
                (Some(_), _) if !agent.counts_tokens => unreported("tokens", ""),
                (_, Some(_)) if !agent.reports_cost => {
                    unreported("cost", " in this mode; try --headless, or tokens")
                }
                _ => Ok(()),
            }
        })?;
    }
    Ok(())
}
