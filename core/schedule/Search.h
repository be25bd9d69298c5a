// The searches for the cheapest tiles of a nest whose loops are in order, one for each kind of
// machine. They run nothing: they compare the plugin's costs.
#pragma once

#include "core/schedule/Advisor.h"
#include "core/schedule/Schedule.h"

namespace tenon {

/// Tiles that fit the machine's scratchpads. An exhaustive search may take seconds.
TileChoice searchScratchpadTiles(const LoopNest &nest, const Advisor &advisor, bool isExhaustive);

/// Why the machine's engines and routes cannot run the nest at any tile size, if they cannot.
std::optional<std::string> whyNoTiles(const LoopNest &nest, const sdk::Machine &machine);

/// Says why the search for scratchpad tiles found none.
std::string explainMisfit(const LoopNest &nest, const Advisor &advisor);

/// Tiles for a workgroup's threads. There are none only if a thread would loop too often.
TileChoice searchWorkgroupTiles(const LoopNest &nest, const Advisor &advisor);

/// Tiles that fit the machine's vector registers. There are none only if it has no such registers.
TileChoice searchRegisterTiles(const LoopNest &nest, const Advisor &advisor);

} // namespace tenon
