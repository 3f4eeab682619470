//! What a person would have seen: the real inbox over time, and what a real `exec` notifier was given.

use std::time::Duration;
use std::{fs, thread};

use dogwatch_api::InboxItem;
use dogwatch_core::IncidentKind;
use dogwatch_testkit::Sandbox;
use serde::{Deserialize, Serialize};

use crate::record::{Job, Record, Time, now};
use crate::round::Stage;

const INBOX_INTERVAL: Duration = Duration::from_secs(2);
/// On a busy host, the inbox is read at least this often.
const LONGEST_INBOX_INTERVAL: Time = 10_000;

/// An item of the inbox at one reading, or an incident of one notification.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Alert {
    #[serde(default)]
    pub at: Time,
    pub session: String,
    pub kind: String,
    pub detail: String,
}

#[derive(Deserialize)]
struct Notification {
    incidents: Vec<Alert>,
}

impl Alert {
    /// An unconfirmed message stays in the inbox, and would otherwise excuse every later stall.
    fn is_about_session(&self, session: &str) -> bool {
        self.session == session && self.kind != "unconfirmed"
    }

    fn is_about_message(&self, job: &Job) -> bool {
        self.kind == "unconfirmed" && Job::all_in(&self.detail).any(|named| named == *job)
    }
}

impl Record {
    /// Whether the session was in the inbox at `at`, and had been notified since the model last heard from it.
    pub fn has_reported_session(&self, session: &str, at: Time) -> bool {
        let last_heard = self.exchanges_of(session).rfind(|it| it.at <= at).map_or(0, |it| it.at);
        let has_one_since = |alerts: &[Alert], since: Time| {
            alerts.iter().any(|alert| alert.is_about_session(session) && (since..=at).contains(&alert.at))
        };
        has_one_since(&self.inbox, at.saturating_sub(LONGEST_INBOX_INTERVAL))
            && has_one_since(&self.notifications, last_heard)
    }

    pub fn has_reported_message(&self, job: &Job) -> bool {
        [&self.inbox, &self.notifications]
            .iter()
            .all(|alerts| alerts.iter().any(|it| it.is_about_message(job)))
    }
}

/// Installs the notifier, and returns its part of the config.
pub fn notifier_config(sandbox: &Sandbox) -> String {
    let file = sandbox.work().join("notified");
    let program = sandbox.script("note-down", &format!(r#"printf '%s\n' "$(cat)" >>'{}'"#, file.display()));
    // Limits come so thick here that the pauses between their notifications would delay all others.
    let kinds: Vec<_> =
        IncidentKind::ALL.iter().filter(|kind| **kind != IncidentKind::Limit).map(|it| it.as_str()).collect();
    format!("[[notify]]\nkind = 'exec'\ncommand = [{program:?}]\non = {kinds:?}\n")
}

/// Reads the inbox and the notifier's file again and again, until `is_over`.
pub fn watch(stage: &Stage, is_over: impl Fn() -> bool) {
    let mut lines_read = 0;
    while !is_over() {
        let items: Vec<InboxItem> = serde_json::from_str(&stage.insist(&["inbox", "--json"])).unwrap();
        let notified = fs::read_to_string(stage.machine.sandbox.work().join("notified")).unwrap_or_default();
        let lines = notified.split_inclusive('\n').filter(|line| line.ends_with('\n')).skip(lines_read);
        // A power cut can end the daemon in the middle of a line. The next one sends it again.
        let incidents = lines
            .inspect(|_| lines_read += 1)
            .flat_map(serde_json::from_str::<Notification>)
            .flat_map(|notification| notification.incidents);
        let at = now();
        let seen =
            |InboxItem { session, kind, detail, .. }| Alert { at, session, kind: kind.to_string(), detail };
        stage.log.write(|record| {
            record.inbox.extend(items.into_iter().map(seen));
            record.notifications.extend(incidents.map(|incident| Alert { at, ..incident }));
        });
        thread::sleep(INBOX_INTERVAL);
    }
}
