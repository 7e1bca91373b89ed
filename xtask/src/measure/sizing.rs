//! How many calls a round makes of a point, and how they are cut into samples.

use crosscycle_protocol::tuning::{
    BETWEEN_INTERRUPTS, NOMINAL_HERTZ, PAUSE_OR_SYSTEM_CALL_INSTRUCTIONS, PRECISION,
    PROFILE_PERIOD, PROFILE_SAMPLES, ROUND_CYCLES, ROUND_SAMPLES, SAMPLE_CYCLES, WARM_UP_CALLS,
};
use crosscycle_protocol::{
    Counter, Counts, DEFAULT_CALLS, Description, Job, MAX_CALLS, Point, Sample, Subject, Task,
};

use super::mode::SamplingMode;
use super::steadiness::is_steady;
use super::worker::JobResult;

/// The calls of one round.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Size {
    /// Untimed calls before the first sample.
    pub warm_up: u32,
    /// Calls in each sample.
    pub iterations: u32,
    pub samples: u32,
}

impl Size {
    pub fn timed_calls(self) -> u32 {
        self.iterations * self.samples
    }

    pub fn all_calls(self) -> u32 {
        self.warm_up + self.timed_calls()
    }
}

/// Works out one point's size from the costs that its jobs have shown.
///
/// Sizes are powers of two, so that a rerun nearly always makes the very same calls.
#[derive(Clone, Debug)]
pub struct Sizer {
    mode: SamplingMode,
    own_code: bool,
    /// The calls are the iterations of the user's own loop, which are not timed one by one.
    has_own_loop: bool,
    /// The benchmark lists its calls for a histogram.
    lists_calls: bool,
    least_calls: u32,
    most_calls: u32,
    /// The length that the user's own loop was given. Its late iterations may cost more than its first.
    loop_length: Option<u32>,
    /// The sizes that another build of the point went through, and those that this one has.
    followed: Vec<Size>,
    tried: Vec<Size>,
    /// The mean cost of a call in the last job: in cycles, or under an emulator in instructions. It is
    /// unknown where nothing is counted, or the counter overflowed.
    call: Option<f64>,
    /// How many calls that is the mean of.
    calls_seen: u32,
    /// Under an emulator, that job of the user's own loop was too short to stand for the whole.
    is_unsteady: bool,
    /// How often each of those calls paused the timer.
    pauses: f64,
    preparation: f64,
    counter_read: f64,
    has_interrupts: bool,
}

impl Sizer {
    /// `asked_calls` is that of `--calls`, or 0.
    pub fn new(mode: SamplingMode, point: &Point, own_code: bool, asked_calls: u32) -> Self {
        let loop_length = point.most_calls.filter(|_| point.registered.is_some());
        Self {
            mode,
            own_code,
            has_own_loop: point.registered.is_some(),
            lists_calls: point.lists_calls,
            least_calls: point.least_calls.max(asked_calls),
            most_calls: match loop_length {
                Some(length) => length.max(DEFAULT_CALLS),
                None => point.most_calls.unwrap_or(DEFAULT_CALLS),
            },
            loop_length,
            followed: Vec::new(),
            tried: Vec::new(),
            call: None,
            calls_seen: 0,
            is_unsteady: false,
            pauses: 0.0,
            preparation: 0.0,
            counter_read: f64::INFINITY,
            has_interrupts: false,
        }
    }

    /// Makes it time the same calls as another build of the point, which went through `sizes`.
    pub fn follow(&mut self, sizes: &[Size]) {
        self.followed = sizes.to_vec();
    }

    pub fn has_followed(&self, sizes: &[Size]) -> bool {
        self.followed.starts_with(sizes)
    }

    /// Makes it follow `sizes` in a new run of the point.
    pub fn begin_again(&mut self, sizes: &[Size]) {
        self.tried.clear();
        self.follow(sizes);
    }

    /// The sizes of its jobs so far, each once.
    pub fn sizes(&self) -> &[Size] {
        &self.tried
    }

    /// How many iterations of the user's own loop came before those that were timed last, unless
    /// those are whole passes over its inputs. On silicon they are those of a round's warm-up.
    pub fn calls_before(&self) -> Option<u64> {
        let last = self.tried.last().filter(|_| self.has_own_loop)?;
        let is_whole = self.least_calls > 1
            || self.loop_length.is_some_and(|length| length <= last.timed_calls());
        let jobs = if self.is_emulated_loop() { &self.tried } else { std::slice::from_ref(last) };
        let all: u64 = jobs.iter().map(|size| u64::from(size.all_calls())).sum();
        (!is_whole).then(|| all - u64::from(last.timed_calls()))
    }

