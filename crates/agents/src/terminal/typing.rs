//! Text on its way into an agent's prompt box, and knowing it again afterwards.

use dogwatch_core::{Message, MessageStatus};
use unicode_normalization::UnicodeNormalization;

pub const PASTE_START: &str = "\x1b[200~";
pub const PASTE_END: &str = "\x1b[201~";
pub const ESC: &str = "\x1b";
pub const ENTER: &str = "\r";
/// Empties the box. Only a second one on an empty box would leave the agent.
pub const CTRL_C: &str = "\x03";
/// Put before text that the agent would otherwise act on itself.
pub const ESCAPE_PREFIX: &str = "Message: ";
const EXIT_WORDS: &[&str] = &["exit", "quit", ":q", ":q!", ":wq", ":wq!"];
const IMAGE_EXTENSIONS: &[&str] = &["png", "jpg", "jpeg", "gif", "webp"];
/// Unicode calls them letters, but they show as nothing.
const HANGUL_FILLERS: [char; 4] = ['\u{115f}', '\u{1160}', '\u{3164}', '\u{ffa0}'];
/// Text with this many letters isn't inside another by chance.
const DISTINCTIVE: usize = 40;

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

pub fn escaped_for_prompt(text: &str) -> String {
    // Judged by its letters alone, since an agent may drop invisible characters before it looks.
    let letters = letters(text);
    let is_command = letters.starts_with(['/', '!']) || is_exit_word(&letters);
    if is_command { format!("{ESCAPE_PREFIX}{text}") } else { text.to_owned() }
}

/// The text that the agent is to get.
pub fn as_given(message: &Message) -> String {
    if message.is_command { message.text.trim().to_owned() } else { escaped_for_prompt(&message.text) }
}

/// What survives an agent's own tidying of spaces, invisible characters and accents.
pub fn letters(text: &str) -> String {
    let is_letter = |character: &char| character.is_alphanumeric() || character.is_ascii_punctuation();
    text.nfd().filter(is_letter).filter(|character| !HANGUL_FILLERS.contains(character)).collect()
}

/// Where to end a paste so that it doesn't hold an image's whole path, which an agent would swap for the image.
pub fn before_image_extension(text: &str) -> Option<usize> {
    text.match_indices('.').map(|(dot, _)| dot + 1).find(|&at| {
        let word =
            text[at..].split(|character: char| !character.is_alphanumeric()).next().unwrap_or_default();
        IMAGE_EXTENSIONS.iter().any(|extension| word.eq_ignore_ascii_case(extension))
    })
}

/// A box shows `[Image #1]` for each of the message's images that was pasted before its text.
pub fn after_images<'d>(message: &Message, draft: &'d str) -> &'d str {
    let after_one = |rest: &'d str| Some(rest.strip_prefix("[Image #")?.split_once(']')?.1.trim_start());
    message.attachments.iter().fold(draft, |rest, _| after_one(rest).unwrap_or(rest))
}

/// Whether a prompt box holds this message and nothing else. Of a long text it shows only the end.
pub fn is_typed_as(message: &Message, draft: &str) -> bool {
    let (ours, shown) = (letters(&as_given(message)), letters(after_images(message, draft)));
    if shown.is_empty() {
        let mut symbols = draft.chars().filter(|character| !character.is_whitespace()).peekable();
        return ours.is_empty() && symbols.peek().is_some() && symbols.all(|it| message.text.contains(it));
    }
    // Typing that was cut off can leave the same rows, if the text repeats them.
    let was_taken = !matches!(message.status, MessageStatus::Sent | MessageStatus::Unconfirmed);
    let is_whole = || was_taken || ours.find(&shown) == Some(ours.len() - shown.len());
    shown == ours || (shown.len() >= DISTINCTIVE && ours.ends_with(&shown) && is_whole())
}

pub fn is_recorded_as(message: &Message, recorded: &str) -> bool {
    let (ours, recorded) = (letters(&as_given(message)), letters(recorded));
    recorded == ours || (ours.len() >= DISTINCTIVE && recorded.contains(&ours))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_box_holds_our_message_only_if_it_shows_all_of_it_or_a_long_end() {
        let holds = |text: &str, draft| {
            let (id, sender) = (dogwatch_core::MessageId("m".into()), dogwatch_core::Sender::Person);
            let queued = Message::queued(id, 1, sender, text.into(), jiff::Timestamp::UNIX_EPOCH);
            is_typed_as(&Message { status: MessageStatus::Sent, ..queued }, draft)
        };
        let long = "word ".repeat(100) + "end";
        assert!(!holds(&long[..500], &long[..100]));
        assert!(holds("open\t\u{202a}C:\\a\u{3164}", "open    C:\\a") && holds("\u{200e}👍", "👍"));
        assert!(holds(&long, &long[400..]) && holds("/clear", "Message: /clear"));
        assert!(
            !holds("fix it", "it")
                && !holds("fix it", "fix it now")
                && !holds("👍", "👎")
                && !holds("👍", "")
        );
    }

    #[test]
    fn only_text_that_an_agent_would_act_on_is_changed() {
        for text in ["/clear", "  !rm -r x", "\u{feff}/exit", "\n\u{200b}!ls", "exit", " quit\n", ":wq"] {
            assert_eq!(escaped_for_prompt(text), format!("Message: {text}"));
        }
        for text in ["fix /tmp", "@src/main.rs explain", "# title", "exit codes", "é"] {
            assert_eq!(escaped_for_prompt(text), text);
        }
    }
}
