//! Editing an agent's JSON settings, and leaving the rest of the text as it is.

use anyhow::{Context, Result, ensure};
use jsonc_parser::ParseOptions;
use jsonc_parser::cst::{CstInputValue, CstNode, CstObject, CstRootNode};
use serde_json::Value;

use super::hook;
use super::settings::Hook;

const BOM: &str = "\u{feff}";

/// A JSON object, with its comments and layout.
pub struct Json {
    root: CstRootNode,
    object: CstObject,
    has_bom: bool,
}

const DIALECT: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

impl Json {
    pub fn parse(text: &str) -> Result<Self> {
        let body = text.trim_prefix(BOM);
        let root = CstRootNode::parse(body, &DIALECT)?;
        let object = root.object_value_or_create().context("it is not a JSON object")?;
        Ok(Self { root, object, has_bom: body.len() < text.len() })
    }

    pub fn text(&self) -> String {
        format!("{}{}", if self.has_bom { BOM } else { "" }, self.root)
    }

    /// Whether nothing is left, not even a comment.
    pub fn is_blank(&self) -> bool {
        self.root.to_string().split_whitespace().collect::<String>() == "{}"
    }

    /// Of two equal keys, the last counts, as it does for the agent.
    pub fn get(&self, path: &[&str]) -> Option<Value> {
        let whole = value_of(&self.object.clone().into())?;
        path.iter().try_fold(&whole, |value, key| value.get(key)).cloned()
    }

    pub fn set(&self, path: &[&str], value: &Value) -> Result<()> {
        let (key, parents) = path.split_last().context("no key is named")?;
        let parent = self.make(parents)?;
        require_single(&parent, key)?;
        match parent.get(key) {
            Some(_) if self.get(path).as_ref() == Some(value) => {}
            Some(property) => property.set_value(input(value)),
            None => drop(parent.append(key, input(value))),
        }
        Ok(())
    }

    /// Removes a key, and the objects that held nothing else.
    pub fn remove(&self, path: &[&str]) {
        let Some((key, parents)) = path.split_last() else { return };
        let Some(parent) = self.find(parents) else { return };
        if let Some(property) = parent.get(key) {
            property.remove();
            if parent.properties().is_empty() {
                self.remove(parents);
            }
        }
    }

    /// Lists the hook, in the place of an earlier entry of ours. Returns its position.
    pub fn add_hook(&self, hook: &Hook) -> Result<usize> {
        let hooks = self.make(&["hooks"])?;
        require_single(&hooks, hook.event())?;
        let list = hooks.array_value_or_create(hook.event());
        let list = list.with_context(|| format!("hooks.{} is not a list", hook.event()))?;
        let (entry, elements) = (hook.entry(), list.elements());
        let Some(position) = elements.iter().position(is_ours) else {
            list.append(input(&entry));
            return Ok(elements.len());
        };
        let stale = elements.get(position).filter(|old| value_of(old).as_ref() != Some(&entry));
        stale.and_then(CstNode::as_object).map(|old| old.replace_with(input(&entry)));
        Ok(position)
    }

    /// Returns the position that the hook had.
    pub fn remove_hook(&self, hook: &Hook) -> Option<usize> {
        let elements = self.find(&["hooks"])?.array_value(hook.event())?.elements();
        let position = elements.iter().position(is_ours)?;
        match elements.len() {
            1 => self.remove(&["hooks", hook.event()]),
            _ => elements.into_iter().nth(position)?.remove(),
        }
        Some(position)
    }

    fn find(&self, path: &[&str]) -> Option<CstObject> {
        path.iter().try_fold(self.object.clone(), |object, key| object.object_value(key))
    }

    fn make(&self, path: &[&str]) -> Result<CstObject> {
        path.iter().try_fold(self.object.clone(), |object, key| {
            require_single(&object, key)?;
            object.object_value_or_create(key).with_context(|| format!("{key} is not an object"))
        })
    }
}

/// An agent obeys the last of two equal keys, and we would edit the first.
fn require_single(object: &CstObject, key: &str) -> Result<()> {
    let names = object.properties().into_iter().filter_map(|one| one.decoded_name());
    ensure!(names.filter(|name| name == key).count() < 2, "it has the key {key} twice");
    Ok(())
}

/// Whether an entry in a list of hooks calls guardsh, and nothing else.
fn is_ours(entry: &CstNode) -> bool {
    let calls_us = |handler: &Value| {
        let command = handler.get("command").or(handler.get("bash")).and_then(Value::as_str);
        command.is_some_and(|command| hook::arguments_in(command.as_bytes()).is_some())
    };
    value_of(entry).is_some_and(|entry| match entry.get("hooks").and_then(Value::as_array) {
        Some(handlers) => !handlers.is_empty() && handlers.iter().all(calls_us),
        None => calls_us(&entry),
    })
}

fn value_of(node: &CstNode) -> Option<Value> {
    jsonc_parser::parse_to_serde_value(&node.to_string(), &DIALECT).ok()
}

fn input(value: &Value) -> CstInputValue {
    match value {
        Value::Null => CstInputValue::Null,
        Value::Bool(value) => CstInputValue::Bool(*value),
        Value::Number(number) => CstInputValue::Number(number.to_string()),
        Value::String(text) => CstInputValue::String(text.clone()),
        Value::Array(items) => CstInputValue::Array(items.iter().map(input).collect()),
        Value::Object(map) => CstInputValue::Object(
            map.iter().map(|(key, item)| (key.clone(), input(item))).collect(),
        ),
    }
}
