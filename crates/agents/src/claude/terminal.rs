//! Terminal mode: status escapes, hooks and the screen come in, and keys go out.

use std::time::Duration;

use dogwatch_core::{Activity, Answer, Ask, Fact, MessageStatus, Need, PromptBox, Source};
use dogwatch_holder::protocol::Screen;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::follower::Heard;
use super::registry::Entry;
use super::request::{self, ToolRequest};
use super::screen::{self, Dialog, Sight};
use super::{hooks, prompt, status};
use crate::{Order, View, Writing};

const ESC: &str = "\x1b";
/// Empties the box. Only a second one on an empty box would leave the agent.
const CTRL_C: &str = "\x03";
const OWN_ANSWER: &str = "Type something";
const MOST_REQUESTS: usize = 16;
const REMEMBERED_LETTERS: usize = 4000;
/// A dialog ignores keys for its first 150 ms, and the hook with its exact command can come after it.
const TO_STEADY: Duration = Duration::from_millis(300);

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
    /// The spool record after which a screen is up to date.
    changed_at: u64,
    /// Its prompt box or a dialog has been seen. It calls itself idle a little before that.
    has_drawn: bool,
    shown: Option<Shown>,
    requests: Vec<ToolRequest>,
    /// The end of the newest prompt, to know it if an interrupt hands it back.
    last_prompt: String,
    /// The reply to our message as far as the screen has shown it. `None` if no message is in its turn.
    #[serde(skip)]
    pub unsaved: Option<String>,
}

/// The dialog on the screen. Its time tells it from a later one with the same words.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Shown {
    identity: String,
    since: Timestamp,
    is_steady: bool,
}

impl Terminal {
    pub fn hear_status(&mut self, seq: u64, report: &str) -> Heard {
        self.note_change(seq);
        let Some(activity) = status::parse(report) else { return Heard::default() };
        self.ready |= matches!(activity, Activity::Idle | Activity::Working);
        if !matches!(activity, Activity::Waiting(_)) {
            self.shown = None;
        }
        self.status = Some(activity);
        Heard { facts: vec![Fact::Says(Source::Status, Some(self.named(activity)))], ..Heard::default() }
    }

    pub fn hear_hook(&mut self, seq: u64, tag: &str, payload: &str) -> Heard {
        self.note_change(seq);
        if self.own_tag.get_or_insert_with(|| tag.to_owned()) != tag {
            return Heard::default();
        }
        let call = hooks::parse(payload);
        let mut facts = Vec::from_iter(call.leaving.then_some(Fact::Leaving));
        if let Some(activity) = call.activity {
            (self.hooks, self.ready) = (Some(activity), true);
            // The screen must speak again to count as newer than this call.
            facts.extend([Fact::Says(Source::Screen, None), Fact::Says(Source::Hooks, self.hooks)]);
        }
        if let Some(prompt) = call.prompt {
            let letters = prompt::letters(&prompt);
            self.last_prompt = letters
                [letters.floor_char_boundary(letters.len().saturating_sub(REMEMBERED_LETTERS))..]
                .to_owned();
        }
        self.requests.splice(0..0, call.request);
        self.requests.truncate(MOST_REQUESTS);
        Heard { facts, conversation: call.conversation, pid: tag.parse().ok() }
    }

    pub fn note_change(&mut self, seq: u64) {
        self.changed_at = seq;
    }

    /// Records were lost, so the registry and the screen must stand in until these speak again.
    pub fn forget(&mut self) -> Vec<Fact> {
        (self.status, self.hooks) = (None, None);
        vec![Fact::Says(Source::Status, None), Fact::Says(Source::Hooks, None)]
    }

