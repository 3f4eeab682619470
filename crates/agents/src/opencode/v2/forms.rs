//! Forms: the model's questions, which are put one at a time, and what an MCP server or a plugin asks.

use dogwatch_core::{Answer, Ask, Need};
use serde_json::{Map, Value, json};

use crate::common::answers;
use crate::common::elicitation::Elicitation;
use crate::common::json::{list, text};

const MOST_FIELDS: usize = 32;

pub struct Form {
    /// As OpenCode gave it.
    form: Value,
    /// To the questions before the one that is being put.
    answers: Vec<Value>,
}

pub enum FormProgress {
    Partly,
    Wholly(Value),
}

impl Form {
    pub fn new(form: &Value) -> Self {
        Self { form: form.clone(), answers: Vec::new() }
    }

    pub fn ask(&self, id: &str) -> Ask {
        let (fields, place) = (self.fields(), self.answers.len());
        let is_plain = |field: &Value| {
            list(&field["when"]).is_empty()
                && field["hidden"] != true
                && (field["type"] != "external" || fields.len() == 1)
        };
        if !(1..=MOST_FIELDS).contains(&fields.len()) || !fields.iter().all(is_plain) {
            let title = answers::note(&self.form["title"]).unwrap_or_else(|| "a form".to_owned());
            return Ask { answerable: false, ..Ask::new(id.to_owned(), Need::Question, title) };
        }
        match self.questions() {
            Some(all) => answers::one_of(format!("{id}/{}", place + 1), &all, place),
            None => self.as_elicitation(|form| form.ask(id.to_owned())),
        }
    }

    /// `None` if the answer is of the wrong kind.
    pub fn fill(&mut self, answer: &Answer) -> Option<FormProgress> {
        let Some(all) = self.questions() else {
            let mut result = self.as_elicitation(|form| form.result(answer))?;
            let opened = self.page().map(|page| json!({ text(&page["key"]): true }));
            return Some(FormProgress::Wholly(opened.unwrap_or_else(|| result["content"].take())));
        };
        let asked = all.get(self.answers.len())?;
        let words = answers::words(asked, &answers::only_pick(answer)?);
        let value = if asked["multiple"] == true { json!(words) } else { json!(words.join(", ")) };
        // The last is not kept, so that the question stays if OpenCode refuses the answer.
        if self.answers.len() + 1 < self.fields().len() {
            self.answers.push(value);
            return Some(FormProgress::Partly);
        }
        let keys = self.fields().iter().map(|field| text(&field["key"]).to_owned());
        Some(FormProgress::Wholly(keys.zip(self.answers.iter().cloned().chain([value])).collect()))
    }

    fn fields(&self) -> &[Value] {
        list(&self.form["fields"])
    }

    fn page(&self) -> Option<&Value> {
        self.fields().iter().find(|field| field["type"] == "external")
    }

    /// As the model wrote them, if they are the model's.
    fn questions(&self) -> Option<Vec<Value>> {
        let question = |field: &Value| {
            json!({
                "question": field["description"],
                "header": field["title"],
                "options": field["options"],
                "multiple": field["type"] == "multiselect",
                "custom": field["custom"] == true,
            })
        };
        (self.form["metadata"]["kind"] == "question").then(|| self.fields().iter().map(question).collect())
    }

    /// A field is a property of a JSON schema, but for how it lists its options.
    fn as_elicitation<T>(&self, with: impl FnOnce(Elicitation<'_>) -> T) -> T {
        let fields = || self.fields().iter().filter(|field| field["type"] != "external" && field.is_object());
        let property = |field: &Value| {
            let option = |option: &Value| json!({ "const": option["value"], "title": option["label"] });
            let (mut property, options) =
                (field.clone(), Value::from_iter(list(&field["options"]).iter().map(option)));
            match field["type"] == "multiselect" {
                true => (property["type"], property["items"]) = (json!("array"), json!({ "anyOf": options })),
                false => property["oneOf"] = options,
            }
            (text(&field["key"]).to_owned(), property)
        };
        let order: Vec<Value> = fields().map(|field| field["key"].clone()).collect();
        let required =
            Vec::from_iter(fields().filter(|field| field["required"] == true).map(|field| &field["key"]));
        let schema = json!({ "properties": Map::from_iter(fields().map(property)), "required": required });
        let about = &self.form["metadata"];
        with(Elicitation {
            server: about["server"].as_str().unwrap_or("opencode"),
            message: about["message"].as_str().unwrap_or(text(&self.form["title"])),
            url: self.page().map(|page| text(&page["url"])),
            schema: &schema,
            order: &order,
        })
    }
}
