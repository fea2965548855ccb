//! `[tool.NAME]`: facts about a program's arguments and what it does with them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::fmt;
use std::rc::Rc;

use serde::de::value::MapAccessDeserializer;
use serde::de::{Error, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::step::from_name;
use super::{Condition, Does, Examples, Handler, Language, List, Prints, Step, Subject};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub aliases: List,
    /// Options without a value, each with all its spellings. `-i=` may have one attached.
    pub flags: List,
    /// Options with a value, each with all its spellings.
    pub values: BTreeMap<String, ValueKind>,
    /// Those of the `values` that take a name before their value, as in `--arg NAME VALUE`.
    pub pairs: List,
    /// Such as `SRC:place... DEST:place`.
    pub operands: String,
    /// Operands or options after whose start nothing is an option of this tool.
    pub options_until: List,
    /// Long options may be shortened.
    pub abbreviates: bool,
    /// `-name` is one option, the same as `--name`.
    pub single_dash: bool,
    pub effects: Vec<Step>,
    /// Conditions, any of which means that nothing is changed.
    pub dry_run: List,
    /// Its usual work is harmless, so an unknown word is not taken for a harmful option or task.
    pub routine: bool,
    pub prints: Option<Prints>,
    /// Variables, such as `PAGER`, whose value the tool gives to a shell.
    pub runs_variables: List,
    pub handler: Option<Handler>,
    pub language: Option<Language>,
    /// The credentials that belong to this tool, which the floor lets it read.
    pub credentials: List,
    /// Where the tool does its ordinary work, which the floor lets it write.
    pub writes: List,
    /// It gains privileges, as `sudo` does.
    pub privileged: bool,
    /// It mounts file systems, as `bwrap` does.
    pub mounts: bool,
    /// What it runs is started by a server, where the gate cannot see it.
    pub detaches: bool,
    /// By patterns for the first operands, such as `volume rm|prune` or `** delete-*`.
    pub verbs: BTreeMap<String, Verb>,
    pub examples: Examples,
    /// The answers of [`option`](Self::option) so far, since a long script asks again and again.
    #[serde(skip)]
    looked_up: RefCell<BTreeMap<String, Option<Described>>>,
}

/// An option's spellings, and the kind of its value if it takes one.
pub type Described = (Rc<str>, Option<ValueKind>);

/// Those of one option, without the mark that says it may have a value attached.
pub fn spellings(group: &str) -> impl Iterator<Item = &[u8]> {
    let all = group.as_bytes().split(u8::is_ascii_whitespace).filter(|one| !one.is_empty());
    all.map(|spelling| spelling.trim_suffix(b"="))
}

/// Described like a tool, or by the name of its hazard alone, or as `none`.
#[derive(Clone, Debug, Serialize)]
pub enum Verb {
    Harmless,
    Hazard(String),
    Described(Box<Tool>),
}

/// What a tool does with an option's value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(remote = "Self")]
pub enum ValueKind {
    Text,
    Does(Does),
    Code(Language),
}

#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub name: &'a str,
    pub kind: OperandKind,
    pub many: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OperandKind {
    Text,
    /// A local path, or `host:path`.
    Place,
    /// A local path, or an object store's `scheme://bucket/key` or `remote:path`.
    Bucket,
}

