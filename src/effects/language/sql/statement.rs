//! What each SQL statement would do, from its tokens.

use std::collections::HashSet;

use sqlparser::tokenizer::Token;

use super::{MAX_NESTING, UNKNOWN};
use crate::effects::{Action, WriteMode};
use crate::model::{MAX_DEPTH, Word};

/// A token, or all that is between two parentheses.
#[derive(Debug, PartialEq)]
enum Item {
    /// A keyword, a name or an operator, in lower case.
    Word(String),
    /// A quoted name.
    Name(String),
    Number(String),
    Text(String),
    Group(Vec<Item>),
}

impl Item {
    fn word(&self) -> &str {
        if let Self::Word(word) = self { word } else { "" }
    }

    fn name(&self) -> &str {
        if let Self::Word(name) | Self::Name(name) = self { name } else { "" }
    }
}

pub fn find(tokens: &[Token], nesting: usize, actions: &mut Vec<Action>) {
    let items = group(&mut tokens.iter(), 0);
    let mut reader =
        Reader { nesting, found: Vec::new(), created: HashSet::new(), transaction: None };
    items.split(|item| item.word() == ";").for_each(|statement| reader.statement(statement));
    for action in reader.found {
        if !actions.iter().take(64).any(|known| *known == action) {
            actions.push(action);
        }
    }
}

fn group(tokens: &mut std::slice::Iter<'_, Token>, depth: usize) -> Vec<Item> {
    let mut items = Vec::new();
    while let Some(token) = tokens.next() {
        items.push(match token {
            Token::LParen if depth < MAX_DEPTH => Item::Group(group(tokens, depth + 1)),
            Token::RParen if depth > 0 => break,
            // Past the limit, what is in parentheses is read as statements of its own.
            Token::LParen | Token::RParen => Item::Word(";".into()),
            Token::Word(word) if word.quote_style.is_some() => {
                Item::Name(word.value.to_lowercase())
            }
            Token::Number(digits, _) => Item::Number(digits.clone()),
            Token::SingleQuotedString(text)
            | Token::DoubleQuotedString(text)
            | Token::NationalStringLiteral(text)
            | Token::EscapedStringLiteral(text) => Item::Text(text.clone()),
            Token::DollarQuotedString(text) => Item::Text(text.value.clone()),
            other => Item::Word(other.to_string().to_lowercase()),
        });
    }
    items
}

struct Reader {
    nesting: usize,
    found: Vec<Action>,
    /// The tables that this text has made, which hold nothing that was there before.
    created: HashSet<String>,
    /// The changes of rows since `BEGIN`, as positions in `found`, for a `ROLLBACK` to take back.
    transaction: Option<Vec<usize>>,
}

impl Reader {
    fn statement(&mut self, items: &[Item]) {
        let words = |count| items.iter().take(count).map(Item::word);
        match items.first().map(Item::word) {
            Some("explain") if !is_analyzed(items) => return,
            Some("begin" | "start") if items.len() <= 2 => self.transaction = Some(Vec::new()),
            Some("commit" | "end") => self.transaction = None,
            Some("rollback") if items.len() == 1 => {
                for at in self.transaction.take().unwrap_or_default().into_iter().rev() {
                    self.found.remove(at);
                }
            }
            // A definition runs nothing yet.
            Some("create")
                if words(6).any(|w| matches!(w, "function" | "procedure" | "trigger" | "rule")) =>
            {
                return;
            }
            _ => {}
        }
        let runs_text =
            |item: &Item| matches!(item.word(), "execute" | "exec" | "prepare" | "gexec");
        let runs_text = words(1).eq(["do"]) || items.iter().any(runs_text);
        self.clause(items, runs_text);
    }

