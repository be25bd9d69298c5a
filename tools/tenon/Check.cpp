// tenon check: runs ONNX test-case folders, and prints a verdict for each.

#include "hal/Runner.h"
#include "tools/tenon/Console.h"
#include "tools/tenon/Summary.h"
#include "tools/tenon/TestCase.h"

#include <algorithm>
#include <cstdio>
#include <map>

namespace tenon::cli {
namespace {

constexpr std::string_view kPass = "pass";
/// It ran, and gave another result than the case holds.
constexpr std::string_view kWrong = "wrong";
/// It compiled and then did not run, or the compiler met a fault of its own.
constexpr std::string_view kFailed = "failed";
/// The case could not be read or compiled, for a stated reason.
constexpr std::string_view kRefused = "refused";

struct Finding {
  std::string_view verdict;
  std::string detail;
};

class Checker {
public:
  Checker(Session session, hal::CompileRequest request, uint32_t threads)
      : session_(std::move(session)), request_(std::move(request)), threads_(threads) {}

  Finding check(const std::filesystem::path &folder) const {
    hal::Result<Finding> finding = tryCase(folder);
    if (finding)
      return *finding;
    const hal::Error &error = finding.error();
    return {error.status == TENON_ERROR_INTERNAL ? kFailed : kRefused, error.message};
  }

private:
  hal::Result<Finding> tryCase(const std::filesystem::path &folder) const {
    TENON_TRY_ASSIGN(Model model, session_.open(folder / "model.onnx"));
    TENON_TRY(checkHasOneShape(model));
    const hal::Signature signature{model.inputSets.front(), model.outputs};
    TENON_TRY_ASSIGN(Tolerance tolerance, readTolerance(folder));
    TENON_TRY_ASSIGN(std::vector<DataSet> dataSets, readDataSets(folder, signature));
    TENON_TRY_ASSIGN(const hal::Compiler *compiler, hal::loadCompiler());
    hal::CompileRequest request = request_;
    request.model = model.file;
    hal::Runner runner(
        *compiler, std::move(request), signature.inputs,
        std::make_shared<hal::DevicePool>(session_.registry(), sdk::DeviceOptions{threads_}),
        printWarning);
    size_t fallbacks = 0;
    for (DataSet &dataSet : dataSets) {
      const Progress progress("Checking");
      TENON_TRY_ASSIGN(const std::vector<hal::Tensor> inputs,
                       bindInputs(signature.inputs, std::move(dataSet.inputs), /*random=*/false));
      TENON_TRY_ASSIGN(const std::shared_ptr<const hal::Program> program, runner.prepare(inputs));
      std::vector<hal::Tensor> outputs;
      if (hal::Result<> outcome = runner.run(inputs, outputs); !outcome)
        return Finding{kFailed, outcome.error().message};
      for (size_t index = 0; index < dataSet.outputs.size(); ++index)
        if (auto mismatch = findMismatch(outputs.at(index), dataSet.outputs[index], tolerance))
          return Finding{kWrong, fmt::format("{}: output '{}' {}", dataSet.name,
                                             program->outputs[index].name, *mismatch)};
      fallbacks = std::max(fallbacks, fallbacksOf(*program).size());
    }

    std::vector<std::string> remarks;
    if (dataSets.size() > 1)
      remarks.push_back(fmt::format("{} for {}", countOf(runner.compilations(), "compilation"),
                                    countOf(dataSets.size(), "data set")));
    if (fallbacks != 0)
      remarks.push_back(countOf(fallbacks, "op") + " fell back to the host");
    return Finding{kPass, fmt::to_string(fmt::join(remarks, "; "))};
  }

  Session session_;
  hal::CompileRequest request_;
  uint32_t threads_;
};

void printFinding(const std::filesystem::path &folder, Finding finding) {
  std::ranges::replace(finding.detail, '\n', ' ');
  printField(finding.verdict,
             folder.string() + (finding.detail.empty() ? "" : ": ") + finding.detail);
  std::fflush(stdout);
}

} // namespace

hal::Result<> execute(const CheckCommand &command) {
  TENON_TRY_ASSIGN(Session session, Session::create(command.compile));
  TENON_TRY_ASSIGN(hal::CompileRequest request, session.makeOnlyRequest());
  Checker checker(std::move(session), std::move(request), command.threads);
  std::map<std::string_view, size_t> counts;
  for (const std::filesystem::path &folder : command.cases) {
    Finding finding = checker.check(folder);
    ++counts[finding.verdict];
    printFinding(folder, std::move(finding));
  }

  size_t total = command.cases.size();
  printField("total", fmt::format("{} passed, {} wrong, {} failed, {} refused", counts[kPass],
                                  counts[kWrong], counts[kFailed], counts[kRefused]));
  if (counts[kPass] != total)
    return hal::fail("{} of {} did not pass", total - counts[kPass], countOf(total, "case"));
  return {};
}

} // namespace tenon::cli
