//! What becomes of the name that a client gives a file.

use dogwatch_core::is_unsafe_to_show;

use crate::problem::Problem;

/// In bytes.
const LONGEST_NAME: usize = 1024;
const LONGEST_ON_DISK: usize = 100;
const NO_NAME: &str = "file";

/// On one line, and without any folders.
pub fn shown(given: &str) -> Result<String, Problem> {
    if given.len() > LONGEST_NAME {
        return Err(Problem::Invalid(format!("the file's name is over the limit of {LONGEST_NAME} bytes")));
    }
    let is_blank = |it: char| it.is_whitespace() || it.is_control() || is_unsafe_to_show(it);
    let name = given.rsplit(['/', '\\']).next().unwrap_or_default().replace(is_blank, " ");
    Ok(if name.trim().is_empty() { NO_NAME } else { name.trim() }.to_owned())
}

/// Needs no quoting in a shell, a URL or a prompt. The end is kept, since agents go by the extension.
pub fn on_disk(name: &str) -> String {
    let plain = name.replace(|it: char| !it.is_ascii_alphanumeric() && !".-".contains(it), "_");
    let plain = plain[plain.len().saturating_sub(LONGEST_ON_DISK)..].trim_start_matches(['.', '-']);
    if plain.is_empty() { NO_NAME } else { plain }.to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_name_becomes_one_plain_file() {
        for (given, is_shown_as, is_stored_as) in [
            ("my \"été\".png", "my \"été\".png", "my___t__.png"),
            ("../../x/.upload.json", ".upload.json", "upload.json"),
            ("C:\\a\\-b\n\u{202e}c", "-b  c", "b__c"),
            ("..", "..", "file"),
            ("a/", "file", "file"),
        ] {
            let name = shown(given).unwrap();
            assert_eq!((name.as_str(), on_disk(&name).as_str()), (is_shown_as, is_stored_as));
        }
        assert_eq!(on_disk(&format!("{}.txt", "é".repeat(300))), format!("{}.txt", "_".repeat(96)));
    }
}
