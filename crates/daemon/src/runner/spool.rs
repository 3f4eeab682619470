//! Turning a run's spool and the vendor's files into observations.

use std::io;
use std::time::Duration;

use dogwatch_agents::relay::Client;
use dogwatch_agents::{Follower, View};
use dogwatch_core::{Exit, Fact, Input, Mode, Occupancy, PromptBox, RunNumber, Source, WriteId};
use dogwatch_holder::record::Entry;
use dogwatch_holder::spool::{self, Mark};
use dogwatch_os::{Native, Processes};
use dogwatch_store::Reader;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::supervised::Supervised;

/// Output that changes nothing is committed only this often, well before the spool would drop it.
const MAX_UNCOMMITTED_RECORDS: u64 = 2000;

pub struct Reading {
    pub follower: Box<dyn Follower>,
    mark: Mark,
    committed_seq: u64,
}

/// Committed with the events that were derived from it.
#[derive(Serialize, Deserialize)]
struct Progress {
    run: RunNumber,
    mark: Mark,
    memory: serde_json::Value,
}

impl Supervised {
    /// For a run that has just been found. `is_surely_over` if discovery saw that no process has its conversation.
    pub fn follow_found_run(&mut self, follower: Box<dyn Follower>, is_surely_over: bool) {
        self.run.reading = Some(Reading { follower, mark: Mark::default(), committed_seq: 0 });
        self.run.is_surely_over = is_surely_over;
    }

    /// How far the run has been read, to be committed with the step.
    pub fn progress(&self) -> Option<String> {
        let Reading { follower, mark, .. } = self.run.reading.as_ref()?;
        let progress = Progress { run: self.session.run.number, mark: *mark, memory: follower.memory() };
        Some(serde_json::to_string(&progress).unwrap_or_default())
    }

    pub fn has_much_uncommitted(&self) -> bool {
        let ahead = |reading: &Reading| reading.mark.seq.saturating_sub(reading.committed_seq);
        self.run.reading.as_ref().is_some_and(|reading| ahead(reading) > MAX_UNCOMMITTED_RECORDS)
    }

    pub fn note_committed(&mut self) {
        if let Some(reading) = &mut self.run.reading {
            reading.committed_seq = reading.mark.seq;
        }
    }

    /// What the agent has said in this turn and not yet written to its history.
    pub fn unsaved_text(&self) -> Option<String> {
        self.run.reading.as_ref()?.follower.unsaved_text().map(str::to_owned)
    }

    /// Goes on from the committed mark, or else from the start of a run that has been planned.
    pub fn open_reading(&mut self, store: &Reader) -> Result<(), dogwatch_store::Error> {
        if self.run.reading.is_some() {
            return Ok(());
        }
        let run = &self.session.run;
        let finder = self.driver.finder().filter(|_| run.external.is_some());
        let found_in = self.session.conversation().filter(|_| run.was_found());
        let stored =
            store.progress(&self.session.id)?.and_then(|text| serde_json::from_str::<Progress>(&text).ok());
        let (mark, memory) =
            match (stored.filter(|stored| stored.run == run.number), self.folder.note(run.number)) {
                (Some(stored), _) => (stored.mark, stored.memory),
                (None, _) if let Some((finder, conversation)) = finder.zip(found_in) => (
                    Mark::default(),
                    finder.rejoin(&self.setup(), conversation, &self.last_runs_memory(store)),
                ),
                (None, Ok(note)) => (Mark::default(), note.memory),
                (None, Err(_)) if self.run_folder().claim_file().exists() => Default::default(),
                (None, Err(_)) => return Ok(()),
            };
        let follower = match finder {
            Some(finder) => finder.follow_external(&self.setup(), self.session.conversation(), memory),
            None => self.driver.follow(&self.setup(), memory),
        };
        self.run.reading = Some(Reading { follower, mark, committed_seq: mark.seq });
        Ok(())
    }

    /// What the driver remembered at the end of the run before this one.
    pub fn last_runs_memory(&self, store: &Reader) -> serde_json::Value {
        let stored = store.progress(&self.session.id).ok().flatten();
        stored
            .and_then(|text| serde_json::from_str::<Progress>(&text).ok())
            .filter(|stored| !self.session.was_handed_off_since(stored.run))
            .map(|stored| stored.memory)
            .unwrap_or_default()
    }

    pub fn args_in_force(&self, store: &Reader) -> Vec<String> {
        let memory = self.run.reading.as_ref().map(|reading| reading.follower.memory());
        self.driver.args_in_force(&self.setup().args, &memory.unwrap_or_else(|| self.last_runs_memory(store)))
    }

