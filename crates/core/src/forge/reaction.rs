//! Telling the agent, or else a person, of what its pull request needs.
//!
//! A thing's key is saved in the same commit as its message, so a crash neither loses nor doubles one.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::pending::PendingReaction;
use super::wording::{self, MOST_CHECKS, MOST_COMMENTS};
use crate::step::Step;
use crate::time::after;
use crate::words::words;
use crate::{
    CallKind, Check, Comment, Event, Guard, Life, Merging, Outcome, Pull, PullStatus, Review, Sender, Switch,
};

/// A failure waits this long for the other checks, so that one message can name them all.
const FOR_OTHER_CHECKS: Duration = Duration::from_mins(2);
/// Forges keep whole seconds, by their own clocks.
const FORGE_CLOCK_SLACK: Duration = Duration::from_secs(2);

words! {
    Reaction {
        CiFailed = "ci_failed",
        Comments = "comments",
        Conflicts = "conflicts",
        Mergeable = "mergeable",
        Merged = "merged",
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Reactions {
    pub ci_failed: Switch,
    pub comments: Switch,
    pub conflicts: Switch,
    pub mergeable: Switch,
    pub merged: Switch,
    pub max_ci_failed: u32,
    pub max_comments: u32,
    pub max_conflicts: u32,
    /// A plain program might run a message as commands, so a person is told instead.
    pub has_agent: bool,
}

impl Default for Reactions {
    fn default() -> Self {
        Self {
            ci_failed: Switch::On,
            comments: Switch::On,
            conflicts: Switch::On,
            mergeable: Switch::On,
            merged: Switch::On,
            max_ci_failed: 2,
            max_comments: 10,
            max_conflicts: 3,
            has_agent: true,
        }
    }
}

impl Reactions {
    pub(super) fn switch(&self, reaction: Reaction) -> Switch {
        match reaction {
            Reaction::CiFailed => self.ci_failed,
            Reaction::Comments => self.comments,
            Reaction::Conflicts => self.conflicts,
            Reaction::Mergeable => self.mergeable,
            Reaction::Merged => self.merged,
        }
    }
}

/// Something new that the agent could put right.
struct Trouble {
    reaction: Reaction,
    keys: Vec<String>,
    /// In our own words.
    what: String,
    prompt: String,
    budget: u32,
    call: CallKind,
}

impl Step<'_> {
    pub(super) fn react(&mut self, pull: &Pull, is_lead: bool) {
        self.drop_what_is_over(pull);
        self.withdraw_reactions(|_| !is_lead, "another session on its branch is told");
        // Somebody may merely be reading a branch whose pull request was there before them.
        let is_its_own = self.session.tracking.worktree.is_some() || self.is_since_start(pull.opened_at);
        if !is_its_own || self.session.is_only_watched() {
            return;
        }
        match pull.life {
            Life::Merged => self.react_to_merge(pull),
            Life::Draft | Life::Open if is_lead => {
                let troubles = [self.failed_checks(pull), self.new_comments(pull), self.conflict(pull)];
                troubles.into_iter().flatten().for_each(|trouble| self.deal_with(trouble, pull.number));
                self.announce_mergeable(pull);
            }
            Life::Draft | Life::Open | Life::Closed => {}
        }
    }

    fn is_since_start(&self, at: jiff::Timestamp) -> bool {
        after(at, FORGE_CLOCK_SLACK) >= self.session.created_at
    }

    fn drop_what_is_over(&mut self, pull: &Pull) {
        let status = self.session.tracking.status();
        let is_free_of_conflict = matches!(pull.merging, Merging::Clean | Merging::Blocked);
        let failing: Vec<String> = pull.checks_with(Outcome::Failed).map(|it| check_key(pull, it)).collect();
        let is_outdated = |pending: &PendingReaction| match pending.reaction {
            _ if !status.is_open() => true,
            Reaction::CiFailed => !pending.keys.iter().all(|key| failing.contains(key)),
            Reaction::Conflicts => is_free_of_conflict,
            Reaction::Comments | Reaction::Mergeable | Reaction::Merged => false,
        };
        self.withdraw_reactions(is_outdated, "the pull request has moved on");
        let tracking = &mut self.session.tracking;
        tracking.knows_conflict &= !is_free_of_conflict;
        tracking.calls.retain(|call| match call.kind {
            CallKind::WorktreeKept => true,
            _ if !status.is_open() => false,
            CallKind::CiFailing => status == PullStatus::CiFailing,
            CallKind::Comments => true,
            CallKind::Conflicting => !is_free_of_conflict,
            CallKind::Mergeable => status == PullStatus::Mergeable,
        });
    }

    fn failed_checks(&mut self, pull: &Pull) -> Option<Trouble> {
        let tracking = &mut self.session.tracking;
        let is_new = |check: &&Check| !tracking.told.contains(&check_key(pull, check));
        let failed: Vec<&Check> = pull.checks_with(Outcome::Failed).filter(is_new).collect();
        tracking.failing_since = (!failed.is_empty()).then(|| tracking.failing_since.unwrap_or(self.now));
        let is_early = self.now < after(tracking.failing_since?, FOR_OTHER_CHECKS);
        (!is_early || !pull.has_check(Outcome::Pending)).then(|| Trouble {
            reaction: Reaction::CiFailed,
            keys: failed.iter().map(|check| check_key(pull, check)).collect(),
            what: counted(failed.len(), "newly failed check"),
            prompt: wording::failed_checks(pull, &failed[..failed.len().min(MOST_CHECKS)], failed.len()),
            budget: self.policy.reactions.max_ci_failed,
            call: CallKind::CiFailing,
        })
    }

    fn new_comments(&self, pull: &Pull) -> Option<Trouble> {
        let key = |comment: &Comment| format!("{}/{}", pull.number, comment.id);
        let is_new = |comment: &&Comment| {
            self.is_since_start(comment.at)
                && !comment.text.trim_end().ends_with(wording::REPLY_MARK)
                && !self.session.tracking.told.contains(&key(comment))
        };
        let comments: Vec<&Comment> = pull.comments.iter().filter(is_new).take(MOST_COMMENTS).collect();
        (!comments.is_empty()).then(|| Trouble {
            reaction: Reaction::Comments,
            keys: comments.iter().map(|comment| key(comment)).collect(),
            what: counted(comments.len(), "new review comment"),
            prompt: wording::comments(pull, &comments),
            budget: self.policy.reactions.max_comments,
            call: CallKind::Comments,
        })
    }

    fn conflict(&self, pull: &Pull) -> Option<Trouble> {
        let (tracking, key) = (&self.session.tracking, format!("{}/conflict", pull.head));
        let is_new = !tracking.knows_conflict && !tracking.told.contains(&key);
        (pull.merging == Merging::Conflicting && is_new).then(|| Trouble {
            reaction: Reaction::Conflicts,
            keys: vec![key],
            what: "a conflict with its base".to_owned(),
            prompt: wording::conflict(pull),
            budget: self.policy.reactions.max_conflicts,
            call: CallKind::Conflicting,
        })
    }

    fn deal_with(&mut self, trouble: Trouble, number: u64) {
        let Trouble { reaction, keys, what, prompt, budget, call } = trouble;
        // What comes while one message waits goes out together in the next.
        if self.session.tracking.pending_reactions.iter().any(|pending| pending.reaction == reaction) {
            return;
        }
        let spent = self.session.tracking.spent.get(&reaction).copied().unwrap_or(0);
        let guard = self.guard_against_reaction(reaction);
        if !self.may_react(reaction, number, &keys, &what, guard) {
            return;
        }
        let has_agent = self.policy.reactions.has_agent;
        let detail = if has_agent && spent < budget {
            let message = self.enqueue(prompt, None, Sender::Forge).id.clone();
            self.session.tracking.pending_reactions.push(PendingReaction {
                message,
                reaction,
                keys: keys.clone(),
            });
            self.session.tracking.spent.insert(reaction, spent + 1);
            format!("{what}, so the agent is told ({} of {budget})", spent + 1)
        } else {
            let why = match has_agent {
                true => format!("{what}, and reactions.max_{reaction} is used up"),
                false => format!("{what}, and its session is no agent"),
            };
            self.call_person(call, format!("pull request #{number} has {why}"));
            format!("{why}, so a person is asked")
        };
        self.log(Event::Reaction { reaction, number, detail, skipped: None });
        let tracking = &mut self.session.tracking;
        tracking.told.extend(keys);
        tracking.knows_conflict |= reaction == Reaction::Conflicts;
        tracking.failing_since.take_if(|_| reaction == Reaction::CiFailed);
    }

    /// What a guard holds back is logged once, and is still dealt with if the guard lifts.
    pub(super) fn may_react(
        &mut self,
        reaction: Reaction,
        number: u64,
        keys: &[String],
        what: &str,
        guard: Option<Guard>,
    ) -> bool {
        let Some(guard) = guard else { return true };
        if self.policy.reactions.switch(reaction) != Switch::Off {
            let told = &mut self.session.tracking.told;
            if keys.iter().filter(|key| told.insert(format!("{key}/{guard}"))).count() > 0 {
                self.log(Event::Reaction { reaction, number, detail: what.to_owned(), skipped: Some(guard) });
            }
        }
        false
    }

    fn announce_mergeable(&mut self, pull: &Pull) {
        let (tracking, number) = (&self.session.tracking, pull.number);
        let what = match (pull.review, pull.checks.is_empty()) {
            (Review::Approved, _) => "approved and green",
            (_, false) => "green and needs no approval",
            (_, true) => "without checks and needs no approval",
        };
        let (key, guard) = (mergeable_key(&pull.head), self.policy.reactions.mergeable.guard());
        if tracking.status() == PullStatus::Mergeable
            && !tracking.has_call(CallKind::Mergeable)
            && !tracking.told.contains(&key)
            && self.may_react(Reaction::Mergeable, number, &[key], what, guard)
        {
            self.call_person(CallKind::Mergeable, format!("pull request #{number} is {what}"));
            let detail = format!("{what}, so a person is told");
            self.log(Event::Reaction { reaction: Reaction::Mergeable, number, detail, skipped: None });
        }
    }

    pub(super) fn note_mergeable_seen(&mut self) {
        let tracking = &mut self.session.tracking;
        tracking.told.extend(tracking.pull.as_ref().map(|pull| mergeable_key(&pull.head)));
    }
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
