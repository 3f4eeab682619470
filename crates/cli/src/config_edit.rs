//! Changing `config.toml`, and leaving the rest of it as the user wrote it.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use dogwatch_config::variables::RUN_VARIABLE;
use dogwatch_config::{self as config, Config};
use toml_edit::{Decor, DocumentMut, Item, Table, Value};

use crate::failure::{Failure, Outcome};

const BYTE_ORDER_MARK: &str = "\u{feff}";

/// Those whose tables are named.
#[derive(Clone, Copy)]
pub enum Section {
    Teams,
    Hosts,
}

impl Section {
    fn key(self) -> &'static str {
        match self {
            Self::Teams => "teams",
            Self::Hosts => "hosts",
        }
    }
}

pub struct Draft {
    document: DocumentMut,
    path: PathBuf,
    /// As it was read.
    bytes: Vec<u8>,
    /// It is locked, so that two edits at once don't lose one.
    folder: File,
}

impl Draft {
    /// A file with an error is refused, since the edit might hide it.
    pub fn open(path: &Path) -> Outcome<Self> {
        if std::env::var_os(RUN_VARIABLE).is_some() {
            return Err(Failure::new(
                "only a person can change the teams and hosts, and this call comes from inside a session",
            ));
        }
        // Through a link, so that it stays one.
        let path = path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let failed = |error: io::Error| Failure::new(format!("can't edit {}: {error}", path.display()));
        let folder = path.parent().unwrap_or(Path::new("."));
        let lock = fs::create_dir_all(folder).and_then(|()| File::open(folder)).map_err(failed)?;
        lock.lock().map_err(failed)?;
        let bytes = if config::load(&path)?.exists { fs::read(&path).map_err(failed)? } else { Vec::new() };
        let document = config::decode(&bytes).unwrap_or_default().parse()?;
        Ok(Self { document, path, bytes, folder: lock })
    }

    pub fn config(&self) -> Result<Config, config::ConfigError> {
        config::parse(&self.document.to_string(), &self.path)
    }

    pub fn get(&self, section: &str, key: &str) -> Option<&Item> {
        self.document.get(section)?.get(key)
    }

    pub fn set(&mut self, section: &str, key: &str, value: impl Into<Value>) {
        if !self.document.contains_key(section) {
            self.document[section] = self.at_the_end(Table::new());
        }
        self.document[section][key] = toml_edit::value(value);
    }

    pub fn set_for_team(&mut self, name: &str, key: &str, value: impl Into<Value>) {
        self.document[Section::Teams.key()][name][key] = toml_edit::value(value);
    }

    /// Leaves the draft as it was, if the table is not a valid one.
    pub fn add(&mut self, section: Section, name: &str, keys: Table) -> Result<Config, String> {
        let section = section.key();
        if self.get(section, name).is_some() {
            return Err(format!("there is a {} of that name already", section.trim_end_matches('s')));
        }
        let before = self.document.clone();
        let table = match self.document.get(section) {
            Some(tables) if tables.is_inline_table() => toml_edit::value(keys.into_inline_table()),
            _ => self.at_the_end(keys),
        };
        let mut unseen = Table::new();
        unseen.set_implicit(true);
        self.document.entry(section).or_insert(unseen.into())[name] = table;
        self.config().map_err(|error| error.cause).inspect_err(|_| self.document = before)
    }

    /// The comments above it stay, since they may be about more than it.
    pub fn remove(&mut self, section: Section, name: &str) {
        let Some(tables) = self.document.get_mut(section.key()).and_then(Item::as_table_like_mut) else {
            return;
        };
        // A host's name counts in lower case, however it is written.
        let spellings = || tables.iter().map(|(key, _)| key.to_owned());
        let name = &spellings()
            .find(|key| key == name)
            .or_else(|| spellings().find(|key| key.trim().eq_ignore_ascii_case(name)))
            .unwrap_or_default();
        let above_key = tables.key(name).map(|key| prefix(key.leaf_decor()).to_owned());
        let (comments, place) = match tables.remove(name) {
            Some(Item::Table(table)) if !table.is_dotted() => {
                (prefix(table.decor()).to_owned(), table.position())
            }
            _ => (above_key.unwrap_or_default(), None),
        };
        if !comments.contains('#') {
            return;
        }
        let next = place.and_then(|place| first_table_after(self.document.as_table_mut(), place));
        match next.map(Table::decor_mut) {
            Some(decor) => decor.set_prefix(format!("{comments}{}", prefix(decor))),
            None => self.document.set_trailing(format!("{comments}{}", self.trailing())),
        }
    }

    pub fn save(self) -> Outcome {
        self.config()?;
        let mut text = self.document.to_string();
        if self.bytes.windows(2).any(|pair| pair == b"\r\n" || pair == b"\r\0") {
            text = text.replace('\n', "\r\n");
        }
        if self.bytes.starts_with(BYTE_ORDER_MARK.as_bytes()) {
            text.insert_str(0, BYTE_ORDER_MARK);
        }
        self.replace_file(&text)
            .map_err(|error| Failure::new(format!("can't write {}: {error}", self.path.display())))
    }

    fn replace_file(&self, text: &str) -> io::Result<()> {
        if text.len() as u64 > config::LARGEST_FILE {
            return Err(io::Error::other("it would be over the limit of 1 MiB"));
        }
        let mut draft = tempfile::NamedTempFile::new_in(self.path.parent().unwrap_or(Path::new(".")))?;
        draft.write_all(text.as_bytes())?;
        if let Ok(old) = self.path.metadata() {
            if old.permissions().readonly() || !old.is_file() {
                return Err(io::Error::other("it is read-only"));
            }
            draft.as_file().set_permissions(old.permissions())?;
        }
        draft.as_file().sync_all()?;
        draft.persist(&self.path).map_err(|failed| failed.error)?;
        self.folder.sync_all()
    }

    /// Below the file's last comments, which belong with what is above them.
    fn at_the_end(&mut self, mut table: Table) -> Item {
        let last = last_position(self.document.as_table());
        let comments = self.trailing().trim_end().to_owned();
        let gap = if self.document.to_string().trim().is_empty() { "" } else { "\n" };
        table.decor_mut().set_prefix(if comments.is_empty() { gap.to_owned() } else { comments + "\n\n" });
        table.set_position(Some(last + 1));
        self.document.set_trailing("");
        table.into()
    }

    fn trailing(&self) -> &str {
        self.document.trailing().as_str().unwrap_or_default()
    }
}

fn prefix(decor: &Decor) -> &str {
    decor.prefix().and_then(|prefix| prefix.as_str()).unwrap_or_default()
}

fn last_position(table: &Table) -> isize {
    let inside = table.iter().filter_map(|(_, item)| item.as_table()).map(last_position);
    inside.chain(table.position()).max().unwrap_or(0)
}

fn first_table_after(table: &mut Table, place: isize) -> Option<&mut Table> {
    if !table.is_implicit() && !table.is_dotted() && table.position() > Some(place) {
        return Some(table);
    }
    let inside = table.iter_mut().filter_map(|(_, item)| first_table_after(item.as_table_mut()?, place));
    inside.min_by_key(|found| found.position())
}
