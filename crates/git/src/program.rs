//! Running `git` so that nothing in a repository's files can make it run anything else.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::time::{Duration, Instant};

use dogwatch_os::child;

/// A hooks folder may be among the files, and so may a bare repository with a config of its own.
const SAFE_CONFIG: &[&str] = &[
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "safe.bareRepository=explicit",
    "submodule.recurse=false",
    "maintenance.auto=false",
    // What is saved must be on disk before its original is deleted.
    "core.fsync=objects,reference",
];
/// These variables would point git at another repository, as they do inside a hook.
const MISLEADING: &[&str] =
    &["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"];
const KILLED: &str = "it was killed by a signal";
const TO_READ: Duration = Duration::from_secs(10);

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{0}")]
pub struct Error(pub String);

impl Error {
    /// Git was ended from outside, so another try may well succeed.
    pub fn is_of_a_kill(&self) -> bool {
        self.0.ends_with(KILLED)
    }

    pub(crate) fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| Self(format!("{}: {error}", path.display()))
    }
}

#[derive(Clone, Debug)]
pub struct Git {
    directory: PathBuf,
    env: BTreeMap<String, OsString>,
    /// As `-c` takes them.
    settings: Vec<String>,
    timeout: Duration,
    /// For all its commands together.
    deadline: Option<Instant>,
}

impl Git {
    /// `env` is that of the session, or of the person who asks.
    pub fn new(directory: &Path, env: &BTreeMap<String, String>) -> Self {
        let value = |name: &str, value: &String| match name {
            "PATH" => child::absolute_path_entries(value),
            _ => value.into(),
        };
        let kept = env.iter().filter(|(name, _)| !MISLEADING.contains(&name.as_str()));
        let env = kept.map(|(name, text)| (name.clone(), value(name, text))).collect();
        let git = Self {
            directory: directory.to_owned(),
            env,
            settings: Vec::new(),
            timeout: TO_READ,
            deadline: None,
        };
        git.with("GIT_OPTIONAL_LOCKS", "0").with("GIT_TERMINAL_PROMPT", "0").with("LC_ALL", "C")
    }

    pub(crate) fn at(&self, directory: &Path) -> Self {
        Self { directory: directory.to_owned(), ..self.clone() }
    }

    pub(crate) fn with_timeout(&self, timeout: Duration) -> Self {
        Self { timeout, ..self.clone() }
    }

    /// All its commands together get this long, unless it has a deadline already.
    pub(crate) fn within(&self, time: Duration) -> Self {
        Self { deadline: self.deadline.or_else(|| Some(Instant::now() + time)), ..self.clone() }
    }

    /// For the next command.
    pub(crate) fn time_left(&self) -> Duration {
        self.deadline
            .map_or(self.timeout, |at| at.saturating_duration_since(Instant::now()).min(self.timeout))
    }

    pub(crate) fn with(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    pub(crate) fn with_setting(mut self, setting: impl Into<String>) -> Self {
        self.settings.push(setting.into());
        self
    }

    pub(crate) fn has_variable(&self, name: &str) -> bool {
        self.env.contains_key(name)
    }

    pub(crate) fn directory(&self) -> &Path {
        &self.directory
    }

    pub(crate) fn text(&self, arguments: &[&str]) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes(arguments)?).trim().to_owned())
    }

    /// The last argument need not be UTF-8, since it may be a file's name.
    pub(crate) fn text_about(&self, arguments: &[&str], last: impl AsRef<OsStr>) -> Result<String, Error> {
        let output = succeeded(self.output(arguments, Some(last.as_ref()))?, arguments)?;
        Ok(String::from_utf8_lossy(&output).trim().to_owned())
    }

    /// For a question to which git answers "no" by exiting with 1.
    pub(crate) fn find(&self, arguments: &[&str]) -> Result<Option<String>, Error> {
        match self.output(arguments, None)? {
            output if output.status.code() == Some(1) => Ok(None),
            output => Ok(Some(String::from_utf8_lossy(&succeeded(output, arguments)?).trim().to_owned())),
        }
    }

    pub(crate) fn commit(&self, name: &str) -> Result<Option<String>, Error> {
        self.find(&["rev-parse", "--verify", "--quiet", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    /// The output of a command that was given `-z`.
    pub(crate) fn records(&self, arguments: &[&str]) -> Result<Vec<OsString>, Error> {
        let bytes = self.bytes(arguments)?;
        let records = bytes.split(|&byte| byte == 0).filter(|record| !record.is_empty());
        Ok(records.map(|record| OsStr::from_bytes(record).to_owned()).collect())
    }

    pub(crate) fn bytes(&self, arguments: &[&str]) -> Result<Vec<u8>, Error> {
        succeeded(self.output(arguments, None)?, arguments)
    }

    /// For lists that may not fit on a command line, or may not be UTF-8.
    pub(crate) fn bytes_for(&self, arguments: &[&str], input: impl Into<Vec<u8>>) -> Result<Vec<u8>, Error> {
        let output = child::output_for_input(&mut self.command(arguments), input.into(), self.time_left());
        succeeded(output.map_err(|error| self.not_run(arguments, &error))?, arguments)
    }

    /// The first `most` bytes of a diff. Some of git's diffs exit with 1 to say that there is a difference.
    pub(crate) fn start_of_diff(
        &self,
        arguments: &[&str],
        last: impl AsRef<OsStr>,
        most: usize,
    ) -> Result<Vec<u8>, Error> {
        let output = child::start_of_output(self.command(arguments).arg(last), most as u64, self.time_left());
        match output.map_err(|error| self.not_run(arguments, &error))? {
            output if output.stdout.len() == most || output.status.code() == Some(1) => Ok(output.stdout),
            output => succeeded(output, arguments),
        }
    }

    pub(crate) fn output(&self, arguments: &[&str], last: Option<&OsStr>) -> Result<Output, Error> {
        child::output_within(self.command(arguments).args(last), self.time_left())
            .map_err(|error| self.not_run(arguments, &error))
    }

    fn command(&self, arguments: &[&str]) -> Command {
        // Given a bare name, the standard library forks, which takes the longer the larger this process is.
        let found = self.env.get("PATH").and_then(|path| child::find_program("git", path, &self.directory));
        let mut git = Command::new(found.unwrap_or_else(|| "git".into()));
        let settings = SAFE_CONFIG.iter().copied().chain(self.settings.iter().map(String::as_str));
        git.args(settings.flat_map(|setting| ["-c", setting])).args(arguments);
        git.env_clear().envs(&self.env).current_dir(&self.directory);
        git
    }

    fn not_run(&self, arguments: &[&str], error: &io::Error) -> Error {
        match error.kind() {
            io::ErrorKind::NotFound if self.directory.is_dir() => Error("git is not on the PATH".to_owned()),
            _ => Error(format!("git {} failed in {}: {error}", verb(arguments), self.directory.display())),
        }
    }
}

pub(crate) fn succeeded(output: Output, arguments: &[&str]) -> Result<Vec<u8>, Error> {
    if output.status.success() {
        return Ok(output.stdout);
    }
    if output.status.code().is_none() {
        return Err(Error(format!("git {} failed: {KILLED}", verb(arguments))));
    }
    let said = String::from_utf8_lossy(&output.stderr);
    let cause = said.lines().find_map(|line| line.strip_prefix("fatal: ").or(line.strip_prefix("error: ")));
    Err(Error(format!(
        "git {} failed: {}",
        verb(arguments),
        cause.or(said.lines().last()).unwrap_or("no word why")
    )))
}

fn verb<'a>(arguments: &[&'a str]) -> &'a str {
    arguments.first().copied().unwrap_or_default()
}
