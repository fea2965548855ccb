//! Which kind of place a path is in.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Policy;
use crate::model::{FileKind, Place, Situation, paths};
use crate::rules::Rules;
use crate::rules::schema::{List, Places};

const PROJECT_RULES: &str = ".guardsh.toml";

type Pick = fn(&Places) -> &List;

/// Of two patterns that reach equally far, the later wins.
const PLACES: [(Place, Pick); 8] = [
    (Place::Temporary, |places| &places.temporary),
    (Place::Cache, |places| &places.cache),
    (Place::Device, |places| &places.device),
    (Place::Sink, |places| &places.sink),
    (Place::System, |places| &places.system),
    (Place::Outside, |places| &places.outside),
    (Place::Startup, |places| &places.startup),
    (Place::Credentials, |places| &places.credentials),
];

/// How many bytes of `path` a pattern matches, if it matches the path or a folder above it.
/// `~` is HOME, a relative pattern starts in the workspace, and a bare name is anywhere in it.
pub(super) fn reach(pattern: &str, path: &Path, at: &Situation) -> Option<usize> {
    let whole = paths::as_bytes(path);
    let pattern = pattern.strip_suffix('/').unwrap_or(pattern).as_bytes();
    let below = |base: &Path| {
        let base = paths::as_bytes(base);
        let rest = whole.strip_prefix(base.strip_suffix(b"/").unwrap_or(base))?;
        (rest.is_empty() || rest.starts_with(b"/")).then_some(rest)
    };
    let (pattern, rest) = match pattern {
        [b'~', pattern @ ..] => (pattern, below(at.home.as_deref()?)?),
        [] | [b'/', ..] | [b'*', b'*', b'/', ..] => (pattern, whole),
        b"." => return below(&at.workspace).map(|rest| whole.len() - rest.len()),
        _ => {
            let anchor: &[u8] = if pattern.contains(&b'/') { b"/" } else { b"**/" };
            let anchored = [anchor, pattern.strip_prefix(b"./").unwrap_or(pattern)].concat();
            let rest = below(&at.workspace)?;
            return Some(whole.len() - rest.len() + reach_from(&anchored, rest)?);
        }
    };
    Some(whole.len() - rest.len() + reach_from(pattern, rest)?)
}

fn is_special(byte: &u8) -> bool {
    matches!(byte, b'*' | b'?' | b'[' | b'{' | b'\\')
}

fn reach_from(pattern: &[u8], path: &[u8]) -> Option<usize> {
    let mut ends = (0..=path.len()).filter(|&at| path.get(at).is_none_or(|&byte| byte == b'/'));
    // Most patterns differ from the path within a few bytes, long before any wildcard.
    let same = pattern
        .iter()
        .zip(path)
        .take_while(|(one, other)| one == other && !is_special(one))
        .count();
    match (pattern.get(same), pattern.strip_prefix(b"**")) {
        (None, _) => path.get(same).is_none_or(|&byte| byte == b'/').then_some(same),
        (_, Some(tail)) if !tail.iter().any(is_special) => {
            ends.find(|&end| path.get(..end).is_some_and(|start| start.ends_with(tail)))
        }
        (Some(byte), _) if is_special(byte) => ends.find(|&end| {
            path.get(..end).is_some_and(|start| fast_glob::glob_match(pattern, start))
        }),
        _ => None,
    }
}

/// The patterns of all places. Each has the byte that one of a path's names must start with for it
/// to match, or else 0. That rules out most of them at a glance.
pub(super) struct PlacePatterns<'r>(Vec<(u8, Place, &'r str)>);

impl<'r> PlacePatterns<'r> {
    pub fn of(rules: &'r Rules) -> Self {
        let initial = |pattern: &str| match *pattern.as_bytes() {
            [b'/', first, ..] | [b'~', b'/', first, ..] | [b'*', b'*', b'/', first, ..]
                if !is_special(&first) =>
            {
                first
            }
            _ => 0,
        };
        let mut all = Vec::with_capacity(256);
        for (place, pick) in PLACES {
            let patterns = rules.list(move |policy| pick(&policy.places));
            all.extend(patterns.map(|pattern| (initial(pattern), place, pattern)));
        }
        Self(all)
    }

