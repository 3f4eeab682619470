//! The name at the start of an item, and telling it from an ordinary first word.

use std::collections::{HashMap, HashSet};

use dogwatch_core::check_name;

const EMPHASIS: [char; 3] = ['*', '_', '`'];
/// With a colon, these say what kind of item it is.
const CAPTIONS: &[&str] =
    &["bug", "fixme", "idea", "important", "maybe", "nb", "note", "optional", "todo", "urgent", "warning"];
/// After these, a number such as `1.5` is an amount.
const UNITS: &[&str] = &[
    "%", "x", "s", "ms", "seconds", "minutes", "hours", "days", "weeks", "kb", "mb", "gb", "tb", "times",
    "million",
];

/// A first word that may be a name.
pub struct Label {
    pub name: String,
    /// The title without it.
    pub rest: String,
    form: Form,
}

enum Form {
    /// `T012`, `1.2`, `3.`
    Number,
    /// `API-12`, but also `S3` and `UTF-8`. It has its letters.
    Code(String),
    /// `parser:`
    Word,
    /// `**parser**` or `12`, with nothing to mark it as a name.
    Bare,
}

impl Label {
    pub fn of(title: &str) -> Option<Self> {
        let (word, rest) = title.split_once(char::is_whitespace).unwrap_or((title, ""));
        let opening = &word[..word.len() - word.trim_start_matches(EMPHASIS).len()];
        let inner = &word[opening.len()..];
        let inner = if inner.contains(']') { inner.strip_prefix('[')? } else { inner };
        let name = inner.trim_end_matches(|it| EMPHASIS.contains(&it) || ":.)]".contains(it));
        let ending = &inner[name.len()..];
        check_name(name).ok()?;
        let is_marked = ending.contains([':', ']']);
        let form = match (name.trim_start_matches(|it: char| it.is_ascii_uppercase()), name) {
            (_, whole) if whole.bytes().all(|byte| byte.is_ascii_digit()) => {
                if ending.contains([':', '.', ')']) && whole.len() < 4 { Form::Number } else { Form::Bare }
            }
            (_, whole) if is_number(whole) && !whole.ends_with(char::is_alphabetic) => {
                let next = rest.split_whitespace().next().unwrap_or_default().to_lowercase();
                if ending.is_empty() && UNITS.contains(&next.as_str()) { Form::Bare } else { Form::Number }
            }
            (digits, whole) if digits.len() < whole.len() && is_number(digits.trim_start_matches('-')) => {
                let letters = &whole[..whole.len() - digits.len()];
                match letters {
                    "T" => Form::Number,
                    _ if ending.contains(':') => Form::Word,
                    _ if is_marked || ending.contains('*') => Form::Number,
                    _ => Form::Code(letters.to_owned()),
                }
            }
            _ if ending.contains(':') => Form::Word,
            _ if !ending.is_empty() => Form::Bare,
            _ => return None,
        };
        let mut rest = without_separator(rest).to_owned();
        // As in `**T001 Set up the project**`.
        if !opening.is_empty() && !ending.contains(EMPHASIS) {
            rest = rest.replacen(opening, "", 1);
        }
        // spec-kit's mark for a task that can run beside others, as every job can.
        let rest = rest.strip_prefix("[P] ").unwrap_or(&rest).trim_start().to_owned();
        Some(Self { name: name.to_owned(), rest, form })
    }

    pub fn key(&self) -> String {
        self.name.to_lowercase()
    }
}

/// Keeps those that are names. Any that a prerequisite `mentions`, in lower case, is one.
pub fn keep_names(labels: &mut [Option<Label>], mentions: &HashSet<String>) {
    let (mut uses, mut series) = (HashMap::<String, usize>::new(), HashMap::<String, HashSet<String>>::new());
    for label in labels.iter().flatten() {
        *uses.entry(label.key()).or_default() += 1;
        if let Form::Code(letters) = &label.form {
            series.entry(letters.clone()).or_default().insert(label.key());
        }
    }
    let is_name = |label: &Label| {
        let key = label.key();
        mentions.contains(&key)
            || match &label.form {
                // Numbers may start again under each heading, but a `T012` that comes twice is a slip.
                Form::Number => uses[&key] == 1 || key.starts_with('t'),
                Form::Code(letters) => uses[&key] == 1 && series[letters].len() > 1,
                Form::Word => uses[&key] == 1 && !CAPTIONS.contains(&key.as_str()),
                Form::Bare => false,
            }
    };
    for label in labels {
        label.take_if(|label| !is_name(label));
    }
}

/// `12`, `1.2.3` or `12a`
fn is_number(text: &str) -> bool {
    let digits = text.strip_suffix(|last: char| last.is_ascii_lowercase()).unwrap_or(text);
    digits.split('.').all(|part| !part.is_empty() && part.bytes().all(|byte| byte.is_ascii_digit()))
}

fn without_separator(rest: &str) -> &str {
    let after = rest.trim_start().strip_prefix(['-', '–', '—', ':']);
    after.filter(|after| after.starts_with(char::is_whitespace)).unwrap_or(rest).trim_start()
}
