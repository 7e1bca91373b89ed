//! The contents of `run.json`: raw samples, and all that is needed to judge them later.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::limits::Limit;
use crate::meaning::{Meaning, ParamKind, Role};
use crate::profile::{self, Profile};
use crate::words::words;

/// The version of the run file and of the JSON exports.
pub const FORMAT: u32 = 1;

/// Things recorded in words, by short names in kebab case.
pub type Facts = BTreeMap<String, String>;

/// Raw counts by name: `cycles`, `instructions`, `ticks`, `ns`, or an event's name.
pub type Counts = BTreeMap<String, i64>;

/// One `bench` command.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Run {
    /// The version of this file's format.
    pub format: u32,
    /// The version of crosscycle that wrote it.
    pub crosscycle: String,
    /// When the run began, in RFC 3339 and UTC.
    pub started: String,
    /// The command that reproduces the run, word by word.
    pub command: Vec<String>,
    /// The commit that was measured, inside a git repository.
    pub commit: Option<Commit>,
    /// False in a file that was saved while the run was under way.
    pub complete: bool,
    /// How much of the project's code the run was asked to measure.
    #[serde(default)]
    pub extent: Extent,
    /// The limits that the run was made under, by name.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub limits: BTreeMap<String, Limit>,
    /// One entry for each pair of target and build.
    pub sessions: Vec<Session>,
}

/// A git commit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Commit {
    /// The full hash.
    pub id: String,
    /// The first line of the message.
    pub subject: String,
    /// Tracked files differed from the commit.
    pub dirty: bool,
}

/// One build on one target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Session {
    /// The target's name.
    pub target: String,
    /// The target's description.
    pub description: String,
    /// The runner's name.
    pub runner: String,
    /// The build's name.
    pub build: String,
    /// The CPU that ran, or was emulated.
    pub cpu: String,
    /// The counts come from an emulator, and hold no timing.
    pub emulated: bool,
    /// The counter in use, in words.
    pub counter: String,
    /// Whose work the counter sees.
    pub scope: Scope,
    /// The rate of the `ticks` counter, where it is known.
    pub ticks_per_second: Option<u64>,
    /// The core's clock as the configuration states it, which turns cycles into time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub clock_mhz: Option<f64>,
    /// The name and revision of the timing model behind the modelled counts.
    pub model: Option<String>,
    /// Whether that model was checked against silicon. The fact `model-validation` says how far.
    pub model_validated: Option<bool>,
    /// The chip's cycles over that model's lie between these two for 8 in 10 routines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub silicon_ratio: Option<[f64; 2]>,
    /// Shared by sessions whose samples were taken in turn on one core, so that rounds pair up.
    pub interleaving: Option<String>,
    /// The longest time of the window loop, in multiplications, on a core that no sibling thread
    /// shares. Without it, the session's own best time is the reference.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calm_window: Option<f32>,
    /// The image of each suite.
    pub images: BTreeMap<String, ImageRecord>,
    /// The machine: kernel, governor, clock, caches, emulator and the like.
    pub facts: Facts,
    /// What the user was warned of.
    pub warnings: Vec<String>,
    /// What failed outside any point, such as a build or a connection.
    pub errors: Vec<String>,
    /// What was measured.
    pub points: Vec<Point>,
}

impl Session {
    /// The bytes of the data caches from L1 to L3, where the system gave them.
    pub fn cache_bytes(&self) -> [Option<u64>; 3] {
        ["cache-l1d", "cache-l2", "cache-l3"].map(|key| self.facts.get(key)?.parse().ok())
    }

    /// Whether the variables of the user's code last from one round to the next.
    pub(crate) fn keeps_state(&self) -> bool {
        self.facts.get("fresh-start").is_some_and(|it| it == "no")
    }
}

/// How an image was made.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct ImageRecord {
    /// The SHA-256 of the ELF file.
    pub sha256: String,
    /// The Rust target triple.
    pub triple: String,
    /// The compilers, with their versions.
    pub compiler: String,
    /// The compilers' flags.
    pub flags: Vec<String>,
    /// Why this image's results must not be compared, such as an input that git does not track.
    pub not_comparable: Option<String>,
}

