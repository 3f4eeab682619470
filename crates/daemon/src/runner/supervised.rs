//! A session, with all that the daemon holds for it only while it runs.

use std::sync::Arc;

use dogwatch_agents::{Driver, Setup};
use dogwatch_config::Config;
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{Fact, Input, Observation, Policy, ProcessId, RunNumber, Session, SessionId};
use dogwatch_holder::folder::RunFolder;
use dogwatch_holder::protocol::Screen;
use dogwatch_os::tree::Tree;
use jiff::Timestamp;
use tokio::sync::{Mutex, watch};
use tokio::task::AbortHandle;

use super::descendants::Descendants;
use super::holder_link::HolderLink;
use super::pane::screen::PaneWatch;
use super::pane::shell::PaneCheck;
use super::partial::PartialReply;
use super::shared_server::SharedConnection;
use super::spool::Reading;
use super::waits::Wait;
use crate::session_folder::{Manifest, SessionFolder};

pub struct Supervised {
    /// As last committed.
    pub session: Session,
    pub driver: &'static dyn Driver,
    /// The config, with the session's own settings.
    pub policy: Policy,
    pub folder: SessionFolder,
    pub manifest: Option<Manifest>,
    /// Inputs that have not been committed yet.
    pub pending: Vec<Input>,

    pub(super) run: RunState,
    pub(super) partial_reply: watch::Sender<PartialReply>,
}

/// Dropped whole when a new run begins.
#[derive(Default)]
pub(super) struct RunState {
    pub reading: Option<Reading>,
    pub link: Option<HolderLink>,
    /// Why the last connection to the holder failed, until another succeeds.
    pub holder_error: Option<String>,
    pub screen: Option<Screen>,
    pub exit_watch: Option<(u32, AbortOnDrop)>,
    pub launch_at: Option<Timestamp>,
    /// A holder is being started. The run is neither probed nor cleared until that is over.
    pub launching: bool,
    pub clear_wanted: bool,
    pub probe_at: Option<Timestamp>,
    /// The agent was seen gone, and its holder has had time to say how it ended.
    pub waited_for_exit: bool,
    pub inspect_wanted: bool,
    pub memory_checked_at: Timestamp,
    /// In bytes, of the run's own processes at the last check.
    pub memory: u64,
    pub pane_watch: PaneWatch,
    pub shared: SharedConnection,
    pub pane_read_wanted: bool,
    pub reply_followed_at: Option<std::time::Instant>,
    /// Held during a write to its pane.
    pub typing: Arc<Mutex<()>>,
    pub pane_check: PaneCheck,
    /// Discovery has just found that no process has its conversation.
    pub is_surely_over: bool,
    /// Its agent's own process has been compared with its launch.
    pub is_wrapper_checked: bool,
    pub descendants: Descendants,
    /// For replies from teams.
    pub waits: Vec<Wait>,
}

/// Ends its task when dropped.
pub struct AbortOnDrop(pub AbortHandle);

impl Drop for AbortOnDrop {
    fn drop(&mut self) {
        self.0.abort();
    }
}

impl Supervised {
    pub fn new(
        session: Session,
        driver: &'static dyn Driver,
        config: &Config,
        folder: SessionFolder,
        manifest: Option<Manifest>,
    ) -> Self {
        let policy = config.policy_of(&session);
        let mut supervised = Self {
            session,
            driver,
            policy,
            folder,
            manifest,
            pending: Vec::new(),
            run: RunState::default(),
            partial_reply: watch::Sender::default(),
        };
        supervised.take_up_handoff(config);
        supervised
    }

    /// Takes the session as a step has committed it.
    pub fn replace_session(&mut self, session: Session, config: &Config) {
        if session.run.number != self.session.run.number {
            self.run = RunState::default();
        }
        self.session = session;
        self.take_up_handoff(config);
        self.review_stored_settings();
    }

    /// Stores a found session's environment once a resume may need it, and deletes it when none can.
    fn review_stored_settings(&mut self) {
        let is_withheld = !self.session.needs_stored_settings(&self.policy);
        let Some(manifest) = self.manifest.as_mut().filter(|it| it.is_withheld != is_withheld) else {
            return;
        };
        let changed = Manifest { is_withheld, ..manifest.clone() };
        match self.folder.write_manifest(&changed) {
            Ok(()) => *manifest = changed,
            // The next step tries again.
            Err(error) => tracing::error!(%error, session = self.session.name, "can't write its settings"),
        }
    }

    pub fn run_folder(&self) -> RunFolder {
        self.folder.run(self.session.run.number)
    }

    /// Without its manifest a session can still be followed, from what the database knows.
    pub fn setup(&self) -> Setup {
        let spec = &self.session.spec;
        let bare = || Setup {
            folder: self.folder.path().to_owned(),
            ..Setup::new(spec.mode, spec.cwd.clone(), Vec::new(), Default::default())
        };
        self.manifest.as_ref().map_or_else(bare, |manifest| manifest.setup.clone())
    }

    /// The holder's process. The claim file names it before the spool has been read.
    pub fn holder(&self) -> Option<ProcessId> {
        self.session.run.holder.clone().or_else(|| self.run_folder().claim().ok()??.holder)
    }

    /// A relay names its agent only at the check-in. Until then, any process of the run may be it.
    pub fn hides_its_agent(&self) -> bool {
        self.driver.relay().is_some() && self.session.run.checked_in().is_none()
    }

    pub fn tree(&self) -> Tree {
        let run = &self.session.run;
        Tree {
            keeper: self.holder(),
            keepers_file: Some(self.run_folder().socket()),
            agent: run.own_process().cloned(),
            agent_drains: self.driver.drains_on_sigterm(),
            marker: match run.was_found() {
                true => self.marker_of_found_run(),
                false => Some((RUN_VARIABLE.to_owned(), marker(&self.session.id, run.number))),
            },
            remembered: self.remembered_descendants(),
            ..dogwatch_agents::sparing_shared_processes(&self.setup())
        }
    }

    pub fn observed(&self, fact: Fact, at: Timestamp) -> Input {
        Input::Observed(Observation { run: self.session.run.number, at, fact })
    }

    pub fn note(&mut self, fact: Fact) {
        self.pending.push(self.observed(fact, Timestamp::now()));
    }
}

pub fn marker(session: &SessionId, run: RunNumber) -> String {
    format!("{session}.{run}")
}
