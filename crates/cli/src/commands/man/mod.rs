//! `man`: one page for all commands, made from the same definitions as `--help`.

use std::io::{self, Write};

use clap::{Arg, Command};
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use crate::arguments::{self, groups::GROUPS};
use crate::failure::Outcome;
use crate::output::terminal::say;

/// The parts that no definition holds.
const DESCRIPTION: &str = include_str!("description.roff");
const APPENDIX: &str = include_str!("appendix.roff");
/// A flag that is broken across lines can't be searched for or copied.
const NO_HYPHENATION: &str = ".nh\n.ad l\n";

pub fn man() -> Outcome {
    let mut program = arguments::program().disable_help_subcommand(true);
    program.build();
    let version = format!("dogwatch {}", env!("CARGO_PKG_VERSION"));
    // An empty date must be quoted, or the version would take its place.
    let man = Man::new(program.clone()).title("DOGWATCH").date("\"\"").source(version);

    let mut page = Vec::new();
    man.render_title(&mut page)?;
    let mut page = String::from_utf8_lossy(&page).into_owned() + NO_HYPHENATION;
    page += &section(|out| man.render_name_section(out))?;
    page += ".SH SYNOPSIS\n";
    page += &usage(&program);
    page += DESCRIPTION;
    page += &section(|out| man.render_options_section(out))?;
    for group in GROUPS {
        page += &Roff::new().control("SH", [group.title.to_uppercase().as_str()]).to_roff();
        page += &entries(group.commands(&program))?;
    }
    page += APPENDIX;
    say(page.trim_end());
    Ok(())
}

fn entries<'a>(commands: impl Iterator<Item = &'a Command>) -> io::Result<String> {
    let mut roff = String::new();
    for command in commands.filter(|command| !command.is_hide_set()) {
        roff += &Roff::new().control("SS", command.get_bin_name()).to_roff();
        roff += &usage(command);
        let about = arguments::as_sentences(command.get_long_about().or(command.get_about()));
        roff += &Roff::new().control("PP", []).text([roman(about)]).to_roff();
        roff += &options(command)?;
        roff += &entries(command.get_subcommands())?;
    }
    Ok(roff)
}

/// As `--help` gives it. clap_mangen's synopsis leaves out what each flag takes, and the `--` before ARGS.
fn usage(command: &Command) -> String {
    let (usage, mut roff) = (command.clone().render_usage().to_string(), Roff::new());
    for form in usage.trim_start_matches("Usage:").lines() {
        roff.text([bold(form.trim())]).control("br", []);
    }
    roff.to_roff()
}

fn options(command: &Command) -> io::Result<String> {
    let says_nothing = |argument: &Arg| {
        argument.get_id() == "help"
            || (argument.get_help().is_none() && argument.get_possible_values().is_empty())
    };
    let man = Man::new(command.clone().mut_args(|it| if says_nothing(&it) { it.hide(true) } else { it }));
    // Its heading would end the section that holds the group's commands.
    Ok(section(|out| man.render_options_section(out))?.replace(".SH OPTIONS\n", ""))
}

/// Without the definitions that clap_mangen puts before each, which the title has made already.
fn section(render: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<String> {
    let mut roff = Vec::new();
    render(&mut roff)?;
    Ok(String::from_utf8_lossy(&roff).replacen(&Roff::new().render(), "", 1))
}
