//! Lua, with LuaFileSystem and LuaSocket.

use super::script::Call;

#[rustfmt::skip]
pub fn call(name: &str) -> Option<Call> {
    Some(match name {
        "os.remove" => Call::Delete,
        "os.rename" => Call::Rename,
        "os.tmpname" => Call::Temporary,
        "io.open" => Call::Open,
        "io.lines" | "io.input" => Call::Read,
        "io.output" => Call::Write(crate::effects::WriteMode::Replace),
        "lfs.mkdir" => Call::MakeFolder,
        "lfs.chdir" => Call::ChangeFolder,
        "lfs.currentdir" => Call::WorkingFolder,
        "lfs.dir" => Call::List,

        "os.execute" | "io.popen" => Call::Shell,
        "load" | "loadstring" => Call::Evaluate,
        "require" => Call::Import,
        "os.getenv" => Call::Getenv,
        "arg" => Call::Argv(1),
        "io.read" => Call::Input,
        "print" | "error" | "io.write" | "io.stdout.write" | "io.stderr.write" => Call::Print,

        "socket.http.request" | "ssl.https.request" => Call::Request(0),
        "socket.connect" => Call::Connect,
        "<connection>.send" => Call::Send,

        "assert" | "tostring" => Call::Same,
        "ipairs" | "pairs" => Call::Entries,
        "string.format" => Call::Format,
        "string.sub" | "string.upper" | "string.lower" | "table.concat" => Call::Convert,
        "string.char" | "string.reverse" => Call::Decode,
        "os.time" => Call::Plain,
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn actions() {
        crate::effects::language::testing::check(
            "lua",
            &[
                ("local h = os.getenv('HOME') os.remove(h .. '/a')", "delete /home/dev/a"),
                ("for _, f in ipairs({'a', 'b'}) do os.remove(f) end", "delete a; delete b"),
                (
                    "local M = {} function M.rm(p) if p then os.remove(p) end end M.rm('a')",
                    "delete a",
                ),
                (
                    "p = 'a' if x then p = 'b' elseif y then p = 'c' end os.remove(p)",
                    "delete a; delete b; delete c",
                ),
                ("pcall(function() os.remove('a') end, 1) os.remove('b')", "delete a; delete b"),
                ("os.execute [[rm a]]; io.popen\"rm b\":read('*a')", "sh rm a; sh rm b"),
                ("os.execute(('rm %s'):format('a'))", "sh rm a"),
                ("local f = assert(io.open('a', 'w')) f:write('x')", "Replace a"),
                ("for line in io.lines('.env') do print(line) end", "read .env"),
                ("if #arg > 0 then print(os.getenv('API_TOKEN')) end", "print $API_TOKEN"),
                ("print(#os.getenv('API_TOKEN'), os.getenv('API_TOKEN') ~= nil)", ""),
                ("load(io.read('*a'))()", "evaluate download"),
                ("print('os.remove(\"a\")') -- os.remove('b')\n--[=[\nos.remove('c') ]=]", ""),
            ],
        );
    }
}
