#include "core/import/Opsets.h"

#include "core/import/Refusal.h"

using namespace mlir;

namespace tenon::importer {
namespace {

constexpr int64_t kNewestOpset = 29;

/// The standard domain has two spellings.
StringRef canonical(StringRef domain) {
  return domain == "ai.onnx" ? "" : domain;
}

} // namespace

FailureOr<Opsets> Opsets::with(const Imports &imports, const Twine &importer,
                               Location location) const {
  Opsets opsets;
  // Of several versions of one domain, the specification binds the highest.
  for (const onnx::OperatorSetIdProto &opset : imports) {
    int64_t &version = opsets.versions_[canonical(opset.domain())];
    version = std::max(version, opset.version());
  }
  if (int64_t standard = opsets.versions_.lookup(""); standard > kNewestOpset)
    return refuse(location, "{0} uses opset {1}, and the newest supported is {2}", importer.str(),
                  standard, kNewestOpset);
  for (const auto &[domain, version] : versions_)
    opsets.versions_.try_emplace(domain, version);
  return opsets;
}

int64_t Opsets::versionFor(const onnx::NodeProto &node) const {
  return versions_.lookup(canonical(node.domain()));
}

std::string qualifiedName(StringRef domain, StringRef name) {
  return canonical(domain).empty() ? name.str() : (domain + "." + name).str();
}

} // namespace tenon::importer
