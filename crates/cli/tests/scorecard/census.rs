//! The process table over time, read from `/proc` with no help from dogwatch.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::cast;
use crate::record::{Time, now};

const FORKED_WITHOUT_EXEC: u32 = 0x40;

/// One program in one process. It surely ran from `first_seen` to `last_seen`, and maybe a little longer.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Life {
    pub pid: u32,
    pub parent: u32,
    pub program: String,
    pub arguments: Vec<String>,
    /// By its working directory.
    pub session: Option<String>,
    /// It has yet to run a program of its own, so it looks just like its parent.
    pub is_fork: bool,
    pub is_agent: bool,
    pub first_seen: Time,
    pub last_seen: Time,
}

impl Life {
    pub fn spans(&self, at: Time) -> bool {
        (self.first_seen..=self.last_seen).contains(&at)
    }
}

pub struct Census {
    work: PathBuf,
    depth: usize,
    living: HashMap<u32, Life>,
    ended: Vec<Life>,
}

impl Census {
    /// Each session has its directory in `work`, with `depth` folders between.
    pub fn new(work: PathBuf, depth: usize) -> Self {
        Self { work, depth, living: HashMap::new(), ended: Vec::new() }
    }

    pub fn take(&mut self) {
        let names = fs::read_dir("/proc").unwrap().flatten().map(|entry| entry.file_name());
        let mut living = HashMap::new();
        for pid in names.filter_map(|name| name.to_str()?.parse::<u32>().ok()) {
            let before = now();
            // A zombie has no program.
            let Some(program) = program_of(pid) else { continue };
            if self.living.get(&pid).is_some_and(|life| life.program == program && !life.is_fork) {
                living.extend(self.living.remove(&pid).map(|life| (pid, Life { last_seen: before, ..life })));
            } else if let Some(life) = self.meet(pid, program) {
                living.insert(pid, life);
            }
        }
        self.ended.extend(std::mem::replace(&mut self.living, living).into_values());
    }

    fn meet(&self, pid: u32, program: String) -> Option<Life> {
        let (before, first_seen) = (now(), now() + 1);
        let folder = Path::new("/proc").join(pid.to_string());
        let words = |file: &str| {
            let bytes = fs::read(folder.join(file)).unwrap_or_default();
            String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect::<Vec<_>>()
        };
        let stat = fs::read_to_string(folder.join("stat")).ok()?;
        let field = |place: usize| stat.rsplit_once(") ")?.1.split(' ').nth(place)?.parse::<u32>().ok();
        let (parent, is_fork) = (field(1)?, field(6)? & FORKED_WITHOUT_EXEC != 0);
        // In the middle of an exec it has no arguments yet.
        let arguments = Some(words("cmdline")).filter(|arguments| !arguments.is_empty())?;
        let directory = fs::read_link(folder.join("cwd")).ok()?;
        let session =
            directory.strip_prefix(&self.work).ok().and_then(|rest| rest.iter().nth(self.depth)?.to_str());
        let is_agent = !is_fork && cast::is_agent(&program, &arguments, &words("environ"));
        let (session, last_seen) = (session.map(str::to_owned), before);
        Some(Life { pid, parent, program, arguments, session, is_fork, is_agent, first_seen, last_seen })
    }

    pub fn find(&self, is_wanted: impl Fn(&Life) -> bool) -> Option<&Life> {
        self.living.values().find(|life| is_wanted(life))
    }

    pub fn living(&self) -> impl Iterator<Item = &Life> {
        self.living.values()
    }

    /// Its agent, and then the agent's ancestors.
    pub fn lineage(&self, session: &str) -> impl Iterator<Item = &Life> {
        let agent = self.find(|life| life.is_agent && life.session.as_deref() == Some(session));
        std::iter::successors(agent, |life| self.living.get(&life.parent))
    }

    pub fn into_lives(self) -> Vec<Life> {
        self.ended.into_iter().chain(self.living.into_values()).filter(is_of_the_round).collect()
    }
}

/// As against the test itself, and what keeps its machine up.
pub fn is_of_the_round(life: &Life) -> bool {
    life.session.is_some() || life.program.starts_with("dogwatch")
}

fn program_of(pid: u32) -> Option<String> {
    Some(fs::read_link(format!("/proc/{pid}/exe")).ok()?.file_name()?.to_str()?.to_owned())
}
