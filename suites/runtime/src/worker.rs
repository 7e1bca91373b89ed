//! The main loop of every image.

use crosscycle_protocol::{Job, Outcome, Reply, Request, Settings, Text, clipped};

use crate::benchmark::{Benchmark, Case};
use crate::platform::{self, Meter};
use crate::sampler::Sampler;
use crate::{Bench, link};

/// Answers the host's requests until it goes away.
pub fn serve(benchmarks: &[Benchmark]) -> ! {
    platform::start();
    let mut worker = None;
    loop {
        match (link::receive(), &mut worker) {
            (Request::Describe(settings), None) => worker = Worker::describe(benchmarks, settings),
            (Request::Measure(job), Some(worker)) => worker.measure(&job),
            _ => link::send(&Reply::Refused(clipped("a request came out of order"))),
        }
    }
}

/// Tells an emulator's plugin, which watches this address, to forget the jobs before.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn crosscycle_job_begin() {
    // SAFETY: it does nothing, but keeps the call from being removed.
    unsafe { core::arch::asm!("nop", options(nomem, nostack, preserves_flags)) }
}

struct Worker<'suite> {
    benchmarks: &'suite [Benchmark],
    settings: Settings,
    meter: Meter,
    next_sequence: u32,
}

impl<'suite> Worker<'suite> {
    fn describe(benchmarks: &'suite [Benchmark], mut settings: Settings) -> Option<Self> {
        let opened = Meter::open(&settings);
        let (meter, description) = opened.map_err(|why| link::send(&Reply::Refused(why))).ok()?;
        settings.last_cache_bytes = platform::last_cache_bytes(&settings);
        let worker = Self { benchmarks, settings, meter, next_sequence: 0 };
        for (benchmark, case) in worker.points() {
            link::send(&Reply::Point(benchmark.describe(case)));
        }
        link::send(&Reply::Described(description));
        Some(worker)
    }

    fn points(&self) -> impl Iterator<Item = (&'suite Benchmark, Case)> {
        self.benchmarks.iter().flat_map(|benchmark| {
            benchmark.points(&self.settings).map(move |case| (benchmark, case))
        })
    }

    fn measure(&mut self, job: &Job) {
        let Some((benchmark, case)) = self.points().nth(job.point as usize) else {
            return link::send(&Reply::Refused(clipped("there is no such point")));
        };
        crosscycle_job_begin();
        link::send(&Reply::Started(job.point));
        platform::flush();
        if let Err(why) = self.meter.begin_job(job) {
            return link::send(&Reply::Finished(Outcome::Skipped(why)));
        }
        platform::with_stack(job.placement.stack_turn, &mut || self.perform(benchmark, case, job));
        // SAFETY: buffers live no longer than the `Bench`, which is gone.
        unsafe { platform::release_buffers() };
    }

    fn perform(&mut self, benchmark: &Benchmark, case: Case, job: &Job) {
        let sampler = Sampler {
            job,
            meter: &mut self.meter,
            next_sequence: &mut self.next_sequence,
            lists_calls: benchmark.lists_calls,
            units: 1,
            runs: 0,
            rehearsal: None,
            remark: Text::new(),
            verdict: None,
        };
        Bench::perform(benchmark.function, case, &self.settings, sampler);
    }
}
