//! Carrying out what the core has decided, once that is committed.

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use dogwatch_agents::{EncodedInput, Instruction};
use dogwatch_config::{Config, Paths};
use dogwatch_core::{Action, Cleared, CommandOutcome, Fact, Session, SlashCommand, WriteId};
use dogwatch_git::{Checkout, Git};
use dogwatch_holder::protocol::ToHolder;
use dogwatch_os::Native;
use dogwatch_store::Reader;
use jiff::Timestamp;

use super::holder_link::HolderLink;
use super::pane::shell;
use super::pane::shell::PaneCheck;
use super::report::{RunEvent, RunReport};
use super::supervised::Supervised;
use super::{clear, launch};
use crate::final_diff;
use crate::report::ReportSender;

/// No screen has this token. The holder then declines the write, unless it has already made it.
const NO_SCREEN: u64 = u64::MAX;

/// Before another try to launch on a full disk.
const LAUNCH_RETRY: Duration = Duration::from_secs(1);

/// Starts the tasks that act on runs and watch them. Each reports back with a [`RunReport`].
pub struct Runner {
    paths: Paths,
    runtime: tokio::runtime::Handle,
    reports: ReportSender<RunReport>,
}

/// What would bring a run news that no task reports.
pub struct Watch {
    pub files: Vec<PathBuf>,
    pub look_at: Option<Timestamp>,
}

/// A stop waits for it, so that what a script does next is left out. In a huge checkout it finishes afterwards.
fn keep_final_diff(paths: Paths, session: Session) {
    const LONGEST_WAIT: Duration = Duration::from_secs(2);
    if Checkout::around(&session.spec.cwd).is_none() {
        return;
    }
    let (done, ended) = std::sync::mpsc::channel::<()>();
    tokio::task::spawn_blocking(move || {
        if let Err(error) = final_diff::record(&paths, &session) {
            tracing::warn!(%error, session = session.name, "can't keep its last diff");
        }
        drop(done);
    });
    let _ = ended.recv_timeout(LONGEST_WAIT);
}

impl Runner {
    pub fn new(paths: Paths, reports: ReportSender<RunReport>) -> Self {
        Self { paths, runtime: tokio::runtime::Handle::current(), reports }
    }

    pub fn probe(&self, supervised: &mut Supervised) {
        supervised.want_probe();
        self.connect(supervised);
    }

    pub fn look_for_changes(&self, supervised: &Supervised, since: Timestamp) {
        let (setup, reporter) = (supervised.setup(), supervised.reporter(&self.reports));
        self.runtime.spawn_blocking(move || {
            let looked = Git::new(&setup.cwd, &setup.env).is_touched_since(since);
            // A needless nudge costs less than work that is left half done.
            let have_changed =
                looked.inspect_err(|error| tracing::warn!(%error, "can't look for changes")).unwrap_or(true);
            reporter.send(RunEvent::LookedForChanges { since, have_changed });
        });
    }

    pub fn review_shared_server(&self, supervised: &mut Supervised, now: Timestamp) {
        supervised.review_shared_connection(supervised.reporter(&self.reports), now);
    }

