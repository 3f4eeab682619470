//! Paging through a conversation.

use dogwatch_api::{Code, Error, LogQuery};

use crate::support::*;

scripted!(a_log_is_read_backwards_from_its_end_and_then_followed, |dog| {
    dog.start_scripted(S, &[]);
    ["one", "two", "first: echo no; exit 3"].iter().for_each(|text| drop(dog.ask(S, text)));
    let (call, result) = dog.last_call();
    assert_eq!((call.text.as_str(), result.text.as_str(), result.failed), ("echo no; exit 3", "no\n", true));

    let newest = dog.newest_entries(3);
    let (mut entries, mut before) = (newest.entries.clone(), newest.earlier.clone());
    while before.is_some() {
        let page = dog.try_log(&LogQuery { before, last: Some(3), ..LogQuery::default() }).unwrap();
        assert!((1..=3).contains(&page.entries.len()));
        (entries, before) = ([page.entries, entries].concat(), page.earlier);
    }
    assert_eq!((entries.len(), entries), (8, dog.try_log(&LogQuery::default()).unwrap().entries));

    dog.ok(&["send", S, "more"]);
    let mut page = dog.page_after(&newest);
    while page.entries.is_empty() {
        page = dog.page_after(&page);
    }
    assert_eq!(page.entries[0].text, "more");

    for (last, before) in [(Some(1001), None), (None, newest.earlier)] {
        let refusal = dog.try_log(&LogQuery { last, before, ..LogQuery::default() });
        assert!(matches!(&refusal, Err(Error::Refused(problem)) if problem.is(Code::Invalid)), "{refusal:?}");
    }
});
