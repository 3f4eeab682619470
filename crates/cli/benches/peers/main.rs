//! `scripts/bench`: dogwatch beside its peers, in one run. Each measure has a sandbox of its own.

mod attach;
mod death;
mod hook;
mod idle;
mod jobs;
mod report;
mod resume;
mod scale;
mod supervisors;
mod terminal;
mod tools;

use std::time::Duration;

use dogwatch_testkit::{Sandbox, sandbox};
use report::Row;
use serde_json::{from_value, json};

type Measure = fn(&Sandbox) -> Vec<Row>;

const MEASURES: [(&str, Measure); 10] = [
    ("resume", resume::measure),
    ("death", death::measure),
    ("idle", idle::measure),
    ("attach", attach::measure),
    ("hook", hook::measure),
    ("scale", scale::measure),
    ("refill", jobs::refill::measure),
    ("growth", jobs::growth::measure),
    ("waiting", jobs::waiting::measure),
    ("import", jobs::import::measure),
];
const TIME_FOR_EACH: Duration = Duration::from_secs(900);

fn main() {
    let names = MEASURES.map(|(name, _)| name);
    // The run inside a sandbox gets a test's arguments, which start with the name of this thread.
    let wanted: Vec<String> =
        std::env::args().skip(1).filter(|it| !it.starts_with('-') && it != "main").collect();
    assert!(wanted.iter().all(|name| names.contains(&name.as_str())), "the measures are {names:?}");
    for (place, name) in names.into_iter().enumerate() {
        if wanted.is_empty() || wanted.iter().any(|it| it == name) {
            let rows = sandbox::isolated_job(&json!(place), TIME_FOR_EACH, |sandbox, place| {
                json!(MEASURES[from_value::<usize>(place).expect("a place")].1(sandbox))
            });
            from_value::<Vec<Row>>(rows).expect("rows").iter().for_each(|row| println!("{row}"));
        }
    }
}
