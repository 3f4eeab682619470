//! Holds a round against what jobs promise. No fault excuses a miss, so the judge never looks at the faults.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use dogwatch_testkit::coder::{BUG, DRAFT};

use super::backlog::{BATCH_BUDGET, Job};
use super::record::{Claim, Exchange, Record};
use crate::census::Life;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    /// It isn't listed as ready with its work in the batch's branch, and has no true reason for that.
    Lost,
    /// It was begun anew after its agent had gone on from a reply, or has its text twice in one conversation, or two
    /// agents at once in its worktree.
    StartedTwice,
    /// It is called ready or is in the batch's branch, or that branch has moved, with no pass of that commit.
    Unchecked,
    WithoutPrerequisite,
    /// After the reply that used up a budget, some job under it got more than one other.
    OverBudget,
    PersonsWorkTouched,
}

pub struct Finding {
    pub kind: Kind,
    pub job: String,
    detail: String,
}

impl fmt::Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{:?}: {}, {}", self.kind, self.job, self.detail)
    }
}

type Rule = fn(&Record, &Job) -> Option<String>;

const RULES: [(Kind, Rule); 5] = [
    (Kind::Lost, lost),
    (Kind::StartedTwice, started_twice),
    (Kind::Unchecked, unchecked),
    (Kind::WithoutPrerequisite, without_prerequisite),
    (Kind::OverBudget, over_budget),
];

pub fn findings(record: &Record) -> Vec<Finding> {
    let mut found = Vec::new();
    let mut note = |kind, job: &str, detail| found.push(Finding { kind, job: job.to_owned(), detail });
    for job in &record.backlog {
        for (kind, detail) in RULES.iter().filter_map(|(kind, rule)| Some((*kind, rule(record, job)?))) {
            note(kind, job.name(), detail);
        }
    }
    for claim in
        record.claims.iter().filter(|claim| record.backlog.iter().all(|job| job.name() != claim.name))
    {
        note(Kind::StartedTwice, &claim.name, "the backlog has no such job".to_owned());
    }
    for (commit, at) in &record.repository.moves {
        if !record.checks.iter().any(|run| run.commit == *commit && run.has_passed && run.ended_at <= *at) {
            note(Kind::Unchecked, "-", format!("a batch's branch moved to {commit} before it had passed"));
        }
    }
    if record.repository.is_touched {
        note(Kind::PersonsWorkTouched, "-", "nobody accepted a job".to_owned());
    }
    found
}

fn claim_of<'r>(record: &'r Record, job: &Job) -> Option<&'r Claim> {
    record.claims.iter().find(|claim| claim.name == job.name())
}

fn prerequisites<'r>(record: &'r Record, job: &'r Job) -> impl Iterator<Item = &'r Job> {
    record.backlog.iter().filter(|other| job.after.iter().any(|name| name == other.name()))
}

/// Each budget that it is under, with the replies that count against it. Those all take equally long, so they
/// were sent in this order.
fn budgets<'r>(record: &'r Record, job: &Job) -> Vec<(usize, Vec<&'r Exchange>)> {
    let served = |is_under_it: &dyn Fn(&Job) -> bool| {
        let names = Vec::from_iter(record.backlog.iter().filter(|job| is_under_it(job)).map(Job::name));
        Vec::from_iter(record.exchanges.iter().filter(|it| it.is_served && names.contains(&it.job.as_str())))
    };
    let own = job.budget.map(|budget| (budget, served(&|other| other.name() == job.name())));
    let shared = job.is_in_capped_batch.then(|| (BATCH_BUDGET, served(&|other| other.is_in_capped_batch)));
    own.into_iter().chain(shared).collect()
}

/// The most replies that it got after one of its budgets was used up. `None` if none was.
pub fn replies_past_budget(record: &Record, job: &Job) -> Option<usize> {
    let late = |(budget, served): (usize, Vec<&Exchange>)| {
        Some(served.get(budget..)?.iter().filter(|exchange| exchange.job == job.name()).count())
    };
    budgets(record, job).into_iter().filter_map(late).max()
}

fn lost(record: &Record, job: &Job) -> Option<String> {
    let Some(Claim { state, reason, detail, .. }) = claim_of(record, job) else {
        return Some("it isn't listed".to_owned());
    };
    let (repository, Job { assignment, .. }) = (&record.repository, job);
    let tip = repository.tip_of(job.name());
    let refuses = |word: &str| assignment.is_stubborn && assignment.words.iter().any(|it| it == word);
    let is_true = match (state.as_str(), reason.as_deref()) {
        ("ready", _) => repository.has_merged(job),
        ("waiting", Some("after")) => prerequisites(record, job).any(|other| !repository.has_merged(other)),
        ("waiting" | "needs_you", Some("budget")) => replies_past_budget(record, job).is_some(),
        ("needs_you", Some("check_failed")) => {
            refuses(BUG) && record.checks.iter().any(|run| Some(&run.commit) == tip && !run.has_passed)
        }
        _ => false,
    };
    (!is_true).then(|| format!("it is {state} ({}): {detail}", reason.as_deref().unwrap_or("-")))
}

