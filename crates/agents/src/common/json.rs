//! Reading an agent's JSON, in which any field may be missing, of another type or of any length.

use jiff::Timestamp;
use serde_json::Value;

/// serde_json reads 127 levels. Parts of a frame are stored inside a follower's memory, which must load again.
const DEEPEST: usize = 100;

/// JavaScript writes half of a surrogate pair when it cuts text inside an emoji. That half becomes U+FFFD.
pub fn parse(bytes: &[u8]) -> Option<Value> {
    let parsed = serde_json::from_slice(bytes).or_else(|_| serde_json::from_slice(&with_whole_pairs(bytes)));
    parsed.ok().filter(|value| depth(value) <= DEEPEST)
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn seconds(since_epoch: &Value) -> Option<Timestamp> {
    Timestamp::from_second(since_epoch.as_i64()?).ok()
}

/// Shortened text is marked as such, since a person may approve what they read.
pub fn clipped(text: &str, longest: usize) -> String {
    match text.split_at(text.floor_char_boundary(longest)) {
        (whole, "") => whole.to_owned(),
        (start, rest) => format!("{start}… ({} more bytes)", rest.len()),
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

fn with_whole_pairs(bytes: &[u8]) -> Vec<u8> {
    const REPLACEMENT: &[u8] = br"\ufffd";
    const ESCAPE: usize = REPLACEMENT.len();
    let unit = |at: usize| {
        let digits = bytes.get(at..at + ESCAPE)?.strip_prefix(br"\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let (mut repaired, mut at) = (bytes.to_vec(), 0);
    while at < bytes.len() {
        at += match unit(at) {
            Some(0xD800..=0xDBFF) if matches!(unit(at + ESCAPE), Some(0xDC00..=0xDFFF)) => 2 * ESCAPE,
            Some(0xD800..=0xDFFF) => {
                repaired[at..at + ESCAPE].copy_from_slice(REPLACEMENT);
                ESCAPE
            }
            _ if bytes[at] == b'\\' => 2,
            _ => 1,
        };
    }
    repaired
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn half_an_emoji_costs_only_itself() {
        let parsed = parse(br#"["\ud83d", "\ude00\ud83d\ud83d\ude00", "\\ud83d"]"#);
        assert_eq!(parsed, Some(serde_json::json!(["\u{fffd}", "\u{fffd}\u{fffd}😀", r"\ud83d"])));
        assert_eq!(parse(br#""\ud83"#), None);
    }
}
