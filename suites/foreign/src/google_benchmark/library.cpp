// The registered benchmarks, their names, and the loop that runs one of them on the sampler.
#include <benchmark/benchmark.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

// The runtime's side is in linux/registered/api.rs.
extern "C" {
bool crosscycle_offer(const char* name, size_t length, uint64_t iterations);
void crosscycle_skip(const char* reason, size_t length);
void crosscycle_note(const char* note, size_t length);
void crosscycle_label(const char* label, size_t length);
uint64_t crosscycle_next_batch();
void crosscycle_ran_extra(uint64_t iterations);
uint64_t crosscycle_round_iterations();
void crosscycle_throughput(bool is_in_bytes, uint64_t units, uint64_t iterations);
}

namespace benchmark {
namespace {

const char kBytes[] = "bytes_per_second";
const char kItems[] = "items_per_second";

std::vector<Benchmark*>& Registered() {
  static std::vector<Benchmark*> registered;
  return registered;
}

[[noreturn]] void Fail(const std::string& why) {
  fprintf(stderr, "%s\n", why.c_str());
  abort();
}

void Skip(const std::string& why) { crosscycle_skip(why.data(), why.size()); }

std::string Seconds(double seconds) {
  char text[32];
  snprintf(text, sizeof text, "%.3f", seconds);
  return text;
}

}  // namespace

namespace internal {

Benchmark* Register(Benchmark* benchmark) {
  Registered().push_back(benchmark);
  return benchmark;
}

// One benchmark with one list of arguments.
class Runner {
 public:
  // Offers each point of `benchmark`, and says how many it has.
  static size_t Offer(Benchmark& benchmark) {
    if (benchmark.name_.compare(0, 9, "DISABLED_") == 0) return 0;
    std::vector<std::vector<int64_t>> lists = benchmark.argument_lists_;
    std::vector<int> thread_counts = benchmark.thread_counts_;
    if (lists.empty()) lists.emplace_back();
    if (thread_counts.empty()) thread_counts.push_back(1);
    for (const std::vector<int64_t>& arguments : lists) {
      for (int threads : thread_counts) {
        Runner runner(benchmark, arguments);
        const std::string name = runner.Name(threads);
        if (!crosscycle_offer(name.data(), name.size(), benchmark.iterations_)) continue;
        if (threads != 1) {
          Skip("crosscycle lacks Threads() above 1; start the threads in the loop, or use a pool");
        } else if (benchmark.has_manual_time_) {
          Skip("crosscycle lacks UseManualTime(), since it reads the counters itself");
        } else {
          runner.Run();
        }
      }
    }
    return lists.size() * thread_counts.size();
  }

  // Up to `most` iterations of the sampler's batch, or 0 once it wants no more.
  IterationCount Take(IterationCount most) {
    const IterationCount taken = HasMore() ? std::min(most, left_) : 0;
    left_ -= taken;
    return taken;
  }

  void AddExtra(IterationCount extra) {
    const IterationCount taken = std::min(extra, left_);
    left_ -= taken;
    crosscycle_ran_extra(extra - taken);
  }

  std::string label;

 private:
  Runner(Benchmark& benchmark, const std::vector<int64_t>& arguments)
      : benchmark_(benchmark), arguments_(arguments) {}

  std::string Name(int threads) const {
    const Benchmark& it = benchmark_;
    std::string name = it.name_;
    for (size_t index = 0; index < arguments_.size(); ++index) {
      const bool is_named = index < it.argument_names_.size() && !it.argument_names_[index].empty();
      name += "/" + (is_named ? it.argument_names_[index] + ":" : "");
      name += std::to_string(arguments_[index]);
    }
    if (it.min_time_ != 0) name += "/min_time:" + Seconds(it.min_time_);
    if (it.min_warm_up_time_ != 0) name += "/min_warmup_time:" + Seconds(it.min_warm_up_time_);
    if (it.iterations_ != 0) name += "/iterations:" + std::to_string(it.iterations_);
    if (it.repetitions_ != 0) name += "/repeats:" + std::to_string(it.repetitions_);
    if (it.has_process_time_) name += "/process_time";
    name += it.has_manual_time_ ? "/manual_time" : it.has_real_time_ ? "/real_time" : "";
    if (!it.thread_counts_.empty()) name += "/threads:" + std::to_string(threads);
    return name;
  }

