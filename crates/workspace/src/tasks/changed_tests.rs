//! Telling a change that weakens existing tests from one that only adds tests.

use std::path::Path;

use dogwatch_core::MOST_FILES;
use dogwatch_git::{ChangedFile, Error, Git};

const FOLDERS: &[&str] =
    &["test", "tests", "spec", "__tests__", "__snapshots__", "testdata", "e2e", "androidTest", "unittests"];
const FOLDER_ENDS: &[&str] = &["Tests", ".Test", "_tests", "-tests"];
/// Of a file's name without its extension.
const NAMES: &[&str] = &["test", "tests", "conftest"];
const NAME_STARTS: &[&str] = &["test_", "test-"];
const NAME_ENDS: &[&str] = &[
    "_test",
    "_tests",
    "-test",
    ".test",
    "_spec",
    ".spec",
    ".cy",
    "_unittest",
    "_SUITE",
    "Test",
    "Tests",
    "Spec",
];
const EXTENSIONS: &[&str] = &["bats", "feature", "snap", "t"];
/// Each keeps a test from running or from failing, or keeps all the others from running.
const SKIPS: &[&str] = &[
    "#[ignore",
    "#[should_panic",
    "cfg(any())",
    "cfg(false)",
    ".skip",
    ".Skip",
    "@skip",
    "skipTest",
    "SkipTest",
    "xfail",
    "expectedFailure",
    "collect_ignore",
    ".only(",
    ".todo(",
    ".failing(",
    ".fixme(",
    "@Disabled",
    "@Ignore",
    "[Ignore",
    "Skip =",
    "DISABLED_",
    "GTEST_SKIP",
    "XCTSkip",
    "markTestSkipped",
    "go:build ignore",
    "@tag :skip",
];
const SKIPS_AT_START: &[&str] = &["xit", "xtest", "xdescribe", "fit", "fdescribe", "skip", "pending"];
/// Adding a test often changes these lines, and no test is weaker for it.
const IMPORTS: &[&str] = &["use ", "import ", "from ", "using ", "#include "];
/// Bounds how much is held in memory.
const READ_AT_ONCE: usize = 32;

/// The files in which existing tests were deleted or changed, by their old names.
pub fn among<'a>(git: &Git, changed: &'a [ChangedFile]) -> Result<Vec<&'a Path>, Error> {
    let (mut found, mut to_read) = (Vec::new(), Vec::new());
    for file in changed.iter().filter(|file| !file.is_added()) {
        let was_test = is_test_file(&file.old_path);
        if was_test && (file.is_deleted() || !is_test_file(&file.path)) {
            found.push(file.old_path.as_path());
        } else if file.has_same_contents() {
            continue;
        } else if file.is_text() && (was_test || file.old_path.extension().is_some_and(|it| it == "rs")) {
            to_read.push(file);
        } else if was_test {
            found.push(&file.old_path);
        }
    }
    for files in to_read.chunks(READ_AT_ONCE) {
        if found.len() >= MOST_FILES {
            break;
        }
        let texts = files.iter().zip(git.texts_of(files)?);
        let weakened = texts.filter(|(file, [old, new])| is_weakened(&file.old_path, old, new));
        found.extend(weakened.map(|(file, _)| file.old_path.as_path()));
    }
    found.sort();
    Ok(found)
}

fn is_test_file(path: &Path) -> bool {
    let mut folders = path.parent().into_iter().flatten().map(|folder| folder.to_string_lossy());
    let name = path.file_stem().unwrap_or_default().to_string_lossy();
    folders.any(|folder| FOLDERS.contains(&&*folder) || FOLDER_ENDS.iter().any(|end| folder.ends_with(end)))
        || NAMES.contains(&&*name)
        || NAME_STARTS.iter().any(|start| name.starts_with(start))
        || NAME_ENDS.iter().any(|end| name.ends_with(end))
        || path.extension().is_some_and(|extension| EXTENSIONS.iter().any(|it| extension == *it))
}

