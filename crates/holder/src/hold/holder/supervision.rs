//! What the holder does for daemons: guarded writes, notices and pictures of the screen.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::mem;
use std::time::{Duration, Instant};

use super::Holder;
use crate::hold::console::Console;
use crate::hold::supervisor::Supervisor;
use crate::protocol::{Frame, Screen, ToHolder};
use crate::record::Entry;

/// For this long after a key, the screen may not show it yet.
const TYPING: Duration = Duration::from_millis(500);

impl Holder {
    pub(super) fn read_supervisors(&mut self) {
        let mut supervisors = mem::take(&mut self.supervisors);
        for supervisor in &mut supervisors {
            supervisor.link.receive();
            while let Some(frame) = supervisor.link.pop() {
                if let Frame::Message(message) = frame {
                    self.apply_command(supervisor, message);
                }
            }
        }
        supervisors.retain(|supervisor| supervisor.link.is_open());
        self.supervisors = supervisors;
    }

    pub(super) fn notify_supervisors(&mut self) {
        let now = Instant::now();
        let is_viewed = self.console().is_some_and(Console::is_viewed);
        let changed =
            mem::take(&mut self.changed) | (mem::replace(&mut self.is_viewed, is_viewed) != is_viewed);
        let mut supervisors = mem::take(&mut self.supervisors);
        let mut screen = None;
        for supervisor in &mut supervisors {
            supervisor.announce(self.spool.stored_seq());
            if changed {
                supervisor.note_change(now);
            }
            if self.screen_due(supervisor).is_some_and(|due| due <= now) {
                supervisor.offer(screen.get_or_insert_with(|| self.screen(now)), self.typing_until(now));
            }
        }
        self.supervisors = supervisors;
    }

    pub(super) fn screen_due(&self, supervisor: &Supervisor) -> Option<Instant> {
        let due = supervisor.screen_due()?;
        Some(self.console().and_then(Console::drawing_until).map_or(due, |drawn| due.max(drawn)))
    }

    fn apply_command(&mut self, supervisor: &mut Supervisor, message: ToHolder) {
        match message {
            ToHolder::WatchScreen { on } => supervisor.watch(on, Instant::now()),
            // Recorded again, since a daemon repeats a write only when it has missed the record.
            ToHolder::Write { id, .. } if self.written.contains(id) => self.spool.append(Entry::Wrote { id }),
            ToHolder::Write { id, text, unless_changed } => {
                if self.may_write(unless_changed) {
                    self.written.insert(id);
                    self.spool.append(Entry::Wrote { id });
                    let keys = self.console().map(|console| console.keys_for(&text));
                    self.input.push(keys.as_deref().unwrap_or(text.as_bytes()));
                    self.note_activity();
                } else {
                    supervisor.decline(id, Instant::now());
                }
            }
            ToHolder::Continue => self.resume(),
            _ => {}
        }
    }

    fn may_write(&mut self, unless_changed: Option<u64>) -> bool {
        // A dialog, a key or an exit that is already on its way must count.
        self.drain_agent();
        let now = Instant::now();
        self.read_viewers(now);
        self.reap(now);
        self.input.has_room()
            && self.typing_until(now).is_none()
            && unless_changed.is_none_or(|token| token == self.screen(now).token)
    }

    fn typing_until(&self, now: Instant) -> Option<Instant> {
        Some(self.console()?.last_key()? + TYPING).filter(|&until| now < until)
    }

    /// On pipes it has no rows.
    fn screen(&self, now: Instant) -> Screen {
        let model = self.console().map(Console::model);
        let rows = model.map(|model| model.rows()).unwrap_or_default();
        let takes_paste = model.is_some_and(|model| model.screen().bracketed_paste());
        let mut hasher = DefaultHasher::new();
        (self.happenings, takes_paste, &rows).hash(&mut hasher);
        let typing = self.typing_until(now).is_some();
        let cursor = model.map(|model| model.screen().cursor_position());
        let (cursor, key_seq) = (cursor.map(|(row, column)| (column.into(), row.into())), Some(self.key_seq));
        Screen {
            token: hasher.finish(),
            seq: self.spool.last_seq(),
            typing,
            is_viewed: self.is_viewed,
            takes_paste,
            cursor,
            key_seq,
            rows,
        }
    }
}