    pub fn look(&mut self, view: &View<'_>, entry: Option<&Entry>) -> Vec<Fact> {
        self.registry = entry.and_then(Entry::activity);
        self.ready |= self.registry.is_some();
        let at_prompt =
            self.status == Some(Activity::Working) && entry.is_some_and(Entry::has_background_shell);
        // The registry knows a background command from a turn, even when the report's words don't.
        let status =
            if at_prompt { Some(Activity::Idle) } else { self.status.map(|status| self.named(status)) };
        let mut facts = vec![Fact::Says(Source::Status, status), Fact::Says(Source::Registry, self.registry)];

        let drawn = view.screen.and_then(|screen| screen::newest_reply(&screen.rows));
        let in_its_turn = view.in_flight.filter(|message| message.status == MessageStatus::Received);
        self.unsaved = in_its_turn.map(|_| drawn.or(self.unsaved.take()).unwrap_or_default());

        if !self.screen_is_evidence() {
            self.shown = None;
            facts.extend([
                Fact::Says(Source::Screen, None),
                Fact::Asks(None),
                Fact::PromptBox(PromptBox::Unseen),
            ]);
            return facts;
        }
        let Some(screen) = view.screen.filter(|screen| screen.seq >= self.changed_at) else {
            facts.push(Fact::PromptBox(PromptBox::Unseen));
            facts.extend((!self.has_drawn).then_some(Fact::Says(Source::Screen, Some(Activity::Unknown))));
            return facts;
        };
        let sight = screen::read(&screen.rows);
        facts.push(Fact::Says(Source::Screen, self.activity_on(&sight)));
        facts.push(Fact::PromptBox(prompt_box(&sight, screen, view)));
        self.has_drawn |= sight != Sight::Unknown;
        facts.push(Fact::Asks(match &sight {
            Sight::Dialog(dialog) => self.steady_ask(dialog, view.now),
            Sight::Prompt { .. } | Sight::Unknown => {
                self.shown = None;
                None
            }
        }));
        if self.status.or(self.registry) == Some(Activity::Idle) {
            self.requests.clear();
        }
        facts
    }

    /// The dialog's request, once it has been on the screen for long enough to take an answer.
    fn steady_ask(&mut self, dialog: &Dialog, now: Timestamp) -> Option<Ask> {
        let identity = dialog.identity();
        self.shown.take_if(|shown| shown.identity != identity);
        let shown = self.shown.get_or_insert(Shown { identity, since: now, is_steady: false });
        shown.is_steady |= now.duration_since(shown.since).unsigned_abs() >= TO_STEADY;
        shown.is_steady.then(|| self.ask(dialog))
    }

    pub fn look_again_at(&self, now: Timestamp) -> Option<Timestamp> {
        let steady_at =
            self.shown.as_ref().filter(|shown| !shown.is_steady)?.since.checked_add(TO_STEADY).ok();
        steady_at.filter(|at| *at > now)
    }

    pub fn wants_screen(&self) -> bool {
        self.screen_is_evidence() || self.unsaved.is_some()
    }

    /// While a better source says that it works, the screen has nothing to add.
    fn screen_is_evidence(&self) -> bool {
        let mut claims = self.status.iter().chain(&self.registry).peekable();
        claims.peek().is_none() || claims.any(|&activity| activity != Activity::Working)
    }

    pub fn encode(&self, order: Order<'_>, screen: Option<&Screen>) -> Result<Writing, String> {
        let screen = match (order, screen) {
            (Order::Interrupt, _) => return Ok(Writing { text: ESC.to_owned(), screen_token: None }),
            (_, Some(screen)) => screen,
            (_, None) => return Err("its screen hasn't been seen yet; try again".to_owned()),
        };
        let text = match (order, screen::read(&screen.rows)) {
            (Order::Prompt(message), Sight::Prompt { draft: None, .. }) if screen.takes_paste => {
                prompt::keystrokes(&prompt::disarmed(&message.text))
            }
            (Order::Erase, Sight::Prompt { draft: Some(_), .. }) => CTRL_C.to_owned(),
            (Order::Answer { key, answer }, Sight::Dialog(dialog)) if self.key(&dialog) == key => {
                answer_keys(&dialog, self.ask(&dialog).need, answer)?
            }
            _ => return Err("its screen has changed; look again".to_owned()),
        };
        Ok(Writing { text, screen_token: Some(screen.token) })
    }

    fn named(&self, activity: Activity) -> Activity {
        match activity {
            Activity::Waiting(Need::Permission) if !self.ready => Activity::Waiting(Need::Dialog),
            other => other,
        }
    }

    fn activity_on(&self, sight: &Sight) -> Option<Activity> {
        match sight {
            Sight::Prompt { busy: true, .. } => Some(Activity::Working),
            Sight::Prompt { draft: None, .. } => Some(Activity::Idle),
            // Typing hides the signs of work, so a draft tells nothing unless it is the prompt handed back.
            Sight::Prompt { draft: Some(draft), .. } => {
                is_end_of(&self.last_prompt, draft).then_some(Activity::Idle)
            }
            Sight::Dialog(dialog) => Some(Activity::Waiting(self.ask(dialog).need)),
            Sight::Unknown => Some(Activity::Unknown),
        }
    }

