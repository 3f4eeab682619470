//! When a page's keys may go to the program. A network delays them, and delivers them in bunches.

use std::time::Duration;

use tokio::time::Instant;

/// Agents take an Enter that comes sooner after text for a line break in a paste.
const BEFORE_ENTER: Duration = Duration::from_millis(150);
/// For a program that shows nothing of what is typed.
const FOR_AN_ECHO: Duration = Duration::from_millis(400);
/// An agent may put a paste in some time after it has read it, and would let the next keys overtake it.
const FOR_A_PASTE: Duration = Duration::from_millis(1200);
const LONGEST_DELAY_MS: i64 = 5000;
/// A long paste gets the time that it takes on a slow line.
const BYTES_PER_MS: usize = 50;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Text,
    Paste,
    Enter,
    OtherKey,
}

/// Keeps text and keys in separate reads of the program, which takes what comes in one for a paste.
#[derive(Default)]
pub struct Pacer {
    last: Option<(Kind, Instant)>,
    echoed_at: Option<Instant>,
    /// Where it was last seen. Some programs hide it for good, and draw their own.
    cursor: Option<(u16, u16)>,
}

impl Pacer {
    pub fn due(&self, keys: &str, now: Instant) -> Instant {
        match (self.last, kind(keys), self.echoed_at) {
            (None, ..) => now,
            (Some((Kind::Paste, written_at)), _, None) => written_at + FOR_A_PASTE,
            (Some((Kind::Paste, _)), _, Some(echoed_at)) => echoed_at + BEFORE_ENTER,
            (Some((last, _)), next, _) if last == next => now,
            (Some((_, written_at)), _, None) => written_at + FOR_AN_ECHO,
            (Some((Kind::Text, _)), Kind::Enter, Some(echoed_at)) => echoed_at + BEFORE_ENTER,
            (Some(_), _, Some(_)) => now,
        }
    }

    pub fn note_written(&mut self, keys: &str, now: Instant) {
        (self.last, self.echoed_at) = (Some((kind(keys), now)), None);
    }

    /// A paste is in once it has moved the cursor. Other output may be a spinner, or a drawing from before.
    pub fn note_output(&mut self, cursor: Option<(u16, u16)>, now: Instant) {
        let has_moved = cursor.is_some() && self.cursor != cursor;
        self.cursor = cursor.or(self.cursor);
        if has_moved || self.cursor.is_none() || !matches!(self.last, Some((Kind::Paste, _))) {
            self.echoed_at.get_or_insert(now);
        }
    }
}

fn kind(keys: &str) -> Kind {
    match keys {
        "\r" => Kind::Enter,
        _ if keys.starts_with("\x1b[200~") => Kind::Paste,
        _ if keys.starts_with(char::is_control) => Kind::OtherKey,
        _ => Kind::Text,
    }
}

/// Tells keys that were stuck on the way. By now they could answer a question that the person hasn't seen.
#[derive(Default)]
pub struct DelayMeter {
    /// The two clocks differ by an unknown amount, so delays count from that of the quickest message.
    least_ms: Option<i64>,
}

impl DelayMeter {
    pub fn is_late(&mut self, sent_ms: i64, received_ms: i64, bytes: usize) -> bool {
        let delay = received_ms.saturating_sub(sent_ms);
        let least = *self.least_ms.insert(self.least_ms.map_or(delay, |least| least.min(delay)));
        delay.saturating_sub(least) > LONGEST_DELAY_MS + (bytes / BYTES_PER_MS) as i64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn enter_waits_for_the_echo_of_text_and_text_waits_for_nothing() {
        let (mut pacer, start) = (Pacer::default(), Instant::now());
        pacer.note_written("word", start);
        assert_eq!([pacer.due("s", start), pacer.due("\r", start)], [start, start + FOR_AN_ECHO]);
        let echo = start + Duration::from_millis(10);
        pacer.note_output(None, echo);
        pacer.note_output(None, echo + BEFORE_ENTER);
        assert_eq!([pacer.due("\x7f", echo), pacer.due("\r", echo)], [echo, echo + BEFORE_ENTER]);
    }

    #[test]
    fn text_waits_for_a_paste_to_be_shown() {
        let (mut pacer, start) = (Pacer::default(), Instant::now());
        pacer.note_output(Some((9, 2)), start);
        pacer.note_written("\x1b[200~two\rlines\x1b[201~", start);
        // A program hides its cursor while it draws.
        [None, Some((9, 2))].into_iter().for_each(|cursor| pacer.note_output(cursor, start));
        assert_eq!(pacer.due("s", start), start + FOR_A_PASTE);
        pacer.note_output(Some((10, 7)), start);
        assert_eq!([pacer.due("s", start), pacer.due("\r", start)], [start + BEFORE_ENTER; 2]);
    }

    #[test]
    fn keys_are_late_by_their_delay_whatever_the_phones_clock_says() {
        for skew in [-3_600_000, 0, 3_600_000] {
            let mut meter = DelayMeter::default();
            let messages =
                [(0, 300, 0), (1000, 1100, 1), (2000, 7000, 1), (3000, 9000, 1), (3000, 9000, 500_000)];
            let verdicts =
                messages.map(|(sent, received, bytes)| meter.is_late(sent + skew, received, bytes));
            assert_eq!(verdicts, [false, false, false, true, false]);
        }
    }
}
