//! Reading the file as people save it, and saying where it is wrong.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use toml::de::DeTable;

use super::Config;
use super::references::BadReference;
use crate::secrets::HIDDEN;
use crate::secrets::without_own_secrets;
use crate::spelling::nearest_key;

pub const LARGEST_FILE: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{}{}: {cause}", path.display(), line.map(|line| format!(", line {line}")).unwrap_or_default())]
pub struct ConfigError {
    path: PathBuf,
    line: Option<usize>,
    pub cause: String,
}

#[derive(Clone, Debug, Default)]
pub struct Loaded {
    pub config: Config,
    pub exists: bool,
}

/// A missing file is the defaults.
pub fn load(path: &Path) -> Result<Loaded, ConfigError> {
    let error = |cause| ConfigError { path: path.to_owned(), line: None, cause };
    let text = match read(path) {
        Ok(text) => text,
        Err(cause) if cause.kind() == io::ErrorKind::NotFound && path.is_symlink() => {
            return Err(error("it is a link to a file that doesn't exist".to_owned()));
        }
        Err(cause) if cause.kind() == io::ErrorKind::NotFound => return Ok(Loaded::default()),
        Err(cause) => return Err(error(cause.to_string())),
    };
    Ok(Loaded { config: parse(&text, path)?, exists: true })
}

/// `path` is for the error.
pub fn parse(text: &str, path: &Path) -> Result<Config, ConfigError> {
    let line_at = |start: usize| text.get(..start).map(|before| before.matches('\n').count() + 1);
    let mut config: Config = toml::from_str(text).map_err(|cause| {
        let line = cause.span().and_then(|span| line_at(span.start));
        let slip = line.and_then(|line| slip_in(text.lines().nth(line - 1)?.trim_start_matches([' ', '\t'])));
        let cause = slip
            .map_or_else(|| without_own_secrets(&without_urls(&reworded(cause.message()))), str::to_owned);
        ConfigError { path: path.to_owned(), line, cause }
    })?;
    config.resolve_references().map_err(|BadReference { place, cause }| ConfigError {
        path: path.to_owned(),
        line: start_of(text, &place).and_then(line_at),
        cause: without_own_secrets(&cause),
    })?;
    Ok(config)
}

/// Where the last of these nested keys is written, or else the table that lacks it.
fn start_of(text: &str, place: &[String]) -> Option<usize> {
    let document = DeTable::parse(text).ok()?;
    let (mut table, mut start) = (Some(document.get_ref()), None);
    for name in place {
        let Some((key, value)) = table.and_then(|it| it.iter().find(|(key, _)| key.get_ref() == name)) else {
            break;
        };
        (table, start) = (value.get_ref().as_table(), Some(key.span().start));
    }
    start
}

/// Common slips, of which the parser's own words would mislead.
fn slip_in(line: &str) -> Option<&'static str> {
    let unquoted = line.split(['"', '\'', '#']).next()?;
    if unquoted.starts_with("```") {
        Some("this is a Markdown fence; delete the line")
    } else if unquoted.contains('\u{a0}') {
        Some("it has a no-break space, as text from a web page can; type a plain one")
    } else if unquoted.strip_prefix("[forges.").is_some_and(|host| host.contains(['.', ':'])) {
        Some("put the host in quotes, as in [forges.\"git.example.com\"]")
    } else if unquoted.strip_prefix("[projects.").is_some_and(|path| path.contains(['~', '/'])) {
        Some("put the path in quotes, as in [projects.\"~/code/api\"]")
    } else {
        None
    }
}

/// A small text file, however it was saved.
pub fn read(path: &Path) -> io::Result<String> {
    // Opening a named pipe would wait for ever.
    let kind = path.metadata()?.file_type();
    if !kind.is_file() && !std::os::unix::fs::FileTypeExt::is_char_device(&kind) {
        return Err(io::Error::other("it is not a file"));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(LARGEST_FILE + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > LARGEST_FILE {
        return Err(io::Error::other("it is over the limit of 1 MiB"));
    }
    decode(&bytes).ok_or_else(|| io::Error::other("it is not UTF-8 text; save it as UTF-8"))
}

/// UTF-8, or UTF-16 with a byte order mark, with any kind of line ends.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let utf16 = |bytes: &[u8], unit: fn([u8; 2]) -> u16| {
        String::from_utf16(&bytes.as_chunks().0.iter().copied().map(unit).collect::<Vec<_>>()).ok()
    };
    let text = match bytes {
        [0xff, 0xfe, rest @ ..] => utf16(rest, u16::from_le_bytes),
        [0xfe, 0xff, rest @ ..] => utf16(rest, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => String::from_utf8(rest.to_vec()).ok(),
    };
    Some(text?.replace("\r\n", "\n").replace('\r', "\n"))
}

/// A webhook's URL is a secret under the wrong key too, and errors quote the value that they refuse.
fn without_urls(message: &str) -> String {
    let shown = |(place, piece): (usize, _)| match piece {
        quoted if place % 2 == 1 && str::contains(quoted, "://") => HIDDEN,
        piece => piece,
    };
    message.replace("\\\"", "'").split('"').enumerate().map(shown).collect::<Vec<_>>().join("\"")
}

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into a suggestion.
pub(super) fn reworded(message: &str) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    let Some(typed) = quoted.next().filter(|_| message.starts_with("unknown field")) else {
        return message
            .trim()
            .replace('\n', "; ")
            .replace("missing field", "missing key")
            .replace("a nonzero u32", "a whole number above 0")
            .replace("u32", "a whole number")
            .replace("u8", "a whole number");
    };
    let here: Vec<&str> = quoted.collect();
    let defaults = toml::Table::try_from(Config::default()).unwrap_or_default();
    let section = defaults.iter().find(|(_, keys)| keys.get(typed).is_some()).map(|(section, _)| section);
    let hint = section.map_or_else(|| hint_for(typed, &here), |it| format!("it belongs under [{it}]"));
    format!("unknown key `{typed}`; {hint}")
}

