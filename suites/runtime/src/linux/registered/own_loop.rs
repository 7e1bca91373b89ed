//! Cuts a point's own loop into the batches that its jobs ask for.
//!
//! The loop asks for each batch, so this is a state machine where the sampler is a function. After a
//! job the loop either ends, or waits for the next so that a costly set-up is not repeated.

use core::cell::RefCell;
use core::mem::{replace, take};
use std::boxed::Box;
use std::vec::Vec;

use crosscycle_protocol::tuning::COSTLY_SET_UP;
use crosscycle_protocol::{
    Calibration, Job, Outcome, Reply, Sample, Subject, Task, Text, Throughput, clipped,
};

use super::exchange::Exchange;
use super::timer::{self, Mode};
use crate::calibration::calibrate;
use crate::job_marks::{crosscycle_job_begin, crosscycle_job_end};
use crate::link;
use crate::platform::census::{self, Census};
use crate::platform::markers::is_emulated;
use crate::platform::os::system_ns;
use crate::platform::placement;
use crate::platform::profiler::{self, Profiler};

std::thread_local! {
    static OWN_LOOP: RefCell<Option<&'static mut OwnLoop>> = const { RefCell::new(None) };
}

/// Makes `own_loop` that of this thread.
pub fn install(own_loop: OwnLoop) {
    OWN_LOOP.set(Some(Box::leak(Box::new(own_loop))));
}

/// Does nothing while the program is only being listed.
pub fn with<R>(action: impl FnOnce(&mut OwnLoop) -> R) -> Option<R> {
    OWN_LOOP.with_borrow_mut(|own_loop| own_loop.as_deref_mut().map(action))
}

/// What the batch that is running is for.
enum Stage {
    /// The loop has not begun.
    SetUp,
    /// The first iterations, which show whether other threads work for it.
    Trial {
        census: Census,
        tries_left: u32,
    },
    WarmUp {
        iterations: u64,
    },
    Sample {
        index: u32,
        iterations: u64,
        calibration: Option<Calibration>,
    },
    Profile,
    Over {
        ended_ns: u64,
    },
}

/// The loop of the point that this process runs.
pub struct OwnLoop {
    job: Job,
    exchange: Exchange,
    stage: Stage,
    uses_threads: bool,
    threads_started: u32,
    began_ns: u64,
    set_up_ns: u64,
    has_waited: bool,
    skipped: Option<Text>,
    throughput: Option<Throughput>,
    pub label: Text,
    pub note: Text,
}

impl OwnLoop {
    pub fn new(job: Job, exchange: Exchange) -> Self {
        Self {
            job,
            exchange,
            stage: Stage::SetUp,
            uses_threads: false,
            threads_started: 0,
            began_ns: system_ns(),
            set_up_ns: 0,
            has_waited: false,
            skipped: None,
            throughput: None,
            label: Text::new(),
            note: Text::new(),
        }
    }

    /// Ends the batch that has run, and gives the size of the next.
    pub fn next_batch(&mut self) -> u64 {
        match &mut self.stage {
            Stage::SetUp => {
                let census = Census::take();
                self.stage = Stage::Trial { tries_left: census.calls_needed() - 1, census };
                1
            }
            Stage::Trial { census, tries_left } => {
                self.uses_threads = census.have_others_worked();
                if !self.uses_threads && *tries_left > 0 {
                    *tries_left -= 1;
                    return 1;
                }
                self.set_up_ns = system_ns().saturating_sub(self.began_ns);
                self.begin_job()
            }
            &mut Stage::WarmUp { iterations } => {
                self.send_whole(iterations);
                self.after_warm_up()
            }
            Stage::Sample { iterations, .. } if *iterations < self.job.iterations.into() => {
                *iterations += 1;
                1
            }
            &mut Stage::Sample { index, iterations, calibration } => {
                self.end_sample(iterations, calibration);
                self.begin_sample(index + 1)
            }
            Stage::Profile => match timer::with(|timer| take(&mut timer.mode)) {
                Mode::Profile(profiler) => self.go_on_profiling(profiler.send_if_done()),
                _ => self.end_job(),
            },
            Stage::Over { .. } => 0,
        }
    }

