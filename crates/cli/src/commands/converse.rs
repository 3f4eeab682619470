//! `attach` on a headless session: the conversation above, and a line to type in below.

use std::cell::RefCell;

use dogwatch_api::{Control, InboxItem, LogQuery, NewAnswer, Session};
use rustyline::{
    Cmd, ConditionalEventHandler, DefaultEditor, Event, EventContext, EventHandler, ExternalPrinter, KeyCode,
    KeyEvent, Modifiers, RepeatCount,
};
use tokio::sync::mpsc;

use super::{follow, messages};
use crate::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::render;
use crate::terminal::{Tint, inert, say, warn};

struct Conversation<'a> {
    connection: &'a Connection,
    id: &'a str,
    printer: RefCell<Box<dyn ExternalPrinter>>,
    /// The request that the person has been shown. A line answers no other.
    shown: RefCell<Option<InboxItem>>,
}

enum Typed {
    Line(String),
    Interrupt,
}

struct InterruptKey(mpsc::UnboundedSender<Typed>);

impl ConditionalEventHandler for InterruptKey {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, _: &EventContext<'_>) -> Option<Cmd> {
        self.0.send(Typed::Interrupt).ok().map(|()| Cmd::Noop)
    }
}

pub async fn converse(connection: &Connection, session: &Session, detach_key: &str) -> Outcome {
    let (id, name) = (&session.id, &session.name);
    let (typed, mut keys) = mpsc::unbounded_channel();
    let mut editor = DefaultEditor::new()?;
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    editor
        .bind_sequence(KeyEvent::ctrl('c'), EventHandler::Conditional(Box::new(InterruptKey(typed.clone()))));
    if let Some(key) = detach_key.chars().last() {
        editor.bind_sequence(KeyEvent::ctrl(key), Cmd::Interrupt);
    }
    let printer = RefCell::new(Box::new(editor.create_external_printer()?) as Box<dyn ExternalPrinter>);
    let conversation = Conversation { connection, id, printer, shown: RefCell::new(None) };

    let mut query = LogQuery::default();
    loop {
        let page = connection.client.log(id, &query).await?;
        page.entries.iter().for_each(|entry| say(&render::log_entry(entry)));
        if query.cursor.replace(page.cursor.clone()) == Some(page.cursor) {
            break;
        }
    }
    say(&Tint::Faint.on(&format!(
        "\ndogwatch: {name} is headless. Enter sends, Ctrl-C interrupts. Press {detach_key} to detach."
    )));

    std::thread::spawn(move || {
        while let Ok(line) = editor.readline("❯ ") {
            let _ = editor.add_history_entry(&line);
            if typed.send(Typed::Line(line)).is_err() {
                break;
            }
        }
    });
    let following = async {
        let ended = tokio::try_join!(conversation.follow_log(query), conversation.follow_state());
        // Only the editor can give the terminal back, so it is left to the person to go.
        ended.err().into_iter().for_each(|failure| conversation.complain(&failure));
        std::future::pending::<()>().await;
    };
    let taking = async {
        while let Some(typed) = keys.recv().await {
            if let Err(failure) = conversation.take(typed).await {
                conversation.complain(&failure);
            }
        }
    };
    tokio::select! {
        () = following => {}
        () = taking => {}
    }
    warn(&format!("detached from {name}; `dogwatch attach {name}` returns to it"));
    Ok(())
}

impl Conversation<'_> {
    fn print(&self, text: &str) {
        let _ = self.printer.borrow_mut().print(format!("{text}\n"));
    }

    fn complain(&self, failure: &Failure) {
        if let Failure::Error(sentence) = failure {
            self.print(&Tint::Red.on(&format!("dogwatch: {}", inert(sentence))));
        }
    }

    async fn take(&self, typed: Typed) -> Outcome {
        let client = &self.connection.client;
        let line = match typed {
            Typed::Interrupt => return Ok(client.control(self.id, Control::Interrupt).await.map(drop)?),
            Typed::Line(line) if line.trim().is_empty() => return Ok(()),
            Typed::Line(line) => line,
        };
        // While a request is shown, a slip is refused as an answer. As a message it would reach the model.
        let asked = self.shown.borrow().clone();
        match asked {
            Some(item) => {
                drop(client.answer(self.id, &NewAnswer { answer: line, request: item.request }).await?)
            }
            None => drop(messages::queue(self.connection, self.id, line, None).await?),
        }
        Ok(())
    }

    async fn follow_log(&self, mut query: LogQuery) -> Outcome {
        query.wait = true;
        loop {
            let page = self.connection.persist(async |client| client.log(self.id, &query).await).await?;
            page.entries.iter().for_each(|entry| self.print(&render::log_entry(entry)));
            query.cursor = Some(page.cursor);
        }
    }

    async fn follow_state(&self) -> Outcome {
        let mut told = String::new();
        loop {
            let why = self.connection.persist(async |client| client.why(self.id).await).await?;
            let inbox = self.connection.persist(async |client| client.inbox().await).await?;
            let asked =
                inbox.into_iter().find(|item| item.session == why.session.name && item.request.is_some());
            let news = asked
                .as_ref()
                .map_or_else(|| render::sentence(&why.session), |item| format!("{:?}", item.request));
            if std::mem::replace(&mut told, news.clone()) != news {
                match &asked {
                    Some(item) => {
                        let hint =
                            if item.kind == "question" { "Type your answer." } else { "Type allow or deny." };
                        self.print(&format!("\n{}\n  {hint}", render::inbox_item(item)));
                    }
                    // These show in the conversation itself.
                    None if why.session.detail.is_none() => {}
                    None => self.print(&Tint::Faint.on(&format!("dogwatch: {}", inert(&news)))),
                }
            }
            self.shown.replace(asked);
            follow::news_after(self.connection, &why).await?;
        }
    }
}
