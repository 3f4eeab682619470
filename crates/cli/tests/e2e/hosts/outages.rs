//! Three machines on the manual's hub, through each kind of outage.

use std::collections::BTreeMap;

use dogwatch_testkit::{Network, Reply, eventually};
use serde_json::json;

use super::GuardedHub;
use crate::support::*;

const NAMES: [&str; 3] = ["a", "b", "c"];

/// Each host writes to the session and the team of both others. Returns what each sent, by sender and recipient.
struct Traffic<'a> {
    dogs: &'a [Dog<'a>; 3],
    sent: BTreeMap<(usize, usize), Vec<String>>,
}

impl Traffic<'_> {
    fn pairs() -> impl Iterator<Item = (usize, usize)> {
        (0..3).flat_map(|from| (0..3).map(move |to| (from, to))).filter(|(from, to)| from != to)
    }

    fn write(&mut self, phase: &str, senders: &[usize]) {
        for (from, to) in Self::pairs().filter(|(from, _)| senders.contains(from)) {
            for count in 1..=2 {
                let text = format!("{phase} {count} from {}.", NAMES[from]);
                self.dogs[from].ok(&["send", &format!("s@{}", NAMES[to]), &text]);
                self.dogs[from].ok(&["ask", &format!("api@{}", NAMES[to]), &text, "--no-wait"]);
                self.sent.entry((from, to)).or_default().push(text);
            }
        }
    }

    /// Judged by the agents' own histories, and by the replies that came back.
    #[track_caller]
    fn assert_each_arrived_once_and_in_order(&self) {
        for (&(from, to), sent) in &self.sent {
            for (address, session) in [("s", "s".to_owned()), ("api", format!("user@{}->api", NAMES[from]))] {
                let address = format!("{address}@{}", NAMES[to]);
                let replies = eventually(&format!("{} to hear back from {address}", NAMES[from]), || {
                    let letters = self.dogs[from].messages(&address);
                    let replies =
                        letters.iter().map(|it| it["reply"].as_str().filter(|_| it["status"] == "answered"));
                    replies.map(|reply| Some(reply?.replace("done: ", ""))).collect::<Option<Vec<_>>>()
                });
                let log = self.dogs[to].ok(&["logs", &session]);
                let is_theirs = |text: &&str| text.ends_with(&format!("from {}.", NAMES[from]));
                let had: Vec<&str> =
                    log.lines().filter_map(|line| line.strip_prefix("> ")).filter(is_theirs).collect();
                assert_eq!((&replies, had), (sent, sent.iter().map(String::as_str).collect()), "{address}");
            }
        }
    }

    fn await_contact(&self) {
        Self::pairs().for_each(|(from, to)| self.dogs[from].reaches(NAMES[to]));
    }
}

real!(no_message_is_lost_or_doubled_by_a_partition_a_killed_hub_a_wiped_hub_or_a_reboot, |dog| {
    let network = Network::new(dog.sandbox);
    let mut hub = GuardedHub::start(dog.sandbox, &NAMES);
    let machines = NAMES.map(|name| network.machine(name));
    let dogs = machines.each_ref().map(|machine| Dog::new(&machine.sandbox));
    for (dog, name) in dogs.iter().zip(NAMES) {
        dog.join(name, &hub.keys(dog, name), &dog.team_table("api", "scripted"));
        dog.start_scripted(S, &[]);
    }
    let ([a, b, c], mut traffic) = (&dogs, Traffic { dogs: &dogs, sent: BTreeMap::new() });
    traffic.await_contact();
    traffic.write("calm", &[0, 1, 2]);
    traffic.assert_each_arrived_once_and_in_order();

    machines[2].unplug();
    a.sees("ls", json!({"name": "s@c", "stale": true, "state": "idle"}));
    c.is_kept_out("");
    traffic.write("partition", &[0, 1, 2]);
    assert_eq!(c.ask(S, "alone"), "done: alone");
    machines[2].plug_in();
    traffic.assert_each_arrived_once_and_in_order();

    // It dies with letters that it has acknowledged, and more are written while it is down.
    traffic.await_contact();
    c.ok(&["daemon", "stop"]);
    a.sees("hosts", json!({"name": "c", "state": "unreachable"}));
    b.sees("hosts", json!({"name": "c", "state": "unreachable"}));
    traffic.write("before the kill", &[0, 1]);
    hub.server.kill9();
    c.ok(&["daemon", "start"]);
    traffic.write("after the kill", &[0, 1, 2]);
    hub.server.start();
    traffic.assert_each_arrived_once_and_in_order();

    // The only copies on the hub go with it, and their sender goes down before it could notice.
    traffic.await_contact();
    machines[2].unplug();
    a.sees("hosts", json!({"name": "c", "state": "unreachable"}));
    b.sees("hosts", json!({"name": "c", "state": "unreachable"}));
    traffic.write("before the wipe", &[0, 1]);
    eventually("b to have its letters", || (b.texts_from_afar(S).len() == 16).then_some(()));
    a.wait(S, "idle");
    a.wait("user@b->api", "idle");
    hub.server.wipe();
    traffic.write("before the reboot", &[0]);
    machines[0].cut_power();
    hub.server.start();
    machines[2].plug_in();
    c.reaches("b");
    traffic.write("after the wipe", &[1, 2]);
    machines[0].boot();
    a.ok(&["daemon", "start"]);
    traffic.assert_each_arrived_once_and_in_order();

    b.sees("ls", json!({"name": "s@a", "run": 2, "state": "idle", "stale": false}));
    assert_eq!([b.show(S)["run"].clone(), c.show(S)["run"].clone()], [1, 1]);
    traffic.await_contact();
    dogs.iter()
        .for_each(|dog| eventually("an empty inbox", || (dog.json(&["inbox"]) == json!([])).then_some(())));
});

real!(a_wedge_of_the_real_claude_shows_on_the_other_hosts_and_clears_again, |dog| {
    let network = Network::new(dog.sandbox);
    let hub = GuardedHub::start(dog.sandbox, &NAMES);
    let machines = NAMES.map(|name| network.machine(name));
    let [a, b, c] = &machines.each_ref().map(|machine| Dog::new(&machine.sandbox));
    for (dog, name) in [a, b, c].into_iter().zip(NAMES) {
        dog.join(name, &hub.keys(dog, name), "[watch]\nwedge_after = '3s'\n[recovery]\ncontinue = 'off'");
    }
    c.model().once("the long job", Reply::gated("Starting", &dogwatch_testkit::Gate::new(), ""));
    c.model().on("try again", Reply::text("it works now"));
    c.start(Mode::Headless);
    a.sees("hosts", json!({"name": "c", "state": "reachable", "health": "ok"}));

    a.ok(&["send", "s@c", "do the long job"]);
    c.model().wait_for(|request| request.text.contains("the long job"));

    for other in [a, b] {
        other.sees(
            "hosts",
            json!({"name": "c", "state": "reachable", "health": "degraded", "health_reason": "stalled"}),
        );
        other.sees("ls", json!({"name": "s@c", "host": "c", "state": "wedged", "health": "degraded"}));
        other.sees("inbox", json!({"session": "s@c", "kind": "wedged"}));
    }
    c.ok(&["interrupt", S]);
    assert_eq!(b.ask("s@c", "try again"), "it works now");
    for other in [a, b] {
        other.sees("hosts", json!({"name": "c", "health": "ok", "health_reason": null}));
        other.sees("ls", json!({"name": "s@c", "state": "idle", "health": "ok"}));
        assert_eq!(other.json(&["hosts"])[0]["health"], "ok");
    }
    assert_eq!(c.times_in_history("the long job"), 1);
});