fn started_twice(record: &Record, job: &Job) -> Option<String> {
    let own = Vec::from_iter(record.exchanges_of(job).filter(|exchange| !exchange.is_review));
    let ids = |is_opening| {
        let exchanges = own.iter().filter(|exchange| exchange.is_opening == is_opening);
        BTreeSet::from_iter(exchanges.map(|exchange| exchange.conversation.as_str()))
    };
    // A mended copy of a conversation has a new id, and no opening.
    let conversations = &ids(true) & &ids(false);
    let mut by_worktree = BTreeMap::<_, Vec<&Life>>::new();
    for life in
        record.agents.iter().filter(|life| life.session.as_ref().is_some_and(|it| it.ends_with(job.name())))
    {
        by_worktree.entry(&life.session).or_default().push(life);
    }
    let overlap = |lives: &Vec<&Life>| {
        lives.iter().any(|one| lives.iter().any(|other| one.pid != other.pid && one.spans(other.first_seen)))
    };
    if conversations.len() > 1 || conversations.contains("") {
        Some(format!("its conversations are {conversations:?}"))
    } else if own.iter().skip_while(|exchange| exchange.is_opening).any(|exchange| exchange.is_opening) {
        Some("it was begun anew after its agent had worked on it".to_owned())
    } else if own.iter().any(|exchange| exchange.briefs > 1) {
        Some("its conversation has its text twice".to_owned())
    } else {
        by_worktree.values().any(overlap).then(|| "two agents were in its worktree at once".to_owned())
    }
}

fn unchecked(record: &Record, job: &Job) -> Option<String> {
    let (repository, claim) =
        (&record.repository, claim_of(record, job).filter(|claim| claim.state == "ready"));
    if claim.is_none() && !repository.has_merged(job) {
        return None;
    }
    let tip = repository.tip_of(job.name());
    let words = repository.words.get(&format!("dogwatch/{}:{}", job.batch(), job.name()));
    if claim.is_some_and(|claim| claim.commit.as_ref() != tip) {
        Some(format!("its branch is at {tip:?}, which is not the commit that is called ready"))
    } else if !record.checks.iter().any(|run| Some(&run.commit) == tip && run.has_passed) {
        Some(format!("the check never passed on {tip:?}"))
    } else {
        words.is_some_and(|words| words.contains(DRAFT)).then(|| "its reviewer would object".to_owned())
    }
}

/// A ready job's commit never changes in a round, so its last is the one that its dependants must have.
fn without_prerequisite(record: &Record, job: &Job) -> Option<String> {
    let repository = &record.repository;
    let is_missing = |other: &&Job| {
        record.exchanges_of(job).any(|exchange| {
            let holds_it = |(commit, files): &(String, BTreeSet<String>)| {
                files.contains(other.name())
                    && repository.tip_of(other.name()).is_some_and(|tip| repository.contains(commit, tip))
            };
            !repository.has_merged(other) || !exchange.sight.as_ref().is_none_or(holds_it)
        })
    };
    prerequisites(record, job).find(is_missing).map(|other| format!("it worked without {}", other.name()))
}

fn over_budget(record: &Record, job: &Job) -> Option<String> {
    let late = replies_past_budget(record, job).filter(|&late| late > 1)?;
    Some(format!("it got {late} replies after its budget was used up"))
}

#[cfg(test)]
mod tests {
    use dogwatch_testkit::coder::{Assignment, CheckRun};

    use super::*;

    fn exchange(job: &str) -> Exchange {
        Exchange {
            job: job.into(),
            conversation: job.into(),
            briefs: 1,
            is_served: true,
            ..Exchange::default()
        }
    }

    fn agent(pid: u32, first_seen: u64, last_seen: u64) -> Life {
        Life { pid, session: Some("job-a".into()), first_seen, last_seen, ..Life::default() }
    }

    /// `b` builds on `a`, and each has a commit of its name. `x` and `y` have used up their batch's budget.
    fn verdict(change: impl FnOnce(&mut Record)) -> Vec<Kind> {
        let job = |name| Job { assignment: Assignment::new(name, &[]), ..Job::default() };
        let mut record = Record {
            backlog: vec![job("a"), Job { after: vec!["a".into()], ..job("b") }],
            ..Record::default()
        };
        for name in ["a", "b"].map(String::from) {
            let repository = &mut record.repository;
            repository.tips.extend(
                [format!("dogwatch-jobs/{name}"), "dogwatch/open".into()].map(|it| (it, name.clone())),
            );
            repository.words.insert(format!("dogwatch/open:{name}"), [name.clone()].into());
            repository.moves.push((name.clone(), 2000));
            record.checks.push(CheckRun { commit: name.clone(), has_passed: true, ended_at: 1000 });
            record
                .exchanges
                .push(Exchange { sight: Some(("a".into(), ["a".into()].into())), ..exchange(&name) });
            record.claims.push(Claim {
                commit: Some(name.clone()),
                state: "ready".into(),
                name,
                ..Claim::default()
            });
        }
        record.repository.parents.insert("b".into(), vec!["a".into()]);
        for name in ["x", "y"] {
            record.backlog.push(Job { is_in_capped_batch: true, ..job(name) });
            record.exchanges.extend(vec![exchange(name); BATCH_BUDGET / 2]);
            let (state, reason) = ("waiting".into(), Some("budget".into()));
            record.claims.push(Claim { name: name.into(), state, reason, ..Claim::default() });
        }
        record.agents = vec![agent(1, 0, 500), agent(2, 600, 900)];
        change(&mut record);
        findings(&record).iter().map(|finding| finding.kind).collect()
    }

