//! The plan of `--program`: a prebuilt executable, and the targets that can run it.

use std::ffi::OsString;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crosscycle_protocol::Event;
use crosscycle_runners::elf::{Kind, Machine, Name};
use crosscycle_runners::plugin::Plugin;
use crosscycle_runners::program::{Function, Invocation};
use crosscycle_runners::{Architecture, Image, MachineLock, Platform};

use super::filter;
use super::options::{PlanOptions, SamplingOptions};
use super::plugin;
use crate::build::Builder;
use crate::build::packages::Package;
use crate::config::{Config, Target, events};
use crate::console;
use crate::targets::{Location, PluginUse, ResolvedTarget};
use crate::usage::{UsageError, refuse, suggest};

/// The suite of a program's points.
pub const PROGRAM_SUITE: &str = "program";

/// What the user says of a program.
pub struct ProgramOptions {
    pub path: PathBuf,
    pub arguments: Vec<OsString>,
    pub input: Option<PathBuf>,
    pub variables: Vec<String>,
    pub sysroot: Option<PathBuf>,
    /// The targets are the default ones, of which those that can't run it are left out.
    pub has_default_targets: bool,
}

/// All that one run of `--program` is to do.
pub struct ProgramPlan {
    pub targets: Vec<ProgramTarget>,
    /// The program runs once for each.
    pub points: Vec<ProgramPoint>,
    pub sampling: SamplingOptions,
}

pub struct ProgramTarget {
    pub target: ResolvedTarget,
    pub events: Vec<(String, Event)>,
    pub invocation: Invocation,
    /// It has a model.
    pub plugin: Plugin,
    pub warnings: Vec<String>,
}

pub enum ProgramPoint {
    /// The whole program, with its file's name.
    Whole(String),
    /// A function, which is left to the libraries unless the executable has it.
    Function(String, Option<Function>),
}

impl ProgramPoint {
    pub fn name(&self) -> &str {
        let (Self::Whole(name) | Self::Function(name, _)) = self;
        name
    }
}

impl ProgramPlan {
    pub fn new(
        config: &Config,
        program: &ProgramOptions,
        options: PlanOptions,
        builder: &Builder,
    ) -> anyhow::Result<Self> {
        let image = open(&program.path)?.profiled(options.sampling.profile.records(true));
        let points = points(&image, &options)?;
        let input = standard_input(program.input.as_deref())?;
        let fits = options.targets.iter().map(|entry| fit(entry, &image, &options));
        let (fitting, unfit): (Vec<_>, Vec<_>) = fits.partition(Result::is_ok);
        if !unfit.is_empty() && (fitting.is_empty() || !program.has_default_targets) {
            let reasons: Vec<_> =
                unfit.into_iter().filter_map(Result::err).map(|it| it.0).collect();
            let plain = PlanOptions::default();
            let others = config.targets.values().filter(|it| fit(it, &image, &plain).is_ok());
            let others: Vec<_> = others.map(|it| it.name.as_str()).collect();
            let others = if others.is_empty() { "none".to_owned() } else { others.join(", ") };
            refuse!("{}\nThe targets that can model it: {others}", reasons.join("\n"));
        }
        let _beside_others = MachineLock::shared(|line| console::say(line))?;
        let mut targets = Vec::new();
        for target in fitting.into_iter().flatten() {
            let selection =
                events::select(config, &config.targets[&target.name], &options.sampling.events)?;
            let emulator = target.emulator().map(|it| Package::program(it.package, it.program));
            builder.ensure(emulator.as_slice())?;
            let invocation = Invocation {
                image: image.clone(),
                arguments: program.arguments.clone(),
                input: input.clone(),
                variables: program.variables.clone(),
                sysroot: sysroot(&image, program, &target.platform, builder)?,
            };
            let mut warnings = selection.warnings;
            let plugin = plugin::build(&target, &selection.events, builder, |it| warnings.push(it));
            let Some(plugin) = plugin else {
                anyhow::bail!("--program needs the timing model: {}", warnings.join("; "));
            };
            targets.push(ProgramTarget {
                target,
                events: selection.events,
                invocation,
                plugin,
                warnings,
            });
        }
        Ok(Self { targets, points, sampling: options.sampling })
    }
}

fn open(path: &Path) -> Result<Image, UsageError> {
    let shown = path.display();
    let Some(metadata) = path.metadata().ok().filter(|it| it.is_file()) else {
        refuse!("--program {shown}: there is no such file");
    };
    let image = Image::open(path).map_err(|error| {
        UsageError(format!("--program: {error}; it takes a Linux executable, and no script"))
    })?;
    if image.elf().kind() == Kind::Unlinked || image.elf().entry() == 0 {
        refuse!(
            "{shown} is a library or an object file; give a program that calls it, or use --source"
        );
    } else if metadata.permissions().mode() & 0o111 == 0 {
        refuse!("{shown} may not be executed; run: chmod +x {shown}");
    }
    Ok(image)
}

/// The absolute path of the file that was `asked` for as the program's standard input.
fn standard_input(asked: Option<&Path>) -> anyhow::Result<Option<PathBuf>> {
    let Some(path) = asked else { return Ok(None) };
    if !path.is_file() {
        refuse!(
            "--stdin {}: there is no such file; it takes no pipe, since each run reads it anew",
            path.display()
        );
    }
    Ok(Some(path.canonicalize()?))
}

