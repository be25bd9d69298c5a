// A native half that does nothing. Tests edit its table.
#include <tenon/sdk/Native.h>

namespace {

struct NativeCompiler : tenon::sdk::NativeCompiler {
  explicit NativeCompiler(const tenon::sdk::Machine &) {}

  void registerDialects(mlir::DialectRegistry &) const override {}
  void addPasses(mlir::OpPassManager &) const override {}
  std::string emit(mlir::ModuleOp kernel) const override {
    return kernel.getBody()->front().getName().getStringRef().str();
  }
};

} // namespace

extern "C" __attribute__((visibility("default"))) const TenonNativeTable *tenon_native_entry() {
  static TenonNativeTable table = *tenon::sdk::nativeTable<NativeCompiler>();
  return &table;
}
