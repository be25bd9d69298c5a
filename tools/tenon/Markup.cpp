#include "tools/tenon/Markup.h"

#include "tools/tenon/Statistics.h"

namespace tenon::cli {

std::string escapeMarkup(const std::string &text) {
  std::string escaped;
  // The way through JSON mends bytes that are not UTF-8.
  for (const char character : Json::parse(formatJson(text)).get<std::string>()) {
    if (std::string_view("&<>\"").find(character) != std::string_view::npos)
      escaped += fmt::format("&#{};", int{character});
    else
      escaped += static_cast<unsigned char>(character) < ' ' ? ' ' : character;
  }
  return escaped;
}

} // namespace tenon::cli
