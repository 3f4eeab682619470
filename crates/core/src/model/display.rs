//! Which characters of untrusted text can't be shown as they are.

/// A terminal acts on a control code, and a bidirectional override can make a command read as another.
pub fn is_unsafe_to_show(character: char) -> bool {
    let reorders = matches!(character, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    reorders || (character.is_control() && !matches!(character, '\n' | '\t'))
}
