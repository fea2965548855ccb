//! What a tool's description may ask about the machine, and about the segments before its own.

use std::path::{Path, PathBuf};

use super::Judge;
use super::loss::Certainties;
use crate::effects::git::GitEvent;
use crate::effects::lines::exact_expression;
use crate::effects::{Scene, Truth};
use crate::eval::Runner;
use crate::model::{Expression, Segment, Word, World, paths};
use crate::rules::Rules;

/// A filter past these limits may let any file through.
const MOST_EXPRESSIONS: usize = 256;
const LONGEST_EXPRESSION: usize = 1024;

impl Scene for Judge<'_> {
    fn world(&self) -> &dyn World {
        &self.overlay
    }

    fn rules(&self) -> &Rules {
        self.policy.rules
    }

    fn contents(&self, path: &Word, process: &Segment) -> Word {
        self.data(path, process, true)
    }

    fn git_events(&self, process: &Segment) -> Vec<(&GitEvent, bool)> {
        self.meter.charge(self.git_events.len() / 2);
        let past = Certainties::of(&process.past);
        let events = self.git_events.iter();
        events.map(|(id, event)| (event, past.get(*id) == Some(true))).collect()
    }

    fn new_tree(&self, folder: &Path, process: &Segment) -> Option<Option<PathBuf>> {
        let tree = self.new_trees.iter().rfind(|tree| paths::is_within(folder, &tree.top))?;
        self.meter.charge(self.git_events.len() / 4);
        let is_sure = Certainties::of(&process.past).get(tree.made_by) == Some(true)
            && self.vacancy(&tree.top.join(".git"), process) == Truth::No;
        // Where there is no other repository, the command has no other to work on.
        (is_sure || self.overlay.repository(folder).is_none()).then(|| tree.linked_to.clone())
    }

    fn is_vacated(&self, path: &Path, process: &Segment) -> Truth {
        self.vacancy(path, process)
    }

    fn files_may_have_appeared(&self) -> bool {
        Runner::files_may_have_appeared(self)
    }

    fn expression(&self, source: &str, ignore_case: bool) -> Option<Expression> {
        let mut known = self.expressions.borrow_mut();
        let key = (source.to_owned(), ignore_case);
        if source.len() > LONGEST_EXPRESSION || known.len() >= MOST_EXPRESSIONS {
            return known.get(&key).cloned()?;
        }
        known.entry(key).or_insert_with(|| exact_expression(source, ignore_case)).clone()
    }

    fn afford(&self, steps: usize) -> bool {
        self.meter.charge(steps);
        self.meter.is_within_steps()
    }

    fn fresh(&self) -> u32 {
        self.fresh.replace(self.fresh.get() + 1)
    }
}
