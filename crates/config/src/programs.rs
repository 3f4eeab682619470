//! dogwatch's two programs, and the copy of them that the state folder keeps.
//!
//! A package manager removes a version's folder while hooks, MCP servers and the service still need a program. So
//! they all name the copy, whose path no upgrade changes.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use dogwatch_agents::{Driver, Program, Setup};
use dogwatch_os::child::{find_program, is_program, output_within};
use dogwatch_os::{Native, Processes, files};
use jiff::Timestamp;
use semver::Version;

use crate::Paths;

const HOLDER: &str = "dogwatch-holder";
const TO_TELL_ITS_VERSION: Duration = Duration::from_secs(10);
/// A copy must leave this much of the disk, since the database needs it more.
const SPARE_BYTES: u64 = 16 << 20;
/// The largest copy on a file system in memory. A release fits, and a debug build doesn't.
const MOST_BYTES_IN_MEMORY: u64 = 64 << 20;

static OF_THIS_DAEMON: OnceLock<Programs> = OnceLock::new();

/// The newer is the greater.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Build {
    version: Option<Version>,
    /// When its file was written, which tells apart the builds between two releases.
    pub built_at: Option<Timestamp>,
}

impl Build {
    pub fn new(version: &str, built_at: Option<Timestamp>) -> Self {
        Self { version: version.parse().ok(), built_at }
    }

    /// Of this process, even once another file has taken its program's place.
    pub fn own() -> &'static Self {
        static OWN: LazyLock<Build> = LazyLock::new(|| {
            let program = Native.same_program(std::process::id());
            Build::new(env!("CARGO_PKG_VERSION"), program.as_deref().and_then(written_at))
        });
        &OWN
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Programs {
    pub dogwatch: PathBuf,
    pub holder: PathBuf,
}

impl Programs {
    /// This program, and the holder beside it.
    pub fn installed() -> io::Result<Self> {
        let dogwatch = dogwatch_os::own_program()?;
        Ok(Self { holder: dogwatch.with_file_name(HOLDER), dogwatch })
    }

    /// They may not be there yet.
    pub fn kept(paths: &Paths) -> Self {
        Self { dogwatch: paths.programs().join("dogwatch"), holder: paths.programs().join(HOLDER) }
    }

    /// For a command, which may have been running since before its version was removed.
    pub fn of_command(paths: &Paths) -> io::Result<Self> {
        let (installed, kept) = (Self::installed()?, Self::kept(paths));
        Ok(if !is_program(&installed.dogwatch) && kept.exist() { kept } else { installed })
    }

    /// For a daemon that starts on demand, so that an older command never brings an older daemon back.
    pub fn newest(paths: &Paths) -> io::Result<Self> {
        let kept = Self::kept(paths);
        if kept.build().is_some_and(|build| build >= *Build::own()) {
            Ok(kept)
        } else {
            Self::of_command(paths)
        }
    }

    /// Those that this daemon starts and names.
    pub fn of_daemon() -> io::Result<Self> {
        OF_THIS_DAEMON.get().filter(|kept| kept.exist()).cloned().map_or_else(Self::installed, Ok)
    }

    pub fn keep_for_daemon(paths: &Paths) {
        match Self::installed().and_then(|installed| installed.keep(paths)) {
            Ok(kept) => drop(OF_THIS_DAEMON.set(kept)),
            Err(error) => tracing::warn!(%error, "sessions will depend on the installed programs"),
        }
    }

    /// Makes these the kept ones, and returns those. Where no copy fits or may run, they are symbolic links.
    pub fn keep(&self, paths: &Paths) -> io::Result<Self> {
        let (folder, kept) = (paths.programs(), Self::kept(paths));
        self.checked_holder()?;
        let place = || {
            let pairs = [
                (self.holder.canonicalize()?, &kept.holder),
                (self.dogwatch.canonicalize()?, &kept.dogwatch),
            ];
            if pairs.iter().all(|(from, to)| is_same_file(from, to)) {
                return Ok(());
            }
            files::create_private_dir(&folder)?;
            // A daemon and a command may both be here. NFS has no locks on folders.
            let open = File::open(&folder)?;
            let _ = open.lock();
            let put_all = |make: Make| pairs.iter().try_for_each(|(from, to)| put(from, to, make));
            if !files::may_hold_programs(&folder) || put_all(link_or_copy).is_err() {
                put_all(|from, to| symlink(from, to))?;
            }
            open.sync_all()
        };
        place().map_err(|error| {
            io::Error::other(format!("can't put dogwatch's programs in {}: {error}", folder.display()))
        })?;
        Ok(kept)
    }

    pub fn checked_holder(&self) -> io::Result<PathBuf> {
        let missing =
            || io::Error::other(format!("{} is missing; install it beside dogwatch", self.holder.display()));
        if is_program(&self.holder) { Ok(self.holder.clone()) } else { Err(missing()) }
    }