    /// Starts the launch, clearing or inspection that is wanted, if it can begin. `others` are the other sessions.
    pub fn start_work<'a>(
        &self,
        supervised: &mut Supervised,
        others: impl Iterator<Item = &'a Session>,
        config: &Config,
        store: &Reader,
        now: Timestamp,
    ) {
        let (folder, reporter) = (supervised.run_folder(), supervised.reporter(&self.reports));
        if supervised.run.launch_at.take_if(|at| *at <= now).is_some() {
            match supervised.prepare_run(&self.paths, config, store) {
                Ok(()) => {
                    supervised.run.launching = true;
                    match supervised
                        .session
                        .pane()
                        .cloned()
                        .filter(|_| supervised.session.run.external.is_some())
                    {
                        Some(pane) => self.runtime.spawn(shell::start_in_pane(
                            pane,
                            supervised.shell(),
                            folder,
                            reporter,
                        )),
                        None => {
                            let baseline = supervised.record_baseline();
                            self.runtime.spawn(async move {
                                baseline.await;
                                launch::start_holder(folder, reporter).await;
                            })
                        }
                    };
                }
                Err(error) if error.kind() == io::ErrorKind::StorageFull => {
                    supervised.run.launch_at = now.checked_add(LAUNCH_RETRY).ok();
                }
                Err(error) => supervised.note(Fact::NotStarted { error: error.to_string() }),
            }
        } else if supervised.run.clear_wanted && !supervised.run.launching {
            supervised.run.clear_wanted = false;
            let tree = (!supervised.session.run.has_nothing_to_clear()).then(|| supervised.tree());
            let others = others.map(|other| &other.run).filter(|run| !run.is_over());
            let others: Vec<_> = others.filter_map(|run| run.agent.clone()).collect();
            let session = &supervised.session;
            let has_final_diff =
                session.is_to_rest() && final_diff::shares_its_checkout(session) && tree.is_some();
            let stopped = has_final_diff.then(|| (self.paths.clone(), session.clone()));
            self.runtime.spawn_blocking(move || {
                let cleared =
                    tree.map_or(Ok(Cleared::default()), |tree| clear::clear(&folder, tree, &others));
                let cleared = cleared.map_err(|error| format!("can't end its processes: {error}"));
                stopped.into_iter().for_each(|(paths, session)| keep_final_diff(paths, session));
                reporter.send(RunEvent::Cleared(cleared));
            });
        } else if supervised.run.inspect_wanted && !supervised.session.is_to_rest() {
            supervised.check_pane(reporter, &self.runtime);
        }
    }

    /// Safe to repeat: the holder, or the write log of an external run, skips a write that has been made.
    pub fn write(&self, supervised: &mut Supervised, id: WriteId, action: &Action) {
        if let Some(refusal) = supervised.refusal_of_command(action) {
            return supervised.note(refusal);
        }
        self.connect(supervised);
        let unsafe_now = |_| EncodedInput { text: String::new(), screen_token: Some(NO_SCREEN) };
        let writing = supervised.encode(action).unwrap_or_else(unsafe_now);
        match &supervised.run.link {
            Some(link) => link.send(ToHolder::Write {
                id: id.0,
                text: writing.text,
                unless_changed: writing.screen_token,
            }),
            None if supervised.session.run.is_shared() => supervised.write_as_guest(id, &writing),
            // The interrupt keys depend on the editor's mode, and the pane isn't read during a healthy turn. So read it
            // first.
            None if *action == Action::Interrupt && !supervised.has_read_pane_since(id) => {
                supervised.note(Fact::Declined(id));
                supervised.want_probe();
            }
            None => supervised.write_to_pane(
                id,
                action,
                writing,
                supervised.reporter(&self.reports),
                &self.runtime,
            ),
        }
    }

    /// Starts the tasks that report the run's next change, or ends them if it is over.
    /// `None` while there is no follower to say which files matter.
    pub fn watch(&self, supervised: &mut Supervised, now: Timestamp) -> Option<Watch> {
        if supervised.session.run.is_over() {
            let run = &mut supervised.run;
            (run.link, run.exit_watch, run.screen, run.pane_watch) = Default::default();
            return Some(Watch { files: Vec::new(), look_at: None });
        }
        if supervised.run.holder_error.is_none() {
            self.connect(supervised);
        }
        supervised.watch_for_exit(supervised.reporter(&self.reports), &self.runtime);
        let is_read_due = supervised.next_pane_read(now).is_some_and(|at| at <= now);
        if std::mem::take(&mut supervised.run.pane_read_wanted) || is_read_due {
            supervised.read_pane(supervised.reporter(&self.reports), &self.runtime);
        }
        let next_pane_read = supervised.next_pane_read(now);
        let follower = &supervised.run.reading.as_ref()?.follower;
        let (wants_screen, mut files) = (follower.wants_screen(), follower.watched());
        let look_at = follower.next_poll_at(now).into_iter().chain(next_pane_read).min();
        if let Some(link) = &mut supervised.run.link {
            link.watch_screen(wants_screen);
        }
        supervised.run.screen.take_if(|_| !wants_screen);
        files.extend(supervised.session.run.external.is_none().then(|| supervised.run_folder().claim_file()));
        Some(Watch { files, look_at })
    }

    fn connect(&self, supervised: &mut Supervised) {
        let run = &supervised.run;
        if supervised.session.run.external.is_none()
            && run.link.is_none()
            && !run.launching
            && run.launch_at.is_none()
        {
            let (socket, reporter) = (supervised.run_folder().socket(), supervised.reporter(&self.reports));
            supervised.run.link = Some(HolderLink::open(socket, reporter, &self.runtime));
        }
    }
}

impl Supervised {
    pub fn want_launch(&mut self) {
        self.run.launch_at = Some(Timestamp::MIN);
    }

    pub fn want_clear(&mut self) {
        (self.run.clear_wanted, self.run.launch_at) = (true, None);
    }

    pub fn want_inspection(&mut self) {
        self.run.inspect_wanted = true;
    }

    pub fn pause(&mut self, paused: bool) {
        if let Err(error) = self.tree().pause(&Native, paused) {
            tracing::error!(%error, session = self.session.name, "can't signal its processes");
        }
        // No parent is told when a process behind a launcher goes on.
        self.want_probe();
    }

    /// When the work that is wanted, or the inputs that wait, call for a step.
    pub fn next_step_at(&self, now: Timestamp) -> Option<Timestamp> {
        let run = &self.run;
        let probe_at = run.probe_at.filter(|_| !run.launching && run.launch_at.is_none());
        let can_inspect = run.inspect_wanted && run.pane_check != PaneCheck::Running;
        let at_once = (can_inspect || !self.pending.is_empty()).then_some(now);
        [probe_at, run.launch_at, self.next_memory_check(), at_once].into_iter().flatten().min()
    }

    pub fn why_no_commands(&self) -> Option<String> {
        let run = &self.session.run;
        let is_external = run.external.is_some() && !run.is_over();
        self.driver.capabilities(self.session.spec.mode).commands.check(self.driver.name(), is_external).err()
    }

    /// For a command that is not to be written, since the agent would take it for a prompt.
    fn refusal_of_command(&self, action: &Action) -> Option<Fact> {
        let Action::Prompt(id) = action else { return None };
        let message = self.session.messages().iter().find(|it| &it.id == id && it.is_command)?;
        let command = SlashCommand::parse(&message.text)?;
        let why = self
            .why_no_commands()
            .or_else(|| self.run.reading.as_ref()?.follower.check_command(command).err())?;
        Some(Fact::CommandEnded(id.clone(), CommandOutcome::Failed(why)))
    }

    pub fn encode(&self, action: &Action) -> Result<EncodedInput, String> {
        let order = match action {
            Action::Prompt(id) => Instruction::Prompt(
                self.session.messages().iter().find(|message| &message.id == id).ok_or("no such message")?,
            ),
            Action::Answer { key, answer } => Instruction::Answer { key, answer },
            Action::Interrupt => Instruction::Interrupt,
            Action::Erase => Instruction::Erase,
            Action::Submit => Instruction::Submit,
        };
        if let Some(guest) = &self.run.shared.guest {
            return guest.encode(order);
        }
        self.run.reading.as_ref().ok_or("it hasn't started")?.follower.encode(order, self.run.screen.as_ref())
    }
}
