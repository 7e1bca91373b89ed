//! The main loop of every image.

use crosscycle_protocol::{Job, Outcome, Reply, Request, Settings, Task, Text};

use crate::bench::{Bench, Case};
use crate::benchmark::Benchmark;
use crate::job_marks::{crosscycle_job_begin, crosscycle_job_end};
use crate::link;
use crate::platform::{self, Isolation, Meter};
use crate::sampler::Sampler;

/// Answers the host's requests until it goes away. No static constructor may have run yet.
pub fn serve(benchmarks: &[Benchmark]) -> ! {
    platform::start();
    let mut described = None;
    loop {
        match (link::receive(), &mut described) {
            // Firmware behind a porting layer outlives one host after another.
            (Request::Describe(settings), earlier)
                if earlier.is_none() || cfg!(crosscycle_port) =>
            {
                described = None;
                Worker::describe(benchmarks, settings, &mut described);
            }
            (Request::Measure(job), Some((worker, isolation))) => worker.measure(&job, isolation),
            _ => link::refuse("a request came out of order"),
        }
    }
}

struct Worker<'suite> {
    benchmarks: &'suite [Benchmark],
    settings: Settings,
    meter: Meter,
    #[cfg(all(target_os = "linux", not(crosscycle_port)))]
    registered: platform::registered::Points,
}

impl<'suite> Worker<'suite> {
    #[inline(never)]
    fn describe(
        benchmarks: &'suite [Benchmark],
        mut settings: Settings,
        described: &mut Option<(Self, Isolation)>,
    ) {
        let (meter, description) = match Meter::open(&settings) {
            Ok(opened) => opened,
            Err(why) => return link::refuse(&why),
        };
        settings.last_cache_bytes = platform::last_cache_bytes(&settings);
        let worker = Self {
            benchmarks,
            #[cfg(all(target_os = "linux", not(crosscycle_port)))]
            registered: platform::registered::Points::list(benchmarks, &settings),
            settings,
            meter,
        };
        for (benchmark, case) in worker.points() {
            link::send(&Reply::Point(benchmark.describe(case)));
        }
        let isolation = Isolation::new(&worker.settings, worker.points().count());
        link::send(&Reply::Described(description));
        *described = Some((worker, isolation));
    }

    fn points(&self) -> impl Iterator<Item = (&'suite Benchmark, Case)> {
        self.benchmarks.iter().flat_map(|benchmark| {
            benchmark.points(&self.settings).map(move |case| (benchmark, case))
        })
    }

    fn measure(&mut self, job: &Job, isolation: &mut Isolation) {
        #[cfg(all(target_os = "linux", not(crosscycle_port)))]
        if self.registered.has(job.point) {
            return self.registered.measure(job, &mut self.meter);
        }
        let Some((benchmark, case)) = self.points().nth(job.point as usize) else {
            return link::refuse("there is no such point");
        };
        #[cfg(all(target_os = "linux", not(crosscycle_port)))]
        if job.task != Task::Footprint {
            isolation.try_out(job, &mut |job| self.perform(benchmark, case, job));
        }
        link::make_and_send(|| Reply::Started(job.point));
        #[cfg(not(crosscycle_port))]
        if job.task == Task::Footprint {
            let address = crate::footprint::in_file(benchmark.function as usize);
            crate::footprint::send(crosscycle_protocol::Observation::Benchmark(address));
        }
        platform::flush();
        let outcome = isolation.run(job, &mut |job| {
            if job.task == Task::Time {
                crosscycle_job_begin();
            }
            let outcome = self.perform(benchmark, case, job);
            crosscycle_job_end();
            outcome
        });
        link::make_and_send(|| Reply::Finished(outcome));
    }

    fn perform(&mut self, benchmark: &Benchmark, case: Case, job: &Job) -> Outcome {
        if let Err(why) = self.meter.begin_job(job) {
            return Outcome::Skipped(why);
        }
        #[cfg(all(target_os = "linux", not(crosscycle_port)))]
        platform::place(&mut self.meter, job);
        let mut outcome = None;
        platform::with_stack(job.placement.turn, &mut || {
            let sampler = Sampler {
                job,
                meter: &mut self.meter,
                own_code: self.settings.own_code,
                has_called: false,
                is_long: false,
                units: 1,
                runs: 0,
                rehearsal: None,
                remark: Text::new(),
                verdict: None,
            };
            let Benchmark { name, function, .. } = *benchmark;
            outcome = Some(Bench::perform(name, function, case, &self.settings, sampler));
        });
        // SAFETY: buffers live no longer than the `Bench`, which is gone.
        unsafe { platform::release_buffers() };
        self.end_job(&mut outcome)
    }

    #[inline(never)]
    fn end_job(&mut self, outcome: &mut Option<Outcome>) -> Outcome {
        self.meter.end_job().err().map(Outcome::Wrong).or(outcome.take()).expect("the closure ran")
    }
}
