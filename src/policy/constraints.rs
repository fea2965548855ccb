//! What the profile says about running a program: whether at all, by whom, and with what.

use std::path::{Path, PathBuf};

use regex::Regex;
use serde_json::{Map, Value};

use super::decide::is_host;
use super::patterns::reach;
use super::{Fact, Policy};
use crate::effects::{Args, address};
use crate::model::{Decision, Effect, Finding, Source, Word, paths, text};
use crate::rules::schema::{Constraint, ValueType};
use crate::rules::{Requirement, unversioned};

/// The arguments that constraints are checked against.
#[derive(Clone, Copy)]
pub enum Arguments<'a> {
    Command(&'a Args),
    Named(&'a Map<String, Value>),
}

/// The ways in which a profile stands in a program's way. A finding names one as its rule.
#[derive(Clone, Copy, PartialEq)]
pub enum Objection {
    Unlisted,
    Disabled,
    Role,
    Constraint,
    Approval,
}

impl Objection {
    pub fn named(rule: &str) -> Option<Self> {
        [Self::Unlisted, Self::Disabled, Self::Role, Self::Constraint, Self::Approval]
            .into_iter()
            .find(|objection| objection.rule() == rule)
    }

    fn rule(self) -> &'static str {
        match self {
            Self::Unlisted => "unlisted",
            Self::Disabled => "disabled",
            Self::Role => "role",
            Self::Constraint => "constraint",
            Self::Approval => "approval",
        }
    }

    fn decision(self) -> Decision {
        if self == Self::Approval { Decision::Ask } else { Decision::Deny }
    }
}

impl Arguments<'_> {
    /// Each value of an argument, with its type where it has one of its own.
    fn values(self, name: &str) -> Vec<(Word, Option<ValueType>)> {
        let untyped = |word: &Word| (word.clone(), None);
        match (self, name.parse::<usize>()) {
            (Self::Command(args), Ok(position)) => {
                args.operands.get(position.wrapping_sub(1)).map(untyped).into_iter().collect()
            }
            (Self::Command(args), _) if name == "*" => args.operands.iter().map(untyped).collect(),
            (Self::Command(args), _) if name.starts_with('-') => {
                args.values_even_if_undescribed(name).iter().map(untyped).collect()
            }
            (Self::Command(args), _) => args.operand(name).iter().map(untyped).collect(),
            (Self::Named(map), _) if name == "*" => map.values().flat_map(items).collect(),
            (Self::Named(map), _) => map.get(name).into_iter().flat_map(items).collect(),
        }
    }
}

fn items(value: &Value) -> Vec<(Word, Option<ValueType>)> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().map(typed).collect(),
        value => vec![typed(value)],
    }
}

fn typed(value: &Value) -> (Word, Option<ValueType>) {
    let own = match value {
        Value::String(text) => return (text.as_str().into(), Some(ValueType::String)),
        Value::Bool(_) => ValueType::Boolean,
        Value::Number(number) if !number.is_f64() => ValueType::Integer,
        Value::Number(_) => ValueType::Number,
        _ => return (Word::any(), None),
    };
    (value.to_string().as_str().into(), Some(own))
}

