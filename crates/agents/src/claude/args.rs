//! The user's arguments, read just far enough to resume without repeating what was meant to happen once.

use dogwatch_core::ConversationId;

/// Flags that pick the conversation or make its directory. A resume leaves them out.
const FIRST_RUN_ONLY: &[&str] = &[
    "-c",
    "--continue",
    "-r",
    "--resume",
    "--session-id",
    "--fork-session",
    "--from-pr",
    "--teleport",
    "-w",
    "--worktree",
];
const PICK_A_CONVERSATION: &[&str] =
    &["-c", "--continue", "-r", "--resume", "--session-id", "--from-pr", "--teleport"];

const RESTORED_MODES: &[&str] = &["default", "plan", "acceptEdits", "dontAsk", "auto"];

const REFUSED: &[(&[&str], &str)] = &[
    (&["-p", "--print", "--input-format", "--output-format"], "use `dogwatch run --headless` instead"),
    (
        &["--bg", "--background", "--tmux", "--cloud", "--desktop", "--environment"],
        "the session would run out of dogwatch's sight",
    ),
    (&["--no-session-persistence"], "without a transcript there is no receipt and no resume"),
    (&["-h", "--help", "-v", "--version"], "it starts no session; run claude itself"),
];

/// Any flag that isn't here or in `TAKE_MANY` is taken to have one value.
const TAKE_NONE: &[&str] = &[
    "-c",
    "--allow-account-switch",
    "--allow-dangerously-skip-permissions",
    "--ax-screen-reader",
    "--bare",
    "--brief",
    "--chrome",
    "--continue",
    "--dangerously-skip-permissions",
    "--disable-slash-commands",
    "--exclude-dynamic-system-prompt-sections",
    "--fork-session",
    "--forward-subagent-text",
    "--ide",
    "--include-hook-events",
    "--include-partial-messages",
    "--no-chrome",
    "--replay-user-messages",
    "--restricted",
    "--safe-mode",
    "--strict-mcp-config",
    "--verbose",
];
const TAKE_MANY: &[&str] = &[
    "--add-dir",
    "--allowedTools",
    "--allowed-tools",
    "--betas",
    "--disallowedTools",
    "--disallowed-tools",
    "--file",
    "--mcp-config",
    "--tools",
];
/// Free text, which may itself start with a dash.
const TAKE_TEXT: &[&str] = &["--append-system-prompt", "--system-prompt"];

pub struct Args<'a>(Vec<Flag<'a>>);

struct Flag<'a> {
    name: &'a str,
    value: Option<&'a str>,
    words: &'a [String],
}

impl Flag<'_> {
    fn rejection(&self) -> Option<String> {
        let name = self.name;
        if !name.starts_with('-') || name == "--" {
            return Some(format!(
                "claude would take {name:?} as a prompt and get it again at every resume; pass a prompt with -m"
            ));
        }
        let (_, why) = REFUSED.iter().find(|(names, _)| names.contains(&name))?;
        Some(format!("claude can't be supervised with {name}: {why}"))
    }
}

impl<'a> Args<'a> {
    pub fn parse(words: &'a [String]) -> Result<Self, String> {
        let args = Self::split(words);
        args.0.iter().find_map(Flag::rejection).map_or(Ok(args), Err)
    }

    /// Those of a process that somebody else started, as far as they can be given again.
    pub fn without_prompt(words: &'a [String]) -> Self {
        let mut args = Self::split(words);
        args.0.retain(|flag| flag.rejection().is_none());
        args
    }

    fn split(mut rest: &'a [String]) -> Self {
        let mut flags = Vec::new();
        while let Some((word, after)) = rest.split_first() {
            let joined = word.split_once('=').filter(|_| word.starts_with('-'));
            let (name, joined) = joined.map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
            let plain_words = after.iter().take_while(|word| !word.starts_with('-')).count();
            let values = match name {
                "--" => after.len(),
                _ if joined.is_some() || TAKE_NONE.contains(&name) || !name.starts_with('-') => 0,
                _ if TAKE_MANY.contains(&name) => plain_words,
                _ if TAKE_TEXT.contains(&name) => after.len().min(1),
                _ => plain_words.min(1),
            };
            let words;
            (words, rest) = rest.split_at(1 + values);
            flags.push(Flag { name, value: joined.or(words.get(1).map(String::as_str)), words });
        }
        Self(flags)
    }

