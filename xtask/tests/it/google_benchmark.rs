//! Google Benchmark files, which register their points at run time and run their own loops.

use std::process::Command;

use crate::against::repository;
use crate::support::sshd::Server;
use crate::support::{Finished, Project, Row, matching, row, value};

const KNOWN: &str = include_str!("../fixtures/google_benchmark/known.cc");

fn path(row: &Row) -> String {
    let parts = ["benchmark", "variant", "param"].map(|column| row[column].as_str());
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("/")
}

/// The rows of `known.cc`, and the letters that its costly fixture wrote.
fn run_known(project: &Project, options: &str, exit: i32) -> (Vec<Row>, String) {
    project.write("known.cc", KNOWN).write("log", "");
    let log = format!("-D 'LOG=\"{}\"'", project.path("log").display());
    let line = format!("bench --format csv --out out --source known.cc {log} {options}");
    (project.run(&line).exits(exit).rows(), project.read("log"))
}

#[track_caller]
fn assert_notes(rows: &[Row], expected: &[(&str, &str)]) {
    for (wanted, note) in expected {
        let found = matching(rows, wanted);
        assert!(found.first().is_some_and(|it| it["note"].contains(note)), "{wanted}: {rows:#?}");
    }
}

const SKIPS: &[(&str, &str)] = &[
    ("benchmark=BM_skip param=0 status=skipped value=", "error: before the loop"),
    ("benchmark=BM_skip param=1 status=skipped value=", "error: in the loop"),
    ("benchmark=BM_skip param=2 status=skipped value=", "after the loop"),
    ("benchmark=BM_skip_break status=skipped", "left its loop early"),
    ("benchmark=BM_skip_threads status=skipped", "Threads()"),
    ("benchmark=BM_skip_manual status=skipped", "UseManualTime()"),
];

#[test]
fn only_the_timed_parts_of_the_loop_are_counted() {
    let project = Project::new();
    let (rows, log) = run_known(&project, "--target a72", 1);
    // What is written on the virtual board stays there.
    let is_on_board = crosscycle_runners::plugin::interface("qemu-aarch64").unwrap().is_none();
    assert_eq!(log, if is_on_board { "" } else { "st" });
    // The loop itself takes a few instructions.
    for (wanted, nops, more) in [
        ("benchmark=BM_nops<100> per=call", 100.0, 3.0),
        ("benchmark=BM_nops<300> per=call", 300.0, 3.0),
        ("benchmark=BM_paused", 100.0, 12.0),
        ("benchmark=BM_paused_scope", 100.0, 14.0),
        ("benchmark=BM_kept", 100.0, 4.0),
        ("benchmark=BM_keep_running", 100.0, 7.0),
        ("benchmark=BM_batches", 100.0, 2.0),
        ("benchmark=BM_bytes param=10 per=byte", 100.0, 1.0),
        ("benchmark=BM_items variant=five per=op", 200.0, 1.0),
        ("benchmark=BM_uneven_bytes per=call", 100.0, 3.0),
        ("benchmark=BM_counted variant=", 100.0, 4.0),
        ("benchmark=BM_counted variant=iterations:50", 100.0, 4.0),
        ("benchmark=BM_late_work", 100.0, 8.0),
        ("benchmark=Costly variant=Work", 100.0, 3.0),
    ] {
        let instructions = value(&rows, &format!("{wanted} metric=instructions status=ok"));
        assert!((nops..=nops + more).contains(&instructions), "{wanted}: {instructions}");
    }
    assert_notes(&rows, SKIPS);
    assert_notes(
        &rows,
        &[
            ("benchmark=BM_crash_afterwards status=crashed value=", "the answer is wrong"),
            ("benchmark=BM_bytes", "a label; counters not shown: hits"),
            ("benchmark=BM_uneven_bytes", "the value is for an iteration"),
            ("benchmark=BM_long_loop", "of its 300000 iterations; --calls"),
            ("benchmark=BM_threads_inside status=checked", "uses threads"),
        ],
    );

    assert_notes(&rows, &[("benchmark=BM_shared_file param=1", "1 system call a call")]);
    let cycles =
        |name: &str| value(&rows, &format!("benchmark={name} metric=cycles basis=modelled"));
    let ratio = cycles("BM_nops<300>") / cycles("BM_nops<100>");
    assert!((2.8..3.1).contains(&ratio), "{ratio}");
    let profile = project.run("profile out/run.json --filter user/BM_paused --format csv");
    let costs = profile.exits(0).rows();
    let total: f64 = costs.iter().map(|it| it["cycles"].parse::<f64>().unwrap()).sum();
    assert!((total / cycles("BM_paused") - 1.0).abs() < 0.01, "{total}");
    let has = |name: &str| costs.iter().any(|it| it["function"].starts_with(name));
    assert!(has("timed_work") && !has("untimed_work"), "{costs:#?}");
}

