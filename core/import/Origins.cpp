#include "core/import/Origins.h"

#include "core/import/NewerFields.h"

#include <llvm/ADT/StringExtras.h>

using namespace mlir;

namespace tenon::importer {
namespace {

/// Reads the frames of a Python traceback, outermost first: `File "net.py", line 12, in forward`.
SmallVector<tn::SourceLine> framesOf(StringRef traceback) {
  SmallVector<tn::SourceLine> frames;
  for (StringRef text : llvm::split(traceback, '\n')) {
    text = text.ltrim();
    if (!text.consume_front("File \""))
      continue;
    auto [file, rest] = text.rsplit("\", line ");
    if (unsigned number = 0; !rest.consumeInteger(10, number))
      frames.push_back({file, number});
  }
  return frames;
}

bool isInPyTorch(tn::SourceLine frame) {
  return frame.file.contains("-packages/torch/") || frame.file.contains("-packages\\torch\\");
}

/// The innermost frame that is not in PyTorch's own layers, or failing that the innermost.
std::optional<tn::SourceLine> userLine(StringRef traceback) {
  SmallVector<tn::SourceLine> frames = framesOf(traceback);
  if (frames.empty())
    return std::nullopt;
  auto found = llvm::find_if_not(llvm::reverse(frames), isInPyTorch);
  return found != frames.rend() ? *found : frames.back();
}

} // namespace

StringRef nameOf(const onnx::NodeProto &node) {
  return node.name().empty() && node.output_size() > 0 ? node.output(0) : node.name();
}

Location locate(const onnx::NodeProto &node, Location owner) {
  std::string name = nameOf(node).str();
  std::string traceback = metadataOf(node, "pkg.torch.onnx.stack_trace");
  std::optional<tn::SourceLine> line = userLine(traceback);
  if (SmallVector<tn::SourceNode> owners = tn::sourceNodes(owner); !owners.empty()) {
    name = (owners.front().name + "/" + name).str();
    line = line ? line : owners.front().line;
  }
  return tn::nodeLocation(owner.getContext(), {name, node.op_type(), line});
}

} // namespace tenon::importer
