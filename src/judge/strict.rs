//! What only a profile that denies by default looks at.

use std::path::Path;

use bstr::ByteSlice;

use super::Judge;
use super::step::Step;
use crate::effects::address;
use crate::model::{Place, Word, World, paths};
use crate::policy::Arguments;
use crate::rules::schema::Network;

/// The git commands that only look, whatever their arguments are.
const GIT_READERS: [&str; 10] = [
    "status",
    "log",
    "diff",
    "show",
    "grep",
    "blame",
    "ls-files",
    "rev-parse",
    "rev-list",
    "shortlog",
];

impl Judge<'_> {
    /// A glob shows what a folder holds, whatever the command then does with the names.
    pub(super) fn note_listings(&mut self, step: &Step) {
        let mut matches =
            Vec::from_iter(step.process.argv.iter().filter(|it| it.matched.is_some()));
        matches.dedup_by_key(|word| word.matched.clone());
        for path in matches.into_iter().filter_map(|word| word.to_path_in(&step.process.cwd)) {
            self.open(step, &path.parent().unwrap_or(&path).into(), false);
        }
    }

    /// A file that the agent could have written is not the program of the same name that the
    /// operator's `PATH` leads to.
    pub(super) fn admit_namesake(&mut self, step: &Step, spelled: &Path, arguments: Arguments) {
        let file = paths::resolve(&self.overlay, spelled);
        let exists = |path: &Path| self.policy.world.entry(path).is_some();
        let is_writable = |path: &Path| {
            matches!(self.policy.place_to_read(path), Place::Workspace | Place::Temporary)
        };
        let is_installed = file.iter().any(|name| name == "node_modules")
            || file.ancestors().nth(2).is_some_and(|top| exists(&top.join("pyvenv.cfg")));
        let list = self.policy.world.variable(b"PATH").unwrap_or_default();
        let folders = list.split_str(":").map(paths::from_bytes).filter(|it| it.is_absolute());
        let mut namesakes = folders.filter_map(|folder| Some(folder.join(spelled.file_name()?)));
        if is_writable(&file)
            && !is_installed
            && namesakes.find(|it| exists(it)).is_some_and(|it| !is_writable(&it))
        {
            let name = file.to_string_lossy();
            self.admit(
                &Step { tool: Some(&name), ..Step::new(step.id, step.process.clone()) },
                arguments,
            );
        }
    }

    /// A program whose description leaves effects out, such as a build tool or an interpreter, may
    /// use every path or URL among its words, and may write or send anything.
    pub(super) fn assume_unseen_effects(&mut self, step: &Step) {
        let words = step.process.argv.get(1..).unwrap_or_default();
        for word in words {
            let text = word.prefix();
            let value = text.find_byte(b'=').filter(|_| text.starts_with(b"-"));
            let value = value.map_or(word.clone(), |at| word.skip(at + 1));
            // Prose, such as a commit's message.
            if value.prefix().iter().any(u8::is_ascii_whitespace) {
                continue;
            }
            if value.prefix().contains_str("://") {
                let host = address::host(&value);
                if host.is_some() && self.policy.network_of(host.as_deref()) == Network::Unlisted {
                    self.reach_out(step, &value, None);
                }
            } else if self.leads_out(step, &value) {
                self.open(step, &value, true);
            }
        }
        if self.tainted_by(Some(step)).is_some() && !only_looks(step, words) {
            self.opaque(Some(step), "unseen-effects", None);
        }
    }

    /// Whether a word is a path that may leave the workspace, unlike a route such as `/api/users`.
    fn leads_out(&self, step: &Step, word: &Word) -> bool {
        let text = word.prefix();
        let leaves = text.starts_with(b"/") || text.starts_with(b"..") || text.contains_str("/../");
        let Some(path) = word.to_path_in(&step.process.cwd).filter(|_| leaves) else {
            return false;
        };
        let mut folders = path.ancestors().filter(|it| it.parent().is_some() || *it == path);
        folders.any(|folder| self.overlay.entry(folder).is_some())
    }
}

fn only_looks(step: &Step, words: &[Word]) -> bool {
    let verb = words.iter().find(|word| !word.is("--no-pager"));
    step.tool == Some("git") && verb.is_some_and(|verb| GIT_READERS.iter().any(|it| verb.is(it)))
}
