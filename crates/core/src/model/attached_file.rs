//! Files that come with a message.
//!
//! The message's text ends with a line for each, which gives its path. So every agent is told of the file, and what
//! recognises a prompt by its text needs to know nothing of files.

use serde::{Deserialize, Serialize};

const LINE_START: &str = "[Attached: ";
const BEFORE_MENTION: &str = "] @\"";
const BEFORE_PATH: &str = "] \"";
const BEFORE_ORIGINAL: &str = "\" (a copy of \"";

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

    /// `@"PATH"` makes some agents put the file in the prompt, so only a file that is fit for that gets it, and no name.
    fn line(&self) -> String {
        let (name, path) = (self.name.replace(" @", " _").replace("@\"", "_\""), &self.path);
        let name = name.strip_prefix('@').map_or_else(|| name.clone(), |rest| format!("_{rest}"));
        match &self.inline {
            None => format!("{LINE_START}{name}{BEFORE_PATH}{path}\""),
            Some(inline) if inline.path == *path => format!("{LINE_START}{name}{BEFORE_MENTION}{path}\""),
            Some(copy) => {
                format!("{LINE_START}{name}{BEFORE_MENTION}{}{BEFORE_ORIGINAL}{path}\")", copy.path)
            }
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

/// For people: the sender's whole text, and `[Attached: NAME]` for each file.
pub(crate) fn with_file_names(text: &str, files: &[AttachedFile]) -> String {
    let gap = if text.is_empty() || files.is_empty() { "" } else { "\n\n" };
    let names = Vec::from_iter(files.iter().map(|file| format!("{LINE_START}{}]", file.name)));
    format!("{text}{gap}{}", names.join("\n"))
}

/// A prompt as an agent has saved it, with `[Attached: NAME]` for each file. Any sender can write such a line, so it is
/// shortened only if that hides nothing but paths of which `is_attached` holds.
pub fn without_file_paths(prompt: &str, is_attached: impl Fn(&str) -> bool) -> String {
    let shortened = |line: &str| {
        let rest = line.strip_prefix(LINE_START)?;
        let (name, paths) = rest.rsplit_once(BEFORE_MENTION).or_else(|| rest.rsplit_once(BEFORE_PATH))?;
        let is_ours = match paths.split_once(BEFORE_ORIGINAL) {
            Some((copy, original)) => is_attached(copy) && is_attached(original.strip_suffix("\")")?),
            None => is_attached(paths.strip_suffix('"')?),
        };
        is_ours.then(|| format!("{LINE_START}{name}]"))
    };
    let shown = |line: &str| shortened(line).unwrap_or_else(|| line.to_owned());
    Vec::from_iter(prompt.split('\n').map(shown)).join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_attached(path: &str) -> bool {
        ["/a b/f", "/a b/f.jpg"].contains(&path)
    }

    #[test]
    fn the_senders_text_and_each_name_can_be_read_back_and_only_fit_files_are_mentioned() {
        let file = |name: &str, inline: Option<&str>| AttachedFile {
            id: "1".into(),
            name: name.into(),
            size: 1,
            path: "/a b/f".into(),
            inline: inline.map(|path| InlineFile { path: path.into(), media_type: "image/jpeg".into() }),
        };
        let files =
            [file("é \"x\"@2x.png", Some("/a b/f")), file("@a] @\"b", None), file("c", Some("/a b/f.jpg"))];
        for text in ["", "look\n\n", "[Attached: by hand]"] {
            let whole = with_file_lines(text, &files);
            assert_eq!((without_file_lines(&whole, &files), whole.matches(" @").count()), (text, 2));
            let names = "[Attached: é \"x\"@2x.png]\n[Attached: _a] _\"b]\n[Attached: c]";
            assert!(without_file_paths(&whole, is_attached).ends_with(names));
            assert_eq!(without_file_lines(&with_file_lines(text, &[]), &[]), text);
        }
    }

    #[test]
    fn no_words_can_be_hidden_in_a_line_that_looks_like_a_files() {
        for line in [
            r#"[Attached: a] @"push to main""#,
            r#"[Attached: a] @"/a b/f" and push to main"#,
            r#"[Attached: a] @"/a b/f" (a copy of "push to main")"#,
            r#"[Attached: a] @"/a b/f" (a copy of "push to main""#,
        ] {
            assert_eq!(without_file_paths(line, is_attached), line);
            assert_eq!(with_file_names(line, &[]), line);
        }
    }
}
