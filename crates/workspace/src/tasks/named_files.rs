//! The files that a check's command names, and so that can change what the check is.

use std::collections::BTreeSet;
use std::path::{Component, Path, PathBuf};

/// Programs that take their commands from a file of the folder in which they run.
const RUNNERS: &[(&[&str], &[&str])] = &[
    (&["make", "gmake"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"]),
    (&["rake"], &["Rakefile"]),
    (&["deno"], &["deno.json", "deno.jsonc"]),
    (&["composer"], &["composer.json"]),
    (&["tox"], &["tox.ini"]),
    (&["nox"], &["noxfile.py"]),
    (&["pytest"], &["pytest.ini", "conftest.py"]),
    (&["pre-commit"], &[".pre-commit-config.yaml"]),
];
/// Each may name a folder that the rest of the command is relative to.
const CHANGES_FOLDER: &[&str] = &["cd", "pushd", "-C", "--directory", "--prefix", "--cwd", "--dir"];
const MOST_FOLDERS: usize = 32;

/// Paths from the repository's top. Most name nothing, since any word may be a file.
pub struct NamedFiles(BTreeSet<PathBuf>);

impl NamedFiles {
    pub fn in_command(command: &str) -> Self {
        let quoted = shlex::split(command).unwrap_or_else(|| vec![command.to_owned()]);
        // A quoted word may be a name with spaces, or a script for `sh -c`.
        let is_break = |it: char| it.is_whitespace() || ";&|()<>`=\"'".contains(it);
        let parts: Vec<&str> =
            quoted.iter().flat_map(|word| word.split(is_break)).filter(|it| !it.is_empty()).collect();
        let mut folders = vec![PathBuf::new()];
        for pair in parts.windows(2).filter(|pair| CHANGES_FOLDER.contains(&pair[0])).take(MOST_FOLDERS) {
            let from_last = folders.last().map(|last| last.join(pair[1]));
            folders.extend([pair[1].into()].into_iter().chain(from_last));
        }
        let mut names = BTreeSet::new();
        for word in quoted.iter().map(String::as_str).chain(parts) {
            // As in `tests/x.py::test_y` and `spec/x_spec.rb:12`.
            names.extend([word, word.split(':').next().unwrap_or(word)]);
            let program = word.rsplit('/').next().unwrap_or(word);
            names.extend(
                RUNNERS.iter().filter(|(its, _)| its.contains(&program)).flat_map(|(_, files)| *files),
            );
        }
        Self(folders.iter().flat_map(|folder| names.iter().map(|name| normal(&folder.join(name)))).collect())
    }

    pub fn has(&self, path: &Path) -> bool {
        self.0.contains(path)
    }
}

fn normal(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir if normal.file_name().is_some() => _ = normal.pop(),
            _ => normal.push(part),
        }
    }
    normal
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_names_its_scripts_and_its_runners_files() {
        let cases = [
            ("./check.sh", "check.sh", true),
            ("sh scripts/test&&echo ok", "scripts/test", true),
            ("pytest tests/x.py::test_y", "tests/x.py", true),
            ("pytest tests", "tests/x.py", false),
            ("CI=1 /usr/bin/make test", "Makefile", true),
            ("make -C lib test", "lib/Makefile", true),
            ("cd web && npm test", "web/package.json", true),
            ("cd web && npm test", "api/package.json", false),
            ("(cd web; cd app && npm test)", "web/app/package.json", true),
            ("cd api && bash -c '../ci/run --config=\"ci.toml\"'", "ci/run", true),
            ("cd api && bash -c '../ci/run --config=\"ci.toml\"'", "api/ci.toml", true),
            ("sh 'my tests.sh'", "my tests.sh", true),
            ("cargo test", "src/lib.rs", false),
        ];
        for (command, file, is_named) in cases {
            assert_eq!(NamedFiles::in_command(command).has(file.as_ref()), is_named, "{command}: {file}");
        }
    }
}
