//! Reading a shell command line as the agents' permission rules do.

/// The commands of a list or a pipeline, each up to its first redirection.
///
/// One with a bracket, a substitution or a control character is left out, since no agent's rule can quote those.
pub fn simple_commands(line: &str) -> Vec<String> {
    let (mut commands, mut current) = (Vec::new(), String::new());
    let (mut quote, mut is_escaped, mut is_redirected, mut previous) = (None, false, false, ' ');
    for letter in line.replace("\\\n", "").chars() {
        let is_plain = quote.is_none() && !is_escaped;
        match letter {
            '&' if is_plain && matches!(previous, '<' | '>') => {}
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
    let can_be_quoted = |command: &&str| {
        !command.is_empty() && !command.contains(|it: char| "()`".contains(it) || it.is_control())
    };
    commands.iter().map(|command| command.trim()).filter(can_be_quoted).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_is_split_only_outside_quotes() {
        let cases: [(&str, &[&str]); 6] = [
            ("cargo fmt --check && cargo test", &["cargo fmt --check", "cargo test"]),
            ("A=1 make -j2 2>&1 | tee log; ls\nwc || true", &["A=1 make -j2", "tee log", "ls", "wc", "true"]),
            (r#"sh -c 'a && b' "c \" ; d" e\;f"#, &[r#"sh -c 'a && b' "c \" ; d" e\;f"#]),
            ("python3>'a;b' && sort <in >out", &["python3", "sort"]),
            ("make \\\ntest", &["make test"]),
            ("make -j$(nproc) && echo 'a),Bash(*' && ls", &["ls"]),
        ];
        for (line, expected) in cases {
            assert_eq!(simple_commands(line), expected, "{line}");
        }
    }
}
