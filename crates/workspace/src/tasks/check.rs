//! Running a check's commands on one commit. The worker's parent is a holder, which adopts whatever they leave.

use std::io;
use std::os::unix::process::{CommandExt, parent_id};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use dogwatch_config::secrets::{Secrets, without_own_secrets};
use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_core::{CheckEnd, TaskResult};
use dogwatch_git::{Checkout, JobTrees, ScratchKind};
use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Processes};

use super::folder::Order;
use super::halt::{Halt, exit_code};
use super::log::Log;
use super::set_up;
use crate::project_setup::shell;

const GRACE: Duration = Duration::from_secs(2);

enum Event {
    Exited(io::Result<ExitStatus>),
    HolderGone,
}

struct Check<'a> {
    order: &'a Order,
    log: Log,
    /// All that the commands have started.
    processes: Tree,
    sender: mpsc::Sender<Event>,
    events: mpsc::Receiver<Event>,
}

pub fn run(
    order: &Order,
    trees: &JobTrees,
    kind: ScratchKind,
    commit: &str,
    commands: &[String],
    secrets: &Secrets,
) -> Result<TaskResult, Halt> {
    let unwritten = |error| format!("can't write {}: {error}", order.log.display());
    let keeper =
        Native.identify(parent_id()).ok().flatten().filter(|parent| parent.pid != 1).ok_or(Halt::Killed)?;
    let marker = Some((RUN_VARIABLE.to_owned(), order.marker.clone()));
    let (sender, events) = mpsc::channel();
    let holders_end = sender.clone();
    // The holder keeps this pipe open, and writes nothing.
    std::thread::spawn(move || {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        holders_end.send(Event::HolderGone)
    });
    let processes = Tree { keeper: Some(keeper), marker, ..Tree::default() };
    let mut check =
        Check { order, log: Log::create(&order.log).map_err(unwritten)?, processes, sender, events };

    let scratch = trees.scratch(kind, commit, (RUN_VARIABLE, &order.marker))?;
    set_up::import(order, trees.git(), &scratch.checkout)?;
    let outcome = check.run_all(&scratch.checkout, commands);
    // Not sooner, since a set-up may start a server for the commands.
    check
        .processes
        .end(&Native, Duration::ZERO, GRACE)
        .map_err(|error| format!("can't end the check's processes: {error}"))?;
    let (command, end) = outcome?;
    Ok(TaskResult::Checked { command, end, log_tail: check.log.finish(secrets).map_err(unwritten)? })
}

impl Check<'_> {
    /// Returns the command that failed, or else the last. A failed set-up counts as a failure of the first.
    fn run_all(&mut self, checkout: &Checkout, commands: &[String]) -> Result<(String, CheckEnd), Halt> {
        let Order { project, env, .. } = self.order;
        let mut outcome =
            (commands.first().map(|it| without_own_secrets(it)).unwrap_or_default(), CheckEnd::Exited(0));
        if let Some((script, set_up)) = project.command.as_ref().zip(project.shell(checkout, "", env)) {
            self.log.note(&format!("$ {}", without_own_secrets(script)));
            outcome.1 = self.run_one(set_up)?;
            if !outcome.1.is_pass() {
                self.log.note(&format!(
                    "[dogwatch: the project's `setup` {}, so the check didn't run]",
                    outcome.1
                ));
                return Ok(outcome);
            }
        }
        for command in commands {
            if commands.len() > 1 || project.command.is_some() {
                self.log.note(&format!("$ {}", without_own_secrets(command)));
            }
            outcome = (without_own_secrets(command), self.run_one(shell(command, &checkout.root, env))?);
            if !outcome.1.is_pass() {
                break;
            }
        }
        Ok(outcome)
    }

    fn run_one(&mut self, mut shell: Command) -> Result<CheckEnd, Halt> {
        let broken = |error: io::Error| format!("can't run the check: {error}");
        let (stdout, stderr) = (self.log.writer().map_err(broken)?, self.log.writer().map_err(broken)?);
        // In a group of its own, so that a `kill 0` in it spares the worker.
        let mut child = shell
            .stdin(Stdio::null())
            .stdout(stdout)
            .stderr(stderr)
            .process_group(0)
            .spawn()
            .map_err(broken)?;
        self.processes.remembered.extend(Native.identify(child.id()).ok().flatten());
        let (sender, pid) = (self.sender.clone(), child.id());
        std::thread::spawn(move || sender.send(Event::Exited(child.wait())));
        match self.events.recv_timeout(self.order.timeout) {
            Ok(Event::Exited(status)) => exit_code(status.map_err(broken)?).map(CheckEnd::Exited),
            Ok(Event::HolderGone) => {
                // The orphans that the holder had adopted are now known only by their marker or their group.
                dogwatch_os::kill_group_of_child(pid);
                Err(Halt::Killed)
            }
            Err(_) => Ok(CheckEnd::TimedOut),
        }
    }
}
