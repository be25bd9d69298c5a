#pragma once

#include "Paths.h"
#include "core/target/Backend.h"

#include <gmock/gmock.h>
#include <mlir/IR/Diagnostics.h>
#include <mlir/Parser/Parser.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace tenon {

using testing::HasSubstr;

/// A context whose diagnostics are collected, and one target of a plugin.
class BackendTest : public testing::Test {
protected:
  explicit BackendTest(const char *library) {
    target.plugin = hal::Plugin::load(library).value();
    target.machine = target.plugin->machines().front();
    context.getDiagEngine().registerHandler(
        [this](mlir::Diagnostic &diagnostic) { diagnostics_ += diagnostic.str() + "\n"; });
  }

  std::string takeDiagnostics() { return std::exchange(diagnostics_, {}); }

  std::unique_ptr<Backend> load() {
    auto backend = Backend::load(&context, target);
    if (mlir::failed(backend))
      throw std::runtime_error(takeDiagnostics());
    return std::move(*backend);
  }

  /// What loading reports, or "loaded".
  std::string loadError() {
    return mlir::failed(Backend::load(&context, target)) ? takeDiagnostics() : "loaded";
  }

  mlir::OwningOpRef<mlir::ModuleOp> parse(const std::string &text) {
    auto module = mlir::parseSourceString<mlir::ModuleOp>(text, &context);
    if (!module)
      throw std::runtime_error(takeDiagnostics());
    return module;
  }

  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  hal::Target target;

private:
  std::string diagnostics_;
};

/// The echo plugin, whose compiler table a test may edit before it loads.
class EchoTest : public BackendTest {
protected:
  EchoTest()
      : BackendTest(ECHO_PLUGIN),
        table(const_cast<TenonCompilerTable &>(*target.plugin->compilerTable())), original(table) {}
  ~EchoTest() override { table = original; }

  TenonCompilerTable &table;
  const TenonCompilerTable original;
};

} // namespace tenon
