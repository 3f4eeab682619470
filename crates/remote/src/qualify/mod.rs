//! Makes another host's views fit to use here: `@HOST` on each name and id, suggested commands that reach that host,
//! and text that is safe to print.

mod sentences;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use dogwatch_api::{self as api, AdvicePart, EventKind};
use dogwatch_core::{LONGEST_ADDRESS, is_unsafe_to_show};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use self::sentences::point_at_host;

/// Every type that another host can send has this.
pub trait Qualify {
    fn qualify(&mut self, host: &str);

    fn qualified(mut self, host: &str) -> Self
    where
        Self: Sized,
    {
        self.qualify(host);
        self
    }
}

/// `None` if the JSON is no `T`.
pub fn parse<T: DeserializeOwned + Qualify>(json: &[u8], host: &str) -> Option<T> {
    serde_json::from_slice(json).ok().map(|theirs: T| theirs.qualified(host))
}

/// For an answer that is passed on to a client.
pub fn json<T: DeserializeOwned + Qualify + Serialize>(json: &[u8], host: &str) -> Option<Vec<u8>> {
    serde_json::to_vec(&parse::<T>(json, host)?).ok()
}

/// Names and ids end up in commands and in paths of the API, so other characters are dropped.
pub fn address(name: &str, host: &str) -> String {
    let is_safe = |character: &char| character.is_alphanumeric() || "-_.:>@".contains(*character);
    format!("{}@{host}", String::from_iter(name.chars().filter(is_safe).take(LONGEST_ADDRESS)))
}

/// On one line, and without control characters.
pub fn plain(text: &str) -> String {
    text.replace(|character: char| character.is_control() || is_unsafe_to_show(character), " ")
}

/// Says what becomes of each field of a struct. A new field fails to compile until it is listed.
///
/// - `addresses` get `@HOST`.
/// - `cleaned` are qualified by their own type, which makes a string [`plain`].
/// - `kept` hold no text, or else text that every view treats as untrusted.
/// - `then` runs last, with the value and the host.
macro_rules! qualify_fields {
    ($($name:ident {
        $(addresses: $($address:ident),+;)?
        $(cleaned: $($cleaned:ident),+;)?
        $(kept: $($kept:ident),+;)?
        $(then: $then:expr;)?
    })*) => {$(
        impl Qualify for api::$name {
            fn qualify(&mut self, host: &str) {
                let Self { $($($address,)+)? $($($cleaned,)+)? $($($kept: _,)+)? } = self;
                $($($address.add_host(host);)+)?
                $($($cleaned.qualify(host);)+)?
                $(($then as fn(&mut Self, &str))(self, host);)?
            }
        }
    )*};
}

