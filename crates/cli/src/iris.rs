//! Reading the `config.yaml` of iris-mcp as dogwatch's own settings.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use dogwatch_agents::McpServer;
use dogwatch_config::{expand_home, parse_duration, spell_duration};
use serde_json::Value;
use toml_edit::{Array, Table, value};

type Variables = BTreeMap<String, String>;

#[derive(Default)]
pub struct Import {
    /// Our key, theirs, and the value.
    pub pool: Vec<(&'static str, &'static str, toml_edit::Value)>,
    pub teams: Vec<(String, Table)>,
    /// Each key that has no counterpart or can't be read, with the reason.
    pub left: Vec<String>,
}

/// iris-mcp runs no other, and the flags that a team is given here are its own.
const AGENT: &str = "claude";
const NO_COUNTERPART: &str = "dogwatch has no such setting";

pub fn usual_file() -> PathBuf {
    let variable = |name| std::env::var_os(name).filter(|path| !path.is_empty()).map(PathBuf::from);
    variable("IRIS_CONFIG_PATH")
        .unwrap_or_else(|| variable("IRIS_HOME").unwrap_or_else(|| "~/.iris".into()).join("config.yaml"))
}

/// Relative paths start at `folder`.
pub fn read(text: &str, folder: &Path, variables: &Variables) -> Result<Import, String> {
    let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
    let root = serde_saphyr::from_str_with_options(text, options).map_err(|error| error.to_string())?;
    let sections =
        Value::as_object(&root).filter(|it| it.contains_key("teams") || it.contains_key("settings"));
    let sections = sections.ok_or("it has neither `teams` nor `settings`")?;
    let mut reader = Reader { folder, variables, import: Import::default() };
    for (section, contents) in sections {
        match (section.as_str(), contents) {
            ("settings", Value::Object(keys)) => keys.iter().for_each(|(key, it)| reader.setting(key, it)),
            ("teams", Value::Object(teams)) => teams.iter().for_each(|(name, it)| reader.team(name, it)),
            ("settings" | "teams", Value::Null) => {}
            ("settings" | "teams", _) => return Err(format!("`{section}` is not a map of names to values")),
            _ => reader.leave(section, NO_COUNTERPART),
        }
    }
    Ok(reader.import)
}

struct Reader<'a> {
    folder: &'a Path,
    variables: &'a Variables,
    import: Import,
}