    pub fn session_name(&self) -> Option<&'a str> {
        self.0.iter().rfind(|flag| ["-n", "--name"].contains(&flag.name))?.value
    }

    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|flag| flag.name == name)
    }

    pub fn value(&self, name: &str) -> Option<&'a str> {
        self.0.iter().rfind(|flag| flag.name == name)?.value
    }

    /// Of a flag that can be repeated, and takes several.
    pub fn values(&self, name: &str) -> Vec<&'a str> {
        let of =
            |flag: &Flag<'a>| flag.value.into_iter().chain(flag.words.iter().skip(2).map(String::as_str));
        self.0.iter().filter(|flag| flag.name == name).flat_map(of).collect()
    }

    pub fn words_of(&self, names: &[&str]) -> Vec<String> {
        self.0.iter().filter(|flag| names.contains(&flag.name)).flat_map(|flag| flag.words).cloned().collect()
    }

    pub fn words_except(&self, names: &[&str]) -> Vec<String> {
        self.0
            .iter()
            .filter(|flag| !names.contains(&flag.name))
            .flat_map(|flag| flag.words)
            .cloned()
            .collect()
    }

    pub fn forks(&self) -> bool {
        self.has("--fork-session")
    }

    pub fn chooses_conversation(&self) -> bool {
        self.0.iter().any(|flag| PICK_A_CONVERSATION.contains(&flag.name))
    }

    /// The id that the run will have, where the arguments tell.
    pub fn conversation(&self) -> Option<ConversationId> {
        self.id_after(&["--session-id"]).or_else(|| self.resumed_conversation())
    }

    pub fn resumed_conversation(&self) -> Option<ConversationId> {
        self.id_after(&["-r", "--resume"]).filter(|_| !self.forks())
    }

    pub fn for_resume(mut self) -> Self {
        self.0.retain(|flag| !FIRST_RUN_ONLY.contains(&flag.name));
        self
    }

    /// The words, with the permission mode that was last in force. A bypass is never added.
    pub fn in_mode(&self, last_mode: Option<&str>) -> Vec<String> {
        let mode = last_mode.filter(|mode| RESTORED_MODES.contains(mode));
        let mut words = Vec::new();
        for flag in &self.0 {
            match flag.name {
                // It would outrank the mode. This one only leaves the choice open.
                "--dangerously-skip-permissions" if mode.is_some() => {
                    words.push("--allow-dangerously-skip-permissions".to_owned());
                }
                "--permission-mode" if mode.is_some() => {}
                _ => words.extend_from_slice(flag.words),
            }
        }
        words.extend(mode.iter().flat_map(|&mode| ["--permission-mode", mode]).map(str::to_owned));
        words
    }

    fn id_after(&self, names: &[&str]) -> Option<ConversationId> {
        super::home::conversation_id(self.0.iter().rfind(|flag| names.contains(&flag.name))?.value?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ID: &str = "5b0c1e0a-0000-4000-8000-000000000001";

    fn words(line: &str) -> Vec<String> {
        shlex::split(line).unwrap()
    }

    #[test]
    fn a_resume_keeps_the_settings_and_drops_the_choice_of_conversation() {
        let given = words(&format!(
            "--model opus -r {ID} --add-dir a b --fork-session --system-prompt '- be brief' -c"
        ));
        let args = Args::parse(&given).unwrap();
        assert_eq!(args.conversation(), None);
        assert_eq!(
            args.for_resume().in_mode(None),
            words("--model opus --add-dir a b --system-prompt '- be brief'")
        );

        let given = words(&format!("--resume={ID}"));
        assert_eq!(Args::parse(&given).unwrap().conversation(), Some(ConversationId(ID.into())));
    }

    #[test]
    fn a_resume_restores_the_last_permission_mode_but_adds_no_bypass() {
        let lasting = |line, mode| Args::parse(&words(line)).unwrap().in_mode(Some(mode)).join(" ");
        assert_eq!(lasting("--permission-mode acceptEdits", "plan"), "--permission-mode plan");
        assert_eq!(
            lasting("--dangerously-skip-permissions", "plan"),
            "--allow-dangerously-skip-permissions --permission-mode plan"
        );
        assert_eq!(lasting("--permission-mode plan", "bypassPermissions"), "--permission-mode plan");
    }

    #[test]
    fn a_prompt_among_the_arguments_is_refused() {
        for line in ["'fix it'", "--verbose fix", "--model opus fix", "--model=opus fix", "-- fix"] {
            assert!(Args::parse(&words(line)).err().unwrap().contains("-m"), "{line}");
        }
        assert!(Args::parse(&words("--flag-of-a-later-version value")).is_ok());
    }

    #[test]
    fn the_prompt_of_a_found_process_is_never_given_again() {
        for line in ["'a=b c' --model opus", "--model opus 'fix it'", "--tmux --model opus -- --fix it"] {
            assert_eq!(Args::without_prompt(&words(line)).in_mode(None), ["--model", "opus"], "{line}");
        }
    }
}