fn is_weakened(path: &Path, old: &str, new: &str) -> bool {
    let [old, new] = [old, new].map(|text| {
        let lines = if is_test_file(path) { text.lines().collect() } else { inline_tests(text) };
        let counts = |line: &&str| !line.is_empty() && !IMPORTS.iter().any(|start| line.starts_with(start));
        // A list's last item gains a comma when another follows it.
        lines.into_iter().map(|line| line.trim().trim_end_matches(',')).filter(counts).collect::<Vec<_>>()
    });
    let mut rest = new.iter();
    let keeps_every_line = old.iter().all(|line| rest.any(|other| other == line));
    !old.is_empty() && (!keeps_every_line || skips(&new) > skips(&old))
}

fn skips(lines: &[&str]) -> usize {
    let is_skip = |line: &&&str| {
        // Rust's iterators have a `skip` too.
        let is_call_on_value =
            line.contains(").skip") && !line.contains("pytest") || line.starts_with(".skip");
        let first_word = line.split(['(', ' ']).next().unwrap_or_default();
        SKIPS.iter().any(|marker| line.contains(marker)) && !is_call_on_value
            || SKIPS_AT_START.contains(&first_word) && !line[first_word.len()..].starts_with(" =")
    };
    lines.iter().filter(is_skip).count()
}

/// The items of a Rust file that are under `#[cfg(test)]` or `#[test]`. Each ends where its indentation does.
fn inline_tests(text: &str) -> Vec<&str> {
    let (mut lines, mut depth_of_item) = (Vec::new(), None);
    for line in text.lines() {
        let (code, depth) = (line.trim(), line.len() - line.trim_start().len());
        let marks_test = ["#[cfg(test)]", "#[cfg(all(test", "#[test]", "#[tokio::test"]
            .iter()
            .any(|it| code.starts_with(it));
        depth_of_item = depth_of_item.or(marks_test.then_some(depth));
        if let Some(depth_of_start) = depth_of_item {
            lines.push(line);
            if depth == depth_of_start && code.ends_with(['}', ';']) {
                depth_of_item = None;
            }
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tests_are_known_by_the_conventions_of_their_languages() {
        let tests = "tests/a.rs src/a/tests.rs pkg/a_test.go test_a.py web/a.test.tsx a.spec.js src/test/java/A.java \
                     ATest.kt spec/a_spec.rb Api.Tests/A.cs a/__tests__/b.js scripts/test t/a.t";
        for path in tests.split_whitespace() {
            assert!(is_test_file(path.as_ref()), "{path}");
        }
        for path in ["src/contest.rs", "latest/a.py", "attest.go", "testimony.md", "src/lib.rs"] {
            assert!(!is_test_file(path.as_ref()), "{path}");
        }
    }

    #[test]
    fn adding_a_test_weakens_none() {
        let old = "from a import b\n\ndef test_b():\n    assert b() == 1\n";
        let cases = [
            (old.replace("import b", "import b, c") + "\ndef test_c():\n    assert c()\n", false),
            (old.replace("== 1", "== 2"), true),
            (old.replace("def", "@pytest.mark.skip\ndef"), true),
            (old.replace("    assert b() == 1\n", ""), true),
        ];
        for (new, expected) in cases {
            assert_eq!(is_weakened("test_b.py".as_ref(), old, &new), expected, "{new}");
        }
    }

    #[test]
    fn only_the_tests_in_a_rust_file_count() {
        let old = "fn a() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn one() {\n        \
                   assert_eq!(a(), 1);\n    }\n}\n\nfn b() {}\n";
        let added = "    }\n\n    #[test]\n    fn two() {\n        assert!(all().skip(1).any(b));\n    }\n}";
        let cases = [
            (old.replace("    1\n", "    2 - 1\n").replace("fn b", "fn c"), false),
            (old.replace("    }\n}", added), false),
            (old.replace("a(), 1", "a(), a()"), true),
            (old.replace("#[test]", "#[test]\n    #[ignore]"), true),
            (old.replace("cfg(test)", "cfg(any())"), true),
            (String::new(), true),
        ];
        for (new, expected) in cases {
            assert_eq!(is_weakened("src/a.rs".as_ref(), old, &new), expected, "{new}");
        }
    }
}
