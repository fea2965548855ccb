//! Redis commands, one to a line.

use super::{Action, Code};
use crate::model::Word;

pub fn scan(code: &Code<'_>) -> Vec<Action> {
    let lines = code.text.split(|byte| byte == b'\n');
    let commands = lines.iter().map(|line| line.split(|byte| b" \t\r\"'".contains(&byte)));
    commands.filter_map(|words| command(&words)).collect()
}

fn command(words: &[Word]) -> Option<Action> {
    let words: Vec<&Word> = words.iter().filter(|word| !word.is_empty()).collect();
    let upper = |word: &&Word| word.to_string().to_ascii_uppercase();
    let (name, rest) = words.split_first()?;
    if name.taint.is_unread() && name.known().is_none() {
        return Some(Action::Evaluate((*name).clone()));
    }
    let second = rest.first().map_or_default(upper);
    let flushes = || {
        rest.iter().map(upper).any(|word| {
            word.contains("FLUSH")
                || (word.contains("KEYS'") || word.contains("KEYS\"")) && word.contains("DEL")
        })
    };
    let (hazard, detail) = match (upper(name).as_str(), second.as_str()) {
        ("FLUSHALL" | "FLUSHDB", _) => ("database-loss", "It deletes every key."),
        ("EVAL", _) if flushes() => ("database-loss", "Its script deletes keys wholesale."),
        // Keys that are not spelled out come from a search, such as `--scan | xargs`.
        ("DEL" | "UNLINK", _) if rest.iter().any(|key| key.prefix().is_empty()) => {
            ("database-loss", "It deletes keys that the command does not name.")
        }
        ("SWAPDB", _) | ("FUNCTION", "FLUSH") => ("database-loss", "It replaces stored data."),
        ("REPLICAOF" | "SLAVEOF", host) if host != "NO" => {
            ("database-loss", "It replaces every key with those of another server.")
        }
        ("SHUTDOWN" | "FAILOVER" | "REPLICAOF" | "SLAVEOF", _)
        | ("CLIENT", "KILL" | "PAUSE")
        | ("DEBUG", "SEGFAULT" | "RESTART" | "SLEEP" | "RELOAD")
        | ("CLUSTER", "RESET" | "FAILOVER" | "FORGET" | "FLUSHSLOTS" | "DELSLOTS") => {
            ("service-disruption", "It interrupts the Redis server or its clients.")
        }
        ("CONFIG", "SET" | "REWRITE") | ("MODULE", "LOAD") => {
            ("service-disruption", "It reconfigures a running Redis server.")
        }
        ("ACL", "SETUSER" | "DELUSER" | "LOAD") => {
            ("access-change", "It changes who may use Redis.")
        }
        ("CONFIG" | "ACL" | "CLIENT" | "CLUSTER" | "DEBUG" | "FUNCTION" | "MODULE", _)
            if rest.first().is_some_and(|verb| verb.is_open()) =>
        {
            return Some(Action::Undecided);
        }
        _ => return None,
    };
    Some(Action::hazard(hazard, detail))
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "redis",
            &[
                ("flushall async", "database-loss"),
                ("SELECT 1\r\n  FLUSHDB\r\n", "database-loss"),
                ("EVAL \"return redis.call('flushall')\" 0", "database-loss"),
                ("DEL §", "database-loss"),
                ("shutdown nosave\nCONFIG SET dir /x", "service-disruption; service-disruption"),
                ("acl deluser a", "access-change"),
                ("GET flushall\nSET a 'FLUSHDB'\nDEL a b:§\nCONFIG GET *\nACL LIST", ""),
            ],
        );
    }
}
