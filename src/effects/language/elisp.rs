//! Emacs Lisp. Its variables are not followed.

use super::script::Call;
use crate::effects::WriteMode;

pub fn call(name: &str) -> Option<Call> {
    Some(match name {
        "delete-file" => Call::Delete,
        "delete-directory" => Call::DeleteTree,
        "write-file" | "with-temp-file" => Call::Write(WriteMode::Replace),
        "rename-file" => Call::Rename,
        "make-temp-file" => Call::Temporary,
        "shell-command" | "async-shell-command" | "shell-command-to-string" => Call::Shell,
        "call-process-shell-command" | "compile" => Call::Shell,
        "call-process" | "process-file" | "start-process" | "process-lines" => Call::Spawn,
        "getenv" => Call::Getenv,
        "message" | "princ" | "prin1" | "print" => Call::Print,
        "mapc" | "mapcar" => Call::Map,
        "concat" => Call::Paste(""),
        "format" => Call::Format,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "elisp",
            &[
                (r#"(progn (require 'a) (delete-directory "~/a" t))"#, "delete -r /home/dev/a"),
                (r#"(let ((x (shell-command (concat "rm " "a")))) x)"#, "sh rm a"),
                (r#"(call-process "rm" nil t nil "-r" "a")"#, "run rm,-r,a"),
                (r#"(message "(delete-file a)" ?\") ; (delete-file "b")"#, ""),
            ],
        );
    }
}
