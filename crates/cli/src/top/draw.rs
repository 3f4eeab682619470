//! The dashboard on the screen. All text passes through `printable` or `brief` on its way here.

use dogwatch_api::{Attention, InboxItem, InboxKind, Job, JobState, LogEntry, Reach, Session, Speaker};
use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::style::{Color, Style, Stylize};
use ratatui::text::{Line, Span};
use ratatui::widgets::{Block, Borders, Cell, Paragraph, Row, Table};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::keys::{Prompt, Purpose};
use super::model::{Model, Page};
use crate::output::terminal::{Tint, brief, printable};
use crate::output::{glance, inbox_text, jobs, render};

const KEYS: &str = "enter attach  s send  a answer  / filter  tab PAGE  q quit  i interrupt  r resume  x stop  d dismiss  e ended";
const WIDEST_NAME: usize = 28;
/// The limit on one entry of the conversation, in bytes.
const LONGEST_EXCERPT: usize = 2000;

pub fn draw(frame: &mut Frame<'_>, model: &mut Model) {
    let rows = match model.page {
        Page::Sessions => model.listed().len(),
        Page::Inbox => model.items().len(),
        Page::Jobs => model.jobs.count(),
    };
    let list_height = (rows.max(1) + 2).min(usize::from(frame.area().height) / 2) as u16;
    let heights =
        [Constraint::Length(1), Constraint::Length(list_height), Constraint::Fill(1), Constraint::Length(1)];
    let [top, list, preview, bottom] = Layout::vertical(heights).areas(frame.area());
    frame.render_widget(headline(model), top);
    match &model.prompt {
        Some(Prompt { purpose: Purpose::Answer { item, .. }, scroll, .. }) => {
            draw_request(frame, list.union(preview), item, *scroll)
        }
        _ => {
            draw_list(frame, list, model);
            draw_preview(frame, preview, model);
        }
    }
    draw_bottom(frame, bottom, model);
}

fn style(tint: Tint) -> Style {
    match tint {
        Tint::Plain => Style::new(),
        Tint::Bold => Style::new().bold(),
        Tint::Faint => Style::new().dim(),
        Tint::Red => Style::new().fg(Color::Red),
        Tint::Green => Style::new().fg(Color::Green),
        Tint::Yellow => Style::new().fg(Color::Yellow),
    }
}

fn headline(model: &Model) -> Line<'static> {
    let mut line = Line::from(" dogwatch ".bold().reversed());
    if model.has_loaded && !model.is_connected {
        line.push_span("  DISCONNECTED, so this may be stale".red().bold());
    } else if model.all().any(|session| session.stale && session.is_local()) {
        line.push_span("  STALE: the daemon can't save".red().bold());
    }
    for group in Attention::KNOWN {
        let count = model.all().filter(|session| session.attention == *group).count();
        let tint = if *group == Attention::NeedsYou { style(Tint::Yellow).bold() } else { Style::new() };
        line.extend(
            (count > 0).then(|| Span::styled(format!("  {} {count}", group.heading().to_lowercase()), tint)),
        );
    }
    let away = model.hosts.iter().filter(|host| host.state == Reach::Unreachable).count() as u64;
    line.extend((away > 0).then(|| format!("  {} unreachable", render::counted(away, "host")).yellow()));
    line.push_span(format!("  inbox {}", model.items().len()));
    let tally = jobs::tally(model.jobs.all().map(|job| (job.state.clone(), 1)));
    line.extend(tally.map(|tally| Span::raw(format!("  {tally}"))));
    line.extend((!model.filter.is_empty()).then(|| format!("  /{}", brief(&model.filter, 30)).italic()));
    line
}