    /// Such a loop runs on from one job to the next.
    fn is_emulated_loop(&self) -> bool {
        self.has_own_loop && self.mode.is_emulated()
    }

    pub fn has_own_loop(&self) -> bool {
        self.has_own_loop
    }

    /// The size of a first job, which shows what a call costs.
    pub fn first_size(&self) -> Size {
        let warm_up = match (self.mode, self.own_code) {
            _ if self.has_own_loop => 1,
            // The first call of the user's code is timed apart, and is a part of the warm-up.
            (SamplingMode::Modelled, true) => WARM_UP_CALLS - 1,
            (_, true) => 0,
            (SamplingMode::Modelled, false) => WARM_UP_CALLS,
            (_, false) => 1,
        };
        // A histogram needs many calls, and a modelled built-in point gets only this one job.
        let is_histogram = self.lists_calls && self.mode == SamplingMode::Modelled;
        Size { warm_up, iterations: if is_histogram { MAX_CALLS as u32 } else { 1 }, samples: 1 }
    }

    /// Takes in the `result` of one job in a round of `size`.
    pub fn observe(&mut self, size: Size, result: &JobResult, description: &Description) {
        self.tried.extend((self.tried.last() != Some(&size)).then_some(size));
        let samples = &result.samples;
        self.is_unsteady = self.is_emulated_loop() && !is_steady(result);
        let cost = |counts: &Counts| cycles(counts, self.mode, description);
        let is = |subject| move |sample: &&Sample| sample.subject == subject;
        // One core's share of threaded work says little about the length of a call.
        let calls = samples.iter().filter(is(Subject::Calls));
        let per_core = calls.clone().all(|sample| sample.per_core);
        let calls = calls.filter(|sample| sample.per_core == per_core);
        let all_preempted = calls.clone().all(|sample| sample.flags.preempted);
        let calls = calls.filter(|sample| sample.flags.preempted == all_preempted);
        let total: Option<f64> = calls
            .clone()
            .map(|sample| cost(&sample.counts).filter(|_| !sample.flags.overflowed))
            .sum();
        let count: u32 = calls.clone().map(|sample| sample.iterations).sum();
        let pauses: u32 = calls.clone().map(|sample| sample.regions.saturating_sub(1)).sum();
        self.pauses = f64::from(pauses) / f64::from(count.max(1));
        let reads = calls.filter(|sample| sample.regions > 0);
        let reads = reads.filter_map(|it| Some(cost(&it.baseline)? / f64::from(it.regions)));
        let preparation = samples.iter().rfind(is(Subject::Preparation));
        (self.calls_seen, self.has_interrupts) = (count, description.has_interrupts);
        (self.call, self.counter_read, self.preparation) = (
            total.filter(|_| count > 0).map(|total| total / f64::from(count)),
            reads.fold(self.counter_read, f64::min),
            preparation.and_then(|sample| cost(&sample.counts)).unwrap_or(0.0),
        );
        if let Some(whole) = samples.iter().rfind(is(Subject::WholeIterations)) {
            let each = cost(&whole.counts).unwrap_or(0.0) / f64::from(whole.iterations);
            self.preparation = (each - self.call.unwrap_or(0.0)).max(0.0);
        }
        if self.is_emulated_loop() {
            // The kernel's work is not counted, but the emulator takes its time over that too.
            self.preparation +=
                system_calls(result) / f64::from(count.max(1)) * PAUSE_OR_SYSTEM_CALL_INSTRUCTIONS;
        }
    }

