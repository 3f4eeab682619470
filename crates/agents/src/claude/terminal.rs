//! Terminal mode: status escapes, hooks and the screen come in, and keys go out.

use std::path::{Path, PathBuf};

use dogwatch_core::{Activity, Ask, Fact, MessageStatus, Need, PromptBox, Source};
use dogwatch_holder::protocol::Screen;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::authorship::Authorship;
use super::choices::Choices;
use super::dialogs::Dialogs;
use super::displayed::Displayed;
use super::follower::Received;
use super::keyboard::Keyboard;
use super::keymap::Act;
use super::registry::Entry;
use super::screen::{self, ScreenState};
use super::screen_progress::ScreenProgress;
use super::{hooks, limits, open_calls, prompt, status};
use crate::terminal::typing;
use crate::{EncodedInput, Instruction, View};

const REMEMBERED_LETTERS: usize = 4000;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Terminal {
    status: Option<Activity>,
    hooks: Option<Activity>,
    registry: Option<Activity>,
    /// The tag of the first hook call, which came before the agent could start another.
    own_tag: Option<String>,
    /// Past its first dialogs, which all call themselves permissions.
    ready: bool,
    /// From then on a dialog can hold the agent's own words.
    has_worked: bool,
    /// The spool record after which a screen is up to date.
    changed_at: u64,
    /// Its prompt box or a dialog has been seen. It calls itself idle a little before that.
    has_drawn: bool,
    dialogs: Dialogs,
    authorship: Authorship,
    #[serde(rename = "motion")]
    pub screen_progress: ScreenProgress,
    has_timers: bool,
    /// The end of the newest prompt, to know it if an interrupt hands it back.
    last_prompt: String,
    /// As the screen last named it. The transcript learns of a change only with the next prompt.
    pub permission_mode: Option<String>,
    /// The reply to our message as far as the screen has shown it. `None` if no message is in its turn.
    #[serde(skip)]
    pub unsaved: Option<String>,
    #[serde(skip)]
    pub displayed: Displayed,
    #[serde(skip)]
    is_followed: bool,
}

impl Terminal {
    /// Of a process that has long drawn its screen, whether or not that can be seen.
    pub fn in_use() -> Self {
        Self { has_drawn: true, ready: true, ..Self::default() }
    }

    pub fn is_ready(&self) -> bool {
        self.ready
    }

    pub fn handle_status(&mut self, seq: u64, report: &str) -> Received {
        self.note_change(seq);
        if !self.ready && status::is_withdrawal(report) {
            self.status = None;
            return Received { facts: vec![Fact::Says(Source::Status, None)], ..Received::default() };
        }
        let Some(activity) = status::parse(report) else { return Received::default() };
        self.ready |= matches!(activity, Activity::Idle | Activity::Working);
        self.has_worked |= activity == Activity::Working;
        self.follow_wait(self.status, Some(activity));
        self.follow_turn(self.status, activity);
        self.status = Some(activity);
        self.authorship.note_activity(activity);
        Received {
            facts: vec![Fact::Says(Source::Status, Some(self.named(activity)))],
            ..Received::default()
        }
    }

    pub fn handle_hook(&mut self, seq: u64, tag: &str, payload: &str) -> Received {
        let call = hooks::parse(payload);
        let is_own = self.own_tag.get_or_insert_with(|| tag.to_owned()) == tag;
        // A batch of the reply tells nothing about the state.
        if let Some(batch) = &call.displayed {
            if is_own && batch["agent_id"].is_null() {
                self.displayed.add(batch);
                self.screen_progress.retry = None;
            }
            return Received::default();
        }
        self.note_change(seq);
        self.screen_progress.hook = seq;
        if !is_own {
            return Received::default();
        }
        self.screen_progress.retry.take_if(|_| call.calls_tool);
        let mut facts = Vec::from_iter(call.leaving.then_some(Fact::Leaving));
        if let Some(activity) = call.activity {
            if self.status.is_none() {
                self.follow_wait(self.hooks, call.activity);
                self.follow_turn(self.hooks, activity);
            }
            (self.hooks, self.ready) = (Some(activity), true);
            self.authorship.note_activity(activity);
            // The screen must be read again to count as newer than this call.
            facts.extend([Fact::Says(Source::Screen, None), Fact::Says(Source::Hooks, self.hooks)]);
        }
        facts.extend(call.end);
        if let Some(prompt) = call.prompt {
            self.authorship.note_prompt(seq);
            let letters = typing::letters(&prompt);
            self.last_prompt = letters
                [letters.floor_char_boundary(letters.len().saturating_sub(REMEMBERED_LETTERS))..]
                .to_owned();
        }
        self.has_timers = call.has_timers.unwrap_or(self.has_timers);
        if let Some(request) = call.request {
            self.dialogs.expect(request);
        }
        facts.extend(call.calls_tool.then_some(Fact::CallsTool));
        Received { facts, conversation: call.conversation, pid: tag.parse().ok(), total: None }
    }