qualify_fields! {
    Session {
        addresses: name, id;
        cleaned: agent, model, mode, origin, cwd, conversation, pane, lane, state, reason, owed_work, owner, attention,
            health, health_reason, task, worktree, branch, pull_request, pull_request_url, pull_request_error, account,
            started_by, earlier_agents, settings, tool, last_words;
        kept: host, via, run, pid, holder_pid, detail, since, until, needs_person, answerable, only_watched, adoptable,
            health_detail, task_note, pull_request_number, queued, usage, auto, priority, until_done, orchestrator,
            for_job, stop_at, caps, stale, seen_at, context, task_may_reopen;
        // The roster corrects `via` for the fleet, whose sessions reach a client only through it.
        then: |session, host| (session.host, session.via) = (host.to_owned(), api::Via::Ssh);
    }
    EarlierAgent { cleaned: agent, model, conversation; kept: until, by_fallback; }
    HandedOff { cleaned: session, notices; }
    HandoffPlan { cleaned: launch, notices; kept: brief; }
    Removal { cleaned: session, removal; }
    WorktreeRemoval { cleaned: path, kept, saved_as, ignored, abandoned, rescued, rescued_to; }
    Adoption { cleaned: session, args, variables, caveat; kept: shared; }
    Attachment { cleaned: session, folder, detach_key, pane; }
    PaneAddress { cleaned: socket, id; kept: server_pid; }
    LaunchPlan { addresses: name; cleaned: cwd, command, env_added, env_dropped, files, options, worktree; }
    WorktreePlan { cleaned: path, branch, link, copy, setup, notices; }
    WorktreeBranch { cleaned: name, new_from, tracks; }
    Answered { cleaned: session, sent; }
    Message { addresses: id; cleaned: key, from, status, chain, attachments; kept: detail, text, command, reply, queued_at, changed_at, place; }
    LogPage { cleaned: entries, cursor, earlier; kept: partial; }
    LogEntry { cleaned: speaker, call; kept: at, text, failed, patch; }

    InboxItem {
        addresses: session, message, notification, job;
        cleaned: kind, request, tool, directory, questions, later_questions, next;
        kept: detail, options, justification, patch, part, since;
    }
    Question { cleaned: header, options, own; kept: text, multiple, optional; }
    Choice { cleaned: description; kept: label; }
    Why { cleaned: session, evidence, earlier, recent, next; kept: next_at; }
    AttachedFile { cleaned: id, name; kept: size; }
    Upload { cleaned: id, name; kept: size, received; }
    SessionDiff { cleaned: diff, base, notes, files; }
    FileStat { cleaned: path, renamed_from; kept: insertions, deletions; }
    SearchResults { cleaned: matches, problems; kept: more; }
    SearchMatch { addresses: session; cleaned: agent, conversation, cwd, speaker; kept: at, snippet, range; }
    Evidence { cleaned: source, says; kept: since; }
    SuggestedAction {
        addresses: target;
        cleaned: kind, request;
        kept: host;
        then: |action, host| action.host = action.target.is_none().then(|| host.to_owned());
    }
    NextStep { cleaned: sentence, parts; then: reword_next_step; }
    Problem { cleaned: code, error, parts; then: reword_problem; }

    Digest {
        cleaned: session, job, request, git, acts, denials, next, action;
        kept: last_reply, usage, seconds, command, partial;
        then: reword_command;
    }
    Changes { cleaned: branch; kept: commits, files, insertions, deletions, untracked; }
    DeniedRequest { cleaned: tool, rule; kept: at, detail; }
    Activity { cleaned: summary; kept: at; }
    SessionTimeline { addresses: session, id; cleaned: spans, recoveries; }
    Span { cleaned: state, reason; kept: from; }
    DailyUsage { addresses: session; kept: day, usage; }
    PlanStep { addresses: session; cleaned: action, reason; kept: detail; }
    Account { addresses: sessions, waiting; cleaned: account, reason; kept: limited, until, short, week; }

    Job {
        addresses: name, batch, after, session;
        cleaned: state, reason, title, agent, repository, branch, batch_branch, base_commit, commit, check, flags,
            pull_request, next, action;
        kept: detail, since, priority, diff, rounds, usage, stale;
    }
    JobCheck { cleaned: result, command, commit; kept: exit_code; }
    JobDetails {
        cleaned: job, source, added_by, worktree, files, changed_tests, changed_check, review;
        kept: text, log_tail, caps;
    }
    JobReview { cleaned: agent, commit; kept: approved, text; }
    Batch {
        addresses: name;
        cleaned: repository, branch, base_commit, target, jobs;
        kept: parallel, max_tokens, max_cost_usd, stop_at, usage, over;
    }
    AddedJobs { addresses: known; cleaned: added, notices; }
    AcceptedJobs { cleaned: jobs, into, failures; }
    Pruning { addresses: jobs; cleaned: refs, kept; }
    PrunedRef { cleaned: repository, name, commit, why; }
    PrunedJobs { addresses: pruned; cleaned: kept; }

    Team { addresses: name; cleaned: path, agent, description, permissions, idle_timeout; }
    Pair { cleaned: from, to; }
    Caller { addresses: session; cleaned: from; kept: is_lane; }
    Exchange { cleaned: message, lane; kept: will_be_delivered; }
    Pool { cleaned: lanes; kept: processes, max_processes, stale; }
    Lane {
        addresses: name;
        cleaned: pair, state, reason, health, conversation;
        kept: pid, since, health_detail, queued;
    }

    Update {
        addresses: removed, removed_jobs;
        cleaned: sessions, jobs, batches, inbox, events, hosts;
        kept: seq, at, whole;
    }
    Host {
        cleaned: name, via, address, state, health, health_reason, teams, accept, version, instance;
        kept: detail, seen_at, health_detail, sessions, outbox, protocol, supports_jobs, started_at, heartbeat_ms;
    }
    Receipt { addresses: id; cleaned: status; kept: detail, reply, is_refusal, is_dismissed; }
    Daemon {
        cleaned: version, config_error, store_error;
        kept: pid, started_at, hosts_protocol, built_at, has_keychain, takes_attachments;
    }
    Health { cleaned: status; }
}

/// Parts that are missing or unknown leave only the sentence to go by.
fn reword_next_step(next: &mut api::NextStep, host: &str) {
    next.sentence = match AdvicePart::join(&next.parts) {
        Some(advice) => advice.to_string(),
        None => point_at_host(&next.sentence, host),
    };
}

/// Whoever shows another host's error names that host before it.
fn reword_problem(problem: &mut api::Problem, host: &str) {
    problem.error = match AdvicePart::join(&problem.parts) {
        Some(advice) => advice.to_string(),
        None => point_at_host(&problem.error, host),
    };
}

