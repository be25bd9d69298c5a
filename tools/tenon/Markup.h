// Users' text in XML and HTML.
#pragma once

#include <string>

namespace tenon::cli {

/// Valid as an element's text or as a quoted attribute, whatever bytes `text` has.
std::string escapeMarkup(const std::string &text);

} // namespace tenon::cli
