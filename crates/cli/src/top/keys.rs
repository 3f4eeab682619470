//! What each key does.

use dogwatch_api::{Control, InboxItem, InboxKind, LONGEST_TEXT};
use ratatui::crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};

use super::model::Model;

const A_PAGE: isize = 10;

/// What a key asks for. Sessions are named by their ids.
pub enum Command {
    Send { session: String, text: String },
    Answer { session: String, request: String, answer: String },
    Control(String, Control),
    Dismiss(String),
    Unsend(String),
    Attach(String),
    Quit,
}

/// What a prompt is for. It keeps its session or item, whatever happens to the list meanwhile.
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

pub fn press(model: &mut Model, event: Event) -> Option<Command> {
    match event {
        Event::Key(KeyEvent { code: KeyCode::Char('c'), modifiers: KeyModifiers::CONTROL, .. }) => {
            model.prompt.take().is_none().then_some(Command::Quit)
        }
        Event::Key(key) if key.is_press() => {
            model.notice = None;
            if model.prompt.is_some() { edit(model, key) } else { command(model, key) }
        }
        // Outside a prompt it is dropped, or each of its letters would be a command.
        Event::Paste(text) => insert(model, &text.replace("\r\n", "\n").replace('\r', "\n")),
        _ => None,
    }
}

fn command(model: &mut Model, key: KeyEvent) -> Option<Command> {
    let open = |purpose| Some(Prompt { purpose, text: String::new(), scroll: 0 });
    let selected = model.selected().map(|session| (session.id.clone(), session.name.clone()));
    match key.code {
        _ if key.modifiers.intersects(KeyModifiers::CONTROL | KeyModifiers::ALT) => {}
        KeyCode::Char('q') => return Some(Command::Quit),
        KeyCode::Up | KeyCode::Char('k') => model.step(-1),
        KeyCode::Down | KeyCode::Char('j') => model.step(1),
        KeyCode::PageUp => model.step(-A_PAGE),
        KeyCode::PageDown => model.step(A_PAGE),
        KeyCode::Home | KeyCode::Char('g') => model.step(isize::MIN),
        KeyCode::End | KeyCode::Char('G') => model.step(isize::MAX),
        KeyCode::Tab => model.page = model.next_page(),
        KeyCode::Char('e') => model.shows_ended ^= true,
        KeyCode::Esc => model.filter.clear(),
        KeyCode::Char('/') => {
            model.prompt = Some(Prompt { purpose: Purpose::Filter, text: model.filter.clone(), scroll: 0 })
        }
        KeyCode::Char('d') => {
            let item = model.selected_item()?.clone();
            return item.notification.map(Command::Dismiss).or(item.message.map(Command::Unsend));
        }
        KeyCode::Char('a') => {
            match model.selected_item().filter(|_| model.selected().is_some_and(|it| it.answerable)) {
                Some(item) if item.request.is_some() => {
                    model.prompt = open(Purpose::Answer { id: selected?.0, item: Box::new(item.clone()) })
                }
                _ => model.notice = Some(Err("there is nothing to answer here; Enter attaches".to_owned())),
            }
        }
        KeyCode::Enter => return Some(Command::Attach(selected?.0)),
        KeyCode::Char('i') => return Some(Command::Control(selected?.0, Control::Interrupt)),
        KeyCode::Char('r') => return Some(Command::Control(selected?.0, Control::Resume)),
        KeyCode::Char('s') => model.prompt = selected.and_then(|(id, name)| open(Purpose::Send { id, name })),
        KeyCode::Char('x') => model.prompt = selected.and_then(|(id, name)| open(Purpose::Stop { id, name })),
        _ => {}
    }
    model.step(0);
    None
}

fn edit(model: &mut Model, key: KeyEvent) -> Option<Command> {
    let prompt = model.prompt.as_mut()?;
    if let Purpose::Stop { id, .. } = &prompt.purpose {
        let command = (key.code == KeyCode::Char('y')).then(|| Command::Control(id.clone(), Control::Stop));
        model.prompt = None;
        return command;
    }
    match (key.code, key.modifiers) {
        (KeyCode::Esc, _) => {
            prompt.text.clear();
            insert(model, "");
            model.prompt = None;
        }
        (KeyCode::Enter, KeyModifiers::ALT) => prompt.text.push('\n'),
        (KeyCode::Enter, _) => return submit(model.prompt.take()?),
        (KeyCode::Up, _) => prompt.scroll = prompt.scroll.saturating_sub(1),
        (KeyCode::Down, _) => prompt.scroll = prompt.scroll.saturating_add(1),
        (KeyCode::Backspace, _) => _ = prompt.text.pop(),
        (KeyCode::Char('u'), KeyModifiers::CONTROL) => prompt.text.clear(),
        (KeyCode::Char(letter), KeyModifiers::NONE | KeyModifiers::SHIFT) => prompt.text.push(letter),
        _ => {}
    }
    insert(model, "")
}

fn insert(model: &mut Model, text: &str) -> Option<Command> {
    let prompt = model.prompt.as_mut()?;
    if prompt.text.len() + text.len() > LONGEST_TEXT {
        model.notice = Some(Err(format!("that would be over the limit of {} KiB", LONGEST_TEXT >> 10)));
        return None;
    }
    prompt.text.push_str(text);
    if matches!(prompt.purpose, Purpose::Filter) {
        model.filter.clone_from(&prompt.text);
        model.step(0);
    }
    None
}

fn submit(Prompt { purpose, text, .. }: Prompt) -> Option<Command> {
    match purpose {
        _ if text.trim().is_empty() => None,
        Purpose::Send { id, .. } => Some(Command::Send { session: id, text }),
        Purpose::Answer { id, item } => {
            let answer = match text.trim() {
                "y" | "yes" if item.kind == InboxKind::Permission => "allow".to_owned(),
                "n" | "no" if item.kind == InboxKind::Permission => "deny".to_owned(),
                _ => text,
            };
            Some(Command::Answer { session: id, request: item.request?, answer })
        }
        Purpose::Filter | Purpose::Stop { .. } => None,
    }
}
