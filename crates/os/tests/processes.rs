//! The same promises from the native and the portable process table.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use dogwatch_os::tree::Tree;
use dogwatch_os::{Native, Portable, ProcessId, Processes, Signal};

/// Starts a shell script, and waits for the pid that it prints.
fn start(script: &str, marker: &str) -> (Child, u32) {
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).env("TEST_MARKER", marker).stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = shell.spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.take().unwrap()).read_line(&mut line).unwrap();
    (child, line.trim().parse().unwrap())
}

#[test]
fn an_agent_that_drains_is_asked_twice_and_never_killed() {
    let (mut agent, pid) = start("trap 'trap \"exit 7\" TERM' TERM; echo $$; while :; do :; done", "");
    let tree = Tree { agent: Native.identify(pid).unwrap(), agent_drains: true, ..Tree::default() };
    tree.end(&Native, Duration::from_secs(60), Duration::ZERO).unwrap();
    assert_eq!(agent.wait().unwrap().code(), Some(7));
}

fn a_reused_pid_is_gone_and_never_signalled(table: impl Processes) {
    let (mut child, pid) = start("echo $$; read line; exit 7", "");
    let real = table.identify(pid).unwrap().unwrap();
    let earlier_owner = ProcessId { started: real.started - 1, ..real.clone() };
    let earlier_boot = ProcessId { boot: "another".into(), ..real.clone() };
    let as_0_2_0_stored_it = ProcessId { boot: "any".into(), ..real.clone() };
    assert!(table.is_alive(&as_0_2_0_stored_it).unwrap());
    for id in [earlier_owner, earlier_boot] {
        assert!(!table.is_alive(&id).unwrap());
        table.signal(&id, Signal::KILL).unwrap();
    }
    assert_eq!(child.wait().unwrap().code(), Some(7));
}

fn a_zombie_is_gone(table: impl Processes) {
    let (mut child, pid) = start("echo $$; read line", "");
    let id = table.identify(pid).unwrap().unwrap();
    assert_eq!(table.lineage(pid)[1].pid, std::process::id());
    table.signal(&id, Signal::KILL).unwrap();
    table.wait_for_exit(&id, Duration::from_secs(60));
    assert!(!table.is_alive(&id).unwrap());
    // A holder must be able to name an agent that has exited at once.
    assert_eq!(table.get(pid).unwrap().map(|zombie| (zombie.id, zombie.exited)), Some((id, true)));
    child.wait().unwrap();
}

fn ending_a_tree_takes_its_orphans_and_nothing_else(table: impl Processes, name: &str) {
    let marker = format!("{name}-{}", std::process::id());
    // A copy, since macOS hides the environment of its own programs.
    let folder = tempfile::tempdir().unwrap();
    let shell = folder.path().join("sh").display().to_string();
    let stubborn = "trap \"\" TERM; echo $$; while :; do sleep 1; done";
    let (mut parent, orphan) = start(&format!("cp /bin/bash {shell}; {shell} -c '{stubborn}' &"), &marker);
    parent.wait().unwrap();
    let (mut agent, unmarked) = start("env -i /bin/sh -c 'echo $$; exec sleep 600' & wait", "");
    let (mut bystander, _) = start("echo $$; read line; exit 7", &format!("{marker}-other"));
    let (mut shared, shared_pid) = start("echo $$; read line; exit 7", &marker);
    let spared = vec![table.identify(shared_pid).unwrap().unwrap()];
    let ids = [orphan, unmarked, agent.id()].map(|pid| table.identify(pid).unwrap().unwrap());

    let tree = Tree {
        agent: Some(ids[2].clone()),
        marker: Some(("TEST_MARKER".into(), marker)),
        spared,
        ..Tree::default()
    };
    let ended = tree.end(&table, Duration::from_secs(60), Duration::from_millis(20)).unwrap();

    assert!(ended.count >= 2 && ended.survivors.is_empty());
    assert!(ids.iter().all(|id| !table.is_alive(id).unwrap()));
    agent.wait().unwrap();
    assert_eq!(bystander.wait().unwrap().code(), Some(7));
    assert_eq!(shared.wait().unwrap().code(), Some(7));
}

fn a_run_in_a_pane_has_its_members_and_spares_the_other_panes(table: impl Processes) {
    let folder = tempfile::tempdir().unwrap();
    let server = folder.path().join("tmux");
    std::os::unix::fs::symlink("/bin/sh", &server).unwrap();
    let panes = "exec 3<&0; cat <&3 & sh -c \"cat <&3 & echo \\$!; wait\"; wait";
    let (mut multiplexer, tool) = start(&format!("exec {} -c '{panes}'", server.display()), "");
    let agent = table.lineage(tool).swap_remove(1);

    let members = Tree { agent: Some(agent.clone()), ..Tree::default() }.members(&table).unwrap();

    assert!(table.get(multiplexer.id()).unwrap().unwrap().is_multiplexer());
    assert_eq!(members.iter().map(|member| member.id.pid).collect::<Vec<_>>(), [agent.pid, tool]);
    multiplexer.wait().unwrap();
}

