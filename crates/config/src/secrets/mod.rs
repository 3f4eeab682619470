//! Keeping a session's keys out of diagnostic text, which is stored, shown and sent to notifiers.

mod search;
mod shapes;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::ops::Range;

use dogwatch_agents::Setup;

use self::search::Search;

/// Stands in for a secret in any text that is shown or stored.
pub const HIDDEN: &str = "[hidden]";
/// The shortest part of a secret that is recognised. Screens wrap keys, and dialogs show their ends.
const FRAGMENT: usize = 8;
/// Ordinary words don't match a secret for this long by chance.
const LONG_FRAGMENT: usize = 16;

/// The values in some arguments and variables that may be keys.
#[derive(Default)]
pub struct Secrets {
    values: BTreeSet<String>,
    fragments: HashSet<[u8; FRAGMENT]>,
}

impl Secrets {
    pub fn of(setup: &Setup) -> Self {
        Self::of_all([setup])
    }

    pub fn of_all<'a>(setups: impl IntoIterator<Item = &'a Setup>) -> Self {
        let mut search = Search::default();
        for setup in setups {
            search.note_path(&setup.cwd.to_string_lossy());
            search.in_launch(&setup.args, &setup.env);
        }
        Self::from_values(search.finish())
    }

    pub fn of_launch(args: &[String], env: &BTreeMap<String, String>) -> Self {
        let mut search = Search::default();
        search.in_launch(args, env);
        Self::from_values(search.finish())
    }

    /// Those that a text itself calls secret, as in `password=…` or a URL's login. A hash or an id in it is left alone.
    pub fn named_in(text: &str) -> Self {
        let mut search = Search::default();
        text.lines().for_each(|line| search.in_words("", line));
        Self::from_values(search.declared())
    }

    fn from_values(values: BTreeSet<String>) -> Self {
        let fragments = values.iter().flat_map(|value| value.as_bytes().array_windows().copied()).collect();
        Self { values, fragments }
    }

    /// The text with `[hidden]` in place of each secret, or part of one.
    pub fn blank(&self, text: &str) -> String {
        let mut places = self.fragments_in(text);
        let short = self.values.iter().filter(|value| value.len() < FRAGMENT);
        let found = short.flat_map(|value| text.match_indices(value.as_str()));
        places.extend(found.map(|(at, value)| at..at + value.len()));
        places.extend(shapes::recognisable_keys(text));
        places.sort_by_key(|place| place.start);

        let (mut blanked, mut done) = (String::new(), 0);
        for place in places {
            if place.start > done || blanked.is_empty() {
                blanked.push_str(&text[done..place.start]);
                blanked.push_str(HIDDEN);
            }
            done = done.max(place.end);
        }
        blanked + &text[done..]
    }

    pub fn blank_each(&self, texts: &[String]) -> Vec<String> {
        texts.iter().map(|text| self.blank(text)).collect()
    }

    fn fragments_in(&self, text: &str) -> Vec<Range<usize>> {
        let mut runs: Vec<Range<usize>> = Vec::new();
        let windows = text.as_bytes().array_windows::<FRAGMENT>().enumerate();
        for (at, _) in windows.filter(|(_, window)| self.fragments.contains(*window)) {
            let (start, end) = (text.floor_char_boundary(at), text.ceil_char_boundary(at + FRAGMENT));
            match runs.last_mut().filter(|run| start <= run.end) {
                Some(run) => run.end = end,
                None => runs.push(start..end),
            }
        }
        // A key can have an ordinary word in it, which is no secret when it stands alone.
        runs.retain(|run| {
            let found = &text[run.clone()];
            found.len() >= LONG_FRAGMENT || !shapes::is_plain_text(found) || self.values.contains(found)
        });
        runs
    }
}

/// For text that is its own source, such as a line of the config.
pub fn without_own_secrets(text: &str) -> String {
    Secrets::of_launch(&[text.to_owned()], &BTreeMap::new()).blank(text)
}

pub fn args_without_secrets(args: &[String]) -> Vec<String> {
    Secrets::of_launch(args, &BTreeMap::new()).blank_each(args)
}
