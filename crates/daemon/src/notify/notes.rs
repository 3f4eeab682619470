//! What agents tell a person of their own accord.

use dogwatch_api::NewNotification;
use dogwatch_store::Notification;
use jiff::Timestamp;

use crate::engine::Engine;
use crate::engine::caller::Lineage;
use crate::engine::sessions::commands::{check_note, check_text};
use crate::problem::Problem;

const MOST_FROM_ONE_SENDER: usize = 20;

impl Engine {
    /// The same words again, while they are still in the inbox, add nothing.
    pub fn notify(&mut self, lineage: &Lineage, new: NewNotification) -> Result<Notification, Problem> {
        let text = new.text.trim();
        check_note("text", text)?;
        check_text(text)?;
        let caller = self.caller(lineage, &new.claim)?;
        let session = caller.session.and_then(|id| self.session(&id).ok().cloned());
        let sender = session.as_ref().map_or(&caller.from, |session| &session.name);
        let mut waiting = self.store.read().notifications()?;
        waiting.retain(|earlier| earlier.sender == *sender);
        if let Some(same) = waiting.iter().find(|earlier| earlier.text == text) {
            return Ok(same.clone());
        }
        if waiting.len() >= MOST_FROM_ONE_SENDER {
            return Err(Problem::Conflict(format!(
                "{sender} has {MOST_FROM_ONE_SENDER} notifications that nobody has dismissed, which is the limit"
            )));
        }
        let added = self.store.notify(sender, session.as_ref(), text, Timestamp::now());
        self.read_notes();
        self.pulse.send_modify(|_| {});
        added.map_err(Problem::not_saved)
    }

    pub fn dismiss(&mut self, id: &str) -> Result<Notification, Problem> {
        let found = self.store.read().notifications()?.into_iter().find(|waiting| waiting.id == id);
        let missing =
            || Problem::NotFound(format!("there is no notification {id:?}; `dogwatch inbox` lists them"));
        let found = found.ok_or_else(missing)?;
        self.store.dismiss(id).map_err(Problem::not_saved)?;
        self.read_notes();
        self.pulse.send_modify(|_| {});
        Ok(found)
    }
}