fn draw_list(frame: &mut Frame<'_>, area: Rect, model: &mut Model) {
    let (heading, mut rows, place, nothing) = match model.page {
        Page::Sessions => {
            let listed = model.listed();
            let place =
                model.selected().and_then(|selected_id| listed.iter().position(|it| it.id == selected_id.id));
            let rows: Vec<_> = listed.into_iter().map(session_row).collect();
            (
                &["NAME", "STATE", "FOR", "AGENT", "CTX", "NOTE"][..],
                rows,
                place,
                match model.jobs.all().next() {
                    Some(_) => "No session is awake. Tab leads to the inbox and the jobs.",
                    None => "No sessions. `dogwatch run claude` starts one.",
                },
            )
        }
        Page::Inbox => {
            let rows = model.items().into_iter().map(item_row).collect();
            (
                &["INBOX", "KIND", "FOR", "TOOL", "DETAIL"][..],
                rows,
                Some(model.item_place()),
                "Nothing waits for you.",
            )
        }
        Page::Jobs => {
            let (jobs, place) = model.jobs.page(area.height.saturating_sub(1).into());
            let rows = jobs.into_iter().map(job_row).collect();
            (
                &["JOB", "STATE", "FOR", "AGENT", "NOTE"][..],
                rows,
                Some(place),
                "No job is open. `e` shows the others.",
            )
        }
    };
    if rows.is_empty() {
        let text = if model.filter.is_empty() { nothing } else { "Nothing fits the filter. Esc clears it." };
        return frame.render_widget(
            Paragraph::new(format!("\n  {}", if model.has_loaded { text } else { "" })),
            area,
        );
    }
    let mut heading = heading.to_vec();
    if model.page == Page::Sessions {
        for at in glance::columns_in_the_way(&heading, &rows, usize::from(area.width).saturating_sub(2)) {
            heading.remove(at);
            rows.iter_mut().for_each(|row| drop(row.remove(at)));
        }
    }
    let width =
        |at: usize| rows.iter().map(|row| row[at].0.width()).fold(heading[at].len(), usize::max) as u16;
    let widths = (0..heading.len() - 1)
        .map(|at| Constraint::Length(width(at)))
        .chain([Constraint::Fill(1)])
        .collect::<Vec<_>>();
    let taken: u16 = (0..heading.len() - 1).map(|at| width(at) + 2).sum();
    let room = area.width.saturating_sub(taken + 2);
    for (note, _) in rows.iter_mut().filter_map(|row| row.last_mut()) {
        *note = brief(note, room.into());
    }
    let rows = rows
        .into_iter()
        .map(|row| Row::new(row.into_iter().map(|(text, tint)| Cell::new(text).style(style(tint)))));
    let table = Table::new(rows, widths).header(Row::new(heading).dim()).column_spacing(2);
    model.table.select(place);
    let table = table.highlight_symbol("> ").row_highlight_style(Style::new().reversed());
    frame.render_stateful_widget(table, area, &mut model.table);
}

fn session_row(session: &Session) -> Vec<(String, Tint)> {
    let mark = if session.needs_person { "! " } else { "  " };
    vec![
        (format!("{mark}{}", brief(&session.name, WIDEST_NAME)), Tint::Bold),
        render::state(session),
        (render::age(session.since), Tint::Plain),
        (session.agent.clone(), Tint::Plain),
        glance::context(session),
        (brief(&render::notes(session), 200), Tint::Plain),
    ]
}

fn job_row(job: &Job) -> Vec<(String, Tint)> {
    let mark = if job.state == JobState::NeedsYou { "! " } else { "  " };
    let note = if job.reason.is_some() || job.stale { &job.detail } else { &job.title };
    let notes = [jobs::evidence(job), brief(note, 200)];
    vec![
        (format!("{mark}{}", brief(&job.name, WIDEST_NAME)), Tint::Bold),
        jobs::state(job),
        (render::age(job.since), Tint::Plain),
        (brief(&job.agent, 20), Tint::Plain),
        (
            notes.join("; ").trim_start_matches("; ").to_owned(),
            if job.flags.is_empty() { Tint::Plain } else { Tint::Yellow },
        ),
    ]
}

fn item_row(item: &InboxItem) -> Vec<(String, Tint)> {
    vec![
        (brief(&item.session, WIDEST_NAME), Tint::Bold),
        (item.kind.to_string(), Tint::Yellow),
        (render::age(item.since), Tint::Plain),
        (brief(item.tool.as_deref().unwrap_or_default(), 20), Tint::Plain),
        (brief(&item.detail, 200), Tint::Plain),
    ]
}

fn draw_preview(frame: &mut Frame<'_>, area: Rect, model: &Model) {
    let session = model.selected();
    let job = model.jobs.selected().filter(|_| model.page == Page::Jobs);
    let title = session.map(|it| format!("─ {} · {} ", brief(&it.name, 64), render::directory(&it.cwd)));
    let title = job.map(|job| format!("─ {} · {} ", brief(&job.name, 64), brief(&job.title, 72))).or(title);
    let block = Block::new().borders(Borders::TOP).title(title.unwrap_or_default());
    let (width, height) = (usize::from(area.width), usize::from(area.height.saturating_sub(1)));
    let mut waiting = Vec::new();
    if let Some(item) = model.selected_item() {
        waiting.push(Line::default());
        waiting.extend(wrapped(&request_text(item, LONGEST_EXCERPT), width, Tint::Yellow));
        waiting.extend(wrapped(&item.next.sentence, width, Tint::Faint));
    } else if let Some(job) = job {
        waiting.push(Line::default());
        waiting.extend(wrapped(&brief(&job.detail, LONGEST_EXCERPT), width, Tint::Plain));
        waiting.extend(wrapped(&job.next.sentence, width, Tint::Faint));
    }
    waiting.truncate(height);
    let entries = session.into_iter().flat_map(|session| model.conversation(session));
    let mut lines: Vec<Line<'_>> = entries.flat_map(|entry| entry_lines(entry, width)).collect();
    lines.drain(..lines.len().saturating_sub(height - waiting.len()));
    lines.append(&mut waiting);
    frame.render_widget(Paragraph::new(lines).block(block), area);
}

