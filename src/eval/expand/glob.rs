//! Matching a field against the files that exist.

use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::split::Field;
use crate::eval::state::{Fields, Opt, State};
use crate::eval::{Evaluator, text};
use crate::model::pattern::{self, Pattern};
use crate::model::{FileKind, Part, Unknown, Word, paths};

/// With more matches than this, or more entries to look through, the pattern is kept as it is.
const MAX_MATCHES: usize = 512;
const MAX_ENTRIES: usize = 20_000;
/// Listing a folder costs as much as looking at this many entries.
const ENTRIES_PER_FOLDER: usize = 40;

/// One search of the file system.
struct Walk {
    folder: PathBuf,
    options: pattern::Options,
    hidden: bool,
    recursive: bool,
    entries_left: usize,
}

impl Evaluator<'_> {
    /// Adds the paths that `field` matches, or the field itself.
    pub(super) fn glob(&mut self, state: &mut State, field: Field, fields: &mut Fields) {
        let extended = state.options.may(Opt::ExtGlob);
        let is_wild = |(part, quoted): &(Part, bool)| matches!(part, Part::Bytes(bytes) if !quoted && bytes.find_byteset(b"*?[(").is_some());
        if state.options.must(Opt::NoGlob) || !field.parts.iter().any(is_wild) {
            return fields.words.push(self.afford(field.word()));
        }
        // Where the option is off, bash refuses the word; read it as it was meant.
        let extended = extended || !self.scope.origin.on_disk;
        let options =
            pattern::Options { ignore_case: state.options.may(Opt::NoCaseGlob), extended };
        let mut escaped = field.blank.clone();
        for (part, quoted) in &field.parts {
            match part {
                Part::Bytes(bytes) if *quoted => escaped.push(Part::Bytes(literal(bytes).into())),
                _ => escaped.push(part.clone()),
            }
        }
        let is_pattern =
            |part: &Part| matches!(part, Part::Bytes(text) if first_wild(text, options).is_some());
        self.spend(escaped.size() / 2);
        if !escaped.parts().iter().any(is_pattern) {
            return fields.words.push(field.word());
        }
        match self.search(state, &escaped, options) {
            Some(found) if !found.is_empty() => fields.words.extend(found),
            Some(_) if !state.options.must(Opt::NullGlob) => fields.words.push(field.word()),
            Some(_) if !self.runner.files_may_have_appeared() => {}
            _ => {
                fields.loosen();
                fields.words.push(unexpanded(&escaped, options));
            }
        }
    }

    /// The matches, or `None` if they are too many or not knowable.
    fn search(
        &mut self,
        state: &mut State,
        escaped: &Word,
        options: pattern::Options,
    ) -> Option<Vec<Word>> {
        let text = escaped
            .with_stand_ins()
            .filter(|_| !escaped.parts().contains(&Part::Unknown(Unknown::Name)))?;
        let is_absolute = text.starts_with(b"/");
        let folder = if is_absolute { PathBuf::from("/") } else { self.folder(state).to_path()? };
        let ignored = self.variable(state, "GLOBIGNORE").filter(|list| !list.is_empty());
        let mut walk = Walk {
            folder,
            options,
            hidden: state.options.may(Opt::DotGlob) || ignored.is_some(),
            recursive: state.options.may(Opt::GlobStar),
            entries_left: MAX_ENTRIES.min(self.steps_left() / 16),
        };
        let mut found = self.walk(&mut walk, &text)?;

        for ignore in
            ignored.iter().flat_map(|list| list.known()).flat_map(|list| list.split_str(":"))
        {
            let depth = |text: &[u8]| text.find_iter("/").count();
            found.retain(|path| {
                depth(path) != depth(ignore)
                    || self.matches(&ignore.into(), &path.as_slice().into(), options) != Some(true)
            });
        }
        found.sort_unstable();
        let mut matched =
            if is_absolute { Vec::new() } else { literal(paths::as_bytes(&walk.folder.join(""))) };
        matched.extend_from_slice(&text);
        let mut blank = Word::default().tainted(&escaped.taint);
        blank.matched = Some(matched.into());
        Some(found.into_iter().map(|path| text::concat([&blank, &path.into()])).collect())
    }

    fn walk(&mut self, walk: &mut Walk, text: &[u8]) -> Option<Vec<Vec<u8>>> {
        let mut found = vec![Vec::new()];
        let mut components = text.split_str("/").peekable();
        let mut unchecked = false;
        while let Some(component) = components.next() {
            let is_last = components.peek().is_none();
            let pattern = Pattern::new(component, walk.options);
            self.spend(found.len());
            unchecked = pattern.literal().is_some();
            if let Some(name) = pattern.literal() {
                found.iter_mut().for_each(|path| path.extend_from_slice(name));
            } else if component == b"**" && walk.recursive {
                found = self.descendants(walk, found, is_last)?;
                continue;
            } else {
                let mut next = Vec::new();
                for path in &found {
                    for (name, kind) in self.entries_of(walk, path)? {
                        let visible =
                            walk.hidden || !name.starts_with(b".") || pattern.starts_with_dot();
                        let may_descend =
                            is_last || matches!(kind, FileKind::Folder | FileKind::Link);
                        if visible
                            && may_descend
                            && self.metered(|work| pattern.matches(&name, work))?
                        {
                            next.push([path.as_slice(), &name].concat());
                        }
                    }
                }
                found = next;
            }
            if !is_last {
                found.iter_mut().for_each(|path| path.push(b'/'));
            }
        }
        if unchecked {
            walk.entries_left = walk.entries_left.checked_sub(found.len() * 4)?;
            let world = self.runner.world();
            found.retain(|path| {
                let whole = walk.folder.join(paths::from_bytes(path));
                match path.last() {
                    None => false,
                    Some(b'/') => paths::is_folder(world, &whole),
                    Some(_) => world.entry(&paths::resolve_parent(world, &whole)).is_some(),
                }
            });
        }
        (found.len() <= MAX_MATCHES).then_some(found)
    }

    /// `**`: the folders beneath `pending`, or at the end of a pattern, everything.
    fn descendants(
        &mut self,
        walk: &mut Walk,
        mut pending: Vec<Vec<u8>>,
        everything: bool,
    ) -> Option<Vec<Vec<u8>>> {
        let exists = |path: &&Vec<u8>| !everything || !path.is_empty();
        let mut found: Vec<_> = pending.iter().filter(exists).cloned().collect();
        while let Some(path) = pending.pop() {
            for (name, kind) in self.entries_of(walk, &path)? {
                if name.starts_with(b".") && !walk.hidden {
                    continue;
                }
                let folder = [path.as_slice(), &name, b"/"].concat();
                if everything {
                    found.push([path.as_slice(), &name].concat());
                } else if matches!(kind, FileKind::Folder | FileKind::Link) {
                    found.push(folder.clone());
                }
                pending.extend((kind == FileKind::Folder).then_some(folder));
            }
        }
        Some(found)
    }

    fn entries_of(&mut self, walk: &mut Walk, path: &[u8]) -> Option<Vec<(Vec<u8>, FileKind)>> {
        let world = self.runner.world();
        let folder: &Path = &paths::resolve(world, &walk.folder.join(paths::from_bytes(path)));
        let entries = world.list(folder, walk.entries_left).unwrap_or_default();
        let cost = entries.len() + ENTRIES_PER_FOLDER;
        self.spend(4 * cost);
        walk.entries_left = walk.entries_left.checked_sub(cost)?;
        Some(entries.into_iter().map(|(name, kind)| (name.as_bytes().to_vec(), kind)).collect())
    }
}

fn literal(text: &[u8]) -> Vec<u8> {
    let mut escaped = Vec::new();
    pattern::push_literal(&mut escaped, text);
    escaped
}

/// Where the first component that is a pattern starts.
fn first_wild(text: &[u8], options: pattern::Options) -> Option<usize> {
    let mut start = 0;
    for component in text.split_str("/") {
        if Pattern::new(component, options).literal().is_none() {
            return Some(start);
        }
        start += component.len() + 1;
    }
    None
}

/// The folders that the pattern starts with as plain text, and the rest as a [`Part::Glob`].
fn unexpanded(escaped: &Word, options: pattern::Options) -> Word {
    let mut word = Word::default().tainted(&escaped.taint);
    for part in escaped.parts() {
        let Part::Bytes(text) = part else {
            word.push(part.clone());
            continue;
        };
        let (plain, wild) = text.split_at(first_wild(text, options).unwrap_or(text.len()));
        word.push_bytes(Pattern::new(plain, options).literal().unwrap_or(plain));
        if !wild.is_empty() {
            word.push(Part::Glob(wild.into()));
        }
    }
    word
}
