//! Values at paths, kept so that what lies above or beneath a path is found in one walk.

use std::path::{Path, PathBuf};

use ecow::EcoBytes;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::model::paths;

/// Branches refer to each other by position, since a path may be deeper than the stack.
pub(super) struct Tree<'a, T> {
    branches: Vec<Branch<T>>,
    /// Most paths lie beneath this folder, so their walks start there. `None` once there is a value
    /// above it, which those walks would miss.
    base: Option<&'a Path>,
    base_position: Option<usize>,
}

struct Branch<T> {
    value: Option<T>,
    /// In the order in which they came. Most branches have none.
    children: Option<Box<IndexMap<EcoBytes, usize, RandomState>>>,
}

impl<T> Branch<T> {
    fn children(&self) -> impl DoubleEndedIterator<Item = (&Path, usize)> {
        let all = self.children.iter().flat_map(|children| children.iter());
        all.map(|(name, at)| (paths::from_bytes(name), *at))
    }
}

/// Each name in an absolute path after its first `from` bytes, and where in the path it ends.
fn names(path: &Path, from: usize) -> impl Iterator<Item = (&[u8], usize)> {
    let rest = paths::as_bytes(path).get(from..).unwrap_or_default();
    let all = rest.split(|&byte| byte == b'/').scan(from, |start, name| {
        *start += name.len() + 1;
        Some((name, *start - 1))
    });
    all.filter(|(name, _)| !matches!(*name, b"" | b"."))
}

impl<'a, T> Tree<'a, T> {
    pub fn new(base: &'a Path) -> Self {
        Self { branches: Vec::new(), base: Some(base), base_position: None }
    }

    pub fn is_empty(&self) -> bool {
        self.branches.is_empty()
    }

    pub fn get(&self, path: &Path) -> Option<&T> {
        self.branches.get(self.position(path)?)?.value.as_ref()
    }

    pub fn get_mut(&mut self, path: &Path) -> Option<&mut T> {
        let position = self.position(path)?;
        self.branches.get_mut(position)?.value.as_mut()
    }

    /// Whether there is a value at or beneath `path`.
    pub fn reaches(&self, path: &Path) -> bool {
        self.position(path).is_some()
    }

    pub fn insert(&mut self, path: &Path, value: T) {
        let empty = || Branch { value: None, children: None };
        if self.is_empty() {
            self.branches.push(empty());
        }
        let (mut at, from) = self.start(path);
        for (name, _) in names(path, from) {
            let next = self.branches.len();
            at = self.child(at, name).unwrap_or_else(|| {
                if let Some(parent) = self.branches.get_mut(at) {
                    parent.children.get_or_insert_default().insert(name.into(), next);
                }
                self.branches.push(empty());
                next
            });
        }
        if let Some(branch) = self.branches.get_mut(at) {
            branch.value = Some(value);
        }
        if from == 0 {
            let is_above = |base: &mut &Path| base.starts_with(path);
            self.base.take_if(is_above);
            self.base_position = self.base.and_then(|base| self.position(base));
        }
    }

    /// The value at `path`, and what `pick` makes of the innermost value at or above it that it
    /// accepts.
    pub fn find<'s, P>(
        &'s self,
        path: &'s Path,
        pick: impl Fn(&'s Path, &'s T) -> Option<P>,
    ) -> (Option<&'s T>, Option<P>) {
        let start = self.start(path);
        let (mut names, mut next, mut picked) = (names(path, start.1), Some(start), None);
        while let Some((at, end)) = next {
            let value = self.branches.get(at).and_then(|branch| branch.value.as_ref());
            let above =
                paths::from_bytes(paths::as_bytes(path).get(..end.max(1)).unwrap_or_default());
            picked = value.and_then(|value| pick(above, value)).or(picked);
            let Some((name, end)) = names.next() else { return (value, picked) };
            next = self.child(at, name).map(|child| (child, end));
        }
        (None, picked)
    }

    /// The names in `folder` that have a value at or beneath them.
    pub fn children(&self, folder: &Path) -> impl Iterator<Item = &Path> + use<'_, 'a, T> {
        let branch = self.position(folder).and_then(|at| self.branches.get(at));
        branch.into_iter().flat_map(Branch::children).map(|(name, _)| name)
    }

    /// The values at and beneath `folder`, each before those beneath it.
    pub fn beneath(&self, folder: &Path) -> Vec<(PathBuf, &T)> {
        let mut found = Vec::new();
        let start = self.position(folder).map(|at| (paths::normalize(folder), at));
        let mut pending = Vec::from_iter(start);
        while let Some((path, at)) = pending.pop() {
            let Some(branch) = self.branches.get(at) else { continue };
            pending
                .extend(branch.children().rev().map(|(name, at)| (paths::join(&path, name), at)));
            found.extend(branch.value.as_ref().map(|value| (path, value)));
        }
        found
    }

    /// The branch at which a walk to `path` starts, and how many of its bytes lead there.
    fn start(&self, path: &Path) -> (usize, usize) {
        let from_base = || {
            let rest = paths::below(path, self.base?)?;
            Some((self.base_position?, paths::as_bytes(path).len() - rest.len()))
        };
        from_base().unwrap_or((0, 0))
    }

    fn position(&self, path: &Path) -> Option<usize> {
        self.branches.first()?;
        let (start, from) = self.start(path);
        names(path, from).try_fold(start, |at, (name, _)| self.child(at, name))
    }

    fn child(&self, parent: usize, name: &[u8]) -> Option<usize> {
        self.branches.get(parent)?.children.as_ref()?.get(name).copied()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            failure_persistence: None,
            cases: 2000,
            ..ProptestConfig::default()
        })]

        #[test]
        fn the_innermost_value_is_found_wherever_the_base_is(
            base in "/|(/[ab]){1,2}",
            inserted in prop::collection::vec("/|(/[ab.]){1,4}", 0..6),
            path in "/|(/[ab.]?){1,5}",
        ) {
            let (mut tree, path) = (Tree::new(Path::new(&base)), Path::new(&path));
            inserted.iter().for_each(|path| tree.insert(Path::new(path), Path::new(path)));
            let around = inserted.iter().map(Path::new).filter(|it| path.starts_with(it));
            let innermost = around.max_by_key(|it| it.components().count());
            let (own, picked) = tree.find(path, |above, value| Some((above, *value)));
            prop_assert_eq!(picked, innermost.map(|it| (it, it)));
            prop_assert_eq!(own.copied(), innermost.filter(|it| *it == path));
            prop_assert_eq!(own, tree.get(path));
        }
    }
}
