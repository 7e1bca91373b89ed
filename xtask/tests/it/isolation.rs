//! One point never changes another: not through state, the counters, the model or chance.

use std::collections::BTreeSet;

use crate::support::stand_in::StandIn;
use crate::support::{Finished, Project, Row, matching, row, value};

/// A suite `state` of three points, each of which is `wrong` unless it starts afresh.
fn spoilers<'a>(project: &'a Project, file: &str, text: &str, keys: &str) -> &'a Project {
    let benchmark = "{ run = 'spoil', setup = 'look', check = 'check', params = [1, 2, 3] }";
    let suite = format!("[suites.state]\nsources = ['{file}']\n{keys}\nbenchmarks.a = {benchmark}");
    project.write(file, text).write("targets.toml", suite)
}

#[track_caller]
fn assert_three_measured_points(rows: &[Row]) {
    for param in 1..=3 {
        let rows = matching(rows, &format!("param={param}"));
        assert!(!rows.is_empty() && rows.iter().all(|row| !row["value"].is_empty()), "{rows:#?}");
    }
}

const STATE: &str = include_str!("../fixtures/sources/state.c");

#[test]
fn every_job_finds_the_state_that_start_up_left() {
    let project = Project::new();
    spoilers(&project, "state.c", STATE, "");
    for place in ["host,a72,zynq,tms570", "zynq --runner qemu-user"] {
        assert_three_measured_points(&project.bench(&format!("--suite state --target {place}")));
    }
}

#[test]
fn a_probe_restores_the_state_without_loading_the_image_again() {
    let chip = StandIn::start("");
    let project = chip.project("tms570", "");
    let rows = spoilers(&project, "state.c", STATE, "").bench("--suite state --target tms570");
    assert_three_measured_points(&rows);
    assert_eq!(chip.finish().ram_wipes, 1);
}

#[test]
fn hosted_code_finds_its_heap_its_locale_and_the_threads_of_its_constructors() {
    let project = Project::new();
    spoilers(&project, "state.cpp", include_str!("../fixtures/linux/state.cpp"), "hosted = true");
    assert_three_measured_points(&project.bench("--suite state --target host"));
}

#[test]
fn the_heap_begins_at_another_place_in_each_round() {
    let project = Project::new();
    project.write("heap.cc", include_str!("../fixtures/google_benchmark/heap.cc"));
    for kind in ["-D REGISTER", "--hosted --function run"] {
        project.write("places", "");
        let log = format!("-D 'LOG=\"{}\"'", project.path("places").display());
        project.bench(&format!("--target host --source heap.cc {log} {kind}"));
        let places: BTreeSet<_> = project.read("places").lines().map(String::from).collect();
        // Every point gets three rounds, however busy the machine is.
        assert!(places.len() >= 3, "{kind}: {places:?}");
    }
}

/// The rows of `functions` of `own_pmu.c`, and of `untouched`, which runs after them.
fn with_own_pmu(project: &Project, options: &str, functions: &[&str]) -> Vec<Row> {
    project.write("own_pmu.c", include_str!("../fixtures/sources/own_pmu.c"));
    let functions: String = functions.iter().map(|name| format!(" --function {name}")).collect();
    let line = format!("bench --format csv {options} --source own_pmu.c{functions}");
    let finished = project.run(&format!("{line} --function untouched")).exits(1);
    let rows = finished.says("the measured code programs the PMU").rows();
    assert_eq!(value(&rows, "benchmark=untouched metric=instructions status=ok"), 100.0);
    rows
}

#[track_caller]
fn assert_void(rows: &[Row], functions: &[&str]) {
    for function in functions {
        let rows = matching(rows, &format!("benchmark={function}"));
        let is_void = |row: &&Row| row["status"] == "wrong" && row["note"].contains("counters");
        assert!(!rows.is_empty() && rows.iter().all(is_void), "{rows:#?}");
    }
}

