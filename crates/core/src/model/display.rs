//! What of untrusted text can't be shown as it is.

/// A terminal acts on a control code, and a bidirectional override can make a command read as another.
pub fn is_unsafe_to_show(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}

/// A program's output without terminal escapes or control characters. Of a line that was drawn over, the last drawing
/// is left.
pub fn plain_text(output: &str) -> String {
    /// Each takes the cursor to the start of its line.
    const RETURNS: [&str; 3] = ["\x1b[G", "\x1b[0G", "\x1b[1G"];
    let is_code = |character: char| character.is_control() && character != '\t';
    let plain = |line: &str| {
        if !line.contains(is_code) {
            return line.to_owned();
        }
        let line =
            RETURNS.iter().fold(line.replace('\u{9b}', "\x1b["), |line, code| line.replace(code, "\r"));
        // Line by line, so that an escape which never ends takes no more than its own line.
        let mut drawings = line.rsplit('\r').map(|drawing| {
            let mut shown = String::new();
            for (step, text) in drawing.split('\x08').enumerate() {
                if step > 0 {
                    shown.pop();
                }
                shown.extend(anstream::adapter::strip_str(text));
            }
            shown.replace(is_code, "")
        });
        drawings.find(|drawing| !drawing.is_empty()).unwrap_or_default()
    };
    output.split('\n').map(plain).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn output_is_left_as_a_terminal_would_show_it() {
        for (output, shown) in [
            ("\x1b[1;38;5;196mred\x1b(B\x1b[m é\t\u{9b}32mgreen\r\n", "red é\tgreen\n"),
            ("\x1b]8;;https://é.example\x1b\\link\x1b]8;;\x1b\\ \x1b]0;title\x07on", "link on"),
            ("10%\r\x1b[K50%\r100%\r\x1b[?25h\n⠋\x1b[2K\x1b[1Gdone", "100%\ndone"),
            ("\x1b[2A\x1b7b\x08bold\x1b8\x07\0", "bold"),
            ("\x1b]0;no end\nnext \x1b", "\nnext "),
        ] {
            assert_eq!(plain_text(output), shown);
        }
    }
}
