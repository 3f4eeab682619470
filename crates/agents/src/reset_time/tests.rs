use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;

use super::*;

/// A Friday, 14:00 in Berlin.
const NOON: &str = "2026-10-02T12:00Z";

fn at(time: &str) -> Timestamp {
    time.parse().unwrap()
}

#[track_caller]
fn check(said_at: &str, local: &str, text: &str, expected: Option<Timestamp>) {
    let local = TimeZone::get(local).unwrap();
    for text in
        [text.to_owned(), format!("429: You've hit your 5-hour limit · {text} · /upgrade for 20x more")]
    {
        assert_eq!(reset_time(&text, at(said_at), &local), expected, "{text}");
    }
}

#[track_caller]
fn reads(said_at: &str, table: &[(&str, &str)]) {
    for (text, expected) in table {
        check(said_at, "Europe/Berlin", text, Some(at(expected)));
    }
}

#[track_caller]
fn refuses(texts: &[&str]) {
    for text in texts {
        check(NOON, "Europe/Berlin", text, None);
    }
}

#[test]
fn a_clock_time_is_its_next_occurrence() {
    reads(
        NOON,
        &[
            ("resets 4pm (UTC)", "2026-10-02T16:00Z"),
            ("resets 6:15am (UTC)", "2026-10-03T06:15Z"),
            ("resets 10:30pm (Europe/Berlin)", "2026-10-02T20:30Z"),
            ("Your limit will reset at 3pm (America/New_York).", "2026-10-02T19:00Z"),
            ("Your limit will reset at 12am.", "2026-10-02T22:00Z"),
            ("Resets at 12pm", "2026-10-03T10:00Z"),
            ("try again at 1:36 PM.", "2026-10-03T11:36Z"),
            ("try again at 3:36\u{202f}PM or upgrade", "2026-10-02T13:36Z"),
            ("try again after 3 p.m. UTC", "2026-10-02T15:00Z"),
            ("try again │\n│ at 15:36", "2026-10-02T13:36Z"),
            ("resets at midnight Pacific Time", "2026-10-03T07:00Z"),
            ("resets at noon (local time)", "2026-10-03T10:00Z"),
        ],
    );
}

#[test]
fn a_day_may_stand_before_or_after_the_clock() {
    reads(
        NOON,
        &[
            ("resets Oct 15 at 12am (Australia/Melbourne)", "2026-10-14T13:00Z"),
            ("Resets Oct 12, 10:59am (America/New_York)", "2026-10-12T14:59Z"),
            ("try again at Oct 5th, 2026 1:36 PM.", "2026-10-05T11:36Z"),
            ("resets Mon 12:00am", "2026-10-04T22:00Z"),
            ("resets Friday at 9am", "2026-10-09T07:00Z"),
            ("resets today at 5pm", "2026-10-02T15:00Z"),
            ("resets tomorrow at 9am", "2026-10-03T07:00Z"),
            ("resets at 5pm tomorrow (UTC)", "2026-10-03T17:00Z"),
            ("resets at 5pm (UTC) on Sunday", "2026-10-04T17:00Z"),
            ("(resets 14:30 on 5 Oct)", "2026-10-05T12:30Z"),
            ("You will regain access on 2026-11-01 at 00:00 UTC.", "2026-11-01T00:00Z"),
            ("Retry-After: Wed, 21 Oct 2026 07:28:00 GMT", "2026-10-21T07:28Z"),
        ],
    );
}