/// What tells a point from the others of its session.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct PointName {
    /// The suite.
    pub suite: String,
    /// The benchmark.
    pub benchmark: String,
    /// The variant, or empty.
    pub variant: String,
    /// The parameter, or empty.
    pub param: String,
    /// The state of the caches at each call.
    pub cache: Cache,
    /// The core, where a benchmark uses several.
    pub core: Option<u16>,
    /// The other core of a pair.
    pub peer: Option<u16>,
}

impl PointName {
    /// `suite/benchmark/variant/param`, with empty parts left out.
    pub fn path(&self) -> String {
        let parts = [&self.suite, &self.benchmark, &self.variant, &self.param];
        let parts = parts.into_iter().filter(|part| !part.is_empty());
        parts.map(String::as_str).collect::<Vec<_>>().join("/")
    }
}

/// One benchmark with one parameter, and its samples.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Point {
    /// Which point this is.
    pub name: PointName,
    /// What results are divided by.
    pub per: Per,
    /// What the suite declared. Release 1 did not record it, so it is filled in on loading.
    pub meaning: Option<Meaning>,
    /// Results of different revisions of a benchmark do not compare.
    pub revision: u16,
    /// How the point ended. Whether an `ok` point is `noisy` or `checked` follows from its samples.
    pub status: Status,
    /// Why, or a remark.
    pub note: String,
    /// The digest of the answer in hexadecimal, or empty where there is none.
    pub check: String,
    /// What the benchmark recorded, such as the page size that it got.
    pub facts: Facts,
    /// How well the benchmark's own method can know its result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uncertainty_ns: Option<f64>,
    /// For the user's own code: each round is a run of this many calls, cut into its samples.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls: Option<u32>,
    /// For a point's own loop: how many iterations of a round ran before those calls. It is absent
    /// where they are known to be whole passes over the loop's inputs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calls_before: Option<u64>,
    /// The raw samples.
    pub samples: Vec<Sample>,
    /// Further runs with each call timed alone, where `samples` time many calls at once.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub call_samples: Vec<Sample>,
    /// The first call after the set-up, in the first few rounds. It has no part in the figures.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub first_calls: Vec<Sample>,
    /// Where the cycles of its value go.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[serde(deserialize_with = "profile::deserialize_checked")]
    pub profile: Option<Profile>,
    /// For the user's own code: the memory that it takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub footprint: Option<Footprint>,
}

/// The memory that a point's function takes, without the harness.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Footprint {
    /// The code that it reaches in the image.
    pub code_bytes: Option<u64>,
    /// The constants and variables that it reaches in the image.
    pub data_bytes: Option<u64>,
    /// The deepest stack that a call wrote to.
    pub stack_bytes: Option<u64>,
    /// It calls through a pointer that could not be followed.
    pub calls_unknown_code: bool,
}

impl Point {
    /// What the point's result shows.
    pub fn role(&self) -> Role {
        self.meaning.unwrap_or_default().role
    }

    /// What the point's parameter counts.
    pub fn param_kind(&self) -> ParamKind {
        self.meaning.unwrap_or_default().param
    }
}

/// The raw counts of `iterations` calls.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Sample {
    /// Counts the workers that the target started, from 0.
    pub worker: u32,
    /// Counts that worker's samples, from 0.
    pub sequence: u32,
    /// The scheduler's round. Samples of one round were taken together.
    pub round: u32,
    /// The core that was counted.
    pub core: u16,
    /// Calls of the timed code.
    pub iterations: u32,
    /// Units of the point's `per` in each call.
    pub units: u32,
    /// The counts with the timed code.
    pub counts: Counts,
    /// The counts of the same harness around an empty function.
    #[serde(skip_serializing_if = "Counts::is_empty")]
    pub baseline: Counts,
    /// Each call alone, harness included: in modelled cycles, else cycles, else ticks.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<u32>,
    /// The instructions of each call alone, harness included.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub call_instructions: Vec<u32>,
    /// For a program's calls, which are too many to list: the least and the most of each count.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extreme_calls: Option<[Counts; 2]>,
    /// For a first call, the pages that the kernel mapped during it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub page_faults: Option<u32>,
    /// What a timing model made of the sample.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub modelled: Option<Modelled>,
    /// Loops of known work, just before and just after.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub calibration: Option<[Calibration; 2]>,
    /// What the worker saw disturb the sample.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub flags: Vec<Flag>,
    /// Why the point's first row leaves the sample out. It is a record; rows don't depend on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub dropped: Option<Disturbance>,
}

