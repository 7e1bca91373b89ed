//! Every tuning constant of sampling and of its statistics. docs/precision.md explains their use.

use core::time::Duration;

/// The least length of a sample. It dwarfs a counter's resolution, and few are hit by an interrupt.
pub const SAMPLE_CYCLES: f64 = 65_536.0;

/// The samples of a point in one round. A long run of calls is cut into at most the square of this.
pub const ROUND_SAMPLES: u32 = 4;

/// The work of a point in one round, untimed preparation included. Long calls are fewer, to fit.
pub const ROUND_CYCLES: f64 = 33_554_432.0;

/// The instructions that an emulator could run in the time that it takes to record one pause of a loop,
/// or to make one system call.
pub const PAUSE_OR_SYSTEM_CALL_INSTRUCTIONS: f64 = 8_192.0;

/// The clock that turns a time into cycles for the lengths above. It enters no result.
pub const NOMINAL_HERTZ: f64 = 2.5e9;

/// Untimed calls in which a timing model's caches and predictors settle.
pub const WARM_UP_CALLS: u32 = 3;

/// A first call of this many instructions is all the warm-up that the user's code gets.
pub const LONG_CALL_INSTRUCTIONS: i64 = 100_000_000;

/// Passes of each calibration loop: together about half of the shortest sample.
pub const CALIBRATION_PASSES: u32 = 64;

/// The rounds that an interval needs. Every point on silicon gets them, however slow it is.
pub const FEWEST_ROUNDS: u32 = 3;

/// The cycles or instructions that are taken to fit between most of a firmware's interrupts.
pub const BETWEEN_INTERRUPTS: f64 = 16_384.0;

/// The most rounds that a point in firmware gets, to time each of its calls between two interrupts.
pub const MOST_INTERRUPTED_ROUNDS: u32 = 12;

/// The calm rounds after which a point stops, however wide its interval.
pub const MOST_CALM_ROUNDS: u32 = 56;

/// The time for each point under Linux, unless its share of [`SHORT_RUN_TIME`] is more.
pub const POINT_TIME: Duration = Duration::from_millis(150);

/// A set-up and teardown around a point's own loop that take longer than this serve several rounds.
pub const COSTLY_SET_UP: Duration = Duration::from_millis(3);

/// Those rounds last this many times as long as the set-up and teardown, unless fewer are needed.
pub const ROUNDS_OVER_SET_UP: u32 = 4;

/// The time that the points of a short run share.
pub const SHORT_RUN_TIME: Duration = Duration::from_millis(500);

/// The time of a gated run with many points.
pub const GATED_RUN_TIME: Duration = Duration::from_secs(50);

/// The precision that sampling aims at. A point stops early when its interval is within this share,
/// and reading the counter or a drift of the clock may cost a sample as much. Two processes with the same code differ by up
/// to this share, since their pages fall differently in the caches.
pub const PRECISION: f64 = 0.01;

/// A row is `noisy` when its interval passes this share either way, and `same` rules out a change of
/// this share.
pub const TOLERANCE: f64 = 0.05;

/// The window loop may be this much slower than at its best. An SMT sibling adds 25% or more.
pub const WINDOW_TOLERANCE: f32 = 0.1;

/// The fastest window readings that are left out, since a slowed clock reading can fake them.
pub const WINDOW_OUTLIERS: usize = 8;

/// The most that interrupts add to a run of calls on a busy machine.
pub const INTERRUPT_SHARE: f64 = 0.2;

/// The chance that noise makes any point of a comparison look slower.
pub const FALSE_ALARMS: f64 = 0.05;

/// One call costs far more than another when it costs this many times as much.
pub const FAR_DEARER: f64 = 2.0;

/// What the cold caches of a new process may add to a short first call.
pub const COLD_START_CYCLES: f64 = 1_000.0;

/// What each page fault may add to a first call.
pub const PAGE_FAULT_CYCLES: f64 = 10_000.0;

/// The cycles or nanoseconds between two samples of a profile. It is prime, so that it keeps in step
/// with no loop.
pub const PROFILE_PERIOD: u32 = 200_003;

/// The samples of a profile. With them, a share has a standard error of one point at most.
pub const PROFILE_SAMPLES: u32 = 2_500;

/// How long a profile may take to get them.
pub const PROFILE_TIME: Duration = Duration::from_secs(3);
