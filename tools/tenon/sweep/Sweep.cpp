// tenon sweep: compiles and simulates models for every combination of some of a target's options.

#include "hal/Files.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Inputs.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/sweep/Table.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <thread>

namespace tenon::cli {
namespace sweep {
namespace {

/// A model, ready but for the options. Its request points into its inputs.
struct Subject {
  std::vector<hal::Tensor> inputs;
  hal::CompileRequest request;
};

/// Each --shape goes to the models that have its input, and there must be one.
hal::Result<> applyShapes(std::span<Model> models, const std::string &option) {
  TENON_TRY_ASSIGN(const hal::ShapeOption shape, hal::parseShapeOption(option));
  bool isUsed = false;
  for (Model &model : models) {
    if (hal::DeclaredTensors &inputs = model.inputSets.front(); findInput(inputs, shape.input)) {
      TENON_TRY(applyShapeOption(inputs, option));
      isUsed = true;
    }
  }
  if (!isUsed)
    return hal::fail("--shape {}: no model has an input '{}'", option, shape.input);
  return {};
}

hal::Result<std::vector<Subject>> openModels(const Session &session, const SweepCommand &command) {
  std::vector<Model> models;
  for (const std::filesystem::path &file : command.models) {
    TENON_TRY_ASSIGN(models.emplace_back(), session.open(file));
    if (models.back().artifact)
      return hal::fail("'{}' is compiled already, and a sweep must compile it anew", file.string());
  }
  for (const std::string &option : command.compile.shapes)
    TENON_TRY(applyShapes(models, option));

  std::vector<Subject> subjects;
  for (const Model &model : models) {
    Subject &subject = subjects.emplace_back();
    TENON_TRY_ASSIGN(subject.inputs, hal::withContext(gatherInputs(model.inputSets, command.inputs,
                                                                   /*random=*/true),
                                                      "'{}'", model.file.string()));
    TENON_TRY_ASSIGN(subject.request, session.makeOnlyRequest());
    subject.request.model = model.file;
    TENON_TRY(hal::bindInputs(subject.request, model.inputSets.front(), subject.inputs));
  }
  return subjects;
}

std::multiset<std::string> uncountedWork(const hal::Program &program,
                                         const hal::RunProfile &profile) {
  std::multiset<std::string> work;
  for (const hal::Program::Step &step : program.steps) {
    const auto *launch = std::get_if<hal::Program::Launch>(&step);
    if (!launch || profile.totals[program.deviceIndexOf(*launch)].contains("cycles"))
      continue;
    // This counts the launch itself, which need not name any node.
    work.insert("");
    for (const hal::Program::Node &node : launch->nodes)
      work.insert(node.name + " " + node.op);
  }
  return work;
}

class Sweeper {
public:
  Sweeper(const Session &session, std::span<const Subject> subjects, Table &table)
      : session_(session), subjects_(subjects), table_(table),
        total_(table.series.size() * table.series.front().rows.size()) {}

  /// Fills in the result of every row.
  void run(size_t threads) {
    {
      const Progress progress("Sweeping");
      progress.update(0, total_);
      std::vector<std::jthread> workers(std::min(threads, total_));
      for (std::jthread &worker : workers)
        worker = std::jthread([&] { work(progress); });
    }
    std::ranges::for_each(warnings_, printWarning);
  }

private:
  void work(const Progress &progress) {
    for (size_t job = next_++; job < total_; job = next_++) {
      const size_t model = job % subjects_.size();
      Row &row = table_.series[model].rows[job / subjects_.size()];
      try {
        row.result = measure(subjects_[model], row.point);
      } catch (const std::bad_alloc &) {
        row.result = hal::fail("out of memory");
      } catch (const std::exception &error) {
        row.result = hal::fail("{}", error.what());
      }
      const std::scoped_lock lock(mutex_);
      progress.update(++done_, total_);
    }
  }

