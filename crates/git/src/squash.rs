//! Telling whether a branch has a commit's work without having the commit, as after a squash or a rebase.
//!
//! It has if, at some commit of its own, merging the work again would have changed nothing, and none of the work has
//! been undone since. Any doubt counts as no. Nothing is written to the repository, and no merge driver is run.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs;
use std::time::Duration;

use crate::{Error, Git};

const TO_DECIDE: Duration = Duration::from_secs(60);
/// Of the target's commits that touch the same files, and of the work's own.
const MOST_COMMITS: &str = "--max-count=1000";
const RAW_DIFF: [&str; 5] = ["diff-tree", "-r", "-z", "--raw", "--no-commit-id"];
const NO_FILE: &str = "000000";

type FileName = Vec<u8>;

/// A file in one commit, as `diff-tree --raw` gives it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Version {
    mode: String,
    blob: String,
}

struct Change {
    name: FileName,
    old: Version,
    new: Version,
    /// It has become a file of another name.
    is_moved: bool,
}

/// What has become of a change in one commit of the target. The worst comes last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fate {
    Present,
    /// Its lines are neither as they were before the change nor as it left them.
    Overwritten,
    /// Merging the change would bring something.
    Missing,
}

struct Comparison<'a> {
    git: &'a Git,
    /// By the blobs from before the change, from after it, and of the target.
    merges: BTreeMap<[String; 3], Fate>,
}

impl Git {
    /// Whether `tip` has the commit or all of its work. Both are full ids.
    pub(crate) fn has_work(&self, tip: &str, commit: &str) -> Result<bool, Error> {
        let git = crate::isolated::offline(&self.within(TO_DECIDE)).with("GIT_LITERAL_PATHSPECS", "1");
        Comparison { git: &git, merges: BTreeMap::new() }.has_work(tip, commit)
    }
}