    /// The size that suits what has been observed.
    pub fn wanted_size(&self) -> Size {
        let first = self.first_size();
        let Some(call) = self.call.filter(|_| self.own_code || !self.mode.is_emulated()) else {
            return first;
        };
        let call = call.max(1.0);
        let affordable = 1 << ((ROUND_CYCLES / (call + self.preparation)) as u32).max(1).ilog2();
        if let Some(size) = self.followed_size(affordable) {
            return size;
        }
        // A few cheap calls of the user's code say little about the next million.
        let trusted = self.calls_seen.next_power_of_two().saturating_mul(DEFAULT_CALLS);
        let affordable = if self.own_code { trusted.min(affordable) } else { affordable };
        let in_a_row = self.most_calls.min(affordable).max(self.least_calls);
        // A build that is many times slower than the other would take too long for as many calls.
        let in_a_row = self
            .followed
            .last()
            .map(|size| size.timed_calls().min(self.most_calls))
            .filter(|&calls| calls <= in_a_row.saturating_mul(ROUND_SAMPLES))
            .unwrap_or(in_a_row)
            .max(self.least_calls);
        if self.own_code && self.lists_calls() {
            // Calls too long for more than one are not worth a longer warm-up.
            return if in_a_row == 1 { first } else { self.listed(in_a_row) };
        }
        // Reading the counter may be a system call, which a sample must dwarf.
        let reads = if self.counter_read.is_finite() { self.counter_read / PRECISION } else { 0.0 };
        // An emulator's counts are exact, so there the untimed parts of a loop may fill a sample too.
        let length = if self.mode.is_emulated() { call + self.preparation } else { call };
        let long_enough = (SAMPLE_CYCLES.max(reads).min(ROUND_CYCLES) / length).ceil() as u32;
        let most = if self.lists_calls { MAX_CALLS as u32 } else { u32::MAX };
        let iterations =
            long_enough.next_power_of_two().min(affordable / ROUND_SAMPLES).clamp(1, most);
        let longer = Some(self.longer_loop(affordable)).filter(|&it| it > in_a_row).unwrap_or(0);
        // A large core's predictors take some millions of cycles to learn code that is new to them.
        let warm_up = match self.mode {
            SamplingMode::Shared => affordable / ROUND_SAMPLES - longer,
            SamplingMode::Modelled => iterations
                .max(WARM_UP_CALLS.min(affordable))
                .max(longer / ROUND_SAMPLES * self.effort()),
            SamplingMode::Emulated | SamplingMode::BareMetal => iterations,
        };
        // A loop that steps through `--calls` inputs must pass over each of them equally often, and
        // its first pass may fill a cache.
        let inputs = self.has_own_loop.then_some(self.least_calls.max(1));
        let (warm_up, inputs) = (warm_up.max(inputs.unwrap_or(first.warm_up)), inputs.unwrap_or(1));
        let usual = Size { warm_up, iterations, samples: ROUND_SAMPLES.min(affordable) };
        let calls = in_a_row.max(longer).max(usual.timed_calls());
        let calls = calls.next_multiple_of(inputs);
        if let Some(length) = self.loop_length.filter(|&length| length <= calls) {
            // A sample of whole loops has their mean, wherever it begins.
            let iterations = iterations.max(calls / ROUND_SAMPLES.pow(2)).next_multiple_of(length);
            return Size { warm_up, iterations, samples: calls.div_ceil(iterations) };
        }
        // With few samples, each may hold one of a loop's rare slow iterations, and so hide them.
        let iterations = if self.is_emulated_loop() { 1 } else { iterations };
        if !self.own_code || usual.samples * iterations == calls {
            return usual;
        }
        let most = calls.div_ceil(iterations).min(ROUND_SAMPLES.pow(2));
        let is_whole = |&samples: &u32| calls.next_multiple_of(samples).is_multiple_of(inputs);
        let samples = (1..=most).rfind(is_whole).expect("one sample is whole");
        Size { warm_up, iterations: calls.div_ceil(samples), samples }
    }

    /// The next size of the build that it follows, so that both loops come to the same iterations.
    /// It parts from that one if it is many times slower, or if it is unsteady where that one stopped
    /// with time to spare.
    fn followed_size(&self, affordable: u32) -> Option<Size> {
        let rest =
            self.followed.strip_prefix(&self.tried[..]).filter(|_| self.is_emulated_loop())?;
        let (last, affordable) = (*self.followed.last()?, affordable / self.effort());
        let is_enough = !self.is_unsteady || last.timed_calls() >= affordable / ROUND_SAMPLES;
        let size = rest.first().copied().or(is_enough.then_some(last))?;
        (size.timed_calls() / ROUND_SAMPLES <= affordable.max(self.least_calls)).then_some(size)
    }

    /// How many iterations of the user's own loop to time, or 0 if the usual calls will do. Such a
    /// loop was written for a harness that runs it for long, and may step through many inputs.
    fn longer_loop(&self, affordable: u32) -> u32 {
        if self.has_own_loop && !self.mode.is_emulated() {
            // Noise hides whether it does, so the later half of the warm-up is always timed.
            return affordable / ROUND_SAMPLES / 2;
        }
        // It grows in steps, since late iterations may cost far more than early ones.
        match (affordable / self.effort() / self.calls_seen).min(ROUND_SAMPLES) {
            factor @ 2.. if self.is_unsteady => factor * self.calls_seen,
            _ => 0,
        }
    }

