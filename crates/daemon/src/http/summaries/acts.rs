//! What a person is told of dogwatch's acts for one session: what changed the course of its work, and no routine.

use dogwatch_api::Activity;
use dogwatch_core::{EventGroup, EventKind, Guard, Message, Reason, Session};
use dogwatch_store::StoredEvent;

const MAX_ACTS: usize = 100;

pub struct Acts {
    acts: Vec<Activity>,
    is_only_watched: bool,
    /// How the newest run ended, if nobody meant it to.
    mishap: Option<String>,
}

impl Acts {
    pub fn of(session: &Session) -> Self {
        Self { acts: Vec::new(), is_only_watched: session.is_only_watched(), mishap: None }
    }

    pub fn add(&mut self, event: &StoredEvent) {
        let Some(kind) = event.kind() else { return };
        if kind == EventKind::Ended {
            self.mishap = event.field("detail").filter(|_| event.field("reason").is_some_and(is_mishap));
        }
        if EventGroup::Actions.has(kind) && !self.is_routine(kind, event) {
            let cause = self.mishap.as_ref().filter(|_| kind == EventKind::Resume);
            let cause = cause.map(|cause| format!(": {cause}")).unwrap_or_default();
            self.acts
                .push(Activity { at: event.happened_at(), summary: format!("{}{cause}", event.summary) });
        }
    }

    /// With dogwatch's own `prompts`, oldest first.
    pub fn close(mut self, prompts: &[Message]) -> Vec<Activity> {
        let act = |prompt: &Message| {
            let at = prompt.delivery.as_ref()?.written_at?;
            Some(Activity { at, summary: prompt.sender.purpose()?.to_owned() })
        };
        self.acts.extend(prompts.iter().filter_map(act));
        self.acts.sort_by_key(|act| act.at);
        self.acts.drain(..self.acts.len().saturating_sub(MAX_ACTS));
        self.acts
    }

    fn is_routine(&self, kind: EventKind, event: &StoredEvent) -> bool {
        match kind {
            // Somebody asked for it.
            EventKind::Resume => event.recovery().is_none(),
            EventKind::Paused => event.field("paused") == Some(false),
            // Back in its pane is where its person expects it.
            EventKind::Placed => event.text("pane").is_some(),
            // A sleep or a stop is meant to end all its processes.
            EventKind::Leftovers => {
                self.mishap.is_none()
                    && event.field::<Vec<u32>>("survivors").is_none_or(|left| left.is_empty())
            }
            EventKind::Skipped => match event.field("reason") {
                // The first only paces a resume, and the second leaves a marked task alone.
                Some(Guard::Deferred | Guard::Parked) => true,
                Some(Guard::NotAdopted | Guard::AutoOff | Guard::ManagedElsewhere) => self.is_only_watched,
                _ => false,
            },
            _ => false,
        }
    }
}

fn is_mishap(reason: Reason) -> bool {
    use Reason::{
        Evicted, Finished, Left, Merged, ModelLimit, Requested, StopAt, Throttled, Unused, UsageLimit,
    };
    // Only dogwatch ends a run for a limit, to fall back or to close a menu.
    let is_for_a_limit = matches!(reason, UsageLimit | ModelLimit | Throttled);
    !is_for_a_limit && !matches!(reason, Requested | Left | StopAt | Finished | Merged | Unused | Evicted)
}

#[cfg(test)]
mod tests {
    use dogwatch_core::{Act, Event, Mode, SessionId, Spec};
    use jiff::Timestamp;

    use super::*;

    fn told(events: &[Event]) -> Vec<String> {
        let spec = Spec { agent: "agent".into(), mode: Mode::Headless, cwd: "/".into() };
        let mut acts =
            Acts::of(&Session::new(SessionId("id".into()), "s".into(), spec, Timestamp::UNIX_EPOCH));
        for event in events {
            let (fields, summary) =
                (serde_json::json!(event).as_object().unwrap().clone(), event.to_string());
            acts.add(&StoredEvent {
                seq: 0,
                at: Timestamp::UNIX_EPOCH,
                session: None,
                run: None,
                summary,
                fields,
            });
        }
        acts.close(&[]).into_iter().map(|act| act.summary).collect()
    }

    #[test]
    fn routine_is_left_out_and_trouble_comes_with_its_cause() {
        let ended =
            |reason| Event::Ended { reason, detail: "the cause".into(), as_of: None, unobserved: false };
        let leftovers = |survivors| Event::Leftovers { count: 1, survivors };
        let skipped = |reason| Event::Skipped { act: Act::Resume, reason };
        let routine = [
            ended(Reason::Unused),
            leftovers(vec![]),
            Event::Woken,
            ended(Reason::Requested),
            leftovers(vec![]),
            Event::Resume { attempt: None, afresh: false },
            skipped(Guard::Deferred),
            skipped(Guard::Parked),
            Event::Placed { pane: Some("work:1.0".into()), detail: None },
            Event::Paused { paused: false },
        ];
        assert_eq!(told(&routine), [""; 0]);
        let trouble = [
            ended(Reason::Unused),
            leftovers(vec![7]),
            ended(Reason::Killed),
            leftovers(vec![]),
            Event::Resume { attempt: Some(1), afresh: false },
            skipped(Guard::AutoOff),
        ];
        assert_eq!(
            told(&trouble),
            [
                "ended 1 leftover process; process 7 would not end",
                "ended 1 leftover process",
                "resuming (attempt 1): the cause",
                "not resumed: automatic resumes are off"
            ]
        );
    }
}
