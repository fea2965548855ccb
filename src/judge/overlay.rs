//! The machine as the segments so far would leave it.
//!
//! Any of them may fail or be skipped, so nothing is ever hidden: what they add is seen as well as
//! what they take away. Only [`Overlay::removals`] knows the latter, for those who can tell.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use foldhash::HashMap;

use super::meter::Meter;
use super::tree::Tree;
use crate::effects::Site;
use crate::model::{Entry, FileKind, MAX_TEXT, Repository, SegmentId, Taint, Word, World, paths};

/// Links are not looked for in a path with more names or bytes than these.
pub(super) const MAX_NAMES: usize = 256;
pub(super) const MAX_PATH: usize = 16 << 10;
/// The cost of looking at, or copying, one file that a segment made.
const STEPS_PER_NODE: usize = 16;
/// Each folder above a path is looked up, and remembered, by its whole path.
const BYTES_PER_STEP: usize = 16;

pub(super) struct Overlay<'a> {
    real: &'a Meter<'a>,
    nodes: Tree<'a, Node>,
    /// What folders resolve to, for as long as no link comes or goes.
    resolved: RefCell<HashMap<Vec<u8>, Rc<Path>>>,
    /// Whether any node may be a link, or hold one.
    has_links: bool,
    /// A path was too long to resolve, so where it leads is not known.
    pub met_long_path: Cell<bool>,
    /// Paths that were moved away or deleted, and by which segment.
    pub removals: Vec<(PathBuf, SegmentId)>,
    /// Set while a command runs elsewhere: then only its mounts exist.
    pub site: Option<Rc<Site>>,
}

#[derive(Clone)]
pub(super) enum Node {
    File(Rc<Word>),
    Folder,
    /// A folder into which files of unknown names were written.
    Filled(Taint),
    Link(PathBuf),
    /// The real file or folder at `of`: a copy of it, or itself if a segment moved it here.
    Alias {
        of: PathBuf,
        moved_by: Option<SegmentId>,
    },
}

impl Node {
    pub fn file(contents: Word) -> Self {
        Self::File(Rc::new(contents))
    }
}

/// A [`Node::Alias`]: where it is, what it stands for, and which segment moved that there.
type Aliased<'s> = (&'s Path, &'s Path, Option<SegmentId>);

fn as_alias<'s>(path: &'s Path, node: &'s Node) -> Option<Aliased<'s>> {
    match node {
        Node::Alias { of, moved_by } => Some((path, of, *moved_by)),
        _ => None,
    }
}

/// Real files at `real` that are now at `now`, since the segment `since` if they were moved.
pub(super) struct Region {
    pub real: PathBuf,
    pub now: PathBuf,
    pub since: Option<SegmentId>,
}

/// `base` with what `path` has below `old_base`.
pub(super) fn rebase(path: &Path, old_base: &Path, base: &Path) -> PathBuf {
    match paths::below(path, old_base) {
        None => path.to_owned(),
        Some([] | [b'/']) => base.to_owned(),
        Some(rest) if base.as_os_str() == "/" => paths::from_bytes(rest).to_owned(),
        Some(rest) => OsString::from_vec([paths::as_bytes(base), rest].concat()).into(),
    }
}

impl<'a> Overlay<'a> {
    pub fn new(real: &'a Meter<'a>, workspace: &'a Path) -> Self {
        Self {
            real,
            nodes: Tree::new(workspace),
            resolved: RefCell::default(),
            has_links: false,
            met_long_path: Cell::new(false),
            removals: Vec::new(),
            site: None,
        }
    }

