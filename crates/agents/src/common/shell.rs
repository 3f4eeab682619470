//! Reading a shell command line as the agents' permission rules do.

/// The commands of a list or a pipeline, each up to its first redirection.
///
/// One with a bracket, a substitution or a control character is left out, since no agent's rule can quote those.
pub fn simple_commands(line: &str) -> Vec<String> {
    split(line).into_iter().filter(|command| can_be_quoted(command)).collect()
}

/// The same for a rule that is to allow the whole line, so there are none if one would be left out.
pub fn commands_for_rule(line: &str) -> Vec<String> {
    const LONGEST_LINE: usize = 1 << 10;
    let commands = Some(line).filter(|line| line.len() <= LONGEST_LINE).map(split);
    commands.filter(|all| all.iter().all(|command| can_be_quoted(command))).unwrap_or_default()
}

fn split(line: &str) -> Vec<String> {
    let mut has_here_document = false;
    let (mut commands, mut current) = (Vec::new(), String::new());
    let (mut quote, mut is_escaped, mut is_redirected, mut previous) = (None, false, false, ' ');
    for letter in line.replace("\\\n", "").chars() {
        let is_plain = quote.is_none() && !is_escaped;
        match letter {
            '&' if is_plain && matches!(previous, '<' | '>') => {}
            // What follows is text.
            '\n' if is_plain && has_here_document => break,
            ';' | '&' | '|' | '\n' if is_plain => {
                commands.push(std::mem::take(&mut current));
                is_redirected = false;
            }
            '<' | '>' if is_plain => {
                // As in `2>`.
                if !is_redirected && current.trim_end_matches(|it: char| it.is_ascii_digit()).ends_with(' ') {
                    current.truncate(current.rfind(' ').unwrap_or_default());
                }
                is_redirected = true;
                has_here_document |= (previous, letter) == ('<', '<');
            }
            _ if is_redirected => {}
            _ => current.push(letter),
        }
        match (letter, quote) {
            _ if is_escaped => is_escaped = false,
            ('\\', None | Some('"')) => is_escaped = true,
            ('\'' | '"', None) => quote = Some(letter),
            (_, Some(open)) if open == letter => quote = None,
            _ => {}
        }
        previous = letter;
    }
    commands.push(current);
    commands.iter().map(|command| command.trim().to_owned()).filter(|command| !command.is_empty()).collect()
}

fn can_be_quoted(command: &str) -> bool {
    !command.contains(|it: char| "()`".contains(it) || it.is_control())
}

/// As in `Bash(make),Bash(ls)`. `None` for no commands.
pub fn as_rules(tool: &str, commands: &[String]) -> Option<String> {
    commands.iter().map(|command| format!("{tool}({command})")).reduce(|all, rule| format!("{all},{rule}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_only_outside_quotes() {
        let cases: [(&str, &[&str]); 7] = [
            ("cargo fmt --check && cargo test", &["cargo fmt --check", "cargo test"]),
            ("A=1 make -j2 2>&1 | tee log; ls\nwc || true", &["A=1 make -j2", "tee log", "ls", "wc", "true"]),
            (r#"sh -c 'a && b' "c \" ; d" e\;f"#, &[r#"sh -c 'a && b' "c \" ; d" e\;f"#]),
            ("python3>'a;b' && sort <in >out", &["python3", "sort"]),
            ("make \\\ntest", &["make test"]),
            ("cat <<END | wc\nrm x\nEND", &["cat", "wc"]),
            ("make -j$(nproc) && echo 'a),Bash(*' && ls", &["ls"]),
        ];
        for (line, expected) in cases {
            assert_eq!(simple_commands(line), expected, "{line}");
        }
        assert!(commands_for_rule("make -j$(nproc) && ls").is_empty());
    }
}
