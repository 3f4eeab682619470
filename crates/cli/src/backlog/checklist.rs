//! A Markdown checklist as jobs: their names, their texts and their prerequisites.

use std::collections::{HashMap, HashSet};

use dogwatch_api::NewJob;

use super::Backlog;
use super::items::{self, Item, Kind};
use super::labels::{self, Label};
use super::prerequisites::{self, Clause};

/// Ranges can make far more of them than the file has bytes.
const MOST_PREREQUISITES: usize = 200_000;
const LONGEST_RANGE: usize = 200;

/// The items' names, to look prerequisites up in.
struct Names<'a> {
    items: &'a [Item],
    labels: &'a [Option<Label>],
    /// By the name in lower case. An open item comes before a ticked one.
    places: HashMap<String, usize>,
}

/// `None` if it has no checkbox.
pub fn read(text: &str) -> Result<Option<Backlog>, String> {
    let mut notices = Vec::new();
    let items = items::read(text, &mut notices)?;
    if items.is_empty() && notices.is_empty() {
        return Ok(None);
    }
    let mut labels: Vec<Option<Label>> = items.iter().map(|item| Label::of(&item.title)).collect();
    labels::keep_names(&mut labels, &mentions(&items));
    let names = Names::of(&items, &labels);
    let (mut jobs, mut prerequisites) = (Vec::new(), 0);
    for job in (0..items.len()).filter(|&at| items[at].is_open).filter_map(|at| names.job(at)) {
        prerequisites += job.after.len();
        if prerequisites > MOST_PREREQUISITES {
            return Err(format!("it has more than {MOST_PREREQUISITES} prerequisites in all"));
        }
        jobs.push(job);
    }
    if jobs.is_empty() {
        let why = notices.first().map(|notice| format!("; {notice}")).unwrap_or_default();
        return Err(format!("it has no open items, which are written as `- [ ] what to do`{why}"));
    }
    Ok(Some(Backlog { jobs, notices }))
}

/// Every word that a prerequisite may mean as a name, in lower case.
fn mentions(items: &[Item]) -> HashSet<String> {
    let clauses = items.iter().flat_map(|item| prerequisites::clauses(&item.title));
    clauses.flat_map(|clause| clause.names).map(|name| name.to_lowercase()).collect()
}

impl<'a> Names<'a> {
    fn of(items: &'a [Item], labels: &'a [Option<Label>]) -> Self {
        let mut named: Vec<_> =
            (0..).zip(labels).filter_map(|(at, label)| Some((label.as_ref()?.key(), at))).collect();
        named.sort_by_key(|(_, at): &(String, usize)| items[*at].is_open);
        Self { items, labels, places: named.into_iter().collect() }
    }

    /// `None` for a box with nothing in or under it.
    fn job(&self, at: usize) -> Option<NewJob> {
        let (item, label) = (&self.items[at], self.labels[at].as_ref());
        let title = label.map_or(&item.title, |label| &label.rest);
        let mut clauses = prerequisites::clauses(title);
        let title = prerequisites::without(title, &clauses);
        // A name with nothing after it says what the job is about.
        let title = Some(title.trim()).filter(|title| !title.is_empty()).or(label.map(|label| &*label.name));
        let mut lines = Vec::from_iter(title.map(str::to_owned));
        for line in &item.detail {
            // In the detail, "(after building)" is prose unless it names another item or stands alone.
            let mut found =
                if line.kind == Kind::Prose { prerequisites::clauses(&line.text) } else { Vec::new() };
            let is_alone = !found.is_empty()
                && prerequisites::without(&line.text, &found)
                    .trim_matches(['-', '*', '+', ' ', '\t'])
                    .is_empty();
            found.retain(|clause| is_alone || clause.names.iter().any(|name| self.find(name).is_some()));
            lines.extend((!is_alone).then(|| prerequisites::without(&line.text, &found)));
            clauses.extend(found);
        }
        let text = lines.join("\n").trim().to_owned();
        let name = label.map(|label| label.name.clone());
        let (after, after_ticked) = self.open_and_ticked(clauses);
        (!text.is_empty()).then(|| NewJob {
            text,
            name,
            after,
            after_ticked,
            line: Some(item.line),
            ..NewJob::default()
        })
    }

    /// One that the file doesn't have counts as open, since it may be an existing job.
    fn open_and_ticked(&self, clauses: Vec<Clause>) -> (Vec<String>, Vec<String>) {
        let (mut after, mut ticked, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut written = HashSet::new();
        for name in
            clauses.into_iter().flat_map(|clause| clause.names).filter(|name| written.insert(name.clone()))
        {
            match self.find(&name) {
                Some(places) => {
                    for at in places.into_iter().filter(|&at| seen.insert(at)) {
                        let names = if self.items[at].is_open { &mut after } else { &mut ticked };
                        names.extend(self.labels[at].as_ref().map(|label| label.name.clone()));
                    }
                }
                None => after.push(name),
            }
        }
        (after, ticked)
    }

    /// The items meant by a name, by names with only spaces between them, or by a range such as `T001-T003`.
    fn find(&self, written: &str) -> Option<Vec<usize>> {
        let place = |name: &str| self.places.get(&name.trim().to_lowercase()).copied();
        let range = |between: &&str| {
            let (first, last) = written.split_once(between)?;
            // `lexer-parser` is more likely a mistake than a range.
            let is_numbered = |name: &str| name.trim().ends_with(|last: char| last.is_ascii_digit());
            let places = place(first).filter(|_| is_numbered(first))?..=place(last)?;
            (!places.is_empty() && places.end() - places.start() < LONGEST_RANGE).then(|| places.collect())
        };
        let each = written.split_whitespace().map(place).collect::<Option<Vec<_>>>();
        each.or_else(|| ["..", "–", "-", " to ", " through "].iter().find_map(range))
    }
}
