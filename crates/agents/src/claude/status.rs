//! OSC 7501 reports: `state=blocked:app=claude-code:kind=permission:msg=<base64>`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dogwatch_core::{Activity, Need};

/// `None` for a report that isn't about the session as a whole.
pub fn parse(report: &str) -> Option<Activity> {
    let field = |name: &str| report.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='));
    if field("id").is_some() || field("app").is_some_and(|app| app != "claude-code") {
        return None;
    }
    let message = field("msg").and_then(|text| STANDARD.decode(text).ok()).unwrap_or_default();
    Some(match (field("state")?, field("kind")) {
        ("working", _) if only_shells_run(&String::from_utf8_lossy(&message)) => Activity::Idle,
        ("working", _) => Activity::Working,
        // How a turn failed is read from the transcript.
        ("idle" | "done" | "error", _) => Activity::Idle,
        ("blocked", Some("permission")) => Activity::Waiting(Need::Permission),
        ("blocked", Some("question")) => Activity::Waiting(Need::Question),
        ("blocked", Some("auth")) => Activity::Waiting(Need::Login),
        ("blocked", _) => Activity::Waiting(Need::Dialog),
        _ => Activity::Unknown,
    })
}

/// "1 shell still running": the turn is over, and a background command may run for ever.
fn only_shells_run(message: &str) -> bool {
    let words: Vec<&str> = message.split(' ').collect();
    matches!(words[..], [count, "shell" | "shells", "still", "running"] if count.parse::<u32>().is_ok())
}
