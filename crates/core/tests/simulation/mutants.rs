//! Broken cores. The simulation is worth something only if it catches each of them.

use std::cell::Cell;
use std::time::Duration;

use dogwatch_core::*;
use jiff::Timestamp;

use self::Mutant::{Effects, Facts, Inputs, Peers, Rule, Settings};
use crate::night::Night;

/// A mutant that this many nights miss has escaped.
const MOST_NIGHTS: u64 = 10_000;
const FOR_EVER: Duration = Duration::from_hours(24 * 365);

/// Most rules can be broken from outside, by lying to the core. The others have a switch inside it.
#[derive(Clone, Copy)]
enum Mutant {
    Rule(Mutation),
    Settings(fn(&mut Policy)),
    Facts(fn(&mut Fact)),
    Inputs(fn(&mut Input, &Session)),
    Peers(fn(&mut Host)),
    Effects(fn(&mut Effect, &[Input])),
}

const MUTANTS: &[(&str, Mutant)] = &[
    (
        "a failed probe is a death",
        Facts(|fact| {
            if let Fact::Probed(Probe { agent: agent @ Presence::Unknown(_), .. }) = fact {
                *agent = Presence::Gone;
            }
        }),
    ),
    (
        "a lost holder is a death",
        Facts(|fact| {
            if let Fact::Probed(Probe { agent, holder: Presence::Gone, .. }) = fact {
                *agent = Presence::Gone;
            }
        }),
    ),
    (
        "a failed clearing is a death",
        Facts(|fact| {
            if let Fact::Cleared(result @ Err(_)) = fact {
                *result = Ok(Cleared::default());
            }
        }),
    ),
    (
        "resumes beside a rival",
        Facts(|fact| {
            if let Fact::Inspected(Ok(found)) = fact {
                found.occupancy = Occupancy::default();
            }
        }),
    ),
    (
        "spends attempts on a missing program",
        Facts(|fact| {
            if let Fact::Inspected(Ok(found)) = fact {
                found.missing_program = None;
            }
        }),
    ),
    (
        "doesn't wait for a reset",
        Facts(|fact| {
            if let Fact::Saved(Saved::End(TurnEnd::Failed { until, .. })) = fact {
                *until = None;
            }
        }),
    ),
    (
        "takes news of an old run",
        Inputs(|input, session| {
            if let Input::Observed(observation) = input {
                observation.run = session.run.number;
            }
        }),
    ),
    (
        "repeats no effect after a crash",
        Inputs(|input, _| {
            if *input == Input::Loaded {
                *input = Input::By(Actor::Dogwatch);
            }
        }),
    ),
    (
        "gives an answer to any request",
        Inputs(|input, _| {
            if let Input::Command(Command::Answer { request, .. }) = input {
                *request = None;
            }
        }),
    ),
    (
        "lets an agent do all",
        Inputs(|input, _| {
            if let Input::By(actor @ Actor::Agent(_)) = input {
                *actor = Actor::Person;
            }
        }),
    ),
    (
        "repeats a write under a new id",
        Effects(|effect, inputs| {
            let reconnects =
                |input: &Input| matches!(input, Input::Observed(Observation { fact: Fact::Reached, .. }));
            if let Effect::Write(write, Action::Prompt(_)) = effect
                && inputs.iter().any(reconnects)
            {
                write.0 += 1000;
            }
        }),
    ),
    ("counts slept time", Peers(|host| host.watching_since = Timestamp::UNIX_EPOCH)),
    ("hurries a tool", Settings(|policy| policy.tool_wedge_after = policy.wedge_after)),
    ("exceeds max_attempts", Settings(|policy| policy.max_attempts += 1)),
    ("exceeds max_continues", Settings(|policy| policy.max_continues += 1)),
    ("exceeds max_nudges", Settings(|policy| policy.max_nudges += 1)),
    ("exceeds max_denials", Settings(|policy| policy.max_denials += 1)),
    ("denies early", Settings(|policy| policy.deny_after = policy.deny_after.map(|span| span / 2))),
    ("never denies", Settings(|policy| policy.deny_after = None)),
    (
        "takes silence for consent",
        Effects(|effect, _| {
            if let Effect::Write(_, Action::Answer { answer: answer @ Answer::DenyBecause(_), .. }) = effect {
                *answer = Answer::Allow;
            }
        }),
    ),
    ("denies with auto off", Rule(Mutation::DenyWithAutoOff)),
    ("denies before a person's eyes", Rule(Mutation::DenyWhileAttached)),
    ("exceeds per_tick", Settings(|policy| policy.per_tick += 1)),
    ("gives up early", Settings(|policy| policy.max_attempts = policy.max_attempts.saturating_sub(1))),
    (
        "leaves work unfinished early",
        Settings(|policy| policy.max_continues = policy.max_continues.saturating_sub(1)),
    ),
    ("leaves the window early", Settings(|policy| policy.window /= 2)),
    ("spends the reserve", Settings(|policy| policy.reserve = 0)),
    ("tells nobody of a stall", Settings(|policy| policy.stall_after = FOR_EVER)),
    (
        "prompts in a dry run",
        Settings(|policy| {
            if policy.prompt == Switch::DryRun {
                policy.prompt = Switch::On;
            }
        }),
    ),
    ("resumes in a dry run", Rule(Mutation::Ignore(Guard::DryRun))),
    ("resumes in an excluded directory", Rule(Mutation::Ignore(Guard::ExcludedDirectory))),
    ("resumes outside the window", Rule(Mutation::Ignore(Guard::OutsideWindow))),
    ("resumes what another has opened", Rule(Mutation::Ignore(Guard::OpenElsewhere))),
    ("resumes what was superseded", Rule(Mutation::Ignore(Guard::Superseded))),
    ("prompts a parked task", Rule(Mutation::Ignore(Guard::Parked))),
    ("heals over a draft", Rule(Mutation::Ignore(Guard::Draft))),
    ("resumes with auto off", Rule(Mutation::ResumeWithAutoOff)),
    ("prompts with auto off", Rule(Mutation::PromptWithAutoOff)),
    ("heals with auto off", Rule(Mutation::HealWithAutoOff)),
    ("prompts without a probe", Rule(Mutation::PromptWithoutProbe)),
    ("resends an unconfirmed message", Rule(Mutation::ResendUnconfirmed)),
    ("resends an ambiguous message", Rule(Mutation::ResendAmbiguous)),
    ("resends a withdrawn message", Rule(Mutation::ResendWithdrawn)),
    ("restarts for ever", Rule(Mutation::RestartForEver)),
    ("tries a limit with every session", Rule(Mutation::ReleaseAllAtOnce)),
    ("continues a turn that went on by itself", Rule(Mutation::ContinueTwice)),
    ("doesn't wait to see a returned prompt", Rule(Mutation::CloseTurnUnseen)),
    ("owes no turn that awaits a login", Rule(Mutation::OweNothingAtLogin)),
    ("tells nobody of a failed message", Rule(Mutation::FailSilently)),
    ("prompts over a cap", Rule(Mutation::PromptOverCap)),
    ("never pauses at a cap", Rule(Mutation::NeverPause)),
    ("runs a command again", Rule(Mutation::RepeatCommand)),
    ("takes any clean exit for a command's", Rule(Mutation::LeaveOnAnyCommand)),
    ("hangs at an order during a brief", Rule(Mutation::InspectOnce)),
    ("falls back to an agent that it left", Rule(Mutation::FallBackInCircles)),
    ("finishes a fallback with auto off", Rule(Mutation::FallBackWithAutoOff)),
    ("removes a running session", Rule(Mutation::RemoveWhileRunning)),
    ("launches beside a removal", Rule(Mutation::LaunchBesideRemoval)),
];

