//! Jobs as JSON, one object on each line.

use std::collections::{HashMap, HashSet};

use dogwatch_api::NewJob;
use dogwatch_config::spelling::nearest;
use serde_json::Value;

use super::{Backlog, check_count};

const KEYS: [&str; 4] = ["text", "name", "after", "priority"];

/// An object may spread over several lines, and the objects may be in a list.
pub fn read(text: &str) -> Result<Backlog, String> {
    let (mut jobs, mut line, mut rest) = (Vec::new(), 1, text);
    loop {
        let start = next_value(rest);
        line += rest[..rest.len() - start.len()].matches('\n').count() as u32;
        let mut values = serde_json::Deserializer::from_str(start).into_iter::<Value>();
        let Some(value) = values.next() else { break };
        let job =
            value.map_err(not_json).and_then(job_of).map_err(|cause| format!("line {line}: {cause}"))?;
        jobs.push(NewJob { line: Some(line), ..job });
        check_count(jobs.len())?;
        let read;
        (read, rest) = start.split_at(values.byte_offset());
        line += read.matches('\n').count() as u32;
    }
    match_names(&mut jobs);
    Ok(Backlog { jobs, notices: Vec::new() })
}

/// Skips the punctuation of a list, comments, and the code fence of text that was copied from a page.
fn next_value(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|it: char| it.is_whitespace() || "[],".contains(it));
        if !["#", "//", "```"].iter().any(|start| text.starts_with(start)) {
            return text;
        }
        text = text.split_once('\n').map_or("", |(_, rest)| rest);
    }
}

/// The parser counts lines from where it began.
fn not_json(error: serde_json::Error) -> String {
    format!("it is not JSON ({})", error.to_string().split(" at line ").next().unwrap_or_default())
}

/// Forgives the case of a prerequisite, as a checklist does.
fn match_names(jobs: &mut [NewJob]) {
    let exact: HashSet<String> = jobs.iter().filter_map(|job| job.name.clone()).collect();
    let alike: HashMap<String, &String> = exact.iter().map(|name| (name.to_lowercase(), name)).collect();
    for name in jobs.iter_mut().flat_map(|job| &mut job.after).filter(|name| !exact.contains(*name)) {
        if let Some(meant) = alike.get(&name.to_lowercase()) {
            name.clone_from(meant);
        }
    }
}

fn job_of(value: Value) -> Result<NewJob, String> {
    let Value::Object(fields) = value else {
        return Err(r#"write a job as an object, such as {"text": "what to do"}"#.to_owned());
    };
    let mut job = NewJob::default();
    for (key, value) in fields.iter().filter(|(_, value)| !value.is_null()) {
        match key.trim().to_lowercase().as_str() {
            "text" => {
                job.text = value.as_str().ok_or("`text` must be a string")?.trim().replace("\r\n", "\n")
            }
            "name" => {
                job.name = Some(word(value).ok_or("`name` must be a string")?).filter(|name| !name.is_empty())
            }
            "after" => job.after = names(value).ok_or("`after` must be a list of names")?,
            "priority" => {
                job.priority = priority(value)
                    .ok_or_else(|| format!("`priority` must be a whole number, not {value}"))?
            }
            _ => {
                let hint = nearest(key, KEYS).map(|near| format!("did you mean `{near}`?"));
                let hint = hint.unwrap_or_else(|| format!("the keys are {}", KEYS.join(", ")));
                return Err(format!("unknown key `{}`; {hint}", &key[..key.floor_char_boundary(64)]));
            }
        }
    }
    match job.text.as_str() {
        "" => Err("it has no `text`".to_owned()),
        text if text.contains('\0') => Err("`text` has a NUL character".to_owned()),
        _ => Ok(job),
    }
}

/// An issue's number is a natural name.
fn word(value: &Value) -> Option<String> {
    value.as_str().map(|text| text.trim().to_owned()).or_else(|| Some(value.as_u64()?.to_string()))
}

fn names(value: &Value) -> Option<Vec<String>> {
    let names: Vec<String> = match value {
        Value::Array(listed) => listed.iter().map(word).collect::<Option<_>>()?,
        one => word(one)?.split(',').map(|name| name.trim().to_owned()).collect(),
    };
    Some(names.into_iter().filter(|name| !name.is_empty()).collect())
}

/// An empty text is none.
fn priority(value: &Value) -> Option<Option<i32>> {
    match value {
        Value::String(text) if text.trim().is_empty() => Some(None),
        Value::String(text) => text.trim().parse().ok().map(Some),
        // Data frames write whole numbers as `2.0`.
        _ => value.as_f64()?.to_string().parse().ok().map(Some),
    }
}
