//! A folder with a file of JSON lines for each subagent, in it or below it. All of them may grow.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;
use walkdir::WalkDir;

use crate::records::{jsonl, jsonl_search};

const DEEPEST: usize = 8;
/// Files in older folders are still read, whenever anything else causes a poll.
const MOST_WATCHED: usize = 64;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ReadOffsets<State> {
    /// How far each file has been read and what its reader remembers, by its path within the folder.
    files: BTreeMap<String, (u64, State)>,
    /// As of the last read.
    #[serde(skip)]
    subfolders: Vec<PathBuf>,
}

struct Listing {
    lengths: Vec<(String, u64)>,
    /// Those that changed last.
    subfolders: Vec<PathBuf>,
}

impl<State: Default> ReadOffsets<State> {
    pub fn skip_existing(folder: &Path) -> Self {
        let at_end = |(name, _): (String, u64)| {
            let end = jsonl_search::whole_length(&folder.join(&name));
            (name, (end, State::default()))
        };
        let Listing { lengths, subfolders } = Listing::of(folder);
        Self { files: lengths.into_iter().map(at_end).collect(), subfolders }
    }

    pub fn places(&self, folder: PathBuf) -> impl Iterator<Item = (PathBuf, u64)> {
        self.files.iter().map(move |(name, (offset, _))| (folder.join(name), *offset))
    }

    /// A watch on a folder doesn't reach into its subfolders.
    pub fn watched(&self, folder: PathBuf) -> Vec<PathBuf> {
        self.subfolders.iter().cloned().chain([folder]).collect()
    }

    /// Lines that are damaged are passed over.
    pub fn read_new(&mut self, folder: &Path, mut each: impl FnMut(&str, &mut State, &Value)) {
        let Listing { lengths, subfolders } = Listing::of(folder);
        self.subfolders = subfolders;
        for (name, length) in lengths {
            let (offset, state) = self.files.entry(name.clone()).or_default();
            if length > *offset {
                let take =
                    |record: Option<Value>| record.iter().for_each(|record| each(&name, state, record));
                *offset = jsonl::read(&folder.join(&name), *offset, u64::MAX, take).unwrap_or(*offset);
            }
        }
    }
}

/// Those that were written last.
pub fn newest_files(folder: &Path, most: usize) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(Listing::of(folder).lengths.into_iter().map(|(name, _)| folder.join(name)));
    files.sort_by_cached_key(|file| Reverse(jsonl::last_write(file)));
    files.truncate(most);
    files
}

impl Listing {
    fn of(folder: &Path) -> Self {
        let (mut lengths, mut subfolders) = (Vec::new(), Vec::new());
        for entry in WalkDir::new(folder).min_depth(1).max_depth(DEEPEST).into_iter().flatten() {
            let name = entry.path().strip_prefix(folder).ok().and_then(Path::to_str);
            if entry.file_type().is_dir() {
                subfolders.push((Reverse(jsonl::last_write(entry.path())), entry.path().to_owned()));
            } else if let Some(name) = name.filter(|name| name.ends_with(".jsonl")) {
                lengths.extend(entry.metadata().ok().map(|file| (name.to_owned(), file.len())));
            }
        }
        subfolders.sort();
        Self {
            lengths,
            subfolders: subfolders.into_iter().take(MOST_WATCHED).map(|(_, path)| path).collect(),
        }
    }
}
