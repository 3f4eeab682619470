//! Jobs as JSON, one object on each line.

use dogwatch_api::NewJob;
use dogwatch_config::spelling::nearest;
use serde_json::Value;

use super::{Backlog, check_count};

const KEYS: [&str; 4] = ["text", "name", "after", "priority"];

pub fn read(text: &str) -> Result<Backlog, String> {
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<Value>();
    let (mut jobs, mut line, mut counted) = (Vec::new(), 1, 0);
    loop {
        // An object may spread over several lines, as jq prints it.
        let start = text.len() - text[values.byte_offset()..].trim_start().len();
        line += text[counted..start].matches('\n').count() as u32;
        counted = start;
        let job = match values.next() {
            None => return Ok(Backlog { jobs, notices: Vec::new() }),
            Some(value) => value.map_err(|error| format!("it is not JSON ({error})")).and_then(job_of),
        };
        jobs.push(NewJob { line: Some(line), ..job.map_err(|cause| format!("line {line}: {cause}"))? });
        check_count(jobs.len())?;
    }
}

fn job_of(value: Value) -> Result<NewJob, String> {
    let fields = match value {
        Value::Object(fields) => fields,
        Value::Array(_) => {
            return Err("it is a list; put one job on each line, as `jq -c '.[]'` does".to_owned());
        }
        _ => return Err(r#"write a job as an object, such as {"text": "what to do"}"#.to_owned()),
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
    if job.text.is_empty() { Err("it has no `text`".to_owned()) } else { Ok(job) }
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
