//! Keeping launch secrets out of what an agent says about its own launch, since that is stored and shown.

use dogwatch_agents::Setup;

const SECRET_NAMES: &[&str] = &["KEY", "TOKEN", "SECRET", "PASSWORD", "CREDENTIAL", "AUTH", "HEADERS"];
/// Anything shorter is an ordinary word as often as not.
const SHORTEST: usize = 8;

/// Hides each word that is part of a secret variable or of a JSON argument. A part is enough, since
/// a screen wraps a key and a dialog shows its end.
pub fn scrubbed(text: &str, setup: &Setup) -> String {
    let is_secret = |name: &str| SECRET_NAMES.iter().any(|part| name.to_uppercase().contains(part));
    let variables = setup.env.iter().filter(|(name, _)| is_secret(name)).map(|(_, value)| value);
    let secrets: Vec<&String> = variables.chain(setup.args.iter().filter(|arg| arg.contains('{'))).collect();
    let ends_word = |character: char| !character.is_alphanumeric() && !matches!(character, '-' | '_');
    let scrub = |piece: &str| {
        let word = piece.trim_end_matches(ends_word);
        let is_hidden = word.len() >= SHORTEST
            && !word.starts_with("--")
            && secrets.iter().any(|secret| secret.contains(word));
        if is_hidden { piece.replacen(word, "[hidden]", 1) } else { piece.to_owned() }
    };
    text.split_inclusive(ends_word).map(scrub).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_of_keys_are_hidden_and_other_words_are_not() {
        let env = [("API_KEY", "sk-ant-0123456789abcdef"), ("HOME", "/home/somewhere")]
            .map(|(name, value)| (name.into(), value.into()));
        let args = vec!["--mcp-config".to_owned(), r#"{"T":"hunter2hunter2"}}"#.to_owned()];
        let setup = Setup {
            mode: dogwatch_core::Mode::Terminal,
            cwd: "/".into(),
            args,
            env: env.into(),
            folder: "/".into(),
        };
        assert_eq!(
            scrubbed(
                r#"sk-ant-...6789abcdef? Bad --mcp-config in /home/somewhere: {"T":"hunter2hunter2"}}"#,
                &setup
            ),
            r#"sk-ant-...[hidden]? Bad --mcp-config in /home/somewhere: {"T":"[hidden]"}}"#
        );
    }
}
