//! `search`.

use std::io::{self, IsTerminal};

use dogwatch_api::{MOST_MATCHES, SearchMatch, SearchQuery, SearchResults, Speaker};
use unicode_width::UnicodeWidthStr;

use crate::arguments::Search;
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::render;
use crate::output::terminal::{Tint, brief, columns, printable, say, say_json, warn};

/// However narrow the terminal, a snippet gets this many columns.
const NARROWEST: usize = 30;

/// As with grep, the exit code is 1 if nothing matches, and 2 if the search failed.
pub async fn search(connection: &Connection, search: Search) -> Outcome {
    let query = SearchQuery {
        text: search.text.join(" "),
        case_sensitive: search.case_sensitive,
        tools: search.tools,
        session: search.session.map(|name| name.to_string()),
        // No daemon may be there to recognise an agent.
        sessions_only: !connection.may_start,
        since: search.since,
        limit: Some(search.limit),
    };
    let results = connection.reader().await.search(&query).await;
    let results = results.map_err(|error| Failure::Usage(Failure::from(error).into_sentence()))?;
    let SearchResults { matches, more, problems } = &results;
    if search.format.json {
        say_json(&results);
    } else if io::stdout().is_terminal() {
        under_headings(matches).iter().for_each(|line| say(line));
    } else {
        matches.iter().for_each(|found| say(&on_one_line(found)));
    }
    problems.iter().for_each(|problem| warn(problem));
    if *more {
        let wider = if search.limit < MOST_MATCHES { "raise --limit, or " } else { "" };
        warn(&format!(
            "there are more than these {}; {wider}narrow the search with --session",
            matches.len()
        ));
    }
    match (matches.is_empty(), problems.is_empty()) {
        (false, _) => Ok(()),
        (true, false) => Err(Failure::Usage("no match in what could be read".to_owned())),
        (true, true) if search.tools => Err(Failure::new("no match")),
        (true, true) => {
            Err(Failure::new("no match in any prompt or reply; --tools also searches tool calls and output"))
        }
    }
}

/// Tabs part the fields, and the snippet has none.
fn on_one_line(found: &SearchMatch) -> String {
    let whose = found.session.clone().unwrap_or_else(|| format!("{}:{}", found.agent, found.conversation));
    let at = found.at.map(|at| format!("{at:.0}")).unwrap_or_default();
    format!("{}\t{at}\t{}\t{}", printable(&whose), found.speaker, brief(&found.snippet, usize::MAX))
}

fn under_headings(matches: &[SearchMatch]) -> Vec<String> {
    let time = |found: &SearchMatch| found.at.map(render::clock).unwrap_or_default();
    let widest = |cell: &dyn Fn(&SearchMatch) -> usize| matches.iter().map(cell).max().unwrap_or(0);
    let (times, speakers) = (widest(&|it| time(it).len()), widest(&|it| speaker(it).len()));
    let room = columns().saturating_sub(times + speakers + 6).max(NARROWEST);
    let mut lines = Vec::new();
    for group in matches.chunk_by(|a, b| (&a.session, &a.conversation) == (&b.session, &b.conversation)) {
        lines.extend((!lines.is_empty()).then(String::new));
        lines.push(heading(&group[0]));
        for found in group {
            let label = Tint::Faint.on(&format!("{:>times$}  {:speakers$}", time(found), speaker(found)));
            lines.push(format!("  {label}  {}", highlighted(found, room)));
        }
    }
    lines
}

fn speaker(found: &SearchMatch) -> &str {
    if found.speaker == Speaker::ToolResult { "output" } else { found.speaker.as_str() }
}

fn heading(SearchMatch { session, agent, conversation, cwd, .. }: &SearchMatch) -> String {
    let place = cwd.as_ref().map(|cwd| format!(" in {}", render::directory(cwd))).unwrap_or_default();
    let (name, kind) = session.as_ref().map_or((conversation, ", no session"), |name| (name, ""));
    format!(
        "{}  {}",
        Tint::Bold.on(&printable(name)),
        Tint::Faint.on(&format!("{}{place}{kind}", printable(agent)))
    )
}

/// On one line, with the match always in view.
fn highlighted(SearchMatch { snippet, range: [start, end], .. }: &SearchMatch, room: usize) -> String {
    let (Some(before), Some(matched), Some(after)) =
        (snippet.get(..*start), snippet.get(*start..*end), snippet.get(*end..))
    else {
        return brief(snippet, room);
    };
    let [before, matched, after] = [before, matched, after].map(|part| {
        let mut spaced: Vec<char> =
            part.chars().map(|it| if it.is_whitespace() { ' ' } else { it }).collect();
        spaced.dedup_by(|a, b| [*a, *b] == [' '; 2]);
        printable(&String::from_iter(spaced))
    });
    let around = room.saturating_sub(matched.width());
    let lead = (around / 3).max(around.saturating_sub(after.width()));
    let before =
        match before.char_indices().find(|(at, _)| before[*at..].width() + usize::from(*at > 0) <= lead) {
            Some((0, _)) => before.trim_start().to_owned(),
            Some((at, _)) => format!("…{}", &before[at..]),
            None => String::new(),
        };
    let gap = if after.starts_with(' ') { " " } else { "" };
    let after = brief(&after, around.saturating_sub(before.width() + gap.len()));
    format!("{before}{}{gap}{after}", Tint::Red.on(&matched))
}
