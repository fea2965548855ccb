//! The commands of ed, ex and vim that show the edited files or reach beyond them.

use bstr::ByteSlice;

use super::{Action, Code, abbreviates, first_argument, trimmed};
use crate::effects::{Source, WriteMode};
use crate::model::Word;
use crate::rules::schema::Language;

/// A line with more commands than this counts as one that cannot be read.
const MAX_COMMANDS: usize = 64;

pub fn scan(code: &Code<'_>) -> Vec<Action> {
    let mut lines = code.text.split(|byte| byte == b'\n').into_iter();
    let (mut actions, mut shows) = (Vec::new(), false);
    while let Some(line) = lines.next() {
        let start = line.skip(range_length(line.prefix()));
        if matches!(start.known(), Some(b"a" | b"i" | b"c" | b"append" | b"insert" | b"change")) {
            lines.find(|text| text.is("."));
            continue;
        }
        let rest =
            (0..MAX_COMMANDS).try_fold(line, |rest, _| command(&rest, &mut actions, &mut shows));
        actions.extend(rest.map(|_| Action::Evaluate(Word::any())));
    }
    actions.extend(code.arguments.iter().filter(|_| shows).cloned().map(Action::Read));
    actions
}

/// Reads one command, and gives what follows it on its line. `shows` is set if it prints the text.
fn command(line: &Word, actions: &mut Vec<Action>, shows: &mut bool) -> Option<Word> {
    let line = line.skip(range_length(line.prefix()));
    let text = line.prefix();
    let name = text.split(|byte| !byte.is_ascii_alphanumeric()).next()?;
    let is_forced = text.get(name.len()) == Some(&b'!');
    let rest = trimmed(&line.skip(name.len() + usize::from(is_forced)));
    let is = |full, shortest| abbreviates(name, full, shortest);
    let writes = is("write", 1) || is("saveas", 3) || matches!(name, b"wq" | b"x");
    *shows |= is("print", 1)
        || is("list", 1)
        || is("number", 2)
        || matches!(name, b"n" | b"z")
        || text.starts_with(b"#")
        || writes && matches!(rest.prefix(), [b'!', ..] | [b'/', b'd', b'e', b'v', b'/', ..]);

    // These take the rest of the line.
    let last = match rest.prefix() {
        _ if name.is_empty() && is_forced || is("terminal", 3) => Some(Action::Shell(rest.clone())),
        _ if is("read", 1) && is_forced => Some(Action::Shell(rest.clone())),
        [b'!', ..] if writes || is("read", 1) => Some(Action::Shell(rest.skip(1))),
        _ if matches!(name, b"py" | b"py3" | b"python" | b"python3") => {
            Some(Action::interpret(Language::Python, Source::Text(rest.clone()), &[]))
        }
        _ if is("normal", 4) || text.starts_with(b"\"") => return None,
        _ if is("silent", 3) => return Some(rest),
        _ if is("global", 1) || is("vglobal", 1) => {
            let each = rest.skip(delimited(rest.prefix(), 1));
            *shows |= each.is_empty();
            return Some(each);
        }
        [quote @ (b'"' | b'\''), ..] if is("execute", 3) => {
            return rest.skip(1).split(|byte| byte == *quote).into_iter().next();
        }
        _ => None,
    };
    if last.is_some() {
        actions.extend(last);
        return None;
    }

    let start = if is("substitute", 1) { delimited(rest.prefix(), 2) } else { 0 };
    let end = rest.prefix().get(start..)?.find_byte(b'|').map(|at| start + at);
    let argument = end
        .and_then(|end| rest.prefix().get(..end))
        .map_or(rest.clone(), |text| text.trim().into());
    match argument.prefix() {
        _ if argument.is_empty() => {}
        [b'>', b'>', ..] if writes => actions
            .push(Action::Write { path: trimmed(&argument.skip(2)), mode: WriteMode::Append }),
        _ if writes => actions.push(Action::Write { path: argument, mode: WriteMode::Replace }),
        _ if is("read", 1) => actions.push(Action::Read(argument)),
        _ if is("call", 3) || is("echo", 2) || name == b"let" => {
            actions.extend(
                ["system", "systemlist"]
                    .iter()
                    .filter_map(|it| first_argument(&rest, it))
                    .map(Action::Shell),
            );
            actions.extend(
                first_argument(&rest, "delete")
                    .map(|path| Action::Delete { path, recursive: true }),
            );
        }
        _ => {}
    }
    Some(rest.skip(end? + 1))
}

/// The length of the colons, blanks and addresses before a command's name.
fn range_length(text: &[u8]) -> usize {
    let mut at = 0;
    loop {
        at += match text.get(at..) {
            Some(pattern @ [b'/' | b'?', ..]) => delimited(pattern, 1),
            Some([b'\'', _, ..]) => 2,
            Some([byte, ..]) if b": \t0123456789.,;$%+-".contains(byte) => 1,
            _ => return at,
        };
    }
}

/// The length of `count` fields, each of which ends with the byte that the text starts with.
fn delimited(text: &[u8], count: usize) -> usize {
    let (mut at, mut left) = (1, count);
    while let Some(byte) = text.get(at).filter(|_| left > 0) {
        left -= usize::from(Some(byte) == text.first());
        at += 1 + usize::from(*byte == b'\\');
    }
    at.min(text.len())
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "ex",
            &[
                (":silent !rm a | cat", "sh rm a | cat"),
                ("%!sort\nr !date\n1,2w !sh", "sh sort; sh date; sh sh; read first"),
                ("1,$p", "read first"),
                ("g/KEY/", "read first"),
                ("%s/a|!b/c/g | w! out | q", "Replace out"),
                ("g/x/w >> log\n$r .env", "Append log; read .env"),
                ("call system('rm a')\ncall delete(\"b\", 'rf')", "sh rm a; delete -r b"),
                ("exe '!rm a'", "sh rm a"),
                ("/x/a\n!rm a\nw b\n.\nwq\nq!\nnormal! ggdG\nset nowrap\n\" !rm a", ""),
            ],
        );
    }
}
