//! `sqlite3`, whose database may be one that nothing can be lost from.

use bstr::ByteSlice;

use crate::effects::call::Call;
use crate::effects::language::sql;
use crate::effects::{Action, Source};
use crate::model::Word;
use crate::rules::schema::Language;

/// Each operand after the database is a command of its own.
pub fn sqlite(call: &mut Call) {
    let args = call.args.clone();
    let is_scratch = args.has("--readonly") || args.operand("DATABASE").iter().all(sql::is_scratch);
    let mut commands: Vec<Word> =
        args.values("--cmd").chain(args.operand("SQL")).cloned().collect();
    if args.operand("SQL").is_empty() {
        if is_scratch {
            commands.push(call.stdin());
        } else {
            call.emit(Action::interpret(Language::Sql, Source::Stdin, &[]));
        }
    }
    let text = Word::join(&commands, b"\n;\n");
    if is_scratch && !text.prefix().to_ascii_lowercase().contains_str("attach") {
        let actions = sql::statements(&text).into_iter();
        actions
            .filter(|action| !matches!(action, Action::Hazard(_)))
            .for_each(|action| call.emit(action));
    } else if !text.is_empty() {
        call.emit(Action::interpret(Language::Sql, Source::Text(text), &[]));
    }
}
