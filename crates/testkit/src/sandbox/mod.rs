//! A home folder, an environment and a model that belong to one test.

mod agents;
mod claude;
mod codex;
mod evidence;
mod gemini;
pub(crate) mod namespaces;
mod opencode;

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::Duration;

use evidence::Evidence;
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

use crate::{MockModel, process, tool};

/// Runs `test` where the real agents can reach nothing but the mock model: in new mount, pid and network
/// namespaces, as their root, with a private `/tmp`. Every process inside ends with the test.
///
/// It gets there by running the calling test again, so make this call the test's whole body: anything
/// around it runs twice. A benchmark's `main` works too. Fails if the agents aren't installed or the
/// namespaces can't be made.
#[track_caller]
pub fn isolated(test: impl FnOnce(&Sandbox)) {
    let limit = namespaces::TIME_LIMIT;
    if !namespaces::are_entered() {
        return print!("{}", namespaces::rerun_current_test(&agents::folder(), &Value::Null, limit).1);
    }
    run_inside(limit, |sandbox, _| {
        test(sandbox);
        Value::Null
    });
}

/// Like [`isolated`], for a caller that needs one sandbox after another, a result from each, or more time.
///
/// Each call runs the caller again as far as its first call, which does the `job` on this call's `input`. So
/// every call must have the same `job` and `limit`. What a job prints is shown only if it fails.
#[track_caller]
pub fn isolated_job(input: &Value, limit: Duration, job: impl FnOnce(&Sandbox, Value) -> Value) -> Value {
    if !namespaces::are_entered() {
        return namespaces::rerun_current_test(&agents::folder(), input, limit).0;
    }
    run_inside(limit, job);
    std::process::exit(0)
}

/// Whether this is the second run of the caller, the one inside the namespaces.
pub fn is_isolated() -> bool {
    namespaces::are_entered()
}

#[track_caller]
fn run_inside(limit: Duration, job: impl FnOnce(&Sandbox, Value) -> Value) {
    let input = namespaces::report_start();
    let sandbox = Sandbox::create(Some(agents::folder().join("bin")));
    let result = sandbox.evidence.show_if_stuck(limit, || job(&sandbox, input));
    namespaces::report_success(&result);
}

/// Runs `test` with a temporary home folder. This needs no privileges and no installed tools, and it
/// shares the machine's network, `/tmp` and process table, so it is no place for a real agent.
///
/// Afterwards it ends every process whose `HOME` is in the sandbox, or that has no environment and names a
/// path in it.
pub fn scratch(test: impl FnOnce(&Sandbox)) {
    test(&Sandbox::create(None));
}

/// What [`isolated`] and [`scratch`] lend to a test.
pub struct Sandbox {
    // Fields drop in this order: the processes stop writing, their logs are shown, and then the files go.
    _processes: process::Scope,
    evidence: Evidence,
    model: MockModel,
    _folder: TempDir,
    root: PathBuf,
    agents_bin: Option<PathBuf>,
    /// A process whose namespaces its commands enter, or 0.
    machine: AtomicU32,
    /// What [`set_env`](Self::set_env) has changed.
    variables: Mutex<BTreeMap<String, String>>,
}

impl Sandbox {
    fn create(agents_bin: Option<PathBuf>) -> Self {
        // Not $TMPDIR, which can be so long that a socket's path under it exceeds the limit of 104 bytes.
        let folder = TempDir::with_prefix_in("dw-", "/tmp").expect("can't create a folder in /tmp");
        let root = folder.path().canonicalize().expect("can't resolve the sandbox's folder");
        let sandbox = Self {
            _processes: process::Scope::enter(&root),
            evidence: Evidence::default(),
            model: MockModel::start(),
            _folder: folder,
            root,
            agents_bin,
            machine: AtomicU32::new(0),
            variables: Mutex::default(),
        };
        for folder in [sandbox.home(), sandbox.work(), sandbox.bin()] {
            create_folder(&folder);
        }
        for seed_home in [claude::seed_home, codex::seed_home, opencode::seed_home, gemini::seed_home] {
            seed_home(&sandbox);
        }
        sandbox.trust(sandbox.work());
        sandbox
    }

