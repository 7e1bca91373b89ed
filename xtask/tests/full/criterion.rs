//! Benches for criterion. Their crate's own profile has the runtime compiled again.

use std::process::Command;

use crate::support::criterion::{SURROUNDINGS, add_workspace, files_in};
use crate::support::{Finished, Project, checkout, matching, row, value};

fn workspace() -> Project {
    let project = Project::new();
    add_workspace(&project);
    project
}

fn edit(project: &Project, file: &str, old: &str, new: &str) {
    let text = project.read(file);
    assert!(text.contains(old), "{text}");
    project.write(file, text.replace(old, new));
}

#[test]
fn a_workspaces_benches_run_as_they_are() {
    let (project, results) = (Project::new(), tempfile::tempdir().unwrap());
    add_workspace(&project);
    let files = files_in(&project.path(""));
    let options = format!("--target a72 --suite . --format csv --out {}", results.path().display());
    let rows = project.run(&format!("bench {options}")).exits(1).rows();

    let instructions = |point: &str| value(&rows, &format!("metric=instructions {point}"));
    let loops = matching(&rows, "suite=codec benchmark=loop metric=instructions");
    let names: Vec<&str> = loops.iter().map(|row| row["variant"].as_str()).collect();
    assert_eq!(
        names,
        ["iter", "batched/small", "batched/each", "batched ref", "large drop", "async"]
    );
    for row in loops {
        let count: f64 = row["value"].parse().unwrap();
        assert!((1000.0..1050.0).contains(&count), "{row:?}");
    }
    assert!((10.0..10.2).contains(&instructions("benchmark=throughput param=100 per=byte")));
    assert!((100.0..102.0).contains(&instructions("benchmark=throughput variant=elements per=op")));
    assert_eq!(row(&rows, "variant=iter metric=cycles")["basis"], "modelled");
    assert!(rows.iter().any(|row| row["benchmark"] == SURROUNDINGS), "{rows:#?}");

    for (point, status, cause) in [
        ("custom", "skipped", "`iter_custom`"),
        ("twice", "skipped", "twice"),
        ("panics", "crashed", "out of input"),
    ] {
        let row = row(&rows, &format!("benchmark={point}"));
        assert!(row["status"] == status && row["note"].contains(cause), "{row:?}");
    }

    let run = results.path().join("run.json");
    let profile = format!("profile {} --filter codec/loop/iter --format csv", run.display());
    let profile = project.run(&profile).exits(0).rows();
    let own = profile.iter().filter(|row| row["file"] == "codec/src/lib.rs");
    let in_source: f64 = own.map(|row| row["instructions"].parse::<f64>().unwrap()).sum();
    assert!((1000.0..1010.0).contains(&in_source), "{in_source}");

    let mut now = files_in(&project.path(""));
    now.retain(|file| !file.starts_with(project.path("bench-results")));
    assert_eq!(now, files);
}

#[test]
fn a_costly_set_up_serves_all_rounds() {
    let project = workspace();
    let log = project.path("set-ups");
    let bench = format!(
        "fn main() {{\n\
            criterion::Criterion::default().bench_function(\"slow\", |bencher| {{\n\
                let earlier = std::fs::read_to_string({log:?}).unwrap_or_default();\n\
                std::fs::write({log:?}, earlier + \"once\").unwrap();\n\
                std::thread::sleep(std::time::Duration::from_millis(500));\n\
                bencher.iter(codec::decode);\n\
            }});\n\
        }}"
    );
    project.write("codec/benches/by-hand.rs", bench);
    let rows = project.bench("--target host --suite codec --bench by-hand");
    assert!(value(&rows, "benchmark=slow metric=ns") < 1e6, "{rows:#?}");
    assert_eq!(project.read("set-ups"), "once");
}

#[test]
fn a_bench_stops_its_threads_and_cleans_up_and_exits_after_a_point() {
    let project = workspace();
    let bench = "fn main() {\n\
            let mut criterion = criterion::Criterion::default();\n\
            std::fs::create_dir(\"database\").unwrap();\n\
            let stop = std::sync::Barrier::new(2);\n\
            std::thread::scope(|scope| {\n\
                scope.spawn(|| stop.wait());\n\
                criterion.bench_function(\"first\", |bencher| bencher.iter(codec::decode));\n\
                stop.wait();\n\
            });\n\
            criterion.bench_function(\"second\", |bencher| bencher.iter(codec::decode));\n\
            std::fs::remove_dir(\"database\").unwrap();\n\
            std::process::exit(0);\n\
        }";
    project.write("codec/benches/by-hand.rs", bench);
    let rows = project.bench("--target a72 --suite codec --bench by-hand");
    assert!(!matching(&rows, "benchmark=first").is_empty(), "{rows:#?}");
    assert!((1000.0..1050.0).contains(&value(&rows, "benchmark=second metric=instructions")));
    assert!(!project.path("codec/database").exists());
}