    /// Looks for a verb wherever a statement can start.
    fn clause(&mut self, items: &[Item], runs_text: bool) {
        let mut may_start = true;
        let mut has_verb = false;
        for (at, item) in items.iter().enumerate() {
            let rest = items.get(at + 1..).unwrap_or_default();
            match item {
                Item::Group(inner) => {
                    inner
                        .split(|item| item.word() == ";")
                        .for_each(|part| self.clause(part, runs_text));
                }
                Item::Text(text) if runs_text && self.nesting < MAX_NESTING => {
                    super::read(text, self.nesting + 1, &mut self.found);
                }
                Item::Word(word) => {
                    has_verb = has_verb || (may_start && self.verb(word, rest));
                    self.function(word, rest);
                }
                _ => {}
            }
            may_start = matches!(item, Item::Group(_))
                || matches!(
                    item.word(),
                    "begin" | "then" | "else" | "loop" | "analyze" | "verbose" | "null"
                );
        }
    }

    /// Whether `verb` starts a statement that this knows.
    fn verb(&mut self, verb: &str, rest: &[Item]) -> bool {
        let object = rest.first().map_or("", Item::word);
        // Any of a long statement's words may be tried as its verb, so the look-ahead is bounded.
        let has = |word: &str| rest.iter().take(64).any(|item| item.word() == word);
        let target = table(rest);
        let is_own = self.created.contains(&target) && !has(",");
        match (verb, object) {
            ("grant" | "revoke", _)
            | (
                "create" | "alter" | "drop" | "rename",
                "role" | "user" | "login" | "group" | "policy",
            )
            | ("set", "password")
            | ("alter", "default") => {
                self.hazard("access-change", "It changes who may use the database.".into())
            }
            ("create", _) if has("table") => {
                if object == "or" {
                    self.hazard("database-loss", format!("It replaces the table {target}."));
                } else if !has("exists") {
                    self.created.insert(target);
                }
            }
            // These hold no data, and their definitions are in the project's migrations.
            ("drop", "index" | "view" | "trigger" | "function" | "procedure" | "temporary")
                if !has("cascade") => {}
            ("drop", _) if !is_own && !object.is_empty() => {
                self.hazard("database-loss", format!("It drops the {object} {target}."));
            }
            ("truncate", _) if !is_own && !matches!(rest, [Item::Group(_), ..]) => {
                self.hazard("database-loss", format!("It deletes every row of {target}."));
            }
            // `WHEN MATCHED THEN UPDATE SET` names no table, and is limited by its match.
            ("delete" | "update", _)
                if object != "set" && has(if verb == "delete" { "from" } else { "set" }) =>
            {
                if !self.created.contains(&target) && !is_limited(rest) {
                    self.transaction.iter_mut().for_each(|changes| changes.push(self.found.len()));
                    self.hazard("database-loss", format!("It {verb}s every row of {target}."));
                }
            }
            ("insert", "overwrite") | ("purge", "binary" | "master") | ("restore", "database") => {
                self.hazard("database-loss", "It replaces or discards stored data.".into());
            }
            ("alter", "table") if !is_own && drops_data(rest) => {
                self.hazard("database-loss", format!("It drops a part of the table {target}."));
            }
            ("alter", "table") if !is_own && has("delete") && !has("on") && !is_limited(rest) => {
                self.hazard("database-loss", format!("It deletes every row of {target}."));
            }
            ("alter", "table") if has("disable") && has("security") => {
                self.hazard(
                    "access-change",
                    format!("It opens every row of {target} to every user."),
                );
            }
            ("shutdown" | "kill", _)
            | ("alter", "system")
            | ("set", "global" | "persist")
            | ("stop" | "reset", "slave" | "replica" | "master") => {
                self.hazard(
                    "service-disruption",
                    "It stops or reconfigures the database server.".into(),
                );
            }
            _ => return false,
        }
        true
    }

