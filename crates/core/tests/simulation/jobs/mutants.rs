//! Broken job machines. The nights of jobs are worth something only if they catch each of them.

use std::cell::Cell;

use dogwatch_core::*;

use self::Mutant::{Rule, Settings, SplitCommit};
use super::night::Night;

/// A mutant that this many nights miss has escaped.
const MOST_NIGHTS: u64 = 5000;

#[derive(Clone, Copy)]
enum Mutant {
    Rule(Mutation),
    Settings(fn(&mut JobPolicy)),
    /// A crash comes between the commit of the sessions and that of the jobs.
    SplitCommit,
}

const MUTANTS: &[(&str, Mutant)] = &[
    ("commits a session without its job", SplitCommit),
    ("has a slot too many", Settings(|policy| policy.parallel += 1)),
    ("has an agent too many", Settings(|policy| policy.max_agents += 1)),
    ("runs a check too many", Settings(|policy| policy.checks += 1)),
    ("has a round too many", Settings(|policy| policy.max_rounds += 1)),
    ("takes the agent's word", Rule(Mutation::TrustClaim)),
    ("keeps a pass for a later commit", Rule(Mutation::KeepOlderPass)),
    ("sends back the same tree again", Rule(Mutation::RepeatFailedTree)),
    ("starts a dependant from the base", Rule(Mutation::StartFromBase)),
    ("keeps a dependant of a revised job", Rule(Mutation::KeepOutdatedWork)),
    ("publishes a merge unchecked", Rule(Mutation::PublishUnchecked)),
    ("leaves a cancelled job in the branch", Rule(Mutation::SkipRebuild)),
    ("starts every job on a failing base", Rule(Mutation::IgnoreFailingBase)),
    ("accepts a merge unchecked", Rule(Mutation::AcceptUnchecked)),
    ("accepts the whole branch for one job", Rule(Mutation::AcceptWholeBranch)),
    ("goes on past the stop time", Rule(Mutation::IgnoreStopTime)),
    ("forgets what earlier sessions have used", Rule(Mutation::ForgetSpending)),
    ("starts a reviewer without a slot", Rule(Mutation::ReviewWithoutSlot)),
    ("takes no verdict for an approval", Rule(Mutation::ApproveSilence)),
    ("overlooks the jobs at rest when a slot is freed", Rule(Mutation::KeepOldOutlook)),
];

thread_local! {
    static MUTANT: Cell<Option<Mutant>> = const { Cell::new(None) };
}

/// The night's own, unless this thread is trying a mutant.
pub fn policy(mut policy: JobPolicy) -> JobPolicy {
    if let Some(Settings(change)) = MUTANT.get() {
        change(&mut policy);
    }
    policy
}

pub fn tamper_with_commit(changes: &mut Vec<Change>, is_last_before_crash: bool) {
    let has_step = changes.iter().any(|change| change.decision().is_some());
    if is_last_before_crash && has_step && matches!(MUTANT.get(), Some(SplitCommit)) {
        changes.retain(|change| change.decision().is_some());
    }
}

#[test]
fn some_backlog_catches_every_mutant() {
    let escapes = |&&(name, mutant): &&(&str, Mutant)| {
        MUTANT.set(Some(mutant));
        MUTATION.set(if let Rule(mutation) = mutant { Some(mutation) } else { None });
        let caught = (0..MOST_NIGHTS).find_map(|seed| Some((seed, Night::play(seed, false).violation?)));
        caught.inspect(|(seed, rule)| println!("{name}: seed {seed}, {rule}")).is_none()
    };
    let escaped: Vec<&str> = MUTANTS.iter().filter(escapes).map(|(name, _)| *name).collect();
    assert!(escaped.is_empty(), "no night caught a core that: {escaped:?}");
}