#[test]
fn the_advice_for_a_shared_library_leads_to_a_static_image() {
    let project = workspace();
    project.write("vendor.c", "void vendor(void) {}").write("static/.keep", "");
    let make = "aarch64-linux-gnu-gcc -c vendor.c && ar rcs static/libvendor.a vendor.o \
        && aarch64-linux-gnu-gcc -shared vendor.o -o libvendor.so";
    Finished::from(Command::new("sh").args(["-c", make]).current_dir(project.path(""))).exits(0);
    let bench = "#[link(name = \"vendor\", kind = \"dylib\")] extern \"C\" { fn vendor(); }\n\
        fn main() {\n\
            let mut criterion = criterion::Criterion::default();\n\
            criterion.bench_function(\"call\", |bencher| bencher.iter(|| unsafe { vendor() }));\n\
        }";
    project.write("codec/benches/by-hand.rs", bench);
    let list = || project.run("list --target a72 --suite codec --bench by-hand");
    let absent = list().exits(1).says("cannot find -lvendor").says("An image is static");
    assert!(!absent.stderr.contains("getaddrinfo"), "{}", absent.stderr);

    let search = format!("println!(\"cargo:rustc-link-search={}\");", project.path("").display());
    project.write("codec/build.rs", format!("fn main() {{ {search} }}"));
    list().exits(1).says("libvendor.so").says("builds.default.rustflags");

    let flags = format!("'-L{}', '-Ctarget-feature=-crt-static'", project.path("static").display());
    project.write("targets.toml", format!("builds.default.rustflags = [{flags}]"));
    let listed = list().exits(0).says("`-crt-static` of [builds.default] has no effect");
    assert_eq!(listed.stdout, "codec/call\n");
}

#[test]
fn an_old_libc_in_the_lock_file_gives_way() {
    let project = workspace();
    edit(&project, "helper/Cargo.toml", "[dependencies]", "[dependencies]\nlibc = '0.2'");
    let lock_file = "[[package]]\nname = 'libc'\nversion = '0.2.66'\nsource = 'SOURCE'\n\
        [[package]]\nname = 'helper'\nversion = '1.2.3'\ndependencies = ['libc']";
    let ours = std::fs::read_to_string(checkout().join("Cargo.lock")).unwrap();
    let source = ours.split('"').find(|text| text.starts_with("registry+")).unwrap();
    project.write("Cargo.lock", format!("version = 3\n{}", lock_file.replace("SOURCE", source)));
    project.run("list --target a72 --suite codec --bench loops").exits(0);
}

#[test]
fn a_warning_names_the_users_own_file() {
    let project = Project::new();
    let manifest = "package = { name = 'outer', version = '0.1.0', edition = '2021' }\n\
        bench = [{ name = 'empty', harness = false }]\n\
        dev-dependencies = { criterion = '0.5', beside = { path = '../beside' } }";
    project.write("outer/Cargo.toml", manifest);
    let bench = "fn main() { criterion::Criterion::default().bench_function(\"a\", |_| ()); }";
    project.write("outer/benches/empty.rs", bench);
    project.write("beside/Cargo.toml", "package = { name = 'beside', version = '0.1.0' }");
    project.write("beside/src/lib.rs", "fn unused() {}");
    let place = format!("--> {}:1", project.path("beside/src/lib.rs").display());
    project.run("list --target a72 --suite outer").exits(0).says(&place);
}

#[test]
fn a_crate_without_benches_is_told_so() {
    let project = Project::new();
    project.write("plain/Cargo.toml", "package = { name = 'plain', version = '1.0.0' }");
    project.write("plain/src/lib.rs", "");
    project.run("list --target a72 --suite plain").exits(1).says("has no bench for criterion");
}

#[test]
fn the_example_runs_here_and_lists_its_points() {
    let (project, example) = (Project::new(), checkout().join("examples/criterion"));
    let options = format!("--suite {} --filter '*/adler/*/64'", example.display());
    let listed = project.run(&format!("list {options}")).exits(0).stdout;
    assert_eq!(listed, "criterion/adler/each-byte/64\ncriterion/adler/in-blocks/64\n");
    let rows = project.bench(&format!("--target host {options}"));
    assert_eq!(matching(&rows, "metric=ns per=byte").len(), 2, "{rows:#?}");
    assert!(!example.join("Cargo.lock").exists());
}

