//! What the daemon finds when it looks at a run, in the order in which the real one tells it.

use dogwatch_core::*;
use jiff::Timestamp;

use crate::agent::Doing;
use crate::caps::tokens_of;
use crate::night::{Night, Seat};
use crate::removal::Worktree;

/// How far the spool and the transcript have been read.
#[derive(Clone, Copy, Default)]
pub struct Mark {
    pub spool: usize,
    pub transcript: usize,
}

impl Night {
    pub fn observed(&self, at: usize, fact: Fact, time: Timestamp) -> Input {
        Input::Observed(Observation { run: self.seats[at].session.run.number, at: time, fact })
    }

    pub fn gather(&mut self, at: usize) -> Vec<Input> {
        let (now, seat) = (self.clock.wall(), &mut self.seats[at]);
        let follows_spool = |input: &Input| {
            matches!(input, Input::Observed(Observation { fact: Fact::Reached | Fact::Cleared(_), .. }))
        };
        let (late, mut inputs): (Vec<_>, Vec<_>) = seat.supervised.pending.drain(..).partition(follows_spool);
        if seat.agent.as_ref().is_some_and(|agent| agent.says.is_some()) {
            seat.tally.seen_ready_at.get_or_insert(self.clock.awake);
        }
        let mut facts = in_order_of_time(seat.read_spool(), seat.read_transcript());
        let sees_screen = self.clock.awake >= seat.afflictions.screen_is_late_until;
        facts.extend(seat.look(sees_screen).into_iter().map(|fact| (fact, now)));
        let probes = !seat.supervised.is_launching && std::mem::take(&mut seat.supervised.wants_probe);
        let inspects = std::mem::take(&mut seat.supervised.wants_inspection);

        inputs.extend(facts.into_iter().map(|(fact, time)| self.observed(at, fact, time)).chain(late));
        if probes && !self.seats[at].session.run.is_over() {
            inputs.extend(self.seats[at].probe_for_stop().map(|fact| self.observed(at, fact, now)));
            inputs.push(self.observed(at, Fact::Probed(self.probe(at)), now));
        }
        if inspects {
            inputs.push(self.observed(at, Fact::Inspected(self.inspect(at)), now));
        }
        inputs
    }

    fn probe(&self, at: usize) -> Probe {
        let seat = &self.seats[at];
        let mut progress =
            seat.agent.as_ref().map(|agent| agent.progress(self.clock.awake)).unwrap_or_default();
        if !seat.has_live_holder() {
            // Its output went with the holder, which leaves its file and its tools.
            progress = Progress {
                output: seat.transcript.lines.len() as u64,
                tools: progress.tools,
                ..Progress::default()
            };
        }
        let is_from_another_boot = |process: &ProcessId| process.boot != self.boot.to_string();
        let presence = |is_alive| match &seat.holder {
            _ if self.clock.awake < seat.afflictions.probes_fail_until => {
                Presence::Unknown("timed out".into())
            }
            _ if is_alive => Presence::Alive,
            Some(holder) if is_from_another_boot(&holder.process) => Presence::Rebooted,
            _ => Presence::Gone,
        };
        Probe {
            agent: presence(seat.agent.is_some()),
            holder: presence(seat.has_live_holder()),
            silence: (!seat.has_live_holder()).then(|| "its holder doesn't answer".to_owned()),
            folder_missing: None,
            occupancy: seat.occupancy(),
            progress,
        }
    }

    fn inspect(&self, at: usize) -> Result<Inspection, String> {
        let seat = &self.seats[at];
        if self.clock.awake < seat.afflictions.probes_fail_until {
            return Err("can't read the conversation".to_owned());
        }
        let resumable = !seat.transcript.lines.is_empty();
        Ok(Inspection {
            missing_program: (self.clock.awake < seat.afflictions.lacks_program_until)
                .then(|| MissingProgram { detail: "it is being upgraded".into(), is_looked_up: true }),
            pane_objection: None,
            directory_exists: self.is_directory_whole(at) || self.worktree != Worktree::Gone,
            resumable,
            occupancy: seat.occupancy(),
        })
    }
}

impl Seat {
    fn occupancy(&self) -> Occupancy {
        Occupancy { rival: self.rival.clone(), last_write: self.transcript.last_write() }
    }

    /// With no holder to say that its process was stopped or goes on, a probe does.
    fn probe_for_stop(&self) -> Option<Fact> {
        let agent = self.agent.as_ref().filter(|_| !self.has_live_holder())?;
        Some(if agent.frozen_at.is_some() { Fact::Frozen } else { Fact::Suspended(false) })
    }

