//! Any frames from Codex's app server, OpenCode's server or an ACP agent, between any orders.

#![no_main]

use dogwatch_agents::relay::Act;
use dogwatch_fuzz::recording::{self, Recording, START};
use dogwatch_fuzz::{assert_survives_json, mutation};
use jiff::SignedDuration;
use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};

fuzz_mutator!(|buffer: &mut [u8], size: usize, largest: usize, seed: u32| {
    mutation::mutate(buffer, size, largest, seed)
});

fuzz_target!(|input: &[u8]| -> Corpus {
    let Some(recording) = Recording::read(input) else { return Corpus::Reject };
    let Some(mut dialect) = recording.dialect() else { return Corpus::Reject };
    let frames = recording.lines.iter().flat_map(|line| serde_json::from_slice(line));
    for (second, line) in (0..).zip(frames) {
        for act in recording::play(dialect.as_mut(), &line, START + SignedDuration::from_secs(second)) {
            // The daemon passes over a line that it can't read, so the news would be lost in silence.
            match act {
                Act::Say(said) => drop(assert_survives_json(&said)),
                Act::Keep(kept) => drop(assert_survives_json(&kept)),
                Act::Offer(client) => drop(assert_survives_json(&client)),
                Act::Send(frame) => assert!(frame.is_object()),
                Act::Fail(_) => return Corpus::Keep,
            }
        }
    }
    Corpus::Keep
});