#[test]
fn against_compares_each_side_with_its_own_code_and_data() {
    let project = workspace();
    for line in
        ["init -b main", "add --all", "-c user.name=a -c user.email=a@b.invalid commit -m a"]
    {
        let mut git = Command::new("git");
        Finished::from(git.args(line.split(' ')).current_dir(project.path(""))).exits(0);
    }
    edit(&project, "codec/src/lib.rs", "1000", "1500");
    project.write("codec/data/name.txt", "edited");
    let options = "--suite codec --filter codec/loop/iter --filter 'codec/*script*'";
    let line = format!("bench --against main --target a72 --format csv --fail-above 5 {options}");
    let rows = project.run(&line).exits(3).rows();
    let changed = row(&rows, "variant=iter metric=instructions");
    let [base, new] = ["base", "new"].map(|side| changed[side].parse::<f64>().unwrap());
    assert!((new - base - 500.0).abs() < 1.0, "{changed:?}");
    for name in [SURROUNDINGS.to_owned(), SURROUNDINGS.replace("from-a-file", "edited")] {
        assert!(rows.iter().any(|row| row["benchmark"] == name), "{name}: {rows:#?}");
    }
}

#[test]
fn a_limit_holds_a_point() {
    let project = workspace();
    let limit = "[limits.decode]\nfilter = 'codec/loop/iter'\nmax = { instructions = 900 }";
    project.write("targets.toml", limit);
    project.run("bench --target a72 --suite codec --bench loops --filter '*/loop/iter'").exits(3);
}

#[test]
fn a_bench_that_does_not_build_names_what_is_missing_and_spares_the_others() {
    let project = workspace();
    let missing = "use criterion::async_executor::AsyncStdExecutor;\nstruct Polling;";
    edit(&project, "codec/benches/loops.rs", "struct Polling;", missing);
    let listed = project.run("list --target a72 --suite codec").exits(1);
    let listed = listed.says("codec/benches/loops.rs:").says("AsyncStdExecutor");
    assert_eq!(listed.stdout, format!("codec/{SURROUNDINGS}\n"));
    project
        .run("list --target a72 --suite codec --bench by-hand")
        .exits(1)
        .says("not use criterion");
}

#[test]
fn finished_images_carry_their_files() {
    let project = workspace();
    project.write("targets.toml", "[suites.codec]\npath = 'codec'\nfiles = ['codec/data/*']");
    project.run("build --target a72 --suite codec --out images").exits(0);
    std::fs::remove_dir_all(project.path("codec")).unwrap();
    let rows =
        project.bench("--target a72 --images images --filter '*/loop/iter' --filter '*/from*'");
    assert_eq!(matching(&rows, "metric=instructions status=ok").len(), 2, "{rows:#?}");
}

#[test]
fn link_time_optimisation_and_executors_and_codspeeds_name_work() {
    let project = Project::new();
    let manifest = "package = { name = 'tasks', version = '0.1.0', edition = '2021' }\n\
        bench = [{ name = 'tasks', harness = false }]\n\
        profile.release = { lto = true, panic = 'abort' }\n\
        [dev-dependencies]\n\
        tokio = { version = '1', features = ['rt'] }\n\
        criterion = { package = 'codspeed-criterion-compat', version = '4', features = ['stable'] }";
    let bench = "use criterion::{async_executor::*, *};\n\
        async fn task() -> u64 { (0..black_box(100)).map(black_box).sum() }\n\
        fn tasks(c: &mut Criterion) {\n\
            let tokio = tokio::runtime::Builder::new_current_thread().build().unwrap();\n\
            c.bench_function(\"tokio\", |b| b.to_async(&tokio).iter(task));\n\
            c.bench_function(\"futures\", |b| b.to_async(FuturesExecutor).iter(task));\n\
            c.bench_function(\"smol\", |b| b.to_async(SmolExecutor).iter(task));\n\
        }\n\
        use Throughput::*;\n\
        fn _covers_all_of_its_release((Bytes(_) | BytesDecimal(_) | Elements(_)): Throughput) {}\n\
        criterion_group!(all, tasks);\n\
        criterion_main!(all);";
    project.write("tasks/Cargo.toml", manifest).write("tasks/src/lib.rs", "");
    project.write("tasks/benches/tasks.rs", bench);
    let rows = project.bench("--target a72 --suite tasks");
    let counts = matching(&rows, "metric=instructions status=ok");
    assert_eq!(counts.len(), 3, "{rows:#?}");
    for row in counts {
        assert!((200.0..800.0).contains(&row["value"].parse::<f64>().unwrap()), "{row:?}");
    }
}
