//! Collecting a step's inputs, in the order in which the core must get them.

use dogwatch_agents::relay::InProcessRelay;
use dogwatch_core::{Fact, Input, Progress};
use dogwatch_store::Reader;
use jiff::Timestamp;

use super::supervised::Supervised;

/// What a step uses up, kept in case its commit fails.
pub struct Checkpoint {
    pending: Vec<Input>,
    probe_at: Option<Timestamp>,
    inspect_wanted: bool,
}

impl Supervised {
    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint {
            pending: self.pending.clone(),
            probe_at: self.run.probe_at,
            inspect_wanted: self.run.inspect_wanted,
        }
    }

    /// Nothing counts until it is committed, so the next step reads it all again.
    pub fn roll_back(&mut self, Checkpoint { pending, probe_at, inspect_wanted }: Checkpoint) {
        (self.pending, self.run.reading) = (pending, None);
        (self.run.probe_at, self.run.inspect_wanted) = (probe_at, inspect_wanted);
    }

    /// The pending inputs, and all that is new since the last commit.
    pub fn observe(&mut self, store: &Reader, now: Timestamp) -> Result<Vec<Input>, dogwatch_store::Error> {
        self.open_reading(store)?;
        let pending = std::mem::take(&mut self.pending);
        Ok(self.collect_inputs(pending, now))
    }

    pub fn collect_inputs(&mut self, pending: Vec<Input>, now: Timestamp) -> Vec<Input> {
        if self.session.run.holder.is_some()
            && self.session.run.doubt().is_none()
            && !self.run_folder().claim_file().exists()
        {
            self.want_probe();
        }
        let probe = self.probe_if_due(now);
        let (read, spool_error) = self.read_new(now);
        // These depend on what the spool holds: whether a write was made, and how the agent exited.
        let follows_spool = |input: &Input| matches!(input, Input::Observed(seen) if matches!(seen.fact, Fact::Reached | Fact::Cleared(_)));
        let (late, mut inputs): (Vec<Input>, Vec<Input>) = pending.into_iter().partition(follows_spool);
        inputs.extend(read.into_iter().chain(late));
        inputs.extend(self.measure_memory_if_due(now).map(|fact| self.observed(fact, now)));
        if let Some(Fact::Probed(mut probe)) = probe {
            inputs.extend(
                self.unreported_stop().or_else(|| self.external_stop()).map(|fact| self.observed(fact, now)),
            );
            probe.silence =
                probe.silence.or(spool_error.map(|error| format!("can't read its spool: {error}")));
            let of_follower = || Some(self.run.reading.as_ref()?.follower.progress());
            let told = self
                .run
                .shared
                .guest
                .as_ref()
                .map(InProcessRelay::progress)
                .or_else(of_follower)
                .unwrap_or_default();
            let output = told.output.wrapping_add(probe.progress.output);
            // A session that waits for a lane isn't wedged. That lane is watched itself.
            let is_excused = told.is_excused || self.waits().next().is_some();
            probe.progress = Progress { output, tools: probe.progress.tools, is_excused, ..told };
            inputs.push(self.observed(Fact::Probed(probe), now));
        } else {
            inputs.extend(probe.map(|vanished| self.observed(vanished, now)));
        }
        if self.run.inspect_wanted
            && let Some(pane_objection) = self.pane_objection()
        {
            self.run.inspect_wanted = false;
            inputs.push(self.observed(Fact::Inspected(self.inspect(pane_objection)), now));
        }
        inputs
    }
}
