//! A request that Claude is trying again. A terminal tells of that only on its screen.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::screen::{DEEPEST_TEXT, SPINNERS};
use crate::common::json::{clipped, text};
use crate::common::provider::{with_attempt, with_count};

const LONGEST_ERROR: usize = 1000;

/// From an `api_retry` frame, which has only the kind of the error.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    kind: String,
    number: Option<u64>,
    most: Option<u64>,
}

impl Attempt {
    pub fn of(frame: &Value) -> Self {
        let status = frame["error_status"].as_u64().map(|status| status.to_string());
        let name = frame["error"].as_str().filter(|name| *name != "unknown");
        let words = status.into_iter().chain(name.map(|name| clipped(name, LONGEST_ERROR).replace('_', " ")));
        let kind = Vec::from_iter(words).join(" ");
        Self { kind, number: frame["attempt"].as_u64(), most: frame["max_retries"].as_u64() }
    }

    /// The transcript has the provider's own words, a little later.
    pub fn detail(&self, saved_error: Option<&str>) -> String {
        with_attempt(saved_error.unwrap_or(&self.kind), self.number, self.most)
    }
}

pub fn saved_error(record: &Value) -> Option<String> {
    let words = Some(text(&record["error"]["formatted"])).filter(|words| !words.is_empty());
    words.filter(|_| record["subtype"] == "api_error").map(|words| clipped(words, LONGEST_ERROR))
}

/// `✻ 401 invalid x-api-key · retrying in 5s · attempt 5/10`, which can wrap. `lines` are those above the box.
pub fn on_screen(lines: &[&str]) -> Option<String> {
    let start = lines.iter().rposition(|line| line.starts_with(SPINNERS))?;
    let hangs = |line: &&&str| (1..DEEPEST_TEXT).contains(&(line.len() - line.trim_start().len()));
    let rest = lines[start + 1..].iter().take_while(hangs).map(|line| line.trim());
    let spinner = Vec::from_iter(std::iter::once(lines[start].strip_prefix(SPINNERS)?).chain(rest)).join(" ");
    let (error, wait) = spinner.split_at(spinner.to_ascii_lowercase().rfind(" · retrying in ")?);
    let count = wait.split_once("attempt ").and_then(|(_, count)| count.split(' ').next());
    Some(with_count(&clipped(error, LONGEST_ERROR), count.unwrap_or_default()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wrapped_retry_is_read_whole_and_a_reply_cannot_pass_for_one() {
        let lines =
            ["❯ hi", "✻ Connection refused", "  (ECONNREFUSED) · retrying in 3s ·", "  attempt 3/10", ""];
        assert_eq!(on_screen(&lines).unwrap(), "Connection refused (ECONNREFUSED) (attempt 3 of 10)");
        assert_eq!(on_screen(&["● See:", "  ✻ 401 · retrying in 5s · attempt 5/10"]), None);
        assert_eq!(on_screen(&["✻ 401 · retrying in 5s · attempt 5/10", "✶ Computing… (3s)"]), None);
    }
}