fn reword_command(digest: &mut api::Digest, host: &str) {
    digest.command = match digest.action.as_ref().and_then(api::SuggestedAction::to_core) {
        Some(action) => action.command_line(),
        None => point_at_host(&digest.command, host),
    };
}

/// An event's fields depend on its kind, and stay JSON so that old events need no migration.
impl Qualify for api::Event {
    fn qualify(&mut self, host: &str) {
        let has_address =
            matches!(self.kind(), EventKind::Message | EventKind::Notification | EventKind::RemoteMessage);
        let Self { seq: _, at: _, run: _, session, fields, summary } = self;
        session.add_host(host);
        summary.qualify(host);
        for (name, value) in fields {
            match (name.as_str(), value) {
                ("id", Value::String(id)) if has_address => id.add_host(host),
                ("detail" | "text", Value::String(_)) => {}
                (_, value) => value.qualify(host),
            }
        }
    }
}

impl Qualify for AdvicePart {
    fn qualify(&mut self, host: &str) {
        match self {
            Self::Text(text) => text.qualify(host),
            Self::Action(action) => action.qualify(host),
        }
    }
}

/// A value from a newer release is printed as it is, so it is cleaned like any text.
macro_rules! qualify_unknown_values {
    ($($name:ident),*) => {$(
        impl Qualify for api::$name {
            fn qualify(&mut self, host: &str) {
                if let Self::Unknown(word) = self {
                    word.qualify(host);
                }
            }
        }
    )*};
}

qualify_unknown_values! {
    ActionKind, Attention, CheckResult, Code, FreeText, Guard, HealthStatus, InboxKind, JobFlag, JobReason, JobState,
    MessageStatus, Mode, Origin, OwedWork, Permissions, PlanAction, PullStatus, Reach, Reason, RemoteMessageKind,
    Speaker, State, Via, WorkOwner, WorkStatus
}

impl Qualify for api::SpanState {
    fn qualify(&mut self, host: &str) {
        match self {
            Self::Observed(state) => state.qualify(host),
            Self::Unobserved => {}
        }
    }
}

impl Qualify for api::PlanReason {
    fn qualify(&mut self, host: &str) {
        match self {
            Self::Guard(guard) => guard.qualify(host),
            Self::Ended(reason) => reason.qualify(host),
        }
    }
}

/// A diff or a log is untrusted wherever it comes from.
impl Qualify for api::JobText {
    fn qualify(&mut self, _: &str) {}
}

impl Qualify for api::Auto {
    fn qualify(&mut self, _: &str) {}
}

impl Qualify for () {
    fn qualify(&mut self, _: &str) {}
}

impl Qualify for String {
    fn qualify(&mut self, _: &str) {
        *self = plain(self);
    }
}

impl Qualify for PathBuf {
    fn qualify(&mut self, _: &str) {
        *self = plain(&self.to_string_lossy()).into();
    }
}

impl Qualify for Value {
    fn qualify(&mut self, host: &str) {
        match self {
            Self::String(text) => text.qualify(host),
            Self::Array(items) => items.qualify(host),
            Self::Object(fields) => fields.values_mut().for_each(|value| value.qualify(host)),
            Self::Null | Self::Bool(_) | Self::Number(_) => {}
        }
    }
}

impl Qualify for BTreeMap<String, String> {
    fn qualify(&mut self, _: &str) {
        *self = self.iter().map(|(key, value)| (plain(key), plain(value))).collect();
    }
}

impl Qualify for BTreeMap<String, u64> {
    fn qualify(&mut self, _: &str) {
        *self = self.iter().map(|(key, count)| (plain(key), *count)).collect();
    }
}

impl<T: Qualify> Qualify for Option<T> {
    fn qualify(&mut self, host: &str) {
        self.iter_mut().for_each(|value| value.qualify(host));
    }
}

impl<T: Qualify> Qualify for Vec<T> {
    fn qualify(&mut self, host: &str) {
        self.iter_mut().for_each(|value| value.qualify(host));
    }
}

impl<T: Qualify + Clone> Qualify for Arc<T> {
    fn qualify(&mut self, host: &str) {
        Arc::make_mut(self).qualify(host);
    }
}

impl<A: Qualify, B: Qualify> Qualify for (A, B) {
    fn qualify(&mut self, host: &str) {
        self.0.qualify(host);
        self.1.qualify(host);
    }
}

/// A field that holds names or ids.
pub(crate) trait Addresses {
    fn add_host(&mut self, host: &str);
}

impl Addresses for String {
    fn add_host(&mut self, host: &str) {
        *self = address(self, host);
    }
}

impl Addresses for Option<String> {
    fn add_host(&mut self, host: &str) {
        self.iter_mut().for_each(|name| name.add_host(host));
    }
}

