//! The real viewer. A second holder stands in for the person's terminal, with a shell in it.

use std::process::ExitCode;

use dogwatch_holder::folder::{Launch, RunFolder};
use dogwatch_holder::protocol::{Screen, ToHolder};
use dogwatch_holder::record::Entry;
use dogwatch_holder::viewer::{self, Options};

use crate::kit::{Client, Run, SIZE, launch};

crate::tests![
    detaching_restores_the_terminal_and_leaves_the_agent,
    the_agents_exit_ends_the_viewer_below_its_last_words,
    a_lost_holder_still_leaves_the_terminal_restored,
    ctrl_z_goes_to_the_shell_and_fg_comes_back,
    an_agent_on_pipes_is_refused,
];

const FULL_SCREEN: &str = r#"echo primary; printf '\033[?1049h\033[?2004h\n\nfull\n'; read line; printf '\033[?1049l'
    echo "got $line""#;

pub fn main() -> ExitCode {
    let folder = RunFolder::new(std::env::args_os().nth(2).unwrap_or_default());
    println!("{:?}", viewer::attach(&folder, &Options { banner: "banner".into(), ..Options::default() }));
    ExitCode::SUCCESS
}

struct Person {
    _terminal: Run,
    supervisor: Client,
    writes: u64,
}

impl Person {
    fn attach(run: &Run) -> Self {
        Self::run(run, r#"before=$(stty -g); "$0" view "$1"; [ "$before" = "$(stty -g)" ] && echo restored"#)
    }

    fn run(run: &Run, script: &str) -> Self {
        let mut launch: Launch = launch(&format!("{script}; read end"), Some(SIZE));
        let paths = [&std::env::current_exe().unwrap(), run.folder.path()];
        launch.args.extend(paths.map(|path| path.to_str().unwrap().to_owned()));
        let terminal = Run::start(&launch);
        let mut supervisor = terminal.supervise();
        supervisor.send(&ToHolder::WatchScreen { on: true });
        Self { _terminal: terminal, supervisor, writes: 0 }
    }

    fn press(&mut self, keys: &str) {
        self.writes += 1;
        self.supervisor.write(self.writes, keys, None);
    }

    fn sees(&mut self, text: &str) -> Screen {
        self.supervisor.wait_for_screen(|screen| texts(screen).contains(&text))
    }
}

fn texts(screen: &Screen) -> Vec<&str> {
    screen.rows.iter().map(|row| row.text.as_str()).filter(|text| !text.is_empty()).collect()
}

fn detaching_restores_the_terminal_and_leaves_the_agent() {
    let run = Run::on_terminal(FULL_SCREEN);
    let mut person = Person::attach(&run);
    assert!(person.sees("full").takes_paste);
    person.press("\x1b[92;5u");
    let screen = person.sees("restored");
    assert_eq!((texts(&screen), screen.takes_paste), (vec!["primary", "Ok(Detached)", "restored"], false));
    assert_eq!(run.entries().len(), 1);
}

fn the_agents_exit_ends_the_viewer_below_its_last_words() {
    let run = Run::on_terminal(FULL_SCREEN);
    let mut person = Person::attach(&run);
    person.sees("full");
    person.press("keys\r");
    assert_eq!(texts(&person.sees("restored")), ["primary", "got keys", "Ok(Ended)", "restored"]);
}

fn a_lost_holder_still_leaves_the_terminal_restored() {
    let mut run = Run::on_terminal(FULL_SCREEN);
    let mut person = Person::attach(&run);
    person.sees("full");
    run.holder.kill().unwrap();
    assert_eq!(texts(&person.sees("restored")), ["primary", "Ok(Lost)", "restored"]);
}

fn ctrl_z_goes_to_the_shell_and_fg_comes_back() {
    let run = Run::on_terminal(FULL_SCREEN);
    let mut person = Person::run(&run, r#"set -m; "$0" view "$1"; echo; echo shell; read line; fg"#);
    person.sees("full");
    person.press("\x1a");
    assert!(!person.sees("shell").takes_paste);
    person.press("\r");
    assert!(person.sees("full").takes_paste);
    run.wait_for_entry(&Entry::Suspended { suspended: false, frozen: false });
}

fn an_agent_on_pipes_is_refused() {
    let run = Run::on_pipes("read line");
    assert_eq!(texts(&Person::attach(&run).sees("restored")), ["Err(Headless)", "restored"]);
}