    pub fn set_followed(&mut self, is_followed: bool, folder: &Path) {
        if is_followed != self.is_followed {
            self.is_followed = hooks::set_followed(folder, is_followed).is_ok() && is_followed;
            // It would miss its end, and the messages after it.
            self.displayed.clear();
        }
    }

    pub fn note_footer<'a>(&mut self, lines: impl Iterator<Item = &'a str>) {
        self.permission_mode =
            screen::permission_mode(lines).map(str::to_owned).or(self.permission_mode.take());
    }

    pub fn note_write(&mut self, seq: u64) {
        self.note_change(seq);
        self.authorship.note_write(seq, self.status);
    }

    fn note_change(&mut self, seq: u64) {
        self.changed_at = seq;
    }

    /// Records were lost, so the registry and the screen are used until status reports come again.
    pub fn forget(&mut self) -> Vec<Fact> {
        (self.status, self.hooks, self.authorship) = (None, None, Authorship::default());
        vec![Fact::Says(Source::Status, None), Fact::Says(Source::Hooks, None)]
    }

    pub fn poll(
        &mut self,
        view: &View<'_>,
        entry: Option<&Entry>,
        choices: &Choices,
        transcript: impl FnOnce() -> Option<PathBuf>,
    ) -> Vec<Fact> {
        self.registry = entry.and_then(Entry::activity);
        self.ready |= self.registry.is_some();
        self.has_worked |= [self.registry, self.hooks].contains(&Some(Activity::Working));
        let has_shell = entry.is_some_and(Entry::has_background_shell);
        let at_prompt = self.status == Some(Activity::Working) && has_shell;
        // The registry knows a background command from a turn, even when the report's words don't.
        let status =
            if at_prompt { Some(Activity::Idle) } else { self.status.map(|status| self.named(status)) };
        let mut facts = vec![Fact::Says(Source::Status, status), Fact::Says(Source::Registry, self.registry)];
        facts.push(Fact::Background(has_shell || self.has_timers));
        facts.extend(view.screen.and_then(|screen| limits::warning(&screen.rows, view.now)));

        self.screen_progress.see(view.screen);
        // A pane's last screen can be older than the end of the turn.
        self.screen_progress.retry.take_if(|_| status.or(self.registry) == Some(Activity::Idle));
        self.authorship.note_message(view.in_flight.or(view.awaiting_receipt));
        self.note_footer(view.screen.iter().flat_map(|screen| &screen.rows).map(|row| row.text.as_str()));
        let drawn = view.screen.and_then(|screen| screen::newest_reply(&screen.rows));
        let in_its_turn = view.in_flight.filter(|message| message.status == MessageStatus::Received);
        self.unsaved = in_its_turn.map(|_| drawn.or(self.unsaved.take()).unwrap_or_default());

        if !self.screen_is_evidence() {
            self.dialogs.note_hidden();
            let seen = view
                .screen
                .map(|screen| self.authorship.prompt_box(&self.authorship.read(screen, false), screen, view));
            facts.extend([
                Fact::Says(Source::Screen, None),
                Fact::Asks(None),
                Fact::LimitMenu(false),
                Fact::PromptBox(
                    seen.filter(|&seen| seen != PromptBox::Returned).unwrap_or(PromptBox::Unseen),
                ),
            ]);
            return facts;
        }
        let Some(screen) = view.screen.filter(|screen| screen.seq >= self.changed_at) else {
            facts.push(Fact::PromptBox(PromptBox::Unseen));
            facts.extend((!self.has_drawn).then_some(Fact::Says(Source::Screen, Some(Activity::Unknown))));
            return facts;
        };
        let screen_state = self.authorship.read(screen, view.has_message && view.in_flight.is_none());
        // Our own long text can grow the box past the top of the screen.
        let is_being_typed = view.in_flight.is_some_and(|message| message.status == MessageStatus::Sent);
        if screen_state != ScreenState::Unknown || !is_being_typed {
            facts.push(Fact::Says(Source::Screen, self.activity_on(&screen_state)));
        }
        facts.push(Fact::PromptBox(self.authorship.prompt_box(&screen_state, screen, view)));
        self.has_drawn |= screen_state != ScreenState::Unknown;
        let is_limit_menu = matches!(&screen_state, ScreenState::Dialog(dialog) if limits::is_menu(dialog));
        facts.push(Fact::LimitMenu(is_limit_menu));
        facts.extend(
            matches!(screen_state, ScreenState::Prompt { .. })
                .then(|| Fact::ContinuesByItself(limits::is_armed(&screen.rows))),
        );
        facts.push(Fact::Asks(match &screen_state {
            ScreenState::Dialog(dialog) if !is_limit_menu => {
                let saved = || transcript().map(|path| open_calls::for_dialog(&path)).unwrap_or_default();
                let is_claudes_own = !self.has_worked && self.need() == Need::Dialog;
                let restores = choices.restoring_option(dialog, self.ready).filter(|_| is_claudes_own);
                self.dialogs.see(dialog, self.need(), view.now, saved).map(|ask| Ask { restores, ..ask })
            }
            ScreenState::Dialog(_) | ScreenState::Prompt { .. } | ScreenState::Unknown => {
                self.dialogs.note_hidden();
                None
            }
        }));
        facts
    }

    pub fn next_poll_at(&self, now: Timestamp) -> Option<Timestamp> {
        self.dialogs.steady_at().filter(|at| *at > now)
    }

    /// While a better source says that it works, the screen doesn't count as evidence.
    fn screen_is_evidence(&self) -> bool {
        let mut claims = self.status.iter().chain(&self.registry).peekable();
        claims.peek().is_none() || claims.any(|&activity| activity != Activity::Working)
    }

    pub fn encode(
        &self,
        order: Instruction<'_>,
        screen: Option<&Screen>,
        keyboard: &Keyboard,
    ) -> Result<EncodedInput, String> {
        let screen = match (order, screen) {
            (Instruction::Interrupt, _) => {
                return Ok(EncodedInput { text: keyboard.interrupt(screen)?, screen_token: None });
            }
            (_, Some(screen)) => screen,
            (_, None) => return Err("its screen hasn't been seen yet; try again".to_owned()),
        };
        let text = match (order, self.authorship.read(screen, matches!(order, Instruction::Prompt(_)))) {
            (Instruction::Prompt(message), ScreenState::Prompt { draft: None, .. }) if screen.takes_paste => {
                prompt::typed(message) + &keyboard.keymap().keys(Act::Submit)?
            }
            (Instruction::Erase, ScreenState::Prompt { draft: Some(_), .. }) => typing::CTRL_C.to_owned(),
            (Instruction::Submit, ScreenState::Prompt { draft: Some(_), .. }) => {
                keyboard.keymap().keys(Act::Submit)?
            }
            (Instruction::Answer { key, answer }, ScreenState::Dialog(dialog))
                if self.dialogs.key(&dialog) == key =>
            {
                self.dialogs.answer_keys(&dialog, self.need(), answer, &keyboard.keymap())?
            }
            _ => return Err("its screen has changed; look again".to_owned()),
        };
        Ok(EncodedInput { text, screen_token: Some(screen.token) })
    }

    fn named(&self, activity: Activity) -> Activity {
        match activity {
            Activity::Waiting(Need::Permission) if !self.ready => Activity::Waiting(Need::Dialog),
            other => other,
        }
    }

    fn activity_on(&self, screen_state: &ScreenState) -> Option<Activity> {
        match screen_state {
            ScreenState::Prompt { busy: true, .. } => Some(Activity::Working),
            ScreenState::Prompt { draft: None, .. } => Some(Activity::Idle),
            // Typing hides the signs of work, so a draft tells nothing unless it is the prompt handed back.
            ScreenState::Prompt { draft: Some(draft), .. } => {
                is_end_of(&self.last_prompt, draft).then_some(Activity::Idle)
            }
            ScreenState::Dialog(_) => Some(Activity::Waiting(self.need())),
            ScreenState::Unknown => Some(Activity::Unknown),
        }
    }

    /// What the dialog on the screen is about, by the other sources.
    fn need(&self) -> Need {
        let hooks = self.hooks.filter(|_| self.status.or(self.registry).is_none());
        let told = [self.status.map(|status| self.named(status)), self.registry, hooks];
        let need = |activity| if let Some(Activity::Waiting(need)) = activity { Some(need) } else { None };
        told.into_iter().find_map(need).unwrap_or(Need::Dialog)
    }

    /// The reply is kept past the end of its turn, since the transcript has it only a little later.
    fn follow_turn(&mut self, before: Option<Activity>, now: Activity) {
        if before == Some(Activity::Idle) && now == Activity::Working {
            self.displayed.clear();
        }
    }

    /// Only a source that comes through the spool is in order with the hooks that announce requests.
    fn follow_wait(&mut self, before: Option<Activity>, now: Option<Activity>) {
        match (before, now) {
            (Some(Activity::Waiting(_)), Some(Activity::Working | Activity::Idle)) => {
                self.dialogs.note_settled()
            }
            (_, Some(Activity::Waiting(_))) => self.dialogs.note_wait(),
            _ => {}
        }
    }
}

/// A long text shows only its end in the box.
fn is_end_of(letters: &str, draft: &str) -> bool {
    let draft = typing::letters(draft);
    !draft.is_empty() && letters.ends_with(&draft)
}
