//! Counting the work that is done outside the evaluator, so that it is bounded too.

use std::cell::Cell;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::eval::Budget;
use crate::model::{Entry, FileKind, Repository, World};

/// The most steps for one request. A longer text does not earn more of these.
const MAX_STEPS: usize = 10_000_000;
/// In steps: opening a file or a folder, each entry of a folder, and looking up a user or a process.
const OPENING: usize = 150;
const ENTRY: usize = 8;
const LOOK_UP: usize = 1000;
/// A process group is found by going through all processes.
const PROCESSES: usize = 50;

/// The real machine, with a count of what has been asked of it.
pub(super) struct Meter<'a> {
    real: &'a dyn World,
    steps: Cell<usize>,
    /// Those that the budget has not been told of yet.
    bytes: Cell<usize>,
}

impl<'a> Meter<'a> {
    pub fn new(real: &'a dyn World) -> Self {
        Self { real, steps: Cell::new(0), bytes: Cell::new(0) }
    }

    pub fn charge(&self, steps: usize) {
        self.steps.update(|spent| spent + steps);
    }

    pub fn charge_copy(&self, bytes: usize) {
        self.bytes.update(|unpaid| unpaid + bytes);
    }

    pub fn is_within_steps(&self) -> bool {
        self.steps.get() <= MAX_STEPS
    }

    /// Says whether all that has been counted is within the limits. If not, evaluation ends too.
    pub fn settle(&self, budget: &mut Budget) -> bool {
        let is_within = budget.copy(self.bytes.take()) && self.is_within_steps();
        if !is_within {
            budget.steps = 0;
        }
        is_within
    }
}

impl World for Meter<'_> {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        self.real.variable(name)
    }

    fn variables(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        let all = self.real.variables();
        self.charge(all.iter().map(|(name, value)| name.len() + value.len()).sum());
        all
    }

    fn home_of(&self, user: &[u8]) -> Option<PathBuf> {
        self.charge(LOOK_UP);
        self.real.home_of(user)
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        self.charge(1);
        self.real.entry(path)
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        self.charge(1);
        self.real.link_target(path).inspect(|_| self.charge(OPENING))
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(OsString, FileKind)>> {
        self.real.list(folder, limit).inspect(|all| self.charge(OPENING + ENTRY * all.len()))
    }

    fn read(&self, path: &Path, limit: usize) -> Option<Vec<u8>> {
        let text = self.real.read(path, limit)?;
        self.charge(OPENING);
        self.charge_copy(text.len());
        Some(text)
    }

    fn repository(&self, path: &Path) -> Option<Rc<dyn Repository>> {
        self.charge(ENTRY);
        self.real.repository(path)
    }

    fn made_by_agent(&self, path: &Path) -> bool {
        self.charge(OPENING / 4);
        self.real.made_by_agent(path)
    }

    fn is_guard_process(&self, pid: i32) -> bool {
        self.charge(if pid < 0 { PROCESSES * LOOK_UP } else { LOOK_UP });
        self.real.is_guard_process(pid)
    }
}
