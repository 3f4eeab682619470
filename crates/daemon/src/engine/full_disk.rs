//! What happens while nothing can be saved: every act but a stop is held, and the daemon catches up afterwards.
//!
//! The agent that fills a disk must be stoppable. So a stop is recorded by an empty file, which needs no room, and
//! the steps that carry it out wait in memory. A daemon that finds such a file stops the session again.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use dogwatch_api::NOTHING_DONE;
use dogwatch_core::{Actor, Command, Decision, Effect, Goal, Input, Message, Reason, SessionId};
use dogwatch_os::files;
use dogwatch_store::Store;
use jiff::{SignedDuration, Timestamp};

use crate::outage::Outage;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// The database can go on in room that it already has, while holders and agents lose what they write. What it would
/// record then is false, so a disk counts as full a little early.
const MIN_FREE_BYTES: u64 = 256 << 10;
/// More than deleting a few small files frees, so that one outage isn't reported as many.
const FREE_BYTES_TO_RESUME: u64 = 1 << 20;

pub struct FullDisk {
    state_folder: PathBuf,
    outage: Option<Arc<Outage>>,
    /// For each session with a stop file, the steps since that stop. The session in memory is as they left it.
    unsaved_stops: HashMap<SessionId, Vec<UnsavedStep>>,
    /// The sessions whose last step found that nothing can be saved.
    behind: HashSet<SessionId>,
}

pub struct UnsavedStep {
    pub decision: Decision,
    pub progress: Option<String>,
    pub at: Timestamp,
}

impl FullDisk {
    pub fn new(state_folder: PathBuf) -> Self {
        Self { state_folder, outage: None, unsaved_stops: HashMap::new(), behind: HashSet::new() }
    }

    pub fn outage(&self) -> Option<Arc<Outage>> {
        self.outage.clone()
    }

    pub fn is_still_full(&self) -> bool {
        self.outage.is_some() && self.check_room().is_err()
    }

    pub fn is_behind(&self, id: &SessionId) -> bool {
        self.behind.contains(id)
    }

    pub fn check_room(&self) -> Result<(), Problem> {
        let least = if self.outage.is_some() { FREE_BYTES_TO_RESUME } else { MIN_FREE_BYTES };
        match files::available_bytes(&self.state_folder) {
            Some(room) if room < least => Err(Problem::not_saved(dogwatch_store::Error::Full)),
            Some(_) | None => Ok(()),
        }
    }

    /// For a new daemon, whose predecessor may have carried out a stop that it couldn't save.
    pub fn repeat_unsaved_stop(&mut self, supervised: &mut Supervised) {
        if !stop_file(supervised).exists() {
            return;
        }
        self.unsaved_stops.insert(supervised.session.id.clone(), Vec::new());
        if !matches!(supervised.session.goal(), Goal::Rest(_)) {
            // The file doesn't say whose stop it was, and no agent may undo a person's.
            let stop = [Input::By(Actor::Person), Input::Command(Command::Stop), Input::By(Actor::Dogwatch)];
            supervised.pending.extend(stop);
        }
    }

    /// The session counts as caught up unless this step fails too.
    pub fn begin_step(&mut self, id: &SessionId) {
        self.behind.remove(id);
    }

    /// Begins an outage, unless there is one.
    pub fn note_failure(&mut self, id: &SessionId, error: &Problem) {
        self.behind.insert(id.clone());
        self.outage.get_or_insert_with(|| {
            tracing::error!(%error, "agents run on, and will be caught up with");
            Arc::new(Outage { since: Timestamp::now(), error: error.to_string(), stopped: BTreeMap::new() })
        });
    }

    /// Keeps in memory a step whose commit failed with `error`, if it is part of a stop. Any other gets the error back.
    pub fn hold(
        &mut self,
        supervised: &Supervised,
        step: UnsavedStep,
        error: Problem,
    ) -> Result<(), Problem> {
        let (session, effects) = (&step.decision.session, &step.decision.effects);
        let is_stop = matches!(session.goal(), Goal::Rest(Reason::Requested | Reason::StopAt))
            && !session.is_only_watched()
            && !effects.iter().any(|effect| matches!(effect, Effect::RemoveWorktree | Effect::Forget));
        let has_file = self.unsaved_stops.contains_key(&session.id);
        if !is_stop || (!has_file && files::write_durably(&stop_file(supervised), b"").is_err()) {
            return Err(error);
        }
        self.note_failure(&session.id, &error);
        if let Some(outage) = &mut self.outage {
            Arc::make_mut(outage).stopped.insert(session.id.clone(), Arc::new(session.clone()));
        }
        self.unsaved_stops.entry(session.id.clone()).or_default().push(step);
        Ok(())
    }

    /// Commits the session's held steps, and adds the messages that they changed to `committed`.
    /// Succeeds if there is room and none is left.
    pub fn catch_up(
        &mut self,
        store: &mut Store,
        supervised: &Supervised,
        committed: &mut Vec<Message>,
    ) -> Result<(), Problem> {
        self.check_room()?;
        let id = &supervised.session.id;
        let Some(steps) = self.unsaved_stops.get_mut(id) else { return Ok(()) };
        while let Some(UnsavedStep { decision, progress, at }) = steps.first() {
            store.commit(decision, progress.as_deref(), *at).map_err(Problem::not_saved)?;
            committed.extend(steps.remove(0).decision.messages);
        }
        // After a restart the file stands for a stop that is yet to be decided again.
        if matches!(supervised.session.goal(), Goal::Rest(_)) {
            match fs::remove_file(stop_file(supervised)) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Problem::not_saved(error));
                }
                Ok(()) | Err(_) => self.unsaved_stops.remove(id),
            };
            if let Some(outage) = &mut self.outage {
                Arc::make_mut(outage).stopped.remove(id);
            }
        }
        Ok(())
    }

    /// Returns a notice for the event log, if this ends an outage.
    pub fn end_outage_if_caught_up(&mut self) -> Option<String> {
        let outage = self.outage.take_if(|_| self.behind.is_empty())?;
        let span = SignedDuration::from_secs(Timestamp::now().duration_since(outage.since).as_secs());
        let error = outage.error.replace(NOTHING_DONE, "");
        Some(format!("all work was held for {span:#}, because the daemon {error}"))
    }

    pub fn forget(&mut self, id: &SessionId) {
        self.unsaved_stops.remove(id);
        self.behind.remove(id);
    }
}

/// Evidence can be read again, and a stop has its file. Any other input would be lost with the daemon.
pub fn survives_a_crash(input: &Input) -> bool {
    matches!(
        input,
        Input::Observed(_)
            | Input::Loaded
            | Input::SettingsLost
            | Input::Rebuilt { .. }
            | Input::By(_)
            | Input::Command(Command::Stop)
    )
}

fn stop_file(supervised: &Supervised) -> PathBuf {
    supervised.folder.path().join("stopped")
}
