//! Whose text is in the prompt box: a person's, ours, or a hint of Claude's own.

use dogwatch_core::{Activity, Message, PromptBox};
use dogwatch_holder::protocol::Screen;
use serde::{Deserialize, Serialize};

use super::prompt;
use super::screen::{self, ScreenState};
use crate::View;
use crate::terminal::typing;

const FIXED_HINTS: &[&str] = &["Send a message to try again", "Press up to edit queued messages"];

/// The spool records that a viewer's last key is compared with.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Authorship {
    /// When a prompt last left the box.
    prompted_at: u64,
    /// When we wrote to an idle agent, which has done nothing since.
    typed_at: Option<u64>,
    /// The last such write, before which no person had text in the box. An answer or an interrupt shows no such thing.
    was_empty_at: u64,
    /// Its turn can be over before the agent has drawn the box without it.
    #[serde(skip)]
    last_message: Option<Message>,
}

impl Authorship {
    pub fn note_write(&mut self, seq: u64, status: Option<Activity>) {
        self.typed_at = (status == Some(Activity::Idle)).then_some(seq);
        self.was_empty_at = self.typed_at.unwrap_or(self.was_empty_at);
    }

    pub fn note_message(&mut self, ours: Option<&Message>) {
        if ours.is_some_and(|ours| self.last_message.as_ref().is_none_or(|last| last.id != ours.id)) {
            self.last_message = ours.cloned();
        }
    }

    pub fn note_activity(&mut self, activity: Activity) {
        self.typed_at.take_if(|_| activity != Activity::Idle);
    }

    pub fn note_prompt(&mut self, seq: u64) {
        self.prompted_at = seq;
    }

    /// What the screen shows, with no hint taken for a draft.
    ///
    /// A pane doesn't tell of keys. But whoever types a prompt there first tests any text in the box with the End
    /// key, so for a prompt that `is_due`, text that may be a hint counts as one.
    pub fn read(&self, screen: &Screen, is_due: bool) -> ScreenState {
        match screen::read(&screen.rows) {
            ScreenState::Prompt { draft: Some(draft), busy } if self.is_hint(&draft, screen, is_due) => {
                ScreenState::Prompt { draft: None, busy }
            }
            ScreenState::Unknown => {
                screen::end_of_long_draft(&screen.rows).map_or(ScreenState::Unknown, |draft| {
                    ScreenState::Prompt { draft: Some(draft), busy: false }
                })
            }
            screen_state => screen_state,
        }
    }

    /// Without colours a hint isn't faint. But the cursor stands before it, and a person must move it to get that.
    fn is_hint(&self, text: &str, screen: &Screen, is_due: bool) -> bool {
        let is_known =
            FIXED_HINTS.contains(&text) || (text.starts_with("Try \"") && text.ends_with(['"', '…']));
        let will_be_tested = is_due && text.chars().count() > 1;
        let nobody_typed = screen.key_seq.map_or(will_be_tested, |key| key < self.prompted_at.max(1));
        screen::is_cursor_at_start(screen)
            && !text.is_empty()
            && !text.contains('\n')
            && (is_known || nobody_typed)
    }

    pub fn prompt_box(&self, screen_state: &ScreenState, screen: &Screen, view: &View<'_>) -> PromptBox {
        match screen_state {
            ScreenState::Prompt { .. } if screen.typing => PromptBox::Draft,
            ScreenState::Prompt { draft: Some(draft), .. } if self.is_ours(draft, screen, view) => {
                PromptBox::Returned
            }
            ScreenState::Prompt { draft: Some(draft), .. } if self.is_still_shown(draft, screen) => {
                PromptBox::Covered
            }
            ScreenState::Prompt { draft: Some(_), .. } => PromptBox::Draft,
            ScreenState::Prompt { draft: None, .. } if screen.takes_paste => PromptBox::Clear,
            ScreenState::Prompt { draft: None, .. } | ScreenState::Dialog(_) | ScreenState::Unknown => {
                PromptBox::Covered
            }
        }
    }

    /// We write only into an empty box. So until a person presses a key, all in it is ours, however altered.
    fn is_ours(&self, draft: &str, screen: &Screen, view: &View<'_>) -> bool {
        let nobody_typed = screen.key_seq.zip(self.typed_at).is_some_and(|(key, typed_at)| key < typed_at);
        (nobody_typed && view.awaiting_receipt.is_some())
            || view.in_flight.or(view.awaiting_receipt).is_some_and(|ours| is_shown_as(ours, draft))
    }

    fn is_still_shown(&self, draft: &str, screen: &Screen) -> bool {
        screen.key_seq.is_some_and(|key| key < self.was_empty_at)
            && self.last_message.as_ref().is_some_and(|ours| is_shown_as(ours, draft))
    }
}

fn is_shown_as(ours: &Message, draft: &str) -> bool {
    let is_one_paste = draft.starts_with("[Pasted text #") && draft.find(']') == Some(draft.len() - 1);
    typing::is_typed_as(ours, draft) || (is_one_paste && prompt::is_folded(&ours.text))
}

#[cfg(test)]
mod tests {
    use dogwatch_core::{MessageId, Sender};

    use super::*;

    #[test]
    fn our_prompt_on_a_screen_that_lags_behind_its_turn_is_no_draft() {
        let ours = Message::queued(
            MessageId("m-1".into()),
            1,
            Sender::Person,
            "go on".into(),
            jiff::Timestamp::UNIX_EPOCH,
        );
        let mut authorship = Authorship::default();
        authorship.note_write(5, Some(Activity::Idle));
        authorship.note_message(Some(&ours));
        authorship.note_activity(Activity::Working);
        authorship.note_message(None);
        authorship.note_write(7, Some(Activity::Working));
        let holds = |draft: &str, key_seq| {
            let screen_state = ScreenState::Prompt { draft: Some(draft.to_owned()), busy: false };
            authorship.prompt_box(&screen_state, &Screen { key_seq, ..Screen::default() }, &View::default())
        };
        assert_eq!(holds("go on", Some(4)), PromptBox::Covered);
        // A person recalled it, or their editor put something there.
        assert_eq!(holds("go on", Some(6)), PromptBox::Draft);
        assert_eq!(holds("go on", None), PromptBox::Draft);
        assert_eq!(holds("@src/main.rs", Some(4)), PromptBox::Draft);
    }
}
