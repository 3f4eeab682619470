//! The engine's work between steps, where one part's result is another's input: file changes, the config, discovery,
//! old records and notifications.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use dogwatch_api as api;
use dogwatch_config::Config;
use dogwatch_core::{Event, Input};
use dogwatch_remote::roster::Scope;
use jiff::Timestamp;

use super::launch_settings::lanes::forget_takeovers_of_removed_teams;
use super::report::Report;
use super::sessions::{deletion, found};
use super::usage_counter::CountedUsage;
use super::watcher::{Coverage, FileChanges, Interest};
use super::{Engine, config_file, jobs, pushes};
use crate::discovery::scan::{self, Discovery};
use crate::pool;

/// An editor saves in several steps, and the first can leave the file empty.
const EDITOR_DELAY: Duration = Duration::from_millis(100);

impl Engine {
    pub(super) fn take_file_changes(&mut self, changes: FileChanges) {
        for interest in self.watcher.touched_by(changes) {
            match interest {
                Interest::Session(id) => self.schedule.mark_due(id),
                Interest::Discovery => self.discovery.schedule_scan(),
                Interest::Config => self.handle.report_after(EDITOR_DELAY, Report::ConfigEdited),
                Interest::Home => self.check_lock(),
                Interest::Push(id) => {
                    if let Some(supervised) = self.sessions.get(&id) {
                        self.pulls
                            .look_again(supervised, pushes::watch(&mut self.watcher, &supervised.session));
                    }
                }
                Interest::JobBranch(id) => jobs::refs::job_branch_moved(self, id),
                Interest::PersonsBranch(batch) => jobs::refs::persons_branch_moved(self, batch),
            }
        }
        self.jobs.refs.start_next(&self.jobs.table);
    }

    /// Stops if the lock file is gone, since another daemon could then start, and two must never act on one session.
    pub(super) fn check_lock(&mut self) {
        if self.paths.lock().metadata().is_ok_and(|lock| lock.ino() == self.lock_inode) {
            self.watcher.set(Interest::Home, vec![self.paths.lock()]);
        } else {
            self.stopping = true;
        }
    }

    /// A bad config is reported, and the last good one stays in force.
    pub(super) fn reload_config(&mut self) {
        self.watcher.set(Interest::Config, config_file::files_to_watch(&self.paths));
        let read = config_file::read(&self.paths).map_err(|error| error.to_string());
        let error = read.map(|config| self.apply_config(config)).err();
        if self.status.borrow().config_error != error {
            self.status.send_modify(|status| status.config_error.clone_from(&error));
            self.notice(match error {
                Some(error) => format!("{error} (the last good settings stay in force)"),
                None => "the config is good again".to_owned(),
            });
        }
    }

    fn apply_config(&mut self, config: Config) {
        if config == self.config {
            return;
        }
        for supervised in self.sessions.values_mut() {
            supervised.policy = config.policy_of(&supervised.session);
            supervised.pending.extend(supervised.session.why_no_fallback().map(|_| Input::Reconfigured));
        }
        if config.history != self.config.history {
            self.retention.make_due();
        }
        self.pulls.configure(&config);
        self.roster.configure(&config);
        self.config = config;
        self.note_hosts(Vec::new());
        self.announcer.configure(&self.config);
        self.jobs.make_due();
        self.discovery.schedule_scan();
        self.host.review_keep_awake(self.config.watch.keep_awake);
        self.cron.make_due();
        self.announce_pool();
        forget_takeovers_of_removed_teams(&mut self.store, &self.config);
        self.schedule.mark_all_due(self.sessions.keys().cloned());
        self.notice("the config was reloaded".to_owned());
    }

    /// Scans the vendors' homes, and takes in the sessions that are new there.
    pub(super) fn discover(&mut self) {
        if !self.config.watch.discover {
            self.discovery = Discovery::default();
            self.watcher.set(Interest::Discovery, Vec::new());
            return;
        }
        let homes = self.discovery.begin_scan(self.sessions.values());
        if self.watcher.set(Interest::Discovery, scan::files_to_watch(&homes)) == Coverage::Partial {
            self.discovery.keep_polling();
        }
        // A session that has just moved to another conversation must not be found there.
        self.step_all_due();
        let live =
            scan::live(&homes, self.sessions.sessions(), self.host.for_core(), self.config.policy().window);
        for id in scan::superfluous(&live, self.sessions.sessions(), self.host.for_core()) {
            deletion::forget(self, &id);
        }
        for (home, sighting) in live {
            found::take_in_live(self, home, sighting);
        }
        for home in self.discovery.take_unread_homes() {
            for (sighting, is_surely_over) in scan::past(&home, self.store.read(), self.config.history.keep.0)
            {
                found::take_in_past(self, &home, sighting, is_surely_over);
            }
        }
    }

    pub(super) fn take_counted_usage(&mut self, CountedUsage { session, tally }: CountedUsage) {
        let is_saved = self.apply(&session, Input::Counted(tally)).is_ok();
        self.usage_counter.finish(is_saved || !self.sessions.contains_key(&session));
    }

    pub(super) fn sweep(&mut self) {
        let keep = self.config.history.keep.0;
        for id in self.retention.sweep(keep, &mut self.store, &self.sessions, &self.removals) {
            deletion::forget(self, &id);
        }
    }

    pub(super) fn announce_pool(&mut self) {
        if self.pool_feed.has_subscribers() {
            self.pool_feed.publish(self.pool());
        }
    }

    pub(super) fn pool(&self) -> api::Pool {
        pool::view(self.sessions.sessions(), &self.config, self.full_disk.outage().is_some())
    }

    /// Before the first step, so that what happened while no daemon ran is news.
    pub(super) fn load_announcer(&mut self, earlier: &Config) {
        let now = Timestamp::now();
        self.sessions.sessions().for_each(|session| self.announcer.note_session(session, now));
        self.announcer.read_notes(self.store.read());
        self.note_hosts(Vec::new());
        self.announcer.load_outboxes(self.store.read(), earlier);
        self.announcer.configure(&self.config);
    }

    /// After any change to what is known of other hosts, or to the messages for them.
    pub(super) fn note_hosts(&mut self, events: Vec<Event>) {
        for event in events {
            if let Err(error) = self.store.log(&event, Timestamp::now()) {
                tracing::error!(%error, "can't save an event");
            }
        }
        let of_hosts =
            self.roster.incidents(&Scope::All).into_iter().map(|(it, host)| (it, format!("host {host}")));
        let mut incidents = Vec::from_iter(of_hosts);
        incidents.extend(self.outbox.open().values().filter_map(|it| Some((it.incident()?, it.address()))));
        self.announcer.note_remote(incidents);
        self.wake_readers();
    }
}
