//! OSC 7501 reports, by which a program in a terminal says what it is doing: `state=blocked:kind=permission`.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dogwatch_core::{Activity, Need};

pub struct Report<'a>(pub &'a str);

impl Report<'_> {
    pub fn field(&self, name: &str) -> Option<&str> {
        self.0.split(':').find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }

    pub fn message(&self) -> String {
        let bytes = self.field("msg").and_then(|text| STANDARD.decode(text).ok()).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// `None` for a report that isn't about the program as a whole.
    pub fn activity(&self) -> Option<Activity> {
        let state = self.field("state").filter(|_| self.field("id").is_none())?;
        Some(match (state, self.field("kind")) {
            ("working", _) => Activity::Working,
            ("idle" | "done" | "error", _) => Activity::Idle,
            ("blocked", Some("permission")) => Activity::Waiting(Need::Permission),
            ("blocked", Some("question")) => Activity::Waiting(Need::Question),
            ("blocked", Some("auth")) => Activity::Waiting(Need::Login),
            ("blocked", _) => Activity::Waiting(Need::Dialog),
            _ => Activity::Unknown,
        })
    }
}
