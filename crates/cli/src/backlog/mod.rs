//! Reading what `job import` adds: a Markdown checklist, JSON lines, or a forge's issues.

mod checklist;
mod issues;
mod items;
mod json_lines;
mod labels;
mod prerequisites;
#[cfg(test)]
mod tests;

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use dogwatch_api::NewJob;
use dogwatch_core::MOST_JOBS;

pub use self::issues::from_forge;

const LARGEST_FILE: usize = 4 << 20;

#[derive(Debug, Default, PartialEq)]
pub struct Backlog {
    /// Never empty.
    pub jobs: Vec<NewJob>,
    /// What was left out, where the person may not expect that.
    pub notices: Vec<String>,
}

/// `-` is standard input.
pub fn from_file(path: &Path) -> Result<Backlog, String> {
    let (name, source): (String, io::Result<Box<dyn Read>>) = match path.to_str() {
        Some("-") => ("standard input".to_owned(), Ok(Box::new(io::stdin()))),
        _ => (path.display().to_string(), File::open(path).map(|file| Box::new(file) as _)),
    };
    let mut bytes = Vec::new();
    let read = source.and_then(|source| source.take(LARGEST_FILE as u64 + 1).read_to_end(&mut bytes));
    read.map_err(|error| format!("can't read {name}: {error}"))?;
    let mut backlog = from_bytes(&bytes).map_err(|cause| format!("{name}: {cause}"))?;
    backlog.notices.iter_mut().for_each(|notice| *notice = format!("{name}: {notice}"));
    Ok(backlog)
}

/// What a person has typed. `None` if it is no checklist.
pub fn from_checklist(text: &str) -> Result<Option<Backlog>, String> {
    checklist::read(&text_of(text.as_bytes())?)
}

fn text_of(bytes: &[u8]) -> Result<String, String> {
    if bytes.len() > LARGEST_FILE {
        return Err(format!("it is over the limit of {} MiB; import it in parts", LARGEST_FILE >> 20));
    }
    let text = dogwatch_config::decode(bytes).ok_or("it is not UTF-8 text; save it as UTF-8")?;
    match text.lines().position(|line| line.contains('\0')) {
        Some(line) => Err(format!("line {}: it has a NUL character; save it as plain UTF-8 text", line + 1)),
        None => Ok(text),
    }
}

fn from_bytes(bytes: &[u8]) -> Result<Backlog, String> {
    let text = text_of(bytes)?;
    let starts_as_json = |text: &str| text.trim_start().trim_start_matches('[').trim_start().starts_with('{');
    if starts_as_json(&text) {
        return json_lines::read(&text);
    }
    match checklist::read(&text)? {
        Some(backlog) => Ok(backlog),
        // Something else stands above them.
        None if text.lines().any(starts_as_json) => json_lines::read(&text),
        None if text.trim().is_empty() => Err("it is empty".to_owned()),
        None => {
            Err("it has no checklist; write each job as `- [ ] what to do`, or as a JSON line".to_owned())
        }
    }
}

fn check_count(jobs: usize) -> Result<(), String> {
    if jobs > MOST_JOBS {
        Err("it has more than 10,000 jobs, which is the limit of a batch".to_owned())
    } else {
        Ok(())
    }
}
