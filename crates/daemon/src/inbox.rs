//! All that waits for a person.

use dogwatch_agents::patch_relative_to;
use dogwatch_api::{self as api, InboxKind, NextStep};
use dogwatch_config::Config;
use dogwatch_core::{
    ActionKind, Advice, Ask, Choice, Incident, IncidentDetail, IncidentKind, Message, MessageStatus, Need,
    Part, Policy, Question, RemoteMessage, Session, advice,
};
use dogwatch_store::{NewerSession, Notification};
use jiff::Timestamp;

use crate::outage::Outage;

pub fn items(session: &Session, config: &Config) -> Vec<api::InboxItem> {
    let (status, request) = (&session.status, session.pending_request());
    let item = |kind: InboxKind, detail: &str, since, next: Advice| api::InboxItem {
        session: session.name.clone(),
        kind,
        detail: detail.to_owned(),
        since,
        next: NextStep::new(next),
        ..api::InboxItem::default()
    };
    let next = || session.next(&config.policy_of(session)).what;
    let about_state = session.state_needs_person().then(|| {
        let kind = InboxKind::of_state(status.state, status.reason);
        let since = request.map_or(status.since, |request| request.since);
        api::InboxItem {
            request: request.map(|request| request.id.to_string()),
            tool: request.and_then(|request| request.ask.tool.clone()),
            options: request.map(|request| request.ask.options.clone()).unwrap_or_default(),
            directory: request.and_then(|request| request.ask.directory.clone()),
            justification: request.and_then(|request| request.ask.justification.clone()),
            patch: request
                .and_then(|request| request.ask.patch.as_deref())
                .map(|patch| patch_relative_to(patch, &session.spec.cwd)),
            questions: request.map(|request| questions(&request.ask)).unwrap_or_default(),
            part: request.and_then(|it| it.ask.part).map(|Part { number, of }| api::Part { number, of }),
            later_questions: request
                .iter()
                .flat_map(|it| it.ask.later.iter().cloned())
                .map(question)
                .collect(),
            ..item(kind, &session.detail().unwrap_or_default(), since, next())
        }
    });
    let unfinished =
        session.unfinished().map(|stop| item(InboxKind::Unfinished, &stop.detail, stop.since, next()));
    let stalled = session.stall_report().map(|it| item(InboxKind::Stalled, &it.detail, it.since, it.advice));
    let parked = session.calls_for_person().map(|marking| {
        item(
            InboxKind::of_parked(session.task()),
            marking.note.as_deref().unwrap_or("the agent left no note"),
            marking.at,
            session.advice_for_parking(),
        )
    });
    let calls = session.tracking().calls.iter();
    let calls = calls.map(|it| item(it.kind.into(), &it.detail, it.since, session.advice_for_call(it.kind)));
    let about = |kind, message: &Message| api::InboxItem {
        message: Some(message.id.to_string()),
        ..item(kind, &message.shown_text(), message.changed_at, session.advice_for_message(message))
    };
    let unconfirmed =
        session.messages_with(MessageStatus::Unconfirmed).map(|it| about(InboxKind::Unconfirmed, it));
    let unanswered = session.unanswered().map(|it| about(InboxKind::Unanswered, it));
    let of_work = about_state.into_iter().chain(stalled).chain(unfinished).chain(parked).chain(calls);
    let repeating = session
        .tool_loop()
        .map(|it| item(InboxKind::Repeating, &it.detail(), it.since, session.advice_for_tool_loop()));
    of_work.chain(repeating).chain(unconfirmed).chain(unanswered).collect()
}

fn questions(ask: &Ask) -> Vec<api::Question> {
    // The options of a dialog that was read from a screen are in its text.
    let is_listed = ask.need == Need::Question || (ask.need == Need::Dialog && !ask.form.is_empty());
    if is_listed { ask.questions().iter().cloned().map(question).collect() } else { Vec::new() }
}

fn question(Question { text, header, options, multiple, own, optional, .. }: Question) -> api::Question {
    let choice = |Choice { label, description }| api::Choice { label, description };
    let options = options.into_iter().map(choice).collect();
    api::Question { text, header, options, multiple, own: own.into(), optional }
}

/// What a person is to do about an incident, if anything.
pub fn suggested_action(session: &Session, news: &IncidentDetail, policy: &Policy) -> Option<String> {
    use IncidentKind::*;
    let is_about_state = matches!(news.kind, NeedsInput | Failed | Undecided | Stuck | Limit);
    let advice = news.advice.clone().or_else(|| is_about_state.then(|| session.next(policy).what));
    advice.map(|advice| advice.to_string())
}

pub fn notification(Notification { id, at, sender, text }: Notification) -> api::InboxItem {
    api::InboxItem {
        session: sender,
        kind: InboxKind::Notification,
        detail: text,
        since: at,
        next: NextStep::new(ActionKind::Dismiss.on(&id)),
        notification: Some(id),
        ..api::InboxItem::default()
    }
}

pub fn newer_session(session: &NewerSession, since: Timestamp) -> api::InboxItem {
    api::InboxItem {
        session: session.name.clone(),
        kind: InboxKind::NewerRecord,
        detail: format!("it is not looked after: {}", session.why),
        since,
        next: NextStep::new(advice!("install the newer dogwatch again, which takes the session up as it is")),
        ..api::InboxItem::default()
    }
}

pub fn unreadable_batch(why: &str, since: Timestamp) -> api::InboxItem {
    api::InboxItem {
        session: "dogwatch".to_owned(),
        kind: InboxKind::NewerRecord,
        detail: why.to_owned(),
        since,
        next: NextStep::new(advice!(
            "if a newer dogwatch wrote it, install that again; the jobs' branches are as they were"
        )),
        ..api::InboxItem::default()
    }
}

pub fn outage(outage: &Outage) -> api::InboxItem {
    api::InboxItem {
        session: "dogwatch".to_owned(),
        kind: InboxKind::NotSaving,
        detail: outage.detail(),
        since: outage.since,
        next: NextStep::new(Outage::suggested_action()),
        ..api::InboxItem::default()
    }
}

pub fn remote(remote: &RemoteMessage) -> api::InboxItem {
    let (message, id) = (&remote.message, &remote.message.id);
    let (kind, first) = match remote.is_undelivered() {
        true => (InboxKind::Undelivered, "send it again if you want".to_owned()),
        false => (InboxKind::Unconfirmed, format!("see on {} if it arrived", remote.host)),
    };
    let why = dogwatch_remote::qualify::plain(message.detail.as_deref().unwrap_or_default());
    api::InboxItem {
        session: dogwatch_remote::qualify::address(&remote.to, &remote.host),
        kind,
        message: Some(id.to_string()),
        detail: message.text.to_string(),
        since: message.changed_at,
        next: NextStep::new(advice![why, "; ", first, ", then ", ActionKind::Unsend.on(id)]),
        ..api::InboxItem::default()
    }
}

pub fn host(Incident { news, .. }: Incident, host: &str, is_own: bool) -> Option<api::InboxItem> {
    let next = match is_own {
        true => advice!["it keeps trying, and messages to other hosts wait"],
        false => advice!["it is still listened for; ", ActionKind::ForgetHost.on(host), " forgets it"],
    };
    let (session, kind) = (format!("@{host}"), InboxKind::Unreachable);
    news.map(|news| api::InboxItem {
        session,
        kind,
        detail: news.detail,
        since: news.since,
        next: NextStep::new(next),
        ..Default::default()
    })
}
