//! The commands by purpose, as `--help`, the man page and the manual list them.

use std::fmt::Write;

use clap::Command;

pub struct Group {
    pub title: &'static str,
    commands: &'static [&'static str],
}

pub const GROUPS: &[Group] = &[
    Group {
        title: "Start and stop sessions",
        commands: &["run", "stop", "resume", "restart", "sleep", "fork", "handoff", "rename", "rm", "prune"],
    },
    Group {
        title: "Talk to an agent",
        commands: &["attach", "send", "interrupt", "wait", "logs", "messages", "unsend"],
    },
    Group {
        title: "See what needs you",
        commands: &["ls", "show", "why", "inbox", "answer", "dismiss", "top", "web", "status"],
    },
    Group { title: "Work through a backlog", commands: &["job", "jobs"] },
    Group { title: "Control supervision", commands: &["adopt", "release", "mark", "auto", "plan"] },
    Group {
        title: "Review work and usage",
        commands: &["diff", "search", "digest", "usage", "limits", "events"],
    },
    Group { title: "Let agents ask each other", commands: &["team", "ask", "pool", "mcp"] },
    Group {
        title: "Set up dogwatch",
        commands: &["config", "daemon", "service", "hosts", "notify", "completions", "man"],
    },
    Group { title: "Check the installation", commands: &["doctor", "smoke", "demo"] },
];

/// The longest name of a command.
const NAME_WIDTH: usize = "completions".len();

impl Group {
    pub fn commands<'a>(&self, program: &'a Command) -> impl Iterator<Item = &'a Command> {
        self.commands.iter().filter_map(|name| program.find_subcommand(name))
    }
}

/// clap lists all subcommands under one heading, so the template has the groups written out.
pub(super) fn help_template(program: &Command) -> String {
    let (heading, literal) = (program.get_styles().get_header(), program.get_styles().get_literal());
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for group in GROUPS {
        let _ = writeln!(template, "\n{heading}{}:{heading:#}", group.title);
        for command in group.commands(program) {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(template, "  {literal}{name:NAME_WIDTH$}{literal:#}  {about}");
        }
    }
    template + &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::arguments::program;

    #[test]
    fn each_command_is_in_exactly_one_group() {
        let program = program();
        let shown = program.get_subcommands().filter(|command| !command.is_hide_set());
        let mut defined: Vec<&str> = shown.map(Command::get_name).collect();
        let mut grouped: Vec<&str> = GROUPS.iter().flat_map(|group| group.commands).copied().collect();
        defined.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(grouped, defined);
    }

    /// clap doesn't wrap a template's own text.
    #[test]
    fn the_list_of_commands_fits_80_columns() {
        let help = program().render_help().to_string();
        assert!(help.contains("\nTalk to an agent:\n  attach       Open "), "{help}");
        let too_long: Vec<&str> = help.lines().filter(|line| line.chars().count() > 80).collect();
        assert_eq!(too_long, [""; 0], "move the details to a second paragraph");
    }
}