impl Comparison<'_> {
    fn has_work(&mut self, tip: &str, commit: &str) -> Result<bool, Error> {
        let git = self.git;
        let Some(base) = git.find(&["merge-base", commit, tip])? else { return Ok(false) };
        if base == commit {
            return Ok(true);
        }
        let work = changes(&git.bytes(&[&RAW_DIFF[..], &["--no-renames", &base, commit]].concat())?);
        if work.is_empty() {
            // The target has been merged back in since the squash, or else the commits cancel each other out.
            return match git.commit(&format!("{commit}^2"))?.and(git.commit(&format!("{commit}^"))?) {
                Some(before_merge) => self.has_work(tip, &before_merge),
                None => Ok(false),
            };
        }
        let history = self.history(tip, &base, &work)?;
        let history: Vec<Vec<&str>> = history.lines().map(|line| line.split(' ').collect()).collect();
        let parents = BTreeMap::from_iter(history.iter().filter_map(|commits| commits.split_first()));
        let mut queue = VecDeque::from_iter(history.first().map(|newest| newest[0]));
        let mut seen = BTreeSet::new();
        while let Some(candidate) = queue.pop_front() {
            let Some(older) = parents.get(&candidate).filter(|_| seen.insert(candidate)) else { continue };
            let theirs = changes(&git.bytes(&[&RAW_DIFF[..], &["-M", commit, candidate]].concat())?);
            let theirs = BTreeMap::from_iter(theirs.iter().map(|change| (&change.name, change)));
            match self.fate_of(&work, &theirs)? {
                Fate::Missing => {}
                Fate::Overwritten => queue.extend(older.iter().copied()),
                Fate::Present => {
                    // A commit that takes back part of the work leaves no trace in their sum.
                    let lacks_a_step = self.fate_of(&self.steps(tip, commit)?, &theirs)? == Fate::Missing;
                    return Ok(!lacks_a_step && (seen.len() == 1 || !self.is_reverted(tip, candidate)?));
                }
            }
        }
        Ok(false)
    }

    /// The target's commits that touch the same files, the newest first, each on a line with its parents among them.
    fn history(&self, tip: &str, base: &str, work: &[Change]) -> Result<String, Error> {
        let mut input = format!("{tip}\n^{base}\n--\n").into_bytes();
        if work.iter().all(|change| !change.name.contains(&b'\n') && !change.name.ends_with(b"\r")) {
            input.extend(work.iter().flat_map(|change| change.name.iter().chain(b"\n")));
        }
        let listing = ["rev-list", "--topo-order", "--parents", MOST_COMMITS, "--stdin"];
        Ok(String::from_utf8_lossy(&self.git.bytes_for(&listing, input)?).into_owned())
    }

    /// What each of the work's commits changes.
    fn steps(&self, tip: &str, commit: &str) -> Result<Vec<Change>, Error> {
        let own = self.git.bytes(&["rev-list", "--no-merges", MOST_COMMITS, commit, "--not", tip, "--"])?;
        Ok(changes(&self.git.bytes_for(&[&RAW_DIFF[..], &["--no-renames", "--stdin"]].concat(), own)?))
    }

    /// A revert that met a conflict looks like any other change of the same lines, but for its message.
    fn is_reverted(&self, tip: &str, squash: &str) -> Result<bool, Error> {
        let pattern = format!("--grep=This reverts commit {squash:.7}");
        Ok(!self.git.text(&["rev-list", "-1", &pattern, tip, "--not", squash, "--"])?.is_empty())
    }

    /// `theirs` leads from the work's last commit to one of the target.
    fn fate_of(&mut self, work: &[Change], theirs: &BTreeMap<&FileName, &Change>) -> Result<Fate, Error> {
        let mut worst = Fate::Present;
        for Change { name, old: before, .. } in work {
            worst = worst.max(match theirs.get(name) {
                None => Fate::Present,
                Some(Change { is_moved: true, .. }) => Fate::Overwritten,
                Some(Change { old: after, new: target, .. }) => self.fate_of_file(before, after, target)?,
            });
            if worst == Fate::Missing {
                break;
            }
        }
        Ok(worst)
    }

    fn fate_of_file(&mut self, before: &Version, after: &Version, target: &Version) -> Result<Fate, Error> {
        let plain_fate = |before: &String, after, target| match () {
            () if before == after || target == after => Fate::Present,
            () if target == before => Fate::Missing,
            () => Fate::Overwritten,
        };
        let are_files = [before, after, target].iter().all(|version| version.mode.starts_with("100"));
        let of_contents = match plain_fate(&before.blob, &after.blob, &target.blob) {
            Fate::Overwritten if are_files => {
                self.merge([before, after, target].map(|it| it.blob.clone()))?
            }
            plain => plain,
        };
        Ok(of_contents.max(plain_fate(&before.mode, &after.mode, &target.mode)))
    }

    fn merge(&mut self, blobs: [String; 3]) -> Result<Fate, Error> {
        if let Some(fate) = self.merges.get(&blobs) {
            return Ok(*fate);
        }
        let folder = tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))?;
        let mut target = Vec::new();
        for (name, blob) in ["before", "after", "target"].iter().zip(&blobs) {
            target = self.git.bytes(&["cat-file", "blob", blob])?;
            fs::write(folder.path().join(name), &target).map_err(Error::at(folder.path()))?;
        }
        let merge = |flags: &[&str]| {
            let arguments = [&["merge-file", "--stdout"], flags, &["target", "before", "after"]].concat();
            self.git.at(folder.path()).output(&arguments, None)
        };
        // It fails for a binary file, and without `--ours` for a conflict.
        let fate = match merge(&["--ours"])? {
            merged if !merged.status.success() => Fate::Overwritten,
            merged if merged.stdout != target => Fate::Missing,
            _ if merge(&[])?.status.success() => Fate::Present,
            _ => Fate::Overwritten,
        };
        self.merges.insert(blobs, fate);
        Ok(fate)
    }
}

/// A rename becomes two changes, one for each name.
fn changes(raw: &[u8]) -> Vec<Change> {
    let (mut fields, mut changes) = (raw.split(|&byte| byte == 0), Vec::new());
    while let Some((header, name)) = fields.next().zip(fields.next()) {
        let header = String::from_utf8_lossy(header);
        let words = Vec::from_iter(header.trim_start_matches(':').split(' '));
        let [old_mode, new_mode, old_blob, new_blob, status] = words[..] else { continue };
        let version = |mode: &str, blob: &str| Version { mode: mode.to_owned(), blob: blob.to_owned() };
        let (old, new) = (version(old_mode, old_blob), version(new_mode, new_blob));
        let is_moved = status.starts_with('R');
        if is_moved && let Some(name) = fields.next() {
            let old = version(NO_FILE, &"0".repeat(old_blob.len()));
            changes.push(Change { name: name.to_vec(), old, new: new.clone(), is_moved: false });
        }
        changes.push(Change { name: name.to_vec(), old, new, is_moved });
    }
    changes
}
