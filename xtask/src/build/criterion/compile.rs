//! Runs cargo on each bench of a crate, and notes the files that the compilers read.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use cargo_metadata::{Artifact, BuildScript, DependencyKind, Message, Metadata, Package};
use crosscycle_protocol::symbols::JOB_BEGIN;
use crosscycle_runners::Image;

use super::stand_ins::FOLDER_VARIABLE;
use super::workspace::Workspace;
use crate::build::bench_targets::BenchTarget;
use crate::build::cache::Slot;
use crate::build::cargo::{Cargo, is_users};
use crate::build::freshness::Records;
use crate::build::{diagnosis, inputs};

/// What became of one bench.
pub enum Outcome {
    Image(PathBuf),
    /// The compiler's words.
    Failed(String),
    /// It does not link our stand-in, and so has no worker.
    OtherHarness,
}

/// The outcome of each of `benches`.
pub fn run(
    cargo: &mut Cargo,
    workspace: &Workspace,
    benches: &[BenchTarget],
) -> Result<Vec<Outcome>> {
    let compilation = cargo.compilation;
    let _in_slot = compilation.shell.push_dir(workspace.slot.folder());
    let _for_entry = compilation.shell.push_env(FOLDER_VARIABLE, &workspace.folder);
    let explain =
        |text: &str| diagnosis::explain(compilation, &workspace.mirror.with_true_paths(text));
    let manifest = workspace.folder.join("Cargo.toml");
    cargo.manifest = Some(manifest.clone());
    let features = |benches: &[BenchTarget]| -> Vec<String> {
        let required = benches.iter().flat_map(|bench| &bench.required_features);
        cargo.wrapper.feature_flags().chain(required.map(|it| format!("--features={it}"))).collect()
    };
    let choices: Vec<_> = benches.chunks(1).map(features).collect();
    cargo.choice = features(benches);
    let metadata = cargo.metadata().map_err(|error| anyhow!(explain(&format!("{error:#}"))))?;
    let package = metadata.packages.iter().find(|it| it.manifest_path == manifest);
    let package = package.context("cargo does not find the crate in its workspace")?;
    let users = users_packages(package, &metadata);

    let target = Slot::lock(cargo.target_name(), "crosscycle")?;
    let mut records = Records::take(target.path(&compilation.platform.triple), &users)?;
    cargo.clean_stale(&users, &records, false)?;
    let (mut outcomes, mut messages) = (Vec::new(), Vec::new());
    for (bench, features) in benches.iter().zip(choices) {
        cargo.choice = vec![format!("--package={}", package.id), format!("--bench={}", bench.name)];
        cargo.choice.extend(features);
        let (own, failure) = cargo.compile()?;
        let program =
            artifacts(&own).filter(|it| it.target.is_bench()).find_map(|it| it.executable.as_ref());
        outcomes.push(match (failure, program) {
            // The runtime defines what the link wraps.
            (Some(text), _)
                if text.contains("__wrap_pthread_create")
                    || text.contains("__wrap___libc_start_main") =>
            {
                Outcome::OtherHarness
            }
            (Some(text), _) => Outcome::Failed(explain(&text)),
            (None, program) => {
                let image = Image::open(
                    program.context("cargo ended well, but made no program")?.as_ref(),
                )?;
                match image.address_of(JOB_BEGIN) {
                    Ok(_) => Outcome::Image(workspace.slot.store(image.bytes())?),
                    Err(_) => Outcome::OtherHarness,
                }
            }
        });
        messages.extend(own);
    }

    for &package in &users {
        let own: Vec<_> = artifacts(&messages).filter(|it| it.package_id == package.id).collect();
        let lists =
            own.iter().map(|it| cargo.all_sources(package, &[it], &metadata, &workspace.root));
        if let Some(sources) = lists.collect::<Result<Option<Vec<_>>>>()? {
            records.save(package, &sources.concat())?;
        }
        cargo.inputs.push(package.manifest_path.clone().into());
        cargo.inputs.extend(own.iter().flat_map(|it| sources_of(it, &workspace.root)));
        for message in &messages {
            if let Message::BuildScriptExecuted(script) = message
                && script.package_id == package.id
            {
                cargo.inputs.extend(watched_by(script, package));
            }
        }
    }
    cargo.note_warnings(&messages, &users);
    cargo.warnings.iter_mut().for_each(|it| *it = workspace.mirror.with_true_paths(it));
    Ok(outcomes)
}

fn artifacts(messages: &[Message]) -> impl Iterator<Item = &Artifact> {
    messages.iter().filter_map(|message| match message {
        Message::CompilerArtifact(artifact) => Some(artifact),
        _ => None,
    })
}

/// The packages in the user's folders that the benches of `package` may be built from.
fn users_packages<'a>(package: &'a Package, metadata: &'a Metadata) -> Vec<&'a Package> {
    let nodes = metadata.resolve.iter().flat_map(|resolve| &resolve.nodes);
    let (mut pending, mut reached) = (vec![&package.id], BTreeSet::new());
    while let Some(id) = pending.pop() {
        if reached.insert(id) {
            let dependencies = nodes.clone().filter(|node| &node.id == id).flat_map(|it| &it.deps);
            let used = dependencies.filter(|dependency| {
                id == &package.id
                    || dependency.dep_kinds.iter().any(|it| it.kind != DependencyKind::Development)
            });
            pending.extend(used.map(|dependency| &dependency.pkg));
        }
    }
    reached.into_iter().map(|id| &metadata[id]).filter(|package| is_users(package)).collect()
}

/// The files that rustc, which ran in `root`, listed for `artifact`.
fn sources_of(artifact: &Artifact, root: &Path) -> Vec<PathBuf> {
    let lists = inputs::dependency_file(artifact).into_iter();
    lists.flat_map(|list| inputs::listed_in(&list, root)).flatten().collect()
}

/// The files that a build script told cargo that it reads.
fn watched_by(script: &BuildScript, package: &Package) -> Vec<PathBuf> {
    let output = std::fs::read_to_string(script.out_dir.with_file_name("output"));
    let path = |line: &str| {
        let instruction = line.strip_prefix("cargo:")?.trim_start_matches(':');
        let path = instruction.strip_prefix("rerun-if-changed=")?;
        Some(package.manifest_path.parent()?.join(path).into())
    };
    output.unwrap_or_default().lines().filter_map(path).collect()
}