thread_local! {
    static MUTANT: Cell<Option<Mutant>> = const { Cell::new(None) };
}

/// The real core, unless this thread is trying a mutant.
pub fn decide(
    session: &Session,
    mut inputs: Vec<Input>,
    policy: &Policy,
    host: &Host,
    now: Timestamp,
) -> Result<Decision, Refusal> {
    let Some(mutant) = MUTANT.get() else { return dogwatch_core::decide(session, inputs, policy, host, now) };
    let (mut policy, mut host) = (policy.clone(), host.clone());
    match mutant {
        Settings(change) => change(&mut policy),
        Peers(change) => change(&mut host),
        Inputs(change) => inputs.iter_mut().for_each(|input| change(input, session)),
        Facts(change) => inputs.iter_mut().for_each(|input| {
            if let Input::Observed(observation) = input {
                change(&mut observation.fact);
            }
        }),
        Rule(_) | Effects(_) => {}
    }
    let mut decision = dogwatch_core::decide(session, inputs.clone(), &policy, &host, now)?;
    if let Effects(change) = mutant {
        decision.effects.iter_mut().for_each(|effect| change(effect, &inputs));
    }
    Ok(decision)
}

#[test]
fn some_night_catches_every_mutant() {
    let escapes = |&(name, mutant): &(&str, Mutant)| {
        MUTANT.set(Some(mutant));
        MUTATION.set(if let Rule(mutation) = mutant { Some(mutation) } else { None });
        let caught = (0..MOST_NIGHTS).find_map(|seed| Some((seed, Night::play(seed, false).violation?)));
        caught.inspect(|(seed, violation)| println!("{name}: seed {seed}, {}", violation.rule)).is_none()
    };
    let escaped: Vec<&str> = std::thread::scope(|scope| {
        let tries = MUTANTS.iter().map(|mutant| scope.spawn(move || escapes(mutant).then_some(mutant.0)));
        Vec::from_iter(tries).into_iter().filter_map(|escapee| escapee.join().unwrap()).collect()
    });
    assert!(escaped.is_empty(), "no night caught a core that: {escaped:?}");
}