    pub fn ran_extra(&mut self, extra: u64) {
        if let Stage::WarmUp { iterations } | Stage::Sample { iterations, .. } = &mut self.stage {
            *iterations += extra;
        }
    }

    pub fn round_iterations(&self) -> u64 {
        let Job { warm_up, iterations, samples, .. } = self.job;
        1 + u64::from(warm_up) + u64::from(iterations) * u64::from(samples)
    }

    pub fn add_throughput(&mut self, more: Throughput) {
        let sum = self.throughput.get_or_insert(Throughput { units: 0, iterations: 0, ..more });
        sum.units = sum.units.saturating_add(more.units);
        sum.iterations += more.iterations;
    }

    pub fn skip(&mut self, reason: Text) {
        self.skipped.get_or_insert(reason);
        if !self.is_over() {
            // A timing model must be told of every region that it has seen.
            self.send_whole(1);
            self.end_loop();
        }
    }

    pub fn is_over(&self) -> bool {
        matches!(self.stage, Stage::Over { .. })
    }

    /// Reports on the last job, once the program has returned.
    pub fn conclude(&mut self, was_offered: bool) {
        let unfinished = match self.stage {
            Stage::Over { .. } => None,
            _ if !was_offered => Some(
                "the program did not register this name again; give it the same name in every run",
            ),
            Stage::SetUp => Some("it never ran its loop"),
            _ => Some("it left its loop early"),
        };
        unfinished.inspect(|why| self.skip(clipped(why)));
        self.throughput.inspect(|&throughput| link::send(&Reply::Throughput(throughput)));
        if let Stage::Over { ended_ns } = self.stage {
            link::send(&Reply::TornDown { teardown_ns: system_ns().saturating_sub(ended_ns) });
        }
        self.report();
    }

    fn begin_job(&mut self) -> u64 {
        self.threads_started = census::threads_started();
        let (job, uses_threads) = (&self.job, self.uses_threads);
        let is_emulated = is_emulated();
        if (job.task == Task::Finish && self.has_waited) || (uses_threads && is_emulated) {
            return self.end_loop();
        }
        let opened = timer::with(|timer| {
            timer.is_cold = job.cold;
            timer.meter.begin_job(job)?;
            if !uses_threads {
                placement::choose_core(timer.meter, job);
                timer.meter.take_core();
            }
            Ok(())
        });
        if let Err(why) = opened {
            self.skip(why);
            return 0;
        }
        // The trial has warmed a chip up as well as any iteration, but a timing model has not seen it.
        let is_warm = !(self.has_waited || is_emulated || job.times_preparation);
        let iterations = u64::from(job.warm_up.saturating_sub(is_warm.into()));
        self.stage = Stage::WarmUp { iterations };
        if job.task == Task::Time {
            crosscycle_job_begin();
        }
        if iterations == 0 {
            return self.after_warm_up();
        } else if job.times_preparation {
            self.arm_timer();
            timer::start_without_pauses();
        }
        iterations
    }

    fn after_warm_up(&mut self) -> u64 {
        let job = &self.job;
        match job.task {
            Task::Time => {
                if !self.uses_threads {
                    timer::with(|timer| placement::wait_for_calm(timer.meter, job));
                }
                self.begin_sample(0)
            }
            Task::Profile { period } => {
                let profiler = timer::with(|timer| {
                    timer.meter.set_counting(false);
                    let own = std::vec![timer.meter.core];
                    let cores = if self.uses_threads { profiler::all_cores() } else { own };
                    Profiler::start(&timer.meter.plan, period, &cores)
                });
                self.go_on_profiling(profiler)
            }
            Task::Footprint | Task::Finish => self.end_loop(),
        }
    }

