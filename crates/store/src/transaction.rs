//! Committing any number of changes, to any number of sessions and other rows, whole or not at all.

use dogwatch_core::{Change, Event, SessionId};
use jiff::Timestamp;
use rusqlite::Connection;

use crate::{Error, Store, jobs, remote_messages, schedules, takeovers, write};

impl Store {
    /// Applies the changes in order. `progress` says how far the evidence of each stepped session had been read.
    pub fn commit_changes(
        &mut self,
        changes: &[Change],
        progress: &[(SessionId, String)],
        now: Timestamp,
    ) -> Result<(), Error> {
        let transaction = self.connection().transaction()?;
        for change in changes {
            apply(&transaction, change, progress, now)?;
        }
        Ok(transaction.commit()?)
    }
}

fn apply(
    connection: &Connection,
    change: &Change,
    progress: &[(SessionId, String)],
    now: Timestamp,
) -> Result<(), Error> {
    match change {
        Change::Step(decision) => {
            let progress = progress.iter().find(|(id, _)| *id == decision.session.id);
            write::save_step(connection, decision, progress.map(|(_, progress)| progress.as_str()), now)
        }
        Change::Delete(session) => write::delete_session(connection, session, now),
        // They can hold keys, so they are in a file.
        Change::LaunchSettings(_) => Ok(()),
        Change::Outgoing { message, event } => {
            remote_messages::save_outgoing(connection, message)?;
            event.iter().try_for_each(|event| write::append(connection, None, event, now))
        }
        Change::TurnedAway { origin, refusal } => {
            remote_messages::record(connection, origin, None, refusal.as_deref(), now)
        }
        Change::TookOver { team, setting } => takeovers::record(connection, team, setting),
        Change::Batch(batch) => jobs::save_batch(connection, batch),
        Change::Job { job, event } => {
            jobs::save_job(connection, job)?;
            event.iter().try_for_each(|event| write::append(connection, None, event, now))
        }
        Change::Schedule(record) => schedules::save(connection, record),
        Change::Notice(detail) => {
            write::append(connection, None, &Event::Notice { detail: detail.clone() }, now)
        }
    }
}

#[cfg(test)]
mod tests {
    use dogwatch_core::{Host, Input, Mode, Policy, Session, Spec, decide};

    use super::*;

    const NOW: Timestamp = Timestamp::UNIX_EPOCH;

    fn created(id: &str, name: &str) -> Change {
        let spec = Spec { agent: "agent".into(), mode: Mode::Headless, cwd: "/code".into() };
        let session = Session::new(SessionId(id.into()), name.into(), spec, NOW);
        Change::Step(
            decide(&session, [Input::Created], &Policy::default(), &Host::default(), NOW).unwrap().into(),
        )
    }

    fn ids(store: &Store) -> Vec<String> {
        store.read().sessions().unwrap().into_iter().map(|session| session.id.0).collect()
    }

    #[test]
    fn changes_are_committed_in_order_and_a_failure_of_one_undoes_all() {
        let folder = tempfile::tempdir().unwrap();
        let mut store = Store::open(&folder.path().join("db"), NOW).unwrap();
        let old = created("old", "lane");
        store.commit_changes(std::slice::from_ref(&old), &[], NOW).unwrap();
        let took_over = Change::TookOver { team: "api".into(), setting: "true".into() };
        let events = store.read().last_event().unwrap();

        let name_is_taken = [took_over.clone(), created("other", "other"), created("new", "lane")];
        assert!(store.commit_changes(&name_is_taken, &[], NOW).is_err());
        assert_eq!((ids(&store), store.read().last_event().unwrap()), (vec!["old".to_owned()], events));
        assert!(!store.read().has_taken_over("api", "true").unwrap());

        let deleted = Change::Delete(old.decision().unwrap().session.clone().into());
        let new = SessionId("new".into());
        let progress = [(new.clone(), "7".to_owned())];
        store.commit_changes(&[took_over, deleted, created("new", "lane")], &progress, NOW).unwrap();
        assert_eq!(ids(&store), ["new"]);
        assert_eq!(store.read().progress(&new).unwrap().as_deref(), Some("7"));
        assert!(store.read().has_taken_over("api", "true").unwrap());
    }
}
