//! Diffs, for a person or for `git apply`.

use std::io::{self, IsTerminal};

use dogwatch_api::{FileStat, JobText};
use unicode_width::UnicodeWidthStr;

use crate::output::render::counted;
use crate::output::terminal::{Tint, columns, printable, say, say_bytes};

pub fn print(diff: &JobText) {
    if io::stdout().is_terminal() {
        for_reading(&diff.text).for_each(|line| say(&tint_of(line).on(&printable(line))));
    } else {
        // With anything escaped, it wouldn't apply.
        say_bytes(&diff.to_bytes());
    }
}

/// Without the encoded contents of binary files.
fn for_reading(diff: &str) -> impl Iterator<Item = &str> {
    const BINARY: &str = "GIT binary patch";
    let mut is_encoded = false;
    diff.lines().filter(move |line| {
        is_encoded = *line == BINARY || (is_encoded && !line.starts_with("diff --git "));
        !is_encoded || *line == BINARY
    })
}

fn tint_of(line: &str) -> Tint {
    match line.as_bytes() {
        _ if ["diff ", "+++ ", "--- "].iter().any(|start| line.starts_with(start)) => Tint::Bold,
        [b'+', ..] => Tint::Green,
        [b'-', ..] => Tint::Red,
        [b'@', ..] => Tint::Faint,
        _ => Tint::Plain,
    }
}

/// As `git diff --stat` has it.
pub fn stat(files: &[FileStat]) -> Vec<String> {
    const BAR: std::ops::RangeInclusive<usize> = 10..=50;
    let name = |file: &FileStat| {
        let from = file.renamed_from.as_ref().map(|from| format!("{from} => ")).unwrap_or_default();
        printable(&format!("{from}{}", file.path)).replace('\n', "\\n").replace('\t', "\\t")
    };
    let lines_of = |file: &FileStat| [file.insertions, file.deletions].map(Option::unwrap_or_default);
    let names = files.iter().map(|file| name(file).width()).max().unwrap_or(0);
    let most: u64 = files.iter().map(|file| lines_of(file).iter().sum()).max().unwrap_or(0);
    let digits = most.to_string().len().max("Bin".len());
    let bar = columns().saturating_sub(names + digits + 7).clamp(*BAR.start(), *BAR.end()) as u64;
    let row = |file: &FileStat| {
        let (name, [added, removed]) = (name(file), lines_of(file));
        let count = file.insertions.map_or("Bin".to_owned(), |_| (added + removed).to_string());
        let signs = |lines: u64, sign: &str| sign.repeat((lines * bar).div_ceil(most.max(bar)) as usize);
        let signs = Tint::Green.on(&signs(added, "+")) + &Tint::Red.on(&signs(removed, "-"));
        format!(" {name}{} | {count:>digits$} {signs}", " ".repeat(names - name.width()))
            .trim_end()
            .to_owned()
    };
    let [added, removed] = [0, 1].map(|side| files.iter().map(|file| lines_of(file)[side]).sum());
    let changed = counted(files.len() as u64, "file");
    let total = format!(
        " {changed} changed, {}(+), {}(-)",
        counted(added, "insertion"),
        counted(removed, "deletion")
    );
    files.iter().map(row).chain((!files.is_empty()).then_some(total)).collect()
}