/// A timing model's figures for one sample.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(default)]
pub struct Modelled {
    /// `cycles`, and the events that were asked for, with the timed code.
    pub counts: Counts,
    /// The same for the harness around an empty function.
    pub baseline: Counts,
    /// Where the cycles went, by cause, less the harness's own.
    pub breakdown: Counts,
}

/// The cost of one operation in each calibration loop: in cycles where those are counted, else in
/// ticks.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
pub struct Calibration {
    /// A dependent addition.
    pub add: f32,
    /// A dependent multiplication.
    pub multiply: f32,
    /// A pass of a loop that needs the core's whole reorder buffer, which a sibling thread halves.
    /// It is 0 on a core without SMT.
    pub window: f32,
}

words! {
    /// How much of the project's code a run was asked to measure, from least to most.
    #[derive(Default)]
    Extent {
        /// Some points, or the file does not say.
        #[default]
        Points = "points",
        /// All points of some suites.
        Suites = "suites",
        /// All points of all suites.
        Full = "full",
    }
}

words! {
    /// The state of the caches at each call.
    #[derive(Default)]
    Cache {
        /// As the calls before left them.
        #[default]
        Warm = "warm",
        /// Emptied.
        Cold = "cold",
    }
}

words! {
    /// Whose work a counter sees.
    #[derive(Default)]
    Scope {
        /// Only the measured code, in user mode.
        User = "user",
        /// The kernel's work too.
        #[default]
        UserAndKernel = "user+kernel",
        /// Everything on the core: bare metal.
        System = "system",
    }
}

words! {
    /// What a result is divided by.
    #[derive(Default)]
    Per {
        /// One call of the timed code.
        #[default]
        Call = "call",
        /// One operation.
        Op = "op",
        /// One load from memory.
        Load = "load",
        /// One byte.
        Byte = "byte",
        /// One output value.
        Output = "output",
    }
}

words! {
    /// How a point stands.
    #[derive(Default)]
    Status {
        /// Measured.
        #[default]
        Ok = "ok",
        /// Measured, but a rerun may differ by more than 5%.
        Noisy = "noisy",
        /// The answer is right, and nothing was measured.
        Checked = "checked",
        /// It can't run on this target.
        Skipped = "skipped",
        /// The answer is wrong.
        Wrong = "wrong",
        /// The image died.
        Crashed = "crashed",
        /// It did not end in time.
        Timeout = "timeout",
    }
}

impl Status {
    /// Whether this status makes the exit status 1.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Wrong | Self::Crashed | Self::Timeout)
    }
}

impl Sample {
    /// Whether its counts hold an interrupt's work, the instructions included.
    pub fn is_interrupted(&self) -> bool {
        self.flags.contains(&Flag::Interrupted)
    }
}

words! {
    /// What disturbed a sample.
    Flag {
        /// The thread moved to another core.
        Migrated = "migrated",
        /// A counter was off the PMU for part of the time.
        Multiplexed = "multiplexed",
        /// The kernel ran something else on the core.
        Preempted = "preempted",
        /// The sample was too long for its counter.
        Overflowed = "overflowed",
        /// The count of instructions holds those of an interrupt handler or another task.
        Interrupted = "interrupted",
    }
}

words! {
    /// Why a sample is worse than an undisturbed one, in rising order of harm.
    Disturbance {
        /// The clock readings before and after it differ.
        ClockChanged = "clock-changed",
        /// A sibling thread shared the core.
        Crowded = "crowded",
        /// The kernel took the core away, or moved the thread.
        Interrupted = "interrupted",
        /// A counter was off the PMU for part of the time.
        Multiplexed = "multiplexed",
        /// It was too long for its counter.
        Overflowed = "overflowed",
    }
}