  // A loop of a fixed length may end before the sampler has enough, and the function then runs again.
  void Run() {
    do {
      State state(this, benchmark_.name_, arguments_, benchmark_.iterations_);
      if (benchmark_.setup_) benchmark_.setup_(state);
      benchmark_.Run(state);
      crosscycle_stop_timer();
      if (benchmark_.teardown_) benchmark_.teardown_(state);
      if (!state.is_over_) {
        Skip(state.granted_ == 0 ? "it never ran its loop" : "it left its loop early");
      }
      if (state.is_skipped_ || !state.is_over_) return;
      Report(state);
    } while (HasMore());
  }

  bool HasMore() {
    if (left_ == 0) left_ = crosscycle_next_batch();
    return left_ != 0;
  }

  void Report(const State& state) const {
    const char* unit = state.Total(kBytes) > 0 ? kBytes : kItems;
    if (state.Total(unit) > 0) {
      crosscycle_throughput(unit == kBytes, state.Total(unit), state.iterations());
    }
    std::string hidden;
    for (const auto& counter : state.counters) {
      if (counter.first == kBytes || counter.first == kItems) continue;
      hidden += (hidden.empty() ? "" : ", ") + counter.first;
    }
    const std::string note = hidden.empty() ? "" : "counters not shown: " + hidden;
    crosscycle_label(label.data(), label.size());
    crosscycle_note(note.data(), note.size());
  }

