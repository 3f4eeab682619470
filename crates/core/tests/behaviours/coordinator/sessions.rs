use dogwatch_core::*;

use crate::bench::*;

#[test]
fn an_open_conversation_is_a_new_session_unless_a_session_has_its_conversation_or_started_its_process() {
    let session = Bench::idle().session;
    let (agent, other) = (session.run.agent.clone().unwrap(), process(7));
    let kind = |conversation: &str, owner, process, ancestors: &[ProcessId]| {
        let conversation = &ConversationId(conversation.into());
        let (is_in_a_holder, is_followed_across_conversations) = (false, true);
        OpenConversation {
            conversation,
            owner,
            process,
            ancestors,
            is_in_a_holder,
            is_followed_across_conversations,
        }
        .classify([&session].into_iter())
    };
    let of_agent = std::slice::from_ref(&agent);
    assert_eq!(kind("new", Owner::Person, Some(&other), &[]), ConversationRole::NewSession);
    assert_eq!(kind("new", Owner::Person, Some(&other), of_agent), ConversationRole::Helper);
    assert_eq!(kind("new", Owner::Vendor, Some(&other), of_agent), ConversationRole::NewSession);
    assert_eq!(kind("new", Owner::Person, Some(&agent), &[]), ConversationRole::Known);
    assert_eq!(kind("talk", Owner::Person, None, &[]), ConversationRole::Known);
    assert_eq!(kind("talk", Owner::Person, Some(&other), &[]), ConversationRole::NextRun(session.id.clone()));
}

#[test]
fn a_name_that_is_taken_is_refused_if_asked_for_and_numbered_if_not() {
    let session = Bench::idle().session;
    let sessions = || [session.name.as_str()].into_iter();
    assert_eq!(choose_name(Some("api".into()), "x", sessions()), Err(Rejection::NameTaken("api".into())));
    assert_eq!(choose_name(None, "api", sessions()).unwrap(), "api-2");
    for (conversation, name) in [("0123456789", "api-6789"), ("€€", "api")] {
        let found =
            found_name(None, "/code/api".as_ref(), &ConversationId(conversation.into()), [].into_iter());
        assert_eq!(found, name);
    }
}

#[test]
fn a_cap_needs_the_agent_to_report_what_it_limits() {
    let reports = UsageReporting { agent: "agent", tokens: true, cost: false, cost_when_headless: true };
    let caps = Caps { tokens: Some(5), ..Caps::default() };
    let cost =
        |dollars| CapsChange { dollars: Some(dollars), ..CapsChange::default() }.applied_to(caps, reports);
    assert_eq!(cost(1.0), Err(BadCaps::NoCostInTerminal("agent")));
    assert_eq!((cost(-1.0), cost(0.0)), (Err(BadCaps::NotMoney), Ok(caps)));

    let silent = UsageReporting { tokens: false, ..reports };
    assert_eq!(CapsChange::default().applied_to(caps, silent), Err(BadCaps::NoTokens("agent")));
    assert_eq!(
        CapsChange { tokens: Some(0), ..CapsChange::default() }.applied_to(caps, silent),
        Ok(Caps::default())
    );
}

#[test]
fn a_command_for_all_sessions_leaves_out_the_watched_ones_and_wakes_none_that_sleeps() {
    let commands = [Command::Interrupt, Command::Stop, Command::Resume, Command::Restart, Command::Sleep];
    let selecting = |state, has_process, is_only_watched| {
        let session = ListedSession { state: Some(state), has_process, is_adopted: false, is_only_watched };
        commands.iter().filter(|command| session.is_selected_for(command)).cloned().collect::<Vec<_>>()
    };
    assert_eq!(selecting(State::Working, true, false), [Command::Interrupt, Command::Stop, Command::Restart]);
    assert_eq!(selecting(State::Asleep, false, false), [Command::Stop]);
    assert_eq!(selecting(State::Stopped, false, false), [Command::Resume]);
    assert_eq!(selecting(State::Working, true, true), []);
}

#[test]
fn a_removal_of_all_sessions_takes_running_ones_only_if_it_may_stop_them() {
    let without_and_with_stop = |state, is_only_watched| {
        let session =
            ListedSession { state: Some(state), has_process: false, is_adopted: false, is_only_watched };
        [false, true].map(|stops| session.is_selected_for_removal(stops))
    };
    assert_eq!(without_and_with_stop(State::Failed, false), [true, true]);
    assert_eq!(without_and_with_stop(State::Stopped, true), [true, true]);
    assert_eq!(without_and_with_stop(State::Asleep, false), [false, true]);
    assert_eq!(without_and_with_stop(State::Working, true), [false, false]);
}
