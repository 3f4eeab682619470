//! GitHub and GitHub Enterprise Server.

mod actions;
mod checks;
mod queue;

use dogwatch_core::{Mergeability, Pull};
use dogwatch_git::Location;
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Deserialize;

use super::account::TRUST_LASTS;
use super::{Answer, Dialect, Fault, Rest, wire};

pub struct Github;

#[derive(Clone, Deserialize)]
struct IssueEvent {
    created_at: Option<jiff::Timestamp>,
    event: String,
    label: Option<wire::Label>,
    actor: Option<wire::User>,
}

impl Dialect for Github {
    fn recent_query(&self) -> &'static str {
        "state=all&sort=updated&direction=desc&per_page=30"
    }

    fn search(&self, rest: &mut Rest, repo: &str, head: &Location, branch: &str) -> Answer<Vec<wire::Pull>> {
        let branch = utf8_percent_encode(branch, NON_ALPHANUMERIC);
        rest.list(&format!("{repo}/pulls?state=all&head={}:{branch}", head.owner))
    }

    /// Asking for a pull request is what has GitHub work this out, so the first answer is often null.
    fn merging(&mut self, pull: &wire::Pull) -> Mergeability {
        match (pull.mergeable, pull.mergeable_state.as_deref()) {
            (None, _) | (_, Some("unknown")) => Mergeability::Unknown,
            (Some(false), _) => Mergeability::Conflicting,
            (Some(true), None | Some("clean" | "has_hooks")) => Mergeability::Clean,
            (Some(true), Some(_)) => Mergeability::Blocked,
        }
    }

    fn read_checks(&self, rest: &mut Rest, repo: &str, pull: &mut Pull) -> Answer<()> {
        let workflows = actions::runs_of(rest, repo, &pull.head)?;
        pull.checks = checks::of(rest, repo, &pull.head, &workflows, &mut pull.gap)?;
        let pushed_at = workflows.iter().filter_map(|workflow| workflow.created_at).min();
        let of_queue = queue::checks(rest, repo, pull, pushed_at)?;
        pull.checks.extend(of_queue);
        Ok(())
    }

    fn line_comments(&self, rest: &mut Rest, pull: &str, _: &[wire::Review]) -> Answer<Vec<wire::Comment>> {
        rest.list(&format!("{pull}/comments"))
    }

    /// A member or a collaborator may have read access alone, and a private member looks like an outsider.
    fn seems_to_write(
        &self,
        rest: &mut Rest,
        owner: Option<&wire::User>,
        repo: &str,
        by: &wire::Byline,
    ) -> Answer<Option<bool>> {
        let is_personal = owner.is_some_and(|owner| owner.kind.as_deref() == Some("User"));
        match by.author_association.as_deref() {
            Some("OWNER") => Ok(Some(true)),
            Some("MEMBER" | "COLLABORATOR") => Ok(None),
            // An event doesn't say how its actor is associated.
            None if owner.is_some_and(|owner| owner.login == by.login()) => Ok(Some(true)),
            Some(_) if is_personal => Ok(Some(false)),
            // Everybody who can write can be assigned, and so can an organisation's readers.
            _ => {
                let path = format!("{repo}/assignees/{}", utf8_percent_encode(by.login(), NON_ALPHANUMERIC));
                rest.remembered(&path, TRUST_LASTS, |rest| match rest.probe(&path) {
                    Err(Fault::Missing) => Ok(Some(false)),
                    Ok(()) | Err(Fault::Forbidden | Fault::Unauthorized) => Ok(None),
                    Err(fault) => Err(fault),
                })
            }
        }
    }

    fn labeller(&self, rest: &mut Rest, issue: &str, label: &str) -> Answer<Option<wire::Labeller>> {
        let events: Vec<IssueEvent> = rest.list_whole(&format!("{issue}/events"))?;
        let adds_it =
            |it: &IssueEvent| it.event == "labeled" && it.label.as_ref().is_some_and(|it| it.is(label));
        let user = events.iter().rfind(|event| adds_it(event)).and_then(|event| event.actor.clone());
        let acts = events.iter().filter_map(|event| event.actor.as_ref().zip(event.created_at));
        Ok(user.map(|user| wire::Labeller::among(user, acts)))
    }

    fn blockers_route(&self) -> &'static str {
        "dependencies/blocked_by"
    }
}

/// For a list that a token may lack the permission for.
fn if_shown<T>(listed: Answer<Vec<T>>) -> Answer<Vec<T>> {
    match listed {
        Err(Fault::Forbidden | Fault::Missing) => Ok(Vec::new()),
        listed => listed,
    }
}
