//! Our calls to `app-server`. An id starts with its call's purpose, so no call has to be remembered.

use dogwatch_core::AttachedFile;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::common::json::{clipped, text};
use crate::relay::Out;

const LONGEST_COMPLAINT: usize = 2 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Purpose {
    Initialize,
    Prompt,
    /// A step of a slash command.
    Command,
    /// One that starts a turn.
    CommandPrompt,
    Interrupt,
    /// The id of a turn that only a status has told of.
    Turn,
    /// Whether it has terminals in the background.
    Background,
    /// Gives a person's new thread those of the first.
    Permissions,
    #[serde(untagged)]
    Thread(ThreadPurpose),
    #[serde(untagged)]
    Onboarding(OnboardingPurpose),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OnboardingPurpose {
    Config,
    Account,
    /// Saves a person's yes.
    Trust,
}

/// Of the calls that bear on which thread the session is in.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ThreadPurpose {
    Start,
    Resume,
    Fork,
    /// Has the first thread saved, which is the last thing before the session is in it.
    #[serde(rename = "saved")]
    SaveFirst,
    /// Whether a thread that has become active is a person's.
    Identify,
    /// Has a person's new thread saved, so that it can be joined.
    #[serde(rename = "save")]
    SaveNext,
    Join,
    /// The threads that a shared server has open.
    List,
    Leave,
}

/// Numbers them.
#[derive(Default)]
pub struct Calls(u64);

impl Calls {
    pub fn send(&mut self, purpose: impl Into<Purpose>, method: &str, params: Value, out: &mut Out) {
        self.0 += 1;
        let id = format!("{}:{}", text(&json!(purpose.into())), self.0);
        out.send(json!({"id": id, "method": method, "params": params}));
    }

    pub fn initialize(&mut self, out: &mut Out) {
        let client = json!({"name": "dogwatch", "version": env!("CARGO_PKG_VERSION")});
        // A turn's whole diff comes again with each change, and has no bound.
        let capabilities =
            json!({"experimentalApi": true, "optOutNotificationMethods": ["turn/diff/updated"]});
        let params = json!({"clientInfo": client, "capabilities": capabilities});
        self.send(Purpose::Initialize, "initialize", params, out);
    }
}

impl Purpose {
    /// `None` if it responds to no call of ours.
    pub fn of(response: &Value) -> Option<Self> {
        serde_json::from_value(json!(text(&response["id"]).split(':').next()?)).ok()
    }
}

impl From<ThreadPurpose> for Purpose {
    fn from(purpose: ThreadPurpose) -> Self {
        Self::Thread(purpose)
    }
}

impl From<OnboardingPurpose> for Purpose {
    fn from(purpose: OnboardingPurpose) -> Self {
        Self::Onboarding(purpose)
    }
}

/// The parameters of `turn/start`, less the thread.
/// Its sandbox lets it read the other files.
pub fn prompt(id: &str, text: &str, files: &[AttachedFile]) -> Value {
    let images =
        files.iter().filter_map(AttachedFile::image).map(|path| json!({"type": "localImage", "path": path}));
    let input = Vec::from_iter(images.chain([json!({"type": "text", "text": text})]));
    json!({"clientUserMessageId": id, "input": input})
}

pub fn error_text(response: &Value) -> String {
    clipped(response["error"]["message"].as_str().unwrap_or("it gave no reason"), LONGEST_COMPLAINT)
}
