//! Code that a program is given to run.

use std::path::Path;

use super::Judge;
use super::step::Step;
use crate::effects::language::{self, Code};
use crate::effects::{Action, Program, Source};
use crate::eval::{self, Shell};
use crate::model::{FileKind, Input, MAX_TEXT, Part, Place, Word, World, paths};
use crate::rules::schema::Language;

/// The cost of scanning code in another language.
const STEPS_PER_BYTE: usize = 4;

impl Judge<'_> {
    pub(super) fn shell_text(&mut self, step: &mut Step, code: Word) {
        self.perform(step, Action::interpret(Language::Shell, Source::Text(code), &[]));
    }

    pub(super) fn interpret(&mut self, step: &mut Step, program: Program) {
        let Program { language, source, arguments, options } = program;
        let mut process = step.child(Vec::new());
        let (code, file) = match source {
            Source::Text(code) => (code, None),
            // The gate and the floor watch whatever is typed into an interpreter later.
            Source::Stdin if process.stdin == Input::Caller && language != Language::Shell => {
                return;
            }
            Source::Stdin => {
                match std::mem::replace(&mut process.stdin, Input::Data(Word::default())) {
                    Input::File(file) => {
                        return self.interpret(
                            step,
                            Program { language, source: Source::File(file), arguments, options },
                        );
                    }
                    Input::Data(code) => (code, None),
                    Input::Caller => (Word::any(), None),
                }
            }
            // Deno, uv and their kin fetch a script that is named by its URL.
            Source::File(url)
                if url.prefix().starts_with(b"https://")
                    || url.prefix().starts_with(b"http://") =>
            {
                return self.opaque(Some(step), "downloaded-code", None);
            }
            Source::File(file) => {
                self.open(step, &file, true);
                let Some((code, on_disk)) = self.code_in(step, &file, language) else { return };
                process.on_disk = on_disk;
                (code, Some(file))
            }
        };
        if language == Language::Shell {
            let shell = Shell { code, arguments, options, file, process, ..Shell::default() };
            return self.nested(step, |judge, step| step.adopt(eval::evaluate(shell, judge)));
        }

        let is_opaque = !code
            .parts()
            .iter()
            .any(|part| matches!(part, Part::Bytes(text) if !text.trim_ascii().is_empty()));
        let is_filter = matches!(language, Language::Sed | Language::Awk | Language::Jq);
        let is_foreign = code.taint.is_unread();
        if code.known().is_none() && (is_opaque && !is_filter || is_foreign && is_general(language))
        {
            self.unknown_code(Some(step), &code, process.on_disk);
        }
        if !self.budget.spend(STEPS_PER_BYTE * code.size()) {
            return self.opaque(Some(step), "too-complex", None);
        }
        let stdin = self.data(&"-".into(), &process, false);
        let code = Code {
            text: &code,
            arguments: &arguments,
            file: file.as_ref(),
            stdin: &stdin,
            cwd: &process.cwd,
            env: &process.env,
            world: &self.overlay,
        };
        let actions = language::scanner(language).map(|scan| scan(&code));
        // Its calls are not arguments, which the gate would see.
        let args = step.args.take();
        self.nested(step, |judge, step| {
            actions.into_iter().flatten().for_each(|action| judge.perform(step, action))
        });
        step.args = args;
    }

    /// The code in a file, and whether it was on disk already. `None` if it is not to be read.
    fn code_in(&mut self, step: &Step, file: &Word, language: Language) -> Option<(Word, bool)> {
        let Some(path) = file.to_path_in(&step.process.cwd) else {
            // Like any other program that cannot be seen into, unless its name was downloaded.
            let is_listed = !file.is_open() || is_general(language);
            return (!is_listed).then(|| (Word::any().tainted(&file.taint), step.process.on_disk));
        };
        if let Some(data) = self.descriptor(&path, &step.process, true) {
            return Some((data, step.process.on_disk));
        }
        let is_written = self.overlay.written(&paths::resolve(&self.overlay, &path)).is_some();
        if is_general(language) && !is_written {
            return None;
        }
        let (code, on_disk) = self.script_contents(&path)?;
        let is_built = is_general(language) && code.known().is_none() && !code.taint.is_unread();
        Some((code, on_disk || is_built || step.process.on_disk))
    }

    pub(super) fn script_contents(&mut self, path: &Path) -> Option<(Word, bool)> {
        let path = paths::resolve(&self.overlay, path);
        if let Some(written) = self.overlay.written(&path) {
            return Some((self.overlay.copy_of(&written), false));
        }
        let unread = Some((Word::any(), true));
        let Some(entry) = self.overlay.entry(&path) else {
            return unread.filter(|_| eval::Runner::files_may_have_appeared(self));
        };
        // The gate sees what a script starts, so beneath it a script need not be read again.
        if self.executed.is_some() || self.policy.place_to_read(&path) == Place::Guard {
            return unread;
        }
        let is_null = self.policy.place_to_read(&path) == Place::Sink && path.ends_with("null");
        let text = match entry.kind {
            _ if is_null => Vec::new(),
            FileKind::File if entry.size <= MAX_TEXT as u64 => {
                self.overlay.read(&path, MAX_TEXT)?
            }
            FileKind::Folder => return None,
            _ => return Some((Word::any(), false)),
        };
        let original = self.overlay.origin(&path).into_owned();
        if !self.verdict.scripts.contains(&original) {
            self.verdict.scripts.push(original);
        }
        Some((Word::from(text).tainted(&self.file_data(&path, false).taint), true))
    }
}

/// A language whose programs on disk are left to the gate and the floor.
fn is_general(language: Language) -> bool {
    use Language::{Applescript, Javascript, Julia, Lua, Perl, Php, Powershell, Python, R, Ruby};
    matches!(
        language,
        Applescript | Javascript | Julia | Lua | Perl | Php | Powershell | Python | R | Ruby
    )
}
