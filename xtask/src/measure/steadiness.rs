//! Whether the iterations that an emulator has timed stand for all those of a point's own loop.

use crosscycle_model::{Cause, Figures};
use crosscycle_protocol::Counter;
use crosscycle_protocol::tuning::{PRECISION, ROUND_SAMPLES};

use super::worker::JobResult;

/// The work of some iterations in a row.
struct Work {
    iterations: f64,
    instructions: f64,
    cycles: f64,
    /// Those of the cycles that waited for DRAM.
    waiting: f64,
}

type Cost = fn(&Work) -> f64;

/// Whether a job's iterations show no trend, have a mean that hardly depends on where they begin and
/// end, and hardly wait for DRAM. The model's caches are empty when a job begins, so such waits may
/// end once the loop has seen all its data.
pub fn is_steady(result: &JobResult) -> bool {
    let samples = result.timed().map(|(sample, timing)| {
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
    let costs: [Cost; 2] = [|it| it.instructions, |it| it.cycles];
    costs
        .into_iter()
        .all(|cost| quarters_agree(&samples, cost) && ends_hardly_matter(&samples, cost))
        && sum(&samples, |it| it.waiting) <= PRECISION * sum(&samples, |it| it.cycles)
}

fn quarters_agree(samples: &[Work], cost: Cost) -> bool {
    let quarters = samples.chunks(samples.len().div_ceil(ROUND_SAMPLES as usize).max(1));
    let means = quarters.map(|part| sum(part, cost) / sum(part, |it| it.iterations));
    means.clone().fold(0.0, f64::max) <= means.fold(f64::MAX, f64::min) * (1.0 + PRECISION)
}

/// Whether the running total keeps close to that of the mean. Its distance from that is the cost
/// that a run with other ends would gain or lose, such as one more flush of a buffer.
fn ends_hardly_matter(samples: &[Work], cost: Cost) -> bool {
    let total = sum(samples, cost);
    let mean = total / sum(samples, |it| it.iterations);
    let distances = samples.iter().scan(0.0, |distance, it| {
        *distance += cost(it) - mean * it.iterations;
        Some(*distance)
    });
    distances.clone().fold(0.0, f64::max) - distances.fold(0.0, f64::min) <= PRECISION * total
}

fn sum(samples: &[Work], cost: Cost) -> f64 {
    samples.iter().map(cost).sum()
}