    /// The path on this machine, unless `path` is one that only the other site has.
    pub fn local<'p>(&self, path: &'p Path) -> Option<Cow<'p, Path>> {
        let Some(site) = &self.site else { return Some(path.into()) };
        let path = paths::normalize(path);
        let mounts = site.mounts.iter().map(|(target, source)| (paths::normalize(target), source));
        let mounts = mounts.filter(|(target, _)| paths::is_within(&path, target));
        let (target, source) = mounts.max_by_key(|(target, _)| target.as_os_str().len())?;
        Some(rebase(&path, &target, &paths::resolve(self.real, &source.to_path()?)).into())
    }

    pub fn put(&mut self, path: &Path, node: Node) {
        if self.met_long_path.get() {
            return;
        }
        let was_covered = self.nodes.get(path).is_some_and(|old| self.may_hold_links(old));
        let adds_links = self.may_hold_links(&node);
        self.has_links |= adds_links;
        if was_covered || adds_links || self.link_target(path).is_some() {
            self.resolved.get_mut().clear();
        }
        for folder in std::iter::successors(paths::parent(path), |folder| paths::parent(folder)) {
            if self.entry(folder).is_some() {
                break;
            }
            self.nodes.insert(folder, Node::Folder);
        }
        self.nodes.insert(path, node);
    }

    fn resolve_anew(&self, path: &Path) -> PathBuf {
        let bytes = paths::as_bytes(path);
        let names = memchr::memchr_iter(b'/', bytes).count();
        if names > MAX_NAMES || bytes.len() > MAX_PATH {
            self.met_long_path.set(true);
            return paths::normalize(path);
        }
        self.real.charge(names * bytes.len() / BYTES_PER_STEP);
        paths::resolve_from(self, Path::new("/"), path)
    }

    fn may_hold_links(&self, node: &Node) -> bool {
        match node {
            Node::Link(_) => true,
            Node::Alias { of, .. } => {
                self.real.entry(of).is_some_and(|entry| entry.kind != FileKind::File)
            }
            Node::File(_) | Node::Folder | Node::Filled(_) => false,
        }
    }

    pub fn append(&mut self, path: &Path, text: &Word) {
        if !matches!(self.nodes.get(path), Some(Node::File(_))) {
            // What was there is of interest only if it is small enough to be a script.
            let old = match self.entry(path) {
                Some(entry) if entry.size > 64 << 10 => Word::any(),
                _ => self.read(path, MAX_TEXT).unwrap_or_default().into(),
            };
            self.put(path, Node::file(old));
        }
        if let Some(Node::File(contents)) = self.nodes.get_mut(path) {
            let is_shared = Rc::strong_count(contents) > 1;
            self.real.charge_copy(text.size() + if is_shared { contents.size() } else { 0 });
            let contents = Rc::make_mut(contents);
            if contents.prefix().len() + contents.parts().len() < MAX_TEXT {
                contents.append(text);
            } else {
                contents.append(&Word::any().tainted(&text.taint));
            }
        }
    }

    pub fn transfer(&mut self, from: &Path, to: &Path, moved_by: Option<SegmentId>) {
        let carry = |node: &Node| match node {
            Node::Alias { of, moved_by: earlier } => {
                Node::Alias { of: of.clone(), moved_by: earlier.and(moved_by) }
            }
            other => other.clone(),
        };
        let carried: Vec<_> =
            self.beneath(from).map(|(path, node)| (rebase(&path, from, to), carry(node))).collect();
        let is_copy = matches!(self.alias_over(from), Some((_, _, None)));
        let of = self.origin(from).into_owned();
        if self.real.entry(&of).is_some() {
            self.put(to, Node::Alias { of, moved_by: moved_by.filter(|_| !is_copy) });
        } else if carried.is_empty() {
            self.put(to, Node::File(self.written(from).unwrap_or_else(|| Word::any().into())));
        }
        for (path, node) in carried {
            // What was moved stays the only copy, even if it was added to since.
            let is_precious =
                matches!(self.nodes.get(&path), Some(Node::Alias { moved_by: Some(_), .. }));
            if !is_precious {
                self.real.charge(paths::as_bytes(&path).len());
                self.put(&path, node);
            }
        }
    }

    /// The contents that earlier segments gave a file, if they did.
    pub fn written(&self, path: &Path) -> Option<Rc<Word>> {
        if self.nodes.is_empty() {
            return None;
        }
        let path = self.local(path)?;
        let download = |_, node: &Node| match node {
            Node::Filled(taint) if taint.downloaded => Some(taint.clone()),
            _ => None,
        };
        match self.nodes.find(&path, download) {
            (Some(Node::File(contents)), _) => Some(Rc::clone(contents)),
            (_, Some(taint)) if self.real.entry(&path).is_none() => {
                Some(Word::any().tainted(&taint).into())
            }
            _ => None,
        }
    }

    /// A copy of what [`written`](Self::written) gave.
    pub fn copy_of(&self, contents: &Word) -> Word {
        self.real.charge_copy(contents.size());
        contents.clone()
    }

    /// The real file whose contents are now at `path`.
    pub fn origin<'p>(&self, path: &'p Path) -> Cow<'p, Path> {
        self.origin_through(self.alias_over(path), path)
    }

    fn origin_through<'p>(&self, alias: Option<Aliased>, path: &'p Path) -> Cow<'p, Path> {
        let aliased = alias.map(|(above, of, _)| rebase(path, above, of));
        aliased.filter(|real| self.real.entry(real).is_some()).map_or(path.into(), Cow::Owned)
    }

    /// The real files that may be at or beneath `path` by now, copies aside.
    pub fn regions(&self, path: &Path) -> Vec<Region> {
        let own = Region { real: path.to_owned(), now: path.to_owned(), since: None };
        let around = self
            .alias_over(path)
            .filter(|(above, _, moved_by)| *above != path && moved_by.is_some());
        let around = around.map(|(above, of, since)| Region {
            real: rebase(path, above, of),
            now: path.to_owned(),
            since,
        });
        let inside = self.beneath(path).filter_map(|(now, node)| match node {
            Node::Alias { of, moved_by: since @ Some(_) } => {
                Some(Region { real: of.clone(), now, since: *since })
            }
            _ => None,
        });
        [own].into_iter().chain(around).chain(inside).collect()
    }

    /// Whether a resolved path is a folder.
    pub fn is_folder(&self, path: &Path) -> bool {
        self.entry(path).is_some_and(|entry| entry.kind == FileKind::Folder)
    }

    pub fn has_touched(&self, folder: &Path) -> bool {
        self.nodes.reaches(folder)
    }

    pub fn beneath(&self, folder: &Path) -> impl Iterator<Item = (PathBuf, &Node)> + use<'_> {
        let all = self.nodes.beneath(folder);
        self.real.charge(STEPS_PER_NODE * all.len());
        all.into_iter()
    }

    fn alias_over<'s>(&'s self, path: &'s Path) -> Option<Aliased<'s>> {
        self.nodes.find(path, as_alias).1
    }

    /// Asks the real machine about the file that is now at `path`, or `made` if a segment made it.
    fn ask<T>(
        &self,
        path: &Path,
        made: impl Fn(&Node) -> Option<T>,
        real: impl Fn(&Path) -> Option<T>,
    ) -> Option<T> {
        if self.site.is_none() && self.nodes.is_empty() {
            return real(path);
        }
        let path = self.local(path)?;
        match self.nodes.find(&path, as_alias) {
            (None | Some(Node::Alias { .. }), alias) => real(&self.origin_through(alias, &path)),
            (Some(node), _) => made(node),
        }
    }
}