  hal::Result<Measurement> measure(const Subject &subject, const Point &point) {
    TENON_TRY_ASSIGN(const hal::Program program, compile(subject.request, point));
    const uint32_t flags = hal::canRunForTimingOnly(program) ? TENON_OPEN_TIMING_ONLY : 0;
    TENON_TRY_ASSIGN(hal::Executor executor, hal::Executor::create(program, session_.registry(),
                                                                   {.threads = 1, .flags = flags}));
    std::vector<hal::Tensor> outputs;
    hal::RunProfile profile;
    TENON_TRY(executor.run(subject.inputs, outputs, &profile));

    sdk::Counters counters = totalCounters(program, profile);
    if (!counters.contains("cycles")) {
      std::vector<std::string> causes = describeFallbacks(fallbacksOf(program));
      causes.insert(causes.begin(), "nothing ran on a device that counts cycles");
      return hal::fail("{}", fmt::join(causes, "; "));
    }
    return Measurement{std::move(counters), fallbacksOf(program), uncountedWork(program, profile)};
  }

  hal::Result<hal::Program> compile(hal::CompileRequest request, const Point &point) {
    TENON_TRY(applySettings(request, settingsAt(table_.axes, point)));
    TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
    TENON_TRY_ASSIGN(hal::Compilation compilation, compiler->compile(request));
    const std::scoped_lock lock(mutex_);
    warnings_.insert(compilation.warnings.begin(), compilation.warnings.end());
    return std::move(compilation.program);
  }

  const Session &session_;
  std::span<const Subject> subjects_;
  Table &table_;
  size_t total_;
  std::atomic<size_t> next_ = 0;
  /// Guards what follows.
  std::mutex mutex_;
  size_t done_ = 0;
  std::set<std::string> warnings_;
};

hal::Result<Table> sweepModels(const SweepCommand &command) {
  if (!command.compile.dumpDirectory.empty())
    return hal::fail("--dump-ir shows one compilation; use it with `tenon run` and --option");
  CompileOptions options = command.compile;
  options.shapes.clear();
  TENON_TRY_ASSIGN(const Session session, Session::create(options));
  TENON_TRY_ASSIGN(const std::vector<Subject> subjects, openModels(session, command));

  Table table;
  TENON_TRY_ASSIGN(table.axes, parseAxes(subjects.front().request, command.variations));
  std::vector<Row> rows;
  for (Point &point : pointsOf(table.axes))
    rows.push_back({std::move(point)});
  for (const std::filesystem::path &model : command.models)
    table.series.push_back({model.string(), rows});

  const unsigned cores = std::max(1U, std::thread::hardware_concurrency());
  Sweeper(session, subjects, table).run(command.threads != 0 ? command.threads : cores);
  for (Series &series : table.series)
    findFront(series.rows);
  return table;
}

size_t countRows(const Series &series, Standing standing) {
  return std::ranges::count(series.rows, standing, &Row::standing);
}

void printSummary(const Table &table) {
  for (const Series &series : table.series) {
    printField("model", fmt::format("{}: {} on the front, {} dominated, {} fell back, {} failed",
                                    series.model, countRows(series, Standing::OnFront),
                                    countRows(series, Standing::Dominated),
                                    countRows(series, Standing::Incomparable),
                                    countRows(series, Standing::Failed)));
    for (const Row &row : series.rows)
      if (row.standing == Standing::OnFront)
        printField("", fmt::format("{}: {}", describePoint(table.axes, row.point),
                                   describeCosts(*row.result)));
  }
}

/// Rows that cannot be written to their file go to standard output, since they took long to get.
hal::Result<> writeRows(const Table &table, const std::filesystem::path &file) {
  const std::string csv = formatCsv(table);
  hal::Result<> outcome = file.empty() ? hal::Result<>() : hal::writeFileAtomically(file, csv);
  if (file.empty() || !outcome)
    fmt::print("{}", csv);
  else
    printSummary(table);
  return outcome;
}

} // namespace
} // namespace sweep

hal::Result<> execute(const SweepCommand &command) {
  TENON_TRY_ASSIGN(const sweep::Table table, sweep::sweepModels(command));
  TENON_TRY(sweep::writeRows(table, command.csvFile));
  if (!command.plotFile.empty())
    TENON_TRY(hal::writeFileAtomically(command.plotFile, sweep::formatPlot(table)));
  for (const sweep::Series &series : table.series) {
    if (sweep::countRows(series, sweep::Standing::Failed) == series.rows.size())
      return hal::fail("every row of '{}' failed; the first: {}", series.model,
                       series.rows.front().result.error().message);
    if (sweep::countRows(series, sweep::Standing::OnFront) == 0)
      printWarning(
          fmt::format("'{}' has no front: each row leaves work to the host that another does not",
                      series.model));
  }
  return {};
}

} // namespace tenon::cli