#[test]
fn code_that_changes_the_counters_fails_alone() {
    let changing = ["resets", "stops", "selects_an_event", "writes_a_count"];
    let all = [&changing[..], &["divides", "only_reads"]].concat();
    let rows = with_own_pmu(&Project::new(), "--target tms570 --no-model", &all);
    assert_void(&rows, &changing);
    assert_eq!(value(&rows, "benchmark=only_reads metric=instructions"), 101.0);
    // An emulator's cycle counter is not read, so its divider does no harm.
    assert_eq!(value(&rows, "benchmark=divides metric=instructions"), 103.0);

    let chip = StandIn::start("");
    let rows = with_own_pmu(&chip.project("tms570", ""), "--target tms570", &all);
    assert_void(&rows, &[&changing[..], &["divides"]].concat());
    assert_eq!(value(&rows, "benchmark=untouched metric=cycles"), 300.0);
    chip.finish();
}

#[test]
fn the_plugin_notices_a_counter_that_was_stopped_for_a_while() {
    let rows = with_own_pmu(&Project::new(), "--target tms570", &["pauses", "resets"]);
    assert_void(&rows, &["pauses", "resets"]);
}

#[test]
fn code_that_sets_the_global_timer_never_gets_a_false_count() {
    let project = Project::new();
    project.write("own_pmu.c", include_str!("../fixtures/sources/own_pmu.c"));
    let functions = "--function sets_the_time --function tells_the_time --function untouched";
    let line = format!("bench --format csv --target zynq --source own_pmu.c {functions}");
    let rows = project.run(&line).rows();
    // A QEMU whose Cortex-A9 has a PMU does not count by the timer.
    let is_true = |row: &&Row| (100.0..112.0).contains(&row["value"].parse().unwrap_or(0.0));
    let counted = matching(&rows, "metric=instructions status=ok");
    assert!(counted.len() >= 2 && counted.iter().all(is_true), "{rows:#?}");
    row(&rows, "benchmark=tells_the_time metric=instructions status=ok");
}

#[test]
fn modelled_cycles_do_not_depend_on_the_points_before() {
    let source = "unsigned table[9000], state = 1, length;\n\
        void set(unsigned param) { length = param; }\n\
        void walk(void) {\n\
            for (unsigned i = 0; i < length; i++) {\n\
                state = state * 1664525 + 1013904223;\n\
                if (state >> 31) table[(state >> 8) % 9000]++;\n\
            }\n\
        }";
    let benchmark = "{ run = 'walk', setup = 'set', params = [500, 20, 300] }";
    let project = Project::new();
    project.write("walk.c", source);
    project.write(
        "targets.toml",
        format!("[suites.s]\nsources = ['walk.c']\nbenchmarks.a = {benchmark}"),
    );
    let [after_others, alone] = ["s", "s/a/300"].map(|filter| {
        let rows = project.bench(&format!("--target a72,zynq --suite s --filter {filter}"));
        matching(&rows, "param=300").into_iter().cloned().collect::<Vec<_>>()
    });
    assert!(alone.iter().any(|row| row["basis"] == "modelled"));
    assert_eq!(after_others, alone);
}

#[test]
fn a_warm_call_does_not_miss_on_its_own_stack() {
    let project = Project::new();
    let function = |name, length| {
        format!(
            "void {name}(void) {{ volatile int local[{length}]; local[0] = 1; out = local[0]; }}\n"
        )
    };
    project.write("stack.c", format!("int out;\n{}{}", function("near", 2), function("far", 250)));
    let rows = project.bench("--target a72,zynq --source stack.c --function near --function far");
    for target in ["a72", "zynq"] {
        let cycles =
            |name| value(&rows, &format!("target={target} benchmark={name} metric=cycles"));
        assert!(cycles("far") == cycles("near") && cycles("far") < 20.0, "{rows:#?}");
    }
}

#[test]
fn no_source_of_chance_changes_an_emulated_count() {
    let project = Project::new();
    project.write("entropy.c", include_str!("../fixtures/linux/entropy.c"));
    let line =
        "bench --format csv --target a72,zynq --hosted --source entropy.c --function by_chance";
    let [first, second] = [1, 200].map(|length| {
        let temporary = project.path(&"t".repeat(length));
        std::fs::create_dir(&temporary).unwrap();
        let mut bench = project.command(line);
        bench.env("TMPDIR", temporary).env("UNRELATED", "x".repeat(40 * length));
        Finished::from(&mut bench).exits(0).rows()
    });
    assert_eq!(matching(&first, "metric=instructions status=ok").len(), 2, "{first:#?}");
    assert_eq!(first, second);
}
