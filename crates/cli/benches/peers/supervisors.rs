//! The same hundred programs, under each supervisor.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{BufRead, BufReader, Lines};
use std::os::unix::fs::symlink;
use std::process::Stdio;

use dogwatch_testkit::Sandbox;
use serde_json::json;

use crate::tools::{PROGRAM, RESUME_AT_ONCE, configure, dogwatch, run, started_by};

pub const SESSIONS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub enum Supervisor {
    Dogwatch,
    Tmux,
    Runit,
    Supervisord,
    Pm2,
}

pub struct Running {
    pub name: &'static str,
    /// Without the programs.
    pub own_processes: Vec<u32>,
    /// The oldest first.
    pub programs: VecDeque<u32>,
    pub listing: Vec<String>,
    births: Lines<BufReader<File>>,
}

impl Supervisor {
    pub const ALL: [Self; 5] = [Self::Dogwatch, Self::Tmux, Self::Runit, Self::Supervisord, Self::Pm2];

    pub fn start(self, sandbox: &Sandbox) -> Running {
        let name = ["dogwatch", "tmux", "runit", "supervisord", "pm2"][self as usize];
        let pipe = sandbox.root().join(name).display().to_string();
        run(sandbox, &["mkfifo", &pipe]);
        // Open for writing too, so that it never ends.
        let births =
            BufReader::new(File::options().read(true).write(true).open(&pipe).expect("a pipe")).lines();
        let program =
            sandbox.script(&format!("{name}-program"), &format!("echo $$ >{pipe}\nexec sleep 86400"));
        let mut running =
            Running { name, own_processes: vec![], programs: [].into(), listing: vec![], births };
        let start = || {
            running.listing = self.launch(sandbox, &program.display().to_string());
            (0..SESSIONS).for_each(|_| running.next_birth());
        };
        running.own_processes = started_by(start, |name| name != "sleep");
        running.own_processes.retain(|pid| !running.programs.contains(pid));
        running
    }

    /// Returns the command that lists the programs.
    #[expect(clippy::zombie_processes, reason = "runsvdir ends with the sandbox")]
    fn launch(self, sandbox: &Sandbox, program: &str) -> Vec<String> {
        let names = (0..SESSIONS).map(|number| format!("s{number}"));
        let words = |words: &[&str]| words.iter().map(ToString::to_string).collect::<Vec<_>>();
        let here = sandbox.work().display().to_string();
        match self {
            Self::Dogwatch => {
                configure(sandbox, RESUME_AT_ONCE);
                // As most directories of agents are, and dogwatch follows their branches.
                run(sandbox, &["git", "init", "--quiet"]);
                for name in names {
                    dogwatch(sandbox, &["run", "command", "--detach", "--name", &name, "--", program]);
                }
                words(&[PROGRAM, "ls"])
            }
            Self::Tmux => {
                for name in names {
                    run(sandbox, &["tmux", "-f", "/dev/null", "new-session", "-d", "-s", &name, program]);
                }
                words(&["tmux", "list-panes", "-a"])
            }
            Self::Runit => {
                let folders: Vec<String> = names.map(|name| format!("{here}/services/{name}")).collect();
                for folder in &folders {
                    std::fs::create_dir_all(folder).expect("a folder");
                    symlink(program, format!("{folder}/run")).expect("a link");
                }
                sandbox
                    .command("runsvdir")
                    .arg("services")
                    .stdout(Stdio::null())
                    .spawn()
                    .expect("runit runs");
                [words(&["sv", "status"]), folders].concat()
            }
            Self::Supervisord => {
                let config = format!(
                    "[supervisord]\n[unix_http_server]\nfile={here}/supervisor.sock\n\
                     [supervisorctl]\nserverurl=unix://{here}/supervisor.sock\n[rpcinterface:supervisor]\n\
                     supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface\n\
                     [program:s]\ncommand={program}\nnumprocs={SESSIONS}\nprocess_name=s%(process_num)d\n\
                     autorestart=true\nstartsecs=0\n"
                );
                sandbox.write("supervisord.conf", config);
                run(sandbox, &["supervisord", "--configuration", "supervisord.conf"]);
                words(&["supervisorctl", "--configuration", "supervisord.conf", "status"])
            }
            Self::Pm2 => {
                let app = |name| json!({ "name": name, "script": program, "interpreter": "none" });
                sandbox.write("pm2.json", json!({ "apps": names.map(app).collect::<Vec<_>>() }).to_string());
                run(sandbox, &["pm2", "start", "pm2.json"]);
                words(&["pm2", "list"])
            }
        }
    }
}

impl Running {
    /// Waits until one more program has started.
    pub fn next_birth(&mut self) {
        self.programs.push_back(self.births.next().and_then(|pid| pid.ok()?.parse().ok()).expect("a pid"));
    }
}
