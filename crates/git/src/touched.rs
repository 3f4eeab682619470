//! Whether anything that a person would call work has been written since a time. Nothing is locked or written.

use std::fs::Metadata;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

use jiff::Timestamp;
use walkdir::{DirEntry, WalkDir};

use crate::isolated::offline;
use crate::{Checkout, Error, Git};

/// The kernel stamps files by a clock that can be a tick behind.
const TICK: Duration = Duration::from_millis(10);
/// Of submodules, and other repositories inside one.
const DEEPEST: usize = 2;
/// Outside a repository.
const MOST_FILES: usize = 100_000;

impl Git {
    /// In a repository: a commit, or a change to any file that git doesn't ignore. Elsewhere: a change to any file
    /// under the directory, outside its hidden folders.
    pub fn is_touched_since(&self, since: Timestamp) -> Result<bool, Error> {
        let since = since.checked_sub(TICK).unwrap_or(since);
        match Checkout::around(self.directory()) {
            Some(checkout) => self.is_checkout_touched(&checkout, since, 0),
            None => is_folder_touched(self.directory(), since),
        }
    }

    fn is_checkout_touched(
        &self,
        checkout: &Checkout,
        since: Timestamp,
        depth: usize,
    ) -> Result<bool, Error> {
        if checkout.own.join("logs/HEAD").metadata().is_ok_and(|log| is_newer(&log, since)) {
            return Ok(true);
        }
        let git = offline(&self.at(&checkout.root));
        let mut arguments = vec!["ls-files", "-z", "--cached", "--others", "--exclude-standard"];
        // For the files that `git rm` has taken out of the index.
        arguments.extend(git.commit("HEAD")?.map(|_| "--with-tree=HEAD"));
        for path in git.records(&arguments)?.into_iter().map(|name| checkout.root.join(name)) {
            let is_touched = match path.symlink_metadata() {
                Ok(found) if found.is_dir() => match Checkout::at(&path).filter(|_| depth < DEEPEST) {
                    Some(inner) => self.is_checkout_touched(&inner, since, depth + 1)?,
                    None => false,
                },
                Ok(file) => is_newer(&file, since),
                // A deletion shows in the nearest folder that is left.
                Err(_) => {
                    let folder = path.ancestors().find_map(|it| Some((it, it.symlink_metadata().ok()?)));
                    folder.is_some_and(|(path, folder)| {
                        is_newer(&folder, since) && !has_last_gained(path, &folder)
                    })
                }
            };
            if is_touched {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// Whether its last change was a new entry, such as a build's folder. The file may then have been missing before.
fn has_last_gained(path: &Path, folder: &Metadata) -> bool {
    let Ok(changed_at) = folder.modified() else { return false };
    let mut births =
        path.read_dir().into_iter().flatten().flatten().filter_map(|it| it.metadata().ok()?.created().ok());
    births.any(|born_at| born_at + TICK >= changed_at)
}

/// Agents keep their own records in hidden folders, and a session's directory may be the home folder.
fn is_folder_touched(folder: &Path, since: Timestamp) -> Result<bool, Error> {
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".");
    for (count, entry) in WalkDir::new(folder).into_iter().filter_entry(is_shown).flatten().enumerate() {
        if count == MOST_FILES {
            return Err(Error(format!("{} has over {MOST_FILES} files", folder.display())));
        }
        if entry.metadata().is_ok_and(|file| is_newer(&file, since)) {
            return Ok(true);
        }
    }
    Ok(false)
}

/// By the change time, which a rename moves too and no program can set back.
fn is_newer(file: &Metadata, since: Timestamp) -> bool {
    (file.ctime(), file.ctime_nsec()) >= (since.as_second(), since.subsec_nanosecond().into())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;
    use std::process::Command;

    use super::*;

    const REPOSITORY: &str = "git init -q; echo built > .gitignore; git add .; git commit -qm start
        git init -q inner; echo c > inner/c";

    fn touches(set_up: &str, script: &str) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let env = BTreeMap::from([("PATH".to_owned(), std::env::var("PATH").unwrap())]);
        let run = |script: &str| {
            let script = format!(
                "git() {{ command git -c user.name=t -c user.email=t@example.com \"$@\"; }}; {script}"
            );
            let mut shell = Command::new("sh");
            shell.args(["-ec", &script]).env_clear().envs(&env).current_dir(&folder);
            assert!(shell.output().unwrap().status.success(), "{script}");
        };
        run(&format!("mkdir src .cache; echo a > src/a; echo b > src/b; {set_up}"));
        // The question comes once the files' clock has left the set-up behind.
        let (clock, asked_at) = (tempfile::NamedTempFile::new().unwrap(), Timestamp::now() + 2 * TICK);
        while !is_newer(&clock.path().metadata().unwrap(), asked_at) {
            std::fs::write(&clock, "tick").unwrap();
        }
        run(script);
        Git::new(folder.path(), &env).is_touched_since(asked_at).unwrap()
    }

    #[test]
    fn reading_and_building_touch_nothing_and_every_kind_of_change_does() {
        assert!(!touches(
            REPOSITORY,
            "cat src/a; git status; git log; git diff; mkdir built; touch built/out"
        ));
        assert!(!touches(&format!("{REPOSITORY}; rm src/a"), "mkdir src/built"));
        assert!(!touches("", "cat src/a; ls -R; touch .cache/notes"));
        for change in ["echo 1 >> src/a", "touch src/new", "rm src/a", "mv src/a src/c", "rm -r src"] {
            assert!(touches(REPOSITORY, change) && touches("", change), "{change}");
        }
        for change in ["git rm -q src/a", "git commit -q --allow-empty -m more", "echo 1 >> inner/c"] {
            assert!(touches(REPOSITORY, change), "{change}");
        }
    }
}
