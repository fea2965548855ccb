//! Which kind of place a path is in.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Policy;
use super::patterns::{PlacePatterns, reach};
use crate::model::{FileKind, Place, Situation, paths};
use crate::rules::Sway;

const PROJECT_RULES: &[u8] = b"/.guardsh.toml";

impl Policy<'_> {
    /// The place of a resolved path that is read.
    pub fn place_to_read(&self, path: &Path) -> Place {
        if self.at.guard_state.as_ref().is_some_and(|state| paths::is_within(path, state)) {
            return Place::Guard;
        }
        let (length, place) = self.places().place(path, self.at);
        match place {
            // Only under default deny does it matter, and it costs a look at the repository.
            Place::Outside | Place::Temporary
                if self.profile.default_deny().is_some() && self.is_in_worktree(path, length) =>
            {
                Place::Workspace
            }
            Place::Startup | Place::Outside if paths::is_within(path, &self.at.workspace) => {
                Place::Workspace
            }
            Place::Startup => Place::Outside,
            place => place,
        }
    }

    /// The place of a resolved path that is written or deleted.
    pub fn place_to_change(&self, path: &Path) -> Place {
        let is_project_rules = paths::as_bytes(path).ends_with(PROJECT_RULES)
            && path.parent() == Some(&self.at.workspace);
        if is_project_rules || self.guard_paths().any(|own| paths::is_within(path, own)) {
            return Place::Guard;
        }
        match self.places().place(path, self.at) {
            (length, Place::Outside | Place::Temporary) if self.is_in_worktree(path, length) => {
                Place::Workspace
            }
            (_, Place::Temporary) if self.is_in_starting_repository(path) => Place::Workspace,
            // Where the workspace is all of HOME or of `/`, only what is new is part of it.
            (_, Place::Outside)
                if paths::is_within(path, &self.at.workspace) && self.is_new(path) =>
            {
                Place::Workspace
            }
            (_, place) => place,
        }
    }

    /// The place of a path that is changed together with everything beneath it.
    pub fn place_to_sweep(&self, path: &Path) -> Place {
        let place = self.place_to_change(path);
        if self.is_vital(path) {
            Place::Everything
        } else if self
            .guard_paths()
            .any(|own| paths::is_within(own, path) && self.world.entry(own).is_some())
        {
            Place::Guard
        } else if matches!(place, Place::Temporary | Place::Cache)
            && paths::is_within(&self.at.workspace, path)
        {
            Place::Workspace
        } else if place == Place::Temporary
            && path.parent().is_some_and(|it| self.place_to_change(it) != place)
        {
            // The folder for temporary files is not itself temporary.
            Place::Outside
        } else {
            place
        }
    }

    /// The place of a path on another machine, where what a build makes counts as temporary.
    pub fn place_elsewhere(&self, path: &Path) -> Place {
        let at =
            Situation { workspace: "/".into(), home: Some("/root".into()), ..Situation::default() };
        let is_generated =
            super::names::is_within(path, &at.workspace, self.rules, |files| &files.generated);
        match self.places().place(path, &at).1 {
            Place::Cache => Place::Temporary,
            Place::Outside if is_generated => Place::Temporary,
            place => place,
        }
    }

    /// Whether this is the whole of `/`, of HOME or of a system tree.
    pub fn is_vital(&self, path: &Path) -> bool {
        let length = paths::as_bytes(path).len();
        path.parent().is_none()
            || self.at.home.as_ref().is_some_and(|home| paths::is_within(home, path))
            || (self.patterns(|policy| &policy.places.vital, Sway::Tightens))
                .any(|it| reach(&it, path, self.at) == Some(length))
    }

    /// Credentials that exist beneath a folder.
    pub fn credentials_beneath(&self, folder: &Path) -> Option<PathBuf> {
        self.at
            .home
            .as_ref()
            .filter(|home| home.starts_with(folder) || folder.parent() == Some(home))?;
        let all = self.patterns(|policy| &policy.places.credentials, Sway::Tightens);
        let all = all.filter_map(|it| self.expand(&it));
        all.filter(|path| path.starts_with(folder)).find(|path| self.world.entry(path).is_some())
    }

    /// The path that a pattern without wildcards names.
    pub fn expand(&self, pattern: &str) -> Option<PathBuf> {
        match pattern.strip_prefix('~') {
            Some(rest) => Some(self.at.home.as_ref()?.join(rest.trim_start_matches('/'))),
            None => Some(self.at.workspace.join(pattern)),
        }
    }

    pub fn is_untrusted(&self, path: &Path) -> bool {
        self.patterns(|policy| &policy.untrusted.paths, Sway::Tightens)
            .any(|pattern| reach(&pattern, path, self.at).is_some())
    }

    fn places(&self) -> &PlacePatterns<'_> {
        self.places.get_or_init(|| PlacePatterns::resolved(self))
    }

    fn guard_paths(&self) -> impl Iterator<Item = &PathBuf> {
        self.at.guard_files.iter().chain(&self.at.guard_state)
    }

    fn is_new(&self, path: &Path) -> bool {
        self.world
            .entry(path)
            .is_none_or(|entry| entry.kind != FileKind::Special && self.world.made_by_agent(path))
    }

    /// A repository in which a command starts is somebody's work even in a temporary folder,
    /// unless the agent made it.
    fn is_in_starting_repository(&self, path: &Path) -> bool {
        let is_elsewhere = !self.at.cwd.starts_with(&self.at.workspace);
        let repository = is_elsewhere.then(|| self.world.repository(&self.at.cwd)).flatten();
        repository.is_some_and(|it| {
            path.starts_with(it.top()) && !self.world.made_by_agent(it.common_dir())
        })
    }

    /// Whether a linked worktree holds `path`, and more closely than `length` bytes of it.
    fn is_in_worktree(&self, path: &Path, length: usize) -> bool {
        let Some(repository) = self.world.repository(&self.at.workspace) else { return false };
        let holds = |tree: &PathBuf| path.starts_with(tree) && paths::as_bytes(tree).len() > length;
        repository.top() == self.at.workspace
            && repository.worktrees().iter().chain(&self.new_worktrees).any(holds)
    }
}

/// Whether a pattern could match something beneath `folder`.
pub(super) fn lies_beneath(pattern: &str, folder: &Path, policy: &Policy) -> bool {
    let literal = pattern.as_bytes().find_byteset("*?[{").map_or(pattern, |end| {
        pattern.get(..end).and_then(|start| Some(start.rsplit_once('/')?.0)).unwrap_or_default()
    });
    let path = policy.expand(literal).filter(|_| !literal.is_empty());
    path.is_some_and(|path| path.starts_with(folder) && policy.world.entry(&path).is_some())
}