  Benchmark& benchmark_;
  const std::vector<int64_t>& arguments_;
  // What no loop has taken yet of the sampler's batch.
  IterationCount left_ = 0;
};

}  // namespace internal

State::State(internal::Runner* runner, const std::string& name,
             const std::vector<int64_t>& arguments, IterationCount length)
    : max_iterations(this), length_(length), runner_(runner), name_(name), arguments_(arguments) {}

IterationCount State::NextBatch() noexcept {
  if (left_ < 0) runner_->AddExtra(-left_);
  granted_ -= left_;
  left_ = 0;
  const IterationCount room = length_ != 0 ? length_ - granted_ : INT64_MAX;
  IterationCount iterations = 0;
  if (!is_over_ && !is_skipped_ && room > 0) {
    iterations = runner_->Take(room);
    // A loop keeps the length that it was promised, though the rest of it is not timed.
    if (iterations == 0 && length_ != 0) iterations = room;
  }
  granted_ += iterations;
  is_over_ = iterations == 0;
  return iterations;
}

IterationCount State::FixLength() {
  if (length_ == 0) length_ = granted_ + (is_over_ ? 0 : crosscycle_round_iterations());
  return length_;
}

void State::SkipWithMessage(const std::string& message) {
  Skip(message);
  is_skipped_ = true;
  granted_ -= left_;
  left_ = 0;
}

void State::SkipWithError(const std::string& message) {
  SkipWithMessage("error: " + message);
  has_error_ = true;
}

void State::SetLabel(const std::string& label) { runner_->label = label; }

void State::LackArgument(size_t index) const {
  Fail(name_ + " reads range(" + std::to_string(index) + "), but was registered with " +
       std::to_string(arguments_.size()) + " arguments");
}

void State::SetRate(const char* name, int64_t total) {
  counters[name] = Counter(static_cast<double>(total), Counter::kIsRate);
}

int64_t State::Total(const char* name) const {
  const auto found = counters.find(name);
  if (found == counters.end()) return 0;
  const bool is_for_one = found->second.flags & Counter::kIsIterationInvariant;
  return static_cast<int64_t>(found->second.value * (is_for_one ? iterations() : 1));
}

std::vector<int64_t> CreateRange(int64_t low, int64_t high, int multiplier) {
  if (low > high || multiplier < 2) Fail("a range must rise, with a multiplier of 2 or more");
  std::set<int64_t> values = {low, high};
  const auto add_if_inside = [&](int64_t value) {
    if (low < value && value < high) values.insert(value);
  };
  add_if_inside(0);
  int64_t power = 1;
  do {
    add_if_inside(power);
    add_if_inside(-power);
  } while (!__builtin_mul_overflow(power, multiplier, &power));
  return std::vector<int64_t>(values.begin(), values.end());
}

std::vector<int64_t> CreateDenseRange(int64_t first, int64_t last, int step) {
  if (first > last || step < 1) Fail("a dense range must rise, with a step of 1 or more");
  std::vector<int64_t> values = {first};
  while (last - values.back() >= step) values.push_back(values.back() + step);
  return values;
}

Benchmark::~Benchmark() {}

int Benchmark::ArgsCnt() const {
  if (!argument_lists_.empty()) return static_cast<int>(argument_lists_.front().size());
  return argument_names_.empty() ? -1 : static_cast<int>(argument_names_.size());
}

Benchmark* Benchmark::Args(const std::vector<int64_t>& values) {
  argument_lists_.push_back(values);
  return this;
}

// The first argument changes fastest.
Benchmark* Benchmark::ArgsProduct(const std::vector<std::vector<int64_t>>& choices) {
  size_t combinations = 1;
  for (const std::vector<int64_t>& choice : choices) combinations *= choice.size();
  for (size_t combination = 0; combination < combinations; ++combination) {
    std::vector<int64_t> values;
    size_t rest = combination;
    for (const std::vector<int64_t>& choice : choices) {
      values.push_back(choice[rest % choice.size()]);
      rest /= choice.size();
    }
    Args(values);
  }
  return this;
}

Benchmark* Benchmark::Ranges(const std::vector<std::pair<int64_t, int64_t>>& ranges) {
  std::vector<std::vector<int64_t>> choices;
  for (const auto& range : ranges) {
    choices.push_back(CreateRange(range.first, range.second, multiplier_));
  }
  return ArgsProduct(choices);
}

Benchmark* Benchmark::Range(int64_t low, int64_t high) { return Ranges({{low, high}}); }

Benchmark* Benchmark::RangePair(int64_t low, int64_t high, int64_t second_low,
                                int64_t second_high) {
  return Ranges({{low, high}, {second_low, second_high}});
}

Benchmark* Benchmark::DenseRange(int64_t first, int64_t last, int step) {
  return ArgsProduct({CreateDenseRange(first, last, step)});
}

Benchmark* Benchmark::Apply(const std::function<void(Benchmark*)>& customise) {
  customise(this);
  return this;
}

Benchmark* Benchmark::Threads(int threads) {
  thread_counts_.push_back(threads);
  return this;
}

Benchmark* Benchmark::ThreadRange(int least, int most) {
  for (int64_t threads : CreateRange(least, most, 2)) Threads(static_cast<int>(threads));
  return this;
}

Benchmark* Benchmark::DenseThreadRange(int least, int most, int step) {
  for (int64_t threads : CreateDenseRange(least, most, step)) Threads(static_cast<int>(threads));
  return thread_counts_.back() == most ? this : Threads(most);
}

Benchmark* Benchmark::ThreadPerCpu() {
  return Threads(static_cast<int>(sysconf(_SC_NPROCESSORS_ONLN)));
}

#define SETTER(method, parameter, assignment) \
  Benchmark* Benchmark::method(parameter) {   \
    assignment;                               \
    return this;                              \
  }

SETTER(Name, const std::string& name, name_ = name)
SETTER(ArgNames, const std::vector<std::string>& names, argument_names_ = names)
SETTER(RangeMultiplier, int multiplier, multiplier_ = multiplier)
SETTER(Setup, const Callback& callback, setup_ = callback)
SETTER(Teardown, const Callback& callback, teardown_ = callback)
SETTER(Iterations, IterationCount iterations, iterations_ = iterations)
SETTER(MinTime, double seconds, min_time_ = seconds)
SETTER(MinWarmUpTime, double seconds, min_warm_up_time_ = seconds)
SETTER(Repetitions, int repetitions, repetitions_ = repetitions)
SETTER(MeasureProcessCPUTime, , has_process_time_ = true)
SETTER(UseRealTime, , has_real_time_ = true)
SETTER(UseManualTime, , has_manual_time_ = true)

Benchmark* RegisterBenchmark(const std::string& name, internal::Function* function) {
  return internal::Register(new internal::CallableBenchmark<internal::Function*>(name, function));
}

void ClearRegisteredBenchmarks() { Registered().clear(); }

size_t RunSpecifiedBenchmarks() noexcept {
  size_t points = 0;
  // A benchmark may register others as it runs.
  for (Benchmark* benchmark : std::vector<Benchmark*>(Registered())) {
    points += internal::Runner::Offer(*benchmark);
  }
  return points;
}

}  // namespace benchmark

// What runs in place of a `main`, where the sources have none.
extern "C" void crosscycle_google_benchmark_main() { benchmark::RunSpecifiedBenchmarks(); }
