//! The form in which a file can be part of a prompt. It goes by the contents, since a provider that is sent a bad
//! image or PDF refuses every later request of the conversation too.

use std::io;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use dogwatch_config::programs::Programs;
use dogwatch_core::InlineFile;
use dogwatch_os::child;
use image::ImageFormat;

const LARGEST_TEXT: usize = 128 << 10;
/// A message's files must fit in one frame, in which an agent may echo them.
const LARGEST_PDF: usize = 2 << 20;
/// In bytes. A reader looks no further back for the mark that ends a PDF.
const END_OF_PDF: usize = 1024;
const TO_FIT_IMAGE: Duration = Duration::from_secs(30);

/// For the file at `path`, which holds `bytes`.
pub fn prepare(
    path: &Path,
    bytes: &[u8],
    fit_image: impl FnOnce(&Path) -> io::Result<InlineFile>,
) -> Option<InlineFile> {
    if image::guess_format(bytes).is_ok_and(|format| format.reading_enabled()) {
        match fit_image(path) {
            Ok(image) => return Some(image),
            Err(error) => tracing::info!(%error, "an attached file can't be shown as an image"),
        }
    }
    // Some agents go by the extension.
    let is_named_as_pdf = path.extension().is_some_and(|it| it.eq_ignore_ascii_case("pdf"));
    let is_text = || !bytes.contains(&0) && str::from_utf8(bytes).is_ok();
    let media_type = match bytes.len() {
        _ if ImageFormat::from_path(path).is_ok_and(|named| named.reading_enabled()) => return None,
        _ if bytes.starts_with(b"%PDF-") => is_usable_pdf(bytes).then_some("application/pdf")?,
        1..=LARGEST_TEXT if !is_named_as_pdf && is_text() => "text/plain",
        _ => return None,
    };
    Some(InlineFile { path: path.display().to_string(), media_type: media_type.to_owned() })
}

pub fn fit_in_child(path: &Path) -> io::Result<InlineFile> {
    let mut command = Command::new(Programs::of_daemon()?.dogwatch);
    let output = child::output_within(command.arg("fit-image").arg(path), TO_FIT_IMAGE)?;
    match output.status.success() {
        true => Ok(serde_json::from_slice(&output.stdout)?),
        false => Err(io::Error::other(String::from_utf8_lossy(&output.stderr).trim().to_owned())),
    }
}

/// Small, whole and not encrypted.
fn is_usable_pdf(bytes: &[u8]) -> bool {
    let has = |bytes: &[u8], mark: &[u8]| bytes.windows(mark.len()).any(|it| it == mark);
    let end = &bytes[bytes.len().saturating_sub(END_OF_PDF)..];
    bytes.len() <= LARGEST_PDF && has(end, b"startxref") && has(end, b"%%EOF") && !has(bytes, b"/Encrypt")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_a_provider_will_take_is_put_in_a_prompt() {
        let pdf = |trailer: &str| format!("%PDF-1.7\0trailer <<{trailer}>>\nstartxref\n9\n%%EOF\n");
        let too_long = "a".repeat(LARGEST_TEXT + 1);
        for (name, contents, expected) in [
            ("a.txt", "GIF89a is a format", Some("text/plain")),
            ("a.gif", "GIF89a is a format", None),
            ("a.txt", &too_long, None),
            ("a", &pdf(""), Some("application/pdf")),
            ("a.pdf", &pdf("/Encrypt 5 0 R"), None),
            ("a.pdf", &pdf("")[..20], None),
            ("a.png", &pdf(""), None),
            ("a.pdf", "Not found", None),
        ] {
            let inline =
                prepare(Path::new(name), contents.as_bytes(), |_| Err(io::ErrorKind::TimedOut.into()));
            assert_eq!(inline.map(|it| it.media_type).as_deref(), expected, "{name}");
        }
    }
}