    /// All that is new, and the error that the spool gave, if any.
    pub fn read_new(&mut self, now: Timestamp) -> (Vec<Input>, Option<io::Error>) {
        let Some(mut reading) = self.run.reading.take() else { return (Vec::new(), None) };
        let (spool, mut facts) = (spool::Reader::new(&self.run_folder()), Vec::new());
        let is_external = self.session.run.external.is_some();
        let error = loop {
            if is_external {
                break None;
            }
            let batch = match spool.read(reading.mark) {
                Ok(batch) => batch,
                Err(error) => break Some(error),
            };
            let mut last = reading.mark.seq;
            for record in batch.records {
                let at = Timestamp::from_millisecond(record.at).unwrap_or(now);
                let lost =
                    record.seq.saturating_sub(std::mem::replace(&mut last, record.seq)).saturating_sub(1);
                facts.extend((lost > 0).then_some((Fact::Gap { records: lost }, at)));
                facts.extend(reading.follower.handle(&record).into_iter().map(|fact| (fact, at)));
                match fact_of_entry(record.entry) {
                    Some(Fact::Exited(how, _)) => {
                        let exit = Exit { agent_lives: self.agent_lives(&facts, &how), ..how };
                        facts.push((Fact::Exited(exit, self.occupancy()), at));
                    }
                    fact => facts.extend(fact.map(|fact| (fact, at))),
                }
            }
            reading.mark = batch.mark;
            if !batch.more {
                break None;
            }
        };
        let view = View {
            now,
            screen: self.run.screen.as_ref(),
            process: self.session.run.agent.as_ref().filter(|_| is_external),
            is_over: self.session.run.is_over(),
            has_message: self.session.next_message().or(self.session.in_flight()).is_some(),
            awaiting_receipt: self.session.awaiting_receipt(),
            in_flight: self.session.returnable(),
            answered: self.session.answered_request().map(|request| request.ask.key.as_str()),
        };
        let mut summary = reading.follower.poll(&view);
        // Without a submit key every write would be declined and retried at once, so the box counts as covered.

        if self.session.next_message().is_some() && self.lacks_submit_key().is_some() {
            let clear = summary.iter_mut().filter(|fact| **fact == Fact::PromptBox(PromptBox::Clear));
            clear.for_each(|fact| *fact = Fact::PromptBox(PromptBox::Covered));
        }
        let guest = self.run.shared.guest.as_ref();
        if let Some(guest) = guest {
            guest.overrule(&mut summary);
            summary.extend(guest.poll(&view));
        } else if self.session.run.is_shared() {
            summary.push(Fact::Says(Source::Protocol, None));
        }
        let mut facts = in_order_of_time(facts, reading.follower.read_history(&view));
        facts.extend(summary.into_iter().map(|fact| (fact, now)));
        facts.extend(view.screen.map(|screen| (Fact::Viewed(screen.is_viewed), now)));
        if is_external && self.session.pane().is_none() && guest.is_none() {
            facts.push((Fact::PromptBox(PromptBox::Covered), now));
        } else if !is_external && (self.driver.relay().is_some() || self.session.spec.mode == Mode::Headless)
        {
            facts.push((Fact::HasClient(Client::is_open(&self.run_folder().agent_folder())), now));
        }
        self.run.reading = Some(reading);
        (facts.into_iter().map(|(fact, at)| self.observed(fact, at)).collect(), error)
    }

    /// Whether the agent outlived the holder's child. Goes by the newest report of its process, committed or not.
    fn agent_lives(&self, news: &[(Fact, Timestamp)], exit: &Exit) -> bool {
        let named = news
            .iter()
            .rev()
            .find_map(|(fact, _)| if let Fact::AgentIs(agent) = fact { Some(agent) } else { None });
        if named.is_none() && exit.signal.is_some() && self.hides_its_agent() {
            return self.tree().members(&Native).is_ok_and(|members| !members.is_empty());
        }
        named.or(self.session.run.agent.as_ref()).is_some_and(|agent| Native.is_alive(agent).unwrap_or(false))
    }

    pub fn occupancy(&self) -> Occupancy {
        let (session, setup) = (&self.session, self.setup());
        let of = |conversation| self.driver.occupancy(&setup, conversation, session.run.agent.as_ref());
        session.conversation().map(of).unwrap_or_default()
    }
}

/// Merges the spool's facts and the history's by time, so that what happened while no daemon ran is replayed in order.
/// Each list keeps its own order, whatever the clock did.
fn in_order_of_time(
    spooled: Vec<(Fact, Timestamp)>,
    saved: Vec<(Fact, Timestamp)>,
) -> Vec<(Fact, Timestamp)> {
    let (mut merged, mut saved) = (Vec::new(), saved.into_iter().peekable());
    for (fact, at) in spooled {
        merged.extend(std::iter::from_fn(|| {
            saved.next_if(|(_, saved_at)| saved_at.as_millisecond() <= at.as_millisecond())
        }));
        merged.push((fact, at));
    }
    merged.extend(saved);
    merged
}

/// The meaning of the spool records that are the same for every vendor.
fn fact_of_entry(entry: Entry) -> Option<Fact> {
    Some(match entry {
        Entry::Started { holder, child } => Fact::Started { holder, child },
        Entry::NotStarted { error } => Fact::NotStarted { error },
        Entry::Wrote { id } => Fact::Wrote(WriteId(id)),
        Entry::Suspended { frozen: true, .. } => Fact::Frozen,
        Entry::Suspended { suspended, frozen: false } => Fact::Suspended(suspended),
        Entry::Oversized { .. } => Fact::Gap { records: 1 },
        Entry::Exited { code, signal, since_key_ms, last_words } => {
            let since_key = since_key_ms.map(Duration::from_millis);
            // Some agents colour their errors even on a pipe.
            let last_words = dogwatch_core::plain_text(&last_words);
            Fact::Exited(
                Exit { code, signal, since_key, last_words, agent_lives: false },
                Occupancy::default(),
            )
        }
        Entry::Line { .. } | Entry::Hook { .. } | Entry::Status { .. } | Entry::Unknown => return None,
    })
}
