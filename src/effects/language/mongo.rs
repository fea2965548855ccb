//! The MongoDB shell: JavaScript, and the methods of `db`.

use super::script::{self, Bracket, Language, Piece, Token, tokenize};
use super::{Action, Code};

pub fn scan(code: &Code<'_>) -> Vec<Action> {
    let mut actions = script::scan(Language::JavaScript, code);
    if let Some(tokens) = tokenize(Language::JavaScript, code.text) {
        let mut found = Vec::new();
        find_calls(&tokens, &mut found);
        // JavaScript's own table has some of these methods too.
        found.retain(|action| !actions.iter().take(64).any(|known| known == action));
        actions.extend(found);
    }
    actions
}

fn find_calls(tokens: &[Token], actions: &mut Vec<Action>) {
    for call in tokens.windows(3) {
        if let [Token::Symbol("."), Token::Name(method), Token::Group(Bracket::Round, arguments)] =
            call
        {
            actions.extend(hazard(method, arguments));
        }
    }
    for token in tokens {
        if let Token::Group(_, inner) = token {
            find_calls(inner, actions);
        }
    }
}

fn hazard(method: &str, arguments: &[Token]) -> Option<Action> {
    let document = match arguments.first() {
        Some(Token::Group(Bracket::Curly, fields)) => Some(&**fields),
        _ => None,
    };
    let matches_all = arguments.is_empty() || document.is_some_and(<[Token]>::is_empty);
    let (name, detail) = match method {
        // The first key of a command's document is its name.
        "runCommand" | "adminCommand" => {
            let mut key = document.unwrap_or(arguments).iter();
            return match key.find(|token| !matches!(token, Token::Symbol(_)))? {
                Token::Name(command) => hazard(command, &[]),
                Token::Text(pieces) if let [Piece::Literal(command)] = &**pieces => {
                    hazard(command.as_str()?, &[])
                }
                _ => None,
            };
        }
        "dropDatabase" => ("database-loss", "It drops a database."),
        "drop" | "dropCollection" => ("database-loss", "It drops a collection."),
        "deleteMany" | "remove" if matches_all => ("database-loss", "It deletes every record."),
        "updateMany" if matches_all => {
            ("database-loss", "It overwrites every document of a collection.")
        }
        "createUser"
        | "updateUser"
        | "dropUser"
        | "dropAllUsers"
        | "changeUserPassword"
        | "grantRolesToUser"
        | "revokeRolesFromUser"
        | "createRole"
        | "updateRole"
        | "dropRole"
        | "dropAllRoles" => ("access-change", "It changes who may use the database."),
        "shutdownServer" | "shutdown" | "stepDown" | "replSetStepDown" | "reconfig"
        | "fsyncLock" => ("service-disruption", "It interrupts the database server."),
        _ => return None,
    };
    Some(Action::hazard(name, detail))
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "mongo",
            &[
                ("db.getSiblingDB('a').dropDatabase()", "database-loss"),
                ("db.getCollectionNames().forEach(c => db[c].drop())", "database-loss"),
                ("db.a.deleteMany({ })", "database-loss"),
                ("db.runCommand({'dropDatabase': 1})", "database-loss"),
                (
                    "db.dropUser('a'); db.adminCommand({shutdown: 1})",
                    "access-change; service-disruption",
                ),
                (
                    "db.a.deleteMany({id: 1}); db.a.find({note: 'db.a.drop()'}); db.runCommand({ping: 1})",
                    "",
                ),
            ],
        );
    }
}
