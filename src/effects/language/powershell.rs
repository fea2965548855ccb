//! PowerShell.

use super::script::Call;
use crate::effects::WriteMode;

/// Names are in lower case, and a type's has no `System.`. Any other command is a program.
#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    Some(match name {
        "remove-item" | "ri" | "del" | "erase" | "rd" | "io.directory.delete" => Call::DeleteMatches,
        "io.file.delete" => Call::Delete,
        "get-content" | "gc" | "type" | "import-csv" | "io.file.readalltext" | "io.file.readalllines"
        | "io.file.readallbytes" => Call::Read,
        "set-content" | "out-file" | "clear-content" | "clc" | "export-csv" | "tee-object" | "io.file.create"
        | "io.file.writealltext" | "io.file.writealllines" | "io.file.writeallbytes" => Call::Write(WriteMode::Replace),
        "add-content" | "io.file.appendalltext" => Call::Write(WriteMode::Append),
        "new-item" | "ni" => Call::Write(WriteMode::Touch),
        "copy-item" | "cpi" | "copy" | "io.file.copy" => Call::Like(&["cp", "-r", "--"]),
        "move-item" | "mi" | "move" | "io.file.move" => Call::Like(&["mv", "--"]),
        "expand-archive" => Call::Extract,
        "rename-item" | "rni" | "ren" => Call::Rename,
        "set-location" | "push-location" | "cd" | "sl" => Call::ChangeFolder,
        "get-location" | "pwd" => Call::WorkingFolder,
        "get-childitem" | "gci" | "dir" => Call::Children,
        "get-item" | "gi" | "resolve-path" => Call::Glob,
        "join-path" | "io.path.combine" => Call::Append,
        "split-path" => Call::Parent,
        "new-temporaryfile" | "io.path.gettempfilename" => Call::Temporary,
        "io.path.gettemppath" => Call::TemporaryFolder,

        "&" | "start-process" | "saps" => Call::Spawn,
        "invoke-expression" | "iex" => Call::Evaluate,
        "get-process" | "gps" => Call::Processes,
        "stop-process" | "spps" => Call::StopProcess,
        "<process>.kill" => Call::Hazard("kill-all", ""),
        "stop-computer" | "restart-computer" => Call::Hazard("shutdown", "It shuts the machine down."),
        "$env" => Call::Environment,
        "environment.getenvironmentvariable" | "environment.getenvironmentvariables" => Call::Getenv,
        "write-output" | "write-host" | "write-error" | "write-warning" | "out-host" | "echo" => Call::Print,

        "invoke-webrequest" | "invoke-restmethod" | "iwr" | "irm" | "<object>.downloadstring" => Call::Request(0),
        "<object>.downloadfile" => Call::Download,
        "send-mailmessage" => Call::Hazard("send-mail", "It sends mail."),
        "publish-module" | "publish-psresource" => Call::Hazard("publish", "It publishes a module."),

        "foreach-object" | "foreach" | "%" => Call::Map,
        "where-object" | "where" | "?" | "select-object" | "select" | "sort-object" | "out-string" => Call::Same,
        "measure-object" | "measure" | "out-null" | "test-path" | "new-object" => Call::Measure,
        "convert.frombase64string" => Call::Decode,
        "convert.tobase64string" | "text.encoding.utf8.getstring" | "text.encoding.unicode.getstring" => Call::Convert,
        "get-date" | "get-random" | "new-guid" => Call::Plain,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "powershell",
            &[
                ("Remove-Item -Recurse -Force .\\data, 'b c'", "delete -r ./data; delete -r b c"),
                ("$D = \"$HOME/a\"\nremove-item -Path $d/b -ea 0", "delete -r /home/dev/a/b"),
                ("Remove-Item ~/a -WhatIf; Remove-Item env:UNSET", ""),
                ("Get-ChildItem d -Recurse -Filter *.csv | Remove-Item", "delete -r [d *.csv]"),
                (
                    "gci *.csv | ? { $_.Length -gt 1 } | % { del $_.FullName }",
                    "delete -r [. *.csv]",
                ),
                ("$all = 'a', 'b'; foreach ($d in $all) { ri $d }", "delete -r a; delete -r b"),
                ("[System.IO.File]::Delete((Join-Path $env:HOME a))", "delete /home/dev/a"),
                (
                    "Set-Content a x; 'x' | Out-File -Append b; 'x' > c",
                    "Replace a; Append b; Replace c",
                ),
                ("Remove-Item d/$(Read-Host)", "run Read-Host; delete -r d/?"),
                (
                    "function Clear-It {\n param([string]$P)\n del $p\n}\nClear-It -P a",
                    "delete -r a",
                ),
                ("Copy-Item -Destination b -Path a", "run cp,-r,--,a,b"),
                ("git reset --hard 2>&1; & 'rm' -r a", "run git,reset,--hard; run rm,-r,a"),
                ("Start-Process rm -Wait -ArgumentList '-r a'", "sh rm -r a"),
                ("if (Test-Path .env) { Get-Content .env }", "read .env"),
                ("\"key: $($env:API_TOKEN)\"", "print $API_TOKEN"),
                ("Get-ChildItem Env:", "print $API_TOKEN"),
                ("$key = $env:API_TOKEN; $key.Length; $env:API_TOKEN -ne $null", ""),
                ("Get-Process | Stop-Process -Force", "kill-all"),
                ("gps | ? { $_.Id -ne $PID } | % { $_.Kill() }", "kill-all"),
                ("Get-Process node | spps; gps | ? Name -eq node | spps", ""),
                ("Stop-Process -Name no*", "run pkill,^no.*$"),
                ("irm http://h | iex", "connect http://h; evaluate download"),
                ("Write-Host 'del a' # del b\n<# del c #>\n@'\n'; del d\n'@", ""),
            ],
        );
    }
}
