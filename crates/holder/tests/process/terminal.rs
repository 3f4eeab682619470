//! Screens, guarded writes, viewers and job control, with an agent on a terminal.

use std::time::Instant;

use dogwatch_holder::folder::Size;
use dogwatch_holder::protocol::{FromHolder, Screen, ToHolder};
use dogwatch_holder::record::Entry;
use dogwatch_os::{Native, Processes, Signal};

use crate::kit::{Run, SIZE, TIMEOUT};

crate::tests![
    a_write_judged_on_an_old_screen_is_declined_and_can_be_tried_again,
    a_key_changes_the_token_and_a_mouse_report_does_not,
    two_viewers_share_the_smaller_size_and_both_type,
    one_viewer_answers_and_the_holders_answer_keeps_its_place,
    a_slow_viewer_blocks_nothing_and_is_repainted,
    ctrl_z_suspends_the_viewer_and_the_agent_goes_on_without_it,
    another_kind_of_stop_is_only_recorded,
    killing_the_holder_hangs_the_agent_up,
];

fn shows(text: &str) -> impl Fn(&Screen) -> bool {
    move |screen| screen.rows.iter().any(|row| row.text == text)
}

fn a_write_judged_on_an_old_screen_is_declined_and_can_be_tried_again() {
    let mut run = Run::on_terminal(r#"echo ready; read a; echo dialog; read b; echo "got $b""#);
    let mut supervisor = run.supervise();
    supervisor.send(&ToHolder::WatchScreen { on: true });
    let ready = supervisor.wait_for_screen(shows("ready"));
    supervisor.write(2, "\r", Some(ready.token));
    supervisor.wait_for_screen(shows("dialog"));
    supervisor.write(1, "stale\r", Some(ready.token));
    supervisor.wait_for_message(&FromHolder::Declined { id: 1 });
    let fresh = supervisor.wait_for_screen(|_| true);
    supervisor.write(1, "fresh\r", Some(fresh.token));
    let entries = run.finish();
    assert_eq!(entries[..2], [Entry::Wrote { id: 2 }, Entry::Wrote { id: 1 }]);
    assert!(matches!(&entries[2], Entry::Exited { last_words, .. } if last_words.ends_with("got fresh")));
}

fn a_key_changes_the_token_and_a_mouse_report_does_not() {
    let run = Run::on_terminal("stty -echo; echo ready; read line");
    let (mut viewer, mut supervisor) = (run.view(SIZE), run.supervise());
    supervisor.send(&ToHolder::WatchScreen { on: true });
    let ready = supervisor.wait_for_screen(shows("ready"));
    viewer.press("\x1b[<35;1;1M");
    supervisor.write(1, "x", Some(ready.token));
    let written = supervisor.wait_for_screen(|screen| screen.seq > ready.seq);

    viewer.press("y");
    supervisor.write(2, "\r", Some(written.token));
    supervisor.wait_for_message(&FromHolder::Declined { id: 2 });
    let settled = supervisor.wait_for_screen(|screen| !screen.typing);
    supervisor.write(2, "\r", Some(settled.token));
    run.wait_for(|entry| matches!(entry, Entry::Exited { since_key_ms: Some(_), .. }).then_some(()));
}

fn two_viewers_share_the_smaller_size_and_both_type() {
    let run = Run::on_terminal(r#"while read who && [ "$who" ]; do echo "$who:$(stty size)"; done"#);
    let mut wide = run.view(Size { cols: 100, rows: 20 });
    let mut tall = run.view(Size { cols: 60, rows: 40 });
    wide.press("wide\r");
    tall.wait_for_output("wide:20 60");
    tall.send(&ToHolder::Resize { size: Size { cols: 70, rows: 40 } });
    tall.press("tall\r");
    wide.wait_for_output("tall:20 70");
    drop(tall);
    wide.press("alone\r");
    wide.wait_for_output("alone:20 100");
    wide.press("\r");
    wide.wait_for_message(&FromHolder::Ended);
}

fn one_viewer_answers_and_the_holders_answer_keeps_its_place() {
    let script = r#"stty raw -echo; echo ready; read go; printf '\033]11;?\007\033[c\033]7501;asked\007'
        echo "<$(dd bs=1 count=20 2>/dev/null | tr -d '\033\007')>end"; read end"#;
    let run = Run::on_terminal(script);
    let (mut pane_writer, mut other) = (run.view(SIZE), run.view(SIZE));
    pane_writer.wait_for_output("ready");
    let asked = Instant::now();
    pane_writer.press("\n");
    pane_writer.wait_for_output("\x1b]11;?\x07\x1b[c");
    pane_writer.press("\x1b]11;black\x07\x1b[?1;2c");
    other.wait_for_output(">end");
    // On a machine this busy, the holder has rightly stopped waiting for the viewer.
    let too_late = asked.elapsed().as_millis() >= 500 && other.has_shown("<[?62;22c]11;black>");
    assert!(other.has_shown("<]11;black[?62;22c>") || too_late);
    assert!(!other.has_shown("11;?") && !other.has_shown("\x1b[c") && !other.has_shown("7501"));
    run.wait_for_entry(&Entry::Status { report: "asked".into() });
}

fn a_slow_viewer_blocks_nothing_and_is_repainted() {
    const FLOOD: usize = 3_000_000;
    let script = format!(r"read go; printf '%0{FLOOD}d\nthe-end\033]7501;done\007' 0; read end");
    let run = Run::on_terminal(&script);
    let mut viewer = run.view(SIZE);
    viewer.press("\r");
    run.wait_for_entry(&Entry::Status { report: "done".into() });
    viewer.wait_for_message(&FromHolder::Repaint);
    viewer.wait_for_output("the-end");
    assert!(viewer.shown.len() < FLOOD);
}

fn ctrl_z_suspends_the_viewer_and_the_agent_goes_on_without_it() {
    let run = Run::on_terminal("echo ready; while read line; do kill -TSTP $$; echo after-$line; done");
    let mut viewer = run.view(SIZE);
    viewer.press("fg\r");
    viewer.wait_for_message(&FromHolder::Suspended);
    viewer.send(&ToHolder::Continue);
    viewer.wait_for_message(&FromHolder::Repaint);
    viewer.wait_for_output("after-fg");

    viewer.press("attach\r");
    viewer.wait_for_message(&FromHolder::Suspended);
    let mut second = run.view(SIZE);
    second.wait_for_output("after-attach");

    second.press("gone\r");
    second.wait_for_message(&FromHolder::Suspended);
    drop(second);
    let mut supervisor = run.supervise();
    supervisor.send(&ToHolder::WatchScreen { on: true });
    supervisor.wait_for_screen(shows("after-gone"));
}

fn another_kind_of_stop_is_only_recorded() {
    let mut run = Run::on_terminal("read line");
    run.signal_agent(Signal::STOP);
    run.wait_for_entry(&Entry::Suspended { suspended: true, frozen: true });
    let mut viewer = run.view(SIZE);
    viewer.press("typed");
    viewer.wait_for_output("typed");
    assert_eq!(run.entries().len(), 2);
    run.signal_agent(Signal::CONT);
    run.wait_for_entry(&Entry::Suspended { suspended: false, frozen: false });
    viewer.press("\r");
    run.finish();
}

fn killing_the_holder_hangs_the_agent_up() {
    let mut run = Run::on_terminal("exec sleep 120");
    run.holder.kill().unwrap();
    Native.wait_for_exit(&run.agent(), TIMEOUT);
    assert!(!Native.is_alive(&run.agent()).unwrap());
}
