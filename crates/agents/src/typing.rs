//! Text on its way into a terminal.

pub const PASTE_START: &str = "\x1b[200~";
pub const PASTE_END: &str = "\x1b[201~";

/// Control characters become their pictures, so that none can end the paste or act as a key.
pub fn typeable(text: &str) -> String {
    const PICTURES: u32 = 0x2400;
    let visible = |character: char| match character {
        '\n' | '\r' | '\u{2028}' | '\u{2029}' => '\n',
        '\0'..='\x1f' => {
            char::from_u32(PICTURES + u32::from(character)).unwrap_or(char::REPLACEMENT_CHARACTER)
        }
        _ if character.is_control() => char::REPLACEMENT_CHARACTER,
        _ => character,
    };
    text.replace("\r\n", "\n").replace('\t', "    ").chars().map(visible).collect()
}
