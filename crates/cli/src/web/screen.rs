//! A screen as runs of text and style, so that a page needs to understand no escape codes.

use dogwatch_holder::Mirror;
use serde::Serialize;
use vt100::{Cell, Color, Screen};

#[derive(Debug, PartialEq, Serialize)]
pub struct ScreenUpdate {
    /// `None` for a row that is as it was.
    rows: Vec<Option<Vec<Run>>>,
    /// The arrow keys are to be sent in their other form.
    application_keys: bool,
    takes_paste: bool,
    /// The program gets the wheel, and the scrollback is out of reach.
    takes_wheel: bool,
    rows_back: usize,
    /// Its row and column, even while it is hidden.
    cursor: (u16, u16),
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Run {
    text: String,
    /// In cells.
    width: u16,
    #[serde(flatten)]
    style: Style,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
struct Style {
    #[serde(skip_serializing_if = "Option::is_none")]
    ink: Option<Colour>,
    #[serde(skip_serializing_if = "Option::is_none")]
    paper: Option<Colour>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    marks: Vec<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Colour {
    Indexed(u8),
    Direct([u8; 3]),
}

/// Remembers the rows that the page has, so that only changes are sent.
#[derive(Default)]
pub struct ScreenDiffer(Vec<Vec<Run>>);

impl ScreenDiffer {
    pub fn diff(&mut self, mirror: &Mirror) -> ScreenUpdate {
        let (screen, rows_back) = (mirror.screen(), mirror.rows_back());
        let height = screen.size().0.get();
        let earlier = (rows_back > 0).then(|| mirror.scrollback_in_view());
        let earlier = earlier.iter().flat_map(|earlier| all_runs(earlier).take(rows_back));
        let now: Vec<Vec<Run>> = earlier.chain(all_runs(screen)).take(height.into()).collect();
        let rows = now.iter().enumerate().map(|(at, row)| (self.0.get(at) != Some(row)).then(|| row.clone()));
        let rows = rows.collect();
        self.0 = now;
        ScreenUpdate {
            rows,
            application_keys: screen.application_cursor(),
            takes_paste: screen.bracketed_paste(),
            takes_wheel: mirror.is_scrolled_by_program(),
            rows_back,
            cursor: screen.cursor_position(),
        }
    }
}

fn all_runs(screen: &Screen) -> impl Iterator<Item = Vec<Run>> {
    (0..screen.size().0.get()).map(|row| runs(screen, row))
}

fn runs(screen: &Screen, row: u16) -> Vec<Run> {
    let mut runs: Vec<Run> = Vec::new();
    let cells = (0..).map_while(|col| Some((col, screen.cell(row, col)?)));
    for (col, cell) in cells.filter(|(_, cell)| !cell.is_wide_continuation()) {
        let text = if cell.has_contents() { cell.contents() } else { " " };
        let style = style(cell, !screen.hide_cursor() && screen.cursor_position() == (row, col));
        match runs.last_mut() {
            // Any other character may come from a font of another width, and gets a box of its own.
            Some(last) if last.style == style && last.text.is_ascii() && text.is_ascii() => {
                last.text.push_str(text);
                last.width += 1;
            }
            _ => runs.push(Run { text: text.to_owned(), width: 1 + u16::from(cell.is_wide()), style }),
        }
    }
    runs
}

fn style(cell: &Cell, has_cursor: bool) -> Style {
    let colour = |colour| match colour {
        Color::Default => None,
        Color::Idx(index) => Some(Colour::Indexed(index)),
        Color::Rgb(red, green, blue) => Some(Colour::Direct([red, green, blue])),
    };
    let marks = [
        ("bold", cell.bold()),
        ("faint", cell.dim()),
        ("italic", cell.italic()),
        ("underline", cell.underline()),
        ("inverse", cell.inverse()),
        ("cursor", has_cursor),
    ];
    let marks = marks.into_iter().filter_map(|(mark, has)| has.then_some(mark)).collect();
    Style { ink: colour(cell.fgcolor()), paper: colour(cell.bgcolor()), marks }
}
