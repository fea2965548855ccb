//! The schema of a rules file. `docs/rules.md` is its reference.
//!
//! The build script compiles the built-in files with this same module, so it uses nothing of the
//! crate but `model::class`. Each type reads TOML and, for what was compiled, postcard.

mod handler;
mod list;
mod profile;
mod rollout;
mod rule;
mod rule_set;
mod step;
mod tool;

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use serde::{Deserialize, Serialize};
use toml::Spanned;

pub use handler::Handler;
pub use list::{LazyList, List};
pub use profile::{Constraint, Profile, Program, ValueType};
pub use rollout::Rollout;
pub use rule::{EffectKind, Matcher, Network, Rule};
pub use rule_set::RuleSet;
pub use step::{Condition, Does, Language, Prints, Step, Subject};
pub use tool::{Operand, OperandKind, Tool, ValueKind, Verb, spellings};

use crate::model::Decision;

/// The version of the format that this release writes, and the newest that it reads.
pub const VERSION: u32 = 1;

/// What requires this role is never available to an agent, whatever a later layer says.
pub const INTERNAL_ROLE: &str = "internal";

/// Commands, each with the verdict that it must get.
pub type Examples = BTreeMap<String, Decision>;

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Document {
    version: Option<Spanned<u32>>,
    defaults: WrittenDefaults,
    places: Places,
    files: Files,
    hosts: Hosts,
    untrusted: Untrusted,
    roles: BTreeMap<Spanned<String>, List>,
    rollout: Option<Spanned<Rollout>>,
    profile: BTreeMap<Spanned<String>, Profile>,
    tool: BTreeMap<Spanned<String>, Tool>,
    rule: Vec<Spanned<Rule>>,
}

/// Everything in a file but its tools, checked.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Policy {
    pub defaults: Defaults,
    pub places: Places,
    pub files: Files,
    pub hosts: Hosts,
    pub untrusted: Untrusted,
    /// Each role, with the roles that it includes.
    pub roles: BTreeMap<String, Located<List>>,
    pub rollout: Option<Located<Rollout>>,
    pub profiles: BTreeMap<String, Located<Profile>>,
    pub rules: RuleSet,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Located<T> {
    pub line: u32,
    pub value: T,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct WrittenDefaults {
    profile: Option<Spanned<String>>,
    role: Option<Spanned<String>>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Defaults {
    pub profile: Option<Located<String>>,
    pub role: Option<Located<String>>,
}

/// Path patterns. Each covers what lies beneath it too.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Places {
    pub temporary: List,
    pub cache: List,
    pub sink: List,
    pub startup: List,
    pub credentials: List,
    pub system: List,
    pub device: List,
    /// Exceptions inside any of the above.
    pub outside: List,
    /// Trees that are never wiped whole.
    pub vital: List,
    /// Where the floor lets programs write, though a command that says so is judged as usual.
    pub unconfined: List,
}

impl Places {
    pub fn lists(&mut self) -> [&mut List; 10] {
        let Self {
            temporary,
            cache,
            sink,
            startup,
            credentials,
            system,
            device,
            outside,
            vital,
            unconfined,
        } = self;
        [temporary, cache, sink, startup, credentials, system, device, outside, vital, unconfined]
    }
}

/// Patterns for the name of a file or a folder.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Files {
    /// Always made by a tool.
    pub generated: LazyList,
    /// Made by a tool where git ignores them, or where there is no git.
    pub output: LazyList,
    /// Made by a tool only where git ignores them.
    pub output_if_ignored: LazyList,
    pub secret: List,
    /// Exceptions to `secret`.
    pub template: List,
}

#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hosts {
    pub listed: List,
}

/// What taints an agent's run, besides a fetch from an unlisted host.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Untrusted {
    pub tools: List,
    pub paths: List,
}

/// A fault in a rules file.
#[derive(Debug)]
pub struct Fault {
    pub line: u32,
    pub cause: String,
}

/// Turns offsets in a text into line numbers.
pub struct Lines(Vec<usize>);

impl Lines {
    pub fn of(text: &str) -> Self {
        Self(text.match_indices('\n').map(|(offset, _)| offset).collect())
    }

    pub fn at(&self, span: &Range<usize>) -> u32 {
        u32::try_from(self.0.partition_point(|&end| end < span.start) + 1).unwrap_or(u32::MAX)
    }

    pub fn fault(&self, error: &toml::de::Error) -> Fault {
        let line = error.span().map_or(1, |span| self.at(&span));
        Fault { line, cause: error.message().trim_end().to_owned() }
    }
}

pub type Tools = BTreeMap<String, Located<Tool>>;

impl Document {
    /// Checks what serde cannot, and notes where each entry is.
    pub fn check(self, lines: &Lines) -> Result<(Policy, Tools), Fault> {
        if let Some(version) = self.version.filter(|version| *version.get_ref() != VERSION) {
            let cause = format!("this guardsh reads version {VERSION} of the format only");
            return Err(Fault { line: lines.at(&version.span()), cause });
        }
        let mut ids = HashSet::with_capacity(self.rule.len());
        if let Some(rule) = self.rule.iter().find(|rule| !ids.insert(&rule.get_ref().id)) {
            let cause = format!("the id `{}` is used twice", rule.get_ref().id);
            return Err(Fault { line: lines.at(&rule.span()), cause });
        }
        let rules = self.rule.into_iter().map(|rule| {
            let mut rule = locate(lines.at(&rule.span()), rule.into_inner(), Rule::check)?;
            rule.value.is_final |= rule.value.role.as_deref() == Some(INTERNAL_ROLE);
            Ok(rule)
        });
        let rules = rules.collect::<Result<_, _>>()?;
        let located = |name: Spanned<String>| Located {
            line: lines.at(&name.span()),
            value: name.into_inner(),
        };
        let WrittenDefaults { profile, role } = self.defaults;
        let rollout =
            self.rollout.map(|it| locate(lines.at(&it.span()), it.into_inner(), Rollout::check));
        let policy = Policy {
            defaults: Defaults { profile: profile.map(located), role: role.map(located) },
            places: self.places,
            files: self.files,
            hosts: self.hosts,
            untrusted: self.untrusted,
            roles: locate_all(self.roles, lines, |_| Ok(()))?,
            rollout: rollout.transpose()?,
            profiles: locate_all(self.profile, lines, Profile::check)?,
            rules,
        };
        Ok((policy, locate_all(self.tool, lines, Tool::check)?))
    }
}

/// A program's name without its version: `python` for `python3.12`.
pub fn unversioned(program: &str) -> &str {
    program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.' || c == '-')
}

fn locate<T>(
    line: u32,
    value: T,
    check: impl FnOnce(&T) -> Result<(), String>,
) -> Result<Located<T>, Fault> {
    check(&value).map_err(|cause| Fault { line, cause })?;
    Ok(Located { line, value })
}

fn locate_all<T>(
    entries: BTreeMap<Spanned<String>, T>,
    lines: &Lines,
    check: fn(&T) -> Result<(), String>,
) -> Result<BTreeMap<String, Located<T>>, Fault> {
    let located = entries.into_iter().map(|(name, value)| {
        let named = |value: &T| check(value).map_err(|cause| format!("`{name}`: {cause}"));
        let value = locate(lines.at(&name.span()), value, named)?;
        Ok((name.into_inner(), value))
    });
    located.collect()
}
