//! The issues that an issue's text says it depends on.

use dogwatch_git::Location;
use pulldown_cmark::{Event, Parser, Tag, TagEnd};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Reference {
    pub repo: Location,
    pub number: u64,
}

/// `depends on #12, acme/lib#3` or `blocked by URL`, outside code and comments. `here` has the issue.
pub fn named_in(body: &str, here: &Location) -> Vec<Reference> {
    let prose = prose_of(body).to_lowercase();
    let words = prose.split(|it: char| it.is_whitespace() || ",;()[]".contains(it));
    let words: Vec<&str> =
        words.map(|word| word.trim_end_matches([':', '.'])).filter(|it| !it.is_empty()).collect();
    let mut found = Vec::new();
    for (at, pair) in words.windows(2).enumerate() {
        let is_denied = at > 0 && ["not", "longer", "isn't"].contains(&words[at - 1]);
        if matches!(pair, ["depends", "on" | "upon"] | ["blocked", "by" | "on"]) && !is_denied {
            let is_filler = |word: &&&str| ["and", "&", "issue", "issues", "pr", "x", "-"].contains(word);
            let listed = words[at + 2..].iter().filter(|word| !is_filler(word));
            found.extend(listed.map_while(|word| Reference::read(word, here)));
        }
    }
    found
}

fn prose_of(markdown: &str) -> String {
    let (mut prose, mut is_code) = (String::new(), false);
    for event in Parser::new(markdown) {
        match event {
            Event::Start(Tag::CodeBlock(_)) => is_code = true,
            Event::End(TagEnd::CodeBlock) => is_code = false,
            Event::Text(text) if !is_code => prose.push_str(&text),
            _ => prose.push(' '),
        }
    }
    prose
}

impl Reference {
    /// `#12`, `owner/name#12`, or the URL of an issue or a pull request.
    pub fn read(word: &str, here: &Location) -> Option<Self> {
        let (repo, number) = match word.split_once('#').filter(|_| !word.contains("://")) {
            Some(("", number)) => (here.clone(), number),
            Some((path, number)) => {
                let named = Location::of(&format!("host:{path}"))?;
                (Location { owner: named.owner, name: named.name, ..here.clone() }, number)
            }
            None => {
                let (list, number) = word.split(['#', '?']).next()?.trim_end_matches('/').rsplit_once('/')?;
                let (repo, kind) = list.rsplit_once('/')?;
                (Location::of(repo).filter(|_| ["issues", "pull", "pulls"].contains(&kind))?, number)
            }
        };
        Some(Self { repo, number: number.parse().ok()? })
    }

    pub fn is_in(&self, repo: &Location) -> bool {
        let own = &self.repo;
        own.host == repo.host
            && own.owner.eq_ignore_ascii_case(&repo.owner)
            && own.name.eq_ignore_ascii_case(&repo.name)
    }

    /// As it is written in `here`.
    pub fn spelled(&self, here: &Location) -> String {
        let Self { repo, number } = self;
        if self.is_in(here) { format!("#{number}") } else { format!("{}/{}#{number}", repo.owner, repo.name) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dependencies_are_read_as_people_write_them() {
        let here = Location::of("git@example.com:Acme/api").unwrap();
        let cases = [
            ("Depends on #12.", "#12"),
            ("It is blocked by #1, #2 and issue #3, but see #4", "#1 #2 #3"),
            ("**Depends on:** #7\r\n\r\n**Blocked by**: acme/lib#8", "#7 acme/lib#8"),
            ("### Depends on\n- [ ] #1\n- [x] #2\n\nFixes #3", "#1 #2"),
            ("depends on https://example.com/acme/api/issues/5#issuecomment-1", "#5"),
            ("<!-- depends on #1 -->\n\n`blocked by #2`\n```\ndepends on #3\n```", ""),
            ("No longer blocked by #1. It depends on the weather, like #2", ""),
        ];
        for (body, expected) in cases {
            let found: Vec<String> = named_in(body, &here).iter().map(|it| it.spelled(&here)).collect();
            assert_eq!(found.join(" "), expected, "{body}");
        }
    }
}
