//! Arguments that can't be supervised.

const A_PROMPT: &str = "dogwatch sends the prompts; use -m";
const REFUSED: &[(&[&str], &str)] = &[
    (&["-p", "--prompt", "-i", "--prompt-interactive"], A_PROMPT),
    (
        &["-r", "--resume", "--session-id", "--session-file"],
        "dogwatch picks the conversation; use `dogwatch resume`",
    ),
    (
        &["-o", "--output-format", "--acp", "--no-acp", "--experimental-acp"],
        "dogwatch sets the protocol; leave it out",
    ),
    (
        &["-w", "--worktree"],
        "every run would make another; make the worktree first, and run the session in it",
    ),
    (
        &["-l", "--list-extensions", "--list-models", "--list-sessions", "--delete-session"],
        "it starts no session; run gemini yourself",
    ),
];
/// A word after one of these is a prompt, and not its value.
const SWITCHES: &[&str] = &["--", "-d", "--debug", "-y", "--yolo", "-s", "--sandbox", "--skip-trust"];

pub fn check(args: &[String]) -> Result<(), String> {
    let mut may_be_value = false;
    for arg in args {
        let name = arg.split_once('=').map_or(arg.as_str(), |(name, _)| name);
        if let Some((_, why)) = REFUSED.iter().find(|(names, _)| names.contains(&name)) {
            return Err(format!("gemini's {name} can't be used here: {why}"));
        }
        let is_flag = arg.starts_with('-');
        if !is_flag && !may_be_value {
            return Err(format!("gemini would take {arg:?} for a prompt: {A_PROMPT}"));
        }
        may_be_value = is_flag && name == arg && !SWITCHES.contains(&name);
    }
    Ok(())
}
