//! What is remembered about a session's branch.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::pending::{PendingReaction, withdraw_reactions};
use super::reaction::{note_mergeable_seen, react};
use super::wind_down::{MERGED, WindDown, note_open};
use crate::model::{Event, Mergeability, Pull, PullState, PullStatus, Reaction, Review, after, words};
use crate::session::{Session, Step};

/// A pull request that has had no check for this long is in a repository without CI.
const FOR_FIRST_CHECKS: Duration = Duration::from_mins(2);
/// Services hear of a new commit together, but one may have passed it before the next has answered.
const FOR_OTHER_CHECKS: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, PartialEq)]
pub enum ForgeNews {
    /// The branch that is checked out in its directory.
    Branch(String),
    /// What the forge has for that branch. Of the sessions that share one, only the lead is prompted.
    Pull { pull: Option<Box<Pull>>, is_lead: bool },
    /// Other sessions on its pull request have dealt with these. See [`Session::dealt_with`].
    DealtWith(BTreeSet<String>),
    /// Why the forge couldn't be read.
    Outage(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Tracking {
    /// One that dogwatch made, for as long as it exists.
    pub worktree: Option<PathBuf>,
    /// Where the files that were kept of it went.
    pub rescued_to: Option<PathBuf>,
    pub branch: Option<String>,
    pub pull: Option<TrackedPull>,
    /// Why `pull` may be out of date or incomplete.
    pub outage: Option<String>,
    /// One of each kind at most, oldest first.
    pub calls: Vec<PullAlert>,
    /// A key for each thing that has been dealt with.
    pub(super) told: BTreeSet<String>,
    /// Only a merge refills these budgets.
    pub(super) spent: BTreeMap<Reaction, u32>,
    #[serde(rename = "errands")]
    pub(super) pending_reactions: Vec<PendingReaction>,
    /// When a failure was first seen that waits for the other checks.
    pub(super) failing_since: Option<Timestamp>,
    /// The conflict that it has now has been dealt with, whatever is pushed meanwhile.
    pub(super) knows_conflict: bool,
    pub(super) wind_down: Option<WindDown>,
    /// The highest number among the pull requests that it has had open.
    pub(super) newest_open: u64,
    /// By a person. A merge is heard of late, and they may have gone on by then.
    pub(super) prompted_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TrackedPull {
    pub number: u64,
    pub url: String,
    pub head: String,
    pub status: PullStatus,
    pub since: Timestamp,
    merging: Mergeability,
    has_had_checks: bool,
    #[serde(default)]
    head_seen_at: Timestamp,
    #[serde(default)]
    is_draft: bool,
    /// When checks were last set off: by its opening, a push or the end of its draft.
    #[serde(default)]
    triggered_at: Timestamp,
}

/// The pull request needs a person.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PullAlert {
    pub kind: PullAlertKind,
    /// Holds none of the forge's text.
    pub detail: String,
    pub since: Timestamp,
}

words! {
    PullAlertKind {
        CiFailing = "ci_failing",
        Comments = "comments",
        Conflicting = "conflicting",
        Mergeable = "mergeable",
        WorktreeKept = "worktree_kept",
    }
}

impl Tracking {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn status(&self) -> PullStatus {
        self.pull.as_ref().map_or(PullStatus::None, |pull| pull.status)
    }

    pub(crate) fn has_call(&self, kind: PullAlertKind) -> bool {
        self.calls.iter().any(|call| call.kind == kind)
    }

    /// The forge has this commit, even once its branch is deleted.
    pub fn merged_head(&self) -> Option<&str> {
        self.pull.as_ref().filter(|pull| pull.status == PullStatus::Merged).map(|pull| pull.head.as_str())
    }
}

impl Session {
    /// A stopped session is followed only for what is left to clean up.
    pub fn is_tracked(&self) -> bool {
        let is_down = self.is_settled() && (self.is_only_watched() || self.is_left_down());
        let is_cleaned_up = self.workspace.tracking.wind_down == Some(WindDown::Over);
        let needs_cleanup =
            self.workspace.tracking.worktree.is_some() || !self.workspace.tracking.calls.is_empty();
        self.lane.is_none() && (!is_down || (needs_cleanup && !is_cleaned_up))
    }

    /// The keys that no other session on its pull request is to be told of again.
    pub fn dealt_with(&self) -> impl Iterator<Item = &String> {
        self.workspace.tracking.told.iter().filter(|key| !key.ends_with(MERGED) && !self.may_take_back(key))
    }
}

pub(crate) fn note_forge_news(step: &mut Step, news: ForgeNews) {
    match news {
        ForgeNews::Branch(branch) => {
            if step.session.workspace.tracking.branch.replace(branch.clone()) != Some(branch) {
                note_outage(step, None);
                follow_pull(step, None);
            }
        }
        ForgeNews::Pull { mut pull, is_lead } => {
            // A branch can outlive its pull request, and be taken up for new work.
            let followed = step.session.workspace.tracking.pull.as_ref().map(|followed| followed.number);
            let is_history = |pull: &Pull| pull.ended_at.is_some_and(|at| at < step.session.created_at);
            pull.take_if(|pull| is_history(pull) && followed != Some(pull.number));
            note_outage(step, pull.as_ref().and_then(|pull| pull.gap.clone()));
            follow_pull(step, pull.as_deref_mut());
            pull.into_iter().for_each(|pull| react(step, &pull, is_lead));
        }
        ForgeNews::DealtWith(keys) => step.session.workspace.tracking.told.extend(keys),
        ForgeNews::Outage(why) => note_outage(step, Some(why)),
    }
}

/// An outage is logged once, however its cause changes.
fn note_outage(step: &mut Step, error: Option<String>) {
    if std::mem::replace(&mut step.session.workspace.tracking.outage, error.clone()).is_some()
        != error.is_some()
    {
        step.log(Event::Forge { error });
    }
}

fn follow_pull(step: &mut Step, pull: Option<&mut Pull>) {
    let before = step.session.workspace.tracking.pull.take();
    let same = before.as_ref().filter(|old| pull.as_ref().is_some_and(|new| new.number == old.number));
    if same.is_none() {
        withdraw_reactions(step, |_| true, "it is no longer about that pull request");
        let tracking = &mut step.session.workspace.tracking;
        (tracking.calls, tracking.failing_since, tracking.knows_conflict) = (Vec::new(), None, false);
        tracking.wind_down.take_if(|stage| *stage == WindDown::Over);
    }
    let Some(pull) = pull else {
        if before.is_some() {
            step.log(Event::PullRequest { number: None, url: None, status: PullStatus::None });
        }
        return;
    };
    // A forge forgets whenever the base moves, and soon comes to the same answer.
    if let Some(old) = same.filter(|old| old.head == pull.head && pull.merging == Mergeability::Unknown) {
        pull.merging = old.merging;
    }
    let has_had_checks = !pull.checks.is_empty() || same.is_some_and(|old| old.has_had_checks);
    let head_seen_at = same.filter(|old| old.head == pull.head).map_or(step.now, |old| old.head_seen_at);
    let is_draft = pull.life == PullState::Draft;
    let triggered_at = match same {
        Some(old) if old.head == pull.head && old.is_draft == is_draft => old.triggered_at,
        Some(_) => step.now,
        None => pull.opened_at.min(step.now),
    };
    // The checks of a new commit take a moment to appear. Whoever approved it has given them that.
    let is_new = pull.review != Review::Approved && step.now < after(head_seen_at, FOR_FIRST_CHECKS);
    let status = pull.status(match pull.checks.is_empty() {
        true => has_had_checks || is_new,
        false => step.now < after(triggered_at, FOR_OTHER_CHECKS),
    });
    let (number, url) = (pull.number, pull.url.clone());
    if status.is_open() {
        note_open(step, number);
    }
    let since = same.filter(|old| old.status == status).map(|old| old.since);
    if since.is_none() {
        step.log(Event::PullRequest { number: Some(number), url: Some(url.clone()), status });
    }
    let (head, since) = (pull.head.clone(), since.unwrap_or(step.now));
    step.session.workspace.tracking.pull = Some(TrackedPull {
        number,
        url,
        head,
        status,
        since,
        merging: pull.merging,
        has_had_checks,
        head_seen_at,
        is_draft,
        triggered_at,
    });
}

pub(super) fn call_person(step: &mut Step, kind: PullAlertKind, detail: String) {
    let calls = &mut step.session.workspace.tracking.calls;
    calls.retain(|call| call.kind != kind);
    calls.push(PullAlert { kind, detail, since: step.now });
}

pub(crate) fn note_persons_prompt(step: &mut Step, at: Timestamp) {
    let tracking = &mut step.session.workspace.tracking;
    tracking.prompted_at = tracking.branch.is_some().then_some(at);
    note_person(step);
}

/// A person has prompted the session or marked its task, and so has seen where it stands.
pub(crate) fn note_person(step: &mut Step) {
    if step.session.workspace.tracking.has_call(PullAlertKind::Mergeable) {
        note_mergeable_seen(step);
    }
    step.session.workspace.tracking.calls.clear();
}
