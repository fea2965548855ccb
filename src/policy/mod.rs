//! From effects to a verdict: where a path is, what would be lost, and what the rules say.

mod constraints;
mod decide;
mod names;
mod patterns;
mod places;
mod search;
mod secrets;
mod unique;

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

pub use constraints::{Arguments, Objection};
pub use decide::Fact;
pub use names::is_disposable;
pub use search::{Candidate, selects};
pub use secrets::plainly_ignores;
pub use unique::{Item, State, Work};

use crate::model::{Situation, World};
use crate::rules::{ActiveProfile, Rules};

/// The rules as they apply to one request.
pub struct Policy<'a> {
    pub rules: &'a Rules,
    pub profile: ActiveProfile<'a>,
    pub at: &'a Situation,
    /// The machine as it is before the command runs.
    pub world: &'a dyn World,
    /// The linked worktrees that the command itself adds.
    pub new_worktrees: Vec<PathBuf>,
    places: OnceCell<patterns::PlacePatterns<'a>>,
    meanings: RefCell<patterns::Meanings>,
    /// Whether each file with a secret's name that has been read holds one.
    holds_secret: RefCell<BTreeMap<PathBuf, bool>>,
    linked_secrets: RefCell<BTreeSet<PathBuf>>,
}

impl<'a> Policy<'a> {
    pub fn new(
        rules: &'a Rules,
        profile: ActiveProfile<'a>,
        at: &'a Situation,
        world: &'a dyn World,
    ) -> Self {
        Self {
            rules,
            profile,
            at,
            world,
            new_worktrees: Vec::new(),
            places: OnceCell::new(),
            meanings: RefCell::default(),
            holds_secret: RefCell::default(),
            linked_secrets: RefCell::default(),
        }
    }
}
