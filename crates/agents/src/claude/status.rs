//! Claude's own OSC 7501 reports.

use dogwatch_core::Activity;

use crate::terminal::status::Report;

/// `None` for a report that isn't about the session as a whole.
pub fn parse(report: &str) -> Option<Activity> {
    let report = Report(report);
    match report.activity().filter(|_| report.field("app").is_none_or(|app| app == "claude-code"))? {
        Activity::Working if only_shells_run(&report.message()) => Some(Activity::Idle),
        activity => Some(activity),
    }
}

/// Claude takes back its last report when it exits, and when it starts itself again.
pub fn is_withdrawal(report: &str) -> bool {
    let report = Report(report);
    report.field("state") == Some("clear") && report.field("id").is_none()
}

/// "1 shell still running": the turn is over, and a background command may run for ever.
fn only_shells_run(message: &str) -> bool {
    let words: Vec<&str> = message.split(' ').collect();
    matches!(words[..], [count, "shell" | "shells", "still", "running"] if count.parse::<u32>().is_ok())
}
