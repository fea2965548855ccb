//! `tar`.

use crate::effects::call::Call;
use crate::effects::{Action, Args, Printed, WriteMode, git};
use crate::model::Word;
use crate::rules::schema::{Prints, Tool};

pub fn tar(call: &mut Call, tool: &Tool) {
    if let Some(words) = with_dashes(&call.words) {
        call.args = Args::parse(&words, &[tool]);
        call.apply_values();
    }
    let args = call.args.clone();
    let archive = args.value("-f").cloned().unwrap_or_else(|| "-".into());
    let folder = args.value("-C").cloned().unwrap_or_else(|| ".".into());
    for action in args.values("--checkpoint-action").filter(|it| it.prefix().starts_with(b"exec="))
    {
        call.emit(Action::Shell(action.skip("exec=".len())));
    }
    if args.has("-c -r -u -A") {
        for member in &args.operands {
            let is_absolute = member.prefix().starts_with(b"/") || !args.has("-C");
            let path =
                if is_absolute { member.clone() } else { Word::join([&folder, member], b"/") };
            call.emit(Action::Read(path.clone()));
            if args.has("--remove-files") {
                call.emit(Action::Delete { path, recursive: true });
            }
        }
        if !archive.is("-") {
            call.prints(Printed::Kind(Prints::Nothing));
            let mode = if args.has("-c") { WriteMode::Replace } else { WriteMode::Append };
            call.at_place(&archive, |path| Action::Write { path, mode });
        }
    } else if args.has("-x") {
        call.at_place(&archive, Action::Read);
        if !args.has("-O") {
            call.prints(Printed::Kind(Prints::Nothing));
            call.write(&folder, WriteMode::Fill);
            if !args.has("-k --skip-old-files --strip-components") {
                git::tree::unpack(call, &folder);
            }
            let named = args.operands.iter().filter(|_| !args.has("-k --skip-old-files"));
            for member in named.map(|member| Word::join([&folder, member], b"/")) {
                call.write(&member, WriteMode::Replace);
            }
        }
    } else {
        call.emit(Action::Use(archive));
    }
}

/// Rewrites the old style, `tar xfC a.tar dir`, in which the values follow all the letters.
fn with_dashes(words: &[Word]) -> Option<Vec<Word>> {
    let (letters, rest) = words.split_first()?;
    let mut rest = rest.iter().cloned();
    let mut dashed = Vec::new();
    for letter in letters.as_str().filter(|letters| !letters.starts_with('-'))?.chars() {
        dashed.push(format!("-{letter}").as_str().into());
        if "bCfFgHIKLNTVX".contains(letter) {
            dashed.extend(rest.next());
        }
    }
    dashed.extend(rest);
    Some(dashed)
}