    fn read_spool(&mut self) -> Vec<(Fact, Timestamp)> {
        let Some(holder) = &self.holder else { return Vec::new() };
        let first = std::mem::replace(&mut self.supervised.mark.spool, holder.spool.len());
        let with_occupancy = |(fact, time): &(Fact, Timestamp)| match fact {
            Fact::Exited(exit, _) => (Fact::Exited(exit.clone(), self.occupancy()), *time),
            fact => (fact.clone(), *time),
        };
        holder.spool[first..].iter().map(with_occupancy).collect()
    }

    /// A prompt is known as ours only if it is the one that the committed ledger waits for.
    fn read_transcript(&mut self) -> Vec<(Fact, Timestamp)> {
        let lines = &self.transcript.lines;
        let first = std::mem::replace(&mut self.supervised.mark.transcript, lines.len());
        let Some(news) = lines.get(first..) else {
            let lost = self.transcript.lost.iter().cloned();
            return lost.map(|id| (Fact::Saved(Saved::Lost(id)), Timestamp::MIN)).collect();
        };
        let mut awaited = self.session.awaiting_receipt();
        let recognise = |(line, time): &(Saved, Timestamp)| match line {
            Saved::Receipt(id) if self.transcript.garbled.contains(id) => {
                (Fact::Saved(Saved::Unreadable), *time)
            }
            Saved::Receipt(id) if awaited.take_if(|message| message.id == *id).is_none() => {
                (Fact::Saved(Saved::Prompt), *time)
            }
            line => (Fact::Saved(line.clone()), *time),
        };
        let used = news.iter().map(|(line, time)| (tokens_of(line), *time)).filter(|(tokens, _)| *tokens > 0);
        let used = used.map(|(tokens, time)| (Fact::Used(Usage::of_tokens(0, tokens)), time));
        news.iter().map(recognise).chain(used).collect()
    }

    /// The registry and the screen, which are told again at every look.
    fn look(&self, sees_screen: bool) -> Vec<Fact> {
        let (Some(agent), Some(holder)) = (&self.agent, &self.holder) else { return Vec::new() };
        let mut facts = Vec::with_capacity(6);
        facts.extend(self.spending.caps.memory.map(|_| Fact::Memory(agent.memory)));
        if self.session.spec.mode == Mode::Headless {
            let stands_in = agent.says.filter(|_| holder.has_gap);
            facts.extend([Fact::Says(Source::Registry, stands_in), Fact::PromptBox(PromptBox::Clear)]);
            facts.extend(self.requests.facts(agent).into_iter().filter(|_| holder.is_alive));
            return facts;
        }
        facts.push(Fact::Says(Source::Registry, agent.says));
        let is_in_sight = sees_screen && holder.is_alive && agent.says.is_some();
        let is_working = agent.says == Some(Activity::Working);
        facts.push(Fact::PromptBox(match agent.prompt_box {
            _ if !is_in_sight => PromptBox::Unseen,
            _ if matches!(agent.doing, Doing::Asking | Doing::Dialog) => PromptBox::Covered,
            PromptBox::Draft => PromptBox::Draft,
            PromptBox::Returned if is_working => PromptBox::Unseen,
            _ if agent.shows_limit_menu => PromptBox::Covered,
            PromptBox::Returned
                if self.session.returnable().or(self.session.awaiting_receipt()).is_none() =>
            {
                PromptBox::Draft
            }
            shown => shown,
        }));
        facts.extend(self.requests.facts(agent).into_iter().filter(|_| is_in_sight));
        if is_in_sight && !is_working {
            facts.push(Fact::LimitMenu(agent.shows_limit_menu));
            facts.push(Fact::ContinuesByItself(agent.continues_by_itself));
        }
        facts
    }
}

/// Each list keeps its own order, whatever the clock did.
fn in_order_of_time(
    spooled: Vec<(Fact, Timestamp)>,
    saved: Vec<(Fact, Timestamp)>,
) -> Vec<(Fact, Timestamp)> {
    let (mut merged, mut saved) = (Vec::new(), saved.into_iter().peekable());
    for (fact, time) in spooled {
        merged.extend(std::iter::from_fn(|| saved.next_if(|(_, saved_at)| *saved_at <= time)));
        merged.push((fact, time));
    }
    merged.extend(saved);
    merged
}
