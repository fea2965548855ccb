//! gdb's commands that reach beyond the program that is debugged.

use bstr::ByteSlice;

use super::{Action, Code, abbreviates, first_argument, run, trimmed};
use crate::effects::{Source, WriteMode};
use crate::model::Word;
use crate::rules::schema::Language;

pub fn scan(code: &Code<'_>) -> Vec<Action> {
    let mut lines = code.text.split(|byte| byte == b'\n').into_iter().map(|line| trimmed(&line));
    let mut actions = Vec::new();
    while let Some(line) = lines.next() {
        let text = line.prefix();
        let length = if matches!(text, [b'!' | b'|', ..]) {
            1
        } else {
            text.find_byteset(" \t/").unwrap_or(text.len())
        };
        let (name, rest) = (text.split_at(length).0, trimmed(&line.skip(length)));
        let words = || rest.split(|byte| byte == b' ').into_iter().filter(|word| !word.is_empty());
        let python = |code| Some(Action::interpret(Language::Python, Source::Text(code), &[]));
        actions.extend(match name {
            _ if name == b"!" || abbreviates(name, "shell", 3) => Some(Action::Shell(rest)),
            b"|" | b"pipe" => {
                rest.prefix().find_byte(b'|').map(|at| Action::Shell(rest.skip(at + 1)))
            }
            b"py" | b"python" if rest.is_empty() => {
                let block: Vec<Word> = lines.by_ref().take_while(|line| !line.is("end")).collect();
                python(Word::join(&block, b"\n"))
            }
            b"py" | b"python" | b"pi" | b"python-interactive" => python(rest),
            b"p" | b"print" | b"call" | b"output" | b"set" => first_argument(&rest, "system")
                .or_else(|| first_argument(&rest, "$_shell"))
                .map(Action::Shell),
            b"source" => Some(run(&["gdb", "-x"], words().next_back())),
            b"dump" => {
                let mut after_kind =
                    words().skip_while(|word| !word.is("memory") && !word.is("value"));
                after_kind.nth(1).map(|path| Action::Write { path, mode: WriteMode::Replace })
            }
            _ => None,
        });
    }
    actions
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "gdb",
            &[
                ("shell rm a\n  !rm b\npipe bt | tee c", "sh rm a; sh rm b; sh  tee c"),
                ("call (int) system(\"rm a\")", "sh rm a"),
                ("python import os\npython\nprint(1)\nend", "Python import os; Python print(1)"),
                ("dump binary memory out 0 1", "Replace out"),
                ("break system\nrun\nprint !done\nshow args\n# shell rm a", ""),
            ],
        );
    }
}
