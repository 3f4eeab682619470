//! A folder with a file of JSON lines for each subagent, all of which may grow.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{jsonl, skim};

/// How far each file has been read and what its reader remembers, by the file's name.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Bookmarks<State>(BTreeMap<String, (u64, State)>);

impl<State: Default> Bookmarks<State> {
    pub fn at_their_ends(folder: &Path) -> Self {
        let at_end = |(name, _): (String, u64)| {
            let end = skim::whole_length(&folder.join(&name));
            (name, (end, State::default()))
        };
        Self(lengths(folder).map(at_end).collect())
    }

    pub fn places(&self, folder: PathBuf) -> impl Iterator<Item = (PathBuf, u64)> {
        self.0.iter().map(move |(name, (offset, _))| (folder.join(name), *offset))
    }

    /// Lines that are damaged are passed over.
    pub fn read_on(&mut self, folder: &Path, mut each: impl FnMut(&mut State, &Value)) {
        for (name, length) in lengths(folder) {
            let path = folder.join(&name);
            let (offset, state) = self.0.entry(name).or_default();
            if length > *offset {
                let take = |record: Option<Value>| record.iter().for_each(|record| each(state, record));
                *offset = jsonl::read(&path, *offset, u64::MAX, take).unwrap_or(*offset);
            }
        }
    }
}

fn lengths(folder: &Path) -> impl Iterator<Item = (String, u64)> + use<> {
    fs::read_dir(folder).into_iter().flatten().flatten().filter_map(|entry| {
        let name = entry.file_name().into_string().ok().filter(|name| name.ends_with(".jsonl"))?;
        Some((name, entry.metadata().ok()?.len()))
    })
}