#[test]
fn machine_formats_are_read() {
    reads(
        NOON,
        &[
            ("Claude AI usage limit reached|1790946000", "2026-10-02T13:00Z"),
            (r#"{"resets_at":1790946000}"#, "2026-10-02T13:00Z"),
            (r#"{"resetsAt": 1790946000000}"#, "2026-10-02T13:00Z"),
            (r#"{"resets_in_seconds":90,"plan":"plus"}"#, "2026-10-02T12:01:30Z"),
            (r#"{\"retryDelay\": \"34s\"}"#, "2026-10-02T12:00:34Z"),
            ("retry-after: 3600", "2026-10-02T13:00Z"),
            ("retry-after: 2 minutes", "2026-10-02T12:02Z"),
            ("will reset at 2026-10-03T02:00:00.000Z.", "2026-10-03T02:00Z"),
            ("will reset at 2026-10-03T02:00:00-07:00", "2026-10-03T09:00Z"),
            ("will reset at 2026-10-03 18:00:46 (type=1308)", "2026-10-03T16:00:46Z"),
        ],
    );
}

#[test]
fn a_delay_counts_from_the_event() {
    reads(
        NOON,
        &[
            ("try again in 5 days 22 hours 11\nminutes.", "2026-10-08T10:11Z"),
            ("Your quota will reset after 1h38m34s.", "2026-10-02T13:38:34Z"),
            ("Please retry in 34.07s.", "2026-10-02T12:00:34.07Z"),
            ("Please try again in 250ms.", "2026-10-02T12:00:00.25Z"),
            ("resets in 2h 5m", "2026-10-02T14:05Z"),
            ("It will reset in 1 day, 2 hours and 3 minutes", "2026-10-03T14:03Z"),
            ("try again in less than a minute.", "2026-10-02T12:01Z"),
            ("try again in ~20 min, 3 attempts left", "2026-10-02T12:20Z"),
            ("[Retry 1/10] ... Retrying in 4s", "2026-10-02T12:00:04Z"),
            ("will retry in 4m 0s", "2026-10-02T12:04Z"),
            ("resets in 3d 1h (3pm)", "2026-10-05T13:00Z"),
        ],
    );
}

#[test]
fn a_reset_outranks_the_agents_own_backoff() {
    reads(
        NOON,
        &[
            ("5-hour limit reached · retrying in 5s (6:11am)", "2026-10-03T04:11Z"),
            ("retrying in 2s. It will reset in 3 hours.", "2026-10-02T15:00Z"),
            ("Wait for limits to reset or try again in 1 hour", "2026-10-02T13:00Z"),
        ],
    );
    refuses(&["retrying in 2s · resets 4pm (Mars/Olympus)"]);
}

#[test]
fn a_zone_may_be_an_offset_or_an_abbreviation() {
    reads(
        NOON,
        &[
            ("Access resets at 10:57 PM GMT-3.", "2026-10-03T01:57Z"),
            ("Access resets at 10:57 PM GMT\u{2212}3.", "2026-10-03T01:57Z"),
            ("Access resets at 10:57 PM GMT+5:30.", "2026-10-02T17:27Z"),
            ("resets 22:00 +0545", "2026-10-02T16:15Z"),
            ("resets 10pm (UTC+8)", "2026-10-02T14:00Z"),
            ("resets 1pm (Etc/GMT+5)", "2026-10-02T18:00Z"),
            ("resets 1pm (America/Argentina/Buenos_Aires)", "2026-10-02T16:00Z"),
            ("resets 1pm (Asia/Calcutta)", "2026-10-03T07:30Z"),
            ("resets 1pm PDT", "2026-10-02T20:00Z"),
            ("resets 1pm utc", "2026-10-02T13:00Z"),
        ],
    );
}

#[test]
fn only_the_local_zone_settles_an_ambiguous_abbreviation() {
    check(NOON, "Asia/Kolkata", "resets 9pm IST", Some(at("2026-10-02T15:30Z")));
    check(NOON, "Europe/Dublin", "resets 9pm IST", Some(at("2026-10-02T20:00Z")));
    check(NOON, "America/Chicago", "resets Nov 2, 9am CST", Some(at("2026-11-02T15:00Z")));
    refuses(&["resets 9pm IST", "resets 9pm (CST)", "resets 9pm bst"]);
}

#[test]
fn a_time_just_passed_is_not_tomorrows() {
    reads(
        "2026-10-02T16:03Z",
        &[
            ("resets 4pm (UTC)", "2026-10-02T16:00Z"),
            ("resets Fri 4pm (UTC)", "2026-10-02T16:00Z"),
            ("resets 3:57pm (UTC)", "2026-10-03T15:57Z"),
        ],
    );
    reads(
        "2027-01-01T00:01Z",
        &[
            ("resets 11:59pm (UTC)", "2026-12-31T23:59Z"),
            ("resets Dec 31, 11:59pm (UTC)", "2026-12-31T23:59Z"),
        ],
    );
}

#[test]
fn the_year_rolls_over() {
    reads(
        "2026-12-30T12:00Z",
        &[("resets Jan 2 at 4pm", "2027-01-02T15:00Z"), ("resets Jan 2, 2027, 4pm", "2027-01-02T15:00Z")],
    );
}

#[test]
fn a_skipped_time_comes_after_the_gap() {
    reads(
        "2026-03-29T00:00Z",
        &[("resets 2:30am", "2026-03-29T01:30Z"), ("resets 4am", "2026-03-29T02:00Z")],
    );
}

#[test]
fn a_repeated_time_is_the_first_that_has_not_passed() {
    reads("2026-10-25T00:00Z", &[("resets 2:30am", "2026-10-25T00:30Z")]);
    reads("2026-10-25T00:32Z", &[("resets 2:30am", "2026-10-25T00:30Z")]);
    reads("2026-10-25T00:45Z", &[("resets 2:30am", "2026-10-25T01:30Z")]);
    reads("2026-10-25T01:45Z", &[("resets 2:30am", "2026-10-26T01:30Z")]);
}

#[test]
fn an_unknown_zone_is_not_taken_for_local_time() {
    refuses(&[
        "resets 4pm (Mars/Olympus)",
        "resets 4pm (America/New_Y",
        "resets 4pm (Etc/Unknown)",
        "resets 4pm (Berlin)",
        "resets 4pm (NY time)",
        "resets 4pm XYZT",
        "resets 4pm GMT+25",
        "resets 4pm GMT+5:75",
    ]);
}

#[test]
fn an_impossible_or_unclear_time_is_refused() {
    refuses(&[
        "resets Oct 32 at 4pm",
        "resets 2026-09-31 16:00",
        "resets 13pm",
        "resets 25:00",
        "resets 4:60pm",
        "resets 16:305",
        "resets Oct 5",
        "resets 05/10/2026 4pm",
        "resets 4pm on 05/10/2026",
        "try again at 10 de out. de 2026, 11:52.",
    ]);
}

#[test]
fn a_time_long_past_or_far_off_is_refused() {
    reads(NOON, &[("resets in 35 days", "2026-11-06T12:00Z")]);
    refuses(&[
        "resets in 36 days",
        "resets in 99999999999999999999999999 weeks",
        "resets Dec 1 at 4pm",
        "resets Oct 1 at 4pm",
        "resets Oct 5, 2027, 4pm",
        "Claude AI usage limit reached|1750000000",
    ]);
}

#[test]
fn a_number_needs_reset_or_retry_wording() {
    refuses(&[
        "Server is temporarily limiting requests",
        "failed at 4pm after 30s, request 1790946000",
        "Connection reset after 30s",
        "wait for limits to reset (every 5h and every week.).",
        "reset 5 hour limit",
        "will not retry after 3 attempts",
        "presets 4pm",
        "resets 4",
        "Please try again later.",
    ]);
}

#[test]
fn only_the_start_is_read_and_never_half_a_statement() {
    let read = |text: String| reset_time(&text, at(NOON), &TimeZone::UTC);
    let (statement, expected) = (" resets 4pm (Asia/Tokyo) ", Some(at("2026-10-03T07:00Z")));
    assert_eq!(read(format!("{statement}{}", "é".repeat(100_000))), expected);
    assert_eq!(read(format!("{}{statement}", "é".repeat(100_000))), None);
    for padding in 4070..4096 {
        let found = read(format!("{}{statement}", "x".repeat(padding)));
        assert!(found.is_none() || found == expected, "{padding}");
    }
}

const ZONES: &[&str] = &[
    "America/Havana",
    "America/New_York",
    "America/Santiago",
    "America/St_Johns",
    "Australia/Lord_Howe",
    "Australia/Melbourne",
    "Europe/Berlin",
    "Europe/Dublin",
    "Pacific/Chatham",
];

/// Each with how many hours ahead it can name a time, and whether it tells the halves of a fold apart.
const FORMATS: &[(&str, i64, bool)] = &[
    ("resets %-I:%M%P (%Q)", 22, false),
    ("try again at %H:%M.", 22, false),
    ("Access resets at %-I:%M %p GMT%:z.", 22, true),
    ("resets %a %-I:%M%P", 6 * 24, false),
    ("resets %b %-d at %-I:%M%P (%Q)", 34 * 24, false),
    ("try again at %B %-d, %Y %-I:%M %p.", 34 * 24, false),
    ("will reset at %Y-%m-%dT%H:%M:%S%:z", 34 * 24, true),
    ("usage limit reached|%s", 34 * 24, true),
];

const NEAR_MISSES: &str = "(resets |retry in |retry-after: |limit reached\\|)\
    ([0-9]{1,2}|[0-9]{1,25}|:[0-9]{2}|pm|h|Feb |Mon |tomorrow |9999-12-31T|GMT|[-+(). ]|\\PC){0,8}";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, cases: 512, ..Default::default() })]

    #[test]
    fn a_time_near_a_clock_change_reads_back(
        zone in select(ZONES),
        change in 0..8_usize,
        minutes_from_change in -180..180_i64,
        (format, reach_in_hours, is_exact) in select(FORMATS),
        minutes_ahead in prop_oneof![0..120_i64, 0..34 * 24 * 60_i64],
    ) {
        let zone = TimeZone::get(zone).unwrap();
        let change = zone.following(at("2021-01-01T00:00Z")).nth(change).unwrap().timestamp();
        let reset = change + SignedDuration::from_mins(minutes_from_change);
        let said_at = reset - SignedDuration::from_mins(minutes_ahead % (reach_in_hours * 60));
        let text = reset.to_zoned_datetime(zone.clone()).strftime(format).to_string();
        let first_showing = zone.to_ambiguous_timestamp(zone.to_datetime(reset)).earlier().unwrap();
        let expected = if is_exact || first_showing < said_at - JUST_PASSED { reset } else { first_showing };
        let local = if is_exact || format.contains("%Q") { TimeZone::UTC } else { zone };
        prop_assert_eq!(reset_time(&text, said_at, &local), Some(expected), "{} at {}", text, said_at);
    }

    #[test]
    fn no_text_panics_or_leaves_the_horizon(
        text in prop_oneof![any::<String>(), NEAR_MISSES],
        said_at in select(vec![Timestamp::MIN, at(NOON), Timestamp::MAX]),
        local in select(ZONES),
    ) {
        if let Some(reset) = reset_time(&text, said_at, &TimeZone::get(local).unwrap()) {
            prop_assert!((-JUST_PASSED..=HORIZON).contains(&reset.duration_since(said_at)));
        }
    }
}
