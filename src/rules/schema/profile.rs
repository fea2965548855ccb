//! `[profile.NAME]`: which programs may run, for whom, and with which arguments.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{LazyList, List};

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Profile {
    pub extends: Option<String>,
    /// Programs that are not listed are denied.
    pub default_deny: Option<bool>,
    /// Any fetch, and text from issues and pull requests, taints the run.
    pub distrusts_fetches: Option<bool>,
    pub programs: LazyList,
    /// Names or paths of programs that only a listed program may start, such as a linker.
    pub helpers: LazyList,
    /// An agent's own tools, as a hook sees them. Some share their names with programs.
    pub tools: LazyList,
    /// Programs and tools that need more said of them.
    pub program: BTreeMap<String, Program>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Program {
    pub description: Option<String>,
    pub disabled: Option<bool>,
    pub approval: Option<bool>,
    pub role: Option<String>,
    /// By option, operand name or position; for an agent's own tool, by the argument's name.
    pub arguments: BTreeMap<String, Constraint>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Constraint {
    pub required: bool,
    #[serde(rename = "type")]
    pub value_type: Option<ValueType>,
    #[serde(rename = "enum")]
    pub one_of: List,
    pub prefix: List,
    /// Must match the whole value.
    pub regex: Option<String>,
    pub max_length: Option<usize>,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub under: List,
    pub host: List,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ValueType {
    String,
    Integer,
    Number,
    Boolean,
}

impl Profile {
    pub(super) fn check(&self) -> Result<(), String> {
        for (name, constraint) in self.program.values().flat_map(|program| &program.arguments) {
            if let Some(Err(error)) = constraint.regex.as_deref().map(regex_syntax::parse) {
                return Err(format!("the regex for `{name}` is not valid: {error}"));
            }
            if constraint.min.iter().chain(&constraint.max).any(|bound| bound.is_nan()) {
                return Err(format!("a bound for `{name}` is not a number"));
            }
            if constraint.min.zip(constraint.max).is_some_and(|(min, max)| min > max) {
                return Err(format!("`min` is above `max` for `{name}`"));
            }
        }
        Ok(())
    }
}
