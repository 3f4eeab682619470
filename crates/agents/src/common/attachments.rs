//! The files of a message, for protocols that take them as parts of a prompt. The prompt's text names each by its
//! path as well, which is all that an agent gets of the others.

use std::fs;
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use dogwatch_core::AttachedFile;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

const IN_A_PATH: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'.').remove(b'-').remove(b'_');

pub enum Content<'a> {
    /// Under a heading with the file's name.
    Text(String),
    Media {
        name: &'a str,
        media_type: &'a str,
        base64: String,
    },
}

/// Where the attached files of the session with this folder are.
pub fn attachments_in(session_folder: &Path) -> PathBuf {
    session_folder.join("attachments")
}

/// A file that can't be read is left out, so that the agent finds that out from its path and says so.
pub fn contents(files: &[AttachedFile]) -> impl Iterator<Item = Content<'_>> {
    files.iter().filter_map(|AttachedFile { name, inline, .. }| {
        let inline = inline.as_ref()?;
        let bytes = fs::read(&inline.path).ok()?;
        Some(match inline.media_type.as_str() {
            "text/plain" => Content::Text(format!(
                "\n\nThe attached file {name} holds:\n\n{}",
                String::from_utf8_lossy(&bytes)
            )),
            media_type => Content::Media { name, media_type, base64: STANDARD.encode(bytes) },
        })
    })
}

pub fn file_url(path: &str) -> String {
    format!("file://{}", utf8_percent_encode(path, IN_A_PATH))
}
