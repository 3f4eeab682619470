//! The notes that agents leave in a person's inbox.

use dogwatch_core::Session;
use dogwatch_store::{Notification, Store};
use jiff::Timestamp;

use crate::problem::Problem;

const MAX_PER_SENDER: usize = 20;

/// The same words again, while they are still in the inbox, add nothing.
pub fn add(
    store: &mut Store,
    sender: &str,
    session: Option<&Session>,
    text: &str,
) -> Result<Notification, Problem> {
    let mut waiting = store.read().notifications()?;
    waiting.retain(|earlier| earlier.sender == sender);
    if let Some(same) = waiting.iter().find(|earlier| earlier.text == text) {
        return Ok(same.clone());
    }
    if waiting.len() >= MAX_PER_SENDER {
        return Err(Problem::Conflict(
            format!(
                "{sender} has {MAX_PER_SENDER} notifications that nobody has dismissed, which is the limit"
            )
            .into(),
        ));
    }
    store.notify(sender, session, text, Timestamp::now()).map_err(Problem::not_saved)
}

pub fn dismiss(store: &mut Store, id: &str) -> Result<Notification, Problem> {
    let found = store.read().notifications()?.into_iter().find(|waiting| waiting.id == id);
    let missing =
        || Problem::NotFound(format!("there is no notification {id:?}; `dogwatch inbox` lists them"));
    let found = found.ok_or_else(missing)?;
    store.dismiss(id).map_err(Problem::not_saved)?;
    Ok(found)
}
