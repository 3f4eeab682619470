//! All that the dashboard knows, and where the person is in it.

use std::collections::{BTreeMap, VecDeque};

use dogwatch_api::{Attention, Host, InboxItem, Job, JobReason, LogEntry, Reason, Session, Update};

use ratatui::widgets::TableState;

use super::jobs::JobList;
use super::keys::Prompt;
use crate::failure::Outcome;

const MOST_ENTRIES: usize = 60;

pub enum Event {
    Update(Update),
    Disconnected,
    Log { session: String, is_start: bool, entries: Vec<LogEntry> },
    Done(Outcome<String>),
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Page {
    #[default]
    Sessions,
    Inbox,
    Jobs,
}

#[derive(Default)]
pub struct Model {
    /// By id.
    sessions: BTreeMap<String, Session>,
    inbox: Vec<InboxItem>,
    pub jobs: JobList,
    pub hosts: Vec<Host>,
    pub is_connected: bool,
    pub has_loaded: bool,
    pub page: Page,
    pub filter: String,
    pub shows_ended: bool,
    /// By id, so that it stays with its session when the order changes.
    selected_id: Option<String>,
    selected_index: usize,
    /// Whose conversation it is, and its end.
    log: (String, VecDeque<LogEntry>),
    pub prompt: Option<Prompt>,
    /// The result of the last command.
    pub notice: Option<Result<String, String>>,
    pub table: TableState,
}

impl Model {
    pub fn apply(&mut self, events: Event) {
        match events {
            Event::Update(update) => {
                self.sessions.retain(|id, _| !update.whole && !update.removed.contains(id));
                self.sessions
                    .extend(update.sessions.into_iter().map(|session| (session.id.clone(), session)));
                self.jobs.apply(update.whole, update.jobs, &update.removed_jobs);
                update.inbox.into_iter().for_each(|inbox| self.replace_inbox(inbox));
                update.hosts.into_iter().for_each(|hosts| self.hosts = hosts);
                (self.is_connected, self.has_loaded) = (true, true);
                self.step(0);
            }
            Event::Disconnected => self.is_connected = false,
            Event::Log { session, is_start, entries } => {
                if is_start {
                    self.log = (session, VecDeque::new());
                }
                self.log.1.extend(entries);
                self.log.1.drain(..self.log.1.len().saturating_sub(MOST_ENTRIES));
            }
            Event::Done(outcome) => self.notice = Some(outcome.map_err(|failure| failure.into_sentence())),
        }
    }

    /// The cursor stays with its item, or a key could reach another than the one that was read.
    fn replace_inbox(&mut self, inbox: Vec<InboxItem>) {
        let identity = |it: &InboxItem| {
            (it.session.clone(), it.kind.clone(), it.message.clone(), it.notification.clone())
        };
        let selected_id = self.items().get(self.item_place()).copied().map(identity);
        self.inbox = inbox;
        let place = self.items().into_iter().position(|item| Some(identity(item)) == selected_id);
        self.selected_index = place.unwrap_or(self.selected_index);
    }

    /// Without the sleeping sessions of jobs, unless the ended ones are shown too. Their jobs stand for them.
    pub fn all(&self) -> impl Iterator<Item = &Session> {
        let is_spent = |it: &Session| it.for_job && it.attention == Attention::Resting;
        self.sessions.values().filter(move |it| self.shows_ended || !is_spent(it))
    }

    /// The page of jobs is left out while there are none.
    pub fn next_page(&self) -> Page {
        match self.page {
            Page::Sessions => Page::Inbox,
            Page::Inbox if self.jobs.all().next().is_some() => Page::Jobs,
            Page::Inbox | Page::Jobs => Page::Sessions,
        }
    }

    /// The most pressing first.
    pub fn listed(&self) -> Vec<&Session> {
        let is_listed = |it: &&Session| {
            let (cwd, reason) = (it.cwd.to_string_lossy(), it.reason.as_ref().map_or("", Reason::as_str));
            (self.shows_ended || it.attention != Attention::Ended)
                && self.matches_filter(&[&it.name, it.state.as_str(), reason, &it.agent, &cwd])
        };
        let mut listed: Vec<&Session> = self.all().filter(is_listed).collect();
        listed.sort_by_key(|it| (Attention::KNOWN.iter().position(|group| *group == it.attention), &it.name));
        listed
    }

    pub fn items(&self) -> Vec<&InboxItem> {
        self.inbox
            .iter()
            .filter(|item| self.matches_filter(&[&item.session, item.kind.as_str(), &item.detail]))
            .collect()
    }

    pub fn item_place(&self) -> usize {
        self.selected_index.min(self.items().len().saturating_sub(1))
    }

    pub fn selected(&self) -> Option<&Session> {
        match self.page {
            Page::Sessions => self.listed().into_iter().find(|it| Some(&it.id) == self.selected_id.as_ref()),
            Page::Inbox => {
                let item = self.selected_item()?;
                match item.kind.is_of_job() {
                    true => self.session_of(self.jobs.named(item.job.as_ref()?)?),
                    false => self.sessions.values().find(|it| it.name == item.session),
                }
            }
            Page::Jobs => self.session_of(self.jobs.selected()?),
        }
    }

    fn session_of(&self, job: &Job) -> Option<&Session> {
        self.sessions.values().find(|it| it.for_job && Some(&it.name) == job.session.as_ref())
    }

    pub fn selected_item(&self) -> Option<&InboxItem> {
        match self.page {
            Page::Sessions => {
                let session = self.selected()?;
                self.inbox
                    .iter()
                    .find(|item| item.session == session.name && (session.for_job || !item.kind.is_of_job()))
            }
            Page::Jobs => {
                let job = self.jobs.selected()?;
                self.inbox.iter().find(|item| item.job.as_ref() == Some(&job.name))
            }
            Page::Inbox => self.items().get(self.item_place()).copied(),
        }
    }

    pub fn conversation(&self, session: &Session) -> impl Iterator<Item = &LogEntry> {
        self.log.1.iter().take(if self.log.0 == session.id { usize::MAX } else { 0 })
    }

    /// Moves the selection by that many rows. 0 only makes sure that a row is selected.
    pub fn step(&mut self, by: isize) {
        let moved = |from: usize, count: usize| from.saturating_add_signed(by).min(count.saturating_sub(1));
        if self.page == Page::Jobs {
            let mut jobs = std::mem::take(&mut self.jobs);
            jobs.relist(|job| {
                let reason = job.reason.as_ref().map_or("", JobReason::as_str);
                (self.shows_ended || !job.state.is_closed())
                    && self.matches_filter(&[&job.name, job.state.as_str(), reason, &job.batch, &job.title])
            });
            jobs.step(by);
            self.jobs = jobs;
            return;
        }
        if self.page == Page::Inbox {
            self.selected_index = moved(self.item_place(), self.items().len());
            return;
        }
        let listed = self.listed();
        let place = listed.iter().position(|it| Some(&it.id) == self.selected_id.as_ref());
        self.selected_id =
            listed.get(place.map_or(0, |place| moved(place, listed.len()))).map(|it| it.id.clone());
    }

    fn matches_filter(&self, fields: &[&str]) -> bool {
        if self.filter.is_empty() {
            return true;
        }
        let whole = fields.join(" ").to_lowercase();
        self.filter.to_lowercase().split_whitespace().all(|word| whole.contains(word))
    }
}
