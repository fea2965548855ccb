//! Path patterns as people write them, turned into ones that match resolved paths.

use std::path::{Path, PathBuf};

use super::Rules;
use crate::model::{Decision, Situation, World, paths};

pub(super) const WILDCARDS: [char; 5] = ['*', '?', '[', '{', '\\'];
/// Braces that make more patterns than this, or a longer pattern, are left to the matcher.
const MAX_ALTERNATIVES: usize = 256;
const MAX_LENGTH: usize = 4096;
const MAX_LINKS: usize = 40;

/// What a match does to a verdict.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Sway {
    Tightens,
    Loosens,
}

impl Sway {
    /// That of the `path`, and of the `except`, of a rule that decides so.
    pub fn of_path_and_except(decision: Decision) -> (Self, Self) {
        match decision {
            Decision::Allow => (Self::Loosens, Self::Tightens),
            Decision::Ask | Decision::Deny => (Self::Tightens, Self::Loosens),
        }
    }
}

/// A pattern's leading names that hold no wildcard, as an absolute path, and the rest.
pub(super) struct Lead<'p> {
    pub path: PathBuf,
    pub rest: &'p str,
}

impl Rules {
    /// A pattern from a rules file, and the others that it stands for on this machine.
    pub fn meanings(
        &self,
        pattern: &str,
        sway: Sway,
        at: &Situation,
        world: &dyn World,
    ) -> Vec<String> {
        let mut all = vec![pattern.to_owned()];
        for plain in alternatives(pattern).iter().filter_map(|it| expand_variable(it)) {
            if let Some(lead) = Lead::of(&plain, at, world) {
                let resolved = [paths::resolve_parent, paths::resolve];
                let resolved = resolved.map(|resolve| resolve(world, &lead.path));
                let moved = resolved.iter().filter(|path| **path != lead.path);
                let may_follow =
                    || sway == Sway::Tightens || self.movable_link(&lead, at, world).is_none();
                all.extend(moved.filter(|_| may_follow()).filter_map(|path| lead.moved_to(path)));
                if plain.starts_with('~') && !is_in_home(&plain) {
                    all.extend(lead.moved_to(&lead.path));
                }
            }
            all.push(plain);
        }
        all.sort();
        all.dedup();
        all
    }

    /// A link on the way that the agent could point elsewhere, and so widen what is allowed. That
    /// includes one that the pattern itself covers.
    pub(super) fn movable_link(
        &self,
        lead: &Lead,
        at: &Situation,
        world: &dyn World,
    ) -> Option<PathBuf> {
        let is_open = |folder: &Path| {
            let open = self.list(|it| &it.places.temporary).chain(self.list(|it| &it.places.cache));
            let mut open = open.filter_map(|pattern| Lead::of(pattern, at, world));
            folder.starts_with(&at.workspace) || open.any(|it| folder.starts_with(it.path))
        };
        let covered = lead.rest.is_empty().then(|| paths::resolve_parent(world, &lead.path));
        let (mut pending, mut followed) = (vec![lead.path.clone()], 0);
        while let Some(path) = pending.pop() {
            for link in path.ancestors().map(|it| paths::resolve_parent(world, it)) {
                let Some((folder, target)) = link.parent().zip(world.link_target(&link)) else {
                    continue;
                };
                followed += 1;
                if followed > MAX_LINKS || covered.as_ref() == Some(&link) || is_open(folder) {
                    return Some(link);
                }
                pending.push(folder.join(target).components().collect());
            }
        }
        None
    }
}

impl<'p> Lead<'p> {
    /// `None` if the pattern begins with a wildcard, or with a HOME that there is not.
    pub fn of(pattern: &'p str, at: &Situation, world: &dyn World) -> Option<Self> {
        let end = match pattern.find(WILDCARDS) {
            Some(wildcard) => pattern.get(..wildcard)?.rfind('/')? + 1,
            None => pattern.len(),
        };
        let (names, rest) = pattern.split_at_checked(end)?;
        let path = match names.strip_prefix('~').map(|it| it.split_once('/').unwrap_or((it, ""))) {
            Some(("", below)) => at.home.as_ref()?.join(below),
            Some((user, below)) => world.home_of(user.as_bytes())?.join(below),
            None => at.workspace.join(names),
        };
        Some(Self { path: path.components().collect(), rest })
    }