#[test]
fn a_loop_over_many_inputs_runs_until_it_is_steady() {
    let source = include_str!("../fixtures/google_benchmark/inputs.cc");
    let project = repository(&[("inputs.cc", source)]);
    let options = "--target a72 --source inputs.cc";
    let rows = project.bench(options);
    let cost = |name, metric| value(&rows, &format!("benchmark={name} metric={metric} status=ok"));
    // The table fits in the second cache, where a load takes some tens of cycles and not hundreds.
    let load = cost("BM_table", "cycles") - cost("BM_line", "cycles");
    assert!((10.0..40.0).contains(&load), "{load}");
    // Its inputs take 0 to 255 passes of two instructions.
    let mean = cost("BM_sorted_inputs", "instructions");
    assert!((255.0..270.0).contains(&mean), "{mean}");
    assert_notes(&rows, &[("benchmark=BM_growing_batches", "calls differ in cost")]);
    // Its first 16,384 timed iterations hold four flushes, one in each quarter.
    let flushing = |batch| value(&rows, &format!("param={batch} metric=instructions status=ok"));
    assert!((flushing(5000) / flushing(64) - 1.0).abs() < 0.015, "{}", flushing(5000));
    let rows = project.bench(&format!("{options} --filter user/BM_cache --calls 20000"));
    assert!(value(&rows, "metric=instructions") < 25.0);

    // Both sides must come to the same iterations.
    let line = format!("bench {options} --format csv --against main --filter user/BM_growing*");
    let rows =
        project.write("inputs.cc", format!("{source}\nint unused;")).run(&line).exits(0).rows();
    let compared = row(&rows, "metric=instructions");
    assert_eq!(compared["base"], compared["new"]);
}

/// A loop whose iterations take two instructions for each of `passes`, an expression of `input`.
fn loop_of(passes: &str, exit: i32) -> String {
    let source = include_str!("../fixtures/google_benchmark/ramp.cc");
    format!("#define PASSES {passes}\n#define STATUS {exit}\n{source}")
}

#[test]
fn a_verdict_on_a_loop_over_many_inputs_is_of_the_same_iterations() {
    let ramp = |least| loop_of(&format!("{least} + input % 4000 / 4"), 0);
    // Left to itself, each would begin with another number of iterations.
    let project = repository(&[("ramp.cc", &ramp(84))]);
    let bench = "bench --format csv --target a72 --source ramp.cc";
    project.run(&format!("{bench} --out base")).exits(0);
    project.write("ramp.cc", ramp(64)).run(&format!("{bench} --out new")).exits(0);
    let apart = project.run("compare base new --format csv").rows();
    assert!(row(&apart, "metric=instructions verdict=not-comparable")["note"].contains("--calls"));

    for (options, least, most) in [("", 1140.0, 1210.0), ("--calls 4000", 1167.0, 1180.0)] {
        let rows = project.run(&format!("{bench} --against main {options}")).exits(0).rows();
        let compared = row(&rows, "metric=instructions verdict=faster");
        let [base, new] = ["base", "new"].map(|side| compared[side].parse::<f64>().unwrap());
        assert!((base - new - 40.0).abs() < 0.01 && (least..most).contains(&base), "{compared:?}");
    }
}

#[test]
fn a_side_that_seemed_steady_runs_as_long_as_the_other() {
    // The dearer loop rises too slowly to show in its first iterations.
    let ramp = |least| loop_of(&format!("{least} + input % 100000 / 100 * SCALE"), 0);
    let builds = "[builds.flat]\ncflags = ['-DSCALE=0']\n[builds.rising]\ncflags = ['-DSCALE=1']";
    let project = repository(&[("ramp.cc", &ramp(300)), ("targets.toml", builds)]);
    let bench = "bench --format csv --target a72 --source ramp.cc --build flat --build rising";
    project.write("ramp.cc", ramp(400));
    let rows = project.run(&format!("{bench} --against main")).exits(3).rows();
    for build in ["flat", "rising"] {
        let compared = row(&rows, &format!("build={build} metric=instructions verdict=slower"));
        let [base, new] = ["base", "new"].map(|side| compared[side].parse::<f64>().unwrap());
        assert!((new - base - 200.0).abs() < 0.01, "{compared:?}");
    }
}

#[test]
fn a_failing_exit_after_the_loop_leaves_no_figure() {
    let project = Project::new();
    project.write("ramp.cc", loop_of("100", 1));
    let rows = project.run("bench --format csv --target a72 --source ramp.cc").exits(1).rows();
    assert_eq!(row(&rows, "status=crashed")["value"], "");
}

#[test]
fn on_this_machine_a_costly_set_up_serves_all_rounds() {
    assert_one_set_up(&Project::new(), "host");
}

