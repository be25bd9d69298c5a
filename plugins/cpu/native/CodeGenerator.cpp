#include "CodeGenerator.h"

#include "HalfFloats.h"

#include <llvm/CodeGen/CodeGenTargetMachineImpl.h>
#include <llvm/CodeGen/MachineModuleInfo.h>
#include <llvm/CodeGen/Passes.h>
#include <llvm/CodeGen/TargetPassConfig.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/TargetParser/SubtargetFeature.h>

#include <mutex>

using namespace llvm;

namespace tenon::cpu {
namespace {

/// The core has already tiled, unrolled and vectorized, so this only tidies up.
constexpr StringLiteral kPipeline =
    "function(sroa,early-cse,instcombine<no-verify-fixpoint>,simplifycfg,"
    "loop-mssa(loop-rotate,licm),early-cse<memssa>,instcombine<no-verify-fixpoint>,"
    "loop-mssa(licm),simplifycfg)";

/// The kernel's last parameters are `part` and `parts`.
constexpr unsigned kPartParameters = 2;

void initializeTargets() {
  static std::once_flag once;
  std::call_once(once, [] {
    InitializeAllTargetInfos();
    InitializeAllTargets();
    InitializeAllTargetMCs();
    InitializeAllAsmPrinters();
  });
}

std::string requireProperty(const sdk::Machine &machine, const std::string &key) {
  if (std::optional<std::string> value = machine.property(key))
    return *value;
  throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                   "the description lacks the property '" + key + "'");
}

/// LLVM would only print a warning, once for each kernel, and go on without the feature.
void checkFeatures(const Target &target, const Triple &triple, StringRef features) {
  const std::unique_ptr<MCSubtargetInfo> info(target.createMCSubtargetInfo(triple, "", ""));
  const SubtargetFeatures parsed(features);
  for (StringRef feature : parsed.getFeatures()) {
    auto matches = [&](const SubtargetFeatureKV &known) {
      return feature.drop_front() == known.Key;
    };
    if (!SubtargetFeatures::hasFlag(feature) || none_of(info->getAllProcessorFeatures(), matches))
      throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                       "'" + feature.str() + "' is not a feature of " + triple.str());
  }
}

uint64_t vectorBitsOf(const sdk::Machine &machine) {
  const sdk::Engine *engine = machine.findEngine(TENON_ENGINE_VECTOR);
  const sdk::Intrinsic *vector = engine ? engine->findIntrinsic(TENON_TYPE_F32) : nullptr;
  if (!vector)
    throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT, "the description has no vector engine for f32");
  return uint64_t{32} * vector->n;
}

Function &findKernel(Module &module) {
  Function *kernel = module.getFunction("kernel");
  if (kernel && kernel->arg_size() >= kPartParameters) {
    auto fits = [&](const Argument &argument) {
      const bool isBuffer = argument.getArgNo() < kernel->arg_size() - kPartParameters;
      return isBuffer ? argument.getType()->isPointerTy() : argument.getType()->isIntegerTy(64);
    };
    if (!kernel->isDeclaration() && all_of(kernel->args(), fits))
      return *kernel;
  }
  throw sdk::Error(TENON_ERROR_INVALID_ARGUMENT,
                   "the module does not define @kernel(buffers..., part, parts)");
}

/// The kernel stays a function of its own, since `noalias` can be said only of parameters.
void addEntryPoint(Function &kernel) {
  IRBuilder<> builder(kernel.getContext());
  Type *pointer = builder.getPtrTy();
  auto *type = FunctionType::get(builder.getVoidTy(),
                                 {pointer, builder.getInt64Ty(), builder.getInt64Ty()}, false);
  Function *entry =
      Function::Create(type, Function::ExternalLinkage, "tenon_kernel", kernel.getParent());
  builder.SetInsertPoint(BasicBlock::Create(kernel.getContext(), "", entry));

  SmallVector<Value *> arguments;
  for (unsigned buffer = 0; buffer < kernel.arg_size() - kPartParameters; ++buffer) {
    kernel.addParamAttr(buffer, Attribute::NoAlias);
    Value *slot = builder.CreateConstGEP1_64(pointer, entry->getArg(0), buffer);
    arguments.push_back(builder.CreateLoad(pointer, slot));
  }
  // LLVM reduces the strength of no index that depends on a division, unless that cannot trap.
  const ConstantRange positive(APInt(64, 1), APInt::getSignedMinValue(64));
  kernel.addParamAttr(kernel.arg_size() - 1,
                      Attribute::get(kernel.getContext(), Attribute::Range, positive));
  arguments.append({entry->getArg(1), entry->getArg(2)});
  builder.CreateCall(&kernel, arguments);
  builder.CreateRetVoid();
  kernel.setLinkage(Function::InternalLinkage);
}

