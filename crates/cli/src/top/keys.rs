//! What each key does.

use dogwatch_api::{Control, InboxItem, InboxKind, LONGEST_TEXT};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::board::{Board, Page};

const A_PAGE: isize = 10;

/// Sessions go by their ids.
pub enum Order {
    Send { session: String, text: String },
    Answer { session: String, request: String, answer: String },
    Control(String, Control),
    Dismiss(String),
    Unsend(String),
    Attach(String),
    Quit,
}

/// It keeps what it was opened on, whatever happens to the list meanwhile.
pub struct Prompt {
    pub purpose: Purpose,
    pub text: String,
    /// The first row of a request that is in sight.
    pub scroll: u16,
}

pub enum Purpose {
    Filter,
    Send { id: String, name: String },
    Answer { id: String, item: Box<InboxItem> },
    Stop { id: String, name: String },
}

pub fn press(board: &mut Board, event: Event) -> Option<Order> {
    match event {
        Event::Key(KeyEvent { code: KeyCode::Char('c'), modifiers: KeyModifiers::CONTROL, .. }) => {
            board.prompt.take().is_none().then_some(Order::Quit)
        }
        Event::Key(key) if key.is_press() => {
            board.notice = None;
            if board.prompt.is_some() { edit(board, key) } else { command(board, key) }
        }
        // Outside a prompt it is dropped, or each of its letters would be a command.
        Event::Paste(text) => insert(board, &text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => None,
    }
}

fn command(board: &mut Board, key: KeyEvent) -> Option<Order> {
    let open = |purpose| Some(Prompt { purpose, text: String::new(), scroll: 0 });
    let selected = board.selected().map(|session| (session.id.clone(), session.name.clone()));
    match key.code {
        _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
        KeyCode::Char('q') => return Some(Order::Quit),
        KeyCode::Up | KeyCode::Char('k') => board.step(-1),
        KeyCode::Down | KeyCode::Char('j') => board.step(1),
        KeyCode::PageUp => board.step(-A_PAGE),
        KeyCode::PageDown => board.step(A_PAGE),
        KeyCode::Home | KeyCode::Char('g') => board.step(isize::MIN),
        KeyCode::End | KeyCode::Char('G') => board.step(isize::MAX),
        KeyCode::Tab => board.page = if board.page == Page::Inbox { Page::Sessions } else { Page::Inbox },
        KeyCode::Char('e') => board.shows_ended ^= true,
        KeyCode::Esc => board.filter.clear(),
        KeyCode::Char('/') => {
            board.prompt = Some(Prompt { purpose: Purpose::Filter, text: board.filter.clone(), scroll: 0 })
        }
        KeyCode::Char('d') => {
            let item = board.selected_item()?.clone();
            return item.notification.map(Order::Dismiss).or(item.message.map(Order::Unsend));
        }
        KeyCode::Char('a') => {
            match board.selected_item().filter(|_| board.selected().is_some_and(|it| it.answerable)) {
                Some(item) if item.request.is_some() => {
                    board.prompt = open(Purpose::Answer { id: selected?.0, item: Box::new(item.clone()) })
                }
                _ => board.notice = Some(Err("there is nothing to answer here; Enter attaches".to_owned())),
            }
        }
        KeyCode::Enter => return Some(Order::Attach(selected?.0)),
        KeyCode::Char('i') => return Some(Order::Control(selected?.0, Control::Interrupt)),
        KeyCode::Char('r') => return Some(Order::Control(selected?.0, Control::Resume)),
        KeyCode::Char('s') => board.prompt = selected.and_then(|(id, name)| open(Purpose::Send { id, name })),
        KeyCode::Char('x') => board.prompt = selected.and_then(|(id, name)| open(Purpose::Stop { id, name })),
        _ => {}
    }
    board.step(0);
    None
}

fn edit(board: &mut Board, key: KeyEvent) -> Option<Order> {
    let prompt = board.prompt.as_mut()?;
    if let Purpose::Stop { id, .. } = &prompt.purpose {
        let order = (key.code == KeyCode::Char('y')).then(|| Order::Control(id.clone(), Control::Stop));
        board.prompt = None;
        return order;
    }
    match (key.code, key.modifiers) {
        (KeyCode::Esc, _) => {
            prompt.text.clear();
            insert(board, "");
            board.prompt = None;
        }
        (KeyCode::Enter, KeyModifiers::ALT) => prompt.text.push('\n'),
        (KeyCode::Enter, _) => return submit(board.prompt.take()?),
        (KeyCode::Up, _) => prompt.scroll = prompt.scroll.saturating_sub(1),
        (KeyCode::Down, _) => prompt.scroll = prompt.scroll.saturating_add(1),
        (KeyCode::Backspace, _) => _ = prompt.text.pop(),
        (KeyCode::Char('u'), KeyModifiers::CONTROL) => prompt.text.clear(),
        (KeyCode::Char(letter), KeyModifiers::NONE | KeyModifiers::SHIFT) => prompt.text.push(letter),
        _ => {}
    }
    insert(board, "")
}

fn insert(board: &mut Board, text: &str) -> Option<Order> {
    let prompt = board.prompt.as_mut()?;
    if prompt.text.len() + text.len() > LONGEST_TEXT {
        board.notice = Some(Err(format!("that would be over the limit of {} KiB", LONGEST_TEXT >> 10)));
        return None;
    }
    prompt.text.push_str(text);
    if matches!(prompt.purpose, Purpose::Filter) {
        board.filter.clone_from(&prompt.text);
        board.step(0);
    }
    None
}

fn submit(Prompt { purpose, text, .. }: Prompt) -> Option<Order> {
    match purpose {
        _ if text.trim().is_empty() => None,
        Purpose::Send { id, .. } => Some(Order::Send { session: id, text }),
        Purpose::Answer { id, item } => {
            let answer = match text.trim() {
                "y" | "yes" if item.kind == InboxKind::Permission => "allow".to_owned(),
                "n" | "no" if item.kind == InboxKind::Permission => "deny".to_owned(),
                _ => text,
            };
            Some(Order::Answer { session: id, request: item.request?, answer })
        }
        Purpose::Filter | Purpose::Stop { .. } => None,
    }
}