    fn moved_to(&self, path: &Path) -> Option<String> {
        let mut pattern = literal_pattern(path.to_str()?.trim_end_matches('/'));
        if !self.rest.is_empty() || pattern.is_empty() {
            pattern.extend(["/", self.rest]);
        }
        Some(pattern)
    }
}

/// The pattern that matches this path alone.
pub fn literal_pattern(path: &str) -> String {
    let escaped = |it| WILDCARDS.contains(&it).then_some('\\').into_iter().chain([it]);
    path.chars().flat_map(escaped).collect()
}

fn is_in_home(pattern: &str) -> bool {
    pattern == "~" || pattern.starts_with("~/")
}

/// The pattern once for each choice in its braces, without empty names and `.`.
pub(super) fn alternatives(pattern: &str) -> Vec<String> {
    let is_anchored = |pattern: &str| pattern.trim_end_matches('/').contains('/');
    let tidy = |choice: &String| {
        let names = choice.split('/').filter(|name| !matches!(*name, "" | "."));
        let names = Vec::from_iter(names).join("/");
        let start = match choice.as_bytes() {
            [b'/', ..] => "/",
            [b'.'] | [b'.', b'/', ..] => "./",
            [b'~' | b'$', ..] => "",
            _ if is_anchored(pattern) && !is_anchored(&names) => "./",
            _ => "",
        };
        let end = if choice.ends_with('/') && !names.is_empty() { "/" } else { "" };
        [start, &names, end].concat()
    };
    // Braces in a row multiply, and a project's file is not to be trusted with that.
    let most = pattern.len().min(MAX_ALTERNATIVES);
    let (mut pending, mut done) = (vec![pattern.to_owned()], Vec::new());
    while let Some(next) = pending.pop() {
        if pending.len() + done.len() > most || next.len() > MAX_LENGTH {
            return vec![pattern.to_owned()];
        }
        match open_braces(&next) {
            Some(choices) => pending.extend(choices.into_iter().rev()),
            None => done.push(next),
        }
    }
    done.iter().filter(|choice| !choice.is_empty()).map(tidy).collect()
}

/// The choices in the first pair of braces. `${NAME}` is thus `$NAME`.
fn open_braces(pattern: &str) -> Option<Vec<String>> {
    let (mut bytes, mut depth, mut cuts) = (pattern.bytes().enumerate(), 0, Vec::new());
    while let Some((at, byte)) = bytes.next() {
        match (byte, depth) {
            (b'\\', _) => drop(bytes.next()),
            (b'[', _) => drop(bytes.find(|(_, byte)| *byte == b']')),
            (b'{', _) => {
                cuts.extend((depth == 0).then_some(at));
                depth += 1;
            }
            (b',', 1) => cuts.push(at),
            (b'}', 1) => {
                let (before, after) = (pattern.get(..*cuts.first()?)?, pattern.get(at + 1..)?);
                let spans = cuts.iter().zip(cuts.iter().skip(1).chain([&at]));
                let choices = spans.filter_map(|(start, end)| pattern.get(start + 1..*end));
                return Some(choices.map(|choice| [before, choice, after].concat()).collect());
            }
            (b'}', 2..) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// Replaces a leading `$NAME` from the environment that guardsh itself started with, which no
/// command beneath it can change. `None` if the variable is not an absolute path.
pub(super) fn expand_variable(pattern: &str) -> Option<String> {
    let Some(rest) = pattern.strip_prefix('$') else { return Some(pattern.to_owned()) };
    let (name, below) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    if name == "HOME" {
        return Some(format!("~{below}"));
    }
    let folder = std::env::var(name).ok().filter(|folder| folder.starts_with('/'))?;
    Some(format!("{}{below}", folder.trim_end_matches('/'))).filter(|pattern| pattern.len() > 1)
}