    fn key(&self, dialog: &Dialog) -> String {
        format!(
            "{}-{}",
            self.shown.as_ref().map_or(0, |shown| shown.since.as_millisecond()),
            dialog.identity()
        )
    }

    /// The dialog on the screen is the one that an answer would reach, so only a request that it shows counts.
    fn ask(&self, dialog: &Dialog) -> Ask {
        let told = [self.status.map(|status| self.named(status)), self.registry].into_iter().flatten();
        let told =
            told.chain(self.hooks.filter(|_| self.status.or(self.registry).is_none())).find_map(|activity| {
                match activity {
                    Activity::Waiting(need) => Some(need),
                    _ => None,
                }
            });
        let options = dialog.options.iter().filter(|label| !label.starts_with(OWN_ANSWER)).cloned().collect();
        let mut ask = Ask {
            key: self.key(dialog),
            need: told.unwrap_or(Need::Dialog),
            tool: None,
            detail: dialog.text.clone(),
            options,
        };
        let shown =
            self.requests.iter().filter_map(|request| Some((request, shown_detail(request, dialog)?)));
        // Of `ls` and `ls; rm x`, a dialog for the second shows both.
        let longest = shown.rev().max_by_key(|(_, detail)| detail.len());
        if let Some((request, detail)) = longest.filter(|_| ask.need != Need::Dialog) {
            (ask.tool, ask.detail) = (Some(request.tool.clone()), detail);
        }
        ask
    }
}

fn shown_detail(request: &ToolRequest, dialog: &Dialog) -> Option<String> {
    if request.need() == Need::Question {
        let mut questions = request.questions().into_iter().map(|question| question.text);
        return questions.find(|question| dialog.shows(question)).map(str::to_owned);
    }
    let file_name = request.input["file_path"].as_str().and_then(|path| path.rsplit('/').next());
    let telling = request.input["command"].as_str().or(file_name).or(request.input["url"].as_str());
    let tool = request.tool.rsplit("__").next().unwrap_or_default();
    dialog.shows(telling.unwrap_or(tool)).then(|| request.ask(String::new()).detail)
}

fn prompt_box(sight: &Sight, screen: &Screen, view: &View<'_>) -> PromptBox {
    let is_ours = |draft| {
        view.in_flight.is_some_and(|ours| is_end_of(&prompt::letters(&prompt::disarmed(&ours.text)), draft))
    };
    match sight {
        Sight::Prompt { .. } if screen.typing => PromptBox::Draft,
        Sight::Prompt { draft: Some(draft), .. } if is_ours(draft) => PromptBox::Returned,
        Sight::Prompt { draft: Some(_), .. } => PromptBox::Draft,
        Sight::Prompt { draft: None, .. } if screen.takes_paste => PromptBox::Clear,
        Sight::Prompt { draft: None, .. } | Sight::Dialog(_) | Sight::Unknown => PromptBox::Covered,
    }
}

/// A long text shows only its end in the box.
fn is_end_of(letters: &str, draft: &str) -> bool {
    let draft = prompt::letters(draft);
    !draft.is_empty() && letters.ends_with(&draft)
}

fn answer_keys(dialog: &Dialog, need: Need, answer: &Answer) -> Result<String, String> {
    const DIGIT_KEYS: usize = 9;
    let options = &dialog.options;
    if options.is_empty() || options.iter().any(|label| label.starts_with('[')) {
        return Err("only a person who is attached can answer this dialog".to_owned());
    }
    let place = match (need, answer) {
        (Need::Question, Answer::Deny) => return Ok(ESC.to_owned()),
        // Only the plain yes: the others also change what is allowed from now on.
        (_, Answer::Allow) => options.iter().position(|label| label == "Yes" && need != Need::Question),
        (_, Answer::Deny) => options.iter().position(|label| label == "No" || label.starts_with("No, ")),
        (_, Answer::Text(text)) => {
            request::chosen(options, text).filter(|&place| !options[place].starts_with(OWN_ANSWER))
        }
    };
    match (place, answer) {
        (Some(place), _) if place < DIGIT_KEYS => Ok((place + 1).to_string()),
        (None, Answer::Text(text))
            if need == Need::Question && options.iter().any(|label| label.starts_with(OWN_ANSWER)) =>
        {
            Ok(prompt::keystrokes(text))
        }
        _ => {
            let numbered: Vec<String> =
                options.iter().zip(1..).map(|(label, number)| format!("{number}. {label}")).collect();
            Err(format!("answer with one of its options: {}", numbered.join("; ")))
        }
    }
}
