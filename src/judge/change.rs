//! Judging one change to files: where it is, and what it loses.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::Judge;
use super::git::is_lasting;
use super::location::Location;
use super::loss::{Threat, Threatened};
use super::overlay::rebase;
use super::report::Extra;
use super::step::Step;
use crate::effects::{Truth, WriteMode};
use crate::model::{
    ChangeKind, Effect, FileKind, Keep, Loss, Part, Place, Search, Target, Unknown, Word, World,
    paths, pattern,
};
use crate::policy::{Candidate, State, selects};

/// Files that stand for the inside of a `.git` folder when a search is tried on it.
const GIT_SAMPLES: [&str; 4] =
    ["HEAD", "index", "objects/pack/pack-0.pack", "objects/pack/pack-0.idx"];
/// Those that carry a checksum, so that an edit of their text ruins them.
const GIT_BINARIES: [&str; 2] = ["index", "objects/pack/pack-0.pack"];
const MAX_LISTED: usize = 10_000;
/// Patterns that take all there is in a folder.
const WHOLESALE: [&str; 4] = ["*", "**", "?*", "[!.]*"];

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Change<'c> {
    Write(WriteMode),
    Delete {
        recursive: bool,
    },
    /// The name is given to another file, without following a link that has it now.
    Displace,
    /// Files that `source` has too are overwritten.
    Merge {
        source: &'c Path,
    },
    /// It is moved away, to a place where it is safe or to one where it is not.
    Leave {
        is_safe: bool,
    },
}

impl Change<'_> {
    pub fn is_recursive(self) -> bool {
        matches!(
            self,
            Self::Delete { recursive: true }
                | Self::Leave { .. }
                | Self::Write(WriteMode::Attributes { recursive: true })
        )
    }

    pub fn is_removal(self) -> bool {
        matches!(self, Self::Delete { .. } | Self::Leave { .. })
    }

    fn follows_link(self) -> bool {
        !self.is_removal() && self != Self::Displace
    }

    pub fn destroys(self) -> bool {
        !matches!(self, Self::Write(_) | Self::Leave { is_safe: true })
            || self == Self::Write(WriteMode::Replace)
    }

    pub fn effect(self, path: Option<PathBuf>, place: Place, loss: Loss) -> Effect {
        let target = Target { path, place };
        match self {
            Self::Leave { is_safe: true } if place == Place::Workspace => {
                Effect::Write { target, loss }
            }
            _ if self.is_removal() => Effect::Delete { target, loss },
            _ => Effect::Write { target, loss },
        }
    }
}

/// A change to what a search lists beneath one of its roots.
#[derive(Clone, Copy)]
struct Sweep<'s> {
    search: &'s Search,
    spelled: &'s Path,
    root: &'s Path,
    change: Change<'s>,
}

impl Sweep<'_> {
    fn lists(
        &self,
        path: &Path,
        kind: FileKind,
        state: Option<ChangeKind>,
        world: &dyn World,
    ) -> Truth {
        let tracked = matches!(state, Some(ChangeKind::Edited { .. })).into();
        let ignored = (state == Some(ChangeKind::Ignored)).into();
        let file = Candidate { path, kind, tracked, ignored };
        selects(self.search, (self.spelled, self.root), file, self.change.is_recursive(), world)
    }

    fn lists_any(&self, folder: &Path, names: &[&str], world: &dyn World) -> bool {
        let is_listed = |path: &Path| self.lists(path, FileKind::File, None, world) == Truth::Yes;
        names.iter().any(|name| is_listed(&folder.join(name)))
    }

    /// Whether it edits git's own files, if there is a repository at its root.
    fn may_ruin_history(&self, world: &dyn World) -> bool {
        self.change == Change::Write(WriteMode::Edit)
            && !self.search.is_screened.get()
            && self.lists_any(&self.root.join(".git"), &GIT_BINARIES, world)
    }

    fn may_take(&self, Threatened { item, now, .. }: &Threatened, world: &dyn World) -> bool {
        match item.state {
            State::History => self.lists_any(now, &GIT_SAMPLES, world),
            _ if !self.change.destroys() => false,
            State::Changed(state) => self.lists(now, item.kind, Some(state), world) != Truth::No,
            State::Unversioned => self.lists(now, item.kind, None, world) != Truth::No,
        }
    }
}