impl Policy<'_> {
    /// The profile's objection to running `name`, if it has one. `helper` is the program's file,
    /// where another program and not the agent started it.
    pub fn admit(
        &self,
        name: &str,
        helper: Option<&Path>,
        arguments: Arguments,
        cwd: &Word,
    ) -> Option<Finding> {
        let (objection, source, reason) = self.objection(name, helper, Some((arguments, cwd)))?;
        Some(Finding {
            effect: Effect::Run { program: name.to_owned() },
            tool: Some(name.into()),
            segment: None,
            decision: objection.decision(),
            rule: objection.rule().into(),
            source: Some(source),
            reason,
            safer: None,
            is_final: false,
            deferred: false,
        })
    }

    /// What the profile and the rules say to a program, whatever its arguments are.
    pub fn availability(&self, name: &str) -> Decision {
        let by_rules = self.decide(Fact {
            effect: Effect::Run { program: name.to_owned() },
            segment: None,
            tool: Some(name),
            args: None,
            site: None,
            network: None,
            is_recursive: false,
            tainted_by: None,
            is_nested: false,
            detail: None,
        });
        let by_profile = self.objection(name, None, None).map(|(it, ..)| it.decision());
        by_rules.decision.max(by_profile.unwrap_or(Decision::Allow))
    }

    /// The gravest objection. `call` holds the arguments, and the folder that they are given in.
    fn objection(
        &self,
        name: &str,
        helper: Option<&Path>,
        call: Option<(Arguments, &Word)>,
    ) -> Option<(Objection, Source, String)> {
        let profile = self.profile.names.first().copied().unwrap_or_default();
        let entry = self.profile.program(name);
        if let Some(entry) = entry.as_ref().filter(|entry| entry.disabled) {
            let reason = format!("The profile {profile} disables {name}.");
            return Some((Objection::Disabled, entry.source.clone(), reason));
        }
        let is_listed = || {
            matches!(call, Some((Arguments::Named(_), _))) && self.profile.lists_tool(name)
                || self.is_listed(name, helper)
        };
        if let Some(source) = self.profile.default_deny().filter(|_| !is_listed()) {
            let reason = format!("The profile {profile} does not list {name}.");
            return Some((Objection::Unlisted, source.clone(), reason));
        }
        let entry = entry?;
        let object = |objection, reason| Some((objection, entry.source.clone(), reason));
        if let Some(role) = entry.role.filter(|role| !self.profile.has_role(role)) {
            return object(Objection::Role, format!("{name} needs the role {role}."));
        }
        for (argument, constraint) in &entry.arguments {
            let check =
                |(arguments, cwd)| self.check_argument(constraint, arguments, argument, cwd);
            if let Some(Err(fault)) = call.map(check) {
                let reason = format!("The argument {argument} of {name} {fault}.");
                return object(Objection::Constraint, reason);
            }
        }
        let reason = format!("In the profile {profile}, {name} needs approval.");
        object(Objection::Approval, reason).filter(|_| entry.approval)
    }

    fn is_listed(&self, name: &str, helper: Option<&Path>) -> bool {
        let is_helper = |file: &Path| {
            self.profile.tables().flat_map(|table| table.helpers.iter()).any(
                |pattern| match pattern.contains('/') {
                    true => reach(pattern, file, self.at).is_some(),
                    false => fast_glob::glob_match(pattern, name) || pattern == unversioned(name),
                },
            )
        };
        self.profile.lists(name) || helper.is_some_and(is_helper)
    }

    fn check_argument(
        &self,
        constraint: &Constraint,
        arguments: Arguments,
        name: &str,
        cwd: &Word,
    ) -> Result<(), String> {
        if matches!(arguments, Arguments::Command(args) if args.vague) {
            return Err("cannot be checked, since a word is not known".into());
        }
        let values = arguments.values(name);
        if values.is_empty() && constraint.required {
            return Err("is required".into());
        }
        for requirement in constraint.requirements().filter(|_| !values.is_empty()) {
            let is_met = self.test_for(requirement, cwd);
            for (word, own_type) in &values {
                let value = word.as_str().ok_or("cannot be checked, since it is not known text")?;
                if !is_met(value, *own_type) {
                    let shown: String = text::redacted(word).chars().take(MAX_SHOWN).collect();
                    return Err(format!("must {requirement}, but is `{shown}`"));
                }
            }
        }
        Ok(())
    }

    fn test_for(
        &self,
        requirement: Requirement,
        cwd: &Word,
    ) -> impl Fn(&str, Option<ValueType>) -> bool {
        let regex = match requirement {
            Requirement::Regex(regex) => Regex::new(&format!("^(?:{regex})$")).ok(),
            _ => None,
        };
        move |value, own_type| match requirement {
            Requirement::Type(wanted) => has_type(value, own_type, wanted),
            Requirement::OneOf(values) => values.iter().any(|one| one == value),
            Requirement::Prefix(prefixes) => prefixes.iter().any(|it| value.starts_with(it)),
            Requirement::Regex(_) => regex.as_ref().is_some_and(|regex| regex.is_match(value)),
            Requirement::MaxLength(most) => value.chars().count() <= most,
            Requirement::Min(min) => number(value).is_some_and(|number| number >= min),
            Requirement::Max(max) => number(value).is_some_and(|number| number <= max),
            Requirement::Under(folders) => folders.iter().any(|it| self.is_under(value, it, cwd)),
            Requirement::Host(patterns) => address::host(&value.into())
                .is_some_and(|host| patterns.iter().any(|pattern| is_host(pattern, &host))),
        }
    }

    fn is_under(&self, value: &str, folder: &str, cwd: &Word) -> bool {
        // Many programs, and agents' own tools, expand a `~` that reaches them.
        let path = if value.starts_with('~') {
            self.expand(value)
        } else {
            Word::from(value).to_path_in(cwd)
        };
        let resolve = |path: PathBuf| paths::resolve(self.world, &path);
        let (path, folder) = (path.map(resolve), self.expand(folder).map(resolve));
        path.zip(folder).is_some_and(|(path, folder)| path.starts_with(folder))
    }
}

/// How many characters of a value a reason repeats.
const MAX_SHOWN: usize = 200;

fn number(value: &str) -> Option<f64> {
    value.parse::<f64>().ok().filter(|number| number.is_finite())
}

/// A command's words have no type of their own, and go by their spelling.
fn has_type(value: &str, own: Option<ValueType>, wanted: ValueType) -> bool {
    match (wanted, own) {
        (ValueType::Number, Some(ValueType::Integer)) | (ValueType::String, None) => true,
        (_, Some(own)) => own == wanted,
        (ValueType::Integer, None) => value.parse::<i128>().is_ok(),
        (ValueType::Number, None) => number(value).is_some(),
        (ValueType::Boolean, None) => matches!(value, "true" | "false"),
    }
}
