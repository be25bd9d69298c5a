// Turns what users type into values of a target's options.
#pragma once

#include "hal/Target.h"

namespace tenon::hal {

/// Fails unless the key is one of `offered` and the text is of its type. Whether the value suits
/// the machine is for `Target::withOptions` to say.
Result<sdk::Option> parseSetting(const Setting &setting, std::span<const sdk::Option> offered);

} // namespace tenon::hal
