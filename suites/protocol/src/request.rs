//! What the host asks of a worker.

use serde::{Deserialize, Serialize};

use crate::cores::CoreSet;
use crate::limits::{List, MAX_EVENTS};

/// One request. A worker ends when its input closes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Request {
    /// Always first. Answered by facts, warnings and points, and last by `Described`.
    Describe(Settings),
    /// Answered by `Started`, then samples and facts, and last by `Finished`.
    Measure(Job),
}

/// What a worker can't find out by itself.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    /// The cores of `--cpu`, or empty for all that the worker may use.
    pub cores: CoreSet,
    /// The CPU is emulated, so nothing is gained by waiting, spinning or using huge buffers.
    pub emulated: bool,
    /// The suite is the user's own, so its calls may keep state and differ in cost.
    pub own_code: bool,
    /// List the points of the dense sweep too.
    pub dense: bool,
    /// The size of the last cache in bytes, where the target's entry gives it.
    pub last_cache_bytes: Option<u32>,
    /// Devices of the chip, from the target's entry.
    pub devices: Devices,
}

/// Physical addresses of what a chip has beside its core.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Devices {
    /// The Cortex-A9's global timer.
    pub global_timer: Option<u32>,
    /// A PL310 level 2 cache controller.
    pub l2_controller: Option<u32>,
    /// Memory-mapped flash that benchmarks may read.
    pub flash: Option<Region>,
}

/// A range of a chip's address space.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Region {
    /// The first address.
    pub origin: u32,
    /// The size in bytes.
    pub length: u32,
}

/// One round of one point: set it up, warm it up, sample it and check its answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Job {
    /// The point's place in the worker's description.
    pub point: u32,
    /// Untimed calls before the first sample, beside the first call of the user's own code.
    pub warm_up: u32,
    /// Calls in each sample; at least 1.
    pub iterations: u32,
    /// How many samples to take. With none, the answer is still checked.
    pub samples: u32,
    /// Passes of each calibration loop beside a sample, or 0 to take no such readings.
    pub calibration_passes: u32,
    /// Time each call alone and list it. `iterations` is then at most [`MAX_CALLS`](crate::MAX_CALLS).
    pub lists_calls: bool,
    /// Also time the work before a call, if there is any, so that the host can size the next job.
    pub times_preparation: bool,
    /// A point's own loop waits for the next job, even if its set-up was quick.
    pub stays: bool,
    /// Empty the caches before every call.
    pub cold: bool,
    /// What to count beside cycles and instructions.
    pub events: List<Event, MAX_EVENTS>,
    /// Where to run under Linux.
    pub placement: Placement,
    /// What the calls are for.
    pub task: Task,
}

/// What a job's calls are for. Only timing gives samples; the others give observations.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    /// Time them.
    #[default]
    Time,
    /// Find the function's address, and the stack that `iterations` calls of it use.
    Footprint,
    /// Under Linux, sample where they spend their time.
    Profile {
        /// The cycles, or else nanoseconds, from one sample to the next.
        period: u32,
    },
    /// Let a point's own loop end, so that what follows it runs. Where no process is waiting in that
    /// loop, a new one runs `warm_up` iterations first.
    Finish,
}

/// The core, the stack and the heap of a job.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// The core to begin on, if it is like the worker's first.
    pub core: Option<u16>,
    /// Picks one of [`Placement::PLACES`] places of the stack and the heap within their pages.
    pub turn: u32,
    /// Look for a core whose sibling thread is idle.
    pub search: Option<Search>,
}

impl Placement {
    /// How many places they take in turn.
    pub const PLACES: u32 = 7;
    /// The bytes between two places. Steps of 9 lines and 16 bytes give every alignment within a
    /// line, all over the page.
    pub const STEP: usize = 592;
}

/// When the search for a calm core ends.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Search {
    /// A pass of the window loop takes no longer than this many dependent multiplications.
    pub window: f32,
    /// Or this much time has passed.
    pub microseconds: u32,
    /// Before the set-up, other cores may be tried. After the warm-up the worker only waits.
    pub may_move: bool,
}

/// A hardware event, as `perf_event_attr` names one. Bare metal knows only [`Event::RAW`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Event {
    /// A `PERF_TYPE_*` value.
    pub kind: u32,
    /// The event's number within its kind.
    pub config: u64,
}

impl Event {
    /// The kind of the numbers in a core's own manual.
    pub const RAW: u32 = 4;
}