    /// Its pauses make a timed iteration as slow to emulate as this many of a warm-up.
    fn effort(&self) -> u32 {
        let instructions = self.call.unwrap_or(0.0).max(1.0) + self.preparation;
        1 << ((1.0 + self.pauses * PAUSE_OR_SYSTEM_CALL_INSTRUCTIONS / instructions) as u32).ilog2()
    }

    /// At least `calls` timed calls of the user's code, in samples short enough to list them. In a
    /// firmware they are also short enough for most to fall between two interrupts.
    fn listed(&self, calls: u32) -> Size {
        let fitting = match self.call.filter(|_| self.has_interrupts) {
            Some(call) => (BETWEEN_INTERRUPTS / call) as u32,
            None => u32::MAX,
        };
        let samples = calls.div_ceil((MAX_CALLS as u32).min(1 << fitting.max(1).ilog2()));
        Size { iterations: calls.div_ceil(samples), samples, warm_up: WARM_UP_CALLS - 1 }
    }

    /// For how many samples' time a job of `size` may be silent: a pass over `--calls` inputs warms
    /// the user's own loop up in one go.
    pub fn longest_silence(&self, size: Size) -> u32 {
        if self.has_own_loop {
            self.least_calls.div_ceil(size.iterations).clamp(1, size.samples)
        } else {
            1
        }
    }

    /// The length of the user's own loop, if rounds of `size` time only a part of it.
    pub fn partly_timed_loop(&self, size: Size) -> Option<u32> {
        self.loop_length.filter(|&length| size.timed_calls() < length)
    }

    /// A job of `size`, without its point, events and placement.
    pub fn job(&self, Size { warm_up, iterations, samples }: Size) -> Job {
        Job { warm_up, iterations, samples, lists_calls: self.lists_calls(), ..Job::default() }
    }

    fn lists_calls(&self) -> bool {
        self.lists_calls
            || (self.own_code && !self.has_own_loop && self.mode != SamplingMode::Shared)
    }

    /// A job that times each call alone, where those of [`job`](Self::job) time many at once. It
    /// begins with the same call as on every other runner.
    pub fn single_calls_job(&self, size: Size) -> Option<Job> {
        let calls = size.timed_calls().min(DEFAULT_CALLS.max(self.least_calls));
        (self.own_code && !self.has_own_loop && !self.lists_calls() && size.iterations > 1)
            .then_some(Job { lists_calls: true, ..self.job(self.listed(calls)) })
    }

    /// A job that finds the stack of the first calls, which are the same on every runner.
    pub fn footprint_job(&self, size: Size) -> Job {
        let calls = size.timed_calls().min(DEFAULT_CALLS).max(self.least_calls);
        let iterations = calls + size.warm_up.min(WARM_UP_CALLS - 1) + 1;
        Job { task: Task::Footprint, iterations, ..Job::default() }
    }

    /// A job that lets a point's own loop end, after the calls of a round if it must begin again.
    pub fn finishing_job(&self, size: Size) -> Job {
        Job { task: Task::Finish, warm_up: size.all_calls(), ..Job::default() }
    }

    /// A job that samples a profile. Long calls are sampled less often, to fit the kernel's buffer.
    pub fn profile_job(&self, size: Size) -> Job {
        let in_a_row = self.call.unwrap_or(0.0) * f64::from(size.iterations);
        let period = PROFILE_PERIOD.max((in_a_row / f64::from(PROFILE_SAMPLES)) as u32);
        Job { task: Task::Profile { period }, ..self.job(size) }
    }
}

/// Those that an emulator saw the timed calls of a job make.
fn system_calls(result: &JobResult) -> f64 {
    let timings = result.timed().filter_map(|(_, timing)| timing);
    timings.flat_map(|it| &it.regions).map(|it| it.events.system_calls as f64).sum()
}

/// The work that `counts` stand for, roughly.
fn cycles(counts: &Counts, mode: SamplingMode, description: &Description) -> Option<f64> {
    let scale = |counter| match (counter, mode.is_emulated()) {
        (Counter::Instructions, true) | (Counter::Cycles, false) => Some(1.0),
        (Counter::Ticks, false) => Some(NOMINAL_HERTZ / description.ticks_per_second? as f64),
        (Counter::Nanoseconds, false) => Some(NOMINAL_HERTZ / 1e9),
        _ => None,
    };
    // Code that sleeps takes more time than cycles.
    let costs = counts.iter().filter_map(|&(counter, count)| Some(scale(counter)? * count as f64));
    costs.map(f64::abs).reduce(f64::max)
}
