//! What becomes of a command's files when a pipe closes or the memory runs out.

use std::process::{Command, Stdio};

use crate::support::Folder;

#[test]
fn a_closed_pipe_loses_no_other_file() {
    let folder = Folder::new();
    folder.write("load.csv", "5\n".repeat(50_000));
    let mut command = folder.process("forecast load.csv --model last --out - --future next.csv");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    drop(child.stdout.take());
    assert!(child.wait().unwrap().success());
    assert!(folder.read("next.csv").contains("50000,5"));
}

#[test]
fn a_folders_name_is_no_file() {
    let folder = Folder::new();
    folder.write("load.csv", "5\n6\n7\n");
    folder.write("kept", "old");
    folder.assert_refused("forecast load.csv --out kept/", 1, "names a folder");
    assert_eq!(folder.read("kept"), "old");
}

#[cfg(target_os = "linux")]
#[test]
fn memory_that_runs_out_is_an_error_in_reading_and_after_it() {
    let folder = Folder::new();
    folder.write("jobs.swf", "1 0 5 9 4 -1 -1 4 60 -1 1 3 1 -1 1 -1 -1 -1\n".repeat(2_500_000));
    let variable = |n| {
        format!("variable v{n} {{ type discrete [1] {{a}}; }} probability (v{n}) {{ table 1; }}")
    };
    folder.write("many.bif", (0..600_000).map(variable).collect::<String>());
    for (arguments, message) in
        [("inspect jobs.swf --out kept", "out of memory"), ("infer many.bif --dot kept", "memory")]
    {
        folder.write("kept", "old");
        let script = format!(r#"ulimit -v 400000 && exec "$0" {arguments} --threads 1"#);
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_foresched")]).current_dir(folder.path(""));
        let output = shell.output().unwrap();
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && said.contains(message), "{output:?}");
        assert_eq!(folder.read("kept"), "old");
    }
}
