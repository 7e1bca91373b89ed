//! The benchmarks behind the figures in docs/. Each drives the real `crosscycle` beside its peers
//! and prints Markdown. A peer that is a Rust library has a crate of its own under `peers/`.

mod crosscycle;
mod debian;
mod dsp;
mod existing;
mod gate;
mod harnesses;
mod history;
mod memory;
mod model;
mod port;
mod precision;
mod profile;
mod scale;
mod ssh;
mod table;

use clap::Parser;

use crate::crosscycle::Crosscycle;

/// Holds crosscycle to its published figures. Run it on a quiet machine.
#[derive(Parser)]
#[command(bin_name = "cargo benchmarks")]
enum Benchmark {
    /// The tuned FFT beside RustFFT, and the tuned FIR beside the core's FMA peak
    Dsp(dsp::Options),
    /// What connecting, uploading and cleaning up add to a run over SSH
    Ssh(ssh::Options),
    /// The false alarms and the catches of `bench --against`
    Gate(gate::Options),
    /// The time and memory of `compare` and `report`, with ten times the points
    Scale(scale::Options),
    /// The time and size of the history page, with 1,000 commits stored
    History(history::Options),
    /// Time to an answer, range and false alarms, beside criterion and divan
    Precision(precision::Options),
    /// Tuned reads beside likwid-bench, cache levels beside lscpu, and the flush+reload threshold
    Memory(memory::Options),
    /// The timing model's error against published figures of real chips, and its speed
    Model(model::Options),
    /// The time that recording a profile adds to the model, and the size of a profile
    Profile(profile::Options),
    /// Benchmarks that were written for another harness, under that harness and under crosscycle
    Existing(existing::Options),
    /// Chains of known cost and the FFT behind a porting layer, beside the runner `local`
    Port(port::Options),
}

fn main() -> anyhow::Result<()> {
    let benchmark = Benchmark::parse();
    let crosscycle = match benchmark {
        // Its goal is for the installed program, which is what runs in other projects.
        Benchmark::Existing(_) => Crosscycle::build_optimised()?,
        _ => Crosscycle::build()?,
    };
    match benchmark {
        Benchmark::Ssh(options) => ssh::run(&crosscycle, &options),
        Benchmark::Dsp(options) => dsp::run(&crosscycle, &options),
        Benchmark::Gate(options) => gate::run(&crosscycle, &options),
        Benchmark::History(options) => history::run(&crosscycle, &options),
        Benchmark::Scale(options) => scale::run(&crosscycle, &options),
        Benchmark::Precision(options) => precision::run(&crosscycle, &options),
        Benchmark::Model(options) => model::run(&crosscycle, &options),
        Benchmark::Profile(options) => profile::run(&crosscycle, &options),
        Benchmark::Existing(options) => existing::run(&crosscycle, &options),
        Benchmark::Port(options) => port::run(&crosscycle, &options),
        Benchmark::Memory(options) => memory::run(&crosscycle, &options),
    }
}
