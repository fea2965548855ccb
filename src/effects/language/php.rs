//! PHP.

use super::script::Call;
use crate::effects::WriteMode;

/// Names are in lower case, since PHP ignores theirs.
#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    Some(match name {
        "unlink" => Call::Delete,
        "fopen" => Call::Open,
        "file_get_contents" | "file" | "readfile" | "parse_ini_file" => Call::Read,
        "file_put_contents" => Call::Write(WriteMode::Replace),
        "touch" => Call::Write(WriteMode::Touch),
        "chmod" | "chown" => Call::Attributes(0),
        "rename" => Call::Rename,
        "copy" => Call::CopyFile,
        "symlink" => Call::Link,
        "mkdir" => Call::MakeFolder,
        "chdir" => Call::ChangeFolder,
        "getcwd" => Call::WorkingFolder,
        "glob" => Call::Glob,
        "scandir" => Call::List,
        "tempnam" => Call::Temporary,
        "sys_get_temp_dir" => Call::TemporaryFolder,
        "dirname" => Call::Parent,
        "basename" => Call::BaseName,
        "__dir__" => Call::ScriptFolder,

        "system" | "exec" | "shell_exec" | "passthru" | "popen" | "proc_open" => Call::Shell,
        "posix_kill" => Call::Kill(0),
        "pcntl_fork" => Call::Fork,
        "eval" => Call::Evaluate,
        "getenv" => Call::Getenv,
        "$_ENV" | "$_SERVER" => Call::Environment,
        "$argv" => Call::Argv(1),
        "stdin" => Call::Stdin,
        "echo" | "print" | "print_r" | "printf" | "var_dump" | "var_export" | "die" => Call::Print,

        "curl_init" => Call::Request(0),
        "fsockopen" | "stream_socket_client" => Call::Connect,
        "mail" => Call::Hazard("send-mail", "It sends mail."),
        "pdo" | "mysqli" => Call::Database,
        "<database>.exec" | "<database>.query" | "db.statement" | "db.unprepared" => Call::Sql,

        "db.table" => Call::Object("<table>"),
        "<table>.delete" => Call::DeleteRecords,
        "schema.drop" | "schema.dropifexists" | "schema.dropalltables" => Call::Hazard("database-loss", "It drops a table."),
        _ if name.ends_with(".truncate") => Call::DeleteRecords,
        "base64_decode" | "gzinflate" | "gzuncompress" | "hex2bin" | "str_rot13" | "strrev" => Call::Decode,
        "base64_encode" | "json_encode" | "urlencode" | "substr" => Call::Convert,
        "trim" | "realpath" | "escapeshellarg" | "stream_get_contents" | "fgets" | "fread" => Call::Same,
        "isset" | "empty" | "strlen" => Call::Measure,
        "array_keys" => Call::Keys,
        "array_map" | "array_walk" => Call::Map,
        "implode" => Call::JoinText,
        "sprintf" => Call::Format,
        "time" | "uniqid" => Call::Plain,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "php",
            &[
                ("<?php @UNLINK(getenv('HOME') . '/a');", "delete /home/dev/a"),
                ("foreach (glob('d/*') as $f) { unlink($f); }", "delete [d *]"),
                ("array_map('unlink', glob('*.csv'));", "delete [. *.csv]"),
                ("$d = 'a'; system(\"rm -r $d\"); echo `ls {$d}`;", "sh rm -r a; sh ls a"),
                (
                    "file_put_contents('a', 'x'); file_put_contents('b', 'x', FILE_APPEND);",
                    "Replace a; Append b",
                ),
                ("echo getenv('API_TOKEN');", "print $API_TOKEN"),
                ("print_r(getenv());", "print $API_TOKEN"),
                ("eval(file_get_contents('http://h'));", "connect http://h; evaluate download"),
                ("eval(base64_decode('eA=='));", "evaluate decoded"),
                ("echo 'unlink(\"a\")', PHP_VERSION; // system('x')", ""),
            ],
        );
    }
}
