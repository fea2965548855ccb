//! Looking for a program in those folders of `PATH` where an agent or a project puts programs.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Judge;
use crate::model::{FileKind, Segment, Word, World, paths};

/// The cost of looking for a program in one folder.
const STEPS_PER_LOOK: usize = 16;

/// A value of `PATH`, taken apart. Nearly all the programs of a request have the same one.
pub(super) struct SearchPath {
    value: Word,
    folders: Vec<Folder>,
}

struct Folder {
    spelled: Word,
    /// It counts even if no segment has put anything there.
    is_ours: bool,
}

impl SearchPath {
    fn of(value: Word, workspace: &Path) -> Self {
        let is_project = workspace.parent().is_some_and(|it| it.parent().is_some());
        let folder = |spelled: &[u8]| Folder {
            is_ours: !spelled.starts_with(b"/")
                || spelled.starts_with(b"/tmp/")
                || is_project && spelled.starts_with(paths::as_bytes(workspace)),
            spelled: spelled.into(),
        };
        let list = value.with_stand_ins();
        let folders = list.iter().flat_map(|list| list.split(|&byte| byte == b':'));
        Self { folders: folders.map(folder).collect(), value }
    }
}

impl Judge<'_> {
    pub(super) fn search_path(&self, process: &Segment, name: &Word) -> Option<PathBuf> {
        let value = process.env.plain(b"PATH", &self.overlay)?;
        self.meter.charge(value.size() / 16);
        let last = self.search_path.take().filter(|last| last.value == value);
        let search =
            last.unwrap_or_else(|| SearchPath::of(value, &self.policy.at.workspace).into());
        self.search_path.set(Some(Rc::clone(&search)));
        let counts = |folder: &&Folder| {
            folder.is_ours || self.overlay.has_touched(paths::from_bytes(folder.spelled.prefix()))
        };
        let folders = search.folders.iter().filter(counts);
        let mut files = folders.filter_map(|folder| {
            Some(folder.spelled.to_path_in(&process.cwd)?.join(name.to_path()?))
        });
        files.find(|file| {
            self.meter.charge(STEPS_PER_LOOK);
            self.overlay.entry(file).is_some_and(|entry| entry.kind != FileKind::Folder)
        })
    }
}
