//! Counting the lines that a diff changes in each file.

use crate::Diff;

/// Names are as the diff has them, so one with a control character is in quotes.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileStat {
    pub path: String,
    pub renamed_from: Option<String>,
    pub is_binary: bool,
    pub insertions: u64,
    pub deletions: u64,
}

impl Diff {
    pub fn stat(&self) -> Vec<FileStat> {
        let (mut files, mut is_in_hunk) = (Vec::<FileStat>::new(), false);
        for line in self.bytes.split(|&byte| byte == b'\n') {
            let after = |start: &str| line.strip_prefix(start.as_bytes()).map(String::from_utf8_lossy);
            if let Some(names) = after("diff --git ") {
                // Both are the same, unless a rename follows.
                let path = names[names.ceil_char_boundary(names.len() / 2 + 1)..].replacen("b/", "", 1);
                // A file that becomes a link is deleted and then made.
                if files.last().is_none_or(|last| last.path != path) {
                    files.push(FileStat { path, ..FileStat::default() });
                }
                is_in_hunk = false;
            }
            let Some(file) = files.last_mut() else { continue };
            match line.first() {
                Some(b'@') => is_in_hunk = true,
                Some(b'+') if is_in_hunk => file.insertions += 1,
                Some(b'-') if is_in_hunk => file.deletions += 1,
                _ if let Some(name) = after("rename from ") => file.renamed_from = Some(name.into()),
                _ if let Some(name) = after("rename to ") => file.path = name.into(),
                _ => file.is_binary |= line.starts_with(b"Binary files ") || line == b"GIT binary patch",
            }
        }
        files
    }
}
