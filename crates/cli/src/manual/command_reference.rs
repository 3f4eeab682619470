//! `docs/reference/commands.md`, from the same definitions as `--help`.

use clap::{Arg, Command};

use crate::arguments::groups::GROUPS;
use crate::arguments::{as_sentences, program};

const INTRODUCTION: &str = "# Commands

`dogwatch help COMMAND` prints the same text. Wherever a command takes a session's name, it also takes its id, or
`NAME@HOST` for [another host](../recipes/hosts.md). Write a duration as `90s`, `1h30m` or `2 hours`; a bare number
means seconds. [Exit codes and JSON](api.md) have their own page.

";

#[test]
fn the_page_is_up_to_date() {
    let mut program = program().disable_help_subcommand(true);
    program.build();
    let mut page = INTRODUCTION.to_owned();
    for group in GROUPS {
        let link = |command: &Command| format!("[`{0}`](#{0})", command.get_name());
        let links: Vec<String> = group.commands(&program).map(link).collect();
        page += &format!("- {}: {}\n", group.title, links.join(", "));
    }
    for group in GROUPS {
        page += &format!("\n## {}\n", group.title);
        for command in group.commands(&program) {
            page += &format!("\n### {}\n{}", command.get_name(), entry(command));
        }
    }
    super::check_generated("docs/reference/commands.md", "crates/cli/src/arguments", &page);
}

fn entry(command: &Command) -> String {
    let mut text = format!("\n{}\n", as_sentences(command.get_long_about().or(command.get_about())));
    if !command.is_subcommand_required_set() {
        let usage = command.clone().render_usage().to_string();
        // Any further lines are those of its subcommands.
        let usage = usage.trim_start_matches("Usage: ").lines().next().unwrap();
        text += &format!("\n    {usage}\n");
    }
    let arguments: String = command.get_arguments().filter_map(list_item).collect();
    if !arguments.is_empty() {
        text += &format!("\n{arguments}");
    }
    for subcommand in command.get_subcommands().filter(|subcommand| !subcommand.is_hide_set()) {
        text += &format!("\n#### {} {}\n{}", command.get_name(), subcommand.get_name(), entry(subcommand));
    }
    text
}

/// `None` for an argument of which there is no more to say than the usage line does.
fn list_item(argument: &Arg) -> Option<String> {
    let mut sentences = vec![as_sentences(argument.get_long_help().or(argument.get_help()))];
    if argument.get_action().takes_values() {
        let values = argument.get_possible_values();
        let values: Vec<String> = values.iter().map(|value| format!("`{}`", value.get_name())).collect();
        sentences.extend((!values.is_empty()).then(|| format!("One of {}.", values.join(", "))));
        let defaults = argument.get_default_values().iter();
        sentences.extend(defaults.map(|value| format!("The default is `{}`.", value.display())));
    }
    let help = sentences.join(" ");
    let short = argument.get_short().map(|short| format!("-{short}, ")).unwrap_or_default();
    let is_listed = !argument.is_hide_set() && argument.get_id() != "help" && !help.is_empty();
    is_listed.then(|| format!("- `{short}{argument}`: {}\n", help.trim_start()))
}
