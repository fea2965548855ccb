//! Tcl, as `expect` and `tclsh` run it: the programs that it starts, and what it types to a shell.

use std::ops::Range;

use super::{Action, Code, Source};
use crate::model::Word;

/// Each level of braces is read once more, so their depth is bounded.
const MAX_NESTING: usize = 16;

pub fn scan(code: &Code<'_>) -> Vec<Action> {
    let source = Source::new(code.text);
    let mut reader = Reader { source: &source, actions: Vec::new(), talks_to_shell: false };
    reader.script(0..source.text.len(), 0);
    reader.actions
}

struct Reader<'a> {
    source: &'a Source,
    actions: Vec<Action>,
    /// The latest `spawn` started a shell, which runs what `send` types.
    talks_to_shell: bool,
}

/// A word without its quotes, braces or brackets.
struct Field {
    opener: u8,
    inside: Range<usize>,
}

impl Reader<'_> {
    fn script(&mut self, range: Range<usize>, depth: usize) {
        if depth > MAX_NESTING {
            return self.actions.push(Action::Evaluate(Word::any()));
        }
        let text = self.source.text.get(..range.end).unwrap_or_default();
        let (mut at, mut fields) = (range.start, Vec::new());
        while let Some(&byte) = text.get(at) {
            match byte {
                b'\n' | b';' => self.command(&std::mem::take(&mut fields), depth),
                b'#' if fields.is_empty() => {
                    at += text.iter().skip(at + 1).take_while(|&&byte| byte != b'\n').count()
                }
                b'\\' if text.get(at + 1) == Some(&b'\n') => at += 1,
                _ if byte.is_ascii_whitespace() => {}
                _ => {
                    let field = field_at(text, at);
                    at = field.inside.end - usize::from(field.inside.start == at);
                    fields.push(field);
                }
            }
            at += 1;
        }
        self.command(&fields, depth);
    }

    fn command(&mut self, fields: &[Field], depth: usize) {
        let Some(name) = fields.first().map(|field| self.word(field)) else { return };
        let is_data = matches!(
            name.as_str(),
            Some("spawn" | "exec" | "system" | "send" | "file" | "puts" | "set" | "send_user")
        );
        for field in
            fields.iter().filter(|field| field.opener == b'[' || field.opener == b'{' && !is_data)
        {
            self.script(field.inside.clone(), depth + 1);
        }
        let words: Vec<Word> =
            fields.iter().skip(1).take_while(|_| is_data).map(|field| self.word(field)).collect();
        let operands = |skipped| -> Vec<Word> {
            words
                .iter()
                .skip(skipped)
                .skip_while(|word| word.prefix().starts_with(b"-"))
                .cloned()
                .collect()
        };
        match name.as_str() {
            Some("spawn") => {
                let argv = operands(0);
                self.talks_to_shell =
                    matches!(argv.as_slice(), [only] if only.prefix().ends_with(b"sh"));
                // A shell without a script runs only what it is sent.
                self.actions.extend((!self.talks_to_shell).then_some(Action::Run(argv)));
            }
            Some("exec") => {
                let pipeline = operands(0);
                self.actions.extend(
                    pipeline.split(|word| word.is("|")).map(|argv| Action::Run(argv.to_vec())),
                );
            }
            Some("system") => self.actions.push(Action::Shell(Word::join(&words, b" "))),
            Some("send") if self.talks_to_shell => {
                let typed = Word::join(&operands(0), b" ").replace(br"\r", &"\n".into());
                self.actions.push(Action::Shell(
                    typed.replace(br"\n", &"\n".into()).replace(br#"\""#, &"\"".into()),
                ));
            }
            Some("file") if words.first().is_some_and(|verb| verb.is("delete")) => {
                let recursive = words.iter().any(|word| word.is("-force"));
                self.actions
                    .extend(operands(1).into_iter().map(|path| Action::Delete { path, recursive }));
            }
            _ => {}
        }
    }

    /// Outside braces, all from the first substitution on is unknown.
    fn word(&self, Field { opener, inside }: &Field) -> Word {
        let word = self.source.word(inside.clone());
        match (opener, word.split(|byte| byte == b'$' || byte == b'[').as_slice()) {
            (b'[', _) => Word::any(),
            (b'{', _) | (_, [] | [_]) => word,
            (_, [known, ..]) => Word::join([known, &Word::any()], b""),
        }
    }
}

fn field_at(text: &[u8], start: usize) -> Field {
    let opener = text.get(start).copied().unwrap_or_default();
    let closer = match opener {
        b'{' => Some(b'}'),
        b'[' => Some(b']'),
        b'"' => Some(b'"'),
        _ => None,
    };
    let start = start + usize::from(closer.is_some());
    let (mut end, mut open) = (start, 0_usize);
    while let Some(&byte) = text.get(end) {
        match closer {
            _ if byte == b'\\' => end += 1,
            None if byte == b';' || byte.is_ascii_whitespace() => break,
            Some(closer) if byte == closer && open == 0 => break,
            Some(closer) if byte == closer => open -= 1,
            Some(_) if byte == opener => open += 1,
            _ => {}
        }
        end += 1;
    }
    Field { opener, inside: start..end.min(text.len()) }
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "tcl",
            &[
                ("spawn -noecho rm -r a; expect eof", "run rm,-r,a"),
                ("if {1} {\n  set x [exec sh -c {rm $1} | wc]\n}", "run sh,-c,rm $1; run wc"),
                ("spawn bash\nexpect \"$ \" { send \"rm a\\r\" }", "sh rm a\n"),
                (
                    "file delete -force a b/$name; system rm c",
                    "delete -r a; delete -r b/?; sh rm c",
                ),
                ("spawn ./setup; send \"rm a\\r\"", "run ./setup"),
                ("# exec rm a\nputs \"; exec rm a\"; puts {exec rm a}", ""),
            ],
        );
    }
}
