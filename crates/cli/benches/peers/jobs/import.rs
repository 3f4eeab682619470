//! The commands with 10,000 waiting jobs, beside the same with 1,000, and what those jobs add to other work.

use std::time::Duration;

use dogwatch_testkit::Sandbox;

use super::queues::{name_of, write_backlog};
use super::site::{CHECK, Site, Storage};
use crate::report::Row;
use crate::tools::{dogwatch, median, timed};

const ROUNDS: usize = 11;
const SCRIPTED: [&str; 4] = ["--agent", "scripted", "--check", CHECK];

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let sites = [("10,000 jobs", 10_000), ("1,000 jobs", 1000), ("1 job", 1)]
        .map(|(name, jobs)| (name, jobs, Site::new(sandbox, Storage::Disk)));
    let imports = sites.each_ref().map(|(name, jobs, site)| {
        dogwatch(&site.sandbox, &["run", "scripted", "--headless", "--name", "other"]);
        let file = write_backlog(site, 0..*jobs, |number| site.work(number, Duration::ZERO));
        let import = [&["job", "import", &file, "--at", "6h"][..], &SCRIPTED].concat();
        (*name, timed(|| dogwatch(&site.sandbox, &import)))
    });
    let row = |what: &str, work: &dyn Fn(&Site, usize)| {
        let rounds = (0..ROUNDS).map(|round| sites.each_ref().map(|(.., site)| timed(|| work(site, round))));
        let rounds = Vec::from_iter(rounds);
        let of_site = |place: usize| median(&Vec::from_iter(rounds.iter().map(|times| times[place])));
        Row::new(what, "ms", [0, 1, 2].map(|place| (sites[place].0, of_site(place)))).at_most_times(10.0)
    };
    let command = |words: &[&str]| row(&words.join(" "), &|site, _| drop(dogwatch(&site.sandbox, words)));
    vec![
        Row::new("job import", "ms", imports).at_most_times(10.0),
        command(&["jobs"]),
        command(&["status"]),
        command(&["digest"]),
        command(&["job", "show", &name_of(0)]),
        command(&["send", "other", "--wait", "hello"]),
        row("a job of another batch, from `job add` to ready", &|site, round| {
            let (name, work) = (format!("more{round}"), site.work(round, Duration::ZERO));
            let add = ["job", "add", &format!("More\nfirst: {work}"), "--name", &name, "--batch", "more"];
            dogwatch(&site.sandbox, &[&add[..], &SCRIPTED].concat());
            dogwatch(&site.sandbox, &["job", "wait", &name]);
        }),
    ]
}
