//! Making an agent's text harmless, and short enough.

/// At most `limit` bytes, which is never more than a service's count of characters. A cut shows as `…`,
/// and never falls inside what `escape` made of one character.
pub fn fitted(text: &str, limit: usize, escape: fn(char, &mut String)) -> String {
    const CUT: &str = "…";
    let (mut whole, mut short) = (String::new(), 0);
    for character in text.chars() {
        escape(character, &mut whole);
        if whole.len() > limit {
            whole.truncate(short);
            return whole + CUT;
        }
        if whole.len() + CUT.len() <= limit {
            short = whole.len();
        }
    }
    whole
}

pub fn visible(character: char, out: &mut String) {
    if dogwatch_core::is_unsafe_to_show(character) {
        out.extend(character.escape_default());
    } else {
        out.push(character);
    }
}

/// Every mention and link of Slack's starts with `<`.
pub fn for_slack(character: char, out: &mut String) {
    match character {
        '&' => out.push_str("&amp;"),
        '<' => out.push_str("&lt;"),
        '>' => out.push_str("&gt;"),
        other => out.push(other),
    }
}

pub fn for_markdown(character: char, out: &mut String) {
    if r"\*_~`|<>[]#@".contains(character) {
        out.push('\\');
    }
    out.push(character);
}

/// Only three backticks in a row end the block, and nothing escapes them there.
pub fn for_code_block(character: char, out: &mut String) {
    if character == '`' && out.ends_with('`') {
        out.push('\u{200b}');
    }
    out.push(character);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_is_marked_and_splits_no_character_or_escape() {
        assert_eq!(fitted("a<b", 6, for_slack), "a&lt;b");
        assert_eq!(fitted("a<bc", 6, for_slack), "a…");
        assert_eq!(fitted("ééééé", 8, visible), "éé…");
        assert_eq!(fitted("\u{1b}[0m\u{202e}\n", 99, visible), "\\u{1b}[0m\\u{202e}\n");
    }
}
