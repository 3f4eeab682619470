//! Telling the agent, or else a person, of what its pull request needs.
//!
//! A thing's key is saved in the same commit as its message, so a crash neither loses nor doubles one.

use std::time::Duration;

use super::pending::{PendingReaction, guard_against_reaction, withdraw_reactions};
use super::tracking::{PullAlertKind, call_person};
use super::wind_down::react_to_merge;
use super::wording;
use super::wording::{MOST_CHECKS, MOST_COMMENTS};
use crate::model::{
    Check, Comment, Event, Guard, Mergeability, Outcome, Pull, PullState, PullStatus, Reaction, Review,
    Sender, Switch, after,
};
use crate::session::{Step, delivery};

/// A failure waits this long for the other checks, so that one message can name them all.
const FOR_OTHER_CHECKS: Duration = Duration::from_mins(2);
/// Forges keep whole seconds, by their own clocks.
const FORGE_CLOCK_SLACK: Duration = Duration::from_secs(2);

/// Something new that the agent could put right.
struct PullProblem {
    reaction: Reaction,
    keys: Vec<String>,
    /// In our own words.
    what: String,
    prompt: String,
    budget: u32,
    call: PullAlertKind,
}

pub(super) fn react(step: &mut Step, pull: &Pull, is_lead: bool) {
    drop_what_is_over(step, pull);
    withdraw_reactions(step, |_| !is_lead, "another session on its branch is told");
    // Somebody may merely be reading a branch whose pull request was there before them.
    let is_its_own =
        step.session.workspace.tracking.worktree.is_some() || is_since_start(step, pull.opened_at);
    if !is_its_own || step.session.is_only_watched() {
        return;
    }
    match pull.life {
        PullState::Merged => react_to_merge(step, pull),
        PullState::Draft | PullState::Open if is_lead => {
            let troubles = [failed_checks(step, pull), new_comments(step, pull), conflict(step, pull)];
            troubles.into_iter().flatten().for_each(|trouble| handle_trouble(step, trouble, pull.number));
            announce_mergeable(step, pull);
        }
        PullState::Draft | PullState::Open | PullState::Closed => {}
    }
}

fn is_since_start(step: &Step, at: jiff::Timestamp) -> bool {
    after(at, FORGE_CLOCK_SLACK) >= step.session.created_at
}

fn drop_what_is_over(step: &mut Step, pull: &Pull) {
    let status = step.session.workspace.tracking.status();
    let is_free_of_conflict = matches!(pull.merging, Mergeability::Clean | Mergeability::Blocked);
    let failing: Vec<String> = pull.checks_with(Outcome::Failed).map(|it| check_key(pull, it)).collect();
    let is_outdated = |pending: &PendingReaction| match pending.reaction {
        _ if !status.is_open() => true,
        Reaction::CiFailed => !pending.keys.iter().all(|key| failing.contains(key)),
        Reaction::Conflicts => is_free_of_conflict,
        Reaction::Comments | Reaction::Mergeable | Reaction::Merged => false,
    };
    withdraw_reactions(step, is_outdated, "the pull request has moved on");
    let tracking = &mut step.session.workspace.tracking;
    tracking.knows_conflict &= !is_free_of_conflict;
    tracking.calls.retain(|call| match call.kind {
        PullAlertKind::WorktreeKept => true,
        _ if !status.is_open() => false,
        PullAlertKind::CiFailing => status == PullStatus::CiFailing,
        PullAlertKind::Comments => true,
        PullAlertKind::Conflicting => !is_free_of_conflict,
        PullAlertKind::Mergeable => status == PullStatus::Mergeable,
    });
}

fn failed_checks(step: &mut Step, pull: &Pull) -> Option<PullProblem> {
    let tracking = &mut step.session.workspace.tracking;
    let is_new = |check: &&Check| !tracking.told.contains(&check_key(pull, check));
    let failed: Vec<&Check> = pull.checks_with(Outcome::Failed).filter(is_new).collect();
    tracking.failing_since = (!failed.is_empty()).then(|| tracking.failing_since.unwrap_or(step.now));
    let is_early = step.now < after(tracking.failing_since?, FOR_OTHER_CHECKS);
    (!is_early || !pull.has_check(Outcome::Pending)).then(|| PullProblem {
        reaction: Reaction::CiFailed,
        keys: failed.iter().map(|check| check_key(pull, check)).collect(),
        what: counted(failed.len(), "newly failed check"),
        prompt: wording::failed_checks(pull, &failed[..failed.len().min(MOST_CHECKS)], failed.len()),
        budget: step.policy.reactions.max_ci_failed,
        call: PullAlertKind::CiFailing,
    })
}

