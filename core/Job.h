// One model's way through the stages.
#pragma once

#include "core/Messages.h"
#include "core/Pipeline.h"

#include <list>

namespace tenon {

/// Call `schedule`, and then perhaps `finish`, once each. The request must outlive it.
class Job {
public:
  explicit Job(const hal::CompileRequest &request);

  /// Runs the stages up to where the costs are known, and returns that of a run.
  hal::Result<hal::Cost> schedule();
  hal::Result<hal::Compilation> finish();

  /// After `schedule`.
  mlir::ModuleOp model() const { return *storage_->model; }
  const std::vector<std::string> &warnings() const { return messages_.warnings(); }

private:
  /// What a compiled program points into.
  struct Storage {
    mlir::MLIRContext context;
    mlir::OwningOpRef<mlir::ModuleOp> model;
    std::vector<mlir::AsmResourceBlob> constants;
    std::list<std::string> linkedBinaries;
  };

  hal::Result<> runThrough(llvm::StringRef lastStage);
  hal::Result<> dump(llvm::StringRef stage) const;

  const hal::CompileRequest &request_;
  std::shared_ptr<Storage> storage_ = std::make_shared<Storage>();
  Messages messages_;
  PipelineSettings settings_;
  size_t stagesDone_ = 0;
  /// Placement is the last stage that may refuse a model. After it, every node has been accepted.
  TenonStatus failure_ = TENON_ERROR_UNSUPPORTED;
  std::vector<hal::Program::Node> nodes_;
  hal::Compilation result_;
};

} // namespace tenon