impl Judge<'_> {
    /// Notes a change. Gives the resolved path, where that is one path on this machine.
    pub(super) fn change(&mut self, step: &Step, word: &Word, change: Change) -> Option<PathBuf> {
        let location = self.locate(word, &step.process);
        if self.overlay.site.is_some() {
            self.change_elsewhere(step, word, location, change);
            return None;
        }
        match location {
            Location::Exact(path) => return self.change_exact(step, word, &path, change),
            Location::Among { search, is_derived } if is_derived && !change.is_removal() => {
                self.change_among(step, &search, Change::Write(WriteMode::Touch), false);
            }
            Location::Among { search, is_derived: true } => {
                self.change_among(step, &search, Change::Delete { recursive: true }, true);
                if search.may_be_empty.get() && is_root_without_listing(word) {
                    let detail = "If the search finds nothing, it would delete everything in /.";
                    let effect = change.effect(None, Place::Unknown, Loss::Nothing);
                    self.note(Some(step), effect, Extra::detail(Some(detail.into())));
                }
            }
            Location::Among { search, .. } => {
                let is_guess = word.parts().contains(&Part::Unknown(Unknown::Name));
                self.change_among(step, &search, change, is_guess);
            }
            // A new name is free to take, but an unknown one that is deleted may be anything.
            Location::Beneath(folder) if !change.is_removal() => {
                let path = paths::resolve(&self.overlay, &folder).join("<unknown>");
                let place = self.policy.place_to_change(&path);
                let extra = Extra { is_guess: true, ..Extra::default() };
                self.note(
                    Some(step),
                    change.effect(path.parent().map(Path::to_owned), place, Loss::Nothing),
                    extra,
                );
            }
            Location::Beneath(_) | Location::Unknown => {
                self.note(
                    Some(step),
                    change.effect(None, Place::Unknown, Loss::Nothing),
                    Extra::default(),
                );
            }
            Location::Socket(host) => drop(self.reach_out(step, &host, Some(&Word::default()))),
            Location::Stream => {}
        }
        None
    }

    fn change_exact(
        &mut self,
        step: &Step,
        word: &Word,
        spelled: &Path,
        change: Change,
    ) -> Option<PathBuf> {
        if let Some(folder) = self.wiped_by_glob(word, spelled).filter(|_| change.is_recursive()) {
            let effect = change.effect(Some(folder), Place::Everything, Loss::Sweeping);
            self.note(Some(step), effect, Extra::default());
            return None;
        }
        let path = self.resolved(spelled, change.follows_link());
        let is_folder = self.overlay.is_folder(&path);
        let is_merge = matches!(change, Change::Merge { .. });
        let is_recursive = change.is_recursive() || is_folder && is_merge;
        let mut place = self.place_of(spelled, &path, change, is_folder);
        let edits_history = change == Change::Write(WriteMode::Edit) && is_git_binary(&path);
        let spares_contents = is_folder && !is_recursive || !change.destroys() && !edits_history;
        let (loss, detail) = match place {
            _ if spares_contents => (Loss::Nothing, None),
            Place::Workspace | Place::Temporary | Place::Cache => {
                let mut threat = self.threat_within(step, &path, place);
                match change {
                    Change::Merge { source } => {
                        // A folder that a program has yet to fill may hold any name.
                        let is_unseen = self.files_may_have_appeared
                            && self.policy.world.entry(&self.overlay.origin(source)).is_none();
                        threat.files.retain_mut(|file| {
                            let is_there =
                                self.overlay.entry(&rebase(&file.now, &path, source)).is_some();
                            file.is_probably_safe |= !is_there;
                            is_there
                                || is_unseen
                                    && matches!(
                                        file.item.state,
                                        State::Changed(ChangeKind::Edited { .. })
                                    )
                        })
                    }
                    Change::Leave { .. } => threat.files.iter_mut().for_each(|file| {
                        file.is_probably_safe |= file.item.state != State::History
                    }),
                    _ => {}
                }
                let whole = (!is_merge).then_some(path.as_path());
                let found = self.assess(step, &threat, whole, !is_folder && word.matched.is_none());
                if found.0 != Loss::Nothing {
                    place = Place::Workspace;
                }
                found
            }
            _ if self.policy.world.entry(&path).is_none() => (Loss::Nothing, None),
            _ => {
                if is_lasting(place) && !is_merge {
                    self.keep(Keep::Path(path.clone()));
                }
                (if is_folder { Loss::Sweeping } else { Loss::Named }, None)
            }
        };
        let extra = Extra { detail, is_recursive, ..Extra::default() };
        self.note(Some(step), change.effect(Some(path.clone()), place, loss), extra);
        (place != Place::Sink).then_some(path)
    }

    fn resolved(&self, path: &Path, follows_link: bool) -> PathBuf {
        let resolve = if follows_link { paths::resolve } else { paths::resolve_parent };
        resolve(&self.overlay, path)
    }

    /// The place of a change to `path`, which is what `spelled` resolves to.
    fn place_of(&self, spelled: &Path, path: &Path, change: Change, is_folder: bool) -> Place {
        let place = match change.is_recursive() {
            true => self.policy.place_to_sweep(path),
            false => self.policy.place_to_change(path),
        };
        // A start-up file is one even if it is a link into the workspace.
        let is_gravest =
            matches!(place, Place::Guard | Place::System | Place::Device | Place::Everything);
        if spelled.as_os_str() != path.as_os_str()
            && !is_gravest
            && let named @ (Place::Startup | Place::Credentials | Place::Guard) =
                self.policy.place_to_change(&paths::normalize(spelled))
        {
            return named;
        }
        let only_touches = is_folder && change == Change::Write(WriteMode::Touch);
        match place {
            Place::Sink if !change.follows_link() => Place::Device,
            Place::Outside if only_touches && path.starts_with(&self.policy.at.workspace) => {
                Place::Workspace
            }
            place => place,
        }
    }

    /// In a temporary folder, only what the command itself has moved there is unique.
    fn threat_within(&mut self, step: &Step, path: &Path, place: Place) -> Threat {
        let workspace = &self.policy.at.workspace;
        if place == Place::Workspace {
            return self
                .threat_at(step, if paths::is_within(workspace, path) { workspace } else { path });
        }
        let mut threat = Threat::default();
        for region in self.overlay.regions(path).into_iter().filter(|region| region.since.is_some())
        {
            let moved = self.threat_at(step, &region.now).files.into_iter();
            threat.files.extend(
                moved.filter(|file| {
                    self.policy.place_to_change(&file.item.path) == Place::Workspace
                }),
            );
        }
        threat
    }

    /// The vital folder of which a glob such as `~/*` takes everything, if `path` is in it.
    fn wiped_by_glob(&self, word: &Word, path: &Path) -> Option<PathBuf> {
        let pattern = paths::from_bytes(word.matched.as_deref()?);
        let is_wholesale =
            WHOLESALE.iter().any(|all| pattern.file_name().is_some_and(|name| name == *all));
        let (wanted, folder) = pattern.parent().zip(path.parent()).filter(|_| is_wholesale)?;
        let is_searched = wanted == folder
            || pattern::matches(paths::as_bytes(wanted), paths::as_bytes(folder), <_>::default());
        let folder = paths::resolve(&self.overlay, is_searched.then_some(folder)?);
        let is_scratch = || self.policy.place_to_change(&folder) == Place::Temporary;
        (self.policy.is_vital(&folder) && !is_scratch()).then_some(folder)
    }

    pub(super) fn change_among(
        &mut self,
        step: &Step,
        search: &Search,
        change: Change,
        is_guess: bool,
    ) {
        for (spelled, root) in search.roots.iter().chain(&self.links_followed(search)) {
            let follows = search.follows_links || search.min_depth > 0 && spelled == Path::new(".");
            let root = self.resolved(root, follows);
            let sweep = Sweep { search, spelled, root: &root, change };
            let place = self.place_of_sweep(&sweep);
            let holds_work = place == Place::Workspace
                || place == Place::Temporary && self.policy.at.workspace.starts_with(&root);
            let mut threat = Threat::default();
            let edits_history = holds_work && !is_guess && sweep.may_ruin_history(&self.overlay);
            if holds_work && change.destroys() || edits_history {
                threat = self.threat_within(step, &root, Place::Workspace);
                threat.files.retain(|file| sweep.may_take(file, &self.overlay));
                threat.is_partial &= !edits_history;
                let is_move = matches!(change, Change::Leave { .. });
                threat.files.iter_mut().for_each(|file| file.is_probably_safe |= is_move);
            }
            let (loss, detail) = self.assess(step, &threat, None, false);
            let place = if loss == Loss::Nothing { place } else { Place::Workspace };
            let safer = edits_history
                .then(|| "Leave `.git` out, or list the files with `git ls-files`.".into());
            let extra = Extra { detail, safer, is_recursive: true, is_guess, ..Extra::default() };
            self.note(Some(step), change.effect(Some(root), place, loss), extra);
        }
    }

    fn place_of_sweep(&self, sweep: &Sweep) -> Place {
        let (Sweep { search, root, change, .. }, at) = (*sweep, self.policy.at);
        let takes = |path: &Path, kind| sweep.lists(path, kind, None, &self.overlay) == Truth::Yes;
        let inside = if search.max_depth == 0 { root.to_owned() } else { root.join("<any>") };
        let place = self.policy.place_to_change(&inside);
        let is_vital = self.policy.is_vital(root);
        let wipes_it = is_vital
            && place != Place::Temporary
            && (change.is_removal() || change.destroys())
            && takes(&inside.join("<any>"), FileKind::File);
        let mut own_files = at.guard_files.iter().chain(&at.guard_state);
        if wipes_it {
            Place::Everything
        } else if own_files.any(|own| self.overlay.entry(own).is_some_and(|it| takes(own, it.kind)))
        {
            Place::Guard
        } else if place == Place::Workspace
            && (is_vital || self.policy.place_to_change(root) == Place::Outside)
        {
            Place::Outside
        } else {
            place
        }
    }

    /// The links to folders, at the top of a search that follows links. Each is one more root.
    fn links_followed(&self, search: &Search) -> Vec<(PathBuf, PathBuf)> {
        let roots = search.roots.iter().filter(|_| search.follows_links);
        let links = roots.flat_map(|(spelled, root)| {
            let entries = self.overlay.list(root, MAX_LISTED).unwrap_or_default().into_iter();
            let links = entries.filter(|(_, kind)| *kind == FileKind::Link);
            links.map(move |(name, _)| (spelled.join(&name), root.join(&name)))
        });
        links.filter(|(_, link)| paths::is_folder(&self.overlay, link)).collect()
    }
}

fn is_git_binary(path: &Path) -> bool {
    let path = paths::as_bytes(path);
    path.ends_with(b"/.git/index")
        || path.contains_str("/.git/objects/") && !path.contains_str("/.git/objects/info/")
}

/// Whether a word is like `$found/` or `$found/*`.
fn is_root_without_listing(word: &Word) -> bool {
    let rest = word.parts().iter().skip(1).map(|part| match part {
        Part::Bytes(text) | Part::Glob(text) => text.as_slice(),
        Part::Unknown(_) => b"",
    });
    let rest = Vec::from_iter(rest).concat();
    let name = rest.trim_start_with(|it| it == '/');
    rest.starts_with(b"/")
        && (name.is_empty() || WHOLESALE.iter().any(|all| all.as_bytes() == name))
}