fn new_comments(step: &Step, pull: &Pull) -> Option<PullProblem> {
    let key = |comment: &Comment| format!("{}/{}", pull.number, comment.id);
    let is_new = |comment: &&Comment| {
        is_since_start(step, comment.at)
            && !comment.text.trim_end().ends_with(wording::REPLY_MARK)
            && !step.session.workspace.tracking.told.contains(&key(comment))
    };
    let comments: Vec<&Comment> = pull.comments.iter().filter(is_new).take(MOST_COMMENTS).collect();
    (!comments.is_empty()).then(|| PullProblem {
        reaction: Reaction::Comments,
        keys: comments.iter().map(|comment| key(comment)).collect(),
        what: counted(comments.len(), "new review comment"),
        prompt: wording::comments(pull, &comments),
        budget: step.policy.reactions.max_comments,
        call: PullAlertKind::Comments,
    })
}

fn conflict(step: &Step, pull: &Pull) -> Option<PullProblem> {
    let (tracking, key) = (&step.session.workspace.tracking, format!("{}/conflict", pull.head));
    let is_new = !tracking.knows_conflict && !tracking.told.contains(&key);
    (pull.merging == Mergeability::Conflicting && is_new).then(|| PullProblem {
        reaction: Reaction::Conflicts,
        keys: vec![key],
        what: "a conflict with its base".to_owned(),
        prompt: wording::conflict(pull),
        budget: step.policy.reactions.max_conflicts,
        call: PullAlertKind::Conflicting,
    })
}

fn handle_trouble(step: &mut Step, trouble: PullProblem, number: u64) {
    let PullProblem { reaction, keys, what, prompt, budget, call } = trouble;
    // What comes while one message waits goes out together in the next.
    if step.session.workspace.tracking.pending_reactions.iter().any(|pending| pending.reaction == reaction) {
        return;
    }
    let spent = step.session.workspace.tracking.spent.get(&reaction).copied().unwrap_or(0);
    let guard = guard_against_reaction(step, reaction);
    if !may_react(step, reaction, number, &keys, &what, guard) {
        return;
    }
    let has_agent = step.policy.reactions.has_agent;
    let detail = if has_agent && spent < budget {
        let message = delivery::enqueue(step, prompt, None, Sender::Forge).id.clone();
        step.session.workspace.tracking.pending_reactions.push(PendingReaction {
            message,
            reaction,
            keys: keys.clone(),
        });
        step.session.workspace.tracking.spent.insert(reaction, spent + 1);
        format!("{what}, so the agent is told ({} of {budget})", spent + 1)
    } else {
        let why = match has_agent {
            true => format!("{what}, and reactions.max_{reaction} is used up"),
            false => format!("{what}, and its session is no agent"),
        };
        call_person(step, call, format!("pull request #{number} has {why}"));
        format!("{why}, so a person is asked")
    };
    step.log(Event::Reaction { reaction, number, detail, skipped: None });
    let tracking = &mut step.session.workspace.tracking;
    tracking.told.extend(keys);
    tracking.knows_conflict |= reaction == Reaction::Conflicts;
    tracking.failing_since.take_if(|_| reaction == Reaction::CiFailed);
}

/// What a guard holds back is logged once, and is still dealt with if the guard lifts.
pub(super) fn may_react(
    step: &mut Step,
    reaction: Reaction,
    number: u64,
    keys: &[String],
    what: &str,
    guard: Option<Guard>,
) -> bool {
    let Some(guard) = guard else { return true };
    if step.policy.reactions.switch(reaction) != Switch::Off {
        let told = &mut step.session.workspace.tracking.told;
        if keys.iter().filter(|key| told.insert(format!("{key}/{guard}"))).count() > 0 {
            step.log(Event::Reaction { reaction, number, detail: what.to_owned(), skipped: Some(guard) });
        }
    }
    false
}

fn announce_mergeable(step: &mut Step, pull: &Pull) {
    let (tracking, number) = (&step.session.workspace.tracking, pull.number);
    let what = match (pull.review, pull.checks.is_empty()) {
        (Review::Approved, _) => "approved and green",
        (_, false) => "green and needs no approval",
        (_, true) => "without checks and needs no approval",
    };
    let (key, guard) = (mergeable_key(&pull.head), step.policy.reactions.mergeable.guard());
    if tracking.status() == PullStatus::Mergeable
        && !tracking.has_call(PullAlertKind::Mergeable)
        && !tracking.told.contains(&key)
        && may_react(step, Reaction::Mergeable, number, &[key], what, guard)
    {
        call_person(step, PullAlertKind::Mergeable, format!("pull request #{number} is {what}"));
        let detail = format!("{what}, so a person is told");
        step.log(Event::Reaction { reaction: Reaction::Mergeable, number, detail, skipped: None });
    }
}

pub(super) fn note_mergeable_seen(step: &mut Step) {
    let tracking = &mut step.session.workspace.tracking;
    tracking.told.extend(tracking.pull.as_ref().map(|pull| mergeable_key(&pull.head)));
}

/// A check that is run again on the same commit, and fails again, is the same failure.
fn check_key(pull: &Pull, check: &Check) -> String {
    format!("{}/check/{}", pull.head, check.name)
}

fn mergeable_key(head: &str) -> String {
    format!("{head}/mergeable")
}

fn counted(count: usize, thing: &str) -> String {
    format!("{count} {thing}{}", if count == 1 { "" } else { "s" })
}
