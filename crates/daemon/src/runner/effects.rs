//! Carrying out what the core has decided, once that is committed.

use std::io;

use dogwatch_agents::{Order, Writing};
use dogwatch_core::{Action, Cleared, Effect, Fact, WriteId};
use dogwatch_holder::protocol::ToHolder;
use dogwatch_os::Native;
use jiff::Timestamp;

use super::holder_link::Link;
use super::pane::shell;
use super::report::RunEvent;
use super::supervised::Supervised;
use super::{clear, launch};
use crate::engine::Engine;
use crate::engine::report::Report;
use crate::engine::step::RETRY;

/// No screen has this token. The holder then declines the write, unless it has already made it.
const NO_SCREEN: u64 = u64::MAX;

impl Engine {
    pub fn perform(&self, supervised: &mut Supervised, effect: Effect) {
        match effect {
            Effect::Launch => supervised.run.launch_at = Some(Timestamp::MIN),
            Effect::Probe => {
                supervised.want_probe();
                self.connect(supervised);
            }
            Effect::Write(write, action) => {
                self.connect(supervised);
                self.write(supervised, write, &action);
            }
            Effect::Pause(paused) => {
                if let Err(error) = supervised.tree().pause(&Native, paused) {
                    tracing::error!(%error, session = supervised.session.name, "can't signal its processes");
                }
                // No parent is told when a process behind a launcher goes on.
                supervised.want_probe();
            }
            Effect::Clear => (supervised.run.clear_wanted, supervised.run.launch_at) = (true, None),
            Effect::Inspect => supervised.run.inspect_wanted = true,
            Effect::RemoveWorktree => {
                self.handle.report(Report::RemoveWorktree(supervised.session.id.clone()))
            }
            Effect::Forget => self.handle.report(Report::Forget(supervised.session.id.clone())),
            Effect::HandBack(ask) => {
                self.handle.report(Report::HandBack { lane: supervised.session.id.clone(), ask })
            }
        }
    }

    /// The effects that take a while, and report back when they are done.
    pub fn start_work(&self, supervised: &mut Supervised, now: Timestamp) {
        let (folder, reporter) = (supervised.run_folder(), supervised.reporter(&self.run_reports));
        if supervised.run.launch_at.take_if(|at| *at <= now).is_some() {
            match supervised.prepare_run(&self.paths, &self.config, self.store.read()) {
                Ok(()) => {
                    supervised.run.launching = true;
                    match supervised
                        .session
                        .pane
                        .clone()
                        .filter(|_| supervised.session.run.external.is_some())
                    {
                        Some(pane) => self.runtime.spawn(shell::start_in_pane(
                            pane,
                            supervised.shell(),
                            folder,
                            reporter,
                        )),
                        None => self.runtime.spawn(launch::start_holder(folder, reporter)),
                    };
                }
                Err(error) if error.kind() == io::ErrorKind::StorageFull => {
                    supervised.run.launch_at = now.checked_add(RETRY).ok();
                }
                Err(error) => supervised.note(Fact::NotStarted { error: error.to_string() }),
            }
        } else if supervised.run.clear_wanted && !supervised.run.launching {
            supervised.run.clear_wanted = false;
            let tree = (!supervised.session.run.has_nothing_to_clear()).then(|| supervised.tree());
            let others = self.sessions.values().map(|other| &other.session.run).filter(|run| !run.is_over());
            let others: Vec<_> = others.filter_map(|run| run.agent.clone()).collect();
            self.runtime.spawn_blocking(move || {
                let cleared =
                    tree.map_or(Ok(Cleared::default()), |tree| clear::clear(&folder, tree, &others));
                let cleared = cleared.map_err(|error| format!("can't end its processes: {error}"));
                reporter.send(RunEvent::Cleared(cleared));
            });
        } else if supervised.run.inspect_wanted && !supervised.session.is_to_rest() {
            supervised.check_pane(reporter, &self.runtime);
        }
    }

    /// The holder, or the pane's record, knows whether an earlier daemon made this write, and has the last word.
    fn write(&self, supervised: &mut Supervised, id: WriteId, action: &Action) {
        let unsafe_now = |_| Writing { text: String::new(), screen_token: Some(NO_SCREEN) };
        let writing = supervised.encode(action).unwrap_or_else(unsafe_now);
        match &supervised.run.link {
            Some(link) => link.send(ToHolder::Write {
                id: id.0,
                text: writing.text,
                unless_changed: writing.screen_token,
            }),
            None if supervised.session.run.is_shared() => supervised.write_as_guest(id, &writing),
            // Its keys depend on the editor's mode, and a pane isn't read while a turn goes well.
            None if *action == Action::Interrupt && !supervised.has_looked_since(id) => {
                supervised.note(Fact::Declined(id));
                supervised.want_probe();
            }
            None => supervised.write_to_pane(
                id,
                action,
                writing,
                supervised.reporter(&self.run_reports),
                &self.runtime,
            ),
        }
    }

    pub fn connect(&self, supervised: &mut Supervised) {
        let run = &supervised.run;
        if supervised.session.run.external.is_none()
            && run.link.is_none()
            && !run.launching
            && run.launch_at.is_none()
        {
            let (socket, reporter) =
                (supervised.run_folder().socket(), supervised.reporter(&self.run_reports));
            supervised.run.link = Some(Link::open(socket, reporter, &self.runtime));
        }
    }
}

impl Supervised {
    pub fn encode(&self, action: &Action) -> Result<Writing, String> {
        let order = match action {
            Action::Prompt(id) => Order::Prompt(
                self.session.messages.iter().find(|message| &message.id == id).ok_or("no such message")?,
            ),
            Action::Answer { key, answer } => Order::Answer { key, answer },
            Action::Interrupt => Order::Interrupt,
            Action::Erase => Order::Erase,
            Action::Submit => Order::Submit,
        };
        if let Some(guest) = &self.run.visit.guest {
            return guest.encode(order);
        }
        self.run.reading.as_ref().ok_or("it hasn't started")?.follower.encode(order, self.run.screen.as_ref())
    }
}
