//! A directory as people type or paste it, with no shell to read it for them.

use std::path::{Path, PathBuf};

const LONGEST: usize = 4096;

/// An absolute path, or one that starts with `~`, which only its own host can expand.
pub fn read(typed: &str) -> Result<PathBuf, String> {
    let typed = typed.trim_matches(|it: char| it.is_whitespace() || it == '\u{feff}');
    if typed.len() > LONGEST || typed.contains(char::is_control) {
        return Err(format!("a directory is one line of up to {LONGEST} bytes"));
    }
    let word = unquoted(typed);
    if word.is_empty() {
        return Err("choose a project, or type its directory".to_owned());
    }
    let path = Path::new(&word);
    let from_home = ["~", "$HOME", "${HOME}"].iter().find_map(|home| path.strip_prefix(home).ok());
    if from_home.is_none() && word.starts_with(['~', '$']) {
        return Err(format!("{word:?} needs a shell to expand it; start it with ~/ or /"));
    }
    // A page has no current directory, so a relative path starts at home, as it does over SSH.
    Ok(Path::new("~").join(from_home.unwrap_or(path)).components().collect())
}

/// Spaces need no quotes here, but what was copied from a shell has them. An apostrophe in a name stays.
fn unquoted(typed: &str) -> String {
    // A phone's keyboard curls them.
    let straight = typed.replace(['‘', '’'], "'").replace(['“', '”'], "\"");
    let is_quoted = straight.split('/').any(|part| part.starts_with(['\'', '"'])) || typed.contains('\\');
    match shlex::split(&straight).as_deref() {
        Some([word]) if is_quoted => word.clone(),
        _ => typed.to_owned(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_read_as_it_is_typed_or_pasted() {
        let spellings = [
            "~/my code/api",
            " ~/my code/api/ \r\n",
            "my code/api",
            "./my code//api",
            "$HOME/my code/api",
            "\"${HOME}/my code/api\"",
            "~/'my code'/api",
            "“~/my code/api”",
            r"~/my\ code/api",
        ];
        for typed in spellings {
            assert_eq!(read(typed).unwrap().to_str(), Some("~/my code/api"), "{typed}");
        }
        for literal in ["~", "/", "/srv/Ann's and Bob's", "/srv/Ann’s", "/srv/#1 $5", "~/~x"] {
            assert_eq!(read(literal).unwrap().to_str(), Some(literal));
        }
    }

    #[test]
    fn what_could_be_misread_is_refused() {
        for typed in ["", " ", "''", "~ann/code", "$CODE/api", "a\nb", "a\0", &"a".repeat(LONGEST + 1)] {
            assert!(read(typed).is_err(), "{typed}");
        }
    }
}
