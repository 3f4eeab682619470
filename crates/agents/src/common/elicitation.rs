//! An MCP server's own request to a person: a form, a page to open, or a plain yes or no.

use dogwatch_core::{Answer, Ask, Choice, Need, Own, Pick, Question};
use serde_json::{Map, Value, json};

use crate::common::answers::note;
use crate::common::json::{clipped, list, text};

const LONGEST_MESSAGE: usize = 32 << 10;
const LARGEST_SCHEMA: usize = 64 << 10;

pub struct Elicitation<'a> {
    pub server: &'a str,
    pub message: &'a str,
    /// Of a page that the person is to open.
    pub url: Option<&'a str>,
    pub schema: &'a Value,
    /// Of the fields' names, if the agent gives it.
    pub order: &'a [Value],
}

impl Elicitation<'_> {
    pub fn ask(&self, key: String) -> Ask {
        let mut detail = clipped(self.message, LONGEST_MESSAGE);
        detail.extend(self.url.map(|url| format!("\n{}", clipped(url, LONGEST_MESSAGE))));
        let tool = Some(clipped(self.server, LONGEST_MESSAGE));
        if self.fields().is_empty() {
            return Ask { tool, ..Ask::new(key, Need::Permission, detail) };
        }
        let form = match self.schema.to_string().len() <= LARGEST_SCHEMA {
            true => self.fields().into_iter().map(|(name, field)| self.question(name, field)).collect(),
            false => {
                let text =
                    format!("Its form is over {} KiB, and can only be declined.", LARGEST_SCHEMA >> 10);
                vec![Question { own: Own::Nothing, ..Question::new(text, Vec::new()) }]
            }
        };
        Ask { tool, ..Ask::of_form(key, detail, form) }
    }

    /// `None` if the answer is of the wrong kind.
    pub fn result(&self, answer: &Answer) -> Option<Value> {
        let fields = self.fields();
        let picks = match answer {
            Answer::Deny | Answer::DenyBecause(_) => return Some(json!({"action": "decline"})),
            Answer::Allow if self.url.is_some() => return Some(json!({"action": "accept"})),
            Answer::Allow => &[][..],
            Answer::Picks(picks) => picks,
            Answer::Text(_) => return None,
        };
        let filled = fields.iter().zip(picks);
        let content: Map<String, Value> = filled
            .filter_map(|((name, field), pick)| Some((name.to_string(), value(field, pick)?)))
            .collect();
        (picks.len() == fields.len()).then(|| json!({"action": "accept", "content": content}))
    }

    fn fields(&self) -> Vec<(&String, &Value)> {
        let mut fields: Vec<_> = self.schema["properties"].as_object().into_iter().flatten().collect();
        fields.sort_by_key(|(name, _)| self.order.iter().position(|known| text(known) == name.as_str()));
        fields
    }

    fn question(&self, name: &str, field: &Value) -> Question {
        let options: Vec<Choice> = choices(field).into_iter().map(|(choice, _)| choice).collect();
        let (own, least, most) = match text(&field["type"]) {
            "array" => (Own::Nothing, "minItems", "maxItems"),
            _ if !options.is_empty() => (Own::Nothing, "", ""),
            "string" => (Own::Text, "minLength", "maxLength"),
            "integer" => (Own::Integer, "minimum", "maximum"),
            "number" => (Own::Number, "minimum", "maximum"),
            _ => (Own::Nothing, "", ""),
        };
        let mut title = note(&field["title"]).unwrap_or_else(|| name.to_owned());
        title.extend(note(&field["description"]).map(|about| format!(": {about}")));
        title.extend(note(&field["format"]).map(|format| format!(" ({format})")));
        title.extend(field.get("default").filter(|it| !it.is_null()).map(|it| format!(" (suggested: {it})")));
        Question {
            multiple: field["type"] == "array",
            own,
            optional: !list(&self.schema["required"]).iter().any(|required| required == name),
            least: field[least].as_f64(),
            most: field[most].as_f64(),
            ..Question::new(title, options)
        }
    }
}

/// Each with the value that it stands for.
fn choices(field: &Value) -> Vec<(Choice, Value)> {
    let choice = |title: &Value, value: &Value| {
        let spelled = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let label = title.as_str().map_or_else(|| spelled.clone(), str::to_owned);
        (Choice { description: (label != spelled).then_some(spelled), label }, value.clone())
    };
    if field["type"] == "boolean" {
        return vec![("Yes".to_owned().into(), true.into()), ("No".to_owned().into(), false.into())];
    }
    let field = if field["type"] == "array" { &field["items"] } else { field };
    let titled = list(&field["oneOf"]).iter().chain(list(&field["anyOf"]));
    let titled = titled.filter_map(|it| Some(choice(&it["title"], it.get("const")?)));
    let plain = list(&field["enum"]).iter().enumerate();
    plain.map(|(place, value)| choice(&field["enumNames"][place], value)).chain(titled).collect()
}

/// `None` for a field that was skipped.
fn value(field: &Value, pick: &Pick) -> Option<Value> {
    let choices = choices(field);
    let mut chosen = pick.options.iter().filter_map(|&place| Some(choices.get(place)?.1.clone()));
    match (text(&field["type"]), &pick.text) {
        ("array", _) => (!pick.options.is_empty()).then(|| chosen.collect()),
        (_, None) => chosen.next(),
        ("integer" | "number", Some(digits)) => {
            let whole = digits.trim().parse::<i64>().map(Value::from);
            whole.or_else(|_| digits.trim().parse::<f64>().map(Value::from)).ok()
        }
        (_, Some(words)) => Some(words.as_str().into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_field_goes_back_with_its_own_type_and_an_option_as_its_value() {
        let schema = json!({"required": ["b", "c", "d", "e"], "properties": {
            "a": {"type": "string"},
            "b": {"type": "boolean"},
            "c": {"type": "integer", "maximum": 9},
            "d": {"type": "string", "oneOf": [{"const": "eu", "title": "Main"}, {"const": "us", "title": "Main"}]},
            "e": {"type": "array", "items": {"enum": ["x", "y", "z"]}, "maxItems": 2},
        }});
        let order = ["e", "d", "c", "b", "a"].map(Value::from);
        let form = Elicitation { server: "s", message: "m", url: None, schema: &schema, order: &order };
        let result = |words: &str| {
            let answer = form.ask(String::new()).resolve(&Answer::Text(words.into()))?;
            Ok::<_, String>(form.result(&answer).unwrap()["content"].take())
        };
        assert_eq!(result("x,3\n2\n7\nno\n-"), Ok(json!({"b": false, "c": 7, "d": "us", "e": ["x", "z"]})));
        for (words, why) in [
            ("1,2,3\n2\n7\nno\n-", "question 1, the count of options must be at most 2"),
            ("1\nMain\n7\nno\n-", "could be option 1 or 2"),
            ("1\n2\n10\nno\n-", "must be at most 9"),
            ("1\n2\n1.5\nno\n-", "is no whole number"),
            ("1\n2\n7\nmaybe\n-", "one of its options"),
        ] {
            assert!(result(words).unwrap_err().contains(why), "{words}");
        }
    }
}