    /// Another home folder and model in the same test.
    pub fn sibling(&self) -> Self {
        Self::create(self.agents_bin.clone())
    }

    pub(crate) fn run_commands_in(&self, machine: u32) {
        self.machine.store(machine, Ordering::Relaxed);
    }

    /// The canonical folder that holds [`home`](Self::home), [`work`](Self::work) and [`bin`](Self::bin).
    pub fn root(&self) -> PathBuf {
        self.root.clone()
    }

    pub fn home(&self) -> PathBuf {
        self.root.join("home")
    }

    /// The working directory of commands. The agents trust it.
    pub fn work(&self) -> PathBuf {
        self.root.join("work")
    }

    /// First on `PATH`, and empty until the test puts something there.
    pub fn bin(&self) -> PathBuf {
        self.root.join("bin")
    }

    pub fn model(&self) -> &MockModel {
        &self.model
    }

    /// The whole environment of a [`command`](Self::command).
    pub fn env(&self) -> Vec<(String, String)> {
        let text = |path: &Path| path.display().to_string();
        let mut path = vec![text(&self.bin())];
        path.extend(self.agents_bin.as_deref().map(text));
        path.extend(["/usr/bin".into(), "/bin".into()]);
        let common = [
            ("HOME", text(&self.home())),
            ("PATH", path.join(":")),
            ("LANG", "C.UTF-8".into()),
            ("TERM", "xterm-256color".into()),
            ("SHELL", "/bin/bash".into()),
            ("DOGWATCH_HOME", text(&self.home().join("dogwatch"))),
            // Keeps a bare `tmux` away from the developer's own server.
            ("TMUX_TMPDIR", text(&self.root)),
        ];
        // Compiling Gemini's bundle is a third of its start, so the tests share the result.
        let cache =
            self.agents_bin.iter().map(|bin| ("NODE_COMPILE_CACHE", text(&bin.with_file_name("compiled"))));
        let all = common.into_iter().chain(cache).chain(claude::env(&self.model)).chain(codex::env());
        let all = all.chain(opencode::env(self)).chain(gemini::env(&self.model));
        let mut all: BTreeMap<_, _> = all.map(|(name, value)| (name.to_owned(), value)).collect();
        for (name, value) in self.variables.lock().unwrap().clone() {
            drop(if value.is_empty() { all.remove(&name) } else { all.insert(name, value) });
        }
        all.into_iter().collect()
    }

    /// Sets a variable for every later command, as a user's profile would. An empty value unsets it.
    pub fn set_env(&self, name: &str, value: &str) {
        self.variables.lock().unwrap().insert(name.to_owned(), value.to_owned());
    }

    /// Puts a release that `scripts/install-test-tools` has installed apart in front of the pinned agents, and
    /// returns its folder of programs.
    #[track_caller]
    pub fn use_release(&self, folder: &str) -> PathBuf {
        let (pinned, programs) = (self.agent(""), agents::folder().join(folder).join("bin"));
        assert!(programs.exists(), "{} is missing; run scripts/install-test-tools", programs.display());
        let path =
            std::env::join_paths([self.bin(), programs.clone(), pinned, "/usr/bin".into(), "/bin".into()]);
        self.set_env("PATH", &path.expect("a folder has a colon in its name").to_string_lossy());
        programs
    }

    /// Lays a writable layer over `/etc` that no process outside the test sees. Only when [`isolated`].
    #[track_caller]
    pub fn private_etc(&self) {
        assert!(namespaces::are_entered(), "private_etc only works in sandbox::isolated");
        let [upper, work] = ["etc", "etc-work"].map(|name| self.root.join(name));
        [&upper, &work].into_iter().for_each(|folder| create_folder(folder));
        let options = format!("lowerdir=/etc,upperdir={},workdir={}", upper.display(), work.display());
        tool::run(self.command("/bin/mount").args(["-t", "overlay", "-o", &options, "private-etc", "/etc"]));
    }

