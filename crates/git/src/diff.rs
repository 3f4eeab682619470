//! Diffs for a person to read. They look the same whatever git's config says, and nothing is written for them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crate::status::Status;
use crate::{Error, Git};

const FORMAT: &[&str] =
    &["-p", "-M", "--no-ext-diff", "--no-textconv", "--no-color", "--src-prefix=a/", "--dst-prefix=b/"];
/// The settings that have no flag, or whose flag an older git lacks.
const SETTINGS: &[&str] = &[
    "core.abbrev=auto",
    "core.quotePath=false",
    "diff.indentHeuristic=true",
    "diff.orderFile=/dev/null",
    "diff.relative=false",
    "diff.renameLimit=1000",
    "diff.suppressBlankEmpty=false",
];
/// These would change the lines of context, or the meaning of a pathspec.
const VARIABLES: &[(&str, &str)] =
    &[("GIT_DIFF_OPTS", ""), ("GIT_LITERAL_PATHSPECS", "0"), ("GIT_ICASE_PATHSPECS", "0")];
/// Each takes a process.
const MOST_UNTRACKED: usize = 500;
/// For all the processes of one diff.
pub(crate) const FOR_A_DIFF: Duration = Duration::from_secs(20);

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

impl Git {
    /// `longest` is in bytes. Binary files are in it unless they would crowd out the rest.
    pub(crate) fn diff_of_commits(&self, start: &str, commit: &str, longest: usize) -> Result<Diff, Error> {
        let read = |more: &[&str]| {
            let arguments = [&["diff-tree", "-r"], FORMAT, more, &[start, commit]].concat();
            Ok(Diff::of(self.for_diffs().start_of_diff(&arguments, "--", longest + 1)?, longest))
        };
        read(&["--binary"]).and_then(|whole| if whole.is_cut { read(&[]) } else { Ok(whole) })
    }

    /// From `start` to the files as they are now, without `imports`. It must run in the top folder.
    pub(crate) fn diff_of_files(
        &self,
        start: &str,
        imports: &BTreeSet<PathBuf>,
        longest: usize,
    ) -> Result<Diff, Error> {
        let git = self.for_diffs().within(FOR_A_DIFF);
        let excluded = Vec::from_iter(imports.iter().map(|it| format!(":(exclude,literal){}", it.display())));
        let mut arguments = [&["diff-index", "--ignore-submodules=dirty"], FORMAT, &[start, "--"]].concat();
        arguments.extend(excluded.iter().map(String::as_str));
        let mut bytes = git.start_of_diff(&arguments, ".", longest + 1)?;

        let Status { mut untracked, untracked_repositories, .. } = Status::of(&git)?;
        let is_wanted = |path: &PathBuf| !path.ancestors().any(|it| imports.contains(it));
        untracked.retain(is_wanted);
        bytes.extend(untracked_repositories.iter().filter(|path| is_wanted(path)).flat_map(|it| nested(it)));
        let as_new = [&["diff", "--no-index"], FORMAT, &["--", "/dev/null"]].concat();
        for path in untracked.iter().take(MOST_UNTRACKED) {
            let Some(room) = longest.checked_sub(bytes.len()) else { break };
            // A lone dash would stand for the standard input.
            let path = if path == Path::new("-") { Path::new("./-") } else { path };
            match git.start_of_diff(&as_new, path, room + 1) {
                Err(_) if git.time_left().is_zero() => return Ok(Diff { bytes, is_cut: true }),
                more => bytes.extend(more?),
            }
        }
        let diff = Diff::of(bytes, longest);
        Ok(Diff { is_cut: diff.is_cut || untracked.len() > MOST_UNTRACKED, ..diff })
    }

    /// From `start` to the files that the index names, as they are now. It must run in the top folder.
    pub(crate) fn diff_of_index<'a>(
        &self,
        start: &str,
        repositories: impl Iterator<Item = &'a PathBuf>,
        with_binary_files: bool,
        longest: usize,
    ) -> Result<Diff, Error> {
        let mut arguments = [&["diff-index", "--ignore-submodules=dirty"], FORMAT].concat();
        arguments.extend(with_binary_files.then_some("--binary").into_iter().chain([start]));
        let mut bytes = self.for_diffs().start_of_diff(&arguments, "--", longest + 1)?;
        bytes.extend(repositories.flat_map(|path| nested(path)));
        Ok(Diff::of(bytes, longest))
    }

    fn for_diffs(&self) -> Self {
        let git = SETTINGS.iter().fold(self.clone(), |git, setting| git.with_setting(*setting));
        VARIABLES.iter().fold(git, |git, (name, value)| git.with(name, value))
    }
}

/// `git apply` passes over such a line.
fn nested(repository: &Path) -> Vec<u8> {
    format!("Nested repository: {}\n", repository.to_string_lossy().replace(char::is_control, "?"))
        .into_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_later_deadline_gives_no_more_time() {
        let git = Git::new(Path::new("/"), &Default::default());
        assert!(git.within(Duration::ZERO).for_diffs().within(FOR_A_DIFF).time_left().is_zero());
        assert_eq!(git.within(Duration::from_hours(1)).time_left(), git.time_left());
    }
}
