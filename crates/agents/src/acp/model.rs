//! The session's model, which an agent tells as one of its `configOptions`, or in the older `models`.

use dogwatch_core::ConversationId;
use serde_json::{Value, json};

use super::errors;
use super::rpc::{Outcome, Rpc};
use crate::common::json::{clipped, list};
use crate::relay::journal::{self, JournalEntry};
use crate::relay::wire::FromRelay;
use crate::relay::{Out, RelayArgs};

const LONGEST_NAME: usize = 1024;

#[derive(Default)]
pub struct Model {
    name: Option<String>,
    /// The id of the config option that sets it.
    option: Option<String>,
    /// What it was switched to in an earlier run, which an agent may forget when it loads the conversation.
    switched: Option<String>,
    is_restoring: bool,
}

impl Model {
    pub fn before(relay_args: &RelayArgs) -> Self {
        let switched = relay_args
            .resume
            .as_ref()
            .filter(|_| !relay_args.has_new_model)
            .and_then(|id| journal::switched_model(&relay_args.journal, id));
        Self { switched, ..Self::default() }
    }

    /// Of a response or an update. Returns whether it names another model than the last.
    pub fn handle(&mut self, told: &Value, out: &mut Out) -> bool {
        let option = list(&told["configOptions"]).iter().find(|option| option["category"] == "model");
        if let Some(id) = option.and_then(|option| option["id"].as_str()) {
            self.option = Some(clipped(id, LONGEST_NAME));
        }
        let names = [
            &option.unwrap_or(&Value::Null)["currentValue"],
            &told["models"]["currentModelId"],
            &told["currentModelId"],
        ];
        let name =
            names.into_iter().find_map(Value::as_str).filter(|name| (1..=LONGEST_NAME).contains(&name.len()));
        name.is_some_and(|name| self.note(name, out))
    }

    pub fn handle_update(&mut self, session: &ConversationId, update: &Value, out: &mut Out) {
        // The first model that the agent names is only its default.
        let is_switch = self.name.is_some() & self.handle(update, out);
        if let Some(name) = self.name.clone().filter(|_| is_switch) {
            out.keep(JournalEntry::Switched { id: session.clone(), model: name });
        }
    }

    /// Returns whether it has made a request.
    pub fn restore(&mut self, session: &ConversationId, rpc: &mut Rpc, out: &mut Out) -> bool {
        let Some(model) = self.switched.as_ref().filter(|model| self.name.as_ref() != Some(model)) else {
            return false;
        };
        match &self.option {
            Some(id) => {
                let params = json!({"sessionId": session, "configId": id, "value": model});
                rpc.request("session/set_config_option", params, out)
            }
            None => rpc.request("session/set_model", json!({"sessionId": session, "modelId": model}), out),
        }
        self.is_restoring = true;
        true
    }

    /// Returns whether the response was to that request.
    pub fn handle_restored(&mut self, outcome: Outcome<'_>, out: &mut Out) -> bool {
        let is_restoring = std::mem::take(&mut self.is_restoring);
        let Some(model) = self.switched.take_if(|_| is_restoring) else { return false };
        match outcome {
            Ok(result) if result["configOptions"].is_array() => _ = self.handle(result, out),
            Ok(_) => _ = self.note(&model, out),
            Err(error) => out.say(FromRelay::Unreadable {
                what: format!(
                    "the model {model}, which the agent wouldn't go back to: {}",
                    errors::detail(error)
                ),
            }),
        }
        true
    }

    fn note(&mut self, name: &str, out: &mut Out) -> bool {
        let is_new = self.name.replace(name.to_owned()).as_deref() != Some(name);
        if is_new {
            out.say(FromRelay::Model { name: name.to_owned() });
        }
        is_new
    }
}
