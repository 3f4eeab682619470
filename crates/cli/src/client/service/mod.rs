//! The daemon and the dashboard as services of systemd or launchd. A user has one of each, for one home.

mod definition;
mod launchd;
mod manager;
mod notice;
mod role;
mod systemd;

use std::path::PathBuf;
use std::time::Duration;
use std::{fs, io};

use dogwatch_config::Paths;
use dogwatch_config::programs::Programs;
use dogwatch_os::{Native, ProcessId, Processes, files};
use tokio::time::{Instant, sleep};

pub use self::definition::Definition;
pub use self::manager::{Call, Manager};
pub use self::notice::{mention_reboots_once, reboot_notice_once};
pub use self::role::Role;
use crate::client::connection::Connection;
use crate::client::web_servers;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::warn;

const TO_SERVE: Duration = Duration::from_secs(45);
const BETWEEN_LOOKS: Duration = Duration::from_millis(25);

/// What is in the place of the service's file.
pub enum Installed {
    Nothing,
    ForThisHome { contents: String },
    ForAnotherHome,
    NotByDogwatch,
}

pub struct Service {
    pub manager: Box<dyn Manager>,
    pub file: PathBuf,
    pub role: Role,
}

impl Service {
    pub fn of_this_user(role: Role) -> Outcome<Self> {
        let folders = etcetera::base_strategy::Xdg::new()
            .map_err(|_| Failure::new("can't find your home folder; set HOME"))?;
        let manager: Box<dyn Manager> = if cfg!(target_os = "macos") {
            Box::new(launchd::Launchd { user: dogwatch_os::user_id(), role })
        } else {
            Box::new(systemd::Systemd(role))
        };
        Ok(Self { file: manager.file(&folders), manager, role })
    }

    fn serving(paths: &Paths) -> Option<Self> {
        let service = Self::of_this_user(Role::Daemon).ok()?;
        matches!(service.installed(paths), Ok(Installed::ForThisHome { .. })).then_some(service)
    }

    pub fn installed(&self, paths: &Paths) -> Outcome<Installed> {
        match fs::read_to_string(&self.file) {
            Ok(contents) if contents.contains(&definition::stamp(paths)) => {
                Ok(Installed::ForThisHome { contents })
            }
            Ok(contents) if contents.contains(definition::STAMP_START) => Ok(Installed::ForAnotherHome),
            Ok(_) => Ok(Installed::NotByDogwatch),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Installed::Nothing),
            Err(error) => Err(Failure::new(format!("can't read {}: {error}", self.file.display()))),
        }
    }

    pub async fn process(&self) -> io::Result<Option<ProcessId>> {
        let report = self.manager.describe().run().await?;
        self.manager.pid_in(&report).map_or(Ok(None), |pid| Native.identify(pid))
    }

    /// Has its next start run these programs, even if its file was written with another path.
    async fn point_at(&self, programs: &Programs, paths: &Paths) -> Outcome {
        programs.keep(paths)?;
        let contents = fs::read_to_string(&self.file)?;
        let changed = self.manager.with_program(&contents, &definition::program(paths)?);
        if let Some(changed) = changed.filter(|changed| *changed != contents) {
            files::write_durably(&self.file, changed.as_bytes())?;
            for call in self.manager.reload(&self.file) {
                // launchd refuses to unload what it hasn't loaded. Any other failure shows at the start.
                let _ = call.run().await;
            }
        }
        Ok(())
    }

    /// Returns its pid once the service's own daemon answers, or its own dashboard listens.
    pub async fn start(&self, connection: &Connection) -> io::Result<u32> {
        let deadline = Instant::now() + TO_SERVE;
        let failure =
            format!("its {} didn't start; see {}", self.role.noun(), self.manager.log(&connection.paths));
        // The first call does nothing if the manager has yet to notice that the last daemon has gone.
        for _ in 0..2 {
            // A daemon that exits at once can fail the call itself.
            self.manager
                .start()
                .run()
                .await
                .map_err(|error| io::Error::other(format!("{failure} ({error})")))?;
            let Some(process) = self.process().await? else { continue };
            while Native.is_alive(&process)? && Instant::now() < deadline {
                let serving = match self.role {
                    Role::Daemon => connection.daemon().await.ok().flatten().map(|daemon| daemon.pid),
                    Role::Web => web_servers::of_service(&connection.paths).map(|server| server.pid),
                };
                match serving {
                    Some(pid) if Native.lineage(pid).contains(&process) => return Ok(pid),
                    _ => sleep(BETWEEN_LOOKS).await,
                }
            }
        }
        Err(io::Error::other(failure))
    }
}

/// Whether the service now serves this home. If not, the caller starts a daemon of its own.
pub async fn start_if_installed(connection: &Connection, programs: &Programs) -> bool {
    let Some(service) = Service::serving(&connection.paths) else { return false };
    let start = async {
        service.point_at(programs, &connection.paths).await?;
        Outcome::Ok(service.start(connection).await?)
    };
    let Err(failure) = start.await else { return true };
    warn(&format!("starting the daemon outside the service, which failed: {}", failure.into_sentence()));
    false
}