fn points(image: &Image, options: &PlanOptions) -> Result<Vec<ProgramPoint>, UsageError> {
    let (names, filters) = (&options.suites.functions, &options.sampling.filters);
    let mut points = Vec::new();
    for (_, name) in names.iter().enumerate().filter(|&(at, name)| !names[..at].contains(name)) {
        let function = Function::find(image, name).map_err(|why| UsageError(why.to_string()))?;
        if function.is_none() && image.elf().loader().is_none() {
            refuse!("{}", no_such_function(name, image, &[]));
        }
        points.push(ProgramPoint::Function(name.clone(), function));
    }
    let file_name = image.path().file_name().unwrap_or_default().to_string_lossy();
    points.extend(names.is_empty().then(|| ProgramPoint::Whole(file_name.into_owned())));
    let path = |point: &ProgramPoint| format!("{PROGRAM_SUITE}/{}", point.name());
    points.retain(|point| filters.is_empty() || filters.iter().any(|it| it.takes(&path(point))));
    if points.is_empty() {
        refuse!("{}", filter::nothing_matches(filters));
    }
    Ok(points)
}

/// Why neither `program` nor the `libraries` that it loaded have the function `name`.
pub fn no_such_function(name: &str, program: &Image, libraries: &[&Image]) -> String {
    let path = program.path().display();
    let nor = if libraries.is_empty() { "" } else { ", nor has any library that it loaded" };
    if program.elf().is_stripped() {
        return format!(
            "{path} is stripped, and so has no symbol `{name}`{nor}; give the file from before it \
             was stripped, or leave --function out to measure the whole program"
        );
    }
    let labels = std::iter::once(&program).chain(libraries).flat_map(|it| it.elf().labels());
    let mut known: Vec<_> =
        labels.filter(|it| it.is_function).map(|it| Name::of(it.symbol).path).collect();
    known.sort();
    known.dedup();
    format!(
        "{path} has no function `{name}`{nor}. If the compiler inlined it, mark it `noinline`; else {}",
        suggest(name, known.iter().map(String::as_str))
    )
}

/// `entry` with the runner that models `image`. The error says why there is none.
fn fit(entry: &Target, image: &Image, options: &PlanOptions) -> Result<ResolvedTarget, UsageError> {
    let (name, path, elf) = (&entry.name, image.path().display(), image.elf());
    let Some(target) = ResolvedTarget::with_linux_emulator(entry) else {
        refuse!(
            "--program needs the timing model and Linux, and target `{name}` lacks one of them"
        );
    };
    let usual = ResolvedTarget::new(entry, options.runner)?.runner.kind();
    let is_chosen = options.runner.is_some() || usual.location() != Location::Emulator;
    if is_chosen && usual != target.runner.kind() {
        refuse!(
            "--program needs the timing model under Linux, which the runner `{}` of target `{name}` \
             does not have; give --runner {}",
            usual.name(),
            target.runner.name()
        );
    }
    match target.emulator().map(|emulator| emulator.plugin) {
        Some(PluginUse::ModelCycles(_)) => {}
        Some(PluginUse::ModelUnfit(why)) => {
            refuse!("--program needs the timing model of `{name}`, but {why}")
        }
        _ => refuse!("--program needs the timing model, and target `{name}` has none"),
    }
    let (architecture, chip) = match elf.machine() {
        _ if elf.is_big_endian() => (None, "a big-endian chip"),
        Machine::Aarch64 => (Some(Architecture::Aarch64), "aarch64"),
        Machine::Arm => (Some(Architecture::Arm), "32-bit Arm"),
        Machine::X86_64 => (Some(Architecture::X86_64), "x86_64"),
        Machine::Other => (None, "neither Arm nor x86_64"),
    };
    if architecture != Some(target.platform.architecture) {
        let compiler = target.platform.gnu_tool("gcc");
        refuse!(
            "{path} is a program for another chip ({chip}) than target `{name}` ({}); build it with {compiler}",
            target.platform.family().name
        );
    }
    Ok(target)
}

/// Where the loader of a dynamic program is: under `--sysroot`, among the cross compiler's
/// libraries, or in this machine's own root, as with Debian's multiarch.
fn sysroot(
    image: &Image,
    program: &ProgramOptions,
    platform: &Platform,
    builder: &Builder,
) -> anyhow::Result<Option<PathBuf>> {
    let asked = program.sysroot.as_deref().map(std::path::absolute).transpose()?;
    let Some(loader) = image.elf().loader() else { return Ok(asked) };
    let has_loader = |root: &Path| root.join(loader.trim_start_matches('/')).is_file();
    let path = image.path().display();
    if let Some(root) = &asked {
        if !has_loader(root) {
            refuse!(
                "{path} needs the loader {loader}, which is not under --sysroot {}",
                root.display()
            );
        }
        return Ok(asked);
    } else if has_loader(Path::new("/")) {
        return Ok(None);
    }
    let cross = Path::new("/usr").join(platform.gnu_triple());
    let package = format!("libc6-{}-cross", platform.debian_architecture());
    builder.ensure(&[Package::file(package, cross.join("lib/libc.so.6"))])?;
    if !has_loader(&cross) {
        refuse!(
            "{path} needs the loader {loader}; give --sysroot DIR, a copy of its system's root"
        );
    }
    Ok(Some(cross))
}
