//! `docs/reference/config.md`. The parser says which keys there are, so the page can't lack one. Their
//! defaults and meanings come from the JSON schema, and so from the config's types and their comments.

use dogwatch_config::Config;
use serde_json::{Value, json};

const INTRODUCTION: &str = r#"# Config

dogwatch reads `~/.config/dogwatch/config.toml`, or [the file in `DOGWATCH_HOME`](files.md). Every section is optional,
and a change applies as soon as you save it. `dogwatch config check` validates the file.

```toml
[watch]
wedge_after = "10m"

[recovery]
exclude = ["~/scratch"]
```

Write a duration as `"90s"`, `"1h30m"` or `"2 days"`. A path must be absolute or start with `~`, except in `link` and
`copy`. The value `dry-run` logs what dogwatch would do, without doing it.

To set a key of `[watch]`, `[recovery]` or `[reactions]` for one session, use `dogwatch run --set watch.wedge_after=1h`.
That doesn't work for `discover`, `keep_awake`, `resume_found`, `per_tick` and `tick`, which apply to the whole host.
"#;

#[test]
fn the_page_is_up_to_date_and_has_every_key_that_the_parser_accepts() {
    let schema = Config::schema();
    let mut page = INTRODUCTION.to_owned();
    for section in accepted_keys(unknown_key()).unwrap() {
        let property = &schema["properties"][&section];
        page += &format!("\n## {section}\n\n{}\n\n", description(property, &section));
        page += "| Key | Default | Meaning |\n| --- | --- | --- |\n";
        let (table, keys) = table_of(&schema, &section);
        page.extend(keys.iter().map(|key| row(&schema, table, &section, key)));
    }
    super::check_generated("docs/reference/config.md", "the config's types", &page);
}

fn unknown_key() -> Value {
    json!({"?": 0})
}

/// The keys that serde lists, aliases included and in the order of the fields, as it refuses [`unknown_key`].
fn accepted_keys(config: Value) -> Option<Vec<String>> {
    let error = serde_json::from_value::<Config>(config).err()?.to_string();
    let expected = error.strip_prefix("unknown field `?`, expected ")?;
    Some(expected.split('`').skip(1).step_by(2).map(str::to_owned).collect())
}

/// The schema and the keys of a section, which is one table, a list of tables, or tables with names.
fn table_of<'a>(schema: &'a Value, section: &str) -> (&'a Value, Vec<String>) {
    let outer = type_of(schema, &schema["properties"][section]);
    let (table, probes) = match (&outer["items"], &outer["additionalProperties"]) {
        (item @ Value::Object(_), _) => (item, vec![json!([unknown_key()])]),
        (_, named @ Value::Object(_)) => {
            (named, vec![json!({"name": unknown_key()}), json!({"/path": unknown_key()})])
        }
        _ => (outer, vec![unknown_key()]),
    };
    let keys = probes.into_iter().find_map(|probe| accepted_keys(json!({section: probe})));
    (type_of(schema, table), keys.unwrap_or_else(|| panic!("[{section}] doesn't refuse unknown keys")))
}

/// Follows a property's reference, if it has one. An optional property has it beside `null`.
fn type_of<'a>(schema: &'a Value, property: &'a Value) -> &'a Value {
    let reference = property["$ref"].as_str().or(property["anyOf"][0]["$ref"].as_str());
    reference.and_then(|reference| schema.pointer(reference.strip_prefix('#')?)).unwrap_or(property)
}

fn row(schema: &Value, table: &Value, section: &str, key: &str) -> String {
    let property = &table["properties"][key];
    let is_required = table["required"].as_array().is_some_and(|required| required.contains(&json!(key)));
    let default = match &property["default"] {
        _ if is_required => "Required".to_owned(),
        Value::Null => String::new(),
        value => format!("`{value}`"),
    };
    let mut meaning = description(property, &format!("{section}.{key}"));
    if let Some(values) = type_of(schema, property)["enum"].as_array() {
        let values: Vec<String> =
            values.iter().map(|value| format!("`{}`", value.as_str().unwrap())).collect();
        meaning += &format!(" One of {}.", values.join(", "));
    }
    format!("| `{key}` | {default} | {meaning} |\n")
}

fn description(property: &Value, key: &str) -> String {
    let description = property["description"].as_str();
    let description =
        description.unwrap_or_else(|| panic!("the parser accepts {key}, so give it a doc comment"));
    description.split_whitespace().collect::<Vec<_>>().join(" ")
}
