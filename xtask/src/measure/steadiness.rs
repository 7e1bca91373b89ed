//! Whether the iterations that an emulator has timed stand for all those of a point's own loop.

use crosscycle_model::{Cause, Figures};
use crosscycle_protocol::tuning::{PRECISION, ROUND_SAMPLES};
use crosscycle_protocol::{Counter, Subject};

use super::worker::JobResult;

/// The work of some iterations in a row.
struct Work {
    iterations: f64,
    instructions: f64,
    cycles: f64,
    /// Those of the cycles that waited for DRAM.
    waiting: f64,
}

/// Whether all quarters of a job's iterations cost the same, and hardly wait for DRAM. The model's
/// caches are empty when a job begins, so such waits may end once the loop has seen all its data.
pub fn is_steady(result: &JobResult) -> bool {
    let samples = result.samples.iter().zip(&result.timings);
    let timed = samples.filter(|(sample, _)| sample.subject == Subject::Calls);
    let samples = timed.map(|(sample, timing)| {
        let mut modelled = Figures::default();
        timing.iter().flat_map(|it| &it.regions).for_each(|&region| modelled += region);
        let instructions = sample.counts.iter().find(|it| it.0 == Counter::Instructions);
        Work {
            iterations: sample.iterations.into(),
            instructions: instructions.map_or(0.0, |it| it.1 as f64),
            cycles: modelled.cycles() as f64,
            waiting: modelled.breakdown[Cause::Memory as usize] as f64,
        }
    });
    let samples: Vec<Work> = samples.collect();
    let sum = |part: &[Work], cost: fn(&Work) -> f64| part.iter().map(cost).sum::<f64>();
    let is_even = |cost: fn(&Work) -> f64| {
        let quarters = samples.chunks(samples.len().div_ceil(ROUND_SAMPLES as usize).max(1));
        let means = quarters.map(|part| sum(part, cost) / sum(part, |it| it.iterations));
        means.clone().fold(0.0, f64::max) <= means.fold(f64::MAX, f64::min) * (1.0 + PRECISION)
    };
    is_even(|it| it.instructions)
        && is_even(|it| it.cycles)
        && sum(&samples, |it| it.waiting) <= PRECISION * sum(&samples, |it| it.cycles)
}
