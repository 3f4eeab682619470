//! The key that ends an attachment, as a person writes it in a setting.

use std::fmt;
use std::str::FromStr;

/// Ctrl with one other key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DetachKey(pub(super) u8);

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum BadDetachKey {
    #[error("`{0}` is not a detach key: write ctrl- and then a letter or one of \\ ] ^ _, such as ctrl-]")]
    Unknown(String),
    #[error("`{0}` can't be the detach key, because terminals send the same for {1}: try ctrl-]")]
    Taken(String, &'static str),
}

impl Default for DetachKey {
    fn default() -> Self {
        Self(b'\\')
    }
}

impl fmt::Display for DetachKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "ctrl-{}", char::from(self.0))
    }
}

impl FromStr for DetachKey {
    type Err = BadDetachKey;

    fn from_str(text: &str) -> Result<Self, BadDetachKey> {
        const PREFIXES: [&str; 7] = ["control-", "control+", "ctrl-", "ctrl+", "c-", "ctrl", "^"];
        let plain = text.split_whitespace().collect::<String>().to_ascii_lowercase();
        let taken = |by| Err(BadDetachKey::Taken(text.trim().to_owned(), by));
        match PREFIXES.iter().find_map(|prefix| plain.strip_prefix(prefix)).map(str::as_bytes) {
            Some(b"[") => taken("Esc"),
            Some(b"h") => taken("Backspace"),
            Some(b"i") => taken("Tab"),
            Some(b"j" | b"m") => taken("Enter"),
            Some(&[key @ (b'a'..=b'z' | b'\\' | b']' | b'^' | b'_')]) => Ok(Self(key)),
            _ => Err(BadDetachKey::Unknown(text.trim().to_owned())),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_spellings_name_the_same_key() {
        for text in ["ctrl-q", "Ctrl+q", "C-q", "^Q", " ctrl + Q ", "Control-q", "ctrl q"] {
            assert_eq!(text.parse::<DetachKey>().unwrap().to_string(), "ctrl-q", "{text}");
        }
        assert_eq!("ctrl-\\".parse(), Ok(DetachKey::default()));
        assert_eq!("^^".parse(), Ok(DetachKey(b'^')));
    }

    #[test]
    fn a_key_that_would_not_work_is_refused() {
        for text in ["", "q", "ctrl-", "ctrl-qq", "alt-q", "ctrl-é", "ctrl-1"] {
            assert_eq!(text.parse::<DetachKey>(), Err(BadDetachKey::Unknown(text.into())));
        }
        assert_eq!("ctrl-[".parse::<DetachKey>(), Err(BadDetachKey::Taken("ctrl-[".into(), "Esc")));
    }
}
