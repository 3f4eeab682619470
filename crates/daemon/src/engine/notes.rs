//! The requests to leave a note for a person, and to dismiss one.

use dogwatch_api as api;
use dogwatch_core::{check_note, check_text};
use dogwatch_store::Notification;

use super::Engine;
use super::caller::Lineage;
use crate::notify::notes;
use crate::problem::Problem;

pub fn notify(
    engine: &mut Engine,
    lineage: &Lineage,
    new: api::NewNotification,
) -> Result<Notification, Problem> {
    let text = new.text.trim();
    check_note("text", text)?;
    check_text(text)?;
    let caller = engine.caller(lineage, &new.claim)?;
    let session = caller.session.and_then(|id| engine.sessions.get(&id)).map(|it| &it.session);
    let sender = session.map_or(&caller.from, |session| &session.name);
    notes::add(&mut engine.store, sender, session, text).inspect(|_| publish(engine))
}

/// One of dogwatch's own.
pub fn leave(engine: &mut Engine, sender: &str, text: &str) -> Result<(), Problem> {
    notes::add(&mut engine.store, sender, None, text).map(|_| publish(engine))
}

pub fn dismiss(engine: &mut Engine, id: &str) -> Result<Notification, Problem> {
    notes::dismiss(&mut engine.store, id).inspect(|_| publish(engine))
}

fn publish(engine: &mut Engine) {
    engine.announcer.read_notes(engine.store.read());
    engine.wake_readers();
}
