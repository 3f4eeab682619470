//! The one place where keys are taken out of diagnostic text.
//!
//! The core can repeat only what it is told, and every input passes here. So no event, status, message or
//! notification needs blanking of its own. The matches are exhaustive, so that a new kind of input doesn't compile
//! until it is said here whether it has such text.

use dogwatch_config::secrets::{Secrets, without_own_secrets};
use dogwatch_core::{
    Ask, CommandOutcome, Fact, ForgeNews, Input, Need, Observation, OpenTool, Presence, Saved, TurnEnd,
    WorktreeOutcome,
};

use super::supervised::Supervised;

/// Well over what a listing keeps, so that a key which is cut in two here isn't shown.
const LONGEST_WORDS: usize = 2 << 10;

impl Supervised {
    pub fn without_secrets(&self, inputs: Vec<Input>) -> Vec<Input> {
        let (mut inputs, mut secrets) = (Vec::from_iter(inputs.into_iter().flat_map(with_last_words)), None);
        // Colour codes could split a key. A command may also hold one that only its place there gives away.
        for text in inputs.iter_mut().filter_map(for_listings) {
            *text = without_own_secrets(&dogwatch_core::plain_text(text));
        }
        for text in inputs.iter_mut().flat_map(of_input).filter(|text| !text.is_empty()) {
            *text = secrets.get_or_insert_with(|| self.secrets()).blank(text);
        }
        // A person must see a request exactly, but a denial puts it in the event log.
        for input in &mut inputs {
            if let Input::Observed(Observation { fact: Fact::Asks(Some(ask)), .. }) = input {
                let redacted = secrets.get_or_insert_with(|| self.secrets()).blank(&ask.detail);
                ask.redacted_detail = Some(redacted).filter(|redacted| *redacted != ask.detail);
            }
        }
        inputs
    }

    /// The run may have been started with other settings than the next one will be.
    pub fn secrets(&self) -> Secrets {
        let of_run = self.folder.note(self.session.run.number).ok().map(|note| note.manifest.setup);
        Secrets::of_all(of_run.iter().chain([&self.setup()]))
    }
}

/// A reply is left as it is, so listings get a copy of its start.
fn with_last_words(input: Input) -> impl Iterator<Item = Input> {
    let words = match &input {
        Input::Observed(Observation {
            run,
            at,
            fact: Fact::Saved(Saved::Reply(text)) | Fact::ReportsEnd { reply: Some(text), .. },
        }) => {
            let fact = Fact::LastWords(text[..text.floor_char_boundary(LONGEST_WORDS)].to_owned());
            Some(Input::Observed(Observation { run: *run, at: *at, fact }))
        }
        _ => None,
    };
    std::iter::once(input).chain(words)
}

fn for_listings(input: &mut Input) -> Option<&mut String> {
    let Input::Observed(Observation { fact, .. }) = input else { return None };
    match fact {
        Fact::LastWords(text) | Fact::ToolBegan(OpenTool { gist: text, .. }) => Some(text),
        _ => None,
    }
}

fn of_input(input: &mut Input) -> Vec<&mut String> {
    match input {
        Input::Observed(observation) => of_fact(&mut observation.fact),
        Input::Rebuilt { detail: text, .. }
        | Input::Forge(ForgeNews::Outage(text))
        | Input::Worktree(WorktreeOutcome::Kept(text)) => vec![text],
        Input::FallbackOffered(_, offer) => offer.as_mut().as_mut().err().into_iter().collect(),
        Input::Created
        | Input::Briefed { .. }
        | Input::Reconfigured
        | Input::Found(_)
        | Input::Counted(_)
        | Input::Loaded
        | Input::SettingsLost
        | Input::By(_)
        | Input::Command(_)
        | Input::Forge(_)
        | Input::Worktree(_) => Vec::new(),
    }
}

/// The conversation is left as it is. So are commands and questions, which a person must see exactly.
fn of_fact(fact: &mut Fact) -> Vec<&mut String> {
    match fact {
        Fact::NotStarted { error: text }
        | Fact::ConversationGone(text)
        | Fact::EmptyConversationGone(text)
        | Fact::Unreadable(text)
        | Fact::GivesUp(text)
        | Fact::LastWords(text)
        | Fact::ToolBegan(OpenTool { gist: text, .. })
        | Fact::CommandEnded(_, CommandOutcome::Ran(text) | CommandOutcome::Failed(text))
        | Fact::Unfit(text)
        | Fact::Unrecognised(text)
        | Fact::Cleared(Err(text))
        | Fact::Inspected(Err(text))
        | Fact::Saved(Saved::End(TurnEnd::Failed { detail: text, .. }))
        | Fact::ReportsEnd { end: TurnEnd::Failed { detail: text, .. }, .. }
        | Fact::Asks(Some(Ask { need: Need::Dialog | Need::Login, detail: text, .. })) => vec![text],
        Fact::Asks(Some(ask)) => ask.rule.iter_mut().collect(),
        Fact::Retrying(Some(retry)) => vec![&mut retry.detail],
        Fact::ToolReturned(call) => vec![&mut call.subject],
        Fact::Exited(exit, _) => vec![&mut exit.last_words],
        Fact::Inspected(Ok(inspection)) => {
            let missing = inspection.missing_program.iter_mut().map(|program| &mut program.detail);
            missing.chain(&mut inspection.pane_objection).collect()
        }
        Fact::Probed(probe) => {
            let doubts =
                [&mut probe.agent, &mut probe.holder].into_iter().filter_map(|presence| match presence {
                    Presence::Unknown(why) => Some(why),
                    Presence::Alive | Presence::Gone | Presence::Rebooted => None,
                });
            doubts.chain(&mut probe.silence).collect()
        }
        Fact::Started { .. }
        | Fact::AgentIs(_)
        | Fact::ConversationIs(_)
        | Fact::ModelIs(_)
        | Fact::ModelOverruled { .. }
        | Fact::Says(..)
        | Fact::PromptBox(_)
        | Fact::Asks(None)
        | Fact::Saved(_)
        | Fact::ReportsEnd { .. }
        | Fact::MendedCopy { .. }
        | Fact::Used(_)
        | Fact::Uncounted(_)
        | Fact::Memory(_)
        | Fact::CallsTool
        | Fact::ToolEnded(_)
        | Fact::ContextTokens(_)
        | Fact::ContextWindow(_)
        | Fact::FilesChanged { .. }
        | Fact::SubagentEnded(_)
        | Fact::Leaving
        | Fact::Suspended(_)
        | Fact::Frozen
        | Fact::Background(_)
        | Fact::HasClient(_)
        | Fact::Viewed(_)
        | Fact::ContinuesByItself(_)
        | Fact::LimitMenu(_)
        | Fact::Retrying(None)
        | Fact::Plain
        | Fact::KnowsRepeats
        | Fact::RefusesOurFlags
        | Fact::NotResumable
        | Fact::Allowance { .. }
        | Fact::Wrote(_)
        | Fact::Declined(_)
        | Fact::Gap { .. }
        | Fact::Vanished(_)
        | Fact::LetGo
        | Fact::PaneIsCalled(_)
        | Fact::Reached
        | Fact::Cleared(Ok(_)) => Vec::new(),
    }
}
