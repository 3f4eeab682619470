//! The words and data that every part of the core shares: what comes in, what goes out, and the settings.

mod actor;
mod answer;
mod attached_file;
mod caps;
mod command;
mod display;
mod effect;
mod event;
mod event_kind;
mod evidence;
mod external;
mod guard;
mod handoff;
mod ids;
mod latitude;
mod message;
mod mutation;
mod name;
mod observation;
mod phase;
mod policy;
mod pull;
mod quoting;
mod refusal;
mod request;
mod slash_command;
mod status;
mod suggestion;
mod time;
mod usage;
mod words;
mod worktree;

pub use actor::{Actor, Agent};
pub use answer::{Answer, Pick};
pub(crate) use attached_file::with_file_lines;
pub use attached_file::{AttachedFile, InlineFile, without_file_paths};
pub use caps::{Cap, Caps};
pub(crate) use command::CommandKind;
pub use command::{Command, Relayed};
pub use display::{is_unsafe_to_show, plain_text};
pub use effect::{Action, Effect};
pub use event::{Event, Reach, Remedy};
pub use event_kind::{EventGroup, EventKind, Recovery};
pub use evidence::{Claim, Evidence, Reading};
pub use external::{ExitEvidence, ExitMarker, External, Owner, Pane, Terminal};
pub use guard::{Act, Guard};
pub use handoff::{EarlierAgent, Fallback, FallbackOffer, FallbackPolicy, Handoff};
pub use ids::{ConversationId, MessageId, ProcessId, RequestId, RunNumber, SessionId, WriteId};
pub use latitude::{Latitude, LatitudeRange};
pub use message::{Ambiguity, Delivery, Message, MessageStatus, RemoteOrigin, Sender};
#[cfg(feature = "mutations")]
pub use mutation::MUTATION;
pub use mutation::Mutation;
pub(crate) use mutation::broken;
pub use name::{BadName, as_typed, check_name, free_name};
pub use observation::{
    Activity, Backlog, Cleared, Exit, Fact, Fault, Inspection, MissingProgram, Observation, Occupancy,
    OpenTool, Period, Presence, Probe, Progress, PromptBox, Retry, Saved, Source, ToolCall, TurnEnd,
    TurnOutcome,
};
pub use phase::{EndedRun, Goal, Phase, ProgramWait, Stage};
pub use policy::{Permissions, Policy, Reaction, Reactions, Switch};
pub use pull::{Check, Comment, Mergeability, Outcome, Pull, PullState, PullStatus, Review};
pub(crate) use quoting::quoted;
pub use quoting::{relayed_ask, relayed_message, relayed_reply};
pub use refusal::{Denial, Refusal};
pub use request::{Ask, Choice, Need, Own, Part, Question};
pub(crate) use slash_command::LONGEST_COMMAND_NAME;
pub use slash_command::{CommandEffect, CommandOutcome, SlashCommand};
pub(crate) use status::WEDGES;
pub use status::{Cause, Health, Mode, Origin, Reason, State, Status, Turn, WorkStatus};
pub(crate) use suggestion::advice;
pub use suggestion::{ActionKind, Advice, AdvicePart, SuggestedAction};
pub(crate) use time::{CLOCK_SLACK, INTERRUPT_TIMEOUT, after, is_within, retry_pause, span};
pub use usage::{Cost, Usage};
pub(crate) use words::words;
pub use worktree::{SavedWork, WorktreeOrder, WorktreeOutcome};