#[test]
fn on_a_board_too_and_no_waiting_process_is_left() {
    let server = Server::start();
    assert_one_set_up(&server.project("emulated = false"), "loopback");
    server.ends_up_clean();
}

fn assert_one_set_up(project: &Project, target: &str) {
    let filters = ["Costly", "BM_s*", "BM_threads_inside", "BM_bytes", "BM_counted"];
    let filters = filters.map(|name| format!("--filter 'user/{name}'")).join(" ");
    let (rows, log) = run_known(project, &format!("--target {target} {filters}"), 0);
    assert_eq!(log, "st");
    let run: crosscycle_reports::run::Run =
        serde_json::from_str(&project.read("out/run.json")).unwrap();
    let costly = run.sessions[0].points.iter().find(|it| it.name.benchmark == "Costly").unwrap();
    assert!(costly.samples.last().unwrap().round >= 2);
    let bytes = run.sessions[0].points.iter().find(|it| it.name.benchmark == "BM_bytes").unwrap();
    assert_eq!(bytes.facts["label"], "a label");
    assert_notes(&rows, SKIPS);
    assert_notes(&rows, &[("benchmark=BM_threads_inside metric=ns", "elapsed time")]);
    for wanted in ["benchmark=BM_bytes per=byte", "variant=iterations:50", "benchmark=Costly"] {
        assert!(value(&rows, &format!("{wanted} metric=ns")) > 0.0);
    }
}

#[test]
fn points_have_the_names_that_the_real_library_gives() {
    let project = Project::new();
    project.write("names.cc", include_str!("../fixtures/google_benchmark/names.cc"));
    let mut compile = Command::new("g++");
    compile.args(["names.cc", "-o", "real", "-lbenchmark"]).current_dir(project.path(""));
    Finished::from(&mut compile).exits(0);
    let mut list = Command::new(project.path("real"));
    let real = Finished::from(list.arg("--benchmark_list_tests")).exits(0).stdout;

    let rows = project.bench("--target host --source names.cc");
    let mut lists: [Vec<_>; 2] =
        [rows.iter().map(path).collect(), real.lines().map(String::from).collect()];
    // Our rows are grouped by benchmark.
    lists.iter_mut().for_each(|names| names.sort());
    assert_eq!(lists[0], lists[1]);
    let one =
        project.bench("--target host --source names.cc --filter 'user/Generic<char**, int[4]>'");
    assert_eq!(one.iter().map(path).collect::<Vec<_>>(), ["Generic<char**, int[4]>"]);
}

#[test]
fn a_suite_is_gated_against_its_base_and_by_its_limits() {
    let source = |nops: u32| {
        format!(
            "#include <benchmark/benchmark.h>
             void BM_step(benchmark::State& state) {{
                 for (auto _ : state) asm volatile(\".rept {nops}\\n nop\\n .endr\");
             }}
             BENCHMARK(BM_step)->Arg(8)->Arg(8);"
        )
    };
    let config = "[suites.own]\nsources = ['step.cc']\n\
                  [limits.step]\nfilter = 'own/BM_step/8'\nmax = { instructions = 250 }";
    let project = repository(&[("step.cc", &source(200)), ("targets.toml", config)]);
    let options = "bench --target a72 --suite own --format csv --gate-metric instructions";
    project.write("step.cc", source(300));
    let compared = project.run(&format!("{options} --against main")).exits(3).says("step");
    let rows = compared.rows();
    let slower = matching(&rows, "metric=instructions verdict=slower");
    assert_eq!(slower.iter().copied().map(path).collect::<Vec<_>>(), ["BM_step/8", "BM_step/8 #2"]);
    assert!(row(&rows, "metric=instructions param=8")["new"].starts_with("302"));
}

#[test]
fn sources_that_register_nothing_need_a_function() {
    let project = Project::new();
    project.write("plain.cc", "void work() {}");
    project.run("bench --target host --source plain.cc").exits(2).says("add --function NAME");
}

#[test]
fn a_part_that_is_lacking_is_named_and_can_be_fenced_off() {
    let source = |condition: &str| {
        format!(
            "#include <benchmark/benchmark.h>
             #{condition}
             int cores = benchmark::CPUInfo::Get().num_cpus;
             #endif
             void BM_idle(benchmark::State& state) {{ state.SkipWithMessage(\"idle\"); }}
             BENCHMARK(BM_idle);"
        )
    };
    let (project, fence) = (Project::new(), "ifndef CROSSCYCLE_BENCHMARK_H");
    project.write("cores.cc", source("if 1"));
    project.run("bench --target host --source cores.cc").exits(1).says("CPUInfo").says(fence);
    project.write("cores.cc", source(fence));
    assert_eq!(row(&project.bench("--target host --source cores.cc"), "")["note"], "idle");
}
