//! The top-level items of a Markdown checklist.
//!
//! The Markdown parser says what is a checkbox, code or a comment. What belongs to an item goes by indentation alone,
//! since people indent less exactly than CommonMark asks.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag};

use super::check_count;

const TAB: usize = 4;
const MOST_LINES: usize = 200_000;

pub struct Item {
    pub line: u32,
    pub is_open: bool,
    /// The rest of its first line.
    pub title: String,
    /// Without the indentation that its lines share.
    pub detail: Vec<Line>,
}

#[derive(Clone)]
pub struct Line {
    pub text: String,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Prose,
    Fenced,
    IndentedCode,
    /// It held a comment, and nothing else.
    Comment,
}

/// Ticked ones too.
pub fn read(text: &str, notices: &mut Vec<String>) -> Result<Vec<Item>, String> {
    if text.lines().nth(MOST_LINES).is_some() {
        return Err("it has more than 200,000 lines, which is the limit; import it in parts".to_owned());
    }
    let lines = lines_of(text, notices);
    let mut lines = (1..).zip(lines).filter(|(_, line)| line.kind != Kind::Comment).peekable();
    let (mut items, mut open) = (Vec::new(), 0);
    while let Some((number, line)) = lines.next() {
        let (is_open, title) = match (line.kind, checkbox(&line.text)) {
            (Kind::Prose, Some(found)) => found,
            (Kind::Prose, None) => match odd_checkbox(&line.text) {
                Some(None) => {
                    return Err(format!(
                        "line {number}: write an item as `- [ ] what to do`, with each of the spaces"
                    ));
                }
                Some(Some(mark)) => {
                    notices.push(format!("line {number} is left out, since `[{mark}]` is not an open box"));
                    (false, String::new())
                }
                None => continue,
            },
            (Kind::IndentedCode, Some((true, _))) => {
                notices.push(format!("line {number} is left out, since it is indented as code"));
                continue;
            }
            _ => continue,
        };
        let (depth, mut item) =
            (indent(&line.text), Item { line: number, is_open, title, detail: Vec::new() });
        while let Some((_, next)) = lines.next_if(|(_, next)| is_wrapped(next, depth)) {
            item.title.extend([" ", next.text.trim()]);
        }
        while let Some((_, next)) = lines.next_if(|(_, next)| is_under(next, depth)) {
            item.detail.push(next);
        }
        let has_open_part = item
            .detail
            .iter()
            .any(|it| it.kind == Kind::Prose && matches!(checkbox(&it.text), Some((true, _))));
        if !is_open && has_open_part {
            notices.push(format!("line {number} is not open, so the open items under it are left out"));
        }
        item.detail = without_margins(item.detail);
        open += usize::from(is_open);
        check_count(open)?;
        items.push(item);
    }
    Ok(items)
}

fn lines_of(text: &str, notices: &mut Vec<String>) -> Vec<Line> {
    // A list that is indented as a whole would be code.
    let lines = classify(text, notices);
    let items = lines.iter().filter(|line| line.kind != Kind::Fenced && checkbox(&line.text).is_some());
    let Some(margin @ 1..) = items.map(|line| indent(&line.text)).min() else { return lines };
    notices.clear();
    classify(&text.lines().map(|line| dedent(line, margin) + "\n").collect::<String>(), notices)
}

/// With the comments taken out.
fn classify(text: &str, notices: &mut Vec<String>) -> Vec<Line> {
    let mut kinds = vec![Kind::Prose; text.len() + 1];
    let mut note_unclosed = |what: &str, range: &Range<usize>| {
        if text[range.clone()].lines().any(|line| checkbox(line).is_some()) {
            let line = text[..range.start].matches('\n').count() + 1;
            notices
                .push(format!("the {what} on line {line} is never closed, so the items in it are left out"));
        }
    };
    for (event, range) in Parser::new(text).into_offset_iter() {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Indented)) => kinds[range].fill(Kind::IndentedCode),
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(_))) => {
                if range.end == text.len() && !text.trim_end().ends_with(['`', '~']) {
                    note_unclosed("code fence", &range);
                }
                kinds[range].fill(Kind::Fenced);
            }
            Event::Start(Tag::HtmlBlock) | Event::InlineHtml(_) => {
                let mut from = range.start;
                while let Some(start) = text[from..range.end].find("<!--").map(|at| from + at) {
                    let end = text[start..range.end].find("-->").map(|at| start + at + "-->".len());
                    from = end.unwrap_or(range.end);
                    if end.is_none() {
                        note_unclosed("comment", &(start..from));
                    }
                    kinds[start..from].fill(Kind::Comment);
                }
            }
            _ => {}
        }
    }
    let mut start = 0;
    let line_of = |whole: &str| {
        let own = &kinds[start..start + whole.len()];
        start += whole.len();
        let shown = whole.char_indices().filter(|(at, _)| own[*at] != Kind::Comment);
        let text = shown.map(|(_, character)| character).collect::<String>().trim_end().to_owned();
        let kind = match own[whole.len() - whole.trim_start().len()..].first().or(own.last()) {
            _ if text.is_empty() && own.contains(&Kind::Comment) => Kind::Comment,
            Some(Kind::Comment) | None => Kind::Prose,
            Some(kind) => *kind,
        };
        Line { text, kind }
    };
    text.split_inclusive('\n').map(line_of).collect()
}

