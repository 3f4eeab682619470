//! Whether a check can start at all. A typo would otherwise be handed to an agent as a failing base.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Command, Stdio};

/// The check's first program, if the shell can't find it. A script of the repository may be the first job's to write.
pub fn missing(check: &str, cwd: &Path, env: &BTreeMap<String, String>) -> Option<String> {
    let words = shlex::split(check)?;
    let words = match &words[..] {
        [cd, _, and, rest @ ..] if cd == "cd" && and == "&&" => rest,
        all => all,
    };
    let program = words.iter().find(|word| !word.contains('=') || word.starts_with("PATH="))?;
    if !program.chars().all(|it| it.is_alphanumeric() || "-_.".contains(it)) {
        return None;
    }
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", r#"command -v -- "$0""#, program]).current_dir(cwd).env_clear().envs(env);
    let status = shell.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).status().ok()?;
    (!status.success()).then(|| program.clone())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_bare_first_program_is_looked_for() {
        let env = [("PATH".to_owned(), "/usr/bin:/bin".to_owned())].into();
        let missing = |check| missing(check, "/".as_ref(), &env);
        for check in ["shh check.sh", "CI=1 shh", "cd web && shh -c x"] {
            assert_eq!(missing(check).as_deref(), Some("shh"), "{check}");
        }
        for check in [
            "sh x",
            "./new-script",
            ". venv/activate && shh",
            "PATH=bin shh",
            "if true; then shh; fi",
            "(shh)",
        ] {
            assert_eq!(missing(check), None, "{check}");
        }
    }
}