void optimize(Module &module, TargetMachine &machine) {
  LoopAnalysisManager loops;
  FunctionAnalysisManager functions;
  CGSCCAnalysisManager callGraph;
  ModuleAnalysisManager modules;
  PassBuilder builder(&machine);
  builder.registerModuleAnalyses(modules);
  builder.registerCGSCCAnalyses(callGraph);
  builder.registerFunctionAnalyses(functions);
  builder.registerLoopAnalyses(loops);
  builder.crossRegisterProxies(loops, functions, callGraph, modules);

  ModulePassManager passes;
  cantFail(builder.parsePassPipeline(passes, kPipeline));
  passes.run(module, modules);
}

/// The core orders a tile's instructions so that its values just fit the registers. LLVM's
/// scheduler would hoist loads and its combiner regroup sums, and either spills the accumulators.
std::string emitObject(Module &module, TargetMachine &machine) {
  auto &generator = static_cast<CodeGenTargetMachineImpl &>(machine);
  SmallString<0> object;
  raw_svector_ostream out(object);
  legacy::PassManager passes;
  TargetPassConfig *config = generator.createPassConfig(passes);
  auto *info = new MachineModuleInfoWrapperPass(&machine);
  config->setDisableVerify(true);
  config->disablePass(&MachineSchedulerID);
  config->disablePass(&MachineCombinerID);
  passes.add(config);
  passes.add(info);
  const bool lacksSelector = config->addISelPasses();
  config->addMachinePasses();
  config->setInitialized();
  if (lacksSelector || generator.addAsmPrinter(passes, out, nullptr, CodeGenFileType::ObjectFile,
                                               info->getMMI().getContext()))
    throw sdk::Error(TENON_ERROR_UNSUPPORTED,
                     "LLVM cannot write objects for " + machine.getTargetTriple().str());
  passes.run(module);
  return std::string(object);
}

} // namespace

CodeGenerator::CodeGenerator(const sdk::Machine &machine)
    : triple_(requireProperty(machine, "triple")), features_(requireProperty(machine, "features")),
      vectorBits_(vectorBitsOf(machine)) {
  initializeTargets();
  std::string ignored;
  target_ = TargetRegistry::lookupTarget(triple_, ignored);
  if (!target_ || !triple_.isOSBinFormatELF() || !triple_.isArch64Bit())
    throw sdk::Error(TENON_ERROR_UNSUPPORTED,
                     "'" + triple_.str() + "' is not a 64-bit ELF system that LLVM knows");
  checkFeatures(*target_, triple_, features_);
}

std::unique_ptr<TargetMachine> CodeGenerator::createTargetMachine() const {
  return std::unique_ptr<TargetMachine>(
      target_->createTargetMachine(triple_, /*CPU=*/"", features_, TargetOptions(), Reloc::PIC_));
}

std::string CodeGenerator::generate(Module &module) const {
  const std::unique_ptr<TargetMachine> machine = createTargetMachine();
  module.setTargetTriple(triple_);
  module.setDataLayout(machine->createDataLayout());

  addEntryPoint(findKernel(module));
  for (Function &function : module.getFunctionDefs()) {
    function.setDoesNotThrow();
    // Without these, LLVM may split full-width vectors to spare the clock rate.
    function.addFnAttr("prefer-vector-width", std::to_string(vectorBits_));
    function.addFnAttr("min-legal-vector-width", std::to_string(vectorBits_));
  }
  optimize(module, *machine);
  defineHalfFloatConversions(module);
  return emitObject(module, *machine);
}

} // namespace tenon::cpu