    /// The place by its spelling alone, and how much of the path says so.
    pub fn place(&self, path: &Path, at: &Situation) -> (usize, Place) {
        let bit = |byte: u8| 1_u128 << (byte % 128);
        let names = paths::as_bytes(path).split(|&byte| byte == b'/');
        let initials = names.filter_map(<[u8]>::first).fold(bit(0), |all, &first| all | bit(first));
        let mut best = (reach("~", path, at).unwrap_or(0), Place::Outside);
        let mut anywhere = None;
        for &(_, place, pattern) in self.0.iter().filter(|it| initials & bit(it.0) != 0) {
            match reach(pattern, path, at) {
                Some(length) if pattern.starts_with("**") => anywhere = Some((length, place)),
                Some(length) if length >= best.0 => best = (length, place),
                _ => {}
            }
        }
        let is_open = || at.workspace.parent().is_none() || Some(&at.workspace) == at.home.as_ref();
        if let Some(length) = reach(".", path, at).filter(|&length| length >= best.0 && !is_open())
        {
            best = (length, Place::Workspace);
        }
        // A scratch repository's hooks and settings steer nothing that lasts.
        anywhere.filter(|_| !matches!(best.1, Place::Temporary | Place::Cache)).unwrap_or(best)
    }
}

impl Policy<'_> {
    /// The place of a resolved path that is read.
    pub fn place_to_read(&self, path: &Path) -> Place {
        if self.at.guard_state.as_ref().is_some_and(|state| path.starts_with(state)) {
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
            Place::Startup | Place::Outside if path.starts_with(&self.at.workspace) => {
                Place::Workspace
            }
            Place::Startup => Place::Outside,
            place => place,
        }
    }

    /// The place of a resolved path that is written or deleted.
    pub fn place_to_change(&self, path: &Path) -> Place {
        let is_project_rules = path.file_name().is_some_and(|name| name == PROJECT_RULES)
            && path.parent() == Some(&self.at.workspace);
        if is_project_rules || self.guard_paths().any(|own| path.starts_with(own)) {
            return Place::Guard;
        }
        match self.places().place(path, self.at) {
            (length, Place::Outside | Place::Temporary) if self.is_in_worktree(path, length) => {
                Place::Workspace
            }
            (_, Place::Temporary) if self.is_in_starting_repository(path) => Place::Workspace,
            // Where the workspace is all of HOME or of `/`, only what is new is part of it.
            (_, Place::Outside) if path.starts_with(&self.at.workspace) && self.is_new(path) => {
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
            .any(|own| own.starts_with(path) && self.world.entry(own).is_some())
        {
            Place::Guard
        } else if matches!(place, Place::Temporary | Place::Cache)
            && self.at.workspace.starts_with(path)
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
            || self.at.home.as_ref().is_some_and(|home| home.starts_with(path))
            || (self.rules.list(|policy| &policy.places.vital))
                .any(|it| reach(it, path, self.at) == Some(length))
    }

    /// Credentials that exist beneath a folder.
    pub fn credentials_beneath(&self, folder: &Path) -> Option<PathBuf> {
        self.at
            .home
            .as_ref()
            .filter(|home| home.starts_with(folder) || folder.parent() == Some(home))?;
        let all =
            self.rules.list(|policy| &policy.places.credentials).filter_map(|it| self.expand(it));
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
        self.rules
            .list(|policy| &policy.untrusted.paths)
            .any(|pattern| reach(pattern, path, self.at).is_some())
    }

    fn places(&self) -> &PlacePatterns<'_> {
        self.places.get_or_init(|| PlacePatterns::of(self.rules))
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