    fn go_on_profiling(&mut self, profiler: Option<Profiler>) -> u64 {
        let Some(profiler) = profiler else { return self.end_loop() };
        timer::with(|timer| timer.mode = Mode::Profile(profiler));
        self.stage = Stage::Profile;
        self.first_batch()
    }

    fn begin_sample(&mut self, index: u32) -> u64 {
        if index == self.job.samples {
            return self.end_job();
        }
        timer::with(|timer| timer.meter.begin_sample());
        let (calibration, iterations) = (self.calibrate(), self.first_batch());
        self.stage = Stage::Sample { index, iterations, calibration };
        self.arm_timer();
        iterations
    }

    /// With cold caches, each iteration is a batch.
    fn first_batch(&self) -> u64 {
        if self.job.cold { 1 } else { self.job.iterations.max(1).into() }
    }

    fn end_sample(&mut self, iterations: u64, before: Option<Calibration>) {
        let sample = timer::take_sample();
        let calibration = before.zip(self.calibrate()).map(<[_; 2]>::from);
        let (core, mut flags) = timer::with(|timer| timer.meter.end_sample());
        if self.uses_threads {
            // Moving, and waiting for the other threads, are a part of such work.
            (flags.migrated, flags.preempted) = (false, false);
        }
        flags.overflowed |= iterations > u32::MAX.into();
        let iterations = iterations as u32;
        link::send(&Reply::Sample(Sample { core, iterations, calibration, flags, ..sample }));
    }

    /// Sends what the timer holds, if anything, as a sample that has no part in the figures.
    fn send_whole(&mut self, iterations: u64) {
        let sample = timer::take_sample();
        let iterations = u32::try_from(iterations).unwrap_or(u32::MAX);
        if sample.regions > 0 {
            let subject = Subject::WholeIterations;
            link::send(&Reply::Sample(Sample { subject, iterations, ..sample }));
        }
    }

    fn arm_timer(&self) {
        let mode = if self.uses_threads { Mode::ElapsedTime } else { Mode::Counters };
        timer::with(|timer| timer.mode = mode);
    }

    fn calibrate(&self) -> Option<Calibration> {
        let passes = if self.uses_threads { 0 } else { self.job.calibration_passes };
        timer::with(|timer| calibrate(timer.meter, passes))
    }

    /// Waits for the next job and begins it, or ends the loop.
    fn end_job(&mut self) -> u64 {
        if !self.uses_threads && census::threads_started() != self.threads_started {
            self.skip(clipped(census::LATE_THREADS));
            return 0;
        }
        let is_costly = u128::from(self.set_up_ns) > COSTLY_SET_UP.as_nanos();
        if !(self.job.stays || self.has_waited || (is_costly && !is_emulated())) {
            return self.end_loop();
        }
        crosscycle_job_end();
        let set_up_ns = if replace(&mut self.has_waited, true) { 0 } else { self.set_up_ns };
        link::send(&Reply::Waiting { set_up_ns });
        self.report();
        self.job = self.exchange.wait();
        self.begin_job()
    }

    fn end_loop(&mut self) -> u64 {
        crosscycle_job_end();
        self.stage = Stage::Over { ended_ns: system_ns() };
        0
    }

    fn report(&mut self) {
        let threads = match (self.uses_threads, is_emulated()) {
            (false, _) => "",
            (true, false) => "uses threads: elapsed time",
            (true, true) => "uses threads, whose work an emulator can't count",
        };
        if !self.label.is_empty() {
            link::fact("label", &self.label);
        }
        let remarks = [threads, &self.label, &self.note].into_iter().filter(|it| !it.is_empty());
        let note = clipped(Vec::from_iter(remarks).join("; "));
        let done = Outcome::Done { digest: None, note, uncertainty_ns: None };
        self.exchange.report(self.skipped.take().map_or(done, Outcome::Skipped));
    }
}
