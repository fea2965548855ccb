//! The schema of rules files, and their loading, validation and layering.

mod builtin;
mod compiled;
mod lint;
mod load;
pub mod narrow;
mod path_patterns;
mod profile;
mod requirement;
pub mod schema;

use std::cell::RefCell;
use std::path::Path;
use std::rc::Rc;

pub use load::settings_in;
pub use narrow::narrow_rule;
pub use path_patterns::{Sway, literal_pattern};
pub use profile::ActiveProfile;
pub use requirement::Requirement;
pub use schema::unversioned;
use schema::{List, Policy, Tool, Tools};

use sha2::{Digest, Sha256};

use crate::model::settings::Settings;

/// How many hexadecimal digits name a version of the policy.
const VERSION_DIGITS: usize = 12;

/// All layers, validated.
#[derive(Debug)]
pub struct Rules {
    pub settings: Settings,
    /// What was left out of a project's file because it would loosen, with file and line.
    pub ignored: Vec<String>,
    /// No file had to be parsed.
    pub was_compiled: bool,
    layers: Vec<Loaded>,
    version: String,
    decoded: RefCell<foldhash::HashMap<String, Option<Rc<Tool>>>>,
}

/// One layer's rules.
#[derive(Debug)]
pub struct Loaded {
    pub layer: Layer,
    pub file: Rc<str>,
    pub policy: Policy,
    /// Empty for the built-in layer, whose tools are decoded one by one.
    pub tools: Tools,
}

/// A rules file as it was read from disk.
#[derive(Clone, Copy, Debug)]
pub struct RulesFile<'a> {
    pub layer: Layer,
    pub path: &'a Path,
    pub bytes: &'a [u8],
}

/// In the order in which layers apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Layer {
    BuiltIn,
    System,
    Operator,
    Project,
}

impl Layer {
    /// The layers that are read from disk.
    pub const FILES: [Self; 3] = [Self::System, Self::Operator, Self::Project];

    pub fn name(self) -> &'static str {
        match self {
            Self::BuiltIn => "built-in",
            Self::System => "system",
            Self::Operator => "operator",
            Self::Project => "project",
        }
    }
}

/// Names the file, the line and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{file}:{line}: {cause}")]
pub struct RulesError {
    file: String,
    line: u32,
    cause: String,
}

impl Rules {
    /// Identifies the built-in rules and the files in force.
    pub fn version(&self) -> String {
        self.version.clone()
    }

    pub fn layers(&self) -> &[Loaded] {
        &self.layers
    }

    /// The items of one list, from all layers.
    pub fn list<'a>(
        &'a self,
        pick: impl Fn(&'a Policy) -> &'a List,
    ) -> impl Iterator<Item = &'a str> {
        self.layers.iter().flat_map(move |loaded| pick(&loaded.policy).iter().map(String::as_str))
    }

    /// The description of a program. `python3.12` falls back to `python`, and `mkfs.xfs` to `mkfs.*`.
    pub fn tool(&self, program: &str) -> Option<Rc<Tool>> {
        if let Some(known) = self.decoded.borrow().get(program) {
            return known.clone();
        }
        let found = (self.describe(program))
            .or_else(|| self.describe(unversioned(program)))
            .or_else(|| self.describe(&format!("{}.*", program.split_once('.')?.0)))
            .map(Rc::new);
        self.decoded.borrow_mut().insert(program.to_owned(), found.clone());
        found
    }

    /// The names and aliases of all built-in tools.
    pub fn built_in_tools() -> impl Iterator<Item = &'static str> {
        builtin::tool_names()
    }

    fn describe(&self, program: &str) -> Option<Tool> {
        let mut written = self.layers.iter().rev().flat_map(|loaded| &loaded.tools);
        written
            .find(|(name, tool)| {
                *name == program || tool.value.aliases.iter().any(|a| a == program)
            })
            .map(|(_, tool)| tool.value.clone())
            .or_else(|| builtin::tool(program))
    }
}

/// Names the built-in rules together with these files.
pub fn version_of(files: &[RulesFile]) -> String {
    version_in(&digest_of(files)).to_owned()
}

fn version_in(digest: &str) -> &str {
    digest.get(..VERSION_DIGITS).unwrap_or(digest)
}

fn digest_of(files: &[RulesFile]) -> String {
    if files.is_empty() {
        return builtin::DIGEST.to_owned();
    }
    let mut digest = Sha256::new_with_prefix(builtin::DIGEST);
    for file in files {
        digest.update([file.layer as u8]);
        digest.update((file.bytes.len() as u64).to_le_bytes());
        digest.update(file.bytes);
    }
    hex::encode(digest.finalize())
}
