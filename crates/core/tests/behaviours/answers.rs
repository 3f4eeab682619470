use dogwatch_core::*;

use crate::bench::*;

fn question(labels: &[&str], multiple: bool) -> Ask {
    let options = labels.iter().map(|label| label.to_string().into()).collect();
    Ask::of_question("key".into(), Question { multiple, ..Question::new("Which?".into(), options) })
}

/// What is sent, or why nothing is.
fn outcome(ask: &Ask, words: &str) -> String {
    let answer = Answer::from_words(words.into(), Some(ask)).and_then(|answer| ask.resolve(&answer));
    answer.map_or_else(|why| format!("refused: {why}"), |answer| ask.describe(&answer))
}

#[test]
fn words_are_sent_only_if_they_have_one_meaning() {
    let cases: &[(&[&str], &str, &str)] = &[
        (&["Deploy", "Deploy all"], " deploy ", r#"option 1 "Deploy""#),
        (&["Deploy", "Deploy all"], "Deploy a", r#"own text "Deploy a""#),
        (&["main", "MAIN"], "MAIN", r#"option 2 "MAIN""#),
        (&["main", "MAIN"], "Main", r#"refused: "Main" could be option 1 or 2"#),
        (&["Go", "Go"], "Go", r#"refused: "Go" could be option 1 or 2"#),
        (&["Go", "Go"], "2", r#"option 2 "Go""#),
        (&["1", "2"], "2", r#"option 2 "2""#),
        (&["2", "4"], "2", r#"refused: "2" could be option 1 or 2"#),
        (&["2", "4"], "4", r#"option 2 "4""#),
        (&["2", "4"], "option:2", r#"option 2 "4""#),
        (&["2", "4"], "text:2", r#"own text "2""#),
        (&["a", "b"], "3", r#"refused: "3" is no option's number"#),
        (&["a", "b"], "option:3", "refused: there is no option 3"),
        (&["a", "b"], "option:", "refused: an answer is needed"),
        (&["a", "b"], "8080", r#"own text "8080""#),
        (&["a", "b"], "2.", r#"option 2 "b""#),
        (&["a", "b"], "#2", r#"option 2 "b""#),
        (&["a", "b"], "2) B", r#"option 2 "b""#),
        (&["a", "b"], "2. a", r#"own text "2. a""#),
        (&["1", "5"], "2.5", r#"own text "2.5""#),
        (&["a", "b"], "1,2", "refused: only one answer"),
        (&["a", "b"], "a, I think", r#"own text "a, I think""#),
        (&[], "1", r#"own text "1""#),
        (&["a", "b"], "deny", "deny"),
        (&["a", "b"], "allow", "refused: it asks a question"),
        (&["Allow", "Deny"], "allow", r#"option 1 "Allow""#),
        (&["Allow", "Deny"], "deny", r#"refused: "deny" could choose option 2 or decline"#),
    ];
    for (labels, words, expected) in cases {
        let outcome = outcome(&question(labels, false), words);
        assert!(outcome.starts_with(expected), "{words:?} for {labels:?} gave {outcome}");
    }
}

#[test]
fn a_list_is_all_options_or_is_refused() {
    let ask = question(&["a", "b", "a, b", "c, d"], true);
    for (words, expected) in [
        ("2 1", r#"option 1 "a", option 2 "b""#),
        ("b,3", r#"option 2 "b", option 3 "a, b""#),
        ("c, d", r#"option 4 "c, d""#),
        ("a, b", r#"refused: "a, b" could be one option or a list"#),
        ("1,9", r#"refused: "1,9" is only in part a list"#),
        ("a, and more", r#"refused: "a, and more" is only in part a list"#),
        ("none, thanks", r#"own text "none, thanks""#),
    ] {
        assert!(outcome(&ask, words).starts_with(expected), "{words:?} gave {}", outcome(&ask, words));
    }
}

#[test]
fn a_request_whose_options_change_is_another_request_and_the_log_says_what_was_sent() {
    let mut bench = Bench::working();
    for labels in [["staging", "production"], ["production", "staging"]] {
        let waits = says(Source::Status, Activity::Waiting(Need::Question));
        bench.see([waits, Fact::Asks(Some(question(&labels, false))), Fact::PromptBox(PromptBox::Covered)]);
    }
    let mut answer = |request: &str, words: &str| {
        bench.command(Command::Answer {
            request: Some(RequestId(request.into())),
            answer: Answer::Text(words.into()),
        })
    };
    assert!(matches!(answer("r1", "1"), Err(Refusal::OtherRequest { .. })));
    assert!(matches!(answer("r2", "3"), Err(Refusal::UnfitAnswer(_))));
    answer("r2", "staging").unwrap();

    let sent = Action::Answer { key: "key".into(), answer: Answer::Picks(vec![Pick::option(1)]) };
    assert!(bench.effects.iter().any(|effect| matches!(effect, Effect::Write(_, action) if *action == sent)));
    assert!(
        bench.events.iter().any(|event| event.to_string() == r#"request r2 answered: option 2 "staging""#)
    );
}
