//! `attach` on a headless session: the conversation above, and a line to type in below.

use std::cell::RefCell;
use std::fs::File;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use dogwatch_agents::relay::Client;
use dogwatch_api::{Control, LogQuery, NewAnswer, Session};
use dogwatch_core::ActionKind;
use dogwatch_holder::folder::RunFolder;
use dogwatch_os::files;
use rustyline::{
    Cmd, ConditionalEventHandler, DefaultEditor, Event, EventContext, EventHandler, ExternalPrinter, KeyCode,
    KeyEvent, Modifiers, RepeatCount,
};
use tokio::sync::mpsc;

use super::{follow, messages};
use crate::client::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::output::terminal::{Tint, printable, say, warn};
use crate::output::{advice, inbox_text, render};

struct Conversation<'a> {
    connection: &'a Connection,
    id: &'a str,
    printer: RefCell<Box<dyn ExternalPrinter>>,
    shown: Shown,
}

enum Typed {
    /// With the request that was shown when it was begun.
    Line(String, Option<String>),
    Interrupt,
}

/// The id of the request that the person is being shown.
type Shown = Arc<Mutex<Option<String>>>;

fn locked(shown: &Shown) -> MutexGuard<'_, Option<String>> {
    shown.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A request that arrives while a line is being typed must not take that line for its answer.
struct FirstKey {
    shown: Shown,
    begun_at: Shown,
}

impl ConditionalEventHandler for FirstKey {
    fn handle(&self, _: &Event, _: RepeatCount, _: bool, context: &EventContext<'_>) -> Option<Cmd> {
        if context.line().is_empty() {
            locked(&self.begun_at).clone_from(&locked(&self.shown));
        }
        None
    }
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
    let (shown, begun_at) = (Shown::default(), Shown::default());
    let first_key = FirstKey { shown: shown.clone(), begun_at: begun_at.clone() };
    editor.bind_sequence(Event::Any, EventHandler::Conditional(Box::new(first_key)));
    let printer = RefCell::new(Box::new(editor.create_external_printer()?) as Box<dyn ExternalPrinter>);
    let conversation = Conversation { connection, id, printer, shown };

    let mut query = LogQuery::default();
    loop {
        let page = connection.client.log(id, &query).await?;
        page.entries.iter().for_each(|entry| say(&render::log_entry(entry)));
        if query.cursor.replace(page.cursor.clone()) == Some(page.cursor) {
            break;
        }
    }
    say(&Tint::Faint
        .on(&format!("\ndogwatch: Enter sends, Ctrl-C interrupts. Press {detach_key} to detach.")));

    std::thread::spawn(move || {
        while let Ok(line) = editor.readline("❯ ") {
            let _ = editor.add_history_entry(&line);
            if typed.send(Typed::Line(line, locked(&begun_at).take())).is_err() {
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
    warn(&format!("detached from {name}; {} returns to it", advice::sentence(ActionKind::Attach.on(name))));
    Ok(())
}

impl Conversation<'_> {
    fn print(&self, text: &str) {
        let _ = self.printer.borrow_mut().print(format!("{text}\n"));
    }

    fn complain(&self, failure: &Failure) {
        if let Failure::Error(sentence) = failure {
            self.print(&Tint::Red.on(&format!("dogwatch: {}", printable(sentence))));
        }
    }

    async fn take(&self, typed: Typed) -> Outcome {
        let client = &self.connection.client;
        match typed {
            Typed::Interrupt => drop(client.control(self.id, Control::Interrupt).await?),
            Typed::Line(line, _) if line.trim().is_empty() => {}
            // A slip is refused as an answer. As a message it would reach the model.
            Typed::Line(answer, request @ Some(_)) => {
                let answered =
                    client.answer(self.id, &NewAnswer { answer, request, ..NewAnswer::default() }).await?;
                self.print(&Tint::Faint.on(&format!("dogwatch: {}", render::answered(&answered))));
            }
            Typed::Line(line, None) => drop(messages::queue(self.connection, self.id, line, None).await?),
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

    /// Shows that a person is looking at the request, so that `watch.deny_after` leaves it to them.
    async fn announce(&self) -> Option<File> {
        let folder = RunFolder::new(self.connection.client.attach(self.id).await.ok()?.folder).agent_folder();
        files::create_private_dir(&folder).and_then(|()| Client::announce(&folder)).ok()
    }

    async fn follow_state(&self) -> Outcome {
        let mut told = String::new();
        let mut _announcement = None;
        loop {
            let why = self.connection.persist(async |client| client.why(self.id).await).await?;
            let inbox = self.connection.inbox_of(&why.session).await?;
            let asked = inbox.into_iter().find(|item| item.request.is_some());
            let news = asked
                .as_ref()
                .map_or_else(|| render::sentence(&why.session), |item| format!("{:?}", item.request));
            if std::mem::replace(&mut told, news.clone()) != news {
                _announcement = if asked.is_some() { self.announce().await } else { None };
                match &asked {
                    Some(item) => {
                        let hint = inbox_text::how_to_answer(item);
                        let more = if item.questions.len() > 1 { " Alt-Enter starts a line." } else { "" };
                        self.print(&format!("\n{}\n  Type {hint}.{more}", render::inbox_item(item)));
                    }
                    // These show in the conversation itself.
                    None if why.session.detail.is_none() => {}
                    None => self.print(&Tint::Faint.on(&format!("dogwatch: {}", printable(&news)))),
                }
            }
            *locked(&self.shown) = asked.and_then(|item| item.request);
            follow::news_after(self.connection, &why).await?;
        }
    }
}
