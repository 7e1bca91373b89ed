//! `bench --program`: the calls of a function in a prebuilt executable.

use std::io::Write;

use crate::support::{Finished, Project, Row, matching, row, value};

const AARCH64: &str = "aarch64-linux-gnu";

/// A pass of `spin` takes from 5 to 8 instructions. So a call that is followed beyond its end, into
/// `main`, or that ends too soon, falls far outside these bounds.
const CALLS: [(&str, &str, std::ops::Range<f64>); 7] = [
    ("tail_calls", "3", 500.0..850.0),
    ("tail_called", "3", 3.0..10.0),
    ("recurses", "3", 250.0..550.0),
    ("jumps_out", "3", 500.0..2500.0),
    ("lands", "3", 15_000.0..28_000.0),
    ("codec::throws", "3", 1000.0..200_000.0),
    ("in_library", "3", 1100.0..2000.0),
];

fn check_calls(target: &str, triple: &str, is_static: bool) -> (Project, Vec<Row>) {
    let project = Project::new();
    let functions: String = CALLS.iter().map(|(name, ..)| format!(" --function {name}")).collect();
    let line = format!("--target {target} --program calls{functions}");
    let rows = project.build_program(triple, is_static).bench(&line);
    for (name, calls, instructions) in CALLS {
        let cycles = row(&rows, &format!("suite=program benchmark={name} metric=cycles status=ok"));
        assert_eq!((&*cycles["samples"], &*cycles["basis"]), (calls, "modelled"), "{name}");
        let mean = value(&rows, &format!("benchmark={name} metric=instructions"));
        assert!(instructions.contains(&mean), "{name}: {mean}");
    }
    let library = row(&rows, "benchmark=in_library metric=instructions");
    let [min, max] = ["min", "max"].map(|column| library[column].parse::<f64>().unwrap());
    assert!((3.8..4.0).contains(&(max / min)), "{library:?}");
    let dearest = value(&rows, "benchmark=in_library metric=worst-cycles");
    assert!(dearest > 1.4 * value(&rows, "benchmark=in_library metric=cycles"));
    assert!(row(&rows, "benchmark=recurses metric=cycles")["note"].contains("of itself"));
    (project, rows)
}

#[test]
fn each_call_in_a_dynamic_program_is_a_sample_and_has_a_profile() {
    let (project, rows) = check_calls("a72", AARCH64, false);
    let profile = project.run("profile last --filter program/lands --format csv").exits(0).rows();
    let sum: f64 = profile.iter().map(|row| row["cycles"].parse::<f64>().unwrap()).sum();
    assert!((sum / value(&rows, "benchmark=lands metric=cycles") - 1.0).abs() < 1e-3);
    assert!(!matching(&profile, "function=spin file=calls.c").is_empty(), "{profile:#?}");

    let whole = "--target a72 --program calls -- input.txt";
    let [first, second, longer] = [0, 0, 100_000]
        .map(|passes| project.write("input.txt", format!("{passes:06}")).bench(whole));
    assert_eq!(first, second);
    let cost = |rows| value(rows, "benchmark=calls metric=instructions");
    assert!((500_000.0..800_000.0).contains(&(cost(&longer) - cost(&first))));

    let piped = project.bench("--target a72 --program calls --stdin input.txt -- -");
    assert!((cost(&piped) / cost(&longer) - 1.0).abs() < 0.01, "{piped:#?}");

    let compared = project.run("compare previous last --format csv");
    assert!(compared.stdout.contains("the list of arguments was"), "{}", compared.stdout);

    // A script's pipe stays open, with or without data.
    for data in ["100000", ""] {
        let (pipe, mut writer) = std::io::pipe().unwrap();
        writer.write_all(data.as_bytes()).unwrap();
        let mut command = project.command("bench --format csv --target a72 --program calls -- -");
        let finished = Finished::from(command.stdin(pipe)).exits(0);
        for text in [finished.stdout, finished.stderr] {
            assert_eq!(text.contains("give --stdin FILE"), !data.is_empty(), "{text}");
        }
    }
}

#[test]
fn thumb_code_is_followed_through_stripped_libraries() {
    let (project, _) = check_calls("zynq", "arm-linux-gnueabihf", false);
    assert!(
        !project.run("bench --target zynq --program calls").exits(0).stderr.contains("no cost")
    );
    // Here `vfork` is a system call of its own.
    let rows = project.bench("--target zynq --program calls --function tail_calls -- vfork");
    assert!(row(&rows, "status=checked")["note"].contains("child process"), "{rows:#?}");
}

#[test]
fn whatever_gives_no_figure_names_its_cause() {
    let project = Project::new();
    project.build_program(AARCH64, true).tool(&format!("{AARCH64}-strip calls -o stripped"));
    for (options, code, words) in [
        ("--target zynq --program calls", 2, "for another chip (aarch64)"),
        ("--target tms570 --program calls", 2, "needs the timing model"),
        ("--target host --program calls", 2, "needs the timing model"),
        ("--target a72 --runner qemu --program calls", 2, "give --runner qemu-user"),
        ("--program calls.c", 2, "is not an ELF file"),
        ("--program calls --stdin none.txt", 2, "--stdin none.txt: there is no such file"),
        ("--program libspin.so", 2, "is a library"),
        ("--program stripped --function spin", 2, "is stripped"),
        ("--program calls --function spinn", 2, "did you mean `spin`?"),
        ("--program calls --function always_inlined", 2, "inlined it at 1 place"),
        ("--program calls --function memcpy", 2, "indirect function"),
        ("--program calls --function never_called", 1, "never called"),
        ("--program calls --function partly_inlined", 0, "those calls are missed"),
    ] {
        project.run(&format!("bench {options}")).exits(code).says(words);
    }
    let rows = project.bench("--program calls --function handles --function spin -- signal");
    assert!(row(&rows, "benchmark=handles status=checked")["note"].contains("signal's handler"));
    row(&rows, "benchmark=spin metric=cycles status=ok");
    let rows = project.bench("--program calls --function descends --function nests -- nest");
    assert!(row(&rows, "benchmark=descends status=checked")["note"].contains("recursion"));
    let nests = value(&rows, "benchmark=nests metric=instructions status=ok");
    assert!((15_000.0..28_000.0).contains(&nests), "{nests}");
    for (ending, code, status, words) in [
        ("fail", 1, "crashed", "exit status: 7: bad input"),
        ("aes", 1, "crashed", "AES"),
        ("hang", 1, "timeout", "--timeout"),
        ("thread", 0, "checked", "uses threads"),
        ("fork", 0, "checked", "child process"),
    ] {
        let timeout = if status == "timeout" { 0.5 } else { 30.0 };
        let line = format!(
            "bench --format csv --timeout {timeout} --program calls --function tail_calls -- {ending}"
        );
        let rows = project.run(&line).exits(code).rows();
        assert!(row(&rows, &format!("status={status}"))["note"].contains(words), "{rows:#?}");
    }
}
