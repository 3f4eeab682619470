//! Telling a key from an ordinary word, a path or a model's name, by its looks.

use std::ops::Range;

const SECRET_ENDINGS: &[&str] = &[
    "key",
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "pass",
    "pwd",
    "auth",
    "authorization",
    "credential",
    "credentials",
    "cookie",
];
const PUBLIC_ENDINGS: &[&str] =
    &["model", "host", "hostname", "region", "version", "branch", "lang", "term", "tools", "mode"];
/// They choose a model or a conversation.
const PUBLIC_FLAGS: &[&str] = &["-m", "-r", "--resume", "--session", "--session-id", "--name"];
/// Of keys that providers and forges issue.
const KEY_PREFIXES: &[&str] =
    &["sk-", "AIza", "ya29.", "ghp_", "gho_", "ghs_", "github_pat_", "glpat-", "eyJ"];
const SCHEMES: &[&str] = &["bearer", "basic", "token"];

/// What a name says of its value. Most say nothing, and then the value's looks decide.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Secret,
    Public,
    Unknown,
}

impl Role {
    pub fn of(name: &str) -> Self {
        let lower = name.to_lowercase();
        let ends_in = |endings: &[&str]| endings.iter().any(|ending| lower.ends_with(ending));
        if ends_in(SECRET_ENDINGS) {
            Self::Secret
        } else if ends_in(PUBLIC_ENDINGS) || PUBLIC_FLAGS.contains(&name) {
            Self::Public
        } else {
            Self::Unknown
        }
    }
}

pub fn is_flag(word: &str) -> bool {
    word.starts_with('-') && is_name(word) && !looks_random(word)
}

fn is_name(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_.".contains(letter))
}

/// `NAME=VALUE` or `NAME: VALUE`, but neither a URL nor the padding of base64.
pub fn assignment(text: &str) -> Option<(&str, &str)> {
    let (name, value) = text.split_once(['=', ':'])?;
    let has_value = !value.trim_matches('=').is_empty() && !value.starts_with("//");
    (is_name(name) && has_value && !looks_random(name)).then_some((name, value))
}

/// What comes before the key in an `Authorization` header.
pub fn is_scheme(word: &str) -> bool {
    SCHEMES.iter().any(|scheme| scheme.eq_ignore_ascii_case(word))
}

pub fn without_scheme(value: &str) -> &str {
    value.split_once(' ').filter(|(first, _)| is_scheme(first)).map_or(value, |(_, key)| key)
}

/// A key in base64 can begin with a slash too, but hardly with the name of a folder.
pub fn is_path(word: &str) -> bool {
    let word = ['I', 'L'].iter().find_map(|flag| word.strip_prefix('-')?.strip_prefix(*flag)).unwrap_or(word);
    let from_root =
        word.trim_start_matches(':').strip_prefix('/').and_then(|rest| rest.split(['/', ':']).next());
    from_root.is_some_and(|top| !top.chars().skip(1).any(|letter| letter.is_uppercase() || letter == '+'))
        || ["~/", "./", "../"].iter().any(|start| word.starts_with(start))
}

/// As in a `PATH` on macOS, and unlike a command with its arguments.
pub fn is_path_with_spaces(value: &str) -> bool {
    let ends_in_path = value.rsplit(' ').next().is_some_and(|end| end.contains('/'));
    is_path(value) && ends_in_path && !["=", " -", "://"].iter().any(|sign| value.contains(sign))
}

pub fn is_plain_text(text: &str) -> bool {
    text.chars().skip(1).all(|letter| letter.is_ascii_lowercase() || "-_./:@ ".contains(letter))
}

/// Under a name like `API_KEY`, all but a switch, a placeholder, a file, an address or another variable's name.
pub fn could_be_password(value: &str) -> bool {
    let names_variable = value.starts_with(['$', '{'])
        && is_name(value.trim_matches(['$', '{', '}']).trim_start_matches("env:"))
        && !value.contains(|letter: char| letter.is_ascii_digit())
        || value.contains('_') && value.chars().all(|letter| letter.is_ascii_uppercase() || letter == '_');
    let is_long_enough = value.len() >= 8 || (value.len() >= 5 && has_letter_and_digit(value));
    is_long_enough && !names_variable && !is_path(value) && !value.contains("://")
}

/// Some part of it is neither a word, nor a word with a number. That makes it suspect wherever it stands.
pub fn looks_random(word: &str) -> bool {
    word.split(|letter: char| !letter.is_ascii_alphanumeric()).any(|part| {
        let letters = part.trim_matches(|letter: char| letter.is_ascii_digit());
        match part.len() {
            ..8 => false,
            length if letters.is_empty() => length >= 14,
            _ if letters.contains(|letter: char| letter.is_ascii_digit()) => true,
            length if length - letters.len() >= 4 => length >= 10,
            length => length >= 12 && !reads_as_words(letters),
        }
    })
}

/// Long, and no file, host or list of words. That makes it suspect as a whole value, though not in prose.
pub fn looks_opaque(value: &str) -> bool {
    let ending = value.rsplit_once('.').map(|(_, ending)| ending);
    let is_file_or_host =
        ending.is_some_and(|it| it.len() <= 8 && it.bytes().all(|b| b.is_ascii_lowercase()));
    let is_one_long_word = value.len() >= 16 && value.bytes().all(|byte| byte.is_ascii_lowercase());
    let shortest = if value.contains(['!', '#', '$', '%', '^', '*']) { 10 } else { 16 };
    let is_mixed = value.len() >= shortest && has_letter_and_digit(value);
    (is_one_long_word || is_mixed) && !is_file_or_host && !value.contains('/')
}

/// Keys that are known as such without any launch settings, like those that an agent reads from its own files.
///
/// A random word counts if it has a well-known prefix, or if its line has spoken of a key before it.
pub fn recognisable_keys(text: &str) -> Vec<Range<usize>> {
    let is_gap = |letter: char| !letter.is_ascii_alphanumeric() && !"-_.+/".contains(letter);
    let (mut places, mut at, mut speaks_of_key) = (Vec::new(), 0, false);
    for piece in text.split_inclusive(is_gap) {
        let word = piece.trim_end_matches(is_gap).trim_end_matches('.');
        // Support asks for a request's id.
        let is_suspect = speaks_of_key && !is_path(word) && !word.starts_with("req_");
        let is_marked = is_suspect || KEY_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
        if is_marked && word.len() >= 16 && looks_random(word) {
            places.push(at..at + word.len());
        }
        let names_key = is_scheme(word) || Role::of(word) == Role::Secret;
        speaks_of_key = (speaks_of_key || names_key) && !piece.ends_with('\n');
        at += piece.len();
    }
    places
}

fn has_letter_and_digit(text: &str) -> bool {
    text.contains(char::is_alphabetic) && text.contains(|letter: char| letter.is_ascii_digit())
}

/// One word in either case, or several in camel case.
fn reads_as_words(letters: &str) -> bool {
    const LONGEST_WORD: usize = 20;
    let capitals = letters.bytes().filter(u8::is_ascii_uppercase).count();
    match capitals {
        _ if capitals == letters.len() => capitals <= LONGEST_WORD,
        _ => {
            let mut words = letters.split(|letter: char| letter.is_ascii_uppercase());
            capitals * 4 <= letters.len() && words.all(|word| word.len() <= LONGEST_WORD)
        }
    }
}
