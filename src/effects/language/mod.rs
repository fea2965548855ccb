//! Code in other languages that a command hands to an interpreter or a database.

mod applescript;
mod awk;
mod elisp;
mod ex;
mod gdb;
mod javascript;
mod jq;
mod julia;
mod lua;
mod mongo;
mod perl;
mod php;
mod powershell;
mod python;
mod r;
mod redis;
mod ruby;
mod script;
mod sed;
pub mod sql;
mod tcl;
#[cfg(test)]
mod testing;

use bstr::ByteSlice;

pub use script::glob;

use super::Action;
use crate::model::{Env, Part, Taint, Word, World};
use crate::rules::schema::Language;

pub struct Code<'a> {
    /// Parts of it may be unknown, where the shell expands something into it.
    pub text: &'a Word,
    /// The file that `text` was read from.
    pub file: Option<&'a Word>,
    /// The arguments that follow the code.
    pub arguments: &'a [Word],
    pub stdin: &'a Word,
    /// Absolute.
    pub cwd: &'a Word,
    pub env: &'a Env,
    /// Only for the environment: scanners look at no files.
    pub world: &'a dyn World,
}

pub type Scanner = fn(&Code<'_>) -> Vec<Action>;

/// `None` for the shell, which the evaluator reads.
pub fn scanner(language: Language) -> Option<Scanner> {
    use script::Language as Script;
    Some(match language {
        Language::Shell => return None,
        Language::Applescript => |code| script::scan(Script::AppleScript, code),
        Language::Awk => awk::scan,
        Language::Ex => ex::scan,
        Language::Gdb => gdb::scan,
        Language::Javascript => |code| script::scan(Script::JavaScript, code),
        Language::Jq => jq::scan,
        Language::Elisp => |code| script::scan(Script::Elisp, code),
        Language::Julia => |code| script::scan(Script::Julia, code),
        Language::Lua => |code| script::scan(Script::Lua, code),
        Language::Mongo => mongo::scan,
        Language::Perl => |code| script::scan(Script::Perl, code),
        Language::Php => |code| script::scan(Script::Php, code),
        Language::Powershell => |code| script::scan(Script::PowerShell, code),
        Language::Python => |code| script::scan(Script::Python, code),
        Language::R => |code| script::scan(Script::R, code),
        Language::Redis => redis::scan,
        Language::Ruby => |code| script::scan(Script::Ruby, code),
        Language::Sed => sed::scan,
        Language::Sql => sql::scan,
        Language::Tcl => tcl::scan,
    })
}

/// Stands for an unknown part in a [`Source`].
const HOLE: u8 = 0;

/// Code as plain bytes, for scanners that walk it.
struct Source {
    text: Vec<u8>,
    /// What each [`HOLE`] stands for, by its position.
    holes: Vec<(usize, Part)>,
    taint: Taint,
}

impl Source {
    fn new(code: &Word) -> Self {
        let mut source = Self { text: Vec::new(), holes: Vec::new(), taint: code.taint.clone() };
        for part in code.parts() {
            if let Part::Bytes(bytes) = part {
                source
                    .text
                    .extend(bytes.iter().map(|&byte| if byte == HOLE { b' ' } else { byte }));
            } else {
                source.holes.push((source.text.len(), part.clone()));
                source.text.push(HOLE);
            }
        }
        source
    }

    /// The text in `range`, with its unknown parts.
    fn word(&self, range: std::ops::Range<usize>) -> Word {
        let mut word = Word::default();
        let mut at = range.start;
        let first = self.holes.partition_point(|(position, _)| *position < at);
        let holes = self.holes.get(first..).unwrap_or_default();
        for (position, part) in holes.iter().take_while(|(position, _)| *position < range.end) {
            word.push_bytes(self.text.get(at..*position).unwrap_or_default());
            word.push(part.clone());
            word.taint.absorb(&self.taint);
            at = position + 1;
        }
        word.push_bytes(self.text.get(at..range.end.min(self.text.len())).unwrap_or_default());
        word
    }
}

/// The taint of the whole environment: that of a secret in it, if there is one.
fn environment_taint(env: &Env, world: &dyn World) -> Taint {
    let secrets = env.all(world).into_iter().filter_map(|(_, value)| value.taint.secret);
    Taint { secret: secrets.min(), ..Taint::default() }
}

/// Starts a program whose first words are fixed.
fn run(fixed: &[&str], rest: impl IntoIterator<Item = Word>) -> Action {
    Action::Run(fixed.iter().map(|&word| Word::from(word)).chain(rest).collect())
}

/// The text without the blanks at its start.
fn trimmed(text: &Word) -> Word {
    text.skip(text.prefix().len() - text.prefix().trim_ascii_start().len())
}

/// The first argument of the first call of `function` in a line. It is unknown unless it is a string.
fn first_argument(line: &Word, function: &str) -> Option<Word> {
    let start = line.prefix().find(format!("{function}("))? + function.len() + 1;
    let rest = trimmed(&line.skip(start));
    Some(match rest.prefix().first() {
        Some(&quote @ (b'"' | b'\'')) => rest.skip(1).split(|byte| byte == quote).swap_remove(0),
        _ => Word::any(),
    })
}

/// Whether `word` is `full` or a start of it with at least `shortest` letters.
fn abbreviates(word: &[u8], full: &str, shortest: usize) -> bool {
    word.len() >= shortest && full.as_bytes().starts_with(word)
}
