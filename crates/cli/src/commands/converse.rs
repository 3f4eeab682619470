//! `attach` on a headless session: the conversation above, and a line to type in below.

use std::cell::RefCell;

use dogwatch_api::{EventQuery, InboxItem, LogQuery, NewAnswer};
use rustyline::{Cmd, DefaultEditor, ExternalPrinter, KeyCode, KeyEvent, Modifiers};
use tokio::sync::mpsc;

use super::messages;
use crate::connection::Connection;
use crate::failure::{Failure, Outcome};
use crate::render;
use crate::terminal::{Tint, inert, say, warn};

struct Conversation<'a> {
    connection: &'a Connection,
    name: &'a str,
    printer: RefCell<Box<dyn ExternalPrinter>>,
    /// The request that the person has been shown. A line answers no other.
    shown: RefCell<Option<InboxItem>>,
}

pub async fn converse(connection: &Connection, name: &str, detach_key: &str) -> Outcome {
    let mut editor = DefaultEditor::new()?;
    editor.bind_sequence(KeyEvent(KeyCode::Enter, Modifiers::ALT), Cmd::Newline);
    if let Some(key) = detach_key.chars().last() {
        editor.bind_sequence(KeyEvent::ctrl(key), Cmd::Interrupt);
    }
    let printer = RefCell::new(Box::new(editor.create_external_printer()?) as Box<dyn ExternalPrinter>);
    let conversation = Conversation { connection, name, printer, shown: RefCell::new(None) };

    let mut query = LogQuery::default();
    loop {
        let page = connection.client.log(name, &query).await?;
        page.entries.iter().for_each(|entry| say(&render::log_entry(entry)));
        if query.cursor.replace(page.cursor.clone()) == Some(page.cursor) {
            break;
        }
    }
    say(&Tint::Faint.on(&format!(
        "\ndogwatch: {name} is headless. Enter sends a message. Press {detach_key} to detach."
    )));

    let (typed, mut lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        while let Ok(line) = editor.readline("❯ ") {
            let _ = editor.add_history_entry(&line);
            if typed.blocking_send(line).is_err() {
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
        while let Some(line) = lines.recv().await {
            if let Err(failure) = conversation.take(line).await {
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

    async fn take(&self, line: String) -> Outcome {
        if line.trim().is_empty() {
            return Ok(());
        }
        let is_verdict = ["allow", "deny"].contains(&line.trim().to_lowercase().as_str());
        let asked = self.shown.borrow().clone().filter(|item| is_verdict || item.kind == "question");
        match asked {
            Some(item) => drop(
                self.connection
                    .client
                    .answer(self.name, &NewAnswer { answer: line, request: item.request })
                    .await?,
            ),
            None => drop(messages::queue(self.connection, self.name, line, None).await?),
        }
        Ok(())
    }

    async fn follow_log(&self, mut query: LogQuery) -> Outcome {
        query.wait = true;
        loop {
            let page = self.connection.persist(async |client| client.log(self.name, &query).await).await?;
            page.entries.iter().for_each(|entry| self.print(&render::log_entry(entry)));
            query.cursor = Some(page.cursor);
        }
    }

    async fn follow_state(&self) -> Outcome {
        let mut told = String::new();
        loop {
            let why = self.connection.persist(async |client| client.why(self.name).await).await?;
            let inbox = self.connection.persist(async |client| client.inbox().await).await?;
            let asked = inbox.into_iter().find(|item| item.session == self.name && item.request.is_some());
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
                    None if ["working", "idle"].contains(&why.session.state.as_str()) => {}
                    None => self.print(&Tint::Faint.on(&format!("dogwatch: {}", inert(&news)))),
                }
            }
            self.shown.replace(asked);
            let after = why.recent.last().map_or(0, |event| event.seq);
            let query = EventQuery { session: Some(self.name.to_owned()), since: None, after, wait: true };
            self.connection.persist(async |client| client.events(&query).await).await?;
        }
    }
}
