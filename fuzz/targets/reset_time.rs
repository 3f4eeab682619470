//! Any text in a provider's error.

#![no_main]

use dogwatch_agents::reset_time::reset_time;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, Timestamp};

const EARLIEST: SignedDuration = SignedDuration::from_mins(-5);
const LATEST: SignedDuration = SignedDuration::from_hours(35 * 24);

libfuzzer_sys::fuzz_target!(|text: &str| {
    let at = |time: &str| time.parse::<Timestamp>().unwrap();
    // An ordinary day, a change of the clocks, a day that was skipped, and the ends of time.
    let occasions = [
        (at("2026-10-02T12:00Z"), "Europe/Berlin"),
        (at("2026-03-08T06:30Z"), "America/New_York"),
        (at("2011-12-30T09:30Z"), "Pacific/Apia"),
        (Timestamp::MIN, "Pacific/Pago_Pago"),
        (Timestamp::MAX, "Pacific/Kiritimati"),
    ];
    for (said_at, zone) in occasions {
        if let Some(reset) = reset_time(text, said_at, &TimeZone::get(zone).unwrap()) {
            assert!((EARLIEST..=LATEST).contains(&reset.duration_since(said_at)), "{reset} at {said_at}");
        }
    }
});