impl Tool {
    pub fn operands(&self) -> impl Iterator<Item = Operand<'_>> {
        self.operands.split_ascii_whitespace().filter_map(|text| Operand::parse(text).ok())
    }

    /// The option that is spelled `name`.
    pub fn option(&self, name: &str) -> Option<Described> {
        if let Some(known) = self.looked_up.borrow().get(name) {
            return known.clone();
        }
        let found = self.find_option(|spelling| spelling == name.as_bytes());
        self.looked_up.borrow_mut().insert(name.to_owned(), found.clone());
        found
    }

    /// The first option that has a spelling which `accepts` takes.
    pub fn find_option(&self, accepts: impl Fn(&[u8]) -> bool) -> Option<Described> {
        let values = self.values.iter().map(|(group, kind)| (group, Some(*kind)));
        let mut all = values.chain(self.flags.iter().map(|group| (group, None)));
        let (group, kind) = all.find(|(group, _)| spellings(group).any(&accepts))?;
        Some((group.as_str().into(), kind))
    }

    /// The tool itself, and each of its verbs that is described like one.
    pub fn with_verbs(&self) -> impl Iterator<Item = &Self> {
        std::iter::once(self).chain(self.verbs.values().filter_map(|verb| match verb {
            Verb::Described(verb) => Some(&**verb),
            _ => None,
        }))
    }

    pub fn has_operand(&self, name: &str) -> bool {
        self.operands().any(|operand| operand.name == name)
    }

    /// Whether the option is described as one that takes a value, or may have one attached.
    pub fn has_value(&self, option: &str) -> bool {
        let groups =
            self.values.keys().chain(self.flags.iter().filter(|group| group.contains('=')));
        groups.flat_map(|group| group.split(' ')).any(|one| one.trim_end_matches('=') == option)
    }

    pub(super) fn check(&self) -> Result<(), String> {
        self.check_within(None)?;
        self.verbs.iter().try_for_each(|(pattern, verb)| match verb {
            Verb::Described(verb) if !verb.verbs.is_empty() => {
                Err(format!("`{pattern}` has verbs of its own; write them as longer patterns"))
            }
            Verb::Described(verb) => {
                verb.check_within(Some(self)).map_err(|cause| format!("`{pattern}`: {cause}"))
            }
            _ => Ok(()),
        })
    }

    fn check_within(&self, parent: Option<&Self>) -> Result<(), String> {
        for text in self.operands.split_ascii_whitespace() {
            Operand::parse(text)?;
        }
        if self.operands().filter(|operand| operand.many).count() > 1 {
            return Err("only one operand can repeat".into());
        }
        let groups = self.flags.iter().chain(self.values.keys());
        if let Some(bad) = groups.flat_map(|group| group.split(' ')).find(|s| !s.starts_with('-')) {
            return Err(format!("`{bad}` is not an option"));
        }
        let has_value =
            |name| self.has_value(name) || parent.is_some_and(|tool| tool.has_value(name));
        let check = |subject, needs_value: bool| match subject {
            Subject::Operand(name) if !self.has_operand(name) => {
                Err(format!("`{name}` is not among the `operands`"))
            }
            Subject::Option(name) if needs_value && !has_value(name) => {
                Err(format!("`{name}` is not among the `values`"))
            }
            _ => Ok(()),
        };
        let mut conditions: Vec<&String> = self.dry_run.iter().collect();
        for step in &self.effects {
            conditions.extend(step.when.iter().chain(step.unless.iter()));
            conditions.extend(step.recursive.iter().filter(|text| *text != "always"));
            let subject =
                (!matches!(step.does, Does::Hazard | Does::Prints)).then_some(&step.subject);
            for text in subject.into_iter().chain(&step.on).flat_map(|text| text.split('|')) {
                check(Subject::parse(text), true)?;
            }
        }
        for condition in conditions.into_iter().flat_map(|text| Condition::alternatives(text)) {
            check(condition.subject, condition.patterns.is_some())?;
        }
        self.pairs.iter().try_for_each(|name| check(Subject::Option(name), true))?;
        self.options_until.iter().try_for_each(|name| check(Subject::parse(name), false))
    }
}

impl<'a> Operand<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        let one = text.trim_end_matches("...");
        let (name, kind) = match one.split_once(':') {
            Some((name, kind)) => (name, from_name(kind)?),
            None => (one, OperandKind::Text),
        };
        Ok(Self { name, kind, many: one != text })
    }
}

impl<'de> Deserialize<'de> for ValueKind {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        if !input.is_human_readable() {
            return Self::deserialize(input);
        }
        let name = String::deserialize(input)?;
        match (name.as_str(), from_name(&name), from_name(&name)) {
            ("text", ..) => Ok(Self::Text),
            (_, Ok(Does::Code | Does::Script | Does::Hazard | Does::Prints), _) => {
                Err(D::Error::custom(format!("`{name}` needs an entry in `effects`")))
            }
            (_, Ok(does), _) => Ok(Self::Does(does)),
            (_, _, Ok(language)) => Ok(Self::Code(language)),
            _ => Err(D::Error::custom(format!("`{name}` is not `text`, an effect or a language"))),
        }
    }
}

impl Serialize for ValueKind {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        Self::serialize(self, out)
    }
}

impl<'de> Deserialize<'de> for Verb {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        #[serde(remote = "Verb")]
        enum Compiled {
            Harmless,
            Hazard(String),
            Described(Box<Tool>),
        }
        if input.is_human_readable() {
            input.deserialize_any(NameOrTable)
        } else {
            Compiled::deserialize(input)
        }
    }
}

struct NameOrTable;

impl<'de> Visitor<'de> for NameOrTable {
    type Value = Verb;

    fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("a hazard's name, \"none\", or a table that describes the verb")
    }

    fn visit_str<E: Error>(self, name: &str) -> Result<Verb, E> {
        Ok(if name == "none" { Verb::Harmless } else { Verb::Hazard(name.to_owned()) })
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Verb, A::Error> {
        Box::deserialize(MapAccessDeserializer::new(table)).map(Verb::Described)
    }
}
