//! Offers a bench's benchmarks to the runtime, and runs the one that it wants.

use std::marker::PhantomData;
use std::path::Path;
use std::time::Duration;

use crosscycle_runtime::Per;
use crosscycle_runtime::internal::registered;

use crate::bencher::Bencher;
use crate::id::{BenchmarkId, IntoBenchmarkId};
use crate::measurement::{Measurement, Throughput, WallTime};
use crate::profiler::Profiler;
use crate::settings::{BenchmarkFilter, PlotConfiguration, PlottingBackend, SamplingMode};

/// Defines methods of a builder that take their arguments and return the builder as it was.
macro_rules! without_effect {
    ($builder:ty: $($method:ident($($argument:ty),*);)+) => {$(
        /// It changes nothing, since crosscycle decides how to sample and what to report.
        pub fn $method(self: $builder, $(_: $argument),*) -> $builder {
            self
        }
    )+};
}

/// What a bench names its benchmarks to.
pub struct Criterion<M: Measurement = WallTime>(PhantomData<M>);

impl Default for Criterion {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<M: Measurement> Criterion<M> {
    /// Begins benchmarks whose names start with `name`.
    pub fn benchmark_group<S: Into<String>>(&mut self, name: S) -> BenchmarkGroup<'_, M> {
        BenchmarkGroup { name: name.into(), throughput: None, criterion: PhantomData }
    }

    /// A benchmark outside any group.
    pub fn bench_function<F>(&mut self, name: &str, benchmark: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        offer(name, None, benchmark);
        self
    }

    /// The same, for a closure that takes `input`.
    pub fn bench_with_input<F, I>(&mut self, id: BenchmarkId, input: &I, mut run: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>, &I),
    {
        self.bench_function(&id.0, |bencher| run(bencher, std::hint::black_box(input)))
    }

    /// Only the type changes: crosscycle's counters measure every point.
    pub fn with_measurement<Other: Measurement>(self, _: Other) -> Criterion<Other> {
        Criterion(PhantomData)
    }

    /// The profiler is never started; crosscycle records its own profiles.
    pub fn with_profiler<P: Profiler + 'static>(self, _: P) -> Self {
        self
    }

    /// It changes nothing, since `--filter` chooses the points.
    pub fn with_filter<S: Into<String>>(self, _: S) -> Self {
        self
    }

    /// It prints nothing.
    pub fn final_summary(&self) {}

    without_effect! { Self:
        confidence_level(f64);
        configure_from_args();
        measurement_time(Duration);
        noise_threshold(f64);
        nresamples(usize);
        output_directory(&Path);
        plotting_backend(PlottingBackend);
        profile_time(Option<Duration>);
        retain_baseline(String, bool);
        sample_size(usize);
        save_baseline(String);
        significance_level(f64);
        warm_up_time(Duration);
        with_benchmark_filter(BenchmarkFilter);
        with_output_color(bool);
        with_plots();
        without_plots();
    }
}

/// Benchmarks that share the first part of their names.
pub struct BenchmarkGroup<'a, M: Measurement> {
    name: String,
    throughput: Option<Throughput>,
    criterion: PhantomData<&'a mut Criterion<M>>,
}

impl<M: Measurement> BenchmarkGroup<'_, M> {
    /// Says how much one iteration handles, in the benchmarks that follow.
    pub fn throughput(&mut self, throughput: Throughput) -> &mut Self {
        self.throughput = Some(throughput);
        self
    }

    /// A benchmark of the group.
    pub fn bench_function<Id: IntoBenchmarkId, F>(&mut self, id: Id, benchmark: F) -> &mut Self
    where
        F: FnMut(&mut Bencher<'_, M>),
    {
        let name = format!("{}/{}", self.name, id.into_benchmark_id().0);
        offer(&name, self.throughput.as_ref(), benchmark);
        self
    }

    /// The same, for a closure that takes `input`, whose value the compiler is kept from knowing.
    pub fn bench_with_input<Id, F, I>(&mut self, id: Id, input: &I, mut run: F) -> &mut Self
    where
        Id: IntoBenchmarkId,
        F: FnMut(&mut Bencher<'_, M>, &I),
        I: ?Sized,
    {
        self.bench_function(id, |bencher| run(bencher, std::hint::black_box(input)))
    }

    /// Ends the group.
    pub fn finish(self) {}

    without_effect! { &mut Self:
        confidence_level(f64);
        measurement_time(Duration);
        noise_threshold(f64);
        nresamples(usize);
        plot_config(PlotConfiguration);
        sample_size(usize);
        sampling_mode(SamplingMode);
        significance_level(f64);
        warm_up_time(Duration);
    }
}

/// If the runtime wants the point `name`, runs `benchmark`. The bench then goes on, since it may
/// have threads to stop or files to remove.
fn offer<M: Measurement>(
    name: &str,
    throughput: Option<&Throughput>,
    mut benchmark: impl FnMut(&mut Bencher<'_, M>),
) {
    if registered::offer(name) {
        run(throughput, std::hint::black_box(&mut benchmark));
    }
}

/// The closure comes as a trait object so that the values it captures stay unknown to the compiler,
/// as they do under criterion.
fn run<M: Measurement>(
    throughput: Option<&Throughput>,
    benchmark: &mut dyn FnMut(&mut Bencher<'_, M>),
) {
    match throughput {
        #[cfg(feature = "since_0_7")]
        Some(&Throughput::Bits(bits)) => registered::throughput(Per::Byte, bits, u8::BITS.into()),
        Some(&Throughput::Elements(elements)) => registered::throughput(Per::Op, elements, 1),
        Some(&(Throughput::Bytes(bytes) | Throughput::BytesDecimal(bytes))) => {
            registered::throughput(Per::Byte, bytes, 1);
        }
        #[cfg(feature = "since_0_8")]
        Some(&Throughput::ElementsAndBytes { bytes, .. }) => {
            registered::throughput(Per::Byte, bytes, 1);
        }
        None => {}
    }
    benchmark(&mut Bencher::new());
}
