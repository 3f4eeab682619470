//! Getting a message to the model as text, and knowing it again in the transcript.

use dogwatch_core::Message;
use uuid::Uuid;

use crate::terminal::typing::{PASTE_END, PASTE_START, as_given, before_image_extension, ready_for_enter};

/// A paste of more than 3 lines or about 800 characters reaches the model wrapped in a tag.
const PASTE_BYTES: usize = 700;
const PASTE_NEWLINES: usize = 2;
/// Claude lays out the whole box again for each paste. Past this many pastes times bytes, which takes it
/// about ten seconds, the tag is the lesser harm.
const MOST_PASTE_WORK: usize = 400_000_000;

/// The same for every try, so that Claude can drop a repeat.
pub fn uuid(message: &Message) -> String {
    let name = format!("{} {}", message.id, message.queued_at);
    Uuid::new_v5(&Uuid::NAMESPACE_OID, name.as_bytes()).to_string()
}

/// A new line closes the completion menu, whose choice the Enter would run: `/compact` for `/comp`.
pub fn typed(message: &Message) -> String {
    pasted(&(as_given(message) + if message.is_command { " \n" } else { "" }))
}

/// What puts the text in a box.
pub fn pasted(text: &str) -> String {
    let text = ready_for_enter(text);
    pastes(&text).into_iter().flat_map(|paste| [PASTE_START, paste, PASTE_END]).collect()
}

/// Whether the box shows it as one `[Pasted text #1]`.
pub fn is_folded(text: &str) -> bool {
    text.len() > PASTE_BYTES && pastes(&ready_for_enter(text)).len() == 1
}

fn pastes(text: &str) -> Vec<&str> {
    let (mut pastes, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let paste;
        let length = paste_length(rest);
        (paste, rest) = rest.split_at(before_image_extension(&rest[..length]).unwrap_or(length));
        pastes.push(paste);
    }
    if pastes.len().saturating_mul(text.len()) > MOST_PASTE_WORK { vec![text] } else { pastes }
}

fn paste_length(text: &str) -> usize {
    let fitting = &text[..text.floor_char_boundary(PASTE_BYTES)];
    match fitting.match_indices('\n').nth(PASTE_NEWLINES) {
        Some((newline, _)) => newline,
        None if fitting.len() == text.len() => text.len(),
        // Before an ASCII character, which is never the middle of an emoji or an accented letter.
        None => fitting
            .rfind(|character: char| character.is_ascii())
            .filter(|&at| at > 0)
            .unwrap_or(fitting.len()),
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::terminal::typing::letters;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn any_text_becomes_short_pastes(text in "x(\\PC{0,400}|\n|\r|\t|\x1b\\[201~|\x03|\u{9b}){0,12}") {
            let keys = pasted(&text);
            let inner = keys.strip_prefix("\x1b[200~").unwrap().strip_suffix("\x1b[201~").unwrap();
            let pastes: Vec<&str> = inner.split("\x1b[201~\x1b[200~").collect();
            for paste in &pastes {
                prop_assert!(paste.len() <= PASTE_BYTES && paste.matches('\n').count() <= PASTE_NEWLINES);
                prop_assert!(!paste.chars().any(|character| character.is_control() && character != '\n'));
            }
            prop_assert_eq!(letters(&pastes.concat()), letters(&text));
        }
    }
}