    fn exist(&self) -> bool {
        is_program(&self.dogwatch) && is_program(&self.holder)
    }

    /// `None` if they can't be run.
    fn build(&self) -> Option<Build> {
        let built_at = written_at(&self.dogwatch)?;
        let said = output_within(Command::new(&self.holder).arg("--version"), TO_TELL_ITS_VERSION).ok()?;
        Some(Build::new(str::from_utf8(&said.stdout).ok()?.split_whitespace().nth(1)?, Some(built_at)))
    }
}

/// Looked up at every launch, since an upgrade can move an agent.
pub fn agent_program(driver: &dyn Driver, setup: &Setup) -> io::Result<PathBuf> {
    let (name, suggested_action) = match driver.program() {
        Program::BuiltIn => return Ok(Programs::of_daemon()?.dogwatch),
        Program::Installed { name, package, .. } => {
            (name, format!("; install it with `npm install -g {package}`"))
        }
        Program::FirstArgument => match setup.args.first() {
            Some(name) => (name.as_str(), String::new()),
            None => {
                let agent = driver.name();
                return Err(io::Error::other(format!("name a program after --, as in `{agent} -- PROGRAM`")));
            }
        },
    };
    if name.contains('/') {
        let path = Some(setup.cwd.join(name)).filter(|path| is_program(path));
        return path.ok_or_else(|| io::Error::other(format!("{name} is not a program that can be run")));
    }
    let found = find_program(name, setup.variable("PATH").unwrap_or_default(), &setup.cwd);
    found.ok_or_else(|| io::Error::other(format!("{name} is not on your PATH{suggested_action}")))
}

type Make = fn(&Path, &Path) -> io::Result<()>;

/// In one step, since a hook may be starting it just now.
fn put(from: &Path, to: &Path, make: Make) -> io::Result<()> {
    if is_same_file(from, to) {
        return Ok(());
    }
    let draft = to.with_added_extension("new");
    let _ = fs::remove_file(&draft);
    let made = make(from, &draft).and_then(|()| fs::rename(&draft, to));
    let _ = fs::remove_file(&draft);
    made
}

fn link_or_copy(from: &Path, to: &Path) -> io::Result<()> {
    // On macOS a copy is a free clone, and writing over a linked program would spoil its signature.
    if cfg!(target_os = "linux") && fs::hard_link(from, to).is_ok() { Ok(()) } else { copy(from, to) }
}

fn copy(from: &Path, to: &Path) -> io::Result<()> {
    let (original, folder) = (from.metadata()?, to.parent().unwrap_or(to));
    if files::available_bytes(folder).is_some_and(|room| room < original.len() + SPARE_BYTES)
        || files::is_in_memory(folder) && original.len() > MOST_BYTES_IN_MEMORY
    {
        return Err(io::ErrorKind::StorageFull.into());
    }
    fs::copy(from, to)?;
    let copy = File::open(to)?;
    // It is the same build, and must not pass for a newer one.
    copy.set_modified(original.modified()?)?;
    copy.sync_all()
}

/// A symbolic link is not the file that it leads to.
fn is_same_file(one: &Path, other: &Path) -> bool {
    let id = |path: &Path| path.symlink_metadata().ok().map(|file| (file.dev(), file.ino()));
    id(one).is_some_and(|one| Some(one) == id(other))
}

/// In whole seconds, which is all that some file systems keep of a copy's time.
fn written_at(program: &Path) -> Option<Timestamp> {
    Timestamp::from_second(program.metadata().ok()?.mtime()).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_version_decides_which_build_is_newer_and_then_the_time() {
        let build = |version, second: Option<i64>| {
            Build::new(version, second.map(|second| Timestamp::from_second(second).unwrap()))
        };
        let oldest_first = [
            build("not a version", Some(9)),
            build("0.2.0", None),
            build("0.2.0", Some(5)),
            build("0.2.0", Some(6)),
            build("0.10.0-rc.1", Some(2)),
            build("0.10.0", Some(1)),
        ];
        assert!(oldest_first.is_sorted_by(|older, newer| older < newer));
    }

    #[test]
    fn a_copy_is_a_program_of_the_same_age_that_outlasts_the_original() {
        let folder = tempfile::tempdir().unwrap();
        let [original, kept] = ["original", "kept"].map(|name| folder.path().join(name));
        let file =
            std::os::unix::fs::OpenOptionsExt::mode(&mut files::private(), 0o555).open(&original).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + Duration::from_secs(7)).unwrap();
        symlink(&original, &kept).unwrap();

        put(&original, &kept, copy).unwrap();
        fs::remove_file(original).unwrap();

        assert!(is_program(&kept));
        assert_eq!(written_at(&kept).unwrap().as_second(), 7);
    }
}
