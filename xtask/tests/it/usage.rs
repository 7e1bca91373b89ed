//! Mistakes on the command line: each exits 2, names its cause and leaves nothing behind.

use crate::support::Project;

#[track_caller]
fn assert_refused(project: &Project, options: &str, message: &str) {
    let finished = project.run(&format!("bench {options}")).exits(2).says(message);
    assert_eq!(finished.stdout, "");
    let runs = std::fs::read_dir(project.path("bench-results")).into_iter().flatten();
    assert!(runs.flatten().all(|entry| entry.file_name() == ".gitignore"), "{options}");
}

#[test]
fn an_unknown_name_gets_the_nearest() {
    let project = Project::new();
    assert_refused(&project, "--target a27", "did you mean `a72`");
    assert_refused(&project, "--suite memroy", "did you mean `memory`");
    assert_refused(&project, "--build defualt", "did you mean `default`");
    assert_refused(&project, "--target a72 --event l1d-mises", "did you mean `l1d-misses`");
    assert_refused(&project, "--runner qemo", "qemu");
}

#[test]
fn a_value_out_of_range_is_refused() {
    let project = Project::new();
    for seconds in ["0", "-1", "nan", "inf", "1e30"] {
        assert_refused(&project, &format!("--timeout {seconds}"), "seconds above 0");
    }
    assert_refused(&project, "--against HEAD --fail-above nan", "--fail-above");
    assert_refused(&project, "--cpu 4096", "there is no such core");
    assert_refused(&project, "--target host --suite calibration --cpu 1000", "1000");
}

#[test]
fn a_filter_that_matches_nothing_is_refused() {
    let project = Project::new();
    assert_refused(&project, "--filter nothing", "matches nothing");
    assert_refused(&project, "--target host --filter calibration/add", "matches nothing");
    assert_refused(&project, "--filter '['", "--filter");
}

#[test]
fn a_runner_that_the_target_lacks_is_never_replaced() {
    let project = Project::new();
    assert_refused(&project, "--target tms570 --runner local", "has no `linux-triple`");
    assert_refused(&project, "--target zynq --runner local", "this machine is not that chip");
    assert_refused(&project, "--target a72 --runner ssh", "ssh");
    assert_refused(&project, "--target tms570 --runner probe", "probe");
}

#[test]
fn a_broken_configuration_names_its_file_and_line() {
    let project = Project::new();
    assert_refused(&project, "--config missing.toml", "can't read missing.toml");
    project.write("extra.toml", "[targets.a]\nextends = 'a'");
    assert_refused(&project, "--config extra.toml", "extra.toml:2: `extends` goes in a circle");
    project.write("targets.local.toml", "[targets.a72.qemu]\nmachin = 'virt'");
    assert_refused(
        &project,
        "",
        "targets.local.toml:2: unknown key `machin`; did you mean `machine`",
    );
}

#[test]
fn a_project_is_found_from_a_folder_inside_it() {
    let project = Project::new();
    project.write(".git/HEAD", "").write("src/deep/file", "");
    project.write("targets.toml", "[targets.Pi]\nextends = 'a72'\ndescription = 'On the desk'");
    let listed = project.command("list").current_dir(project.path("src/deep")).output().unwrap();
    assert!(String::from_utf8(listed.stdout).unwrap().contains("On the desk"));
}
