//! Files that come with a message.
//!
//! The message's text ends with a line for each, which gives its path. So every agent is told of the file, and what
//! recognises a prompt by its text needs to know nothing of files.

use serde::{Deserialize, Serialize};

const LINE_START: &str = "[Attached: ";
const BEFORE_PATH: &str = "] @\"";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AttachedFile {
    pub id: String,
    /// For people, on one line.
    pub name: String,
    pub size: u64,
    pub path: String,
    /// `None` if the agent has to open it with its tools.
    pub inline: Option<InlineFile>,
}

/// The file or a smaller copy of it, which a model can take as part of a prompt.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InlineFile {
    pub path: String,
    pub media_type: String,
}

impl AttachedFile {
    /// The path of what the model is to see, if that is an image.
    pub fn image(&self) -> Option<&str> {
        self.inline.as_ref().filter(|it| it.media_type.starts_with("image/")).map(|it| it.path.as_str())
    }

    /// `@"PATH"` makes some agents put the file in the prompt, so a name must not look like that.
    fn line(&self) -> String {
        let (name, path) = (self.name.replace(" @", " _").replace("@\"", "_\""), &self.path);
        let name = name.strip_prefix('@').map_or_else(|| name.clone(), |rest| format!("_{rest}"));
        match self.inline.as_ref().filter(|inline| inline.path != *path) {
            Some(copy) => format!("{LINE_START}{name}{BEFORE_PATH}{}\" (a copy of \"{path}\")", copy.path),
            None => format!("{LINE_START}{name}{BEFORE_PATH}{path}\""),
        }
    }
}

/// What the agent gets for a sender's text and files.
pub(crate) fn with_file_lines(text: &str, files: &[AttachedFile]) -> String {
    let gap = if text.is_empty() || files.is_empty() { "" } else { "\n\n" };
    format!("{text}{gap}{}", lines_of(files))
}

/// The reverse of [`with_file_lines`].
pub(crate) fn without_file_lines<'t>(text: &'t str, files: &[AttachedFile]) -> &'t str {
    let own = text.strip_suffix(&lines_of(files)).filter(|_| !files.is_empty());
    own.map_or(text, |own| own.strip_suffix("\n\n").unwrap_or(own))
}

fn lines_of(files: &[AttachedFile]) -> String {
    Vec::from_iter(files.iter().map(AttachedFile::line)).join("\n")
}

/// A prompt as an agent has saved it, with `[Attached: NAME]` for each file.
pub fn without_file_paths(prompt: &str) -> String {
    let shown = |line: &str| match line.split_once(BEFORE_PATH) {
        Some((label, _)) if label.starts_with(LINE_START) => format!("{label}]"),
        _ => line.to_owned(),
    };
    Vec::from_iter(prompt.split('\n').map(shown)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_senders_text_and_each_name_can_be_read_back() {
        let file = |name: &str| AttachedFile {
            id: "1".into(),
            name: name.into(),
            size: 1,
            path: "/a b/f".into(),
            inline: None,
        };
        let files = [file("é \"x\"@2x.png"), file("@a] @\"b")];
        for text in ["", "look\n\n", "[Attached: by hand]"] {
            let whole = with_file_lines(text, &files);
            assert_eq!((without_file_lines(&whole, &files), whole.matches(" @").count()), (text, 2));
            assert!(without_file_paths(&whole).ends_with("[Attached: é \"x\"@2x.png]\n[Attached: _a] _\"b]"));
            assert_eq!(without_file_lines(&with_file_lines(text, &[]), &[]), text);
        }
    }
}
