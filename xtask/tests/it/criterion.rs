//! Benches that were written for criterion. The tests that build one are in `full`.

use crate::support::criterion::add_workspace;
use crate::support::{Project, row};

#[test]
fn a_bench_that_is_not_there_is_refused() {
    let project = Project::new();
    add_workspace(&project);
    let refusal = |line: &str| project.run(&format!("bench --target a72 {line}")).exits(2);
    refusal("--suite codec --bench lops").says("no bench `lops`").says("did you mean `loops`?");
    refusal("--suite helper --bench loops").says("`harness = false`");
    refusal("--bench loops").says("--suite");
    project.write("targets.toml", "[suites.named]\npath = 'codec'\nbenches = ['lops']");
    refusal("--suite named").says("`benches` of [suites.named]: there is no bench `lops`");
}

#[test]
fn a_root_crate_without_benches_stands_for_the_members_that_have_some() {
    let project = Project::new();
    add_workspace(&project);
    let manifest = project.read("Cargo.toml") + "[package]\nname = 'root'\nversion = '1.0.0'";
    // A suite of our own kind among the members changes nothing, as the root does not use it.
    let suite = "package.name = 'filters'\ndependencies.crosscycle-runtime = '0.1'";
    project.write("filters/Cargo.toml", suite);
    project.write("Cargo.toml", manifest.replace("members = [", "members = ['filters', "));
    project.write("src/lib.rs", "");
    row(&project.bench("--target tms570 --suite ."), "suite=codec status=skipped");
}

#[test]
fn a_chip_without_linux_skips_them() {
    let project = Project::new();
    add_workspace(&project);
    let rows = project.bench("--target tms570 --suite codec");
    assert!(row(&rows, "suite=codec status=skipped")["note"].contains("needs Linux"));
}