fn entry_lines(entry: &LogEntry, width: usize) -> Vec<Line<'static>> {
    let text = entry.text.trim_end();
    let end = &text[text.ceil_char_boundary(text.len().saturating_sub(LONGEST_EXCERPT))..];
    match &entry.speaker {
        Speaker::User => wrapped(&format!("> {end}"), width, Tint::Bold),
        Speaker::Agent => wrapped(&format!("● {end}"), width, Tint::Plain),
        Speaker::Tool => wrapped(&format!("▸ {}", brief(text, 2 * width)), width, Tint::Green),
        Speaker::ToolResult => {
            let text = crate::output::render::tool_result(entry).trim_end();
            wrapped(&format!("  │ {}", brief(text, width.saturating_sub(4))), width, Tint::Faint)
        }
        _ => wrapped(&format!("! {end}"), width, Tint::Yellow),
    }
}

/// Nothing is cut, since a person decides on the strength of it.
fn draw_request(frame: &mut Frame<'_>, area: Rect, item: &InboxItem, scroll: u16) {
    let lines = wrapped(&request_text(item, usize::MAX), area.width.into(), Tint::Plain);
    let hidden = lines.len().saturating_sub(area.height.saturating_sub(2).into());
    let first = usize::from(scroll).min(hidden);
    let more =
        (hidden > first).then(|| format!("─ {} more lines: ↓ shows them ", hidden - first).yellow().bold());
    let title =
        format!("─ {}, request {} ", brief(&item.session, 64), item.request.as_deref().unwrap_or_default());
    let block = Block::new()
        .borders(Borders::TOP | Borders::BOTTOM)
        .title(title)
        .title_bottom(more.unwrap_or_default());
    frame.render_widget(Paragraph::new(Vec::from_iter(lines.into_iter().skip(first))).block(block), area);
}

fn request_text(item: &InboxItem, most: usize) -> String {
    let tool = item.tool.as_ref().map(|tool| format!(" ({tool})")).unwrap_or_default();
    let text = format!("{}{tool}:\n{}", item.kind, inbox_text::body(item).join("\n"));
    let (shown, rest) = text.split_at(text.floor_char_boundary(most));
    format!("{shown}{}", if rest.is_empty() { "" } else { "…" })
}

/// At the edge and not between words, so that a command's spaces stay as they are.
fn wrapped(text: &str, width: usize, tint: Tint) -> Vec<Line<'static>> {
    let mut rows = Vec::new();
    for line in printable(text).replace('\t', "    ").split('\n') {
        let (mut row, mut used) = (String::new(), 0);
        for letter in line.chars() {
            let cells = letter.width().unwrap_or(0);
            if used + cells > width && used > 0 {
                rows.push(std::mem::take(&mut row));
                used = 0;
            }
            row.push(letter);
            used += cells;
        }
        rows.push(row);
    }
    rows.into_iter().map(|row| Line::styled(row, style(tint))).collect()
}

fn keys_that_fit(width: usize, next: Page) -> String {
    let next = match next {
        Page::Sessions => "sessions",
        Page::Inbox => "inbox",
        Page::Jobs => "jobs",
    };
    let keys = KEYS.replace("PAGE", next);
    let ends = keys.match_indices("  ").map(|(end, _)| end).chain([keys.len()]);
    keys[..ends.take_while(|&end| end <= width).last().unwrap_or(0)].to_owned()
}

fn draw_bottom(frame: &mut Frame<'_>, area: Rect, model: &Model) {
    let width = usize::from(area.width);
    let line = match (&model.notice, &model.prompt) {
        (Some(Ok(done)), None) if !done.is_empty() => Line::from(brief(done, width)),
        (Some(Err(failed)), _) => Line::from(brief(&format!("error: {failed}"), width).red()),
        (_, None) => Line::from(keys_that_fit(width, model.next_page()).dim()),
        (_, Some(Prompt { purpose, text, .. })) => {
            let label = match purpose {
                Purpose::Filter => "filter: ".to_owned(),
                Purpose::Send { name, .. } => format!("to {}: ", brief(name, WIDEST_NAME)),
                Purpose::Stop { name, .. } => format!("stop {}? y/n ", brief(name, WIDEST_NAME)),
                Purpose::Answer { item, .. } if item.kind == InboxKind::Permission => {
                    "allow? y/n, then enter: ".to_owned()
                }
                Purpose::Answer { item, .. } if item.questions.len() > 1 => {
                    "a line each, with alt-enter: ".to_owned()
                }
                Purpose::Answer { item, .. } => format!("{}: ", inbox_text::how_to_answer(item)),
            };
            let room = width.saturating_sub(label.width() + 1);
            let mut end = printable(&text[text.ceil_char_boundary(text.len().saturating_sub(4 * room))..])
                .replace('\n', "⏎");
            while end.width() > room {
                end.remove(0);
            }
            frame.set_cursor_position((area.x + (label.width() + end.width()) as u16, area.y));
            Line::from(vec![label.bold(), end.into()])
        }
    };
    frame.render_widget(line, area);
}
