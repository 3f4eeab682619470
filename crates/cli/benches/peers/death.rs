//! How soon a killed program is known to be dead, and runs again.

use std::thread::sleep;
use std::time::Duration;

use dogwatch_testkit::{Sandbox, process};

use crate::report::Row;
use crate::supervisors::{Running, Supervisor};
use crate::tools::{Events, median, percentile, timed};

const KILLS: usize = 500;
/// One of the peers takes a second for each.
const RESTARTS: usize = 21;
const BETWEEN_KILLS: Duration = Duration::from_millis(30);
/// runit holds back a program that ran for less than a second.
const TO_GROW_UP: Duration = Duration::from_secs(2);

pub fn measure(sandbox: &Sandbox) -> Vec<Row> {
    let those_that_restart = Supervisor::ALL.into_iter().filter(|it| *it != Supervisor::Tmux);
    let mut all: Vec<Running> = those_that_restart.map(|it| it.start(sandbox)).collect();
    sleep(TO_GROW_UP);
    let mut restarts = vec![Vec::new(); all.len()];
    for _ in 0..RESTARTS {
        for (running, times) in all.iter_mut().zip(&mut restarts) {
            sleep(BETWEEN_KILLS);
            times.push(timed(|| (kill_oldest(running), running.next_birth())));
        }
    }
    let (mut events, mut verdicts) = (Events::follow(sandbox), Vec::new());
    sleep(TO_GROW_UP);
    for _ in 0..KILLS {
        sleep(BETWEEN_KILLS);
        verdicts.push(timed(|| (kill_oldest(&mut all[0]), events.wait_for("dead"))));
        all[0].next_birth();
    }
    let verdicts = [("dogwatch, p99", percentile(&verdicts, 99)), ("dogwatch, median", median(&verdicts))];
    let restarts = all.iter().zip(&restarts).map(|(running, times)| (running.name, median(times)));
    vec![
        Row::new("kill -9 to `dead` on the event stream, 100 sessions", "ms", verdicts).at_most(20.0),
        Row::new("kill -9 to the program running again, median", "ms", restarts),
    ]
}

fn kill_oldest(running: &mut Running) {
    process::kill9(running.programs.pop_front().expect("a program"));
}