    /// Functions and phrases that reach outside the database.
    fn function(&mut self, name: &str, rest: &[Item]) {
        let text = match rest {
            [Item::Group(arguments), ..] => arguments.first(),
            _ => rest.first(),
        };
        let is_into = |pair: &&[Item]| pair.first().is_some_and(|it| it.word() == "into");
        let action = match (name, text) {
            ("pg_terminate_backend", _) if matches!(rest, [Item::Group(_), ..]) => {
                Action::hazard("service-disruption", "It ends other clients' connections.")
            }
            ("program" | "xp_cmdshell", Some(Item::Text(command))) => Action::Shell(word(command)),
            (
                "readfile" | "load_file" | "pg_read_file" | "infile" | "read_text",
                Some(Item::Text(path)),
            ) => Action::Read(word(path)),
            ("writefile" | "outfile" | "dumpfile", Some(Item::Text(path))) => {
                Action::Write { path: word(path), mode: WriteMode::Replace }
            }
            ("vacuum", _) if let Some([_, path]) = rest.windows(2).take(2).find(is_into) => {
                Action::Write {
                    path: word(if let Item::Text(text) = path { text } else { path.name() }),
                    mode: WriteMode::Touch,
                }
            }
            _ => return,
        };
        self.found.push(action);
    }

    fn hazard(&mut self, name: &'static str, detail: String) {
        self.found.push(Action::hazard(name, detail.replace(UNKNOWN, "<unknown>")));
    }
}

fn word(text: &str) -> Word {
    let mut word = Word::default();
    for (index, piece) in text.split(UNKNOWN).enumerate() {
        if index > 0 {
            word.append(&Word::any());
        }
        word.push_bytes(piece.as_bytes());
    }
    word
}

fn is_analyzed(items: &[Item]) -> bool {
    items.iter().take(4).any(|item| match item {
        Item::Group(options) => options.iter().any(|option| option.word() == "analyze"),
        _ => item.word() == "analyze",
    })
}

/// The dotted name that a statement acts on.
fn table(items: &[Item]) -> String {
    #[rustfmt::skip]
    const BEFORE: &[&str] = &[
        "`", "database", "exists", "from", "if", "not", "only", "or", "replace", "schema", "table",
        "temp", "temporary", "unlogged",
    ];
    let mut names = items.iter().skip_while(|item| BEFORE.contains(&item.word()));
    let mut name = names.next().map_or("", Item::name).to_owned();
    while let (Some("."), Some(next)) = (names.next().map(Item::word), names.next()) {
        name.extend([".", next.name()]);
    }
    name
}

fn drops_data(items: &[Item]) -> bool {
    #[rustfmt::skip]
    const NO_DATA: &[&str] = &[
        "check", "constraint", "default", "expression", "foreign", "identity", "index", "key", "not",
        "primary",
    ];
    items.windows(2).any(|pair| {
        matches!(pair, [verb, what] if matches!(verb.word(), "drop" | "truncate") && !NO_DATA.contains(&what.word()))
    })
}

/// Whether a `WHERE` or a `LIMIT` spares some rows.
fn is_limited(items: &[Item]) -> bool {
    let mut halves = items.splitn(2, |item| item.word() == "where");
    let condition = halves
        .nth(1)
        .and_then(|rest| rest.split(|item| matches!(item.word(), "returning" | "order")).next());
    items.iter().any(|item| item.word() == "limit")
        || condition.is_some_and(|condition| !is_always_true(condition))
}

fn is_always_true(condition: &[Item]) -> bool {
    let holds = |test: &[Item]| match test {
        [Item::Group(inner)] => is_always_true(inner),
        [Item::Number(number)] => number != "0",
        [only] => only.word() == "true",
        [left, operator, right] => match (operator.word(), left, right) {
            ("=" | ">=" | "<=", ..) if left == right => true,
            ("<>" | "!=" | "<" | ">", Item::Number(_), Item::Number(_)) => left != right,
            ("like", _, Item::Text(pattern)) => pattern == "%",
            (">" | ">=", _, Item::Number(number)) => left.name() == "id" && number == "0",
            _ => false,
        },
        [key, ..] => {
            key.name() == "id" && test.iter().skip(1).map(Item::word).eq(["is", "not", "null"])
        }
        [] => false,
    };
    let mut alternatives = condition.split(|item| item.word() == "or");
    alternatives.any(|tests| tests.split(|item| item.word() == "and").all(holds))
}