    /// A command with [`env`](Self::env) and nothing else, in [`work`](Self::work), with no input.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = match self.machine.load(Ordering::Relaxed) {
            0 => Command::new(program),
            pid => {
                let mut enter = Command::new("/usr/bin/nsenter");
                enter.args([format!("--target={pid}"), format!("--pid=/proc/{pid}/ns/pid_for_children")]);
                enter.args(["--mount", "--net", "--uts", "env", "--chdir"]).arg(self.work()).arg(program);
                enter
            }
        };
        command.env_clear().envs(self.env()).current_dir(self.work()).stdin(Stdio::null());
        command
    }

    /// Writes a file, creating its folders, and returns its path. A relative one starts at [`work`](Self::work).
    pub fn write(&self, path: impl AsRef<Path>, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.work().join(path);
        create_folder(path.parent().expect("a file has a folder"));
        fs::write(&path, contents).unwrap_or_else(|error| panic!("can't write {}: {error}", path.display()));
        path
    }

    /// Puts an executable in [`bin`](Self::bin), replacing any of that name. Without `#!` it is for `/bin/sh`.
    pub fn script(&self, name: &str, body: &str) -> PathBuf {
        let interpreter = if body.starts_with("#!") { "" } else { "#!/bin/sh\n" };
        let draft = NamedTempFile::new_in(&self.root).expect("can't create a file in the sandbox");
        self.write(draft.path(), format!("{interpreter}{body}\n"));
        // Another process makes the copy. If this one had it open for writing, a fork in another test's
        // thread could inherit the descriptor, and running the script would fail with ETXTBSY.
        let path = self.bin().join(name);
        tool::run(self.command("/usr/bin/install").args(["-m", "755"]).arg(draft.path()).arg(&path));
        path
    }

    /// The pinned Claude Code itself, whatever [`bin`](Self::bin) puts in front of it. Only when [`isolated`].
    #[track_caller]
    pub fn claude(&self) -> PathBuf {
        self.agent("claude")
    }

    /// Like [`claude`](Self::claude), for that or for `codex`, `opencode` or `gemini`.
    #[track_caller]
    pub fn agent(&self, name: &str) -> PathBuf {
        self.agents_bin.as_ref().expect("the real agent may only run in sandbox::isolated").join(name)
    }

    /// Creates `folder` if need be, and spares it the agents' question whether to trust it.
    pub fn trust(&self, folder: impl AsRef<Path>) {
        let folder = self.work().join(folder);
        create_folder(&folder);
        let folder = folder.canonicalize().expect("can't resolve the folder to trust");
        claude::trust(self, &folder);
        codex::trust(self, &folder);
    }

    /// Prints the end of this file, or of each file under this folder, if the test fails.
    pub fn keep_on_failure(&self, path: impl AsRef<Path>) {
        self.evidence.add(self.work().join(path));
    }

    /// Mounts an empty file system of `bytes`, rounded up to whole pages. Only when [`isolated`].
    #[track_caller]
    pub fn small_disk(&self, path: impl AsRef<Path>, bytes: u64) {
        assert!(namespaces::are_entered(), "small_disk only works in sandbox::isolated");
        let path = self.work().join(path);
        create_folder(&path);
        // To tmpfs, a size of zero means no limit.
        let options = format!("size={},mode=700", bytes.max(1));
        tool::run(self.command("/bin/mount").args(["-t", "tmpfs", "-o", &options, "small-disk"]).arg(path));
    }
}

fn create_folder(path: &Path) {
    fs::create_dir_all(path).unwrap_or_else(|error| panic!("can't create {}: {error}", path.display()));
}
