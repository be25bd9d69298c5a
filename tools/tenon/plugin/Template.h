// The files of plugins/example, which the build embeds.
#pragma once

#include <span>
#include <string_view>

namespace tenon::cli {

struct TemplateFile {
  std::string_view path;
  std::string_view text;
};

std::span<const TemplateFile> templateFiles();

} // namespace tenon::cli
