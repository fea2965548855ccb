//! A process's environment.

use std::rc::Rc;

use super::table::Table;
use super::{Taint, Word, World, secret};

/// The changes to the real environment. Cheap to clone.
#[derive(Clone, Debug, Default)]
pub struct Env {
    cleared: bool,
    changes: Table<Option<Word>>,
    /// How many names `changes` holds.
    count: usize,
}

impl Env {
    pub fn empty() -> Self {
        Self { cleared: true, ..Self::default() }
    }

    pub fn get(&self, name: &[u8], world: &dyn World) -> Option<Word> {
        match self.changes.get(name) {
            Some(change) => Option::clone(change),
            None if self.cleared => None,
            None => Some(inherited(name, world.variable(name)?)),
        }
    }

    /// Like [`get`](Self::get), for a value that is never shown, so that its taint is not needed.
    pub fn plain(&self, name: &[u8], world: &dyn World) -> Option<Word> {
        match self.changes.get(name) {
            None if !self.cleared => world.variable(name).map(Word::from),
            change => Option::clone(change?),
        }
    }

    /// Sets a variable, or removes it with `None`.
    pub fn set(&mut self, name: &[u8], value: Option<Word>) {
        self.count += usize::from(self.changes.get(name).is_none());
        self.changes.set(name, Some(Rc::new(value)));
    }

    /// How many variables the command itself has set or removed.
    pub fn change_count(&self) -> usize {
        self.count
    }

    /// The value that the command itself has given a variable.
    pub fn assigned_to(&self, name: &[u8]) -> Option<&Word> {
        Option::as_ref(self.changes.get(name)?)
    }

    /// The variables that the command itself has set, sorted by name.
    pub fn assigned(&self) -> impl Iterator<Item = (&[u8], &Word)> {
        let changes = self.changes.entries().into_iter();
        changes.filter_map(|(name, value)| Some((&**name, value.as_ref()?)))
    }

    pub fn all(&self, world: &dyn World) -> Vec<(Vec<u8>, Word)> {
        let real = if self.cleared { Vec::new() } else { world.variables() };
        real.into_iter()
            .filter(|(name, _)| self.changes.get(name).is_none())
            .map(|(name, value)| (name.clone(), inherited(&name, value)))
            .chain(self.assigned().map(|(name, value)| (name.to_vec(), value.clone())))
            .collect()
    }
}

fn inherited(name: &[u8], value: Vec<u8>) -> Word {
    if secret::is_secret_variable(name, &value) {
        Word::from(value).tainted(&Taint::secret(&format!("${}", String::from_utf8_lossy(name))))
    } else {
        value.into()
    }
}
