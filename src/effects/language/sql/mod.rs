//! SQL of any dialect, with the commands of its clients.

mod client;
mod statement;

use bstr::ByteSlice;
use sqlparser::dialect::{Dialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::tokenizer::{Token, Tokenizer, Whitespace};

use super::{Action, Code, HOLE, Source};
use crate::model::Word;

/// Stands for an unknown part. It reads as a name.
const UNKNOWN: &str = "__unknown__";
/// How deeply SQL within SQL strings is followed.
const MAX_NESTING: usize = 4;

pub fn scan(code: &Code<'_>) -> Vec<Action> {
    statements(code.text)
}

/// Whether a database, by its name, is in memory or temporary.
pub fn is_scratch(database: &Word) -> bool {
    let name = database.prefix();
    let path = name.strip_prefix(b"sqlite:///").unwrap_or(name.trim_prefix(b"sqlite:"));
    name == b"sqlite://"
        || path.starts_with(b":memory:")
        || path.starts_with(b"/tmp/") && !path.contains_str("..")
}

pub fn statements(code: &Word) -> Vec<Action> {
    if code.known().is_none() && code.taint.is_unread() && code.prefix().trim_ascii().is_empty() {
        return vec![Action::Evaluate(code.clone())];
    }
    let source = Source::new(code);
    let mut actions = Vec::new();
    let sql = client::extract(&source, &mut actions);
    let sql = String::from_utf8_lossy(&sql).replace(char::from(HOLE), UNKNOWN);
    read(sql.trim_start_matches('\u{feff}'), 0, &mut actions);
    actions
}

/// Dialects disagree about backslashes, `#`, `$$` and backticks. Where that can matter, the text
/// is read both ways, and each reading that is well formed counts.
fn read(sql: &str, nesting: usize, actions: &mut Vec<Action>) {
    let mut readings = vec![tokens(&PostgreSqlDialect {}, sql)];
    if sql.contains(['\\', '#', '`']) || sql.contains("/*") {
        readings.push(tokens(&MySqlDialect {}, sql));
    }
    let any_is_whole = readings.iter().any(|(_, is_whole)| *is_whole);
    for (tokens, _) in readings.iter().filter(|(_, is_whole)| *is_whole || !any_is_whole) {
        statement::find(tokens, nesting, actions);
    }
}

/// The tokens up to the first error, and whether there was none.
fn tokens(dialect: &dyn Dialect, sql: &str) -> (Vec<Token>, bool) {
    let mut spanned = Vec::new();
    let is_whole =
        Tokenizer::new(dialect, sql).tokenize_with_location_into_buf(&mut spanned).is_ok();
    let mut tokens: Vec<Token> = Vec::new();
    for token in spanned.into_iter().map(|spanned| spanned.token) {
        match token {
            // SQL Server's clients end a batch with a line that says `GO`.
            Token::Whitespace(Whitespace::Newline) => {
                if let Some(last @ Token::Word(_)) = tokens.last_mut()
                    && last.to_string().eq_ignore_ascii_case("go")
                {
                    *last = Token::SemiColon;
                }
            }
            Token::Whitespace(_) => {}
            _ => tokens.push(token),
        }
    }
    (tokens, is_whole)
}

#[cfg(test)]
mod tests {
    use crate::effects::language::testing::check;

    fn all(expected: &str, texts: &[&str]) {
        check("sql", &texts.iter().map(|text| (*text, expected)).collect::<Vec<_>>());
    }

    #[test]
    fn losses() {
        all(
            "database-loss",
            &[
                "drop schema sales cascade",
                "SELECT 1; /* a */ DROP/**/TABLE §",
                "TRUNCATE a",
                "DELETE FROM a -- WHERE id = 1",
                "DELETE FROM a WHERE 1 = 1",
                "DELETE FROM a WHERE (true) RETURNING id",
                "DELETE FROM a WHERE id = 1 OR 'a' = 'a'",
                "DELETE FROM a WHERE id IS NOT NULL",
                "UPDATE a SET b = (SELECT c FROM d WHERE e = 1)",
                "ALTER TABLE a DROP COLUMN b",
                "ALTER TABLE a DELETE WHERE 1",
                "INSERT OVERWRITE TABLE a SELECT 1",
                "ALTER TABLE a ADD c int, DROP b",
                "WITH gone AS (DELETE FROM a RETURNING id) SELECT count(*) FROM gone WHERE id = 1",
                "WITH b AS (SELECT 1 WHERE c = 2) DELETE FROM a",
                "DO $x$ BEGIN IF true THEN DROP TABLE a; END IF; END $x$",
                "DO $$ BEGIN EXECUTE 'TRUNCATE ' || t; END $$",
                "EXPLAIN (ANALYZE, BUFFERS) DELETE FROM a",
                r"SELECT 'a\'; DROP TABLE a; -- '",
                "# it's\nDROP TABLE `a`",
                "/*!50000 DROP TABLE a */",
                "SELECT 1\nGO\nDROP TABLE a",
                "\\c app\nDROP TABLE a",
                "SELECT 'DROP TABLE ' || name FROM t \\gexec",
                "CREATE OR REPLACE TABLE a (b int)",
            ],
        );
    }

    #[test]
    fn harmless_statements() {
        all(
            "",
            &[
                "SELECT drop_rate, delete_after, truncate(a, 1) FROM stats FOR UPDATE",
                "INSERT INTO a VALUES ('DROP TABLE a; it''s') ON CONFLICT (b) DO UPDATE SET c = 1",
                "SELECT $$; DROP TABLE a$$, \"drop\" -- ; DROP TABLE a",
                "DELETE FROM a WHERE id = 1; UPDATE a SET b = 1 WHERE 1 = 1 AND c IN (1, 2)",
                "DELETE FROM a WHERE id = §",
                "EXPLAIN DELETE FROM a",
                "CREATE TABLE a (b int REFERENCES c ON DELETE CASCADE ON UPDATE SET NULL)",
                "ALTER TABLE a ALTER b DROP NOT NULL, DROP CONSTRAINT c; DROP INDEX d",
                "CREATE TEMP TABLE t (a int); DELETE FROM t; DROP TABLE IF EXISTS t",
                "CREATE FUNCTION f() RETURNS void AS $$ DELETE FROM a $$ LANGUAGE sql",
                "BEGIN; DELETE FROM a; ROLLBACK",
                "SHOW GRANTS",
                "\\dn",
                ".schema a\n.tables",
                "INSERT INTO a VALUES ('\n\\! rm a\n')",
            ],
        );
    }

    #[test]
    fn access_files_and_commands() {
        check(
            "sql",
            &[
                ("GRANT ALL ON a TO b", "access-change"),
                ("ALTER ROLE a SUPERUSER", "access-change"),
                ("DROP USER a", "access-change"),
                ("SELECT pg_terminate_backend(pid) FROM pg_stat_activity", "service-disruption"),
                ("COPY a TO PROGRAM 'rm -r b'", "sh rm -r b"),
                ("\\! rm -r a", "sh rm -r a"),
                ("\\copy a to 'out.csv' csv\n\\copy a from in.csv", "Replace out.csv; read in.csv"),
                ("\\o | sh x\n\\i a.sql", "sh  sh x; run psql,-f,a.sql"),
                (".shell rm a\n.output b\n.read c.sql", "sh rm a; Replace b; run psql,-f,c.sql"),
                ("system rm a\nsource b.sql;", "sh rm a; run psql,-f,b.sql"),
                ("VACUUM; VACUUM INTO 'a'; VACUUM main INTO \"/b\"", "Touch a; Touch /b"),
                ("SELECT writefile('a', 'x'), readfile('b')", "Replace a; read b"),
            ],
        );
    }
}
