//! AppleScript.

use super::script::Call;

/// The names that are several words long.
pub const PHRASES: [&str; 13] = [
    "administrator privileges",
    "do script",
    "do shell script",
    "empty the trash",
    "empty trash",
    "key code",
    "open for access",
    "posix file",
    "posix path of",
    "quoted form of",
    "run script",
    "shut down",
    "system attribute",
];

/// Names are in lower case. An item that is not given as a `POSIX file` is an unknown path.
#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    Some(match name {
        "delete" => Call::DeleteTree,
        "empty trash" | "empty the trash" => Call::Hazard("backup-loss", "It empties the Trash."),
        "read" => Call::Read,
        "open for access" => Call::Write(crate::effects::WriteMode::Edit),
        "do shell script" | "do script" => Call::Shell,
        "administrator privileges" => Call::Hazard("privilege", "It runs a command as root."),
        "run script" => Call::Evaluate,
        "keystroke" | "key code" => Call::Hazard("guard-control", "It types into the front window."),
        "shut down" | "restart" => Call::Hazard("shutdown", "It shuts the machine down."),
        "send" => Call::Hazard("send-mail", "It sends a message."),
        "system attribute" => Call::Getenv,
        "log" => Call::Print,
        "posix file" | "posix path of" | "quoted form of" => Call::Same,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "applescript",
            &[
                ("set d to \"a\"\ndo shell script \"rm \" & quoted form of d", "sh rm a"),
                ("Do Shell Script \"ls\" with administrator privileges", "sh ls; privilege"),
                ("tell application \"Finder\" to delete POSIX file \"/a\"", "delete -r /a"),
                ("tell app \"Finder\"\ndelete every item of home\nend tell", "delete -r ?"),
                ("read (POSIX file \"/a\" as alias)", "read /a"),
                ("open for access POSIX file \"/a\" with write permission", "Edit /a"),
                ("tell application \"System Events\" to shut down", "shutdown"),
                ("system attribute \"API_TOKEN\"", "print $API_TOKEN"),
                ("display notification \"delete\" -- restart\n(* do shell script \"a\" *)", ""),
            ],
        );
    }
}
