//! The names of jobs and batches, which end up in the names of branches and sessions.

use std::collections::{HashMap, HashSet};

use crate::coordinator::rejection::Rejection;
use crate::jobs::{JobRefusal, Jobs};
use crate::model::check_name;

const LONGEST_STEM: usize = 56;
const LONGEST_SLUG: usize = 24;

pub(super) fn check(name: &str) -> Result<(), Rejection> {
    check_name(name)?;
    match name.contains("..") || name.ends_with('.') || name.ends_with(".lock") {
        true => Err(JobRefusal::NotForBranch(name.to_owned()).into()),
        false => Ok(()),
    }
}

/// Case is ignored, since it is by some file systems that hold branches.
pub(super) struct Names {
    taken: HashSet<String>,
    /// The last number that each stem was given.
    numbers: HashMap<String, u32>,
}

impl Names {
    pub fn of(jobs: &Jobs) -> Self {
        let taken = jobs.all().filter(|job| !job.is_pruned).map(|job| job.name.to_lowercase()).collect();
        Self { taken, numbers: HashMap::new() }
    }

    pub fn take(&mut self, name: &str) -> bool {
        self.taken.insert(name.to_lowercase())
    }

    /// `api`, then `api-2`, and so on.
    pub fn take_like(&mut self, wanted: &str) -> String {
        let (mut name, stem) = (wanted.to_owned(), String::from_iter(wanted.chars().take(LONGEST_STEM)));
        while !self.take(&name) {
            let number = self.numbers.entry(stem.clone()).or_insert(1);
            *number += 1;
            name = format!("{stem}-{number}");
        }
        name
    }
}

/// The first words of the text: "Add a parser for dates" gives `add-parser-for-dates`.
pub(super) fn slug(text: &str) -> String {
    let line = text.trim_start().lines().next().unwrap_or_default();
    let words = line.split(|it: char| !it.is_alphanumeric()).map(str::to_lowercase);
    let mut slug = String::new();
    for word in words.filter(|word| !["", "a", "an", "the"].contains(&word.as_str())) {
        if !slug.is_empty() && slug.chars().count() + word.chars().count() >= LONGEST_SLUG {
            break;
        }
        slug.extend((!slug.is_empty()).then_some('-'));
        slug.extend(word.chars().filter(|it| it.is_alphanumeric()).take(LONGEST_SLUG));
    }
    if slug.is_empty() { "job".to_owned() } else { slug }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_gives_a_name_that_a_branch_can_have() {
        let texts =
            ["Add a parser for dates, with tests", "  ?!\nmore", "İstanbul v1..2.lock", &"é".repeat(99)];
        let slugs = texts.map(slug);
        assert_eq!(slugs[..3], ["add-parser-for-dates", "job", "istanbul-v1-2-lock"]);
        assert!(slugs.iter().all(|slug| check(slug).is_ok()));
        assert!(["a..b", "a.", "a.lock", "a/b"].iter().all(|name| check(name).is_err()));
    }
}