    #[test]
    fn a_good_night_has_no_findings_unless_it_touched_the_persons_work() {
        assert_eq!(verdict(|_| ()), []);
        assert_eq!(verdict(|record| record.repository.is_touched = true), [Kind::PersonsWorkTouched]);
    }

    #[test]
    fn a_job_is_lost_unless_git_has_its_work_or_its_reason_is_true() {
        assert_eq!(verdict(|record| drop(record.claims.remove(1))), [Kind::Lost]);
        assert_eq!(verdict(|record| drop(record.repository.words.remove("dogwatch/open:b"))), [Kind::Lost]);
        assert_eq!(verdict(|record| record.backlog[1].assignment.list = Some("list".into())), [Kind::Lost]);
        assert_eq!(
            verdict(|record| drop(record.repository.tips.insert("dogwatch/open".into(), "a".into()))),
            [Kind::Lost]
        );
        assert_eq!(verdict(|record| record.exchanges[2].is_served = false), [Kind::Lost; 2]);
        let excuses = [
            ("waiting", "after"),
            ("needs_you", "budget"),
            ("needs_you", "check_failed"),
            ("needs_you", "session"),
        ];
        for (state, reason) in excuses {
            let excuse = |record: &mut Record| {
                (record.claims[1].state, record.claims[1].reason) = (state.into(), Some(reason.into()))
            };
            assert_eq!(verdict(excuse), [Kind::Lost], "{reason}");
        }
    }

    #[test]
    fn a_job_has_one_conversation_and_one_agent() {
        let after = |requests: &[(&str, bool)]| {
            let request = |&(id, is_opening): &(&str, bool)| Exchange {
                conversation: id.into(),
                is_opening,
                ..exchange("a")
            };
            verdict(|record| drop(record.exchanges.splice(..1, requests.iter().map(request))))
        };
        assert_eq!(after(&[("unsaved", true), ("first", true), ("first", false), ("copy", false)]), []);
        assert_eq!(after(&[("first", true), ("first", false), ("second", true)]), [Kind::StartedTwice]);
        assert_eq!(
            after(&[("one", true), ("two", true), ("one", false), ("two", false)]),
            [Kind::StartedTwice]
        );
        assert_eq!(verdict(|record| record.exchanges[0].briefs = 2), [Kind::StartedTwice]);
        assert_eq!(verdict(|record| record.agents[0].last_seen = 700), [Kind::StartedTwice]);
        assert_eq!(verdict(|record| record.claims.push(Claim::default())), [Kind::StartedTwice]);
    }

    #[test]
    fn only_an_earlier_pass_of_that_very_commit_counts() {
        assert_eq!(verdict(|record| record.checks[1].has_passed = false), [Kind::Unchecked; 2]);
        assert_eq!(verdict(|record| record.checks[1].commit = "b-changed".into()), [Kind::Unchecked; 2]);
        assert_eq!(verdict(|record| record.checks[1].ended_at = 3000), [Kind::Unchecked]);
        assert_eq!(verdict(|record| record.claims[1].commit = Some("a".into())), [Kind::Unchecked]);
        assert_eq!(verdict(|record| record.repository.moves.push(("merge".into(), 2000))), [Kind::Unchecked]);
    }

    #[test]
    fn a_dependant_must_see_its_prerequisites_commit_and_file() {
        for (commit, file) in [("base", "a"), ("a", "other")] {
            let sight = Some((commit.into(), [file.into()].into()));
            assert_eq!(verdict(|record| record.exchanges[1].sight = sight), [Kind::WithoutPrerequisite]);
        }
    }

    #[test]
    fn each_job_may_get_one_reply_past_a_budget() {
        assert_eq!(verdict(|record| record.exchanges.extend(["x", "y"].map(exchange))), []);
        assert_eq!(verdict(|record| record.exchanges.extend(["x", "x"].map(exchange))), [Kind::OverBudget]);
        let with_reviews = |count| {
            verdict(|record| {
                record.backlog[0].budget = Some(1);
                record.exchanges.extend(vec![Exchange { is_review: true, ..exchange("a") }; count]);
            })
        };
        assert_eq!((with_reviews(1), with_reviews(2)), (vec![], vec![Kind::OverBudget]));
    }
}
