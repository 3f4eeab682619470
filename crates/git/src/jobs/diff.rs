//! A job's changes, for a person to read. Nothing is written, and no program of the repository's is run for it.

use std::path::Path;

use super::status::Status;
use super::{JobTrees, records};
use crate::Error;

const PLAIN: &[&str] =
    &["-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];
/// Each takes a process.
const MOST_UNTRACKED: usize = 500;

/// The start of a diff.
#[derive(Clone, Debug, PartialEq)]
pub struct Diff {
    pub bytes: Vec<u8>,
    pub is_cut: bool,
}

impl Diff {
    fn of(mut bytes: Vec<u8>, longest: usize) -> Self {
        let is_cut = bytes.len() > longest;
        bytes.truncate(longest);
        Self { bytes, is_cut }
    }
}

impl JobTrees {
    /// `longest` is in bytes. Binary files are in it unless they would crowd out the rest.
    pub fn diff(&self, start: &str, commit: &str, longest: usize) -> Result<Diff, Error> {
        let read = |more: &[&str]| {
            let arguments = [&["diff-tree", "-r"], PLAIN, more, &[start, commit]].concat();
            Ok(Diff::of(self.git.start_of_diff(&arguments, "--", longest + 1)?, longest))
        };
        read(&["--binary"]).and_then(|whole| if whole.is_cut { read(&[]) } else { Ok(whole) })
    }

    /// What the worktree has now, committed or not, but for its imported files. `None` if it is gone.
    pub fn diff_so_far(&self, worktree: &Path, start: &str, longest: usize) -> Result<Option<Diff>, Error> {
        let Some(checkout) = self.job_at(worktree) else { return Ok(None) };
        let (git, imports) = (records::git_in(&self.git, &checkout), checkout.imports());
        // A new start may not have been merged yet, and what it adds would show as deleted.
        let merging = checkout.own.join("MERGE_HEAD").exists().then_some("MERGE_HEAD");
        let base = git.find(&Vec::from_iter(["merge-base", start, "HEAD"].into_iter().chain(merging)))?;
        let excluded: Vec<_> =
            imports.iter().map(|path| format!(":(exclude,literal){}", path.display())).collect();
        let mut arguments =
            [&["diff-index", "--ignore-submodules=dirty"], PLAIN, &[base.as_deref().unwrap_or(start), "--"]]
                .concat();
        arguments.extend(excluded.iter().map(String::as_str));
        let mut bytes = git.start_of_diff(&arguments, ".", longest + 1)?;

        let mut untracked = Status::of(&git)?.untracked;
        untracked.retain(|path| !path.ancestors().any(|it| imports.contains(it)));
        let as_new = [&["diff", "--no-index"], PLAIN, &["--", "/dev/null"]].concat();
        for path in untracked.iter().take(MOST_UNTRACKED) {
            let Some(room) = longest.checked_sub(bytes.len()) else { break };
            // A lone dash would stand for the standard input.
            let path = if path == Path::new("-") { Path::new("./-") } else { path };
            bytes.extend(git.start_of_diff(&as_new, path, room + 1)?);
        }
        let diff = Diff::of(bytes, longest);
        Ok(Some(Diff { is_cut: diff.is_cut || untracked.len() > MOST_UNTRACKED, ..diff }))
    }
}
