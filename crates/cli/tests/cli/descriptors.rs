//! An output that is a descriptor or a pipe is written in place, after what it already holds.

use std::os::unix::fs::symlink;

use crate::sandbox::{FLIGHTS, Outcome, RELIEF, Sandbox};

/// A folder with `a.wf`, and with `out`, which leads to the stdout of whoever opens it.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with("a.npy", RELIEF);
    symlink("/proc/self/fd/1", sandbox.path("out")).unwrap();
    sandbox.write("a.wf", &sandbox.ok("compress a.npy -o out --force").stdout);
    sandbox
}

fn run(sandbox: &Sandbox, script: &str) {
    Outcome::of(&mut sandbox.shell(&format!("set -e; {script}")), 0);
}

#[test]
fn output_can_go_to_a_pipe_and_the_report_stays_out_of_it() {
    let outcome = sandbox().ok("decompress a.wf -o out --force --json");
    assert!(outcome.stdout == RELIEF[128..]);
    assert!(outcome.stderr.contains(r#""file_bytes":583200"#), "{}", outcome.stderr);
}

#[test]
fn a_redirected_descriptor_keeps_what_comes_before_and_after() {
    let sandbox = sandbox();
    let write = r#""$0" decompress a.wf -o out --force"#;
    let expected = [b"<", &RELIEF[128..], &RELIEF[128..], b">"].concat();
    run(&sandbox, &format!("printf '<' > 1; {write} >> 1; {write} >> 1; printf '>' >> 1"));
    run(&sandbox, &format!("{{ printf '<'; {write}; {write}; printf '>'; }} > 2"));
    assert!(sandbox.read("1") == expected && sandbox.read("2") == expected);
    assert!(sandbox.path("out").is_symlink());
    assert_eq!(sandbox.names(), ["1", "2", "a.npy", "a.wf", "out"]);
}

#[test]
fn tables_and_bitmaps_are_appended_too() {
    let sandbox = sandbox();
    sandbox.write("t.parquet", FLIGHTS);
    sandbox.ok("compress t.parquet -o t.wf");
    symlink("out", sandbox.path("out.arrows")).unwrap();
    for (command, extension) in
        [("decompress t.wf --column day -o", ".arrows"), ("query t.wf --where day=3 --bitmap", "")]
    {
        sandbox.ok(&format!("{command} plain{extension}"));
        sandbox.write("all", b"old");
        run(&sandbox, &format!(r#""$0" {command} out{extension} --force >> all"#));
        let plain = sandbox.read(&format!("plain{extension}"));
        assert!(sandbox.read("all") == [b"old", &plain[..]].concat(), "{command}");
    }
}

#[test]
fn values_that_are_decoded_out_of_order_arrive_in_order() {
    let sandbox = sandbox();
    // One layer of cubes is more than a segment, so each segment has a part of every plane.
    let values: Vec<u8> = (0..8 * 1100 * 1000u32).flat_map(u32::to_le_bytes).collect();
    sandbox.write("b.raw", &values);
    sandbox.ok("compress b.raw -o b.wf --dtype u32 --shape 8x1100x1000 --predictor lorenzo3d");
    assert_eq!(sandbox.json("info b.wf")["entries"][0]["segments"], 2);

    let write = r#""$0" decompress b.wf -o out --force"#;
    let framed = format!("{{ printf '<'; {write}; printf '>'; }}");
    run(&sandbox, &format!("{framed} > 1; {framed} >> 2; {framed} | cat > 3"));
    let expected = [b"<", &values[..], b">"].concat();
    assert!(["1", "2", "3"].iter().all(|name| sandbox.read(name) == expected));
}

#[test]
fn a_descriptor_of_the_input_is_refused() {
    let sandbox = sandbox();
    let before = sandbox.read("a.wf");
    let outcome = Outcome::of(&mut sandbox.shell(r#""$0" decompress a.wf -o out -f >> a.wf"#), 1);
    assert!(outcome.stderr.contains("it is the input"), "{}", outcome.stderr);
    assert!(sandbox.read("a.wf") == before);
}
