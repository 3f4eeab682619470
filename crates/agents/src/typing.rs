//! Text on its way into an agent's prompt box, and knowing it again afterwards.

use dogwatch_core::Message;
use unicode_normalization::UnicodeNormalization;

pub const PASTE_START: &str = "\x1b[200~";
pub const PASTE_END: &str = "\x1b[201~";
pub const ESC: &str = "\x1b";
/// Put before text that the agent would otherwise act on itself.
pub const DISARM: &str = "Message: ";
const EXIT_WORDS: &[&str] = &["exit", "quit", ":q", ":q!", ":wq", ":wq!"];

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

/// A space keeps a last backslash, `:emoji`, `$skill` or `@path` from taking the Enter. Prompts are trimmed.
pub fn ready_for_enter(text: &str) -> String {
    let text = typeable(text);
    let last_word = text.rsplit(char::is_whitespace).next().unwrap_or_default();
    if last_word.contains(['\\', ':', '@', '/', '#', '$']) { text + " " } else { text }
}

pub fn is_exit_word(text: &str) -> bool {
    EXIT_WORDS.contains(&text)
}

pub fn disarmed(text: &str) -> String {
    // Judged by its letters alone, since an agent may drop invisible characters before it looks.
    let letters = letters(text);
    let is_command = letters.starts_with(['/', '!']) || is_exit_word(&letters);
    if is_command { format!("{DISARM}{text}") } else { text.to_owned() }
}

/// What survives an agent's own tidying of spaces, invisible characters and accents.
pub fn letters(text: &str) -> String {
    text.nfd().filter(|character| character.is_alphanumeric() || character.is_ascii_punctuation()).collect()
}

/// Whether a prompt box holds this message and nothing else.
pub fn is_typed_as(message: &Message, draft: &str) -> bool {
    letters(draft) == letters(&disarmed(&message.text))
}

pub fn is_recorded_as(message: &Message, recorded: &str) -> bool {
    /// Text this long isn't inside another prompt by chance.
    const DISTINCTIVE: usize = 40;
    let (ours, recorded) = (letters(&disarmed(&message.text)), letters(recorded));
    recorded == ours || (ours.len() >= DISTINCTIVE && recorded.contains(&ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_that_an_agent_would_act_on_is_changed() {
        for text in ["/clear", "  !rm -r x", "\u{feff}/exit", "\n\u{200b}!ls", "exit", " quit\n", ":wq"] {
            assert_eq!(disarmed(text), format!("Message: {text}"));
        }
        for text in ["fix /tmp", "@src/main.rs explain", "# title", "exit codes", "é"] {
            assert_eq!(disarmed(text), text);
        }
    }
}