/// Whether the box is open, and the text after it.
fn checkbox(line: &str) -> Option<(bool, String)> {
    let (start, title) = line.split_once(']').filter(|(start, _)| start.contains('['))?;
    if title.starts_with(|next: char| !next.is_whitespace()) {
        return None;
    }
    // Word processors and web pages put in other spaces and bullets.
    let start = start.split_whitespace().collect::<Vec<_>>().join(" ").replace(['•', '–'], "-");
    let start = if start.ends_with('[') && !line.contains("[]") { start + " " } else { start };
    let alone = format!("{start}] text");
    let mut events = Parser::new_ext(&alone, Options::ENABLE_TASKLISTS);
    match (events.next()?, events.nth(1)?) {
        (Event::Start(Tag::List(_)), Event::TaskListMarker(is_ticked)) => {
            Some((!is_ticked, title.trim().to_owned()))
        }
        _ => None,
    }
}

/// For a line that is meant as an item and is none to Markdown: the mark in its box, if it has one.
fn odd_checkbox(line: &str) -> Option<Option<char>> {
    let (bullet, rest) = line.split_once('[')?;
    let (inside, title) = rest.split_once(']')?;
    let is_bullet =
        bullet.chars().all(|it| it.is_whitespace() || it.is_ascii_digit() || "-*+.)".contains(it));
    match inside.trim().chars().collect::<Vec<_>>()[..] {
        _ if !is_bullet || title.starts_with(['(', ':', '[']) => None,
        [] => Some(None),
        [mark] if !mark.is_numeric() => Some(Some(mark)),
        _ => None,
    }
}

/// The rest of a sentence, which Markdown lets go on without indentation. A caption such as `bugs:` is not.
fn is_wrapped(line: &Line, depth: usize) -> bool {
    let text = line.text.trim();
    let goes_on =
        text.starts_with(|first: char| first.is_lowercase() || first == '(') && !text.ends_with(':');
    line.kind == Kind::Prose && indent(&line.text) <= depth && goes_on
}

fn is_under(line: &Line, depth: usize) -> bool {
    // One stray space makes no sub-item.
    let step = if checkbox(&line.text).is_some() { 2 } else { 1 };
    line.text.is_empty() || indent(&line.text) >= depth + step
}

fn without_margins(mut lines: Vec<Line>) -> Vec<Line> {
    lines.truncate(lines.iter().rposition(|line| !line.text.is_empty()).map_or(0, |last| last + 1));
    let margin =
        lines.iter().filter(|line| !line.text.is_empty()).map(|line| indent(&line.text)).min().unwrap_or(0);
    let from_first = lines.into_iter().skip_while(|line| line.text.is_empty());
    from_first.map(|line| Line { text: dedent(&line.text, margin), ..line }).collect()
}

fn indent(line: &str) -> usize {
    line.chars().take_while(|character| character.is_whitespace()).fold(0, column_after)
}

/// Takes up to that many columns off its indentation.
fn dedent(line: &str, columns: usize) -> String {
    let (mut column, mut rest) = (0, line);
    while let Some(space) = rest.chars().next().filter(|first| column < columns && first.is_whitespace()) {
        (column, rest) = (column_after(column, space), &rest[space.len_utf8()..]);
    }
    " ".repeat(column.saturating_sub(columns)) + rest
}

fn column_after(column: usize, space: char) -> usize {
    if space == '\t' { (column / TAB + 1) * TAB } else { column + 1 }
}
