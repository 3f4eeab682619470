//! What Codex's interface settles with a person before the first prompt, and its server doesn't: login and trust.

use std::time::Duration;

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Value, json};

use super::calls::OnboardingPurpose::{self, Account, Config, Trust};
use super::calls::{Calls, error_text};
use super::trust::{self, Decision, Project};
use crate::common::json::text;
use crate::relay::{Act, Out, RelayArgs};

/// Only a server that has a login asks the provider about it, so a slow reply means that there is one.
const TO_READ_THE_LOGIN: Duration = Duration::from_secs(2);
/// The server doesn't announce a `codex login` in another terminal, but finds it when it is asked.
const BETWEEN_LOOKS_FOR_A_LOGIN: Duration = Duration::from_secs(3);
/// With one of these, a provider has credentials besides the login.
const OWN_CREDENTIALS: [&str; 3] = ["env_key", "experimental_bearer_token", "auth"];

pub struct Onboarding {
    cwd: String,
    /// `None` where trust is settled: a thread keeps its permissions, and a session is asked only once.
    project: Option<Project>,
    stage: Stage,
    question: Option<Ask>,
    is_logged_out: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    ReadingConfig,
    ReadingLogin,
    Asking,
    SavingTrust,
    Ready,
    Over,
}

impl Onboarding {
    pub fn new(relay_args: &RelayArgs) -> Self {
        let has_had_a_thread = relay_args.journal.metadata().is_ok_and(|journal| journal.len() > 0);
        let is_first_thread = relay_args.resume.is_none() && relay_args.fork.is_none() && !has_had_a_thread;
        Self {
            cwd: relay_args.cwd.display().to_string(),
            project: is_first_thread.then(|| Project::around(&relay_args.cwd)),
            stage: Stage::ReadingConfig,
            question: None,
            is_logged_out: false,
        }
    }

    pub fn begin(&self, calls: &mut Calls, out: &mut Out) {
        calls.send(Config, "config/read", json!({"cwd": self.cwd, "includeLayers": true}), out);
    }

    /// True once, when the thread is to be opened. That needs no login, and `attach` then offers one.
    pub fn take_readiness(&mut self) -> bool {
        let is_ready = self.stage == Stage::Ready;
        if is_ready {
            self.stage = Stage::Over;
        }
        is_ready
    }

    pub fn ask(&self) -> Option<Ask> {
        let logged_out = || {
            let detail = "Codex is not logged in. Run `codex login`, and the session goes on by itself.";
            Ask { answerable: false, ..Ask::new("login".to_owned(), Need::Login, detail.to_owned()) }
        };
        match self.stage {
            Stage::Asking | Stage::SavingTrust => self.question.clone(),
            Stage::Over => self.is_logged_out.then(logged_out),
            Stage::ReadingConfig | Stage::ReadingLogin | Stage::Ready => None,
        }
    }

    pub fn handle(&mut self, purpose: OnboardingPurpose, response: &Value, calls: &mut Calls, out: &mut Out) {
        let result = &response["result"];
        match (purpose, self.stage) {
            (Config, Stage::ReadingConfig) => {
                self.question = self.project.as_ref().and_then(|project| project.question(result));
                let provider = &result["config"]["model_providers"][text(&result["config"]["model_provider"])];
                if OWN_CREDENTIALS.iter().any(|key| !provider[key].is_null()) {
                    return self.turn_to_trust();
                }
                self.stage = Stage::ReadingLogin;
                read_login(calls, out);
            }
            (Account, stage) => {
                self.is_logged_out = result["requiresOpenaiAuth"] == true && result["account"].is_null();
                if stage == Stage::ReadingLogin {
                    self.turn_to_trust();
                }
            }
            (Trust, Stage::SavingTrust) if response["error"].is_null() => self.stage = Stage::Ready,
            (Trust, Stage::SavingTrust) => out.acts.push(Act::Fail(format!(
                "Codex can't save that it trusts the project: {}; `-- --sandbox workspace-write` needs no trust",
                error_text(response)
            ))),
            (Config | Trust, _) => {}
        }
    }

    pub fn answer(&mut self, key: &str, answer: &Answer, calls: &mut Calls, out: &mut Out) {
        let Some(project) =
            self.project.as_ref().filter(|_| key == trust::KEY && self.stage == Stage::Asking)
        else {
            return;
        };
        match Decision::of(answer) {
            Some(Decision::Trust) => {
                self.stage = Stage::SavingTrust;
                calls.send(Trust, "config/batchWrite", project.as_trusted(), out);
            }
            Some(Decision::GoWithout) => self.stage = Stage::Ready,
            Some(Decision::Refuse) => {
                out.acts.push(Act::Fail(format!("a person chose not to trust {}", project.root().display())))
            }
            None => {}
        }
    }

    pub fn idle_timeout(&self) -> Option<Duration> {
        match self.stage {
            Stage::ReadingLogin => Some(TO_READ_THE_LOGIN),
            _ => self.is_logged_out.then_some(BETWEEN_LOOKS_FOR_A_LOGIN),
        }
    }

    pub fn handle_silence(&mut self, calls: &mut Calls, out: &mut Out) {
        match self.stage {
            Stage::ReadingLogin => self.turn_to_trust(),
            _ => read_login(calls, out),
        }
    }

    fn turn_to_trust(&mut self) {
        self.stage = if self.question.is_some() { Stage::Asking } else { Stage::Ready };
    }
}

fn read_login(calls: &mut Calls, out: &mut Out) {
    calls.send(Account, "account/read", json!({}), out);
}
