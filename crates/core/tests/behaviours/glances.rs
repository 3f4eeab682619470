use dogwatch_core::*;

use crate::bench::*;

fn begin(bench: &mut Bench, id: &str, gist: &str) {
    let tool = OpenTool { id: id.into(), gist: gist.into() };
    bench.see([Fact::ToolBegan(tool), Fact::Saved(Saved::Step { in_tool: true })]);
}

#[test]
fn the_oldest_open_tool_is_shown_on_one_short_line_and_logs_no_event() {
    let mut bench = Bench::working();
    let events = bench.events.len();
    begin(&mut bench, "1", "Edit: /code/api/src/\u{202e}a.rs\n\x07 b");
    begin(&mut bench, "2", &"é".repeat(5000));
    assert_eq!(bench.session.running_tool(), Some("Edit: src/ a.rs b"));
    bench.see([Fact::ToolEnded("1".into())]);
    assert_eq!(bench.session.running_tool(), Some(&*format!("{}…", "é".repeat(199))));
    bench.see([Fact::ToolEnded("2".into())]);
    assert_eq!((bench.session.running_tool(), bench.events.len()), (None, events));
}

#[test]
fn a_tool_without_a_result_ends_with_its_turn_or_its_run() {
    let ends: [fn(&mut Bench); 2] = [
        |bench| {
            bench.end_turn(TurnEnd::Interrupted);
            bench.send("next");
        },
        |bench| {
            bench.see([killed()]);
            assert_eq!(bench.session.running_tool(), None);
            bench.tidy_up(&resumable());
            bench.come_back();
        },
    ];
    for end in ends {
        let mut bench = Bench::working();
        begin(&mut bench, "1", "Bash: old");
        end(&mut bench);
        assert_eq!(bench.session.running_tool(), None);
        bench.take_prompt();
        begin(&mut bench, "2", "Bash: new");
        assert_eq!(bench.session.running_tool(), Some("Bash: new"));
    }
}

#[test]
fn last_words_leave_out_the_mark_and_last_until_the_next_message() {
    let mut bench = Bench::working();
    for reply in ["All\ngreen.\n\n```\n$ dogwatch mark done\n```", "`dogwatch mark done`"] {
        bench.see([Fact::LastWords(reply.into())]);
        assert_eq!(bench.session.last_words(), Some("All green."));
    }
    bench.finish_turn("All green.");
    bench.send("more");
    bench.take_prompt();
    assert_eq!(bench.session.last_words(), None);
}

#[test]
fn tokens_belong_to_the_conversation_and_the_window_to_the_model() {
    let mut bench = Bench::working();
    let mut after = |facts: Vec<Fact>| {
        bench.see(facts);
        (bench.session.context_tokens(), bench.session.context_window())
    };
    let (model, tokens) = (|name: &str| Fact::ModelIs(name.into()), |count| Fact::ContextTokens(Some(count)));
    assert_eq!(
        after(vec![Fact::ContextWindow(200), model("a"), tokens(50), model("a")]),
        (Some(50), Some(200))
    );
    assert_eq!(after(vec![Fact::ContextTokens(None)]), (None, Some(200)));
    assert_eq!(after(vec![tokens(9), Fact::ConversationIs(ConversationId("new".into()))]), (None, Some(200)));
    assert_eq!(after(vec![tokens(7), model("b")]), (Some(7), None));
}
