//! The commands that an unattended agent may run unasked. Each driver writes them as its vendor's rules.

use std::path::Path;

use dogwatch_git::Checkout;

use crate::common::shell::simple_commands;

const TO_COMMIT: &[&str] =
    &["git status", "git diff", "git log", "git show", "git add", "git mv", "git rm", "git commit"];

/// For the agents that have no such list of their own.
const TO_READ: &[&str] = &["cd", "pwd", "ls", "cat", "head", "tail", "wc", "grep", "echo"];

/// Files that mark a kind of project, and its usual commands to build and test. A repository can only pick rows.
const PROJECT_KINDS: &[(&[&str], &[&str])] = &[
    (
        &["Cargo.toml"],
        &["cargo build", "cargo check", "cargo clippy", "cargo fmt", "cargo test", "cargo nextest run"],
    ),
    (&["go.mod"], &["go build", "go test", "go vet"]),
    (&["package.json"], &["npm test", "npm run test", "npm run build", "npm run lint"]),
    (&["pnpm-lock.yaml"], &["pnpm test", "pnpm run test", "pnpm build", "pnpm lint"]),
    (&["yarn.lock"], &["yarn test", "yarn build", "yarn lint"]),
    (&["bun.lock", "bun.lockb"], &["bun test", "bun run test"]),
    (&["deno.json", "deno.jsonc"], &["deno test", "deno check"]),
    (
        &["pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "tox.ini", "requirements.txt"],
        &["pytest", "python -m pytest", "python3 -m pytest", "python -m unittest", "python3 -m unittest"],
    ),
    (&["uv.lock"], &["uv run pytest"]),
    (&["poetry.lock"], &["poetry run pytest"]),
    (&["Makefile", "makefile", "GNUmakefile"], &["make test", "make check"]),
    (&["justfile", "Justfile"], &["just test", "just check"]),
    (&["CMakeLists.txt"], &["cmake --build", "ctest"]),
    (&["pom.xml"], &["mvn test", "mvn verify", "./mvnw test", "./mvnw verify"]),
    (&["build.gradle", "build.gradle.kts"], &["gradle test", "./gradlew test", "./gradlew check"]),
    (&["Gemfile"], &["bundle exec rspec", "bundle exec rake test"]),
    (&["composer.json"], &["composer test", "vendor/bin/phpunit"]),
    (&["mix.exs"], &["mix compile", "mix test"]),
    (&["Package.swift"], &["swift build", "swift test"]),
    (&["global.json", "Directory.Build.props"], &["dotnet build", "dotnet test"]),
];

/// A simple command.
#[derive(Clone, Debug, PartialEq)]
pub struct AllowedCommand {
    pub text: String,
    /// More words may follow it.
    pub is_prefix: bool,
}

impl AllowedCommand {
    /// Those to commit, those in the user's command lines, and the usual ones of the project around `cwd`.
    pub fn all_for(cwd: &Path, lines: &[String]) -> Vec<Self> {
        let known = TO_COMMIT.iter().copied().chain(usual_commands(cwd, lines.is_empty()));
        let mut all: Vec<Self> = known.map(Self::prefix).collect();
        for line in lines {
            for text in simple_commands(line) {
                if all.iter().all(|earlier| earlier.text != text) {
                    all.push(Self { is_prefix: text == line.trim() || is_script(&text), text });
                }
            }
        }
        all
    }

    pub(crate) fn with_those_to_read(commands: &[Self]) -> Vec<Self> {
        TO_READ.iter().copied().map(Self::prefix).chain(commands.iter().cloned()).collect()
    }

    fn prefix(text: &str) -> Self {
        Self { text: text.to_owned(), is_prefix: true }
    }

    /// As a pattern in which a last ` *` stands for any arguments, or for none.
    pub(crate) fn pattern(&self) -> String {
        if self.is_prefix { format!("{} *", self.text) } else { self.text.clone() }
    }
}

/// With free arguments, any other part of a line, such as `rm -rf build` or `xargs`, could do far more than it does there.
fn is_script(command: &str) -> bool {
    let program = command.split_whitespace().find(|word| !word.contains('='));
    program.is_some_and(|program| program.contains('/') && !program.starts_with('/'))
}

/// With `or_any`, a project of no known kind gets those of every kind, since its agent may be about to create it.
fn usual_commands(cwd: &Path, or_any: bool) -> Vec<&'static str> {
    let top = Checkout::around(cwd).map_or_else(|| cwd.to_owned(), |checkout| checkout.root);
    let folders: Vec<&Path> = cwd.ancestors().take_while(|folder| folder.starts_with(&top)).collect();
    let exists = |name: &&str| folders.iter().any(|folder| folder.join(name).exists());
    let mut kinds: Vec<_> = PROJECT_KINDS.iter().filter(|(marks, _)| marks.iter().any(exists)).collect();
    if kinds.is_empty() && or_any {
        kinds.extend(PROJECT_KINDS);
    }
    kinds.into_iter().flat_map(|(_, commands)| commands.iter().copied()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn patterns(cwd: &Path, lines: &[&str]) -> Vec<String> {
        let lines = Vec::from_iter(lines.iter().map(|&line| line.to_owned()));
        AllowedCommand::all_for(cwd, &lines)[TO_COMMIT.len()..].iter().map(AllowedCommand::pattern).collect()
    }

    #[test]
    fn a_project_gets_only_the_commands_of_its_kind() {
        let project = tempfile::tempdir().unwrap();
        assert!(patterns(project.path(), &[]).contains(&"cargo test *".to_owned()));
        assert_eq!(patterns(project.path(), &["tox"]), ["tox *"]);
        std::fs::write(project.path().join("go.mod"), "").unwrap();
        assert_eq!(patterns(project.path(), &["go test"]), ["go build *", "go test *", "go vet *"]);
    }

    #[test]
    fn a_part_of_a_line_takes_no_more_arguments_unless_it_is_the_projects_script() {
        let project = tempfile::tempdir().unwrap();
        assert_eq!(
            patterns(
                project.path(),
                &["cat tests | sh -e && A=/b env && /bin/bash && rm -rf build && ./test"]
            ),
            ["cat tests", "sh -e", "A=/b env", "/bin/bash", "rm -rf build", "./test *"]
        );
    }
}