impl Addresses for Vec<String> {
    fn add_host(&mut self, host: &str) {
        self.iter_mut().for_each(|name| name.add_host(host));
    }
}

#[cfg(test)]
mod tests {
    use dogwatch_core::ActionKind::*;
    use dogwatch_core::advice;
    use serde_json::json;

    use super::*;

    fn received<T: DeserializeOwned + Qualify>(json: Value) -> T {
        parse(json.to_string().as_bytes(), "h").unwrap()
    }

    /// With only the fields that 0.2.0 needs.
    fn session(name: &str) -> Value {
        json!({
            "name": name, "id": "1", "agent": "claude", "mode": "terminal", "origin": "started", "host": "other",
            "cwd": "/", "run": 1, "state": "idle", "since": "2026-01-01T00:00:00Z", "needs_person": false,
            "health": "ok", "task": "in_progress", "queued": 0, "usage": {"input_tokens": 0, "output_tokens": 0},
            "auto": true, "stale": false, "attention": "resting", "answerable": false, "only_watched": false,
            "adoptable": false, "pull_request": "none", "priority": 0, "until_done": false, "orchestrator": false,
            "settings": {}, "via": "local",
        })
    }

    #[test]
    fn a_command_that_is_copied_goes_to_the_right_host() {
        let cases = [
            (
                advice!["read ", Logs.on("a"), ", then ", StopAndRemove.on("a->b")],
                "read `dogwatch logs a@h`, then `dogwatch rm -f 'a->b@h'`",
            ),
            (Allow.on("a").for_request("r1").into(), "`dogwatch answer a@h allow --request r1`"),
            (MarkDone.on("a").into(), "`dogwatch mark done --session a@h`"),
            (
                advice![AutoOn.on("a"), " or ", AutoOn.untargeted()],
                "`dogwatch auto on a@h` or `dogwatch auto on --host h`",
            ),
        ];
        for (theirs, ours) in cases {
            assert_eq!(received::<api::NextStep>(json!(api::NextStep::new(theirs))).sentence, ours);
        }
    }

    #[test]
    fn a_command_in_an_agents_text_is_not_rewritten() {
        let theirs = api::NextStep::new(advice!["it said `dogwatch stop a`; ", Send.on("a")]);
        assert_eq!(theirs.qualified("h").sentence, "it said `dogwatch stop a`; `dogwatch send a@h`");
    }

    #[test]
    fn advice_from_an_older_or_a_newer_release_goes_to_the_right_host_too() {
        let mut old = json!({
            "session": session("a"), "usage": {"input_tokens": 0, "output_tokens": 0}, "acts": [],
            "seconds": {"working": 0, "waiting": 0, "limited": 0},
            "next": "nothing until `dogwatch resume a`", "command": "dogwatch resume a", "partial": false,
        });
        let digest: api::Digest = received(old.clone());
        assert_eq!(digest.next.sentence, "nothing until `dogwatch resume a@h`");
        assert_eq!(digest.command, "dogwatch resume a@h");

        let action = json!({"kind": "thaw", "target": "a"});
        (old["next_parts"], old["action"]) = (json!([{"action": action}]), action.clone());
        let newer: api::Digest = received(old);
        assert_eq!((newer.next.sentence, newer.command), (digest.next.sentence, digest.command));
        assert_eq!(json!(newer.next.parts), json!([{"action": {"kind": "thaw", "target": "a@h"}}]));
    }

    #[test]
    fn a_hostile_host_can_neither_steer_a_path_nor_a_terminal() {
        let mut theirs = session("a\u{1b}[2J");
        (theirs["id"], theirs["state"]) = (json!("../auto?x="), json!("idle\u{7}\n"));
        (theirs["detail"], theirs["settings"]) = (json!("a\n`dogwatch stop a`"), json!({"\u{1b}k": "v\n"}));
        let ours = json!(received::<api::Session>(theirs));
        let shown = ["id", "name", "host", "state", "detail", "settings"].map(|field| &ours[field]);
        assert_eq!(
            json!(shown),
            json!(["..autox@h", "a2J@h", "h", "idle  ", "a\n`dogwatch stop a`", {" k": "v "}])
        );
    }

    #[test]
    fn an_event_names_its_session_and_its_message_by_their_addresses() {
        let event: api::Event = received(json!({
            "seq": 1, "at": "2026-01-01T00:00:00Z", "session": "a", "summary": "x\u{1b}",
            "kind": "message", "id": "m1", "status": "new\u{7}", "detail": "a\nb",
        }));
        assert_eq!((event.session.as_deref(), event.summary.as_str()), (Some("a@h"), "x "));
        assert_eq!(
            json!(event.fields),
            json!({"kind": "message", "id": "m1@h", "status": "new ", "detail": "a\nb"})
        );
    }
}