impl World for Overlay<'_> {
    fn variable(&self, name: &[u8]) -> Option<Vec<u8>> {
        if self.site.is_none() {
            return self.real.variable(name);
        }
        // Over there, assume that what a command uses is set, to something that says nothing.
        let is_the_shells = name.starts_with(b"BASH")
            || [&b"IFS"[..], b"CDPATH", b"SHELLOPTS", b"ENV", b"PWD"].contains(&name);
        match name {
            b"HOME" => Some(b"/root".to_vec()),
            b"PATH" => Some(b"/usr/bin".to_vec()),
            b"TMPDIR" => None,
            _ => {
                (!is_the_shells && !name.starts_with(b"GIT_")).then(|| b"r3mote-Va1ue-x9".to_vec())
            }
        }
    }

    fn variables(&self) -> Vec<(Vec<u8>, Vec<u8>)> {
        match &self.site {
            None => self.real.variables(),
            Some(site) if site.disposable => Vec::new(),
            Some(_) => vec![(
                b"REMOTE_SECRET".to_vec(),
                self.variable(b"REMOTE_SECRET").unwrap_or_default(),
            )],
        }
    }

    fn home_of(&self, user: &[u8]) -> Option<PathBuf> {
        self.real.home_of(user)
    }

    fn entry(&self, path: &Path) -> Option<Entry> {
        let made = |node: &Node| {
            let (kind, size) = match node {
                Node::File(contents) => (FileKind::File, contents.known().map_or(1, <[u8]>::len)),
                Node::Link(_) => (FileKind::Link, 0),
                _ => (FileKind::Folder, 0),
            };
            Some(Entry { kind, size: size as u64, executable: true })
        };
        self.ask(path, made, |path| self.real.entry(path))
    }

    fn link_target(&self, path: &Path) -> Option<PathBuf> {
        if !self.has_links && self.site.is_none() && !self.nodes.is_empty() {
            // Then a node can only hide a real link.
            self.real.link_target(path)?;
        }
        let made =
            |node: &Node| if let Node::Link(target) = node { Some(target.clone()) } else { None };
        self.ask(path, made, |path| self.real.link_target(path))
    }

    fn resolve(&self, path: &Path) -> PathBuf {
        let split = paths::split_last(path).filter(|_| self.site.is_none());
        let Some((folder, name)) = split else { return self.resolve_anew(path) };
        let known = self.resolved.borrow().get(folder).cloned();
        let resolved = known.unwrap_or_else(|| {
            let resolved: Rc<Path> = self.resolve_anew(paths::from_bytes(folder)).into();
            self.resolved.borrow_mut().insert(folder.to_vec(), Rc::clone(&resolved));
            resolved
        });
        paths::resolve_from(self, &resolved, paths::from_bytes(name))
    }

    fn list(&self, folder: &Path, limit: usize) -> Option<Vec<(OsString, FileKind)>> {
        if self.site.is_none() && self.nodes.is_empty() {
            return self.real.list(folder, limit);
        }
        let spelled = paths::resolve(self, folder);
        let folder = self.local(&spelled)?;
        let origin = Some(self.origin(&folder)).filter(|origin| *origin != folder);
        let real = [&folder].into_iter().chain(&origin).filter_map(|it| self.real.list(it, limit));
        let mut entries: BTreeMap<OsString, FileKind> = real.flatten().collect();
        for name in self.nodes.children(&folder).take(limit.saturating_add(1)) {
            self.real.charge(STEPS_PER_NODE);
            entries.extend(self.entry(&spelled.join(name)).map(|entry| (name.into(), entry.kind)));
        }
        self.entry(&spelled).map(|_| entries.into_iter().collect())
    }

    fn read(&self, path: &Path, limit: usize) -> Option<Vec<u8>> {
        let made = |node: &Node| match node {
            Node::File(contents) => Some(contents.known()?.iter().take(limit).copied().collect()),
            _ => None,
        };
        self.ask(path, made, |path| self.real.read(path, limit))
    }

    fn repository(&self, path: &Path) -> Option<Rc<dyn Repository>> {
        self.real.repository(&self.local(path)?)
    }

    fn made_by_agent(&self, path: &Path) -> bool {
        self.site.is_none() && self.real.made_by_agent(path)
    }

    fn is_guard_process(&self, pid: i32) -> bool {
        self.site.is_none() && self.real.is_guard_process(pid)
    }
}
