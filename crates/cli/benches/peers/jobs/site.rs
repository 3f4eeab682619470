//! A repository in a sandbox of its own, and the times that its jobs' commands write down.

use std::fs;
use std::path::PathBuf;
use std::thread::sleep;
use std::time::{Duration, Instant};

use dogwatch_testkit::Sandbox;
use tempfile::TempDir;

use crate::tools::run;

pub const CHECK: &str = "sh check.sh";
const BETWEEN_LOOKS: Duration = Duration::from_millis(250);
const STALLED_AFTER: Duration = Duration::from_mins(1);

#[derive(Clone, Copy, PartialEq)]
pub enum Storage {
    /// That of cargo's target folder.
    Disk,
    /// Where a sync costs nothing.
    Memory,
}

pub struct Site {
    pub sandbox: Sandbox,
    _on_disk: Option<TempDir>,
}

/// A job's first act, or the end of a check.
pub struct Stamp {
    pub is_start: bool,
    /// In milliseconds since 1970.
    pub at: f64,
}

impl Site {
    pub fn new(outer: &Sandbox, storage: Storage) -> Self {
        let sandbox = outer.sibling();
        let on_disk = (storage == Storage::Disk).then(|| {
            let disk = TempDir::new_in(env!("CARGO_TARGET_TMPDIR")).expect("a folder on the disk");
            let mount =
                r#"for it in home work; do mkdir "$1/$it" && mount --bind "$1/$it" "$2/$it" || exit; done"#;
            let [from, to] = [disk.path(), &sandbox.root()].map(|path| path.display().to_string());
            run(&sandbox, &["sh", "-c", mount, "mount", &from, &to]);
            disk
        });
        let site = Self { sandbox, _on_disk: on_disk };
        let home = site.sandbox.home();
        site.sandbox.write(
            home.join(".gitconfig"),
            "[user]\nname = Bench\nemail = bench@example.com\n[maintenance]\nauto = false\n",
        );
        site.sandbox.write("check.sh", site.stamp("checked"));
        site.shell("git init -q -b main && git add -A && git commit -qm Start");
        site
    }

    pub fn shell(&self, line: &str) -> String {
        run(&self.sandbox, &["sh", "-c", line])
    }

    /// What a job does in its worktree.
    pub fn work(&self, number: usize, pause: Duration) -> String {
        let (start, pause) = (self.stamp("started"), pause.as_secs_f64());
        format!(
            "{start} && sleep {pause} && echo {number} > {number}.txt && git add -A && git commit -qm {number}"
        )
    }

    fn stamp(&self, word: &str) -> String {
        format!("date '+{word} %s%N' >> {}", self.stamps_file().display())
    }

    fn stamps_file(&self) -> PathBuf {
        self.sandbox.root().join("stamps")
    }

    pub fn stamps(&self) -> Vec<Stamp> {
        let text = fs::read_to_string(self.stamps_file()).unwrap_or_default();
        let stamp = |line: &str| {
            let (word, nanoseconds) = line.split_once(' ')?;
            Some(Stamp { is_start: word == "started", at: nanoseconds.parse::<f64>().ok()? / 1e6 })
        };
        text.lines().filter_map(stamp).collect()
    }

    /// It asks neither queue, since an answer would add to that one's cost.
    pub fn wait_for_starts(&self, wanted: usize) {
        let (mut seen, mut since) = (0, Instant::now());
        while seen < wanted {
            sleep(BETWEEN_LOOKS);
            let starts = self.stamps().iter().filter(|stamp| stamp.is_start).count();
            if starts > seen {
                (seen, since) = (starts, Instant::now());
            }
            assert!(since.elapsed() < STALLED_AFTER, "only {seen} of {wanted} jobs have started");
        }
    }
}
