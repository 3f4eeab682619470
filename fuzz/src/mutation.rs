//! Changing a [`Recording`] so that it stays JSON. Changes to its bytes would mostly test the JSON parser.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use fastrand::Rng;
use libfuzzer_sys::fuzzer_mutate;
use serde_json::{Value, json};

use crate::recording::Recording;

/// For each driver, the quoted words of the code that reads its agent. So a new field is tried unasked.
static WORDS: LazyLock<BTreeMap<&str, Vec<String>>> = LazyLock::new(|| {
    let words = |driver| {
        let protocol = if ["gemini", "copilot", "qwen", "kimi"].contains(&driver) { "acp" } else { driver };
        let mut words: Vec<_> = [driver, protocol, "relay"].into_iter().flat_map(words_in).collect();
        words.sort();
        words.dedup();
        (driver, words)
    };
    dogwatch_agents::DRIVERS.iter().map(|driver| words(driver.name())).collect()
});

static EXTREMES: LazyLock<[Value; 16]> = LazyLock::new(|| {
    let (first, last) = (jiff::Timestamp::MIN, jiff::Timestamp::MAX);
    let numbers = json!([0, -1, u32::MAX, u64::MAX, i64::MAX, i64::MIN, 1e300, last.as_second()]);
    let others = json!([null, true, false, "", [], {}, first, last]);
    std::array::from_fn(|index| [&numbers, &others][index % 2][index / 2].clone())
});

/// The body of a `fuzz_mutator!`.
pub fn mutate(buffer: &mut [u8], size: usize, largest: usize, seed: u32) -> usize {
    let mut rng = Rng::with_seed(seed.into());
    let keeps_json = rng.u8(..8) > 0;
    let recording = Recording::read(&buffer[..size]).filter(|_| keeps_json);
    match recording.and_then(|it| changed(&it, &mut rng)).filter(|input| input.len() <= largest) {
        Some(input) => {
            buffer[..input.len()].copy_from_slice(&input);
            input.len()
        }
        None => fuzzer_mutate(buffer, size, largest),
    }
}

fn changed(recording: &Recording<'_>, rng: &mut Rng) -> Option<Vec<u8>> {
    let mut lines = recording.lines.clone();
    let (here, there) = (rng.choice(0..lines.len())?, rng.choice(0..lines.len())?);
    let rewritten;
    match rng.u8(..12) {
        0 => drop(lines.drain(here.min(there)..=here.max(there))),
        1 => drop(lines.remove(here)),
        2 => lines.swap(here, there),
        3 => lines.insert(here, lines[there]),
        _ => {
            let mut line = serde_json::from_slice(lines[here]).ok()?;
            let mut donor = serde_json::from_slice(lines[there]).unwrap_or_default();
            let donated = any_part(&mut donor, rng).take();
            change(any_part(&mut line, rng), donated, &WORDS[recording.driver.name()], rng)?;
            rewritten = line.to_string();
            lines[here] = rewritten.as_bytes();
        }
    }
    lines.insert(0, recording.heading.as_bytes());
    Some(lines.join(&b'\n'))
}

fn change(part: &mut Value, donated: Value, words: &[String], rng: &mut Rng) -> Option<()> {
    let new = match rng.u8(..32) {
        // serde_json reads 127 levels. What is just within that may not be once it is stored inside more.
        0 => (0..rng.u8(120..127)).fold(Value::Null, |inner, _| Value::Array(vec![inner])),
        1..8 => donated,
        8..16 => rng.choice(&*EXTREMES)?.clone(),
        _ => rng.choice(words)?.as_str().into(),
    };
    match (part, rng.u8(..4)) {
        (Value::Object(fields), 0) => drop(fields.remove(&rng.choice(fields.keys())?.clone())),
        (Value::Object(fields), 1 | 2) => drop(fields.insert(rng.choice(words)?.clone(), new)),
        (Value::Array(items), 1 | 2) => items.push(new),
        (Value::String(text), 0) => *text = with_changed_bytes(text),
        (Value::String(text), 1) => text.push_str(new.as_str()?),
        (part, _) => *part = new,
    }
    Some(())
}

/// By libFuzzer, which has the target's dictionary.
fn with_changed_bytes(text: &str) -> String {
    const ROOM: usize = 64;
    let mut bytes = [text.as_bytes(), &[0; ROOM]].concat();
    let size = fuzzer_mutate(&mut bytes, text.len(), text.len() + ROOM);
    String::from_utf8_lossy(&bytes[..size]).into_owned()
}

fn any_part<'a>(value: &'a mut Value, rng: &mut Rng) -> &'a mut Value {
    let children = value.as_object().map(|fields| fields.len()).or(value.as_array().map(Vec::len));
    let Some(index) = rng.choice(0..children.unwrap_or(0)).filter(|_| rng.u8(..8) > 0) else { return value };
    match value {
        Value::Object(fields) => any_part(fields.values_mut().nth(index).unwrap(), rng),
        list => any_part(&mut list[index], rng),
    }
}

fn words_in(module: &str) -> Vec<String> {
    const LONGEST: usize = 48;
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../crates/agents/src").join(module);
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let source: String = files.flat_map(|file| std::fs::read_to_string(file.path())).collect();
    let quoted = source.lines().flat_map(|line| line.split('"').skip(1).step_by(2));
    quoted.filter(|word| word.len() <= LONGEST && !word.contains('{')).map(str::to_owned).collect()
}
