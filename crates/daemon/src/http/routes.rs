//! Every route, with the power that its caller needs. The core judges each command behind it as well.

use std::sync::LazyLock;

use axum::Json;
use axum::http::Method;
use dogwatch_api::PREFIX;
use dogwatch_core::Power;
use serde_json::Value;

use super::describe::{Qualifier, Qualifiers, Routes};
use super::remote::hosts;
use super::sessions::{actions, diff, handoff, launch, log, reads, removal, upload};
use super::summaries::{digest, forecast, timeline, usage};
use super::{jobs, metrics, pool, pruning, search, stream, teams};

#[rustfmt::skip]
pub fn all(routes: Routes) -> Routes {
    let v1 = |path: &str| format!("{PREFIX}{path}");
    routes
        .add(Method::GET, &v1("/sessions"), "The sessions, those that need a person first", reads::sessions)
        .act(Power::Start, Method::POST, &v1("/sessions"), "Start a session", launch::create)
        .act(Power::Start, Method::POST, &v1("/launches"), "Start a session, and follow the set-up of its worktree", launch::create_with_progress)
        .act(Power::Start, Method::POST, &v1("/launch-plans"), "What would be launched", launch::plan)
        .add(Method::GET, &v1("/worktree-users"), "The sessions that keep a worktree from a new one", launch::worktree_users)
        .add(Method::GET, &v1("/sessions/{name}"), "One session, by name or id", reads::session)
        .act(Power::Mark, Method::PATCH, &v1("/sessions/{name}"), "Change its name, task, caps or settings", actions::change)
        .act(Power::Remove, Method::DELETE, &v1("/sessions/{name}"), "Forget a session that is not running", removal::remove)
        .act(Power::Read, Method::POST, &v1("/sessions/{name}/removal-plan"), "What forgetting it would do", removal::plan)
        .act(Power::Control, Method::POST, &v1("/sessions/{name}/{control}"), "Interrupt, stop or start it", actions::control)
        .act(Power::Adopt, Method::POST, &v1("/sessions/{name}/adopt"), "Look after a found session", actions::adopt)
        .act(Power::Adopt, Method::POST, &v1("/discover"), "Look for sessions in homes that are new", actions::discover)
        .act(Power::Answer, Method::POST, &v1("/sessions/{name}/answer"), "Answer its request", actions::answer)
        .act(Power::Attach, Method::POST, &v1("/sessions/{name}/attach"), "Wake it, and say where its terminal is", actions::attach)
        .act(Power::Fork, Method::POST, &v1("/sessions/{name}/fork"), "Copy its conversation to a new session", actions::fork)
        .act(Power::HandOff, Method::POST, &v1("/sessions/{name}/handoff"), "Have another agent go on with its work", handoff::hand_off)
        .act(Power::HandOff, Method::POST, &v1("/sessions/{name}/handoff-plan"), "What that would launch, and its brief", handoff::plan)
        .add(Method::GET, &v1("/sessions/{name}/diff"), "Its changes in its repository", diff::diff)
        .add(Method::GET, &v1("/sessions/{name}/inbox"), "What of it waits for a person", reads::inbox_of)
        .add(Method::GET, &v1("/sessions/{name}/log"), "A page of its conversation", log::log)
        .add(Method::GET, &v1("/sessions/{name}/messages"), "Its ledger", reads::messages)
        .act(Power::Send, Method::POST, &v1("/sessions/{name}/messages"), "Queue a message", actions::send)
        .act(Power::AttachFiles, Method::POST, &v1("/sessions/{name}/attachments"), "Upload a piece of a file for a message", upload::upload)
        .add(Method::GET, &v1("/sessions/{name}/wait"), "Wait for a state", reads::wait)
        .add(Method::GET, &v1("/sessions/{name}/why"), "The evidence, and what happens next", reads::why)
        .add(Method::GET, &v1("/messages/{id}"), "One message", reads::message)
        .act(Power::Send, Method::DELETE, &v1("/messages/{id}"), "Withdraw or dismiss a message", actions::unsend)
        .act(Power::Ask, Method::POST, &v1("/messages/{id}/collect"), "Take up an earlier ask", teams::collect)
        .add(Method::GET, &v1("/inbox"), "All that waits for a person", reads::inbox)
        .act(Power::Notify, Method::POST, &v1("/notifications"), "Leave a note for a person", actions::notify)
        .act(Power::Dismiss, Method::DELETE, &v1("/notifications/{id}"), "Dismiss a note", actions::dismiss)
        .add(Method::GET, &v1("/events"), "A page of the event log", reads::events)
        .add(Method::GET, &v1("/stream"), "Sessions, jobs, inbox and events as they change", stream::updates)
        .add(Method::GET, &v1("/search"), "Where a text was said, in any conversation", search::search)
        .add(Method::GET, &v1("/timeline"), "States and recoveries over time", timeline::timeline)
        .add(Method::GET, &v1("/digest"), "What each session came to", digest::digest)
        .add(Method::GET, &v1("/usage"), "Tokens and cost for each day and session", usage::usage)
        .add(Method::GET, &v1("/limits"), "The accounts and their headroom", forecast::limits)
        .add(Method::GET, &v1("/plan"), "What recovery would do now", forecast::plan)
        .add(Method::GET, &v1("/jobs"), "The jobs, those that need a person first", jobs::reads::jobs)
        .act(Power::ProposeJob, Method::POST, &v1("/jobs"), "Add jobs, all or none", jobs::actions::add)
        .add(Method::GET, &v1("/jobs/{name}"), "One job, with its evidence", jobs::reads::job)
        .add(Method::GET, &v1("/jobs/{name}/diff"), "Its own changes", jobs::evidence::diff)
        .add(Method::GET, &v1("/jobs/{name}/log"), "The output of its check", jobs::evidence::log)
        .act(Power::ManageJobs, Method::POST, &v1("/jobs/{name}/revisions"), "Ask its agent for a change", jobs::actions::revise)
        .act(Power::Read, Method::POST, &v1("/job-waits"), "Wait until nothing more can happen without a person", jobs::reads::wait)
        .act(Power::ManageJobs, Method::POST, &v1("/job-orders"), "Retry, hold, release or cancel jobs", jobs::actions::order)
        .act(Power::ManageJobs, Method::POST, &v1("/job-acceptances"), "Merge jobs into the person's branch, or open pull requests", jobs::actions::accept)
        .act(Power::ManageJobs, Method::POST, &v1("/job-prunings"), "Remove the worktrees, branches and sessions of accepted jobs", jobs::pruning::prune)
        .act(Power::Prune, Method::POST, &v1("/prunings"), "Remove accepted jobs, merged branches and old saved work", pruning::prune)
        .add(Method::GET, &v1("/batches"), "The batches of jobs", jobs::reads::batches)
        .add(Method::GET, &v1("/teams"), "The teams", teams::list)
        .act(Power::Ask, Method::POST, &v1("/teams/{team}/ask"), "Ask a team", teams::ask)
        .act(Power::Ask, Method::POST, &v1("/teams/{team}/{control}"), "Act on the caller's lane to a team", teams::control)
        .add(Method::GET, &v1("/caller"), "Whom the daemon takes the caller for", teams::caller)
        .add(Method::GET, &v1("/pool"), "The lanes", pool::once)
        .add(Method::GET, &v1("/pool/health"), "The lanes as they change", pool::health)
        .add(Method::GET, &v1("/hosts"), "This host and the others", hosts::list)
        .add(Method::POST, &v1("/hosts/{name}/reach"), "Try an SSH host now, and start its daemon", hosts::reach)
        .add(Method::DELETE, &v1("/hosts/{name}"), "Give up the messages to a host, and forget one of the fleet", hosts::forget)
        .add(Method::POST, &v1("/post"), "Take a letter from another host", hosts::envelope)
        .act(Power::Configure, Method::PUT, &v1("/auto"), "Hold or release all automatic acts", actions::set_auto)
        .add(Method::GET, &v1("/daemon"), "The daemon", reads::daemon)
        .add(Method::POST, &v1("/daemon/stop"), "Stop the daemon, and no agent", actions::stop_daemon)
        .add(Method::POST, &v1("/daemon/restart"), "Run the kept program in the daemon's process", actions::restart_daemon)
        .add(Method::GET, "/healthz", "Whether the daemon works", metrics::health)
        .add(Method::GET, "/metrics", "Counts for Prometheus", metrics::metrics)
        .add(Method::GET, "/openapi.json", "This document", document)
}

/// How to read another host's answer to a request. `None` if no route answers it with JSON.
pub fn qualifier(method: &Method, route: &[&str]) -> Option<Qualifier> {
    static QUALIFIERS: LazyLock<Qualifiers> = LazyLock::new(|| all(Routes::new(false)).qualifiers);
    QUALIFIERS.find(method, route)
}

async fn document() -> Json<Value> {
    Json(all(Routes::new(true)).into_document().unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_hosts_answer_is_read_as_its_routes_type() {
        let read = |method, route: &[&str], json: &str| qualifier(&method, route)?(json.as_bytes(), "h");
        let at = "2026-01-01T00:00:00Z";
        let message = serde_json::json!({
            "id": "m", "from": "user", "status": "queued", "text": "", "queued_at": at, "changed_at": at, "chain": [],
        });
        let message = message.to_string();
        let sent = read(Method::POST, &["sessions", "a", "messages"], &message).unwrap();
        assert_eq!(serde_json::from_slice::<Value>(&sent).unwrap()["id"], "m@h");
        assert_eq!(read(Method::POST, &["sessions", "a", "stop"], &message), None);
        assert!(qualifier(&Method::GET, &["sessions", "a", "nothing"]).is_none());
    }
}
