//! The man page, held against `--help` and against what the program does.

use crate::support::*;

/// Without the escapes that it uses.
fn page(dog: &Dog) -> String {
    let escapes = [(r"\-", "-"), (r"\*(Aq", "'"), (r"\(ti", "~"), (r"\fB", ""), (r"\fI", ""), (r"\fR", "")];
    escapes.iter().fold(dog.ok(&["man"]), |page, (escape, plain)| page.replace(escape, plain))
}

/// From its heading to the next one.
#[track_caller]
fn part<'a>(page: &'a str, heading: &str) -> &'a str {
    let (_, rest) = page.split_once(&format!("\n{heading}\n")).unwrap_or_else(|| panic!("no {heading}"));
    rest.split("\n.S").next().unwrap()
}

/// Every list in the help is of commands, but for the arguments and the options.
fn commands_in(help: &str) -> impl Iterator<Item = &str> {
    let lists = help.split("\n\n").filter_map(|paragraph| paragraph.split_once(":\n"));
    let lists = lists.filter(|(heading, _)| !["Arguments", "Options"].contains(heading));
    let lines = lists.flat_map(|(_, list)| list.lines());
    let names = lines.filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    names.filter(|name| !["", "help"].contains(name))
}

fn flags_in(help: &str) -> impl Iterator<Item = &str> {
    let flags = help.lines().filter(|line| line.trim_start().starts_with('-'));
    let long_ones = flags.filter_map(|line| line.split([' ', '[']).find(|word| word.starts_with("--")));
    long_ones.filter(|flag| *flag != "--help")
}

scripted!(the_man_page_has_every_command_and_flag_that_help_has, |dog| {
    let page = page(dog);
    let mut commands: Vec<String> = commands_in(&dog.ok(&["--help"])).map(str::to_owned).collect();
    let mut checked = 0;
    while let Some(command) = commands.pop() {
        let help = dog.ok(&command.split(' ').chain(["-h"]).collect::<Vec<_>>());
        let entry = part(&page, &format!(".SS \"dogwatch {command}\""));
        flags_in(&help).for_each(|flag| assert_has(entry, flag));
        commands.extend(commands_in(&help).map(|below| format!("{command} {below}")));
        checked += 1;
    }
    assert_eq!(page.matches("\n.SS ").count(), checked, "the page has a hidden command");
    assert_has(part(&page, ".SS \"dogwatch run\""), "--stop-at <TIME>\nStop the session at a time");
    assert_has(&page, ".SH \"TALK TO AN AGENT\"\n.SS \"dogwatch attach\"");
    assert!(!page.contains("--orphan"));
    assert!(!dog.state().exists());
});

scripted!(the_state_files_that_the_man_page_names_exist, |dog| {
    dog.start_scripted(S, &[]);
    let page = page(dog);
    let named =
        part(&page, ".SH FILES").lines().filter_map(|it| it.strip_prefix(".I ~/.local/state/dogwatch/"));
    let (present, missing): (Vec<_>, Vec<_>) = named.partition(|name| dog.state().join(name).exists());
    // Only `web` makes that one.
    assert_eq!(missing, ["web-token"]);
    assert!(present.contains(&"dogwatch.db"));
});