fn the_holder_of_a_lock_is_named_only_while_it_holds_it(table: impl Processes + Sync) {
    let file = tempfile::NamedTempFile::new().unwrap();
    let holder = || table.holder_of_lock(file.path()).map(|process| process.pid);
    let (mut reader, _) = start(&format!("exec 3<{}; echo $$; read line", file.path().display()), "");
    assert_eq!(holder(), None);
    file.as_file().lock().unwrap();
    let is_always_named = std::thread::scope(|scope| {
        let looks = scope.spawn(|| (0..500).all(|_| holder() == Some(std::process::id())));
        let other = tempfile::tempfile().unwrap();
        while !looks.is_finished() {
            other.lock().and_then(|()| other.unlock()).unwrap();
        }
        looks.join().unwrap()
    });
    assert!(is_always_named, "other locks that come and go hid it");
    assert!(table.open_files(reader.id()).contains(&file.path().canonicalize().unwrap()));
    file.as_file().unlock().unwrap();
    assert_eq!(holder(), None);
    reader.wait().unwrap();
}

macro_rules! on_table {
    ($module:ident, $table:expr) => {
        mod $module {
            use super::*;

            #[test]
            fn a_reused_pid_is_gone_and_never_signalled() {
                super::a_reused_pid_is_gone_and_never_signalled($table);
            }

            #[test]
            fn a_run_in_a_pane_has_its_members_and_spares_the_other_panes() {
                super::a_run_in_a_pane_has_its_members_and_spares_the_other_panes($table);
            }

            #[test]
            fn the_holder_of_a_lock_is_named_only_while_it_holds_it() {
                super::the_holder_of_a_lock_is_named_only_while_it_holds_it($table);
            }

            #[test]
            fn a_zombie_is_gone() {
                super::a_zombie_is_gone($table);
            }

            #[test]
            fn ending_a_tree_takes_its_orphans_and_nothing_else() {
                super::ending_a_tree_takes_its_orphans_and_nothing_else($table, stringify!($module));
            }
        }
    };
}

on_table!(native, Native);
on_table!(portable, Portable);

#[test]
fn an_orphaned_system_program_hides_its_marker_and_is_found_by_memory() {
    let marker = format!("hidden-{}", std::process::id());
    let (mut agent, tool) = start("exec 3<&0; sh -c 'echo $$; read line' <&3 & wait", &marker);
    let input = agent.stdin.take();
    let pids = |tree: &Tree| tree.members(&Portable).unwrap().iter().map(|it| it.id.pid).collect::<Vec<_>>();
    let marker = Some(("TEST_MARKER".into(), marker));
    let tree = Tree { agent: Portable.identify(agent.id()).unwrap(), marker, ..Tree::default() };
    let remembered = tree.members(&Portable).unwrap().into_iter().map(|member| member.id).collect();
    agent.kill().and_then(|()| agent.wait()).unwrap();

    // A Mac without System Integrity Protection hides nothing.
    assert!(pids(&tree).is_empty() || cfg!(target_os = "macos"));
    assert_eq!(pids(&Tree { remembered, ..tree }), [tool]);
    drop(input);
}

#[cfg(target_os = "linux")]
#[test]
fn an_orphan_that_was_never_seen_is_found_by_its_session() {
    let (mut agent, orphan) =
        start("exec 3<&0; setsid sh -c 'echo $(cat <&3 >/dev/null & echo $!); read line'; true", "");
    let tree = Tree { agent: Portable.identify(agent.id()).unwrap(), ..Tree::default() };
    assert!(Portable.lineage(orphan).iter().all(|ancestor| ancestor.pid != agent.id()));
    assert!(tree.members(&Portable).unwrap().iter().any(|member| member.id.pid == orphan));
    agent.wait().unwrap();
}

#[cfg(target_os = "linux")]
#[test]
fn neither_a_wrappers_helper_nor_a_fork_is_taken_for_the_program_that_was_launched() {
    // The second is as any helper is until the system lets it run: a fork with its parent's streams.
    for helper in ["sleep 4242", "exec 3<&0; (while kill -0 $$; do :; done) <&3"] {
        let (mut child, program) =
            start(&format!("{helper} & sh -c '(echo $$; read line); true'; kill $!"), "");
        assert_eq!(Native.launched_program(child.id()).unwrap().pid, program);
        child.wait().unwrap();
    }
}
