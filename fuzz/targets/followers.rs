//! Anything in what the daemon reads of a run: Claude's frames, hooks, status reports, screen and transcript,
//! Codex's screen and rollouts, Gemini's chats, and a relay's lines and journal.

#![no_main]

use dogwatch_agents::{Follower, Instruction, View};
use dogwatch_core::{Answer, Fact};
use dogwatch_fuzz::mutation;
use dogwatch_fuzz::recording::Recording;
use dogwatch_fuzz::session::Session;
use dogwatch_holder::record::Record;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_mutator!(|buffer: &mut [u8], size: usize, largest: usize, seed: u32| {
    mutation::mutate(buffer, size, largest, seed)
});

fuzz_target!(|input: &[u8]| -> Corpus {
    let Some(recording) = Recording::read(input) else { return Corpus::Reject };
    let Some(mut session) = Session::new(&recording) else { return Corpus::Reject };
    let mut memory = session.memory_at_launch();
    let mut lasting = session.follower(memory.clone());
    for line in &recording.lines {
        let records = session.play(line);
        let mut restarted = session.follower(memory);
        let facts = step(lasting.as_mut(), &session, &records);
        assert_eq!(step(restarted.as_mut(), &session, &records), facts, "a restart changes the facts");
        give_orders(lasting.as_ref(), &session, &facts);
        memory = serde_json::from_str(&restarted.memory().to_string()).expect("its memory can't be loaded");
    }
    read_afterwards(&session);
    Corpus::Keep
});

fn step(follower: &mut dyn Follower, session: &Session, records: &[Record]) -> Vec<Fact> {
    let (now, screen, message) = (session.now, session.screen.as_ref(), Some(&session.message));
    let view = View { now, screen, awaiting_receipt: message, in_flight: message, ..View::default() };
    let mut facts: Vec<Fact> = records.iter().flat_map(|record| follower.handle(record)).collect();
    facts.extend(follower.poll(&view));
    facts.extend(follower.read_history(&view).into_iter().map(|(fact, _)| fact));
    follower.next_poll_at(now);
    facts
}

/// Each may be refused. What a request offered goes into its answer, so this reads the agent's text too.
fn give_orders(follower: &dyn Follower, session: &Session, facts: &[Fact]) {
    let give = |order| drop(follower.encode(order, session.screen.as_ref()));
    let answers = [Answer::Allow, Answer::Deny, Answer::Text("1".into()), Answer::Text("my own".into())];
    [Instruction::Prompt(&session.message), Instruction::Interrupt, Instruction::Erase, Instruction::Submit]
        .into_iter()
        .for_each(give);
    for fact in facts {
        if let Fact::Asks(Some(ask)) = fact {
            answers.iter().for_each(|answer| give(Instruction::Answer { key: &ask.key, answer }));
        }
    }
}

/// As `logs`, a resume and discovery do.
fn read_afterwards(session: &Session) {
    let Session { driver, setup, conversation, .. } = session;
    let log = driver.log(setup, conversation).unwrap();
    let page = log.after(0).unwrap();
    let next_page = log.after(page.next).unwrap();
    assert_eq!(log.before(None, usize::MAX).unwrap().entries, page.entries, "it reads differently backwards");
    assert_eq!(next_page.entries, [], "the log repeats itself");
    driver.is_resumable(setup, conversation).unwrap();

    if let Some(finder) = driver.finder() {
        assert!(finder.past(setup, 1, &|_, _| true).iter().all(|it| it.conversation == *conversation));
        finder.count(&session.transcript, u64::MAX, &mut |_, _| {});
        let mut found = finder.follow_external(setup, Some(conversation), session.memory_of_discovery());
        step(found.as_mut(), session, &[]);
    }
}
