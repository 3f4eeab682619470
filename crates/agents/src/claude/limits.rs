//! Refusals and allowances: what kind they are, and when they end.

use dogwatch_core::{Fact, Fault, Period, TurnEnd};
use dogwatch_holder::protocol::Row;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::Value;

use super::screen::{self, Dialog};
use super::transcript::text_of;
use crate::common::json::seconds;
use crate::common::provider::{is_limit, mentions};
use crate::records::jsonl::written_at;
use crate::reset_time::reset_time;

const LOGIN_ERRORS: &[&str] = &[
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "cloud_credential_error",
];
/// A limit's type is one of these for the whole account, and has a suffix for some of its models.
const WINDOWS: &[&str] = &["five_hour", "seven_day"];
/// In "your … limit", any other word names a model.
const ACCOUNT_WORDS: &[&str] = &[
    "5-hour", "session", "daily", "weekly", "monthly", "usage", "rate", "spend", "plan", "plan's", "org's",
    "team's",
];
const MONEY_WORDS: &[&str] = &["spend limit", "usage credits", "extra usage", "specified api usage limit"];
const LIMIT_WORDS: &[&str] = &["hit your", "reached your", "limit reached", "usage limit"];
/// A reply's own lines are indented by less, and never come right over the box.
const SHALLOWEST_HINT: usize = 3;

/// A transcript's record of an error that ended a turn.
pub fn failure(record: &Value) -> TurnEnd {
    let detail = text_of(&record["message"]["content"]);
    let says = |phrases| mentions(&detail, phrases);
    let quota = |field: &str| {
        let places = [&record["quotaLimits"], &record["apiErrorParams"]["rate_limit_info"]];
        places.into_iter().map(|place| &place[field]).find(|value| !value.is_null())
    };
    let in_words = || reset_time(&detail, written_at(record)?, &TimeZone::system());
    let until = quota("resetsAt").and_then(seconds).or_else(in_words);
    let is_allowance = record["apiError"] == "usage_limit_reached"
        || (says(LIMIT_WORDS) && !says(&["not your usage limit", "request rejected"]));
    let needs_credits = record["apiError"] == "model_requires_usage_credits";
    let is_of_a_model = match quota("rateLimitType").and_then(Value::as_str) {
        Some(kind) if WINDOWS.contains(&kind) => false,
        Some(kind) => needs_credits || WINDOWS.iter().any(|window| kind.starts_with(window)),
        None => needs_credits || names_a_model(&detail),
    };
    let fault = match record["error"].as_str() {
        Some(error) if LOGIN_ERRORS.contains(&error) => Fault::Login,
        Some("billing_error") => Fault::Billing,
        Some("server_error" | "overloaded") => Fault::Transient,
        // An error that names a reset time is a limit, even if it also offers to sell more.
        Some("rate_limit") if says(MONEY_WORDS) && until.is_none() => Fault::Billing,
        Some("rate_limit") if !is_allowance && !needs_credits => Fault::Throttle,
        Some("rate_limit") if is_of_a_model => Fault::ModelLimit,
        Some("rate_limit") => Fault::UsageLimit,
        _ if says(MONEY_WORDS) => Fault::Billing,
        _ if is_allowance && until.is_some() => Fault::UsageLimit,
        _ if says(&["timed out", "connection error"]) => Fault::Transient,
        _ => Fault::Other,
    };
    TurnEnd::Failed { fault, detail, until: until.filter(|_| is_limit(fault)) }
}

/// As in `You've hit your Opus limit` or `Opus weekly limit reached`, for a release that gives no type.
fn names_a_model(detail: &str) -> bool {
    let text = detail.to_lowercase();
    let Some((before, _)) = text.split_once(" limit") else { return false };
    let name = match before.rsplit_once(" your") {
        Some((_, name)) => name,
        None => before.strip_suffix(" weekly").unwrap_or_default(),
    };
    name.split_whitespace().any(|word| !ACCOUNT_WORDS.contains(&word))
}

/// From a `rate_limit_event` frame.
pub fn allowances(frame: &Value) -> impl Iterator<Item = Fact> {
    [("five_hour", Period::Short), ("seven_day", Period::Week)].into_iter().filter_map(|(name, period)| {
        let window = &frame["rate_limit_info"]["unifiedWindows"][name];
        let used_percent = (window["utilization"].as_f64()? * 100.0).round().clamp(0.0, 100.0) as u8;
        Some(Fact::Allowance { period, used_percent, resets_at: seconds(&window["resetsAt"])? })
    })
}

/// The hint at the right edge, just over the box: `You've used 96% of your weekly limit · resets …`.
pub fn warning(rows: &[Row], now: Timestamp) -> Option<Fact> {
    let line = screen::above_box(rows).last()?;
    let hint = line.trim_start();
    let (percent, rest) = hint.strip_prefix("You've used ")?.split_once("% of your ")?;
    let period = match rest.split_once(" limit")?.0 {
        "weekly" => Period::Week,
        "5-hour" | "session" => Period::Short,
        _ => return None,
    };
    let is_at_the_edge = line.len() - hint.len() >= SHALLOWEST_HINT;
    let resets_at = reset_time(rest, now, &TimeZone::system()).filter(|_| is_at_the_edge)?;
    Some(Fact::Allowance { period, used_percent: percent.parse().ok()?, resets_at })
}

/// Only the footer counts. The conversation keeps the same promise on show after a resume has ended it.
pub fn is_armed(rows: &[Row]) -> bool {
    let mut footer = screen::below_box(rows).map(str::trim_start);
    footer.any(|line| line.starts_with("Continuing automatically") || line.starts_with("Continuing shortly"))
}

pub fn is_menu(dialog: &Dialog) -> bool {
    dialog.options.iter().any(|label| label.starts_with("Stop and wait for limit to reset"))
}
