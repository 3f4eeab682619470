//! While nothing can be saved: calling a person, holding all acts but a stop, and catching up afterwards.
//!
//! The agent that fills a disk must be stoppable. So a stop is recorded by an empty file, which needs no room, and
//! the steps that carry it out wait in memory. A daemon that finds such a file stops the session again.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::{fs, io};

use dogwatch_api::NOTHING_DONE;
use dogwatch_core::{
    Actor, Command, Decision, Effect, Goal, Incident, IncidentKind, Input, News, Reason, Session, SessionId,
};
use dogwatch_os::files;
use jiff::Timestamp;

use super::Engine;
use crate::problem::Problem;
use crate::runner::supervised::Supervised;

/// The database can go on in room that it has, while holders and agents already lose what they write. What it
/// would record then is false, so a disk counts as full a little early.
const LEAST_ROOM: u64 = 256 << 10;
/// More than a few small files free, so that one outage isn't told as many.
const ROOM_TO_GO_ON: u64 = 1 << 20;

/// A time in which some session's steps can't be saved.
#[derive(Clone, Debug, PartialEq)]
pub struct Outage {
    pub since: Timestamp,
    pub error: String,
    /// As they are after their stop, which the database doesn't know of yet.
    pub stopped: BTreeMap<SessionId, Arc<Session>>,
}

impl Outage {
    pub fn detail(&self) -> String {
        format!(
            "dogwatch {}. Agents run on, but may be losing their own history. Until it can save again, it sends no \
             message and resumes no session, and the states that it shows are old.",
            self.error.replace(NOTHING_DONE, "")
        )
    }

    pub fn suggested_action() -> String {
        "free some space, and dogwatch catches up by itself; `dogwatch stop NAME` still works, and `dogwatch doctor` \
         checks the disk"
            .to_owned()
    }

    pub fn incident(&self) -> Incident {
        let news =
            News::new(IncidentKind::Stuck, "can't save, and holds all work", self.detail(), self.since);
        Incident { key: format!("outage/{}", self.since), news: Some(news) }
    }
}

pub struct UnsavedStep {
    decision: Decision,
    progress: Option<String>,
    at: Timestamp,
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

impl Supervised {
    /// For a new daemon, whose predecessor may have carried out a stop that it couldn't save.
    pub fn repeat_unsaved_stop(&mut self) {
        self.unsaved_stop = self.stop_file().exists().then(Vec::new);
        if self.unsaved_stop.is_some() && !matches!(self.session.goal, Goal::Rest(_)) {
            // The file doesn't say whose stop it was, and no agent may undo a person's.
            self.pending.extend([
                Input::By(Actor::Person),
                Input::Command(Command::Stop),
                Input::By(Actor::Dogwatch),
            ]);
        }
    }

    fn stop_file(&self) -> PathBuf {
        self.folder.path().join("stopped")
    }

    fn mark_stop(&self) -> io::Result<()> {
        files::write_durably(&self.stop_file(), b"")
    }

    fn unmark_stop(&self) -> io::Result<()> {
        match fs::remove_file(self.stop_file()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        }
    }
}

impl Engine {
    pub fn check_room(&self) -> Result<(), Problem> {
        let least = if self.pulse.borrow().outage.is_some() { ROOM_TO_GO_ON } else { LEAST_ROOM };
        match files::room_left(&self.paths.state) {
            Some(room) if room < least => Err(Problem::not_saved(dogwatch_store::Error::Full)),
            Some(_) | None => Ok(()),
        }
    }

    /// Commits the decision, unless it belongs to a stop and has to wait.
    pub fn save(
        &mut self,
        supervised: &mut Supervised,
        decision: &Decision,
        progress: Option<String>,
        may_wait: bool,
        now: Timestamp,
    ) -> Result<(), Problem> {
        let saved = self
            .catch_up(supervised)
            .and_then(|()| self.store.commit(decision, progress.as_deref(), now).map_err(Problem::not_saved));
        let Err(error) = saved else {
            self.tell_senders(&decision.messages);
            self.pulse.send_modify(|_| {});
            return Ok(());
        };
        let can_wait = may_wait
            && matches!(decision.session.goal, Goal::Rest(Reason::Requested | Reason::StopAt))
            && !decision.session.is_only_watched()
            && !decision
                .effects
                .iter()
                .any(|effect| matches!(effect, Effect::RemoveWorktree | Effect::Forget));
        if !can_wait || (supervised.unsaved_stop.is_none() && supervised.mark_stop().is_err()) {
            return Err(error);
        }
        let step = UnsavedStep { decision: decision.clone(), progress, at: now };
        supervised.unsaved_stop.get_or_insert_default().push(step);
        self.note_failure(supervised, &error);
        self.pulse.send_modify(|pulse| {
            let session = &decision.session;
            pulse.outage.iter_mut().for_each(|outage| {
                Arc::make_mut(outage).stopped.insert(session.id.clone(), Arc::new(session.clone()));
            });
        });
        Ok(())
    }

    /// Succeeds if there is room, and none of the session's steps is left unsaved.
    pub fn catch_up(&mut self, supervised: &mut Supervised) -> Result<(), Problem> {
        self.check_room()?;
        let Some(steps) = &mut supervised.unsaved_stop else { return Ok(()) };
        while let Some(UnsavedStep { decision, progress, at }) = steps.first() {
            self.store.commit(decision, progress.as_deref(), *at).map_err(Problem::not_saved)?;
            self.tell_senders(&steps.remove(0).decision.messages);
        }
        // After a restart the file stands for a stop that is yet to be decided again.
        if matches!(supervised.session.goal, Goal::Rest(_)) {
            supervised.unmark_stop().map_err(Problem::not_saved)?;
            supervised.unsaved_stop = None;
            self.pulse.send_modify(|pulse| {
                let outages = pulse.outage.iter_mut();
                outages.for_each(|outage| _ = Arc::make_mut(outage).stopped.remove(&supervised.session.id));
            });
        }
        Ok(())
    }

    pub fn note_failure(&mut self, supervised: &mut Supervised, error: &Problem) {
        supervised.is_behind = true;
        if self.pulse.borrow().outage.is_none() {
            tracing::error!(%error, "agents run on, and will be caught up with");
            let outage =
                Outage { since: Timestamp::now(), error: error.to_string(), stopped: BTreeMap::new() };
            self.announcer.note_outage(Some(outage.incident()));
            self.pulse.send_modify(|pulse| pulse.outage = Some(Arc::new(outage)));
        }
    }

    /// The time of an outage counts against no agent, since their output couldn't be seen.
    pub fn overlook_outage(&mut self, now: Timestamp) {
        if self.pulse.borrow().outage.is_some() && self.check_room().is_err() {
            self.host.watching_since = now;
        }
    }

    pub fn end_outage_if_caught_up(&mut self) {
        let outage = self.pulse.borrow().outage.clone();
        let Some(outage) = outage.filter(|_| !self.sessions.values().any(|it| it.is_behind)) else { return };
        self.announcer.note_outage(None);
        self.pulse.send_modify(|pulse| pulse.outage = None);
        let span = jiff::SignedDuration::from_secs(Timestamp::now().duration_since(outage.since).as_secs());
        let error = outage.error.replace(NOTHING_DONE, "");
        self.notice(format!("all work was held for {span:#}, because the daemon {error}"));
        self.announce_pool();
    }
}