impl Reader<'_> {
    fn leave(&mut self, key: &str, why: &str) {
        self.import.left.push(format!("{key}: {why}"));
    }

    fn setting(&mut self, key: &str, given: &Value) {
        let carried = match key {
            "maxProcesses" => self.count(given).map(|count| ("max_processes", "maxProcesses", count.into())),
            "idleTimeout" => self.duration(given).map(|span| ("idle_timeout", "idleTimeout", span.into())),
            _ => Err(NO_COUNTERPART.to_owned()),
        };
        match carried {
            Ok(setting) => self.import.pool.push(setting),
            Err(why) => self.leave(&format!("settings.{key}"), &why),
        }
    }

    fn team(&mut self, name: &str, given: &Value) {
        match self.team_keys(name, given) {
            Ok(keys) => self.import.teams.push((name.to_owned(), keys)),
            Err(why) => self.leave(&format!("teams.{name}"), &why),
        }
    }

    fn team_keys(&mut self, name: &str, given: &Value) -> Result<Table, String> {
        if !given["remote"].is_null() {
            return Err("it runs on another host".to_owned());
        }
        let path = self.text(&given["path"]).map_err(|why| format!("its path can't be read: {why}"))?;
        let (mut keys, mut args) = (Table::new(), Array::new());
        keys["path"] = value(self.path(&path)?);
        keys["agent"] = value(AGENT);
        for (key, given) in given.as_object().into_iter().flatten().filter(|(_, given)| !given.is_null()) {
            let mut set = |key, text: String| drop(keys.insert(key, value(text)));
            let mut pass = |flag: &str, text: String| {
                args.extend([flag, &text].into_iter().filter(|_| !text.is_empty()))
            };
            let carried = match key.as_str() {
                "path" => Ok(()),
                "description" => self.text(given).map(|text| set("description", text)),
                "idleTimeout" => self.duration(given).map(|span| set("idle_timeout", span)),
                "grantPermission" => self.permissions(given).map(|word| set("permissions", word.to_owned())),
                "allowedTools" => self.tools(given).map(|tools| pass("--allowedTools", tools)),
                "appendSystemPrompt" => self.text(given).map(|text| pass("--append-system-prompt", text)),
                "disallowedTools" => {
                    // Without it, the team could do more than its owner allowed.
                    let tools = self.tools(given).map_err(|why| format!("its {key} can't be read: {why}"))?;
                    pass("--disallowedTools", tools);
                    Ok(())
                }
                _ => Err(NO_COUNTERPART.to_owned()),
            };
            carried.unwrap_or_else(|why| self.leave(&format!("teams.{name}.{key}"), &why));
        }
        keys.extend((!args.is_empty()).then_some(("args", args)));
        Ok(keys)
    }

    fn path(&self, typed: &str) -> Result<String, String> {
        if typed.is_empty() {
            return Err("its path is empty".to_owned());
        }
        // By its text alone, as iris-mcp does.
        let mut path = PathBuf::new();
        for part in self.folder.join(expand_home(Path::new(typed))).components() {
            if part == Component::ParentDir { _ = path.pop() } else { path.push(part) }
        }
        Ok(dogwatch_config::abbreviate_home(&path))
    }

    fn permissions(&self, given: &Value) -> Result<&'static str, String> {
        match self.text(given)?.to_lowercase().as_str() {
            "yes" | "true" => Ok("allow"),
            "no" | "false" => Ok("deny"),
            "ask" => Ok("ask"),
            other => Err(format!("{other:?} is not yes, no or ask, so its requests go to the inbox")),
        }
    }

    /// Rules about iris-mcp's own tools are for ours, which have the same names.
    fn tools(&self, given: &Value) -> Result<String, String> {
        let listed = given.as_array().map_or(std::slice::from_ref(given), Vec::as_slice);
        let rules = listed.iter().map(|rule| self.text(rule)).collect::<Result<Vec<_>, _>>()?.join(",");
        let ours = |rule: &str| match rule.trim().strip_prefix("mcp__iris") {
            Some(tool) if tool.is_empty() || tool.starts_with("__") => {
                format!("mcp__{}{tool}", McpServer::NAME)
            }
            _ => rule.to_owned(),
        };
        Ok(rules.split(',').map(ours).collect::<Vec<_>>().join(","))
    }

    fn count(&self, given: &Value) -> Result<i64, String> {
        let text = self.text(given)?;
        let count = text.parse::<f64>().ok().filter(|count| count.fract() == 0.0);
        let count = count.filter(|count| (1.0..=f64::from(u32::MAX)).contains(count));
        count.map(|count| count as i64).ok_or_else(|| format!("{text:?} is not a whole number above 0"))
    }

    fn duration(&self, given: &Value) -> Result<String, String> {
        let text = self.text(given)?;
        let span =
            text.parse::<f64>().ok().and_then(|millis| Duration::try_from_secs_f64(millis / 1000.0).ok());
        let spelled =
            span.map(spell_duration).ok_or_else(|| format!("{text:?} is not a number of milliseconds"))?;
        parse_duration(&spelled).map(|_| spelled)
    }

    fn text(&self, given: &Value) -> Result<String, String> {
        match given {
            Value::String(text) => expanded(text, self.variables).map(|text| text.trim().to_owned()),
            Value::Number(_) | Value::Bool(_) => Ok(given.to_string()),
            Value::Null => Err("it is missing".to_owned()),
            Value::Array(_) | Value::Object(_) => Err("it is not a single value".to_owned()),
        }
    }
}

/// `${NAME}` and `${NAME:-default}`, as a shell reads them. Other text stays as it is.
fn expanded(mut text: &str, variables: &Variables) -> Result<String, String> {
    let mut whole = String::new();
    while let Some((before, (inside, after))) =
        text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?)))
    {
        let (name, default) = inside.split_once(":-").map_or((inside, None), |(name, it)| (name, Some(it)));
        let is_name = !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_');
        let set = variables.get(name).map(String::as_str).filter(|set| !set.is_empty() || default.is_none());
        whole += before;
        match set.or(default) {
            _ if !is_name => whole += &format!("${{{inside}}}"),
            Some(value) => whole += value,
            None => return Err(format!("the variable {name} is not set")),
        }
        if whole.len() as u64 > dogwatch_config::LARGEST_FILE {
            return Err("it expands to more than 1 MiB".to_owned());
        }
        text = after;
    }
    Ok(whole + text)
}
