//! Reading a conversation as the web page does.

use dogwatch_api::{Client, Error, LogEntry, LogPage, LogQuery, Speaker};
use dogwatch_testkit::eventually;

use super::{Dog, S};

impl Dog<'_> {
    pub fn try_log(&self, query: &LogQuery) -> Result<LogPage, Error> {
        let client = Client::at(self.state().join("daemon.sock"));
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let timeout = std::time::Duration::from_secs(60);
        runtime
            .block_on(async { tokio::time::timeout(timeout, client.log(S, query)).await })
            .expect("no news")
    }

    pub fn newest_entries(&self, count: usize) -> LogPage {
        self.try_log(&LogQuery { last: Some(count), partial: true, ..LogQuery::default() }).unwrap()
    }

    /// Waits for what comes after this page.
    pub fn page_after(&self, page: &LogPage) -> LogPage {
        let cursor = Some(page.cursor.clone());
        self.try_log(&LogQuery { cursor, wait: true, partial: true, ..LogQuery::default() }).unwrap()
    }

    /// The newest call of a tool, with its result.
    #[track_caller]
    pub fn last_call(&self) -> (LogEntry, LogEntry) {
        eventually("a call and its result", || {
            let entries = self.newest_entries(10).entries;
            let call =
                entries.iter().rfind(|entry| entry.speaker == Speaker::Tool && entry.call.is_some())?;
            let result =
                entries.iter().find(|it| it.speaker == Speaker::ToolResult && it.call == call.call)?;
            Some((call.clone(), result.clone()))
        })
    }
}
