//! Edits of files as a unified diff, from each of the forms in which agents describe them.

use std::path::Path;
use std::time::Duration;

use similar::TextDiff;

/// A relay's line can hold two requests with their patches, and a holder passes on 4 MiB.
const LONGEST: usize = 64 << 10;
const LONGEST_PATH: usize = 4 << 10;
/// After this a diff is still correct, but may be longer than it need be.
const TO_COMPARE: Duration = Duration::from_millis(200);

/// Whether the texts of an edit are whole files, so that the numbers of their lines are known.
#[derive(Clone, Copy, PartialEq)]
pub enum Extent {
    WholeFile,
    Excerpt,
}

#[derive(Default)]
pub struct Patch {
    text: String,
    /// The header of the file, until it has a line.
    header: Option<String>,
    left_out: usize,
}

impl Patch {
    pub fn file(&mut self, path: &str) -> &mut Self {
        self.header = Some(header(path, path));
        self
    }

    pub fn moved_file(&mut self, from: &str, to: &str) -> &mut Self {
        self.header = None;
        self.lines(header(from, to).split('\n'))
    }

    pub fn change(&mut self, old: &str, new: &str, extent: Extent) -> &mut Self {
        // An excerpt can stop in the middle of a line, which says nothing about the end of its file.
        let ended = |text: &str| match extent == Extent::Excerpt && !text.is_empty() && !text.ends_with('\n')
        {
            true => format!("{text}\n"),
            false => text.to_owned(),
        };
        let (old, new) = (ended(old), ended(new));
        let [old, new] = [&old, &new].map(|text| Vec::from_iter(text.split_inclusive('\n')));
        let diff = TextDiff::configure().timeout(TO_COMPARE).diff_slices(&old, &new);
        for hunk in diff.unified_diff().iter_hunks() {
            self.line(&if extent == Extent::WholeFile { hunk.header().to_string() } else { "@@".to_owned() });
            for change in hunk.iter_changes() {
                let line = change.value().strip_suffix('\n');
                self.line(&format!("{}{}", change.tag(), line.unwrap_or(change.value())));
                self.lines(line.is_none().then_some(r"\ No newline at end of file"));
            }
        }
        self
    }

    pub fn deletion(&mut self, old: &str) -> &mut Self {
        self.change(old, "", Extent::WholeFile).lines([r"\ The file is deleted"])
    }

    /// From an agent's own diff of one file, without the header that it may have.
    pub fn hunks(&mut self, diff: &str) -> &mut Self {
        let lines = diff.split_terminator('\n').skip_while(|line| !line.starts_with("@@"));
        self.lines(lines.filter(|line| line.starts_with(['@', '+', '-', ' ', '\\'])))
    }

    /// From the JavaScript library `diff`, which starts each file with `Index: PATH`.
    pub fn indexed_files(&mut self, diff: &str) -> &mut Self {
        for section in format!("\n{diff}").split("\nIndex: ").skip(1) {
            let (path, rest) = section.split_once('\n').unwrap_or((section, ""));
            self.file(path).hunks(rest);
        }
        self
    }

    pub fn lines<'a>(&mut self, lines: impl IntoIterator<Item = &'a str>) -> &mut Self {
        lines.into_iter().for_each(|line| self.line(line));
        self
    }

    /// `None` if nothing changes.
    pub fn finish(&mut self) -> Option<String> {
        let mut text = std::mem::take(&mut self.text);
        text.extend((self.left_out > 0).then(|| format!("\\ {} more lines are left out\n", self.left_out)));
        Some(text).filter(|text| !text.is_empty())
    }

    fn line(&mut self, line: &str) {
        if let Some(header) = self.header.take() {
            self.lines(header.split('\n'));
        }
        if self.left_out > 0 || self.text.len() + line.len() >= LONGEST {
            self.left_out += 1;
        } else {
            self.text.extend([line, "\n"]);
        }
    }
}

/// Agents name files by their whole paths. This shortens those in the session's directory.
pub fn relative_to(patch: &str, directory: &Path) -> String {
    let (directory, mut lines) =
        (directory.to_string_lossy(), Vec::from_iter(patch.split('\n').map(String::from)));
    for place in 1..lines.len() {
        if lines[place - 1].starts_with("--- a/") && lines[place].starts_with("+++ b/") {
            for line in &mut lines[place - 1..=place] {
                let (mark, path) = line.split_at("--- a/".len());
                if let Some(rest) = path.strip_prefix(&*directory).and_then(|rest| rest.strip_prefix('/')) {
                    *line = format!("{mark}{rest}");
                }
            }
        }
    }
    lines.join("\n")
}

/// A line break in a name could pass for a line of the diff.
fn header(from: &str, to: &str) -> String {
    let [from, to] = [from, to].map(|path| super::json::clipped(path, LONGEST_PATH).replace('\n', r"\n"));
    format!("--- a/{from}\n+++ b/{to}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_files_have_line_numbers_and_an_end() {
        let patch =
            |extent| Patch::default().file("/w/a\n+b").change("1\n2", "1\nx\ry\n", extent).finish().unwrap();
        let short = |extent| relative_to(&patch(extent), Path::new("/w"));
        assert_eq!(short(Extent::Excerpt), "--- a/a\\n+b\n+++ b/a\\n+b\n@@\n 1\n-2\n+x\ry\n");
        assert!(
            short(Extent::WholeFile).contains("@@ -1,2 +1,2 @@\n 1\n-2\n\\ No newline at end of file\n+x")
        );
        assert!(relative_to(&patch(Extent::Excerpt), Path::new("/other")).starts_with("--- a//w/a"));
        assert_eq!(Patch::default().file("a").change("same", "same", Extent::Excerpt).finish(), None);
    }

    #[test]
    fn an_indexed_diff_keeps_its_files_apart() {
        let section =
            |name| format!("Index: {name}\n====\n--- {name}\n+++ {name}\n@@ -1 +1 @@\n--- x\n+Index: y\n\n");
        let ours = |name| format!("--- a/{name}\n+++ b/{name}\n@@ -1 +1 @@\n--- x\n+Index: y\n");
        let patch = Patch::default().indexed_files(&(section("a") + &section("b"))).finish();
        assert_eq!(patch, Some(ours("a") + &ours("b")));
    }

    #[test]
    fn a_long_patch_ends_at_a_line_and_says_how_much_is_missing() {
        let patch = Patch::default()
            .file("a")
            .change("", &"line\n".repeat(20_000), Extent::WholeFile)
            .finish()
            .unwrap();
        let missing = 20_000 - patch.matches("\n+line").count();
        assert!(
            patch.len() < LONGEST + 100
                && patch.ends_with(&format!("+line\n\\ {missing} more lines are left out\n"))
        );
    }
}
