//! Launching, records, writes and hooks, with an agent on pipes.

use std::fs;
use std::io::Write;
use std::process::Stdio;

use dogwatch_holder::folder::{Launch, RunFolder};
use dogwatch_holder::protocol::FromHolder;
use dogwatch_holder::record::Entry;
use dogwatch_os::{Native, Processes, Signal};

use crate::kit::{Run, launch, this_program, wait_for_exit};

crate::tests![
    output_and_exit_status_are_recorded,
    a_second_launch_starts_nothing,
    a_failed_start_says_why,
    a_repeated_write_happens_once,
    signals_to_the_holder_end_nothing_and_the_agent_has_its_own,
    the_exit_is_recorded_while_an_orphan_keeps_the_pipes,
    a_hook_is_in_the_spool_when_it_returns,
    a_deleted_folder_harms_nothing,
];

fn line(text: &str) -> Entry {
    Entry::Line { text: text.into() }
}

fn exited(code: Option<i32>, signal: Option<i32>, last_words: &str) -> Entry {
    Entry::Exited { code, signal, since_key_ms: None, last_words: last_words.into() }
}

fn output_and_exit_status_are_recorded() {
    let script = r#"read word; echo "$word $HOME"; printf '%04194305d\n\377end' 0; echo oops >&2; exit 3"#;
    let mut run = Run::start(&Launch { opening: "hello\n".into(), ..launch(script, None) });
    let oversized = Entry::Oversized { bytes: 4_194_305 };
    assert_eq!(run.finish(), [line("hello "), oversized, line("\u{fffd}end"), exited(Some(3), None, "oops")]);
}

fn a_second_launch_starts_nothing() {
    let mut run = Run::on_pipes("read line");
    let launch_again = |run: &Run| assert!(this_program("hold", &run.folder).status().unwrap().success());
    launch_again(&run);
    run.supervise().write(1, "\n", None);
    let entries = run.finish();
    assert_eq!(entries, [Entry::Wrote { id: 1 }, exited(Some(0), None, "")]);
    fs::write(run.folder.claim_file(), "damaged").unwrap();
    launch_again(&run);
    assert_eq!(run.entries()[1..], entries);
}

fn a_failed_start_says_why() {
    let no_program = Launch { program: "/no/program".into(), ..launch("", None) };
    let no_directory = Launch { cwd: "/no/directory".into(), ..launch("", None) };
    for (launch, missing) in [(no_program, "/no/program"), (no_directory, "/no/directory")] {
        let entries = Run::start(&launch).entries();
        assert!(
            matches!(&entries[..], [Entry::NotStarted { error }] if error.contains(missing)),
            "{entries:?}"
        );
    }
    let empty = tempfile::tempdir().unwrap();
    let output = this_program("hold", &RunFolder::new(empty.path())).output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8_lossy(&output.stderr).contains("launch.json"));
}

fn a_repeated_write_happens_once() {
    let mut run = Run::on_pipes(r#"read a; read b; echo "${#a} $b""#);
    let large = "x".repeat(1 << 20) + "\n";
    run.supervise().write(7, &large, None);
    run.wait_for_entry(&Entry::Wrote { id: 7 });
    let mut restarted = run.supervise();
    restarted.write(7, &large, None);
    restarted.write(8, "next\n", None);
    let wrote = |id| Entry::Wrote { id };
    assert_eq!(run.finish()[..4], [wrote(7), wrote(7), wrote(8), line("1048576 next")]);
}

fn signals_to_the_holder_end_nothing_and_the_agent_has_its_own() {
    let mut run = Run::on_pipes("read line");
    let holder = run.folder.claim().unwrap().unwrap().holder.unwrap();
    for signal in [Signal::HUP, Signal::INT, Signal::TERM, Signal::PIPE, Signal::TTOU] {
        Native.signal(&holder, signal).unwrap();
    }
    run.signal_agent(Signal::TERM);
    assert_eq!(run.finish(), [exited(None, Some(Signal::TERM.as_raw()), "")]);
}

fn the_exit_is_recorded_while_an_orphan_keeps_the_pipes() {
    let mut run = Run::on_pipes("sleep 120 & echo $!");
    run.wait_for_entry(&exited(Some(0), None, ""));
    let pid = run.wait_for(|entry| if let Entry::Line { text } = entry { text.parse().ok() } else { None });
    let orphan = Native.get(pid).unwrap().unwrap();
    // Only some systems let the holder adopt it.
    let adopted = orphan.parent == run.holder.id();
    if adopted {
        let mut supervisor = run.supervise();
        supervisor.write(1, "too late", None);
        supervisor.wait_for_message(&FromHolder::Declined { id: 1 });
    }
    Native.signal(&orphan.id, Signal::KILL).unwrap();
    run.finish();
    assert_eq!(adopted, Native.has_subreapers());
}

fn a_hook_is_in_the_spool_when_it_returns() {
    let call = |folder: &RunFolder, payload: &str| {
        let mut command = this_program("hook", folder);
        command.arg("tag").stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut hook = command.spawn().unwrap();
        hook.stdin.take().unwrap().write_all(payload.as_bytes()).unwrap();
        let output = hook.wait_with_output().unwrap();
        assert!(output.status.success() && output.stdout.is_empty() && output.stderr.is_empty());
    };
    let run = Run::on_pipes("read line");
    for (sent, kept) in [("{}", "{}"), (&"x".repeat(2 << 20), "")] {
        call(&run.folder, sent);
        assert_eq!(run.entries().pop(), Some(Entry::Hook { tag: "tag".into(), payload: kept.into() }));
    }
    call(&RunFolder::new("/no/folder"), "{}");
}

fn a_deleted_folder_harms_nothing() {
    let mut run = Run::on_pipes(r"read line; printf '%03000000d\n' 1 2 3");
    let mut supervisor = run.supervise();
    fs::remove_dir_all(run.folder.path()).unwrap();
    supervisor.write(1, "\n", None);
    assert!(wait_for_exit(&mut run.holder).success());
}