/// The key that was probably meant, or else all that there are.
pub(super) fn hint_for(typed: &str, known: &[&str]) -> String {
    match nearest_key(typed, known.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None => format!("the keys are {}", known.join(", ")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load_bytes(bytes: impl AsRef<[u8]>) -> Result<Config, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(file.path(), bytes).unwrap();
        let path = file.path().display().to_string();
        load(file.path())
            .map(|loaded| loaded.config)
            .map_err(|error| error.to_string().replace(&path, "FILE"))
    }

    #[test]
    fn files_as_people_save_them_mean_the_same() {
        let plain = "[recovery]\nbackoff = \"5s\"\nresume = \"dry-run\"\n";
        let expected = load_bytes(plain).unwrap();
        assert_ne!(expected, Config::default());
        let utf16: Vec<u8> = format!("\u{feff}{plain}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let spaced = "\u{feff}  [recovery] \r\nbackoff=' 5 Seconds '\r\n\tresume = \"Dry-Run \"";
        for variant in [utf16, spaced.into(), plain.replace('\n', "\r").into()] {
            assert_eq!(load_bytes(variant), Ok(expected.clone()));
        }
        assert_eq!(load_bytes(expected.to_toml()), Ok(expected));
    }

    #[test]
    fn an_unknown_key_with_no_near_one_lists_the_keys_of_its_table() {
        let cases = [
            ("", "watch, recovery, jobs"),
            ("[attach]", "detach_key"),
            ("[fleet]", ""),
            ("[[notify]]", ""),
            ("[projects.'/a']", "base, link, copy"),
            ("[profiles.claude]", "agent, args, env"),
        ];
        for ((table, keys), key) in cases.into_iter().flat_map(|it| [(it, "model"), (it, "colour")]) {
            let error = load_bytes(format!("{table}\n{key} = 1")).unwrap_err();
            assert!(error.contains(&format!("unknown key `{key}`; the keys are {keys}")), "{error}");
        }
        let set = |key: &str| Config::default().with(&[(key.to_owned(), "1".to_owned())].into()).unwrap_err();
        let (anywhere, in_watch) = (set("model"), set("watch.model"));
        assert!(
            anywhere.contains("watch.wedge_after") && anywhere.contains("recovery.backoff"),
            "{anywhere}"
        );
        assert!(in_watch.contains("watch.wedge_after") && !in_watch.contains("recovery."), "{in_watch}");
        assert!(!in_watch.contains("discover"), "it can't be set");
    }

    #[test]
    fn an_error_names_its_line_and_the_way_out() {
        let cases = [
            (
                "\n[recovery]\nmax_attemps = 3",
                "FILE, line 3: unknown key `max_attemps`; did you mean `max_attempts`?",
            ),
            ("backoff = \"2s\"", "FILE, line 1: unknown key `backoff`; it belongs under [recovery]"),
            ("[watch]\nlaunch_grace = 150", "FILE, line 2: \"150\" is not a duration; write one like"),
            (
                "[recovery]\nmax_attempts = -1",
                "FILE, line 2: invalid value: integer `-1`, expected a whole number",
            ),
            ("```toml\n[watch]", "FILE, line 1: this is a Markdown fence"),
            ("[watch]\ndiscover\u{a0}= true", "FILE, line 2: it has a no-break space"),
            ("[forges.git.example.com]\nkind = 'gitea'", "FILE, line 1: put the host in quotes"),
            ("[forges.'git.example.com']", "FILE, line 1: missing key `kind`"),
            ("[projects.~/code]", "FILE, line 1: put the path in quotes"),
            ("[recovery]\nexclude = [\"code\"]", "FILE, line 2: \"code\" must start with / or ~/"),
            (
                "[profiles.x]\nagent = \"clod\"",
                "FILE, line 2: \"clod\" is not an agent; dogwatch knows claude",
            ),
        ];
        for (text, expected) in cases {
            let error = load_bytes(text).unwrap_err();
            assert!(error.starts_with(expected), "{error}");
        }
        assert!(load_bytes(vec![b'#'; 2 << 20]).unwrap_err().contains("limit"));
    }
}
